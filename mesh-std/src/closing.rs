//! Driving a machine until its last words are out.

use std::io;
use std::time::{Duration, Instant};

#[cfg(feature = "world")]
use mesh_proto::world::{ServerEvent, WorldClient, WorldServer};
use mesh_proto::{PeerStats, Session};

use crate::{Background, EventSource, Peer};

/// Long enough to lose a datagram on the slowest link, and repeat it, when acknowledgements are delayed.
fn few_round_trips(links: impl Iterator<Item = PeerStats>) -> Duration {
    let round_trip = links.map(|link| link.rtt + 4 * link.jitter).max();
    round_trip.map_or(Duration::ZERO, |it| (3 * it + Duration::from_millis(100)).min(Duration::from_secs(1)))
}

impl<M: EventSource> Peer<M> {
    fn linger(&mut self, duration: Duration) -> io::Result<()> {
        let start = Instant::now();
        self.update()?;
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            self.sleep(left)?;
        }
        Ok(())
    }

    /// Discards events, since unread messages would hold up a peer that is flushing its own.
    fn drain_until(&mut self, done: impl Fn(&M) -> bool) -> io::Result<()> {
        self.update()?;
        while !done(self) {
            while self.next_event().is_some() {}
            self.wait(Duration::from_millis(100))?;
        }
        self.update()
    }
}

impl Peer {
    /// Drives the session for a few round trips, and at most a second, so that the others hear what
    /// the game has just said. Call it between [`away`](Session::away) and the absence itself.
    /// Events stay queued.
    ///
    /// # Errors
    /// As [`Self::update`].
    pub fn flush(&mut self) -> io::Result<()> {
        self.linger(few_round_trips(self.members().filter_map(|member| self.peer_stats(member.id))))
    }

    /// Leaves the session, and blocks until the others have been told. That takes a few round trips,
    /// or some seconds if messages wait for a silent member. Unread events are discarded.
    ///
    /// # Errors
    /// As [`Self::update`].
    pub fn close(mut self) -> io::Result<()> {
        self.leave();
        self.drain_until(Session::is_idle)
    }
}

#[cfg(feature = "world")]
impl Peer<WorldClient<'static>> {
    /// Leaves the world, and blocks until queued messages and the goodbye are out: 3 s at most.
    /// Unread events are discarded.
    ///
    /// # Errors
    /// As [`Self::update`].
    pub fn close(mut self) -> io::Result<()> {
        self.leave();
        self.drain_until(WorldClient::is_idle)
    }
}

#[cfg(feature = "world")]
impl Peer<WorldServer<'static>> {
    /// Gives queued messages up to 3 s to arrive, then [kicks](WorldServer::kick) every client with no
    /// data, and blocks for a few round trips more so that they hear of it. Unread events are discarded.
    ///
    /// # Errors
    /// As [`Self::update`].
    pub fn close(mut self) -> io::Result<()> {
        fn links(server: &WorldServer<'_>) -> impl Iterator<Item = PeerStats> {
            server.clients().filter_map(|client| server.peer_stats(client))
        }
        let deadline = Instant::now() + Duration::from_secs(3);
        loop {
            while let Some((event, server)) = self.next_event() {
                if let ServerEvent::JoinRequested { client, .. } = event {
                    // It may have given up already.
                    let _ = server.reject(client, b"");
                }
            }
            if Instant::now() >= deadline || links(&self).all(|link| link.queued_bytes == 0) {
                break;
            }
            self.wait(Duration::from_millis(10))?;
        }
        let linger = few_round_trips(links(&self));
        for client in self.clients().collect::<Vec<_>>() {
            // This refuses only a client that is gone.
            let _ = self.kick(client, b"");
        }
        self.linger(linger)
    }
}

macro_rules! close_in_background {
    ($machine:ident) => {
        impl Background<$machine<'static>> {
            /// Ends the thread, and says goodbye as the `close` of this machine's [`Peer`] does.
            ///
            /// # Errors
            /// As [`Peer::update`].
            pub fn close(self) -> io::Result<()> {
                self.into_foreground().close()
            }
        }
    };
}

close_in_background!(Session);
#[cfg(feature = "world")]
close_in_background!(WorldClient);
#[cfg(feature = "world")]
close_in_background!(WorldServer);
