//! What the router asks of the machine above it.

use crate::base::{Address, Instant, PeerId, Secret};
use crate::link::{AckReport, LinkId, Rtt};
use crate::wire::{Kind, Level, Packet};

/// The link on which a frame arrived, or for which a packet is being written.
pub(crate) struct PacketContext<'a> {
    pub now: Instant,
    pub link: LinkId,
    pub peer: PeerId,
    pub address: Option<Address>,
    pub responsive: bool,
    pub level: Level,
    pub rtt: &'a Rtt,
}

/// What the sender of bulk needs to know of the way to a peer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BulkPath {
    pub rtt: Rtt,
    /// The longest body that the path is believed to carry, and the longest that any path carries.
    pub room: usize,
    pub sure_room: usize,
    /// How many datagrams may be in flight. A relay wraps each in a packet of its link, and so limits them.
    pub most_in_flight: usize,
    /// The game's own cap, in bytes a second.
    pub max_rate: u32,
    /// Whether the game's own traffic is waiting for the uplink.
    pub must_yield: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// A new connection carries the link; `reset` if messages of an earlier one may have been lost.
    Opened {
        reset: bool,
    },
    Closed(Closing),
    /// The peer has become responsive, relayed or unresponsive.
    Health,
}

/// How a connection ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) enum Closing {
    ByUs,
    ByPeer,
    InSilence,
}

pub(crate) trait LinkHandler {
    /// Whether strangers get any answer.
    fn is_listening(&self) -> bool;

    /// Whether we win when both ends dial at once.
    fn leads(&self) -> bool {
        false
    }

    /// Whether a link that nothing holds may be taken for a caller, if there is no other.
    fn can_spare(&self, _: LinkId) -> bool {
        false
    }

    /// The key that this peer must hold.
    fn key(&self, peer: PeerId) -> Option<Secret>;

    /// A peer has proven an identity. Unless this refuses it, its connection opens next.
    #[cfg(feature = "identity")]
    fn on_proof(&mut self, _: LinkId, _: PeerId, _: crate::base::PublicIdentity) -> bool {
        true
    }

    /// Whether the peer on a link is only believed about itself.
    fn doubts(&self, _: LinkId) -> bool {
        false
    }

    /// Whether to relay a datagram of `len` bytes from one link to another.
    fn forwards(&mut self, now: Instant, from: LinkId, to: LinkId, len: usize) -> bool;

    /// Takes a datagram that is to be relayed, if the peer on link `to` is reached through another machine.
    fn forwards_elsewhere(&mut self, _: Instant, _: LinkId, _to: LinkId, _: &[u8]) -> bool {
        false
    }

    fn on_change(&mut self, link: LinkId, peer: PeerId, change: Change);

    /// A link was given to a caller, or a call or a dial was answered, refused or given up.
    fn on_dialling(&mut self) {}

    /// The uplink has become full, or has ceased to be.
    fn on_uplink_change(&mut self) {}

    /// Whether a link has something to say that must not wait for the uplink.
    fn is_urgent(&self, _: LinkId) -> bool {
        false
    }

    /// Takes a frame of packet `number`; `None` if it is malformed.
    fn on_frame(&mut self, cx: &PacketContext<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()>;

    /// Takes the body of a bulk datagram, which may be a repeat however old, and the way back if that works. `None` if
    /// it is malformed.
    fn on_bulk(&mut self, _: Instant, _: Option<BulkPath>, _: PeerId, _: &[u8]) -> Option<()> {
        None
    }

    fn on_acks(&mut self, link: LinkId, acks: &AckReport);

    /// Writes control frames, which do not wait for the byte budget.
    fn write_control(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>);

    /// Writes motion, which shares the byte budget with messages.
    fn write_motion(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>);

    /// Adds frames that are not worth a packet of their own to one that is leaving.
    fn write_piggyback(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>);
}
