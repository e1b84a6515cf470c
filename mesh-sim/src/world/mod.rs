//! A world's server and clients on the simulated network.
//!
//! A [`WorldSim`] moves datagrams and time. You are the game: call the machines, and read their events
//! through the simulation, which checks what they say.
//!
//! ```
//! use std::time::Duration;
//! use mesh_proto::world::{ClientId, ClientSettings, ServerEvent, ServerSettings};
//! use mesh_proto::{Motion, Security, Spawn};
//! use mesh_sim::Weather;
//! use mesh_sim::world::WorldSim;
//!
//! let mut sim = WorldSim::new(7, &ServerSettings::new("demo", Security::Open));
//! sim.set_weather(Weather::delay(Duration::from_millis(25)).loss(0.05));
//! let nodes = [1, 2].map(|id| sim.add(&ClientSettings::new("demo", ClientId(id), Security::Open)));
//! nodes.into_iter().for_each(|node| sim.join(node, b"").unwrap());
//!
//! for _ in 0..60 {
//!     sim.run_for(Duration::from_millis(50));
//!     sim.read_server(|server, event| {
//!         if let ServerEvent::JoinRequested { client, .. } = event {
//!             server.accept(client, b"").unwrap();
//!             server.spawn(Some(client), Spawn::new(Motion::at([0.0; 3]))).unwrap();
//!         }
//!     });
//!     nodes.into_iter().for_each(|node| sim.read_client(node, |_, _| {}));
//! }
//!
//! assert_eq!(sim.client(nodes[0]).entities().count(), 2);
//! assert_eq!(sim.check_rest(), Ok(()));
//! assert_eq!(sim.violations(), []);
//! ```
//!
//! [`run_seed`] plays a whole world of its own, with the settings and the faults that a seed picks.

mod check;
#[cfg(feature = "cluster")]
pub mod cluster;
mod event_view;
mod extras;
mod faults;
mod game;
mod messages;
mod oracle;
mod seeded;
mod sim;
#[cfg(test)]
mod tests;

pub use seeded::{Delivery, WorldReport, run_seed};
pub use sim::WorldSim;
