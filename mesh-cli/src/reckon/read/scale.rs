//! Which unit each column is in, and so what a row is in seconds, metres and radians.

use std::f64::consts::TAU;

use anyhow::{Context, Result, anyhow, ensure};

use super::columns::{FRAMES, Layout};
use super::header::{Column, LATITUDES, LONGITUDES};
use super::units::{ANGLE, DEGREE, LENGTH, METRE, RADIAN, SECOND, TIME, Unit};
use super::{Format, Sample};
use crate::reckon::globe::{looks_like_degrees, project};
use crate::reckon::path::{Keyframe, dot, normalized, quaternion};

/// Rows that are usually this far apart are unlikely to be in seconds.
const SUSPECT_STEP: f64 = 2.0;
/// Coordinates in metres beyond this cannot be sent at any precision. It bounds seconds too.
const FARTHEST: f64 = 1e12;

pub struct Scales {
    time: Unit,
    /// One for each axis. Those of x and y may both be degrees.
    lengths: Vec<Unit>,
    /// One for each angle, so none for a quaternion or a matrix.
    angles: Vec<Unit>,
    rotation_parts: usize,
}

fn scaled<const N: usize>(numbers: [f64; N], units: &[Unit]) -> [f64; N] {
    std::array::from_fn(|at| numbers[at] * units.get(at).map_or(1.0, |unit| unit.1))
}

impl Scales {
    /// Columns whose meaning is only `assumed` must bear that out with a rotation of the right size.
    pub(super) fn keyframe(
        &self,
        sample: &Sample,
        first: &Sample,
        assumed: Option<&str>,
    ) -> Result<Keyframe> {
        let time = (sample.time - first.time) * self.time.1;
        let [place, origin] = [sample, first].map(|it| scaled(it.position, &self.lengths));
        let position = if self.lengths[0] == DEGREE { project(place, origin) } else { place };
        ensure!(position.iter().chain([&time]).all(|it| it.abs() <= FARTHEST), "this is too far out");
        let rotation = quaternion(&scaled(sample.rotation, &self.angles)[..self.rotation_parts]);
        let norm = rotation.map_or(1.0, |it| dot(it, it));
        if let Some(assumed) = assumed {
            ensure!((0.9..1.1).contains(&norm), "{assumed}, but hold no rotation: give --time, --x and --y");
        }
        ensure!(norm.is_normal(), "this is no rotation");
        Ok(Keyframe { time, position, rotation: rotation.map(normalized) })
    }

    pub fn describe(&self, layout: &Layout) -> Vec<String> {
        let units = [&self.time].into_iter().chain(&self.lengths).chain(&self.angles);
        let mut units = units.map(|unit| format!(" in {}", unit.name()));
        layout.columns().map(|column| column.title.clone() + &units.next().unwrap_or_default()).collect()
    }
}

impl Layout {
    pub(super) fn scales(&self, samples: &[Sample], is_dated: bool, format: &Format) -> Result<Scales> {
        let time = if is_dated { SECOND } else { self.time_unit(samples, format)? };
        let seconds = (samples[samples.len() - 1].time - samples[0].time) * time.1;
        let lengths = self.length_units(samples, seconds, format)?;
        let is_wide = samples.iter().flat_map(|it| it.rotation).any(|angle| angle.abs() > TAU + 0.01);
        let likely = if is_wide { DEGREE } else { RADIAN };
        let unit = |it| Ok(self.stated(it, ANGLE, format.angle_unit, "angle-unit")?.unwrap_or(likely));
        let angles = self.rotation.iter().filter(|_| self.rotation.len() <= 3).map(unit);
        Ok(Scales {
            time,
            lengths,
            angles: angles.collect::<Result<_>>()?,
            rotation_parts: self.rotation.len(),
        })
    }

    /// The unit that a flag or else the header states.
    fn stated(
        &self,
        column: &Column,
        units: &[Unit],
        given: Option<Unit>,
        flag: &str,
    ) -> Result<Option<Unit>> {
        let (None, Some(spelling)) = (given, &column.unit) else { return Ok(given) };
        let place = format!("line {}: {:?} is in {spelling:?}", self.line, column.title);
        Unit::find(units, spelling).map(Some).map_err(|expected| anyhow!("{place}: {expected}, or --{flag}"))
    }

    fn time_unit(&self, samples: &[Sample], format: &Format) -> Result<Unit> {
        let given = format.rate.map(|rate| Unit("frames", 1.0 / rate)).or(format.time_unit);
        if let Some(unit) = self.stated(&self.time, TIME, given, "time-unit")? {
            return Ok(unit);
        }
        let title = &self.time.title;
        ensure!(!self.time.is(FRAMES), "line {}: {title:?} counts frames: give --rate HZ", self.line);
        let mut steps: Vec<f64> = samples.windows(2).map(|pair| pair[1].time - pair[0].time).collect();
        steps.sort_by(f64::total_cmp);
        let Some(step) = steps.get(steps.len() / 2).filter(|&&it| it >= SUSPECT_STEP) else {
            return Ok(SECOND);
        };
        // A Unix time falls between the years 2001 and 2096 in one unit at most.
        let unix = TIME.iter().find(|unit| unit.1 <= 1.0 && (1e9..4e9).contains(&(samples[0].time * unit.1)));
        let ask = format!("{title:?} steps by about {step:.0}, in what unit? Give --time-unit or --rate");
        unix.copied().with_context(|| format!("line {}: {ask}", samples[1].line))
    }

    fn length_units(&self, samples: &[Sample], seconds: f64, format: &Format) -> Result<Vec<Unit>> {
        let mut units = Vec::new();
        for (axis, column) in self.position.iter().enumerate() {
            let is_angle = column.is(LATITUDES) || column.is(LONGITUDES);
            // `--length-unit deg` is not meant for the altitude, and a length may be meant for that alone.
            let applies =
                |&unit: &Unit| if unit == DEGREE { axis < 2 } else { !is_angle || format.x.is_some() };
            let stated = self.stated(column, LENGTH, format.length_unit.filter(applies), "length-unit")?;
            units.push(stated.or(is_angle.then_some(DEGREE)));
        }
        let (points, [x, y]) = (samples.iter().map(|sample| sample.position), [units[0], units[1]]);
        let both =
            format!("line {}: {:?} and {:?}", self.line, self.position[0].title, self.position[1].title);
        let is_doubtful = x.or(y).is_none() && looks_like_degrees(points.clone(), seconds);
        ensure!(!is_doubtful, "{both} move like longitude and latitude: give --length-unit deg or m");
        let is_on_globe = x == y && points.into_iter().all(|[_, latitude, _]| latitude.abs() <= 90.0);
        ensure!(is_on_globe || ![x, y].contains(&Some(DEGREE)), "{both} are not longitude and latitude");
        Ok(units.into_iter().map(|unit| unit.unwrap_or(METRE)).collect())
    }
}
