//! The clients of the other servers. Each server lists its own to all, and the latest stay and keeper win.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::keys::ServerId;
use super::record::Term;
use crate::base::{Address, Instant, Span};
use crate::world::ClientId;
use crate::world::frames::ClientLimits;

/// For so long, a client whose server has died or has handed it on waits for the next to list it.
const LINGER: Span = Span::millis(10_000);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Listing {
    pub id: ClientId,
    pub stay: Term,
    pub kept_since: Term,
    pub granted: ClientLimits,
    pub groups: Vec<u32>,
    /// Only given for one that is in a group.
    pub address: Option<Address>,
}

impl Listing {
    pub fn rank(&self) -> (Term, Term) {
        (self.stay, self.kept_since)
    }
}

#[derive(Clone)]
pub(super) struct Entry {
    pub listing: Listing,
    pub server: ServerId,
    /// Whether that server has said so itself, and still lives.
    pub is_certain: bool,
}

#[derive(Clone, Default)]
pub(super) struct Directory {
    entries: BTreeMap<ClientId, Entry>,
    by_group: BTreeSet<(u32, ClientId)>,
    /// When each that is not certain is forgotten.
    doubts: BTreeMap<ClientId, Instant>,
}

impl Directory {
    pub fn get(&self, client: ClientId) -> Option<&Entry> {
        self.entries.get(&client)
    }

    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.entries.keys().copied()
    }

    pub fn members(&self, group: u32) -> impl Iterator<Item = ClientId> {
        self.by_group.range((group, ClientId(0))..=(group, ClientId(u64::MAX))).map(|&(_, client)| client)
    }

    pub fn remove(&mut self, client: ClientId) {
        let groups = self.entries.remove(&client).into_iter().flat_map(|entry| entry.listing.groups);
        groups.for_each(|group| _ = self.by_group.remove(&(group, client)));
        self.doubts.remove(&client);
    }

    pub fn on_list(&mut self, server: ServerId, listing: Listing) {
        if self.get(listing.id).is_none_or(|known| known.listing.rank() <= listing.rank()) {
            self.remove(listing.id);
            self.by_group.extend(listing.groups.iter().map(|&group| (group, listing.id)));
            self.entries.insert(listing.id, Entry { listing, server, is_certain: true });
        }
    }

    pub fn on_gone(&mut self, server: ServerId, client: ClientId) {
        self.get(client).is_some_and(|it| it.server == server).then(|| self.remove(client));
    }

    /// A server will say no more of one client, or with `None` of any.
    pub fn on_unlist(&mut self, now: Instant, server: ServerId, client: Option<ClientId>) {
        let entries = match client {
            Some(client) => self.entries.range_mut(client..=client),
            None => self.entries.range_mut(..),
        };
        for (&client, entry) in entries.filter(|(_, it)| it.server == server) {
            entry.is_certain = false;
            self.doubts.insert(client, now + LINGER);
        }
    }

    pub fn trim(&mut self, now: Instant) {
        let ended: Vec<_> = self.doubts.extract_if(.., |_, &mut at| now >= at).collect();
        ended.into_iter().for_each(|(client, _)| self.remove(client));
    }
}
