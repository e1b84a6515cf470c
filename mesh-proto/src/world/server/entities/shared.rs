//! What only other servers make the table of entities do.

use alloc::vec::Vec;

use super::{Body, Entities, FREE, MOVED};
use crate::base::SessionTime;
use crate::ledger::{EntityId, Tenure};
use crate::link::LinkId;
use crate::motion::Tuning;
use crate::world::ClientId;
use crate::world::frames::OwnerEpoch;
use crate::world::server::sharing::{Home, Sharing, Touch};

impl Entities<'_> {
    /// Has the table keep at most this many, and leave its other rows to copies.
    pub fn share(&mut self, most: usize, first_id: u64) {
        self.shared = Some(Sharing::new(most, first_id));
    }

    /// The row of the copy of another server's client's character.
    pub fn distant_character(&self, client: ClientId) -> Option<usize> {
        self.shared.as_ref()?.character(client)
    }

    pub fn kept(&self) -> usize {
        self.shared.as_ref().map_or(0, Sharing::kept)
    }

    /// How many more it may keep.
    pub fn room(&self) -> usize {
        self.shared.as_ref().map_or(usize::MAX, Sharing::room)
    }

    /// Sets room for one aside, or frees it.
    pub fn set_aside(&mut self, on: bool) {
        self.shared.iter_mut().for_each(|it| it.set_aside(on));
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
        self.shared.as_mut().map(Sharing::take_journal).unwrap_or_default()
    }

    /// The rows that have a sample which has yet to be exported.
    pub fn take_unexported(&mut self) -> Vec<usize> {
        self.lists.iter(MOVED).filter(|&row| core::mem::take(&mut self.tracks[row].is_unexported)).collect()
    }

    /// Notes that an entity is about to be granted or, if it `goes`, despawned.
    pub(super) fn note(&mut self, row: usize, goes: bool) {
        let Body { id, owner, home, .. } = self.tracks[row];
        if let Some((shared, id)) = self.shared.as_mut().zip(id) {
            (home == Home::Here).then(|| shared.note((row, id, owner)));
            goes.then(|| shared.remove(id, home));
        }
    }

    /// Fills a free row with an entity that has no sample yet.
    pub fn install(
        &mut self,
        id: EntityId,
        home: Home,
        (tenure, tuning): (Tenure, Tuning),
        data: &[u8],
    ) -> Option<usize> {
        let (row, shared) = self.lists.first(FREE).zip(self.shared.as_mut())?;
        shared.insert(row, id, home);
        self.tracks.reset(row, Body { id: Some(id), tenure, home, freshness: 4, ..Body::default() }, tuning);
        self.lists.remove(row);
        self.data.set(row, data);
        Some(row)
    }

    pub fn rehome(
        &mut self,
        row: usize,
        (home, owner, epoch): (Home, Option<LinkId>, OwnerEpoch),
        now: SessionTime,
    ) {
        if let Some((shared, id)) = self.shared.as_mut().zip(self.tracks[row].id) {
            shared.remove(id, self.tracks[row].home);
            shared.insert(row, id, home);
        }
        self.disown(row);
        self.observe(epoch.0);
        self.tracks.release(row, now);
        (self.tracks[row].home, self.tracks[row].owner, self.tracks[row].epoch) = (home, owner, epoch);
        owner.into_iter().for_each(|owner| self.characters[owner.index()] = Some(row as u16));
        self.refresh(row, now);
    }
}
