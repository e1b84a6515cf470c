//! Sending messages to the server and to groups.

use core::mem::MaybeUninit;

use mesh_proto::world::ClientId;

use crate::boundary::{Out, OutArray, get_list, get_value, mutate};
use crate::{MeshBytes, MeshChannel, MeshClientId, MeshStatus, MeshWorldClient};

/// Copies a message into the queue for the server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_send(
    client: *mut MeshWorldClient,
    channel: MaybeUninit<MeshChannel>,
    channel_number: u32,
    bytes: MeshBytes,
) -> MeshStatus {
    arguments!(client, channel, bytes);
    mutate(client, |it| Ok(it.send(MeshChannel::numbered(channel, channel_number)?, bytes.get()?)?))
}

/// Queues a message for a client that shares a group with this one. It goes directly if the two can reach
/// each other, and otherwise through the server, in order either way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_send_to(
    client: *mut MeshWorldClient,
    other: MeshClientId,
    channel: MaybeUninit<MeshChannel>,
    channel_number: u32,
    bytes: MeshBytes,
) -> MeshStatus {
    arguments!(client, channel, bytes);
    mutate(client, |it| {
        Ok(it.send_to(ClientId(other), MeshChannel::numbered(channel, channel_number)?, bytes.get()?)?)
    })
}

/// Queues a message for each other member of a group that this client is in. Those whose queues are full are
/// passed by, and listed in `missed`. Unlike other lists, one that does not fit is no error, since the
/// message has gone to the rest, and `count` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_send_to_group(
    client: *mut MeshWorldClient,
    group: u32,
    channel: MaybeUninit<MeshChannel>,
    channel_number: u32,
    bytes: MeshBytes,
    missed: *mut MeshClientId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(client, channel, bytes, missed[capacity], count);
    mutate(client, |it| {
        let (mut missed, count) = (OutArray::new(missed)?, Out::optional(count)?);
        let channel = MeshChannel::numbered(channel, channel_number)?;
        it.send_to_group(group, channel, bytes.get()?, |other| missed.push(other.0))?;
        count.put(missed.count())
    })
}

/// The longest message on a kind of channel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_max_message_bytes(
    client: *const MeshWorldClient,
    channel: MaybeUninit<MeshChannel>,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(client, channel, bytes);
    get_value(&client, bytes, |it| Ok(it.max_message_bytes(MeshChannel::numbered(channel, 0)?)))
}

/// Lists the groups that the server has put this client in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_groups(
    client: *const MeshWorldClient,
    groups: *mut u32,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(client, groups[capacity], count);
    get_list(&client, groups, count, |it| Ok(it.groups()))
}

/// Lists the members of a group that this client is in, itself first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_group(
    client: *const MeshWorldClient,
    group: u32,
    members: *mut MeshClientId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(client, members[capacity], count);
    get_list(&client, members, count, |it| {
        Ok(it.group(group).ok_or(MeshStatus::UnknownGroup)?.map(|member| member.0))
    })
}
