//! Sleeping until a datagram, a deadline or another thread.

use std::io;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use mio::{Events, Poll, Registry, Token};

pub(crate) const DATAGRAM: Token = Token(0);
const WAKER: Token = Token(1);

pub(crate) struct Sleeper {
    poll: Poll,
    events: Events,
    alarm: Arc<Alarm>,
}

struct Alarm {
    thread: mio::Waker,
    #[cfg(feature = "tokio")]
    task: tokio::sync::Notify,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        // `Wake` cannot report an error, and the sleeper still wakes at its deadline.
        let _ = self.thread.wake();
        #[cfg(feature = "tokio")]
        self.task.notify_one();
    }
}

impl Sleeper {
    pub fn new() -> io::Result<Sleeper> {
        let poll = Poll::new()?;
        let alarm = Arc::new(Alarm {
            thread: mio::Waker::new(poll.registry(), WAKER)?,
            #[cfg(feature = "tokio")]
            task: tokio::sync::Notify::new(),
        });
        Ok(Sleeper { poll, events: Events::with_capacity(4), alarm })
    }

    /// Where sockets are registered as [`DATAGRAM`].
    pub fn watcher(&self) -> io::Result<Registry> {
        self.poll.registry().try_clone()
    }

    pub fn waker(&self) -> Waker {
        self.alarm.clone().into()
    }

    /// Ends when a waker is woken. If it is dropped first, the next one does.
    #[cfg(feature = "tokio")]
    pub fn woken(&self) -> impl Future<Output = ()> {
        self.alarm.task.notified()
    }

    pub fn sleep(&mut self, at_most: Duration) -> io::Result<()> {
        // Some platforms refuse the longest timeouts, and waking early is always allowed.
        match self.poll.poll(&mut self.events, Some(at_most.min(Duration::from_secs(3600)))) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            result => result,
        }
    }
}
