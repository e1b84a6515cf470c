//! Changes of the agreed state: entries, snapshots, and the start and end of a membership.

use super::state::{Mate, Phase, Seating, State};
use crate::base::{Instant, Slot};
use crate::election::Election;
use crate::join::JoinFailure;
use crate::ledger::{Admission, Charter, Entry, LeaveReason, Ledger, Op, Rank, SessionId, Touched};
use crate::log::{BranchId, Index, Learner, Outcome, Reign, Term, Tip};
use crate::route::Router;
use crate::wire::decode;

impl State<'_> {
    /// Applies all that is confirmed; true if the roster or its host changed.
    ///
    /// A member never applies its own removal: it keeps the state that it had until it is seated again.
    pub(super) fn apply_confirmed(&mut self, now: Instant, router: &mut Router<'_>) -> bool {
        let mut roster_changed = false;
        while self.is_seated() && self.log.applied < self.log.confirmed {
            let index = self.log.applied.next();
            let entry: Option<Entry<'_>> = self.log.body(index).and_then(decode);
            if let Some(reason) = entry.and_then(|entry| Ledger::unseats(&entry, self.seating.slot)) {
                self.unseat(now, router, reason);
                return true;
            }
            let touched = entry.map_or(Touched::Nothing, |entry| self.ledger.apply(index, &entry));
            #[cfg(feature = "testing")]
            self.trace.on_applied(self.election.branch, index, self.log.body(index));
            self.reports.branched |= matches!(entry, Some(Entry::Fork { .. }));
            if let Some(Entry::Admit(Admission { id, .. })) = entry
                && let Some(link) = router.find(id).filter(|_| self.election.is_hosting())
            {
                self.peers[link.index()].line.serving.start();
            }
            self.log.applied = index;
            self.after_change(touched);
            roster_changed |= touched == Touched::Everything;
        }
        roster_changed
    }

    /// The entries that we hold and have yet to apply.
    pub(super) fn unapplied(&self) -> impl Iterator<Item = (Index, Entry<'_>)> {
        let indices = (self.log.applied.0..self.log.end().0).map(|before| Index(before).next());
        indices.filter_map(|index| Some((index, decode(self.log.body(index)?)?)))
    }

    fn after_change(&mut self, touched: Touched) {
        if touched == Touched::Everything {
            self.reports.note_departures(&self.ledger.roster);
        }
        self.follow_ledger(touched);
        let seat = self.ledger.roster.seat(self.seating.slot).copied().unwrap_or_default();
        while self.outbox.applied < seat.proposals && self.outbox.pending(0).is_some() {
            self.resolve(seat.outcome(self.outbox.applied + 1));
        }
    }

    fn resolve(&mut self, outcome: Outcome) {
        if let Some(Op::Spawn { entity, .. }) = self.outbox.pending(0).and_then(decode) {
            self.tracks.on_spawn_resolved(entity);
        }
        self.outbox.resolve(outcome);
    }

    fn abandon_writes(&mut self) {
        while self.outbox.pending(0).is_some() {
            self.resolve(Outcome::Lost);
        }
        self.outbox.applied = 0;
    }

    /// Installs a snapshot that has arrived whole: one that seats us, or one to catch up by.
    pub(super) fn take_snapshot(&mut self, now: Instant, router: &mut Router<'_>) {
        let Some((id, bytes)) = self.snapshot.arrived() else { return };
        let Some((term, limits, seat)) = Ledger::preview(bytes, &self.capacity, self.me) else {
            return self.snapshot.clear();
        };
        let tip = Tip { term, index: id.index };
        if self.joiner.is_active() && seat.attempt == self.joiner.attempt {
            let former = self.is_member().then_some(self.ledger.charter.session);
            self.abandon_writes();
            if former.is_some() {
                self.respawn_own(limits.spawn_bytes);
                self.clock.adopt(self.wall, &self.offered_clock);
            } else {
                self.clock = self.offered_clock.clone();
            }
            self.load(tip);
            self.gathering.on_admitted(former.filter(|&former| former != self.ledger.charter.session));
            self.take_seat(now, router, Reign { branch: id.branch, term });
        } else if self.is_seated()
            && (id.branch, seat.admitted) == (self.election.branch, self.seating.admitted)
            && id.index > self.log.applied
        {
            // Entries beyond the snapshot may be part of a majority, so a log that reaches it is kept.
            if self.log.term_at(id.index) == Some(term) {
                self.log.confirmed = self.log.confirmed.max(id.index);
            } else {
                let branch = self.ledger.charter.rank.branch;
                self.load(tip);
                self.reports.branched |= branch != self.ledger.charter.rank.branch;
                self.after_change(Touched::Everything);
                #[cfg(feature = "testing")]
                self.trace.on_caught_up();
            }
            self.learner.on_snapshot(&self.log);
        }
        self.snapshot.clear();
    }

    fn load(&mut self, tip: Tip) {
        if let Some((_, bytes)) = self.snapshot.arrived() {
            self.ledger.load(bytes, &self.capacity);
            self.log.restart(tip);
        }
    }

    /// Founds a session, with ourselves as its only member. `age` ranks it among others of one.
    pub(super) fn found(&mut self, now: Instant, router: &mut Router<'_>, age: u32) {
        let (branch, slot) = (BranchId(router.random.bytes()), Slot(0));
        let charter = Charter {
            session: SessionId(router.random.bytes()),
            rank: Rank { peak: 0, seniority: age, branch },
            rules: self.rules,
            limits: self.capacity.shared(),
            ..Charter::default()
        };
        self.ledger.reset(charter, self.capacity);
        let admission = Admission {
            slot,
            id: self.me,
            attempt: self.joiner.attempt,
            address: None,
            device: self.joiner.device,
            preference: self.joiner.preference,
            profile: self.joiner.profile(),
            welcome: &[],
        };
        let (first, term) = (Index(1), Term { number: 1, slot });
        self.ledger.apply(first, &Entry::Admit(admission));
        self.log.restart(Tip { term, index: first });
        self.clock.start(self.wall, Default::default(), Default::default());
        self.take_seat(now, router, Reign { branch, term });
        self.election.take_office(self.me);
        self.clock.on_new_host(self.wall, true);
    }

    /// Starts a membership from the state that the ledger now holds.
    fn take_seat(&mut self, now: Instant, router: &mut Router<'_>, reign: Reign) {
        let roster = &self.ledger.roster;
        let slot = roster.slot(self.me).unwrap_or_default();
        debug!("seated in {:?}", slot);
        let Seating { leaving, away, .. } = self.seating;
        let admitted = roster.seat(slot).map_or(Index::ZERO, |seat| seat.admitted);
        self.seating = Seating { slot, admitted, leaving, away, ..Seating::default() };
        self.reports.on_seated(self.is_member());
        self.phase = Phase::Member;
        self.joiner.stop();
        self.joiner.attempt = self.joiner.attempt.wrapping_add(1);
        (self.election, self.learner) = (Election::starting_from(reign), Learner::default());
        self.mates.fill(Mate::default());
        self.peers.iter_mut().for_each(|peer| peer.kin = false);
        self.door.clear();
        self.ring.stop();
        self.tracks.restart(self.clock.now(self.wall));
        router.channels.agree(&self.ledger.limits);
        self.after_change(Touched::Everything);
        self.due.settle_by(now);
    }

    /// Our seating has ended.
    pub(super) fn unseat(&mut self, now: Instant, router: &mut Router<'_>, reason: LeaveReason) {
        debug!("unseated: {:?}", reason);
        if reason == LeaveReason::Dropped && self.seating.leaving.is_none() {
            self.seating.out = true;
            self.election.stand_down();
            self.due.settle_now();
        } else {
            self.end(
                now,
                router,
                Ok(if reason == LeaveReason::Dropped { LeaveReason::Left } else { reason }),
            );
        }
    }

    /// Closes every link and goes idle, having left or having failed to join.
    pub(super) fn end(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        ending: Result<LeaveReason, JoinFailure>,
    ) {
        self.abandon_writes();
        (self.phase, self.seating, self.reports.ending) = (Phase::Idle, Seating::default(), Some(ending));
        (self.election, self.learner) = (Election::default(), Learner::default());
        self.joiner.stop();
        self.snapshot.clear();
        self.gathering.stop();
        self.tracks.clear();
        self.lan.announce_to = None;
        self.peers.fill(Default::default());
        router.calls.retain(&|_| false);
        router.channels.agree(&self.capacity);
        router.ids().for_each(|link| router.close(now, link));
        self.due.settle_now();
    }
}
