//! Datagrams that wait for the next poll.

use crate::base::{Address, Arena, Table};

pub(super) const DATAGRAM_BYTES: usize = 1200;
const PLACES: usize = 256;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Outbox<'m> {
    labels: Table<'m, Option<(Address, usize)>>,
    bytes: Table<'m, u8>,
    head: usize,
    len: usize,
}

impl<'m> Outbox<'m> {
    pub const MEMORY: usize =
        Table::<Option<(Address, usize)>>::memory(PLACES) + Table::<u8>::memory(PLACES * DATAGRAM_BYTES);

    pub fn new(arena: &mut Arena<'m>) -> Self {
        Outbox { labels: arena.table(PLACES), bytes: arena.table(PLACES * DATAGRAM_BYTES), head: 0, len: 0 }
    }

    /// Whether half of it is taken. The rest is for those who ask little.
    pub fn is_busy(&self) -> bool {
        self.len >= PLACES / 2
    }

    /// Whether a relayed datagram would leave too few places for answers.
    pub fn is_nearly_full(&self) -> bool {
        self.len >= PLACES - PLACES / 8
    }

    /// Queues what `write` writes; false if it writes nothing, or there is no place.
    pub fn push(&mut self, to: Address, write: impl FnOnce(&mut [u8]) -> Option<usize>) -> bool {
        let at = (self.head + self.len) % PLACES;
        let place = &mut self.bytes[at * DATAGRAM_BYTES..][..DATAGRAM_BYTES];
        let Some(len) = (self.len < PLACES).then(|| write(place)).flatten() else { return false };
        (self.labels[at], self.len) = (Some((to, len)), self.len + 1);
        true
    }

    pub fn pop(&mut self, out: &mut [u8]) -> Option<(Address, usize)> {
        let (to, len) = self.labels[self.head].take()?;
        out[..len].copy_from_slice(&self.bytes[self.head * DATAGRAM_BYTES..][..len]);
        (self.head, self.len) = ((self.head + 1) % PLACES, self.len - 1);
        Some((to, len))
    }
}
