//! The owners that only a session with some capacity of level 2 has, and which of them hears what.
//!
//! The rest of the session reaches them only through [`Hooks`], whose table is only named in [`Game::new`]. So a program
//! without the feature `game` does without their code, as well as their memory.

use crate::base::{Arena, Error, Instant, Limits, PeerId, SessionTime, Slot, Table, lend};
use crate::blob::{BlobNews, Transfers};
use crate::consensus::{Consensus, WriteId};
use crate::dealing::{Draft, Offers, RequestNews, Requests, SentCommands};
use crate::ledger::{EntityId, Index, Ledger, Op, Outcome, Spawn, Step, Steps, Ticket, Touched};
use crate::link::AckReport;
use crate::motion::{Motion, Pose, Viewpoint, read_sample};
use crate::replication::{ATTACHMENT, Fields, Refresh, Replicator, Spreader, TICK, Transient, TransientNews};
use crate::reporting::{Event, Reporter};
use crate::route::{BulkPath, Polled, Router};
use crate::wire::{Kind, Packet, decode};

/// What a message waits for: that its sender's seat, from this `attempt` to join, has had so many `proposals` applied,
/// and that the log is applied as far as it was at the sender.
pub(super) type Fence = (u32, u64, Index);

/// The motion and the agreed state that the game's owners go by.
pub(super) type Scene<'a, 'm> = (&'a Replicator<'m>, &'a Consensus<'m>);

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Game<'m> {
    pub spreader: Spreader<'m>,
    pub draft: Draft<'m>,
    pub offers: Offers<'m>,
    pub sent: SentCommands,
    pub requests: Requests<'m>,
    pub transfers: Transfers<'m>,
    as_hooks: for<'a, 'g> fn(&'a Game<'g>) -> &'a dyn Hooks,
    as_hooks_mut: for<'a, 'g> fn(&'a mut Game<'g>) -> &'a mut dyn Hooks,
}

pub(super) trait Hooks {
    fn on_change(&mut self, scene: Scene<'_, '_>, touched: Touched);
    fn on_resolved(
        &mut self,
        entities: &mut Replicator<'_>,
        consensus: &Consensus<'_>,
        op: Op<'_>,
        outcome: Outcome,
    );
    fn on_seated(&mut self, time: SessionTime);
    fn on_ended(&mut self, scene: Scene<'_, '_>);

    /// Shows the entities that the last entry has spawned where it has put them.
    fn place_spawned(&self, entities: &mut Replicator<'_>, consensus: &Consensus<'_>, time: SessionTime);

    /// Proposes the `op` that makes a `spawn`, with what level 2 adds to one.
    fn spawn(
        &mut self,
        consensus: &mut Consensus<'_>,
        op: Op<'_>,
        spawn: &Spawn<'_>,
        time: SessionTime,
    ) -> Result<(), Error>;

