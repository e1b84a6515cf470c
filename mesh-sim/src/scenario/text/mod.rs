//! A scenario as text: one line for each setting and each step.

mod read;
#[cfg(test)]
mod tests;
mod write;

use mesh_proto::{OnSplit, Pacing};
pub use read::ParseError;

use super::{SecurityMode, Start};

const HEADER: &str = "mesh-scenario";
const VERSION: u32 = 1;

/// The word for each value of a setting.
type Names<T> = &'static [(&'static str, T)];

const STARTS: Names<Start> = &[
    ("join", Start::Join),
    ("participate", Start::Participate),
    ("gather", Start::Gather),
    ("room", Start::Room),
];
const SECURITY_MODES: Names<SecurityMode> = &[
    ("key", SecurityMode::Key),
    ("open", SecurityMode::Open),
    ("trust-transport", SecurityMode::TrustTransport),
];
const PACINGS: Names<Pacing> = &[("free", Pacing::Free), ("token", Pacing::Token)];
const SPLITS: Names<OnSplit> = &[("branch", OnSplit::Branch), ("wait", OnSplit::Wait)];
const SWITCHES: Names<bool> = &[("yes", true), ("no", false)];
