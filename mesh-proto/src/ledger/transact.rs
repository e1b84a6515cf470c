//! Applying a transaction: all of its steps, or none (G12).
//!
//! Each step is first judged against the state before the transaction, and then all are carried out with no further
//! conditions. So what one step removes makes no room for another, and a step whose entity an earlier one removed
//! does nothing.

use super::commands::{Commands, Queue};
use super::locks::{LockRow, Locks};
use super::{Condition, EntityId, EntityRow, Index, Ledger, Op, Outcome, Step, Steps, Tenure, Ticket};
use super::{Dealings, Linked, Touched};
use crate::base::{Arena, Gated, Limits, SessionTime, Slot, Table};

/// How many free rows a transaction needs.
#[derive(Default)]
struct Needs {
    keys: usize,
    entities: usize,
    locks: usize,
}

impl<'m> Ledger<'m> {
    pub const fn dealings_memory(limits: &Limits) -> usize {
        Table::<Dealings<'m>>::memory(1) + Commands::memory(limits) + Locks::memory(limits)
    }

    /// Only a program that calls this has the code for transactions.
    pub fn add_dealings(&mut self, arena: &mut Arena<'m>) {
        let (commands, locks) = (Commands::new(arena, &self.capacity), Locks::new(arena, &self.capacity));
        let linked = Linked {
            transact: |ledger, index, by, steps, touched| ledger.transact(index, by, steps, touched),
            review: |ledger, index, seated| ledger.review(index, seated),
        };
        self.dealings = Gated::new(arena, Dealings { commands, locks, linked });
    }

    /// Follows a change of the entities or of the roster, in which a member may have been `seated` afresh.
    fn review(&mut self, index: Index, seated: Option<Slot>) {
        let Some(dealings) = &mut self.dealings else { return };
        let stayed = seated.map_or(self.roster.taken, |slot| self.roster.taken.without(slot));
        dealings.locks.review(index, &self.entities, stayed);
        for (slot, queue) in (0..).map(Slot).zip(dealings.commands.queues.iter_mut()) {
            *queue = if stayed.has(slot) { *queue } else { Queue::default() };
        }
    }

    fn transact(
        &mut self,
        index: Index,
        by: Slot,
        steps: Steps<'_>,
        touched: &mut Touched,
    ) -> Option<Outcome> {
        let (mut needs, mut rest) = (Needs::default(), steps);
        while !rest.0.is_empty() {
            let earlier = Steps(&steps.0[..steps.0.len() - rest.0.len()]);
            self.judge(by, rest.next()?, earlier, &mut needs)?;
        }
        let free_keys = (0..self.limits.keys.into()).filter(|&row| self.values.key(row).is_empty());
        let free_entities =
            self.entities.rows.iter().take(self.limits.entities.into()).filter(|row| row.id.is_none());
        if free_keys.take(needs.keys).count() < needs.keys
            || free_entities.take(needs.entities).count() < needs.entities
            || (needs.locks > 0 && self.dealings.as_ref()?.locks.free(&self.limits) < needs.locks)
        {
            return Some(Outcome::Full);
        }
        for step in steps {
            let mut its = Touched::Nothing;
            self.carry_out(index, by, step, &mut its);
            *touched = touched.and(its);
        }
        Some(Outcome::Confirmed)
    }

    /// An entity as the ledger has it, or as one of the `earlier` steps spawns it.
    fn subject(&self, by: Slot, id: EntityId, earlier: Steps<'_>) -> Option<EntityRow> {
        self.entities.find(id).map(|row| self.entities.rows[row]).or_else(|| {
            earlier.writes().find_map(|op| match op {
                Op::Spawn { entity, tenure, .. } if entity == id => {
                    Some(EntityRow { id: Some(id), owner: by, tenure, ..EntityRow::default() })
                }
                _ => None,
            })
        })
    }

