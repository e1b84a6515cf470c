//! Sending messages to the server and to groups.

use serde::Serialize;

use crate::base::Error;
use crate::link::{Channel, Payload, Serialized};
use crate::world::client::contacts::Contact;
use crate::world::{ClientId, WorldClient};

impl WorldClient<'_> {
    /// Queues a message for the server.
    ///
    /// # Errors
    /// [`Error::Full`], [`Error::TooLarge`], [`Error::UnknownChannel`] or [`Error::NotInSession`].
    pub fn send(&mut self, channel: Channel, bytes: &[u8]) -> Result<(), Error> {
        self.send_payload(channel, Payload::Bytes(bytes))
    }

    fn send_payload(&mut self, channel: Channel, payload: Payload<'_>) -> Result<(), Error> {
        self.engine.run_timers();
        let (now, state) = (self.check_member().map(|()| self.engine.now())?, &self.engine.state);
        let link = state.roaming.outbound(state.login.server());
        // While there is no server, what can never be sent is still refused as such.
        link.is_none()
            .then(|| self.engine.router.send(now, None.into_iter(), channel, payload))
            .transpose()?;
        self.engine.router.send_to(now, link.ok_or(Error::Full)?, channel, payload)
    }

    /// Sends the server any serde value, in postcard's encoding, to be read with [`decode`](crate::decode).
    ///
    /// # Errors
    /// As [`Self::send`], or [`Error::Encoding`].
    pub fn send_value<T: Serialize + ?Sized>(&mut self, channel: Channel, value: &T) -> Result<(), Error> {
        self.send_payload(channel, Payload::Value(&Serialized(value)))
    }

    /// Queues a message for a client that shares a group with this one. It goes directly if the two can
    /// reach each other, and otherwise through the server, in order either way.
    ///
    /// # Errors
    /// As [`Self::send`], or [`Error::UnknownPeer`].
    pub fn send_to(&mut self, client: ClientId, channel: Channel, bytes: &[u8]) -> Result<(), Error> {
        self.engine.run_timers();
        self.check_member()?;
        let contact = self.engine.state.contacts.find(client.peer()).filter(|contact| contact.is_mate());
        let link = contact.ok_or(Error::UnknownPeer)?.link.ok_or(Error::Full)?;
        self.engine.router.send_to(self.engine.now(), link, channel, Payload::Bytes(bytes))
    }

    /// Does [`Self::send_to`] for each other member of a group. Each whose queue is full is passed to
    /// `missed` instead, so that a member which stops reading holds up nobody else.
    ///
    /// # Errors
    /// [`Error::UnknownGroup`] unless this client is in it; [`Error::TooLarge`],
    /// [`Error::UnknownChannel`] or [`Error::NotInSession`].
    pub fn send_to_group(
        &mut self,
        group: u32,
        channel: Channel,
        bytes: &[u8],
        mut missed: impl FnMut(ClientId),
    ) -> Result<(), Error> {
        self.engine.run_timers();
        self.check_member()?;
        let (now, state) = (self.engine.now(), &self.engine.state);
        if !state.contacts.groups().contains(&group) {
            return Err(Error::UnknownGroup);
        }
        let members = state.contacts.iter().filter(|contact| contact.groups.contains(&group));
        let (mut links, mut missed) =
            (members.clone().filter_map(|it| it.link), |peer| missed(ClientId::of(peer)));
        self.engine.router.send_to_each(now, &mut links, channel, bytes, &mut missed)?;
        members.filter(|contact| contact.link.is_none()).filter_map(Contact::id).for_each(missed);
        Ok(())
    }

    /// The longest message on a channel.
    pub fn max_message_bytes(&self, channel: Channel) -> usize {
        self.engine.router.channels.max_len(channel)
    }

    /// The groups that this client is in.
    pub fn groups(&self) -> impl Iterator<Item = u32> {
        self.engine.state.contacts.groups().iter().copied()
    }

    /// A group's members, this client first, if it is one of them.
    pub fn group(&self, group: u32) -> Option<impl Iterator<Item = ClientId>> {
        let state = &self.engine.state;
        let others =
            state.contacts.iter().filter(move |it| it.groups.contains(&group)).filter_map(Contact::id);
        state
            .contacts
            .groups()
            .contains(&group)
            .then(|| core::iter::once(self.id()).chain(others.map(ClientId::of)))
    }
}
