//! The core of `mesh`: peer-to-peer game sessions with no I/O, no clock and no heap.
//!
//! A [`Session`] joins a full mesh, elects and migrates a host, keeps a shared table, carries
//! messages and dead-reckons entities. It does so by turning [`Input`]s into [`Command`]s, so it
//! runs wherever something can move datagrams and tell the time. `mesh-std` and `mesh-embassy` do
//! that for you; this is all that they do:
//!
//! ```
//! use core::mem::MaybeUninit;
//! use mesh_proto::*;
//!
//! let mut settings = Settings::new("my-game", Security::Open);
//! settings.limits = Limits::TINY;
//!
//! // Each session lives in memory that you provide, and takes its randomness from a seed.
//! let mut memory = [[MaybeUninit::uninit(); Session::memory(&Limits::TINY)]; 2];
//! let [first, second] = &mut memory;
//! let mut now = Instant::ZERO;
//! let mut peers = [
//!     Session::new_in(first, &settings, Seed::from_bytes([1; 32]), now)?,
//!     Session::new_in(second, &settings, Seed::from_bytes([2; 32]), now)?,
//! ];
//! let addresses = [b"a", b"b"].map(|name| Address::opaque(name).unwrap());
//!
//! peers[0].found()?;
//! peers[1].join(addresses[0], b"")?;
//!
//! let (mut packet, mut payload) = ([0; 250], [0; 96]);
//! 'game: loop {
//!     now = now + core::time::Duration::from_millis(1);
//!     for (me, other) in [(0, 1), (1, 0)] {
//!         // The adapter's part: carry datagrams until the session sleeps.
//!         while let Command::Transmit { len, .. } = peers[me].poll_command(now, &mut packet) {
//!             peers[other].handle(now, Input::Datagram { from: addresses[me], bytes: &packet[..len] });
//!         }
//!         // The game's part: read events, and act on them.
//!         while let Some(event) = peers[me].poll_event(&mut payload)? {
//!             match event {
//!                 Event::Joined { .. } => peers[me].send(To::All, Channel::Reliable(0), b"hello")?,
//!                 Event::Message { bytes: b"hello", .. } => break 'game,
//!                 _ => {}
//!             }
//!         }
//!     }
//! }
//! # Ok::<(), Error>(())
//! ```
//!
//! A session's time is that of the last [`Machine`] call. The game's own calls take no time, so all
//! that it does and samples in one frame happens at one instant. `docs/sessions.md` explains the words
//! that these pages use, such as seat, ledger and branch.
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | `alloc` | `Session::new`, which owns its memory; and `game` |
//! | `cluster` | one world on several servers, which then allocate; `alloc` and `world` |
//! | `defmt` | `defmt::Format` on public types, and logging through defmt |
//! | `game` | the capacities of [`Limits::GAME`]; without it they must be zero, and their code is not linked |
//! | `identity` | `Identity`: links that prove who is at each end, bans and invitations |
//! | `log` | logging through the `log` crate |
//! | `record` | the `record` module: a session's recording, and with `alloc` its replay |
//! | `ring` | sealing by ring: the same bytes, faster; it needs a C compiler |
//! | `rendezvous` | room codes, public rooms, several addresses for each member, and the `Rendezvous` server |
//! | `world` | the `world` module: a server and its clients, for more players than a mesh can hold |
//! | `mixed-phase` | updates from client to client in a world; read that module's note on a patent first |
//! | `testing` | `fork`, an exact copy of a machine, for model checkers; driving both copies repeats nonces |
//!
//! # What may change
//!
//! Enums and settings gain variants and fields, but a variant keeps its fields: a new fact comes as a new
//! event or a getter. [`Command`] alone never grows, since an adapter must carry out all of it. Hidden items may change.
//!
//! The serde encodings of ids and times are fixed; those of other types follow the wire. The features `record` and
//! `cluster` derive serde's traits on more types for their own use, such as [`Motion`], [`Spawn`], [`Timing`], [`Medium`] and
//! `PublicRoom`. Those encodings may change in any release, so neither store them nor send them.

#![no_std]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::unreachable))]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(test)]
extern crate std;

#[macro_use]
mod base;

mod blob;
mod clock;
mod consensus;
mod dealing;
mod discovery;
mod engine;
#[cfg(feature = "world")]
mod interest;
mod ledger;
mod link;
mod liveness;
mod membership;
mod motion;
#[cfg(feature = "record")]
mod recorder;
#[cfg(feature = "rendezvous")]
mod rendezvous;
mod replication;
mod reporting;
mod ring;
mod route;
mod session;
#[cfg(feature = "testing")]
mod trace;
mod wire;
#[cfg(feature = "world")]
pub mod world;

#[cfg(feature = "identity")]
pub use base::Identity;
pub use base::{
    Address, Command, DeviceId, Error, Input, Instant, Key, Limit, Limits, Machine, PeerId, Security, Seed,
    SessionTime, Slot,
};
pub use base::{Fingerprint, PublicIdentity};
pub use blob::{Blob, BlobId, BlobOutcome};
pub use consensus::WriteId;
pub use dealing::CommandId;
pub use discovery::Listing;
pub use ledger::{
    EntityId, HostPreference, LeaveReason, OnSplit, Outcome, Rules, SessionId, Spawn, Standing, Tenure,
    Ticket,
};
pub use link::Channel;
pub use liveness::Timing;
pub use membership::{JoinFailure, Presence, Screening};
pub use motion::{EntityState, Model, Motion, Pose, Tuning, Update, Viewing};
pub use reporting::Event;
pub use ring::{Medium, Pacing};
pub use route::{PeerStats, Stats, UplinkStats};
#[cfg(feature = "record")]
pub use session::record;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub use session::testing;
pub use session::{After, Entity, Member, Session, Settings, To, Transaction};
#[cfg(feature = "rendezvous")]
pub use {
    discovery::{Page, PublicRoom, RoomFailure},
    rendezvous::{Rendezvous, RendezvousSettings, RendezvousStats},
};

/// Reads a message, a component, a command or anything else that was written as a serde value.
///
/// # Errors
/// [`Error::Encoding`] unless `bytes` are exactly one value of this type.
pub fn decode<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    wire::decode_value(bytes)
}

/// Writes a serde value as the calls that end in `_value` do, for those that only take bytes, such as [`Spawn::data`].
///
/// # Errors
/// [`Error::BufferTooSmall`] or [`Error::Encoding`].
pub fn encode<'a, T: serde::Serialize + ?Sized>(value: &T, buffer: &'a mut [u8]) -> Result<&'a [u8], Error> {
    wire::encode_value(value, buffer).map_err(|error| match error {
        Error::TooLarge { .. } => Error::BufferTooSmall { needed: wire::encoded_len(value) },
        error => error,
    })
}
