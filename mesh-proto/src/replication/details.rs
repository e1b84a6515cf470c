//! What entities have beyond their motion: components, and attachment to one another. It mirrors a table of
//! [`Tracks`], row for row, in a session, a server or a client alike.
//!
//! A *rider* goes on being dead-reckoned in the world's frame like any entity. Its motion on its parent travels
//! beside that, as one more component. So a peer that lacks the parent, or has no room for another rider, still shows
//! it nearly right.

use serde::{Deserialize, Serialize};

use super::components::{ATTACHMENT, ATTACHMENT_BYTES, Components, Record};
use super::tracks::Tracks;
use crate::base::{Arena, Error, Limit, Limits, SessionTime, Span, Table, lend};
use crate::ledger::EntityId;
use crate::motion::{Correction, EntityState, Motion, Pose, Viewing, Viewpoint, read_sample, write_sample};
use crate::wire::{decode_prefix, encode};

/// How many riders may stand on top of one another.
const DEPTH: usize = 4;
/// The least time over which getting on or off is blended.
const BLEND: Span = Span::millis(250);

/// The head of an attachment's value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Attachment {
    Off,
    /// It got off by a teleport, which is not to be blended.
    Snapped,
    /// One update follows, in the parent's frame.
    On(EntityId),
}

/// What we know of the entity in one row.
#[derive(Clone, Copy, Debug, Default)]
struct Known {
    id: Option<EntityId>,
    epoch: u64,
    ours: bool,
    /// Whether its components were written under a ledger that has been replaced.
    stale: bool,
    rider: Option<u16>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Rider {
    /// Its own row; `None` in a free place.
    row: Option<u16>,
    /// `None` once it has got off, while that is blended.
    parent: Option<EntityId>,
    /// The row in which the parent was last found.
    carrier: Option<u16>,
    since: SessionTime,
    correction: Correction,
    /// Where it was last shown, less where its own motion has it. This hides the jump if the parent vanishes.
    gap: Correction,
}

/// An entity, one of its components, and the value.
pub(crate) type ComponentNews<'b> = (EntityId, u8, Option<&'b [u8]>);

/// What the owner of a rider is to do.
pub(crate) struct Carried {
    pub row: usize,
    /// Its motion in the world's frame, to be reported as the game's own would be.
    pub motion: Motion,
    /// Whether viewers are owed its attachment.
    pub is_news: bool,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Details<'m> {
    pub components: Components<'m>,
    known: Table<'m, Known>,
    /// Each track is in the frame of the rider's parent.
    riders: Tracks<'m, Rider>,
    /// Whether every entity is in the row that its id names, so that no other need be searched.
    is_at_home: bool,
}

impl<'m> Details<'m> {
    pub const fn memory(limits: &Limits, rows: usize, samples: usize) -> usize {
        Components::memory(limits, rows)
            + Table::<Known>::memory(rows)
            + Tracks::<Rider>::memory(limits.attachments as usize, samples)
    }

    pub fn new(
        arena: &mut Arena<'m>,
        limits: &Limits,
        (rows, samples): (usize, usize),
        is_at_home: bool,
    ) -> Self {
        let riders = Tracks::new(arena, limits.attachments.into(), samples, Viewing::DEFAULT);
        Details {
            components: Components::new(arena, limits, rows),
            known: arena.table(rows),
            riders,
            is_at_home,
        }
    }

    pub fn id(&self, row: usize) -> Option<EntityId> {
        self.known[row].id
    }

    pub fn find(&self, id: EntityId) -> Option<usize> {
        let rows = id.search(self.known.len()).take(if self.is_at_home { 1 } else { usize::MAX });
        { rows }.find(|&row| self.known[row].id == Some(id))
    }

    /// Notes which entity a row holds, and under which ownership; true if either is new. Epoch zero is for a spawn that
    /// is not confirmed.
    pub fn assign(&mut self, row: usize, id: Option<EntityId>, epoch: u64, ours: bool) -> bool {
        let was = self.known[row];
        if was.id != id || (was.stale && epoch > 0 && !ours) {
            self.forget(row, was.id == id);
        } else if was.stale && epoch > 0 {
            self.components.restamp(row, epoch);
        }
        let stale = was.stale && epoch == 0 && was.id == id;
        self.known[row] = Known { id, epoch, ours, stale, ..self.known[row] };
        (was.id, was.epoch) != (id, epoch)
    }

