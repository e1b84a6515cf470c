//! The whole ledger as bytes: a head, and then one item for each row that has ever been used.

use serde::{Deserialize, Serialize};

use super::roster::Departure;
use super::sets::SetRow;
use super::{EntityRow, Ledger, Seat, SessionConfig};
use super::{Index, Term};
use crate::base::{Limits, PeerId, Slot, SlotSet};
use crate::wire::{decode_prefix, encode};

#[derive(Serialize, Deserialize)]
struct Head {
    /// The term of the last entry applied.
    term: Term,
    config: SessionConfig,
    host: Slot,
}

#[derive(Serialize, Deserialize)]
enum Item<'a> {
    Seat(Seat, &'a [u8], &'a [u8]),
    /// An empty seat, and when it was emptied.
    Vacancy(Index),
    Departure(Departure),
    Value(Index, &'a str, &'a [u8]),
    Set(SetRow),
    Entity(EntityRow, &'a [u8]),
}

impl Ledger<'_> {
    /// The longest that a snapshot can be: the longest encoding of each item, with its row number.
    pub const fn snapshot_bytes(limits: &Limits) -> usize {
        const fn var(value: u16) -> usize {
            if value < 128 { 1 } else { 2 }
        }
        const fn text(len: u16) -> usize {
            var(len) + len as usize
        }
        let (head, seat, departure, value, set, entity) = (126, 100, 21, 12, 40, 42);
        head + limits.members as usize * (seat + departure + 2 * text(limits.profile_bytes))
            + limits.keys as usize
                * (value + var(limits.keys) + limits.key_bytes as usize + text(limits.value_bytes))
            + limits.groups as usize * (set + 1)
            + limits.entities as usize * (entity + var(limits.entities) + text(limits.spawn_bytes))
    }

    pub fn save(&self, term: Term, out: &mut [u8]) -> Option<usize> {
        let mut len = encode(&Head { term, config: self.config, host: self.roster.host }, out)?;
        let mut put = |row: usize, changed: Index, item: Item<'_>| {
            if changed != Index::ZERO {
                len += encode(&(row as u16, item), &mut out[len..])?;
            }
            Some(())
        };
        let roster = &self.roster;
        for (row, seat) in roster.seats.iter().enumerate() {
            let item = match roster.taken.has(Slot(row as u8)) {
                true => Item::Seat(*seat, roster.profiles.get(row), roster.welcomes.get(row)),
                false => Item::Vacancy(seat.changed),
            };
            put(row, seat.changed, item)?;
            put(row, roster.departures[row].at, Item::Departure(roster.departures[row]))?;
        }
        for (row, value) in self.values.rows.iter().enumerate() {
            let key = str::from_utf8(self.values.key(row)).ok()?;
            put(row, value.changed, Item::Value(value.changed, key, self.values.value(row)))?;
        }
        for (row, set) in self.sets.rows.iter().enumerate() {
            put(row, set.changed, Item::Set(*set))?;
        }
        for (row, entity) in self.entities.rows.iter().enumerate() {
            let data = if entity.id.is_some() { self.entities.data.get(row) } else { &[] };
            put(row, entity.granted, Item::Entity(*entity, data))?;
        }
        Some(len)
    }

    /// Hands each item to `visit`, which may refuse it.
    fn visit<'a>(mut items: &'a [u8], visit: &mut dyn FnMut(usize, Item<'a>) -> bool) -> Option<()> {
        while !items.is_empty() {
            let (row, item): (u16, Item<'a>);
            ((row, item), items) = decode_prefix(items)?;
            visit(row.into(), item).then_some(())?;
        }
        Some(())
    }

    /// A snapshot's last term, its limits and our seat in it, if it is well formed and fits our capacity.
    pub fn preview(&self, bytes: &[u8], me: PeerId) -> Option<(Term, Limits, Seat)> {
        let (head, items) = decode_prefix::<Head>(bytes)?;
        let limits = self.capacity.under(head.config.limits).ok()?;
        let (mut seats, mut mine) = (SlotSet::EMPTY, None);
        Self::visit(items, &mut |row, item| match item {
            Item::Seat(seat, ..) if row < limits.members.into() && !seats.has(Slot(row as u8)) => {
                seats.set(Slot(row as u8), true);
                seat.id != me || mine.replace(seat).is_none()
            }
            Item::Seat(..) => false,
            Item::Vacancy(_) | Item::Departure(_) => row < limits.members.into(),
            Item::Value(_, key, _) => row < limits.keys.into() && key.len() <= limits.key_bytes.into(),
            Item::Set(_) => row < limits.groups.into(),
            Item::Entity(entity, _) => {
                row < limits.entities.into()
                    && (entity.id.is_none() || (seats.has(entity.owner) && entity.tuning.check().is_ok()))
            }
        })?;
        Some((head.term, limits, mine.filter(|_| seats.has(head.host))?))
    }

    /// Replaces the ledger with a snapshot that has passed [`Self::preview`], and returns its last term.
    pub fn load(&mut self, bytes: &[u8]) -> Option<Term> {
        let (head, items) = decode_prefix::<Head>(bytes)?;
        self.reset(head.config, self.capacity.under(head.config.limits).ok()?);
        self.roster.host = head.host;
        Self::visit(items, &mut |row, item| {
            match item {
                Item::Seat(seat, profile, welcome) => {
                    self.roster.taken.set(Slot(row as u8), true);
                    self.roster.seats[row] = seat;
                    self.roster.profiles.set(row, profile);
                    self.roster.welcomes.set(row, welcome);
                }
                Item::Vacancy(changed) => self.roster.seats[row].changed = changed,
                Item::Departure(departure) => self.roster.departures[row] = departure,
                Item::Value(changed, key, value) => self.values.put(changed, row, key, value),
                Item::Set(set) => self.sets.rows[row] = set,
                Item::Entity(entity, data) => {
                    self.entities.rows[row] = entity;
                    self.entities.data.set(row, data);
                }
            }
            true
        })?;
        Some(head.term)
    }
}
