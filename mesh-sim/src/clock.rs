//! True time, which the simulator counts in microseconds, and each device's reading of it.

use std::time::Duration;

use mesh_proto::Instant;

const MILLION: u64 = 1_000_000;

pub(crate) fn micros(duration: Duration) -> u64 {
    u64::try_from(duration.as_micros()).unwrap_or(u64::MAX)
}

/// A device's own clock, which starts anywhere and runs at its own rate.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    pub origin: u64,
    pub ppm: i32,
}

impl Clock {
    #[inline]
    pub fn read(self, now: u64) -> Instant {
        // Whole seconds and the rest are scaled apart, which is exact and needs no 128-bit division.
        let (seconds, rest, ppm) = ((now / MILLION) as i64, (now % MILLION) as i64, i64::from(self.ppm));
        let drift = seconds * ppm + rest * ppm / MILLION as i64;
        Instant::from_micros((self.origin + now).saturating_add_signed(drift))
    }

    /// The first true time at which the clock reads `at` or later.
    pub fn when(self, at: Instant) -> u64 {
        if at == Instant::NEVER {
            return u64::MAX;
        }
        let elapsed = at.as_micros().saturating_sub(self.origin);
        let rate = MILLION.saturating_add_signed(self.ppm.into());
        let guess = (elapsed / rate).saturating_mul(MILLION).saturating_add(elapsed % rate * MILLION / rate);
        (guess.saturating_sub(2)..).find(|&now| self.read(now) >= at).unwrap_or(guess)
    }
}
