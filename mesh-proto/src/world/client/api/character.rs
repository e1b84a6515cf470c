//! Moving this client's own character.

use crate::base::{Error, Limit};
use crate::engine::Timer;
use crate::ledger::EntityId;
use crate::motion::Motion;
use crate::world::WorldClient;

impl WorldClient<'_> {
    /// This client's character, once the server has given it one.
    pub fn character(&self) -> Option<EntityId> {
        self.engine.state.views.tracks()[self.engine.state.character.slot?].id
    }

    fn drive(&mut self, motion: &Motion, teleport: bool) -> Result<(), Error> {
        self.check_member()?;
        let (now, state) = (self.engine.now(), &mut self.engine.state);
        let slot = state.character.slot.ok_or(Error::NotOwner)?;
        state.views.tracks().check(slot, motion, teleport, state.time())?;
        if !state.character.placed {
            state.extras.iter_mut().for_each(|extras| extras.get_off(slot, teleport));
            let published = state.publish(slot, Some((motion, teleport)));
            let heartbeat_at = now + state.views.tracks().until_heartbeat(slot, state.time());
            let is_owed = published || state.extras.as_ref().is_some_and(|extras| extras.is_pending());
            state.timers.set(Timer::Control, if is_owed { now } else { heartbeat_at });
        }
        Ok(())
    }

    /// Reports where this client's character is now. Call it every frame: an update is sent only when
    /// the viewers' guess has gone wrong. It has no effect while a
    /// [`Placed`](crate::world::ClientEvent::Placed) event waits to be read. A character that was
    /// [on another entity](Self::move_character_on) gets off.
    ///
    /// # Errors
    /// [`Error::NotOwner`] while the client has no character; [`Error::NotFinite`],
    /// [`Error::OutOfRange`] or [`Error::NotInSession`].
    pub fn move_character(&mut self, motion: Motion) -> Result<(), Error> {
        self.drive(&motion, false)
    }

    /// Reports where this client's character is on `parent`: see [`Session::move_on`](crate::Session::move_on). It gets
    /// off when the server places it.
    ///
    /// # Errors
    /// As that call.
    pub fn move_character_on(&mut self, parent: EntityId, motion: Motion) -> Result<(), Error> {
        self.check_member()?;
        let (time, state) = (self.time(), &mut self.engine.state);
        let slot = state.character.slot.ok_or(Error::NotOwner)?;
        let extras = state.extras.as_mut().ok_or(Error::NoCapacity { limit: Limit::Attachments })?;
        if !state.character.placed {
            let carried = extras.details.ride(
                (state.views.tracks(), state.login.limits()),
                (slot, parent),
                &motion,
                time,
            )?;
            state.carry(&carried);
            state.timers.fire(Timer::Control);
        }
        Ok(())
    }

    /// Moves this client's character so that viewers snap to the new place.
    ///
    /// # Errors
    /// As [`Self::move_character`].
    pub fn teleport(&mut self, motion: Motion) -> Result<(), Error> {
        self.drive(&motion, true)
    }
}
