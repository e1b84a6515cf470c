//! Spawning, moving and viewing entities.

use core::time::Duration;

use crate::base::{Error, Limit, PeerId, SessionTime};
use crate::consensus::{Consensus, WriteId};
use crate::engine::Timer;
use crate::ledger::{EntityId, Op, Spawn, Touched};
use crate::motion::{Motion, Pose, Update, Viewing, Viewpoint};
use crate::replication::{TICK, Transient};
use crate::session::Session;
use crate::session::game::Game;

/// One entity, as this member sees it now.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Entity<'a> {
    /// Its id.
    pub id: EntityId,
    /// Its owner.
    pub owner: PeerId,
    /// What it is.
    pub data: &'a [u8],
    /// Where to show it; `None` until its first update has arrived.
    pub pose: Option<Pose>,
}

impl<'a> Entity<'a> {
    pub(super) fn of_transient(Transient { id, owner, data, pose }: Transient<'a>) -> Option<Self> {
        Some(Entity { id, owner: owner?, data, pose: Some(pose) })
    }
}

/// Puts a spawn forward, by itself or as a step.
type Proposer<'a> = &'a mut dyn FnMut(Option<&mut Game<'_>>, &mut Consensus<'_>, Op<'_>) -> Result<(), Error>;

impl Session<'_> {
    /// Spawns an entity. Its id can be moved and sampled at once; the other members see it when
    /// the spawn is confirmed, or else this one gets [`Event::SpawnFailed`](crate::Event::SpawnFailed).
    ///
    /// # Errors
    /// [`Error::Full`] at the limit of entities or of writes; [`Error::TooLarge`];
    /// [`Error::NotFinite`] or [`Error::OutOfRange`] for the tuning or the motion;
    /// [`Error::NoCapacity`] for a lock; [`Error::NotInSession`].
    pub fn spawn(&mut self, spawn: Spawn<'_>) -> Result<EntityId, Error> {
        record!(self, Spawn { spawn });
        let time = self.time();
        self.spawn_through(&spawn, &mut |game, consensus, op| match game {
            Some(game) => game.hooks_mut().spawn(consensus, op, &spawn, time),
            None => consensus.propose(&op).map(drop),
        })
    }

    pub(super) fn spawn_through(
        &mut self,
        spawn: &Spawn<'_>,
        propose: Proposer<'_>,
    ) -> Result<EntityId, Error> {
        let limits = &self.require_member()?.limits;
        spawn.check(limits)?;
        spawn.locked.then(|| limits.require(Limit::Locks)).transpose()?;
        let state = &mut self.engine.state;
        let entity = state.entities.spawn(&mut state.consensus, spawn, &mut |consensus, op| {
            propose(state.game.as_deref_mut(), consensus, op)
        })?;
        if let Some(game) = &mut state.game {
            game.hooks_mut().on_change((&state.entities, &state.consensus), Touched::Entities);
        }
        state.timers.fire(Timer::Control);
        self.drive(entity, &spawn.motion, true).map(|()| entity)
    }

    pub(super) fn row_of(&self, entity: EntityId) -> Result<usize, Error> {
        self.require_member()?;
        self.engine.state.entities.find(entity).ok_or(Error::UnknownEntity)
    }

    pub(super) fn own_row(&self, entity: EntityId) -> Result<usize, Error> {
        Some(self.row_of(entity)?)
            .filter(|&row| self.engine.state.entities.tracks()[row].ours)
            .ok_or(Error::NotOwner)
    }

    fn drive(&mut self, entity: EntityId, motion: &Motion, teleport: bool) -> Result<(), Error> {
        let (row, now, state) = (self.own_row(entity), self.engine.now(), &mut self.engine.state);
        let time = state.time();
        if let Some(game) = &mut state.game {
            state.timers.fire(Timer::Flush);
            if row == Err(Error::UnknownEntity) {
                return game.hooks_mut().change_transient(
                    &state.consensus,
                    entity,
                    Some((motion, teleport)),
                    time,
                );
            }
        }
        let row = row?;
        state.entities.tracks().check(row, motion, teleport, time)?;
        state.game.iter_mut().for_each(|game| game.hooks_mut().on_driven(&state.consensus, row, teleport));
        if state.entities.drive(row, motion, teleport, time, state.consensus.others()) {
            state.timers.fire(Timer::Flush);
        }
        state.timers.set(Timer::Heartbeat, now + state.entities.tracks().until_heartbeat(row, time));
        Ok(())
    }

    /// Reports where an entity that this member owns is now. Call it every frame: an update is sent
    /// only when the viewers' guess has gone wrong. An entity that was [on another](Self::move_on) gets off.
    ///
    /// # Errors
    /// [`Error::NotFinite`]; [`Error::OutOfRange`], also for a spin beyond 128 radians a second, whether given or
    /// kept up over several reports; [`Error::NotOwner`], [`Error::UnknownEntity`] or [`Error::NotInSession`].
    pub fn move_entity(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        record!(self, MoveEntity { entity, motion });
        self.drive(entity, &motion, false)
    }

    /// Reports where an entity that this member owns is on `parent`, in that one's frame. The parent may be anyone's.
    ///
    /// Everyone then shows it on the parent as they show that, and it is carried along with no more calls. To get on
    /// with no jump, start from [`Pose::relative_to`]. [`Self::move_entity`] gets it off, and so does the parent's end.
    ///
    /// # Errors
    /// As [`Self::move_entity`]; [`Error::UnknownEntity`] also for a parent that has no pose yet;
    /// [`Error::OutOfRange`] also for a circle, or a stack of more than four on one entity;
    /// [`Error::Full`] at the limit of attachments; [`Error::NoCapacity`].
    pub fn move_on(&mut self, entity: EntityId, parent: EntityId, motion: Motion) -> Result<(), Error> {
        record!(self, MoveOn { entity, parent, motion });
        let (row, now, time) = (self.own_row(entity)?, self.engine.now(), self.time());
        let (game, entities, consensus) = self.require_game(Limit::Attachments)?;
        let scene = (entities.tracks(), &consensus.ledger().limits);
        let carried = game.spreader.details.ride(scene, (row, parent), &motion, time)?;
        game.spreader.carry(entities, &carried, time, consensus.others());
        self.engine.state.timers.fire(Timer::Flush);
        self.engine.state.timers.set(Timer::Heartbeat, now + TICK);
        Ok(())
    }

    /// The entity that this one is on.
    pub fn parent(&self, entity: EntityId) -> Option<EntityId> {
        self.game()?.spreader.details.parent(self.row_of(entity).ok()?)
    }

    /// Moves an entity so that viewers snap to the new place. It is at rest there, unless `motion`
    /// gives it a velocity.
    ///
    /// # Errors
    /// As [`Self::move_entity`].
    pub fn teleport(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        record!(self, Teleport { entity, motion });
        self.drive(entity, &motion, true)
    }

    /// Removes an entity, as its owner or as host.
    ///
    /// # Errors
    /// [`Error::NotOwner`], [`Error::UnknownEntity`], [`Error::Full`] or [`Error::NotInSession`].
    pub fn despawn(&mut self, entity: EntityId) -> Result<WriteId, Error> {
        record!(self, Despawn { entity });
        self.controlled_row(entity)?;
        self.propose(&Op::Despawn(entity))
    }

    /// Gives an entity to another member. Go on moving it until `OwnerChanged`. It conflicts for an
    /// entity that belongs to the host role.
    ///
    /// # Errors
    /// As [`Self::despawn`], or [`Error::UnknownPeer`].
    pub fn give(&mut self, entity: EntityId, to: PeerId) -> Result<WriteId, Error> {
        record!(self, Give { entity, to });
        self.own_row(entity)?;
        self.seat_of_other(to)?;
        self.propose(&Op::Give { entity, to })
    }

    /// Takes an entity from its owner. Of several members that claim it from the same owner,
    /// exactly one is confirmed. Carry on from [`Self::pose`], and viewers see no jump.
    ///
    /// # Errors
    /// [`Error::Locked`], [`Error::UnknownEntity`], [`Error::Full`] or [`Error::NotInSession`].
    pub fn claim(&mut self, entity: EntityId) -> Result<WriteId, Error> {
        record!(self, Claim { entity });
        self.propose(&self.claim_of(entity)?)
    }

    pub(super) fn claim_of(&self, entity: EntityId) -> Result<Op<'static>, Error> {
        let granted = self.engine.state.entities.tracks()[self.row_of(entity)?].changed;
        if self.is_locked(entity) { Err(Error::Locked) } else { Ok(Op::Claim { entity, granted }) }
    }

    /// The row of an entity that this member owns, or of any if it is host.
    pub(super) fn controlled_row(&self, entity: EntityId) -> Result<usize, Error> {
        if self.is_host() { self.row_of(entity) } else { self.own_row(entity) }
    }

    /// The unresolved write that spawns an entity, and the entity's data.
    pub(super) fn spawning(&self, wanted: EntityId) -> Option<(WriteId, &[u8])> {
        self.consensus().proposals().iter().find_map(|(write, op)| {
            match self.game().and_then(|game| game.hooks().spawn_in(op, Some(wanted))).unwrap_or(op) {
                Op::Spawn { entity, data, .. } if entity == wanted => Some((write, data)),
                _ => None,
            }
        })
    }

    pub(super) fn viewpoint(&self) -> Viewpoint {
        self.engine.state.entities.reckon();
        self.engine.state.entities.tracks().viewpoint(self.engine.state.time())
    }

    fn entity_in(&self, row: usize, view: &Viewpoint) -> Option<Entity<'_>> {
        let (tracks, ledger) = (self.engine.state.entities.tracks(), self.consensus().ledger());
        let id = tracks[row].id?;
        let (owner, data) = match tracks[row].unconfirmed {
            true => (self.id(), self.spawning(id).map_or(&[][..], |(_, data)| data)),
            false => (ledger.roster.id(ledger.entities.rows[row].owner)?, ledger.entities.data.get(row)),
        };
        let pose = match &self.engine.state.game {
            None => tracks.pose(row, view),
            Some(game) => game.hooks().pose(&self.engine.state.entities, row, view),
        };
        Some(Entity { id, owner, data, pose })
    }

    /// Every entity but the [transient](Self::transients) ones, with where to show it now.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        let (view, state, ledger) = (self.viewpoint(), &self.engine.state, self.consensus().ledger());
        let details = state.game.as_deref().map(|game| &game.spreader.details);
        let rows = state
            .entities
            .tracks()
            .followed()
            .zip(ledger.entities.rows.iter().zip(ledger.entities.data.iter()));
        rows.enumerate().filter_map(
            #[inline(always)]
            move |(row, (followed, (agreed, data)))| {
                let id = followed.about().id?;
                // Most entities in most frames need no call and no lookup.
                if !followed.about().unconfirmed
                    && details.is_none_or(|it| !it.is_rider(row))
                    && let Some(owner) = ledger.roster.id(agreed.owner)
                    && let Some(pose) = followed.quick_pose(&view)
                {
                    return Some(Entity { id, owner, data, pose: Some(pose) });
                }
                // Taking this apart lets the path above keep its own in registers.
                let Entity { owner, data, pose, .. } = self.entity_in(row, &view)?;
                Some(Entity { id, owner, data, pose })
            },
        )
    }

    /// One entity, which may be transient, with where to show it now.
    pub fn entity(&self, entity: EntityId) -> Option<Entity<'_>> {
        match self.row_of(entity) {
            Ok(row) => self.entity_in(row, &self.viewpoint()),
            Err(_) => Entity::of_transient(self.game()?.hooks().transient(entity, &self.viewpoint())?),
        }
    }

    /// Where to show an entity now; `None` if there is none, or until its first update has arrived.
    pub fn pose(&self, entity: EntityId) -> Option<Pose> {
        self.entity(entity)?.pose
    }

    /// Where an entity was at a moment of session time, as viewers that had its updates showed it. Give it another
    /// member's [`view_time`](Self::view_time) to judge that member's shot.
    ///
    /// # Errors
    /// [`Error::Forgotten`] beyond the last [`rewind`](crate::Limits::rewind) updates, or for a transient entity the
    /// last two; [`Error::UnknownEntity`], also before its first update; [`Error::NoCapacity`] or
    /// [`Error::NotInSession`].
    pub fn pose_at(&self, entity: EntityId, time: SessionTime) -> Result<Pose, Error> {
        self.require_member()?.limits.require(Limit::Rewind)?;
        let (tracks, spreader) =
            (self.engine.state.entities.tracks(), self.game().map(|game| &game.spreader));
        let pose = match (self.row_of(entity).ok().filter(|&row| tracks.latest(row).is_some()), spreader) {
            (Some(row), Some(spreader)) => spreader.details.pose_at(tracks, row, time),
            (Some(row), None) => tracks.pose_at(row, time),
            (None, _) => {
                let found = spreader.and_then(|it| Some((&it.transients, it.transients.find(entity, time)?)));
                found.map(|(transients, row)| transients.pose_at(row, time)).ok_or(Error::UnknownEntity)?
            }
        };
        pose.ok_or(Error::Forgotten)
    }

    /// The moment of session time at which other members' entities are shown now. Send it with a shot.
    pub fn view_time(&self) -> SessionTime {
        self.viewpoint().shown
    }

    /// An entity's last update as it was sent, with no extrapolation or blending.
    pub fn last_update(&self, entity: EntityId) -> Option<Update> {
        self.engine.state.entities.tracks().last_update(self.row_of(entity).ok()?, self.engine.state.time())
    }

    /// Changes how other members' entities are shown.
    pub fn set_viewing(&mut self, viewing: Viewing) {
        record!(self, SetViewing { viewing });
        self.engine.state.entities.set_viewing(viewing);
    }

    /// How far behind session time other members' entities are shown; zero when extrapolating.
    pub fn view_delay(&self) -> Duration {
        self.viewpoint().delay().into()
    }
}
