//! Which link is due next: a binary heap in which every link always has a place.

use crate::base::{Arena, Instant, SHORT_CUTS, Table};
use crate::link::LinkId;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Schedule<'m> {
    heap: Table<'m, (Instant, LinkId)>,
    /// Each link's place in the heap.
    places: Table<'m, u16>,
}

impl<'m> Schedule<'m> {
    pub const fn memory(links: usize) -> usize {
        Table::<(Instant, LinkId)>::memory(links) + Table::<u16>::memory(links)
    }

    pub fn new(arena: &mut Arena<'m>, links: usize) -> Self {
        let mut schedule = Schedule { heap: arena.table(links), places: arena.table(links) };
        for link in LinkId::all(links) {
            schedule.put(link.index(), (Instant::NEVER, link));
        }
        schedule
    }

    pub fn first(&self) -> (Instant, LinkId) {
        self.heap[0]
    }

    /// Makes a link due no later than `at`.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn wake(&mut self, link: LinkId, at: Instant) {
        let place = usize::from(self.places[link.index()]);
        if at < self.heap[place].0 {
            if SHORT_CUTS && place == 0 { self.heap[0].0 = at } else { self.move_to(link, at) }
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn set(&mut self, link: LinkId, at: Instant) {
        match &mut *self.heap {
            [first, left, right, ..] if SHORT_CUTS && first.1 == link && at < left.0.min(right.0) => {
                first.0 = at
            }
            _ => self.move_to(link, at),
        }
    }

    fn move_to(&mut self, link: LinkId, at: Instant) {
        let mut place = usize::from(self.places[link.index()]);
        while place > 0 && at < self.heap[(place - 1) / 2].0 {
            self.put(place, self.heap[(place - 1) / 2]);
            place = (place - 1) / 2;
        }
        // Sinking below equals lets links that are due together take turns.
        while let Some(&left) = self.heap.get(2 * place + 1) {
            let (child, entry) = match self.heap.get(2 * place + 2) {
                Some(&right) if right.0 < left.0 => (2 * place + 2, right),
                _ => (2 * place + 1, left),
            };
            if entry.0 > at || entry.0 == Instant::NEVER {
                break;
            }
            self.put(place, entry);
            place = child;
        }
        self.put(place, (at, link));
    }

    fn put(&mut self, place: usize, entry: (Instant, LinkId)) {
        self.heap[place] = entry;
        self.places[entry.1.index()] = place as u16;
    }
}
