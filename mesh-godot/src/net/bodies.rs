//! The entities behind `MeshMotion` nodes.
//!
//! A node's authority owns an entity whose data is the node's key, which is the same on every peer. Viewers show the
//! entity of whoever they take to be the authority, so Godot's authority alone decides who moves a node.

use std::collections::HashMap;

use mesh_std::{EntityId, Error, Motion, PeerId, Pose, Session, Spawn, Tuning};

pub type Key = [u8; 8];

/// One node's word on where it is.
pub struct Report {
    /// Tells the node from a later one with the same key.
    pub node: i64,
    pub key: Key,
    pub motion: Motion,
    pub tuning: Tuning,
    pub teleport: bool,
}

struct Owned {
    entity: EntityId,
    key: Key,
    tuning: Tuning,
}

#[derive(Default)]
pub struct Bodies {
    owned: HashMap<i64, Owned>,
    shown: HashMap<(PeerId, Key), EntityId>,
    /// Entities of ours that wait for room to be despawned.
    abandoned: Vec<EntityId>,
}

impl Bodies {
    pub fn on_spawned(&mut self, entity: EntityId, owner: PeerId, data: &[u8]) {
        self.shown.extend(data.try_into().ok().map(|key| ((owner, key), entity)));
    }

    pub fn on_despawned(&mut self, entity: EntityId) {
        self.shown.retain(|_, shown| *shown != entity);
    }

    pub fn pose(&self, session: &Session<'_>, owner: PeerId, key: Key) -> Option<Pose> {
        session.pose(*self.shown.get(&(owner, key))?)
    }

    pub fn report(&mut self, session: &mut Session<'_>, report: Report) -> Result<(), Error> {
        if session.slot().is_none() {
            // The session has ended, and Godot is about to be told.
            return Ok(());
        }
        let Report { node, key, motion, tuning, teleport } = report;
        if let Some(owned) = self.owned.get(&node) {
            let entity = owned.entity;
            if (owned.key, owned.tuning) == (key, tuning) && session.entity(entity).is_some() {
                return if teleport {
                    session.teleport(entity, motion)
                } else {
                    session.move_entity(entity, motion)
                };
            }
            self.abandoned.push(entity);
            self.owned.remove(&node);
        }
        let entity = session.spawn(Spawn::new(motion).data(&key).tuning(tuning))?;
        self.owned.insert(node, Owned { entity, key, tuning });
        Ok(())
    }

    /// Despawns the entities of nodes that this peer no longer moves.
    pub fn sweep(&mut self, session: &mut Session<'_>, is_ours: impl Fn(i64) -> bool) {
        self.abandoned
            .extend(self.owned.extract_if(|&node, _| !is_ours(node)).map(|(_, owned)| owned.entity));
        self.abandoned.retain(|&entity| session.despawn(entity) == Err(Error::Full));
    }
}
