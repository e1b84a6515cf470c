//! A machine that the game's own thread drives.

use std::net::{SocketAddr, ToSocketAddrs};
use std::ops::{Deref, DerefMut};
use std::task::Waker;
use std::time::Duration;
use std::{fmt, io};

use mesh_proto::{Instant, Seed, Session};

use crate::background::Background;
use crate::blueprint::Blueprint;
use crate::broadcast::MEMBERS;
use crate::delays::{Delays, Way};
use crate::driver::Driver;
use crate::events::EventSource;
use crate::sleep::Sleeper;
use crate::socket::Socket;

/// A [`Session`], or another machine, on a UDP socket. It dereferences to the machine.
///
/// Nothing is sent or received between calls of [`update`](Self::update) or [`wait`](Self::wait), so
/// make one every frame. Dropping a peer says no goodbye: see [`close`](Self::close).
pub struct Peer<M: EventSource = Session<'static>> {
    pub(crate) driver: Driver<M>,
    pub(crate) sleeper: Sleeper,
}

impl<M: EventSource> Peer<M> {
    /// Binds the machine that `settings` describe to `address`: an idle [`Session`] for
    /// [`Settings`](crate::Settings), and likewise a world's server or client, or a rendezvous. Port 0
    /// takes any free port, and `[::]` takes both IPv6 and IPv4.
    ///
    /// It asks the system for socket buffers of 2 MiB, or 16 MiB for a server.
    ///
    /// # Errors
    /// The system's, if the address cannot be bound or there is no randomness; or
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) around the [`Error`](crate::Error) of the machine's `new`.
    pub fn bind<S: Blueprint<M>>(address: impl ToSocketAddrs, settings: &S) -> io::Result<Self> {
        let mut seed = zeroize::Zeroizing::new([0; 32]);
        getrandom::fill(&mut *seed)?;
        let machine = settings
            .build(Seed::from_bytes(*seed), Instant::ZERO)
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
        let sleeper = Sleeper::new()?;
        Ok(Peer { driver: Driver::new(machine, Socket::bind(address, S::BUFFERS, &sleeper)?), sleeper })
    }

    /// The address that is bound.
    pub fn local_addr(&self) -> SocketAddr {
        self.driver.transport.local_addr()
    }

    /// Closes the socket and binds `address`, which may be the same. The machine goes on as it was, and its peers
    /// follow it to a new address.
    ///
    /// Call it when [`Self::update`] fails, as it does after iOS has suspended an app. Offered addresses and a port
    /// mapping are for the old address, and must be made again if that has changed.
    ///
    /// # Errors
    /// The system's, if the address cannot be bound. Updates then fail until a later call succeeds.
    pub fn rebind(&mut self, address: impl ToSocketAddrs) -> io::Result<()> {
        self.driver.transport.rebind(address)
    }

    /// Lets the socket broadcast, as [`gather`](Session::gather) and [`search`](Session::search)
    /// need: see [`local_network`](crate::local_network). A peer that is bound to one address also
    /// needs this to hear its subnet's broadcasts.
    ///
    /// # Errors
    /// [`Unsupported`](io::ErrorKind::Unsupported) if one IPv6 address is bound, or the system's.
    pub fn allow_broadcast(&mut self) -> io::Result<()> {
        self.driver.transport.allow_broadcast()
    }

    /// Receives what has arrived, runs timers, and sends what is due. It never blocks.
    ///
    /// # Errors
    /// Only if the socket itself has failed. A datagram that cannot be delivered is merely lost: see
    /// [`Self::take_send_error`].
    pub fn update(&mut self) -> io::Result<()> {
        self.driver.update()
    }

    /// As [`Self::update`], but if that leaves no event to read, it sleeps until a datagram arrives,
    /// the machine's next deadline, a [waker](Self::waker) or `timeout`, and updates again.
    /// Read events until there are none before the next call, or that may not sleep.
    ///
    /// # Errors
    /// As [`Self::update`].
    pub fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        self.update()?;
        if self.driver.machine.may_have_event() { Ok(()) } else { self.sleep(timeout) }
    }

    pub(crate) fn sleep(&mut self, timeout: Duration) -> io::Result<()> {
        self.sleeper.sleep(timeout.min(self.driver.idle_for()))?;
        self.update()
    }

    /// A handle with which another thread ends the current [`Self::wait`], or else the next.
    pub fn waker(&self) -> Waker {
        self.sleeper.waker()
    }

    /// The next event, and the machine to act on while the event is held.
    pub fn next_event(&mut self) -> Option<(M::Event<'_>, &mut M)> {
        self.driver.next_event()
    }

    /// Why the system last refused to send a datagram, if it has since the last call. This may explain
    /// a failed join: there is no route, say, or the address is of the other family.
    pub fn take_send_error(&mut self) -> Option<io::Error> {
        self.driver.send_error.take()
    }

    /// Has `fate` decide on every datagram, to try a game on a bad network. It is given the way, the time since
    /// the peer was bound, and the length. It returns the time at which the datagram goes on, or `None` to lose it.
    ///
    /// `mesh-sim`'s `AccessPoint` gives such answers for Wi-Fi, mobile links and more.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use mesh_std::*;
    /// let mut peer = Peer::bind("127.0.0.1:0", &Settings::new("karts/3", Security::Open))?;
    /// peer.delay_datagrams(|_, now, len| (len <= 1000).then_some(now + Duration::from_millis(40)));
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn delay_datagrams(
        &mut self,
        fate: impl FnMut(Way, Duration, usize) -> Option<Duration> + Send + Sync + 'static,
    ) {
        self.driver.delays = Some(Delays::new(Box::new(fate)));
    }

    /// Moves the machine to a thread of its own, so that a stalled game is not a stalled member.
    ///
    /// # Errors
    /// The system's, if it cannot start a thread.
    pub fn into_background(self) -> io::Result<Background<M>>
    where
        M: Send + 'static,
    {
        Background::start(self.driver, self.sleeper)
    }
}

