//! The server that introduces peers by room code.

mod guests;
mod leases;
mod listings;
mod outbox;
mod rooms;
mod settings;
mod subscribers;
#[cfg(test)]
mod tests;

use core::fmt;
use core::mem::MaybeUninit;

use guests::Guests;
use leases::Asker;
use listings::Listings;
use outbox::{DATAGRAM_BYTES, Outbox};
use rooms::Rooms;
pub use settings::{RendezvousSettings, RendezvousStats};
use subscribers::Subscribers;

use crate::base::{Address, Arena, Command, Error, Input, Instant, Machine, Random, Seed, Span};
use crate::discovery::{Ask, Found, Purpose, Query, RoomState, RoomTag, Tell, Visitor, Want};
use crate::route::{Stats, cookie};
use crate::wire::{Envelope, Plain, VERSION};

/// What a request for a list or a match counts as.
const QUERY_COST: usize = 10;

/// Introduces those who call [`join_room`](crate::Session::join_room) to those who have called
/// [`open_room`](crate::Session::open_room), so that both can punch through their routers. It also lists
/// the rooms that are [public](crate::Session::open_public_room), and matches players into them.
///
/// It serves any application, holds no session's key, and has no events: an adapter is all it needs. A
/// room lasts 20 s from when its host last spoke, so a restarted server is whole again in seconds.
pub struct Rendezvous<'m> {
    now: Instant,
    random: Random,
    rooms: Rooms<'m>,
    guests: Guests<'m>,
    listings: Listings<'m>,
    subscribers: Subscribers<'m>,
    outbox: Outbox<'m>,
    stats: Stats,
    served: RendezvousStats,
}

impl<'m> Rendezvous<'m> {
    /// The bytes that [`Self::new_in`] needs for these settings, at any alignment.
    pub const fn memory(settings: &RendezvousSettings) -> usize {
        Arena::SLACK
            + Rooms::memory(settings.rooms as usize)
            + Guests::memory(settings.relay_peers as usize)
            + Listings::memory(settings.listings())
            + Subscribers::memory(settings)
            + Outbox::MEMORY
    }

    fn check(settings: &RendezvousSettings) -> Result<(), Error> {
        let bytes = Rooms::memory(1) as u64 * u64::from(settings.rooms)
            + Guests::memory(1) as u64 * u64::from(settings.relay_peers)
            + (1 << 27);
        if settings.is_in_range() && Arena::can_hold(bytes) { Ok(()) } else { Err(Error::OutOfRange) }
    }

    /// Builds a server in the caller's memory. It never allocates, then or later.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] for a setting, or [`Error::MemoryTooSmall`] with the size that is needed.
    pub fn new_in(
        memory: &'m mut [MaybeUninit<u8>],
        settings: &RendezvousSettings,
        seed: Seed,
        now: Instant,
    ) -> Result<Self, Error> {
        Self::check(settings)?;
        Ok(Self::build(&mut Arena::new(memory, Self::memory(settings))?, settings, seed, now))
    }

    fn build(arena: &mut Arena<'m>, settings: &RendezvousSettings, seed: Seed, now: Instant) -> Self {
        let mut random = Random::new(seed);
        let salt = u64::from_le_bytes(random.bytes());
        Rendezvous {
            now,
            random,
            rooms: Rooms::new(arena, settings.rooms as usize, salt),
            guests: Guests::new(arena, settings.relay_peers as usize, settings.relay_rate, salt),
            listings: Listings::new(arena, settings.listings(), salt),
            subscribers: Subscribers::new(arena, settings, salt),
            outbox: Outbox::new(arena),
            served: RendezvousStats::default(),
            stats: Stats::default(),
        }
    }

    /// An exact copy, which goes on independently.
    #[cfg(feature = "testing")]
    pub fn fork(&self) -> Self {
        let Rendezvous { now, random, rooms, guests, listings, subscribers, outbox, stats, served } = self;
        Rendezvous {
            now: *now,
            random: random.clone(),
            rooms: rooms.clone(),
            guests: guests.clone(),
            listings: listings.clone(),
            subscribers: subscribers.clone(),
            outbox: outbox.clone(),
            served: *served,
            stats: *stats,
        }
    }

    /// How many rooms are open.
    pub fn rooms(&self) -> usize {
        self.rooms.len()
    }

