//! Workloads for one member of a whole session. Only mesh has sessions.
//!
//! The session is played once, and what one member received is kept on a [`Tape`](tape::Tape). The core
//! is deterministic, so that member can then be replayed and measured with no other in its way.

pub mod frame;
pub mod idle;
mod player;
pub mod tape;

use mesh_proto::{Key, Security, Seed};

use crate::clock::Tick;

/// The size of a session. Its limits are the defaults, with exactly this many seats and entities.
#[derive(Clone, Copy)]
pub struct Scene {
    pub members: u8,
    /// Shared evenly among the members, and all of them always moving.
    pub entities: u16,
}

impl Scene {
    /// The member that is measured. It is not the host.
    const SUBJECT: u8 = 1;
    /// How many frames are measured: two of the heartbeats that every entity has.
    const FRAMES: u32 = 2 * Tick::PER_SECOND;

    /// Members arrive three a second.
    fn arrival(member: u8) -> Tick {
        Tick(u32::from(member) * 20)
    }

    /// The first measured frame, by which all have joined and spawned, and traffic is steady.
    fn start(self) -> Tick {
        Tick(Scene::arrival(self.members).0 + 5 * Tick::PER_SECOND)
    }

    fn end(self) -> Tick {
        Tick(self.start().0 + Scene::FRAMES)
    }
}

pub fn sealed() -> Security {
    Security::Key(Key::from_bytes([7; 32]))
}

pub fn seed(number: u64) -> Seed {
    Seed::from_counter(&[9; 32], number)
}
