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
pub use simulation::MeshSim;
pub use weather::*;
