//! Who holds each room.

use super::leases::Leases;
use crate::base::{Address, Arena, Instant, PeerId, RateLimiter};
use crate::discovery::{Ask, CARD_BYTES, Purpose, RoomState, Visitor, proof};
use crate::ledger::RoomId;

/// The most introductions a second that one room's holder is sent (G9).
const KNOCKS: u32 = 100;

#[derive(Clone, Debug)]
pub(super) struct Holder {
    id: PeerId,
    pub address: Address,
    pub pass: [u8; 8],
    card: heapless::Vec<u8, CARD_BYTES, u8>,
}

impl Holder {
    fn of(address: Address, ask: &Ask<'_>) -> Holder {
        Holder { id: ask.id, address, pass: ask.pass, card: ask.card.try_into().unwrap_or_default() }
    }

    pub fn visitor(&self) -> Visitor<'_> {
        Visitor { id: self.id, address: self.address, card: &self.card }
    }
}

#[derive(Clone, Debug)]
struct Room {
    token: [u8; 16],
    holder: Holder,
    knocks: RateLimiter,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Rooms<'m>(Leases<'m, Room>);

impl<'m> Rooms<'m> {
    pub const fn memory(rooms: usize) -> usize {
        Leases::<Room>::memory(rooms)
    }

    pub fn new(arena: &mut Arena<'m>, rooms: usize, salt: u64) -> Self {
        Rooms(Leases::new(arena, rooms, salt))
    }

    pub fn len(&self) -> usize {
        self.0.len
    }

    pub fn expire(&mut self, now: Instant) -> Instant {
        self.0.expire(now)
    }

    pub fn may_knock(&mut self, now: Instant, room: RoomId) -> bool {
        self.0.get(now, room.0).is_some_and(|room| room.knocks.spend(now, 1, KNOCKS))
    }

    /// Takes a question from a verified address. Returns how the room stands, and whom the asker is to
    /// meet: its holder, or the one that the asker has just replaced.
    pub fn on_ask(&mut self, now: Instant, from: Address, ask: &Ask<'_>) -> (RoomState, Option<Holder>) {
        let Some(room) = self.0.get(now, ask.room.0).cloned() else {
            let Purpose::Hold { token: Some(token), .. } = ask.purpose else {
                return (RoomState::Unknown, None);
            };
            let room = Room { token, holder: Holder::of(from, ask), knocks: RateLimiter::default() };
            return (if self.0.put(now, ask.room.0, room) { RoomState::Held } else { RoomState::Full }, None);
        };
        let is_holder = (ask.id, ask.pass) == (room.holder.id, room.holder.pass);
        let proves =
            |given: [u8; 8]| u64::from_le_bytes(given) == u64::from_le_bytes(proof(&room.token, &ask.cookie));
        let state = match ask.purpose {
            Purpose::Stay => return (RoomState::Open, None),
            Purpose::Hold { proof, displaces, .. } if proves(proof) && (displaces || is_holder) => {
                self.0.put(now, ask.room.0, Room { holder: Holder::of(from, ask), ..room });
                RoomState::Held
            }
            Purpose::Hold { proof, .. } if proves(proof) => RoomState::Open,
            Purpose::Knock => RoomState::Open,
            Purpose::Release { proof } if is_holder && proves(proof) => {
                self.0.remove(ask.room.0);
                return (RoomState::Unknown, None);
            }
            Purpose::Hold { .. } | Purpose::Release { .. } => return (RoomState::Taken, None),
        };
        (state, (!is_holder).then_some(room.holder))
    }
}
