//! Relaying: choosing a relay, wrapping datagrams for it, and forwarding those of others.
//!
//! A relay sees only sealed datagrams. Nobody announces whom it can reach: a member tries each
//! relay in turn with its probes, and answers by the relay that it was last reached through.

use super::Router;
use super::link::Path;
use crate::base::{Address, Arena, Instant, Limits, PeerId, Table};
use crate::link::{Inbox, LinkId};
use crate::liveness::Health;
use crate::wire::{Flags, HEADER, Kind};

/// Where a wrapped datagram starts: after a header, a kind, a two-byte length and a peer id.
const INNER: usize = HEADER + 3 + 8;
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

    fn pop(&mut self, out: &mut [u8]) -> Option<usize> {
        let (_, len) = self.inbox.front(&self.ring)?;
        self.inbox.pop(&mut self.ring, len, out);
        Some(len)
    }
}

impl Router<'_> {
    pub(super) fn can_relay(&self, link: LinkId) -> bool {
        self.link(link).health() == Health::Direct
    }

    /// The next link after `after` that could relay to `target`.
    pub(super) fn next_relay(&self, target: LinkId, after: LinkId) -> Option<LinkId> {
        let round = self.ids().skip(after.index() + 1).chain(self.ids().take(after.index() + 1));
        round.into_iter().find(|&link| link != target && self.can_relay(link))
    }

    /// A relay picked at random, for a dial, which has no line on which to keep its place.
    pub(super) fn any_relay(&mut self, target: LinkId) -> Option<LinkId> {
        let pick = usize::from(u16::from_le_bytes(self.random.bytes()));
        let mut relays = self.ids().filter(|&link| link != target && self.can_relay(link));
        let count = relays.clone().count();
        relays.nth(pick.checked_rem(count)?)
    }

    /// Queues a datagram that `source` wants passed on; `None` if the frame is malformed.
    pub(super) fn on_forward(&mut self, source: PeerId, body: &[u8]) -> Option<()> {
        let (&target, inner) = body.split_first_chunk()?;
        if let Some(target) = self.find(PeerId::from_bytes(target)).filter(|&link| self.can_relay(link)) {
            let Forwards { inbox, ring } = &mut self.forwards;
            if inbox.room(ring) < Inbox::ring_for(LABEL) + Inbox::ring_for(inner.len()) {
                self.stats.overflowed += 1;
                return Some(());
            }
            let mut label = [0; LABEL];
            label[..8].copy_from_slice(&source.to_bytes());
            label[8..].copy_from_slice(&target.0.to_le_bytes());
            inbox.push(ring, 0, &label);
            inbox.push(ring, 0, inner);
        }
        Some(())
    }

    /// Takes one datagram off the queue; `None` if it can no longer be passed on.
    pub(super) fn write_forward(&mut self, now: Instant, out: &mut [u8]) -> Option<(Address, usize)> {
        let mut label = [0; LABEL];
        self.forwards.pop(&mut label)?;
        let len = self.forwards.pop(out)?;
        let [source @ .., low, high] = label;
        self.stats.relayed += 1;
        self.wrap(now, LinkId(u16::from_le_bytes([low, high])), Kind::FORWARDED, source, len, out)
    }

    /// Readies the `len` bytes at the start of `out` for their path to the peer on link `id`.
    pub(super) fn dispatch(
        &mut self,
        now: Instant,
        id: LinkId,
        (path, len): (Path, usize),
        out: &mut [u8],
    ) -> Option<(Address, usize)> {
        let link = &mut self.links[id.index()];
        link.bytes_sent += len as u64;
        match (path, link.peer?) {
            (Path::Direct(address), _) => Some((address, len)),
            (Path::Via(relay), peer) => self.wrap(now, relay, Kind::FORWARD, peer.to_bytes(), len, out),
        }
    }

    fn wrap(
        &mut self,
        now: Instant,
        over: LinkId,
        kind: Kind,
        peer: [u8; 8],
        len: usize,
        out: &mut [u8],
    ) -> Option<(Address, usize)> {
        let address = self.link(over).address.filter(|_| self.can_relay(over) && INNER + len <= out.len())?;
        out.copy_within(..len, INNER);
        let body = peer.len() + len;
        out[HEADER..INNER - 8].copy_from_slice(&[kind.0, body as u8 | 0x80, (body >> 7) as u8]);
        out[INNER - 8..INNER].copy_from_slice(&peer);
        let len = self.seal(now, over, Flags::NONE, 3 + body, out)?;
        Some((address, len))
    }
}
