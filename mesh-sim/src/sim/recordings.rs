//! Recording simulated sessions, so that one node can be replayed alone.

use super::state::Sim;
use crate::node::Node;

impl<G> Sim<G> {
    /// [Records](mesh_proto::record) every session that starts from now on. A [fork](Self::fork) has no recordings.
    pub fn keep_recordings(&mut self) {
        self.recordings.get_or_insert_default();
    }

    /// The recording of each of those sessions so far, in the order in which they started: one for each boot of a node.
    pub fn recordings(&self) -> impl Iterator<Item = (Node, Vec<u8>)> {
        self.recordings.iter().flatten().map(|(node, tape)| (*node, tape.bytes()))
    }
}
