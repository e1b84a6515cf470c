//! A session's entities: the ledger says who owns each, and this follows it with their motion.
//!
//! A confirmed entity is in the row that the ledger gave it, which is also its name in an update.
//! One that we have spawned and that is not yet confirmed borrows any free row.

use super::priority::SendPriority;
use super::tracks::Tracks;
use super::viewers::Viewers;
use crate::base::{Arena, Error, Installed, Instant, Limits, PeerId, SessionTime, Slot, SlotSet, Span};
use crate::consensus::Consensus;
use crate::ledger::{EntityId, EntityRow, Index, Ledger, Op, Spawn, Tenure, Touched};
use crate::motion::{Motion, Sample, Tuning, Viewing};

/// Heartbeats are looked for no more often than this, however many entities there are.
const HEARTBEAT_SCAN: Span = Span::millis(20);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Replica {
    pub id: Option<EntityId>,
    /// The entity and the owner that the game last heard of in this row.
    pub reported: Option<(EntityId, PeerId)>,
    /// The entry that last changed the owner, or emptied the row.
    pub changed: Index,
    pub unconfirmed: bool,
    pub ours: bool,
    /// Whether the latest sample is from the present owner.
    pub(super) current: bool,
}

/// What only matters once the game has looked at an entity or moved one. Until then samples are just kept and passed on.
struct Reckoning {
    receive: fn(&mut Tracks<'_, Replica>, usize, Sample, SessionTime),
    release: fn(&mut Tracks<'_, Replica>, usize, SessionTime),
    heartbeat: fn(&mut Tracks<'_, Replica>, usize, SessionTime) -> Option<f32>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Replicator<'m> {
    pub(super) tracks: Tracks<'m, Replica>,
    pub(super) viewers: Viewers<'m>,
    /// Makes each spawned entity's id unique.
    serial: u64,
    reckoning: Installed<Reckoning>,
}

impl<'m> Replicator<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Tracks::<Replica>::memory(limits.entities as usize, limits.samples()) + Viewers::memory(limits)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, viewing: Viewing, me: PeerId) -> Self {
        let tracks = Tracks::new(arena, limits.entities.into(), limits.samples(), viewing);
        let serial = u64::from_le_bytes(me.to_bytes());
        Replicator { tracks, viewers: Viewers::new(arena, limits), serial, reckoning: Installed::new() }
    }

    /// Has updates blended in from now on. Only a program that calls this has the arithmetic of motion.
    pub fn reckon(&self) {
        self.reckoning.set(&Reckoning {
            receive: |tracks, row, sample, time| tracks.receive(row, sample, time),
            release: |tracks, row, time| tracks.release(row, time),
            heartbeat: |tracks, row, time| tracks.heartbeat(row, time),
        });
    }

    pub(super) fn receive(&mut self, row: usize, sample: Sample, time: SessionTime) {
        match self.reckoning.get() {
            Some(it) => (it.receive)(&mut self.tracks, row, sample, time),
            None => self.tracks.keep(row, sample),
        }
    }

    pub fn tracks(&self) -> &Tracks<'m, Replica> {
        &self.tracks
    }

    pub fn set_viewing(&mut self, viewing: Viewing) {
        self.tracks.viewing = viewing;
    }

    /// Notes what the game is being told about a row, and returns what it was told before.
    pub fn report(&mut self, row: usize, told: Option<(EntityId, PeerId)>) -> Option<(EntityId, PeerId)> {
        core::mem::replace(&mut self.tracks[row].reported, told)
    }

    pub fn find(&self, id: EntityId) -> Option<usize> {
        id.search(self.tracks.len()).find(|&row| self.tracks[row].id == Some(id))
    }

    /// A row that neither the ledger nor an unconfirmed entity uses, from `start` on.
    fn free_row(&self, ledger: &Ledger<'_>, start: usize) -> Option<usize> {
        let mut rows = EntityId::new(start, 0).search(ledger.limits.entities.into());
        rows.find(|&row| ledger.entities.rows[row].id.is_none() && self.tracks[row].id.is_none())
    }

    /// Gives a row to an entity, or to none. What the game was told about the row stays.
    fn reset(&mut self, row: usize, id: Option<EntityId>, tuning: Tuning, changed: Index) {
        let replica = Replica { id, changed, reported: self.tracks[row].reported, ..Replica::default() };
        self.tracks.reset(row, replica, tuning);
        self.viewers.clear(row);
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.tracks.swap(a, b);
        self.viewers.clear(a);
        self.viewers.clear(b);
    }

    /// Makes an entity's latest sample pending for `viewers`, once they can know of the entity.
    pub(super) fn send(&mut self, row: usize, viewers: SlotSet, error: f32) {
        if !self.tracks[row].unconfirmed {
            self.viewers.raise(row, viewers, error, |row| self.tracks.place(row));
        }
    }

    /// Has `propose` put forward a new entity, which is ours to move at once.
    pub fn spawn<'c>(
        &mut self,
        consensus: &mut Consensus<'c>,
        spawn: &Spawn<'_>,
        propose: &mut dyn FnMut(&mut Consensus<'c>, Op<'_>) -> Result<(), Error>,
    ) -> Result<EntityId, Error> {
        let (Spawn { data, tuning, tenure, .. }, ledger) = (*spawn, consensus.ledger());
        // Each member starts from its own part of the table, so that two seldom pick the same row.
        let home = consensus.slot().index() * usize::from(ledger.limits.entities)
            / usize::from(ledger.limits.members);
        let (row, serial) = (self.free_row(ledger, home).ok_or(Error::Full)?, self.serial.wrapping_add(1));
        let entity = EntityId::new(row, serial);
        propose(consensus, Op::Spawn { entity, tenure, tuning, data })?;
        self.reset(row, Some(entity), tuning, Index::ZERO);
        (self.serial, self.tracks[row].unconfirmed, self.tracks[row].ours) = (serial, true, true);
        Ok(entity)
    }

