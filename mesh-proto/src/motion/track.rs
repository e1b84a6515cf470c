//! One entity at one peer, as its owner or as a viewer.

use super::estimator::Estimator;
use super::math::{Quat, Vec3};
use super::sample::{SPIN_RANGE, Unpacked};
use super::view::Correction;
use super::{EntityState, Motion, Pose, Sample, Tuning, Viewpoint};
use crate::base::{Error, SessionTime, Span};

#[derive(Clone, Copy, Debug)]
enum Side {
    /// Shown from samples. An owner whose game has not yet moved the entity is on this side too.
    Viewing {
        correction: Correction,
        /// Of the latest sample. It takes only room that the other side needs anyway.
        latest: Unpacked,
        /// When such an owner last offered the latest sample again.
        repeated_at: SessionTime,
    },
    Driving(Estimator),
}

impl Side {
    fn viewing(correction: Correction, latest: Unpacked) -> Side {
        Side::Viewing { correction, latest, repeated_at: SessionTime::ZERO }
    }
}

/// The samples are kept by the caller, who passes the same slice each time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Track {
    side: Side,
    /// How many samples there are, oldest first.
    len: u8,
}

impl Default for Track {
    fn default() -> Self {
        Track { side: Side::viewing(Correction::default(), Unpacked::default()), len: 0 }
    }
}

/// A microcontroller does without a second copy of the arithmetic, to save flash.
const HAS_QUICK_POSE: bool = cfg!(not(target_os = "none"));

/// How much an update matters, in 16ths of the entity's threshold, before any weighting.
const ROUTINE: f32 = 1.0;
const THRESHOLD: f32 = 16.0;
const URGENT: f32 = 256.0;

/// Why an owner considers an update.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    Report,
    Teleport,
    Heartbeat,
}

/// How much an update matters, if the viewers' guess is beyond a threshold.
fn excess(guess: &Pose, truth: &Pose, tuning: &Tuning) -> Option<f32> {
    // A threshold below what a sample can express would never be met.
    let (distance, angle) = (tuning.threshold.max(tuning.precision), tuning.angle_threshold.max(0.005));
    let offset = Vec3::between(&guess.position, &truth.position);
    if offset.dot(offset) <= distance * distance
        && Quat::from_array(guess.rotation).is_surely_within(angle, Quat::from_array(truth.rotation))
    {
        return None;
    }
    let error = (offset.length() / distance).max(guess.turn_to(truth).length() / angle);
    (error > 1.0).then(|| (THRESHOLD * error).min(URGENT))
}