    /// Totals over the server's life. Datagrams beyond the relay's rate or an address's count as `overflowed`.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// What it holds and has served, for an operator.
    pub fn room_stats(&self) -> RendezvousStats {
        let (rooms, public_rooms, relay_peers) = (self.rooms.len(), self.listings.len(), self.guests.len());
        RendezvousStats { rooms, public_rooms, relay_peers, ..self.served }
    }

    /// Writes a datagram for `to`, unless it would be longer than `most`.
    fn tell(
        &mut self,
        to: Address,
        (pass, room): ([u8; 8], RoomTag),
        state: RoomState,
        visitor: Option<Visitor<'_>>,
        relays: bool,
        most: usize,
    ) {
        let tell = Tell {
            pass,
            state,
            cookie: cookie(&self.random, self.now, 0, to),
            room,
            observed: to,
            relays,
            visitor,
        };
        let queued = self.outbox.push(to, |out| tell.write(out).filter(|&len| len <= most));
        self.stats.overflowed += u64::from(!queued);
    }

    /// Whether `from` has shown that it receives, by `given`; `None` if it is not to be answered.
    fn screen(&mut self, from: Address, given: [u8; 8], cost: usize) -> Option<bool> {
        let is_verified = (0..2).any(|ago| given == cookie(&self.random, self.now, ago, from));
        let (who, cost) = (self.subscribers.of(from), if is_verified { cost } else { 1 });
        let is_admitted = self.subscribers.admits(self.now, who, (cost, is_verified), self.outbox.is_busy());
        self.served.limited_requests += u64::from(!is_admitted);
        self.stats.overflowed += u64::from(!is_admitted);
        is_admitted.then_some(is_verified)
    }

    fn on_ask(&mut self, from: Address, ask: &Ask<'_>, len: usize) -> Option<()> {
        let room = RoomTag::of(ask.room);
        // An address that has not shown that it is real gets no more than it sent, and leaves no state (G9).
        if !self.screen(from, ask.cookie, 1)? {
            self.tell(from, (ask.pass, room), RoomState::Retry, None, false, len);
            return None;
        }
        let asker = &mut Asker { now: self.now, who: self.subscribers.of(from), all: &mut self.subscribers };
        let was_open = self.rooms.has(self.now, ask.room);
        let (state, holder) = match ask.purpose {
            Purpose::Hold { .. }
                if ask.extra.public.is_some() && !self.listings.has_room(asker, ask.room) =>
            {
                (RoomState::Full, None)
            }
            _ => self.rooms.on_ask(asker, from, ask),
        };
        match (ask.purpose, state) {
            (Purpose::Release { .. }, RoomState::Unknown) if was_open => {
                self.listings.update(asker, ask.room, None)
            }
            (_, RoomState::Held) => self.listings.update(asker, ask.room, ask.extra.public),
            _ => self.served.refused_rooms += u64::from(state == RoomState::Full),
        }
        (!matches!(ask.purpose, Purpose::Release { .. })).then_some(())?;
        let is_in = holder.is_some() || matches!(state, RoomState::Open | RoomState::Held);
        let relays = is_in && self.guests.admit(asker, from, ask);
        let knocked = holder.as_ref().filter(|_| self.rooms.may_knock(asker, ask.room));
        self.tell(
            from,
            (ask.pass, room),
            state,
            holder.as_ref().map(|holder| holder.visitor()),
            relays,
            DATAGRAM_BYTES,
        );
        let (holder, visitor) = (knocked?, Visitor { id: ask.id, address: from, card: ask.card });
        self.tell(
            holder.address,
            (holder.pass, room),
            RoomState::Knocked,
            Some(visitor),
            false,
            DATAGRAM_BYTES,
        );
        self.served.introductions += 1;
        Some(())
    }

    fn on_query(&mut self, from: Address, query: &Query<'_>, len: usize) -> Option<()> {
        let (now, is_verified) = (self.now, self.screen(from, query.cookie, QUERY_COST)?);
        let queued = match query.want {
            _ if !is_verified => {
                let retry = Found::Retry(cookie(&self.random, now, 0, from));
                self.outbox.push(from, |out| retry.write(query.pass, out).filter(|&it| it <= len))
            }
            Want::List(page, bytes) => {
                self.served.pages += 1;
                let most = usize::from(bytes).clamp(250, DATAGRAM_BYTES);
                self.outbox.push(from, |out| self.listings.write_page(now, query, page, &mut out[..most]))
            }
            Want::Seat(avoided) => {
                let asker = &mut Asker { now, who: self.subscribers.of(from), all: &mut self.subscribers };
                let room =
                    self.listings.find_seat(asker, query, &avoided, |room| self.rooms.has(now, room))?;
                self.served.matches += 1;
                self.outbox.push(from, |out| Found::Seat(room).write(query.pass, out))
            }
        };
        self.stats.overflowed += u64::from(!queued);
        Some(())
    }

