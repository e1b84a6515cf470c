//! The state of a mapping, which its thread writes and the game and the driver read.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Condvar, Mutex};

use crate::sync::lock;

/// How a [`PortMapping`](crate::PortMapping) stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MappingState {
    /// The router has yet to answer for the first time.
    Pending,
    /// The router forwards this address to the peer.
    Mapped(SocketAddr),
    /// No router answers. It may have UPnP turned off.
    NoRouter,
    /// The router will not forward a port, or has no outside address.
    Refused,
    /// The router's outside address is this private or carrier-grade one, so another router is in the way and no
    /// port is asked for. Others need a room, or IPv6, to reach this peer.
    NotPublic(IpAddr),
}

pub(super) struct Shared {
    pub state: Mutex<MappingState>,
    pub changed: Condvar,
}

impl Shared {
    fn address(&self) -> Option<SocketAddr> {
        if let MappingState::Mapped(address) = *lock(&self.state) { Some(address) } else { None }
    }
}

/// The driver's view of a mapping.
pub(crate) struct Watch {
    shared: Arc<Shared>,
    pub address: Option<SocketAddr>,
}

impl Watch {
    pub(super) fn new(shared: Arc<Shared>) -> Watch {
        Watch { shared, address: None }
    }

    pub fn has_changed(&mut self) -> bool {
        let address = self.shared.address();
        std::mem::replace(&mut self.address, address) != address
    }
}
