//! A bounded table whose entries lapse unless they are renewed. Every step takes constant time.

use crate::base::{Arena, Directory, Instant, Lists, Span, Table};

/// Peers renew every 5 s, so this allows for lost datagrams and for a change of host.
const LEASE: Span = Span::millis(20_000);
/// The most entries that one call removes.
const BATCH: usize = 64;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Leases<'m, T> {
    entries: Table<'m, Option<(T, Instant)>>,
    keys: Directory<'m>,
    /// One list, in order of expiry.
    order: Lists<'m>,
    pub len: usize,
}

impl<'m, T> Leases<'m, T> {
    pub const fn memory(rows: usize) -> usize {
        Table::<Option<(T, Instant)>>::memory(rows) + Directory::memory(rows) + Lists::memory(1, rows)
    }

    pub fn new(arena: &mut Arena<'m>, rows: usize, salt: u64) -> Self {
        Leases {
            entries: arena.table(rows),
            keys: Directory::new(arena, rows, salt),
            order: Lists::new(arena, 1, rows),
            len: 0,
        }
    }

    pub fn get(&mut self, now: Instant, key: [u8; 8]) -> Option<&mut T> {
        let (entry, until) = self.entries[self.keys.find(u64::from_le_bytes(key))?].as_mut()?;
        (now < *until).then_some(entry)
    }

    /// Adds or replaces an entry, with a whole lease; false if there is no room.
    pub fn put(&mut self, now: Instant, key: [u8; 8], entry: T) -> bool {
        let key = u64::from_le_bytes(key);
        let Some(row) = self.keys.find(key).or_else(|| self.keys.insert(key)) else { return false };
        self.len += usize::from(self.entries[row].replace((entry, now + LEASE)).is_none());
        self.order.push(0, row);
        true
    }

    fn remove_row(&mut self, row: usize) {
        self.keys.remove(row);
        self.order.remove(row);
        (self.entries[row], self.len) = (None, self.len - 1);
    }

    pub fn remove(&mut self, key: [u8; 8]) {
        self.keys.find(u64::from_le_bytes(key)).into_iter().for_each(|row| self.remove_row(row));
    }

    /// Removes what has lapsed, and returns when to be called again.
    pub fn expire(&mut self, now: Instant) -> Instant {
        for _ in 0..BATCH {
            let Some(row) = self.order.first(0) else { return Instant::NEVER };
            match self.entries[row] {
                Some((_, until)) if now < until => return until,
                _ => self.remove_row(row),
            }
        }
        now
    }
}
