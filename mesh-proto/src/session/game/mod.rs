//! The owners that only a session with some capacity of level 2 has.
//!
//! The rest of the session reaches them only through [`Hooks`], whose table is only named in [`Game::new`]. So a program
//! without the feature `game` does without their code, as well as their memory.

mod fences;
mod hooks;
mod news;
mod wiring;

pub(super) use fences::Fence;
pub(super) use hooks::{Hooks, News, Scene};

use crate::base::{Arena, Error, Limits, Table};
use crate::blob::Transfers;
use crate::consensus::{Consensus, WriteId};
use crate::dealing::{Draft, Offers, Requests, SentCommands};
use crate::ledger::{Ledger, Step};
use crate::replication::Spreader;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Game<'m> {
    pub spreader: Spreader<'m>,
    pub draft: Draft<'m>,
    pub offers: Offers<'m>,
    pub sent: SentCommands,
    pub requests: Requests<'m>,
    pub transfers: Transfers<'m>,
    as_hooks: for<'a, 'g> fn(&'a Game<'g>) -> &'a dyn Hooks,
    as_hooks_mut: for<'a, 'g> fn(&'a mut Game<'g>) -> &'a mut dyn Hooks,
}

impl<'m> Game<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Game<'m>>::memory(1)
            + Ledger::dealings_memory(limits)
            + Spreader::memory(limits)
            + Draft::memory(limits)
            + Offers::memory(limits)
            + Requests::memory(limits)
            + Transfers::memory(limits)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Game {
            spreader: Spreader::new(arena, limits),
            draft: Draft::new(arena, limits),
            offers: Offers::new(arena, limits),
            sent: SentCommands::default(),
            requests: Requests::new(arena, limits),
            transfers: Transfers::new(arena, limits),
            as_hooks: |game| game,
            as_hooks_mut: |game| game,
        }
    }

    pub fn hooks(&self) -> &dyn Hooks {
        (self.as_hooks)(self)
    }

    pub fn hooks_mut(&mut self) -> &mut dyn Hooks {
        (self.as_hooks_mut)(self)
    }

    /// Proposes steps that the game gets no `WriteId` for.
    pub fn propose_quietly(
        &mut self,
        consensus: &mut Consensus<'_>,
        steps: &[Step<'_>],
    ) -> Result<WriteId, Error> {
        self.draft.clear();
        let pushed = self.draft.push_all(&consensus.ledger().limits, steps);
        pushed.and_then(|()| self.draft.propose(consensus, true)).inspect_err(|_| self.draft.clear())
    }
}