    /// A spawn of ours has resolved. If the entity is still unconfirmed, it has failed.
    pub fn on_spawn_resolved(&mut self, id: EntityId) {
        if let Some(row) = self.find(id).filter(|&row| self.tracks[row].unconfirmed) {
            self.reset(row, None, Tuning::DEFAULT, Index::ZERO);
        }
    }

    /// Shows a new entity where its spawn has put it, unless more is known. Every member does, so none is owed that.
    pub fn place(&mut self, id: EntityId, sample: Sample, time: SessionTime) {
        if let Some(row) = self.find(id).filter(|&row| self.tracks.latest(row).is_none()) {
            self.receive(row, sample, time);
            (!self.tracks[row].ours).then(|| self.viewers.clear(row));
        }
    }

    /// Takes the game's report on an entity of ours; true if it is now pending for `viewers`.
    pub fn drive(
        &mut self,
        row: usize,
        motion: &Motion,
        teleport: bool,
        time: SessionTime,
        viewers: SlotSet,
    ) -> bool {
        debug_assert!(self.tracks[row].ours);
        self.reckon();
        self.tracks.drive(row, motion, teleport, time).map(|need| self.send(row, viewers, need)).is_some()
    }

    /// Publishes those of our entities whose heartbeat is due, and returns when the next is.
    pub fn heartbeat(&mut self, now: Instant, time: SessionTime, viewers: SlotSet) -> Instant {
        let mut next = Instant::NEVER;
        for row in 0..self.tracks.len() {
            if self.tracks[row].ours {
                let need = match self.reckoning.get() {
                    Some(it) => (it.heartbeat)(&mut self.tracks, row, time),
                    None => self.tracks.repeat(row, time),
                };
                need.into_iter().for_each(|need| self.send(row, viewers, need));
                next = next.min(now + self.tracks.until_heartbeat(row, time).max(HEARTBEAT_SCAN));
            }
        }
        next
    }

