//! A bounded table whose entries lapse unless they are renewed. Each counts against one subscriber, and every step takes
//! constant time.

use super::subscribers::{Holding, Subscriber, Subscribers};
use crate::base::{Arena, Directory, Instant, Lists, Span, Table};

/// Peers renew every 5 s, so this allows for lost datagrams and for a change of host.
const LEASE: Span = Span::millis(20_000);
/// The most entries that one call removes.
const BATCH: usize = 64;

/// Who asks, and when.
pub(super) struct Asker<'a, 'm> {
    pub now: Instant,
    pub who: Subscriber,
    pub all: &'a mut Subscribers<'m>,
}

#[derive(Clone)]
struct Lease<T> {
    entry: T,
    until: Instant,
    payer: Subscriber,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Leases<'m, T> {
    entries: Table<'m, Option<Lease<T>>>,
    keys: Directory<'m>,
    /// One list, in order of expiry.
    order: Lists<'m>,
    holding: Holding,
    pub len: usize,
}

impl<'m, T> Leases<'m, T> {
    pub const fn memory(rows: usize) -> usize {
        Table::<Option<Lease<T>>>::memory(rows) + Directory::memory(rows) + Lists::memory(1, rows)
    }

    pub fn new(arena: &mut Arena<'m>, rows: usize, salt: u64, holding: Holding) -> Self {
        Leases {
            entries: arena.table(rows),
            keys: Directory::new(arena, rows, salt),
            order: Lists::new(arena, 1, rows),
            holding,
            len: 0,
        }
    }

    pub fn get(&mut self, now: Instant, key: [u8; 8]) -> Option<&mut T> {
        let lease = self.entries[self.keys.find(u64::from_le_bytes(key))?].as_mut()?;
        (now < lease.until).then_some(&mut lease.entry)
    }

    /// The entries from row `first` on, each with its row, which it keeps for as long as it lasts.
    pub fn iter(&self, now: Instant, first: usize) -> impl Iterator<Item = (usize, &T)> {
        let rows = self.entries.iter().enumerate().skip(first);
        rows.filter_map(move |(row, lease)| Some((row, &lease.as_ref().filter(|it| now < it.until)?.entry)))
    }

    /// Whether [`Self::put`] would succeed.
    pub fn has_room(&self, asker: &Asker<'_, '_>, key: [u8; 8]) -> bool {
        let payer =
            self.keys.find(u64::from_le_bytes(key)).and_then(|row| Some(self.entries[row].as_ref()?.payer));
        payer == Some(asker.who)
            || (asker.all.has_room(asker.who, self.holding)
                && (payer.is_some() || self.len < self.entries.len()))
    }

    /// Adds or replaces an entry, with a whole lease; false if the table or the asker has no room.
    pub fn put(&mut self, asker: &mut Asker<'_, '_>, key: [u8; 8], entry: T) -> bool {
        let (has_room, key) = (self.has_room(asker, key), u64::from_le_bytes(key));
        let Some(row) = has_room.then(|| self.keys.find(key).or_else(|| self.keys.insert(key))).flatten()
        else {
            return false;
        };
        asker.all.charge(asker.who, self.holding);
        match self.entries[row].replace(Lease { entry, until: asker.now + LEASE, payer: asker.who }) {
            Some(earlier) => asker.all.refund(earlier.payer, self.holding),
            None => self.len += 1,
        }
        self.order.push(0, row);
        true
    }

    fn remove_row(&mut self, row: usize, all: &mut Subscribers<'_>) {
        self.keys.remove(row);
        self.order.remove(row);
        if let Some(lease) = self.entries[row].take() {
            all.refund(lease.payer, self.holding);
            self.len -= 1;
        }
    }

    pub fn remove(&mut self, key: [u8; 8], all: &mut Subscribers<'_>) {
        self.keys.find(u64::from_le_bytes(key)).into_iter().for_each(|row| self.remove_row(row, all));
    }

    /// Removes what has lapsed, and returns when to be called again.
    pub fn expire(&mut self, now: Instant, all: &mut Subscribers<'_>) -> Instant {
        for _ in 0..BATCH {
            let Some(row) = self.order.first(0) else { return Instant::NEVER };
            match self.entries[row] {
                Some(Lease { until, .. }) if now < until => return until,
                _ => self.remove_row(row, all),
            }
        }
        now
    }
}
