//! A seeded, virtual-time network for `mesh` sessions, with faults and a checker.
//!
//! A [`Sim`] runs real sessions over a simulated network, and checks their guarantees as it goes.
//! The same seed gives the same run, byte for byte.
//!
//! ```
//! use std::time::Duration;
//! use mesh_proto::{Security, Settings};
//! use mesh_sim::{Sim, Weather};
//!
//! let mut sim = Sim::new(7, ());
//! sim.set_weather(Weather::delay(25).loss(0.05));
//! let nodes = sim.start_session(4, &Settings::new("demo", Security::Open));
//!
//! sim.crash(nodes[0]);
//! let took = sim.run_until(Duration::from_secs(2), |sim| sim.agreed_host() == Some(nodes[1]));
//!
//! assert!(took.is_some());
//! assert_eq!(sim.violations(), []);
//! ```
//!
//! A [`Scenario`] is a whole run as plain data: who starts how, which faults strike when, and then
//! calm, in which everything must converge.
//!
//! ```
//! use mesh_sim::Scenario;
//!
//! for seed in 0..5 {
//!     assert_eq!(Scenario::from_seed(seed).run().violations, []);
//! }
//! ```

mod check;
mod faults;
mod game;
mod network;
mod node;
mod scenario;
mod sim;
mod workload;

pub use check::{Guarantee, Marks, Violation};
pub use game::Game;
pub use network::{Traffic, Weather};
pub use node::Node;
#[cfg(feature = "proptest")]
pub use scenario::Scenarios;
pub use scenario::{Action, Mode, ParseError, Report, Scenario, Start, Step, Who};
pub use sim::Sim;
pub use workload::Workload;