#[cfg(feature = "cluster")]
impl Peer<mesh_proto::world::WorldServer<'static>> {
    /// Has `hook` called after each update, with the time that it took, also in the background. An adapter for a store carries
    /// [`poll_store`](mesh_proto::world::WorldServer::poll_store) there, and uses a [waker](Self::waker) when a reply has come.
    #[doc(hidden)]
    pub fn after_each_update(
        &mut self,
        hook: impl FnMut(&mut mesh_proto::world::WorldServer<'static>, Duration) + Send + Sync + 'static,
    ) {
        self.driver.after_update = Some(Box::new(hook));
    }
}

impl Peer {
    /// Has the session [send what is meant for all once](Session::use_broadcast), to the broadcast address of the
    /// members' subnet and this socket's port. So all members must use one port. Those that do not, or are elsewhere,
    /// are served over their links.
    ///
    /// It includes [`Self::allow_broadcast`], and lasts through [`Self::rebind`] and [`Self::into_background`].
    ///
    /// # Errors
    /// [`Unsupported`](io::ErrorKind::Unsupported) if one IPv6 address is bound;
    /// [`AddrNotAvailable`](io::ErrorKind::AddrNotAvailable) if no IPv4 subnet has a broadcast address, as with a /32, a
    /// point-to-point link, or every address of a machine that has only loopback;
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) around [`NoCapacity`](crate::Error::NoCapacity) if
    /// [`medium_bytes`](crate::Limits::medium_bytes) is zero; or the system's.
    pub fn use_shared_medium(&mut self) -> io::Result<()> {
        self.driver.transport.allow_shared_medium()?;
        self.use_broadcast(MEMBERS).map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))
    }
}

impl<M: EventSource> Deref for Peer<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.driver.machine
    }
}

impl<M: EventSource> DerefMut for Peer<M> {
    fn deref_mut(&mut self) -> &mut M {
        self.driver.lend()
    }
}

impl<M: EventSource + fmt::Debug> fmt::Debug for Peer<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Peer").field("address", &self.local_addr()).field("machine", &**self).finish()
    }
}
