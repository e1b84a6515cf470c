//! Plays release 0.1's core with today's, in virtual time under seeded faults. `.ci/released` builds it.
//!
//! It uses public calls only, and checks what a game would see, never bytes or exact times. So today's
//! protocol is free to change in any way that a 0.1 peer can live with.

mod levels;
mod machines;
mod mail;
mod network;
mod path;
mod release;
mod session;
mod stage;
mod tally;
mod world;

use std::ops::Range;
use std::process::ExitCode;
use std::{env, panic};

use tally::Tally;

/// An error says what a game saw that it should not have.
type Verdict = Result<(), String>;

/// One kind of seeded story.
struct Suite {
    name: &'static str,
    play: fn(u64, &Tally) -> Verdict,
    /// Enough for every required combination to come up several times, so that none hangs on one seed.
    seeds: Range<u64>,
    required: &'static [&'static str],
}

const SUITES: [Suite; 4] = [
    Suite { name: "sessions", play: session::by_address, seeds: 0..150, required: session::IN_SESSIONS },
    Suite { name: "rooms", play: session::by_room, seeds: 0..80, required: session::IN_ROOMS },
    Suite { name: "worlds", play: world::play, seeds: 0..100, required: world::IN_WORLDS },
    Suite { name: "levels", play: levels::play, seeds: 0..1, required: &[] },
];

impl Suite {
    fn passes(&self, seeds: Range<u64>) -> bool {
        let (name, tally, mut failures) = (self.name, Tally::default(), 0);
        for seed in seeds.clone() {
            let verdict = panic::catch_unwind(panic::AssertUnwindSafe(|| (self.play)(seed, &tally)));
            if let Err(cause) = verdict.unwrap_or_else(|_| Err("the panic above".into())) {
                println!("FAILED: seed {seed} of {name}: {cause}");
                failures += 1;
            }
            if failures == 5 {
                break;
            }
        }
        if failures > 0 {
            println!("To play one again: .ci/released play {name} SEED");
            return false;
        }
        let counts = tally.of(self.required);
        // A few seeds cannot be expected to reach every combination.
        let is_full_run = seeds.clone().count() >= self.seeds.clone().count();
        let missing: Vec<_> = counts.iter().filter(|(count, _)| is_full_run && *count == 0).collect();
        for (_, what) in &missing {
            println!("FAILED: in {name} {seeds:?} this never happened: {what}");
        }
        if let Some((count, what)) = counts.iter().min().filter(|_| missing.is_empty()) {
            println!("ok {name} {seeds:?}; rarest of {} combinations, {count} times: {what}", counts.len());
        }
        missing.is_empty()
    }
}

fn parse_seeds(text: &str) -> Option<Range<u64>> {
    let seeds = match text.split_once("..") {
        Some((first, end)) => first.parse().ok()?..end.parse().ok()?,
        None => text.parse().ok().and_then(|seed: u64| Some(seed..seed.checked_add(1)?))?,
    };
    (!seeds.is_empty()).then_some(seeds)
}

fn main() -> ExitCode {
    let (mut suites, mut seeds) = (Vec::new(), None);
    for argument in env::args().skip(1) {
        if let Some(suite) = SUITES.iter().find(|suite| suite.name == argument) {
            suites.push(suite);
        } else if let Some(range) = parse_seeds(&argument) {
            seeds = Some(range);
        } else {
            eprintln!("usage: .ci/released play [sessions] [rooms] [worlds] [levels] [SEED | FIRST..END]");
            return ExitCode::from(2);
        }
    }
    if suites.is_empty() {
        suites.extend(&SUITES);
    }
    let failed = suites.iter().filter(|suite| !suite.passes(seeds.as_ref().unwrap_or(&suite.seeds).clone()));
    ExitCode::from(u8::from(failed.count() > 0))
}
