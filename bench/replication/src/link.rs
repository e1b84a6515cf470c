//! The path between the owner and the viewer, in the weather of the shooter's traffic test.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

pub const FRAMES_A_SECOND: u32 = 60;
pub const FRAME: Duration = Duration::from_micros(16_667);
pub const DELAY: Duration = Duration::from_millis(40);
pub const LOSS: f64 = 0.02;

pub const OWNER: usize = 0;
pub const VIEWER: usize = 1;
/// What the two are called. No socket is ever opened.
pub const ADDRESSES: [SocketAddr; 2] = [
    SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7001),
    SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7002),
];

pub struct Link {
    /// The number of the frame that both ends are in.
    pub frame: u32,
    /// The UDP payload sent in both directions, whether or not it arrived.
    pub bytes: u64,
    pub datagrams: u64,
    /// The share of datagrams that is lost, each by itself.
    pub loss: f64,
    random: fastrand::Rng,
    /// Towards each end.
    flying: [VecDeque<(Duration, Vec<u8>)>; 2],
}

impl Link {
    pub fn lossless() -> Link {
        let random = fastrand::Rng::with_seed(1);
        Link { frame: 0, bytes: 0, datagrams: 0, loss: 0.0, random, flying: Default::default() }
    }

    pub fn now(&self) -> Duration {
        FRAME * self.frame
    }

    pub fn send(&mut self, from: usize, datagram: &[u8]) {
        self.bytes += datagram.len() as u64;
        self.datagrams += 1;
        if self.random.f64() >= self.loss {
            self.flying[1 - from].push_back((self.now() + DELAY, datagram.to_vec()));
        }
    }

    pub fn receive(&mut self, at: usize) -> Option<Vec<u8>> {
        let now = self.now();
        self.flying[at].front().filter(|(due, _)| *due <= now)?;
        self.flying[at].pop_front().map(|(_, datagram)| datagram)
    }
}
