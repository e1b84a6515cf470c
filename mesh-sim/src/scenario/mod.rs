//! Scenarios: whole runs as plain data, to be generated, played, shrunk and saved.

mod act;
mod aimed;
mod draw;
mod failure;
mod generate;
mod identities;
mod medium;
mod model;
mod networks;
mod nodes;
mod own_game;
mod rooms;
mod run;
mod shared_medium;
mod shrink;
#[cfg(feature = "proptest")]
mod strategy;
#[cfg(test)]
mod tests;
mod text;
#[cfg(feature = "arbitrary")]
mod unstructured;

pub use failure::Failure;
pub use medium::SharedMedium;
pub use model::{Action, Scenario, SecurityMode, Side, Step, Who};
#[cfg(feature = "world")]
pub(crate) use networks::draw_access;
pub use own_game::GameScenarios;
pub use run::Report;
#[cfg(feature = "proptest")]
pub use strategy::Scenarios;
