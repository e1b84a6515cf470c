//! Whether a peer is responsive: each end hears the other.
//!
//! Every packet says whether its sender hears its receiver, so a link that is cut in one direction
//! is noticed at both ends. A silence that has ended teaches how long that peer can be silent and alive.

#[cfg(test)]
mod tests;
mod timing;

pub(crate) use timing::Timeouts;
pub use timing::Timing;

use crate::base::{Instant, Span, Stamp};
use crate::link::Rtt;
use crate::wire::Flags;

/// No silence earns a peer more than this many times `suspect_after`, and a longer one earns it nothing.
const MAX_STRETCH: u32 = 4;
/// What a peer has earned shrinks by one part in this many of the time that passes: a second in about two minutes.
const FORGETS_IN: u32 = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) enum Health {
    #[default]
    Unresponsive,
    Relayed,
    Direct,
}

#[derive(Clone, Debug)]
pub(crate) struct Liveness {
    heard_at: Instant,
    heard_direct_at: Instant,
    sent_at: Stamp,
    probed_at: Stamp,
    /// What the peer's newest packet said about hearing us.
    theirs: Flags,
    /// What our packets say, as of the last [`Self::update`].
    pub ours: Flags,
    /// Whether any sealed packet has arrived. Until one has, the peer may not know of the link.
    proven: bool,
    /// The wait, in microseconds, that earlier silences have earned the peer.
    learnt: u32,
    pub health: Health,
    /// When `health` last changed.
    pub since: Instant,
}

impl Liveness {
    /// A handshake has just made a round trip.
    pub fn new(now: Instant, direct: bool) -> Self {
        let flags = Flags::HEARS.with(Flags::HEARS_DIRECT, direct);
        Liveness {
            heard_at: now,
            heard_direct_at: if direct { now } else { Instant::ZERO },
            sent_at: Stamp::of(now),
            probed_at: Stamp::of(now - Span::millis(60_000)),
            theirs: flags,
            ours: flags,
            proven: false,
            learnt: 0,
            health: if direct { Health::Direct } else { Health::Relayed },
            since: now,
        }
    }

    /// `flags` is `None` for a packet that a later one overtook.
    pub fn on_packet(&mut self, now: Instant, timing: &Timeouts, direct: bool, flags: Option<Flags>) {
        let silence = now.since(self.heard_at);
        self.learnt = self.learnt.saturating_sub(silence.as_micros_u32() / FORGETS_IN);
        // A silence that ends by another path only shows that the first path broke.
        let is_same_path = direct == (self.heard_direct_at == self.heard_at);
        if is_same_path && silence >= timing.suspect_after && silence <= timing.suspect_after * MAX_STRETCH {
            self.learnt =
                self.learnt.max((silence * 2).min(timing.suspect_after * MAX_STRETCH).as_micros_u32());
        }
        (self.heard_at, self.proven) = (now, true);
        if direct {
            self.heard_direct_at = now;
        }
        self.theirs = flags.unwrap_or(self.theirs);
    }

    /// Takes the peer's word from a packet that is no sign of a path. It has overtaken those that are.
    pub fn on_flags(&mut self, flags: Flags) {
        self.theirs = flags;
    }

    /// The platform says that the direct path is gone, so there is no need to wait for silence.
    pub fn on_unreachable(&mut self) {
        if self.heard_direct_at == self.heard_at {
            self.heard_at = Instant::ZERO;
        }
        self.heard_direct_at = Instant::ZERO;
    }

    /// Whether the handshake is still all that says that the peer is responsive.
    pub fn is_new(&self) -> bool {
        !self.proven && self.health != Health::Unresponsive
    }

    /// Whether any sealed packet has arrived.
    #[cfg(feature = "identity")]
    pub fn is_proven(&self) -> bool {
        self.proven
    }

    /// Whether the direct path has lately shown that it works.
    pub fn has_heard_directly(&self, now: Instant, timing: &Timeouts) -> bool {
        now < self.heard_direct_at + timing.probe_after
    }

    pub fn on_sent(&mut self, now: Instant, was_probe: bool) {
        self.sent_at = Stamp::of(now);
        if was_probe {
            self.probed_at = Stamp::of(now);
        }
    }

    /// How long the peer may be silent. This leaves time for a few probes to be answered, however far away it is.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn patience(&self, timing: &Timeouts, rtt: &Rtt) -> Span {
        timing.suspect_after.max(timing.probe_after + rtt.thrice()).max(Span::micros(self.learnt.into()))
    }

    /// When an unresponsive peer became so, or would have without the patience that it had earned.
    #[cfg(feature = "world")]
    pub fn silent_since(&self, timing: &Timeouts) -> Instant {
        let heard_at = Some(self.heard_at).filter(|&at| at != Instant::ZERO);
        heard_at.map_or(self.since, |at| self.since.min(at + timing.suspect_after))
    }

    /// A quick and cautious answer to whether [`Self::update`] would leave a direct path as it is.
    #[inline(always)]
    pub fn stays_direct(&self, now: Instant, timing: &Timeouts) -> bool {
        self.health == Health::Direct
            && self.theirs.has(Flags::HEARS)
            && self.theirs.has(Flags::HEARS_DIRECT)
            && now.since(self.heard_direct_at) < timing.suspect_after
    }

    /// Brings `health` up to date; true if it changed.
    pub fn update(&mut self, now: Instant, timing: &Timeouts, rtt: &Rtt) -> bool {
        let patience = self.patience(timing, rtt);
        self.ours = Flags::NONE
            .with(Flags::HEARS, now.since(self.heard_at) < patience)
            .with(Flags::HEARS_DIRECT, now.since(self.heard_direct_at) < patience);
        let mutual = |flag| self.ours.has(flag) && self.theirs.has(flag);
        let health = match (mutual(Flags::HEARS), mutual(Flags::HEARS_DIRECT)) {
            (false, _) => Health::Unresponsive,
            (true, false) => Health::Relayed,
            (true, true) => Health::Direct,
        };
        let changed = health != self.health;
        if changed {
            (self.health, self.since) = (health, now);
        }
        changed
    }

    /// When the peer should next be asked for a sign of life.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn probe_at(&self, now: Instant, timing: &Timeouts, rtt: &Rtt) -> Instant {
        if self.health == Health::Unresponsive {
            let hopeful = now.since(self.since) < timing.suspect_after;
            self.probed_at.after(timing.probe_every * if hopeful { 1 } else { 4 }, now)
        } else if self.proven {
            (self.heard_at + timing.probe_after).max(self.probed_at.after(timing.probe_every, now))
        } else {
            self.probed_at.after(rtt.timeout(), now)
        }
    }

    pub fn keep_alive_at(&self, now: Instant, timing: &Timeouts) -> Instant {
        self.sent_at.after(timing.keep_alive, now)
    }

    /// When a packet is due or `health` changes, if nothing more is sent or heard.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn next_deadline(&self, now: Instant, timing: &Timeouts, rtt: &Rtt) -> Instant {
        self.keep_alive_at(now, timing).min(self.probe_at(now, timing, rtt)).min(self.expires_at(timing, rtt))
    }

    /// When `health` would change if nothing more were heard.
    pub fn expires_at(&self, timing: &Timeouts, rtt: &Rtt) -> Instant {
        let heard_at = if self.ours.has(Flags::HEARS_DIRECT) {
            self.heard_direct_at
        } else if self.ours.has(Flags::HEARS) {
            self.heard_at
        } else {
            Instant::NEVER
        };
        heard_at + self.patience(timing, rtt)
    }
}
