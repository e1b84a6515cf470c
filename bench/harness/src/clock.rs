//! Virtual time, in the frames of a game that runs at 60 Hz.

use std::time::Duration;

/// A frame's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tick(pub u32);

impl Tick {
    pub const PER_SECOND: u32 = 60;

    /// When this frame starts.
    pub fn time(self) -> Duration {
        Duration::from_micros(self.micros())
    }

    pub fn instant(self) -> mesh_proto::Instant {
        mesh_proto::Instant::from_micros(self.micros())
    }

    pub fn next(self) -> Tick {
        Tick(self.0 + 1)
    }

    fn micros(self) -> u64 {
        u64::from(self.0) * 1_000_000 / u64::from(Tick::PER_SECOND)
    }
}

/// How long every path takes, one way. A receiver looks once a frame, so it sees 33 ms.
pub const DELAY: Duration = Duration::from_millis(25);
