//! Which nodes belong to the host: those whose authority is 1, as it is by default, or any other former host.

use std::cell::RefCell;

use godot::prelude::*;

use crate::net::FOUNDER;

#[derive(Default)]
pub struct Authority(RefCell<Option<Succession>>);

struct Succession {
    host: i32,
    former: Vec<i32>,
}

fn assign(node: &Gd<Node>, id: i32) {
    node.clone().set_multiplayer_authority_ex(id).recursive(false).done();
}

/// Gives a node back to peer 1 if it is `host`'s.
pub fn reset(node: &Gd<Node>, host: i32, deferred: bool) {
    match (node.get_multiplayer_authority() == host, deferred) {
        (false, _) => {}
        (true, false) => assign(node, FOUNDER),
        (true, true) => _ = node.clone().call_deferred("set_multiplayer_authority", vslice![FOUNDER, false]),
    }
}

impl Authority {
    pub fn set(&self, host: i32, former: Vec<i32>) {
        self.0.replace((host != FOUNDER).then_some(Succession { host, former }));
    }

    /// Stops giving nodes to the host, and says who had them.
    pub fn clear(&self) -> Option<i32> {
        self.0.take().map(|succession| succession.host)
    }

    fn heir_to(&self, node: &Gd<Node>) -> Option<i32> {
        let succession = self.0.borrow();
        succession
            .as_ref()
            .filter(|it| it.former.contains(&node.get_multiplayer_authority()))
            .map(|it| it.host)
    }

    /// Whether a node has yet to pass to the host.
    pub fn passes(&self, node: &Gd<Node>) -> bool {
        self.heir_to(node).is_some()
    }

    pub fn apply(&self, node: &Gd<Node>) {
        if let Some(host) = self.heir_to(node) {
            assign(node, host);
        }
    }
}
