//! The figures, as a table or as JSON.

use std::fmt;
use std::io;

use serde::Serialize;

use super::breaks::Step;
use super::path::{Frame, Path, distance, dot};
use super::replay::Outcome;
use super::snapshots::Kind;
use crate::output::Output;

/// People are shown this many breaks. JSON has them all.
const LISTED_BREAKS: usize = 10;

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
    /// The error in each frame, or zero where it is not measured.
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
        let error = |(frame, &shown): (&Frame, _)| {
            if frame.is_measured { distance(frame.position, shown) } else { 0.0 }
        };
        let errors: Vec<f64> = path.frames.iter().zip(&outcome.positions).map(error).collect();
        let angles: Vec<f64> =
            (path.frames.iter().zip(&outcome.rotations).filter(|(frame, _)| frame.is_measured))
                .filter_map(|(frame, shown)| {
                    Some(2.0 * dot(frame.rotation?, shown.map(f64::from)).abs().min(1.0).acos())
                })
                .collect();
        let measured = path.frames.iter().zip(&errors).filter(|(frame, _)| frame.is_measured);
        let mut sorted: Vec<f64> = measured.map(|(_, &error)| error).collect();
        let mean_error = mean(&sorted);
        sorted.sort_by(f64::total_cmp);
        let percentile = |percent: usize| sorted[(sorted.len() * percent).div_ceil(100) - 1];
        Run {
            method,
            updates_per_second: outcome.updates.len() as f64 / path.seconds(),
            bytes_per_second: outcome.bytes as f64 / path.seconds(),
            mean_error,
            p99_error: percentile(99),
            max_error: percentile(100),
            mean_angle_error_degrees: (!angles.is_empty()).then(|| mean(&angles).to_degrees()),
            errors,
            outcome,
        }
    }

    /// Frees what was kept of each frame, which only the run that is drawn needs.
    pub fn figures_only(self) -> Run {
        Run { errors: Vec::new(), outcome: Outcome::default(), ..self }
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
pub struct Heading {
    #[serde(flatten)]
    source: Source,
    seconds: f64,
    mean_speed: f64,
    idle_bytes_per_second: f64,
}

/// What was found in the file.
#[derive(Serialize)]
pub struct Source {
    pub rows: usize,
    pub columns: Vec<String>,
    pub notes: Vec<String>,
    pub breaks: Vec<Step>,
}

impl Heading {
    pub fn new(source: Source, path: &Path, idle_bytes: u64) -> Self {
        let steps = path.frames.windows(2).filter(|pair| !pair[1].follows_break);
        let length: f64 = steps.map(|pair| distance(pair[0].position, pair[1].position)).sum();
        Heading {
            source,
            seconds: path.seconds(),
            mean_speed: length / path.seconds(),
            idle_bytes_per_second: idle_bytes as f64 / path.seconds(),
        }
    }

    fn remarks(&self) -> impl Iterator<Item = String> {
        let Source { notes, breaks, .. } = &self.source;
        let listed = breaks.iter().take(LISTED_BREAKS).map(|it| format!("{it} is played as a teleport"));
        let more =
            (breaks.len() > LISTED_BREAKS).then(|| format!("there are {} breaks in all", breaks.len()));
        notes.iter().cloned().chain(listed).chain(more).map(|remark| format!("note: {remark}"))
    }
}

impl fmt::Display for Heading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Heading { source: Source { rows, columns, .. }, seconds, mean_speed, .. } = self;
        write!(f, "{rows} rows of {}: {seconds:.1} s at {mean_speed:.1} m/s", columns.join(", "))
    }
}

/// The `chosen` run is the last row, where scripts look for it.
pub fn print<'a>(
    output: Output,
    heading: &Heading,
    others: impl Iterator<Item = &'a Run>,
    chosen: &'a Run,
) -> io::Result<()> {
    let remark =
        |lines: &[&str]| lines.iter().filter(|_| !output.json).try_for_each(|line| output.print(line));
    output.print(heading)?;
    heading.remarks().try_for_each(|line| remark(&[&line]))?;
    remark(&["", COLUMNS])?;
    others.chain([chosen]).try_for_each(|run| output.print(run))?;
    let idle = heading.idle_bytes_per_second;
    remark(&[
        "",
        "Error is from the shown to the true position at the same instant, from 0.5 s after the start or a break.",
        &format!(
            "Bytes are all sealed UDP payload from owner to viewer; an idle session sends {idle:.0} a second."
        ),
    ])
}
