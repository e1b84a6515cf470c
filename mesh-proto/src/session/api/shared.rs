//! The shared table, ready barriers and groups.
//!
//! Each change is a *write*: it returns at once, takes effect on every member in one agreed order,
//! and ends in `Event::WriteResolved`. Getters show only what is confirmed.

use serde::{Deserialize, Serialize};

use crate::base::{Error, PeerId, SessionTime};
use crate::consensus::WriteId;
use crate::ledger::{Condition, GroupChange, Op, SetName};
use crate::session::Session;
use crate::wire::{LONGEST_VALUE, decode_value, encode_value};

impl Session<'_> {
    pub(super) fn check_value(&self, key: &str, value: Option<&[u8]>) -> Result<(), Error> {
        self.require_member()?;
        if key.is_empty() {
            return Err(Error::OutOfRange);
        }
        Error::check_len(key.len(), self.limits().key_bytes.into())?;
        Error::check_len(value.map_or(0, <[u8]>::len), self.limits().value_bytes.into())
    }

    fn write_value(
        &mut self,
        key: &str,
        value: Option<&[u8]>,
        condition: Condition,
    ) -> Result<WriteId, Error> {
        self.check_value(key, value)?;
        self.propose(&Op::Set { key, value, condition })
    }

    /// Sets a key in the shared table. Like every write it takes effect on all members in one agreed
    /// order, and ends in [`Event::WriteResolved`](crate::Event::WriteResolved).
    ///
    /// # Errors
    /// [`Error::Full`] while too many writes are unresolved or unread; [`Error::TooLarge`];
    /// [`Error::OutOfRange`] for an empty key; [`Error::NotInSession`].
    pub fn set(&mut self, key: &str, value: &[u8]) -> Result<WriteId, Error> {
        record!(self, Set { key, value });
        self.write_value(key, Some(value), Condition::Always)
    }

    /// Sets a key to any serde value, in postcard's encoding.
    ///
    /// # Errors
    /// As [`Self::set`], or [`Error::Encoding`].
    pub fn set_value<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Result<WriteId, Error> {
        self.set(key, encode_value(value, &mut [0; LONGEST_VALUE][..self.limits().value_bytes.into()])?)
    }

    /// Sets or removes a key only if, when its turn comes, the key holds `expected` (`None`: it is
    /// absent). Of several members that try the same, exactly one is confirmed and the rest conflict.
    ///
    /// # Errors
    /// As [`Self::set`].
    pub fn set_if(
        &mut self,
        key: &str,
        expected: Option<&[u8]>,
        value: Option<&[u8]>,
    ) -> Result<WriteId, Error> {
        record!(self, SetIf { key, expected, value });
        self.write_value(key, value, Condition::expecting(expected))
    }

    /// Removes a key from the shared table.
    ///
    /// # Errors
    /// As [`Self::set`].
    pub fn remove(&mut self, key: &str) -> Result<WriteId, Error> {
        record!(self, Remove { key });
        self.write_value(key, None, Condition::Always)
    }

    /// A key's confirmed value.
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.ledger()?.values.get(key.as_bytes())
    }

    /// The same, as a serde value.
    ///
    /// # Errors
    /// [`Error::Encoding`] if the key does not hold exactly one value of this type.
    pub fn get_value<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Result<Option<T>, Error> {
        self.get(key).map(decode_value).transpose()
    }

    /// Every key with its confirmed value, in an order that is the same on all members.
    pub fn values(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.ledger().into_iter().flat_map(|ledger| ledger.values.iter())
    }

    /// Says whether this member is ready at a barrier. When all members are, each gets one
    /// [`Event::AllReady`](crate::Event::AllReady), and the barrier has passed for good: use a new
    /// number for the next. A member that leaves does not block it.
    ///
    /// # Errors
    /// [`Error::Full`] or [`Error::NotInSession`].
    pub fn set_ready(&mut self, barrier: u32, ready: bool) -> Result<WriteId, Error> {
        record!(self, SetReady { barrier, ready });
        self.propose(&Op::Ready { barrier, ready })
    }

    fn members_of(&self, name: SetName) -> Option<impl Iterator<Item = PeerId>> {
        let ledger = self.ledger()?;
        Some(ledger.sets.get(name)?.members.filter_map(|slot| ledger.roster.id(slot)))
    }

    /// The members that are ready at a barrier.
    pub fn ready_members(&self, barrier: u32) -> impl Iterator<Item = PeerId> {
        self.members_of(SetName::Barrier(barrier)).into_iter().flatten()
    }

    /// When a barrier passed. The oldest is forgotten when its place is needed.
    pub fn all_ready_at(&self, barrier: u32) -> Option<SessionTime> {
        self.ledger()?.sets.get(SetName::Barrier(barrier))?.passed
    }

    /// Creates an empty group under a number of the game's choosing. It conflicts if that exists.
    ///
    /// # Errors
    /// [`Error::Full`] or [`Error::NotInSession`].
    pub fn create_group(&mut self, group: u32) -> Result<WriteId, Error> {
        record!(self, CreateGroup { group });
        self.propose(&Op::Group { group, change: GroupChange::Create })
    }

    /// Deletes a group. It conflicts if there is none.
    ///
    /// # Errors
    /// As [`Self::create_group`].
    pub fn delete_group(&mut self, group: u32) -> Result<WriteId, Error> {
        record!(self, DeleteGroup { group });
        self.propose(&Op::Group { group, change: GroupChange::Delete })
    }

    /// Adds a member to a group, which it leaves when it leaves the session. This may directly
    /// follow [`Self::create_group`], and conflicts if either is gone when its turn comes.
    ///
    /// # Errors
    /// As [`Self::create_group`], or [`Error::UnknownPeer`].
    pub fn add_to_group(&mut self, group: u32, member: PeerId) -> Result<WriteId, Error> {
        record!(self, AddToGroup { group, member });
        self.seat_of(member)?;
        self.propose(&Op::Group { group, change: GroupChange::Add(member) })
    }

    /// Takes a member out of a group.
    ///
    /// # Errors
    /// As [`Self::add_to_group`].
    pub fn remove_from_group(&mut self, group: u32, member: PeerId) -> Result<WriteId, Error> {
        record!(self, RemoveFromGroup { group, member });
        self.seat_of(member)?;
        self.propose(&Op::Group { group, change: GroupChange::Remove(member) })
    }

    /// A group's members, if it exists.
    pub fn group(&self, group: u32) -> Option<impl Iterator<Item = PeerId>> {
        self.members_of(SetName::Group(group))
    }
}
