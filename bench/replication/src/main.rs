//! Records the shooter's game state, replays it through mesh and through bevy_replicon, and prints Markdown.
//!
//! `cargo bench --bench peers -- --replication` runs this, and can put its first two tables in the manual.

mod link;
mod mesh;
mod parts;
mod recording;
mod replay;
mod replicon;
mod sweep;

use recording::Frame;
use replay::{Outcome, WARM_UP};
use sweep::Sweep;

const SECONDS: u32 = 10;
/// In metres.
const MEAN_ERRORS: [f64; 3] = [0.05, 0.1, 0.2];
const P99_ERRORS: [f64; 2] = [0.4, 0.8];

fn row(cells: impl IntoIterator<Item: AsRef<str>>) {
    println!("|{}", cells.into_iter().map(|cell| format!(" {} |", cell.as_ref())).collect::<String>());
}

fn headings(titles: &[String]) {
    row(titles);
    row(titles.iter().map(|_| "---"));
}

fn at_the_same_error(sweeps: &[Sweep]) {
    type Column = (&'static str, f64, fn(&Outcome) -> f64);
    let means = MEAN_ERRORS.map(|limit| -> Column { ("mean", limit, |it| it.mean_error) });
    let p99s = P99_ERRORS.map(|limit| -> Column { ("p99", limit, |it| it.p99_error) });
    let columns = [&means[..], &p99s].concat();
    let titles = columns.iter().map(|(name, limit, _)| format!("{name} {limit} m"));
    headings(&["kB/s for an error of".to_owned()].into_iter().chain(titles).collect::<Vec<_>>());
    for sweep in sweeps {
        let cell = |&(_, limit, error): &Column| match sweep.bytes_for(limit, error) {
            Some(bytes) => format!("{:.1}", bytes / 1e3),
            None => "never".to_owned(),
        };
        row([sweep.name.to_owned()].into_iter().chain(columns.iter().map(cell)));
    }
}

fn by_part(recording: &[Frame]) {
    headings(
        &["kB/s at a threshold of 0.3 m"]
            .iter()
            .chain(&parts::NAMES)
            .map(|it| it.to_string())
            .collect::<Vec<_>>(),
    );
    for (name, bytes) in parts::all(recording) {
        row([name].into_iter().chain(bytes.map(|it| format!("{:.1}", it / 1e3))));
    }
}

fn every_run(sweeps: &[Sweep]) {
    let titles =
        ["", "at", "kB/s", "datagrams/s", "mean error", "p99 error", "unseen", "shots/s", "stale at rest"];
    headings(&titles.map(String::from));
    for Sweep { name, runs } in sweeps {
        for (setting, it) in runs {
            row([
                name.to_string(),
                setting.clone(),
                format!("{:.1}", it.bytes / 1e3),
                format!("{:.0}", it.datagrams),
                format!("{:.3} m", it.mean_error),
                format!("{:.2} m", it.p99_error),
                format!("{:.1}%", it.unseen * 100.0),
                format!("{:.0}", it.shots),
                it.stale.to_string(),
            ]);
        }
    }
}

fn main() {
    let recording = recording::record(WARM_UP + SECONDS * link::FRAMES_A_SECOND);
    let mean = |count: fn(&Frame) -> usize| recording.iter().map(count).sum::<usize>() / recording.len();
    eprintln!("{} entities and {} shots in a frame", mean(|it| it.things.len()), mean(|it| it.shots.len()));
    let sweeps = sweep::all(&recording);
    at_the_same_error(&sweeps);
    println!();
    by_part(&recording);
    println!();
    every_run(&sweeps);
}
