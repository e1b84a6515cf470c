//! The start and the end of a membership, of which every owner must hear.

use super::state::State;
use crate::base::{Instant, Limits, SessionTime, Slot, Span};
use crate::engine::Timer;
use crate::ledger::{BranchId, LeaveReason, Rank, SessionConfig, SessionId, Touched};
use crate::membership::{Absence, Ending};
use crate::route::Router;

impl State<'_> {
    /// Founds a session, with ourselves as its only member. `age` ranks it among others of one.
    pub(super) fn found(&mut self, router: &mut Router<'_>, age: u32) {
        let config = SessionConfig {
            rank: Rank { peak: 0, seniority: age, branch: BranchId(router.random.bytes()) },
            session: SessionId(router.random.bytes()),
            rules: self.discovery.gathering.rules,
            limits: self.consensus.ledger().capacity.shared(),
            ..SessionConfig::default()
        };
        let founder = self.membership.joiner.as_founder(router.local.id, Slot(0));
        #[cfg(feature = "identity")]
        let identity = router.identity_of(router.local.id).map(|it| it.to_bytes());
        #[cfg(feature = "identity")]
        let founder = crate::ledger::Admission { welcome: identity.as_ref().map_or(&[], |it| it), ..founder };
        self.consensus.found(config, founder);
        self.discovery.gathering.on_founded();
        self.clock.start(self.wall, SessionTime::ZERO, Span::ZERO);
        self.clock.on_new_host(self.wall, true);
        self.on_seated(router, false);
    }

    /// Takes the seat in the snapshot that has arrived, whose session has these `limits`.
    pub(super) fn join(&mut self, router: &mut Router<'_>, limits: &Limits) {
        let former = self.consensus.is_member().then_some(self.consensus.ledger().config.session);
        if former.is_some() {
            self.carry_bans();
            (!self.consensus.others().is_empty()).then(|| self.reporter.on_parted());
            self.entities.respawn_own(&mut self.consensus, |consensus, row| {
                self.game.as_mut().is_some_and(|game| game.hooks_mut().respawn_locked(consensus, row, limits))
                    || consensus.propose_again(row, limits.spawn_bytes)
            });
            self.clock.adopt(self.wall, &self.membership.joiner.offered_clock);
        } else {
            self.clock = self.membership.joiner.offered_clock;
        }
        self.consensus.join_from_snapshot();
        self.discovery
            .gathering
            .on_admitted(former.filter(|&it| it != self.consensus.ledger().config.session));
        self.on_seated(router, former.is_some());
    }

    fn on_seated(&mut self, router: &mut Router<'_>, again: bool) {
        self.reporter.on_seated(self.consensus.ledger().config.rank.branch, again);
        self.membership.joiner.on_seated();
        self.restart_trust();
        self.membership.members.clear();
        self.membership.admissions.clear();
        self.turns.ring.stop();
        let time = self.time();
        self.entities.restart(time);
        if let Some(game) = self.game.as_mut() {
            game.hooks_mut().on_seated(time);
            self.links.iter_mut().filter(|_| again).for_each(|link| link.refresh.ask_for_all());
        }
        router.channels.agree(&self.consensus.ledger().limits);
        self.observed(|consensus, mirrors| consensus.notify(Touched::Roster, mirrors));
        self.timers.fire(Timer::Control);
    }

    /// Consensus has found that our seat has ended. A member that was only dropped comes back by itself.
    pub(super) fn on_unseated(&mut self, now: Instant, router: &mut Router<'_>, reason: LeaveReason) {
        match reason {
            LeaveReason::Dropped if !self.membership.absence.is_leaving() => self.timers.fire(Timer::Control),
            LeaveReason::Dropped => self.end(now, router, Ok(LeaveReason::Left)),
            reason => self.end(now, router, Ok(reason)),
        }
    }

    /// Closes every link and goes idle, having left or having failed to join.
    pub(super) fn end(&mut self, now: Instant, router: &mut Router<'_>, ending: Ending) {
        debug!("out of the session: {:?}", ending);
        self.observed(|consensus, mirrors| consensus.leave(mirrors));
        self.restart_trust();
        self.membership.absence = Absence::default();
        self.reporter.on_ended(ending);
        self.membership.joiner.stop();
        self.discovery.gathering.stop();
        self.discovery.lan.announce_to = None;
        self.entities.clear();
        self.game.iter_mut().for_each(|game| game.hooks_mut().on_ended((&self.entities, &self.consensus)));
        self.links.fill(Default::default());
        router.ids().for_each(|link| self.membership.neighbours.forget(link));
        router.close_all(now, &self.consensus.ledger().capacity);
        self.timers.fire(Timer::Control);
    }
}
