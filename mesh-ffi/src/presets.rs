//! The memory and the event buffer for each preset, as constants for static arrays.

/// Enough memory for a session with `mesh_limits_default`, on any target. It may grow with any release.
pub const MESH_SESSION_MEMORY_DEFAULT: usize = 5_242_880;
/// The length of a buffer for its events.
pub const MESH_SESSION_EVENT_BYTES_DEFAULT: usize = 16_384;

/// Enough memory for a session with `mesh_limits_game`, on any target. It may grow with any release.
pub const MESH_SESSION_MEMORY_GAME: usize = 22_020_096;
/// The length of a buffer for its events.
pub const MESH_SESSION_EVENT_BYTES_GAME: usize = 16_384;

/// Enough memory for a session with `mesh_limits_public`, on any target. It may grow with any release.
pub const MESH_SESSION_MEMORY_PUBLIC: usize = 5_505_024;
/// The length of a buffer for its events.
pub const MESH_SESSION_EVENT_BYTES_PUBLIC: usize = 16_384;

/// Enough memory for a session with `mesh_limits_handheld`, on any target. It may grow with any release.
pub const MESH_SESSION_MEMORY_HANDHELD: usize = 159_744;
/// The length of a buffer for its events.
pub const MESH_SESSION_EVENT_BYTES_HANDHELD: usize = 1_024;

/// Enough memory for a session with `mesh_limits_small`, on any target. It may grow with any release.
pub const MESH_SESSION_MEMORY_SMALL: usize = 36_864;
/// The length of a buffer for its events.
pub const MESH_SESSION_EVENT_BYTES_SMALL: usize = 128;

/// Enough memory for a session with `mesh_limits_radio`, on any target. It may grow with any release.
pub const MESH_SESSION_MEMORY_RADIO: usize = 38_912;
/// The length of a buffer for its events.
pub const MESH_SESSION_EVENT_BYTES_RADIO: usize = 128;

/// Enough memory for a session with `mesh_limits_tiny`, on any target. It may grow with any release.
pub const MESH_SESSION_MEMORY_TINY: usize = 18_432;
/// The length of a buffer for its events.
pub const MESH_SESSION_EVENT_BYTES_TINY: usize = 96;

/// Enough memory for a world client with `mesh_limits_world`, on any target. It may grow with any release.
pub const MESH_WORLD_CLIENT_MEMORY_WORLD: usize = 663_552;
/// The length of a buffer for its events.
pub const MESH_WORLD_CLIENT_EVENT_BYTES_WORLD: usize = 2_048;

/// Enough memory for a world client with `mesh_limits_world_game`, on any target. It may grow with any release.
pub const MESH_WORLD_CLIENT_MEMORY_WORLD_GAME: usize = 1_720_320;
/// The length of a buffer for its events.
pub const MESH_WORLD_CLIENT_EVENT_BYTES_WORLD_GAME: usize = 2_048;

/// No C library is built, for any target, in which a constant is too small. Other builds may share the core with crates
/// that turn on more of its features.
#[cfg(all(feature = "panic-handler", panic = "abort"))]
mod checks {
    use mesh_proto::world::WorldClient;
    use mesh_proto::{Limits, Session};

    use super::*;
    use crate::boundary::memory_for;
    use crate::{MeshSession, MeshWorldClient};

    macro_rules! enough {
        ($handle:ident, $machine:ident, $preset:ident, $memory:ident, $event_bytes:ident) => {
            const _: () = assert!(memory_for::<$handle>($machine::memory(&Limits::$preset)) <= $memory);
            const _: () = assert!($machine::event_bytes(&Limits::$preset) <= $event_bytes);
        };
    }

    enough!(MeshSession, Session, DEFAULT, MESH_SESSION_MEMORY_DEFAULT, MESH_SESSION_EVENT_BYTES_DEFAULT);
    enough!(MeshSession, Session, GAME, MESH_SESSION_MEMORY_GAME, MESH_SESSION_EVENT_BYTES_GAME);
    enough!(MeshSession, Session, HANDHELD, MESH_SESSION_MEMORY_HANDHELD, MESH_SESSION_EVENT_BYTES_HANDHELD);
    enough!(MeshSession, Session, PUBLIC, MESH_SESSION_MEMORY_PUBLIC, MESH_SESSION_EVENT_BYTES_PUBLIC);
    enough!(MeshSession, Session, SMALL, MESH_SESSION_MEMORY_SMALL, MESH_SESSION_EVENT_BYTES_SMALL);
    enough!(MeshSession, Session, RADIO, MESH_SESSION_MEMORY_RADIO, MESH_SESSION_EVENT_BYTES_RADIO);
    enough!(MeshSession, Session, TINY, MESH_SESSION_MEMORY_TINY, MESH_SESSION_EVENT_BYTES_TINY);
    enough!(
        MeshWorldClient,
        WorldClient,
        WORLD,
        MESH_WORLD_CLIENT_MEMORY_WORLD,
        MESH_WORLD_CLIENT_EVENT_BYTES_WORLD
    );
    enough!(
        MeshWorldClient,
        WorldClient,
        WORLD_GAME,
        MESH_WORLD_CLIENT_MEMORY_WORLD_GAME,
        MESH_WORLD_CLIENT_EVENT_BYTES_WORLD_GAME
    );
}
