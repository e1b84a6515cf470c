//! Counters.

use mesh_proto::{PeerStats, Stats, UplinkStats};

use crate::{MeshAddress, MeshDuration, micros};

/// How the link to one peer is doing.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshPeerStats {
    /// `sizeof(MeshPeerStats)`.
    pub size: u32,
    /// The share of the peer's recent datagrams that did not arrive, from 0 to 1.
    pub loss: f32,
    /// Where the peer is reached directly, if anywhere.
    pub address: MeshAddress,
    /// The smoothed round-trip time.
    pub rtt: MeshDuration,
    /// The mean deviation of the round-trip time.
    pub jitter: MeshDuration,
    /// Datagram bytes sent to the peer.
    pub bytes_sent: u64,
    /// Datagram bytes received from the peer.
    pub bytes_received: u64,
    /// Message bytes that wait to be sent or acknowledged, in whole blocks of 32.
    pub queued_bytes: usize,
    /// The most that `queued_bytes` has been on this link.
    pub peak_queued_bytes: usize,
    /// Whether traffic goes through a relay.
    pub relayed: bool,
    /// How long the peer may be silent before it is unresponsive: `suspect_after`, or more after a long round trip
    /// or an earlier silence.
    pub patience: MeshDuration,
    /// The longest datagram that the path is believed to carry. Longer packets travel in pieces, and so are lost
    /// more often. It is zero while there is no connection.
    pub path_bytes: u32,
    /// Whether the peer is sent broadcasts in place of datagrams of its own. Each counts in full among the bytes of
    /// every link that it serves.
    pub hears_broadcasts: bool,
    /// Zero.
    pub reserved: [u8; 3],
}

record!(MeshPeerStats(first_size = core::mem::offset_of!(MeshPeerStats, patience)));

impl From<PeerStats> for MeshPeerStats {
    fn from(stats: PeerStats) -> Self {
        MeshPeerStats {
            loss: stats.loss,
            address: stats.address.map(Into::into).unwrap_or_default(),
            rtt: micros(stats.rtt),
            jitter: micros(stats.jitter),
            bytes_sent: stats.bytes_sent,
            bytes_received: stats.bytes_received,
            queued_bytes: stats.queued_bytes,
            peak_queued_bytes: stats.peak_queued_bytes,
            relayed: stats.relayed,
            patience: micros(stats.patience),
            path_bytes: stats.path_bytes.into(),
            hears_broadcasts: stats.hears_broadcasts,
            ..Self::default()
        }
    }
}

/// How this device's way out to the network is doing.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshUplinkStats {
    /// `sizeof(MeshUplinkStats)`.
    pub size: u32,
    /// The most that is sent, in bytes a second with IP and UDP headers; zero while no limit has shown.
    pub rate: u32,
    /// How long datagrams have lately waited in queues, on the link where that was shortest.
    pub queueing_delay: MeshDuration,
    /// Whether more is offered than fits, so that reliable messages wait and unreliable ones may be dropped.
    pub is_full: bool,
}

record!(MeshUplinkStats);

impl From<UplinkStats> for MeshUplinkStats {
    fn from(stats: UplinkStats) -> Self {
        MeshUplinkStats {
            rate: stats.rate.unwrap_or(0),
            queueing_delay: micros(stats.queueing_delay),
            is_full: stats.is_full,
            ..Self::default()
        }
    }
}

/// Totals over a machine's life.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshStats {
    /// `sizeof(MeshStats)`.
    pub size: u32,
    /// Datagrams handed to the engine.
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
    /// Unreliable messages, relayed datagrams and handshake replies dropped for lack of room.
    pub overflowed: u64,
}

record!(MeshStats);

impl From<Stats> for MeshStats {
    fn from(stats: Stats) -> Self {
        MeshStats {
            datagrams_sent: stats.datagrams_sent,
            bytes_sent: stats.bytes_sent,
            datagrams_received: stats.datagrams_received,
            bytes_received: stats.bytes_received,
            oversized: stats.oversized,
            malformed: stats.malformed,
            unauthenticated: stats.unauthenticated,
            replayed: stats.replayed,
            relayed: stats.relayed,
            overflowed: stats.overflowed,
            ..Self::default()
        }
    }
}
