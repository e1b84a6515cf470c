//! The agreed state. It changes only through [`Ledger::apply`], which is a pure function of the
//! state and the entry, so members that apply the same entries hold the same state.
//!
//! Every row is stamped with the entry that last changed it. That lets events be derived from the
//! state, in log order, however far behind the game's reading is.

mod apply;
mod commands;
mod config;
mod entities;
mod entry;
mod locks;
mod outcome;
mod position;
mod register;
mod roster;
mod sets;
mod snapshot;
mod spawn;
mod step;
mod transact;
mod values;

use commands::{Commands, Queue};
#[cfg(feature = "rendezvous")]
pub(crate) use config::RoomId;
pub(crate) use config::{Booking, Rank, SessionConfig};
pub use config::{OnSplit, Rules, SessionId};
pub(crate) use entities::{Entities, EntityRow};
pub use entities::{EntityId, Tenure};
pub(crate) use entry::{Entry, GroupChange, Op};
pub(crate) use locks::{LockRow, Locks};
pub use outcome::Outcome;
pub(crate) use outcome::Touched;
pub(crate) use position::{BranchId, Index, Term};
pub use register::Standing;
pub(crate) use register::{Register, StandingRow};
pub(crate) use roster::{Admission, Departure, Roster, Seat};
pub use roster::{HostPreference, LeaveReason};
pub(crate) use sets::{SetName, Sets};
pub(crate) use snapshot::Image;
pub use spawn::Spawn;
pub use step::Ticket;
pub(crate) use step::{Step, Steps};
pub(crate) use values::{Condition, Values};

use crate::base::{Arena, Gated, Limits, PeerId, PublicIdentity, Slot, WithGame, WithStrangers};
use crate::wire::Level;

/// What only transactions change.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Dealings<'m> {
    pub commands: Commands<'m>,
    pub locks: Locks<'m>,
    linked: Linked,
}

/// The code for transactions is only reached through these, so that the linker can leave it out.
#[derive(Clone, Copy)]
struct Linked {
    transact: fn(&mut Ledger<'_>, Index, Slot, Steps<'_>, &mut Touched) -> Option<Outcome>,
    review: fn(&mut Ledger<'_>, Index, Option<Slot>),
}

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
    /// `None` unless this peer has some capacity for an action game.
    pub dealings: Option<Gated<'m, Dealings<'m>, WithGame>>,
    register: Option<Gated<'m, Register<'m>, WithStrangers>>,
}

impl<'m> Ledger<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Roster::memory(limits)
            + Values::memory(limits)
            + Sets::memory(limits)
            + Entities::memory(limits)
            + Register::memory(limits)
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
            dealings: None,
            register: Register::is_needed(limits)
                .then(|| Register::new(arena, limits))
                .and_then(|it| Gated::new(arena, it)),
        }
    }

    /// The level that every member must speak.
    pub fn level(&self) -> Level {
        if self.config.rules.branch_after.is_some() || self.limits.has_level_two() {
            Level::TWO
        } else {
            Level::ONE
        }
    }

    /// `None` unless the session has identities or may be listed.
    #[inline(always)]
    pub fn register(&self) -> Option<&Register<'m>> {
        self.register.as_deref().filter(|_| Register::is_needed(&self.limits))
    }

    #[inline(always)]
    fn register_mut(&mut self) -> Option<&mut Register<'m>> {
        self.register.as_deref_mut().filter(|_| Register::is_needed(&self.capacity))
    }

    pub fn standing(&self, identity: &PublicIdentity) -> Option<Standing> {
        self.register()?.standing(identity)
    }

    pub fn is_invite_only(&self) -> bool {
        self.register().is_some_and(|it| it.is_invite_only)
    }

    /// The identity of the member in a seat. It leads the data with which that was accepted.
    pub fn identity(&self, slot: Slot) -> Option<PublicIdentity> {
        (self.capacity.has_identities() && self.roster.taken.has(slot)).then_some(())?;
        PublicIdentity::leading(self.roster.welcomes.get(slot.index()))
    }

    /// Whether the peer that has proven an identity has a seat, or is remembered to have lost one only by silence.
    pub fn is_or_may_return(&self, id: PeerId, identity: PublicIdentity) -> bool {
        let dropped = self.register().into_iter().flat_map(|register| register.dropped.iter());
        self.roster.slot(id).is_some()
            || dropped.zip(self.roster.departures()).any(|(it, left)| left.id == id && *it == Some(identity))
    }

    /// What the host's game accepted the member in a seat with.
    pub fn welcome(&self, slot: Slot) -> &[u8] {
        self.roster.welcomes.get(slot.index()).get(self.capacity.identity_len()..).unwrap_or_default()
    }

    /// The spawn that would make the entity in `row` anew, if its data is within `spawn_bytes`.
    pub fn spawn_of(&self, row: usize, spawn_bytes: u16) -> Option<Op<'_>> {
        let (EntityRow { id, tenure, tuning, .. }, data) =
            (self.entities.rows[row], self.entities.data.get(row));
        id.filter(|_| data.len() <= spawn_bytes.into()).map(|entity| Op::Spawn {
            entity,
            tenure,
            tuning,
            data,
        })
    }

    pub fn is_locked(&self, entity: EntityId) -> bool {
        self.dealings.as_ref().is_some_and(|dealings| dealings.locks.get(entity).is_some())
    }

    /// Empties the ledger, ready for a session under `config`.
    pub fn reset(&mut self, config: SessionConfig, limits: Limits) {
        (self.config, self.limits) = (config, limits);
        self.roster.clear();
        self.register_mut().into_iter().for_each(Register::clear);
        self.values.rows.fill(Default::default());
        self.sets.rows.fill(Default::default());
        self.entities.rows.fill(Default::default());
        if let Some(dealings) = &mut self.dealings {
            dealings.commands.queues.fill(Default::default());
            dealings.commands.changed.fill(Index::ZERO);
            dealings.locks.rows.fill(Default::default());
        }
    }
}

#[cfg(test)]
mod tests;
