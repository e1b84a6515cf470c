//! Spreading the turns of a table's rows evenly over time, so that no tick is long.

use crate::base::{Instant, Span};

/// How often each client and each entity has its turn.
const PERIOD: Span = Span::millis(200);
/// Goes round a table once in each period.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Round {
    /// How many rows have ever had their turn, had there been no pause.
    done: u64,
}

impl Round {
    pub fn due(&mut self, now: Instant, rows: usize) -> impl Iterator<Item = usize> + use<> {
        let (micros, period, rows) = (now.as_micros(), PERIOD.as_micros(), rows as u64);
        let until = micros / period * rows + micros % period * rows / period;
        let from = core::mem::replace(&mut self.done, until).max(until.saturating_sub(rows));
        (from..until).map(move |turn| (turn % rows) as usize)
    }
}
