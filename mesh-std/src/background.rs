//! A machine that a thread of its own drives.

use std::net::{SocketAddr, ToSocketAddrs};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, io, mem, panic};

use mesh_proto::Session;

use crate::driver::Driver;
use crate::events::EventSource;
use crate::sleep::Sleeper;
use crate::sync::lock;

/// How long the thread rests after the socket has failed, so that a lasting failure does not spin it.
const ERROR_BACKOFF: Duration = Duration::from_millis(50);

/// A [`Peer`](crate::Peer) on a thread of its own, made by [`Peer::into_background`](crate::Peer::into_background). It answers, relays and hosts
/// whatever the game is doing, and keeps events until they are read.
///
/// Dropping it stops the thread and says no goodbye: see [`close`](Self::close).
///
/// ```
/// # use mesh_std::*;
/// let peer = Peer::bind("127.0.0.1:0", &Settings::new("karts/3", Security::Open))?.into_background()?;
/// peer.lock()?.found()?;
///
/// // Once a frame:
/// let mut session = peer.lock()?;
/// while let Some((event, _)) = session.next_event() {
///     println!("{event:?}");
/// }
/// drop(session);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Background<M: EventSource = Session<'static>> {
    // First, so that the thread has ended before the socket closes.
    worker: Worker,
    driver: Arc<Mutex<Driver<M>>>,
    address: SocketAddr,
}

/// The thread, which ends when this is dropped.
struct Worker {
    thread: Option<JoinHandle<Sleeper>>,
    waker: Waker,
    signals: Arc<Signals>,
}

/// What the game's thread and the background thread signal to each other. Its lock is never held while the machine's is taken.
#[derive(Default)]
struct Signals {
    flags: Mutex<Flags>,
    changed: Condvar,
    #[cfg(feature = "tokio")]
    changed_for_tasks: tokio::sync::Notify,
}

#[derive(Default)]
struct Flags {
    has_event: bool,
    woken: bool,
    stop: bool,
    error: Option<io::Error>,
}

impl Flags {
    fn ends_wait(&mut self) -> bool {
        mem::take(&mut self.woken) || self.has_event || self.error.is_some()
    }
}

impl Signals {
    fn raise(&self, change: impl FnOnce(&mut Flags)) {
        change(&mut lock(&self.flags));
        self.changed.notify_all();
        #[cfg(feature = "tokio")]
        self.changed_for_tasks.notify_waiters();
    }
}

impl Wake for Signals {
    fn wake(self: Arc<Self>) {
        self.raise(|flags| flags.woken = true);
    }
}

fn run<M: EventSource>(driver: &Mutex<Driver<M>>, signals: &Signals, mut sleeper: Sleeper) -> Sleeper {
    let update = || {
        let mut driver = lock(driver);
        // This is raised under the machine's lock, so that it cannot outlive the socket that it is about.
        if let Err(error) = driver.update() {
            signals.raise(|flags| flags.error = Some(error));
            return ERROR_BACKOFF;
        }
        if driver.machine.may_have_event() {
            signals.raise(|flags| flags.has_event = true);
        }
        driver.idle_for()
    };
    while !lock(&signals.flags).stop {
        if let Err(error) = sleeper.sleep(update()) {
            signals.raise(|flags| flags.error = Some(error));
            thread::sleep(ERROR_BACKOFF);
        }
    }
    sleeper
}

