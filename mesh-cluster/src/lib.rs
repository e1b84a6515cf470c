//! One world on several servers, which agree through [etcd](https://etcd.io).
//!
//! The rules are in the core, and have no I/O. This crate carries their requests to etcd, on a thread of its own. All of it is
//! under the cargo feature `etcd`, which needs `protoc` to build. `docs/servers.md` is its manual.
//!
//! ```no_run
//! # #[cfg(feature = "etcd")] {
//! use mesh_std::world::{ClusterSettings, ServerSettings};
//! use mesh_std::{Peer, Security};
//!
//! let mut settings = ServerSettings::new("my-game", Security::Open);
//! settings.cluster = Some(ClusterSettings::DEFAULT);
//! let mut server = Peer::bind("0.0.0.0:7777", &settings)?;
//! mesh_cluster::join(&mut server, &mesh_cluster::Settings::new("westmarch", ["http://127.0.0.1:2379"]))?;
//! // From here on, it is driven like the only server of a world.
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![cfg(feature = "etcd")]

mod error;
mod etcd;
mod join;
mod monitor;
mod settings;

pub use error::Error;
pub use join::join;
pub use monitor::{Monitor, Reading};
pub use settings::Settings;
