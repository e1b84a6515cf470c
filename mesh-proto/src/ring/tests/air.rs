//! Channels with round figures, under the default timing: a keep-alive after 200 ms, and probes after 250.

use core::time::Duration;

use super::super::{Gate, Medium};
use crate::base::Instant;
use crate::liveness::Timing;

/// The longest datagram.
pub const FULL: usize = 250;
/// A datagram takes 1 ms, and 1 ms more for each 125 bytes: 3 ms if it is full. A turn has four of those.
pub const RADIO: Medium = Medium { overhead: Duration::from_millis(1), ..Medium::ESP_NOW };
/// A full datagram takes 1 ms, which is the longest on air that is not scarce.
pub const PLENTY: Medium = Medium { overhead: Duration::from_micros(980), ..Medium::LAN };

pub fn capped(airtime_percent: u8) -> Medium {
    Medium { airtime_percent, ..RADIO }
}

pub fn gate(medium: Medium) -> Gate {
    let mut gate = Gate::new(FULL as u16, &Timing::DEFAULT.timeouts().unwrap());
    gate.set_medium(&medium).unwrap();
    gate
}

pub fn at(millis: u64) -> Instant {
    Instant::from_millis(1_000_000 + millis)
}
