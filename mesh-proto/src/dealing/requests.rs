//! Requests for entities: those that we wait on, and those for ours that the game has been told of.

use crate::base::{Arena, Error, Limits, PeerId, SlotSet, Table};
use crate::consensus::{Consensus, WriteId};
use crate::ledger::{EntityId, Index, LockRow};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestNews {
    Asked(EntityId, PeerId),
    Declined(EntityId),
}

/// What the game has been told of one lock, as of the entry that last changed it.
#[derive(Clone, Copy, Debug, Default)]
struct Told {
    changed: Index,
    askers: SlotSet,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Requests<'m> {
    ours: Table<'m, Option<(EntityId, WriteId)>>,
    told: Table<'m, Told>,
}

impl<'m> Requests<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let locks = limits.locks as usize;
        Table::<Option<(EntityId, WriteId)>>::memory(locks) + Table::<Told>::memory(locks)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Requests { ours: arena.table(limits.locks.into()), told: arena.table(limits.locks.into()) }
    }

    /// Where to [`wait`](Self::wait) on a request: in the place of any earlier one for the same entity.
    pub fn place_for(&self, entity: EntityId) -> Result<usize, Error> {
        let earlier = self.ours.iter().position(|place| place.is_some_and(|(it, _)| it == entity));
        earlier.or_else(|| self.ours.iter().position(Option::is_none)).ok_or(Error::Full)
    }

    pub fn wait(&mut self, place: usize, entity: EntityId, write: WriteId) {
        self.ours[place] = Some((entity, write));
    }

    /// The ledger has been replaced, so its stamps no longer compare with ours.
    pub fn on_seated(&mut self) {
        self.told.fill(Told::default());
    }

    pub fn clear(&mut self) {
        self.ours.fill(None);
    }

    pub fn take_news(&mut self, consensus: &Consensus<'_>) -> Option<RequestNews> {
        let (ledger, me) = (consensus.ledger(), consensus.slot());
        let locks = &ledger.dealings.as_ref()?.locks;
        let is_ours =
            |entity| ledger.entities.find(entity).is_some_and(|row| ledger.entities.rows[row].owner == me);
        let has_ended = |&mut (entity, write): &mut (EntityId, WriteId)| {
            write < consensus.proposals().first_unresolved()
                && !locks.get(entity).is_some_and(|it| it.wanted_by.has(me))
        };
        let mut ended = self.ours.iter_mut().filter_map(|place| place.take_if(has_ended));
        if let Some((entity, _)) = ended.find(|&(entity, _)| !is_ours(entity)) {
            return Some(RequestNews::Declined(entity));
        }
        let mut wanted =
            locks.rows.iter().zip(self.told.iter_mut()).filter(|(row, _)| !row.wanted_by.is_empty());
        wanted.find_map(|(&LockRow { entity, wanted_by, changed }, told)| {
            // One that was declined may have asked again since, so after any change all are told anew.
            if told.changed != changed || !is_ours(entity?) {
                *told = Told { changed, askers: SlotSet::EMPTY };
            }
            let (entity, asker) = (entity.filter(|&it| is_ours(it))?, wanted_by.minus(told.askers).first()?);
            told.askers.set(asker, true);
            Some(RequestNews::Asked(entity, ledger.roster.id(asker)?))
        })
    }
}
