//! Transactions, and the commands that the host resolves with them.

use core::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::{Error, Limit, PeerId};
use crate::consensus::{Consensus, WriteId};
use crate::dealing::{CommandId, Draft};
use crate::engine::Timer;
use crate::ledger::{Condition, EntityId, Op, Spawn, Step, Ticket, Touched};
use crate::session::Session;
use crate::wire::{LONGEST_VALUE, decode_value, encode_value};

/// Several changes that take effect together or not at all (G12). [`Session::transaction`] starts one.
///
/// It only takes effect if all that it has read still holds when its turn comes, and otherwise ends in
/// [`Outcome::Conflict`](crate::Outcome::Conflict). It ends in [`Outcome::Full`](crate::Outcome::Full) unless there is room for all that it adds, not counting what it
/// removes. Dropping it abandons it.
///
/// Each call adds a step, or else is refused and adds none. All can give [`Error::TooLarge`] once the steps pass
/// [`Limits::transaction_bytes`](crate::Limits::transaction_bytes).
///
/// ```
/// # use mesh_proto::*;
/// # fn buy(session: &mut Session<'_>) -> Result<(), Error> {
/// let mut deal = session.transaction()?;
/// let coins: u32 = deal.get_value("coins")?.unwrap_or(0);
/// if coins >= 10 {
///     deal.set_value("coins", &(coins - 10))?;
///     deal.spawn(Spawn::new(Motion::at_2d([4.0, 2.0])).data(b"sword"))?;
///     deal.commit()?;
/// }
/// # Ok(()) }
/// ```
#[must_use = "it is abandoned unless it is committed"]
pub struct Transaction<'s, 'm> {
    session: &'s mut Session<'m>,
}

impl<'m> Session<'m> {
    /// Starts a [`Transaction`].
    ///
    /// # Errors
    /// [`Error::NoCapacity`] or [`Error::NotInSession`].
    pub fn transaction(&mut self) -> Result<Transaction<'_, 'm>, Error> {
        record!(self, Transaction);
        self.require_game(Limit::TransactionBytes)?;
        self.abandon_draft();
        Ok(Transaction { session: self })
    }

    fn abandon_draft(&mut self) {
        let Ok((game, entities, consensus)) = self.require_game(Limit::TransactionBytes) else { return };
        let mut has_spawn = false;
        for op in game.draft.steps().writes() {
            if let Op::Spawn { entity, .. } = op {
                entities.on_spawn_resolved(entity);
                has_spawn = true;
            }
        }
        game.draft.clear();
        has_spawn.then(|| game.hooks_mut().on_change((entities, consensus), Touched::Entities));
    }

    /// Sends a command to whoever is host, which may be this peer: "buy this", "I hit that".
    ///
    /// The host's game gets each member's commands in order, as
    /// [`Event::CommandReceived`](crate::Event::CommandReceived). Through any change of host a command takes effect
    /// once, and ends in [`Event::CommandAnswered`](crate::Event::CommandAnswered); or in `CommandLost`, if this member
    /// loses its seat first (G12).
    ///
    /// # Errors
    /// [`Error::Full`] while too many commands or writes have not ended; [`Error::TooLarge`], [`Error::NoCapacity`] or
    /// [`Error::NotInSession`].
    pub fn command(&mut self, bytes: &[u8]) -> Result<CommandId, Error> {
        record!(self, Command { bytes });
        let (game, _, consensus) = self.require_game(Limit::Commands)?;
        Error::check_len(bytes.len(), consensus.ledger().limits.command_bytes.into())?;
        game.sent.check_room(&consensus.ledger().limits)?;
        game.propose_quietly(consensus, &[Step::Command(bytes)])?;
        let command = game.sent.on_sent(consensus.slot());
        self.engine.state.timers.fire(Timer::Control);
        Ok(command)
    }

    /// Sends any serde value as a command, in postcard's encoding.
    ///
    /// # Errors
    /// As [`Self::command`], or [`Error::Encoding`].
    pub fn command_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<CommandId, Error> {
        self.require_game(Limit::Commands)?;
        self.command(encode_value(value, &mut [0; LONGEST_VALUE][..self.limits().command_bytes.into()])?)
    }
}

