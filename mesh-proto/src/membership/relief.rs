//! When a host whose uplink cannot carry the role hands it on.
//!
//! A full uplink is no reason in itself, since any bulk transfer fills one. It must also leave each member little.

use crate::base::{Instant, Span};
use crate::consensus::{Consensus, UplinkClass};

/// The bytes a second for each other member below which the log and the game's traffic are held up.
const ENOUGH_EACH: u32 = 8000;
/// How long an uplink must stay full.
const STRAINED_FOR: Span = Span::millis(5000);
/// The role is not handed on again within this long.
const AT_MOST_EVERY: Span = Span::millis(60_000);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Relief {
    not_before: Instant,
    was_full: bool,
}

impl Relief {
    /// We have been handed the role.
    pub fn on_handed_over(&mut self, now: Instant) {
        self.not_before = now + AT_MOST_EVERY;
    }

    /// Takes the uplink's `capacity` if it is full. Hands the role on if that is due, and returns when to look again.
    pub fn step(&mut self, now: Instant, capacity: Option<u32>, consensus: &mut Consensus<'_>) -> Instant {
        let was_full = core::mem::replace(&mut self.was_full, capacity.is_some());
        let Some(capacity) = capacity else { return Instant::NEVER };
        if !was_full {
            self.not_before = self.not_before.max(now + STRAINED_FOR);
            consensus.set_uplink(UplinkClass::of(capacity));
        }
        if now < self.not_before {
            return self.not_before;
        }
        // The class is told again only now and then, since each change is sent to everyone.
        self.not_before = now + STRAINED_FOR;
        consensus.set_uplink(UplinkClass::of(capacity));
        let is_strained = capacity < ENOUGH_EACH * consensus.others().len() as u32;
        if let Some(successor) = consensus.faster_successor().filter(|_| is_strained) {
            debug!("our uplink of {:?} bytes a second is too slow for a host", capacity);
            consensus.hand_over(successor);
        }
        self.not_before
    }
}
