//! The queue of what this peer relays for others.

use crate::base::{Arena, Limits, PeerId, Table};
use crate::link::{Inbox, LinkId};
use crate::wire::Kind;

/// What is queued before each datagram: its source's id and its destination's link.
const LABEL: usize = 10;

/// Datagrams that wait to be forwarded. They have their own room, so that an election which needs
/// a relay never waits for the message pool.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Forwards<'m> {
    inbox: Inbox,
    ring: Table<'m, u8>,
}

impl<'m> Forwards<'m> {
    const fn bytes(limits: &Limits) -> usize {
        let least = Inbox::ring_for(LABEL) + Inbox::ring_for(limits.datagram_bytes as usize);
        let asked = Inbox::ring_for(limits.relay_bytes as usize);
        if asked > least { asked } else { least }
    }

    pub const fn memory(limits: &Limits) -> usize {
        Table::<u8>::memory(Self::bytes(limits))
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Forwards { inbox: Inbox::default(), ring: arena.table(Self::bytes(limits)) }
    }

    pub fn is_empty(&self) -> bool {
        self.inbox.is_empty()
    }

    /// Queues `rest` for `target`, as a frame of a `kind` below 16 that names `peer`; false if there is no room.
    pub fn push(&mut self, kind: Kind, peer: PeerId, target: LinkId, rest: &[u8]) -> bool {
        let mut label = [0; LABEL];
        label[..8].copy_from_slice(&peer.to_bytes());
        label[8..].copy_from_slice(&target.0.to_le_bytes());
        self.inbox.room(&self.ring) >= Inbox::ring_for(LABEL) + Inbox::ring_for(rest.len())
            && self.inbox.push(&mut self.ring, 0, &label)
            && self.inbox.push(&mut self.ring, kind.0, rest)
    }

    /// Takes back what was pushed first: `rest` goes into `out`, and its length comes last.
    pub fn pop(&mut self, out: &mut [u8]) -> Option<(Kind, PeerId, LinkId, usize)> {
        let mut label = [0; LABEL];
        self.inbox.front(&self.ring)?;
        self.inbox.pop(&self.ring, LABEL, &mut label);
        let ((kind, len), [peer @ .., low, high]) = (self.inbox.front(&self.ring)?, label);
        self.inbox.pop(&self.ring, len, out);
        Some((Kind(kind), PeerId::from_bytes(peer), LinkId(u16::from_le_bytes([low, high])), len))
    }
}
