//! What the game calls, by subject.

mod blobs;
mod components;
mod entities;
#[cfg(feature = "identity")]
mod identities;
mod locks;
mod medium;
mod membership;
mod messages;
#[cfg(feature = "rendezvous")]
mod rooms;
mod roster;
mod shared;
mod transaction;
mod transients;

pub use entities::Entity;
pub use roster::Member;
pub use transaction::Transaction;

use super::Session;
use super::game::Game;
use crate::base::{Error, Limit, PeerId, Slot};
use crate::consensus::{Consensus, WriteId};
use crate::engine::Timer;
use crate::ledger::{Ledger, Op};
use crate::replication::Replicator;

impl<'m> Session<'m> {
    fn consensus(&self) -> &Consensus<'m> {
        &self.engine.state.consensus
    }

    /// The agreed state, while this peer is a member.
    fn ledger(&self) -> Option<&Ledger<'m>> {
        self.consensus().is_member().then_some(self.consensus().ledger())
    }

    /// Lets a call take effect at once, so that getters agree with it.
    fn changed(&mut self) {
        self.engine.state.timers.fire(Timer::Control);
        self.engine.run_timers();
    }

    fn require_member(&self) -> Result<&Ledger<'m>, Error> {
        self.ledger().ok_or(Error::NotInSession)
    }

    /// The owners for a call that needs this capacity, and those that they go by.
    fn require_game(
        &mut self,
        limit: Limit,
    ) -> Result<(&mut Game<'m>, &mut Replicator<'m>, &mut Consensus<'m>), Error> {
        self.require_member()?.limits.require(limit)?;
        let state = &mut self.engine.state;
        Ok((
            state.game.as_mut().ok_or(Error::NoCapacity { limit })?,
            &mut state.entities,
            &mut state.consensus,
        ))
    }

    fn game(&self) -> Option<&Game<'m>> {
        self.engine.state.game.as_deref().filter(|_| self.consensus().is_member())
    }

    fn require_host(&self) -> Result<(), Error> {
        self.require_member()?;
        if self.is_host() { Ok(()) } else { Err(Error::NotHost) }
    }

    /// The seat of any member, this one included.
    fn seat_of(&self, member: PeerId) -> Result<Slot, Error> {
        self.require_member()?.roster.slot(member).ok_or(Error::UnknownPeer)
    }

    fn seat_of_other(&self, member: PeerId) -> Result<Slot, Error> {
        if member == self.id() { Err(Error::UnknownPeer) } else { self.seat_of(member) }
    }

    /// Queues a write. It takes effect at the next poll at the earliest, even on the host.
    fn propose(&mut self, op: &Op<'_>) -> Result<WriteId, Error> {
        self.require_member()?;
        let id = self.engine.state.consensus.propose(op)?;
        self.engine.state.timers.fire(Timer::Control);
        Ok(id)
    }
}
