//! The agreed state. It changes only through [`Ledger::apply`], which is a pure function of the
//! state and the entry, so members that apply the same entries hold the same state.
//!
//! Every row is stamped with the entry that last changed it. That lets events be derived from the
//! state, in log order, however far behind the game's reading is.

mod apply;
mod config;
mod entities;
mod entry;
mod outcome;
mod position;
mod roster;
mod sets;
mod snapshot;
mod spawn;
mod values;

pub(crate) use apply::Touched;
#[cfg(feature = "rendezvous")]
pub(crate) use config::RoomId;
pub(crate) use config::{Booking, Rank, SessionConfig};
pub use config::{OnSplit, Rules, SessionId};
pub(crate) use entities::{Entities, EntityRow};
pub use entities::{EntityId, Tenure};
pub(crate) use entry::{Entry, GroupChange, Op};
pub use outcome::Outcome;
pub(crate) use position::{BranchId, Index, Term};
pub(crate) use roster::{Admission, Departure, Roster, Seat};
pub use roster::{HostPreference, LeaveReason};
pub(crate) use sets::{SetName, Sets};
pub(crate) use snapshot::Image;
pub use spawn::Spawn;
pub(crate) use values::{Condition, Values};

use crate::base::{Arena, Limits};

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Ledger<'m> {
    pub config: SessionConfig,
    /// This peer's own limits.
    pub capacity: Limits,
    /// Those, lowered to the session's.
    pub limits: Limits,
    pub roster: Roster<'m>,
    pub values: Values<'m>,
    pub sets: Sets<'m>,
    pub entities: Entities<'m>,
}

impl<'m> Ledger<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Roster::memory(limits) + Values::memory(limits) + Sets::memory(limits) + Entities::memory(limits)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Ledger {
            config: SessionConfig::default(),
            capacity: *limits,
            limits: *limits,
            roster: Roster::new(arena, limits),
            values: Values::new(arena, limits),
            sets: Sets::new(arena, limits),
            entities: Entities::new(arena, limits),
        }
    }

    /// Empties the ledger, ready for a session under `config`.
    pub fn reset(&mut self, config: SessionConfig, limits: Limits) {
        (self.config, self.limits) = (config, limits);
        self.roster.clear();
        self.values.rows.fill(Default::default());
        self.sets.rows.fill(Default::default());
        self.entities.rows.fill(Default::default());
    }
}

#[cfg(test)]
mod tests;
