//! What the game calls, by subject.

mod entities;
mod membership;
mod messages;
#[cfg(feature = "rendezvous")]
mod rooms;
mod roster;
mod shared;

pub use entities::Entity;
pub use messages::To;
pub use roster::Member;

use super::Session;
use crate::base::{Error, Instant, PeerId, Slot};
use crate::ledger::Op;
use crate::log::WriteId;

impl Session<'_> {
    fn now(&self) -> Instant {
        self.time.waking()
    }

    /// Lets a call take effect at once, so that getters agree with it.
    pub(super) fn changed(&mut self) {
        self.state.due.settle_now();
        self.settle();
    }

    fn require_member(&self) -> Result<(), Error> {
        if self.state.is_member() { Ok(()) } else { Err(Error::NotInSession) }
    }

    pub(super) fn require_host(&self) -> Result<(), Error> {
        self.require_member()?;
        if self.is_host() { Ok(()) } else { Err(Error::NotHost) }
    }

    /// The seat of any member, this one included.
    fn seat_of(&self, member: PeerId) -> Result<Slot, Error> {
        self.require_member()?;
        self.state.ledger.roster.slot(member).ok_or(Error::UnknownPeer)
    }

    fn seat_of_other(&self, member: PeerId) -> Result<Slot, Error> {
        if member == self.id() { Err(Error::UnknownPeer) } else { self.seat_of(member) }
    }

    /// Queues a write. It takes effect at the next poll at the earliest, even on the host.
    pub(super) fn propose(&mut self, op: &Op<'_>) -> Result<WriteId, Error> {
        self.require_member()?;
        let id = self.state.outbox.push(op)?;
        self.state.due.settle_now();
        Ok(id)
    }
}