impl Track {
    /// The sample that viewers should be predicting from.
    pub fn latest<'s>(&self, samples: &'s [Sample]) -> Option<&'s Sample> {
        samples.get(usize::from(self.len).wrapping_sub(1))
    }

    /// What [`Self::pose`] gives in most frames of a viewer that extrapolates, with no call made; or else `None`.
    #[inline(always)]
    pub fn quick_pose(&self, samples: &[Sample], tuning: &Tuning, view: &Viewpoint) -> Option<Pose> {
        match &self.side {
            Side::Viewing { correction, latest, .. } if view.shown >= view.now && HAS_QUICK_POSE => {
                Some(correction.apply(self.latest(samples)?.predict_quickly(latest, view.now, tuning)?, view))
            }
            _ => None,
        }
    }

    #[inline(never)]
    pub fn pose(&self, samples: &[Sample], tuning: &Tuning, view: &Viewpoint) -> Option<Pose> {
        if let Some(pose) = self.quick_pose(samples, tuning, view) {
            return Some(pose);
        }
        match &self.side {
            Side::Viewing { correction, .. } => {
                Some(correction.apply(view.follow(&samples[..usize::from(self.len)], tuning)?, view))
            }
            &Side::Driving(mut estimator) => {
                estimator.coast(view.now);
                Some(estimator.pose(self.latest(samples)?.state))
            }
        }
    }

    /// The sample that an entity starts with, if it is spawned with this `motion`.
    pub fn first_sample(motion: &Motion, tuning: &Tuning, now: SessionTime) -> Sample {
        let mut samples = [Sample::default()];
        Track::default().drive(&mut samples, motion, true, tuning, now);
        samples[0]
    }

    /// Where the samples put the entity at `time`; `None` if those that would tell have made way for later ones.
    pub fn pose_at(&self, samples: &[Sample], tuning: &Tuning, time: SessionTime) -> Option<Pose> {
        let kept = &samples[..usize::from(self.len)];
        let is_forgotten = kept.len() == samples.len() && time + Span::millis(1) < kept.first()?.time;
        Viewpoint::back_at(time).follow(kept, tuning).filter(|_| !is_forgotten)
    }

    /// Refuses a report whose rotation, after the earlier ones, gives a faster spin than a sample holds.
    pub fn check_spin(&self, motion: &Motion, now: SessionTime) -> Result<(), Error> {
        match &self.side {
            Side::Driving(estimator) if estimator.would_spin_beyond(SPIN_RANGE, motion, now) => {
                Err(Error::OutOfRange)
            }
            _ => Ok(()),
        }
    }

    pub fn is_driven(&self) -> bool {
        matches!(self.side, Side::Driving(_))
    }

    fn push(&mut self, samples: &mut [Sample], sample: Sample) {
        let older = samples[..usize::from(self.len)].iter().rposition(|older| older.time < sample.time);
        let mut len = older.map_or(0, |last| last + 1);
        if len == samples.len() {
            samples.copy_within(1.., 0);
            len -= 1;
        }
        samples[len] = sample;
        self.len = len as u8 + 1;
    }

    /// Shows the path through the samples from now on, starting from where the entity was `shown`.
    fn converge(&mut self, shown: Option<&Pose>, samples: &[Sample], tuning: &Tuning, view: &Viewpoint) {
        let latest = self.latest(samples).map(|latest| Self::unpack(latest, tuning)).unwrap_or_default();
        self.side = Side::viewing(Correction::default(), latest);
        if let Some(shown) = shown
            && let Some(path) = &self.pose(samples, tuning, view)
            && let Side::Viewing { correction, .. } = &mut self.side
        {
            *correction = Correction::between(path, shown, view.now);
        }
    }

    /// Takes a sample from another peer, in place of any that are not older.
    pub fn receive(&mut self, samples: &mut [Sample], sample: Sample, tuning: &Tuning, view: &Viewpoint) {
        // A teleport that an interpolating viewer has not reached yet leaves the present as it is.
        let reached = view.shown == view.now || sample.time <= view.shown || samples.len() == 1;
        let snaps = reached && self.latest(samples).is_some_and(|last| last.teleports != sample.teleports);
        let shown = self.pose(samples, tuning, view);
        self.push(samples, sample);
        self.converge(shown.as_ref().filter(|_| !snaps), samples, tuning, view);
    }

    /// The same for a track that nobody has looked at or driven, which has nothing to blend from.
    pub fn keep(&mut self, samples: &mut [Sample], sample: Sample, tuning: &Tuning) {
        self.push(samples, sample);
        self.side = Side::viewing(Correction::default(), Self::unpack(&sample, tuning));
    }

    /// Only [`Self::quick_pose`] has a use for this.
    fn unpack(sample: &Sample, tuning: &Tuning) -> Unpacked {
        if HAS_QUICK_POSE { sample.unpack(tuning) } else { Unpacked::default() }
    }

    /// How much viewers that have the latest sample need this one, for a peer that passes it on.
    #[cfg(feature = "world")]
    pub fn surprise(&self, samples: &[Sample], sample: &Sample, tuning: &Tuning) -> f32 {
        let guess = self.latest(samples).map(|latest| latest.predict(sample.time, tuning));
        let error = guess.and_then(|guess| excess(&guess, &sample.pose(tuning), tuning));
        error.unwrap_or(THRESHOLD / 2.0) * f32::from(tuning.priority)
    }

    /// Session time may have jumped: keeps where the entity is, and forgets when it was there.
    pub fn restart(&mut self, samples: &mut [Sample], now: SessionTime) {
        if let Some(&latest) = self.latest(samples) {
            let time = latest.time.min(SessionTime::from_millis(now.as_micros() / 1000));
            (samples[0], self.len) = (Sample { time, ..latest }, 1);
        }
        match &mut self.side {
            Side::Driving(estimator) => estimator.at = now,
            Side::Viewing { latest, .. } => self.side = Side::viewing(Correction::default(), *latest),
        }
    }

    /// The entity has passed to another owner.
    pub fn release(&mut self, samples: &[Sample], tuning: &Tuning, view: &Viewpoint) {
        if self.is_driven() {
            self.converge(self.pose(samples, tuning, view).as_ref(), samples, tuning, view);
        }
    }

    /// Takes the game's report, which has been checked. Returns how much viewers need an update.
    pub fn drive(
        &mut self,
        samples: &mut [Sample],
        motion: &Motion,
        teleport: bool,
        tuning: &Tuning,
        now: SessionTime,
    ) -> Option<f32> {
        let latest = self.latest(samples).filter(|_| !teleport);
        match (&mut self.side, latest) {
            (Side::Driving(estimator), Some(_)) => estimator.update(motion, now),
            (side, _) => {
                let seen = latest.map(|latest| latest.predict(now, tuning));
                *side = Side::Driving(Estimator::new(motion, seen.as_ref(), now));
            }
        }
        let cause = if teleport { Cause::Teleport } else { Cause::Report };
        let state = motion.state.or(self.latest(samples).map(|latest| latest.state)).unwrap_or_default();
        self.publish(samples, state, cause, tuning, now)
    }

    /// Makes a new sample, unless the cause is a report that leaves viewers right enough.
    fn publish(
        &mut self,
        samples: &mut [Sample],
        state: EntityState,
        cause: Cause,
        tuning: &Tuning,
        now: SessionTime,
    ) -> Option<f32> {
        let known = self.latest(samples);
        let Side::Driving(estimator) = &mut self.side else { return None };
        let mut need = URGENT;
        if let Some(latest) = known.filter(|_| cause != Cause::Teleport) {
            let (guess, truth) = (latest.predict(estimator.at, tuning), estimator.pose(state));
            let offset = Vec3::between(&guess.position, &truth.position);
            let was_nudged = estimator.has_settled_beyond(tuning.precision, offset);
            let stopped = was_nudged || (estimator.is_at_rest() && !latest.is_at_rest());
            let routine = (cause == Cause::Heartbeat).then_some(ROUTINE);
            let news = (stopped || state != latest.state).then_some(THRESHOLD);
            need = excess(&guess, &truth, tuning).or(news).or(routine)?;
            estimator.on_publishing(offset);
        }
        // Viewers order samples by time, so each is later than the last, even within a millisecond.
        let (time, teleports) =
            known.map_or((SessionTime::ZERO, 0), |latest| (latest.time, latest.teleports));
        let earliest = now.max(time + Span::micros(1));
        let sample = Sample::new(&estimator.pose(state), estimator.at, earliest, tuning);
        let teleports = (teleports + u8::from(cause == Cause::Teleport)) % 4;
        self.push(samples, Sample { teleports, ..sample });
        Some(need * f32::from(tuning.priority))
    }

    /// When an owner must next call [`Self::heartbeat`].
    pub fn heartbeat_at(&self, samples: &[Sample], tuning: &Tuning) -> SessionTime {
        let heartbeat = tuning.heartbeat_span();
        match &self.side {
            Side::Viewing { repeated_at, .. } => *repeated_at + heartbeat,
            Side::Driving(estimator) => {
                // A moving entity is published again in good time: the
                // update has to reach viewers before they stop it.
                let horizon = (tuning.horizon_span() * 2 / 3).max(Span::millis(50));
                let pause = if estimator.is_at_rest() { heartbeat } else { heartbeat.min(horizon) };
                let due = self.latest(samples).map_or(SessionTime::ZERO, |latest| latest.time) + pause;
                estimator.settles_at().map_or(due, |settles_at| settles_at.min(due))
            }
        }
    }

    /// If a heartbeat is due, publishes the entity as it now is and returns how much viewers need that.
    pub fn heartbeat(&mut self, samples: &mut [Sample], tuning: &Tuning, now: SessionTime) -> Option<f32> {
        let routine = self.repeat(samples, tuning, now)?;
        if let Side::Driving(estimator) = &mut self.side {
            estimator.coast(now);
        }
        let state = self.latest(samples).map(|latest| latest.state).unwrap_or_default();
        self.publish(samples, state, Cause::Heartbeat, tuning, now).or(Some(routine))
    }

    /// All of a heartbeat for an entity that is not driven: its latest sample is offered again.
    pub fn repeat(&mut self, samples: &[Sample], tuning: &Tuning, now: SessionTime) -> Option<f32> {
        if now < self.heartbeat_at(samples, tuning) {
            return None;
        } else if let Side::Viewing { repeated_at, .. } = &mut self.side {
            *repeated_at = now;
        }
        Some(ROUTINE * f32::from(tuning.priority))
    }
}
