//! Entities that live for a stated time and never touch the log, and their frames.
//!
//! Each frame says all there is about one of them, so frames may be lost, repeated or reordered. An owner gives each a
//! small *name*, which it uses again once that one is over; the time of birth tells the two apart.

use core::cmp::Reverse;
use core::ops::Range;
use core::time::Duration;

use serde::Serialize;

use super::tracks::Tracks;
use crate::base::{Arena, ByteColumn, Error, Limit, Limits, PeerId, SessionTime, Span, Table, lend};
use crate::ledger::{EntityId, Spawn};
use crate::motion::{Motion, Pose, Sample, Tuning, Viewing, Viewpoint, read_sample, write_sample};
use crate::wire::{Kind, Packet, decode_prefix, encode};

/// Lifetimes travel in units of this many milliseconds.
const UNIT: u64 = 20;
const LONGEST_LIFE: Duration = Duration::from_secs(60);
/// For so long after its end, one is still sent, and is known if it comes again.
const LINGER: Span = Span::millis(500);
const SAMPLES: usize = 2;
/// The low bits of a frame's shape. The length of the data is above them.
const HAS_AGE: u16 = 1;
const HAS_PRECISION: u16 = 2;

#[derive(Clone, Copy, Debug, Default)]
struct Life {
    /// `None` in a row that was never used, or has been cleared.
    id: Option<EntityId>,
    /// `None` for a world's server.
    owner: Option<PeerId>,
    name: u16,
    born: SessionTime,
    ends: SessionTime,
    /// Whether the game has been told of this one; and the one in this row whose end it has yet to be told of.
    is_announced: bool,
    reported: Option<EntityId>,
}

pub(crate) enum TransientNews<'b> {
    Spawned { entity: EntityId, owner: Option<PeerId>, data: &'b [u8] },
    Ended(EntityId),
}

/// One transient entity, as it is shown.
pub(crate) struct Transient<'a> {
    pub id: EntityId,
    pub owner: Option<PeerId>,
    pub data: &'a [u8],
    pub pose: Pose,
}

/// The rows are cut into equal *parts*, so that one source's flood takes no room from another's.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Transients<'m> {
    lives: Table<'m, Life>,
    tracks: Tracks<'m, ()>,
    data: ByteColumn<'m>,
    /// For each part, how many rows from its start may be in use.
    used: Table<'m, u16>,
    each: usize,
    /// The name of the first row of our own. The servers of one world each begin somewhere else.
    #[cfg(feature = "cluster")]
    pub first_name: u16,
}

