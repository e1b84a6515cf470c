//! Joining a world, and leaving it.

use crate::base::{Address, Error};
use crate::engine::Timer;
use crate::link::LinkId;
use crate::membership::CALL_CONTACT_FOR;
use crate::route::CallPurpose;
use crate::world::WorldClient;

impl WorldClient<'_> {
    pub(in crate::world::client) fn check_member(&self) -> Result<(), Error> {
        if self.engine.state.login.is_member() { Ok(()) } else { Err(Error::NotInSession) }
    }

    /// The link to our server, or to the one that is about to be.
    pub(in crate::world::client) fn server(&self) -> Option<LinkId> {
        let state = self.check_member().map(|()| &self.engine.state).ok()?;
        state.login.server().or(state.roaming.outbound(None))
    }

    /// Joins the world whose server is at `address`. The server's game sees `data`. This ends in
    /// [`Joined`](crate::world::ClientEvent::Joined) or [`JoinFailed`](crate::world::ClientEvent::JoinFailed).
    ///
    /// # Errors
    /// [`Error::AlreadyInSession`] unless the client is idle and its last ending has been read; or
    /// [`Error::TooLarge`] beyond `profile_bytes`.
    pub fn join(&mut self, address: impl Into<Address>, data: &[u8]) -> Result<(), Error> {
        if !self.is_idle() || self.engine.state.unreported.ending.is_some() {
            return Err(Error::AlreadyInSession);
        }
        Error::check_len(data.len(), self.limits().profile_bytes.into())?;
        self.engine.router.call(self.engine.now(), address.into(), CallPurpose::Contact, CALL_CONTACT_FOR)?;
        let (state, router) = (&mut self.engine.state, &mut self.engine.router);
        router.ids().for_each(|link| router.channels.clear_inbound(link));
        state.login.start(data);
        state.roaming = Default::default();
        state.contacts.forget_parted();
        state.timers.fire(Timer::Control);
        Ok(())
    }

    /// Has each later [`join`](Self::join) go only to a server of this identity. Any other is not sent the request, and the
    /// join fails with [`WrongIdentity`](crate::JoinFailure::WrongIdentity). `None` takes any server again.
    ///
    /// # Errors
    /// [`Error::NoCapacity`] if this client has no identity.
    #[cfg(feature = "identity")]
    pub fn insist_on(&mut self, server: Option<crate::base::PublicIdentity>) -> Result<(), Error> {
        self.limits().require(crate::base::Limit::Identities)?;
        self.engine.state.login.insist_on(server);
        Ok(())
    }

    /// The identity that the server has proven, while this client is in its world.
    #[cfg(feature = "identity")]
    pub fn server_identity(&self) -> Option<crate::base::PublicIdentity> {
        self.engine.router.identity_of(self.engine.router.link(self.server()?).peer?)
    }

    /// Leaves the world, or gives up joining it. Reliable messages first get up to 3 s to arrive. Keep
    /// driving the client until it is [idle](Self::is_idle) and sleeps.
    pub fn leave(&mut self) {
        let (now, state) = (self.engine.now(), &mut self.engine.state);
        state.login.leave(now);
        state.timers.fire(Timer::Control);
        self.engine.run_timers();
    }
}
