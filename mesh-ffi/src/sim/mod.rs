//! `mesh_sim.h`: `mesh-sim`, with a game that is written in C.

mod faults;
mod game;
mod players;
mod running;
mod scenarios;
mod simulation;
mod weather;

pub use faults::*;
pub use game::*;
pub use running::*;
pub use scenarios::*;
pub use weather::*;

use crate::boundary::Handle;

/// Real sessions on a simulated network, in virtual time, with a checker for their guarantees. The same seed and the same
/// calls give the same run. Make one call at a time on it and its sessions together.
pub struct MeshSim {
    _opaque: (),
}

impl Handle for MeshSim {
    type Machine = simulation::Simulation;
    const KIND: usize = 0x51b0_1a7f;
}

/// A simulated device. They count from 0 in the order in which they were added, and keep their numbers through reboots.
pub type MeshNode = u32;
