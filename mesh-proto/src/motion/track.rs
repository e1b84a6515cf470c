//! One entity at one peer, as its owner or as a viewer.

use super::estimator::Estimator;
use super::math::Vec3;
use super::view::Correction;
use super::{Motion, Pose, Sample, Tuning, Update, Viewpoint};
use crate::base::{SessionTime, Span};

#[derive(Clone, Copy, Debug)]
enum Side {
    /// Shown from samples. An owner whose game has not yet moved the entity is on this side too.
    Viewing(Correction),
    Driving(Estimator),
}

/// The samples are kept by the caller, who passes the same slice each time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Track {
    side: Side,
    /// When an update last became owed to the viewers.
    published_at: SessionTime,
    /// How many samples there are, oldest first.
    len: u8,
}

impl Default for Track {
    fn default() -> Self {
        Track { side: Side::Viewing(Correction::default()), published_at: SessionTime::ZERO, len: 0 }
    }
}

/// How much an update matters, in 16ths of the entity's threshold, before any weighting.
const ROUTINE: f32 = 1.0;
const THRESHOLD: f32 = 16.0;
const URGENT: f32 = 256.0;

impl Track {
    /// The sample that viewers should be predicting from.
    pub fn latest<'s>(&self, samples: &'s [Sample]) -> Option<&'s Sample> {
        samples[..usize::from(self.len)].last()
    }

    pub fn update(&self, samples: &[Sample], tuning: &Tuning, now: SessionTime) -> Option<Update> {
        self.latest(samples).map(|sample| Update { pose: sample.pose(tuning), age: now - sample.time })
    }

    pub fn pose(&self, samples: &[Sample], tuning: &Tuning, view: &Viewpoint) -> Option<Pose> {
        match self.side {
            Side::Viewing(correction) => {
                Some(correction.apply(view.follow(&samples[..usize::from(self.len)], tuning)?, view))
            }
            Side::Driving(mut estimator) => {
                estimator.coast(view.now);
                Some(estimator.pose)
            }
        }
    }

    pub fn is_driven(&self) -> bool {
        matches!(self.side, Side::Driving(_))
    }

    fn push(&mut self, samples: &mut [Sample], sample: Sample) {
        let mut len = samples[..usize::from(self.len)].partition_point(|older| older.time < sample.time);
        if len == samples.len() {
            samples.copy_within(1.., 0);
            len -= 1;
        }
        samples[len] = sample;
        self.len = len as u8 + 1;
    }

    /// Shows the path through the samples from now on, starting from where the entity was `shown`.
    fn converge(&mut self, shown: Option<Pose>, samples: &[Sample], tuning: &Tuning, view: &Viewpoint) {
        let path = view.follow(&samples[..usize::from(self.len)], tuning);
        let correction = path.zip(shown).map(|(path, shown)| Correction::between(&path, &shown, view.now));
        self.side = Side::Viewing(correction.unwrap_or_default());
    }

    /// Takes a sample from another peer, in place of any that are not older.
    pub fn receive(&mut self, samples: &mut [Sample], sample: Sample, tuning: &Tuning, view: &Viewpoint) {
        // A teleport that an interpolating viewer has not reached yet leaves the present as it is.
        let reached = view.shown == view.now || sample.time <= view.shown || samples.len() == 1;
        let snaps = reached && self.latest(samples).is_some_and(|last| last.teleports != sample.teleports);
        let shown = self.pose(samples, tuning, view).filter(|_| !snaps);
        self.push(samples, sample);
        self.converge(shown, samples, tuning, view);
    }

    /// Session time may have jumped: keeps where the entity is, and forgets when it was there.
    pub fn restart(&mut self, samples: &mut [Sample], now: SessionTime) {
        if let Some(&latest) = self.latest(samples) {
            let time = latest.time.min(SessionTime::from_millis(now.as_micros() / 1000));
            (samples[0], self.len) = (Sample { time, ..latest }, 1);
        }
        match &mut self.side {
            Side::Driving(estimator) => estimator.at = now,
            Side::Viewing(correction) => *correction = Correction::default(),
        }
        self.published_at = SessionTime::ZERO;
    }

    /// The entity has passed to another owner.
    pub fn release(&mut self, samples: &[Sample], tuning: &Tuning, view: &Viewpoint) {
        if self.is_driven() {
            self.converge(self.pose(samples, tuning, view), samples, tuning, view);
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
        let latest = self.latest(samples).copied();
        let mut estimator = match (self.side, latest) {
            (Side::Driving(estimator), _) if !teleport => estimator,
            (Side::Viewing(_), Some(latest)) if !teleport => {
                Estimator::resume(latest.predict(now, tuning), now)
            }
            _ => Estimator::new(motion, now),
        };
        estimator.update(motion, now);
        self.side = Side::Driving(estimator);
        let need = match latest {
            Some(latest) if !teleport => Self::need(&estimator.pose, &latest, tuning, now)?,
            _ => URGENT,
        };
        self.publish(samples, &estimator, teleport, tuning, now);
        Some(need * f32::from(tuning.priority))
    }

    /// How wrong viewers are, if wrong enough to be told.
    fn need(truth: &Pose, latest: &Sample, tuning: &Tuning, now: SessionTime) -> Option<f32> {
        let guess = latest.predict(now, tuning);
        // A threshold below what a sample can express would never be met.
        let distance =
            Vec3::between(&guess.position, &truth.position).length() / tuning.threshold.max(tuning.precision);
        let angle = guess.turn_to(truth).length() / tuning.angle_threshold.max(0.005);
        if distance > 1.0 || angle > 1.0 {
            return Some((THRESHOLD * distance.max(angle)).min(URGENT));
        }
        let stopped = *truth == truth.halted() && !latest.is_at_rest();
        (stopped || truth.state != latest.state).then_some(THRESHOLD)
    }

    fn publish(
        &mut self,
        samples: &mut [Sample],
        truth: &Estimator,
        teleport: bool,
        tuning: &Tuning,
        now: SessionTime,
    ) {
        let latest = self.latest(samples).copied().unwrap_or_default();
        // Viewers order samples by time, so each is later than the last, even within a millisecond.
        let at = if truth.pose == truth.pose.halted() { now } else { truth.at };
        let sample = Sample::new(&truth.pose, at, latest.time, tuning);
        self.push(samples, Sample { teleports: (latest.teleports + u8::from(teleport)) % 4, ..sample });
        self.published_at = now;
    }

    /// When an owner must next call [`Self::beat`].
    pub fn beat_at(&self, tuning: &Tuning) -> SessionTime {
        let heartbeat = self.published_at + tuning.heartbeat_span().min(self.coasting_limit(tuning));
        match &self.side {
            Side::Driving(estimator) => {
                estimator.halts_at().map_or(heartbeat, |halts_at| halts_at.min(heartbeat))
            }
            Side::Viewing(_) => heartbeat,
        }
    }

    /// A moving entity whose game is silent is published again before viewers stop it.
    fn coasting_limit(&self, tuning: &Tuning) -> Span {
        match &self.side {
            Side::Driving(it) if it.pose != it.pose.halted() => tuning.horizon_span().max(Span::millis(50)),
            _ => tuning.heartbeat_span(),
        }
    }

    /// Publishes the entity as it now is, although the game has not moved it.
    pub fn beat(&mut self, samples: &mut [Sample], tuning: &Tuning, now: SessionTime) -> f32 {
        let mut need = ROUTINE;
        if let Side::Driving(mut estimator) = self.side {
            estimator.coast(now);
            self.side = Side::Driving(estimator);
            let error =
                self.latest(samples).and_then(|latest| Self::need(&estimator.pose, latest, tuning, now));
            need = error.unwrap_or(ROUTINE);
            self.publish(samples, &estimator, false, tuning, now);
        }
        self.published_at = now;
        need * f32::from(tuning.priority)
    }

    /// Where the latest sample puts the entity.
    pub fn place(&self, samples: &[Sample], tuning: &Tuning) -> Option<[f32; 3]> {
        self.latest(samples).map(|sample| sample.position.map(|axis| axis as f32 * tuning.precision))
    }
}
