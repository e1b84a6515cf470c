//! Why a call was refused.

use core::fmt;

use super::Limit;

/// Why a call was refused. A refused call changes nothing, unless its page says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// There is no room now. A queue gets some as the machine is driven and its events are read; a table
    /// of entities, groups or seats, when something is removed from it.
    Full,
    /// The data can never fit.
    TooLarge {
        /// The most bytes allowed, or for a list the most items.
        max: usize,
    },
    /// Call again with a longer buffer. An event that did not fit is still queued.
    BufferTooSmall {
        /// The length of the event, or of the encoded value.
        needed: usize,
    },
    /// The memory given to a constructor is too short.
    MemoryTooSmall {
        /// The bytes that these limits take.
        needed: usize,
    },
    /// A limit lies outside its range.
    BadLimit {
        /// Which limit.
        limit: Limit,
        /// Its least value, given the others.
        min: u32,
        /// Its greatest value.
        max: u32,
    },
    /// Timing is not ordered as `probe_every <= keep_alive <= probe_after < suspect_after <
    /// drop_after`, with all above zero.
    BadTiming,
    /// This peer is not a member of a session. From a world's server: it is not serving as one of several.
    NotInSession,
    /// This peer is already in a session, or on its way into one.
    AlreadyInSession,
    /// Only the host may do this.
    NotHost,
    /// No host is known yet.
    NoHost,
    /// The peer is not one of the other members, or not one that is waiting for this answer.
    UnknownPeer,
    /// The member is not responsive.
    Unresponsive,
    /// The channel's number is beyond the session's limit.
    UnknownChannel,
    /// There is no such group.
    UnknownGroup,
    /// There is no such entity.
    UnknownEntity,
    /// Only the entity's owner may do this.
    NotOwner,
    /// The client already has a character.
    HasCharacter,
    /// A number is NaN or infinite.
    NotFinite,
    /// A number lies outside its documented range.
    OutOfRange,
    /// A value could not be serialised, or bytes were not the type asked for.
    Encoding,
    /// The call needs a capacity that is zero. The founder sets it, or starts from [`Limits::GAME`](crate::Limits::GAME)
    /// or [`Limits::PUBLIC`](crate::Limits::PUBLIC).
    NoCapacity {
        /// The field to set.
        limit: Limit,
    },
    /// The component's number is beyond the session's limit.
    UnknownComponent,
    /// The command has been resolved already, or its sender has left.
    UnknownCommand,
    /// There is no such blob, or it is not at the stage for this call.
    UnknownBlob,
    /// The entity is locked, so it can only be requested.
    Locked,
    /// The time is before the oldest update that is kept.
    Forgotten,
    /// A session with identities does not broadcast, since whoever can read a broadcast can forge one.
    HasIdentities,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Error::Full => "there is no room now",
            Error::TooLarge { max } => return write!(f, "too large: the limit is {max}"),
            Error::BufferTooSmall { needed } => return write!(f, "the buffer needs {needed} bytes"),
            Error::MemoryTooSmall { needed } => {
                return write!(f, "these limits need {needed} bytes of memory");
            }
            Error::BadLimit { limit, min, max } => {
                return write!(f, "the limit `{limit}` must be from {min} to {max}");
            }
            Error::BadTiming => {
                "timing must have 0 < probe_every <= keep_alive <= probe_after < suspect_after < drop_after"
            }
            Error::NotInSession => "not in a session",
            Error::AlreadyInSession => "already in a session",
            Error::NotHost => "only the host may do this",
            Error::NoHost => "no host is known yet",
            Error::UnknownPeer => "no such peer",
            Error::Unresponsive => "the member is not responsive",
            Error::UnknownChannel => "no such channel",
            Error::UnknownGroup => "no such group",
            Error::UnknownEntity => "no such entity",
            Error::NotOwner => "only the entity's owner may do this",
            Error::HasCharacter => "the client already has a character",
            Error::NotFinite => "a number is NaN or infinite",
            Error::OutOfRange => "a number is out of range",
            Error::Encoding => "the value could not be encoded or decoded",
            Error::NoCapacity { limit } => return write!(f, "the limit `{limit}` is zero"),
            Error::UnknownComponent => "no such component",
            Error::UnknownCommand => "the command is not waiting to be resolved",
            Error::UnknownBlob => "no such blob",
            Error::Locked => "the entity is locked",
            Error::HasIdentities => "a session with identities cannot broadcast",
            Error::Forgotten => "that time is before the oldest update that is kept",
        })
    }
}

impl core::error::Error for Error {}

impl Error {
    /// `TooLarge` unless `len` is within `max`.
    pub(crate) fn check_len(len: usize, max: usize) -> Result<(), Error> {
        if len <= max { Ok(()) } else { Err(Error::TooLarge { max }) }
    }
}
