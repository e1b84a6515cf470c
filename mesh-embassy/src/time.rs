//! Between embassy's clock and the core's.

use embassy_time::{Duration, Instant};

/// The time on embassy's clock, as a machine's constructor wants it.
pub fn now() -> mesh_proto::Instant {
    mesh_proto::Instant::from_micros(Instant::now().as_micros())
}

/// The first tick that is not before `deadline`. Waking a tick early would find nothing due, and spin.
pub(crate) fn tick_of(deadline: mesh_proto::Instant) -> Instant {
    let micros = deadline.as_micros();
    match Instant::try_from_micros(micros) {
        Some(tick) if tick.as_micros() < micros => tick.saturating_add(Duration::from_ticks(1)),
        Some(tick) => tick,
        None => Instant::MAX,
    }
}
