//! The kinds of radio that nodes can share.

use std::time::Duration;

/// A half-duplex radio on one channel: see [`Sim::set_radio`](crate::Sim::set_radio). Start from a preset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Radio {
    /// The channel's rate.
    pub bits_per_second: u32,
    /// What comes before each frame.
    pub preamble: Duration,
    /// What a frame has beside its datagram.
    pub header_bytes: u16,
    /// The longest datagram. A longer one is dropped.
    pub payload_bytes: u16,
    /// How long the receiver of a unicast takes the air to acknowledge it; zero if it does not.
    pub ack: Duration,
    /// How often a unicast that is not acknowledged is sent again.
    pub retries: u8,
    /// `None` for a radio that sends without listening first.
    pub carrier_sense: Option<CarrierSense>,
}

/// A radio waits for silence, and then for a random number of slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CarrierSense {
    /// Two radios that start within one slot do not notice each other.
    pub slot: Duration,
    /// The number is below this at the first try. That doubles with each retry.
    pub slots: u16,
}

impl Radio {
    /// ESP-NOW, which is 802.11b at 1 Mbit/s.
    pub const ESP_NOW: Radio = Radio {
        bits_per_second: 1_000_000,
        preamble: Duration::from_micros(192),
        header_bytes: 43,
        payload_bytes: 250,
        ack: Duration::from_micros(304),
        retries: 6,
        carrier_sense: Some(CarrierSense { slot: Duration::from_micros(20), slots: 32 }),
    };
    /// IEEE 802.15.4 at 250 kbit/s, without beacons. Its preamble is among its header's bytes.
    pub const IEEE_802_15_4: Radio = Radio {
        ack: Duration::from_micros(544),
        retries: 3,
        carrier_sense: Some(CarrierSense { slot: Duration::from_micros(320), slots: 8 }),
        ..Radio::RAW
    };
    /// The same channel, with no carrier sense and no retries.
    pub const RAW: Radio = Radio {
        bits_per_second: 250_000,
        preamble: Duration::ZERO,
        header_bytes: 17,
        payload_bytes: 116,
        ack: Duration::ZERO,
        retries: 0,
        carrier_sense: None,
    };

    /// How long the frame of a datagram of `len` bytes takes.
    pub fn airtime(&self, len: usize) -> Duration {
        let bits = 8 * (len as u64 + u64::from(self.header_bytes));
        self.preamble + Duration::from_micros(bits * 1_000_000 / u64::from(self.bits_per_second.max(1)))
    }
}

/// What has happened on the channel. Subtract an earlier reading to get a period's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AirStats {
    /// For how long anyone was sending, acknowledgements included.
    pub busy: Duration,
    /// The frames that were sent, retries included.
    pub frames: u64,
    /// Those of them that were broadcasts.
    pub broadcasts: u64,
    /// Those that another frame spoilt for some receiver.
    pub collisions: u64,
    /// Datagrams that were too long for a frame.
    pub oversized: u64,
    /// Datagrams that found their radio's queue full.
    pub overflowed: u64,
}

impl std::ops::Sub for AirStats {
    type Output = AirStats;
    fn sub(self, earlier: AirStats) -> AirStats {
        AirStats {
            busy: self.busy - earlier.busy,
            frames: self.frames - earlier.frames,
            broadcasts: self.broadcasts - earlier.broadcasts,
            collisions: self.collisions - earlier.collisions,
            oversized: self.oversized - earlier.oversized,
            overflowed: self.overflowed - earlier.overflowed,
        }
    }
}
