//! Being one of several servers.

use core::time::Duration;

use crate::base::{Address, Error};
use crate::ledger::EntityId;
use crate::link::{Channel, Payload};
use crate::world::server::cluster::{Addressee, Cx, Deed, Shift, Traveller};
use crate::world::server::whole::Whole;
use crate::world::store::{Reply, Request, Ticket};
use crate::world::{ClientId, ClusterState, ClusterStats, WorldEntity, WorldServer};

const MEMO_BYTES: usize = 4096;

impl WorldServer<'_> {
    pub(super) fn shift(&self) -> Option<&Shift> {
        self.engine.state.cluster.as_ref()?.shift(self.engine.state.world.schedule.wall)
    }

    /// `NotInSession` unless this is one of several servers, and serves.
    pub(super) fn work<T>(
        &mut self,
        work: impl FnOnce(&mut Shift, &mut Cx<'_, '_, '_>) -> T,
    ) -> Result<T, Error> {
        let (now, router, Whole { world, cluster }) =
            (self.engine.now(), &mut self.engine.router, &mut self.engine.state);
        cluster.as_mut().and_then(|it| it.work((now, world, router), work)).ok_or(Error::NotInSession)
    }

    /// Whether another server has this client.
    pub(super) fn is_distant(&self, client: ClientId) -> bool {
        self.shift().is_some_and(|it| it.distant_groups(client).is_some())
    }

    pub(super) fn post(&mut self, to: Addressee, deed: Deed, bytes: &[u8]) -> Result<(), Error> {
        self.work(|shift, cx| shift.post((to, deed), bytes, None, cx))?
    }

    pub(super) fn post_message(
        &mut self,
        (to, channel): (Addressee, Channel),
        bytes: &[u8],
        missed: &mut dyn FnMut(ClientId),
    ) -> Result<(), Error> {
        self.engine.router.send(self.engine.now(), None.into_iter(), channel, Payload::Bytes(bytes))?;
        self.work(|shift, cx| shift.post((to, Deed::Send(channel)), bytes, Some(missed), cx))?
    }

    /// Whether a message for a client must be posted: it is another server's, or earlier posts wait for it.
    pub(super) fn must_post_to(&self, client: ClientId) -> bool {
        self.shift().is_some_and(|it| it.is_behind(client, &self.engine.state.world))
            || self.is_distant(client)
    }

    pub(super) fn post_to(&mut self, client: ClientId, channel: Channel, bytes: &[u8]) -> Result<(), Error> {
        let mut outcome = Ok(());
        self.post_message((Addressee::client(client), channel), bytes, &mut |_| outcome = Err(Error::Full))?;
        outcome
    }

    /// Starts a server that has [`cluster`](crate::world::ServerSettings::cluster) settings. From now on, an adapter carries
    /// [`Self::poll_store`] to the store and its replies to [`Self::on_store`]. The `mesh-cluster` crate does all of that for etcd.
    ///
    /// Other servers reach this one at `address`, and clients at `public_address`. `unix_time` is the time since 1970, which is only
    /// used if no other server can tell the world's.
    ///
    /// # Errors
    /// [`Error::NotInSession`] without such settings, or [`Error::AlreadyInSession`].
    #[doc(hidden)]
    pub fn join_cluster(
        &mut self,
        address: impl Into<Address>,
        public_address: impl Into<Address>,
        unix_time: Duration,
    ) -> Result<(), Error> {
        let state = &mut self.engine.state;
        state.cluster.as_mut().ok_or(Error::NotInSession)?.join(
            [address.into(), public_address.into()],
            unix_time,
            state.world.schedule.wall,
        )
    }

    /// The next thing for the store to do. Take them all after each round of polls, and after each reply.
    #[doc(hidden)]
    pub fn poll_store(&mut self) -> Option<(Ticket, Request)> {
        self.engine.state.cluster.as_mut()?.take_request()
    }

    /// Takes the outcome of a request, at the time of the last [`Machine`](crate::Machine) call. Poll the server afterwards.
    #[doc(hidden)]
    pub fn on_store(&mut self, ticket: Ticket, reply: Reply) {
        let (now, router, Whole { world, cluster }) =
            (self.engine.now(), &mut self.engine.router, &mut self.engine.state);
        if let Some(cluster) = cluster {
            cluster.on_reply((now, world, router), ticket, reply);
        }
    }

    /// Where this server stands; `None` if it is the only one of its world.
    pub fn cluster_state(&self) -> Option<ClusterState> {
        let state = &self.engine.state;
        state.cluster.as_ref().map(|it| match it.state() {
            ClusterState::Serving if it.has_lapsed(state.world.schedule.wall) => ClusterState::Suspended,
            standing => standing,
        })
    }

    /// Its share of the world, and what it has done; `None` if it is the only server.
    pub fn cluster_stats(&self) -> Option<ClusterStats> {
        Some(self.engine.state.cluster.as_ref()?.stats(&self.engine.state.world))
    }

    /// Whether this server holds the zone that a place is in. No other does at the same time, so it is the one to run what belongs
    /// to the place, such as a spawner. A zone is only held while something is in it. The only server of a world holds all.
    pub fn holds(&self, place: [f32; 3]) -> bool {
        !self.engine.state.world.is_spread() || self.shift().is_some_and(|it| it.holds(place))
    }

    /// The clients of the other servers, as they last said.
    pub fn distant_clients(&self) -> impl Iterator<Item = ClientId> {
        self.shift().into_iter().flat_map(Shift::distant_clients)
    }

    /// The entities of other servers that are near this one's clients, or in their groups. They can be read like any other, and
    /// calls that would change them give [`Error::NotOwner`]: [`tell`](Self::tell) their server instead.
    pub fn copies(&self) -> impl Iterator<Item = WorldEntity<'_>> {
        let tracks = self.engine.state.world.entities.tracks();
        (0..tracks.len()).filter(|&row| !tracks[row].is_kept()).filter_map(|row| self.entity_in(row))
    }

    /// Has the game of whichever server keeps an entity get [`Told`](crate::world::ServerEvent::Told), once and in order. It is lost if
    /// the entity is despawned first, or if a server dies.
    ///
    /// # Errors
    /// [`Error::TooLarge`] beyond `message_bytes`; [`Error::Full`] while another server is far behind; or [`Error::NotInSession`]
    /// unless this is one of several servers, and serves. [`Self::cluster_state`] says which it is not.
    pub fn tell(&mut self, entity: EntityId, bytes: &[u8]) -> Result<(), Error> {
        Error::check_len(bytes.len(), self.limits().message_bytes.into())?;
        self.post(Addressee::One(Traveller::Entity(entity)), Deed::Tell, bytes)
    }

    fn set_memo(&mut self, who: Traveller, bytes: &[u8]) -> Result<(), Error> {
        Error::check_len(bytes.len(), MEMO_BYTES)?;
        self.work(|shift, _| shift.set_memo(who, bytes))
    }

    /// Keeps up to 4,096 bytes with a client of this server's. They go with it to any other, are in its checkpoint, and are never sent to a client.
    ///
    /// # Errors
    /// [`Error::UnknownPeer`], [`Error::TooLarge`], or [`Error::NotInSession`] as for [`Self::tell`].
    pub fn set_client_memo(&mut self, client: ClientId, bytes: &[u8]) -> Result<(), Error> {
        self.link_of(client).and_then(|_| self.set_memo(Traveller::Client(client), bytes))
    }

    /// What was last kept with a client of this server's.
    pub fn client_memo(&self, client: ClientId) -> Option<&[u8]> {
        self.link_of(client).ok().and(self.shift()).map(|it| it.memo(Traveller::Client(client)))
    }

    /// As [`Self::set_client_memo`], for an entity.
    ///
    /// # Errors
    /// [`Error::UnknownEntity`], [`Error::NotOwner`], [`Error::TooLarge`], or [`Error::NotInSession`] as for [`Self::tell`].
    pub fn set_entity_memo(&mut self, entity: EntityId, bytes: &[u8]) -> Result<(), Error> {
        self.kept_row(entity).and_then(|_| self.set_memo(Traveller::Entity(entity), bytes))
    }

    /// What was last kept with an entity of this server's.
    pub fn entity_memo(&self, entity: EntityId) -> Option<&[u8]> {
        self.kept_row(entity).ok().and(self.shift()).map(|it| it.memo(Traveller::Entity(entity)))
    }
}
