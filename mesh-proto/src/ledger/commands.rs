//! Each member's latest commands. A row holds a command until the host resolves it, and then the answer.

use serde::{Deserialize, Serialize};

use super::Index;
use crate::base::{Arena, ByteColumn, Limits, Slot, Table};

/// How many commands the member in one seat has sent, and how many of those have been resolved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Queue {
    pub sent: u64,
    pub resolved: u64,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Commands<'m> {
    pub(super) queues: Table<'m, Queue>,
    /// A ring for each seat, as long as the session's limit. Each row has the entry that last changed it.
    pub(super) changed: Table<'m, Index>,
    pub(super) texts: ByteColumn<'m>,
}

impl<'m> Commands<'m> {
    pub const fn rows(limits: &Limits) -> usize {
        limits.members as usize * limits.commands as usize
    }

    pub const fn memory(limits: &Limits) -> usize {
        Table::<Queue>::memory(limits.members as usize)
            + Table::<Index>::memory(Self::rows(limits))
            + ByteColumn::memory(Self::rows(limits), limits.command_bytes as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Commands {
            queues: arena.table(limits.members.into()),
            changed: arena.table(Self::rows(limits)),
            texts: ByteColumn::new(arena, Self::rows(limits), limits.command_bytes.into()),
        }
    }

    pub fn queue(&self, slot: Slot) -> Queue {
        self.queues.get(slot.index()).copied().unwrap_or_default()
    }

    fn row(limits: &Limits, slot: Slot, number: u64) -> Option<usize> {
        Some(
            slot.index() * usize::from(limits.commands)
                + number.checked_rem(limits.commands.into())? as usize,
        )
    }

    /// One of a seat's latest commands, or its answer if it has been resolved.
    pub fn text(&self, limits: &Limits, slot: Slot, number: u64) -> &[u8] {
        let row = Self::row(limits, slot, number).filter(|&row| self.changed[row] != Index::ZERO);
        row.map_or(&[], |row| self.texts.get(row))
    }

    pub(super) fn put(&mut self, index: Index, row: usize, text: &[u8]) {
        self.changed[row] = index;
        self.texts.set(row, text);
    }

    pub(super) fn has_room(&self, limits: &Limits, slot: Slot) -> bool {
        let Queue { sent, resolved } = self.queue(slot);
        sent.wrapping_sub(resolved) < limits.commands.into()
    }

    /// Adds a command, or with `answers` resolves the oldest.
    pub(super) fn advance(&mut self, index: Index, limits: &Limits, slot: Slot, text: &[u8], answers: bool) {
        let Some(queue) = self.queues.get_mut(slot.index()) else { return };
        let count = if answers { &mut queue.resolved } else { &mut queue.sent };
        let number = core::mem::replace(count, count.wrapping_add(1));
        Self::row(limits, slot, number).into_iter().for_each(|row| self.put(index, row, text));
    }
}