    /// `None` for a conflict.
    fn judge(&self, by: Slot, step: Step<'_>, earlier: Steps<'_>, needs: &mut Needs) -> Option<()> {
        let (limits, commands) = (&self.limits, &self.dealings.as_ref()?.commands);
        let subject = |id| self.subject(by, id, earlier);
        let ours = |id| subject(id).filter(|row| row.owner == by || self.roster.host == by);
        let holds = match step {
            Step::Write(Op::Set { key, value, condition }) => {
                needs.keys += usize::from(value.is_some() && self.values.get(key.as_bytes()).is_none());
                self.values.allows(limits, key, value, condition)
            }
            Step::Write(Op::Spawn { entity, tuning, data, .. }) => {
                needs.entities += 1;
                data.len() <= limits.spawn_bytes.into() && tuning.check().is_ok() && subject(entity).is_none()
            }
            Step::Write(Op::Despawn(entity)) | Step::Decline(entity, _) => ours(entity).is_some(),
            Step::Write(Op::Give { entity, to }) => {
                ours(entity)?.tenure != Tenure::Host && self.roster.slot(to).is_some()
            }
            Step::Write(Op::Claim { entity, granted }) => {
                subject(entity).is_some_and(|row| row.granted == granted && row.tenure != Tenure::Host)
                    && !self.is_locked(entity)
            }
            Step::Write(_) => false,
            Step::Place(_) => true,
            Step::Expect { key, condition } => self.values.allows(limits, key, None, condition),
            Step::Exists(entity, exists) => self.entities.find(entity).is_some() == exists,
            Step::Lock(entity, locked) => {
                needs.locks += usize::from(locked && !self.is_locked(entity));
                ours(entity).is_some()
            }
            Step::Request(entity) => subject(entity)?.tenure != Tenure::Host,
            Step::Command(text) => {
                earlier.0.is_empty()
                    && text.len() <= limits.command_bytes.into()
                    && commands.has_room(limits, by)
            }
            Step::Resolve(ticket, answer) => {
                let is_only = !{ earlier }.any(|step| matches!(step, Step::Resolve(..)));
                let Queue { sent, resolved } = self.queue_of(ticket)?;
                is_only
                    && by == self.roster.host
                    && answer.len() <= limits.command_bytes.into()
                    && (resolved, true) == (ticket.number, resolved < sent)
            }
        };
        holds.then_some(())
    }

    /// The queue that a ticket is from, unless its sender has lost that seat.
    pub fn queue_of(&self, Ticket { slot, admitted, .. }: Ticket) -> Option<Queue> {
        self.roster.seat(slot).filter(|seat| seat.admitted == admitted)?;
        Some(self.dealings.as_ref()?.commands.queue(slot))
    }

    fn carry_out(&mut self, index: Index, by: Slot, step: Step<'_>, touched: &mut Touched) -> Option<()> {
        let is_locked =
            matches!(step, Step::Lock(entity, _) | Step::Request(entity) if self.is_locked(entity));
        let Dealings { commands, locks, .. } = &mut **self.dealings.as_mut()?;
        match step {
            Step::Write(Op::Set { key, value, .. }) => {
                self.values.set(index, &self.limits, key, value, Condition::Always);
            }
            Step::Write(Op::Despawn(entity)) => {
                *self.entity(entity, touched)? = EntityRow { granted: index, ..EntityRow::default() };
            }
            Step::Write(Op::Give { entity, to }) => {
                self.grant(index, entity, self.roster.slot(to)?, touched)?
            }
            Step::Write(Op::Claim { entity, .. }) => self.grant(index, entity, by, touched)?,
            Step::Write(spawn) => _ = self.write(index, by, SessionTime::ZERO, spawn, touched),
            Step::Expect { .. } | Step::Exists(..) | Step::Place(_) => {}
            Step::Lock(entity, true) if !is_locked => {
                self.entities.find(entity)?;
                locks.edit(index, None, |row| row.entity = Some(entity));
            }
            Step::Lock(_, true) => {}
            Step::Lock(entity, false) => locks.edit(index, Some(entity), |row| *row = LockRow::default()),
            Step::Request(entity) if self.entities.rows[self.entities.find(entity)?].owner == by => {}
            Step::Request(entity) if is_locked => {
                locks.edit(index, Some(entity), |row| row.wanted_by.set(by, true))
            }
            Step::Request(entity) => self.grant(index, entity, by, touched)?,
            Step::Decline(entity, member) => {
                let slot = self.roster.slot(member)?;
                locks.edit(index, Some(entity), |row| row.wanted_by.set(slot, false));
            }
            Step::Command(text) => commands.advance(index, &self.limits, by, text, false),
            Step::Resolve(ticket, answer) => commands.advance(index, &self.limits, ticket.slot, answer, true),
        }
        Some(())
    }

    fn grant(&mut self, index: Index, entity: EntityId, to: Slot, touched: &mut Touched) -> Option<()> {
        self.entity(entity, touched).map(|row| (row.owner, row.granted) = (to, index))
    }
}
