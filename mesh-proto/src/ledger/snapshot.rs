//! The ledger as bytes: a head, and then one item for each row that has ever been used.
//!
//! A *delta* leaves out the values, entities, commands, locks and standings that have not changed since some entry. Its head is an
//! item, so a snapshot with deltas appended is a snapshot of the last one's state.

use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::roster::Departure;
use super::sets::SetRow;
use super::{Commands, EntityRow, Ledger, LockRow, Queue, Register, Seat, SessionConfig, StandingRow};
use super::{Index, Term};
use crate::base::{GameLimits, Limits, PeerId, PublicIdentity, Slot, SlotSet};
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
    /// Starts a delta, which names all seats, departures, sets and queues anew. This and the rest are of level 2.
    Head(Head),
    /// A seat that is taken and has no vote.
    Held(Seat, &'a [u8], &'a [u8]),
    /// `Rules::branch_after`, in milliseconds.
    BranchAfter(u32),
    /// Follows the head of a snapshot, and never that of a delta.
    Capacities(GameLimits),
    Queue(Queue),
    Command(Index, &'a [u8]),
    Lock(LockRow),
    /// Whether only the invited may join, and the room's listing.
    Door(bool, &'a [u8]),
    Standing(StandingRow),
    Dropped(PublicIdentity),
}

/// A snapshot or a delta that has arrived.
#[derive(Clone, Copy)]
pub(crate) struct Image<'a> {
    pub bytes: &'a [u8],
    pub is_delta: bool,
}

