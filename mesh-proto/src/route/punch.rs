//! Hole punching: trying each address that a peer offers.
//!
//! Each end tells the other its own. A peer that cannot be reached directly is asked after with a
//! neighbour, which answers both with what it knows of the other, so that both send at once.
//! Trying an address only shows the peer a new way to us: moving a link is left to the path check.

use super::link::Path;
use super::offers::{ADDRESS_BYTES, OWN_ADDRESSES, UPGRADE_ROUNDS, write_list};
use super::{LinkHandler, Router};
use crate::base::{Address, Instant, Span};
use crate::link::{LinkId, Side};
use crate::liveness::Health;
use crate::wire::{Flags, Kind, decode_prefix};
#[cfg(feature = "rendezvous")]
use {crate::base::PeerId, crate::link::Delivery, crate::wire::encode};

/// The least time between rounds.
const ROUND: Span = Span::millis(80);

#[cfg(feature = "rendezvous")]
impl Router<'_> {
    /// How many addresses the game may offer.
    pub fn room_for_offers(&self) -> usize {
        self.offers.width.saturating_sub(2)
    }

    /// Replaces our own addresses in `places`, of which the first is the observed one's.
    pub fn set_own_offers(&mut self, now: Instant, places: core::ops::Range<usize>, addresses: &[Address]) {
        let (own, mut changed) = (self.offers.searches.len(), false);
        for (at, place) in self.offers.row_mut(own).iter_mut().take(places.end).skip(places.start).enumerate()
        {
            changed |= core::mem::replace(place, addresses.get(at).copied()) != *place;
        }
        for id in self.ids().filter(|_| changed) {
            // A firewall only lets the peer in at our new address once we have sent from there.
            let search = &mut self.offers.searches[id.index()];
            (search.told, search.upgrades) = (Delivery::Pending, UPGRADE_ROUNDS);
            self.schedule.wake(id, now);
        }
    }

    /// Dials a peer that a rendezvous sees at `seen`, and that offers those in `list`. The address that
    /// we had for it may be a better one, and is only given up if no other can be tried beside it.
    pub fn introduce(&mut self, now: Instant, peer: PeerId, seen: Address, list: &[u8], until: Instant) {
        let known = self.find(peer).map(|id| self.link(id));
        if known.is_some_and(|link| link.health() == Health::Direct) {
            return;
        }
        if known.is_none_or(|link| !link.is_held(now)) && self.would_crowd_out(now, seen) {
            return;
        }
        if !self.offers.in_use() {
            self.readdress(peer, Some(seen));
        }
        let mut all = [0; (OWN_ADDRESSES + 1) * ADDRESS_BYTES];
        if let Some(id) = self.hold(now, peer, Some(seen), until, true)
            && let Some(at) = encode(&seen, &mut all)
            && let Some(rest) = all.get_mut(at..at + list.len())
        {
            rest.copy_from_slice(list);
            self.offer(now, id, Some(seen), &all[..at + list.len()]);
        }
    }

    /// Whether dialling `address` would give our last spare link to a subscriber that has yet to answer on another.
    fn would_crowd_out(&self, now: Instant, address: Address) -> bool {
        let mut links = self.links.rows.iter();
        links.clone().filter(|link| !link.is_held(now)).count() < 2
            && links.any(|link| {
                link.is_passing_dial(now)
                    && link.address.is_some_and(|it| it.subscriber() == address.subscriber())
            })
    }

    /// Writes the addresses that the game offers.
    pub fn write_own_offers(&self, except: Option<Address>, out: &mut [u8]) -> Option<usize> {
        write_list(self.offers.own().filter(|&address| Some(address) != except), out)
    }
}

