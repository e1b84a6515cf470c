//! The peers that may be relayed, each to the others in its room.

use super::leases::{Asker, Leases};
use super::subscribers::{Holding, Subscribers};
use crate::base::{Address, Arena, Instant, RateLimiter};
use crate::discovery::Ask;
use crate::ledger::RoomId;
use crate::wire::Envelope;

#[derive(Clone, Copy, Debug)]
struct Guest {
    room: RoomId,
    address: Address,
    pass: [u8; 8],
    sending: RateLimiter,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Guests<'m> {
    by_id: Leases<'m, Guest>,
    rate: u32,
}

impl<'m> Guests<'m> {
    pub const fn memory(peers: usize) -> usize {
        Leases::<Guest>::memory(peers)
    }

    pub fn new(arena: &mut Arena<'m>, peers: usize, rate: u32, salt: u64) -> Self {
        Guests { by_id: Leases::new(arena, peers, salt, Holding::RelayPlace), rate }
    }

    pub fn expire(&mut self, now: Instant, all: &mut Subscribers<'_>) -> Instant {
        self.by_id.expire(now, all)
    }

    pub fn len(&self) -> usize {
        self.by_id.len
    }

    /// Notes where a peer is; false if there is no room, or its id is another's.
    pub fn admit(&mut self, asker: &mut Asker<'_, '_>, address: Address, ask: &Ask<'_>) -> bool {
        let earlier = self.by_id.get(asker.now, ask.id.to_bytes()).copied();
        let sending = earlier.map_or(RateLimiter::default(), |guest| guest.sending);
        earlier.is_none_or(|guest| guest.pass == ask.pass)
            && self.by_id.put(
                asker,
                ask.id.to_bytes(),
                Guest { room: ask.room, address, pass: ask.pass, sending },
            )
    }

    /// Where an envelope goes and under which pass, and whether its sender is within its rate.
    pub fn route(
        &mut self,
        now: Instant,
        from: Address,
        envelope: &Envelope,
        len: usize,
    ) -> Option<(Address, [u8; 8], bool)> {
        let to = *self.by_id.get(now, envelope.to.to_bytes())?;
        let sender = self.by_id.get(now, envelope.from.to_bytes())?;
        ((sender.address, sender.pass, sender.room) == (from, envelope.pass, to.room))
            .then(|| (to.address, to.pass, sender.sending.spend(now, Envelope::LEN + len, self.rate)))
    }
}
