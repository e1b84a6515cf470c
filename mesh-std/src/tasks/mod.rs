//! Waiting and closing in a task on tokio.

mod readiness;

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use mesh_proto::Session;
#[cfg(feature = "world")]
use mesh_proto::world::{WorldClient, WorldServer};
use tokio::task::coop::consume_budget;
use tokio::time::timeout;

pub(crate) use self::readiness::Readiness;
use crate::{EventSource, Peer};

impl<M: EventSource> Peer<M> {
    /// Drives the machine until there may be an event to read, or a [waker](Self::waker) is woken. Read events until
    /// there are none before the next call. A rendezvous has no events, so for one this runs the server.
    ///
    /// It is cancel-safe: it takes no event and holds no datagram, so it can be a branch of `select!` or be put under a
    /// timeout. The machine is driven only while it is awaited, and what the game has said is sent when it next is.
    ///
    /// ```
    /// # use mesh_std::*;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let mut peer = Peer::bind("127.0.0.1:0", &Settings::new("karts/3", Security::Open))?;
    /// peer.found()?;
    /// peer.wait_async().await?;
    /// assert!(matches!(peer.next_event(), Some((Event::Joined { .. }, _))));
    /// peer.close_async().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As [`Self::update`]; or, once, if the runtime that it was first awaited on has shut down.
    ///
    /// # Panics
    /// Outside a tokio runtime that has I/O and time enabled.
    pub async fn wait_async(&mut self) -> io::Result<()> {
        // A peer that always has events must not starve the other tasks.
        consume_budget().await;
        let mut was_woken = false;
        loop {
            self.update()?;
            if was_woken || self.driver.machine.may_have_event() {
                return Ok(());
            }
            was_woken = self.sleep_async(Duration::MAX).await?;
        }
    }

    /// Sleeps until a datagram, the machine's deadline, `at_most` or a waker. Returns whether it was a waker.
    async fn sleep_async(&mut self, at_most: Duration) -> io::Result<bool> {
        let (idle_for, socket) = (self.driver.idle_for(), &mut self.driver.transport);
        let mut woken = pin!(self.sleeper.woken());
        let either = poll_fn(|cx| match woken.as_mut().poll(cx) {
            Poll::Ready(()) => Poll::Ready(Ok(true)),
            Poll::Pending => socket.poll_arrival(cx).map_ok(|()| false),
        });
        timeout(at_most.min(idle_for), either).await.unwrap_or(Ok(false))
    }

    /// Discards events, since unread messages would hold up a peer that is flushing its own.
    async fn drain_async(mut self, done: fn(&M) -> bool) -> io::Result<()> {
        loop {
            while self.next_event().is_some() {}
            self.update()?;
            if done(&self) {
                return self.update();
            }
            self.sleep_async(Duration::from_millis(100)).await?;
        }
    }
}

macro_rules! close_async {
    ($machine:ident, $begin:ident) => {
        impl Peer<$machine<'static>> {
            /// As `close`, without blocking the thread. To cancel it is to drop the peer, which says no more.
            ///
            /// # Errors
            /// As [`Self::wait_async`].
            pub async fn close_async(mut self) -> io::Result<()> {
                $machine::$begin(&mut self);
                self.drain_async($machine::is_idle).await
            }
        }
    };
}

close_async!(Session, leave);
#[cfg(feature = "world")]
close_async!(WorldClient, leave);
#[cfg(feature = "world")]
close_async!(WorldServer, close);
