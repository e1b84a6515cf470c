//! Getting into a world and out of it.

use crate::base::{
    Address, Arena, ByteColumn, GameLimits, Instant, Limits, PeerId, Secret, SessionTime, Span,
};
use crate::ledger::LeaveReason;
use crate::link::{AckReport, Delivery, LinkId};
use crate::membership::{CALL_CONTACT_FOR, DECIDE_WITHIN, Ending, JoinFailure, Joiner};
use crate::route::{CallPurpose, Router};
use crate::wire::{Kind, Packet};
use crate::world::frames::{ClientLimits, Enter, Verdict, with_game};

/// How long a leaving client waits for its reliable messages to arrive.
const FLUSH_FOR: Span = Span::millis(3000);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    Calling,
    /// The server has until then to decide.
    Entering(Instant),
    Member,
    /// Reliable messages have until then to arrive.
    Leaving(Instant),
    /// The server has until then to acknowledge our goodbye. A Close alone may be lost among many others.
    Parting(Instant),
}

/// Whether a member may change server, and whether it is doing so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Roams {
    Never,
    Sometimes,
    Now,
}

#[derive(Default)]
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Login<'m> {
    key: Secret,
    phase: Phase,
    server: Option<LinkId>,
    /// Our own limits, and those in force.
    capacity: Limits,
    limits: Limits,
    /// Our request, and at the end our goodbye.
    enter: Delivery,
    /// An ending that has yet to take effect.
    ending: Option<Ending>,
    /// Where the server that we asked has sent us instead.
    redirect: Option<Address>,
    /// Our request, and then whatever the server's game last said.
    text: ByteColumn<'m>,
    /// The identity that the server must have.
    #[cfg(feature = "identity")]
    insisted: Option<crate::base::PublicIdentity>,
}

