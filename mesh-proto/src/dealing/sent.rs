//! Our own commands, from the game's call until it has read how each ended.
//!
//! The ledger keeps an answer until its row is needed again, and we send no command that would need it.

use crate::base::{Error, Limits, Slot};
use crate::ledger::Ledger;

/// Names one of this peer's commands. Ids count up from zero, and commands end in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
pub struct CommandId(u64);

impl CommandId {
    /// The id that [`Self::to_bits`] gave this number for.
    pub const fn from_bits(bits: u64) -> Self {
        CommandId(bits)
    }

    /// The id as a number.
    pub const fn to_bits(self) -> u64 {
        self.0
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SentCommands {
    slot: Slot,
    /// Ids: of the first that was sent from that seat, of the oldest whose end is unread, and of the next.
    first_in_seat: u64,
    unread: u64,
    next: u64,
}

impl SentCommands {
    pub fn check_room(&self, limits: &Limits) -> Result<(), Error> {
        let waiting = self.next - self.unread.max(self.first_in_seat);
        if waiting < limits.commands.into() { Ok(()) } else { Err(Error::Full) }
    }

    pub fn on_sent(&mut self, slot: Slot) -> CommandId {
        (self.slot, self.next) = (slot, self.next + 1);
        CommandId(self.next - 1)
    }

    /// The ledger is no longer that of the seat from which our commands were sent.
    pub fn on_seat_ended(&mut self) {
        self.first_in_seat = self.next;
    }

    /// The oldest command whose end the game has not read, with its answer unless that will never be known.
    pub fn unread<'a>(&self, ledger: &'a Ledger<'_>) -> Option<(CommandId, Option<&'a [u8]>)> {
        let Some(number) = self.unread.checked_sub(self.first_in_seat) else {
            return Some((CommandId(self.unread), None));
        };
        let commands = &ledger.dealings.as_ref()?.commands;
        (self.unread < self.next && number < commands.queue(self.slot).resolved)
            .then(|| (CommandId(self.unread), Some(commands.text(&ledger.limits, self.slot, number))))
    }

    pub fn mark_read(&mut self) {
        self.unread += 1;
    }
}