fn scatter(owner: Option<PeerId>) -> u64 {
    owner
        .map_or(0, |it| u64::from_le_bytes(it.to_bytes()).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// The same on every peer. Its low bits name no row of other entities, in a session.
fn id_of(owner: Option<PeerId>, name: u16, born: SessionTime) -> EntityId {
    EntityId::new(usize::from(!name), (scatter(owner) >> 16).wrapping_add(born.as_micros() / 1000))
}

/// Viewers go on extrapolating for as long as it lives, so it needs no heartbeat.
fn tireless(tuning: Tuning) -> Tuning {
    tuning.horizon(LONGEST_LIFE)
}

impl<'m> Transients<'m> {
    pub const fn memory(limits: &Limits, parts: usize, each: usize) -> usize {
        Table::<Life>::memory(parts * each)
            + Tracks::<()>::memory(parts * each, SAMPLES)
            + ByteColumn::memory(parts * each, limits.transient_bytes as usize)
            + Table::<u16>::memory(parts)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, parts: usize, each: usize) -> Self {
        Transients {
            lives: arena.table(parts * each),
            tracks: Tracks::new(arena, parts * each, SAMPLES, Viewing::DEFAULT),
            data: ByteColumn::new(arena, parts * each, limits.transient_bytes.into()),
            used: arena.table(parts),
            each,
            #[cfg(feature = "cluster")]
            first_name: 0,
        }
    }

    /// The rows of a part that may be in use.
    pub fn rows(&self, part: usize) -> Range<usize> {
        part * self.each..part * self.each + usize::from(self.used[part])
    }

    fn all_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.used.len()).flat_map(|part| self.rows(part))
    }

    pub fn is_empty(&self) -> bool {
        self.used.iter().all(|&used| used == 0)
    }

    #[cfg(feature = "world")]
    pub fn id(&self, row: usize) -> Option<EntityId> {
        self.lives[row].id
    }

    #[cfg(feature = "world")]
    pub fn owner(&self, row: usize) -> Option<PeerId> {
        self.lives[row].owner
    }

    /// The row of one that has not ended by `time`.
    pub fn find(&self, id: EntityId, time: SessionTime) -> Option<usize> {
        self.all_rows().find(|&row| self.lives[row].id == Some(id) && !self.is_over(row, time))
    }

    /// One that was ended at once is over even before its birth, which is dated up to a millisecond ahead.
    fn is_over(&self, row: usize, time: SessionTime) -> bool {
        time.max(self.lives[row].born) >= self.lives[row].ends
    }

    fn is_spent(&self, row: usize, now: SessionTime) -> bool {
        self.lives[row].id.is_none() || now >= self.lives[row].ends + LINGER
    }

    /// The first row that nothing needs among the first `most` of a part, or else the first whose entity has ended, or
    /// else one of another's that must give way.
    fn free_row(&self, part: usize, most: usize, now: SessionTime) -> Option<usize> {
        let mut rows = part * self.each..part * self.each + most.min(self.each);
        rows.clone()
            .find(|&row| self.is_spent(row, now))
            .or_else(|| rows.find(|&row| now > self.lives[row].ends))
            .or_else(|| self.oldest_of_busiest(part))
    }

    /// Where owners share a part, as in a world, one's flood displaces only its own. They are counted by a hash.
    fn oldest_of_busiest(&self, part: usize) -> Option<usize> {
        let others = || self.rows(part).filter(|&row| !self.tracks.is_driven(row));
        let group = |row: usize| (scatter(self.lives[row].owner) >> 58) as usize;
        let mut counts = [0_u16; 64];
        others().for_each(|row| counts[group(row)] += 1);
        others().max_by_key(|&row| (counts[group(row)], Reverse(self.lives[row].born)))
    }

    fn start(
        &mut self,
        row: usize,
        (owner, name): (Option<PeerId>, u16),
        (born, ends): (SessionTime, SessionTime),
        data: &[u8],
    ) {
        let (id, reported) = (Some(id_of(owner, name, born)), self.lives[row].reported);
        self.lives[row] = Life { id, owner, name, born, ends, is_announced: reported == id, reported };
        self.data.set(row, data);
        let used = &mut self.used[row / self.each];
        *used = (*used).max((row % self.each) as u16 + 1);
    }

    /// Spawns one of our own among the first `most` rows of a part, and returns its row.
    pub fn spawn(
        &mut self,
        (part, most): (usize, usize),
        (owner, limits): (Option<PeerId>, &Limits),
        (spawn, lifetime): (&Spawn<'_>, Duration),
        now: SessionTime,
    ) -> Result<(usize, EntityId), Error> {
        limits.require(Limit::Transients)?;
        spawn.check(&Limits { spawn_bytes: limits.transient_bytes.into(), ..*limits })?;
        if lifetime.is_zero() || lifetime > LONGEST_LIFE {
            return Err(Error::OutOfRange);
        }
        let row = self.free_row(part, most, now).ok_or(Error::Full)?;
        self.tracks.reset(row, (), tireless(spawn.tuning));
        self.tracks.drive(row, &spawn.motion, false, now);
        let (name, born) =
            ((row % self.each) as u16, self.tracks.latest(row).map_or(now, |sample| sample.time));
        #[cfg(feature = "cluster")]
        let name = name.wrapping_add(self.first_name);
        let life = Span::millis(Span::from(lifetime).as_micros().div_ceil(UNIT * 1000) * UNIT);
        self.start(row, (owner, name), (born, born + life), spawn.data);
        Ok((row, id_of(owner, name, born)))
    }

    pub fn find_own(&self, id: EntityId, me: Option<PeerId>, now: SessionTime) -> Result<usize, Error> {
        Some(self.find(id, now).ok_or(Error::UnknownEntity)?)
            .filter(|&row| self.lives[row].owner == me)
            .ok_or(Error::NotOwner)
    }

    /// Takes the game's report on one of ours and whether that is a teleport, or with `None` ends it. True if viewers
    /// are owed that.
    pub fn change(
        &mut self,
        row: usize,
        report: Option<(&Motion, bool)>,
        now: SessionTime,
    ) -> Result<bool, Error> {
        let Some((motion, teleport)) = report else {
            let life = &mut self.lives[row];
            life.ends = life.born + Span::millis(now.since(life.born).as_micros() / (UNIT * 1000) * UNIT);
            return Ok(true);
        };
        self.tracks.check(row, motion, teleport, now)?;
        Ok(self.tracks.drive(row, motion, teleport, now).is_some())
    }

    /// Removes at once those whose owners are `gone` from their parts.
    pub fn remove(&mut self, gone: impl Fn(usize, Option<PeerId>) -> bool) {
        for part in 0..self.used.len() {
            let rows = self.rows(part);
            self.lives[rows].iter_mut().filter(|life| gone(part, life.owner)).for_each(|life| life.id = None);
        }
    }

    /// The game no longer knows of any.
    pub fn forget(&mut self) {
        self.lives.fill(Life::default());
        self.used.fill(0);
    }

    /// Stops looking at the rows at the end of each part that nothing needs any more.
    pub fn trim(&mut self, now: SessionTime) {
        for part in 0..self.used.len() {
            let last = self
                .rows(part)
                .rposition(|row| !self.is_spent(row, now) || self.lives[row].reported.is_some());
            let (rows, used) = (self.rows(part), last.map_or(0, |last| last + 1));
            // Otherwise they would come back to life if a merge took the clock back.
            self.lives[rows][used..].fill(Life::default());
            self.used[part] = used as u16;
        }
    }

    /// Whether the game would be told anything, when it shows this time.
    pub fn has_news(&self, shown: SessionTime) -> bool {
        self.next_change(shown).is_some()
    }

    fn next_change(&self, shown: SessionTime) -> Option<usize> {
        let has_ended = |&row: &usize| {
            let Life { id, reported, .. } = self.lives[row];
            reported.is_some() && (id != reported || self.is_over(row, shown))
        };
        // Ends come first, since after a merge the same entity may be back in another row.
        let is_new = |&row: &usize| self.lives[row].id.is_some() && !self.lives[row].is_announced;
        self.all_rows().find(has_ended).or_else(|| self.all_rows().find(is_new))
    }

    /// The next thing to tell the game, which is noted as told unless that fails.
    pub fn report<'b>(
        &mut self,
        shown: SessionTime,
        buffer: &'b mut [u8],
    ) -> Result<Option<TransientNews<'b>>, Error> {
        let Some(row) = self.next_change(shown) else { return Ok(None) };
        let life = &mut self.lives[row];
        if let Some(told) = life.reported.take() {
            return Ok(Some(TransientNews::Ended(told)));
        }
        let (data, _) = lend(buffer, self.data.get(row), &[])?;
        (life.is_announced, life.reported) = (true, life.id);
        Ok(life.id.map(|entity| TransientNews::Spawned { entity, owner: life.owner, data }))
    }

    /// The one in a row, unless it is over. Our own are shown in the present, and the rest at the viewer's delay.
    fn get(&self, row: usize, view: &Viewpoint) -> Option<Transient<'_>> {
        let Life { id, owner, .. } = self.lives[row];
        let id = id
            .filter(|_| !self.is_over(row, if self.tracks.is_driven(row) { view.now } else { view.shown }))?;
        Some(Transient { id, owner, data: self.data.get(row), pose: self.tracks.pose(row, view)? })
    }

    pub fn one(&self, id: EntityId, view: &Viewpoint) -> Option<Transient<'_>> {
        self.get(self.find(id, view.shown)?, view)
    }

    /// Those that are to be drawn. A viewer that shows the past leaves out those that were yet to be born.
    pub fn shown(&self, view: Viewpoint) -> impl Iterator<Item = Transient<'_>> {
        let is_born = move |row: usize| {
            view.shown >= view.now || self.tracks.is_driven(row) || view.shown >= self.lives[row].born
        };
        self.all_rows().filter(move |&row| is_born(row)).filter_map(move |row| self.get(row, &view))
    }

    pub fn pose_at(&self, row: usize, time: SessionTime) -> Option<Pose> {
        self.tracks.pose_at(row, time)
    }

    /// Writes a frame of `head` and the one in a row. `None` if that is no longer worth sending, and false if there
    /// is no room.
    pub fn write<T: Serialize>(
        &self,
        row: usize,
        head: &T,
        now: SessionTime,
        packet: &mut Packet<'_>,
    ) -> Option<bool> {
        let (life, sample) =
            (&self.lives[row], self.tracks.latest(row).filter(|_| !self.is_spent(row, now))?);
        let (data, precision) = (self.data.get(row), self.tracks.tuning(row).unusual_precision());
        let age = Some(sample.time.since(life.born).as_micros_u32() / 1000).filter(|&age| age > 0);
        let shape =
            (data.len() as u16) << 2 | age.map_or(0, |_| HAS_AGE) | precision.map_or(0, |_| HAS_PRECISION);
        let units = (life.ends.since(life.born).as_micros() / (UNIT * 1000)) as u16;
        let body = packet.body();
        let len = encode(&(head, life.name, units, shape), body).and_then(|mut at| {
            at += age.map_or(Some(0), |age| encode(&age, &mut body[at..]))?;
            at += precision.map_or(Some(0), |precision| encode(&precision, &mut body[at..]))?;
            body.get_mut(at..at + data.len())?.copy_from_slice(data);
            Some(at + data.len() + write_sample(sample, now, &mut body[at + data.len()..])?)
        });
        let is_written = packet.finish(Kind::TRANSIENT, len);
        packet.tracked |= is_written;
        Some(is_written)
    }

    /// Takes another's into a part. Returns its row if anything about it is news.
    pub fn take(
        &mut self,
        part: usize,
        owner: Option<PeerId>,
        told: &Announcement<'_>,
        view: &Viewpoint,
    ) -> Option<usize> {
        let Announcement { name, born, ends, tuning, data, sample } = *told;
        let is_same = |life: &Life| life.id.is_some() && (life.owner, life.name) == (owner, name);
        let known = self.rows(part).find(|&row| is_same(&self.lives[row]));
        if view.now >= ends + LINGER || known.is_some_and(|row| self.lives[row].born > born) {
            return None;
        }
        let row = known.or_else(|| self.free_row(part, usize::MAX, view.now))?;
        if known.is_none() || self.lives[row].born < born {
            self.tracks.reset(row, (), tuning);
            self.start(row, (owner, name), (born, ends), data);
        }
        let (is_moved, is_cut_short) = (self.tracks.is_newer(row, &sample), ends < self.lives[row].ends);
        self.lives[row].ends = self.lives[row].ends.min(ends);
        if is_moved {
            self.tracks.receive_as_seen(row, sample, view);
        }
        (is_moved || is_cut_short).then_some(row)
    }
}

