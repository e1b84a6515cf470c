//! What a replay shows.

use alloc::string::String;
use core::fmt;

use super::call::Call;
use super::event;
use super::values::Zoned;
use crate::base::{Address, Error};
use crate::recorder::{Class, Packet};
use crate::reporting::Event;

/// One thing that happened to the recorded member. All but a [`Difference`] are read from the recording.
#[derive(Debug)]
#[non_exhaustive]
pub enum Entry<'a> {
    /// The game made a call, or the adapter said that an address is unreachable.
    Call {
        /// Which, and with what.
        call: GameCall<'a>,
        /// The error that the replayed core gave, if it still runs and gave one.
        error: Option<Error>,
    },
    /// The game was told something.
    Event(Event<'a>),
    /// A datagram arrived. The packets that were opened from it follow.
    Received {
        /// Its source.
        from: Address,
        /// Its whole payload.
        bytes: &'a [u8],
    },
    /// A datagram was sent. The packets that were sealed into it came before.
    Sent {
        /// Its destination.
        to: Address,
        /// Its whole payload.
        bytes: &'a [u8],
    },
    /// A packet, without its seal.
    Packet(Packet<'a>),
    /// From here on, this release's core would act otherwise than the recorded one, and is no longer run.
    Difference(&'a Difference),
}

/// A call with its arguments, which it shows through `Debug`.
pub struct GameCall<'a>(Call<'a>);

impl fmt::Debug for GameCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The first point at which a replay did not go as its recording did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// What the recording has there.
    pub recorded: String,
    /// What this release does.
    pub replayed: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the recording has {}, where this release has {}", self.recorded, self.replayed)
    }
}

impl<'a> Entry<'a> {
    /// `None` for a poll, which is not worth showing, and for what this build cannot read.
    pub(super) fn read((class, body): (Class, &'a [u8]), error: Option<Error>) -> Option<Entry<'a>> {
        Some(match class {
            Class::CALL => match postcard::from_bytes(body).ok()? {
                Call::Datagram { from, bytes, .. } => Entry::Received { from: from.into(), bytes },
                Call::Wake { .. }
                | Call::PollCommand { .. }
                | Call::PollEvent { .. }
                | Call::MayHaveEvent => return None,
                call => Entry::Call { call: GameCall(call), error },
            },
            Class::EVENT => Entry::Event(event::read(body)?),
            Class::SENT => {
                let (to, bytes): (Zoned, _) = postcard::from_bytes(body).ok()?;
                Entry::Sent { to: to.into(), bytes }
            }
            Class::PACKET => Entry::Packet(postcard::from_bytes(body).ok()?),
            _ => return None,
        })
    }
}
