//! Asking the home router to forward a port, on a thread of its own because every request blocks.

mod lease;
mod router;
mod state;

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddrV4};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Waker;
use std::time::Duration;
use std::{fmt, thread};

use self::lease::Lease;
use self::router::Igd;
pub use self::state::MappingState;
use self::state::Shared;
pub(crate) use self::state::Watch;
use crate::sync::lock;
use crate::{EventSource, Peer};

/// The longest that a drop waits for the router to remove the mapping.
const REMOVE_WITHIN: Duration = Duration::from_secs(2);

/// A port that the router has been asked to forward, made by [`Peer::map_port`].
///
/// A thread renews it, and tries again after any failure. Dropping it removes the mapping, and if there is
/// one blocks for the router's answer, 2 s at most.
#[must_use = "the mapping is removed at once"]
pub struct PortMapping {
    shared: Arc<Shared>,
    /// The thread ends when this is dropped.
    stop: Option<Sender<()>>,
}

fn renew_until_dropped(mut lease: Lease<Igd>, shared: &Shared, waker: &Waker, stopped: &Receiver<()>) {
    let publish = |state| {
        *lock(&shared.state) = state;
        shared.changed.notify_all();
        waker.wake_by_ref();
    };
    loop {
        let (state, pause) = lease.renew();
        publish(state);
        if stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
            lease.release();
            return publish(MappingState::Pending);
        }
    }
}

impl PortMapping {
    fn start<M: EventSource>(peer: &Peer<M>, lease: Duration) -> io::Result<PortMapping> {
        let seconds = u32::try_from(lease.as_secs()).ok().filter(|seconds| (2..=604_800).contains(seconds));
        let Some(seconds) = seconds else {
            return Err(io::Error::new(ErrorKind::InvalidInput, "a lease lasts from 2 s to a week"));
        };
        let ip = match peer.local_addr().ip().to_canonical() {
            IpAddr::V4(ip) if !ip.is_loopback() => ip,
            IpAddr::V6(ip) if ip.is_unspecified() => Ipv4Addr::UNSPECIFIED,
            _ => return Err(io::Error::new(ErrorKind::Unsupported, "no router forwards to this address")),
        };
        let local = SocketAddrV4::new(ip, peer.local_addr().port());
        let shared = Arc::new(Shared { state: Mutex::new(MappingState::Pending), changed: Condvar::new() });
        let ((sender, stopped), waker, theirs) = (mpsc::channel(), peer.waker(), shared.clone());
        let lease = Lease::new(Igd::new(local)?, local.port(), seconds);
        let renew = move || renew_until_dropped(lease, &theirs, &waker, &stopped);
        thread::Builder::new().name("mesh upnp".into()).spawn(renew)?;
        Ok(PortMapping { shared, stop: Some(sender) })
    }

    /// How it stands now. It never blocks. The peer's [`wait`](Peer::wait) ends when this changes.
    pub fn state(&self) -> MappingState {
        *lock(&self.shared.state)
    }
}

impl Drop for PortMapping {
    fn drop(&mut self) {
        self.stop = None;
        let Shared { state, changed } = &*self.shared;
        let is_mapped = |state: &mut MappingState| matches!(state, MappingState::Mapped(_));
        drop(
            changed
                .wait_timeout_while(lock(state), REMOVE_WITHIN, is_mapped)
                .map_err(PoisonError::into_inner),
        );
    }
}

impl fmt::Debug for PortMapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PortMapping").field(&self.state()).finish()
    }
}

impl Peer {
    /// Starts to ask the router, by UPnP, to forward a port to this peer, and returns at once. While it
    /// does, the session [offers](crate::Session::offer_addresses) that address, in place of any that the
    /// game has offered itself and before those of [`Self::offer_local_addresses`].
    ///
    /// The mapping is renewed after half of `lease`, and outlives a crash by no more than `lease`, except
    /// on a router that grants only permanent ones. Ten minutes suits most games.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) unless `lease` is from 2 s to a week;
    /// [`Unsupported`](ErrorKind::Unsupported) if a loopback address or one IPv6 address is bound; or the
    /// system's, if it cannot start a thread.
    pub fn map_port(&mut self, lease: Duration) -> io::Result<PortMapping> {
        let mapping = PortMapping::start(self, lease)?;
        self.driver.offers.watch(Watch::new(mapping.shared.clone()));
        Ok(mapping)
    }
}

#[cfg(feature = "world")]
impl Peer<mesh_proto::world::WorldServer<'static>> {
    /// Asks the router to forward a port, as for a session. Clients join at the
    /// [mapped](MappingState::Mapped) address.
    ///
    /// # Errors
    /// As for a session.
    pub fn map_port(&mut self, lease: Duration) -> io::Result<PortMapping> {
        PortMapping::start(self, lease)
    }
}
