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

    /// Starts to [find or found](Session::gather) the session of `room` on the local network, among
    /// devices with the same port.
    ///
    /// # Errors
    /// Those of [`Self::broadcast`] and of [`Session::gather`].
    pub fn gather(&self, room: &str) -> Result<(), Error> {
        let broadcast = self.broadcast()?;
        Ok(self.with(|session| session.gather(room, broadcast))?)
    }

    /// Waits for the next event. Each event goes to one task only.
    ///
    /// A `buffer` of [`Session::event_bytes`] holds any event.
    ///
    /// # Errors
    /// [`BufferTooSmall`](mesh_proto::Error::BufferTooSmall); the event stays queued.
    pub async fn next_event<'b>(&self, buffer: &'b mut [u8]) -> Result<Event<'b>, Error> {
        // `buffer` can be lent for `'b` only once, so the wait does without it: an event either needs
        // no buffer, or is refused and stays queued.
        match self.until(|session| session.poll_event(&mut []).transpose()).await {
            Ok(event) => Ok(event),
            Err(refusal) => Ok(self.with(|session| session.poll_event(buffer))?.ok_or(refusal)?),
        }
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
