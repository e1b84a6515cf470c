//! Which server each place belongs to: claiming zones that come into use, and letting go of others.
//!
//! A zone only says where entities *should* be kept. Giving one away changes a key, and its entities then cross one by one.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use super::keys::{ServerId, Zone};
use super::map::Map;
use super::record::stored;
use super::store::{Change, Condition};
use crate::base::{Instant, Span};
use crate::interest::Point;

/// A zone with nothing in it is kept for this long.
const IDLE_FOR: Span = Span::millis(10_000);
/// Beyond this many zones a server claims no more. What is in an unheld zone stays where it is kept.
const MOST_HELD: usize = 4096;
const MOST_AT_ONCE: usize = 60;

pub(super) enum Place {
    /// In this zone of ours, or so near it that crossing now might mean crossing back.
    Ours(Zone),
    Theirs(ServerId),
    Unheld(Zone),
}

#[derive(Clone)]
pub(super) struct Zones {
    me: ServerId,
    size: f32,
    /// What each of ours, and each that we want, weighed in the last survey.
    loads: BTreeMap<Zone, u32>,
    idle_since: BTreeMap<Zone, Instant>,
    /// What is to be written: each zone with its next holder.
    plan: Vec<(Zone, Option<ServerId>)>,
    /// Ours that may have become another's, until the map has been read again.
    yielded: BTreeSet<Zone>,
}

impl Zones {
    pub fn new(me: ServerId, size: f32) -> Zones {
        Zones {
            me,
            size,
            loads: BTreeMap::new(),
            idle_since: BTreeMap::new(),
            plan: Vec::new(),
            yielded: BTreeSet::new(),
        }
    }

    pub fn at(&self, point: Point) -> Zone {
        Zone(point.map(|axis| libm::floorf(axis / self.size + 0.5) as i32))
    }

    pub fn holds(&self, map: &Map, zone: Zone) -> bool {
        map.holder(zone) == Some(self.me) && !self.yielded.contains(&zone)
    }

    pub fn place(&self, map: &Map, point: Point) -> Place {
        let (zone, margin) = (self.at(point), self.size / 8.0);
        let holder = map.holder(zone);
        if holder == Some(self.me) {
            return Place::Ours(zone);
        }
        let corner = |corner: usize| {
            self.at(core::array::from_fn(|axis| {
                point[axis] + if corner >> axis & 1 == 0 { -margin } else { margin }
            }))
        };
        match ((0..8).map(corner).find(|&near| near != zone && map.holder(near) == Some(self.me)), holder) {
            (Some(near), _) => Place::Ours(near),
            (None, Some(holder)) => Place::Theirs(holder),
            (None, None) => Place::Unheld(zone),
        }
    }

    /// Takes the weight of what we keep in each zone that is not another's, and plans to claim and release accordingly.
    pub fn on_survey(&mut self, now: Instant, map: &Map, loads: BTreeMap<Zone, u32>, is_draining: bool) {
        let idle = map.zones_of(self.me).filter(|zone| !loads.contains_key(zone));
        self.idle_since = idle.map(|zone| (zone, *self.idle_since.get(&zone).unwrap_or(&now))).collect();
        let room = if is_draining { 0 } else { MOST_HELD.saturating_sub(map.zones_of(self.me).count()) };
        let wanted = loads.keys().filter(|&&zone| map.holder(zone).is_none()).take(room);
        let unwanted = self.idle_since.iter().filter(|&(_, &since)| is_draining || now >= since + IDLE_FOR);
        self.plan = wanted
            .map(|&zone| (zone, Some(self.me)))
            .chain(unwanted.map(|(&zone, _)| (zone, None)))
            .collect();
        self.loads = loads;
    }

    pub fn load(&self) -> u32 {
        self.loads.values().sum()
    }

    /// The zones that we hold and that are in use, with their weights.
    pub fn weighed(&self, map: &Map) -> Vec<(Zone, u32)> {
        self.loads
            .iter()
            .map(|(&zone, &load)| (zone, load))
            .filter(|&(zone, _)| self.holds(map, zone))
            .collect()
    }

    pub fn give(&mut self, gifts: &[(Zone, ServerId)]) {
        self.plan.extend(gifts.iter().map(|&(zone, to)| (zone, Some(to))));
    }

    /// The write that carries out the plan, or as much of it as one may.
    pub fn next(&mut self, map: &Map) -> Option<(Vec<Condition>, Vec<Change>)> {
        let (mut conditions, mut changes) = (Vec::new(), Vec::new());
        for (zone, to) in self.plan.drain(..self.plan.len().min(MOST_AT_ONCE)) {
            let is_claim = to == Some(self.me);
            // The map may have changed since the survey.
            if map.holder(zone) != (!is_claim).then_some(self.me) {
                continue;
            }
            self.yielded.insert(zone);
            conditions.push(Condition::Revision(zone.key(), map.revision_of(zone)));
            conditions
                .extend(to.filter(|_| !is_claim).map(|to| Condition::Below(to.fence(), alloc::vec![0xff])));
            changes.push(match to {
                Some(to) => Change::Put(zone.key(), stored(&to), Some(to.lease())),
                None => Change::Delete(zone.key()),
            });
        }
        (!changes.is_empty()).then_some((conditions, changes))
    }

    /// The map has been read, and no write of ours can land any more.
    pub fn on_map(&mut self) {
        self.yielded.clear();
    }
}
