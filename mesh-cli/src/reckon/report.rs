//! The figures, as a table or as JSON.

use std::fmt;
use std::io;

use serde::Serialize;

use super::path::{Path, distance, dot};
use super::read::Recording;
use super::replay::Outcome;
use super::snapshots::Kind;
use crate::output::Output;

/// A recording starts at full speed, which no viewer can know until the first update has reached
/// it. Errors in this many frames, half a second, are left out for every method.
pub const WARM_UP: usize = 30;

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Method {
    Snapshots { kind: Kind },
    DeadReckoning { threshold: f64 },
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Method::Snapshots { kind: Kind::Interpolated } => f.pad("20 Hz positions, interpolated"),
            Method::Snapshots { kind: Kind::Extrapolated } => f.pad("20 Hz with velocity, extrapolated"),
            Method::DeadReckoning { threshold } => f.pad(&format!("dead reckoning at {threshold} m")),
        }
    }
}

/// One method's replay, with its figures.
#[derive(Serialize)]
pub struct Run {
    #[serde(flatten)]
    pub method: Method,
    updates_per_second: f64,
    pub bytes_per_second: f64,
    pub mean_error: f64,
    p99_error: f64,
    max_error: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    mean_angle_error_degrees: Option<f64>,
    /// The error in each frame after the warm-up.
    #[serde(skip)]
    pub errors: Vec<f64>,
    #[serde(skip)]
    pub outcome: Outcome,
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

impl Run {
    pub fn new(method: Method, path: &Path, outcome: Outcome) -> Run {
        let positions = path.frames.iter().zip(&outcome.positions).skip(WARM_UP);
        let errors: Vec<f64> = positions.map(|(frame, &shown)| distance(frame.position, shown)).collect();
        let angles: Vec<f64> = (path.frames.iter().zip(&outcome.rotations).skip(WARM_UP))
            .filter_map(|(frame, &shown)| Some(2.0 * dot(frame.rotation?, shown).abs().min(1.0).acos()))
            .collect();
        let mut sorted = errors.clone();
        sorted.sort_by(f64::total_cmp);
        let percentile = |percent: usize| sorted[(sorted.len() * percent).div_ceil(100) - 1];
        Run {
            method,
            updates_per_second: outcome.updates.len() as f64 / path.seconds(),
            bytes_per_second: outcome.bytes as f64 / path.seconds(),
            mean_error: mean(&errors),
            p99_error: percentile(99),
            max_error: percentile(100),
            mean_angle_error_degrees: (!angles.is_empty()).then(|| mean(&angles).to_degrees()),
            errors,
            outcome,
        }
    }
}

const COLUMNS: &str =
    "method                             updates/s   bytes/s  mean error   p99 error   max error";

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<34}{:>10.2}{:>10.0}", self.method, self.updates_per_second, self.bytes_per_second)?;
        for error in [self.mean_error, self.p99_error, self.max_error] {
            write!(f, "{error:>10.3} m")?;
        }
        self.mean_angle_error_degrees.map_or(Ok(()), |degrees| write!(f, "  and {degrees:.1}° on average"))
    }
}

/// How the file was understood, so that a wrong column or unit shows at once.
#[derive(Serialize)]
#[serde(tag = "event", rename = "recording")]
pub struct Heading<'a> {
    rows: usize,
    columns: &'a [String],
    seconds: f64,
    mean_speed: f64,
    idle_bytes_per_second: f64,
}

impl<'a> Heading<'a> {
    pub fn new(recording: &'a Recording, path: &Path, idle_bytes: u64) -> Self {
        let length: f64 =
            path.frames.windows(2).map(|pair| distance(pair[0].position, pair[1].position)).sum();
        Heading {
            rows: recording.keyframes.len(),
            columns: &recording.columns,
            seconds: path.seconds(),
            mean_speed: length / path.seconds(),
            idle_bytes_per_second: idle_bytes as f64 / path.seconds(),
        }
    }
}

impl fmt::Display for Heading<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Heading { rows, seconds, mean_speed, .. } = self;
        write!(f, "{rows} rows of {}: {seconds:.1} s at {mean_speed:.1} m/s", self.columns.join(", "))
    }
}

/// The `chosen` run is the last row, where scripts look for it.
pub fn print<'a>(
    output: Output,
    heading: &Heading<'_>,
    others: impl Iterator<Item = &'a Run>,
    chosen: &'a Run,
) -> io::Result<()> {
    let remark =
        |lines: &[&str]| lines.iter().filter(|_| !output.json).try_for_each(|line| output.print(line));
    output.print(heading)?;
    remark(&["", COLUMNS])?;
    others.chain([chosen]).try_for_each(|run| output.print(run))?;
    let idle = heading.idle_bytes_per_second;
    remark(&[
        "",
        "Error is from the shown to the true position at the same instant, from 0.5 s on.",
        &format!(
            "Bytes are all sealed UDP payload from owner to viewer; an idle session sends {idle:.0} a second."
        ),
    ])
}
