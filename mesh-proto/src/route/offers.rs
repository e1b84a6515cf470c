//! The further addresses that each peer offers, and how far trying them has got.

use crate::base::{Address, Arena, Instant, Limits, PeerId, Table};
use crate::link::{AckReport, Delivery, LinkId};
use crate::wire::{Kind, Packet, encode};

/// A member's own addresses: the one at which a rendezvous sees it, and those that its game offers.
pub(crate) const OWN_ADDRESSES: usize = 5;
/// The longest that they are on the wire, each.
pub(crate) const ADDRESS_BYTES: usize = 20;
/// How often a link that works is tried at addresses that would be better.
pub(super) const UPGRADE_ROUNDS: u8 = 4;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Search {
    /// When the next address is tried, and which.
    pub at: Instant,
    pub next: u8,
    /// When a relay is next asked where the peer is.
    pub ask_at: Instant,
    /// Rounds left in which to try for a nearer address than one that works.
    pub upgrades: u8,
    /// Whether the peer has our own addresses.
    pub told: Delivery,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Offers<'m> {
    /// A row for each link, and then our own.
    addresses: Table<'m, Option<Address>>,
    pub searches: Table<'m, Search>,
    pub width: usize,
}

impl<'m> Offers<'m> {
    const fn shape(limits: &Limits, links: usize) -> (usize, usize) {
        if cfg!(feature = "rendezvous") && limits.addresses > 0 {
            (links, limits.addresses as usize)
        } else {
            (0, 0)
        }
    }

    pub const fn memory(limits: &Limits, links: usize) -> usize {
        let (links, width) = Self::shape(limits, links);
        Table::<Option<Address>>::memory((links + 1) * width) + Table::<Search>::memory(links)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, links: usize) -> Self {
        let (links, width) = Self::shape(limits, links);
        Offers { addresses: arena.table((links + 1) * width), searches: arena.table(links), width }
    }

    /// The constant lets a build without the feature leave all of this out.
    pub fn in_use(&self) -> bool {
        cfg!(feature = "rendezvous") && self.width > 0
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = Address> + Clone {
        self.addresses[row * self.width..][..self.width].iter().flatten().copied()
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [Option<Address>] {
        &mut self.addresses[row * self.width..][..self.width]
    }

    pub fn own(&self) -> impl Iterator<Item = Address> + Clone {
        self.row(self.searches.len())
    }

    pub fn has(&self, link: LinkId, address: Address) -> bool {
        self.in_use() && self.row(link.index()).any(|offered| offered == address)
    }

    pub fn forget(&mut self, link: LinkId) {
        if self.in_use() {
            self.row_mut(link.index()).fill(None);
            self.searches[link.index()] = Search::default();
        }
    }

    pub fn on_opened(&mut self, link: LinkId) {
        if self.in_use() {
            let told = if self.own().next().is_some() { Delivery::Pending } else { Delivery::Acked };
            self.searches[link.index()] = Search { told, upgrades: UPGRADE_ROUNDS, ..Search::default() };
        }
    }

    pub fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        if self.in_use() {
            self.searches[link.index()].told.on_acks(acks);
        }
    }

    /// Tells the peer our own addresses, if it lacks them.
    pub fn write(&mut self, link: LinkId, me: PeerId, packet: &mut Packet<'_>) {
        if self.in_use() && self.searches[link.index()].told == Delivery::Pending {
            let body = packet.body();
            let len = encode(&me, body).and_then(|at| Some(at + write_list(self.own(), &mut body[at..])?));
            if packet.finish(Kind::ADDRESSES, len) {
                self.searches[link.index()].told.sent(packet);
            }
        }
    }
}

pub(super) fn write_list(mut addresses: impl Iterator<Item = Address>, out: &mut [u8]) -> Option<usize> {
    addresses.try_fold(0, |at, address| Some(at + encode(&address, &mut out[at..])?))
}
