//! The calls on a session that wait, or that involve the stack. The rest go through [`Mesh::with`].

use mesh_proto::{Address, Channel, Event, Session, To};

use crate::{Error, Mesh};

impl Mesh<'_, Session<'_>> {
    /// Starts to [join](Session::join) the session of the member at `address`.
    ///
    /// # Errors
    /// Those of [`Self::usable`] and of [`Session::join`].
    pub fn join(&self, address: impl Into<Address>, data: &[u8]) -> Result<(), Error> {
        let address = self.usable(address)?;
        Ok(self.with(|session| session.join(address, data))?)
    }

    /// Starts to [find or found](Session::gather) the session of `lobby` on the local network, among
    /// devices with the same port, or among those in range of the radio.
    ///
    /// # Errors
    /// Those of [`Self::local_network`] and of [`Session::gather`].
    pub fn gather(&self, lobby: &str) -> Result<(), Error> {
        let everyone = self.local_network()?;
        Ok(self.with(|session| session.gather(lobby, everyone))?)
    }

    /// As host: [opens a room](Session::open_room) at the rendezvous `server`.
    ///
    /// # Errors
    /// Those of [`Self::usable`] and of [`Session::open_room`].
    #[cfg(feature = "rendezvous")]
    pub fn open_room(&self, server: impl Into<Address>, code: &str) -> Result<mesh_proto::WriteId, Error> {
        let server = self.usable(server)?;
        Ok(self.with(|session| session.open_room(server, code))?)
    }

    /// Starts to [join](Session::join_room) the session that has the room `code` at `server`.
    ///
    /// # Errors
    /// Those of [`Self::usable`] and of [`Session::join_room`].
    #[cfg(feature = "rendezvous")]
    pub fn join_room(&self, server: impl Into<Address>, code: &str, data: &[u8]) -> Result<(), Error> {
        let server = self.usable(server)?;
        Ok(self.with(|session| session.join_room(server, code, data))?)
    }

    /// Waits for the next event. Each event goes to one task only.
    ///
    /// A `buffer` of [`Session::event_bytes`] holds any event.
    ///
    /// # Errors
    /// [`BufferTooSmall`](mesh_proto::Error::BufferTooSmall); the event stays queued.
    pub async fn next_event<'b>(&self, buffer: &'b mut [u8]) -> Result<Event<'b>, Error> {
        self.event(buffer, Session::poll_event).await
    }

    /// Waits until every receiver's queue has room, and [queues](Session::send) a message.
    ///
    /// A member that has fallen silent can hold up reliable messages until it is back or dropped.
    ///
    /// # Errors
    /// Those of [`Session::send`], apart from [`Full`](mesh_proto::Error::Full).
    pub async fn send(&self, to: impl Into<To>, channel: Channel, bytes: &[u8]) -> Result<(), Error> {
        let to = to.into();
        self.when_room(|session| session.send(to, channel, bytes)).await
    }

    /// [Leaves](Session::leave) the session, and waits until the driver has the last datagram.
    /// Once this has been polled, the session goes on leaving even if the wait is dropped.
    pub async fn leave(&self) {
        self.with(Session::leave);
        self.until(|session| session.is_idle().then_some(())).await;
        self.flush().await;
    }
}
