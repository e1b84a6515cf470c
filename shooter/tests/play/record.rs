//! What the bots did.

use std::collections::BTreeMap;

use mesh_sim::Node;
use mesh_sim::proto::EntityId;

/// Totals over all nodes.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub shots: u64,
    pub enemies_entered: u64,
    pub purchases: u64,
    pub refusals: u64,
    pub frames_aboard: u64,
    /// Who was told that it got each piece of loot.
    pub takers: BTreeMap<EntityId, Vec<Node>>,
    pub errors: Vec<(Node, String)>,
}
