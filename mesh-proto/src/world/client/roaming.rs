//! Going from one server of a world to another: when ours says so, or when it is gone.
//!
//! There are at most three: the `former`, whose last messages are read first; ours; and the `next`, which is asked to resume.

use super::login::{Login, Roams};
use crate::base::{Address, Instant, PeerId, Span};
use crate::ledger::LeaveReason;
use crate::link::{AckReport, Delivery, LatestPacket, LinkId};
use crate::membership::Ending;
use crate::route::{CallPurpose, Progress as Call, Router};
use crate::wire::{Kind, Packet};
use crate::world::frames::{Guide, Order, Progress, Resume};

/// How long an address is called for, the server there may take to answer once linked, and the pause before the next is tried.
const CALL_FOR: Span = Span::millis(1200);
const ANSWER_WITHIN: Span = Span::millis(3000);
const PAUSE: Span = Span::millis(200);
/// How long a former server that has not finished may stay unresponsive.
const FORMER_FOR: Span = Span::millis(2500);
/// The search ends once no server has answered for this many times `drop_after`.
const PATIENCE: u32 = 6;
const LOOK_EVERY: Span = Span::millis(50);

#[derive(Clone, Copy, Debug)]
struct Next {
    address: Address,
    /// The handover that it is for, if any.
    attempt: Option<u32>,
    link: Option<LinkId>,
    resume: Delivery,
    answer: Option<Order>,
    answer_in: LatestPacket,
    answer_by: Instant,
    /// Once it has let us in: whether messages may have been lost.
    admitted: Option<bool>,
    is_closed: bool,
}

#[derive(Clone, Copy, Debug)]
struct Former {
    peer: PeerId,
    link: LinkId,
    is_done: bool,
}

/// What the rest of the client must act on.
#[derive(Default)]
pub(super) struct Outcome {
    pub has_new_server: bool,
    pub has_lost_messages: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Roaming {
    /// Our server's last word; `None` in a world that has only one.
    guide: Option<Guide>,
    guide_in: LatestPacket,
    /// Where that server is or was.
    home: Option<Address>,
    former: Option<Former>,
    next: Option<Next>,
    /// The handover under which our messages have ceased to go to our server.
    switched: Option<u32>,
    progress: Option<Progress>,
    progress_delivery: Delivery,
    has_lost_messages: bool,
    /// Tells our server that the former one went before we had all of its messages, which only we can know.
    loss_delivery: Delivery,
    /// While we look for a server: when any last answered. Then when the next is called, and which that is.
    heard_at: Option<Instant>,
    call_at: Instant,
    turn: u8,
}

impl Roaming {
    pub fn is_possible(&self) -> bool {
        self.guide.is_some()
    }

    pub fn roams(&self) -> Roams {
        match (self.guide, self.switched) {
            (None, _) => Roams::Never,
            (_, None) => Roams::Sometimes,
            _ => Roams::Now,
        }
    }

    pub fn is_calling(&self) -> bool {
        self.next.is_some_and(|it| it.link.is_none())
    }

    pub fn is_switching(&self) -> bool {
        self.switched.is_some()
    }

    pub fn is_next(&self, link: LinkId) -> bool {
        self.next.is_some_and(|it| it.link == Some(link))
    }

    pub fn former(&self) -> Option<LinkId> {
        self.former.map(|it| it.link)
    }

    /// Whether our last server has sent all that it had, so that the next one's messages may now follow.
    pub fn is_former_done(&self) -> bool {
        self.former.is_some_and(|it| it.is_done) && !self.has_lost_messages
    }

    /// The link whose messages the game is to read, given our server's. All that the last has sent comes first, and nothing
    /// comes after a gap until the game has been told of that.
    pub fn inbound(&self, server: Option<LinkId>) -> Option<LinkId> {
        self.former().or(server).filter(|_| !self.has_lost_messages)
    }

