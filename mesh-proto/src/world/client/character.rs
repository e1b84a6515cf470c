//! Moving this client's own character, and keeping the server told of it.

use super::WorldClient;
use super::state::State;
use crate::base::{Error, Instant, Span};
use crate::ledger::EntityId;
use crate::link::Notice;
use crate::motion::Motion;
use crate::route::{Over, Router};
use crate::wire::{Kind, Packet};
use crate::world::frames::{Epoch, put_with_sample};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Character {
    /// Its row among the views.
    pub slot: Option<usize>,
    /// The latest epoch in which any entity was ours.
    pub epoch: Epoch,
    /// Whether the game has yet to hear that the server has placed it.
    pub placed: bool,
    /// Whether the server has its latest sample, and when it was last sent one.
    pub reported: Notice,
    reported_at: Instant,
    /// Whether the server has introduced every viewer to us.
    pub spared: bool,
}

impl Character {
    pub fn placed(slot: usize, epoch: Epoch, spared: bool) -> Self {
        Character { slot: Some(slot), epoch, placed: true, spared, ..Character::default() }
    }
}

impl State<'_> {
    fn on_published(&mut self) {
        self.character.reported = Notice::Owed;
        #[cfg(feature = "mixed-phase")]
        self.owe_watchers();
        self.prompt();
    }

    /// When the server is to have what it lacks.
    fn report_at(&self) -> Instant {
        let owed = self.character.reported == Notice::Owed && self.character.slot.is_some();
        let at = if owed { self.character.reported_at } else { Instant::NEVER };
        #[cfg(feature = "mixed-phase")]
        let at = self.spare_server(at);
        at
    }

    /// Sends the heartbeat and wakes the links that are owed anything; returns when to look again.
    pub(super) fn tend_character(&mut self, now: Instant, router: &mut Router<'_>) -> Instant {
        let (time, mut deadline) = (self.time(), Instant::NEVER);
        if let Some(slot) = self.character.slot.filter(|&slot| self.views[slot].track.is_driven()) {
            let (view, samples) = self.view_mut(slot);
            let due = time >= view.track.beat_at(samples, &view.tuning);
            if due {
                view.track.beat(samples, &view.tuning, time);
            }
            deadline = now + view.track.beat_at(samples, &view.tuning).since(time).max(Span::millis(10));
            if due {
                self.on_published();
            }
        }
        #[cfg(feature = "mixed-phase")]
        self.serve_watchers(now, router);
        self.server.into_iter().for_each(|server| router.wake(self.report_at().max(now), server));
        deadline
    }

    /// Writes our latest sample for a receiver that has the character in row `theirs`.
    pub(super) fn write_move(&self, theirs: u16, packet: &mut Packet<'_>) -> bool {
        let latest = self.character.slot.and_then(|slot| self.views[slot].track.latest(self.samples(slot)));
        latest.is_some_and(|sample| {
            packet.claim_budget()
                && put_with_sample(packet, Kind::MOVE, &(self.character.epoch, theirs), sample, self.time())
        })
    }

    /// Each packet that is to be acknowledged costs the server one, so all that it lacks goes together.
    pub(super) fn write_report(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        if over.now < self.report_at() && !packet.tracked {
            return packet.wake_at(self.report_at());
        }
        #[cfg(feature = "mixed-phase")]
        self.uplink.write(packet);
        if self.character.reported == Notice::Owed && self.write_move(0, packet) {
            self.character.reported.sent(packet);
            self.character.reported_at = over.now;
        }
    }
}

impl WorldClient<'_> {
    /// This client's character, once the server has given it one.
    pub fn character(&self) -> Option<EntityId> {
        self.engine.state.views[self.engine.state.character.slot?].id
    }

    fn drive(&mut self, motion: &Motion, teleport: bool) -> Result<(), Error> {
        self.server()?;
        let (now, state) = (self.engine.now(), &mut self.engine.state);
        let (time, Character { slot, placed, .. }) = (state.time(), state.character);
        let (view, samples) = state.view_mut(slot.ok_or(Error::NotOwner)?);
        motion.check(&view.tuning)?;
        if placed {
            return Ok(());
        }
        let need = view.track.drive(samples, motion, teleport, &view.tuning, time);
        let beat_at = now + view.track.beat_at(samples, &view.tuning).since(time);
        state.due = state.due.min(beat_at);
        if need.is_some() {
            state.on_published();
        }
        Ok(())
    }

    /// Reports where this client's character is now. Call it every frame: an update is sent only when
    /// the viewers' guess has gone wrong. It has no effect while a
    /// [`Placed`](super::ClientEvent::Placed) event waits to be read.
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
