//! A table of entities as one peer follows them, whether it owns them or views them.

use core::ops::{Index, IndexMut};

use crate::base::{Arena, Error, SessionTime, Span, Table};
use crate::motion::{Lateness, Motion, Pose, Sample, Track, Tuning, Update, Viewing, Viewpoint};

#[derive(Clone, Copy, Default)]
struct Row<M> {
    about: M,
    tuning: Tuning,
    track: Track,
}

/// Each row is an entity's motion and an `M`, in which the table's user keeps what else it knows.
#[derive(Default)]
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Tracks<'m, M> {
    rows: Table<'m, Row<M>>,
    /// `history` for each row.
    samples: Table<'m, Sample>,
    history: usize,
    pub viewing: Viewing,
    pub lateness: Lateness,
}

/// One row, with its samples.
pub(crate) struct Followed<'a, M> {
    row: &'a Row<M>,
    samples: &'a [Sample],
}

impl<M> Followed<'_, M> {
    pub fn about(&self) -> &M {
        &self.row.about
    }

    /// See [`Track::quick_pose`].
    #[inline(always)]
    pub fn quick_pose(&self, view: &Viewpoint) -> Option<Pose> {
        self.row.track.quick_pose(self.samples, &self.row.tuning, view)
    }
}

impl<M> Index<usize> for Tracks<'_, M> {
    type Output = M;

    fn index(&self, row: usize) -> &M {
        &self.rows[row].about
    }
}

impl<M> IndexMut<usize> for Tracks<'_, M> {
    fn index_mut(&mut self, row: usize) -> &mut M {
        &mut self.rows[row].about
    }
}

impl<'m, M: Default> Tracks<'m, M> {
    pub const fn memory(rows: usize, history: usize) -> usize {
        Table::<Row<M>>::memory(rows) + Table::<Sample>::memory(rows * history)
    }

