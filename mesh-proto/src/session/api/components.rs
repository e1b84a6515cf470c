//! The fields beside an entity's motion.

use serde::{Deserialize, Serialize};

use crate::base::{Error, Limit};
use crate::engine::Timer;
use crate::ledger::EntityId;
use crate::replication::{Fields, field_of};
use crate::session::Session;
use crate::wire::{LONGEST_VALUE, decode_value, encode_value};

impl Session<'_> {
    /// Writes one component of an entity that this member owns, such as its health. Numbers start at 0.
    ///
    /// A value is sent when it differs from the last, so this may be called every frame. The latest wins: it reaches
    /// every member and those that join later, and stays through any change of owner or host. They get
    /// [`Event::ComponentChanged`](crate::Event::ComponentChanged), and may skip values in between.
    ///
    /// # Errors
    /// [`Error::NotOwner`], [`Error::UnknownEntity`], [`Error::UnknownComponent`], [`Error::TooLarge`],
    /// [`Error::NoCapacity`] or [`Error::NotInSession`].
    pub fn set_component(&mut self, entity: EntityId, component: u8, bytes: &[u8]) -> Result<(), Error> {
        record!(self, SetComponent { entity, component, bytes });
        let (field, row) =
            (field_of(&self.require_member()?.limits, component, bytes.len())?, self.own_row(entity)?);
        let (game, _, consensus) = self.require_game(Limit::Components)?;
        if game.spreader.details.set(row, field, bytes) {
            game.spreader.send(row, Fields::only(field), consensus.others());
            self.engine.state.timers.fire(Timer::Flush);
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
        field_of(&self.require_member()?.limits, component, 0)?;
        let room = &mut [0; LONGEST_VALUE][..self.limits().component_bytes.into()];
        self.set_component(entity, component, encode_value(value, room)?)
    }

    /// An entity's component, if it has been written and has arrived.
    pub fn component(&self, entity: EntityId, component: u8) -> Option<&[u8]> {
        let field = field_of(self.limits(), component, 0).ok()?;
        self.game()?.spreader.details.components.get(self.row_of(entity).ok()?, field)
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
}
