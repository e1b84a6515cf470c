//! Sending messages to clients.

use core::mem::MaybeUninit;

use mesh_proto::EntityId;
use mesh_proto::world::{Audience, ClientId};

use crate::boundary::{Out, OutArray, Result, enum_value, get_value, mutate};
use crate::{MeshBytes, MeshChannel, MeshClientId, MeshStatus, MeshWorldServer};

/// Many clients at once. Each kind says what `whom` is.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshAudience {
    /// Every client; `whom` is 0.
    All = 0,
    /// The members of the group `whom`.
    Group = 1,
    /// Those that are shown the entity `whom`, its owner included.
    Viewers = 2,
}

c_enum!(MeshAudience { All, Group, Viewers });

impl MeshAudience {
    fn with(self, whom: u64) -> Result<Audience> {
        match self {
            MeshAudience::All if whom == 0 => Ok(Audience::All),
            MeshAudience::All => Err(MeshStatus::OutOfRange),
            MeshAudience::Group => whom.try_into().map(Audience::Group).map_err(|_| MeshStatus::UnknownGroup),
            MeshAudience::Viewers => Ok(Audience::Viewers(EntityId::from_bits(whom))),
        }
    }
}

/// Copies a message into the queue for one client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_send(
    server: *mut MeshWorldServer,
    client: MeshClientId,
    channel: MaybeUninit<MeshChannel>,
    channel_number: u32,
    bytes: MeshBytes,
) -> MeshStatus {
    arguments!(server, channel, bytes);
    mutate(server, |it| {
        Ok(it.send(ClientId(client), MeshChannel::numbered(channel, channel_number)?, bytes.get()?)?)
    })
}

/// Queues a message for all of an audience that have room. The others are listed in `missed`. Unlike other lists,
/// one that does not fit is no error, and `count` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_broadcast(
    server: *mut MeshWorldServer,
    audience: MaybeUninit<MeshAudience>,
    whom: u64,
    channel: MaybeUninit<MeshChannel>,
    channel_number: u32,
    bytes: MeshBytes,
    missed: *mut MeshClientId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(server, audience, channel, bytes, missed[capacity], count);
    mutate(server, |it| {
        let (mut missed, count) = (OutArray::new(missed)?, Out::optional(count)?);
        let (audience, channel) =
            (enum_value(audience)?.with(whom)?, MeshChannel::numbered(channel, channel_number)?);
        it.broadcast(audience, channel, bytes.get()?, |client| missed.push(client.0))?;
        count.put(missed.count())
    })
}

/// The longest message on a kind of channel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_max_message_bytes(
    server: *const MeshWorldServer,
    channel: MaybeUninit<MeshChannel>,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(server, channel, bytes);
    get_value(&server, bytes, |it| Ok(it.max_message_bytes(MeshChannel::numbered(channel, 0)?)))
}
