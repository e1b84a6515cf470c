//! The steps of a transaction. Every change that level 2 adds to the ledger is one or more of these.

use serde::{Deserialize, Serialize};

use super::{Condition, EntityId, Index, Op};
use crate::base::{PeerId, Slot};
use crate::wire::decode_prefix;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Step<'a> {
    /// A `Set`, `Spawn`, `Despawn`, `Give` or `Claim`.
    Write(#[serde(borrow)] Op<'a>),
    /// This and the next change nothing, and only have to hold.
    Expect {
        key: &'a str,
        condition: Condition,
    },
    Exists(EntityId, bool),
    Lock(EntityId, bool),
    /// Asks for a locked entity, or takes one that is not.
    Request(EntityId),
    Decline(EntityId, PeerId),
    /// The writer's next command.
    Command(&'a [u8]),
    /// Answers a command, which must be its sender's oldest that has no answer.
    Resolve(Ticket, &'a [u8]),
    /// The first update of the entity that was last spawned, in case its owner never sends one. The ledger ignores it.
    Place(&'a [u8]),
}

/// Names a command that the host's game has been given, for [`Transaction::resolve`](crate::Transaction::resolve).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ticket {
    pub(crate) slot: Slot,
    /// The entry that seated the sender, and how many commands it had sent before in that seat.
    pub(crate) admitted: Index,
    pub(crate) number: u64,
}

impl Ticket {
    /// The ticket as numbers.
    pub const fn to_bits(self) -> [u64; 2] {
        [self.admitted.0 << 8 | self.slot.0 as u64, self.number]
    }

    /// The ticket that [`Self::to_bits`] gave these numbers for.
    pub const fn from_bits([seating, number]: [u64; 2]) -> Ticket {
        Ticket { slot: Slot(seating as u8), admitted: Index(seating >> 8), number }
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Ticket {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Ticket({})", self.to_bits());
    }
}

/// Encoded steps, up to the first that is malformed.
#[derive(Clone, Copy)]
pub(crate) struct Steps<'a>(pub &'a [u8]);

impl<'a> Iterator for Steps<'a> {
    type Item = Step<'a>;

    fn next(&mut self) -> Option<Step<'a>> {
        let step;
        (step, self.0) = decode_prefix(self.0)?;
        Some(step)
    }
}

impl<'a> Steps<'a> {
    pub fn writes(self) -> impl Iterator<Item = Op<'a>> {
        self.filter_map(|step| if let Step::Write(op) = step { Some(op) } else { None })
    }

    /// The steps of a proposal, which has none unless it is a transaction.
    pub fn of(op: Op<'a>) -> Steps<'a> {
        Steps(if let Op::Transact { steps, .. } = op { steps } else { &[] })
    }
}
