//! All that is known about reaching one peer.

use core::time::Duration;

use crate::base::{Address, Instant, PeerId, Stamp};
use crate::link::{Carriers, Handshake, LinkId, PacketSpace, Refusal};
use crate::liveness::{Health, Liveness};
use crate::wire::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Path {
    Direct(Address),
    /// Through the peer on this link.
    Via(LinkId),
}

/// An address that a peer may have moved to. It is used once a packet sent there is acknowledged.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub address: Address,
    /// The packets that went there.
    pub checks: Carriers,
    /// Whether a datagram has come from there since the last check.
    pub owed: bool,
    /// The bytes that have come from there, less those sent there. A check never exceeds them (G9).
    pub credit: u16,
}

/// How a link's next packet travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Carriage {
    /// In a datagram of its own.
    Own,
    /// The same, for once: it answers a probe, or is too long for a broadcast.
    OwnOnce,
    /// In a broadcast, if one leaves.
    Shared,
    /// In a broadcast, which the link may have reason to start.
    SharedAndDue,
}

impl Carriage {
    pub fn is_shared(self) -> bool {
        matches!(self, Carriage::Shared | Carriage::SharedAndDue)
    }
}

/// An established connection, and how it is faring.
#[derive(Clone, Debug)]
pub(super) struct Connection {
    pub packets: PacketSpace,
    pub liveness: Liveness,
    /// The relay to use while the direct path is down.
    pub via: Option<LinkId>,
    pub candidate: Option<Candidate>,
    /// When a packet last went to the candidate, or down a direct path that is not in use.
    pub checked_at: Stamp,
    /// Messages and motion take turns at being written first.
    pub motion_first: bool,
    /// Close frames still to be sent; zero unless the connection is being closed.
    pub closes_left: u8,
    pub carriage: Carriage,
}

impl Connection {
    /// Notes that `len` bytes came from an address that the peer may have moved to.
    pub fn consider(&mut self, address: Address, len: usize) {
        match &mut self.candidate {
            Some(candidate) if candidate.address == address => {
                (candidate.owed, candidate.credit) = (true, candidate.credit.saturating_add(len as u16))
            }
            other => {
                *other =
                    Some(Candidate { address, checks: Carriers::default(), owed: true, credit: len as u16 })
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(Rust, packed(4))]
pub(super) struct Traffic {
    pub sent: u64,
    pub received: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Link {
    pub peer: Option<PeerId>,
    pub address: Option<Address>,
    /// Until then the peer is dialled whenever there is no working connection to it.
    pub(super) held_until: Instant,
    /// Whether a relay may be tried when the direct path fails.
    pub(super) may_relay: bool,
    pub(super) handshake: Option<(Handshake, Path)>,
    /// Where a call was answered in the peer's name, or its Hello came from. It is only believed once the
    /// handshake ends there.
    pub(super) unconfirmed_address: Option<Address>,
    pub(super) connection: Option<Connection>,
    /// Whether an earlier connection to this peer has ended, so that the next one resets the channels.
    pub(super) broken: bool,
    /// Makes each connection's label differ from the last.
    pub(super) generation: u16,
    pub refusal: Option<Refusal>,
    /// Whether the platform has given up on the address.
    pub unreachable: bool,
    pub(super) bytes: Traffic,
}

impl Link {
    pub(super) fn open_connection(&self) -> Option<&Connection> {
        self.connection.as_ref().filter(|connection| connection.closes_left == 0)
    }

    pub fn is_open(&self) -> bool {
        self.open_connection().is_some()
    }

    pub fn health(&self) -> Health {
        self.open_connection().map_or(Health::Unresponsive, |connection| connection.liveness.health)
    }

    pub fn level(&self) -> Level {
        self.connection.as_ref().map_or(Level::UNKNOWN, |connection| connection.packets.level)
    }

    pub fn is_responsive(&self) -> bool {
        self.health() != Health::Unresponsive
    }

    /// When `drop_after` began to count, if the connection is open and unresponsive. Earlier silences do not put it off.
    #[cfg(feature = "world")]
    pub fn silent_since(&self, timing: &crate::liveness::Timeouts) -> Option<Instant> {
        self.open_connection().filter(|_| !self.is_responsive()).map(|it| it.liveness.silent_since(timing))
    }

    pub fn is_held(&self, now: Instant) -> bool {
        now < self.held_until
    }

    /// Whether it is dialled for a while, unlike a member's, and has not answered.
    #[cfg(feature = "rendezvous")]
    pub(super) fn is_passing_dial(&self, now: Instant) -> bool {
        self.connection.is_none() && self.is_held(now) && self.held_until != Instant::NEVER
    }

    /// Whether the slot could serve another peer at no cost.
    pub fn is_idle(&self, now: Instant) -> bool {
        self.connection.is_none() && self.handshake.is_none() && !self.is_held(now)
    }
}

/// How the link to one peer is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct PeerStats {
    /// Where the peer is reached directly.
    pub address: Option<Address>,
    /// Whether traffic goes through another member.
    pub relayed: bool,
    /// The smoothed round-trip time.
    pub rtt: Duration,
    /// The mean deviation of the round-trip time.
    pub jitter: Duration,
    /// The share of the peer's recent datagrams that did not arrive, from 0 to 1.
    pub loss: f32,
    /// Datagram bytes sent to the peer.
    pub bytes_sent: u64,
    /// Datagram bytes received from the peer.
    pub bytes_received: u64,
    /// Message bytes that wait to be sent or acknowledged, in whole blocks of 32.
    pub queued_bytes: usize,
    /// The most that `queued_bytes` has been on this link.
    pub peak_queued_bytes: usize,
    /// The longest datagram that the path is believed to carry. Longer packets travel in pieces, and so are lost
    /// more often. It is zero while there is no connection.
    pub path_bytes: u16,
    /// How long the peer may be silent before it is unresponsive: `suspect_after`, or more after a long round trip
    /// or an earlier silence.
    pub patience: Duration,
    /// Whether the peer is sent [broadcasts](crate::Session::use_broadcast) in place of datagrams of its own. Each counts
    /// in full among the bytes of every link that it serves.
    pub hears_broadcasts: bool,
}

/// Totals over a machine's life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Stats {
    /// Datagrams handed to the adapter.
    pub datagrams_sent: u64,
    /// Their bytes.
    pub bytes_sent: u64,
    /// Datagrams handed to the machine, good or bad.
    pub datagrams_received: u64,
    /// Their bytes.
    pub bytes_received: u64,
    /// Datagrams longer than the limit.
    pub oversized: u64,
    /// Datagrams and frames that could not be parsed.
    pub malformed: u64,
    /// Datagrams for no known link or call, or with a wrong seal.
    pub unauthenticated: u64,
    /// Datagrams seen before, or too old to tell.
    pub replayed: u64,
    /// Datagrams forwarded for other members.
    pub relayed: u64,
    /// Unreliable messages, relayed datagrams and handshake replies dropped for lack of room or of time.
    pub overflowed: u64,
}

impl Stats {
    /// Datagrams and frames that were ignored as oversized, malformed, unauthenticated or replayed.
    pub fn discarded(&self) -> u64 {
        self.oversized + self.malformed + self.unauthenticated + self.replayed
    }
}
