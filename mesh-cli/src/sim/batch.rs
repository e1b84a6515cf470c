//! A run of seeds on every core.

use std::io;
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use mesh_sim::Scenario;

use super::lines;
use super::tally::Tally;
use super::trial::Trial;
use crate::interrupt;
use crate::output::Output;

/// What seeds stand for.
#[derive(Clone, Copy)]
pub struct Suite {
    pub draw: fn(u64) -> Scenario,
    command: &'static str,
}

impl Suite {
    pub const USUAL: Suite = Suite { draw: Scenario::from_seed, command: "mesh sim" };
    pub const IDENTITIES: Suite = Suite { draw: Scenario::with_identities, command: "mesh sim --identities" };
    pub const SHARED_MEDIUM: Suite =
        Suite { draw: Scenario::on_shared_medium, command: "mesh sim --shared-medium" };
}

/// A line on standard error, if that is a terminal, which goes when it is dropped.
pub fn progress(len: Option<u64>, template: &str, output: Output) -> ProgressBar {
    let target = if output.json { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::with_draw_target(len, target).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Prints each failure as it is found. An interrupt ends the run with the seeds that are under way.
pub fn run(
    suite: Suite,
    seeds: RangeInclusive<u64>,
    jobs: Option<NonZeroUsize>,
    output: Output,
) -> Result<Tally> {
    // More threads than cores would only take memory.
    let cores = thread::available_parallelism().ok();
    let jobs = jobs.into_iter().chain(cores).min().map_or(1, NonZeroUsize::get);
    let count = seeds.end() - seeds.start() + 1;
    let progress = progress(Some(count), "{wide_bar} {human_pos} of {human_len}, {eta} left{msg}", output);
    let seeds = Mutex::new(seeds);
    let next_seed = || seeds.lock().ok()?.next().filter(|_| !interrupt::is_requested());
    thread::scope(|scope| {
        let (sender, trials) = mpsc::channel();
        for _ in 0..count.min(jobs as u64) {
            let sender = sender.clone();
            let work = move || {
                std::iter::from_fn(next_seed)
                    .all(|seed| sender.send((seed, Trial::run(&(suite.draw)(seed)))).is_ok())
            };
            thread::Builder::new().spawn_scoped(scope, work).context("cannot start a thread")?;
        }
        drop(sender);

        let mut tally = Tally::default();
        for (seed, trial) in trials {
            tally.add(seed, &trial);
            progress.inc(1);
            if !trial.failures.is_empty() {
                progress.set_message(format!(", {} failing", tally.failing_seeds));
                progress.suspend(|| report(suite, seed, &trial, output))?;
            }
        }
        Ok(tally)
    })
}

fn report(suite: Suite, seed: u64, trial: &Trial, output: Output) -> io::Result<()> {
    let replay = format!("{} --seed {seed}", suite.command);
    trial.failures.iter().try_for_each(|it| lines::print_failure(output, seed, it, Some(&replay)))?;
    lines::print_more(output, [format!("replay: {replay}").as_str()])
}
