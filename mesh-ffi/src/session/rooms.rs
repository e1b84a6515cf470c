//! Meeting by room code, through a rendezvous server.

use core::ffi::c_char;
use core::mem::MaybeUninit;

use mesh_proto::{Address, RoomFailure};

use super::propose;
use crate::boundary::{borrow_each, enum_value, get_value, mutate};
use crate::{MeshAddress, MeshBytes, MeshSession, MeshStatus, MeshWriteId};

/// Why a rendezvous does not hold a room.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshRoomFailure {
    /// The event has none, or one for which there is no other value.
    None = 0,
    /// It does not answer.
    NoAnswer = 1,
    /// It speaks another version of the protocol.
    WrongVersion = 2,
    /// Another session has the code.
    Taken = 3,
    /// It holds as many rooms as it can.
    Full = 4,
}

from_core!(MeshRoomFailure = RoomFailure { NoAnswer, WrongVersion, Taken, Full } else None);

texts!(MeshRoomFailure {
    None => c"no reason is known",
    NoAnswer => c"the rendezvous does not answer",
    WrongVersion => c"the rendezvous speaks another protocol version",
    Taken => c"another session has this room code",
    Full => c"the rendezvous is full",
});

/// Why a room is not held, in words. The text is never null, ends in a zero and lasts for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_room_failure_message(failure: MaybeUninit<MeshRoomFailure>) -> *const c_char {
    arguments!(failure);
    enum_value(failure).unwrap_or(MeshRoomFailure::None).text().as_ptr()
}

/// As host: has the rendezvous at `server` introduce whoever gives `code`, which is up to 64 bytes of text
/// and ignores letter case, spaces and hyphens. The room stays open through changes of host. Whoever is host
/// gets `MESH_EVENT_KIND_ROOM_OPENED` or `MESH_EVENT_KIND_ROOM_FAILED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_open_room(
    session: *mut MeshSession,
    server: *const MeshAddress,
    code: MeshBytes,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, server, code, write);
    propose(session, write, |it| Ok(it.open_room(MeshAddress::at(server)?, code.text()?)?))
}

/// As host: gives up the room, and with it any relaying by the rendezvous.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_close_room(
    session: *mut MeshSession,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.close_room()?))
}

/// Joins the session that has opened the room `code` at the rendezvous `server`. Otherwise it is as
/// `mesh_session_join`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_join_room(
    session: *mut MeshSession,
    server: *const MeshAddress,
    code: MeshBytes,
    data: MeshBytes,
) -> MeshStatus {
    arguments!(session, server, code, data);
    mutate(session, |it| Ok(it.join_room(MeshAddress::at(server)?, code.text()?, data.get()?)?))
}

/// Says at which other addresses this peer may be reached: local ones, IPv6, a port that its router has
/// mapped. It replaces the earlier list, and takes two fewer than `MeshLimits.addresses`. Peers try them
/// all, and keep the nearest that works.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_offer_addresses(
    session: *mut MeshSession,
    addresses: *const MeshAddress,
    count: usize,
) -> MeshStatus {
    arguments!(session, addresses[count]);
    mutate(session, |it| {
        let addresses = borrow_each(&addresses)?;
        // More than any limits allow.
        let mut offers = [Address::opaque(&[]).ok_or(MeshStatus::BadAddress)?; 8];
        let offers = offers.get_mut(..addresses.len()).ok_or(MeshStatus::TooLarge)?;
        for (offer, address) in offers.iter_mut().zip(addresses) {
            *offer = address?.get()?;
        }
        Ok(it.offer_addresses(offers)?)
    })
}

/// Where a rendezvous last saw this peer, or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_observed_address(
    session: *const MeshSession,
    address: *mut MeshAddress,
) -> MeshStatus {
    arguments!(session, address);
    get_value(&session, address, |it| Ok(it.observed_address().ok_or(MeshStatus::None)?.into()))
}
