//! The game's side, for any machine.

use core::net::SocketAddr;

use embassy_net::Stack;
use mesh_proto::{Address, Machine, Session};

use crate::shared::Shared;
use crate::{Error, address};

/// The game's handle on a machine. Copy it into any task on the [`Runner`](crate::Runner)'s executor.
///
/// Every wait is cancel-safe: one that is dropped before it ends has taken nothing and sent nothing.
/// Up to eight tasks can wait at once. More still work, but keep the executor awake.
pub struct Mesh<'d, M = Session<'static>> {
    pub(crate) shared: &'d Shared<M>,
    pub(crate) network: Network<'d>,
}

/// What a handle needs to know in order to check an address, or to name everyone.
#[derive(Clone, Copy)]
pub(crate) enum Network<'d> {
    Ip { stack: Stack<'d>, port: u16 },
    Radio { broadcast: Address },
}

impl<M> Clone for Mesh<'_, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for Mesh<'_, M> {}

format_by_name!("Mesh", impl[M] Mesh<'_, M>);

impl<M: Machine> Mesh<'_, M> {
    /// Lends out the machine, with its time moved to now. The runner then sends whatever `call` has
    /// left to send.
    ///
    /// # Panics
    /// If `call` reaches for the same machine through a handle. The same goes for the other closures
    /// that a handle takes.
    pub fn with<R>(&self, call: impl FnOnce(&mut M) -> R) -> R {
        self.shared.call(call)
    }

    /// Tries `attempt` now and whenever the machine may have changed, until it gives a value. An
    /// attempt that gives none should change nothing, since the runner is not told of it.
    ///
    /// ```
    /// # async fn lobby(mesh: mesh_embassy::Mesh<'_>) {
    /// let host = mesh.until(|session| session.host()).await;
    /// # }
    /// ```
    pub async fn until<R>(&self, attempt: impl FnMut(&mut M) -> Option<R>) -> R {
        self.shared.call_until(attempt).await
    }

    /// Makes a call as soon as the machine has room for it.
    ///
    /// Room for writes is made by reading their events, so some other task must be doing that.
    ///
    /// ```
    /// # async fn score(mesh: mesh_embassy::Mesh<'_>) -> Result<(), mesh_embassy::Error> {
    /// let write = mesh.when_room(|session| session.set("score", &[3])).await?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// Those of `call`, apart from [`Full`](mesh_proto::Error::Full).
    pub async fn when_room<R>(
        &self,
        mut call: impl FnMut(&mut M) -> Result<R, mesh_proto::Error>,
    ) -> Result<R, Error> {
        self.until(|machine| match call(machine) {
            Err(mesh_proto::Error::Full) => None,
            outcome => Some(outcome.map_err(Error::Machine)),
        })
        .await
    }

    /// Waits for the next event that `poll` gives.
    pub(crate) async fn event<'b, E>(
        &self,
        buffer: &'b mut [u8],
        poll: impl Fn(&mut M, &'b mut [u8]) -> Result<Option<E>, mesh_proto::Error>,
    ) -> Result<E, Error> {
        // `buffer` can be lent for `'b` only once, so the wait does without it: an event either needs
        // no buffer, or is refused and stays queued.
        match self.until(|machine| poll(machine, &mut []).transpose()).await {
            Ok(event) => Ok(event),
            Err(refusal) => Ok(self.with(|machine| poll(machine, buffer))?.ok_or(refusal)?),
        }
    }

    /// Waits until the machine has nothing to send for now, and the driver has all that it did send.
    /// That says nothing of what has arrived.
    pub async fn flush(&self) {
        self.shared.asleep().await;
    }

    /// Returns `address` if the radio, or the stack as it is configured now, can send there. The runner
    /// drops a datagram for any other without a word, so check an address before giving it to the machine.
    ///
    /// # Errors
    /// [`Error::NotAnIpAddress`], [`Error::NoPort`], [`Error::FamilyDisabled`],
    /// [`Error::NoLocalAddress`] or [`Error::NoGateway`]; over a radio, [`Error::NotARadioAddress`].
    pub fn usable(&self, address: impl Into<Address>) -> Result<Address, Error> {
        let address = address.into();
        match self.network {
            Network::Ip { stack, .. } => {
                address::check_route(stack, address::to_endpoint(address)?.addr.into())?
            }
            Network::Radio { broadcast } => {
                if address.as_opaque().map(<[u8]>::len) != broadcast.as_opaque().map(<[u8]>::len) {
                    return Err(Error::NotARadioAddress);
                }
            }
        }
        Ok(address)
    }

    /// This port on every device of the local network: by IPv4 broadcast if the stack has an IPv4
    /// address, and otherwise by IPv6 multicast to all nodes. Over a radio, its broadcast address.
    ///
    /// # Errors
    /// [`Error::NoLocalAddress`].
    pub fn local_network(&self) -> Result<Address, Error> {
        match self.network {
            Network::Ip { stack, port } => Ok(SocketAddr::new(address::everyone(stack)?, port).into()),
            Network::Radio { broadcast } => Ok(broadcast),
        }
    }
}
