//! Sending messages.

use core::mem::MaybeUninit;

use mesh_proto::{After, EntityId, To, WriteId};

use crate::boundary::{Arg, Out, OutArray, Result, enum_value, get_value, mutate};
use crate::{MeshBytes, MeshChannel, MeshPeerId, MeshSession, MeshStatus, peer_id, peer_number};

/// Who gets a message. The sender never does.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshTo {
    /// Every other member. `whom` is 0.
    All = 0,
    /// The other member whose id is `whom`.
    Member = 1,
    /// The host, which must be another member. `whom` is 0.
    Host = 2,
    /// The other members of the group whose number is `whom`. The sender need not be in it.
    Group = 3,
}

c_enum!(MeshTo { All, Member, Host, Group });

impl MeshTo {
    pub(super) fn naming(to: Arg<MaybeUninit<MeshTo>>, whom: u64) -> Result<To> {
        Ok(match enum_value(to)? {
            MeshTo::Member => To::Member(peer_id(whom)),
            MeshTo::Group => To::Group(whom.try_into().map_err(|_| MeshStatus::UnknownGroup)?),
            // Whoever names a receiver does not mean to tell everyone.
            _ if whom != 0 => return Err(MeshStatus::OutOfRange),
            MeshTo::All => To::All,
            MeshTo::Host => To::Host,
        })
    }
}

/// Copies a message into the queue for all of its receivers, or for none: it is `MESH_STATUS_FULL` while any
/// receiver's queue is. Reliable messages wait for an unresponsive member until it is back or dropped;
/// unreliable ones pass it by.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_send(
    session: *mut MeshSession,
    to: MaybeUninit<MeshTo>,
    whom: u64,
    channel: MaybeUninit<MeshChannel>,
    channel_number: u32,
    bytes: MeshBytes,
) -> MeshStatus {
    arguments!(session, to, channel, bytes);
    mutate(session, |it| {
        Ok(it.send(
            MeshTo::naming(to, whom)?,
            MeshChannel::numbered(channel, channel_number)?,
            bytes.get()?,
        )?)
    })
}

/// As `mesh_session_send`, but receivers whose queues are full are passed by, and listed in `missed`. Unlike
/// other lists, one that does not fit is no error, since the message has gone to the rest, and `count` may be
/// null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_send_to_each(
    session: *mut MeshSession,
    to: MaybeUninit<MeshTo>,
    whom: u64,
    channel: MaybeUninit<MeshChannel>,
    channel_number: u32,
    bytes: MeshBytes,
    missed: *mut MeshPeerId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(session, to, channel, bytes, missed[capacity], count);
    mutate(session, |it| {
        let (mut missed, count) = (OutArray::new(missed)?, Out::optional(count)?);
        let (to, channel) = (MeshTo::naming(to, whom)?, MeshChannel::numbered(channel, channel_number)?);
        it.send_to_each(to, channel, bytes.get()?, |member| missed.push(peer_number(member)))?;
        count.put(missed.count())
    })
}

/// What a message waits for.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshAfter {
    /// The write of this peer's whose id is `which`.
    Write = 0,
    /// The spawn of the entity whose id is `which`.
    Spawn = 1,
}

c_enum!(MeshAfter { Write, Spawn });

/// As `mesh_session_send`, but each receiver only reads the message once it has been told of a write or a spawn. Later messages
/// on its channel wait behind it. The channel is reliable or urgent, and among the `ordered_channels`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_send_after(
    session: *mut MeshSession,
    after: MaybeUninit<MeshAfter>,
    which: u64,
    to: MaybeUninit<MeshTo>,
    whom: u64,
    channel: MaybeUninit<MeshChannel>,
    channel_number: u32,
    bytes: MeshBytes,
) -> MeshStatus {
    arguments!(session, after, to, channel, bytes);
    mutate(session, |it| {
        let after = match enum_value(after)? {
            MeshAfter::Write => After::Write(WriteId::from_bits(which.wrapping_sub(1))),
            MeshAfter::Spawn => After::Spawn(EntityId::from_bits(which)),
        };
        let (to, channel) = (MeshTo::naming(to, whom)?, MeshChannel::numbered(channel, channel_number)?);
        Ok(it.send_after(after, to, channel, bytes.get()?)?)
    })
}

/// The longest message on a kind of channel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_max_message_bytes(
    session: *const MeshSession,
    channel: MaybeUninit<MeshChannel>,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(session, channel, bytes);
    get_value(&session, bytes, |it| Ok(it.max_message_bytes(MeshChannel::numbered(channel, 0)?)))
}
