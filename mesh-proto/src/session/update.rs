//! What a session does when a timer is due, and in which order.

use super::state::State;
use crate::base::{Instant, SlotSet, Span};
use crate::consensus::{Outlook, Relation};
use crate::discovery::{Next, Search};
use crate::engine::Timer;
use crate::ledger::LeaveReason;
use crate::link::{Delivery, LinkId};
use crate::membership::HOLD;
use crate::ring::RingView;
use crate::route::Router;

impl State<'_> {
    #[inline(never)]
    pub(super) fn on_timers(&mut self, now: Instant, router: &mut Router<'_>) {
        if self.timers.take(Timer::Control, now) {
            self.update(now, router);
            self.timers.fire(Timer::Ring);
        }
        if self.timers.take(Timer::Ring, now) {
            self.turn_ring(now, router);
        }
        if self.timers.take(Timer::Heartbeat, now) {
            let next = self.entities.heartbeat(now, self.time(), self.consensus.others());
            self.timers.set(Timer::Heartbeat, next);
            let time = self.time();
            if let Some(game) = &mut self.game {
                let (next, has_news) = game.hooks_mut().tick(&mut self.entities, &self.consensus, now, time);
                self.timers.set(Timer::Heartbeat, next);
                self.reporter.pending |= has_news;
            }
        }
        self.timers.take(Timer::Flush, now);
        let owed = self.game.as_mut().map_or(SlotSet::EMPTY, |game| game.spreader.take_wakeups());
        let viewers = self.entities.take_wakeups().or(owed);
        if !self.has_ring() {
            self.wake(now, router, viewers.and(self.consensus.present()));
        }
    }

    /// Each step reads only what those before it have left, so one pass is enough.
    ///
    /// A step may make room for more work, as a commit does for the next write or change of roster. It
    /// then sets the control timer to `now`, like any other deadline, and nothing waits on that but speed.
    fn update(&mut self, now: Instant, router: &mut Router<'_>) {
        // 1. What has been agreed, and whether we still have a seat in it.
        self.update_ledger(now, router);
        // 2. Who is there, under that roster.
        self.update_presence(now, router);
        self.enforce_bans(now);
        let counted = self.consensus.roster_version();
        // 3. Who is host, among those. A fork changes the roster, and so do the steps that follow.
        if self.consensus.is_member() {
            self.elect(now, router);
        }
        // 4. What the host appends and commits, if the count still holds.
        if !self.consensus.is_host() {
            self.membership.admissions.clear();
        } else if self.consensus.roster_version() == counted {
            self.lead(now, router);
        }
        // 5. Our way into a session or a better branch, and out.
        self.discover(now, router);
        self.leave(now, router);
        // 6. What peers and the game are told, which is about the roster as it now is.
        if self.consensus.roster_version() != counted {
            self.update_presence(now, router);
        }
        self.announce(now, router);
        self.reporter.pending = true;
    }

    fn update_by(&mut self, deadline: Instant) {
        self.timers.set(Timer::Control, deadline);
    }

    /// Installs a snapshot that has arrived, applies the entries that the host has committed,
    /// and takes a peer's word that we have been removed.
    fn update_ledger(&mut self, now: Instant, router: &mut Router<'_>) {
        let joiner = &self.membership.joiner;
        let attempt = joiner.is_active().then_some(joiner.attempt);
        if let Some(limits) = self.observed(|consensus, mirrors| consensus.take_snapshot(attempt, mirrors)) {
            self.join(router, &limits);
        }
        if let Err(reason) = self.observed(|consensus, mirrors| consensus.apply_committed(mirrors)) {
            self.on_unseated(now, router, reason);
        }
        if let Some(reason) = self.membership.neighbours.removal(&self.consensus) {
            self.consensus.unseat(reason);
            self.on_unseated(now, router, reason);
        }
    }

    /// Relates links to the seats of the roster, and counts who is there.
    fn update_presence(&mut self, now: Instant, router: &mut Router<'_>) {
        let (member, membership) = (self.consensus.is_member(), &mut self.membership);
        if let Some(joiner) = membership.introduced.take() {
            router.readdress(joiner.id, joiner.address);
            router.hold(now, joiner.id, joiner.address, now + HOLD, joiner.relay);
        }
        if member {
            membership.members.hold_links(
                (now, self.wall),
                router,
                &self.consensus,
                &mut membership.neighbours,
            );
        }
        router.ids().for_each(|link| self.update_link(now, router, link));
        if member {
            let deadline = self.membership.members.count(now, router, &mut self.consensus);
            self.update_by(deadline);
        }
    }

    fn update_link(&mut self, now: Instant, router: &mut Router<'_>, link: LinkId) {
        self.bind(link, router.link(link).peer);
        let peer = self.consensus.peer(link);
        let (Some(id), former, was_stranger) = (peer.id, peer.slot, !peer.is_same_branch()) else {
            return;
        };
        self.weigh(link, id);
        self.consensus.classify(link, router.link(link).is_responsive(), router.link(link).level());
        let peer = self.consensus.peer(link);
        if peer.relation == Relation::Member {
            self.links[link.index()].refresh.ask_if_ready(self.consensus.applied());
        } else if self.game.is_some() && former.is_some() && peer.state.is_some() {
            // Transient entities of its next seating may have been taken for this one's, and end with it.
            self.links[link.index()].refresh.ask_for_all();
        }
        if let Some(slot) =
            peer.slot.filter(|_| (was_stranger || former != peer.slot) && peer.is_same_branch())
        {
            self.resend(slot, None);
        }
        let deadline =
            self.membership.neighbours.review(now, router, &self.consensus, link, former.is_some());
        self.update_by(deadline);
    }

    fn elect(&mut self, now: Instant, router: &mut Router<'_>) {
        let (timing, time, membership) = (&{ router.timing }, self.time(), &self.membership);
        let (given_up, away) = membership.members.missing(now, &self.consensus);
        let (banned, merging) = (self.banned_seats(), membership.joiner.is_active());
        // A host cannot remove itself, so one that is banned hands over.
        let willing = membership.absence.is_willing() && !banned.has(self.consensus.slot());
        let outlook = Outlook { now, time, timing, willing, banned, merging, given_up, away };
        let (host, epoch) = (self.consensus.host(), self.consensus.epoch());
        let deadline = self.membership.relief.step(now, router.capacity_if_full(), &mut self.consensus);
        self.update_by(deadline);
        match self.observed(|consensus, mirrors| consensus.elect(&outlook, &mut router.random, mirrors)) {
            Ok(deadline) => self.update_by(deadline),
            Err(reason) => self.on_unseated(now, router, reason),
        }
        if self.consensus.host() != host {
            debug!("election: the host is {:?}", self.consensus.host());
            self.clock.on_new_host(self.wall, self.consensus.is_host());
            let has_everyone = self.consensus.present() == self.consensus.ledger().roster.taken;
            if self.consensus.is_host() && has_everyone && !self.consensus.others().is_empty() {
                self.membership.relief.on_handed_over(now);
            }
        }
        if self.consensus.epoch() != epoch {
            self.membership.admissions.clear();
        }
    }

    /// As host: appends our own writes and at most one change of roster, and commits what the others hold.
    fn lead(&mut self, now: Instant, router: &mut Router<'_>) {
        let (time, consensus) = (self.time(), &mut self.consensus);
        consensus.append_own(time);
        let mut may_admit = consensus.may_change_roster();
        if may_admit {
            let (leaver, deadline) =
                self.membership.members.next_to_drop(now, router, consensus, router.timing.drop_after);
            leaver.into_iter().for_each(|(slot, reason)| consensus.remove(slot, reason, time));
            self.timers.set(Timer::Control, deadline);
            may_admit = leaver.is_none();
        }
        let (may_admit, consensus) = (may_admit && !self.is_banning(), &mut self.consensus);
        let (status, (ledger, mut append)) = (consensus.host_status(), consensus.admitter(may_admit));
        let (admissions, context) = self.membership.admissions(now, status, ledger);
        let deadline = admissions.step(&context, &mut |admission| {
            let admitted = append(admission);
            #[cfg(feature = "testing")]
            admitted.then(|| self.trace.push(crate::trace::Step::Admitting { joiner: admission.id }));
            admitted
        });
        drop(append);
        match self.observed(|consensus, mirrors| consensus.commit(mirrors)) {
            Ok(committed) => self.update_by(if committed { now } else { deadline }),
            Err(reason) => self.on_unseated(now, router, reason),
        }
    }

    /// Moves on whatever is to get us into a session, or into a better branch of ours.
    fn discover(&mut self, now: Instant, router: &mut Router<'_>) {
        #[cfg(feature = "rendezvous")]
        self.update_rooms(now, router);
        if self.is_idle() {
            return;
        }
        self.shun_banned(router);
        let may_merge = self.may_merge();
        let (gathering, membership, consensus) =
            (&mut self.discovery.gathering, &mut self.membership, &mut self.consensus);
        if gathering.search() != Some(Search::Joining) {
            let better = gathering.better_branch(now, router, consensus, &membership.neighbours);
            let better = better.filter(|_| may_merge && !membership.absence.is_leaving());
            self.timers.set(Timer::Control, gathering.merge(now, better, &mut membership.joiner, consensus));
        }
        let (merge, by_beacon) =
            (gathering.merge_request(router.local.id, consensus), self.discovery.lan.announce_to.is_some());
        let next = membership.joiner.step(now, router, merge, router.timing.drop_after + Span::millis(5000));
        let next = next.map_or_else(
            |reason| {
                let refuser = gathering
                    .foreign_branch((router, consensus), (&membership.neighbours, &membership.joiner));
                gathering.on_join_failed(now, reason, refuser, &mut membership.joiner, by_beacon)
            },
            Next::Wait,
        );
        self.act(now, router, next);
        let (gathering, membership) = (&mut self.discovery.gathering, &self.membership);
        if gathering.search() == Some(Search::Seeking) {
            let next = gathering.seek(
                (now, self.wall),
                router,
                &self.consensus,
                (&membership.neighbours, &membership.joiner),
                by_beacon,
            );
            self.act(now, router, next);
        }
        self.discovery.gathering.end_calls(now, router, &self.consensus, &mut self.membership.neighbours);
    }

    pub(super) fn act(&mut self, now: Instant, router: &mut Router<'_>, next: Next) {
        match next {
            Next::Wait(deadline) => self.update_by(deadline),
            Next::Found { age } => self.found(router, age),
            #[cfg(feature = "rendezvous")]
            Next::End(Err(reason)) if self.match_again(now, router, reason) => {}
            Next::End(ending) => self.end(now, router, ending),
        }
    }

    fn leave(&mut self, now: Instant, router: &mut Router<'_>) {
        let (consensus, membership) = (&self.consensus, &mut self.membership);
        if !membership.absence.is_leaving() {
            return;
        }
        let (others, has_quorum) = (consensus.present().without(consensus.slot()), consensus.has_quorum());
        let queued =
            others.filter_map(|slot| membership.members.link(slot)).map(|link| router.channels.backlog(link));
        let backlog = queued.sum::<usize>() + if has_quorum { consensus.unresolved() } else { 0 };
        let wait = (!has_quorum).then(|| membership.members.slowest_reply() * 2);
        let next = membership.absence.step(now, backlog, others.is_empty(), wait);
        self.act(now, router, next.map_or(Next::End(Ok(LeaveReason::Left)), Next::Wait));
    }

    /// Works out what each peer has yet to be told, and gives its link the chance to write.
    fn announce(&mut self, now: Instant, router: &mut Router<'_>) {
        router.ids().for_each(|link| self.bind(link, router.link(link).peer));
        let (consensus, membership, timing) = (&mut self.consensus, &mut self.membership, &router.timing);
        consensus.update_snapshots(now, membership.joiner.asking(), |peer| router.responsive(peer).is_some());
        if let Some(left) = membership.absence.expire(self.wall) {
            self.timers.set(Timer::Control, now + left.min(timing.suspect_after));
        }
        let (cut_off, deadline) = membership.members.cut_off(now, router, consensus);
        consensus.announce(membership.absence.announcement(), cut_off, now + timing.suspect_after);
        let info = self.discovery.gathering.branch_info(router.local.id, consensus);
        let changed = membership.neighbours.announce(router, consensus, info);
        self.timers.set(Timer::Control, if changed { now } else { deadline });
        for link in router.ids() {
            let (consensus, membership) = (&self.consensus, &self.membership);
            let is_owed_motion = consensus.peer(link).slot.is_none_or(|slot| self.is_pending_for(slot));
            let (it, state) = (router.link(link), &mut self.links[link.index()]);
            if !it.is_open() {
                state.path_wanted =
                    state.path_wanted.or(Some(true)).filter(|_| it.is_held(now) && it.address.is_some());
            } else if consensus.may_write_to(link)
                || membership.joiner.is_active()
                || membership.neighbours.is_unacked(link)
                || state.answer.is_owed()
                || state.refresh.delivery != Delivery::Acked
                || is_owed_motion
            {
                state.has_control = true;
                router.wake(now, link);
            }
        }
    }

    pub(super) fn ring_view(&self, now: Instant) -> RingView {
        // One slow link must not keep a dead ring from restarting: a needless restart is harmless.
        let (gate, members, reply) =
            (self.gate(), self.consensus.present().len(), self.membership.members.slowest_reply());
        let on_air = gate
            .filter(|it| it.is_scarce())
            .map(|it| it.turn_within(now, reply / members.max(1) as u32, members));
        let hop = on_air.unwrap_or(reply).min(self.membership.suspect_after / 5);
        RingView {
            now,
            me: self.consensus.slot(),
            others: self.consensus.present().without(self.consensus.slot()),
            hop,
            pace: gate.map(|it| it.pace(members)),
        }
    }

    fn turn_ring(&mut self, now: Instant, router: &mut Router<'_>) {
        if !self.has_ring() {
            return self.turns.ring.stop();
        }
        let (members, deadline) = self.turns.ring.step(&self.ring_view(now));
        self.timers.set(Timer::Ring, deadline);
        self.wake(now, router, members);
        self.reporter.on_turn(self.turns.ring.own_round);
    }

    fn wake(&self, now: Instant, router: &mut Router<'_>, members: SlotSet) {
        members.filter_map(|slot| self.membership.members.link(slot)).for_each(|link| router.wake(now, link));
    }
}
