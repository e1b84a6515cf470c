//! `mesh sim`: plays scenarios of faults against real sessions, and checks their guarantees.

mod batch;
mod lines;
mod tally;
mod trial;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;
use std::task::Waker;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mesh_sim::{Action, ParseError, Scenario, Step, Who};

use self::batch::Suite;
use self::lines::Line;
use self::tally::Tally;
use self::trial::{Failure, Trial};
use crate::interrupt;
use crate::output::Output;
use crate::text_file::{self, Megabytes};
use crate::usage::Usage;

const MAX_FILE: Megabytes = Megabytes(4);

#[derive(clap::Args)]
#[command(after_help = "In a run of seeds, --shrink, --save and --timeline take the lowest that fails.")]
pub struct Args {
    /// Replay a scenario file
    #[arg(conflicts_with_all = ["seed", "batch"])]
    file: Option<PathBuf>,
    /// Replay one seed
    #[arg(long, conflicts_with = "batch")]
    seed: Option<u64>,
    /// Draw scenarios whose nodes broadcast, on a LAN or a radio
    #[arg(long, conflicts_with = "file")]
    shared_medium: bool,
    /// Draw scenarios whose nodes have identities, and ban some of them
    #[arg(long, conflicts_with_all = ["file", "shared_medium"])]
    identities: bool,
    /// Round trips for the scenario's `replay` steps, or for its host if it has none: CSV of the time sent and the
    /// round trip, in milliseconds
    #[arg(long, value_name = "FILE", requires = "file")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    batch: Batch,
    /// Make a failing scenario as simple as it can be
    #[arg(long)]
    shrink: bool,
    /// Write the scenario as text, to be edited and replayed
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write the run as an HTML page with a lane for each member
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
}

#[derive(clap::Args)]
#[group(id = "batch")]
struct Batch {
    /// How many seeds to run
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The first of them
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    first: u64,
    /// How many to run at once, up to one for each core [default: that]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Fail if any of the rare paths never ran
    #[arg(long)]
    require_rare_paths: bool,
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    trial::quieten_panics();
    interrupt::catch(Waker::noop().clone())?;
    let start = Instant::now();
    let suite = match (args.shared_medium, args.identities) {
        (true, _) => Suite::SHARED_MEDIUM,
        (_, true) => Suite::IDENTITIES,
        _ => Suite::USUAL,
    };
    let (tally, subject) = match (&args.file, args.seed) {
        (Some(path), _) => replay(with_trace(load(path, "scenario")?, args.trace.as_deref())?, output)?,
        (None, Some(seed)) => replay((suite.draw)(seed), output)?,
        (None, None) => {
            let Batch { seeds, first, jobs, .. } = args.batch;
            let last = first.checked_add(seeds - 1);
            let last = last.ok_or_else(|| Usage(format!("seeds end at {}", u64::MAX)))?;
            let tally = batch::run(suite, first..=last, jobs, output)?;
            (tally, tally.lowest_failing.map(suite.draw))
        }
    };
    let elapsed = start.elapsed();
    // The summary comes last, even if a file cannot be written.
    let examined = subject.map_or(Ok(()), |scenario| examine(scenario, args, output));
    if !output.json {
        tally
            .rare_paths
            .named()
            .try_for_each(|(name, count)| output.print(&Line::RarePath { name, count }))?;
    }
    output.print(&Line::done(&tally, elapsed))?;
    examined?;

    ensure!(!interrupt::is_requested(), "interrupted");
    let missed: Vec<_> =
        tally.rare_paths.named().filter(|&(_, count)| count == 0).map(|(name, _)| name).collect();
    ensure!(!args.batch.require_rare_paths || missed.is_empty(), "never ran: {}", missed.join(", "));
    Ok(if tally.violations == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn with_trace(mut scenario: Scenario, path: Option<&Path>) -> Result<Scenario> {
    let Some(path) = path else { return Ok(scenario) };
    scenario.trace = Some(load(path, "trace")?);
    if !scenario.steps.iter().any(|step| matches!(step.action, Action::Replay(_))) {
        scenario.steps.insert(0, Step::new(Duration::ZERO, Action::Replay(Who::Host)));
    }
    Ok(scenario)
}

fn load<T: FromStr<Err = ParseError>>(path: &Path, what: &str) -> Result<T> {
    text_file::read(path, what, MAX_FILE)?.parse().with_context(|| path.display().to_string())
}

fn replay(scenario: Scenario, output: Output) -> Result<(Tally, Option<Scenario>)> {
    let (trial, mut tally) = (Trial::run(&scenario), Tally::default());
    tally.add(scenario.seed, &trial);
    trial
        .failures
        .iter()
        .try_for_each(|failure| lines::print_failure(output, scenario.seed, failure, None))?;
    Ok((tally, Some(scenario)))
}

/// Shrinks, saves and draws a scenario, as far as that was asked for.
fn examine(mut scenario: Scenario, args: &Args, output: Output) -> Result<()> {
    if args.shrink
        && let Some(failure) = Trial::run(&scenario).failures.first()
    {
        scenario = shrink(&scenario, failure, output);
        output.print(&Line::Shrunk { steps: scenario.steps.len(), scenario: scenario.to_string() })?;
        lines::print_more(output, scenario.to_string().lines())?;
    }
    if let Some(path) = &args.save {
        write(path, "scenario", &scenario.to_string(), output)?;
    }
    if let Some(path) = &args.timeline {
        let name = args.file.as_deref().and_then(Path::file_name).map(|name| name.display().to_string());
        let title = format!("mesh sim: {}", name.unwrap_or_else(|| format!("seed {}", scenario.seed)));
        write(path, "timeline", &trial::timeline(&scenario, &title), output)?;
    }
    Ok(())
}

/// An interrupt ends the search with the simplest scenario so far.
fn shrink(scenario: &Scenario, failure: &Failure, output: Output) -> Scenario {
    let progress = batch::progress(None, "{spinner} shrinking: {pos} runs, {msg} steps left", output);
    progress.set_message(scenario.steps.len().to_string());
    scenario.shrink(|simpler| {
        progress.inc(1);
        let fails = !interrupt::is_requested()
            && Trial::run(simpler).failures.iter().any(|it| it.guarantee == failure.guarantee);
        if fails {
            progress.set_message(simpler.steps.len().to_string());
        }
        fails
    })
}

fn write(path: &Path, what: &'static str, text: &str, output: Output) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(output.print(&Line::Wrote { what, path: path.display().to_string() })?)
}
