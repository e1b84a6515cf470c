//! Moving this client's own character.

use crate::base::Error;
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
        self.server()?;
        let (now, state) = (self.engine.now(), &mut self.engine.state);
        let slot = state.character.slot.ok_or(Error::NotOwner)?;
        state.views.tracks().check(slot, motion)?;
        if !state.character.placed {
            let published = state.publish(slot, Some((motion, teleport)));
            let heartbeat_at = now + state.views.tracks().until_heartbeat(slot, state.time());
            state.timers.set(Timer::Control, if published { now } else { heartbeat_at });
        }
        Ok(())
    }

    /// Reports where this client's character is now. Call it every frame: an update is sent only when
    /// the viewers' guess has gone wrong. It has no effect while a
    /// [`Placed`](crate::world::ClientEvent::Placed) event waits to be read.
    ///
    /// # Errors
    /// [`Error::NotOwner`] while the client has no character; [`Error::NotFinite`],
    /// [`Error::OutOfRange`] or [`Error::NotInSession`].
    pub fn move_character(&mut self, motion: Motion) -> Result<(), Error> {
        self.drive(&motion, false)
    }

    /// Moves this client's character so that viewers snap to the new place.
    ///
    /// # Errors
    /// As [`Self::move_character`].
    pub fn teleport(&mut self, motion: Motion) -> Result<(), Error> {
        self.drive(&motion, true)
    }
}