impl<'m> Transaction<'_, 'm> {
    /// The session, for what need not hold until the transaction's turn: poses, components and members.
    pub fn session(&self) -> &Session<'m> {
        self.session
    }

    fn draft(&self) -> Result<(&Draft<'m>, &Consensus<'m>), Error> {
        Ok((&self.session.game().ok_or(Error::NotInSession)?.draft, self.session.consensus()))
    }

    /// Goes on with the transaction that is open.
    #[cfg(all(feature = "record", feature = "alloc"))]
    pub(in crate::session) fn resume<'s>(session: &'s mut Session<'m>) -> Transaction<'s, 'm> {
        Transaction { session }
    }

    pub(in crate::session) fn decline(&mut self, entity: EntityId, member: PeerId) -> Result<(), Error> {
        record_step!(self, Decline { entity, member });
        self.push(&Step::Decline(entity, member))
    }

    fn push(&mut self, step: &Step<'_>) -> Result<(), Error> {
        let (game, _, consensus) = self.session.require_game(Limit::TransactionBytes)?;
        game.draft.push(&consensus.ledger().limits, step)
    }

    /// Reads a key, and makes the transaction depend on that.
    ///
    /// It sees this transaction's own writes, and this peer's earlier ones that are not confirmed yet. So a run of
    /// transactions on one key does not conflict with itself.
    pub fn get(&mut self, key: &str) -> Result<Option<&[u8]>, Error> {
        record_step!(self, Get { key });
        self.session.check_value(key, None)?;
        let (draft, consensus) = self.draft()?;
        if draft.written(key).is_none() {
            self.push(&Step::Expect {
                key,
                condition: Condition::expecting(draft.value_before(consensus, key)),
            })?;
        }
        let (draft, consensus) = self.draft()?;
        Ok(draft.written(key).unwrap_or_else(|| draft.value_before(consensus, key)))
    }

    /// The same, as a serde value. It is [`Error::Encoding`] if the key does not hold exactly one of this type.
    pub fn get_value<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, Error> {
        self.get(key)?.map(decode_value).transpose()
    }

    /// Makes the transaction depend on a key's holding `value` just before it; `None` is for an absent key.
    pub fn expect(&mut self, key: &str, value: Option<&[u8]>) -> Result<(), Error> {
        record_step!(self, Expect { key, value });
        self.session.check_value(key, None)?;
        self.push(&Step::Expect { key, condition: Condition::expecting(value) })
    }

    fn write(&mut self, key: &str, value: Option<&[u8]>) -> Result<(), Error> {
        self.session.check_value(key, value)?;
        self.push(&Step::Write(Op::Set { key, value, condition: Condition::Always }))
    }

    /// Sets a key.
    pub fn set(&mut self, key: &str, value: &[u8]) -> Result<(), Error> {
        record_step!(self, Set { key, value });
        self.write(key, Some(value))
    }

    /// Sets a key to any serde value, in postcard's encoding.
    pub fn set_value<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Result<(), Error> {
        self.set(
            key,
            encode_value(value, &mut [0; LONGEST_VALUE][..self.session.limits().value_bytes.into()])?,
        )
    }

    /// Removes a key.
    pub fn remove(&mut self, key: &str) -> Result<(), Error> {
        record_step!(self, Remove { key });
        self.write(key, None)
    }

    /// Whether an entity exists, as [`Self::get`] reads a key.
    pub fn exists(&mut self, entity: EntityId) -> Result<bool, Error> {
        let (draft, consensus) = self.draft()?;
        let (own, before) = (draft.spawned(entity), draft.exists_before(consensus, entity));
        own.map_or_else(|| self.expect_entity(entity, before).map(|()| before), Ok)
    }

    /// Makes the transaction depend on whether an entity `exists` just before it.
    pub fn expect_entity(&mut self, entity: EntityId, exists: bool) -> Result<(), Error> {
        record_step!(self, ExpectEntity { entity, exists });
        self.push(&Step::Exists(entity, exists))
    }

    /// Spawns an entity, as [`Session::spawn`] does. Later steps may use its id. If the transaction fails, the entity
    /// vanishes with no event of its own.
    pub fn spawn(&mut self, spawn: Spawn<'_>) -> Result<EntityId, Error> {
        record_step!(self, Spawn { spawn });
        let time = self.session.time();
        self.session.spawn_through(&spawn, &mut |game, consensus, op| {
            game.ok_or(Error::NotInSession)?.draft.push_spawn(&consensus.ledger().limits, op, &spawn, time)
        })
    }

    /// Removes an entity, as its owner or as host. The transaction conflicts if it is gone by then.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), Error> {
        record_step!(self, Despawn { entity });
        self.session.controlled_row(entity)?;
        self.push(&Step::Write(Op::Despawn(entity)))
    }

    /// Gives an entity to any member, as its owner or as host. The transaction conflicts if either is gone by then, or
    /// if the entity belongs to the host role.
    pub fn give(&mut self, entity: EntityId, to: PeerId) -> Result<(), Error> {
        record_step!(self, Give { entity, to });
        self.session.controlled_row(entity)?;
        self.session.seat_of(to)?;
        self.push(&Step::Write(Op::Give { entity, to }))
    }

    /// Takes an entity, as [`Session::claim`] does.
    pub fn claim(&mut self, entity: EntityId) -> Result<(), Error> {
        record_step!(self, Claim { entity });
        self.push(&Step::Write(self.session.claim_of(entity)?))
    }

    /// Locks an entity or unlocks it, as [`Session::set_locked`] does.
    pub fn set_locked(&mut self, entity: EntityId, locked: bool) -> Result<(), Error> {
        record_step!(self, SetLocked { entity, locked });
        self.session.limits().require(Limit::Locks)?;
        self.session.controlled_row(entity)?;
        self.push(&Step::Lock(entity, locked))
    }

    /// Proposes the transaction, which ends in [`Event::WriteResolved`](crate::Event::WriteResolved). It is
    /// [`Error::Full`], and abandoned, while too many writes are unresolved or unread.
    pub fn commit(self) -> Result<WriteId, Error> {
        record_step!(self, Commit);
        self.propose()
    }

    fn propose(self) -> Result<WriteId, Error> {
        let (game, _, consensus) = self.session.require_game(Limit::TransactionBytes)?;
        let write = game.draft.propose(consensus, false)?;
        self.session.engine.state.timers.fire(Timer::Control);
        Ok(write)
    }

    /// Commits the transaction as the effect of a command, whose sender gets `answer` if it is confirmed. If it is not,
    /// the command is offered again. Resolve each sender's commands in the order in which they came.
    ///
    /// It is [`Error::UnknownCommand`] if the command has been resolved or its sender has left, and
    /// [`Error::NotHost`] if the role has moved on. Neither needs anything done.
    pub fn resolve(mut self, ticket: Ticket, answer: &[u8]) -> Result<WriteId, Error> {
        record_step!(self, Resolve { ticket, answer });
        self.session.require_host()?;
        let ledger = self.session.require_member()?;
        Error::check_len(answer.len(), ledger.limits.command_bytes.into())?;
        ledger
            .queue_of(ticket)
            .filter(|queue| queue.resolved <= ticket.number)
            .ok_or(Error::UnknownCommand)?;
        self.push(&Step::Resolve(ticket, answer))?;
        self.propose()
    }

    /// The same, with any serde value as the answer.
    pub fn resolve_value<T: Serialize + ?Sized>(self, ticket: Ticket, answer: &T) -> Result<WriteId, Error> {
        let room = &mut [0; LONGEST_VALUE][..self.session.limits().command_bytes.into()];
        self.resolve(ticket, encode_value(answer, room)?)
    }
}

impl Drop for Transaction<'_, '_> {
    fn drop(&mut self) {
        record_step!(self, Drop);
        self.session.abandon_draft();
    }
}

impl fmt::Debug for Transaction<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").finish_non_exhaustive()
    }
}
