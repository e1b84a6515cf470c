//! Sending messages.

use serde::Serialize;

use crate::base::{Error, PeerId, SlotSet};
use crate::ledger::SetName;
use crate::link::{Channel, Payload, Serialized};
use crate::session::Session;

/// Who gets a message. The sender never does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum To {
    /// Every other member.
    All,
    /// One other member.
    Member(PeerId),
    /// The host, which must be another member.
    Host,
    /// The other members of a group. The sender need not be in it.
    Group(u32),
}

impl From<PeerId> for To {
    fn from(member: PeerId) -> To {
        To::Member(member)
    }
}

impl Session<'_> {
    /// Queues a message for all of its receivers, or for none.
    ///
    /// Reliable messages wait for an unresponsive member until it is back or dropped; unreliable
    /// ones pass it by.
    ///
    /// # Errors
    /// [`Error::Full`] while any receiver's queue is, for which see [`Self::send_to_each`];
    /// [`Error::TooLarge`], [`Error::UnknownChannel`],
    /// [`Error::UnknownPeer`], [`Error::UnknownGroup`], [`Error::NoHost`] or [`Error::NotInSession`].
    pub fn send(&mut self, to: impl Into<To>, channel: Channel, bytes: &[u8]) -> Result<(), Error> {
        self.send_payload(to.into(), channel, Payload::Bytes(bytes))
    }

    /// Queues a message for each receiver that has room for it, and names the others to `missed`. So one
    /// member that has crashed, and whose queue has filled, does not keep a message from the rest.
    ///
    /// # Errors
    /// As [`Self::send`], but never [`Error::Full`].
    pub fn send_to_each(
        &mut self,
        to: impl Into<To>,
        channel: Channel,
        bytes: &[u8],
        mut missed: impl FnMut(PeerId),
    ) -> Result<(), Error> {
        let seats = self.receivers(to.into(), channel)?;
        self.send_to_seats(SlotSet::EMPTY, channel, Payload::Bytes(bytes))?;
        for slot in seats {
            if self.send_to_seats(SlotSet::only(slot), channel, Payload::Bytes(bytes)).is_err() {
                self.consensus().ledger().roster.id(slot).into_iter().for_each(&mut missed);
            }
        }
        Ok(())
    }

    /// Sends any serde value, in postcard's encoding. The receiver reads it with
    /// [`decode`](crate::decode).
    ///
    /// # Errors
    /// As [`Self::send`], or [`Error::Encoding`].
    pub fn send_value<T: Serialize + ?Sized>(
        &mut self,
        to: impl Into<To>,
        channel: Channel,
        value: &T,
    ) -> Result<(), Error> {
        self.send_payload(to.into(), channel, Payload::Value(&Serialized(value)))
    }

    /// The longest message on a channel.
    pub fn max_message_bytes(&self, channel: Channel) -> usize {
        self.engine.router.channels.max_len(channel)
    }

    fn send_payload(&mut self, to: To, channel: Channel, payload: Payload<'_>) -> Result<(), Error> {
        self.send_to_seats(self.receivers(to, channel)?, channel, payload)
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn receivers(&self, to: To, channel: Channel) -> Result<SlotSet, Error> {
        let ledger = self.require_member()?;
        let mut seats = match to {
            To::All => ledger.roster.taken,
            To::Member(member) => SlotSet::only(self.seat_of_other(member)?),
            To::Host => SlotSet::only(self.seat_of_other(self.host().ok_or(Error::NoHost)?)?),
            To::Group(group) => ledger.sets.get(SetName::Group(group)).ok_or(Error::UnknownGroup)?.members,
        };
        if matches!(channel, Channel::Unreliable | Channel::Latest(_)) {
            seats = seats.and(self.consensus().responsive());
        }
        Ok(seats.and(self.consensus().others()))
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn send_to_seats(&mut self, seats: SlotSet, channel: Channel, payload: Payload<'_>) -> Result<(), Error> {
        let members = &self.engine.state.membership.members;
        if !seats.minus(members.linked()).is_empty() {
            // Every link is taken for the moment, so this member has no queue yet.
            return Err(Error::Full);
        }
        let links = seats.filter_map(|slot| members.link(slot));
        self.engine.router.send(self.engine.now(), links, channel, payload)
    }
}
