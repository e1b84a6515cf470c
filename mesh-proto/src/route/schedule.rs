//! Which link is due next: a binary heap in which every link always has a place.

use super::Topology;
#[cfg(feature = "world")]
use super::line::Line;
use crate::base::{Arena, Instant, SHORT_CUTS, Table};
use crate::link::LinkId;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Schedule<'m> {
    heap: Table<'m, (Instant, LinkId)>,
    /// Each link's place in the heap.
    places: Table<'m, u16>,
    #[cfg(feature = "world")]
    line: Line<'m>,
}

impl<'m> Schedule<'m> {
    #[cfg_attr(not(feature = "world"), allow(unused_variables))]
    pub const fn memory(links: usize, topology: Topology) -> usize {
        let heap = Table::<(Instant, LinkId)>::memory(links) + Table::<u16>::memory(links);
        #[cfg(feature = "world")]
        let heap = heap + Line::memory(Self::room_in_line(links, topology));
        heap
    }

    #[cfg_attr(not(feature = "world"), allow(unused_variables))]
    pub fn new(arena: &mut Arena<'m>, links: usize, topology: Topology) -> Self {
        let mut schedule = Schedule {
            heap: arena.table(links),
            places: arena.table(links),
            #[cfg(feature = "world")]
            line: Line::new(arena, Self::room_in_line(links, topology)),
        };
        for link in LinkId::all(links) {
            schedule.put(link.index(), (Instant::NEVER, link));
        }
        schedule
    }

    pub fn first(&self) -> (Instant, LinkId) {
        #[cfg(feature = "world")]
        if let Some(link) = self.line.next() {
            return (Instant::ZERO, link);
        }
        self.heap[0]
    }

    /// Makes a link due at once.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn hurry(&mut self, link: LinkId, now: Instant) {
        #[cfg(feature = "world")]
        if self.line.is_open() && self.line.join(link) {
            return;
        }
        self.wake(link, now);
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
        #[cfg(feature = "world")]
        self.line.on_served(link);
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
            let is_right = self.heap.get(2 * place + 2).is_some_and(|right| right.0 < left.0);
            let child = 2 * place + 1 + usize::from(is_right);
            let entry = self.heap[child];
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

#[cfg(feature = "world")]
impl Schedule<'_> {
    const fn room_in_line(links: usize, topology: Topology) -> usize {
        if matches!(topology, Topology::Hub) { links } else { 0 }
    }

    /// The line. Once it is empty, all that are due by `now` join it. The deepest are then served first, so none sinks
    /// through others that are due.
    pub fn line_up(&mut self, now: Instant) {
        if self.line.next().is_none() {
            let (mut places, mut parent) = (0..1, 0);
            for _ in 0..self.heap.len() {
                for &(_, link) in places.filter_map(|place| self.heap.get(place)).filter(|it| it.0 <= now) {
                    self.line.join(link);
                }
                let Some(link) = self.line.links().get(parent) else { break };
                let place = usize::from(self.places[link.index()]);
                (places, parent) = (2 * place + 1..2 * place + 3, parent + 1);
            }
        }
        self.line.on_lined_up();
    }

    pub fn line(&self) -> &[LinkId] {
        self.line.links()
    }
}
