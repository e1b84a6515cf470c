//! How a message travels.

use core::mem::MaybeUninit;

use mesh_proto::Channel;

use crate::MeshStatus;
use crate::boundary::{Arg, Result, enum_value};

/// How a message travels. Each kind but the first has as many channels as `MeshLimits.channels`,
/// numbered from 0, and none of them holds up another.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshChannel {
    /// At most once, in any order. Its number is 0.
    Unreliable = 0,
    /// At most once, and never after a later message with the same number.
    Latest = 1,
    /// Once, whole, and in order with the other messages of this number.
    Reliable = 2,
    /// On the reliable channel of this number, but repeated every 15 ms until it is acknowledged.
    /// It arrives as `MESH_CHANNEL_RELIABLE`.
    Urgent = 3,
}

c_enum!(MeshChannel { Unreliable, Latest, Reliable, Urgent });

impl MeshChannel {
    pub(crate) fn numbered(kind: Arg<MaybeUninit<Self>>, number: u32) -> Result<Channel> {
        match (enum_value(kind)?, u8::try_from(number)) {
            (MeshChannel::Unreliable, Ok(0)) => Ok(Channel::Unreliable),
            (MeshChannel::Latest, Ok(number)) => Ok(Channel::Latest(number)),
            (MeshChannel::Reliable, Ok(number)) => Ok(Channel::Reliable(number)),
            (MeshChannel::Urgent, Ok(number)) => Ok(Channel::Urgent(number)),
            _ => Err(MeshStatus::UnknownChannel),
        }
    }

    pub(crate) fn split(channel: Channel) -> (MeshChannel, u32) {
        match channel {
            Channel::Latest(number) => (MeshChannel::Latest, number.into()),
            Channel::Reliable(number) => (MeshChannel::Reliable, number.into()),
            Channel::Urgent(number) => (MeshChannel::Urgent, number.into()),
            _ => (MeshChannel::Unreliable, 0),
        }
    }
}
