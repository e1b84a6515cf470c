//! Peer-to-peer game sessions over UDP, for desktops and servers.
//!
//! A [`Peer`] is a [`Session`] with a socket and a clock. It dereferences to the session, and this
//! crate re-exports all of `mesh-proto`, so it is the only dependency that a game needs. The manual
//! starts at `docs/sessions.md`.
//!
//! ```
//! use std::time::Duration;
//! use mesh_std::{Channel, Event, Peer, Security, Settings, To};
//!
//! // Peers meet if they name the same application and hold the same key.
//! let key = mesh_std::key_from_password("karts/3", "correct horse");
//! let settings = Settings::new("karts/3", Security::Key(key));
//!
//! // One peer founds the session. This one then runs on a thread of its own.
//! let mut host = Peer::bind("127.0.0.1:0", &settings)?;
//! host.found()?;
//! host.set("track", b"harbour")?;
//! let host = host.into_background()?;
//!
//! // The others join through any member.
//! let mut guest = Peer::bind("127.0.0.1:0", &settings)?;
//! guest.join(host.local_addr(), b"")?;
//!
//! 'game: loop {
//!     // A game with a frame rate of its own calls `update`, which never blocks.
//!     guest.wait(Duration::from_millis(16))?;
//!
//!     // Each event comes with the session, so that the game can answer it on the spot.
//!     while let Some((event, session)) = guest.next_event() {
//!         match event {
//!             Event::Joined { .. } => session.send(To::All, Channel::Reliable(0), b"hello")?,
//!             Event::JoinFailed { reason, .. } => return Err(reason.into()),
//!             Event::ValueChanged { key: "track", .. } => break 'game,
//!             _ => {}
//!         }
//!     }
//! }
//! assert_eq!(guest.get("track"), Some(&b"harbour"[..]));
//!
//! // Closing delivers what is queued and says goodbye. Dropping a peer is like a crash.
//! guest.close()?;
//! host.close()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | drive a session from a game loop | [`Peer::update`] |
//! | sleep until something happens | [`Peer::wait`], [`Peer::waker`] |
//! | stay responsive while the game stalls | [`Peer::into_background`] |
//! | find sessions with no address given | [`Peer::allow_broadcast`], [`local_network`] |
//! | send what is meant for all once, on a local network | [`Peer::use_shared_medium`] |
//! | go on after the system has taken the socket away | [`Peer::rebind`] |
//! | try a game on a bad network | [`Peer::delay_datagrams`] |
//! | play a player's session again | [`Peer::bind_recorded`], [`replay`] |
//! | run a world or a rendezvous | [`Peer::bind`] with its settings |
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | `rendezvous` | room codes and `Peer::offer_local_addresses`; `Peer::bind` takes `RendezvousSettings` |
//! | `identity` | identities, bans and invitations, and `load_or_create_identity` |
//! | `upnp` | `Peer::map_port`, which asks the home router to forward a port |
//! | `world` | the `world` module; `Peer::bind` takes its `ServerSettings` and `ClientSettings` |
//! | `cluster` | one world on several servers; the `mesh-cluster` crate has their client for etcd |
//! | `mixed-phase` | updates from client to client in a world; read that module's note on a patent first |
//! | `tokio` | `Peer::wait_async`, `Peer::close_async` and `Background::wait_async` |
//! | `ggrs` | `GgrsBridge`, a socket for that crate's rollback sessions |
//! | `log` | logging through the `log` crate |
//! | `ring` | encryption by ring: the same bytes, faster; it needs a C compiler |

mod background;
mod blueprint;
mod broadcast;
mod called_at;
mod closing;
mod delays;
mod driver;
mod events;
#[cfg(feature = "identity")]
mod identity;
mod inbox;
#[cfg(feature = "rendezvous")]
mod offers;
mod password;
mod peer;
mod recording;
#[cfg(feature = "ggrs")]
mod rollback;
#[cfg(feature = "rendezvous")]
mod rooms;
mod route;
mod sleep;
mod socket;
mod sync;
#[cfg(feature = "tokio")]
mod tasks;
mod transport;
#[cfg(feature = "upnp")]
mod upnp;

pub use background::{Background, Guard};
pub use blueprint::Blueprint;
pub use broadcast::local_network;
pub use delays::Way;
pub use events::EventSource;
#[cfg(feature = "identity")]
pub use identity::{IdentityFileError, load_or_create_identity};
pub use mesh_proto::*;
pub use password::key_from_password;
pub use peer::Peer;
pub use recording::{FileReplay, replay};
#[cfg(feature = "ggrs")]
pub use rollback::GgrsBridge;
#[cfg(feature = "rendezvous")]
pub use rooms::room_code;
#[doc(hidden)]
pub use route::source_address;
#[cfg(feature = "upnp")]
pub use upnp::{MappingState, PortMapping};
