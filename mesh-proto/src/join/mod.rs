//! Who is in: verified join, and the merging of branches, which is joining by another name.
//!
//! The joiner repeats what it last said until it gets an answer, and the host answers with where
//! things stand, so no frame here needs to be delivered reliably.

mod applicant;
mod beacon;
mod door;
mod frames;
mod joiner;
#[cfg(feature = "rendezvous")]
mod room;
mod standing;

pub use beacon::Listing;
pub(crate) use beacon::{Beacon, Lan};
pub use door::Screening;
pub(crate) use door::{Desk, Door, Owed, Question};
pub use frames::JoinFailure;
pub(crate) use frames::{Introduce, Petition};
pub(crate) use joiner::Joiner;
#[cfg(feature = "rendezvous")]
pub use room::RoomFailure;
#[cfg(feature = "rendezvous")]
pub(crate) use room::{
    Ask, CARD_BYTES, Concierge, Purpose, RoomState, RoomTag, Tell, Venue, Visitor, proof, room_id,
};
pub(crate) use standing::{Footing, Lobby, Standing};

use crate::base::Span;
use crate::liveness::Spans;

/// How long a joiner has to reach every member: long enough for one that has died to be suspected.
pub(crate) fn reach_within(timing: &Spans) -> Span {
    Span::millis(3000).max(timing.suspect_after * 2)
}
/// How long the host's game has to decide on a joiner.
pub(crate) const DECIDE_WITHIN: Span = Span::millis(30_000);
/// How long a link that a join needs is dialled after it was last asked for.
pub(crate) const HOLD: Span = Span::millis(1500);
/// How long the address given to `join` is called.
pub(crate) const CALL_CONTACT_FOR: Span = Span::millis(4500);

#[cfg(test)]
mod tests;
