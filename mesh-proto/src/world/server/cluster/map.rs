//! Which servers hold a lease, and which zones each has, as the store last said.
//!
//! The few keys of the servers are read several times a second. Whoever changes a zone's key writes its own again, so the
//! many keys of the zones are only read when one of those has changed.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::keys::Zone;
use super::keys::{self, ServerId};
use super::record::unstored;
use super::store::{Entry, Request, Revision};
use crate::base::{Address, Instant, Span};

const POLL_EVERY: Span = Span::millis(250);

#[derive(Clone, Default)]
pub(super) struct Map {
    /// Each with the revision of its key, and its two addresses if those can be read.
    servers: BTreeMap<ServerId, (Revision, Option<[Address; 2]>)>,
    zones: BTreeMap<Zone, (ServerId, Revision)>,
    /// A server that is not in the map had no lease at this revision.
    revision: Revision,
    is_current: bool,
    poll_at: Instant,
}

impl Map {
    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn servers(&self) -> impl ExactSizeIterator<Item = ServerId> + Clone {
        self.servers.keys().copied()
    }

    pub fn has(&self, server: ServerId) -> bool {
        self.servers.contains_key(&server)
    }

    pub fn addresses(&self, server: ServerId) -> Option<[Address; 2]> {
        self.servers.get(&server)?.1
    }

    pub fn holder(&self, zone: Zone) -> Option<ServerId> {
        self.zones.get(&zone).map(|&(holder, _)| holder)
    }

    pub fn revision_of(&self, zone: Zone) -> Revision {
        self.zones.get(&zone).map_or(Revision(0), |&(_, revision)| revision)
    }

    pub fn zones_of(&self, server: ServerId) -> impl Iterator<Item = Zone> {
        self.zones.iter().filter(move |(_, it)| it.0 == server).map(|(&zone, _)| zone)
    }

    /// Has it read whole, before anything else.
    pub fn doubt(&mut self) {
        self.is_current = false;
    }

    /// The read that is due, and whether it is of the whole map.
    pub fn next(&mut self, now: Instant) -> Option<(Request, bool)> {
        (!self.is_current || now >= self.poll_at).then(|| {
            (keys::read_all(if self.is_current { keys::SERVERS } else { keys::MAP }), !self.is_current)
        })
    }

    pub fn on_polled(&mut self, now: Instant, entries: &[Entry], revision: Revision) {
        let found = entries.iter().filter_map(|it| Some((ServerId::of_key(&it.key)?, it.revision)));
        self.is_current &= found.eq(self.servers.iter().map(|(&id, &(revision, _))| (id, revision)));
        if self.is_current {
            (self.revision, self.poll_at) = (revision, now + POLL_EVERY);
        }
    }

    /// Takes the whole map, and returns the servers that have gone from it.
    pub fn on_read(&mut self, now: Instant, entries: &[Entry], revision: Revision) -> Vec<ServerId> {
        let servers = entries
            .iter()
            .filter_map(|it| Some((ServerId::of_key(&it.key)?, (it.revision, unstored(&it.value)))));
        let zones = entries
            .iter()
            .filter_map(|it| Some((Zone::of_key(&it.key)?, (unstored(&it.value)?, it.revision))));
        let map = Map {
            servers: servers.collect(),
            zones: zones.collect(),
            revision,
            is_current: true,
            poll_at: now + POLL_EVERY,
        };
        core::mem::replace(self, map).servers.into_keys().filter(|&id| !self.has(id)).collect()
    }
}
