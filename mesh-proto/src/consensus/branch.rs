//! Forks: when a side with no majority goes on as a branch of its own, and how.

use super::leader::Room;
use super::node::{Consensus, Observer, Status};
use crate::base::{Instant, Random, SessionTime, SlotSet, Span};
use crate::ledger::{BranchId, Entry, LeaveReason, OnSplit, Rank};
use crate::link::LinkId;
use crate::liveness::Timeouts;

/// What membership knows that bears on elections and forks.
pub(crate) struct Outlook<'a> {
    pub now: Instant,
    pub time: SessionTime,
    pub timing: &'a Timeouts,
    /// Whether we are willing to be host: neither leaving nor away.
    pub willing: bool,
    /// Members that are banned, to whom a host never hands over, whatever they say of themselves.
    pub banned: SlotSet,
    /// Whether we are being admitted to another branch.
    pub merging: bool,
    /// Unresponsive members that have left, or have gone on in another branch.
    pub given_up: SlotSet,
    /// Unresponsive members that have announced an absence, and when the first of those ends.
    pub away: (SlotSet, Instant),
}

/// Why a side forks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// It has waited long enough for a majority.
    Stuck,
    /// The rest have left or gone on without it, so it ranks below them.
    Abandoned,
}

impl Consensus<'_> {
    /// Whether the peer on a link is in a branch that is neither ours nor the one that ours came from.
    pub fn is_elsewhere(&self, link: LinkId) -> bool {
        let branch = self.peer(link).state.map(|state| state.branch);
        branch.is_some_and(|it| it != self.election.branch && Some(it) != self.election.parent)
    }

    /// Whether we have followed a fork, and not yet applied it.
    pub fn is_between_branches(&self) -> bool {
        self.is_seated() && self.ledger.config.rank.branch != self.election.branch
    }

    /// Why to go on without a majority now, if at all; and when to ask again.
    pub(super) fn cause_to_fork(&mut self, outlook: &Outlook<'_>) -> (Option<Cause>, Instant) {
        let (now, roster) = (outlook.now, &self.ledger.roster);
        let Some(lost_at) = self.quorum.track(now, self.has_quorum(), outlook.timing) else {
            return (None, Instant::NEVER);
        };
        let (rules, (away, away_until)) = (&self.ledger.config.rules, outlook.away);
        let mut fork_at = lost_at + rules.branch_after.map_or(outlook.timing.drop_after, Span::from);
        if self.is_quorum(self.responsive().or(away)) {
            fork_at = fork_at.max(away_until);
        }
        // A member that is about to be admitted elsewhere has no need of a branch.
        if (rules.on_split == OnSplit::Wait && !self.is_between_branches())
            || (outlook.merging && now < fork_at)
        {
            return (None, Instant::NEVER);
        }
        let abandoned = self.is_seated() && !roster.is_majority(roster.taken.minus(outlook.given_up));
        let cause = if abandoned { Some(Cause::Abandoned) } else { (now >= fork_at).then_some(Cause::Stuck) };
        (cause, if now < fork_at { fork_at } else { Instant::NEVER })
    }

    /// Goes on as host of a new branch, with the members that are present and with everything in our
    /// log: some of it may have been committed without our knowing.
    pub(super) fn fork(
        &mut self,
        outlook: &Outlook<'_>,
        cause: Cause,
        random: &mut Random,
        observer: &mut dyn Observer,
    ) -> Result<(), LeaveReason> {
        let (me, roster, log_bytes) = (self.own.slot, &self.ledger.roster, self.ledger.limits.log_bytes);
        let host = self.is_host().then_some(me);
        let before_us = roster.taken.filter(|&slot| roster.precedes(host, slot, me)).count() as u32;
        let lowest = cause == Cause::Abandoned || !self.is_seated();
        let seniority = if lowest { 0 } else { u32::MAX - u32::from(roster.host != me) - before_us };
        if !self.is_seated() {
            self.log.truncate(self.log.applied);
        }
        let branch = BranchId(random.bytes());
        debug!("forking {:?} from {:?}", branch, self.election.branch);
        (self.own.status, self.log.committed) = (Status::Seated, self.log.end());
        self.election.become_host(self.own.id);
        self.election.fork(branch, self.present());
        self.leader.begin(self.election.term, log_bytes, self.log.end());
        self.apply_committed(observer)?;
        let kept = self.present().and(self.ledger.roster.taken);
        let rank = Rank { peak: kept.len() as u8, seniority, branch };
        for entry in [Entry::NewHost(me), Entry::Fork { rank, kept, at: outlook.time }] {
            self.log.committed =
                self.leader.append(&mut self.log, &entry, Room::NewHost).unwrap_or(self.log.committed);
            self.apply_committed(observer)?;
        }
        self.leader.begin(self.election.term, log_bytes, self.log.end());
        self.quorum.lost_at = Some(outlook.now);
        Ok(())
    }
}
