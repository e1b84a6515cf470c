//! Holding datagrams back or losing them, to try a game on a network that it is not on.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use mesh_proto::{Input, Instant, Machine};

use crate::transport::Transport;

/// Which way a datagram is going: see [`Peer::delay_datagrams`](crate::Peer::delay_datagrams).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "there is no third way")]
pub enum Way {
    /// From this peer.
    Out,
    /// To it.
    In,
}

/// Datagrams beyond this many in one direction are lost.
const MAX_HELD: usize = 10_000;

type Fate = dyn FnMut(Way, Duration, usize) -> Option<Duration> + Send + Sync;
/// By when they are due, and then in the order in which they came.
type Held<T> = BTreeMap<(Instant, u64), (Vec<u8>, T)>;

pub(crate) struct Delays {
    fate: Box<Fate>,
    serial: u64,
    sent: Held<(SocketAddr, Option<u8>)>,
    received: Held<SocketAddr>,
}

fn take_due<T>(held: &mut Held<T>, now: Instant) -> Option<(Vec<u8>, T)> {
    held.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
}

impl Delays {
    pub fn new(fate: Box<Fate>) -> Delays {
        Delays { fate, serial: 0, sent: Held::new(), received: Held::new() }
    }

    fn place(&mut self, way: Way, now: Instant, len: usize, held: usize) -> Option<(Instant, u64)> {
        self.serial += 1;
        let due = (self.fate)(way, now - Instant::ZERO, len).filter(|_| held < MAX_HELD)?;
        Some((Instant::ZERO + due, self.serial))
    }

    pub fn hold_sent(&mut self, now: Instant, bytes: &[u8], to: SocketAddr, hop_limit: Option<u8>) {
        let place = self.place(Way::Out, now, bytes.len(), self.sent.len());
        self.sent.extend(place.map(|place| (place, (bytes.into(), (to, hop_limit)))));
    }

    pub fn hold_received(&mut self, now: Instant, bytes: &[u8], from: SocketAddr) {
        let place = self.place(Way::In, now, bytes.len(), self.received.len());
        self.received.extend(place.map(|place| (place, (bytes.into(), from))));
    }

    pub fn release_sent(&mut self, now: Instant, transport: &mut impl Transport) -> io::Result<()> {
        let due = std::iter::from_fn(|| take_due(&mut self.sent, now));
        due.map(|(bytes, (to, hop_limit))| transport.send(&bytes, to, hop_limit)).fold(Ok(()), Result::and)
    }

    pub fn release_received(&mut self, now: Instant, machine: &mut impl Machine) {
        while let Some((bytes, from)) = take_due(&mut self.received, now) {
            machine.handle(now, Input::Datagram { from: from.into(), bytes: &bytes });
        }
    }

    pub fn next_due(&self) -> Instant {
        let firsts = self.sent.keys().take(1).chain(self.received.keys().take(1));
        firsts.map(|&(due, _)| due).min().unwrap_or(Instant::NEVER)
    }
}
