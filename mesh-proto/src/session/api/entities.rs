//! Spawning, moving and viewing entities.

use core::time::Duration;

use crate::base::{Error, PeerId};
use crate::consensus::WriteId;
use crate::engine::Timer;
use crate::ledger::{EntityId, Op, Spawn};
use crate::motion::{Motion, Pose, Update, Viewing, Viewpoint};
use crate::session::Session;

/// One entity, as this member sees it now.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Entity<'a> {
    /// Its id.
    pub id: EntityId,
    /// Its owner.
    pub owner: PeerId,
    /// What it is. Empty until its spawn is confirmed.
    pub data: &'a [u8],
    /// Where to show it; `None` until its first update has arrived.
    pub pose: Option<Pose>,
}

impl Session<'_> {
    /// Spawns an entity. Its id can be moved and sampled at once; the other members see it when
    /// the spawn is confirmed, or else this one gets [`Event::SpawnFailed`](crate::Event::SpawnFailed).
    ///
    /// # Errors
    /// [`Error::Full`] at the limit of entities or of writes; [`Error::TooLarge`];
    /// [`Error::NotFinite`] or [`Error::OutOfRange`] for the tuning or the motion;
    /// [`Error::NotInSession`].
    pub fn spawn(&mut self, spawn: Spawn<'_>) -> Result<EntityId, Error> {
        spawn.check(&self.require_member()?.limits)?;
        let state = &mut self.engine.state;
        let entity = state.entities.spawn(&mut state.consensus, &spawn)?;
        state.timers.fire(Timer::Control);
        self.drive(entity, &spawn.motion, true).map(|()| entity)
    }

    fn row_of(&self, entity: EntityId) -> Result<usize, Error> {
        self.require_member()?;
        self.engine.state.entities.find(entity).ok_or(Error::UnknownEntity)
    }

    fn own_row(&self, entity: EntityId) -> Result<usize, Error> {
        Some(self.row_of(entity)?)
            .filter(|&row| self.engine.state.entities.tracks()[row].ours)
            .ok_or(Error::NotOwner)
    }

    fn drive(&mut self, entity: EntityId, motion: &Motion, teleport: bool) -> Result<(), Error> {
        let (row, now, state) = (self.own_row(entity)?, self.engine.now(), &mut self.engine.state);
        state.entities.tracks().check(row, motion)?;
        let time = state.time();
        if state.entities.drive(row, motion, teleport, time, state.consensus.others()) {
            state.timers.fire(Timer::Flush);
        }
        state.timers.set(Timer::Heartbeat, now + state.entities.tracks().until_heartbeat(row, time));
        Ok(())
    }

    /// Reports where an entity that this member owns is now. Call it every frame: an update is sent
    /// only when the viewers' guess has gone wrong.
    ///
    /// # Errors
    /// [`Error::NotFinite`], [`Error::OutOfRange`], [`Error::NotOwner`], [`Error::UnknownEntity`] or
    /// [`Error::NotInSession`].
    pub fn move_entity(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        self.drive(entity, &motion, false)
    }

    /// Moves an entity so that viewers snap to the new place. It is at rest there, unless `motion`
    /// gives it a velocity.
    ///
    /// # Errors
    /// As [`Self::move_entity`].
    pub fn teleport(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        self.drive(entity, &motion, true)
    }

    /// Removes an entity, as its owner or as host.
    ///
    /// # Errors
    /// [`Error::NotOwner`], [`Error::UnknownEntity`], [`Error::Full`] or [`Error::NotInSession`].
    pub fn despawn(&mut self, entity: EntityId) -> Result<WriteId, Error> {
        if self.is_host() { self.row_of(entity) } else { self.own_row(entity) }?;
        self.propose(&Op::Despawn(entity))
    }

    /// Gives an entity to another member. Go on moving it until `OwnerChanged`. It conflicts for an
    /// entity that belongs to the host role.
    ///
    /// # Errors
    /// As [`Self::despawn`], or [`Error::UnknownPeer`].
    pub fn give(&mut self, entity: EntityId, to: PeerId) -> Result<WriteId, Error> {
        self.own_row(entity)?;
        self.seat_of_other(to)?;
        self.propose(&Op::Give { entity, to })
    }

    /// Takes an entity from its owner. Of several members that claim it from the same owner,
    /// exactly one is confirmed. Carry on from [`Self::pose`], and viewers see no jump.
    ///
    /// # Errors
    /// [`Error::UnknownEntity`], [`Error::Full`] or [`Error::NotInSession`].
    pub fn claim(&mut self, entity: EntityId) -> Result<WriteId, Error> {
        let granted = self.engine.state.entities.tracks()[self.row_of(entity)?].changed;
        self.propose(&Op::Claim { entity, granted })
    }

    fn viewpoint(&self) -> Viewpoint {
        self.engine.state.entities.tracks().viewpoint(self.engine.state.time())
    }

    fn entity_in(&self, row: usize, view: &Viewpoint) -> Option<Entity<'_>> {
        let (tracks, ledger) = (self.engine.state.entities.tracks(), self.consensus().ledger());
        let id = tracks[row].id?;
        let (owner, data) = match tracks[row].unconfirmed {
            true => (self.id(), &[][..]),
            false => (ledger.roster.id(ledger.entities.rows[row].owner)?, ledger.entities.data.get(row)),
        };
        Some(Entity { id, owner, data, pose: tracks.pose(row, view) })
    }

    /// Every entity, with where to show it now.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        let view = self.viewpoint();
        (0..self.engine.state.entities.tracks().len()).filter_map(move |row| self.entity_in(row, &view))
    }

    /// One entity, with where to show it now.
    pub fn entity(&self, entity: EntityId) -> Option<Entity<'_>> {
        self.entity_in(self.row_of(entity).ok()?, &self.viewpoint())
    }

    /// Where to show an entity now; `None` if there is none, or until its first update has arrived.
    pub fn pose(&self, entity: EntityId) -> Option<Pose> {
        self.entity(entity)?.pose
    }

    /// An entity's last update as it was sent, with no extrapolation or blending.
    pub fn last_update(&self, entity: EntityId) -> Option<Update> {
        self.engine.state.entities.tracks().last_update(self.row_of(entity).ok()?, self.engine.state.time())
    }

    /// Changes how other members' entities are shown.
    pub fn set_viewing(&mut self, viewing: Viewing) {
        self.engine.state.entities.set_viewing(viewing);
    }

    /// How far behind session time other members' entities are shown; zero when extrapolating.
    pub fn view_delay(&self) -> Duration {
        self.viewpoint().delay().into()
    }
}
