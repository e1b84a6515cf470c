//! Vocabulary and containers that every layer shares. Nothing here knows the protocol.

#[macro_use]
mod logging;

mod address;
mod array;
mod column;
mod error;
mod gated;
mod id;
mod identity;
mod limits;
#[cfg(any(feature = "world", feature = "rendezvous"))]
mod lists;
mod machine;
mod memory;
mod ranges;
#[cfg(any(feature = "world", feature = "rendezvous"))]
mod rate;
mod records;
mod secret;
mod time;
#[cfg(feature = "world")]
mod warm;

pub use address::Address;
pub(crate) use array::read_array;
pub(crate) use column::ByteColumn;
pub use error::Error;
pub(crate) use gated::{Gated, WithGame, WithStrangers};
pub use id::{DeviceId, PeerId, Slot};
pub(crate) use id::{SlotSet, fingerprint};
#[cfg(feature = "identity")]
pub use identity::Identity;
pub use identity::{Fingerprint, PublicIdentity};
pub(crate) use limits::{GameLimits, MAX_CHANNELS, SharedLimits};
pub use limits::{Limit, Limits};
pub(crate) use machine::lend;
pub use machine::{Command, Input, Machine};
pub(crate) use memory::{Arena, Boxed, Installed, Table};
pub(crate) use records::Records;
pub use secret::{Key, Security, Seed};
pub(crate) use secret::{Random, Secret};
pub use time::{Instant, SessionTime};
pub(crate) use time::{Span, Stamp, Timebase};
#[cfg(feature = "world")]
pub(crate) use warm::warm;
#[cfg(any(feature = "world", feature = "rendezvous"))]
pub(crate) use {
    lists::{Directory, Lists, bucket},
    rate::RateLimiter,
};

/// Whether the commonest cases have code of their own. It does exactly what the general code would, so a board saves the flash.
pub(crate) const SHORT_CUTS: bool = !cfg!(target_os = "none");

#[cfg(test)]
pub(crate) mod tests;
