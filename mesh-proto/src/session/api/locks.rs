//! Entities that only change hands with their owner's consent.

use crate::base::{Error, Limit, PeerId};
use crate::consensus::WriteId;
use crate::engine::Timer;
use crate::ledger::{EntityId, Step};
use crate::session::Session;

impl Session<'_> {
    /// Locks an entity or unlocks it, as its owner or as host. Nobody can [`claim`](Self::claim) a locked entity, but its
    /// owner can still give it, and it keeps its lock when it changes hands. The write ends in
    /// [`Outcome::Full`](crate::Outcome::Full) at the limit of locks.
    ///
    /// # Errors
    /// [`Error::NotOwner`], [`Error::UnknownEntity`], [`Error::Full`], [`Error::NoCapacity`] or
    /// [`Error::NotInSession`].
    pub fn set_locked(&mut self, entity: EntityId, locked: bool) -> Result<WriteId, Error> {
        self.require_game(Limit::Locks)?;
        let mut transaction = self.transaction()?;
        transaction.set_locked(entity, locked)?;
        transaction.commit()
    }

    /// Whether an entity's lock has been confirmed.
    pub fn is_locked(&self, entity: EntityId) -> bool {
        self.ledger().is_some_and(|ledger| ledger.is_locked(entity))
    }

    /// Asks for an entity. If it is locked, its owner gets
    /// [`Event::EntityRequested`](crate::Event::EntityRequested); if not, it is simply taken. This ends in
    /// `OwnerChanged` or in [`Event::RequestDeclined`](crate::Event::RequestDeclined).
    ///
    /// # Errors
    /// [`Error::UnknownEntity`], [`Error::Full`], [`Error::NoCapacity`] or [`Error::NotInSession`].
    pub fn request_entity(&mut self, entity: EntityId) -> Result<(), Error> {
        record!(self, RequestEntity { entity });
        self.row_of(entity)?;
        let (game, _, consensus) = self.require_game(Limit::Locks)?;
        let place = game.requests.place_for(entity)?;
        let write = game.propose_quietly(consensus, &[Step::Request(entity)])?;
        game.requests.wait(place, entity, write);
        self.engine.state.timers.fire(Timer::Control);
        Ok(())
    }

    /// Turns down a member's request for an entity, as its owner or as host.
    ///
    /// # Errors
    /// As [`Self::set_locked`], or [`Error::UnknownPeer`].
    pub fn decline_request(&mut self, entity: EntityId, member: PeerId) -> Result<WriteId, Error> {
        self.require_game(Limit::Locks)?;
        self.controlled_row(entity)?;
        self.seat_of(member)?;
        let mut transaction = self.transaction()?;
        transaction.decline(entity, member)?;
        transaction.commit()
    }
}