impl<'a> Image<'a> {
    /// Hands each item to `visit`, which may refuse it. The first is a head.
    fn visit(self, visit: &mut dyn FnMut(usize, Item<'a>) -> Option<()>) -> Option<()> {
        let mut rest = self.bytes;
        if !self.is_delta {
            let head;
            (head, rest) = decode_prefix(rest)?;
            visit(0, Item::Head(head))?;
        }
        while !rest.is_empty() {
            let (row, item): (u16, Item<'a>);
            ((row, item), rest) = decode_prefix(rest)?;
            visit(row.into(), item)?;
        }
        Some(())
    }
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
        let (head, seat, departure, value, set, entity) = (135, 100, 21, 12, 40, 42);
        let (capacities, queue, command, lock) = (27, 22, 13, 32);
        let dealings = capacities
            + limits.members as usize * queue
            + Commands::rows(limits) * (command + text(limits.command_bytes))
            + limits.locks as usize * lock;
        let (door, standing, dropped) = (3, 51, 34);
        let register = capacities
            + door
            + text(limits.listing_bytes as u16)
            + limits.identities as usize * standing
            + limits.members as usize * (limits.identity_len() + 1)
            + if limits.has_identities() { limits.members as usize * dropped } else { 0 };
        head + if limits.has_game() { dealings } else { 0 }
            + if Register::is_needed(limits) { register } else { 0 }
            + limits.members as usize * (seat + departure + 2 * text(limits.profile_bytes))
            + limits.keys as usize
                * (value + var(limits.keys) + limits.key_bytes as usize + text(limits.value_bytes))
            + limits.groups as usize * (set + 1)
            + limits.entities as usize * (entity + var(limits.entities) + text(limits.spawn_bytes))
    }

    /// About how long a delta `since` an entry would be, less the roster.
    pub fn changed_bytes(&self, since: Index) -> usize {
        let values = self.values.rows.iter().enumerate().filter(|(_, value)| value.changed > since);
        let entities = self.entities.rows.iter().enumerate().filter(|(_, entity)| entity.granted > since);
        let dealings = self.dealings.as_ref().map_or(0, |dealings| {
            let commands =
                dealings.commands.changed.iter().enumerate().filter(|&(_, &changed)| changed > since);
            commands.map(|(row, _)| 8 + dealings.commands.texts.get(row).len()).sum::<usize>()
                + 16 * dealings.locks.rows.iter().filter(|lock| lock.changed > since).count()
        });
        let standings =
            self.register().map_or(0, |it| it.rows.iter().filter(|row| row.changed > since).count());
        dealings
            + 44 * standings
            + values
                .map(|(row, _)| 8 + self.values.key(row).len() + self.values.value(row).len())
                .sum::<usize>()
            + entities.map(|(row, _)| 32 + self.entities.data.get(row).len()).sum::<usize>()
    }

    /// Writes a delta `since` an entry, or a whole snapshot if that is zero.
    pub fn save(&self, term: Term, since: Index, out: &mut [u8]) -> Option<usize> {
        let head = Head { term, config: self.config, host: self.roster.host };
        let mut len = if since == Index::ZERO { encode(&head, out)? } else { 0 };
        let mut put = |row: usize, wanted: bool, item: Item<'_>| {
            if wanted {
                len += encode(&(row as u16, item), &mut out[len..])?;
            }
            Some(())
        };
        put(0, since != Index::ZERO, Item::Head(head))?;
        if let Some(after) = self.config.rules.branch_after {
            put(0, true, Item::BranchAfter(after.as_secs() as u32 * 1000 + after.subsec_millis()))?;
        }
        put(0, since == Index::ZERO && self.limits.has_level_two(), Item::Capacities(self.limits.game()))?;
        let roster = &self.roster;
        for (row, seat) in roster.seats.iter().enumerate() {
            let (slot, departure) = (Slot(row as u8), roster.departures[row]);
            let (profile, welcome) = (roster.profiles.get(row), roster.welcomes.get(row));
            let item = match roster.taken.has(slot) {
                true if roster.held.has(slot) => Item::Held(*seat, profile, welcome),
                true => Item::Seat(*seat, profile, welcome),
                false => Item::Vacancy(seat.changed),
            };
            put(row, seat.changed != Index::ZERO, item)?;
            put(row, departure.at != Index::ZERO, Item::Departure(departure))?;
        }
        for (row, value) in self.values.rows.iter().enumerate() {
            let key = str::from_utf8(self.values.key(row)).ok()?;
            put(row, value.changed > since, Item::Value(value.changed, key, self.values.value(row)))?;
        }
        for (row, set) in self.sets.rows.iter().enumerate() {
            put(row, set.changed != Index::ZERO, Item::Set(*set))?;
        }
        for (row, entity) in self.entities.rows.iter().enumerate() {
            let data = if entity.id.is_some() { self.entities.data.get(row) } else { &[] };
            put(row, entity.granted > since, Item::Entity(*entity, data))?;
        }
        if let Some(dealings) = self.dealings.as_ref().filter(|_| self.limits.has_game()) {
            for (row, queue) in dealings.commands.queues.iter().enumerate() {
                put(row, queue.sent > 0, Item::Queue(*queue))?;
            }
            for (row, &changed) in dealings.commands.changed.iter().enumerate() {
                put(row, changed > since, Item::Command(changed, dealings.commands.texts.get(row)))?;
            }
            for (row, lock) in dealings.locks.rows.iter().enumerate() {
                put(row, lock.changed > since, Item::Lock(*lock))?;
            }
        }
        if let Some(register) = self.register() {
            put(0, true, Item::Door(register.is_invite_only, register.listing()))?;
            for (row, standing) in register.rows.iter().enumerate() {
                put(row, standing.changed > since, Item::Standing(*standing))?;
            }
            for (row, identity) in register.dropped.iter().enumerate() {
                identity.map_or(Some(()), |it| put(row, true, Item::Dropped(it)))?;
            }
        }
        Some(len)
    }