impl Router<'_> {
    /// Takes a list of addresses for the peer on a link; `None` if it is malformed.
    fn offer(&mut self, now: Instant, id: LinkId, teller: Option<Address>, mut list: &[u8]) -> Option<()> {
        let mut changed = false;
        for place in self.offers.row_mut(id.index()) {
            let mut address = None;
            if !list.is_empty() {
                let named: Address;
                (named, list) = decode_prefix(list)?;
                address = Some(named.as_told_by(teller));
            }
            changed |= core::mem::replace(place, address) != address;
        }
        if changed {
            let search = &mut self.offers.searches[id.index()];
            (search.at, search.next, search.upgrades) = (now, 0, UPGRADE_ROUNDS);
            self.schedule.wake(id, now);
        }
        Some(())
    }

    pub(super) fn on_addresses(
        &mut self,
        now: Instant,
        from: LinkId,
        is_doubted: bool,
        body: &[u8],
    ) -> Option<()> {
        let (peer, list) = decode_prefix(body)?;
        self.find(peer)
            .filter(|&id| id == from || !is_doubted)
            .map_or(Some(()), |id| self.offer(now, id, self.link(from).address, list))
    }

    /// Tells the asker and the peer that it asks after where the other is.
    pub(super) fn on_where(&mut self, asker: LinkId, body: &[u8]) -> Option<()> {
        let Some(sought) = self.find(decode_prefix(body)?.0).filter(|&id| self.is_direct(id)) else {
            return Some(());
        };
        for (about, to) in [(sought, asker), (asker, sought)] {
            let (link, mut list) = (self.link(about), [0; (OWN_ADDRESSES + 1) * ADDRESS_BYTES]);
            let offered = self.offers.row(about.index()).filter(|&address| Some(address) != link.address);
            let len = write_list(link.address.into_iter().chain(offered.take(OWN_ADDRESSES)), &mut list)?;
            self.stats.overflowed +=
                u64::from(!self.waiting.forwards.push(Kind::ADDRESSES, link.peer?, to, &list[..len]));
        }
        Some(())
    }

    /// Whether a better path is looked for even while a link is direct.
    pub(super) fn seeks_upgrade(&self, id: LinkId) -> bool {
        self.offers.in_use() && self.offers.searches[id.index()].upgrades > 0
    }

    /// Tries the next of a peer's addresses, or asks after it; or says when either is due.
    pub(super) fn write_search(
        &mut self,
        now: Instant,
        id: LinkId,
        out: &mut [u8],
        handler: &impl LinkHandler,
    ) -> Result<Option<(Path, usize)>, Instant> {
        if !self.offers.in_use() {
            return Err(Instant::NEVER);
        }
        let (link, mut search) = (self.link(id), self.offers.searches[id.index()]);
        let dial = link.handshake.as_ref().filter(|(it, _)| matches!(it.side, Side::Dialling { .. }));
        let since = match (link.open_connection(), dial) {
            (Some(connection), _) if connection.liveness.health == Health::Direct && search.upgrades > 0 => {
                None
            }
            (Some(connection), _) if connection.liveness.health != Health::Direct && link.is_held(now) => {
                Some(connection.liveness.since)
            }
            (None, Some((handshake, _))) => Some(now - handshake.started_at.age(now)),
            _ => return Err(Instant::NEVER),
        };
        let pause = since.map_or(ROUND, |since| (now.since(since) / 4).clamp(ROUND, Span::millis(2000)));
        let worth = |&(_, address): &(usize, Address)| {
            Some(address) != link.address
                && (since.is_some() || Some(address.nearness()) > link.address.map(Address::nearness))
        };
        let (mut written, ask_at) =
            (None, since.map_or(Instant::NEVER, |since| search.ask_at.max(since + ROUND)));
        if now >= search.at {
            let next = self.offers.row(id.index()).enumerate().skip(search.next.into()).find(worth);
            if let Some((at, address)) = next {
                search.next = at as u8 + 1;
                let len = if dial.is_some() {
                    self.write_hello(id, out, handler)
                } else {
                    self.seal(now, id, Flags::ACK_NOW, 0, out)
                };
                written = Some(len.map(|len| (Path::Direct(address), len)));
            } else {
                let rounds = if search.next == 0 { 0 } else { search.upgrades.saturating_sub(1) };
                (search.at, search.next) = (now + pause, 0);
                search.upgrades = if since.is_some() { UPGRADE_ROUNDS } else { rounds };
            }
        }
        if written.is_none() && now >= ask_at {
            search.ask_at = now + pause * 2;
            let asked = self.any_relay(id, false).zip(self.link(id).peer);
            let question = asked.and_then(|(relay, peer)| self.wrap(now, relay, Kind::WHERE, peer, 0, out));
            written = Some(question.map(|(address, len)| (Path::Direct(address), len)));
        }
        self.offers.searches[id.index()] = search;
        written.ok_or(search.at.min(ask_at))
    }
}
