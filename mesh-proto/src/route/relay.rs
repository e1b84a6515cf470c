//! Relaying: choosing a relay, wrapping datagrams for it, and forwarding those of others.
//!
//! A relay sees only sealed datagrams. Nobody announces whom it can reach: a member tries each
//! relay in turn with its probes, and answers by the relay that it was last reached through.

use super::link::Path;
use super::{LinkHandler, Router, Topology};
use crate::base::{Address, Instant, PeerId};
use crate::link::LinkId;
use crate::liveness::Health;
use crate::wire::{Envelope, Flags, HEADER, Kind};

/// Where a wrapped datagram starts: after a header, a kind, a two-byte length and a peer id.
const INNER: usize = HEADER + 3 + 8;
/// Stands for a rendezvous that relays, to which there is no link.
pub(super) const RENDEZVOUS: LinkId = LinkId(u16::MAX);

impl Router<'_> {
    pub(super) fn is_direct(&self, link: LinkId) -> bool {
        self.link(link).health() == Health::Direct
    }

    /// Whether the peer on a link is trusted to pass datagrams on.
    pub(super) fn is_relay(&self, link: LinkId) -> bool {
        self.topology() == Topology::Mesh || self.topology() == Topology::Spoke(Some(link))
    }

    pub(super) fn can_relay(&self, link: LinkId) -> bool {
        if link == RENDEZVOUS {
            self.rendezvous().is_some()
        } else {
            self.is_relay(link) && self.is_direct(link)
        }
    }

    /// The relays to `target`. A rendezvous is one only if no member is, or as a `last_resort`.
    fn relays(&self, target: LinkId, last_resort: bool) -> impl Iterator<Item = LinkId> + Clone {
        let members = self.ids().filter(move |&link| link != target && self.can_relay(link));
        let needed = self.rendezvous().is_some() && (last_resort || members.clone().next().is_none());
        members.chain(needed.then_some(RENDEZVOUS))
    }

    /// The next relay to `target` after `after`, going round.
    pub(super) fn next_relay(&self, target: LinkId, after: LinkId, last_resort: bool) -> Option<LinkId> {
        self.relays(target, last_resort).min_by_key(|&link| (link <= after, link))
    }

    /// A relay picked at random, for a dial, which has no connection on which to keep its place.
    pub(super) fn any_relay(&mut self, target: LinkId, last_resort: bool) -> Option<LinkId> {
        let pick = usize::from(u16::from_le_bytes(self.random.bytes()));
        let mut relays = self.relays(target, last_resort);
        let count = relays.clone().count();
        relays.nth(pick.checked_rem(count)?)
    }

    /// Queues a datagram that the peer on `source` wants passed on; `None` if the frame is malformed.
    pub(super) fn on_forward(
        &mut self,
        now: Instant,
        source: LinkId,
        body: &[u8],
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        let (&target, inner) = body.split_first_chunk()?;
        if let Some(target) = self.find(PeerId::from_bytes(target))
            && !handler.forwards_elsewhere(now, source, target, inner)
            && self.is_direct(target)
            && handler.forwards(now, source, target, inner.len())
        {
            self.forward(self.link(source).peer?, target, inner);
        }
        Some(())
    }

    /// Queues a datagram from `source` for the peer on a link.
    pub fn forward(&mut self, source: PeerId, target: LinkId, datagram: &[u8]) {
        let queued = self.waiting.forwards.push(Kind::FORWARDED, source, target, datagram);
        self.stats.overflowed += u64::from(!queued);
    }

    /// Whether a datagram waits to be passed on.
    pub fn is_relaying(&self) -> bool {
        !self.waiting.forwards.is_empty()
    }

    /// Takes one datagram off the queue; `None` if it can no longer be passed on.
    #[inline(never)]
    pub(super) fn write_forward(&mut self, now: Instant, out: &mut [u8]) -> Option<(Address, usize)> {
        let (kind, source, target, len) = self.waiting.forwards.pop(out)?;
        self.stats.relayed += u64::from(kind == Kind::FORWARDED);
        self.wrap(now, target, kind, source, len, out)
    }

    /// Readies the `len` bytes at the start of `out` for their path to the peer on link `id`.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn dispatch(
        &mut self,
        now: Instant,
        id: LinkId,
        (path, len): (Path, usize),
        out: &mut [u8],
    ) -> Option<(Address, usize)> {
        let link = &mut self.links.rows[id.index()];
        link.bytes.sent += len as u64;
        match (path, link.peer?) {
            (Path::Direct(address), _) => self.fit_medium(id, address, len, out),
            (Path::Via(RENDEZVOUS), to) => {
                let (address, pass) = self.rendezvous()?;
                Some((address, Envelope { pass, from: self.local.id, to }.wrap(len, out)?))
            }
            (Path::Via(relay), peer) => self.wrap(now, relay, Kind::FORWARD, peer, len, out),
        }
    }

    /// Seals a packet for link `cx` with one frame: a peer's id, and the first `len` bytes of `out`.
    pub(super) fn wrap(
        &mut self,
        now: Instant,
        cx: LinkId,
        kind: Kind,
        peer: PeerId,
        len: usize,
        out: &mut [u8],
    ) -> Option<(Address, usize)> {
        let address = self.links.rows.get(cx.index())?.address;
        let address = address.filter(|_| self.is_direct(cx) && INNER + len <= out.len())?;
        out.copy_within(..len, INNER);
        let body = 8 + len;
        out[HEADER..INNER - 8].copy_from_slice(&[kind.0, body as u8 | 0x80, (body >> 7) as u8]);
        out[INNER - 8..INNER].copy_from_slice(&peer.to_bytes());
        let len = self.seal(now, cx, Flags::NONE, 3 + body, out)?;
        self.fit_medium(cx, address, len, out)
    }
}
