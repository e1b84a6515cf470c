//! Recording a session, and playing it again.
//!
//! A session is a pure function of its seed, its settings, and the inputs and calls that it is given. A recording holds
//! those, so a [`Replay`] takes the real core through every state that it was in. It also holds the events and the opened
//! traffic that followed, so that any later release can show them, and can tell where its own core would act otherwise.
//!
//! ```
//! use std::sync::mpsc::{Sender, channel};
//! use mesh_proto::record::{Entry, Replay, Sink};
//! use mesh_proto::*;
//!
//! struct Pipe(Sender<Vec<u8>>);
//!
//! impl Sink for Pipe {
//!     fn write(&mut self, bytes: &[u8]) -> bool {
//!         self.0.send(bytes.to_vec()).is_ok()
//!     }
//! }
//!
//! let (settings, (pipe, written)) = (Settings::new("my-game", Security::Open), channel());
//! let seed = Seed::from_bytes([1; 32]);
//! let mut session = Session::new_recorded(&settings, seed, Instant::ZERO, Box::new(Pipe(pipe)))?;
//! session.found()?;
//! while session.poll_event(&mut [0; 512])?.is_some() {}
//!
//! let mut replay = Replay::new(written.try_iter().flatten().map(Ok::<u8, Error>))?;
//! let mut joins = 0;
//! while let Some(moment) = replay.step()? {
//!     joins += matches!(moment.entry, Entry::Event(Event::Joined { .. })) as u32;
//! }
//! assert_eq!((joins, replay.difference()), (1, None));
//! assert!(replay.session().is_some_and(|again| again.is_host() && again.id() == session.id()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! **A recording gives away** the session's key and all that this member sent and received. Whoever holds one can also
//! open this run's links, and pose as this member while it lasts. It does not hold an identity's private key.

pub(super) mod call;
#[cfg(feature = "alloc")]
mod entry;
mod event;
#[cfg(feature = "alloc")]
mod reader;
#[cfg(feature = "alloc")]
mod replay;
#[cfg(feature = "alloc")]
mod rerun;
mod setting;
mod start;
mod values;

#[cfg(feature = "alloc")]
pub use {
    entry::{Difference, Entry, GameCall},
    reader::ReplayError,
    replay::{Moment, Replay},
};

pub use crate::recorder::{Packet, Passage, Sink};
