//! Stopping: ending the background thread, and driving a machine until its queued messages and goodbye are out.

use std::io;
use std::time::{Duration, Instant};

use mesh_proto::Session;
#[cfg(feature = "world")]
use mesh_proto::world::{WorldClient, WorldServer};

use crate::{Background, EventSource, Peer};

impl<M: EventSource> Peer<M> {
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
    pub fn linger(&mut self) -> io::Result<()> {
        let links = self.members().filter_map(|member| self.peer_stats(member.id));
        let Some(round_trip) = links.map(|link| link.rtt + 4 * link.jitter).max() else {
            return self.update();
        };
        // Long enough to lose a datagram on the slowest link, and repeat it.
        let duration = (3 * round_trip + Duration::from_millis(100)).min(Duration::from_secs(1));
        let start = Instant::now();
        self.update()?;
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            self.sleep(left)?;
        }
        Ok(())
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
    /// [Closes](WorldServer::close) the world, and blocks until the clients have been told: about 6 s at
    /// most. Unread events are discarded.
    ///
    /// One of several servers hands its clients over instead. So that none of their messages is discarded, first call
    /// [`WorldServer::close`] and go on with the game until the server [is idle](WorldServer::is_idle).
    ///
    /// # Errors
    /// As [`Self::update`].
    pub fn close(mut self) -> io::Result<()> {
        WorldServer::close(&mut self);
        self.drain_until(WorldServer::is_idle)
    }
}

impl<M: EventSource> Background<M> {
    /// Ends the thread, and gives the machine back to the caller's.
    ///
    /// # Panics
    /// If the machine panicked on the thread.
    pub fn into_foreground(self) -> Peer<M> {
        let (driver, sleeper) = self.stop();
        Peer { driver, sleeper }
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
