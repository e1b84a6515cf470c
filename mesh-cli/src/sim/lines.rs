//! What `mesh sim` prints.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fmt, io};

use serde::Serialize;

use super::tally::Tally;
use super::trial::Failure;
use crate::output::Output;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Line<'a> {
    Violation {
        seed: u64,
        #[serde(flatten)]
        failure: &'a Failure,
        replay: Option<&'a str>,
    },
    Shrunk {
        steps: usize,
        scenario: String,
    },
    Wrote {
        what: &'static str,
        path: String,
    },
    /// Only for people: scripts get these in `Done`.
    RarePath {
        name: &'static str,
        count: u64,
    },
    Done {
        seeds: u64,
        violations: usize,
        failing_seeds: u64,
        simulated_seconds: f64,
        elapsed_seconds: f64,
        rare_paths: BTreeMap<&'static str, u64>,
    },
}

impl Line<'_> {
    pub fn done(tally: &Tally, elapsed: Duration) -> Self {
        Line::Done {
            seeds: tally.seeds,
            violations: tally.violations,
            failing_seeds: tally.failing_seeds,
            simulated_seconds: tally.simulated.as_secs_f64(),
            elapsed_seconds: elapsed.as_secs_f64(),
            rare_paths: tally.rare_paths.named().collect(),
        }
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Line::Violation { seed, failure: Failure { guarantee, nodes, at_seconds, detail }, .. } => {
                write!(f, "seed {seed}: {guarantee} at {at_seconds:.3} s")?;
                nodes.iter().try_for_each(|node| write!(f, ", node {node}"))?;
                write!(f, ": {}", detail.lines().next().unwrap_or_default())
            }
            Line::Shrunk { steps, .. } => write!(f, "shrunk to {}:", counted(steps as u64, "step")),
            Line::Wrote { what, ref path } => write!(f, "wrote the {what} to {path}"),
            Line::RarePath { name, count } => write!(f, "{count:>10}  {}", name.replace('_', " ")),
            Line::Done { seeds, violations, failing_seeds, simulated_seconds, elapsed_seconds, .. } => {
                write!(f, "{}, {}", counted(seeds, "seed"), counted(violations as u64, "violation"))?;
                if seeds > 1 && failing_seeds > 0 {
                    write!(f, " in {failing_seeds} of them")?;
                }
                write!(f, "; {simulated_seconds:.0} s simulated in {elapsed_seconds:.1} s")
            }
        }
    }
}

pub fn print_failure(output: Output, seed: u64, failure: &Failure, replay: Option<&str>) -> io::Result<()> {
    output.print(&Line::Violation { seed, failure, replay })?;
    print_more(output, failure.detail.lines().skip(1))
}

/// Gives people, on lines of their own, what the last JSON line held in a field.
pub fn print_more<'a>(output: Output, lines: impl IntoIterator<Item = &'a str>) -> io::Result<()> {
    lines
        .into_iter()
        .filter(|_| !output.json)
        .try_for_each(|line| output.print(&format!("  {line}").trim_end()))
}
