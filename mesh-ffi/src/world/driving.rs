//! Building a world client, driving it and dropping it.

use core::ffi::c_void;

use mesh_proto::world::WorldClient;
use mesh_proto::{Instant, Limits, Machine};

use crate::base::machine;
use crate::boundary::{Handle, Out, drive, get_value, memory_for, status, take_event};
use crate::{
    MeshClientEvent, MeshClientSettings, MeshCommand, MeshInput, MeshInstant, MeshLimits, MeshSeed,
    MeshStatus, MeshWorldClient,
};

/// The bytes of memory that a client needs for these limits, or for a world's default ones if null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_memory(
    limits: *const MeshLimits,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(limits, bytes);
    status(|| {
        let tables = WorldClient::memory(&MeshLimits::at(limits, Limits::WORLD)?);
        Out::new(bytes)?.put(memory_for::<MeshWorldClient>(tables))
    })
}

/// The length of a buffer that holds any event under these limits, or under a world's default ones if null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_event_bytes(
    limits: *const MeshLimits,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(limits, bytes);
    status(|| Out::new(bytes)?.put(WorldClient::event_bytes(&MeshLimits::at(limits, Limits::WORLD)?)))
}

/// Builds an idle client in `memory`, which is aligned to `MESH_ALIGNMENT` and need not be cleared. It never
/// allocates, then or later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_new_in(
    memory: *mut c_void,
    len: usize,
    settings: *const MeshClientSettings,
    seed: *const MeshSeed,
    now: MeshInstant,
    client: *mut *mut MeshWorldClient,
) -> MeshStatus {
    arguments!(memory[len], settings, seed, client);
    status(|| {
        let (out, settings, seed) =
            (Out::new(client)?, MeshClientSettings::at(settings)?, MeshSeed::at(seed)?);
        out.put(MeshWorldClient::build(memory, WorldClient::memory(&settings.limits), |tables| {
            Ok(WorldClient::new_in(tables, &settings, seed, Instant::from_micros(now))?)
        })?)
    })
}

/// Ends a client and wipes its memory, keys and all, which is then the engine's again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_drop(client: *mut MeshWorldClient) -> MeshStatus {
    arguments!(client);
    status(|| MeshWorldClient::destroy(client))
}

/// As `mesh_session_handle`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_handle(
    client: *mut MeshWorldClient,
    now: MeshInstant,
    input: *const MeshInput,
) -> MeshStatus {
    arguments!(client, input);
    drive(client, |it| machine::handle(it, now, input))
}

/// As `mesh_session_poll_command`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_poll_command(
    client: *mut MeshWorldClient,
    now: MeshInstant,
    packet: *mut u8,
    capacity: usize,
    command: *mut MeshCommand,
) -> MeshStatus {
    arguments!(client, packet[capacity], command);
    drive(client, |it| machine::poll_command(it, now, packet, command))
}

/// As `mesh_session_hop_limit`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_hop_limit(
    client: *const MeshWorldClient,
    hops: *mut u32,
) -> MeshStatus {
    arguments!(client, hops);
    get_value(&client, hops, |it| it.hop_limit().map(u32::from).ok_or(MeshStatus::None))
}

/// The length of the largest datagram that the client sends or takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_datagram_bytes(
    client: *const MeshWorldClient,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(client, bytes);
    get_value(&client, bytes, |it| Ok(it.datagram_bytes()))
}

/// As `mesh_session_poll_event`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_poll_event(
    client: *mut MeshWorldClient,
    buffer: *mut u8,
    capacity: usize,
    event: *mut MeshClientEvent,
) -> MeshStatus {
    arguments!(client, buffer[capacity], event);
    take_event(client, |it| {
        machine::poll_event(buffer, event, |bytes| Ok(it.poll_event(bytes)?.map(Into::into)))
    })
}

/// As `mesh_session_next_event`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_next_event(
    client: *mut MeshWorldClient,
    buffer: *mut u8,
    capacity: usize,
    event: *mut MeshClientEvent,
) -> MeshStatus {
    arguments!(client, buffer[capacity], event);
    take_event(client, |it| {
        let longest = WorldClient::event_bytes(it.limits());
        machine::next_event(buffer, longest, event, |bytes| Ok(it.poll_event(bytes)?.map(Into::into)))
    })
}
