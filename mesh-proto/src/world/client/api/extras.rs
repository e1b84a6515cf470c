//! Components and transient entities.

use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Limit};
use crate::engine::Timer;
use crate::ledger::{EntityId, Spawn};
use crate::motion::Motion;
use crate::replication::field_of;
use crate::wire::{LONGEST_VALUE, decode_value, encode_value};
use crate::world::client::extras::OURS;
use crate::world::frames::SERVERS_OWN;
use crate::world::{WorldClient, WorldEntity};

impl WorldClient<'_> {
    /// Writes one component of this client's character, for the server and for all who see it. It is sent when it
    /// differs from the last.
    ///
    /// # Errors
    /// [`Error::NotOwner`] while the client has no character, or if the server has written this component;
    /// [`Error::UnknownComponent`], [`Error::TooLarge`], [`Error::NoCapacity`] or [`Error::NotInSession`].
    pub fn set_component(&mut self, component: u8, bytes: &[u8]) -> Result<(), Error> {
        let (field, state) = (
            self.check_member().and_then(|()| field_of(self.limits(), component, bytes.len()))?,
            &mut self.engine.state,
        );
        let (slot, extras) = state.character.slot.zip(state.extras.as_mut()).ok_or(Error::NotOwner)?;
        if extras.details.components.version(slot, field).epoch == SERVERS_OWN {
            return Err(Error::NotOwner);
        } else if extras.details.set(slot, field, bytes) {
            extras.owe_field(field);
            state.timers.fire(Timer::Control);
        }
        Ok(())
    }

    /// Writes any serde value as a component, in postcard's encoding.
    ///
    /// # Errors
    /// As [`Self::set_component`], or [`Error::Encoding`].
    pub fn set_component_value<T: Serialize + ?Sized>(
        &mut self,
        component: u8,
        value: &T,
    ) -> Result<(), Error> {
        field_of(self.limits(), component, 0)?;
        self.set_component(
            component,
            encode_value(value, &mut [0; LONGEST_VALUE][..self.limits().component_bytes.into()])?,
        )
    }

    /// A component of an entity in view, if it has been written and has arrived.
    pub fn component(&self, entity: EntityId, component: u8) -> Option<&[u8]> {
        self.details()?.components.get(self.slot_of(entity)?, field_of(self.limits(), component, 0).ok()?)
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

    /// The entity that this one is on.
    pub fn parent(&self, entity: EntityId) -> Option<EntityId> {
        self.details()?.parent(self.slot_of(entity)?)
    }

    /// Spawns a transient entity, for the server and for the clients that see this one's character: see
    /// [`Session::spawn_transient`](crate::Session::spawn_transient).
    ///
    /// # Errors
    /// As that call.
    pub fn spawn_transient(&mut self, spawn: Spawn<'_>, lifetime: Duration) -> Result<EntityId, Error> {
        let (me, time, state) =
            (self.check_member().map(|()| self.id().peer())?, self.time(), &mut self.engine.state);
        let (limits, extras) = (
            state.login.limits(),
            state.extras.as_mut().ok_or(Error::NoCapacity { limit: Limit::Transients })?,
        );
        let (row, entity) = extras.transients.spawn(
            (OURS, limits.transients.into()),
            (Some(me), limits),
            (&spawn, lifetime),
            time,
        )?;
        extras.owe_transient(row);
        state.unreported.any = true;
        state.timers.fire(Timer::Control);
        Ok(entity)
    }

    /// Reports where a transient entity of this client's is now, if it does not keep its velocity or acceleration.
    ///
    /// # Errors
    /// As [`Self::end_transient`], or [`Error::NotFinite`] or [`Error::OutOfRange`].
    pub fn move_transient(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        self.change_transient(entity, Some((&motion, false)))
    }

    /// Ends a transient entity of this client's before its time.
    ///
    /// # Errors
    /// [`Error::UnknownEntity`] if it has ended, or [`Error::NotOwner`].
    pub fn end_transient(&mut self, entity: EntityId) -> Result<(), Error> {
        self.change_transient(entity, None)
    }

    fn change_transient(&mut self, entity: EntityId, report: Option<(&Motion, bool)>) -> Result<(), Error> {
        let (me, time, state) = (self.id().peer(), self.time(), &mut self.engine.state);
        let extras = state.extras.as_mut().ok_or(Error::UnknownEntity)?;
        let row = extras.transients.find_own(entity, Some(me), time)?;
        if extras.transients.change(row, report, time)? {
            extras.owe_transient(row);
            state.timers.fire(Timer::Control);
        }
        Ok(())
    }

    /// Every transient entity that is to be drawn now, this client's own included.
    pub fn transients(&self) -> impl Iterator<Item = WorldEntity<'_>> {
        self.engine
            .state
            .extras
            .iter()
            .flat_map(|it| it.transients.shown(self.viewpoint()))
            .map(WorldEntity::of_transient)
    }
}
