//! The number of a simulated device.

use std::fmt;

/// A device in a simulation. It keeps its number through reboots, though its peer id changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub(crate) usize);

impl Node {
    /// The node with this [index](Self::index).
    pub const fn new(index: usize) -> Node {
        Node(index)
    }

    /// Nodes count from zero, in the order in which they were added.
    pub fn index(self) -> usize {
        self.0
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node {}", self.0)
    }
}
