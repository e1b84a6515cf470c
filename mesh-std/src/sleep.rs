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
    waker: Waker,
}

struct PollWaker(mio::Waker);

impl Wake for PollWaker {
    fn wake(self: Arc<Self>) {
        // `Wake` cannot report an error, and the sleeper still wakes at its deadline.
        let _ = self.0.wake();
    }
}

impl Sleeper {
    pub fn new() -> io::Result<Sleeper> {
        let poll = Poll::new()?;
        let waker = Arc::new(PollWaker(mio::Waker::new(poll.registry(), WAKER)?)).into();
        Ok(Sleeper { poll, events: Events::with_capacity(4), waker })
    }

    /// Where sockets are registered as [`DATAGRAM`].
    pub fn watcher(&self) -> io::Result<Registry> {
        self.poll.registry().try_clone()
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    pub fn sleep(&mut self, at_most: Duration) -> io::Result<()> {
        // Some platforms refuse the longest timeouts, and waking early is always allowed.
        match self.poll.poll(&mut self.events, Some(at_most.min(Duration::from_secs(3600)))) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            result => result,
        }
    }
}