    pub fn new(arena: &mut Arena<'m>, rows: usize, history: usize, viewing: Viewing) -> Self {
        Tracks {
            rows: arena.table(rows),
            samples: arena.table(rows * history),
            history,
            viewing,
            ..Tracks::default()
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &M> + ExactSizeIterator {
        self.rows.iter().map(|row| &row.about)
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn get(&self, row: usize) -> (&Track, &[Sample], &Tuning) {
        let Row { track, tuning, .. } = &self.rows[row];
        (track, &self.samples[row * self.history..][..self.history], tuning)
    }

    fn get_mut(&mut self, row: usize) -> (&mut Track, &mut [Sample], &Tuning) {
        let Row { track, tuning, .. } = &mut self.rows[row];
        (track, &mut self.samples[row * self.history..][..self.history], tuning)
    }

    /// Starts a row afresh, with no samples.
    pub fn reset(&mut self, row: usize, about: M, tuning: Tuning) {
        self.rows[row] = Row { about, tuning, track: Track::default() };
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        self.rows.swap(a, b);
        (0..self.history).for_each(|at| self.samples.swap(a * self.history + at, b * self.history + at));
    }

    pub fn viewpoint(&self, now: SessionTime) -> Viewpoint {
        self.lateness.viewpoint(now, self.viewing)
    }

    pub fn is_driven(&self, row: usize) -> bool {
        self.rows[row].track.is_driven()
    }

    #[cfg(feature = "world")]
    pub fn warm(&self, row: usize) {
        crate::base::warm(&self.rows[row]);
        crate::base::warm(&self.samples[row * self.history..][..self.history]);
    }

    /// The sample that viewers should be predicting from.
    pub fn latest(&self, row: usize) -> Option<&Sample> {
        self.rows[row].track.latest(&self.samples[row * self.history..])
    }

    pub fn is_newer(&self, row: usize, sample: &Sample) -> bool {
        self.latest(row).is_none_or(|latest| sample.time > latest.time)
    }

    pub fn is_older(&self, row: usize, sample: &Sample) -> bool {
        self.latest(row).is_some_and(|latest| sample.time < latest.time)
    }

    /// Where the latest sample puts the entity.
    pub fn place(&self, row: usize) -> Option<[f32; 3]> {
        self.latest(row).map(|sample| sample.place(&self.rows[row].tuning))
    }

    pub fn followed(&self) -> impl Iterator<Item = Followed<'_, M>> {
        let samples = self.samples.chunks_exact(self.history);
        self.rows.iter().zip(samples).map(|(row, samples)| Followed { row, samples })
    }

    pub fn pose(&self, row: usize, view: &Viewpoint) -> Option<Pose> {
        let (track, samples, tuning) = self.get(row);
        track.pose(samples, tuning, view)
    }

    pub fn last_update(&self, row: usize, now: SessionTime) -> Option<Update> {
        self.latest(row)
            .map(|sample| Update { pose: sample.pose(&self.rows[row].tuning), age: now - sample.time })
    }

    pub fn pose_at(&self, row: usize, time: SessionTime) -> Option<Pose> {
        let (track, samples, tuning) = self.get(row);
        track.pose_at(samples, tuning, time)
    }

    pub fn tuning(&self, row: usize) -> Tuning {
        self.rows[row].tuning
    }

    /// Refuses a report that viewers could not be shown rightly. A teleport starts the estimates afresh.
    pub fn check(&self, row: usize, motion: &Motion, teleport: bool, now: SessionTime) -> Result<(), Error> {
        motion.check(&self.rows[row].tuning)?;
        if teleport { Ok(()) } else { self.rows[row].track.check_spin(motion, now) }
    }

    /// Takes the game's report, which has passed [`Self::check`]. Returns how much viewers need an update.
    pub fn drive(&mut self, row: usize, motion: &Motion, teleport: bool, now: SessionTime) -> Option<f32> {
        let (track, samples, tuning) = self.get_mut(row);
        track.drive(samples, motion, teleport, tuning, now)
    }

    /// Publishes one of our own entities again if that is due. Returns how much viewers need the update.
    pub fn heartbeat(&mut self, row: usize, now: SessionTime) -> Option<f32> {
        let (track, samples, tuning) = self.get_mut(row);
        track.heartbeat(samples, tuning, now)
    }

    /// See [`Track::repeat`].
    pub fn repeat(&mut self, row: usize, now: SessionTime) -> Option<f32> {
        let (track, samples, tuning) = self.get_mut(row);
        track.repeat(samples, tuning, now)
    }

    /// See [`Track::keep`].
    pub fn keep(&mut self, row: usize, sample: Sample) {
        let (track, samples, tuning) = self.get_mut(row);
        track.keep(samples, sample, tuning);
    }

    pub fn until_heartbeat(&self, row: usize, now: SessionTime) -> Span {
        let (track, samples, tuning) = self.get(row);
        track.heartbeat_at(samples, tuning).since(now)
    }

    /// Takes a sample from another peer, in place of any that are not older.
    pub fn receive(&mut self, row: usize, sample: Sample, now: SessionTime) {
        self.receive_as_seen(row, sample, &self.viewpoint(now));
    }

    /// The same, in a table that is shown from another's viewpoint.
    pub fn receive_as_seen(&mut self, row: usize, sample: Sample, view: &Viewpoint) {
        let (track, samples, tuning) = self.get_mut(row);
        track.receive(samples, sample, tuning, view);
    }

    /// The entity has passed to another owner.
    pub fn release(&mut self, row: usize, now: SessionTime) {
        self.release_as_seen(row, &self.viewpoint(now));
    }

    pub fn release_as_seen(&mut self, row: usize, view: &Viewpoint) {
        let (track, samples, tuning) = self.get_mut(row);
        track.release(samples, tuning, view);
    }

    /// Session time may have jumped: keeps where the entity is, and forgets when it was there.
    pub fn restart(&mut self, row: usize, now: SessionTime) {
        let (track, samples, _) = self.get_mut(row);
        track.restart(samples, now);
    }
}

#[cfg(feature = "world")]
impl<M: Default> Tracks<'_, M> {
    pub fn row(&self, row: usize) -> Option<&M> {
        Some(&self.rows.get(row)?.about)
    }

    /// How much viewers that have the latest sample need this one, for a peer that passes it on.
    pub fn surprise(&self, row: usize, sample: &Sample) -> f32 {
        let (track, samples, tuning) = self.get(row);
        track.surprise(samples, sample, tuning)
    }
}
