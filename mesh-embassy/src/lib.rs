//! Runs `mesh` game sessions on a microcontroller, over [`embassy_net`] or a [`Radio`], with no heap.
//!
//! [`new`] splits a [`Session`](proto::Session), or any other [`Machine`](proto::Machine), in two.
//! The [`Runner`] gets a task of its own, where it moves datagrams and sleeps until the next
//! datagram, deadline or call. The [`Mesh`] is a copyable handle for the game's tasks.
//! [`over_radio`] does the same for a radio with no IP, and gives the same handle.
//!
//! # A first game
//!
//! Boards that run this find each other on the local network, agree on a host and say hello.
//!
//! ```standalone_crate
//! use core::mem::MaybeUninit;
//!
//! use embassy_executor::Spawner;
//! use embassy_net::Stack;
//! use mesh_embassy::proto::{Channel, Event, Limits, Security, Seed, Session, Settings};
//! use mesh_embassy::{Config, Error, Resources, Runner};
//! use static_cell::{ConstStaticCell, StaticCell};
//!
//! // The limits fix the size of everything, so the linker knows how much memory the game takes.
//! const LIMITS: Limits = Limits::SMALL;
//! const MEMORY_BYTES: usize = Session::memory(&LIMITS);
//! const DATAGRAM_BYTES: usize = LIMITS.datagram_bytes as usize;
//!
//! static MEMORY: ConstStaticCell<[MaybeUninit<u8>; MEMORY_BYTES]> =
//!     ConstStaticCell::new([MaybeUninit::uninit(); MEMORY_BYTES]);
//! static RESOURCES: StaticCell<Resources<DATAGRAM_BYTES>> = StaticCell::new();
//!
//! #[embassy_executor::task]
//! async fn mesh_task(mut runner: Runner<'static>) -> ! {
//!     runner.run().await
//! }
//!
//! /// `stack` has two sockets to spare. `seed` comes from `mesh_embassy::seed_from_rng`.
//! async fn play(spawner: Spawner, stack: Stack<'static>, seed: Seed) -> Result<(), Error> {
//!     let mut settings = Settings::new("hello/1", Security::Open);
//!     settings.limits = LIMITS;
//!     let session = Session::new_in(MEMORY.take(), &settings, seed, mesh_embassy::now())?;
//!
//!     let config = Config::for_session(7777, &LIMITS);
//!     let (mesh, runner) = mesh_embassy::new(stack, session, config, RESOURCES.init(Resources::new()))?;
//!     spawner.spawn(mesh_task(runner).unwrap());
//!
//!     stack.wait_config_up().await;
//!     mesh.gather("kitchen")?;
//!
//!     let mut buffer = [0; Session::event_bytes(&LIMITS)];
//!     loop {
//!         match mesh.next_event(&mut buffer).await? {
//!             Event::MemberJoined { member, .. } => {
//!                 mesh.send(member, Channel::Reliable(0), b"hello").await?;
//!             }
//!             // Whatever else a session can do, it does inside `with`.
//!             Event::Message { bytes: b"hello", from, .. } => {
//!                 mesh.with(|session| session.set("greeter", &from.to_bytes()))?;
//!             }
//!             _ => {}
//!         }
//!     }
//! }
//! # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lan/front_page.rs"));
//! # fn main() { run() }
//! ```
//!
//! `firmware/`, beside this crate's source, is a whole game for QEMU, the Pico W and the ESP32-C3, and
//! `docs/embedded.md` covers boards, radios, sizes and seeds.
//!
//! This crate's signatures name types of embassy-net 0.9 and rand_core 0.10. Later versions of those will
//! come as features, beside these.
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | `ipv4` (default), `ipv6` | that family of addresses; at least one is needed |
//! | `defmt` | `defmt::Format` on public types, and logging through defmt, the core's included |
//! | `game` | the capacities of `Limits::GAME`, for action games |
//! | `log` | logging through the `log` crate; it may be on together with `defmt` |
//! | `rendezvous` | room codes: `Mesh::open_room` and `Mesh::join_room` |
//! | `world` | `proto::world`, and `join`, `next_event`, `send` and `leave` on the handle of a `WorldClient` |
//! | `mixed-phase` | updates from client to client in a world; read that module's note on a patent first |

#![no_std]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::unreachable))]

#[cfg(not(any(feature = "ipv4", feature = "ipv6")))]
compile_error!("mesh-embassy needs the `ipv4` feature, the `ipv6` feature or both");

#[macro_use]
mod macros;

mod address;
mod error;
mod handle;
mod radio;
mod runner;
mod seed;
mod session;
mod setup;
mod shared;
mod sockets;
mod time;
mod udp;
mod unresolved;
#[cfg(feature = "world")]
mod world;

pub use error::Error;
pub use handle::Mesh;
pub use mesh_proto as proto;
pub use radio::{Radio, RadioRunner};
pub use seed::{SeedError, seed_from_rng};
pub use setup::{Config, Resources, new, over_radio};
pub use time::now;
pub use udp::Runner;
