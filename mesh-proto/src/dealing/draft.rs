//! The transaction that the game is putting together, and the state that it expects to meet.
//!
//! That state has our own unresolved writes in it, so that a run of transactions on one key does not conflict with
//! itself. Whatever is read becomes a condition, so a wrong guess costs a conflict and nothing else.

use crate::base::{Arena, Error, Limits, SessionTime, Table};
use crate::consensus::{Consensus, WriteId};
use crate::ledger::{EntityId, Op, Spawn, Step, Steps, Tenure};
use crate::motion::{Track, write_sample};
use crate::wire::encode;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Draft<'m> {
    bytes: Table<'m, u8>,
    len: usize,
    /// Writes before this one were under way at a conflict. They may be doomed, and must not doom those that follow.
    trusted_from: WriteId,
}

impl<'m> Draft<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<u8>::memory(limits.transaction_bytes as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Draft {
            bytes: arena.table(limits.transaction_bytes.into()),
            len: 0,
            trusted_from: WriteId::from_bits(0),
        }
    }

    pub fn steps(&self) -> Steps<'_> {
        Steps(&self.bytes[..self.len])
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn push(&mut self, limits: &Limits, step: &Step<'_>) -> Result<(), Error> {
        let max = usize::from(limits.transaction_bytes);
        let room = self.bytes.get_mut(self.len..max).unwrap_or_default();
        self.len += encode(step, room).ok_or(Error::TooLarge { max })?;
        Ok(())
    }

    /// Adds all of `steps`, or none.
    pub fn push_all(&mut self, limits: &Limits, steps: &[Step<'_>]) -> Result<(), Error> {
        let before = self.len;
        steps.iter().try_for_each(|step| self.push(limits, step)).inspect_err(|_| self.len = before)
    }

    /// Adds the `op` that makes a `spawn`, with its lock. One that may outlive its owner also says where it starts, if
    /// there is room for that.
    pub fn push_spawn(
        &mut self,
        limits: &Limits,
        op: Op<'_>,
        spawn: &Spawn<'_>,
        now: SessionTime,
    ) -> Result<(), Error> {
        match op {
            Op::Spawn { entity, .. } if spawn.locked => {
                self.push_all(limits, &[Step::Write(op), Step::Lock(entity, true)])
            }
            _ => self.push(limits, &Step::Write(op)),
        }?;
        if spawn.tenure != Tenure::Owner {
            let (sample, mut update) = (Track::first_sample(&spawn.motion, &spawn.tuning, now), [0; 64]);
            write_sample(&sample, now, &mut update)
                .map(|len| self.push(limits, &Step::Place(&update[..len])));
        }
        Ok(())
    }

    /// Proposes the steps, and then forgets them.
    pub fn propose(&mut self, consensus: &mut Consensus<'_>, quiet: bool) -> Result<WriteId, Error> {
        consensus.propose(&Op::Transact { quiet, steps: self.steps().0 }).inspect(|_| self.clear())
    }

    /// One of our writes has had no effect, and the next to be made will be `next`.
    pub fn on_failure(&mut self, write: WriteId, next: WriteId) {
        if write >= self.trusted_from {
            self.trusted_from = next;
        }
    }

    /// Whether the writes that were under way at the last conflict have all resolved.
    pub fn has_drained(&self, consensus: &Consensus<'_>) -> bool {
        consensus.proposals().first_unresolved() >= self.trusted_from
    }

    /// What `pick` makes of the last trusted write that it makes anything of.
    fn foreseen<'a, T>(&self, consensus: &'a Consensus<'_>, pick: impl Fn(Op<'a>) -> Option<T>) -> Option<T> {
        let mut trusted =
            consensus.proposals().iter().rev().take_while(|&(write, _)| write >= self.trusted_from);
        trusted.find_map(|(_, op)| pick(op).or_else(|| Steps::of(op).writes().filter_map(&pick).last()))
    }

    /// What this draft itself sets a key to, if it does.
    pub fn written(&self, key: &str) -> Option<Option<&[u8]>> {
        self.steps().writes().filter_map(|op| value_in(op, key)).last()
    }

    /// What a key will hold before this draft, unless another member writes it first.
    pub fn value_before<'a>(&self, consensus: &'a Consensus<'_>, key: &str) -> Option<&'a [u8]> {
        let confirmed = || consensus.ledger().values.get(key.as_bytes());
        self.foreseen(consensus, |op| value_in(op, key)).unwrap_or_else(confirmed)
    }

    /// Whether this draft itself spawns an entity or removes it, if it does either.
    pub fn spawned(&self, entity: EntityId) -> Option<bool> {
        self.steps().writes().filter_map(|op| existence_in(op, entity)).last()
    }

    pub fn exists_before(&self, consensus: &Consensus<'_>, entity: EntityId) -> bool {
        let confirmed = || consensus.ledger().entities.find(entity).is_some();
        self.foreseen(consensus, |op| existence_in(op, entity)).unwrap_or_else(confirmed)
    }
}

fn value_in<'a>(op: Op<'a>, wanted: &str) -> Option<Option<&'a [u8]>> {
    match op {
        Op::Set { key, value, .. } if key == wanted => Some(value),
        _ => None,
    }
}

fn existence_in(op: Op<'_>, wanted: EntityId) -> Option<bool> {
    match op {
        Op::Spawn { entity, .. } if entity == wanted => Some(true),
        Op::Despawn(entity) if entity == wanted => Some(false),
        _ => None,
    }
}
