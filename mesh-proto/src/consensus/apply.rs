//! From committed entries and snapshots to the ledger; and the start and end of our seat.

use super::append::LogReceiver;
use super::election::Election;
use super::log::{Epoch, LogPosition};
use super::node::{Consensus, Observer, Own, Status};
use super::peer::Relation;
use super::quorum::Quorum;
use super::snapshot::Need;
use crate::base::{Instant, Limits};
use crate::ledger::{
    Admission, BranchId, Entry, Index, LeaveReason, Ledger, Op, Outcome, SessionConfig, Term, Touched,
};
use crate::wire::decode;

impl Consensus<'_> {
    /// Applies all that is committed; true if the roster or its host changed.
    ///
    /// # Errors
    /// Why our seat has ended. We never apply our own removal, and keep the state from before it.
    pub fn apply_committed(&mut self, observer: &mut dyn Observer) -> Result<bool, LeaveReason> {
        let mut roster_changed = false;
        while self.is_seated() && self.log.applied < self.log.committed {
            let index = self.log.applied.next();
            let entry: Option<Entry<'_>> = self.log.body(index).and_then(decode);
            if let Some(reason) = entry.and_then(|entry| Ledger::unseats(&entry, self.own.slot)) {
                return Err(self.unseat(reason));
            }
            let touched = entry.map_or(Touched::Nothing, |entry| self.ledger.apply(index, &entry));
            #[cfg(feature = "testing")]
            observer.on_step(crate::trace::Step::applied(self.election.branch, index, self.log.body(index)));
            match entry.filter(|_| self.is_host()) {
                Some(Entry::Admit(Admission { id, slot, .. })) => {
                    self.leader.on_admitted(slot);
                    let joiner = self.peers.iter_mut().find(|peer| peer.id == Some(id));
                    joiner.into_iter().for_each(|peer| peer.snapshot.offer(Need::Seated));
                }
                Some(Entry::Write { slot, admitted, op, .. })
                    if self.ledger.roster.seat(slot).is_some_and(|seat| seat.admitted == admitted) =>
                {
                    self.leader.on_applied(slot, op)
                }
                _ => {}
            }
            self.log.applied = index;
            self.notify(touched, observer);
            roster_changed |= touched == Touched::Roster;
        }
        Ok(roster_changed)
    }

    /// Applies what is committed, unless that would change the roster, which takes more than consensus to follow.
    pub fn apply_writes(&mut self, observer: &mut dyn Observer) {
        let is_write = |(index, entry)| index > self.log.committed || matches!(entry, Entry::Write { .. });
        if self.unapplied().all(is_write) {
            _ = self.apply_committed(observer);
        }
    }

    /// The op of the entry that was applied last, if that is a write and is still kept.
    pub fn last_applied(&self) -> Option<Op<'_>> {
        if let Entry::Write { op, .. } = decode(self.log.body(self.log.applied)?)? {
            decode(op)
        } else {
            None
        }
    }

    /// Shows the observer a change of the ledger, and resolves the proposals that it has applied.
    pub fn notify(&mut self, touched: Touched, observer: &mut dyn Observer) {
        observer.on_change(self, touched);
        let seat = self.ledger.roster.seat(self.own.slot).copied().unwrap_or_default();
        while self.proposals.applied < seat.proposals && self.proposals.pending(0).is_some() {
            self.resolve(seat.outcome(self.proposals.applied + 1), observer);
        }
    }

    fn resolve(&mut self, outcome: Outcome, observer: &mut dyn Observer) {
        if let Some(op) = self.proposals.pending(0).and_then(decode) {
            observer.on_resolved(self, op, outcome);
        }
        self.proposals.resolve(outcome);
    }

    fn abandon_proposals(&mut self, observer: &mut dyn Observer) {
        (0..self.proposals.unresolved()).for_each(|_| self.resolve(Outcome::Lost, observer));
        self.proposals.applied = 0;
    }

    /// Deals with a snapshot that has arrived whole. If it seats us under the join `attempt`, this
    /// returns its limits, and the caller goes on to [`Self::join_from_snapshot`]. A joiner gathers any other.
    pub fn take_snapshot(&mut self, attempt: Option<u32>, observer: &mut dyn Observer) -> Option<Limits> {
        let (id, image) = self.snapshot.arrived()?;
        match self.ledger.preview(image, self.own.id) {
            Some((_, limits, seat)) if attempt.is_some() && !image.is_delta => {
                if seat.map(|seat| seat.attempt) != attempt {
                    self.snapshot.gather();
                    return None;
                }
                self.abandon_proposals(observer);
                return Some(limits);
            }
            Some((term, _, Some(seat)))
                if self.is_seated()
                    && (id.branch, seat.admitted) == (self.election.branch, self.own.admitted)
                    && id.index > self.log.applied =>
            {
                // Entries beyond the snapshot may be part of a majority, so a log that reaches it is kept.
                if self.log.term_at(id.index) == Some(term) {
                    self.log.committed = self.log.committed.max(id.index);
                } else {
                    self.load_snapshot();
                    self.notify(Touched::Roster, observer);
                    #[cfg(feature = "testing")]
                    observer.on_step(crate::trace::Step::CaughtUp);
                }
                self.receiver.on_snapshot(&self.log);
            }
            _ => {}
        }
        self.snapshot.clear();
        None
    }

    fn load_snapshot(&mut self) -> Option<Epoch> {
        let (id, image) = self.snapshot.arrived()?;
        debug!("loading a snapshot of {:?} bytes, as of entry {:?}", image.bytes.len(), { id.index.0 });
        let term = self.ledger.load(image)?;
        self.log.restart(LogPosition { term, index: id.index });
        self.snapshot.clear();
        Some(Epoch { branch: id.branch, term })
    }

    /// Takes the seat that the snapshot gives us. The caller follows it with [`Self::notify`].
    pub fn join_from_snapshot(&mut self) {
        self.load_snapshot().into_iter().for_each(|epoch| self.take_seat(epoch));
    }

    /// Founds a session of one. The caller follows it with [`Self::notify`].
    pub fn found(&mut self, config: SessionConfig, founder: Admission<'_>) {
        let (index, term) = (Index(1), Term { number: 1, slot: founder.slot });
        self.ledger.reset(config, self.ledger.capacity);
        self.ledger.apply(index, &Entry::Admit(founder));
        self.log.restart(LogPosition { term, index });
        self.take_seat(Epoch { branch: config.rank.branch, term });
        self.election.become_host(self.own.id);
        self.leader.begin(term, self.ledger.limits.log_bytes, index);
    }

    fn take_seat(&mut self, epoch: Epoch) {
        let roster = &self.ledger.roster;
        let slot = roster.slot(self.own.id).unwrap_or_default();
        let admitted = roster.seat(slot).map_or(Index::ZERO, |seat| seat.admitted);
        debug!("seated in seat {:?} of {:?}, with {:?} members", slot.0, epoch.branch, roster.taken.len());
        self.own = Own { status: Status::Seated, slot, admitted, repeat_until: Instant::ZERO, ..self.own };
        (self.election, self.receiver, self.quorum) =
            (Election::starting_from(epoch), LogReceiver::default(), Quorum::default());
        self.peers.iter_mut().for_each(|peer| peer.relation = Relation::Stranger);
    }

    /// Whether we hold the seating that was made by entry `admitted` of `branch`.
    pub fn is_own_seating(&self, branch: BranchId, admitted: Index) -> bool {
        self.is_seated() && (branch, admitted) == (self.election.branch, self.own.admitted)
    }

    pub fn unseat(&mut self, reason: LeaveReason) -> LeaveReason {
        debug!("our seat has ended: {:?}", reason);
        self.own.status = Status::Removed;
        self.election.step_down();
        reason
    }

    /// Leaves the session altogether. The ledger stays as it is, for the game's last events.
    pub fn leave(&mut self, observer: &mut dyn Observer) {
        self.abandon_proposals(observer);
        self.own =
            Own { id: self.own.id, announced: self.own.announced, uplink: self.own.uplink, ..Own::default() };
        (self.election, self.receiver, self.quorum) = Default::default();
        self.snapshot.clear();
        self.peers.fill(Default::default());
    }
}