/// What a Transient frame says, after its head.
#[derive(Clone, Copy)]
pub(crate) struct Announcement<'a> {
    pub name: u16,
    born: SessionTime,
    ends: SessionTime,
    tuning: Tuning,
    data: &'a [u8],
    sample: Sample,
}

impl<'a> Announcement<'a> {
    pub fn parse(body: &'a [u8], limits: &Limits, now: SessionTime) -> Option<Self> {
        let ((name, units, shape), rest) = decode_prefix::<(u16, u16, u16)>(body)?;
        let (age, rest) = if shape & HAS_AGE == 0 { (0, rest) } else { decode_prefix::<u32>(rest)? };
        let (tuning, rest) = match shape & HAS_PRECISION {
            0 => (Tuning::DEFAULT, rest),
            _ => decode_prefix(rest).map(|(precision, rest)| (Tuning::DEFAULT.precision(precision), rest))?,
        };
        let (data, rest) = rest.split_at_checked(usize::from(shape >> 2))?;
        let sample = read_sample(rest, now)?;
        let born = sample.time - Span::millis(age.into());
        let ends = born + Span::millis(u64::from(units) * UNIT);
        // One that is dated far ahead would keep its row for as long.
        let is_sound = limits.transients > 0
            && data.len() <= limits.transient_bytes.into()
            && tuning.check().is_ok()
            && ends <= now + LONGEST_LIFE * 2;
        is_sound.then_some(Announcement { name, born, ends, tuning: tireless(tuning), data, sample })
    }
}
