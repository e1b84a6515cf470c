//! Ids and times, as plain integers.

use core::time::Duration;

use mesh_proto::PeerId;

/// The boundary on which a machine's memory must start. What `malloc` returns does.
pub const MESH_ALIGNMENT: usize = 8;

/// The longest datagram under any limits.
pub const MESH_MAX_DATAGRAM_BYTES: usize = 1200;

/// A moment on the engine's monotonic clock, in microseconds from any origin.
pub type MeshInstant = u64;

/// A moment on the clock that all members share, in microseconds since the session was founded.
pub type MeshSessionTime = u64;

/// A length of time in microseconds.
pub type MeshDuration = u64;

/// A peer's random name, which lasts one run. Print it as 16 hexadecimal digits. Zero is nobody.
pub type MeshPeerId = u64;

/// Names an entity on every peer.
pub type MeshEntityId = u64;

pub(crate) fn peer_id(id: MeshPeerId) -> PeerId {
    PeerId::from_bytes(id.to_be_bytes())
}

pub(crate) fn peer_number(id: PeerId) -> MeshPeerId {
    u64::from_be_bytes(id.to_bytes())
}

pub(crate) fn micros(duration: Duration) -> MeshDuration {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}

/// A component's number, which C gives in 32 bits.
pub(crate) fn component_number(component: u32) -> u8 {
    component.try_into().unwrap_or(u8::MAX)
}
