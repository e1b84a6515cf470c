//! Answers to strangers that wait for the next poll.

use crate::base::{Address, Arena, Table};
use crate::link::{Echo, Refusal};

/// An answer to a stranger, which is never longer than what it answers (G9).
#[derive(Clone, Copy, Debug)]
pub(super) enum Reply {
    Cookie(Echo),
    Refuse(Echo, Refusal),
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Replies<'m> {
    stack: Table<'m, Option<(Address, Reply)>>,
    len: usize,
}

impl<'m> Replies<'m> {
    pub const fn memory(count: usize) -> usize {
        Table::<Option<(Address, Reply)>>::memory(count)
    }

    pub fn new(arena: &mut Arena<'m>, count: usize) -> Self {
        Replies { stack: arena.table(count), len: 0 }
    }

    pub fn push(&mut self, to: Address, reply: Reply) -> bool {
        let Some(place) = self.stack.get_mut(self.len) else { return false };
        (*place, self.len) = (Some((to, reply)), self.len + 1);
        true
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn pop(&mut self) -> Option<(Address, Reply)> {
        self.len = self.len.checked_sub(1)?;
        self.stack[self.len].take()
    }
}