    /// The link that messages for the world take, given our server's.
    pub fn outbound(&self, server: Option<LinkId>) -> Option<LinkId> {
        match self.switched {
            None => server,
            attempt => self.next.filter(|it| it.attempt == attempt && !it.is_closed)?.link,
        }
    }

    /// Takes our server's word. True if it has now sent all that we see.
    pub fn on_guide(&mut self, number: u64, guide: Guide) -> bool {
        let is_member = guide.order != Order::Done;
        let guide =
            if is_member { Some(guide) } else { self.guide.map(|it| Guide { order: Order::Done, ..it }) };
        self.guide_in.take(number).then(|| self.guide = guide).is_some()
            && is_member
            && guide.is_some_and(|it| it.is_complete)
    }

    /// Takes another server's.
    pub fn on_order(&mut self, link: LinkId, number: u64, order: Order) {
        if let Some(next) = self.next.as_mut().filter(|it| it.link == Some(link)) {
            next.answer_in.take(number).then(|| next.answer = Some(order));
        } else if let Some(former) = self.former.as_mut().filter(|it| it.link == link) {
            former.is_done |= order == Order::Done;
        }
    }

    pub fn on_resumed(&mut self, has_lost_messages: bool) {
        self.next.iter_mut().for_each(|it| it.admitted = Some(has_lost_messages));
    }

    /// A link's connection has ended, or another has taken its place.
    pub fn on_reset(&mut self, link: LinkId, is_open: bool) {
        self.next.iter_mut().filter(|it| it.link == Some(link)).for_each(|it| it.is_closed = true);
        self.former.is_some_and(|it| it.link == link && (is_open || !it.is_done)).then(|| self.lose_former());
    }

    fn lose_former(&mut self) {
        (self.former, self.has_lost_messages, self.loss_delivery) = (None, true, Delivery::Pending);
    }

    pub fn on_acks(&mut self, link: LinkId, is_server: bool, acks: &AckReport) {
        if is_server {
            self.progress_delivery.on_acks(acks);
            self.loss_delivery.on_acks(acks);
        }
        self.next.iter_mut().filter(|it| it.link == Some(link)).for_each(|it| it.resume.on_acks(acks));
    }

    pub fn write(&mut self, link: LinkId, is_server: bool, packet: &mut Packet<'_>) {
        if let Some(progress) =
            self.progress.filter(|_| is_server && self.progress_delivery == Delivery::Pending)
        {
            packet.put(Kind::SWITCHED, &progress).then(|| self.progress_delivery.sent(packet));
        }
        let delivery = match self.next.as_mut().filter(|it| it.link == Some(link)) {
            Some(next) => Some(&mut next.resume),
            // A server that is handing us over may no longer listen.
            None => (is_server && self.switched.is_none()).then_some(&mut self.loss_delivery),
        };
        if let Some((delivery @ Delivery::Pending, guide)) = delivery.zip(self.guide) {
            let resume = Resume { stay: guide.stay, has_lost_messages: is_server || self.has_lost_messages };
            packet.put(Kind::RESUME, &resume).then(|| delivery.sent(packet));
        }
    }

    /// Lets go of the former server once the game has read all of its messages; true if it does.
    pub fn finish_former(&mut self, now: Instant, router: &mut Router<'_>) -> bool {
        let former = self.former.take_if(|it| it.is_done && !router.channels.is_readable(it.link));
        former.map(|it| router.close(now, it.link)).is_some()
    }

    fn call(&mut self, now: Instant, address: Address, attempt: Option<u32>, router: &mut Router<'_>) {
        self.hang_up(now, router);
        let (link, answer, admitted, answer_in) = Default::default();
        let (resume, answer_by) = (Delivery::Pending, now + CALL_FOR + ANSWER_WITHIN);
        let next =
            Next { address, attempt, link, resume, answer, answer_in, answer_by, admitted, is_closed: false };
        self.next = router.call(now, address, CallPurpose::Contact, CALL_FOR).ok().map(|()| next);
    }

