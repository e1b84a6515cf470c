//! Who sees what: finding the entities near a point, and choosing among too many.

mod crowd;
mod grid;

pub(crate) use crowd::{Edge, Range};
pub(crate) use grid::{Grid, Point, distance_squared};

#[cfg(test)]
mod tests;
