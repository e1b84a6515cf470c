//! Building a world's server, driving it and dropping it.

use core::ffi::c_void;

use mesh_proto::world::{ServerSettings, WorldServer};
use mesh_proto::{Error, Instant, Limits, Machine, Seed};

use crate::base::machine;

use crate::boundary::{Handle, Out, Result, drive, get_record, get_value, memory_for, status, take_event};
use crate::{
    MeshCommand, MeshInput, MeshInstant, MeshLimits, MeshSeed, MeshServerEvent, MeshServerSettings,
    MeshSessionTime, MeshStats, MeshStatus, MeshUplinkStats, MeshWorldServer,
};

/// The settings are checked first, since the size of bad ones may overflow.
fn tables(settings: &ServerSettings) -> Result<usize> {
    match WorldServer::new_in(&mut [], settings, Seed::from_bytes([0; 32]), Instant::ZERO) {
        Ok(_) | Err(Error::MemoryTooSmall { .. }) => Ok(WorldServer::memory(settings)),
        Err(error) => Err(error.into()),
    }
}

/// The bytes of memory that a server needs for these settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_memory(
    settings: *const MeshServerSettings,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(settings, bytes);
    status(|| {
        Out::new(bytes)?.put(memory_for::<MeshWorldServer>(tables(&MeshServerSettings::at(settings)?)?))
    })
}

/// The length of a buffer that holds any event under these limits, or under a world's default ones if null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_event_bytes(
    limits: *const MeshLimits,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(limits, bytes);
    status(|| Out::new(bytes)?.put(WorldServer::event_bytes(&MeshLimits::at(limits, Limits::WORLD)?)))
}

/// Builds a server in `memory`, which is aligned to `MESH_ALIGNMENT` and need not be cleared. It listens at once,
/// and never allocates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_new_in(
    memory: *mut c_void,
    len: usize,
    settings: *const MeshServerSettings,
    seed: *const MeshSeed,
    now: MeshInstant,
    server: *mut *mut MeshWorldServer,
) -> MeshStatus {
    arguments!(memory[len], settings, seed, server);
    status(|| {
        let (out, settings, seed) =
            (Out::new(server)?, MeshServerSettings::at(settings)?, MeshSeed::at(seed)?);
        out.put(MeshWorldServer::build(memory, tables(&settings)?, |tables| {
            Ok(WorldServer::new_in(tables, &settings, seed, Instant::from_micros(now))?)
        })?)
    })
}

/// Ends a server and wipes its memory, keys and all, which is then the engine's again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_drop(server: *mut MeshWorldServer) -> MeshStatus {
    arguments!(server);
    status(|| MeshWorldServer::destroy(server))
}

/// As `mesh_session_handle`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_handle(
    server: *mut MeshWorldServer,
    now: MeshInstant,
    input: *const MeshInput,
) -> MeshStatus {
    arguments!(server, input);
    drive(server, |it| machine::handle(it, now, input))
}

/// As `mesh_session_poll_command`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_poll_command(
    server: *mut MeshWorldServer,
    now: MeshInstant,
    packet: *mut u8,
    capacity: usize,
    command: *mut MeshCommand,
) -> MeshStatus {
    arguments!(server, packet[capacity], command);
    drive(server, |it| machine::poll_command(it, now, packet, command))
}

/// As `mesh_session_hop_limit`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_hop_limit(
    server: *const MeshWorldServer,
    hops: *mut u32,
) -> MeshStatus {
    arguments!(server, hops);
    get_value(&server, hops, |it| it.hop_limit().map(u32::from).ok_or(MeshStatus::None))
}

/// The length of the largest datagram that the server sends or takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_datagram_bytes(
    server: *const MeshWorldServer,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(server, bytes);
    get_value(&server, bytes, |it| Ok(it.datagram_bytes()))
}

/// As `mesh_session_next_event`. Clients take turns, so one that floods delays no other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_next_event(
    server: *mut MeshWorldServer,
    buffer: *mut u8,
    capacity: usize,
    event: *mut MeshServerEvent,
) -> MeshStatus {
    arguments!(server, buffer[capacity], event);
    take_event(server, |it| {
        let longest = WorldServer::event_bytes(it.limits());
        machine::next_event(buffer, longest, event, |bytes| Ok(it.poll_event(bytes)?.map(Into::into)))
    })
}

/// The limits in force.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_limits(
    server: *const MeshWorldServer,
    limits: *mut MeshLimits,
) -> MeshStatus {
    arguments!(server, limits);
    get_record(&server, limits, |it| Ok((*it.limits()).into()))
}

/// The time that the server and its clients share. It starts when the server is built.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_time(
    server: *const MeshWorldServer,
    time: *mut MeshSessionTime,
) -> MeshStatus {
    arguments!(server, time);
    get_value(&server, time, |it| Ok(it.time().as_micros()))
}

/// How the server's way out to the network is doing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_uplink_stats(
    server: *const MeshWorldServer,
    stats: *mut MeshUplinkStats,
) -> MeshStatus {
    arguments!(server, stats);
    get_record(&server, stats, |it| Ok(it.uplink_stats().into()))
}

/// Totals over the server's life, with the counts of bad datagrams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_stats(
    server: *const MeshWorldServer,
    stats: *mut MeshStats,
) -> MeshStatus {
    arguments!(server, stats);
    get_record(&server, stats, |it| Ok(it.stats().into()))
}
