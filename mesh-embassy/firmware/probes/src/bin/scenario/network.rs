//! Four sessions on a network that loses datagrams in a fixed pattern.

use core::fmt;
use core::mem::MaybeUninit;
use core::net::{Ipv4Addr, SocketAddrV4};
use core::time::Duration;

use mesh_proto::{Address, Command, Event, Input, Instant, Limits, Machine, Seed, Session, Settings};

use crate::stack::measure;

pub const PEERS: usize = 4;
pub const BROADCAST: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::BROADCAST, 7777);
const STEP: Duration = Duration::from_millis(20);
const LOSE_ONE_IN: u32 = 17;

pub type Memory = [[MaybeUninit<u8>; Session::memory(&Limits::SMALL)]; PEERS];

pub fn address(peer: usize) -> Address {
    SocketAddrV4::new(Ipv4Addr::new(10, 0, 0, peer as u8 + 1), 7777).into()
}

/// FNV-1a, with a count that shows how much it covers.
pub struct Digest {
    hash: u64,
    bytes: u64,
}

impl Digest {
    pub const EMPTY: Digest = Digest { hash: 0xcbf2_9ce4_8422_2325, bytes: 0 };

    pub fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.hash = (self.hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            self.bytes += 1;
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x} of {} bytes", self.hash, self.bytes)
    }
}

pub struct Network<'a> {
    pub peers: [Session<'a>; PEERS],
    /// Whether a datagram can pass between two peers, given the lower first.
    pub connects: fn(usize, usize) -> bool,
    pub messages: usize,
    digest: &'a mut Digest,
    now: Instant,
    sent: u32,
}

impl<'a> Network<'a> {
    pub fn new(memory: &'a mut Memory, settings: &Settings, digest: &'a mut Digest) -> Self {
        let (now, mut boot) = (Instant::ZERO, 0);
        let peers = memory.each_mut().map(|memory| {
            boot += 1;
            let seed = measure(|| Seed::from_counter(&[7; 32], boot));
            measure(|| Session::new_in(memory, settings, seed, now)).unwrap()
        });
        Network { peers, connects: |_, _| true, messages: 0, digest, now, sent: 0 }
    }

    /// Makes a call as one peer's game.
    pub fn call<R>(&mut self, peer: usize, call: impl FnOnce(&mut Session<'a>) -> R) -> R {
        measure(|| call(&mut self.peers[peer]))
    }

    /// Steps until `done`, which must come within a minute.
    pub fn run_until(&mut self, what: &str, done: impl Fn(&Self) -> bool) {
        let deadline = self.now + Duration::from_secs(60);
        while !done(self) {
            assert!(self.now < deadline, "it never happened that {what}");
            self.step();
        }
    }

    pub fn step(&mut self) {
        self.now = self.now + STEP;
        for peer in 0..PEERS {
            self.transmit(peer);
            self.observe(peer);
        }
    }

    fn transmit(&mut self, peer: usize) {
        let (now, mut packet) = (self.now, [0; Limits::SMALL.datagram_bytes as usize]);
        while let Command::Transmit { to, len } = self.call(peer, |it| it.poll_command(now, &mut packet)) {
            let input = Input::Datagram { from: address(peer), bytes: &packet[..len] };
            self.digest.add(&packet[..len]);
            self.sent += 1;
            for other in (0..PEERS).filter(|&other| other != peer) {
                let is_addressed = to == address(other) || to == BROADCAST.into();
                let is_lost = self.sent.is_multiple_of(LOSE_ONE_IN);
                if is_addressed && !is_lost && (self.connects)(peer.min(other), peer.max(other)) {
                    self.call(other, |session| session.handle(now, input));
                }
            }
        }
    }

    fn observe(&mut self, peer: usize) {
        let (session, mut buffer) = (&mut self.peers[peer], [0; Session::event_bytes(&Limits::SMALL)]);
        while let Some(event) = measure(|| session.poll_event(&mut buffer)).unwrap() {
            if let Event::Message { bytes, .. } = event {
                self.digest.add(bytes);
                self.messages += 1;
            }
        }
        // Poses never travel, and are where a platform's floating point would show.
        let mut entities = session.entities();
        while let Some(entity) = measure(|| entities.next()) {
            let Some(pose) = entity.pose else { continue };
            pose.position.iter().for_each(|axis| self.digest.add(&axis.to_le_bytes()));
            pose.rotation.iter().for_each(|part| self.digest.add(&part.to_le_bytes()));
        }
    }
}