    /// Answers a request of another version, which starts with the asker's `pass`.
    fn on_other_version(&mut self, from: Address, (kind, pass): (u8, [u8; 8]), len: usize) -> Option<()> {
        self.screen(from, [0; 8], 1)?;
        match kind {
            Plain::ASK => {
                self.tell(from, (pass, RoomTag::default()), RoomState::WrongVersion, None, false, len)
            }
            _ => {
                _ = self.outbox.push(from, |out| Found::WrongVersion.write(pass, out).filter(|&it| it <= len))
            }
        }
        Some(())
    }

    fn on_envelope(&mut self, from: Address, envelope: Envelope, inner: &[u8]) {
        let Some((to, pass, within_rate)) = self.guests.route(self.now, from, &envelope, inner.len()) else {
            self.stats.unauthenticated += 1;
            return;
        };
        let queued = within_rate
            && !self.outbox.is_nearly_full()
            && self.outbox.push(to, |out| {
                out.get_mut(..inner.len())?.copy_from_slice(inner);
                Envelope { pass, ..envelope }.wrap(inner.len(), out)
            });
        *if queued { &mut self.stats.relayed } else { &mut self.stats.overflowed } += 1;
    }

    fn on_datagram(&mut self, from: Address, datagram: &[u8]) {
        self.stats.datagrams_received += 1;
        self.stats.bytes_received += datagram.len() as u64;
        let len = datagram.len();
        match (datagram, Envelope::parse(datagram), Ask::parse(datagram), Query::parse(datagram)) {
            _ if len > DATAGRAM_BYTES => self.stats.oversized += 1,
            (_, Some((envelope, inner)), ..) => self.on_envelope(from, envelope, inner),
            (&[kind @ (Plain::ASK | Plain::QUERY), version, ref rest @ ..], ..)
                if version != VERSION && rest.len() >= 8 =>
            {
                self.on_other_version(from, (kind, core::array::from_fn(|at| rest[at])), len);
            }
            (_, _, Some(ask), _) => _ = self.on_ask(from, &ask, len),
            (.., Some(query)) if query.notice.room().is_some() => _ = self.on_query(from, &query, len),
            _ => self.stats.malformed += 1,
        }
    }

    /// Moves the time, and returns when the next lease ends.
    fn advance(&mut self, now: Instant) -> Instant {
        self.now = self.now.max(now);
        let (now, all) = (self.now, &mut self.subscribers);
        self.rooms.expire(now, all).min(self.guests.expire(now, all)).min(self.listings.expire(now, all))
    }
}

#[cfg(feature = "alloc")]
impl Rendezvous<'static> {
    /// Builds a server that owns its memory. It allocates here and never again.
    ///
    /// # Errors
    /// As [`Self::new_in`].
    pub fn new(settings: &RendezvousSettings, seed: Seed, now: Instant) -> Result<Self, Error> {
        Self::check(settings)?;
        Ok(Self::build(&mut Arena::Heap, settings, seed, now))
    }
}

impl Machine for Rendezvous<'_> {
    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.advance(now);
        if let Input::Datagram { from, bytes } = input {
            self.on_datagram(from, bytes);
        }
    }

    fn poll_command(&mut self, now: Instant, packet: &mut [u8]) -> Command {
        let expiry = self.advance(now);
        let Some((to, len)) = packet.get_mut(..DATAGRAM_BYTES).and_then(|packet| self.outbox.pop(packet))
        else {
            return Command::Sleep { until: expiry.max(self.now + Span::millis(1)) };
        };
        self.stats.datagrams_sent += 1;
        self.stats.bytes_sent += len as u64;
        Command::Transmit { to, len }
    }

    fn datagram_bytes(&self) -> usize {
        DATAGRAM_BYTES
    }
}

impl fmt::Debug for Rendezvous<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rendezvous").field("rooms", &self.rooms()).finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Rendezvous<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Rendezvous {{ rooms: {} }}", self.rooms());
    }
}
