//! Who holds each room.

use super::leases::{Asker, Leases};
use super::subscribers::{Holding, Subscribers};
use crate::base::{Address, Arena, Instant, PeerId, RateLimiter, Span};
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
    /// Whether a kick has replaced it.
    has_new_token: bool,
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
        Rooms(Leases::new(arena, rooms, salt, Holding::Room))
    }

    pub fn len(&self) -> usize {
        self.0.len
    }

    pub fn expire(&mut self, now: Instant, all: &mut Subscribers<'_>) -> Instant {
        self.0.expire(now, all)
    }

    pub fn has(&mut self, now: Instant, room: RoomId) -> bool {
        self.0.get(now, room.0).is_some()
    }

    /// Whether a room's holder may be sent one more introduction. Those who knock much leave most of a burst to the others.
    pub fn may_knock(&mut self, asker: &mut Asker<'_, '_>, room: RoomId) -> bool {
        let (now, is_gentle) = (asker.now, asker.all.knocks_gently(asker.now, asker.who, room.0));
        let knocks = self.0.get(now, room.0).map(|room| &mut room.knocks);
        knocks.is_some_and(|it| (is_gentle || it.lead(now) < Span::millis(100)) && it.spend(now, 1, KNOCKS))
    }

    /// Takes a question from a verified address. Returns how the room stands, and whom the asker is to
    /// meet: its holder, or the one that the asker has just replaced.
    pub fn on_ask(
        &mut self,
        asker: &mut Asker<'_, '_>,
        from: Address,
        ask: &Ask<'_>,
    ) -> (RoomState, Option<Holder>) {
        let held = |is_put| if is_put { RoomState::Held } else { RoomState::Full };
        let Some(room) = self.0.get(asker.now, ask.room.0) else {
            let Purpose::Hold { token: Some(token), .. } = ask.purpose else {
                return (RoomState::Unknown, None);
            };
            let room = Room {
                token,
                has_new_token: ask.extra.former.is_some(),
                holder: Holder::of(from, ask),
                knocks: RateLimiter::default(),
            };
            return (held(self.0.put(asker, ask.room.0, room)), None);
        };
        let proves = |token: &[u8; 16], given: [u8; 8]| {
            u64::from_le_bytes(given) == u64::from_le_bytes(proof(token, &ask.cookie))
        };
        if let Purpose::Hold { token: Some(token), .. } = ask.purpose
            && ask.extra.former.is_some_and(|former| proves(&room.token, former))
        {
            (room.token, room.has_new_token) = (token, true);
        }
        let room = room.clone();
        let is_holder = (ask.id, ask.pass) == (room.holder.id, room.holder.pass);
        let state = match ask.purpose {
            Purpose::Stay => return (RoomState::Open, None),
            Purpose::Hold { proof, displaces, .. }
                if proves(&room.token, proof) && (displaces || is_holder) =>
            {
                held(self.0.put(asker, ask.room.0, Room { holder: Holder::of(from, ask), ..room }))
            }
            Purpose::Hold { proof, .. } if proves(&room.token, proof) => RoomState::Open,
            Purpose::Knock => RoomState::Open,
            Purpose::Release { proof } if is_holder && proves(&room.token, proof) => {
                self.0.remove(ask.room.0, asker.all);
                return (RoomState::Unknown, None);
            }
            // A member that was out of reach when the token was replaced must find the others again. Anyone may knock.
            Purpose::Hold { .. } if room.has_new_token => RoomState::Taken,
            Purpose::Hold { .. } | Purpose::Release { .. } => return (RoomState::Taken, None),
        };
        (state, (!is_holder).then_some(room.holder))
    }
}
