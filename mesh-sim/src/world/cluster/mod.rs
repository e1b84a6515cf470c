//! Several servers in one [`WorldSim`](super::WorldSim), and a model of the store that they share.
//!
//! A server whose settings have [`cluster`](mesh_proto::world::ServerSettings::cluster) uses the model by itself.
//!
//! ```
//! use std::time::Duration;
//! use mesh_proto::Security;
//! use mesh_proto::world::{ClusterSettings, ServerSettings};
//! use mesh_sim::world::WorldSim;
//!
//! let mut settings = ServerSettings::new("demo", Security::Open);
//! (settings.clients, settings.cluster) = (10, Some(ClusterSettings::DEFAULT));
//! let mut sim = WorldSim::new(7, &settings);
//! let second = sim.add_server(&settings);
//! sim.run_for(Duration::from_secs(1));
//! assert_eq!(sim.server_at(second).cluster_stats().unwrap().servers, 2);
//!
//! sim.crash(WorldSim::SERVER);
//! sim.run_for(Duration::from_secs(5));
//! assert_eq!(sim.server_at(second).cluster_stats().unwrap().servers, 1);
//! assert_eq!(sim.check_cluster(), Ok(()));
//! ```

mod calls;
mod check;
mod game;
mod ledger;
mod seeded;
mod service;
mod store;

pub use seeded::run_seed;
pub(super) use service::Service;
pub use service::StoreWeather;
pub use store::Store;
