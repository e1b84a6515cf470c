//! How patient a member is with silence.

use core::time::Duration;

use crate::base::{Error, Span};

/// How patient a member is with silence. Everyone in a session should use the same values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Timing {
    /// An empty datagram goes to a peer after this long with nothing sent to it.
    pub keep_alive: Duration,
    /// A peer is probed after this long with nothing heard from it.
    pub probe_after: Duration,
    /// The time between probes.
    pub probe_every: Duration,
    /// A peer that is silent for this long is unresponsive: it loses the host role and its turns,
    /// and nobody waits for it. A long round trip stretches this. So do the peer's earlier silences that
    /// ended, up to four times, for a few minutes: see [`PeerStats::patience`](crate::PeerStats::patience).
    pub suspect_after: Duration,
    /// A member that is unresponsive for this long loses its seat.
    pub drop_after: Duration,
    /// How long a member that was dropped is still looked for.
    pub search_for: Duration,
}

impl Timing {
    /// Wired networks and the internet: a silent host is replaced in about 0.6 s.
    pub const DEFAULT: Timing = Timing::of(200, 250, 50, 500, 10_000);
    /// Wi-Fi, whose scans and retries cause gaps of a few hundred milliseconds.
    pub const WIFI: Timing = Timing::of(250, 300, 50, 750, 10_000);
    /// Battery power: an idle link carries one datagram each way every two seconds.
    pub const LOW_POWER: Timing = Timing::of(2000, 2500, 250, 5000, 30_000);

    pub(crate) const fn of(keep_alive: u64, probe_after: u64, every: u64, suspect: u64, drop: u64) -> Timing {
        Timing {
            keep_alive: Duration::from_millis(keep_alive),
            probe_after: Duration::from_millis(probe_after),
            probe_every: Duration::from_millis(every),
            suspect_after: Duration::from_millis(suspect),
            drop_after: Duration::from_millis(drop),
            search_for: Duration::from_secs(3600),
        }
    }

    pub(crate) fn timeouts(&self) -> Result<Timeouts, Error> {
        let timeouts = Timeouts {
            keep_alive: self.keep_alive.into(),
            probe_after: self.probe_after.into(),
            probe_every: self.probe_every.into(),
            suspect_after: self.suspect_after.into(),
            drop_after: self.drop_after.into(),
            search_for: self.search_for.into(),
        };
        let ordered = Span::ZERO < timeouts.probe_every
            && timeouts.probe_every <= timeouts.keep_alive
            && timeouts.keep_alive <= timeouts.probe_after
            && timeouts.probe_after < timeouts.suspect_after
            && timeouts.suspect_after < timeouts.drop_after;
        if ordered { Ok(timeouts) } else { Err(Error::BadTiming) }
    }
}

impl Default for Timing {
    fn default() -> Self {
        Timing::DEFAULT
    }
}

/// [`Timing`], checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeouts {
    pub keep_alive: Span,
    pub probe_after: Span,
    pub probe_every: Span,
    pub suspect_after: Span,
    pub drop_after: Span,
    pub search_for: Span,
}
