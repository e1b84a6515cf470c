//! The host's part: appending writes and changes of roster, and deciding when an entry is committed.

use super::append::Progress;
use super::node::{Consensus, Observer};
use super::peer::Relation;
use super::proposals::{Proposals, WINDOW};
use super::quorum::Quorum;
use super::snapshot::Need;
use crate::base::{SessionTime, Slot, SlotSet};
use crate::ledger::{Admission, Entry, LeaveReason, Ledger};
use crate::link::LinkId;
use crate::wire::Level;

/// What admission needs to know of who is host.
#[derive(Clone, Copy)]
pub(crate) struct HostStatus {
    pub me: Slot,
    /// Whether we are host, with a majority and with every earlier term's entries applied.
    pub is_established: bool,
    /// The host, if it is another member and present.
    pub host: Option<Slot>,
    pub responsive: SlotSet,
}

impl<'m> Consensus<'m> {
    pub fn host_status(&self) -> HostStatus {
        let host = self.host_slot().filter(|&host| host != self.own.slot && self.present().has(host));
        let is_established = self.is_established() && self.has_quorum();
        HostStatus { me: self.own.slot, is_established, host, responsive: self.responsive() }
    }

    /// The members whose progress in our term passes a test, and we ourselves.
    fn members_with(&self, test: &dyn Fn(Progress) -> bool) -> SlotSet {
        let epoch = self.election.epoch();
        self.seats_where(&|peer| {
            peer.relation == Relation::Member && peer.sender.progress(epoch).is_some_and(test)
        })
    }

    /// Commits and applies the entries that a quorum holds; true if there were any. It stops after a
    /// change of roster, so that members are counted again.
    ///
    /// An earlier term's entry is only safe once one of ours is held too (Raft, section 5.4.2). If the log
    /// has no room for ours, it takes every voter instead.
    ///
    /// # Errors
    /// As [`Self::apply_committed`].
    pub fn commit(&mut self, observer: &mut dyn Observer) -> Result<bool, LeaveReason> {
        debug_assert!(self.is_host());
        let before = self.log.committed;
        self.leader.append_first(&mut self.log, self.own.slot);
        while self.log.committed < self.log.end() {
            let next = self.log.committed.next();
            let needed =
                if self.leader.has_first_entry() { next.max(self.leader.first_entry()) } else { next };
            let holders = self.members_with(&|progress| progress.matched >= needed);
            if !self.is_quorum(holders) || !self.quorum.commits(&self.ledger.roster, holders) {
                break;
            }
            self.log.committed = next;
            if self.apply_committed(observer)? {
                break;
            }
        }
        Ok(self.log.committed > before)
    }

    /// Appends the host's own proposals.
    pub fn append_own(&mut self, at: SessionTime) {
        let ready = self.is_established() && self.has_quorum();
        let Some(seat) = self.ledger.roster.seat(self.own.slot).filter(|_| ready) else { return };
        for ahead in self.leader.unapplied(self.own.slot)..WINDOW {
            let op = self.proposals.pending(ahead);
            if !op.is_some_and(|op| self.leader.accept(&mut self.log, self.own.slot, seat, at, op)) {
                break;
            }
        }
    }

    /// Appends those of a member's proposals that are next in its order.
    pub fn on_proposals(&mut self, from: LinkId, at: SessionTime, body: &[u8]) -> Option<()> {
        let (head, mut proposals) = Proposals::parse(body)?;
        if let Some(slot) =
            self.peer(from).slot.filter(|_| self.is_established() && head.epoch == self.election.epoch())
            && let Some(seat) = self.ledger.roster.seat(slot).filter(|seat| seat.admitted == head.admitted)
        {
            // One that is too long takes its turn as an empty one, and so conflicts.
            let longest = self.ledger.limits.longest_proposal();
            proposals.all(|(number, op)| {
                let op = if op.len() <= longest { op } else { &[] };
                number != self.leader.expected(slot, seat)
                    || self.leader.accept(&mut self.log, slot, seat, at, op)
            });
        }
        Some(())
    }

    /// Whether a member may be removed or admitted now.
    pub fn may_change_roster(&self) -> bool {
        self.leader.may_change_roster(&self.log) && self.has_quorum()
    }

    /// Appends a removal. One that lets fewer votes decide waits until a majority has applied the last
    /// change, so that nobody can still be elected under the roster before that.
    pub fn remove(&mut self, slot: Slot, reason: LeaveReason, at: SessionTime) {
        let (roster, last) = (&self.ledger.roster, self.ledger.config.roster_at);
        if !Quorum::shrinks(roster.voters())
            || roster.is_majority(self.members_with(&|it| it.committed >= last))
        {
            debug!("removing seat {:?}: {:?}", slot.0, reason);
            self.leader.change_roster(&mut self.log, &Entry::Remove { slot, reason, at });
        }
    }

    /// The ledger, beside a function that appends an admission if the roster `may_change`, and says
    /// whether it has. A joiner that is far behind is sent the state first, since its seat counts at once.
    pub fn admitter(&mut self, may_change: bool) -> (&Ledger<'m>, impl FnMut(&Admission<'_>) -> bool) {
        let Consensus { ledger, peers, leader, log, .. } = self;
        let ledger = &*ledger;
        (ledger, move |admission| {
            let joiner =
                peers.iter_mut().find(|peer| peer.id == Some(admission.id) && peer.level >= Level::TWO);
            if let Some(joiner) = joiner.filter(|peer| !peer.snapshot.is_close_behind(ledger)) {
                joiner.snapshot.offer(Need::BeforeAdmission);
                return false;
            }
            may_change && leader.change_roster(log, &Entry::Admit(*admission))
        })
    }
}
