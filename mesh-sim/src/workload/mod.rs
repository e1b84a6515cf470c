//! A game that uses everything, and checks the guarantees that only a game can see: G4, G5, G7 and G12.

mod action;
mod game;
mod messages;
mod order;
mod player;
mod writes;

pub(crate) use action::add_capacities;
pub(crate) use game::FALL_QUIET;
pub use game::Workload;