    /// Forgets the values in a row, if it was ours.
    #[cfg(feature = "world")]
    pub fn disown(&mut self, row: usize) {
        self.known[row].ours.then(|| self.forget(row, true));
    }

    pub fn forget(&mut self, row: usize, stays: bool) {
        self.components.clear(row, stays);
        self.known[row].rider.take().into_iter().for_each(|at| self.riders[at.into()] = Rider::default());
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        self.known.swap(a, b);
        self.components.swap(a, b);
        for row in [a, b] {
            self.known[row].rider.into_iter().for_each(|at| self.riders[at.into()].row = Some(row as u16));
        }
    }

    /// The ledger has been replaced. What we owned is kept in case we still do, and the rest will be sent to us.
    pub fn restart(&mut self, now: SessionTime) {
        for row in 0..self.known.len() {
            (self.known[row].epoch, self.known[row].stale) = (0, self.known[row].ours);
            if self.known[row].ours { self.components.restamp(row, 0) } else { self.forget(row, true) }
        }
        for at in 0..self.riders.len() {
            self.riders.restart(at, now);
            let rider = &mut self.riders[at];
            (rider.since, rider.correction) = (rider.since.min(now), Correction::default());
        }
    }

    /// A component in a row that has changed without the game's knowing. It is noted as told, unless this fails.
    pub fn report<'b>(
        &mut self,
        row: usize,
        buffer: &'b mut [u8],
    ) -> Result<Option<ComponentNews<'b>>, Error> {
        let Some((component, value)) = self.components.unreported(row) else { return Ok(None) };
        let value = value.map(|value| lend(buffer, value, &[])).transpose()?.map(|(value, _)| value);
        self.components.mark_reported(row);
        Ok(self.known[row].id.map(|entity| (entity, component, value)))
    }

    /// Writes a field as the entity's owner; true if viewers are owed it.
    pub fn set(&mut self, row: usize, field: usize, value: &[u8]) -> bool {
        self.components.set(row, field, self.known[row].epoch, value)
    }

    /// Takes a record that fits; true if it is news.
    pub fn merge<M: Default>(
        &mut self,
        tracks: &Tracks<'_, M>,
        row: usize,
        record: &Record<'_>,
        now: SessionTime,
    ) -> bool {
        let is_news = self.components.merge(row, record);
        if is_news && usize::from(record.field) == ATTACHMENT {
            self.follow_attachment(tracks, row, record.value, now);
        }
        is_news
    }

    fn follow_attachment<M: Default>(
        &mut self,
        tracks: &Tracks<'_, M>,
        row: usize,
        value: &[u8],
        now: SessionTime,
    ) -> Option<()> {
        match decode_prefix(value)? {
            (Attachment::On(parent), rest) => {
                let (sample, view) = (read_sample(rest, now)?, tracks.viewpoint(now));
                let receive =
                    |details: &mut Self, at: usize| details.riders.receive_as_seen(at, sample, &view);
                let at = self.place(row)?;
                if self.riders[at].parent == Some(parent) {
                    receive(self, at);
                } else {
                    self.blend(tracks, at, now, |details| {
                        details.board(tracks, at, parent, sample.time);
                        receive(details, at);
                    });
                }
            }
            (how, _) => self.leave(tracks, row, how, now),
        }
        Some(())
    }

    /// A row's place among the riders, which it takes if it has none.
    fn place(&mut self, row: usize) -> Option<usize> {
        let known = self.known[row].rider.map(usize::from);
        let at = known.or_else(|| self.riders.iter().position(|rider| rider.row.is_none()))?;
        (self.known[row].rider, self.riders[at].row) = (Some(at as u16), Some(row as u16));
        Some(at)
    }

    fn board<M: Default>(&mut self, tracks: &Tracks<'_, M>, at: usize, parent: EntityId, since: SessionTime) {
        let Some(row) = self.riders[at].row else { return };
        let carrier = self.find(parent).map(|row| row as u16);
        let rider = Rider { row: Some(row), parent: Some(parent), carrier, since, ..Rider::default() };
        self.riders.reset(at, rider, tracks.tuning(row.into()));
    }

    fn leave<M: Default>(&mut self, tracks: &Tracks<'_, M>, row: usize, how: Attachment, now: SessionTime) {
        let Some(at) = self.known[row].rider.map(usize::from) else { return };
        if matches!(how, Attachment::Off) && !self.known[row].ours {
            self.blend(tracks, at, now, |details| {
                (details.riders[at].parent, details.riders[at].carrier) = (None, None)
            });
        } else {
            (self.known[row].rider, self.riders[at]) = (None, Rider::default());
        }
    }

    /// Makes a change to a rider's path, and has it shown from where it was.
    fn blend<M: Default>(
        &mut self,
        tracks: &Tracks<'_, M>,
        at: usize,
        now: SessionTime,
        change: impl FnOnce(&mut Self),
    ) {
        let (view, Some(row)) = (tracks.viewpoint(now), self.riders[at].row.map(usize::from)) else { return };
        let shown = self.pose(tracks, row, &view);
        change(self);
        self.riders[at].correction = Correction::default();
        if let Some((path, shown)) = self.pose(tracks, row, &view).zip(shown) {
            self.riders[at].correction = Correction::between(&path, &shown, now);
            self.riders[at].gap = tracks
                .pose(row, &view)
                .map_or_else(Correction::default, |own| Correction::between(&own, &path, now));
        }
    }

    /// Whether an entity is on another, or is still shown getting off.
    pub fn is_rider(&self, row: usize) -> bool {
        self.known[row].rider.is_some()
    }

    pub fn parent(&self, row: usize) -> Option<EntityId> {
        self.riders[self.known[row].rider?.into()].parent
    }

    /// The row of a rider's parent, if it is still where it was found.
    fn carrier(&self, rider: &Rider) -> Option<usize> {
        rider.carrier.map(usize::from).filter(|&row| self.known[row].id == rider.parent)
    }

    /// Whether the entity in `row` can stand on `carrier`, with no circle and no stack too high beneath it.
    fn can_bear(&self, carrier: usize, row: usize) -> bool {
        let below = |&row: &usize| self.carrier(&self.riders[self.known[row].rider?.into()]);
        core::iter::successors(Some(carrier), below).enumerate().all(|(depth, it)| it != row && depth < DEPTH)
    }

    pub fn pose<M: Default>(&self, tracks: &Tracks<'_, M>, row: usize, view: &Viewpoint) -> Option<Pose> {
        self.pose_within(DEPTH, tracks, row, view)
    }

    fn pose_within<M: Default>(
        &self,
        depth: usize,
        tracks: &Tracks<'_, M>,
        row: usize,
        view: &Viewpoint,
    ) -> Option<Pose> {
        let own = tracks.pose(row, view)?;
        let Some(at) = self.known[row].rider.map(usize::from).filter(|_| depth > 0) else { return Some(own) };
        let (rider, slow) = (&self.riders[at], view.slowed(BLEND));
        let parent =
            self.carrier(rider).and_then(|carrier| self.pose_within(depth - 1, tracks, carrier, view));
        let path = match parent.zip(self.riders.pose(at, view)) {
            Some((parent, local)) => Pose { state: own.state, ..local.on(&parent) },
            None if rider.carrier.is_some() => rider.gap.starting_at(view.now).apply(own, &slow),
            None => own,
        };
        Some(rider.correction.apply(path, &slow))
    }

    pub fn pose_at<M: Default>(
        &self,
        tracks: &Tracks<'_, M>,
        mut row: usize,
        time: SessionTime,
    ) -> Option<Pose> {
        let (own, mut local) = (tracks.pose_at(row, time)?, None::<Pose>);
        for _ in 0..DEPTH {
            let Some(at) = self.known[row].rider.map(usize::from).filter(|&at| self.riders[at].since <= time)
            else {
                break;
            };
            let Some((carrier, next)) = self.carrier(&self.riders[at]).zip(self.riders.pose_at(at, time))
            else {
                break;
            };
            (row, local) = (carrier, Some(local.map_or(next, |local| local.on(&next))));
        }
        let carried = local.zip(tracks.pose_at(row, time)).map(|(local, base)| local.on(&base));
        Some(Pose { state: own.state, ..carried.unwrap_or(own) })
    }

    /// Takes the game's report of where an entity of ours is on `parent`.
    pub fn ride<M: Default>(
        &mut self,
        (tracks, limits): (&Tracks<'_, M>, &Limits),
        (row, parent): (usize, EntityId),
        motion: &Motion,
        now: SessionTime,
    ) -> Result<Carried, Error> {
        limits.require(Limit::Attachments)?;
        let carrier = self.find(parent).ok_or(Error::UnknownEntity)?;
        let base = self.pose(tracks, carrier, &tracks.viewpoint(now)).ok_or(Error::UnknownEntity)?;
        if !self.can_bear(carrier, row) {
            return Err(Error::OutOfRange);
        }
        let (is_new, local) = (self.parent(row) != Some(parent), motion.state(EntityState::default()));
        match self.known[row].rider.filter(|_| !is_new) {
            Some(at) => self.riders.check(at.into(), motion, false, now)?,
            None => tracks.check(row, motion, true, now)?,
        }
        if self.known[row].rider.is_none()
            && self.riders.iter().filter(|it| it.row.is_some()).count() >= limits.attachments.into()
        {
            return Err(Error::Full);
        }
        let at = self.place(row).ok_or(Error::Full)?;
        if is_new {
            self.board(tracks, at, parent, now);
        }
        let is_news = self.riders.drive(at, &local, false, now).is_some() && self.publish(at, now).is_some();
        let pose = self.riders.pose(at, &tracks.viewpoint(now)).map_or(base, |local| local.on(&base));
        Ok(Carried { row, motion: Motion::from(pose).with_state_of(motion), is_news })
    }

    fn publish(&mut self, at: usize, now: SessionTime) -> Option<()> {
        let (mut value, Rider { row, parent, .. }) = ([0; ATTACHMENT_BYTES], self.riders[at]);
        let head = encode(&Attachment::On(parent?), &mut value)?;
        let len = head + write_sample(self.riders.latest(at)?, now, &mut value[head..])?;
        self.set(row?.into(), ATTACHMENT, &value[..len]).then_some(())
    }

    /// Takes an entity off its parent, as the one who decides that; true if viewers are owed its attachment.
    pub fn get_off(&mut self, row: usize, snaps: bool) -> bool {
        let is_on = |value| matches!(decode_prefix(value), Some((Attachment::On(_), _)));
        if !self.components.get(row, ATTACHMENT).is_some_and(is_on) {
            return false;
        }
        self.known[row].rider.take().into_iter().for_each(|at| self.riders[at.into()] = Rider::default());
        let mut value = [0];
        encode(if snaps { &Attachment::Snapped } else { &Attachment::Off }, &mut value);
        self.set(row, ATTACHMENT, &value)
    }

    /// The places among the riders, each of which is to be given a [`Self::step`] many times a second.
    pub fn places(&self) -> core::ops::Range<usize> {
        0..self.riders.iter().rposition(|rider| rider.row.is_some()).map_or(0, |last| last + 1)
    }

    /// Has a rider follow its parent's coming and going. One of ours is also carried along.
    pub fn step<M: Default>(
        &mut self,
        tracks: &Tracks<'_, M>,
        at: usize,
        now: SessionTime,
    ) -> Option<Carried> {
        let (rider, view) = (self.riders[at], tracks.viewpoint(now));
        let row = usize::from(rider.row?);
        let found = self.carrier(&rider).or_else(|| self.find(rider.parent?));
        let carrier = found.filter(|&it| tracks.latest(it).is_some()).map(|it| it as u16);
        if rider.parent.is_none() && rider.correction.has_faded(&view.slowed(BLEND)) {
            (self.known[row].rider, self.riders[at]) = (None, Rider::default());
            return None;
        } else if carrier != rider.carrier {
            self.blend(tracks, at, now, |details| details.riders[at].carrier = carrier);
        }
        let (own, shown) = (tracks.pose(row, &view)?, self.pose(tracks, row, &view)?);
        self.riders[at].gap = Correction::between(&own, &shown, now);
        if !self.known[row].ours {
            self.riders.release_as_seen(at, &view);
            return None;
        }
        // Two owners may each have got on the other's entity.
        let (pose, is_news) = match carrier.filter(|&it| self.can_bear(it.into(), row)) {
            // It stays where its parent left it.
            None => (rider.parent.map(|_| shown.halted())?, self.get_off(row, false)),
            Some(_) if self.riders.is_driven(at) => {
                (shown, self.riders.heartbeat(at, now).is_some() && self.publish(at, now).is_some())
            }
            Some(_) => (shown, false),
        };
        Some(Carried { row, motion: Motion::from(pose).keep_state(), is_news })
    }
}
