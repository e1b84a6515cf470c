//! What a scenario's nodes can broadcast on.

use mesh_proto::Medium;

use crate::Radio;

/// What a scenario's nodes [broadcast](mesh_proto::Session::use_broadcast) on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SharedMedium {
    /// The scenario's network as it is, with no airtime.
    Lan,
    /// The same, carrying only 100 bytes.
    Narrow,
    /// [`Radio::ESP_NOW`].
    EspNow,
    /// [`Radio::IEEE_802_15_4`].
    Ieee802154,
    /// [`Radio::RAW`].
    Raw,
}

impl SharedMedium {
    pub(super) fn radio(self) -> Option<Radio> {
        match self {
            SharedMedium::Lan | SharedMedium::Narrow => None,
            SharedMedium::EspNow => Some(Radio::ESP_NOW),
            SharedMedium::Ieee802154 => Some(Radio::IEEE_802_15_4),
            SharedMedium::Raw => Some(Radio::RAW),
        }
    }

    pub(super) fn bytes(self) -> u16 {
        self.radio().map_or(if self == SharedMedium::Lan { 1200 } else { 100 }, |radio| radio.payload_bytes)
    }

    pub(super) fn preset(self) -> Medium {
        match self {
            SharedMedium::Lan | SharedMedium::Narrow => Medium::LAN,
            SharedMedium::EspNow => Medium::ESP_NOW,
            SharedMedium::Ieee802154 => Medium::IEEE_802_15_4,
            SharedMedium::Raw => Medium::RAW,
        }
    }
}
