//! This member's own leaving, and the absences that it announces.

use crate::base::{Error, Instant, Span};
use crate::consensus::Intent;

/// How long a leaving member waits for any more of its reliable messages and writes to arrive.
const FLUSH_FOR: Span = Span::millis(5000);
/// How long the host gets to remove a member that has asked to leave.
const REMOVAL_WITHIN: Span = Span::millis(1500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Leaving {
    /// Reliable messages and writes get until then to make the backlog less than it was.
    Flushing { until: Instant, backlog: usize },
    /// The host gets until then to remove us.
    Asking(Instant),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Absence {
    leaving: Option<Leaving>,
    /// When an absence ends, on the caller's clock, which goes on while we are stalled; and the
    /// seconds that peers are told.
    away: Option<(Instant, u16)>,
}

impl Absence {
    pub fn is_leaving(&self) -> bool {
        self.leaving.is_some()
    }

    /// Whether we may be made host.
    pub fn is_willing(&self) -> bool {
        self.leaving.is_none() && self.away.is_none()
    }

    pub fn leave(&mut self) {
        self.leaving.get_or_insert(Leaving::Flushing { until: Instant::NEVER, backlog: usize::MAX });
    }

    pub fn go_away(&mut self, wall: Instant, span: Span) -> Result<(), Error> {
        let secs = u16::try_from(span.as_micros().div_ceil(1_000_000))
            .ok()
            .filter(|&secs| secs > 0)
            .ok_or(Error::OutOfRange)?;
        // Peers count from when the number changes, so a renewal must differ from what it renews.
        let renews = self.away.is_some_and(|(_, told)| told == secs);
        self.away = Some((wall + span, if renews { secs.checked_add(1).unwrap_or(secs - 1) } else { secs }));
        Ok(())
    }

    pub fn come_back(&mut self) {
        self.away = None;
    }

    /// Ends an absence whose time is up. Returns how long one has left, if there was one.
    pub fn expire(&mut self, wall: Instant) -> Option<Span> {
        let (until, _) = self.away?;
        self.away.take_if(|_| wall >= until);
        Some(until.since(wall))
    }

    /// What our voter state says of us.
    pub fn announcement(&self) -> (Intent, u16) {
        let intent = match self.leaving {
            None => Intent::Stay,
            Some(Leaving::Flushing { .. }) => Intent::LeaveSoon,
            Some(Leaving::Asking(_)) => Intent::Leave,
        };
        (intent, self.away.map_or(0, |(_, secs)| secs))
    }

    /// Moves our leaving on, and returns when to be called again; `None` once we are to go.
    ///
    /// `backlog` counts the messages and writes that have not arrived. `wait_for_removal` caps how long we
    /// stay after asking: without a majority there is no removal, only a moment for the news to spread.
    pub fn step(
        &mut self,
        now: Instant,
        backlog: usize,
        alone: bool,
        wait_for_removal: Option<Span>,
    ) -> Option<Instant> {
        match &mut self.leaving {
            None => Some(Instant::NEVER),
            Some(Leaving::Flushing { until, backlog: before }) => {
                if backlog < *before && backlog > 0 {
                    (*until, *before) = (now + FLUSH_FOR, backlog);
                } else if backlog == 0 || now >= *until {
                    self.leaving = Some(Leaving::Asking(now + REMOVAL_WITHIN));
                }
                // Acknowledgements set off no timer, so the backlog is looked at again soon.
                Some(now + Span::millis(if backlog == 0 { 0 } else { 5 }))
            }
            Some(Leaving::Asking(until)) if now >= *until || alone => None,
            Some(Leaving::Asking(until)) => {
                *until = wait_for_removal.map_or(*until, |cap| (*until).min(now + cap));
                Some(*until)
            }
        }
    }
}
