//! Who is present, and who is to be dropped.
//!
//! This keeps a link to every other member, counts those that are responsive for consensus, and as
//! host names the next one to remove. A row is about one seating, and starts afresh with the next.

use super::neighbours::Neighbours;
use super::patience::HOLD;
use crate::base::{Address, Arena, DeviceId, Instant, PeerId, Slot, SlotSet, Span, Table};
use crate::consensus::{Consensus, Intent, Relation, VoterState};
use crate::ledger::{Index, LeaveReason};
use crate::link::LinkId;
use crate::route::Router;

/// A report that two members have no path is believed once both have been responsive for this long.
const BELIEVE_CUT_AFTER: Span = Span::millis(2000);

/// Whether a member can be counted on right now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Presence {
    /// We hear it and it hears us, directly or through a relay.
    #[default]
    Responsive,
    /// It has fallen silent. It keeps its seat for a while, and nobody waits for it.
    Unresponsive,
    /// It has said that it will be away, and keeps its seat until it is due back.
    Away,
}

/// What is known about the member in one seat, beyond what the ledger says.
#[derive(Clone, Copy, Debug, Default)]
struct MemberState {
    /// The seating that the rest refers to.
    admitted: Index,
    link: Option<LinkId>,
    /// When it last became responsive, or ceased to be.
    since: Instant,
    /// Until then it counts as responsive without a voter state, because it is fetching its snapshot.
    arriving_until: Instant,
    /// Whether it has asked to join under a later attempt, and so will never take this seating.
    has_moved_on: bool,
    away_until: Instant,
    /// Why it is to be removed, if that is known before `drop_after` has passed.
    leaving: Option<LeaveReason>,
    /// For one that is kicked, the fewest chunks of our messages that it has lacked since. `since` says when.
    least_backlog: u16,
}

impl MemberState {
    /// Whether a kick waits for the messages that were sent before it, which it does while they get fewer.
    fn is_flushing(&mut self, now: Instant, router: &Router<'_>) -> bool {
        let Some(link) = self.link.filter(|_| self.leaving == Some(LeaveReason::Kicked)) else {
            return false;
        };
        let backlog = router.channels.backlog(link) as u16;
        if backlog < self.least_backlog {
            (self.least_backlog, self.since) = (backlog, now);
        }
        self.least_backlog > 0 && router.rtt(link).is_some_and(|rtt| now < self.since + rtt.timeout() * 4)
    }
}

#[derive(Default)]
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Members<'m> {
    rows: Table<'m, MemberState>,
    /// Where we reach each.
    addresses: Table<'m, Option<Address>>,
    /// The longest that any present member takes to reply.
    slowest_reply: Span,
}

impl<'m> Members<'m> {
    pub const fn memory(members: usize) -> usize {
        Table::<MemberState>::memory(members) + Table::<Option<Address>>::memory(members)
    }

    pub fn new(arena: &mut Arena<'m>, members: usize) -> Self {
        Members { rows: arena.table(members), addresses: arena.table(members), ..Members::default() }
    }

    pub fn clear(&mut self) {
        self.rows.fill(MemberState::default());
        self.slowest_reply = Span::ZERO;
    }

    pub fn link(&self, slot: Slot) -> Option<LinkId> {
        self.rows[slot.index()].link
    }

    pub fn addresses(&self) -> &[Option<Address>] {
        &self.addresses
    }

    pub fn slowest_reply(&self) -> Span {
        self.slowest_reply
    }

    /// Follows the round trips between counts, for a ring that needs them with every turn.
    pub fn on_reply_time(&mut self, within: Span) {
        self.slowest_reply = (self.slowest_reply - self.slowest_reply / 64).max(within);
    }

    /// Keeps a member counted as responsive while it fetches the snapshot that seats it.
    pub fn on_arriving(&mut self, now: Instant, slot: Slot) {
        self.rows[slot.index()].arriving_until = now + HOLD;
    }

    /// A peer asks to join, under an `attempt` that has no seat. A silent member with the same device is its former self.
    pub fn on_joiner(
        &mut self,
        consensus: &Consensus<'_>,
        joiner: PeerId,
        attempt: u32,
        device: Option<DeviceId>,
    ) {
        let roster = &consensus.ledger().roster;
        if let Some(slot) = roster.slot(joiner) {
            self.rows[slot.index()].has_moved_on |=
                roster.seat(slot).is_some_and(|seat| seat.attempt < attempt);
        }
        let is_silent = |&slot: &Slot| !consensus.responsive().has(slot) && roster.id(slot) != Some(joiner);
        if let Some(slot) = roster.slot_of_device(device).filter(is_silent) {
            self.mark_leaving(slot, LeaveReason::Rebooted);
        }
    }

