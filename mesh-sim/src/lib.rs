//! A seeded, virtual-time network for `mesh` sessions, with faults and a checker.
//!
//! Use it to test your game against lost hosts, splits and bad links, with no sockets and no
//! waiting. The same seed gives the same run, byte for byte.
//!
//! # Tell one story
//!
//! A [`Sim`] runs real sessions over a simulated network, and checks their guarantees as it goes.
//!
//! ```
//! use std::time::Duration;
//! use mesh_sim::proto::{Security, Settings};
//! use mesh_sim::{Sim, Weather};
//!
//! let mut sim = Sim::new(7, ());
//! sim.set_weather(Weather::delay(Duration::from_millis(25)).loss(0.05));
//! let nodes = sim.start_session(4, &Settings::new("demo", Security::Open));
//!
//! sim.crash(nodes[0]);
//! let took = sim.run_until(Duration::from_secs(2), |sim| sim.agreed_host() == Some(nodes[1]));
//!
//! assert!(took.is_some());
//! assert_eq!(sim.violations(), []);
//! ```
//!
//! # Let seeds tell the rest
//!
//! A [`Scenario`] is a whole run as plain data: who starts how, which faults strike when, and then
//! calm, in which everything must converge. A seed picks one. [`Scenario::run`] plays it with a
//! built-in game that uses every feature.
//!
//! ```
//! use mesh_sim::Scenario;
//!
//! for seed in 0..5 {
//!     assert_eq!(Scenario::from_seed(seed).run().violations, []);
//! }
//! ```
//!
//! # Plug in your game
//!
//! A [`Game`] gets each node's events and frames, and states its own invariants. This one believes
//! that there is never more than one host, which a split proves wrong. [`Scenario::shrink`] then
//! takes away all that the failure does not need.
//!
//! ```
//! use mesh_sim::{Game, Scenario, Sim, Violation};
//!
//! struct OneReferee;
//!
//! impl Game for OneReferee {
//!     fn check(sim: &Sim<Self>) -> Result<(), Violation> {
//!         let hosts: Vec<_> = sim.members().filter(|&node| sim.session(node).is_host()).collect();
//!         if hosts.len() > 1 { Err(Violation::new(&hosts, "two referees")) } else { Ok(()) }
//!     }
//! }
//!
//! let fails = |it: &Scenario| !it.run_with(OneReferee, &it.settings()).violations.is_empty();
//! let found = (0..100).map(Scenario::from_seed).find(fails).unwrap();
//! let simplest = found.shrink(fails);
//!
//! assert!(simplest.steps.len() <= 3);
//! println!("{simplest}");
//! ```
//!
//! [`GameScenarios`] does all of that under your own settings, with your game's actions among the faults. Its
//! [`Failure`] prints the invariant, the events before it and the smallest scenario. The `planted_bug` example uses
//! it on a game with state of its own, and then fixes the game.
//!
//! # Keep the failure, and look at it
//!
//! Which scenario a seed gives may change between releases, so keep a failure as text. Any run can
//! be drawn as an HTML page with a lane for each node.
//!
//! ```
//! use mesh_sim::{Scenario, Sim};
//!
//! let scenario: Scenario = "
//!     mesh-scenario 1
//!     nodes 3
//!     after 500ms isolate host
//!     after 2s    heal
//! ".parse()?;
//!
//! let mut sim = Sim::new(scenario.seed, ());
//! sim.keep_timeline();
//! scenario.play(&mut sim, &scenario.settings());
//! let html = sim.timeline("A host is cut off", &scenario.to_string());
//!
//! assert!(html.contains("isolate host"));
//! # Ok::<(), mesh_sim::ParseError>(())
//! ```
//!
//! # Put players on real networks
//!
//! [`Weather`] lies between two nodes. An [`Access`] belongs to one, and all of its links share it.
//!
//! ```
//! use std::time::Duration;
//! use mesh_sim::proto::{Security, Settings};
//! use mesh_sim::{Access, Sim};
//!
//! let mut sim = Sim::new(7, ());
//! let nodes = sim.start_session(3, &Settings::new("demo", Security::Open));
//! sim.set_access(nodes[0], Access::WIFI);
//! sim.set_access(nodes[1], Access::MOBILE.path_bytes(1000));
//! sim.run_for(Duration::from_secs(30));
//!
//! assert_eq!(sim.violations(), []);
//! ```
//!
//! # Put players behind routers
//!
//! ```
//! use std::time::Duration;
//! use mesh_sim::proto::{RendezvousSettings, Security, Settings};
//! use mesh_sim::{Nat, NatKind, Sim};
//!
//! let mut sim = Sim::new(7, ());
//! let server = sim.add_rendezvous(&RendezvousSettings::DEFAULT);
//! let server = sim.address(server);
//! let [host, friend] = [NatKind::FullCone, NatKind::Symmetric].map(|kind| {
//!     let (node, router) = (sim.add(&Settings::new("demo", Security::Open)), sim.add_router(Nat::new(kind)));
//!     sim.put_behind(node, router);
//!     node
//! });
//!
//! sim.session_mut(host).found()?;
//! sim.session_mut(host).open_room(server, "blue otter")?;
//! sim.session_mut(friend).join_room(server, "Blue Otter", b"")?;
//! sim.run_for(Duration::from_secs(1));
//!
//! assert!(sim.agree(&[host, friend]));
//! # Ok::<(), mesh_sim::proto::Error>(())
//! ```
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | `proptest` | `any::<Scenario>()`, which shrinks as [`Scenario::shrink`] does; [`GameScenarios`] is a strategy too |
//! | `arbitrary` | `Arbitrary` for [`Scenario`], so that a fuzz target can take one; `GameScenarios::arbitrary` |
//! | `record` | `Sim::keep_recordings`, to replay one node alone |
//! | `world` | the `world` module: a world's server and clients on the same network |
//! | `cluster` | `world::cluster`: several servers, and a model of their store |
//! | `mixed-phase` | that kind of delivery in it; read the note on a patent in `mesh_proto::world` first |

mod check;
mod clock;
mod net;
mod node;
mod parse_error;
mod random;
mod scenario;
mod sim;
mod start;
#[cfg(feature = "record")]
mod tape;
mod timeline;
mod violation;
mod workload;
#[cfg(feature = "world")]
pub mod world;

/// The core, so that a test needs no second dependency.
pub use mesh_proto as proto;
pub use net::{
    Access, AccessPoint, AirStats, Bottleneck, CarrierSense, DelayTrace, Nat, NatKind, Pauses, Radio,
    Traffic, Weather,
};
pub use node::Node;
pub use parse_error::ParseError;
#[cfg(feature = "proptest")]
pub use scenario::Scenarios;
pub use scenario::{
    Action, Failure, GameScenarios, Report, Scenario, SecurityMode, SharedMedium, Side, Step, Who,
};
pub use sim::{Game, Router, Sim};
pub use start::Start;
#[doc(hidden)]
pub use timeline::MemberTimeline;
pub use violation::{Guarantee, RarePaths, Violation};
pub use workload::Workload;
