//! The calls on a world's client that wait, or that involve the stack. The rest go through [`Mesh::with`].

use mesh_proto::world::{ClientEvent, WorldClient};
use mesh_proto::{Address, Channel};

use crate::{Error, Mesh};

impl Mesh<'_, WorldClient<'_>> {
    /// Starts to [join](WorldClient::join) the world whose server is at `address`.
    ///
    /// # Errors
    /// Those of [`Self::usable`] and of [`WorldClient::join`].
    pub fn join(&self, address: impl Into<Address>, data: &[u8]) -> Result<(), Error> {
        let address = self.usable(address)?;
        Ok(self.with(|client| client.join(address, data))?)
    }

    /// Waits for the next event. Each event goes to one task only.
    ///
    /// A `buffer` of [`WorldClient::event_bytes`] holds any event.
    ///
    /// # Errors
    /// [`BufferTooSmall`](mesh_proto::Error::BufferTooSmall); the event stays queued.
    pub async fn next_event<'b>(&self, buffer: &'b mut [u8]) -> Result<ClientEvent<'b>, Error> {
        self.event(buffer, WorldClient::poll_event).await
    }

    /// Waits for room, and [queues](WorldClient::send) a message for the server.
    ///
    /// # Errors
    /// Those of [`WorldClient::send`], apart from [`Full`](mesh_proto::Error::Full).
    pub async fn send(&self, channel: Channel, bytes: &[u8]) -> Result<(), Error> {
        self.when_room(|client| client.send(channel, bytes)).await
    }

    /// [Leaves](WorldClient::leave) the world, and waits until the driver has the last datagram.
    /// Once this has been polled, the client goes on leaving even if the wait is dropped.
    pub async fn leave(&self) {
        self.with(WorldClient::leave);
        self.until(|client| client.is_idle().then_some(())).await;
        self.flush().await;
    }
}
