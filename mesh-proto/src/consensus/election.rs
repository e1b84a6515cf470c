//! Who is host.
//!
//! 1. A member that does not hear the host says so. Once every member responsive to it says the
//!    same, and those are a majority, the k-th of them in host order stands after k × `suspect_after`.
//!    A member that still hears the host never says so, and relays instead.
//! 2. The candidate waits until all of them have promised its term, and adopts the best of their logs.
//!    After a handover they promise as soon as they hear of it, and the old host is not waited for. That saves a hop.
//! 3. A side that has had no majority for `branch_after` does the same without one, and forks.

use super::log::{Epoch, LogPosition};
use super::voter::{Fork, Role, VoterState};
use crate::base::{Instant, PeerId, Slot, SlotSet, Span};
use crate::ledger::{BranchId, Index, Roster, Term};

/// A responsive member of our branch. One that joined after our last applied entry has no seat
/// that we know of: it can be followed, but not counted.
#[derive(Clone, Copy)]
pub(crate) struct Voter<'a> {
    pub id: PeerId,
    pub state: &'a VoterState,
    pub seated: bool,
}

/// What an election needs to know about the session.
pub(crate) struct ElectionView<'a, 'm, V> {
    pub now: Instant,
    pub me: Slot,
    pub willing: bool,
    pub roster: &'a Roster<'m>,
    pub position: LogPosition,
    pub committed: Index,
    /// Whether our log changes the roster beyond what we have applied.
    pub has_pending_change: bool,
    pub voters: V,
    /// Whether we and the seated voters are a majority.
    pub majority: bool,
    /// Whether we have been without one for so long that we go on regardless.
    pub may_fork: bool,
    /// Whether a handover may skip a hop. There must be a majority without the old host, and no member of level 1,
    /// which would mistake an early promise for a rival's claim.
    pub may_hurry: bool,
    pub suspect_after: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ElectionOutcome {
    /// Nothing changes before this time, unless the situation does.
    Wait(Instant),
    /// We are now host, and must append our first entry.
    Won,
    /// We are to be host of a side with no majority, and must fork.
    Fork,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Election {
    pub branch: BranchId,
    /// The branch that ours forked from.
    pub parent: Option<BranchId>,
    pub term: Term,
    pub role: Role,
    /// The term's host. It stays while the host is merely unresponsive.
    pub host: Option<PeerId>,
    /// Whose log we are copying and how far: the host's, or as candidate the best voter's.
    pub source: Option<(PeerId, Index)>,
    /// Since when everything has been in place for us to stand.
    ready_since: Option<Instant>,
    /// Whether this seating of ours has promised to the term's owner itself, or followed it.
    has_met_owner: bool,
}

impl Election {
    pub fn starting_from(epoch: Epoch) -> Self {
        Election { branch: epoch.branch, term: epoch.term, ..Election::default() }
    }

    pub fn epoch(&self) -> Epoch {
        Epoch { branch: self.branch, term: self.term }
    }

    pub fn is_host(&self) -> bool {
        matches!(self.role, Role::Host(_))
    }

    pub fn become_host(&mut self, me: PeerId) {
        (self.role, self.host, self.source) = (Role::Host(None), Some(me), None);
    }

    pub fn hand_over(&mut self, to: Slot) {
        debug!("election: handing over to seat {:?}", to.0);
        (self.role, self.host) = (Role::HandingOver(to), None);
    }

    /// Stops being host, candidate or follower.
    pub fn step_down(&mut self) {
        (self.role, self.host, self.source, self.ready_since) = (Role::Hostless, None, None, None);
    }

    /// Goes on as host of a new branch.
    pub fn fork(&mut self, branch: BranchId, kept: SlotSet) {
        self.role = Role::Host(Some(Fork { parent: self.branch, kept }));
        (self.parent, self.branch) = (Some(self.branch), branch);
    }

    /// Follows our term's host into its new branch, if that is what `state` invites us to. One from level 1
    /// names only a slot, and may be for an earlier seating of ours.
    pub fn follow_fork(&mut self, me: Slot, state: &VoterState) {
        if let Role::Host(Some(Fork { parent, kept })) = state.role
            && (parent, state.term) == (self.branch, self.term)
            && kept.without(state.slot).has(me)
            && self.has_met_owner
        {
            (self.parent, self.branch) = (Some(parent), state.branch);
        }
    }

    pub fn enter(&mut self, term: Term, role: Role) {
        debug!("election: seat {:?} stands in term {:?}", term.slot.0, term.number);
        debug_assert!(term.number >= self.term.number, "terms only rise");
        self.step_down();
        (self.term, self.role, self.has_met_owner) = (term, role, false);
    }

    pub fn step<'a, V: Iterator<Item = Voter<'a>> + Clone>(
        &mut self,
        view: &ElectionView<'a, '_, V>,
    ) -> ElectionOutcome {
        let early = self.promised_early(view);
        let terms = view.voters.clone().map(|voter| voter.state.term).filter(|&term| Some(term) != early);
        if let Some(highest) = terms.max().filter(|&term| term > self.term) {
            self.enter(highest, Role::Promised(view.position, view.committed));
        }
        match self.role {
            Role::Host(_) if view.may_fork => ElectionOutcome::Fork,
            Role::Host(_) => ElectionOutcome::Wait(Instant::NEVER),
            Role::Candidate => self.claim(view),
            _ => self.follow(view),
        }
    }

    fn next_term(&self, slot: Slot) -> Term {
        Term { number: self.term.number.saturating_add(1), slot }
    }

    /// The term that others promise on hearing of a handover. Its two parties keep out of that until the successor
    /// has heard too, or the choice would be lost.
    fn promised_early<'a, V: Iterator<Item = Voter<'a>> + Clone>(
        &self,
        view: &ElectionView<'a, '_, V>,
    ) -> Option<Term> {
        view.voters.clone().map(|it| it.state).filter(|it| it.term == self.term).find_map(|other| {
            let successor = match (self.role, other.role) {
                (Role::HandingOver(to), _) if to == other.slot && !other.role.has_no_host() => to,
                (_, Role::Host(_) | Role::Candidate) => view.me,
                (_, Role::HandingOver(to)) if to == view.me && view.majority => to,
                _ => return None,
            };
            Some(self.next_term(successor))
        })
    }

    fn follow<'a, V: Iterator<Item = Voter<'a>> + Clone>(
        &mut self,
        view: &ElectionView<'a, '_, V>,
    ) -> ElectionOutcome {
        let in_seat = view.voters.clone().filter(|voter| voter.state.slot == self.term.slot);
        // A candidate that is still on an earlier term has yet to be heard from.
        let candidate = in_seat.max_by_key(|voter| voter.state.term).map(|voter| {
            (voter.id, if voter.state.term == self.term { voter.state.role } else { Role::Candidate })
        });
        self.has_met_owner |= candidate.is_some();
        let mut chosen = None;
        match (candidate, self.role) {
            (_, Role::HandingOver(to)) => chosen = Some(to),
            (Some((host, Role::Host(_))), _) => {
                (self.role, self.host, self.source) = (Role::Follower, Some(host), Some((host, Index::MAX)));
            }
            (Some((_, Role::Candidate)), _) => self.role = Role::Promised(view.position, view.committed),
            (Some((_, role)), _) => {
                (self.role, self.host) = (Role::Hostless, None);
                if let Role::HandingOver(to) = role {
                    let is_there = |it: Voter<'_>| it.seated && it.state.slot == to;
                    if view.may_hurry && view.voters.clone().any(is_there) {
                        self.enter(self.next_term(to), Role::Promised(view.position, view.committed));
                        self.has_met_owner = true;
                    }
                    chosen = Some(to);
                }
            }
            (None, _) => self.role = Role::Hostless,
        }
        let all_lost = self.role.has_no_host()
            && view.voters.clone().all(|voter| {
                !voter.seated || (voter.state.term == self.term && voter.state.role.has_no_host())
            });
        if !((all_lost || chosen == Some(view.me)) && (view.majority || view.may_fork)) {
            self.ready_since = None;
            return ElectionOutcome::Wait(Instant::NEVER);
        }
        let class = |slot: Slot, willing: bool| (Some(slot) != chosen, !willing, slot == self.term.slot);
        let before_us = view.voters.clone().filter(|&Voter { state, seated, .. }| {
            let (theirs, ours) = (class(state.slot, state.is_willing()), class(view.me, view.willing));
            seated && (theirs < ours || (theirs == ours && view.roster.precedes(None, state.slot, view.me)))
        });
        let stand_at =
            *self.ready_since.get_or_insert(view.now) + view.suspect_after * before_us.count() as u32;
        if view.now < stand_at {
            return ElectionOutcome::Wait(stand_at);
        }
        self.enter(self.next_term(view.me), Role::Candidate);
        self.claim(view)
    }

    fn claim<'a, V: Iterator<Item = Voter<'a>> + Clone>(
        &mut self,
        view: &ElectionView<'a, '_, V>,
    ) -> ElectionOutcome {
        if !view.majority && !view.may_fork {
            self.step_down();
            return ElectionOutcome::Wait(Instant::NEVER);
        }
        let (mut best, mut furthest, mut all_promised) = (None, None, true);
        for voter in view.voters.clone() {
            match voter.state.role {
                Role::Promised(position, committed) if voter.state.term == self.term => {
                    best = best.max(
                        Some((position, voter.id))
                            .filter(|_| position > view.position && position.index > view.committed),
                    );
                    furthest =
                        furthest.max(Some((committed, voter.id)).filter(|_| committed > view.committed));
                }
                Role::HandingOver(_) if view.may_hurry => {}
                _ => all_promised &= !voter.seated,
            }
        }
        // Only among a majority is the best log sure to hold all that any voter has applied, so a
        // minority first copies what is committed. So does a candidate whose roster may be out of date.
        let furthest = furthest
            .filter(|_| !view.majority || view.has_pending_change)
            .map(|(committed, voter)| (voter, committed));
        self.source = furthest.or(best.map(|(_, voter)| (voter, Index::MAX))).filter(|_| all_promised);
        match (all_promised && self.source.is_none(), view.majority) {
            (false, _) => ElectionOutcome::Wait(Instant::NEVER),
            (true, true) => ElectionOutcome::Won,
            (true, false) => ElectionOutcome::Fork,
        }
    }
}
