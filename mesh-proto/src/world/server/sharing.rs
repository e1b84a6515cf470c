//! What the table of entities must know beyond its rows, when there are other servers.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::ledger::EntityId;
use crate::link::LinkId;
use crate::world::ClientId;

/// Which server writes an entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Home {
    #[default]
    Here,
    /// This is a copy, and that is its owner.
    Elsewhere(Option<ClientId>),
}

/// An entity's row and id, and the owner that it had, when it was granted or despawned.
pub(super) type Touch = (usize, EntityId, Option<LinkId>);

#[derive(Clone, Default)]
pub(super) struct Sharing {
    /// Ids begin anywhere, so that those of different servers do not meet, and say nothing of rows.
    last_id: u64,
    rows: BTreeMap<EntityId, u16>,
    /// The rows of the copies that are characters.
    characters: BTreeMap<ClientId, u16>,
    /// How many we may keep, how many we do, and how many more we have promised to take.
    most: usize,
    kept: usize,
    promised: usize,
    journal: Vec<Touch>,
}

impl Sharing {
    pub fn new(most: usize, last_id: u64) -> Sharing {
        Sharing { last_id, most, ..Sharing::default() }
    }

    pub fn find(&self, entity: EntityId) -> Option<usize> {
        self.rows.get(&entity).map(|&row| row.into())
    }

    pub fn character(&self, client: ClientId) -> Option<usize> {
        self.characters.get(&client).map(|&row| row.into())
    }

    pub fn kept(&self) -> usize {
        self.kept
    }

    pub fn room(&self) -> usize {
        self.most.saturating_sub(self.kept + self.promised)
    }

    pub fn set_aside(&mut self, on: bool) {
        self.promised = if on { self.promised + 1 } else { self.promised - 1 };
    }

    /// Gives an id to an entity of our own.
    pub fn name(&mut self, row: usize) -> EntityId {
        self.last_id = self.last_id.wrapping_add(1);
        self.insert(row, EntityId::from_bits(self.last_id), Home::Here);
        EntityId::from_bits(self.last_id)
    }

    pub fn insert(&mut self, row: usize, entity: EntityId, home: Home) {
        self.rows.insert(entity, row as u16);
        match home {
            Home::Here => self.kept += 1,
            Home::Elsewhere(owner) => self.characters.extend(owner.map(|owner| (owner, row as u16))),
        }
    }

    pub fn remove(&mut self, entity: EntityId, home: Home) {
        match (self.rows.remove(&entity), home) {
            (_, Home::Here) => self.kept -= 1,
            (row, Home::Elsewhere(Some(owner))) if self.characters.get(&owner) == row.as_ref() => {
                _ = self.characters.remove(&owner)
            }
            (_, Home::Elsewhere(_)) => {}
        }
    }

    pub fn note(&mut self, touch: Touch) {
        self.journal.push(touch);
    }

    pub fn take_journal(&mut self) -> Vec<Touch> {
        core::mem::take(&mut self.journal)
    }
}
