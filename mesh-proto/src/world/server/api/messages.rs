//! Sending messages to clients.

use serde::Serialize;

use crate::base::Error;
use crate::ledger::EntityId;
use crate::link::{Channel, LinkId, Payload, Serialized};
#[cfg(feature = "cluster")]
use crate::world::server::cluster::Addressee;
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
    /// Queues a message for one client, which may be another server's.
    ///
    /// # Errors
    /// [`Error::Full`] while that client's queue is, which no other client can cause;
    /// [`Error::TooLarge`], [`Error::UnknownChannel`] or [`Error::UnknownPeer`].
    pub fn send(&mut self, client: ClientId, channel: Channel, bytes: &[u8]) -> Result<(), Error> {
        #[cfg(feature = "cluster")]
        if self.must_post_to(client) {
            return self.post_to(client, channel, bytes);
        }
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
        #[cfg(feature = "cluster")]
        if self.must_post_to(client) {
            let mut room = alloc::vec![0; self.max_message_bytes(channel)];
            return self.post_to(client, channel, crate::wire::encode_value(value, &mut room)?);
        }
        let link = self.link_of(client)?;
        self.engine.router.send_to(self.engine.now(), link, channel, Payload::Value(&Serialized(value)))
    }

    /// Queues a message for all of an audience that have room. Each whose queue is full is passed to
    /// `missed` instead, so that a client which stops reading holds up nobody else.
    ///
    /// It reaches the clients of other servers too. One of those that has no room is a `MessagesLost` event there.
    ///
    /// # Errors
    /// [`Error::TooLarge`], [`Error::UnknownChannel`], [`Error::UnknownGroup`] or
    /// [`Error::UnknownEntity`]; and with several servers, [`Error::Full`] while another is far behind.
    pub fn broadcast(
        &mut self,
        audience: Audience,
        channel: Channel,
        bytes: &[u8],
        mut missed: impl FnMut(ClientId),
    ) -> Result<(), Error> {
        #[cfg(feature = "cluster")]
        if self.engine.state.world.is_spread() {
            let to = match audience {
                Audience::All => Addressee::All,
                Audience::Group(group) => Addressee::Group(group),
                Audience::Viewers(entity) => Addressee::Viewers(entity),
            };
            return self.post_message((to, channel), bytes, &mut missed);
        }
        let row = match audience {
            Audience::All => 0,
            Audience::Group(group) => self.engine.state.world.groups.find(group)?,
            Audience::Viewers(entity) => self.row_of(entity)?,
        };
        matches!(audience, Audience::Viewers(_))
            .then(|| self.engine.state.world.greet(row, self.engine.router.ids().len()));
        let (now, state, router) = (self.engine.now(), &self.engine.state.world, &mut self.engine.router);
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
