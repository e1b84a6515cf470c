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
    /// [`Error::Full`] while any receiver's queue is; [`Error::TooLarge`], [`Error::UnknownChannel`],
    /// [`Error::UnknownPeer`], [`Error::UnknownGroup`], [`Error::NoHost`] or [`Error::NotInSession`].
    pub fn send(&mut self, to: impl Into<To>, channel: Channel, bytes: &[u8]) -> Result<(), Error> {
        self.send_payload(to.into(), channel, Payload::Bytes(bytes))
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
        let (ledger, members) = (self.require_member()?, &self.engine.state.membership.members);
        let mut seats = match to {
            To::All => ledger.roster.taken,
            To::Member(member) => SlotSet::only(self.seat_of_other(member)?),
            To::Host => SlotSet::only(self.seat_of_other(self.host().ok_or(Error::NoHost)?)?),
            To::Group(group) => ledger.sets.get(SetName::Group(group)).ok_or(Error::UnknownGroup)?.members,
        };
        if matches!(channel, Channel::Unreliable | Channel::Latest(_)) {
            seats = seats.and(self.consensus().responsive());
        }
        let seats = seats.and(self.consensus().others());
        if !seats.minus(members.linked()).is_empty() {
            // Every link is taken for the moment, so this member has no queue yet.
            return Err(Error::Full);
        }
        let links = seats.filter_map(|slot| members.link(slot));
        self.engine.router.send(self.engine.now(), links, channel, payload)
    }
}