    fn hang_up(&mut self, now: Instant, router: &mut Router<'_>) {
        if let Some(next) = self.next.take() {
            self.has_lost_messages |= next.attempt.is_some() && next.attempt == self.switched;
            next.link.into_iter().for_each(|link| router.close(now, link));
            self.call_at = now + PAUSE;
        }
        router.calls.retain(&|_| false);
    }

    fn report(
        &mut self,
        now: Instant,
        (attempt, has_switched): (u32, bool),
        server: LinkId,
        router: &mut Router<'_>,
    ) {
        if self.progress.replace(Progress { attempt, has_switched })
            != Some(Progress { attempt, has_switched })
        {
            self.progress_delivery = Delivery::Pending;
            router.wake(now, server);
        }
    }

    /// Brings the link to the next server along, and hangs up if that has failed.
    fn dial(&mut self, now: Instant, login: &Login<'_>, router: &mut Router<'_>) {
        let Some(next) = &mut self.next else { return };
        let call = router.calls.iter().next().map(|call| call.progress);
        let has_failed = match (next.link, call) {
            (Some(link), _) => {
                next.is_closed
                    || !router.link(link).is_responsive()
                    || (next.answer.is_none() && now >= next.answer_by)
            }
            (None, Some(Call::Calling | Call::Found(_))) => false,
            (None, Some(Call::Linked(peer))) => {
                let is_known =
                    |&link: &LinkId| [login.server(), self.former.map(|it| it.link)].contains(&Some(link));
                next.link = router.find(peer).filter(|link| {
                    !is_known(link) && router.link(*link).is_open() && login.trusts(peer, router)
                });
                next.link
                    .and_then(|_| router.hold(now, peer, None, Instant::NEVER, false))
                    .map(|link| router.wake(now, link))
                    .is_none()
            }
            (None, _) => true,
        };
        has_failed.then(|| self.hang_up(now, router));
    }

    fn obey(
        &mut self,
        now: Instant,
        (order, server): (Order, LinkId),
        login: &mut Login<'_>,
        router: &mut Router<'_>,
    ) {
        let wanted = match order {
            Order::Approach(attempt, _) | Order::Switch(attempt) => Some(attempt),
            Order::Done => {
                self.former =
                    router.link(server).peer.map(|peer| Former { peer, link: server, is_done: true });
                return login.set_server(None, router);
            }
            _ => None,
        };
        self.next
            .is_some_and(|it| it.attempt.is_some() && it.attempt != wanted)
            .then(|| self.hang_up(now, router));
        self.has_lost_messages |= self.switched.take_if(|it| Some(*it) != wanted).is_some();
        let (Some(attempt), next) = (wanted, self.next.filter(|it| it.attempt == wanted)) else { return };
        let is_declined = self.progress == Some(Progress { attempt, has_switched: false });
        let may_begin = router.link(server).is_responsive() && !login.is_leaving();
        match order {
            _ if is_declined => {}
            Order::Approach(_, address)
                if next.is_none() && self.former.is_none() && now >= self.call_at && may_begin =>
            {
                self.call(now, address.as_told_by(self.home), Some(attempt), router)
            }
            Order::Switch(_)
                if self.switched.is_some() || (next.is_some_and(|it| it.link.is_some()) && may_begin) =>
            {
                self.switched = Some(attempt);
                (router.channels.backlog(server) == 0)
                    .then(|| self.report(now, (attempt, true), server, router));
            }
            Order::Switch(_) => self.report(now, (attempt, false), server, router),
            _ => {}
        }
    }

