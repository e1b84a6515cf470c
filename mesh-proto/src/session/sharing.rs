//! A session on a shared medium: what is sent in a turn, and in which order.
//!
//! The session reaches this file through pointers that [`State::share_medium`] sets, so a program that never
//! broadcasts does not link it.

use super::state::{Entries, State};
use crate::base::{Address, Instant, Slot};
use crate::engine::{Protocol, Timer};
use crate::link::LinkId;
use crate::ring::{Gate, Share};
use crate::route::{Draft, Heading, Polled, Router, Ruler};
use crate::wire::{Flags, Packet};

/// The longest Token frame in the first nine years of a ring, without its airtime and with it.
const TOKEN: [usize; 2] = [9, 12];

impl State<'_> {
    pub(super) fn share_medium(&mut self) {
        let entries = Entries {
            poll: |state, now, router, out| state.poll_shared(now, router, out),
            receive: |state, now, router, from, datagram| state.on_broadcast(now, router, from, datagram),
        };
        self.turns.sharing.iter_mut().for_each(|it| it.entries = Some(entries));
    }

    /// `None` unless the session broadcasts.
    pub(super) fn gate(&self) -> Option<&Gate> {
        self.turns.sharing.as_deref().filter(|it| it.entries.is_some()).map(|it| &it.gate)
    }

    pub(super) fn gate_mut(&mut self) -> Option<&mut Gate> {
        self.turns.sharing.as_deref_mut().map(|it| &mut it.gate)
    }

    fn on_broadcast(&mut self, now: Instant, router: &mut Router<'_>, from: Address, datagram: &[u8]) {
        let Some(heading) = Heading::parse(datagram) else { return router.count_received(datagram, false) };
        self.gate_mut().into_iter().for_each(|gate| gate.on_overheard(now, heading.is_followed));
        router.receive_broadcast(now, (from, heading), datagram, self);
    }

    fn poll_shared(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Polled {
        router.set_scarce(self.gate().is_some_and(Gate::is_scarce));
        let consensus = &self.consensus;
        router.review_broadcast(now, &|link| consensus.is_seated() && consensus.peer(link).slot.is_some());
        let is_turn = self.has_ring() && self.turns.ring.is_speaking();
        let has_token = is_turn || (self.has_ring() && self.turns.ring.waiting_for_us(now).is_some());
        let polled = router.poll_left_over(now, out, self).or_else(|| match has_token {
            true if is_turn => self.speak(now, router, out),
            true => self.send_token(now, router, out),
            false => self.contend(now, router, out),
        });
        if let Some(Polled::Transmit(_, len)) = polled {
            let share = (!has_token).then(|| self.share(router));
            self.gate_mut().into_iter().for_each(|gate| gate.on_sent(now, len, share));
        }
        polled.unwrap_or(Polled::Worked)
    }

    fn share(&self, router: &Router<'_>) -> Share {
        match self.consensus.is_seated() && !self.membership.joiner.is_active() {
            true => Share::Member(self.consensus.ledger().roster.taken.len()),
            false => Share::Stranger(router.ids().filter(|&link| router.link(link).is_open()).count()),
        }
    }

    /// In our turn, the datagrams for single peers go first, and the token ends the last broadcast.
    fn speak(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Option<Polled> {
        let (round, members) = (self.turns.ring.own_round, self.consensus.present().len());
        let allowance = self.gate_mut()?.speak(now, round, members);
        router.set_ruler(Ruler::Ring { is_spent: allowance == 0 });
        match router.offer_key(now, out).unwrap_or_else(|| self.poll_freely(now, router, out)) {
            Polled::Idle(_) => {}
            polled => return Some(polled),
        }
        let kept = TOKEN[usize::from(self.gate()?.round_airtime().is_some())];
        let ration = self.gate_mut()?.ration(allowance);
        let mut draft = router.draft_broadcast(now, (true, ration, kept), out, self);
        let mut is_followed = true;
        if draft.as_ref().is_none_or(|draft| draft.is_last() || draft.len() >= allowance) {
            let has_guest = router.ids().any(|link| self.is_guest(now, router, link));
            self.gate_mut()?.end_turn(has_guest);
            self.timers.fire(Timer::Ring);
            let successor = self.turns.ring.end_turn(&self.ring_view(now));
            is_followed = successor.is_some();
            successor.zip(draft.as_mut()).and_then(|(to, draft)| self.add_token(now, router, to, draft, out));
        }
        router.send_broadcast(now, &draft?, is_followed, out)
    }

    /// Whether a link's peer is joining, or has yet to take its place in the ring.
    fn is_guest(&self, now: Instant, router: &Router<'_>, link: LinkId) -> bool {
        match self.consensus.peer(link).slot {
            Some(slot) => router.link(link).is_responsive() && !self.consensus.present().has(slot),
            None => router.link(link).is_responsive() || router.link(link).is_held(now),
        }
    }

    fn add_token(
        &mut self,
        now: Instant,
        router: &Router<'_>,
        to: Slot,
        draft: &mut Draft,
        out: &mut [u8],
    ) -> Option<()> {
        let link = self.membership.members.link(to).filter(|&link| draft.may_end_with(link))?;
        let mut frames = [0; TOKEN[1] + 1];
        let mut packet = Packet::new(&mut frames, 0);
        self.write_ring(now, to, router.rtt(link)?, &mut packet);
        let len = packet.len();
        draft.add(link, &frames[..len], out);
        Some(())
    }

    /// Passes the token or acknowledges it, out of turn. On scarce air that goes by broadcast, which the
    /// radio does not repeat, and which tells everyone that the ring lives.
    fn send_token(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Option<Polled> {
        let to = self.turns.ring.waiting_for_us(now)?;
        let link: LinkId = self.membership.members.link(to)?;
        let rtt = *router.rtt(link)?;
        if let Some(tries) = self.turns.ring.tries(now)
            && let send_at = self.gate_mut()?.token_at(now, tries > 0, &mut router.random)
            && now < send_at
        {
            return Some(Polled::Idle(send_at));
        } else if self.gate()?.is_scarce() && router.demand_broadcast(link) {
            return self.broadcast(now, router, true, out);
        }
        Some(
            router.send_frames(now, (link, Flags::NONE), out, &mut |packet| {
                self.write_ring(now, to, &rtt, packet)
            }),
        )
    }

    /// Sends out of turn, unless all can wait for the next.
    fn contend(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Option<Polled> {
        let is_ruled = self.has_ring() && self.consensus.present().len() > 1;
        let is_urgent = self.consensus.host().is_none() || self.membership.joiner.is_active();
        let turn_by = self.gate()?.waits_until(is_urgent);
        let waits = is_ruled && now < turn_by;
        // What we relay may be the token.
        if waits && !router.is_relaying() {
            return Some(Polled::Idle(turn_by));
        }
        let rivals = router.ids().filter(|&link| router.link(link).is_responsive()).count();
        let send_at = self.gate_mut()?.contend(now, rivals, &mut router.random);
        if now < send_at {
            return Some(Polled::Idle(send_at));
        } else if waits {
            return Some(router.poll(now, out, self));
        }
        router.set_ruler(Ruler::Rate);
        is_ruled.then(|| router.own_up_to_waits(now));
        // One broadcast serves many links, so those that need datagrams of their own must not keep it waiting.
        if router.is_broadcast_overdue()
            && let Some(polled) = self.broadcast(now, router, false, out)
        {
            return Some(polled);
        }
        let until = match router.offer_key(now, out).unwrap_or_else(|| self.poll_freely(now, router, out)) {
            Polled::Idle(until) => until,
            polled => return Some(polled),
        };
        self.broadcast(now, router, false, out).or_else(|| {
            self.gate_mut()?.on_idle();
            Some(Polled::Idle(until.min(router.broadcast_deadline())))
        })
    }

    fn broadcast(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        is_followed: bool,
        out: &mut [u8],
    ) -> Option<Polled> {
        let draft = router.draft_broadcast(now, (false, usize::MAX, 0), out, self)?;
        router.send_broadcast(now, &draft, is_followed, out)
    }
}
