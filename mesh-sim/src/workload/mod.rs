//! A game that uses everything, and checks the guarantees that only a game can see: G4, G5 and G7.

mod game;
mod messages;
mod player;
mod writes;

pub(crate) use game::FALL_QUIET;
pub use game::Workload;
