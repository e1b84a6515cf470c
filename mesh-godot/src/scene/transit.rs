//! Spawned nodes on their way from one host to the next.
//!
//! Godot ties a spawned node to the peer that sent it, until the node leaves the tree. So every peer lifts such nodes
//! out, and the new host spawns them again. Each peer puts back the very node that it lifted, with all of its state.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use godot::classes::MultiplayerSpawner;
use godot::prelude::*;

use super::recipe::Recipe;
use super::reentry::{self, spawn_parent};

/// After this long, a lifted node is one that the new host never had.
const EXPIRE_AFTER: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Spawned {
    pub spawner: Gd<MultiplayerSpawner>,
    pub node: Gd<Node>,
    pub recipe: Recipe,
}

struct Lifted {
    spawned: Spawned,
    /// Its place in the order of the tree.
    order: usize,
    since: Instant,
}

#[derive(Default)]
pub struct Transit {
    /// By spawner and name.
    lifted: RefCell<HashMap<(InstanceId, String), Lifted>>,
    lifting: Cell<bool>,
    /// The spawner that is putting a node back. The game has had `spawned` for that node already.
    muted: Cell<Option<Gd<MultiplayerSpawner>>>,
}

impl Spawned {
    /// The game's callbacks may free anything at any point.
    fn exists(&self) -> bool {
        self.spawner.is_instance_valid() && self.node.is_instance_valid()
    }

    fn is_within(&self, other: &Spawned) -> bool {
        other.node.is_ancestor_of(&self.node) || other.node.is_ancestor_of(&self.spawner)
    }

    fn is_ours_to_spawn(&self) -> bool {
        self.exists() && spawn_parent(&self.spawner).is_some() && self.spawner.is_multiplayer_authority()
    }

    fn spawn_again(mut self) {
        let argument = self.recipe.to_argument(&GString::from(&self.node.get_name()));
        reentry::spawn(&mut self.spawner, &mut self.node, &argument);
    }
}

impl Transit {
    pub fn is_lifting(&self) -> bool {
        self.lifting.get()
    }

    /// Lifts the nodes whose spawner `passes` to a new host. Any spawner inside those forgets its nodes as it leaves
    /// the tree, so they are lifted too.
    pub fn lift(&self, all: Vec<Spawned>, passes: impl Fn(&Gd<Node>) -> bool) {
        let (mut moving, mut staying): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| passes(&it.spawner.clone().upcast()));
        let mut next = 0;
        while let Some(outer) = moving.get(next).cloned() {
            moving.extend(staying.extract_if(.., |it| it.is_within(&outer)));
            next += 1;
        }
        moving.sort_by(|a, b| match a.node == b.node {
            true => Ordering::Equal,
            false if a.node.is_greater_than(&b.node) => Ordering::Greater,
            false => Ordering::Less,
        });

        self.lifting.set(true);
        for (order, spawned) in moving.into_iter().enumerate().rev().filter(|(_, it)| it.exists()) {
            reentry::remove(&spawned.node);
            if spawned.exists() && !spawned.node.is_queued_for_deletion() {
                let key = (spawned.spawner.instance_id(), spawned.node.get_name().to_string());
                self.lifted.borrow_mut().insert(key, Lifted { spawned, order, since: Instant::now() });
            }
        }
        self.lifting.set(false);
    }

    /// Spawns the lifted nodes that are this peer's to spawn, outer ones first. `hook` readies the spawners.
    pub fn respawn(&self, hook: impl Fn()) {
        loop {
            hook();
            let mut ours = Vec::from_iter(
                (self.lifted.borrow().iter())
                    .filter(|(_, it)| it.spawned.is_ours_to_spawn())
                    .map(|(key, it)| (it.order, key.clone(), it.spawned.clone())),
            );
            if ours.is_empty() {
                return;
            }
            ours.sort_by_key(|(order, ..)| *order);
            for (_, key, spawned) in ours {
                if spawned.is_ours_to_spawn() {
                    spawned.spawn_again();
                    self.unmute();
                }
                // It is only still here if the spawner refused it.
                let refused = self.lifted.borrow_mut().remove(&key);
                refused.into_iter().for_each(Lifted::discard);
            }
        }
    }

    /// Hands a spawner the node that was lifted under this name.
    pub fn take(&self, spawner: &Gd<MultiplayerSpawner>, name: &GString) -> Option<Gd<Node>> {
        let lifted = self.lifted.borrow_mut().remove(&(spawner.instance_id(), name.to_string()));
        let Spawned { mut spawner, node, .. } = Some(lifted?.spawned).filter(Spawned::exists)?;
        self.unmute();
        spawner.set_block_signals(true);
        self.muted.set(Some(spawner));
        Some(node)
    }

    pub fn unmute(&self) {
        if let Some(mut spawner) = self.muted.take().filter(Gd::is_instance_valid) {
            spawner.set_block_signals(false);
        }
    }

    /// Despawns the nodes that nobody has spawned again.
    pub fn expire(&self) {
        let expired =
            Vec::from_iter(self.lifted.borrow_mut().extract_if(|_, it| it.since.elapsed() > EXPIRE_AFTER));
        expired.into_iter().for_each(|(_, lifted)| lifted.discard());
    }
}

impl Lifted {
    fn discard(self) {
        let Spawned { mut spawner, mut node, .. } = self.spawned;
        if node.is_instance_valid() {
            node.queue_free();
            if spawner.is_instance_valid() {
                spawner.emit_signal("despawned", vslice![node]);
            }
        }
    }
}

impl Drop for Transit {
    fn drop(&mut self) {
        self.unmute();
        for Lifted { mut spawned, .. } in self.lifted.take().into_values() {
            if spawned.node.is_instance_valid() {
                spawned.node.queue_free();
            }
        }
    }
}
