//! Who is host.
//!
//! 1. A member that does not hear the host says so. Once every member responsive to it says the
//!    same, and those are a majority, the k-th of them in host order stands after k × `suspect_after`.
//!    A member that still hears the host never says so, and relays instead.
//! 2. The claimant waits until all of them have promised its term, and adopts the best of their logs.
//! 3. A side that has had no majority for `drop_after` does the same without one, and forks.

mod stance;

pub(crate) use stance::{Fork, Intent, Role, Stance};

use crate::base::{Instant, PeerId, Slot, SlotSet, Span};
use crate::ledger::Roster;
use crate::log::{BranchId, Index, Reign, Term, Tip};

/// A responsive member of our branch. One that joined after our last applied entry has no seat
/// that we know of: it can be followed, but not counted.
#[derive(Clone, Copy)]
pub(crate) struct Voter<'a> {
    pub id: PeerId,
    pub stance: &'a Stance,
    pub seated: bool,
}

/// What an election needs to know about the session.
pub(crate) struct Situation<'a, 'm, V> {
    pub now: Instant,
    pub me: Slot,
    pub willing: bool,
    pub roster: &'a Roster<'m>,
    pub tip: Tip,
    pub confirmed: Index,
    pub voters: V,
    /// Whether we and the seated voters are a majority.
    pub majority: bool,
    /// Whether we have been without one for so long that we go on regardless.
    pub may_fork: bool,
    pub suspect_after: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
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
    /// Whose log we are copying and how far: the host's, or as claimant the best voter's.
    pub source: Option<(PeerId, Index)>,
    /// Since when everything has been in place for us to stand.
    ready_since: Option<Instant>,
}

impl Election {
    pub fn starting_from(reign: Reign) -> Self {
        Election { branch: reign.branch, term: reign.term, ..Election::default() }
    }

    pub fn reign(&self) -> Reign {
        Reign { branch: self.branch, term: self.term }
    }

    pub fn is_hosting(&self) -> bool {
        matches!(self.role, Role::Hosting(_))
    }

    pub fn take_office(&mut self, me: PeerId) {
        (self.role, self.host, self.source) = (Role::Hosting(None), Some(me), None);
    }

    pub fn hand_over(&mut self, to: Slot) {
        (self.role, self.host) = (Role::Yielding(to), None);
    }

    /// Stops being host, claimant or follower.
    pub fn stand_down(&mut self) {
        (self.role, self.host, self.source, self.ready_since) = (Role::Lost, None, None, None);
    }

    /// Goes on as host of a new branch.
    pub fn fork(&mut self, branch: BranchId, kept: SlotSet) {
        self.role = Role::Hosting(Some(Fork { parent: self.branch, kept }));
        (self.parent, self.branch) = (Some(self.branch), branch);
    }

    /// Follows our term's host into its new branch, if that is what `stance` invites us to.
    pub fn follow_fork(&mut self, me: Slot, stance: &Stance) {
        if let Role::Hosting(Some(Fork { parent, kept })) = stance.role
            && (parent, stance.term) == (self.branch, self.term)
            && kept.has(me)
        {
            (self.parent, self.branch) = (Some(parent), stance.branch);
        }
    }

    fn enter(&mut self, term: Term, role: Role) {
        debug!("entering {:?}", term);
        self.stand_down();
        (self.term, self.role) = (term, role);
    }

    pub fn step<'a, V: Iterator<Item = Voter<'a>> + Clone>(&mut self, it: &Situation<'a, '_, V>) -> Verdict {
        if let Some(highest) =
            it.voters.clone().map(|voter| voter.stance.term).max().filter(|&term| term > self.term)
        {
            self.enter(highest, Role::Promised(it.tip, it.confirmed));
        }
        match self.role {
            Role::Hosting(_) if it.may_fork => Verdict::Fork,
            Role::Hosting(_) => Verdict::Wait(Instant::NEVER),
            Role::Claiming => self.claim(it),
            _ => self.follow(it),
        }
    }

    fn follow<'a, V: Iterator<Item = Voter<'a>> + Clone>(&mut self, it: &Situation<'a, '_, V>) -> Verdict {
        let owners = it.voters.clone().filter(|voter| voter.stance.slot == self.term.slot);
        // An owner that is still on an earlier term has yet to be heard from.
        let owner = owners.max_by_key(|voter| voter.stance.term).map(|voter| {
            (voter.id, if voter.stance.term == self.term { voter.stance.role } else { Role::Claiming })
        });
        let mut chosen = None;
        match (owner, self.role) {
            (_, Role::Yielding(to)) => chosen = Some(to),
            (Some((host, Role::Hosting(_))), _) => {
                (self.role, self.host, self.source) = (Role::Following, Some(host), Some((host, Index::MAX)));
            }
            (Some((_, Role::Claiming)), _) => self.role = Role::Promised(it.tip, it.confirmed),
            (Some((_, role)), _) => {
                (self.role, self.host) = (Role::Lost, None);
                if let Role::Yielding(to) = role {
                    chosen = Some(to);
                }
            }
            (None, _) => self.role = Role::Lost,
        }
        let all_lost = self.role.has_no_host()
            && it.voters.clone().all(|voter| {
                !voter.seated || (voter.stance.term == self.term && voter.stance.role.has_no_host())
            });
        if !((all_lost || chosen == Some(it.me)) && (it.majority || it.may_fork)) {
            self.ready_since = None;
            return Verdict::Wait(Instant::NEVER);
        }
        let place = |slot: Slot, willing: bool| {
            (Some(slot) != chosen, !willing, slot == self.term.slot, it.roster.precedence(None, slot))
        };
        let before_us = it.voters.clone().filter(|voter| {
            voter.seated && place(voter.stance.slot, voter.stance.is_willing()) < place(it.me, it.willing)
        });
        let stand_at = *self.ready_since.get_or_insert(it.now) + it.suspect_after * before_us.count() as u32;
        if it.now < stand_at {
            return Verdict::Wait(stand_at);
        }
        self.enter(Term { number: self.term.number.saturating_add(1), slot: it.me }, Role::Claiming);
        self.claim(it)
    }

    fn claim<'a, V: Iterator<Item = Voter<'a>> + Clone>(&mut self, it: &Situation<'a, '_, V>) -> Verdict {
        if !it.majority && !it.may_fork {
            self.stand_down();
            return Verdict::Wait(Instant::NEVER);
        }
        let (mut best, mut furthest, mut all_promised) = (None, None, true);
        for voter in it.voters.clone() {
            match voter.stance.role {
                Role::Promised(tip, confirmed) if voter.stance.term == self.term => {
                    best =
                        best.max(Some((tip, voter.id)).filter(|_| tip > it.tip && tip.index > it.confirmed));
                    furthest = furthest.max(Some((confirmed, voter.id)).filter(|_| confirmed > it.confirmed));
                }
                _ => all_promised &= !voter.seated,
            }
        }
        // Only among a majority is the best log sure to hold all that any voter has applied, so a
        // minority first copies what is confirmed.
        let furthest = furthest.filter(|_| !it.majority).map(|(confirmed, voter)| (voter, confirmed));
        self.source = furthest.or(best.map(|(_, voter)| (voter, Index::MAX))).filter(|_| all_promised);
        match (all_promised && self.source.is_none(), it.majority) {
            (false, _) => Verdict::Wait(Instant::NEVER),
            (true, true) => Verdict::Won,
            (true, false) => Verdict::Fork,
        }
    }
}

#[cfg(test)]
mod tests;