    /// Proposes one of our characters, with its lock, to a session with these `limits`; false if it has no lock there.
    fn respawn_locked(&mut self, consensus: &mut Consensus<'_>, row: usize, limits: &Limits) -> bool;

    /// Returns when to be called again, and whether the game may have something to be told.
    fn tick(
        &mut self,
        entities: &mut Replicator<'_>,
        consensus: &Consensus<'_>,
        now: Instant,
        time: SessionTime,
    ) -> (Instant, bool);

    fn on_frame(
        &mut self,
        scene: Scene<'_, '_>,
        from: (Option<Slot>, u64, &mut Refresh),
        time: SessionTime,
        frame: (Kind, &[u8]),
    ) -> Option<()>;
    fn on_acks(&mut self, viewer: Slot, acks: &AckReport);
    fn resend(&mut self, scene: Scene<'_, '_>, viewer: Slot, since: Option<u32>);
    fn write(&mut self, scene: Scene<'_, '_>, to: Slot, time: SessionTime, packet: &mut Packet<'_>);

    /// Returns whether the game has something to be told.
    fn on_bulk(
        &mut self,
        now: Instant,
        path: Option<BulkPath>,
        from: (Slot, PeerId),
        body: &[u8],
    ) -> Option<bool>;
    fn poll_bulk(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8], until: Instant) -> Polled;

    /// The game has moved an entity of ours in the world's frame.
    fn on_driven(&mut self, consensus: &Consensus<'_>, row: usize, teleport: bool);
    /// Moves a transient entity of ours, or with `None` ends it.
    fn change_transient(
        &mut self,
        consensus: &Consensus<'_>,
        entity: EntityId,
        report: Option<(&Motion, bool)>,
        time: SessionTime,
    ) -> Result<(), Error>;
    fn pose(&self, entities: &Replicator<'_>, row: usize, view: &Viewpoint) -> Option<Pose>;
    fn transient(&self, entity: EntityId, view: &Viewpoint) -> Option<Transient<'_>>;

    /// The spawn in a transaction that makes this entity, or with `None` the first.
    fn spawn_in<'a>(&self, op: Op<'a>, entity: Option<EntityId>) -> Option<Op<'a>>;

    fn pass_fences(
        &self,
        now: Instant,
        router: &mut Router<'_>,
        consensus: &Consensus<'_>,
        reporter: &Reporter<'_>,
    );

    /// What the game is to be told next. Once the membership `has_ended`, that is only how commands and blobs did.
    fn next_news(&mut self, scene: Scene<'_, '_>, time: SessionTime, has_ended: bool) -> Option<News>;

    /// Turns it into an event, and notes that the game has been told, unless that fails.
    fn report<'b>(
        &mut self,
        news: News,
        scene: Scene<'_, '_>,
        now: (Instant, SessionTime),
        buffer: &'b mut [u8],
    ) -> Result<Option<Event<'b>>, Error>;
}

/// Which owner has something to tell the game. They are heard in this order.
#[derive(Clone, Copy, Debug)]
pub(super) enum News {
    Component(usize),
    Transient,
    Answer,
    Request(RequestNews),
    Command,
    Blob,
}

impl<'m> Game<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Game<'m>>::memory(1)
            + Ledger::dealings_memory(limits)
            + Spreader::memory(limits)
            + Draft::memory(limits)
            + Offers::memory(limits)
            + Requests::memory(limits)
            + Transfers::memory(limits)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Game {
            spreader: Spreader::new(arena, limits),
            draft: Draft::new(arena, limits),
            offers: Offers::new(arena, limits),
            sent: SentCommands::default(),
            requests: Requests::new(arena, limits),
            transfers: Transfers::new(arena, limits),
            as_hooks: |game| game,
            as_hooks_mut: |game| game,
        }
    }

    pub fn hooks(&self) -> &dyn Hooks {
        (self.as_hooks)(self)
    }

    pub fn hooks_mut(&mut self) -> &mut dyn Hooks {
        (self.as_hooks_mut)(self)
    }

    /// Proposes steps that the game gets no `WriteId` for.
    pub fn propose_quietly(
        &mut self,
        consensus: &mut Consensus<'_>,
        steps: &[Step<'_>],
    ) -> Result<WriteId, Error> {
        self.draft.clear();
        let pushed = self.draft.push_all(&consensus.ledger().limits, steps);
        pushed.and_then(|()| self.draft.propose(consensus, true)).inspect_err(|_| self.draft.clear())
    }

    fn next_command<'a>(&self, consensus: &'a Consensus<'_>) -> Option<(Ticket, &'a [u8])> {
        self.draft.has_drained(consensus).then(|| self.offers.next(consensus))?
    }
}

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
        for at in self.spreader.details.places() {
            if let Some(carried) = self.spreader.details.step(entities.tracks(), at, time) {
                self.spreader.carry(entities, &carried, time, consensus.others());
            }
        }
        let transients = &mut self.spreader.transients;
        transients.trim(time);
        let is_busy = !transients.is_empty() || !self.spreader.details.places().is_empty();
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
        router.pass_fences(now, &|peer, fence, is_whole| {
            // Only what is read before a parting is let through for that, since the two may meet again.
            let is_last_chance =
                is_whole && reporter.knows(peer) && (consensus.is_member() || reporter.ending.is_some());
            let seat = consensus.ledger().roster.seat_of(peer).filter(|_| consensus.is_member());
            // What a seating that has ended did not write, it never will. But a later seat may never have been taken.
            let has_moved =
                consensus.ledger().roster.slot(peer).is_some_and(|it| consensus.present().has(it));
            seat.zip(decode::<Fence>(fence)).map_or(
                is_last_chance,
                |(seat, (attempt, proposals, applied))| {
                    (seat.attempt > attempt && has_moved)
                        || (seat.attempt == attempt
                            && seat.proposals >= proposals
                            && consensus.applied() >= applied)
                },
            )
        });
    }

    fn next_news(
        &mut self,
        (entities, consensus): Scene<'_, '_>,
        time: SessionTime,
        has_ended: bool,
    ) -> Option<News> {
        if !consensus.is_member() && self.sent.unread(consensus.ledger()).is_none() {
            self.sent.on_seat_ended();
        }
        if !consensus.is_host() {
            self.offers.start_again();
        }
        // The answers of a new membership wait until the game has heard that the last has ended.
        let is_due = |(_, answer): &(_, Option<_>)| answer.is_none() || !(has_ended && consensus.is_member());
        let answer = self.sent.unread(consensus.ledger()).filter(is_due).map(|_| News::Answer);
        let blob = self.transfers.has_news().then_some(News::Blob);
        if has_ended {
            return answer.or(blob.filter(|_| !consensus.is_member()));
        }
        let (tracks, spreader) = (entities.tracks(), &self.spreader);
        let changed = (0..tracks.len())
            .find(|&row| spreader.details.components.unreported(row).is_some() && !tracks[row].unconfirmed);
        (changed.map(News::Component))
            .or_else(|| spreader.transients.has_news(tracks.viewpoint(time).shown).then_some(News::Transient))
            .or(answer)
            .or_else(|| self.requests.take_news(consensus).map(News::Request))
            .or_else(|| self.next_command(consensus).map(|_| News::Command))
            .or(blob)
    }

    fn report<'b>(
        &mut self,
        news: News,
        (entities, consensus): Scene<'_, '_>,
        (now, time): (Instant, SessionTime),
        buffer: &'b mut [u8],
    ) -> Result<Option<Event<'b>>, Error> {
        let ledger = consensus.ledger();
        Ok(match news {
            News::Component(row) => {
                let change = self.spreader.details.report(row, buffer)?;
                change.map(|(entity, component, value)| Event::ComponentChanged { entity, component, value })
            }
            News::Transient => {
                match self.spreader.transients.report(entities.tracks().viewpoint(time).shown, buffer)? {
                    Some(TransientNews::Spawned { entity, owner, data }) => {
                        owner.map(|owner| Event::TransientSpawned { entity, owner, data })
                    }
                    Some(TransientNews::Ended(entity)) => Some(Event::TransientEnded { entity }),
                    None => None,
                }
            }
            News::Answer => {
                let Some((command, answer)) = self.sent.unread(ledger) else { return Ok(None) };
                let answer = answer.map(|answer| lend(buffer, answer, &[])).transpose()?;
                self.sent.mark_read();
                Some(answer.map_or(Event::CommandLost { command }, |(answer, _)| Event::CommandAnswered {
                    command,
                    answer,
                }))
            }
            News::Request(RequestNews::Asked(entity, member)) => {
                Some(Event::EntityRequested { entity, member })
            }
            News::Request(RequestNews::Declined(entity)) => Some(Event::RequestDeclined { entity }),
            News::Command => {
                let Some((ticket, text)) = self.next_command(consensus) else { return Ok(None) };
                let (bytes, _) = lend(buffer, text, &[])?;
                self.offers.on_offered(ticket);
                ledger.roster.id(ticket.slot).map(|from| Event::CommandReceived { ticket, from, bytes })
            }
            News::Blob => {
                self.transfers.report(now, ledger.limits.message_bytes.into(), buffer)?.map(|news| match news
                {
                    BlobNews::Offered { blob, from, len, about } => {
                        Event::BlobOffered { blob, from, len, about }
                    }
                    BlobNews::Wanted { blob, offset, len } => Event::BlobWanted { blob, offset, len },
                    BlobNews::Data { blob, offset, bytes } => Event::BlobData { blob, offset, bytes },
                    BlobNews::Ended { blob, member, outcome } => Event::BlobEnded { blob, member, outcome },
                })
            }
        })
    }
}
