//! One simulated device.

use std::collections::VecDeque;
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use mesh_proto::{Address, Event, Instant, Session, Settings, WriteId};

/// A device in a simulation. It keeps its number through reboots, though its peer id changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub(crate) usize);

impl Node {
    /// Nodes count from zero, in the order in which they were added.
    pub fn index(self) -> usize {
        self.0
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node {}", self.0)
    }
}

pub(crate) const PORT: u16 = 7777;
const MILLION: u64 = 1_000_000;

/// A node's address is 10.moves.x.y, where x.y is its number.
pub(crate) fn address_of(node: usize, moves: u8) -> Address {
    SocketAddr::from(([10, moves, (node >> 8) as u8, node as u8], PORT)).into()
}

/// The number of the node that an address was made for.
pub(crate) fn node_at(address: Address) -> Option<usize> {
    match address.as_socket()? {
        SocketAddr::V4(socket) if socket.ip().octets()[0] == 10 => {
            Some(socket.ip().to_bits() as usize & 0xffff)
        }
        _ => None,
    }
}

pub(crate) fn broadcast() -> Address {
    SocketAddr::from((Ipv4Addr::BROADCAST, PORT)).into()
}

/// An address that no member has, from which outsiders send.
pub(crate) fn outside() -> Address {
    SocketAddr::from(([192, 0, 2, 1], PORT)).into()
}

/// A device's own clock, which starts anywhere and runs at its own rate.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    pub origin: u64,
    pub ppm: i32,
}

impl Clock {
    #[inline]
    pub fn read(self, now: u64) -> Instant {
        // Whole seconds and the rest are scaled apart, which is exact and needs no 128-bit division.
        let (seconds, rest, ppm) = ((now / MILLION) as i64, (now % MILLION) as i64, i64::from(self.ppm));
        let drift = seconds * ppm + rest * ppm / MILLION as i64;
        Instant::from_micros((self.origin + now).saturating_add_signed(drift))
    }

    /// The first true time at which the clock reads `at` or later.
    pub fn when(self, at: Instant) -> u64 {
        if at == Instant::NEVER {
            return u64::MAX;
        }
        let elapsed = at.as_micros().saturating_sub(self.origin);
        let rate = MILLION.saturating_add_signed(self.ppm.into());
        let guess = (elapsed / rate).saturating_mul(MILLION).saturating_add(elapsed % rate * MILLION / rate);
        (guess.saturating_sub(2)..).find(|&now| self.read(now) >= at).unwrap_or(guess)
    }
}

pub(crate) struct Device {
    pub settings: Settings,
    /// `None` while it is switched off. It is boxed because it is taken out each time that it is driven.
    pub session: Option<Box<Session<'static>>>,
    pub boots: u64,
    pub moves: u8,
    pub address: Address,
    /// The addresses that a scenario has it offer at each boot.
    pub offers: Vec<Address>,
    /// The writes by which a scenario has opened rooms. The game is not told how they end.
    pub bookings: Vec<WriteId>,
    pub clock: Clock,
    /// The last deadline that its session named, and the true time of that.
    pub promised: (Instant, u64),
    /// The true times, in microseconds, at which it is next driven, and until which it is frozen
    /// or its game reads no events.
    pub wake_at: u64,
    pub stalled_until: u64,
    pub deaf_until: u64,
    /// Its socket's buffer while it is frozen.
    pub backlog: VecDeque<(Address, Vec<u8>)>,
    pub events: Vec<(Duration, Event<'static>)>,
}

impl Device {
    /// As [`Clock::when`]. Most datagrams leave the deadline where it was.
    pub fn when(&mut self, deadline: Instant) -> u64 {
        if deadline != self.promised.0 {
            self.promised = (deadline, self.clock.when(deadline));
        }
        self.promised.1
    }

    pub fn fork(&self) -> Device {
        Device {
            settings: self.settings.clone(),
            session: self.session.as_ref().map(|session| Box::new(session.fork())),
            offers: self.offers.clone(),
            bookings: self.bookings.clone(),
            backlog: self.backlog.clone(),
            events: self.events.clone(),
            ..*self
        }
    }
}
