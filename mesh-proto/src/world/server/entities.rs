//! Every entity of the world: who owns it, and where it is.
//!
//! A client has at most one character, and `characters` always agrees with the entities' owners.

#[cfg(feature = "cluster")]
mod shared;

use core::time::Duration;

use super::clients::Clients;
use super::encodings::Encodings;
#[cfg(feature = "cluster")]
use super::sharing::{Home, Sharing};
use crate::base::{Arena, ByteColumn, Error, Limits, Lists, SessionTime, Span, Table};
use crate::interest::Grid;
use crate::ledger::{EntityId, Spawn, Tenure};
use crate::link::LinkId;
use crate::motion::{Motion, Pose, Sample, Tuning, Viewing, read_sample};
use crate::replication::Tracks;
use crate::wire::decode_prefix;
use crate::world::ClientId;
use crate::world::frames::OwnerEpoch;

/// An entity disappears this much further out than it appears.
const HYSTERESIS: f32 = 1.1;
/// The two lists of rows: those that are free, and those whose new sample viewers have yet to be given.
const FREE: usize = 0;
const MOVED: usize = 1;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Body {
    /// `None` in a free row.
    pub id: Option<EntityId>,
    pub owner: Option<LinkId>,
    pub epoch: OwnerEpoch,
    pub tenure: Tenure,
    /// How much viewers need the latest sample, until it is pending for them.
    need: f32,
    /// Counts down a new entity's turns, until every client has had one in which to see it.
    freshness: u8,
    #[cfg(feature = "cluster")]
    home: Home,
    /// Whether other servers have yet to be given its latest sample.
    #[cfg(feature = "cluster")]
    is_unexported: bool,
}

impl Body {
    /// Whether the row has an entity that is not another server's.
    pub fn is_kept(&self) -> bool {
        #[cfg(feature = "cluster")]
        if self.home != Home::Here {
            return false;
        }
        self.id.is_some()
    }

    pub fn owner_id(&self, clients: &Clients<'_>) -> Option<ClientId> {
        #[cfg(feature = "cluster")]
        if let Home::Elsewhere(owner) = self.home {
            return owner;
        }
        self.owner.map(|link| clients.get(link).id)
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Entities<'m> {
    tracks: Tracks<'m, Body>,
    encodings: Encodings<'m>,
    data: ByteColumn<'m>,
    grid: Grid<'m>,
    lists: Lists<'m>,
    /// By link: the row of the client's character.
    characters: Table<'m, Option<u16>>,
    epoch: OwnerEpoch,
    #[cfg(feature = "cluster")]
    shared: Option<Sharing>,
}

impl<'m> Entities<'m> {
    pub const fn samples(limits: &Limits) -> usize {
        if limits.rewind > 0 { limits.rewind as usize } else { 1 }
    }

    pub const fn memory(limits: &Limits, links: usize, rows: usize) -> usize {
        Tracks::<Body>::memory(rows, Self::samples(limits))
            + ByteColumn::memory(rows, limits.spawn_bytes as usize)
            + Encodings::memory(limits, rows)
            + Grid::memory(rows)
            + Lists::memory(2, rows)
            + Table::<Option<u16>>::memory(links)
    }

    pub fn new(
        arena: &mut Arena<'m>,
        limits: &Limits,
        links: usize,
        rows: usize,
        (radius, salt): (f32, u64),
    ) -> Self {
        let mut lists = Lists::new(arena, 2, rows);
        (0..rows).for_each(|row| lists.push(FREE, row));
        Entities {
            // The server does not draw, so it takes each update as it comes.
            tracks: Tracks::new(
                arena,
                rows,
                Self::samples(limits),
                Viewing::Extrapolate { blend: Duration::ZERO },
            ),
            encodings: Encodings::new(arena, limits, rows),
            data: ByteColumn::new(arena, rows, limits.spawn_bytes.into()),
            grid: Grid::new(arena, rows, radius * HYSTERESIS, salt),
            lists,
            characters: arena.table(links),
            epoch: OwnerEpoch::default(),
            #[cfg(feature = "cluster")]
            shared: None,
        }
    }

    pub fn tracks(&self) -> &Tracks<'m, Body> {
        &self.tracks
    }

