//! Getting into a world and out of it.

use super::WorldClient;
use super::character::Character;
use super::state::{Ending, Phase, Reports, State};
use crate::base::{Address, Error, Instant, Span};
use crate::join::{CALL_CONTACT_FOR, DECIDE_WITHIN, JoinFailure, Joiner};
use crate::ledger::LeaveReason;
use crate::link::{LinkId, Newest, Notice};
use crate::motion::Lateness;
use crate::route::{Errand, Over, Router, Topology};
use crate::wire::{Kind, Packet};
use crate::world::frames::{Enter, Terms, Verdict};

/// How long a leaving client waits for its reliable messages to arrive.
const FLUSH_FOR: Span = Span::millis(3000);

impl State<'_> {
    /// Returns when to look again, or how this membership or attempt ends.
    pub(super) fn tend_membership(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
    ) -> Result<Instant, Ending> {
        if let Some(ending) = self.doom.take() {
            return Err(ending);
        }
        if self.phase == Phase::Calling {
            // A server with no link to spare says that it is busy.
            let name = |reason| Err(if reason == JoinFailure::TimedOut { JoinFailure::Full } else { reason });
            let Some(server) = Joiner::answered_call(now, router).map_err(name)? else {
                return Ok(now + Span::millis(100));
            };
            self.server = router.hold(now, server, None, Instant::NEVER, false);
            router.topology = Topology::Spoke(self.server);
            (self.phase, self.enter) = (Phase::Entering(now + DECIDE_WITHIN * 2), Notice::Owed);
        }
        let Some(server) = self.server else { return Ok(Instant::NEVER) };
        router.channels.agree(&self.limits);
        let silent_since = router.link(server).silent_since().unwrap_or(Instant::NEVER);
        let (deadline, ending) = match self.phase {
            Phase::Entering(_) if silent_since <= now => (now, Err(JoinFailure::NoAnswer)),
            Phase::Entering(until) => (until, Err(JoinFailure::TimedOut)),
            Phase::Leaving(until) => {
                let waiting = |link| router.link(link).is_responsive() && router.channels.backlog(link) > 0;
                // Acknowledgements do not prompt this, so it is looked at again soon.
                let flushing = now < until && router.ids().any(waiting);
                (if flushing { now + Span::millis(5) } else { now }, Ok(LeaveReason::Left))
            }
            _ => (silent_since + router.timing.drop_after, Ok(LeaveReason::Dropped)),
        };
        if now < deadline { Ok(deadline) } else { Err(ending) }
    }

    /// Closes every link and goes idle.
    pub(super) fn end(&mut self, now: Instant, router: &mut Router<'_>, ending: Ending) {
        if !matches!(ending, Ok(LeaveReason::Kicked) | Err(JoinFailure::Rejected)) {
            self.text.set(0, &[]);
        }
        (self.phase, self.server, self.limits) = (Phase::Idle, None, self.capacity);
        (self.reports.ending, self.reports.pending) = (Some(ending), true);
        (self.character, self.lateness) = (Character::default(), Lateness::default());
        self.status_newest = Newest::default();
        self.groups.clear();
        self.views.fill(Default::default());
        (0..self.contacts.len()).for_each(|at| self.clear_contact(at));
        self.contacts.fill(Default::default());
        #[cfg(feature = "mixed-phase")]
        self.uplink.reset();

        router.calls.retain(&|_| false);
        router.channels.agree(&self.capacity);
        router.ids().for_each(|link| router.close(now, link));
    }

    pub(super) fn write_enter(&mut self, packet: &mut Packet<'_>) {
        #[cfg(feature = "mixed-phase")]
        let mixes = self.uplink.is_open();
        #[cfg(not(feature = "mixed-phase"))]
        let mixes = false;
        if packet.put(Kind::ENTER, &Enter { terms: Terms::of(&self.capacity), mixes, data: self.text.get(0) })
        {
            self.enter.sent(packet);
        } else if packet.len() == 0 {
            self.doom = Some(Err(JoinFailure::TooLarge));
            self.prompt();
        }
    }

    pub(super) fn on_verdict(&mut self, over: &Over<'_>, verdict: Verdict<'_>) -> Option<()> {
        let text = match (verdict, self.is_member()) {
            // An admission that the network delayed must not undo the kick that followed it.
            _ if self.doom.is_some() => return Some(()),
            (Verdict::Admitted { terms, now, welcome }, false) => {
                self.limits = terms.applied_to(&self.capacity)?;
                self.clock.start(self.wall, now, over.rtt.smoothed() / 2);
                (self.phase, self.enter) = (Phase::Member, Notice::Known);
                self.reports = Reports { pending: true, joined: true, ..Reports::default() };
                welcome
            }
            (Verdict::Refused(reason, data), false) => {
                self.doom = Some(Err(reason));
                data
            }
            (Verdict::Refused(JoinFailure::Closed, _), true) => {
                self.doom = Some(Ok(LeaveReason::Closed));
                &[]
            }
            (Verdict::Kicked(data), member) => {
                self.doom = Some(if member { Ok(LeaveReason::Kicked) } else { Err(JoinFailure::Rejected) });
                data
            }
            _ => return Some(()),
        };
        self.text.set(0, text);
        self.prompt();
        Some(())
    }
}

impl WorldClient<'_> {
    pub(super) fn server(&self) -> Result<LinkId, Error> {
        self.engine.state.server.filter(|_| self.engine.state.is_member()).ok_or(Error::NotInSession)
    }

    /// Joins the world whose server is at `address`. The server's game sees `data`. This ends in
    /// [`Joined`](super::ClientEvent::Joined) or [`JoinFailed`](super::ClientEvent::JoinFailed).
    ///
    /// # Errors
    /// [`Error::AlreadyInSession`] unless the client is idle and its last ending has been read; or
    /// [`Error::TooLarge`] beyond `profile_bytes`.
    pub fn join(&mut self, address: impl Into<Address>, data: &[u8]) -> Result<(), Error> {
        if !self.is_idle() || self.engine.state.reports.ending.is_some() {
            return Err(Error::AlreadyInSession);
        }
        Error::check_len(data.len(), self.limits().profile_bytes.into())?;
        self.engine.router.call(self.engine.now(), address.into(), Errand::Contact, CALL_CONTACT_FOR)?;
        let (state, router) = (&mut self.engine.state, &mut self.engine.router);
        router.ids().for_each(|link| router.channels.clear_inbound(link));
        state.text.set(0, data);
        state.former_mates.fill(None);
        state.phase = Phase::Calling;
        state.prompt();
        Ok(())
    }

    /// Leaves the world, or gives up joining it. Reliable messages first get up to 3 s to arrive. Keep
    /// driving the client until it is [idle](Self::is_idle) and sleeps.
    pub fn leave(&mut self) {
        let (now, state) = (self.engine.now(), &mut self.engine.state);
        match state.phase {
            Phase::Idle | Phase::Leaving(_) => return,
            Phase::Member => state.phase = Phase::Leaving(now + FLUSH_FOR),
            Phase::Calling | Phase::Entering(_) => state.doom = Some(Err(JoinFailure::Cancelled)),
        }
        state.prompt();
        self.engine.tend();
    }
}
