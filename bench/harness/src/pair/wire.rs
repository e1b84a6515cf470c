//! The path between two endpoints, and the socket-like end that each of them holds.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use crate::clock::DELAY;

/// A slow hop with a drop-tail queue. Both figures include IP and UDP headers.
#[derive(Clone, Copy)]
pub struct Bottleneck {
    pub bits_per_second: u64,
    pub queue_bytes: usize,
}

impl Bottleneck {
    fn time_for(self, bytes: usize) -> Duration {
        Duration::from_nanos(bytes as u64 * 8_000_000_000 / self.bits_per_second)
    }
}

/// One direction. It reuses its buffers, so any allocation that is counted is a contestant's.
pub struct Wire {
    /// The share of datagrams that is lost, each by itself.
    pub loss: f64,
    pub bottleneck: Option<Bottleneck>,
    /// The UDP payload that was sent, whether or not it arrived.
    pub bytes: u64,
    /// The longest datagram since this was last cleared.
    pub longest: usize,
    random: fastrand::Rng,
    busy_until: Duration,
    flying: VecDeque<(Duration, Vec<u8>)>,
    spare: Vec<Vec<u8>>,
}

impl Wire {
    fn new(seed: u64) -> RefCell<Wire> {
        RefCell::new(Wire {
            loss: 0.0,
            bottleneck: None,
            bytes: 0,
            longest: 0,
            random: fastrand::Rng::with_seed(seed),
            busy_until: Duration::ZERO,
            flying: VecDeque::with_capacity(64),
            spare: (0..64).map(|_| Vec::with_capacity(Port::MTU)).collect(),
        })
    }

    /// When a datagram has passed the bottleneck; `None` if the queue has no room for it.
    fn departure(&mut self, now: Duration, len: usize) -> Option<Duration> {
        const IP_AND_UDP: usize = 28;
        let Some(hop) = self.bottleneck else { return Some(now) };
        let leaves = self.busy_until.max(now) + hop.time_for(len + IP_AND_UDP);
        (leaves - now <= hop.time_for(hop.queue_bytes)).then(|| {
            self.busy_until = leaves;
            leaves
        })
    }

    /// `write` appends the datagram's `len` bytes, unless it is lost.
    fn carry(&mut self, now: Duration, len: usize, write: impl FnOnce(&mut Vec<u8>)) {
        self.bytes += len as u64;
        self.longest = self.longest.max(len);
        if self.loss > 0.0 && self.random.f64() < self.loss {
            return;
        }
        let Some(leaves) = self.departure(now, len) else { return };
        let mut copy = self.spare.pop().unwrap_or_default();
        copy.clear();
        write(&mut copy);
        self.flying.push_back((leaves + DELAY, copy));
    }

    fn deliver(&mut self, now: Duration, buffer: &mut [u8]) -> Option<usize> {
        self.flying.front().filter(|(due, _)| *due <= now)?;
        let (_, datagram) = self.flying.pop_front()?;
        let len = datagram.len();
        buffer[..len].copy_from_slice(&datagram);
        self.spare.push(datagram);
        Some(len)
    }
}

/// Both directions, and the clock that both ends read.
pub struct Path {
    pub now: Cell<Duration>,
    /// From the sender of the messages, then back.
    pub wires: [RefCell<Wire>; 2],
}

impl Path {
    pub fn new(seed: u64) -> Rc<Path> {
        Rc::new(Path { now: Cell::default(), wires: [Wire::new(2 * seed), Wire::new(2 * seed + 1)] })
    }

    /// The sender's end and the receiver's.
    pub fn ports(self: &Rc<Path>) -> [Port; 2] {
        [0, 1].map(|side| Port { path: Rc::clone(self), side })
    }

    /// The UDP payload sent in both directions.
    pub fn bytes(&self) -> u64 {
        self.wires.iter().map(|wire| wire.borrow().bytes).sum()
    }
}

/// Stands in for a connected socket and a clock: every contestant pays one copy in and one out.
#[derive(Clone)]
pub struct Port {
    path: Rc<Path>,
    side: usize,
}

impl Port {
    /// A buffer of this length holds any datagram.
    pub const MTU: usize = 1500;

    pub fn now(&self) -> Duration {
        self.path.now.get()
    }

    pub fn send(&self, datagram: &[u8]) {
        let write = |copy: &mut Vec<u8>| copy.extend_from_slice(datagram);
        self.path.wires[self.side].borrow_mut().carry(self.now(), datagram.len(), write);
    }

    /// Sends one datagram that is in several parts, as `sendmsg` does, and returns its length.
    #[cfg(feature = "peers")]
    pub fn send_parts<'a>(&self, parts: impl Iterator<Item = &'a [u8]> + Clone) -> usize {
        let len = parts.clone().map(<[u8]>::len).sum();
        let write = |copy: &mut Vec<u8>| parts.for_each(|part| copy.extend_from_slice(part));
        self.path.wires[self.side].borrow_mut().carry(self.now(), len, write);
        len
    }

    #[cfg(feature = "gns")]
    pub fn is_readable(&self) -> bool {
        self.path.wires[1 - self.side].borrow().flying.front().is_some_and(|(due, _)| *due <= self.now())
    }

    pub fn receive(&self, buffer: &mut [u8]) -> Option<usize> {
        self.path.wires[1 - self.side].borrow_mut().deliver(self.now(), buffer)
    }
}
