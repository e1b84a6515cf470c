//! The host's part: appending writes and changes of roster, and deciding when an entry is committed.

use super::node::{Consensus, Observer};
use super::proposals::{Proposals, WINDOW};
use crate::base::{SessionTime, Slot, SlotSet};
use crate::ledger::{Admission, Entry, Index, LeaveReason, Ledger, Rank};
use crate::link::LinkId;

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

    /// Commits and applies the entries that every responsive member holds, if those are a majority;
    /// true if there were any. It stops after a change of roster, so that members are counted again.
    ///
    /// # Errors
    /// As [`Self::apply_committed`].
    pub fn commit(&mut self, observer: &mut dyn Observer) -> Result<bool, LeaveReason> {
        debug_assert!(self.is_host());
        let (epoch, before) = (self.election.epoch(), self.log.committed);
        let others =
            self.peers.iter().filter(|peer| peer.slot.is_some_and(|slot| self.responsive().has(slot)));
        let held = others
            .map(|peer| peer.sender.matched(epoch).unwrap_or(Index::ZERO))
            .fold(self.log.end(), Index::min);
        // An earlier term's entry is only safe once one of ours is held too (Raft, section 5.4.2).
        if held >= self.leader.first_entry() && self.has_quorum() {
            while self.log.committed < held {
                self.log.committed = self.log.committed.next();
                if self.apply_committed(observer)? {
                    break;
                }
            }
        }
        Ok(self.log.committed > before)
    }

    /// Appends the host's own proposals.
    pub fn append_own(&mut self, at: SessionTime) {
        let ready = self.is_established() && self.has_quorum();
        let Some(seat) = self.ledger.roster.seat(self.own.slot).filter(|_| ready) else { return };
        let appended = (self.leader.expected(self.own.slot, seat) - 1).saturating_sub(seat.proposals);
        for ahead in appended as usize..WINDOW {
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

    /// Whether a member may be removed or admitted now. If the host that forked this branch died
    /// before any of us had the entry that says so, that entry goes first.
    pub fn may_change_roster(&mut self, at: SessionTime) -> bool {
        let (rank, branch) = (self.ledger.config.rank, self.election.branch);
        let may = self.leader.may_change_roster(&self.log) && self.has_quorum();
        if may && rank.branch != branch {
            let (rank, kept) = (Rank { branch, seniority: 0, ..rank }, self.ledger.roster.taken);
            self.leader.change_roster(&mut self.log, &Entry::Fork { rank, kept, at });
        }
        may && rank.branch == branch
    }

    pub fn remove(&mut self, slot: Slot, reason: LeaveReason, at: SessionTime) {
        debug!("removing seat {:?}: {:?}", slot.0, reason);
        self.leader.change_roster(&mut self.log, &Entry::Remove { slot, reason, at });
    }

    /// The ledger, beside a function that appends an admission and says whether it could.
    pub fn admitter(&mut self) -> (&Ledger<'m>, impl FnMut(&Admission<'_>) -> bool) {
        (&self.ledger, |admission| self.leader.change_roster(&mut self.log, &Entry::Admit(*admission)))
    }
}
