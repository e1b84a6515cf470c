//! How one device reaches the network, as plain data.

use std::time::Duration;

use super::links::Bottleneck;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// How one device reaches the network, and how often its game calls. All of its links share this, on top of their
/// own [`Weather`](crate::Weather). It keeps datagrams in order.
///
/// ```
/// use std::time::Duration;
/// use mesh_sim::Access;
///
/// let through_a_vpn = Access::WIFI.path_bytes(1000).frame(Duration::from_millis(33));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Access {
    /// The way out, if it is narrow enough to matter.
    pub uplink: Option<Bottleneck>,
    /// The way in.
    pub downlink: Option<Bottleneck>,
    /// Whether a transfer that behaves like TCP keeps the uplink's queue full.
    pub upload: bool,
    /// The time that it adds, each way.
    pub delay: Duration,
    /// Up to this much more is added at random.
    pub jitter: Duration,
    /// The share of datagrams that is lost each way, from 0 to 1.
    pub loss: f64,
    /// Datagrams longer than this vanish, each way.
    pub path_bytes: Option<u16>,
    /// Times in which datagrams are held, each way, to be released together.
    pub stalls: Option<Pauses>,
    /// The game receives and sends only once in this time. If it is zero, it does so at once.
    pub frame: Duration,
    /// Times in which the game is frozen.
    pub hitches: Option<Pauses>,
}

/// Pauses that come at random: see [`Access::stalls()`] and [`Access::hitches()`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pauses {
    /// The least that one lasts.
    pub shortest: Duration,
    /// The most.
    pub longest: Duration,
    /// The mean time from the start of one to the start of the next.
    pub every: Duration,
}

impl Default for Access {
    fn default() -> Access {
        Access::WIRED
    }
}

impl Access {
    /// Nothing is in the way.
    pub const WIRED: Access = Access {
        uplink: None,
        downlink: None,
        upload: false,
        delay: Duration::ZERO,
        jitter: Duration::ZERO,
        loss: 0.0,
        path_bytes: None,
        stalls: None,
        frame: Duration::ZERO,
        hitches: None,
    };
    /// A busy home network: a little jitter and loss, and a stall of 0.1 to 0.8 s about every 10 s.
    pub const WIFI: Access =
        Access::WIRED.delay(ms(2)).jitter(ms(8)).loss(0.005).stalls(ms(100), ms(800), ms(10_000));
    /// 4G on the move: 25 ms, 2 Mbit/s up and 10 down behind deep queues, and a stall about every 20 s.
    pub const MOBILE: Access = Access::WIRED
        .uplink(2_000_000, 250_000)
        .downlink(10_000_000, 1_000_000)
        .delay(ms(25))
        .jitter(ms(20))
        .loss(0.002)
        .stalls(ms(200), ms(1500), ms(20_000));
    /// A geostationary link: 280 ms each way, and 1 Mbit/s up.
    pub const SATELLITE: Access =
        Access::WIRED.uplink(1_000_000, 125_000).delay(ms(280)).jitter(ms(15)).loss(0.005);
    /// 1 Mbit/s up, with half a second of queue that someone else's upload keeps full.
    pub const CONGESTED_HOME: Access =
        Access::WIRED.uplink(1_000_000, 62_500).downlink(16_000_000, 250_000).delay(ms(8)).upload();

    /// The presets, by the names that scenario files and the command use.
    #[doc(hidden)]
    pub const PRESETS: &[(&str, Access)] = &[
        ("wired", Access::WIRED),
        ("wifi", Access::WIFI),
        ("mobile", Access::MOBILE),
        ("satellite", Access::SATELLITE),
        ("congested-home", Access::CONGESTED_HOME),
    ];

    /// The preset of this name. Case, spaces, hyphens and underscores do not matter.
    pub fn named(name: &str) -> Option<Access> {
        let plain = |name: &str| name.to_lowercase().replace([' ', '-', '_'], "");
        Access::PRESETS.iter().find(|(preset, _)| plain(preset) == plain(name)).map(|&(_, access)| access)
    }

    /// With an uplink that has a drop-tail queue.
    pub const fn uplink(self, bits_per_second: u64, queue_bytes: usize) -> Access {
        Access { uplink: Some(Bottleneck { bits_per_second, queue_bytes }), ..self }
    }

    /// With such a downlink.
    pub const fn downlink(self, bits_per_second: u64, queue_bytes: usize) -> Access {
        Access { downlink: Some(Bottleneck { bits_per_second, queue_bytes }), ..self }
    }

    /// With a transfer that keeps the uplink's queue full. It needs an [uplink](Self::uplink()).
    pub const fn upload(self) -> Access {
        Access { upload: true, ..self }
    }

    /// With this delay each way.
    pub const fn delay(self, delay: Duration) -> Access {
        Access { delay, ..self }
    }

    /// With up to this much jitter.
    pub const fn jitter(self, jitter: Duration) -> Access {
        Access { jitter, ..self }
    }

    /// With this share of datagrams lost.
    pub const fn loss(self, loss: f64) -> Access {
        Access { loss, ..self }
    }

    /// Carrying no datagram longer than this.
    pub const fn path_bytes(self, bytes: u16) -> Access {
        Access { path_bytes: Some(bytes), ..self }
    }

    /// With stalls that hold datagrams and then release them.
    pub const fn stalls(self, shortest: Duration, longest: Duration, every: Duration) -> Access {
        Access { stalls: Some(Pauses { shortest, longest, every }), ..self }
    }

    /// With a game that calls once a frame.
    pub const fn frame(self, frame: Duration) -> Access {
        Access { frame, ..self }
    }

    /// With a game that freezes now and then.
    pub const fn hitches(self, shortest: Duration, longest: Duration, every: Duration) -> Access {
        Access { hitches: Some(Pauses { shortest, longest, every }), ..self }
    }

    /// What is left of it when faults end: the size of its path.
    pub(crate) fn calm(self) -> Access {
        Access { path_bytes: self.path_bytes, ..Access::WIRED }
    }
}
