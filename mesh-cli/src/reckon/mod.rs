//! `mesh reckon`: replays a recorded path, and weighs dead reckoning against plain snapshots.

mod breaks;
mod chart;
mod globe;
mod path;
mod read;
mod replay;
mod report;
mod snapshots;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;
use mesh_sim::Weather;
use mesh_std::{Model, Tuning, Viewing};

use self::path::Path;
use self::read::{Recording, within};
use self::replay::Conditions;
use self::report::{Heading, Method, Run, Source};
use crate::options::PacingWord;
use crate::output::Output;
use crate::text_file::{self, Megabytes};

const MAX_FILE: Megabytes = Megabytes(128);

#[derive(clap::Args)]
pub struct Args {
    /// A table of time, x, y and, if you have them, z and rotation
    file: PathBuf,
    /// The error in position at which an update is sent
    #[arg(long, value_name = "METRES", default_value = "0.1", value_parser = within(0.0..=1e6))]
    threshold: f64,
    /// The error in rotation at which an update is sent
    #[arg(long, value_name = "DEGREES", default_value = "3", value_parser = within(0.0..=180.0))]
    angle_threshold: f64,
    /// What the viewer assumes between updates
    #[arg(long, value_enum, default_value = "second-order")]
    model: ModelWord,
    /// The quantum of position
    #[arg(long, value_name = "METRES", default_value = "0.01", value_parser = within(1e-6..=1e3))]
    precision: f64,
    /// The longest time between updates
    #[arg(long, value_name = "N", default_value = "1000", value_parser = within(50.0..=40_000.0))]
    heartbeat_ms: f64,
    /// Whether the viewer shows the present, or a moment ago
    #[arg(long, value_enum, default_value = "extrapolate")]
    viewing: ViewingWord,
    /// With `token`, updates are sent only on the token's turn
    #[arg(long, value_enum, default_value = "free")]
    pacing: PacingWord,
    /// The network's delay, one way
    #[arg(long, value_name = "N", default_value = "50", value_parser = within(0.0..=500.0))]
    delay_ms: f64,
    /// Up to this much more delay, at random
    #[arg(long, value_name = "N", default_value = "0", value_parser = within(0.0..=500.0))]
    jitter_ms: f64,
    /// The share of datagrams that is lost, each way
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = within(0.0..=100.0))]
    loss: f64,
    /// Decides which datagrams are lost
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,
    /// Play gaps and jumps as movement, and not as teleports
    #[arg(long)]
    no_breaks: bool,
    /// Also try thresholds from an eighth to eight times the one given
    #[arg(long)]
    sweep: bool,
    /// Draw the paths and the curve of bytes against error; implies --sweep
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    format: read::Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModelWord {
    Static,
    FirstOrder,
    SecondOrder,
}

#[derive(Clone, Copy, ValueEnum)]
enum ViewingWord {
    Extrapolate,
    Interpolate,
}

/// What a sweep multiplies the threshold by.
const SWEEP: [f64; 6] = [0.125, 0.25, 0.5, 2.0, 4.0, 8.0];

fn millis(millis: f64) -> Duration {
    Duration::from_secs_f64(millis / 1000.0)
}

impl Args {
    fn conditions(&self) -> Conditions {
        let mut weather = Weather::default().loss(self.loss / 100.0);
        (weather.delay, weather.jitter) = (millis(self.delay_ms), millis(self.jitter_ms));
        let viewing = match self.viewing {
            ViewingWord::Extrapolate => Viewing::DEFAULT,
            ViewingWord::Interpolate => Viewing::INTERPOLATE,
        };

        Conditions { weather, viewing, pacing: self.pacing.into(), seed: self.seed }
    }

    fn tuning(&self, threshold: f64) -> Tuning {
        let model = match self.model {
            ModelWord::Static => Model::Static,
            ModelWord::FirstOrder => Model::FirstOrder,
            ModelWord::SecondOrder => Model::SecondOrder,
        };
        Tuning::DEFAULT
            .model(model)
            .threshold(threshold as f32)
            .angle_threshold(self.angle_threshold.to_radians() as f32)
            .precision(self.precision as f32)
            .heartbeat(millis(self.heartbeat_ms))
            .horizon(millis(1.5 * self.heartbeat_ms.max(1000.0)))
    }
}

fn load(args: &Args, text: String) -> Result<(Source, Path)> {
    let Recording { keyframes, columns, notes } = read::recording(text, &args.format)?;
    let breaks = if args.no_breaks { Vec::new() } else { breaks::find(&keyframes) };
    let ends: Vec<usize> = breaks.iter().map(|step| step.end).collect();
    Ok((Source { rows: keyframes.len(), columns, notes, breaks }, Path::resample(keyframes, &ends)?))
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let text = text_file::read(&args.file, "recording", MAX_FILE)?;
    let (source, path) = load(args, text).with_context(|| args.file.display().to_string())?;
    let conditions = args.conditions();
    let reckon = |threshold| -> Result<Run> {
        let outcome = replay::reckon(&path, args.tuning(threshold), &conditions)?;
        Ok(Run::new(Method::DeadReckoning { threshold }, &path, outcome))
    };

    let chosen = reckon(args.threshold)?;
    let factors = if args.sweep || args.svg.is_some() { &SWEEP[..] } else { &[] };
    let sweep = factors
        .iter()
        .map(|factor| reckon(args.threshold * factor).map(Run::figures_only))
        .collect::<Result<Vec<_>>>()?;
    let baselines = [snapshots::Kind::Interpolated, snapshots::Kind::Extrapolated].map(|kind| {
        Run::new(Method::Snapshots { kind }, &path, snapshots::replay(&path, kind, &conditions))
            .figures_only()
    });

    if let Some(svg) = &args.svg {
        let drawing = chart::draw(&path, &chosen, &sweep, &baselines)?;
        fs::write(svg, drawing).with_context(|| format!("cannot write {}", svg.display()))?;
    }
    let heading = Heading::new(source, &path, replay::idle_bytes(&path, &conditions));
    report::print(output, &heading, baselines.iter().chain(&sweep), &chosen)?;
    Ok(ExitCode::SUCCESS)
}
