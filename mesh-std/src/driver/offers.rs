//! Keeps a session's offered addresses up to date: this machine's own, and one that a router maps.

use std::net::SocketAddr;

use mesh_proto::{Address, Error, Session};

#[cfg(feature = "upnp")]
use crate::upnp::Watch;

/// What a machine is to offer. Only a session has a use for it.
pub(crate) struct Offers<M> {
    /// Hands the list to the machine. It is set once there is anything to offer.
    offer: Option<fn(&mut M, &[Address])>,
    local: Vec<SocketAddr>,
    #[cfg(feature = "upnp")]
    mapped: Option<Watch>,
    changed: bool,
}

impl<M> Offers<M> {
    pub fn new() -> Self {
        Offers {
            offer: None,
            local: Vec::new(),
            #[cfg(feature = "upnp")]
            mapped: None,
            changed: false,
        }
    }

    /// Tells the machine if the list has changed.
    pub fn refresh(&mut self, machine: &mut M) {
        let Some(offer) = self.offer else { return };
        #[cfg(feature = "upnp")]
        let mapped = self.mapped.as_mut().and_then(|watch| {
            self.changed |= watch.has_changed();
            watch.address
        });
        #[cfg(not(feature = "upnp"))]
        let mapped = None;
        if std::mem::take(&mut self.changed) {
            let all = mapped.iter().chain(&self.local).map(|&address| address.into());
            offer(machine, &all.collect::<Vec<_>>());
        }
    }
}

impl Offers<Session<'static>> {
    pub fn set_local(&mut self, local: Vec<SocketAddr>) {
        self.offer = Some(offer_what_fits);
        self.local = local;
        self.changed = true;
    }

    #[cfg(feature = "upnp")]
    pub fn watch(&mut self, mapped: Watch) {
        self.offer = Some(offer_what_fits);
        self.mapped = Some(mapped);
    }
}

fn offer_what_fits(session: &mut Session<'static>, addresses: &[Address]) {
    if let Err(Error::TooLarge { max }) = session.offer_addresses(addresses) {
        let _ = session.offer_addresses(&addresses[..max]);
    }
}
