//! The small random choices from which a seed's scenario is made.

use std::time::Duration;

use fastrand::Rng;

use super::model::Who;
use crate::Weather;

/// What a draw must fit.
pub(super) struct Draw {
    pub random: Rng,
    pub nodes: u8,
    pub drop_after: Duration,
}

impl Draw {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn millis(&mut self, range: std::ops::Range<u64>) -> Duration {
        Duration::from_millis(self.random.u64(range))
    }

    /// Any conditions, with one of these delays in milliseconds.
    pub fn weather(&mut self, delays: &[u64]) -> Weather {
        let weather = Weather::delay(Duration::from_millis(self.pick(delays)))
            .jitter(Duration::from_millis(self.pick(&[0, 0, 2, 10, 40])))
            .loss(self.pick(&[0.0, 0.0, 0.02, 0.05, 0.2, 0.4]))
            .burst(self.pick(&[1.0, 1.0, 3.0, 8.0]))
            .duplication(self.pick(&[0.0, 0.0, 0.05, 0.3]))
            .reordering(self.pick(&[0.0, 0.0, 0.02, 0.2]));
        if self.one_in(16) { weather.bottleneck(self.pick(&[128_000, 1_000_000]), 8192) } else { weather }
    }

    pub fn node(&mut self) -> Who {
        Who::Node(self.random.u8(..self.nodes.max(16)))
    }

    pub fn who(&mut self) -> Who {
        match self.random.u8(..10) {
            0..=2 => Who::Host,
            3 => Who::TokenHolder,
            _ => self.node(),
        }
    }

    /// Most waits are near a round trip or a suspicion, where races are; some pass `drop_after`.
    pub fn wait(&mut self) -> Duration {
        match self.random.u8(..10) {
            0..=3 => self.millis(0..200),
            4..=8 => self.millis(200..1200),
            _ => self.drop_after + self.millis(0..1500),
        }
    }
}
