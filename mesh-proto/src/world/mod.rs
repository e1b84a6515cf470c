//! Worlds: more players than a full mesh can hold, around one server that works out who sees whom.
//!
//! ```
//! use core::mem::MaybeUninit;
//! use mesh_proto::world::*;
//! use mesh_proto::{Address, Command, Input, Instant, Key, Machine, Motion, Security, Seed, Spawn};
//!
//! // The server and the game's login service share a secret. Each client gets a key of its own.
//! let (secret, id) = (Key::from_bytes([7; 32]), ClientId(42));
//! let client_settings = ClientSettings::new("my-game", id, Security::Key(id.key(&secret)));
//! let mut server_settings = ServerSettings::new("my-game", Security::Key(secret));
//! server_settings.clients = 100;
//!
//! let mut server_memory = vec![MaybeUninit::uninit(); WorldServer::memory(&server_settings)];
//! let mut client_memory = vec![MaybeUninit::uninit(); WorldClient::memory(&client_settings.limits)];
//! let mut now = Instant::ZERO;
//! let mut server = WorldServer::new_in(&mut server_memory, &server_settings, Seed::from_bytes([1; 32]), now)?;
//! let mut client = WorldClient::new_in(&mut client_memory, &client_settings, Seed::from_bytes([2; 32]), now)?;
//! let [here, there] = [b"client", b"server"].map(|name| Address::opaque(name).unwrap());
//!
//! server.spawn(None, Spawn::new(Motion::at([3.0, 4.0, 0.0])).data(b"well"))?;
//! client.join(there, b"")?;
//!
//! let (mut packet, mut payload) = ([0; 1200], [0; 2048]);
//! 'game: loop {
//!     now = now + core::time::Duration::from_millis(10);
//!     while let Command::Transmit { len, .. } = client.poll_command(now, &mut packet) {
//!         server.handle(now, Input::Datagram { from: here, bytes: &packet[..len] });
//!     }
//!     while let Some(event) = server.poll_event(&mut payload)? {
//!         if let ServerEvent::JoinRequested { client, .. } = event {
//!             server.accept(client, b"")?;
//!             server.spawn(Some(client), Spawn::new(Motion::at([0.0; 3])))?;
//!         }
//!     }
//!     while let Command::Transmit { len, .. } = server.poll_command(now, &mut packet) {
//!         client.handle(now, Input::Datagram { from: there, bytes: &packet[..len] });
//!     }
//!     while let Some(event) = client.poll_event(&mut payload)? {
//!         if let ClientEvent::Appeared { data: b"well", .. } = event {
//!             break 'game;
//!         }
//!     }
//! }
//! # Ok::<(), mesh_proto::Error>(())
//! ```
//!
//! # Mixed-phase delivery
//!
//! With the `mixed-phase` feature, which is off by default, owners send updates straight to their
//! viewers. ProudNet's documentation describes this technique as covered by Korean patent 10-0812019
//! and licensed only to projects that use ProudNet. We have not checked the patent's claims or
//! status. Check before you turn it on.

mod client;
mod frames;
mod id;
mod machine;
mod server;
mod settings;
#[cfg(test)]
mod tests;

pub use client::{ClientEvent, WorldClient};
pub use id::{ClientId, WorldEntity};
/// For `mesh-cluster` and `mesh-sim` alone, which take exactly this version of the core.
#[cfg(feature = "cluster")]
#[doc(hidden)]
pub use server::cluster::store;
pub use server::{Audience, ServerEvent, Sight, WorldServer};
pub use settings::{ClientSettings, ServerSettings};
#[cfg(feature = "cluster")]
pub use {
    server::cluster::{ClusterFailure, ClusterState, ClusterStats},
    settings::ClusterSettings,
};