impl Worker {
    fn stop(&mut self) -> Option<thread::Result<Sleeper>> {
        lock(&self.signals.flags).stop = true;
        self.waker.wake_by_ref();
        self.thread.take().map(JoinHandle::join)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

impl<M: EventSource> Background<M> {
    pub(crate) fn start(driver: Driver<M>, sleeper: Sleeper) -> io::Result<Self>
    where
        M: Send + 'static,
    {
        let (address, waker) = (driver.transport.local_addr(), sleeper.waker());
        let (driver, signals) = (Arc::new(Mutex::new(driver)), Arc::new(Signals::default()));
        let thread = thread::Builder::new().name("mesh".into()).spawn({
            let (driver, signals) = (driver.clone(), signals.clone());
            move || run(&driver, &signals, sleeper)
        })?;
        Ok(Background { worker: Worker { thread: Some(thread), waker, signals }, driver, address })
    }

    /// The address that is bound.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// As [`Peer::rebind`](crate::Peer::rebind). Errors of the old socket are forgotten.
    ///
    /// # Errors
    /// The system's, if the address cannot be bound.
    pub fn rebind(&mut self, address: impl ToSocketAddrs) -> io::Result<()> {
        let mut driver = lock(&self.driver);
        let bound = driver.transport.rebind(address);
        (self.address, lock(&self.worker.signals.flags).error) = (driver.transport.local_addr(), None);
        self.worker.waker.wake_by_ref();
        bound
    }

    /// Borrows the machine, at the present time. The thread waits meanwhile, so drop the guard before
    /// anything slow; what was said through it is then sent at once.
    ///
    /// # Errors
    /// As [`Peer::update`](crate::Peer::update), if the thread has met such an error since the last call. It carries on.
    pub fn lock(&self) -> io::Result<Guard<'_, M>> {
        if let Some(error) = lock(&self.worker.signals.flags).error.take() {
            return Err(error);
        }
        let mut driver = lock(&self.driver);
        driver.wake();
        Ok(Guard { driver, worker: &self.worker, touched: false })
    }

    /// Blocks until there may be an event or an error for [`Self::lock`] to find, a
    /// [waker](Self::waker) is woken, or `timeout` has passed. Call it with no guard held.
    pub fn wait(&self, timeout: Duration) {
        let Signals { flags, changed, .. } = &*self.worker.signals;
        drop(changed.wait_timeout_while(lock(flags), timeout, |flags| !flags.ends_wait()));
    }

    /// As [`Self::wait`], for a task, and with no timeout. It is cancel-safe.
    #[cfg(feature = "tokio")]
    pub async fn wait_async(&self) {
        tokio::task::coop::consume_budget().await;
        loop {
            // Made before the flags are read, so that no change falls between the two.
            let changed = self.worker.signals.changed_for_tasks.notified();
            if lock(&self.worker.signals.flags).ends_wait() {
                return;
            }
            changed.await;
        }
    }

    /// A handle with which another thread ends the current [`Self::wait`], or else the next.
    pub fn waker(&self) -> Waker {
        self.worker.signals.clone().into()
    }

    /// Ends the thread, and gives back what [`Self::start`] took. A panic on the thread is resumed here.
    pub(crate) fn stop(mut self) -> (Driver<M>, Sleeper) {
        let ended = self.worker.stop().expect("only this and drop stop the thread");
        let sleeper = ended.unwrap_or_else(|payload| panic::resume_unwind(payload));
        let driver = Arc::into_inner(self.driver).expect("the thread has ended");
        (driver.into_inner().unwrap_or_else(PoisonError::into_inner), sleeper)
    }
}

impl<M: EventSource> fmt::Debug for Background<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Background").field("address", &self.address).finish_non_exhaustive()
    }
}

/// The machine of a [`Background`], on loan to the game. It dereferences to the machine.
#[must_use = "the machine is given back at once"]
pub struct Guard<'a, M: EventSource = Session<'static>> {
    pub(crate) driver: MutexGuard<'a, Driver<M>>,
    worker: &'a Worker,
    /// Whether the machine may have something new to send.
    pub(crate) touched: bool,
}

impl<M: EventSource> Guard<'_, M> {
    /// As [`Peer::next_event`](crate::Peer::next_event).
    pub fn next_event(&mut self) -> Option<(M::Event<'_>, &mut M)> {
        self.touched |= self.driver.machine.may_have_event();
        self.driver.next_event()
    }

    /// As [`Peer::take_send_error`](crate::Peer::take_send_error).
    pub fn take_send_error(&mut self) -> Option<io::Error> {
        self.driver.send_error.take()
    }
}

impl<M: EventSource> Deref for Guard<'_, M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.driver.machine
    }
}

impl<M: EventSource> DerefMut for Guard<'_, M> {
    fn deref_mut(&mut self) -> &mut M {
        self.touched = true;
        &mut self.driver.machine
    }
}

impl<M: EventSource> Drop for Guard<'_, M> {
    fn drop(&mut self) {
        lock(&self.worker.signals.flags).has_event = self.driver.machine.may_have_event();
        if self.touched {
            self.worker.waker.wake_by_ref();
        }
    }
}

impl<M: EventSource + fmt::Debug> fmt::Debug for Guard<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        M::fmt(self, f)
    }
}
