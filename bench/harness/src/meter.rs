//! What counts as the measured part of a workload, and how figures leave this program.

use std::fmt::Display;
use std::time::Duration;

use cpu_time::ThreadTime;

/// Prints one figure for the driver to read.
pub fn report(name: &str, value: impl Display) {
    println!("{name} {value}");
}

/// Callgrind counts from entering this function until leaving it, and finds it by name.
#[inline(never)]
fn measured(work: &mut dyn FnMut()) {
    work();
    // Without this the call above becomes a jump, and this function is never seen to return.
    std::hint::black_box(());
}

/// Times the same work several times, and keeps the fastest: other load only ever adds.
pub struct Meter {
    repeats: u32,
}

impl Meter {
    pub fn new(repeats: u32) -> Meter {
        Meter { repeats }
    }

    /// Each repeat runs `work`, which is `units` messages, frames or polls, on a fresh scene from
    /// `prepare`. Returns the last scene, to be checked.
    pub fn run<S>(&self, units: u32, mut prepare: impl FnMut() -> S, mut work: impl FnMut(&mut S)) -> S {
        let (mut fastest, mut left) = (Duration::MAX, self.repeats);
        loop {
            let mut scene = prepare();
            let start = ThreadTime::now();
            measured(&mut || work(&mut scene));
            fastest = fastest.min(start.elapsed());
            left = left.saturating_sub(1);
            if left == 0 {
                report("units", units);
                report("nanoseconds", fastest.as_nanos() as f64 / f64::from(units));
                return scene;
            }
        }
    }
}
