//! A hub's links that are due now, in the order in which they will be served.
//!
//! Among thousands of links, each move through the [heap](super::schedule) costs as much as writing a packet. A link in
//! the line keeps its place there until it has been served. The order is also known ahead, so rows can be
//! [warmed](crate::base::warm).

use crate::base::{Arena, Table};
use crate::link::LinkId;

/// The last to join is served first, while its rows are still in the cache.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Line<'m> {
    links: Table<'m, LinkId>,
    len: usize,
    /// Whether links may join as their datagrams arrive. Only once all that was due has been served, or they would
    /// keep others waiting for ever.
    is_open: bool,
}

impl<'m> Line<'m> {
    pub const fn memory(room: usize) -> usize {
        Table::<LinkId>::memory(room)
    }

    pub fn new(arena: &mut Arena<'m>, room: usize) -> Self {
        Line { links: arena.table(room), len: 0, is_open: true }
    }

    /// The next to be served is last.
    pub fn links(&self) -> &[LinkId] {
        &self.links[..self.len]
    }

    #[inline(always)]
    pub fn next(&self) -> Option<LinkId> {
        self.links.get(self.len.wrapping_sub(1)).copied()
    }

    /// Closes the line, unless it is empty.
    pub fn on_lined_up(&mut self) {
        self.is_open = self.len == 0;
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// False if there is no room.
    #[inline(always)]
    pub fn join(&mut self, link: LinkId) -> bool {
        let place = self.links.get_mut(self.len).map(|place| *place = link);
        self.len += usize::from(place.is_some());
        place.is_some()
    }

    #[inline(always)]
    pub fn on_served(&mut self, link: LinkId) {
        while self.next() == Some(link) {
            self.len -= 1;
        }
    }
}
