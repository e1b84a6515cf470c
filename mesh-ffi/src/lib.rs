//! The C ABI of `mesh`, for engines that own their memory, their clock and their sockets.
//!
//! `include/mesh.h` is generated from this crate and starts with the rules that hold for every call;
//! they are the safety contract of each function here. `CMakeLists.txt` builds the static and the
//! shared library. Names follow [`mesh_proto`]: `Session::set_ready` is [`mesh_session_set_ready`].
//!
//! The features `udp` and `sim` bring in `std`, and add the calls of `mesh_udp.h` and `mesh_sim.h`.
//!
//! # A first session
//!
//! These are the calls that C makes, and `docs/engines.md` has a whole program in C. The engine asks what a
//! session costs, builds it in memory of its own, and then in each frame polls for commands and events.
//!
//! ```
//! use mesh_ffi::*;
//!
//! let must = |status| assert_eq!(status, MeshStatus::Ok);
//! // Each struct starts as zeros and its own size, which is what `default` gives.
//! let settings = MeshSettings { application: "karts/3".into(), security: MeshSecurity::Open, ..Default::default() };
//! let seed = MeshSeed { bytes: [7; 32], ..Default::default() }; // A real one is random.
//! let (mut len, mut session, now) = (0, std::ptr::null_mut(), 0);
//! unsafe {
//!     must(mesh_session_memory(settings.limits, &mut len));
//!     let mut memory = vec![0u64; len.div_ceil(8)];
//!     must(mesh_session_new_in(memory.as_mut_ptr().cast(), len, &settings, &seed, now, &mut session));
//!     must(mesh_session_found(session));
//!
//!     // With nobody to send to, it only says when to call again.
//!     let (mut packet, mut command) = ([0; 1200], MeshCommand::default());
//!     must(mesh_session_poll_command(session, now, packet.as_mut_ptr(), packet.len(), &mut command));
//!     assert_eq!(command.kind, MeshCommandKind::Sleep);
//!
//!     let (mut buffer, mut event, mut told) = ([0; MESH_SESSION_EVENT_BYTES_DEFAULT], MeshEvent::default(), Vec::new());
//!     while mesh_session_next_event(session, buffer.as_mut_ptr(), buffer.len(), &mut event) == MeshStatus::Ok {
//!         told.push(event.kind);
//!     }
//!     assert_eq!(told, [MeshEventKind::Joined, MeshEventKind::HostChanged]);
//!
//!     must(mesh_session_drop(session));
//! }
//! ```
//!
//! # Growing the ABI
//!
//! - Add fields only at the end of a struct that has a `size`. The first must start at the struct's
//!   former size, the additions must leave no padding, and zero must mean what was done before.
//! - Add enum values only with new numbers. Every enum has a value for zero.
//! - Change no signature.

#![no_std]
#![allow(unsafe_code, clippy::missing_safety_doc)]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::unreachable))]

#[macro_use]
mod boundary;

#[cfg(feature = "udp")]
extern crate std;

mod base;
mod identity;
#[cfg(any(feature = "log", all(feature = "panic-handler", panic = "abort", not(feature = "udp"))))]
mod line;
mod logging;
mod panic;
mod presets;
mod server;
mod session;
/// cbindgen:ignore
#[cfg(feature = "sim")]
mod sim;
/// cbindgen:ignore
#[cfg(feature = "udp")]
mod udp;
mod world;

pub use base::*;
pub use boundary::MeshStatus;
pub use identity::*;
pub use logging::*;
pub use presets::*;
pub use server::*;
pub use session::*;
#[cfg(feature = "sim")]
pub use sim::*;
#[cfg(feature = "udp")]
pub use udp::*;
pub use world::*;
