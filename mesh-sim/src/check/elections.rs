//! G3: who may claim the host role, who may win it, and who may start a branch.
//!
//! Votes are counted from what each member was seen to say, never from what the claimant believes.

use std::time::Duration;

use mesh_proto::testing::Part;
use mesh_proto::{OnSplit, PeerId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::observation::{Observation, Verdict};

/// A branch, and a term within it.
type BranchTerm = (u32, (u32, u8));

/// What decides whether a member may go on without a majority.
pub(super) struct Exceptions<'a> {
    pub on_split: OnSplit,
    /// How long a side with no majority waits before it branches.
    pub branch_after: Duration,
    /// Since when the member has had no majority.
    pub minority_since: Option<Duration>,
    /// Whether a peer may be known to have left a branch, by a goodbye, a reboot or a fork.
    pub may_have_left: &'a dyn Fn(PeerId, u32) -> bool,
}

impl Exceptions<'_> {
    fn allow_branch(&self, it: &Observation, now: Duration) -> bool {
        // A device's clock may run a little fast.
        let waited = self.minority_since.is_some_and(|since| now - since >= self.branch_after.mul_f64(0.99));
        let may_return =
            it.members().filter(|&id| id == it.id || !(self.may_have_left)(id, it.inside.branch));
        self.on_split == OnSplit::Branch && (waited || 2 * may_return.count() <= it.seats.len())
    }

    fn excuse_other_of_two(&self, it: &Observation) -> bool {
        it.seats.len() == 2
            && it.members().any(|id| id != it.id && (self.may_have_left)(id, it.inside.branch))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Elections {
    hosts: FxHashMap<BranchTerm, PeerId>,
    /// Who has said that the host is lost, by branch and term number.
    said_lost: FxHashMap<(u32, u32), Vec<PeerId>>,
    /// Who has entered each term, and so has promised to refuse entries from earlier ones.
    promised: FxHashMap<BranchTerm, Vec<PeerId>>,
    handed_over: FxHashSet<(u32, u32)>,
}

fn add_vote(voters: &mut Vec<PeerId>, voter: PeerId) {
    if !voters.contains(&voter) {
        voters.push(voter);
    }
}

/// Whether a member and `voters` are a majority of its roster, as applied or as its whole log would leave it.
fn is_majority(it: &Observation, voters: &[PeerId]) -> bool {
    let votes = |mask| it.members_in(mask).filter(|id| *id == it.id || voters.contains(id)).count();
    let (staying, arriving) = (!it.inside.unseating, it.inside.seating.count_ones() as usize);
    let is_new = |&&voter: &&PeerId| it.members_in(staying).all(|id| id != voter);
    let latest_votes = votes(staying) + voters.iter().filter(is_new).count().min(arriving);
    2 * votes(u64::MAX) > it.seats.len() || 2 * latest_votes > it.members_in(staying).count() + arriving
}

impl Elections {
    /// Takes a member's new state. `before` is its last one, if that was in the same seating.
    pub fn on_change(
        &mut self,
        before: Option<&Observation>,
        now: &Observation,
        exceptions: &Exceptions<'_>,
    ) -> Verdict {
        let (branch, term, part) = (now.inside.branch, now.inside.term, now.inside.part);
        // One of two goes on without the other, and so never hears of a term that the other won under the
        // roster before. That term confirmed nothing, and the next occupant of the seat may use it again.
        if exceptions.excuse_other_of_two(now) {
            self.hosts.retain(|&(of, won), host| {
                of != branch || won <= term || now.members().all(|id| id != *host)
            });
        }
        if before.is_some_and(|it| (it.inside.branch, it.inside.term, it.inside.part) == (branch, term, part))
        {
            return Ok(());
        }
        add_vote(self.promised.entry((branch, term)).or_default(), now.id);
        if matches!(part, Part::Lost | Part::Yielding) {
            add_vote(self.said_lost.entry((branch, term.0)).or_default(), now.id);
        }
        if part == Part::Yielding {
            self.handed_over.insert((branch, term.0));
        }
        if part == Part::Hosting && *self.hosts.entry((branch, term)).or_insert(now.id) != now.id {
            return Err(format!("term {term:?} has two hosts"));
        }
        let Some(before) = before.filter(|_| matches!(part, Part::Claiming | Part::Hosting)) else {
            return Ok(());
        };
        if branch != before.inside.branch {
            return Self::check_fork(before, now.at, exceptions);
        }
        if term != before.inside.term {
            self.check_claim(now, exceptions)?;
        }
        if part == Part::Hosting { self.check_win(now, exceptions) } else { Ok(()) }
    }

    fn check_fork(before: &Observation, now: Duration, exceptions: &Exceptions<'_>) -> Verdict {
        match exceptions.on_split {
            _ if exceptions.allow_branch(before, now) => Ok(()),
            OnSplit::Wait => Err("it made a branch under `OnSplit::Wait`".into()),
            _ => Err("it made a branch without waiting for a majority".into()),
        }
    }

    fn check_claim(&self, it: &Observation, exceptions: &Exceptions<'_>) -> Verdict {
        let (number, earlier) = (it.inside.term.0, (it.inside.branch, it.inside.term.0 - 1));
        let said = self.said_lost.get(&earlier).map_or(&[][..], Vec::as_slice);
        if self.handed_over.contains(&earlier) {
            Ok(())
        } else if it.members_in(it.inside.present).any(|id| id != it.id && !said.contains(&id)) {
            Err(format!("claimed term {number} while a member had a host"))
        } else if is_majority(it, said)
            || exceptions.excuse_other_of_two(it)
            || exceptions.allow_branch(it, it.at)
        {
            Ok(())
        } else {
            Err(format!("claimed term {number} before a majority had lost the host"))
        }
    }

    fn check_win(&self, it: &Observation, exceptions: &Exceptions<'_>) -> Verdict {
        if is_majority(it, &self.promised[&(it.inside.branch, it.inside.term)])
            || exceptions.excuse_other_of_two(it)
        {
            Ok(())
        } else {
            Err(format!("won term {} without the promises of a majority", it.inside.term.0))
        }
    }
}