    pub fn encodings(&self) -> &Encodings<'m> {
        &self.encodings
    }

    pub fn warm(&self, row: usize) {
        self.tracks.warm(row);
        self.encodings.warm(row);
        self.lists.warm(row);
    }

    pub fn grid(&self) -> &Grid<'m> {
        &self.grid
    }

    pub fn data(&self, row: usize) -> &[u8] {
        self.data.get(row)
    }

    pub fn character(&self, link: LinkId) -> Option<usize> {
        self.characters[link.index()].map(usize::from)
    }

    pub fn find(&self, entity: EntityId) -> Result<usize, Error> {
        #[cfg(feature = "cluster")]
        if let Some(shared) = &self.shared {
            return shared.find(entity).ok_or(Error::UnknownEntity);
        }
        let row = usize::from(entity.to_bits() as u16);
        self.tracks.row(row).filter(|body| body.id == Some(entity)).map(|_| row).ok_or(Error::UnknownEntity)
    }

    /// Whether an entity is so new that some clients may not have had the chance to see it. They are about to.
    pub fn take_freshness(&mut self, row: usize) -> bool {
        core::mem::take(&mut self.tracks[row].freshness) > 0
    }

    pub fn free_row(&self) -> Option<usize> {
        #[cfg(feature = "cluster")]
        if self.room() == 0 {
            return None;
        }
        self.lists.first(FREE)
    }

    pub fn pose(&self, row: usize, now: SessionTime) -> Option<Pose> {
        self.tracks.pose(row, &self.tracks.viewpoint(now))
    }

    /// Follows every change of a row's latest sample.
    fn encode(&mut self, row: usize) {
        self.encodings.set(row, self.tracks.latest(row));
    }

    fn note_need(&mut self, row: usize, need: Option<f32>) {
        if let Some(need) = need {
            self.tracks[row].need = self.tracks[row].need.max(need);
            self.lists.push(MOVED, row);
            self.encode(row);
            #[cfg(feature = "cluster")]
            (self.tracks[row].is_unexported = true);
        }
    }

    /// An entity with a new sample, and how much viewers need that.
    pub fn take_moved(&mut self) -> Option<(usize, f32)> {
        let row = self.lists.first(MOVED).inspect(|&row| self.lists.remove(row))?;
        Some((row, core::mem::take(&mut self.tracks[row].need)))
    }

    /// Sends the heartbeat of one of the server's own, and moves any entity to its present cell.
    pub fn refresh(&mut self, row: usize, now: SessionTime) {
        self.tracks[row].freshness = self.tracks[row].freshness.saturating_sub(1);
        if self.tracks.is_driven(row) {
            let need = self.tracks.heartbeat(row, now);
            self.note_need(row, need);
        }
        if let Some(pose) = self.pose(row, now) {
            self.grid.place(row, pose.position.map(|axis| axis as f32));
        }
    }

    /// Takes an update from a client, which can only be about its own character.
    pub fn on_move(&mut self, link: LinkId, now: SessionTime, body: &[u8]) -> Option<()> {
        let ((epoch, _), rest) = decode_prefix::<(OwnerEpoch, u16)>(body)?;
        let sample = read_sample(rest, now)?;
        let row = self.character(link).filter(|&row| epoch == self.tracks[row].epoch);
        row.into_iter().for_each(|row| self.receive(row, sample, now));
        Some(())
    }

    /// Takes an update from whoever moves an entity, unless a later one has overtaken it.
    pub fn receive(&mut self, row: usize, sample: Sample, now: SessionTime) {
        if self.tracks.is_newer(row, &sample) {
            let need = self.tracks.surprise(row, &sample);
            self.tracks.receive(row, sample, now);
            self.note_need(row, Some(need));
        }
    }

    pub fn drive(&mut self, row: usize, motion: &Motion, teleport: bool, now: SessionTime) {
        if teleport {
            self.rewind(row, now);
        }
        let need = self.tracks.drive(row, motion, teleport, now);
        self.note_need(row, need);
    }

    /// An owner that stamps its updates far ahead shuts out its own, but nobody else's.
    pub fn rewind(&mut self, row: usize, now: SessionTime) {
        if self.tracks.latest(row).is_some_and(|sample| sample.time > now + Span::millis(100)) {
            self.tracks.restart(row, now);
            self.encode(row);
        }
    }

    /// Fills the [`Self::free_row`]. The caller follows it with [`Self::grant`].
    pub fn spawn(&mut self, row: usize, spawn: &Spawn<'_>, now: SessionTime) -> EntityId {
        let id = EntityId::new(row, self.epoch.0 + 1);
        #[cfg(feature = "cluster")]
        let id = self.shared.as_mut().map_or(id, |shared| shared.name(row));
        self.tracks.reset(
            row,
            Body { id: Some(id), tenure: spawn.tenure, freshness: 4, ..Body::default() },
            spawn.tuning,
        );
        self.lists.remove(row);
        self.data.set(row, spawn.data);
        self.drive(row, &spawn.motion, true, now);
        id
    }

    /// Starts a new epoch, in which only `owner` moves the entity.
    pub fn grant(&mut self, row: usize, owner: Option<LinkId>, now: SessionTime) {
        #[cfg(feature = "cluster")]
        self.note(row, false);
        self.rewind(row, now);
        self.disown(row);
        self.epoch.0 += 1;
        (self.tracks[row].owner, self.tracks[row].epoch) = (owner, self.epoch);
        if let Some(owner) = owner {
            debug_assert!(self.character(owner).is_none());
            self.tracks.release(row, now);
            self.characters[owner.index()] = Some(row as u16);
        }
        self.refresh(row, now);
    }

    fn disown(&mut self, row: usize) {
        self.tracks[row].owner.into_iter().for_each(|owner| self.characters[owner.index()] = None);
    }

    pub fn despawn(&mut self, row: usize) {
        #[cfg(feature = "cluster")]
        self.note(row, true);
        self.disown(row);
        self.tracks.reset(row, Body::default(), Tuning::DEFAULT);
        self.encode(row);
        self.grid.remove(row);
        self.lists.push(FREE, row);
    }
}
