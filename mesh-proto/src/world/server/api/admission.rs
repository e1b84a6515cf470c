//! Clients coming and going.

use crate::base::{Error, Instant};
use crate::link::LinkId;
use crate::membership::JoinFailure;
use crate::route::PeerStats;
use crate::world::server::clients::Stage;
#[cfg(feature = "cluster")]
use crate::world::server::cluster::{Addressee, Deed};
use crate::world::{ClientId, WorldServer};

impl WorldServer<'_> {
    fn link_in(&self, client: ClientId, stage: Stage) -> Result<LinkId, Error> {
        let link = self.engine.router.find(client.peer());
        link.filter(|&link| self.engine.state.world.clients.get(link).stage == stage)
            .ok_or(Error::UnknownPeer)
    }

    pub(super) fn link_of(&self, client: ClientId) -> Result<LinkId, Error> {
        self.link_in(client, Stage::Member)
    }

    fn applicant(&self, client: ClientId, text: &[u8]) -> Result<LinkId, Error> {
        Error::check_len(text.len(), self.limits().profile_bytes.into())?;
        self.link_in(client, Stage::Screening { asked: true })
    }

    /// Admits a client that has [asked](crate::world::ServerEvent::JoinRequested). It gets `welcome` with its
    /// `Joined` event, and can at once be given a character, sent to and put in groups.
    ///
    /// # Errors
    /// [`Error::UnknownPeer`] if it is not waiting for an answer, which it does for up to 30 s;
    /// [`Error::TooLarge`] beyond `profile_bytes`; or [`Error::Full`] if the last seat has gone since
    /// it asked, in which case it is told so. [`Error::NotInSession`] if this is one of several servers, and has lost its lease.
    pub fn accept(&mut self, client: ClientId, welcome: &[u8]) -> Result<(), Error> {
        #[cfg(feature = "cluster")]
        if self.engine.state.world.is_spread() && self.shift().is_none() {
            return Err(Error::NotInSession);
        }
        let (link, now, state) =
            (self.applicant(client, welcome)?, self.engine.now(), &mut self.engine.state.world);
        state.clients.accept(now, link, welcome, &mut state.pacer)?;
        self.engine.router.hold(now, client.peer(), None, Instant::NEVER, false);
        #[cfg(feature = "cluster")]
        let _ = self.work(|shift, cx| shift.on_accepted(link, cx));
        Ok(())
    }

    /// Refuses a client that has asked. It gets `data` with its `JoinFailed` event.
    ///
    /// # Errors
    /// [`Error::UnknownPeer`] or [`Error::TooLarge`], as [`Self::accept`].
    pub fn reject(&mut self, client: ClientId, data: &[u8]) -> Result<(), Error> {
        let (link, now, state) =
            (self.applicant(client, data)?, self.engine.now(), &mut self.engine.state.world);
        state.clients.decide(now, link, Stage::Refused(JoinFailure::Rejected), data, &mut state.pacer);
        Ok(())
    }

    /// Removes a client, which gets `data` with its `Left` event. Messages that are still on their way
    /// may be lost. It may ask to join again.
    ///
    /// # Errors
    /// [`Error::UnknownPeer`], or [`Error::TooLarge`] beyond `profile_bytes`.
    pub fn kick(&mut self, client: ClientId, data: &[u8]) -> Result<(), Error> {
        Error::check_len(data.len(), self.limits().profile_bytes.into())?;
        #[cfg(feature = "cluster")]
        if self.is_distant(client) {
            return self.post(Addressee::client(client), Deed::Kick, data);
        }
        let (link, now) = (self.link_of(client)?, self.engine.now());
        self.engine.state.world.kick(now, link, data);
        Ok(())
    }

    /// Closes the world for good. Reliable messages first get up to 3 s to arrive, and then each client
    /// leaves with [`Closed`](crate::LeaveReason::Closed). Keep driving the server until it is [idle](Self::is_idle).
    ///
    /// One of several servers closes only itself. It hands everything to the others, for up to 25 s, and leaves the rest to its checkpoints.
    pub fn close(&mut self) {
        #[cfg(feature = "cluster")]
        if let Some(cluster) = &mut self.engine.state.cluster {
            return cluster.close();
        }
        let now = self.engine.now();
        self.engine.state.world.clients.close(now);
    }

    /// Whether no client has a link, not even one that is being screened or told that it is out. One of several servers must also
    /// have been closed, and have finished.
    pub fn is_idle(&self) -> bool {
        #[cfg(feature = "cluster")]
        if !matches!(
            self.cluster_state(),
            None | Some(crate::world::ClusterState::Closed | crate::world::ClusterState::Failed(_))
        ) {
            return false;
        }
        self.engine.state.world.clients.is_empty()
    }

    /// Every client that has been accepted or has arrived from another server, and is still here.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        let (clients, links) = (&self.engine.state.world.clients, self.engine.router.ids());
        links.filter(|&link| clients.is_member(link)).map(|link| clients.get(link).id)
    }

    /// The identity that a client or a joiner has proven. Its id stays with that identity until it has left. Which identity
    /// may have which id is for the game to check when it is asked.
    #[cfg(feature = "identity")]
    pub fn identity_of(&self, client: ClientId) -> Option<crate::base::PublicIdentity> {
        self.engine.router.identity_of(client.peer())
    }

    /// How the link to a client is doing.
    pub fn peer_stats(&self, client: ClientId) -> Option<PeerStats> {
        Some(self.engine.router.peer_stats(self.link_of(client).ok()?))
    }
}
