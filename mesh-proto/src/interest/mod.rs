//! Who sees what: finding the entities near a point, and choosing among too many.

mod crowd;
mod grid;

pub(crate) use crowd::{Crowd, Range};
pub(crate) use grid::{Grid, Point};

#[cfg(test)]
mod tests;