    /// Asks one server after another, until one has us or knows that none does.
    fn seek(&mut self, now: Instant, guide: &Guide, router: &mut Router<'_>) -> Result<(), Ending> {
        match self.next.map(|it| (it.answer, it.address)) {
            Some((Some(Order::Unknown), _)) => return Err(Ok(LeaveReason::Dropped)),
            Some((Some(Order::Ask(address)), teller)) => {
                self.call(now, address.as_told_by(Some(teller)), None, router)
            }
            Some((Some(Order::Suspended), _)) => {
                self.hang_up(now, router);
                (self.heard_at, self.call_at) = (Some(now), now + PAUSE * 3);
            }
            Some((Some(_), _)) => self.heard_at = Some(now),
            None if now >= self.call_at => {
                let known = guide.others.iter().flatten().map(|it| it.as_told_by(self.home)).chain(self.home);
                let address = known.clone().nth(usize::from(self.turn) % known.count().max(1));
                self.turn = self.turn.wrapping_add(1);
                address.into_iter().for_each(|address| self.call(now, address, None, router));
            }
            _ => {}
        }
        if now < *self.heard_at.get_or_insert(now) + router.timing.drop_after * PATIENCE {
            Ok(())
        } else {
            Err(Ok(LeaveReason::Dropped))
        }
    }

    fn promote(
        &mut self,
        now: Instant,
        (next, has_lost): (Next, bool),
        login: &mut Login<'_>,
        router: &mut Router<'_>,
    ) {
        let is_done = self.guide.is_some_and(|it| it.order == Order::Done);
        match login.server() {
            Some(link) if !has_lost => {
                self.former = router.link(link).peer.map(|peer| Former { peer, link, is_done })
            }
            server => server.into_iter().for_each(|link| router.close(now, link)),
        }
        login.set_server(next.link, router);
        let guide = self.guide.map(|it| Guide { order: Order::Stay, ..it });
        let (former, has_lost_messages) = (self.former, self.has_lost_messages || has_lost);
        let is_untold = self.loss_delivery != Delivery::Acked && !has_lost;
        *self = Roaming { guide, guide_in: next.answer_in, former, has_lost_messages, ..Roaming::default() };
        is_untold.then(|| self.loss_delivery = Delivery::Pending);
        router.calls.retain(&|_| false);
    }

    /// Returns what has happened and when to be called again, or how the membership has ended.
    pub fn step(
        &mut self,
        now: Instant,
        login: &mut Login<'_>,
        router: &mut Router<'_>,
    ) -> Result<(Outcome, Instant), Ending> {
        let admitted = self.next.filter(|it| !it.is_closed).and_then(|it| Some((it, it.admitted?)));
        admitted.into_iter().for_each(|admitted| self.promote(now, admitted, login, router));
        let Some(guide) = self.guide else { return Ok((Outcome::default(), Instant::NEVER)) };
        if let Some(Former { peer, link, is_done }) = self.former {
            let is_lost = !is_done
                && router.link(link).silent_since(&router.timing).is_some_and(|at| now >= at + FORMER_FOR);
            if is_lost || router.link(link).peer != Some(peer) {
                self.lose_former();
            }
            router.hold(now, peer, None, if is_lost { now } else { Instant::NEVER }, false);
            is_lost.then(|| router.close(now, link));
            self.finish_former(now, router);
        }
        self.dial(now, login, router);
        if let Some(server) = login.server() {
            self.home = router.link(server).address.or(self.home);
            (self.loss_delivery == Delivery::Pending).then(|| router.wake(now, server));
            self.obey(now, (guide.order, server), login, router);
        }
        let is_served = login.server().is_some_and(|server| router.link(server).is_responsive());
        if is_served {
            (self.heard_at, self.turn) = (None, 0);
            self.next.is_some_and(|it| it.attempt.is_none()).then(|| self.hang_up(now, router));
        } else {
            self.seek(now, &guide, router)?;
        }
        let is_settled = is_served && self.switched.is_none();
        let outcome = Outcome {
            has_new_server: admitted.is_some(),
            has_lost_messages: is_settled && core::mem::take(&mut self.has_lost_messages),
        };
        let is_busy = !is_served || guide.order != Order::Stay || self.former.is_some();
        Ok((outcome, if is_busy { now + LOOK_EVERY } else { Instant::NEVER }))
    }
}
