//! What the owners hear from [`Trust`], and it from them. Without identities, each of these does nothing.

use super::state::State;
use crate::base::{Instant, PeerId, PublicIdentity, SlotSet};
use crate::consensus::VoterState;
use crate::discovery::Search;
use crate::ledger::LeaveReason;
use crate::link::LinkId;
use crate::membership::{JoinFailure, Trust};
use crate::route::{PacketContext, Router};

impl<'m> State<'m> {
    pub(super) fn trust(&self) -> Option<&Trust<'m>> {
        self.membership.trust.as_deref()
    }

    pub(super) fn trust_mut(&mut self) -> Option<&mut Trust<'m>> {
        self.membership.trust.as_deref_mut()
    }

    pub(super) fn sender(&self, cx: &PacketContext<'_>) -> Option<PublicIdentity> {
        self.trust()?.identity(cx.link, cx.peer)
    }

    /// Whether our joiner may take a peer for its host: the one that the game insists on, or a successor that it named.
    pub(super) fn believes(&self, cx: &PacketContext<'_>) -> bool {
        self.trust().is_none_or(|trust| trust.is_insisted(cx.link, cx.peer))
            || self.discovery.gathering.search() != Some(Search::Joining)
            || self.membership.joiner.has_heard_of(cx.peer)
    }

    pub(super) fn note_leader(&mut self, link: LinkId, voter_state: &[u8]) {
        self.trust_mut()
            .into_iter()
            .for_each(|trust| trust.on_leader(link, VoterState::leader_in(voter_state)));
    }

    pub(super) fn weigh(&mut self, link: LinkId, id: PeerId) {
        if let Some(trust) = &self.membership.trust {
            self.consensus.set_credit(link, trust.credit(&self.consensus, link, id));
        }
    }

    /// Has whoever is host remove the banned.
    pub(super) fn enforce_bans(&mut self, now: Instant) {
        let Some(trust) = &mut self.membership.trust else { return };
        let unresolved = self.consensus.unresolved();
        trust.review(&mut self.consensus);
        if self.consensus.unresolved() > unresolved {
            self.timers.set(crate::engine::Timer::Control, now);
        }
        for slot in trust.banned_seats().and(self.consensus.others()).filter(|_| self.consensus.is_host()) {
            self.membership.members.mark_leaving(slot, LeaveReason::Kicked);
        }
    }

    pub(super) fn is_banning(&self) -> bool {
        self.trust().is_some() && Trust::is_banning(&self.consensus)
    }

    pub(super) fn banned_seats(&self) -> SlotSet {
        self.trust().map_or(SlotSet::EMPTY, Trust::banned_seats)
    }

    pub(super) fn may_merge(&self) -> bool {
        self.trust().is_none_or(Trust::may_merge)
    }

    /// Ends a merge with a branch that holds an identity which we have banned.
    pub(super) fn shun_banned(&mut self, router: &Router<'_>) {
        let Some(trust) = self.trust().filter(|_| self.consensus.is_member()) else { return };
        let mut identities =
            self.membership.joiner.counterparts().filter_map(|peer| router.identity_of(peer));
        let has_banned = identities.any(|it| trust.is_banned(self.consensus.ledger(), &it));
        drop(identities);
        if has_banned {
            self.membership.joiner.give_up(JoinFailure::Banned);
        }
    }

    pub(super) fn carry_bans(&mut self) {
        self.membership.trust.iter_mut().for_each(|trust| trust.carry_bans(self.consensus.ledger()));
    }

    pub(super) fn restart_trust(&mut self) {
        match &mut self.membership.trust {
            Some(trust) if self.consensus.is_member() => trust.on_seated(&self.consensus),
            Some(trust) => trust.on_ended(),
            None => {}
        }
    }
}
