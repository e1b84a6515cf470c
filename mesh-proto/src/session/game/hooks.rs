//! All that the rest of the session asks of the game's owners.

use crate::base::{Error, Instant, Limits, PeerId, SessionTime, Slot};
use crate::consensus::Consensus;
use crate::dealing::RequestNews;
use crate::ledger::{EntityId, Op, Outcome, Spawn, Touched};
use crate::link::AckReport;
use crate::motion::{Motion, Pose, Viewpoint};
use crate::replication::{Refresh, Replicator, Transient};
use crate::reporting::{Event, Reporter};
use crate::route::{BulkPath, Polled, Router};
use crate::wire::{Kind, Packet};

/// The motion and the agreed state that the game's owners go by.
pub(in crate::session) type Scene<'a, 'm> = (&'a Replicator<'m>, &'a Consensus<'m>);

/// Which owner has something to tell the game. They are heard in this order.
#[derive(Clone, Copy, Debug)]
pub(in crate::session) enum News {
    Component(usize),
    Transient,
    Answer,
    Request(RequestNews),
    Command,
    Blob,
}

pub(in crate::session) trait Hooks {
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
