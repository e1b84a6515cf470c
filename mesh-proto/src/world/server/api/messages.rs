//! Sending messages to clients.

use serde::Serialize;

use crate::base::Error;
use crate::ledger::EntityId;
use crate::link::{Channel, LinkId, Payload, Serialized};
use crate::world::{ClientId, WorldServer};

/// Many clients at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Audience {
    /// Every client.
    All,
    /// The members of a group.
    Group(u32),
    /// Those that are shown an entity, its owner included. For one that has just been spawned, that is those to whom
    /// it is about to appear; under `custom_rule`, call [`review_near`](WorldServer::review_near) first.
    Viewers(EntityId),
}

impl WorldServer<'_> {
    /// Queues a message for one client.
    ///
    /// # Errors
    /// [`Error::Full`] while that client's queue is, which no other client can cause;
    /// [`Error::TooLarge`], [`Error::UnknownChannel`] or [`Error::UnknownPeer`].
    pub fn send(&mut self, client: ClientId, channel: Channel, bytes: &[u8]) -> Result<(), Error> {
        let link = self.link_of(client)?;
        self.engine.router.send_to(self.engine.now(), link, channel, Payload::Bytes(bytes))
    }

    /// Sends any serde value, in postcard's encoding. The client reads it with [`decode`](crate::decode).
    ///
    /// # Errors
    /// As [`Self::send`], or [`Error::Encoding`].
    pub fn send_value<T: Serialize + ?Sized>(
        &mut self,
        client: ClientId,
        channel: Channel,
        value: &T,
    ) -> Result<(), Error> {
        let link = self.link_of(client)?;
        self.engine.router.send_to(self.engine.now(), link, channel, Payload::Value(&Serialized(value)))
    }

    /// Queues a message for all of an audience that have room. Each whose queue is full is passed to
    /// `missed` instead, so that a client which stops reading holds up nobody else.
    ///
    /// # Errors
    /// [`Error::TooLarge`], [`Error::UnknownChannel`], [`Error::UnknownGroup`] or
    /// [`Error::UnknownEntity`].
    pub fn broadcast(
        &mut self,
        audience: Audience,
        channel: Channel,
        bytes: &[u8],
        mut missed: impl FnMut(ClientId),
    ) -> Result<(), Error> {
        let row = match audience {
            Audience::All => 0,
            Audience::Group(group) => self.engine.state.groups.find(group)?,
            Audience::Viewers(entity) => self.row_of(entity)?,
        };
        let state = &mut self.engine.state;
        if matches!(audience, Audience::Viewers(_))
            && !state.config.custom_rule
            && state.entities.take_freshness(row)
        {
            state.introduce(row, self.engine.router.ids().len(), None);
        }
        let (now, state, router) = (self.engine.now(), &self.engine.state, &mut self.engine.router);
        let links: &mut dyn Iterator<Item = LinkId> = match audience {
            Audience::All => &mut router.ids().filter(|&link| state.clients.is_member(link)),
            Audience::Group(_) => &mut state.groups.members(row),
            Audience::Viewers(_) => {
                &mut state.views.by_entity().iter(row).map(|view| state.views.viewer(view))
            }
        };
        router.send_to_each(now, links, channel, bytes, &mut |peer| missed(ClientId::of(peer)))
    }

    /// The longest message on a channel.
    pub fn max_message_bytes(&self, channel: Channel) -> usize {
        self.engine.router.channels.max_len(channel)
    }
}
