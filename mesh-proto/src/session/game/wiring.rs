//! Which of the game's owners hears what.

use super::{Game, Hooks, News, Scene, fences};
use crate::base::{Error, Instant, Limits, PeerId, SessionTime, Slot};
use crate::consensus::Consensus;
use crate::ledger::{EntityId, Op, Outcome, Spawn, Step, Steps, Touched};
use crate::link::AckReport;
use crate::motion::{Motion, Pose, Viewpoint, read_sample};
use crate::replication::{ATTACHMENT, Fields, Refresh, Replicator, TICK, Transient};
use crate::reporting::{Event, Reporter};
use crate::route::{BulkPath, Polled, Router};
use crate::wire::{Kind, Packet};

impl Hooks for Game<'_> {
    fn on_change(&mut self, (entities, consensus): Scene<'_, '_>, touched: Touched) {
        self.spreader.follow(entities, consensus);
        if touched == Touched::Roster {
            let roster = &consensus.ledger().roster;
            let is_gone = |peer: PeerId| roster.slot(peer).is_none();
            self.spreader.transients.remove(|part, owner| roster.id(Slot(part as u8)) != owner);
            self.transfers.end_with(is_gone);
        }
    }

    fn on_resolved(
        &mut self,
        entities: &mut Replicator<'_>,
        consensus: &Consensus<'_>,
        op: Op<'_>,
        outcome: Outcome,
    ) {
        if outcome != Outcome::Confirmed {
            self.draft.on_failure(consensus.proposals().first_unresolved(), consensus.proposals().next_id());
        }
        let mut has_spawn = matches!(op, Op::Spawn { .. });
        for step in Steps::of(op) {
            match step {
                Step::Write(Op::Spawn { entity, .. }) => {
                    entities.on_spawn_resolved(entity);
                    has_spawn = true;
                }
                Step::Resolve(..) if outcome != Outcome::Confirmed => self.offers.start_again(),
                _ => {}
            }
        }
        has_spawn.then(|| self.spreader.follow(entities, consensus));
    }

    fn on_seated(&mut self, time: SessionTime) {
        self.spreader.restart(time);
        self.offers.start_again();
        self.sent.on_seat_ended();
        self.requests.on_seated();
    }

    fn on_ended(&mut self, (entities, consensus): Scene<'_, '_>) {
        self.spreader.follow(entities, consensus);
        self.spreader.transients.forget();
        self.requests.clear();
        self.transfers.end_with(|_| true);
    }

    fn place_spawned(&self, entities: &mut Replicator<'_>, consensus: &Consensus<'_>, time: SessionTime) {
        let mut spawned = None;
        for step in consensus.last_applied().into_iter().flat_map(Steps::of) {
            match (step, spawned) {
                (Step::Write(Op::Spawn { entity, .. }), _) => spawned = Some(entity),
                (Step::Place(update), Some(entity)) => read_sample(update, time)
                    .into_iter()
                    .for_each(|sample| entities.place(entity, sample, time)),
                _ => {}
            }
        }
    }

    fn spawn(
        &mut self,
        consensus: &mut Consensus<'_>,
        op: Op<'_>,
        spawn: &Spawn<'_>,
        time: SessionTime,
    ) -> Result<(), Error> {
        self.draft.clear();
        let proposed = match self.draft.push_spawn(&consensus.ledger().limits, op, spawn, time) {
            Ok(()) if self.draft.steps().count() > 1 => self.draft.propose(consensus, true),
            Err(error) if spawn.locked => Err(error),
            _ => consensus.propose(&op),
        };
        self.draft.clear();
        proposed.map(drop)
    }

    fn respawn_locked(&mut self, consensus: &mut Consensus<'_>, row: usize, limits: &Limits) -> bool {
        let ledger = consensus.ledger();
        let Some(spawn @ Op::Spawn { entity, .. }) = ledger.spawn_of(row, limits.spawn_bytes) else {
            return false;
        };
        self.draft.clear();
        let is_proposed = limits.locks > 0
            && ledger.is_locked(entity)
            && self.draft.push_all(limits, &[Step::Write(spawn), Step::Lock(entity, true)]).is_ok()
            && self.draft.propose(consensus, true).is_ok();
        self.draft.clear();
        is_proposed
    }

    fn tick(
        &mut self,
        entities: &mut Replicator<'_>,
        consensus: &Consensus<'_>,
        now: Instant,
        time: SessionTime,
    ) -> (Instant, bool) {
        // Counted first, so that a rider which gets off now is followed by one more look at the heartbeats.
        let has_riders = !self.spreader.details.places().is_empty();
        for at in self.spreader.details.places() {
            if let Some(carried) = self.spreader.details.step(entities.tracks(), at, time) {
                self.spreader.carry(entities, &carried, time, consensus.others());
            }
        }
        let transients = &mut self.spreader.transients;
        transients.trim(time);
        let is_busy = has_riders || !transients.is_empty();
        let next = self.offers.remind(now, consensus).min(if is_busy { now + TICK } else { Instant::NEVER });
        let shown = entities.tracks().viewpoint(time).shown;
        (next, self.spreader.transients.has_news(shown) || self.next_command(consensus).is_some())
    }

    fn on_frame(
        &mut self,
        scene: Scene<'_, '_>,
        from: (Option<Slot>, u64, &mut Refresh),
        time: SessionTime,
        (kind, body): (Kind, &[u8]),
    ) -> Option<()> {
        match kind {
            Kind::COMPONENTS => self.spreader.on_components(scene, from, time, body),
            _ => self.spreader.on_transient(scene, from, time, body),
        }
    }

    fn on_acks(&mut self, viewer: Slot, acks: &AckReport) {
        self.spreader.on_acks(viewer, acks);
    }

    fn resend(&mut self, (entities, consensus): Scene<'_, '_>, viewer: Slot, since: Option<u32>) {
        match since {
            Some(since) => self.spreader.resend_since(viewer, since),
            None => self.spreader.resend_all(entities, consensus, viewer),
        }
    }

    fn write(
        &mut self,
        (entities, consensus): Scene<'_, '_>,
        to: Slot,
        time: SessionTime,
        packet: &mut Packet<'_>,
    ) {
        self.spreader.write(entities, (consensus.slot(), to), time, packet);
    }

    fn on_bulk(
        &mut self,
        now: Instant,
        path: Option<BulkPath>,
        from: (Slot, PeerId),
        body: &[u8],
    ) -> Option<bool> {
        self.transfers.on_message(now, path, from, body).map(|()| self.transfers.has_news())
    }

    fn poll_bulk(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8], until: Instant) -> Polled {
        self.transfers.poll(now, router, out, until)
    }

    fn on_driven(&mut self, consensus: &Consensus<'_>, row: usize, teleport: bool) {
        if self.spreader.details.get_off(row, teleport) {
            self.spreader.send(row, Fields::only(ATTACHMENT), consensus.others());
        }
    }

    fn change_transient(
        &mut self,
        consensus: &Consensus<'_>,
        entity: EntityId,
        report: Option<(&Motion, bool)>,
        time: SessionTime,
    ) -> Result<(), Error> {
        let row = self.spreader.transients.find_own(
            entity,
            consensus.ledger().roster.id(consensus.slot()),
            time,
        )?;
        if self.spreader.transients.change(row, report, time)? {
            self.spreader.send_transient(row, consensus.others());
        }
        Ok(())
    }

    fn pose(&self, entities: &Replicator<'_>, row: usize, view: &Viewpoint) -> Option<Pose> {
        self.spreader.details.pose(entities.tracks(), row, view)
    }

    fn transient(&self, entity: EntityId, view: &Viewpoint) -> Option<Transient<'_>> {
        self.spreader.transients.one(entity, view)
    }

    fn spawn_in<'a>(&self, op: Op<'a>, wanted: Option<EntityId>) -> Option<Op<'a>> {
        Steps::of(op)
            .writes()
            .find(|op| matches!(*op, Op::Spawn { entity, .. } if wanted.is_none_or(|it| it == entity)))
    }

    fn pass_fences(
        &self,
        now: Instant,
        router: &mut Router<'_>,
        consensus: &Consensus<'_>,
        reporter: &Reporter<'_>,
    ) {
        fences::pass(now, router, consensus, reporter);
    }

    fn next_news(&mut self, scene: Scene<'_, '_>, time: SessionTime, has_ended: bool) -> Option<News> {
        self.find_news(scene, time, has_ended)
    }

    fn report<'b>(
        &mut self,
        news: News,
        scene: Scene<'_, '_>,
        now: (Instant, SessionTime),
        buffer: &'b mut [u8],
    ) -> Result<Option<Event<'b>>, Error> {
        self.report_news(news, scene, now, buffer)
    }
}