    /// Brings the rows into line with the ledger.
    pub fn follow_ledger(&mut self, consensus: &Consensus<'_>, touched: Touched, time: SessionTime) {
        let agreed = &consensus.ledger().entities.rows;
        let rows = match touched {
            Touched::Nothing => return,
            Touched::Entity(row) => row..row + 1,
            Touched::Entities | Touched::Roster => 0..self.tracks.len(),
        };
        for row in rows.clone() {
            let misplaced = agreed[row].id.filter(|&id| self.tracks[row].id != Some(id));
            misplaced.and_then(|id| self.find(id)).into_iter().for_each(|found| self.swap(row, found));
        }
        rows.for_each(|row| self.follow_row(consensus, row, time));
        for slot in consensus.others() {
            let (eye, fits) = (self.viewers.eye(slot), |&row: &usize| is_character_of(&agreed[row], slot));
            let row = match (eye.map(usize::from), touched) {
                (Some(row), _) if fits(&row) => Some(row),
                (None, Touched::Entity(row)) => Some(row).filter(fits),
                _ => (0..agreed.len()).find(fits),
            };
            *eye = row.map(|row| row as u16);
        }
    }

    fn follow_row(&mut self, consensus: &Consensus<'_>, row: usize, time: SessionTime) {
        let (agreed, local) = (consensus.ledger().entities.rows[row], self.tracks[row]);
        if local.id != agreed.id {
            if local.unconfirmed && agreed.id.is_none() {
                return;
            }
            if let Some(free) = self.free_row(consensus.ledger(), row).filter(|_| local.unconfirmed) {
                self.swap(row, free);
            }
            // An entity that went with a snapshot is reported before any that came with it.
            let emptied = agreed.id.is_none() && local.changed != Index::ZERO;
            self.reset(row, agreed.id, agreed.tuning, if emptied { agreed.granted } else { Index::ZERO });
        }
        if agreed.id.is_none() || self.tracks[row].changed == agreed.granted {
            return;
        }
        let (ours, changed) = (agreed.owner == consensus.slot(), agreed.granted);
        self.tracks[row] = Replica { changed, ours, unconfirmed: false, current: false, ..self.tracks[row] };
        if let Some(it) = self.reckoning.get().filter(|_| !ours) {
            (it.release)(&mut self.tracks, row, time);
        }
        self.viewers.clear(row);
        // The new owner may never have seen the entity, so everyone hands it what they have.
        self.send(
            row,
            if ours { consensus.others() } else { SlotSet::only(agreed.owner) },
            SendPriority::REPAIR,
        );
    }

    /// Has our own characters put to the session that is about to replace ours. `propose` takes a row, and says whether
    /// it could.
    pub fn respawn_own<'c>(
        &mut self,
        consensus: &mut Consensus<'c>,
        mut propose: impl FnMut(&mut Consensus<'c>, usize) -> bool,
    ) {
        for row in 0..self.tracks.len() {
            if is_character_of(&consensus.ledger().entities.rows[row], consensus.slot()) {
                self.tracks[row].unconfirmed = propose(consensus, row);
            }
        }
    }

    /// The ledger has been replaced, so its indexes and the clock no longer compare with ours.
    pub fn restart(&mut self, time: SessionTime) {
        self.tracks.lateness = Default::default();
        for row in 0..self.tracks.len() {
            self.tracks[row].changed = Index::ZERO;
            self.tracks.restart(row, time);
        }
    }

    pub fn clear(&mut self) {
        (0..self.tracks.len()).for_each(|row| self.reset(row, None, Tuning::DEFAULT, Index::ZERO));
    }
}

/// Whether an entity is one that leaves with the member in `slot`.
fn is_character_of(entity: &EntityRow, slot: Slot) -> bool {
    entity.id.is_some() && (entity.owner, entity.tenure) == (slot, Tenure::Owner)
}
