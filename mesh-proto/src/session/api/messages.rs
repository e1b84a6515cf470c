//! Sending messages.

use serde::Serialize;

use crate::base::{Error, Limit, PeerId, SHORT_CUTS, Slot, SlotSet};
use crate::ledger::SetName;
use crate::link::{Channel, LinkId, Payload, Serialized};
use crate::ring::Gate;
use crate::session::Session;
use crate::session::addressing::{After, To};
use crate::session::game::Fence;
use crate::wire::encode_value;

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
        let to: To = to.into();
        record!(self, Send { to, channel, bytes });
        self.send_short(to, channel, bytes)
            .map_or_else(|| self.send_payload(to, channel, Payload::Bytes(bytes)), Ok)
    }

    /// A short cut for one receiver. `None` unless the message has been queued.
    #[inline(always)]
    fn send_short(&mut self, to: To, channel: Channel, bytes: &[u8]) -> Option<()> {
        (SHORT_CUTS && matches!(channel, Channel::Reliable(_)) && self.engine.state.gate().is_none())
            .then_some(())?;
        let mut seats = self.receivers(to, channel).ok()?;
        let link = self.link_of(seats.next().filter(|_| seats.is_empty())?)?;
        self.engine.router.send_short(self.engine.now(), link, channel, bytes)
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
        let to: To = to.into();
        record!(self, SendToEach { to, channel, bytes });
        let seats = self.receivers(to, channel)?;
        self.send_to_seats((to, SlotSet::EMPTY), channel, Payload::Bytes(bytes))?;
        for slot in seats {
            if self.send_to_seats((to, SlotSet::only(slot)), channel, Payload::Bytes(bytes)).is_err() {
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
        let to: To = to.into();
        #[cfg(feature = "record")]
        self.engine.router.plaintext.recorder.write_send_value((None, to, channel), value);
        self.send_payload(to, channel, Payload::Value(&Serialized(value)))
    }

    /// Queues a reliable message that each receiver only reads once it has been told of a write or a spawn, and of all
    /// that this peer had seen confirmed. It leaves at once, so it costs no time beyond the write's own.
    ///
    /// Later messages on its channel wait behind it. If the write fails, the message still arrives.
    ///
    /// # Errors
    /// As [`Self::send`]; [`Error::UnknownChannel`] also unless the channel is reliable and among the
    /// [`ordered_channels`](crate::Limits::ordered_channels); [`Error::UnknownEntity`];
    /// [`Error::OutOfRange`] for a write that was never made; [`Error::NoCapacity`].
    pub fn send_after(
        &mut self,
        after: impl Into<After>,
        to: impl Into<To>,
        channel: Channel,
        bytes: &[u8],
    ) -> Result<(), Error> {
        let after: After = after.into();
        let to: To = to.into();
        record!(self, SendAfter { after, to, channel, bytes });
        self.send_fenced(after, to, channel, Payload::Bytes(bytes))
    }

    /// The same, with any serde value.
    ///
    /// # Errors
    /// As [`Self::send_after`], or [`Error::Encoding`].
    pub fn send_value_after<T: Serialize + ?Sized>(
        &mut self,
        after: impl Into<After>,
        to: impl Into<To>,
        channel: Channel,
        value: &T,
    ) -> Result<(), Error> {
        let (after, to): (After, To) = (after.into(), to.into());
        #[cfg(feature = "record")]
        self.engine.router.plaintext.recorder.write_send_value((Some(after), to, channel), value);
        self.send_fenced(after, to, channel, Payload::Value(&Serialized(value)))
    }

    fn fence(&self, after: After) -> Result<Fence, Error> {
        let (consensus, proposals) = (self.consensus(), self.consensus().proposals());
        let write = match after {
            After::Write(write) if write >= proposals.next_id() => return Err(Error::OutOfRange),
            After::Write(write) => Some(write),
            After::Spawn(entity) => {
                self.row_of(entity).map(|_| self.spawning(entity))?.map(|(write, _)| write)
            }
        };
        let attempt = consensus.ledger().roster.seat(consensus.slot()).map_or(0, |seat| seat.attempt);
        Ok((attempt, write.and_then(|write| proposals.number(write)).unwrap_or(0), consensus.applied()))
    }

    fn send_fenced(
        &mut self,
        after: After,
        to: To,
        channel: Channel,
        payload: Payload<'_>,
    ) -> Result<(), Error> {
        let limits = &self.require_member()?.limits;
        limits.require(Limit::OrderedChannels)?;
        let lane = match channel {
            Channel::Reliable(number) | Channel::Urgent(number)
                if number < limits.ordered_channels.min(limits.channels) =>
            {
                (number, matches!(channel, Channel::Urgent(_)))
            }
            _ => return Err(Error::UnknownChannel),
        };
        let (seats, fence, members) =
            (self.receivers(to, channel)?, self.fence(after)?, &self.engine.state.membership.members);
        if self.has_queues(seats) {
            let (now, links) = (self.engine.now(), seats.filter_map(|slot| members.link(slot)));
            self.engine.router.channels.fence(
                now,
                &links,
                lane,
                (encode_value(&fence, &mut [0; 32])?, payload.len()?),
            )?;
        }
        self.send_to_seats((to, seats), channel, payload)
    }

    /// The longest message on a channel.
    pub fn max_message_bytes(&self, channel: Channel) -> usize {
        self.engine.router.channels.max_len(channel)
    }

    /// Has a shared medium open for a message, if those do not wait; and keeps one that is not for all out of broadcasts.
    #[inline(never)]
    fn prepare_medium(&mut self, to: To, seats: SlotSet) {
        let (state, router) = (&mut self.engine.state, &mut self.engine.router);
        state.gate_mut().into_iter().for_each(Gate::on_message);
        let links = seats.filter(|_| to != To::All).filter_map(|slot| state.membership.members.link(slot));
        links.for_each(|link| router.keep_private(link));
    }

    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn send_payload(&mut self, to: To, channel: Channel, payload: Payload<'_>) -> Result<(), Error> {
        self.send_to_seats((to, self.receivers(to, channel)?), channel, payload)
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn receivers(&self, to: To, channel: Channel) -> Result<SlotSet, Error> {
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

    /// A member's link. While we wait to be seated again none is held, and one may just have passed to another peer.
    /// With a seat that cannot be: timers run after each datagram, and hold again any link that it released.
    #[inline]
    pub(super) fn link_of(&self, slot: Slot) -> Option<LinkId> {
        let is_theirs = |&link: &LinkId| {
            self.consensus().is_seated()
                || self.engine.router.link(link).peer == self.consensus().ledger().roster.id(slot)
        };
        self.engine.state.membership.members.link(slot).filter(is_theirs)
    }

    fn has_queues(&self, mut seats: SlotSet) -> bool {
        seats.all(|slot| self.link_of(slot).is_some())
    }

    fn send_to_seats(
        &mut self,
        (to, seats): (To, SlotSet),
        channel: Channel,
        payload: Payload<'_>,
    ) -> Result<(), Error> {
        if self.engine.state.gate().is_some() {
            self.prepare_medium(to, seats);
        }
        let members = &self.engine.state.membership.members;
        if !self.has_queues(seats) {
            // Every link is taken for the moment, so this member has no queue yet.
            return Err(Error::Full);
        }
        let links = seats.filter_map(|slot| members.link(slot));
        self.engine.router.send(self.engine.now(), links, channel, payload)
    }
}
