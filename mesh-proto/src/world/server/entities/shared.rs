//! What the table of entities has beyond that, when there are other servers.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::{Body, Entities, FREE, MOVED};
use crate::base::SessionTime;
use crate::ledger::{EntityId, Tenure};
use crate::link::LinkId;
use crate::motion::{Tuning};
use crate::world::ClientId;
use crate::world::frames::OwnerEpoch;

/// Which server writes an entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::world::server) enum Home {
    #[default]
    Here,
    /// This is a copy, and that is its owner.
    Elsewhere(Option<ClientId>),
}

/// An entity's row and id, and the owner that it had, when it was granted or despawned.
pub(in crate::world::server) type Touch = (usize, EntityId, Option<LinkId>);

#[derive(Clone, Default)]
pub(super) struct Shared {
    /// Ids begin anywhere, so that those of different servers do not meet, and say nothing of rows.
    next_id: u64,
    rows: BTreeMap<EntityId, u16>,
    /// The rows of the copies that are characters.
    characters: BTreeMap<ClientId, u16>,
    /// How many we may keep, how many we do, and how many more we have promised to take.
    most: usize,
    kept: usize,
    promised: usize,
    journal: Vec<Touch>,
}

impl Shared {
    pub fn find(&self, entity: EntityId) -> Option<usize> {
        self.rows.get(&entity).map(|&row| row.into())
    }

    pub fn name(&mut self, row: usize) -> EntityId {
        self.next_id = self.next_id.wrapping_add(1);
        self.rows.insert(EntityId::from_bits(self.next_id), row as u16);
        self.kept += 1;
        EntityId::from_bits(self.next_id)
    }

    pub fn on_granted(&mut self, row: usize, body: &Body) {
        self.journal.extend(body.id.filter(|_| body.is_kept()).map(|id| (row, id, body.owner)));
    }

    pub fn on_despawned(&mut self, row: usize, body: &Body) {
        self.on_granted(row, body);
        self.count_out(row, body);
        body.id.map(|id| self.rows.remove(&id));
    }

    fn count_in(&mut self, row: usize, home: Home) {
        match home {
            Home::Here => self.kept += 1,
            Home::Elsewhere(owner) => self.characters.extend(owner.map(|owner| (owner, row as u16))),
        }
    }

    fn count_out(&mut self, row: usize, body: &Body) {
        match body.home {
            Home::Here => self.kept -= 1,
            Home::Elsewhere(Some(owner)) if self.characters.get(&owner) == Some(&(row as u16)) => _ = self.characters.remove(&owner),
            Home::Elsewhere(_) => {}
        }
    }
}

impl Entities<'_> {
    /// Has the table keep at most this many, and leave its other rows to copies.
    pub fn share(&mut self, most: usize, first_id: u64) {
        self.shared = Some(Shared { next_id: first_id, most, ..Shared::default() });
    }

    /// The row of the copy of another server's client's character.
    pub fn distant_character(&self, client: ClientId) -> Option<usize> {
        self.shared.as_ref()?.characters.get(&client).map(|&row| row.into())
    }

    pub fn kept(&self) -> usize {
        self.shared.as_ref().map_or(0, |it| it.kept)
    }

    /// How many more it may keep.
    pub fn room(&self) -> usize {
        self.shared.as_ref().map_or(usize::MAX, |it| it.most.saturating_sub(it.kept + it.promised))
    }

    /// Sets room for one aside, or frees it.
    pub fn set_aside(&mut self, on: bool) {
        self.shared.iter_mut().for_each(|it| it.promised = if on { it.promised + 1 } else { it.promised - 1 });
    }

    /// A number above all that this server has given out or heard of. It also keeps up with time, so it is above those of
    /// a server that has died.
    pub fn tick(&mut self, now: SessionTime) -> u64 {
        self.observe(now.as_micros() >> 7);
        self.epoch.0 += 1;
        self.epoch.0
    }

    pub fn observe(&mut self, term: u64) {
        self.epoch.0 = self.epoch.0.max(term.min(1 << 47));
    }

    pub fn take_journal(&mut self) -> Vec<Touch> {
        self.shared.as_mut().map(|it| core::mem::take(&mut it.journal)).unwrap_or_default()
    }

    /// The rows that have a sample which has yet to be exported.
    pub fn take_unexported(&mut self) -> Vec<usize> {
        self.lists.iter(MOVED).filter(|&row| core::mem::take(&mut self.tracks[row].is_unexported)).collect()
    }

    /// Fills a free row with an entity that has no sample yet.
    pub fn install(&mut self, id: EntityId, home: Home, (tenure, tuning): (Tenure, Tuning), data: &[u8]) -> Option<usize> {
        let (row, shared) = self.lists.first(FREE).zip(self.shared.as_mut())?;
        shared.rows.insert(id, row as u16);
        shared.count_in(row, home);
        self.tracks.reset(row, Body { id: Some(id), tenure, home, freshness: 4, ..Body::default() }, tuning);
        self.lists.remove(row);
        self.data.set(row, data);
        Some(row)
    }

    pub fn rehome(&mut self, row: usize, (home, owner, epoch): (Home, Option<LinkId>, OwnerEpoch), now: SessionTime) {
        if let Some(shared) = &mut self.shared {
            shared.count_out(row, &self.tracks[row]);
            shared.count_in(row, home);
        }
        self.disown(row);
        self.observe(epoch.0);
        self.tracks.release(row, now);
        (self.tracks[row].home, self.tracks[row].owner, self.tracks[row].epoch) = (home, owner, epoch);
        owner.into_iter().for_each(|owner| self.characters[owner.index()] = Some(row as u16));
        self.refresh(row, now);
    }
}
