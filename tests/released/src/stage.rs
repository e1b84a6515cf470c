//! How a story lets time pass, in a session or a world.

use std::time::Duration;

use fastrand::Rng;

use crate::Verdict;
use crate::machines::{Security, Setup};

/// Far longer than any guarantee allows, since this is no test of speed.
const PATIENCE_MILLIS: u64 = 60_000;
const LOOK_EVERY_MILLIS: u64 = 100;

pub trait Stage {
    fn now(&self) -> Duration;

    /// Moves time on by one step, and runs every machine that is due.
    fn step(&mut self) -> Verdict;

    fn run(&mut self, millis: u64) -> Verdict {
        let end = self.now() + Duration::from_millis(millis);
        while self.now() < end {
            self.step()?;
        }
        Ok(())
    }

    /// Runs until `check` passes, or fails with its last complaint.
    fn until(&mut self, mut check: impl FnMut(&mut Self) -> Verdict) -> Verdict {
        for _ in 0..PATIENCE_MILLIS / LOOK_EVERY_MILLIS {
            self.run(LOOK_EVERY_MILLIS)?;
            if check(self).is_ok() {
                return Ok(());
            }
        }
        check(self).map_err(|cause| format!("after a minute, {cause}"))
    }

    /// Runs until `check` has passed for a second, since it may also pass before a fault has been noticed.
    fn until_steady(&mut self, check: impl Fn(&Self) -> Verdict) -> Verdict {
        let (mut since, mut last_complaint) = (self.now(), String::new());
        self.until(|stage| {
            if let Err(complaint) = check(stage) {
                (since, last_complaint) = (stage.now(), complaint);
            }
            require(stage.now() - since >= Duration::from_secs(1), || last_complaint.clone())
        })
    }
}

pub fn require(holds: bool, complaint: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(complaint()) }
}

/// A setup with any security mode, and all else off.
pub fn plain_setup(rng: &mut Rng) -> Setup {
    let security = [Security::Key, Security::Open, Security::TrustTransport][rng.usize(..3)];
    Setup { security, small: false, token: false, join_over_relay: false, mixed_phase: false }
}
