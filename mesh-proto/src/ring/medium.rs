//! What a game says of the channel that its members share.

use core::time::Duration;

use crate::base::{Error, Span};

/// The channel that members share, and how a token ring is to use it: see
/// [`Session::set_medium`](crate::Session::set_medium). Start from a preset and change fields. Everyone in a session
/// should use the same values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Medium {
    /// The channel's rate: at least 9,600.
    pub bits_per_second: u32,
    /// What each datagram takes of the air beside its bytes, for a preamble, a header and an acknowledgement: up to 50 ms.
    pub overhead: Duration,
    /// Whether the radio listens before it sends. If not, whatever is sent out of turn first waits a random time.
    pub senses_carrier: bool,
    /// The most rounds of the token in a second: up to 200, and at least one in each
    /// [`keep_alive`](crate::Timing::keep_alive).
    pub rounds_per_second: u8,
    /// The bytes that a member may send in a turn: at least 100. A datagram that goes beyond them is paid for by later
    /// turns. Handshakes, probes and keep-alives are paid for too, but never left out.
    pub turn_bytes: u16,
    /// The session's share of the air: 1 to 100. Rounds slow down to keep to it, as far as one in each `keep_alive`, and
    /// then turns shrink.
    pub airtime_percent: u8,
    /// Whether messages wait for the turn. If not, they leave sooner and take more of the air.
    pub messages_wait: bool,
}

impl Medium {
    /// Wi-Fi and wired networks.
    pub const LAN: Medium = Medium {
        bits_per_second: 100_000_000,
        overhead: Duration::from_micros(50),
        senses_carrier: true,
        rounds_per_second: 20,
        turn_bytes: 16_384,
        airtime_percent: 100,
        messages_wait: true,
    };
    /// ESP-NOW at 1 Mbit/s.
    pub const ESP_NOW: Medium = Medium {
        bits_per_second: 1_000_000,
        overhead: Duration::from_micros(840),
        turn_bytes: 1000,
        ..Medium::LAN
    };
    /// IEEE 802.15.4 at 250 kbit/s.
    pub const IEEE_802_15_4: Medium = Medium {
        bits_per_second: 250_000,
        overhead: Duration::from_micros(1088),
        turn_bytes: 300,
        ..Medium::LAN
    };
    /// A radio of 250 kbit/s with no carrier sense and no retries.
    pub const RAW: Medium =
        Medium { overhead: Duration::from_micros(544), senses_carrier: false, ..Medium::IEEE_802_15_4 };

    /// The preset for a medium that carries datagrams of this length.
    pub(super) fn carrying(bytes: u16) -> Medium {
        match bytes {
            ..=127 => Medium::IEEE_802_15_4,
            128..=250 => Medium::ESP_NOW,
            _ => Medium::LAN,
        }
    }

    pub(super) fn round(&self) -> Span {
        Span::micros((1_000_000 / u32::from(self.rounds_per_second).max(1)).into())
    }

    pub(super) fn airtime(&self, bytes: usize) -> Span {
        Span::from(self.overhead) + Span::micros((bytes as u32 * 8000 / (self.bits_per_second / 1000)).into())
    }

    pub(super) fn check(&self, keep_alive: Span) -> Result<(), Error> {
        let is_sound = self.bits_per_second >= 9600
            && self.overhead <= Duration::from_millis(50)
            && (1..=200).contains(&self.rounds_per_second)
            && self.round() <= keep_alive
            && self.turn_bytes >= 100
            && (1..=100).contains(&self.airtime_percent);
        is_sound.then_some(()).ok_or(Error::OutOfRange)
    }
}

impl Default for Medium {
    fn default() -> Self {
        Medium::LAN
    }
}
