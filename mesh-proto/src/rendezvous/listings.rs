//! The public rooms: pages of them, and seats in them.

use super::leases::{Asker, Leases};
use super::subscribers::{Holding, Subscribers};
use crate::base::{Arena, Instant, Span};
use crate::discovery::{Audience, Found, LABEL_BYTES, Label, Notice, Page, Query, RoomTag, room_id};
use crate::ledger::RoomId;
use crate::wire::encode;

/// How long a seat is kept for the player to whom it was given, and a room for the one that is to open it.
const KEPT_FOR: Span = Span::millis(5000);
/// The seats that are remembered for each room, so that a repeated request is not given a second.
const TICKETS: usize = 4;

/// How many members a room will have once those that have been sent there arrive.
#[derive(Clone, Copy, Debug, Default)]
struct Expected {
    members: u8,
    until: Instant,
}

#[derive(Clone, Debug)]
struct Listing {
    audience: Audience,
    room: RoomId,
    suite: u8,
    members: u8,
    capacity: u8,
    closed: bool,
    /// False for a room that a player has only been told to open.
    is_open: bool,
    /// Without the seats of greedy subscribers, and with them. Only they go by the latter, so a flood keeps nobody else out.
    expected: [Expected; 2],
    label: heapless::Vec<u8, LABEL_BYTES, u8>,
}

impl Listing {
    /// `None` unless the notice is sound. Its code names the room, so nobody can list another's.
    fn of(audience: Audience, notice: &Notice<'_>, is_open: bool) -> Option<Listing> {
        let Notice { suite, members, capacity, closed, label } = *notice;
        let room = room_id(audience.application, Label::parse(label)?.code()).ok()?;
        let (label, expected) = (label.try_into().ok()?, Default::default());
        Some(Listing { audience, room, suite, members, capacity, closed, is_open, expected, label })
    }

    fn notice(&self) -> Notice<'_> {
        let Listing { suite, members, capacity, closed, .. } = *self;
        Notice { suite, members, capacity, closed, label: &self.label }
    }

    fn taken(&self, now: Instant, is_greedy: bool) -> Option<u8> {
        let expected = Some(self.expected[usize::from(is_greedy)]).filter(|it| now < it.until);
        expected.map(|it| it.members.max(self.members)).or(self.is_open.then_some(self.members))
    }

    fn give_seat(&mut self, now: Instant, is_greedy: bool) {
        for view in [false, true].into_iter().filter(|&view| view || !is_greedy) {
            let members = self.taken(now, view).unwrap_or(0).saturating_add(1);
            self.expected[usize::from(view)] = Expected { members, until: now + KEPT_FOR };
        }
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Listings<'m> {
    rooms: Leases<'m, Listing>,
    /// Where each request for a seat was sent, by the room that its asker would have opened.
    tickets: Leases<'m, RoomId>,
}

impl<'m> Listings<'m> {
    pub const fn memory(rooms: usize) -> usize {
        Leases::<Listing>::memory(rooms) + Leases::<RoomId>::memory(TICKETS * rooms)
    }

    pub fn new(arena: &mut Arena<'m>, rooms: usize, salt: u64) -> Self {
        Listings {
            rooms: Leases::new(arena, rooms, salt, Holding::Listing),
            tickets: Leases::new(arena, TICKETS * rooms, salt, Holding::Ticket),
        }
    }

    pub fn len(&self) -> usize {
        self.rooms.len
    }

    pub fn expire(&mut self, now: Instant, all: &mut Subscribers<'_>) -> Instant {
        self.rooms.expire(now, all).min(self.tickets.expire(now, all))
    }

    pub fn has_room(&self, asker: &Asker<'_, '_>, room: RoomId) -> bool {
        self.rooms.has_room(asker, room.0)
    }

    /// Takes what a room's holder says of it. With no sound notice, it is private.
    pub fn update(
        &mut self,
        asker: &mut Asker<'_, '_>,
        room: RoomId,
        public: Option<(Audience, Notice<'_>)>,
    ) {
        match public
            .and_then(|(audience, notice)| Listing::of(audience, &notice, true))
            .filter(|it| it.room == room)
        {
            Some(listing) => {
                let expected = self.rooms.get(asker.now, room.0).map(|it| it.expected).unwrap_or_default();
                self.rooms.put(asker, room.0, Listing { expected, ..listing });
            }
            None => self.rooms.remove(room.0, asker.all),
        }
    }

    /// Writes as many rooms from `page` on as fit `out`.
    pub fn write_page(&self, now: Instant, query: &Query<'_>, page: Page, out: &mut [u8]) -> Option<usize> {
        let (wanted, mut next) = (Label::parse(query.notice.label)?, None);
        let mut len = Found::rooms(next).write(query.pass, out)?;
        for (row, listing) in self.rooms.iter(now, page.to_bits() as usize) {
            if listing.is_open
                && listing.audience.application == query.audience.application
                && wanted.is_met_by(&listing.label)
            {
                let Some(added) = encode(&listing.notice(), &mut out[len..]) else {
                    next = Some(Page::from_bits(row as u32));
                    break;
                };
                len += added;
            }
        }
        Found::rooms(next).write(query.pass, out).map(|_| len)
    }

    /// The fullest room that suits a player, or else its own, for it to open. `is_taken` says whether a room is held.
    pub fn find_seat(
        &mut self,
        asker: &mut Asker<'_, '_>,
        query: &Query<'_>,
        avoided: &[RoomTag],
        is_taken: impl FnOnce(RoomId) -> bool,
    ) -> Option<RoomId> {
        let (now, wanted) = (asker.now, Label::parse(query.notice.label)?);
        let mut own = Listing::of(query.audience, &query.notice, false)?;
        if let Some(&mut given) = self.tickets.get(now, own.room.0) {
            return Some(given);
        }
        let is_greedy = asker.all.is_greedy(now, asker.who);
        let suits = |it: &Listing| {
            (it.audience, it.suite, it.closed) == (own.audience, own.suite, false)
                && it.capacity <= own.capacity
                && !avoided.contains(&RoomTag::of(it.room))
                && wanted.is_met_by(&it.label)
        };
        let free = self.rooms.iter(now, 0).filter(|(_, it)| suits(it)).filter_map(|(_, it)| {
            Some((it.capacity.checked_sub(it.taken(now, is_greedy)?).filter(|&free| free > 0)?, it.room))
        });
        let (ticket, given) =
            (own.room, free.min_by_key(|&(free, _)| free).map_or(own.room, |(_, room)| room));
        match self.rooms.get(now, given.0) {
            Some(listing) if given != ticket => listing.give_seat(now, is_greedy),
            // A stranger's word must not touch a room that exists.
            None if !is_taken(ticket) => {
                own.give_seat(now, is_greedy);
                self.rooms.put(asker, ticket.0, own);
            }
            _ => {}
        }
        self.tickets.put(asker, ticket.0, given);
        Some(given)
    }
}
