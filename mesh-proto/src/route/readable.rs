//! Which links may have a message for the game, so that a server with thousands need not ask each.

use crate::base::{Arena, Table};
use crate::link::LinkId;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Readable<'m> {
    /// One bit for each link. It is cleared when a search finds that link empty.
    bits: Table<'m, u32>,
    /// The link that is read next, and a count of reads by which that moves on.
    turn: LinkId,
    reads: u8,
    any: bool,
}

impl<'m> Readable<'m> {
    pub const fn memory(links: usize) -> usize {
        Table::<u32>::memory(links.div_ceil(32))
    }

    pub fn new(arena: &mut Arena<'m>, links: usize) -> Self {
        Readable { bits: arena.table(links.div_ceil(32)), turn: LinkId(0), reads: 0, any: false }
    }

    pub fn insert(&mut self, link: LinkId) {
        self.bits[link.index() / 32] |= 1 << (link.index() % 32);
        self.turn = if self.any { self.turn } else { link };
        self.any = true;
    }

    /// The link whose turn it is, unless none can have a message.
    pub fn turn(&self) -> Option<LinkId> {
        self.any.then_some(self.turn)
    }

    /// A link keeps the turn for a few messages, which spares most searches.
    pub fn on_read(&mut self, link: LinkId, links: usize, has_more: bool) {
        if let ([word], false) = (&mut *self.bits, has_more) {
            *word &= !(1 << link.0);
            self.any = *word != 0;
        }
        self.reads = self.reads.wrapping_add(1);
        let next = link.0 + u16::from(self.reads.is_multiple_of(8));
        self.turn = LinkId(if usize::from(next) == links { 0 } else { next });
    }

    /// The first link in turn for which `is_wanted` gives `Some(true)`. It gives `None` for an empty one.
    pub fn search(&mut self, is_wanted: impl Fn(LinkId) -> Option<bool>) -> Option<LinkId> {
        let (mut word, mut mask, mut any) = (self.turn.index() / 32, u32::MAX << (self.turn.0 % 32), false);
        // The word that holds the turn is visited twice: from the turn on, and at the end whole.
        for _ in 0..=self.bits.len() {
            let mut bits = self.bits[word] & mask;
            while bits != 0 {
                let (link, bit) =
                    (LinkId((word * 32) as u16 + bits.trailing_zeros() as u16), bits & bits.wrapping_neg());
                bits ^= bit;
                match is_wanted(link) {
                    Some(true) => return Some(link),
                    Some(false) => any = true,
                    None => self.bits[word] ^= bit,
                }
            }
            (word, mask) = (if word + 1 == self.bits.len() { 0 } else { word + 1 }, u32::MAX);
        }
        self.any = any;
        None
    }
}
