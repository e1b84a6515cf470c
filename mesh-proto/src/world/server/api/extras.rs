//! Components, attachment and transient entities.

use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Limit};
use crate::ledger::{EntityId, Spawn};
use crate::motion::Motion;
use crate::replication::field_of;
use crate::wire::{LONGEST_VALUE, decode_value, encode_value};
use crate::world::frames::SERVERS_OWN;
use crate::world::{WorldEntity, WorldServer};

impl WorldServer<'_> {
    /// Writes one component of any entity, for all who see it now or later. It is sent when it differs from the last.
    ///
    /// A component that the server writes on a client's character, such as its health, is the server's from then on:
    /// that client's own writes to it are refused.
    ///
    /// # Errors
    /// [`Error::UnknownEntity`], [`Error::UnknownComponent`], [`Error::TooLarge`] or [`Error::NoCapacity`].
    pub fn set_component(&mut self, entity: EntityId, component: u8, bytes: &[u8]) -> Result<(), Error> {
        let (field, row) = (field_of(self.limits(), component, bytes.len())?, self.kept_row(entity)?);
        let state = &mut self.engine.state.world;
        let (body, extras) =
            (state.entities.tracks()[row], state.extras.as_mut().ok_or(Error::UnknownComponent)?);
        if extras.details.components.set(row, field, body.owner.map_or(body.epoch.0, |_| SERVERS_OWN), bytes)
        {
            extras.spread((row, field), None, (&state.views, &mut state.pacer));
        }
        Ok(())
    }

    /// Writes any serde value as a component, in postcard's encoding.
    ///
    /// # Errors
    /// As [`Self::set_component`], or [`Error::Encoding`].
    pub fn set_component_value<T: Serialize + ?Sized>(
        &mut self,
        entity: EntityId,
        component: u8,
        value: &T,
    ) -> Result<(), Error> {
        field_of(self.limits(), component, 0)?;
        let room = &mut [0; LONGEST_VALUE][..self.limits().component_bytes.into()];
        self.set_component(entity, component, encode_value(value, room)?)
    }

    /// An entity's component, if it has been written.
    pub fn component(&self, entity: EntityId, component: u8) -> Option<&[u8]> {
        let field = field_of(self.limits(), component, 0).ok()?;
        self.engine.state.world.extras.as_ref()?.details.components.get(self.row_of(entity).ok()?, field)
    }

    /// The same, as a serde value.
    ///
    /// # Errors
    /// [`Error::Encoding`] if the component is not exactly one value of this type.
    pub fn component_value<'a, T: Deserialize<'a>>(
        &'a self,
        entity: EntityId,
        component: u8,
    ) -> Result<Option<T>, Error> {
        self.component(entity, component).map(decode_value).transpose()
    }

    /// Reports where one of the server's own entities is on `parent`: see [`Session::move_on`](crate::Session::move_on).
    /// A client that does not see the parent shows it by its own motion.
    ///
    /// # Errors
    /// As that call.
    pub fn move_on(&mut self, entity: EntityId, parent: EntityId, motion: Motion) -> Result<(), Error> {
        let (row, time, state) = (self.own_row(entity)?, self.time(), &mut self.engine.state.world);
        let extras = state.extras.as_mut().ok_or(Error::NoCapacity { limit: Limit::Attachments })?;
        let carried = extras.details.ride(
            (state.entities.tracks(), &state.config.limits),
            (row, parent),
            &motion,
            time,
        )?;
        extras.carry(&mut state.entities, &carried, time, (&state.views, &mut state.pacer));
        Ok(())
    }

    /// The entity that this one is on.
    pub fn parent(&self, entity: EntityId) -> Option<EntityId> {
        self.engine.state.world.extras.as_ref()?.details.parent(self.row_of(entity).ok()?)
    }

    /// Spawns a transient entity for the clients that see `source`, such as the gun that fires it: see
    /// [`Session::spawn_transient`](crate::Session::spawn_transient). It goes with their next packet of updates.
    ///
    /// # Errors
    /// As that call, or [`Error::UnknownEntity`].
    pub fn spawn_transient(
        &mut self,
        source: EntityId,
        spawn: Spawn<'_>,
        lifetime: Duration,
    ) -> Result<EntityId, Error> {
        let (source, time, state) = (self.kept_row(source)?, self.time(), &mut self.engine.state.world);
        let extras = state.extras.as_mut().ok_or(Error::NoCapacity { limit: Limit::Transients })?;
        let (row, entity) = extras.transients.spawn(
            (0, usize::MAX),
            (None, &state.config.limits),
            (&spawn, lifetime),
            time,
        )?;
        extras.spread_transient((row, Some(source)), None, (&state.views, &mut state.pacer));
        Ok(entity)
    }

    /// Ends a transient entity of the server's own before its time.
    ///
    /// # Errors
    /// [`Error::UnknownEntity`] if it has ended, or [`Error::NotOwner`].
    pub fn end_transient(&mut self, entity: EntityId) -> Result<(), Error> {
        self.change_transient(entity, None)
    }

    pub(super) fn drive_transient(
        &mut self,
        entity: EntityId,
        motion: &Motion,
        teleport: bool,
    ) -> Result<(), Error> {
        self.change_transient(entity, Some((motion, teleport)))
    }

    fn change_transient(&mut self, entity: EntityId, report: Option<(&Motion, bool)>) -> Result<(), Error> {
        let (time, state) = (self.time(), &mut self.engine.state.world);
        let extras = state.extras.as_mut().ok_or(Error::UnknownEntity)?;
        let row = extras.transients.find_own(entity, None, time)?;
        if extras.transients.change(row, report, time)? {
            extras.spread_transient((row, None), None, (&state.views, &mut state.pacer));
        }
        Ok(())
    }

    pub(super) fn transient(&self, entity: EntityId) -> Option<WorldEntity<'_>> {
        let (state, time) = (&self.engine.state.world, self.time());
        state
            .extras
            .as_ref()?
            .transients
            .one(entity, &state.entities.tracks().viewpoint(time))
            .map(WorldEntity::of_transient)
    }

    /// Every transient entity, the clients' included, with where it is now.
    pub fn transients(&self) -> impl Iterator<Item = WorldEntity<'_>> {
        let view = self.engine.state.world.entities.tracks().viewpoint(self.time());
        self.engine
            .state
            .world
            .extras
            .iter()
            .flat_map(move |it| it.transients.shown(view))
            .map(WorldEntity::of_transient)
    }
}