    pub fn on_away(&mut self, now: Instant, slot: Slot, secs: u16) {
        self.rows[slot.index()].away_until = now + Span::millis(1000) * secs.into();
    }

    /// Notes that a member is to go. A kick overrides any other reason.
    pub fn mark_leaving(&mut self, slot: Slot, reason: LeaveReason) {
        let member = &mut self.rows[slot.index()];
        if member.leaving.is_none() || (reason == LeaveReason::Kicked && member.leaving != Some(reason)) {
            (member.leaving, member.least_backlog) = (Some(reason), u16::MAX);
        }
    }

    fn voter<'a>(&self, consensus: &'a Consensus<'_>, slot: Slot) -> Option<&'a VoterState> {
        if slot == consensus.slot() {
            consensus.own_state()
        } else {
            consensus.peer(self.link(slot)?).voter()
        }
    }

    pub fn presence(&self, consensus: &Consensus<'_>, slot: Slot) -> Presence {
        match consensus.responsive().has(slot) {
            _ if self.voter(consensus, slot).is_some_and(|state| state.away_secs > 0) => Presence::Away,
            true => Presence::Responsive,
            false => Presence::Unresponsive,
        }
    }

    /// Keeps a link to every other member, or lets those go while we have no seat.
    pub fn hold_links(
        &mut self,
        (now, wall): (Instant, Instant),
        router: &mut Router<'_>,
        consensus: &Consensus<'_>,
        neighbours: &mut Neighbours<'_>,
    ) {
        for slot in consensus.others() {
            let (Some(seat), member) = (consensus.ledger().roster.seat(slot), &mut self.rows[slot.index()])
            else {
                continue;
            };
            if member.admitted != seat.admitted {
                let (admitted, arriving_until) = (seat.admitted, now + HOLD);
                *member = MemberState { admitted, since: now, arriving_until, ..MemberState::default() };
            }
            let is_theirs = |router: &Router<'_>, link| router.link(link).peer == Some(seat.id);
            match member
                .link
                .filter(|&link| is_theirs(router, link) && router.link(link).is_held(now + HOLD * 2))
            {
                // Those that we are to rejoin may be other members by now, and need the links.
                Some(link) if !consensus.is_seated() => neighbours.release(now, router, link),
                None if consensus.is_seated() => {
                    let host = consensus.host().and_then(|host| router.link(router.find(host)?).address);
                    let address = seat.address.map(|address| address.as_told_by(host));
                    member.link = router.hold(now, seat.id, address, Instant::NEVER, true);
                    let known = member.link.filter(|&link| consensus.peer(link).id == Some(seat.id));
                    if known.is_some_and(|link| neighbours.has_said_goodbye(wall, link)) {
                        member.leaving.get_or_insert(LeaveReason::Left);
                    }
                }
                _ => {}
            }
            member.link = member.link.filter(|&link| is_theirs(router, link));
            self.addresses[slot.index()] = member.link.and_then(|link| router.link(link).address);
        }
    }

    /// Tells consensus who is present, responsive and gone, and returns when to count again.
    pub fn count(&mut self, now: Instant, router: &Router<'_>, consensus: &mut Consensus<'_>) -> Instant {
        let (me, mut deadline) = (SlotSet::only(consensus.slot()), Instant::NEVER);
        let (mut present, mut responsive, mut gone) = (me, me, SlotSet::EMPTY);
        self.slowest_reply = Span::millis(2);
        for slot in consensus.others() {
            let member = &mut self.rows[slot.index()];
            if member.has_moved_on {
                member.arriving_until = Instant::ZERO;
            }
            if let Some(link) =
                member.link.filter(|&link| router.link(link).is_responsive() && consensus.is_seated())
            {
                if consensus.peer(link).relation == Relation::Member {
                    present.set(slot, true);
                    member.arriving_until = Instant::ZERO;
                    member.leaving.take_if(|&mut reason| reason != LeaveReason::Kicked);
                    self.slowest_reply =
                        self.slowest_reply.max(router.rtt(link).map_or(Span::ZERO, |it| it.reply_within()));
                } else if now < member.arriving_until {
                    if consensus.peer(link).is_being_seated() {
                        member.arriving_until = now + HOLD;
                    }
                    deadline = deadline.min(member.arriving_until).min(now + HOLD / 2);
                }
                responsive.set(slot, present.has(slot) || now < member.arriving_until);
            }
            if responsive.has(slot) != consensus.responsive().has(slot) {
                member.since = now;
            }
            gone.set(slot, matches!(member.leaving, Some(LeaveReason::Left | LeaveReason::Rebooted)));
        }
        consensus.count([present, responsive, gone]);
        deadline
    }

