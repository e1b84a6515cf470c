//! Relating links to seats: who is kin, who is responsive, and which links are kept.

use super::state::{Mate, State};
use crate::base::{Instant, SlotSet, Span};
use crate::join::{DECIDE_WITHIN, HOLD};
use crate::ledger::{Entry, LeaveReason};
use crate::link::{LinkId, Notice};
use crate::route::{Errand, Router};

/// How long a link stays open to a member of a session that has nothing to do with ours.
const UNRELATED_FOR: Span = Span::millis(3000);

impl State<'_> {
    pub(super) fn survey(&mut self, now: Instant, router: &mut Router<'_>) {
        if let Some(joiner) = self.introduced.take() {
            router.readdress(joiner.id, joiner.address);
            router.hold(now, joiner.id, joiner.address, now + HOLD, joiner.relay);
        }
        if self.is_member() {
            self.hold_members(now, router);
        }
        for link in router.ids() {
            self.survey_link(now, router, link);
        }
        if self.is_member() {
            self.count_members(now, router);
        }
    }

    fn hold_members(&mut self, now: Instant, router: &mut Router<'_>) {
        for slot in self.ledger.roster.taken.without(self.seating.slot) {
            let (Some(seat), mate) = (self.ledger.roster.seat(slot), &mut self.mates[slot.index()]) else {
                continue;
            };
            if mate.admitted != seat.admitted {
                *mate = Mate {
                    admitted: seat.admitted,
                    since: now,
                    arriving_until: now + HOLD,
                    ..Mate::default()
                };
            }
            let held = mate.link.map(|link| router.link(link));
            let holding = held.is_some_and(|link| link.peer == Some(seat.id) && link.is_held(now + HOLD * 2));
            if let Some(link) = mate.link.filter(|_| holding && self.seating.out) {
                // Those that we are to rejoin may be other members by now, and need the links.
                router.release(now, link);
                self.peers[link.index()].sought = true;
            } else if !holding && !self.seating.out {
                let host = self.election.host.and_then(|host| router.link(router.find(host)?).address);
                let address = seat.address.map(|address| address.as_told_by(host));
                mate.link = router.hold(now, seat.id, address, Instant::NEVER, true);
                let peer =
                    mate.link.map(|link| &self.peers[link.index()]).filter(|it| it.id == Some(seat.id));
                if peer.and_then(|peer| peer.goodbye_at).is_some_and(|at| self.wall < at + HOLD) {
                    mate.fate.get_or_insert(LeaveReason::Left);
                }
            }
            mate.link = mate.link.filter(|&link| router.link(link).peer == Some(seat.id));
            self.addresses[slot.index()] = mate.link.and_then(|link| router.link(link).address);
        }
    }

    fn survey_link(&mut self, now: Instant, router: &mut Router<'_>, link: LinkId) {
        let Some(id) = self.peer(link, router.link(link).peer).id else { return };
        let (member, seated) = (self.is_member(), self.is_seated());
        let (peer, roster) = (&mut self.peers[link.index()], &self.ledger.roster);
        let slot = peer
            .slot
            .filter(|&slot| roster.id(slot) == Some(id))
            .or_else(|| roster.slot(id))
            .filter(|_| member);
        if peer.slot.is_some() && slot.is_none() {
            router.give_up(now, link);
            peer.sought = member
                && roster.departure(id).is_none_or(|departure| departure.reason == LeaveReason::Dropped);
        }
        peer.slot = slot;

        if let Some(stance) = peer.line.stance.as_ref().filter(|_| seated) {
            self.election.follow_fork(self.seating.slot, stance);
        }
        let stance = peer.line.stance.filter(|stance| seated && stance.branch == self.election.branch);
        let as_seated = stance
            .zip(slot.and_then(|slot| roster.seat(slot)))
            .is_some_and(|(stance, seat)| stance.admitted == seat.admitted && Some(stance.slot) == slot);
        let kin = as_seated || stance.is_some_and(|stance| stance.admitted > self.log.applied);
        let newly_kin = kin && !peer.kin;
        peer.kin = kin;
        if kin
            && peer
                .line
                .refresh_after
                .take_if(|&mut needed| as_seated && needed <= self.log.applied)
                .is_some()
        {
            peer.line.refresh = Notice::Owed;
        }

        let (open, held) = (router.link(link).is_open(), router.link(link).is_held(now));
        let related = self.standing.zip(peer.line.standing).map(|(ours, theirs)| ours.is_related(&theirs));
        peer.sought = !kin
            && related.unwrap_or(peer.sought)
            && peer.line.told_standing.flatten().is_none_or(|why| why == LeaveReason::Dropped);
        if let Some(address) = router.link(link).address.filter(|_| peer.sought && !open && !held) {
            peer.sought = false;
            let _ = router.call(now, address, Errand::Lost(id), self.timing.search_for);
        }

        if !open || held || kin || peer.sought {
            peer.line.welcome_until = None;
        } else {
            let patience = if related == Some(false) { UNRELATED_FOR } else { DECIDE_WITHIN * 2 };
            let until = peer.line.welcome_until.unwrap_or(Instant::NEVER).min(now + patience);
            peer.line.welcome_until = Some(until);
            if now >= until {
                router.close(now, link);
            } else {
                self.due.settle_by(until);
            }
        }
        if let Some(slot) = slot.filter(|_| newly_kin) {
            self.owe_everything(slot);
        }
    }

    /// Whether another host may have confirmed an admission that we hold and have not applied.
    fn may_have_grown(&self) -> bool {
        let own = self.election.is_hosting().then_some(self.election.term);
        self.unapplied().any(|(index, entry)| {
            let grows = matches!(entry, Entry::Admit(it) if !self.ledger.roster.taken.has(it.slot));
            grows && self.log.term_at(index) != own
        })
    }

    fn count_members(&mut self, now: Instant, router: &Router<'_>) {
        let (me, roster) = (SlotSet::only(self.seating.slot), &self.ledger.roster);
        let (mut present, mut responsive, mut excused, mut hop) = (me, me, SlotSet::EMPTY, Span::millis(2));
        for slot in roster.taken.minus(me) {
            let mate = &mut self.mates[slot.index()];
            self.seating.linked.set(slot, mate.link.is_some());
            if let Some(link) =
                mate.link.filter(|&link| router.link(link).is_responsive() && !self.seating.out)
            {
                let peer = &self.peers[link.index()];
                let is_present =
                    peer.kin && peer.line.stance.is_some_and(|stance| stance.admitted == mate.admitted);
                if is_present {
                    mate.arriving_until = Instant::ZERO;
                    mate.fate.take_if(|&mut fate| fate != LeaveReason::Kicked);
                    hop = hop.max(router.rtt(link).map_or(Span::ZERO, |rtt| rtt.reply_within()));
                } else if now < mate.arriving_until {
                    if peer.line.serving.is_wanted() {
                        mate.arriving_until = now + HOLD;
                    }
                    self.due.settle_by(mate.arriving_until.min(now + HOLD / 2));
                }
                present.set(slot, is_present);
                responsive.set(slot, is_present || now < mate.arriving_until);
            }
            if responsive.has(slot) != self.seating.responsive.has(slot) {
                mate.since = now;
            }
            let gone = matches!(mate.fate, Some(LeaveReason::Left | LeaveReason::Rebooted));
            excused.set(slot, gone && roster.taken.len() == 2 && !self.may_have_grown());
        }
        (self.seating.present, self.seating.responsive, self.seating.excused, self.seating.hop) =
            (present, responsive, excused, hop);
    }
}
