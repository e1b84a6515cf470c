//! Spawning, moving and giving entities.

use crate::base::{Error, Limit, SessionTime};
use crate::ledger::{EntityId, Spawn, Tenure};
use crate::link::LinkId;
use crate::motion::{Motion, Pose, Update};
use crate::replication::ATTACHMENT;
use crate::world::server::entities::Body;
use crate::world::{ClientId, WorldEntity, WorldServer};

impl WorldServer<'_> {
    pub(super) fn row_of(&self, entity: EntityId) -> Result<usize, Error> {
        self.engine.state.world.entities.find(entity)
    }

    /// The row of an entity that is not another server's.
    pub(super) fn kept_row(&self, entity: EntityId) -> Result<usize, Error> {
        Some(self.row_of(entity)?)
            .filter(|&row| self.engine.state.world.entities.tracks()[row].is_kept())
            .ok_or(Error::NotOwner)
    }

    pub(super) fn entity_in(&self, row: usize) -> Option<WorldEntity<'_>> {
        let (entities, clients) = (&self.engine.state.world.entities, &self.engine.state.world.clients);
        let (id, owner) = (entities.tracks()[row].id?, entities.tracks()[row].owner_id(clients));
        let pose = match &self.engine.state.world.extras {
            None => entities.pose(row, self.time()),
            Some(extras) => {
                extras.details.pose(entities.tracks(), row, &entities.tracks().viewpoint(self.time()))
            }
        };
        Some(WorldEntity { id, owner, data: entities.data(row), pose: pose? })
    }

    /// The link of a client that is to own `row`.
    fn new_owner(
        &self,
        owner: Option<ClientId>,
        row: usize,
        tenure: Tenure,
    ) -> Result<Option<LinkId>, Error> {
        let Some(link) = owner.map(|client| self.link_of(client)).transpose()? else { return Ok(None) };
        match self.engine.state.world.entities.character(link) {
            Some(other) if other != row => Err(Error::HasCharacter),
            _ if tenure == Tenure::Host => Err(Error::NotOwner),
            _ => Ok(Some(link)),
        }
    }

    /// Spawns a client's character, or with `None` an entity of the server's own.
    ///
    /// When its owner leaves, a character with [`Tenure::Owner`] goes too, and one with
    /// [`Tenure::Session`] passes to the server. One with [`Tenure::Host`] is always the server's.
    ///
    /// # Errors
    /// [`Error::Full`] at the limit of entities; [`Error::TooLarge`]; [`Error::NotFinite`] or
    /// [`Error::OutOfRange`] for the tuning or the motion; [`Error::NotInSession`] from one of several servers that
    /// does not serve; and those of [`Self::give`].
    pub fn spawn(&mut self, owner: Option<ClientId>, spawn: Spawn<'_>) -> Result<EntityId, Error> {
        spawn.check(self.limits())?;
        #[cfg(feature = "cluster")]
        if self.engine.state.world.is_spread() && self.shift().is_none() {
            return Err(Error::NotInSession);
        }
        let row = self.engine.state.world.entities.free_row().ok_or(Error::Full)?;
        let (owner, state) = (self.new_owner(owner, row, spawn.tenure)?, &mut self.engine.state.world);
        let id = state.entities.spawn(row, &spawn, state.time());
        state.grant(row, owner);
        Ok(id)
    }

    /// Removes an entity, whoever owns it.
    ///
    /// # Errors
    /// [`Error::UnknownEntity`].
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), Error> {
        self.kept_row(entity).map(|row| self.engine.state.world.despawn(row))
    }

    /// Makes an entity a client's character, or with `None` the server's own. From now on, updates from
    /// its former owner are ignored.
    ///
    /// # Errors
    /// [`Error::HasCharacter`], since a client has only one; [`Error::NotOwner`] for an entity with
    /// [`Tenure::Host`]; [`Error::UnknownEntity`] or [`Error::UnknownPeer`].
    pub fn give(&mut self, entity: EntityId, owner: Option<ClientId>) -> Result<(), Error> {
        let row = self.kept_row(entity)?;
        let Body { tenure, owner: former, .. } = self.engine.state.world.entities.tracks()[row];
        let owner = self.new_owner(owner, row, tenure)?;
        if owner != former {
            self.engine.state.world.grant(row, owner);
        }
        Ok(())
    }

    /// Reports where one of the server's own entities is now. Call it every tick: an update is sent
    /// only when the viewers' guess has gone wrong. An entity that was [on another](Self::move_on) gets off.
    ///
    /// # Errors
    /// [`Error::NotFinite`], [`Error::OutOfRange`], [`Error::NotOwner`] or [`Error::UnknownEntity`].
    pub fn move_entity(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        match self.own_row(entity) {
            Err(Error::UnknownEntity) => self.drive_transient(entity, &motion, false),
            row => self.drive(row?, &motion, false),
        }
    }

    pub(super) fn own_row(&self, entity: EntityId) -> Result<usize, Error> {
        Some(self.kept_row(entity)?)
            .filter(|&row| self.engine.state.world.entities.tracks()[row].owner.is_none())
            .ok_or(Error::NotOwner)
    }

    fn drive(&mut self, row: usize, motion: &Motion, teleport: bool) -> Result<(), Error> {
        let (time, state) = (self.time(), &mut self.engine.state.world);
        state.entities.tracks().check(row, motion, teleport, time)?;
        state.entities.drive(row, motion, teleport, time);
        if let Some(extras) = state.extras.as_mut().filter(|_| state.entities.tracks()[row].owner.is_none())
            && extras.details.get_off(row, teleport)
        {
            extras.spread((row, ATTACHMENT), None, (&state.views, &mut state.pacer));
        }
        Ok(())
    }

    /// Puts any entity somewhere, so that viewers snap to it. A client that owns it gets
    /// [`Placed`](crate::world::ClientEvent::Placed), and what it sent before then is ignored.
    ///
    /// # Errors
    /// [`Error::NotFinite`], [`Error::OutOfRange`] or [`Error::UnknownEntity`].
    pub fn teleport(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        let row = match self.kept_row(entity) {
            Err(Error::UnknownEntity) => return self.drive_transient(entity, &motion, true),
            row => row?,
        };
        self.drive(row, &motion, true)?;
        let state = &mut self.engine.state.world;
        match state.entities.tracks()[row].owner {
            Some(owner) => state.grant(row, Some(owner)),
            None => state.entities.refresh(row, state.time()),
        }
        Ok(())
    }

    /// Every entity but the [transient](Self::transients) ones and other servers', with where it is now.
    pub fn entities(&self) -> impl Iterator<Item = WorldEntity<'_>> {
        let tracks = self.engine.state.world.entities.tracks();
        (0..tracks.len()).filter(|&row| tracks[row].is_kept()).filter_map(|row| self.entity_in(row))
    }

    /// One entity, which may be transient, with where it is now.
    pub fn entity(&self, entity: EntityId) -> Option<WorldEntity<'_>> {
        self.row_of(entity).map_or_else(|_| self.transient(entity), |row| self.entity_in(row))
    }

    /// Where an entity was at a moment, as viewers that had its updates showed it. Give it a client's
    /// [`view_time`](crate::world::WorldClient::view_time) to judge that client's shot.
    ///
    /// # Errors
    /// [`Error::Forgotten`] beyond the last [`rewind`](crate::Limits::rewind) updates; [`Error::UnknownEntity`] or
    /// [`Error::NoCapacity`].
    pub fn pose_at(&self, entity: EntityId, time: SessionTime) -> Result<Pose, Error> {
        self.limits().require(Limit::Rewind)?;
        let (state, row) = (&self.engine.state.world, self.row_of(entity)?);
        let tracks = state.entities.tracks();
        let pose = state
            .extras
            .as_ref()
            .map_or_else(|| tracks.pose_at(row, time), |it| it.details.pose_at(tracks, row, time));
        pose.ok_or(Error::Forgotten)
    }

    /// An entity's last update as it was sent, with no extrapolation.
    pub fn last_update(&self, entity: EntityId) -> Option<Update> {
        self.engine.state.world.entities.tracks().last_update(self.row_of(entity).ok()?, self.time())
    }

    /// A client's character.
    pub fn character(&self, client: ClientId) -> Option<EntityId> {
        let entities = &self.engine.state.world.entities;
        entities.tracks()[entities.character(self.link_of(client).ok()?)?].id
    }
}
