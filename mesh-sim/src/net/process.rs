//! What a machine runs on: an address, a clock, a socket and a timer.

use std::collections::VecDeque;

use mesh_proto::{Address, Instant};

use super::access_point::AccessPoint;
use super::address::address_of;
use crate::clock::Clock;

/// The datagrams that a frozen process's socket holds.
const SOCKET_BUFFER: usize = 256;

/// Times are true ones, in microseconds.
#[derive(Clone, Debug)]
pub(crate) struct Process {
    pub is_on: bool,
    pub address: Address,
    pub hears_broadcasts: bool,
    /// How often its address has changed.
    pub moves: u8,
    /// When it is next driven. Any other wake-up for it in the queue is stale.
    pub wake_at: u64,
    pub stalled_until: u64,
    /// What has arrived while it was frozen.
    pub socket: VecDeque<(Address, Vec<u8>)>,
    /// `None` while nothing has ever been in its way.
    pub access_point: Option<Box<AccessPoint>>,
    clock: Clock,
    /// The last deadline that its machine named and the true time of that, since most polls repeat it.
    last_deadline: (Instant, u64),
}

impl Process {
    /// One that is switched off.
    pub fn new(node: usize, clock: Clock) -> Process {
        Process {
            is_on: false,
            address: address_of(node, 0),
            hears_broadcasts: true,
            moves: 0,
            wake_at: u64::MAX,
            stalled_until: 0,
            socket: VecDeque::new(),
            access_point: None,
            clock,
            last_deadline: (Instant::NEVER, u64::MAX),
        }
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    #[cfg(feature = "world")]
    pub fn set_clock(&mut self, clock: Clock) {
        (self.clock, self.last_deadline) = (clock, (Instant::NEVER, u64::MAX));
    }

    /// The first true time at which its clock reads `deadline` or later.
    pub fn true_time_of(&mut self, deadline: Instant) -> u64 {
        if deadline != self.last_deadline.0 {
            self.last_deadline = (deadline, self.clock.when(deadline));
        }
        self.last_deadline.1
    }

    /// The first time from `at` on at which its game calls.
    #[inline]
    pub fn next_run(&self, at: u64) -> u64 {
        let at = at.max(self.stalled_until);
        self.access_point.as_ref().map_or(at, |it| it.next_frame(at))
    }

    pub fn is_socket_full(&self) -> bool {
        self.socket.len() >= SOCKET_BUFFER
    }
}