    /// An image's last term, its limits and our seat in it, if it is well formed and fits our capacity. A seat that is only
    /// held for us is not one to take.
    pub fn preview(&self, image: Image<'_>, me: PeerId) -> Option<(Term, Limits, Option<Seat>)> {
        let (mut latest, mut limits) = (None, self.limits);
        let (mut seats, mut mine) = (SlotSet::EMPTY, None);
        image.visit(&mut |row, item| {
            let has_vote = matches!(item, Item::Seat(..));
            let fits = match item {
                Item::Head(head) => {
                    let stated = self.capacity.under(head.config.limits).ok()?;
                    let is_first = latest.replace((head.term, head.host)).is_none() && !image.is_delta;
                    (seats, mine) = (SlotSet::EMPTY, None);
                    limits = if is_first { stated } else { limits };
                    limits.shared() == stated.shared()
                }
                _ if latest.is_none() => false,
                Item::Seat(seat, ..) | Item::Held(seat, ..) => {
                    let is_new = row < limits.members.into() && !seats.has(Slot(row as u8));
                    seats.set(Slot(row as u8), true);
                    is_new && (seat.id != me || mine.replace(has_vote.then_some(seat)).is_none())
                }
                Item::Vacancy(_) | Item::Departure(_) => row < limits.members.into(),
                Item::Value(_, key, _) => row < limits.keys.into() && key.len() <= limits.key_bytes.into(),
                Item::Set(_) => row < limits.groups.into(),
                Item::Entity(entity, _) => {
                    row < limits.entities.into()
                        && (entity.id.is_none() || (seats.has(entity.owner) && entity.tuning.check().is_ok()))
                }
                Item::BranchAfter(millis) => millis <= 25 * 3_600_000,
                Item::Capacities(game) => {
                    let is_first = !image.is_delta && !limits.has_level_two();
                    limits = limits.with_game(game);
                    is_first && self.capacity.holds(game)
                }
                Item::Queue(_) => limits.has_game() && row < limits.members.into(),
                Item::Command(..) => row < Commands::rows(&limits),
                Item::Lock(_) => row < limits.locks.into(),
                Item::Door(_, listing) => {
                    Register::is_needed(&limits) && listing.len() <= limits.listing_bytes.into()
                }
                Item::Standing(_) => row < limits.identities.into(),
                Item::Dropped(_) => limits.has_identities() && row < limits.members.into(),
            };
            fits.then_some(())
        })?;
        let is_our_kind = limits.has_identities() == self.capacity.has_identities();
        latest
            .filter(|&(_, host)| is_our_kind && seats.has(host))
            .map(|(term, _)| (term, limits, mine.flatten()))
    }

    /// Takes on the state of an image that has passed [`Self::preview`], and returns its last term.
    pub fn load(&mut self, image: Image<'_>) -> Option<Term> {
        let mut term = None;
        image.visit(&mut |row, item| {
            match item {
                Item::Head(head) => {
                    if term.is_none() && !image.is_delta {
                        self.reset(head.config, self.capacity.under(head.config.limits).ok()?);
                    }
                    self.config = head.config;
                    self.dealings.iter_mut().for_each(|it| it.commands.queues.fill(Queue::default()));
                    self.roster.clear();
                    self.register_mut().into_iter().for_each(|it| it.dropped.fill(None));
                    self.sets.rows.fill(SetRow::default());
                    (self.roster.host, term) = (head.host, Some(head.term));
                }
                Item::Seat(seat, profile, welcome) | Item::Held(seat, profile, welcome) => {
                    self.roster.taken.set(Slot(row as u8), true);
                    self.roster.held.set(Slot(row as u8), matches!(item, Item::Held(..)));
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
                Item::Capacities(game) => self.limits = self.limits.with_game(game),
                Item::Queue(queue) => self.dealings.as_mut()?.commands.queues[row] = queue,
                Item::Command(changed, text) => self.dealings.as_mut()?.commands.put(changed, row, text),
                Item::Lock(lock) => self.dealings.as_mut()?.locks.rows[row] = lock,
                Item::Door(is_invite_only, listing) => self.register_mut()?.set_door(is_invite_only, listing),
                Item::Standing(standing) => self.register_mut()?.rows[row] = standing,
                Item::Dropped(identity) => self.register_mut()?.dropped[row] = Some(identity),
                Item::BranchAfter(millis) => {
                    self.config.rules.branch_after =
                        Some(Duration::new((millis / 1000).into(), millis % 1000 * 1_000_000));
                }
            }
            Some(())
        })?;
        term
    }
}
