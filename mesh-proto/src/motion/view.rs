//! Turning a viewer's samples into a smooth path.

use core::time::Duration;

use super::math::{Quat, Vec3};
use super::{Pose, Sample, Tuning};
use crate::base::{SessionTime, Span};

/// How other members' entities are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Viewing {
    /// Where they should be now. An update is blended in over `blend`.
    Extrapolate {
        /// Shorter is more accurate, longer is smoother. Zero shows each correction as a jump.
        blend: Duration,
    },
    /// Where they were a moment ago, on a curve through their updates. The delay follows how late
    /// updates have been arriving.
    Interpolate {
        /// Added to the measured delay.
        margin: Duration,
    },
}

impl Viewing {
    /// Extrapolation with a blend of 100 ms.
    pub const DEFAULT: Viewing = Viewing::Extrapolate { blend: Duration::from_millis(100) };
    /// Interpolation with a margin of 50 ms, which covers one round of the token.
    pub const INTERPOLATE: Viewing = Viewing::Interpolate { margin: Duration::from_millis(50) };
}

impl Default for Viewing {
    fn default() -> Self {
        Viewing::DEFAULT
    }
}

/// The moment that a viewer shows, and how it blends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Viewpoint {
    pub now: SessionTime,
    pub shown: SessionTime,
    pub(super) blend: Span,
}

/// How late updates arrive, and the delay that hides it. All in microseconds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lateness {
    mean: u32,
    deviation: u32,
    /// The delay at `at`, from which it moves towards what is needed.
    delay: u32,
    at: Option<SessionTime>,
}

impl Lateness {
    /// An older update is a repeat for a late joiner, and says nothing about the network.
    const MAX: u32 = 500_000;

    fn delay(&self, now: SessionTime) -> u32 {
        // Shown time runs at most a tenth slow or a fiftieth fast, and so never backwards.
        let elapsed = self.at.map_or(0, |at| now.since(at).as_micros_u32());
        (self.mean + 3 * self.deviation)
            .clamp(self.delay.saturating_sub(elapsed / 50), self.delay + elapsed / 10)
    }

    pub fn on_update(&mut self, now: SessionTime, sample: &Sample) {
        let late = now.since(sample.time).as_micros_u32();
        if late > Self::MAX {
            return;
        }
        if self.at.is_none() {
            self.mean = late;
        }
        (self.delay, self.at) = (self.delay(now), Some(now));
        self.deviation = (15 * self.deviation + self.mean.abs_diff(late)) / 16;
        self.mean = (15 * self.mean + late) / 16;
    }

    pub fn viewpoint(&self, now: SessionTime, viewing: Viewing) -> Viewpoint {
        match viewing {
            Viewing::Extrapolate { blend } => Viewpoint { now, shown: now, blend: blend.into() },
            Viewing::Interpolate { margin } => {
                let shown = now - Span::micros(self.delay(now).into()) - Span::from(margin);
                Viewpoint { now, shown, blend: Span::millis(100) }
            }
        }
    }
}

impl Viewpoint {
    /// The same moment, with a blend of at least `blend`.
    pub fn slowed(&self, blend: Span) -> Viewpoint {
        Viewpoint { blend: self.blend.max(blend), ..*self }
    }

    /// What an interpolating viewer shows of `time`, once all corrections have faded.
    pub(super) fn back_at(time: SessionTime) -> Viewpoint {
        Viewpoint { now: time + Span::micros(1), shown: time, blend: Span::ZERO }
    }

    /// How far behind session time the view is.
    pub fn delay(&self) -> Span {
        self.now.since(self.shown)
    }

    /// The path through `samples`, which are oldest first, without any blending.
    pub(super) fn follow(&self, samples: &[Sample], tuning: &Tuning) -> Option<Pose> {
        let interpolating = self.shown < self.now;
        let passed =
            samples.iter().rposition(|sample| !interpolating || sample.time <= self.shown).unwrap_or(0);
        let sample = samples.get(passed)?;
        let pose = sample.predict(self.shown, tuning);
        let Some(next) = samples.get(passed + 1).filter(|next| next.teleports == sample.teleports) else {
            return Some(pose);
        };
        // The earlier sample's prediction was good until shortly before the next was made, so its
        // error at the end is spread over the last stretch, and most of it over the last part.
        let stretch = next.time.since(sample.time).min(Span::millis(250));
        let share = 1.0 - next.time.since(self.shown).as_secs_f32() / stretch.as_secs_f32();
        if share.is_nan() || share <= 0.0 {
            return Some(pose);
        }
        let error = Correction::between(&sample.predict(next.time, tuning), &next.pose(tuning), next.time);
        let (seconds, eased) = (stretch.as_secs_f32(), share * share * (3.0 - 2.0 * share));
        // Cubic Hermite weights, so that position and velocity both meet the next sample's.
        let offset = error.position * eased + error.velocity * (seconds * share * share * (share - 1.0));
        let rate = error.position * (6.0 * share * (1.0 - share) / seconds)
            + error.velocity * (share * (3.0 * share - 2.0));
        Some(shifted(&pose, offset, rate, error.turn * eased))
    }
}

#[cfg_attr(not(target_os = "none"), inline(always))]
fn shifted(pose: &Pose, offset: Vec3, velocity: Vec3, turn: Vec3) -> Pose {
    Pose {
        position: offset.added_to(&pose.position),
        velocity: (Vec3(pose.velocity) + velocity).0,
        rotation: Quat::from_array(pose.rotation).turned(turn).to_array(),
        ..*pose
    }
}

/// What was shown less what should have been, at the moment of an update.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Correction {
    since: SessionTime,
    position: Vec3,
    velocity: Vec3,
    turn: Vec3,
}

impl Correction {
    #[inline]
    pub fn between(from: &Pose, to: &Pose, since: SessionTime) -> Correction {
        Correction {
            since,
            position: Vec3::between(&from.position, &to.position),
            velocity: Vec3(to.velocity) - Vec3(from.velocity),
            turn: from.turn_to(to),
        }
    }

    /// The same difference, which only starts to fade at `since`.
    pub fn starting_at(self, since: SessionTime) -> Correction {
        Correction { since, ..self }
    }

    pub fn has_faded(&self, view: &Viewpoint) -> bool {
        view.now.since(self.since) >= view.blend
    }

    /// Projective velocity blending, written as a fading offset from the new prediction: the old
    /// path, with its velocity blended towards the new one, is itself blended into the new path.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn apply(&self, pose: Pose, view: &Viewpoint) -> Pose {
        let elapsed = view.now.since(self.since);
        if elapsed >= view.blend {
            return pose;
        }
        let (seconds, blend) = (elapsed.as_secs_f32(), view.blend.as_secs_f32());
        let left = 1.0 - seconds / blend;
        let offset = (self.position + self.velocity * (left * seconds)) * left;
        shifted(&pose, offset, self.velocity * (left * left), self.turn * left)
    }
}
