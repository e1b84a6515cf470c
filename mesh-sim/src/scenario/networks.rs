//! The networks that a seed puts its nodes on.

use std::time::Duration;

use fastrand::Rng;

use super::model::{Action, Scenario, Step, Who};
use crate::random::rng_for;
use crate::{Access, DelayTrace};

/// A preset, or any mix of a narrow uplink, downlink or path, stalls, slow frames and hitches.
pub(crate) fn draw_access(random: &mut Rng) -> Access {
    let ms = Duration::from_millis;
    let mut access =
        if random.bool() { Access::WIRED } else { Access::PRESETS[random.usize(1..Access::PRESETS.len())].1 };
    for _ in 0..random.u8(..3) {
        let (rate, pause) = (64_000 << random.u8(..5), ms(random.u64(100..2500)));
        let queue = (rate / 8 * random.u64(1..=20) / 10) as usize;
        access = match random.u8(..8) {
            0 | 1 => access.uplink(rate, queue),
            2 => access.downlink(rate, queue),
            3 | 4 => access.path_bytes(random.u16(512..1200) >> random.u8(..2)),
            5 => access.stalls(pause / 4, pause, pause * 3),
            6 => access.frame(ms(random.u64(8..50))),
            _ => access.hitches(pause / 4, pause, pause * 3),
        };
    }
    Access { path_bytes: access.path_bytes.map(|bytes| bytes.max(512)), ..access }
}

/// A link that is mostly quick, and now and then holds everything for up to 3 s.
fn draw_trace(random: &mut Rng) -> Option<DelayTrace> {
    let mut held = 0u64;
    DelayTrace::new((0..40).map(|probe| {
        held = if random.u8(..12) == 0 { random.u64(..3000) } else { held.saturating_sub(200) };
        (Duration::from_millis(probe * 200), Duration::from_millis(held + random.u64(15..40)))
    }))
}

impl Scenario {
    /// In one seed in four, changes the networks of one node or all, a few times.
    pub(super) fn draw_networks(&mut self) {
        let random = &mut rng_for(self.seed, 6 << 32);
        for _ in 0..if random.u8(..4) == 0 { random.u8(1..4) } else { 0 } {
            let who = if random.bool() { Who::Host } else { Who::Node(random.u8(..self.nodes)) };
            let (kind, access) = (random.u8(..8), draw_access(random));
            let action = match kind {
                0 => {
                    self.trace = draw_trace(random);
                    Action::Replay(who)
                }
                1 | 2 => Action::Network(None, access),
                _ => Action::Network(Some(who), access),
            };
            if access.path_bytes.is_some() {
                self.datagram_bytes = 1200;
            }
            let (at, after) = (random.usize(..=self.steps.len()), Duration::from_millis(random.u64(..2000)));
            self.steps.insert(at, Step::new(after, action));
        }
    }
}
