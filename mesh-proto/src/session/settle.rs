//! Deriving, from the whole state, whatever follows from it.

use super::state::{Leaving, Peer, State};
use crate::base::{Instant, Slot, SlotSet, Span};
use crate::election::{Intent, Role, Situation, Stance, Verdict, Voter};
use crate::ledger::{HostPreference, LeaveReason, Ledger, OnSplit};
use crate::link::{LinkId, Notice};
use crate::log::{SnapshotId, Source};
use crate::ring::Circle;
use crate::route::Router;

/// How long a leaving member waits for any more of its reliable messages and writes to arrive.
const FLUSH_FOR: Span = Span::millis(5000);
/// How long the host gets to remove a member that has asked to leave.
const FAREWELL: Span = Span::millis(1500);

impl State<'_> {
    #[inline(never)]
    pub(super) fn catch_up(&mut self, now: Instant, router: &mut Router<'_>) {
        // One step can enable another, but only so many times; the rest waits for the next call.
        for _ in 0..16 {
            if now < self.due.settle {
                break;
            }
            self.due.settle = Instant::NEVER;
            self.settle(now, router);
            self.due.ring = Instant::ZERO;
        }
        if now >= self.due.ring {
            self.turn_ring(now, router);
        }
        self.tend_motion(now, router);
        self.due.any = self.due.settle.min(self.due.ring).min(self.due.motion).max(Instant::from_micros(1));
    }

    fn settle(&mut self, now: Instant, router: &mut Router<'_>) {
        self.take_snapshot(now, router);
        self.apply_confirmed(now, router);
        self.survey(now, router);
        self.heed_verdicts(now, router);
        if self.is_member() {
            self.elect(now, router);
        }
        if self.election.is_hosting() {
            self.host(now, router);
        } else {
            self.door.clear();
        }
        #[cfg(feature = "rendezvous")]
        self.tend_room(now, router);
        self.gather(now, router);
        self.leave(now, router);
        self.serve_snapshots(router);
        self.publish(now, router);
        self.reports.pending = true;
    }

    /// Whether to go on without a majority, and if so whether that is because the rest already have.
    fn consider_forking(&mut self, now: Instant) -> Option<bool> {
        if self.has_quorum(self.seating.responsive) {
            if self.seating.stranded_since.take().is_some() {
                // The rest of the other side may be a moment behind those that have made a majority.
                self.seating.amnesty_until =
                    now + (self.timing.suspect_after * 4).min(self.timing.drop_after);
            }
            return None;
        }
        let mut fork_at = *self.seating.stranded_since.get_or_insert(now) + self.timing.drop_after;
        let (roster, mut hoped_for) = (&self.ledger.roster, self.ledger.roster.taken);
        for slot in roster.taken.minus(self.seating.responsive) {
            let mate = &self.mates[slot.index()];
            let stance = mate.link.and_then(|link| self.peers[link.index()].line.stance);
            let elsewhere = stance.is_some_and(|it| {
                it.branch != self.election.branch && Some(it.branch) != self.election.parent
            });
            let left = mate.fate == Some(LeaveReason::Left);
            hoped_for.set(slot, !(left || (elsewhere && now >= mate.arriving_until)));
            fork_at = fork_at.max(mate.away_until);
        }
        let abandoned = !self.seating.out && !roster.is_majority(hoped_for);
        // A member that is about to be admitted elsewhere has no need of a branch.
        if self.ledger.charter.rules.on_split == OnSplit::Wait || (self.joiner.is_active() && now < fork_at) {
            return None;
        }
        if now < fork_at {
            self.due.settle_by(fork_at);
        }
        (abandoned || now >= fork_at).then_some(abandoned)
    }

    fn elect(&mut self, now: Instant, router: &mut Router<'_>) {
        let forking = self.consider_forking(now);
        let (peers, present, links) = (&self.peers, self.seating.present, &*router);
        let voters = links.ids().filter(|&link| links.link(link).is_responsive()).filter_map(|link| {
            let peer = &peers[link.index()];
            let seated = peer.slot.is_some_and(|slot| present.has(slot));
            Some(Voter { id: peer.id?, stance: peer.line.stance.as_ref().filter(|_| peer.kin)?, seated })
        });
        let situation = Situation {
            now,
            me: self.seating.slot,
            willing: self.seating.leaving.is_none() && self.seating.away.is_none(),
            roster: &self.ledger.roster,
            tip: self.log.tip(),
            confirmed: self.log.confirmed,
            voters,
            majority: self.has_quorum(present),
            may_fork: forking.is_some(),
            suspect_after: self.timing.suspect_after,
        };
        let (before, reign) = (self.election.host, self.election.reign());
        match self.election.step(&situation) {
            Verdict::Wait(until) => self.due.settle_by(until),
            // A host that confirmed its own removal would go before it had told anyone.
            Verdict::Won => match self.successor().filter(|_| self.is_doomed(self.seating.slot)) {
                Some(successor) => self.election.hand_over(successor),
                None => self.take_office(now, router),
            },
            Verdict::Fork => self.fork(now, router, forking == Some(true)),
        }
        if self.is_established() {
            self.consider_handing_over();
        }
        if self.election.host != before {
            self.clock.on_new_host(self.wall, self.election.is_hosting());
        }
        if self.election.reign() != reign {
            self.door.clear();
        }
        self.learner.follow(
            self.election.source.map(|(peer, until)| Source { peer, reign: self.election.reign(), until }),
            &self.log,
        );
    }

    /// The first in host order of the other members that are present, willing and here to stay.
    pub(super) fn successor(&self) -> Option<Slot> {
        let mut willing = SlotSet::EMPTY;
        for slot in self.seating.present.without(self.seating.slot) {
            willing.set(slot, self.stance_of(slot).is_some_and(Stance::is_willing) && !self.is_doomed(slot));
        }
        self.ledger.roster.first(None, willing)
    }

    /// Whether an entry that we hold and have not applied would unseat a member.
    fn is_doomed(&self, slot: Slot) -> bool {
        self.unapplied().any(|(_, entry)| Ledger::unseats(&entry, slot).is_some())
    }

    fn consider_handing_over(&mut self) {
        let reluctant =
            |slot| self.ledger.roster.seat(slot).is_some_and(|seat| seat.preference == HostPreference::Never);
        let going = self.seating.leaving.is_some() || self.seating.away.is_some();
        if (going || reluctant(self.seating.slot))
            && self.has_quorum(self.seating.present)
            && let Some(successor) = self.successor().filter(|&successor| going || !reluctant(successor))
        {
            self.election.hand_over(successor);
        }
    }

    /// Learns from a peer that our seating has ended.
    fn heed_verdicts(&mut self, now: Instant, router: &mut Router<'_>) {
        let ours = |peer: &Peer| {
            let standing =
                peer.line.standing.filter(|standing| standing.rank.branch == self.election.branch)?;
            standing.verdict.filter(|&(admitted, _)| admitted == self.seating.admitted)
        };
        if let Some((_, reason)) = self.peers.iter().find_map(ours).filter(|_| self.is_seated()) {
            self.unseat(now, router, reason);
            self.survey(now, router);
        }
    }

    fn leave(&mut self, now: Instant, router: &mut Router<'_>) {
        let Some(leaving) = self.seating.leaving.filter(|_| self.is_member()) else { return };
        let others = self.seating.present.without(self.seating.slot);
        let can_agree = self.has_quorum(self.seating.responsive);
        match leaving {
            Leaving::Flushing { until, backlog: before } => {
                let links = others.filter_map(|slot| self.mates[slot.index()].link);
                let writes = if can_agree { self.outbox.unresolved() } else { 0 };
                let backlog = writes + links.map(|link| router.channels.backlog(link)).sum::<usize>();
                let flushed = backlog == 0;
                if backlog < before && !flushed {
                    self.seating.leaving = Some(Leaving::Flushing { until: now + FLUSH_FOR, backlog });
                } else if flushed || now >= until {
                    self.seating.leaving = Some(Leaving::Asking(now + FAREWELL));
                }
                // Acknowledgements do not prompt a settling, so this is looked at again soon.
                self.due.settle_by(now + Span::millis(if flushed { 0 } else { 5 }));
            }
            // Without a majority there is no removal to wait for, only a moment for the news to spread.
            Leaving::Asking(until) if now >= until || others.is_empty() => {
                self.end(now, router, Ok(LeaveReason::Left))
            }
            Leaving::Asking(until) => {
                let until = if can_agree { until } else { until.min(now + self.seating.hop * 2) };
                self.seating.leaving = Some(Leaving::Asking(until));
                self.due.settle_by(until);
            }
        }
    }

    fn serve_snapshots(&mut self, router: &Router<'_>) {
        // A fetch ends with its reason: the source has fallen silent, or is no longer whom we ask.
        let wanted =
            self.joiner.asking().or(self.learner.source()).filter(|&peer| router.responsive(peer).is_some());
        if self.snapshot.source().is_some_and(|source| Some(source) != wanted) {
            self.snapshot.clear();
        }
        if self.is_seated() && self.peers.iter().any(|peer| peer.line.serving.is_wanted()) {
            let (id, tip) = (
                SnapshotId { branch: self.election.branch, index: self.log.applied },
                self.log.tip_at(self.log.applied),
            );
            self.snapshot.freeze(id, |out| self.ledger.save(tip.term, out));
        }
    }

    /// A member to which we have had no path for `drop_after`, though the host has not dropped it.
    fn cut_off(&mut self, now: Instant) -> Option<Slot> {
        let mut found = None;
        for slot in self.ledger.roster.taken.minus(self.seating.responsive) {
            let report_at = self.drop_at(slot) + self.timing.suspect_after;
            if now >= report_at {
                found = found.or(Some(slot));
            } else {
                self.due.settle_by(report_at);
            }
        }
        found.filter(|_| self.election.role == Role::Following)
    }

    /// Notes what each peer has yet to be told, and gives its link the chance to write.
    fn publish(&mut self, now: Instant, router: &mut Router<'_>) {
        if let Some((until, _)) = self.seating.away {
            self.seating.away = self.seating.away.filter(|_| self.wall < until);
            self.due.settle_by(now + until.since(self.wall).min(self.timing.suspect_after));
        }
        let stance = self.is_seated().then(|| Stance {
            branch: self.election.branch,
            slot: self.seating.slot,
            admitted: self.seating.admitted,
            term: self.election.term,
            role: self.election.role,
            intent: match self.seating.leaving {
                None => Intent::Stay,
                Some(Leaving::Flushing { .. }) => Intent::LeaveSoon,
                Some(Leaving::Asking(_)) => Intent::Leave,
            },
            away_secs: self.seating.away.map_or(0, |(_, secs)| secs),
            cut_off: self.cut_off(now),
        });
        let standing = self.own_standing();
        if stance != self.stance && self.stance.is_some() {
            self.seating.hurry_until = now + self.timing.suspect_after;
        }
        for link in router.ids() {
            let it = router.link(link);
            self.peer(link, it.peer);
            let peer = &mut self.peers[link.index()];
            let Some(id) = peer.id.filter(|_| it.is_open()) else {
                peer.path_wanted =
                    peer.path_wanted.or(Some(true)).filter(|_| it.is_held(now) && it.address.is_some());
                continue;
            };
            let ended = peer.line.stance.filter(|theirs| {
                let ours = [self.election.branch, self.ledger.charter.rank.branch];
                !peer.kin && stance.is_some() && ours == [theirs.branch; 2]
            });
            let verdict =
                ended.map(|_| self.ledger.roster.departure(id).map_or(LeaveReason::Dropped, |it| it.reason));
            let stranger = stance.is_none() || peer.line.stance.is_some() || peer.line.standing.is_some();
            let told = (standing.is_some() && !peer.kin && stranger).then_some(verdict);
            if stance != self.stance {
                peer.line.our_stance = Notice::Owed;
            }
            if told != peer.line.told_standing || (told.is_some() && standing != self.standing) {
                (peer.line.told_standing, peer.line.our_standing) = (told, Notice::Owed);
            }
            if self.may_be_owed(link) {
                self.peers[link.index()].has_control = true;
                router.wake(now, link);
            }
        }
        if standing != self.standing {
            self.due.settle_by(now);
        }
        (self.stance, self.standing) = (stance, standing);
    }

    /// False only for an ordinary member, which has nothing to do with our log or with any join.
    fn may_be_owed(&self, link: LinkId) -> bool {
        let Peer { id, slot, kin, line, .. } = &self.peers[link.index()];
        !kin || self.election.role != Role::Following
            || self.joiner.is_active()
            || [self.election.host, self.learner.source(), self.snapshot.source()].contains(id)
            || [line.our_stance, line.our_standing, line.refresh].iter().any(|&it| it != Notice::Known)
            || line.stance.is_none_or(|stance| stance.role != Role::Following)
            || line.serving.is_wanted()
            || line.owed.is_some()
            || slot.is_none_or(|slot| self.tracks.owing.has(slot))
    }

    pub(super) fn circle(&self, now: Instant) -> Circle {
        let me = self.seating.slot;
        // One slow link must not keep a dead ring from restarting: a needless restart is harmless.
        let hop = self.seating.hop.min(self.timing.suspect_after / 5);
        Circle { now, me, others: self.seating.present.without(me), hop }
    }

    fn turn_ring(&mut self, now: Instant, router: &mut Router<'_>) {
        self.due.ring = Instant::NEVER;
        if !self.has_ring() {
            return self.ring.stop();
        }
        let owed;
        (owed, self.due.ring) = self.ring.step(&self.circle(now));
        self.wake_members(now, router, owed);
        self.reports.on_turn(self.ring.own_round);
    }

    pub(super) fn wake_members(&self, now: Instant, router: &mut Router<'_>, members: SlotSet) {
        members.filter_map(|slot| self.mates[slot.index()].link).for_each(|link| router.wake(now, link));
    }
}
