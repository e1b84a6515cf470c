//! Building a session, driving it and dropping it.

use core::ffi::c_void;

use mesh_proto::{Instant, Limits, Machine, Session};

use crate::base::machine;
use crate::boundary::{Handle, Out, drive, get_value, memory_for, status, take_event};
use crate::{
    MeshCommand, MeshEvent, MeshInput, MeshInstant, MeshLimits, MeshSeed, MeshSession, MeshSettings,
    MeshStatus,
};

/// The bytes of memory that a session needs for these limits, or for the default ones if null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_memory(limits: *const MeshLimits, bytes: *mut usize) -> MeshStatus {
    arguments!(limits, bytes);
    status(|| {
        let tables = Session::memory(&MeshLimits::at(limits, Limits::DEFAULT)?);
        Out::new(bytes)?.put(memory_for::<MeshSession>(tables))
    })
}

/// The length of a buffer that holds any event under these limits, or under the default ones if null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_event_bytes(
    limits: *const MeshLimits,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(limits, bytes);
    status(|| Out::new(bytes)?.put(Session::event_bytes(&MeshLimits::at(limits, Limits::DEFAULT)?)))
}

/// Builds an idle session in `memory`, which is aligned to `MESH_ALIGNMENT` and need not be cleared. It
/// never allocates, then or later. Founding, joining, adding a participant or gathering starts it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_new_in(
    memory: *mut c_void,
    len: usize,
    settings: *const MeshSettings,
    seed: *const MeshSeed,
    now: MeshInstant,
    session: *mut *mut MeshSession,
) -> MeshStatus {
    arguments!(memory[len], settings, seed, session);
    status(|| {
        let (out, settings, seed) = (Out::new(session)?, MeshSettings::at(settings)?, MeshSeed::at(seed)?);
        out.put(MeshSession::build(memory, Session::memory(&settings.limits), |tables| {
            Ok(Session::new_in(tables, &settings, seed, Instant::from_micros(now))?)
        })?)
    })
}

/// Ends a session and wipes its memory, keys and all, which is then the engine's again. Unless it has
/// left first, the others take it to have crashed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_drop(session: *mut MeshSession) -> MeshStatus {
    arguments!(session);
    status(|| MeshSession::destroy(session))
}

/// Takes an input, and moves the session's time to `now`. Bad datagrams are counted, and are no error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_handle(
    session: *mut MeshSession,
    now: MeshInstant,
    input: *const MeshInput,
) -> MeshStatus {
    arguments!(session, input);
    drive(session, |it| machine::handle(it, now, input))
}

/// Moves the session's time to `now`, and writes the next datagram into `packet`, which must hold
/// `datagram_bytes`. Call it until the command is to sleep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_poll_command(
    session: *mut MeshSession,
    now: MeshInstant,
    packet: *mut u8,
    capacity: usize,
    command: *mut MeshCommand,
) -> MeshStatus {
    arguments!(session, packet[capacity], command);
    drive(session, |it| machine::poll_command(it, now, packet, command))
}

/// The IP time to live for the datagram that `mesh_session_poll_command` has just written, if it is only meant to open
/// this device's own router; otherwise `MESH_STATUS_NONE`. An engine may ignore this, but then some pairs of home
/// routers stay closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_hop_limit(session: *const MeshSession, hops: *mut u32) -> MeshStatus {
    arguments!(session, hops);
    get_value(&session, hops, |it| it.hop_limit().map(u32::from).ok_or(MeshStatus::None))
}

/// The length of the largest datagram that the session sends or takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_datagram_bytes(
    session: *const MeshSession,
    bytes: *mut usize,
) -> MeshStatus {
    arguments!(session, bytes);
    get_value(&session, bytes, |it| Ok(it.datagram_bytes()))
}

/// The next event, or `MESH_STATUS_NONE` when the game has been told everything. Read until then in each frame. The
/// event's bytes lie in `buffer`, so the game may pass them straight to another call. A buffer below
/// `mesh_session_event_bytes` is refused from the first call on, and not only when a long event comes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_next_event(
    session: *mut MeshSession,
    buffer: *mut u8,
    capacity: usize,
    event: *mut MeshEvent,
) -> MeshStatus {
    arguments!(session, buffer[capacity], event);
    take_event(session, |it| {
        let longest = Session::event_bytes(it.limits());
        machine::next_event(buffer, longest, event, |bytes| Ok(it.poll_event(bytes)?.map(Into::into)))
    })
}

/// As `mesh_session_next_event`, but it takes any buffer that this event fits. Otherwise the event and all behind it stay
/// queued, so tell `MESH_STATUS_BUFFER_TOO_SMALL` from `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_poll_event(
    session: *mut MeshSession,
    buffer: *mut u8,
    capacity: usize,
    event: *mut MeshEvent,
) -> MeshStatus {
    arguments!(session, buffer[capacity], event);
    take_event(session, |it| {
        machine::poll_event(buffer, event, |bytes| Ok(it.poll_event(bytes)?.map(Into::into)))
    })
}