    /// Of the unresponsive members: those that will not come back, those that are away, and when the
    /// first absence ends.
    pub fn missing(&self, now: Instant, consensus: &Consensus<'_>) -> (SlotSet, (SlotSet, Instant)) {
        let (mut given_up, mut away, mut away_until) = (SlotSet::EMPTY, SlotSet::EMPTY, Instant::NEVER);
        for slot in consensus.others().minus(consensus.responsive()) {
            let member = &self.rows[slot.index()];
            let elsewhere =
                member.link.is_some_and(|link| consensus.is_elsewhere(link)) && now >= member.arriving_until;
            given_up.set(slot, elsewhere || member.leaving == Some(LeaveReason::Left));
            if now < member.away_until {
                away.set(slot, true);
                away_until = away_until.min(member.away_until);
            }
        }
        (given_up, (away, away_until))
    }

    /// When an unresponsive member is to lose its seat.
    fn drop_at(&self, consensus: &Consensus<'_>, slot: Slot, drop_after: Span) -> Instant {
        let member = &self.rows[slot.index()];
        (member.since + drop_after).max(member.away_until).max(consensus.grace_until())
    }

    /// As host: a member that is to be dropped or removed now, and why; and when to ask again.
    pub fn next_to_drop(
        &mut self,
        now: Instant,
        router: &Router<'_>,
        consensus: &Consensus<'_>,
        drop_after: Span,
    ) -> (Option<(Slot, LeaveReason)>, Instant) {
        let (responsive, mut deadline) = (consensus.responsive(), Instant::NEVER);
        for slot in consensus.others() {
            if responsive.has(slot) && self.rows[slot.index()].is_flushing(now, router) {
                // Acknowledgements set off no timer, so the backlog is looked at again soon.
                deadline = deadline.min(now + Span::millis(5));
                continue;
            }
            let (state, member) = (self.voter(consensus, slot), &self.rows[slot.index()]);
            // One that hears of its kick cannot make that a goodbye, and so keep the room's token.
            let kicked = member.leaving.filter(|&reason| reason == LeaveReason::Kicked);
            let asked = state.is_some_and(|state| state.intent == Intent::Leave).then_some(LeaveReason::Left);
            if let Some(reason @ (LeaveReason::Left | LeaveReason::Kicked)) =
                kicked.or(asked).or(member.leaving)
            {
                return (Some((slot, reason)), deadline);
            }
            let cut_off = state
                .and_then(|it| it.cut_off)
                .filter(|&other| other != consensus.slot() && responsive.has(other));
            let (who, at) = match cut_off {
                _ if !responsive.has(slot) => (slot, self.drop_at(consensus, slot, drop_after)),
                // Of two members with no path to each other, the later in host order goes.
                Some(other) => {
                    let first = consensus.ledger().roster.first(None, [slot, other].into_iter().collect());
                    let since = member.since.max(self.rows[other.index()].since);
                    (if first == Some(slot) { other } else { slot }, since + BELIEVE_CUT_AFTER)
                }
                None => continue,
            };
            if now >= at {
                return (Some((who, LeaveReason::Dropped)), deadline);
            }
            deadline = deadline.min(at);
        }
        (None, deadline)
    }

    /// A member that the host would have dropped by now if it could not reach it either; and when to ask again.
    pub fn cut_off(
        &self,
        now: Instant,
        router: &Router<'_>,
        consensus: &Consensus<'_>,
    ) -> (Option<Slot>, Instant) {
        let timing = &router.timing;
        let report_at = |slot| self.drop_at(consensus, slot, timing.drop_after) + timing.suspect_after;
        let missing = if consensus.is_seated() {
            consensus.others().minus(consensus.responsive())
        } else {
            SlotSet::EMPTY
        };
        let next = missing.map(report_at).filter(|&at| at > now).min();
        // One that is still fetching its state from another tells us nothing, but has a path to us.
        let has_path = |slot| self.link(slot).is_some_and(|link| router.link(link).is_responsive());
        ({ missing }.find(|&slot| now >= report_at(slot) && !has_path(slot)), next.unwrap_or(Instant::NEVER))
    }
}
