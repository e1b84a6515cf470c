//! What the router asks of the machine above it.

use crate::base::{Address, Instant, PeerId, Secret};
use crate::link::{Fates, LinkId, Rtt};
use crate::wire::{Kind, Packet};

/// The link on which a frame arrived, or for which a packet is being written.
pub(crate) struct Over<'a> {
    pub now: Instant,
    pub link: LinkId,
    pub peer: PeerId,
    pub address: Option<Address>,
    pub responsive: bool,
    pub rtt: &'a Rtt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// A new line carries the link; `reset` if messages of an earlier one may have been lost.
    Opened {
        reset: bool,
    },
    Closed(Closing),
    /// The link's health changed, or all that was queued on it has arrived.
    Progressed,
}

/// How a line ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Closing {
    ByUs,
    ByPeer,
    InSilence,
}

pub(crate) trait Upper {
    /// Whether strangers get any answer.
    fn is_listening(&self) -> bool;

    /// Whether we win when both ends dial at once.
    fn leads(&self) -> bool;

    /// The key that this peer must hold.
    fn key(&self, peer: PeerId) -> Option<Secret>;

    /// Whether to relay a datagram of `len` bytes from one link to another.
    fn forwards(&mut self, now: Instant, from: LinkId, to: LinkId, len: usize) -> bool;

    fn on_change(&mut self, link: LinkId, peer: PeerId, change: Change);

    /// A link was given to a caller, or a call or a dial was answered, refused or given up.
    fn on_dialling(&mut self);

    /// Takes a frame of packet `number`; `None` if it is malformed.
    fn on_frame(&mut self, over: &Over<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()>;

    fn on_fates(&mut self, link: LinkId, fates: &Fates);

    /// Writes control frames, which do not wait for the byte budget.
    fn write_control(&mut self, over: &Over<'_>, packet: &mut Packet<'_>);

    /// Writes motion, which shares the byte budget with messages.
    fn write_motion(&mut self, over: &Over<'_>, packet: &mut Packet<'_>);

    /// Adds frames that are not worth a packet of their own to one that is leaving.
    fn write_riders(&mut self, over: &Over<'_>, packet: &mut Packet<'_>);
}