impl<'m> Login<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        ByteColumn::memory(1, limits.profile_bytes as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, key: Secret) -> Self {
        let text = ByteColumn::new(arena, 1, limits.profile_bytes.into());
        Login { key, capacity: *limits, limits: *limits, text, ..Login::default() }
    }

    /// What we hold towards any server.
    pub fn key(&self) -> Secret {
        self.key.clone()
    }

    pub fn is_idle(&self) -> bool {
        self.phase == Phase::Idle
    }

    pub fn is_calling(&self) -> bool {
        self.phase == Phase::Calling
    }

    pub fn is_member(&self) -> bool {
        matches!(self.phase, Phase::Member | Phase::Leaving(_) | Phase::Parting(_))
    }

    pub fn is_ending(&self) -> bool {
        self.ending.is_some()
    }

    pub fn is_leaving(&self) -> bool {
        matches!(self.phase, Phase::Leaving(_) | Phase::Parting(_))
    }

    /// A member has none while it is between two.
    pub fn server(&self) -> Option<LinkId> {
        self.server
    }

    pub fn set_server(&mut self, server: Option<LinkId>, router: &mut Router<'_>) {
        self.server = server;
        router.set_hub(server);
    }

    /// Whether a peer has the identity that a server must have, if any.
    #[cfg_attr(not(feature = "identity"), allow(unused_variables))]
    pub fn trusts(&self, server: PeerId, router: &Router<'_>) -> bool {
        #[cfg(feature = "identity")]
        if self.insisted.is_some() {
            return self.insisted == router.identity_of(server);
        }
        true
    }

    pub fn on_redirect(&mut self, address: Address) {
        self.redirect = Some(address).filter(|_| matches!(self.phase, Phase::Entering(_)));
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// What the server's game said with its last verdict.
    pub fn text(&self) -> &[u8] {
        self.text.get(0)
    }

    /// The same, unless a kick has taken the place of the welcome.
    pub fn welcome(&self) -> &[u8] {
        if self.is_member() && self.ending.is_none() { self.text() } else { &[] }
    }

    #[cfg(feature = "identity")]
    pub fn insist_on(&mut self, server: Option<crate::base::PublicIdentity>) {
        self.insisted = server;
    }

    pub fn start(&mut self, data: &[u8]) {
        self.text.set(0, data);
        self.phase = Phase::Calling;
    }

    pub fn leave(&mut self, now: Instant) {
        match self.phase {
            Phase::Idle | Phase::Leaving(_) | Phase::Parting(_) => {}
            Phase::Member => self.phase = Phase::Leaving(now + FLUSH_FOR),
            Phase::Calling | Phase::Entering(_) => self.ending = Some(Err(JoinFailure::Cancelled)),
        }
    }

    /// A member that `can_roam` goes on without.
    pub fn on_server_closed(&mut self, can_roam: bool) {
        if can_roam && self.ending.is_none() && matches!(self.phase, Phase::Member | Phase::Leaving(_)) {
            self.server = None;
            return;
        }
        self.ending.get_or_insert(match self.phase {
            Phase::Parting(_) => Ok(LeaveReason::Left),
            _ if self.is_member() => Ok(LeaveReason::Dropped),
            _ => Err(JoinFailure::NoAnswer),
        });
    }

    pub fn end(&mut self, ending: Ending) {
        self.ending.get_or_insert(ending);
    }

    /// Returns when to be called again, or how this membership or attempt has ended. Then it is idle.
    pub fn step(&mut self, now: Instant, roaming: Roams, router: &mut Router<'_>) -> Result<Instant, Ending> {
        self.ending.take().map_or_else(|| self.advance(now, roaming, router), Err).inspect_err(|ending| {
            debug!("out of the world: {:?}", ending);
            if !matches!(ending, Ok(LeaveReason::Kicked) | Err(JoinFailure::Rejected)) {
                self.text.set(0, &[]);
            }
            (self.phase, self.server, self.limits) = (Phase::Idle, None, self.capacity);
            self.redirect = None;
            router.close_all(now, &self.capacity);
        })
    }

    fn advance(&mut self, now: Instant, roaming: Roams, router: &mut Router<'_>) -> Result<Instant, Ending> {
        if let Some((address, server)) = self.redirect.take().zip(self.server) {
            let address = address.as_told_by(router.link(server).address);
            router.close_all(now, &self.capacity);
            self.set_server(None, router);
            self.phase = Phase::Calling;
            router
                .call(now, address, CallPurpose::Contact, CALL_CONTACT_FOR)
                .map_err(|_| Err(JoinFailure::NoAnswer))?;
        }
        if self.phase == Phase::Calling {
            // A server with no link to spare says that it is busy.
            let name = |reason| Err(if reason == JoinFailure::TimedOut { JoinFailure::Full } else { reason });
            let Some(server) = Joiner::answered_call(now, router).map_err(name)? else {
                return Ok(now + Span::millis(100));
            };
            if !self.trusts(server, router) {
                return Err(Err(JoinFailure::WrongIdentity));
            }
            self.set_server(router.hold(now, server, None, Instant::NEVER, false), router);
            (self.phase, self.enter) = (Phase::Entering(now + DECIDE_WITHIN * 2), Delivery::Pending);
        }
        let Some(server) = self.server else {
            self.is_member().then(|| router.set_hub(None));
            return match self.phase {
                Phase::Leaving(until) | Phase::Parting(until) if now >= until => Err(Ok(LeaveReason::Left)),
                Phase::Leaving(until) | Phase::Parting(until) => Ok(until),
                _ => Ok(Instant::NEVER),
            };
        };
        router.channels.agree(&self.limits);
        let silent_since = router.link(server).silent_since(&router.timing).unwrap_or(Instant::NEVER);
        let (deadline, ending) = match self.phase {
            Phase::Entering(_) if silent_since <= now => (now, Err(JoinFailure::NoAnswer)),
            Phase::Entering(until) => (until, Err(JoinFailure::TimedOut)),
            Phase::Leaving(until) => {
                let waiting = |link| router.link(link).is_responsive() && router.channels.backlog(link) > 0;
                if now >= until || !(router.ids().any(waiting) || roaming == Roams::Now) {
                    (self.phase, self.enter) = (Phase::Parting(until), Delivery::Pending);
                    router.wake(now, server);
                }
                // Acknowledgements set off no timer, so this is looked at again soon.
                (now + Span::millis(5), Ok(LeaveReason::Left))
            }
            Phase::Parting(_) if self.enter == Delivery::Acked || silent_since <= now => {
                (now, Ok(LeaveReason::Left))
            }
            Phase::Parting(until) => (until.min(now + Span::millis(5)), Ok(LeaveReason::Left)),
            _ if roaming != Roams::Never => return Ok(Instant::NEVER),
            _ => (silent_since + router.timing.drop_after, Ok(LeaveReason::Dropped)),
        };
        if now < deadline { Ok(deadline) } else { Err(ending) }
    }

    pub fn on_acks(&mut self, acks: &AckReport) {
        self.enter.on_acks(acks);
    }

    /// Writes our request if it is due. One that can never fit ends the attempt.
    pub fn write(&mut self, mixes: bool, packet: &mut Packet<'_>) {
        if matches!(self.phase, Phase::Parting(_))
            && self.enter == Delivery::Pending
            && packet.frame(Kind::GOODBYE, 0).is_some()
        {
            self.enter.sent(packet);
        }
        let due = matches!(self.phase, Phase::Entering(_))
            && self.ending.is_none()
            && self.enter == Delivery::Pending;
        if due
            && packet.put_trailed(
                Kind::ENTER,
                &Enter { capacity: ClientLimits::of(&self.capacity), mixes, data: self.text() },
                self.capacity.game_if_any(),
            )
        {
            self.enter.sent(packet);
        } else if due && packet.is_blank() {
            self.ending = Some(Err(JoinFailure::TooLarge));
        }
    }

    /// Takes the server's verdict, and gives the server's time if it admits us. `None` if it is malformed.
    pub fn on_verdict(&mut self, verdict: Verdict<'_>, game: GameLimits) -> Option<Option<SessionTime>> {
        let (ending, text) = match (verdict, self.is_member()) {
            // An admission that the network delayed must not undo the kick that followed it.
            _ if self.ending.is_some() => return Some(None),
            (Verdict::Admitted { granted, now, welcome }, false) => {
                (self.limits, self.phase, self.enter) = (
                    with_game(granted.applied_to(&self.capacity)?, &self.capacity, game)?,
                    Phase::Member,
                    Delivery::Acked,
                );
                self.text.set(0, welcome);
                return Some(Some(now));
            }
            (Verdict::Refused(reason, data), false) => (Err(reason), data),
            (Verdict::Refused(JoinFailure::Closed, _), true) => (Ok(LeaveReason::Closed), &[][..]),
            (Verdict::Kicked(data), true) => (Ok(LeaveReason::Kicked), data),
            (Verdict::Kicked(data), false) => (Err(JoinFailure::Rejected), data),
            _ => return Some(None),
        };
        self.ending = Some(ending);
        self.text.set(0, text);
        Some(None)
    }
}
