//! What each server wants copies of: whatever is near its clients' eyes, and the characters of those in their groups.
//!
//! It has nothing to do with zones, so a client sees the same whichever server it is on.

use alloc::collections::{BTreeMap, BTreeSet};

use super::backbone::{Backbone, Servers};
use super::news::{Cell, News};
use crate::base::{Instant, Span};
use crate::interest::Point;
use crate::world::ClientId;

/// A cell is this many view radii across, which leaves a copy time to arrive before anyone can see it.
const RADII: f32 = 1.4;
/// A cell is still watched from for this long after the last eye has left it.
const LINGER: Span = Span::millis(2000);

impl Cell {
    fn and_neighbours(self) -> impl Iterator<Item = Cell> {
        (0..27).map(move |at| {
            Cell([0, 1, 2].map(|axis| self.0[axis].wrapping_add(at / [1, 3, 9][axis] % 3 - 1)))
        })
    }
}

#[derive(Clone, Default)]
pub(super) struct Interest {
    side: f32,
    /// Ours: when each cell last had an eye in it, and how many such cells each cell is beside.
    eyes: BTreeMap<Cell, Instant>,
    watched: BTreeMap<Cell, u8>,
    followed: BTreeSet<ClientId>,
    /// The others'.
    watchers: BTreeMap<Cell, Servers>,
    followers: BTreeMap<ClientId, Servers>,
}

fn set<K: Ord + Copy>(map: &mut BTreeMap<K, Servers>, key: K, server: Servers, on: bool) {
    let servers = map.entry(key).or_default();
    *servers = servers.with(server, on);
    servers.is_empty().then(|| map.remove(&key));
}

impl Interest {
    pub fn new(view_radius: f32) -> Self {
        Interest { side: view_radius * RADII, ..Interest::default() }
    }

    fn cell(&self, point: Point) -> Cell {
        Cell(point.map(|axis| libm::floorf(axis / self.side) as i32))
    }

    pub fn look_from(&mut self, now: Instant, eye: Point, backbone: &mut Backbone) {
        let cell = self.cell(eye);
        if self.eyes.insert(cell, now).is_none() {
            for near in cell.and_neighbours() {
                let count = self.watched.entry(near).or_default();
                *count += 1;
                (*count == 1).then(|| backbone.tell(Servers::ALL, &News::Watch(near, true)));
            }
        }
    }

    /// Stops watching around the cells that nobody looks from any more.
    pub fn trim(&mut self, now: Instant, backbone: &mut Backbone) {
        for (cell, _) in self.eyes.extract_if(.., |_, &mut at| now >= at + LINGER) {
            for near in cell.and_neighbours() {
                let count = self.watched.entry(near).or_insert(1);
                *count -= 1;
                if *count == 0 {
                    self.watched.remove(&near);
                    backbone.tell(Servers::ALL, &News::Watch(near, false));
                }
            }
        }
    }

    pub fn follow(&mut self, clients: BTreeSet<ClientId>, backbone: &mut Backbone) {
        for &client in clients.symmetric_difference(&self.followed) {
            backbone.tell(Servers::ALL, &News::Follow(client, clients.contains(&client)));
        }
        self.followed = clients;
    }

    pub fn introduce(&self, to: Servers, backbone: &mut Backbone) {
        self.watched.keys().for_each(|&cell| backbone.tell(to, &News::Watch(cell, true)));
        self.followed.iter().for_each(|&client| backbone.tell(to, &News::Follow(client, true)));
    }

    pub fn on_watch(&mut self, from: Servers, cell: Cell, on: bool) {
        set(&mut self.watchers, cell, from, on);
    }

    pub fn on_follow(&mut self, from: Servers, client: ClientId, on: bool) {
        set(&mut self.followers, client, from, on);
    }

    pub fn on_death(&mut self, server: Servers) {
        let keep = |servers: &mut Servers| {
            *servers = servers.without(server);
            !servers.is_empty()
        };
        self.watchers.retain(|_, servers| keep(servers));
        self.followers.retain(|_, servers| keep(servers));
    }

    /// The servers that want a copy of an entity.
    pub fn in_entity(&self, place: Point, owner: Option<ClientId>) -> Servers {
        let followers = owner.and_then(|owner| self.followers.get(&owner)).copied().unwrap_or_default();
        self.watchers.get(&self.cell(place)).copied().unwrap_or_default().or(followers)
    }
}
