//! The runner for UDP on embassy-net.

use embassy_futures::select::{Either, select};
use embassy_net::{IpEndpoint, Stack};
use embassy_time::Instant;
use mesh_proto::{Address, Input, Machine, Session};

use crate::address;
use crate::runner::{Transport, drive};
use crate::shared::Shared;
use crate::sockets::{Buffers, Receiver, Sender, Stuck};
use crate::unresolved::UnresolvedTable;

/// Drives a machine. Nothing is sent or received unless [`run`](Self::run) is being polled.
pub struct Runner<'d, M = Session<'static>> {
    pub(crate) shared: &'d Shared<M>,
    pub(crate) stack: Stack<'d>,
    pub(crate) port: u16,
    pub(crate) buffers: Buffers<'d>,
    pub(crate) packet: &'d mut [u8],
    pub(crate) unresolved: UnresolvedTable,
}

format_by_name!("Runner", impl[M] Runner<'_, M>);

impl<M: Machine> Runner<'_, M> {
    /// Runs for ever, through loss of the link and changes of address. Give it a task of its own,
    /// beside the one that runs the stack. Dropping it closes the port, and it can be run again.
    ///
    /// # Panics
    /// If the stack does not have two sockets to spare.
    pub async fn run(&mut self) -> ! {
        let (shared, stack) = (self.shared, self.stack);
        loop {
            let (receiver, sender) = self.buffers.open(stack, self.port);
            let inbox = Inbox { shared, receiver, unresolved: &mut self.unresolved };
            let mut udp = Udp { stack, sender, inbox };
            let Stuck = drive(shared, self.packet, &mut udp).await;
            // The stack cannot run between here and the next `open`, so no arrival is lost.
            udp.receive().await;
        }
    }
}

/// One pair of sockets, which lasts until a datagram sticks.
struct Udp<'a, M> {
    stack: Stack<'a>,
    sender: Sender<'a>,
    inbox: Inbox<'a, M>,
}

/// The half of [`Udp`] that goes on working during a send.
struct Inbox<'a, M> {
    shared: &'a Shared<M>,
    receiver: Receiver<'a>,
    unresolved: &'a mut UnresolvedTable,
}

impl<M: Machine> Inbox<'_, M> {
    async fn drain(&mut self) {
        let take = |from: IpEndpoint, bytes: &[u8]| {
            self.unresolved.on_resolved(from.addr);
            self.shared.handle(Input::Datagram { from: address::from_endpoint(from), bytes });
        };
        self.receiver.drain(take).await;
    }
}

impl<M: Machine> Transport for Udp<'_, M> {
    type Broken = Stuck;

    async fn receive(&mut self) {
        self.inbox.drain().await;
    }

    async fn arrival(&mut self) {
        self.inbox.receiver.ready().await;
    }

    async fn send(&mut self, to: Address, bytes: &[u8], hop_limit: Option<u8>) -> Result<(), Stuck> {
        let Udp { stack, sender, inbox } = self;
        let Ok(endpoint) = address::to_endpoint(to) else { return Ok(()) };
        // Without a link everyone would seem absent, and then be slow to be tried again.
        if !stack.is_link_up() || !inbox.unresolved.may_try(endpoint.addr, Instant::now()) {
            return Ok(());
        }

        let keep_receiving = async {
            loop {
                inbox.receiver.ready().await;
                inbox.drain().await;
            }
        };
        let Either::First(outcome) = select(sender.send(endpoint, bytes, hop_limit), keep_receiving).await;
        match outcome {
            Ok(()) => inbox.unresolved.on_resolved(endpoint.addr),
            Err(Stuck) => {
                debug!("a datagram for {:?} did not leave", to);
                inbox.unresolved.on_stuck(endpoint.addr, Instant::now());
            }
        }
        outcome
    }
}
