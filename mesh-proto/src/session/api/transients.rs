//! Entities that live for a stated time.

use core::time::Duration;

use super::Entity;
use crate::base::{Error, Limit};
use crate::engine::Timer;
use crate::ledger::{EntityId, Spawn};
use crate::replication::TICK;
use crate::session::Session;

impl Session<'_> {
    /// Spawns an entity that needs no agreement, such as a shot or a spark. The other members have it one trip later.
    ///
    /// It lives for `lifetime`, rounded up to 20 ms, unless it is ended or this member leaves. Viewers extrapolate it
    /// throughout, so one that keeps its velocity or acceleration needs no more calls; [`Self::move_entity`] steers
    /// it. It never changes owner, and has no components. Its tenure and lock are ignored.
    ///
    /// # Errors
    /// [`Error::Full`] at this member's limit of them; [`Error::TooLarge`]; [`Error::NotFinite`];
    /// [`Error::OutOfRange`], also for a lifetime of zero or beyond 60 s; [`Error::NoCapacity`] or
    /// [`Error::NotInSession`].
    pub fn spawn_transient(&mut self, spawn: Spawn<'_>, lifetime: Duration) -> Result<EntityId, Error> {
        record!(self, SpawnTransient { spawn, lifetime });
        let (me, time) = (self.id(), self.time());
        let (game, _, consensus) = self.require_game(Limit::Transients)?;
        let limits = &consensus.ledger().limits;
        let place = (consensus.slot().index(), limits.transients.into());
        let (row, entity) =
            game.spreader.transients.spawn(place, (Some(me), limits), (&spawn, lifetime), time)?;
        game.spreader.send_transient(row, consensus.others());
        self.on_transients_changed();
        Ok(entity)
    }

    /// Ends a transient entity of this member's before its time, as when a shot hits.
    ///
    /// # Errors
    /// [`Error::UnknownEntity`] if it has ended; [`Error::NotOwner`], [`Error::NoCapacity`] or
    /// [`Error::NotInSession`].
    pub fn end_transient(&mut self, entity: EntityId) -> Result<(), Error> {
        record!(self, EndTransient { entity });
        let time = self.time();
        let (game, _, consensus) = self.require_game(Limit::Transients)?;
        game.hooks_mut().change_transient(consensus, entity, None, time)?;
        self.on_transients_changed();
        Ok(())
    }

    fn on_transients_changed(&mut self) {
        let (now, state) = (self.engine.now(), &mut self.engine.state);
        state.reporter.pending = true;
        state.timers.fire(Timer::Flush);
        state.timers.set(Timer::Heartbeat, now + TICK);
    }

    /// Every transient entity that is to be drawn now, this member's own included.
    pub fn transients(&self) -> impl Iterator<Item = Entity<'_>> {
        let shown = self.game().map(|game| game.spreader.transients.shown(self.viewpoint()));
        shown.into_iter().flatten().filter_map(Entity::of_transient)
    }
}
