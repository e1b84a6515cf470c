//! A `Peer` of any machine, on the game's thread or in the background, and the loan of that machine.

use std::any::Any;
use std::boxed::Box;
use std::cell::{RefCell, RefMut};
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use mesh_std::{Background, EventSource, Peer};

use super::system::status_of;
use crate::MeshStatus;
use crate::boundary::{Handle, Lender, Loan, Result};

/// What can be asked of a driver, whichever machine it has.
pub(crate) trait Driver: Any {
    fn update(&self) -> Result;
    fn wait(&self, timeout: Duration) -> Result;
    fn local_addr(&self) -> Result<SocketAddr>;
    fn rebind(&self, address: SocketAddr) -> Result;
    fn allow_broadcast(&self) -> Result;
    fn take_send_error(&self) -> Result;
    fn set_background(&self, background: bool) -> Result;
    fn check_idle(&self) -> Result;
    fn close(self: Box<Self>) -> Result;
}

enum Running<M: EventSource> {
    Foreground(Box<Peer<M>>),
    Background(Background<M>),
}

/// `None` once a thread could not be started, which loses the peer.
type Shared<M> = Rc<RefCell<Option<Running<M>>>>;

pub(super) struct PeerDriver<H: Handle<Machine: EventSource>> {
    running: Shared<H::Machine>,
    loan: Loan<H>,
    close: fn(Peer<H::Machine>) -> io::Result<()>,
}

fn foreground<M: EventSource>(running: &Shared<M>) -> Result<RefMut<'_, Peer<M>>> {
    let running = running.try_borrow_mut().map_err(|_| MeshStatus::Busy)?;
    let peer = RefMut::filter_map(running, |running| match running {
        Some(Running::Foreground(peer)) => Some(&mut **peer),
        _ => None,
    });
    peer.map_err(|running| if running.is_some() { MeshStatus::Busy } else { MeshStatus::BadHandle })
}

// SAFETY: the machine is on the game's thread and in a box, and only a call on the driver moves or uses it.
unsafe impl<M: EventSource> Lender<M> for Shared<M> {
    fn machine(&self) -> Result<*const M> {
        Ok(&raw const **foreground(self)?)
    }

    fn machine_mut(&self) -> Result<*mut M> {
        Ok(&raw mut **foreground(self)?)
    }

    fn lends_events(&self) -> bool {
        true
    }
}

impl<H: Handle<Machine: EventSource>> PeerDriver<H> {
    pub fn new(peer: Peer<H::Machine>, close: fn(Peer<H::Machine>) -> io::Result<()>) -> Self {
        let running = Rc::new(RefCell::new(Some(Running::Foreground(Box::new(peer)))));
        PeerDriver { loan: Loan::new(running.clone()), running, close }
    }

    pub fn handle(&self) -> *mut H {
        self.loan.handle()
    }

    pub fn with<T>(&self, call: impl FnOnce(&mut Peer<H::Machine>) -> io::Result<T>) -> Result<T> {
        self.loan.check_idle()?;
        call(&mut *foreground(&self.running)?).map_err(status_of)
    }

    fn take(&self) -> Result<Running<H::Machine>> {
        self.loan.check_idle()?;
        self.running.take().ok_or(MeshStatus::BadHandle)
    }
}

impl<H: Handle<Machine: EventSource + Send> + 'static> Driver for PeerDriver<H> {
    fn update(&self) -> Result {
        self.with(Peer::update)
    }

    fn wait(&self, timeout: Duration) -> Result {
        self.with(|peer| peer.wait(timeout))
    }

    fn local_addr(&self) -> Result<SocketAddr> {
        self.with(|peer| Ok(peer.local_addr()))
    }

    fn rebind(&self, address: SocketAddr) -> Result {
        self.with(|peer| peer.rebind(address))
    }

    fn allow_broadcast(&self) -> Result {
        self.with(Peer::allow_broadcast)
    }

    fn take_send_error(&self) -> Result {
        self.with(|peer| peer.take_send_error().map_or(Ok(()), Err))
    }

    fn set_background(&self, background: bool) -> Result {
        let running = match (self.take()?, background) {
            (Running::Foreground(peer), true) => {
                Running::Background(peer.into_background().map_err(status_of)?)
            }
            (Running::Background(thread), false) => Running::Foreground(Box::new(thread.into_foreground())),
            (unchanged, _) => unchanged,
        };
        self.running.replace(Some(running));
        Ok(())
    }

    fn check_idle(&self) -> Result {
        self.loan.check_idle()
    }

    fn close(self: Box<Self>) -> Result {
        let peer = match self.take()? {
            Running::Foreground(peer) => *peer,
            Running::Background(thread) => thread.into_foreground(),
        };
        (self.close)(peer).map_err(status_of)
    }
}
