//! The server that introduces peers by room code.

mod guests;
mod leases;
mod outbox;
mod rooms;
#[cfg(test)]
mod tests;

use core::fmt;
use core::mem::MaybeUninit;

use guests::Guests;
use outbox::{DATAGRAM_BYTES, Outbox};
use rooms::Rooms;

use crate::base::{Address, Arena, Command, Error, Input, Instant, Machine, Random, Seed, Span};
use crate::discovery::{Ask, Purpose, RoomState, RoomTag, Tell, Visitor};
use crate::route::{Stats, cookie};
use crate::wire::{Envelope, Plain, VERSION};

/// The most rooms, and the most peers that may be relayed.
const MOST: u32 = 10_000_000;

/// What a [`Rendezvous`] is built from. Start from [`RendezvousSettings::DEFAULT`] and change fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct RendezvousSettings {
    /// The most rooms: 1 to 10 million.
    pub rooms: u32,
    /// The most members of rooms that are offered relaying: up to 10 million. Zero turns it off.
    pub relay_peers: u32,
    /// The most bytes a second that are relayed from each.
    pub relay_rate: u32,
}

impl RendezvousSettings {
    /// 100,000 rooms and no relaying; 64 kB a second for each peer if that is turned on.
    pub const DEFAULT: RendezvousSettings =
        RendezvousSettings { rooms: 100_000, relay_peers: 0, relay_rate: 64_000 };

    fn check(&self) -> Result<(), Error> {
        let bytes = Rooms::memory(1) as u64 * u64::from(self.rooms)
            + Guests::memory(1) as u64 * u64::from(self.relay_peers);
        let in_range = (1..=MOST).contains(&self.rooms) && self.relay_peers <= MOST && Arena::can_hold(bytes);
        if in_range { Ok(()) } else { Err(Error::OutOfRange) }
    }
}

impl Default for RendezvousSettings {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// Introduces those who call [`join_room`](crate::Session::join_room) to those who have called
/// [`open_room`](crate::Session::open_room), so that both can punch through their routers.
///
/// It serves any application, holds no session's key, and has no events: an adapter is all it needs. A
/// room lasts 20 s from when its host last spoke, so a restarted server is whole again in seconds.
pub struct Rendezvous<'m> {
    now: Instant,
    random: Random,
    rooms: Rooms<'m>,
    guests: Guests<'m>,
    outbox: Outbox<'m>,
    stats: Stats,
}

impl<'m> Rendezvous<'m> {
    /// The bytes that [`Self::new_in`] needs for these settings, at any alignment.
    pub const fn memory(settings: &RendezvousSettings) -> usize {
        Arena::SLACK
            + Rooms::memory(settings.rooms as usize)
            + Guests::memory(settings.relay_peers as usize)
            + Outbox::MEMORY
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
        settings.check()?;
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
            outbox: Outbox::new(arena),
            stats: Stats::default(),
        }
    }

    /// An exact copy, which goes on independently.
    #[cfg(feature = "testing")]
    pub fn fork(&self) -> Self {
        let Rendezvous { now, random, rooms, guests, outbox, stats } = self;
        Rendezvous {
            now: *now,
            random: random.clone(),
            rooms: rooms.clone(),
            guests: guests.clone(),
            outbox: outbox.clone(),
            stats: *stats,
        }
    }

    /// How many rooms are open.
    pub fn rooms(&self) -> usize {
        self.rooms.len()
    }

    /// Totals over the server's life. Datagrams beyond the relay's rate count as `overflowed`.
    pub fn stats(&self) -> Stats {
        self.stats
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

    fn on_ask(&mut self, from: Address, ask: &Ask<'_>, len: usize) {
        let room = RoomTag::of(ask.room);
        // An address that has not shown that it is real gets no more than it sent, and leaves no state (G9).
        if !(0..2).any(|ago| ask.cookie == cookie(&self.random, self.now, ago, from)) {
            return self.tell(from, (ask.pass, room), RoomState::Retry, None, false, len);
        }
        let (state, holder) = self.rooms.on_ask(self.now, from, ask);
        if matches!(ask.purpose, Purpose::Release { .. }) {
            return;
        }
        let relays =
            matches!(state, RoomState::Open | RoomState::Held) && self.guests.admit(self.now, from, ask);
        self.tell(
            from,
            (ask.pass, room),
            state,
            holder.as_ref().map(|holder| holder.visitor()),
            relays,
            DATAGRAM_BYTES,
        );
        if let Some(holder) = holder.filter(|_| self.rooms.may_knock(self.now, ask.room)) {
            let visitor = Visitor { id: ask.id, address: from, card: ask.card };
            self.tell(
                holder.address,
                (holder.pass, room),
                RoomState::Knocked,
                Some(visitor),
                false,
                DATAGRAM_BYTES,
            );
        }
    }

    fn on_envelope(&mut self, from: Address, envelope: Envelope, inner: &[u8]) {
        let Some((to, pass, within_rate)) = self.guests.route(self.now, from, &envelope, inner.len()) else {
            self.stats.unauthenticated += 1;
            return;
        };
        let queued = within_rate
            && self.outbox.push(to, |out| {
                out.get_mut(..inner.len())?.copy_from_slice(inner);
                Envelope { pass, ..envelope }.wrap(inner.len(), out)
            });
        *if queued { &mut self.stats.relayed } else { &mut self.stats.overflowed } += 1;
    }

    fn on_datagram(&mut self, from: Address, datagram: &[u8]) {
        self.stats.datagrams_received += 1;
        self.stats.bytes_received += datagram.len() as u64;
        match (datagram, Envelope::parse(datagram), Ask::parse(datagram)) {
            _ if datagram.len() > DATAGRAM_BYTES => self.stats.oversized += 1,
            (_, Some((envelope, inner)), _) => self.on_envelope(from, envelope, inner),
            ([Plain::ASK, version, rest @ ..], ..) if *version != VERSION && rest.len() >= 8 => {
                let pass = core::array::from_fn(|at| rest[at]);
                self.tell(
                    from,
                    (pass, RoomTag::default()),
                    RoomState::WrongVersion,
                    None,
                    false,
                    datagram.len(),
                );
            }
            (_, _, Some(ask)) => self.on_ask(from, &ask, datagram.len()),
            _ => self.stats.malformed += 1,
        }
    }

    /// Moves the time, and returns when the next lease ends.
    fn advance(&mut self, now: Instant) -> Instant {
        self.now = self.now.max(now);
        self.rooms.expire(self.now).min(self.guests.expire(self.now))
    }
}

#[cfg(feature = "alloc")]
impl Rendezvous<'static> {
    /// Builds a server that owns its memory. It allocates here and never again.
    ///
    /// # Errors
    /// As [`Self::new_in`].
    pub fn new(settings: &RendezvousSettings, seed: Seed, now: Instant) -> Result<Self, Error> {
        settings.check()?;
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
