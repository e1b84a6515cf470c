//! Sharing one channel.

use core::time::Duration;

use mesh_proto::Medium;

use crate::boundary::{Arg, Result, fill, mutate, read};
use crate::{MeshAddress, MeshDuration, MeshSession, MeshStatus, micros};

/// The channel that members share, and how a token ring is to use it. Start from a preset, such as
/// `mesh_medium_esp_now`, and change fields. Everyone in a session should use the same values.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MeshMedium {
    /// `sizeof(MeshMedium)`.
    pub size: u32,
    /// The channel's rate: at least 9,600.
    pub bits_per_second: u32,
    /// What each datagram takes of the air beside its bytes, for a preamble, a header and an acknowledgement: up to 50 ms.
    pub overhead: MeshDuration,
    /// The most rounds of the token in a second: up to 200, and at least one in each `keep_alive`.
    pub rounds_per_second: u32,
    /// The bytes that a member may send in a turn: 100 to 65,535. A datagram that goes beyond them is paid for by later
    /// turns. Handshakes, probes and keep-alives are paid for too, but never held back.
    pub turn_bytes: u32,
    /// The session's share of the air: 1 to 100. Rounds slow down to keep to it, as far as one in each `keep_alive`, and
    /// then turns shrink.
    pub airtime_percent: u32,
    /// Whether the radio listens before it sends. If not, whatever is sent out of turn first waits a random time.
    pub senses_carrier: bool,
    /// Whether messages wait for the turn. If not, they leave sooner and take more of the air.
    pub messages_wait: bool,
}

record!(MeshMedium {
    bits_per_second,
    overhead,
    rounds_per_second,
    turn_bytes,
    airtime_percent,
    senses_carrier,
    messages_wait,
});

impl From<Medium> for MeshMedium {
    fn from(medium: Medium) -> Self {
        MeshMedium {
            size: size_of::<Self>() as u32,
            bits_per_second: medium.bits_per_second,
            overhead: micros(medium.overhead),
            rounds_per_second: medium.rounds_per_second.into(),
            turn_bytes: medium.turn_bytes.into(),
            airtime_percent: medium.airtime_percent.into(),
            senses_carrier: medium.senses_carrier,
            messages_wait: medium.messages_wait,
        }
    }
}

impl MeshMedium {
    /// The fields are wider here than in the core, so that C cannot cut a number short without being told.
    fn at(place: Arg<*const MeshMedium>) -> Result<Medium> {
        fn narrow<T: TryFrom<u32>>(number: u32) -> Result<T> {
            number.try_into().or(Err(MeshStatus::OutOfRange))
        }
        let (given, mut medium) = (read(place)?, Medium::LAN);
        medium.bits_per_second = given.bits_per_second;
        medium.overhead = Duration::from_micros(given.overhead);
        medium.rounds_per_second = narrow(given.rounds_per_second)?;
        medium.turn_bytes = narrow(given.turn_bytes)?;
        medium.airtime_percent = narrow(given.airtime_percent)?;
        medium.senses_carrier = given.senses_carrier;
        medium.messages_wait = given.messages_wait;
        Ok(medium)
    }
}

/// Wi-Fi and wired networks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_medium_lan(medium: *mut MeshMedium) -> MeshStatus {
    arguments!(medium);
    fill(medium, Medium::LAN.into())
}

/// ESP-NOW at 1 Mbit/s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_medium_esp_now(medium: *mut MeshMedium) -> MeshStatus {
    arguments!(medium);
    fill(medium, Medium::ESP_NOW.into())
}

/// IEEE 802.15.4 at 250 kbit/s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_medium_ieee_802_15_4(medium: *mut MeshMedium) -> MeshStatus {
    arguments!(medium);
    fill(medium, Medium::IEEE_802_15_4.into())
}

/// A radio of 250 kbit/s with no carrier sense and no retries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_medium_raw(medium: *mut MeshMedium) -> MeshStatus {
    arguments!(medium);
    fill(medium, Medium::RAW.into())
}

/// From now on, sends what is meant for all members once, to an `address` that they all listen on: turns, motion,
/// keep-alives, the log and messages to all. Members that do not call this, or do not hear it, are served over their
/// links as before. Hand in a broadcast with the same `address` as its sender's other datagrams.
///
/// Under `MESH_PACING_TOKEN`, a member then sends only in its turn. It needs `medium_bytes`, which is zero in the small
/// and the tiny limits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_use_broadcast(
    session: *mut MeshSession,
    address: *const MeshAddress,
) -> MeshStatus {
    arguments!(session, address);
    mutate(session, |it| Ok(it.use_broadcast(MeshAddress::at(address)?)?))
}

/// Describes the channel of `mesh_session_use_broadcast`, and sets how the ring uses it. It may be changed at any time,
/// and needs `medium_bytes`.
///
/// A session starts with `mesh_medium_ieee_802_15_4` if its datagrams have up to 127 bytes, with `mesh_medium_esp_now`
/// up to 250, and otherwise with `mesh_medium_lan`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_medium(
    session: *mut MeshSession,
    medium: *const MeshMedium,
) -> MeshStatus {
    arguments!(session, medium);
    mutate(session, |it| Ok(it.set_medium(&MeshMedium::at(medium)?)?))
}
