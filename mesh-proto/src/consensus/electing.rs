//! Running the election against our log and roster, and acting on its outcome.

use super::append::Source;
use super::branch::Outlook;
use super::election::{ElectionOutcome, ElectionView, Voter};
use super::node::{Consensus, Observer};
use super::voter::{Role, UplinkClass};
use crate::base::{Instant, Random, Slot, SlotSet};
use crate::ledger::{HostPreference, Index, LeaveReason, Ledger};

impl Consensus<'_> {
    /// Takes the next step of the election, and returns when to be called again.
    ///
    /// # Errors
    /// As [`Self::apply_committed`].
    pub fn elect(
        &mut self,
        outlook: &Outlook<'_>,
        random: &mut Random,
        observer: &mut dyn Observer,
    ) -> Result<Instant, LeaveReason> {
        let (mut cause, mut deadline) = self.cause_to_fork(outlook);
        let present = self.present();
        let staying =
            self.seats_where(&|peer| !peer.voter().is_some_and(|it| matches!(it.role, Role::HandingOver(_))));
        let voters = self.peers.iter().filter(|peer| peer.responsive).filter_map(|peer| {
            Some(Voter {
                id: peer.id?,
                state: peer.voter()?,
                seated: peer.slot.is_some_and(|it| present.has(it)),
            })
        });
        let view = ElectionView {
            now: outlook.now,
            me: self.own.slot,
            willing: outlook.willing,
            roster: &self.ledger.roster,
            position: self.log.position(),
            committed: self.log.committed,
            has_pending_change: self.quorum.has_pending_change(),
            voters,
            majority: self.is_quorum(present),
            may_hurry: !self.quorum.has_level_one && self.is_quorum(present.and(staying)),
            may_fork: cause.is_some(),
            suspect_after: outlook.timing.suspect_after,
        };
        match self.election.step(&view) {
            ElectionOutcome::Wait(until) => (cause, deadline) = (None, deadline.min(until)),
            ElectionOutcome::Won => {
                cause = None;
                self.on_won();
            }
            ElectionOutcome::Fork => {}
        }
        let forked = cause.map(|cause| self.fork(outlook, cause, random, observer)).transpose();
        self.hand_over_if_unwilling(outlook);
        let epoch = self.election.epoch();
        self.receiver
            .follow(self.election.source.map(|(peer, until)| Source { peer, epoch, until }), &self.log);
        Ok(if forked?.is_some() { outlook.now } else { deadline })
    }

    fn on_won(&mut self) {
        // A host that committed its own removal would go before it had told anyone.
        if self.is_being_removed(self.own.slot)
            && let Some(successor) =
                self.successor(true, SlotSet::EMPTY).or_else(|| self.successor(false, SlotSet::EMPTY))
        {
            return self.election.hand_over(successor);
        }
        debug!("election: we are host in term {:?}", self.election.term.number);
        self.election.become_host(self.own.id);
        self.leader.begin(self.election.term, self.ledger.limits.log_bytes, Index::MAX);
        self.leader.append_first(&mut self.log, self.own.slot);
    }

    /// The first in host order of the other members that are present, `willing` or not, and neither
    /// `banned` nor being removed.
    fn successor(&self, willing: bool, banned: SlotSet) -> Option<Slot> {
        let seats = self.seats_where(&|peer| peer.voter().is_some_and(|state| state.is_willing() == willing));
        let others = seats.and(self.present()).minus(banned).without(self.own.slot);
        self.ledger.roster.first(None, others.filter(|&it| !self.is_being_removed(it)).collect())
    }

    /// Whether an entry that we hold and have not applied would unseat a member.
    fn is_being_removed(&self, slot: Slot) -> bool {
        self.unapplied().any(|(_, entry)| Ledger::unseats(&entry, slot).is_some())
    }

    fn hand_over_if_unwilling(&mut self, &Outlook { willing, banned, .. }: &Outlook<'_>) {
        let reluctant =
            |slot| self.ledger.roster.seat(slot).is_some_and(|seat| seat.preference == HostPreference::Never);
        if self.is_established()
            && (!willing || reluctant(self.own.slot))
            && self.is_quorum(self.present())
            && let Some(successor) =
                self.successor(true, banned).filter(|&successor| !willing || !reluctant(successor))
        {
            self.hand_over(successor);
        }
    }

    /// Notes what our uplink carries when it is full, for our voter state to say.
    pub fn set_uplink(&mut self, class: UplinkClass) {
        self.own.uplink = class;
    }

    /// As host: the first in host order that has twice our uplink, and wants the role no less than we do.
    pub fn faster_successor(&self) -> Option<Slot> {
        let roster = &self.ledger.roster;
        let preference = |slot| roster.seat(slot).map(|seat| seat.preference);
        let faster = self.seats_where(&|peer| {
            peer.voter().is_some_and(|it| it.is_willing() && it.uplink.is_twice(self.own.uplink))
        });
        let first = roster.first(None, faster.and(self.present()).without(self.own.slot))?;
        (self.is_established()
            && self.has_quorum()
            && preference(first) <= preference(self.own.slot)
            && !self.is_being_removed(first))
        .then_some(first)
    }

    pub fn hand_over(&mut self, to: Slot) {
        debug_assert!(self.is_host() && self.present().has(to));
        self.election.hand_over(to);
    }
}
