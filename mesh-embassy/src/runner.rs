//! The task that moves datagrams and time.

use embassy_futures::select::{Either, select, select3};
use embassy_net::IpEndpoint;
use embassy_time::{Instant, Timer};
use mesh_proto::{Address, Command, Input, Machine, Session};

use crate::sockets::{Buffers, Receiver, Sender, Stuck};
use crate::time::tick_of;
use crate::unresolved::UnresolvedTable;
use crate::{Mesh, address};

/// Drives a machine. Nothing is sent or received unless [`run`](Self::run) is being polled.
pub struct Runner<'d, M = Session<'static>> {
    buffers: Buffers<'d>,
    packet: &'d mut [u8],
    io: Io<'d, M>,
}

format_by_name!("Runner", impl[M] Runner<'_, M>);

impl<'d, M: Machine> Runner<'d, M> {
    pub(crate) fn new(mesh: Mesh<'d, M>, buffers: Buffers<'d>, packet: &'d mut [u8]) -> Self {
        Runner { buffers, packet, io: Io { mesh, unresolved: UnresolvedTable::new() } }
    }

    /// Runs for ever, through loss of the link and changes of address. Give it a task of its own,
    /// beside the one that runs the stack. Dropping it closes the port, and it can be run again.
    ///
    /// # Panics
    /// If the stack does not have two sockets to spare.
    pub async fn run(&mut self) -> ! {
        let Runner { buffers, packet, io } = self;
        let Mesh { shared, stack, port } = io.mesh;
        loop {
            let (mut receiver, mut sender) = buffers.open(stack, port);
            loop {
                io.receive(&mut receiver).await;
                match shared.poll_command(packet) {
                    Command::Transmit { to, len } => {
                        if let Err(Stuck) = io.send(&mut sender, &mut receiver, to, &packet[..len]).await {
                            break;
                        }
                    }
                    Command::Sleep { until } => {
                        select3(receiver.ready(), shared.runner_woken(), Timer::at(tick_of(until))).await;
                    }
                }
            }
            // The stack cannot run between here and the next `open`, so no arrival is lost.
            io.receive(&mut receiver).await;
        }
    }
}

/// Carries datagrams between the sockets and the machine, and notes which addresses resolve.
struct Io<'d, M> {
    mesh: Mesh<'d, M>,
    unresolved: UnresolvedTable,
}

impl<M: Machine> Io<'_, M> {
    async fn receive(&mut self, receiver: &mut Receiver<'_>) {
        let take = |from: IpEndpoint, bytes: &[u8]| {
            self.unresolved.on_resolved(from.addr);
            self.mesh.shared.handle(Input::Datagram { from: address::from_endpoint(from), bytes });
        };
        receiver.drain(take).await;
    }

    /// Sends a datagram or drops it. To the machine a drop is loss like any other.
    async fn send(
        &mut self,
        sender: &mut Sender<'_>,
        receiver: &mut Receiver<'_>,
        to: Address,
        bytes: &[u8],
    ) -> Result<(), Stuck> {
        let Ok(endpoint) = address::to_endpoint(to) else { return Ok(()) };
        // Without a link everyone would seem absent, and then be slow to be tried again.
        if !self.mesh.stack.is_link_up() || !self.unresolved.may_try(endpoint.addr, Instant::now()) {
            return Ok(());
        }

        let keep_receiving = async {
            loop {
                receiver.ready().await;
                self.receive(receiver).await;
            }
        };
        let Either::First(outcome) = select(sender.send(endpoint, bytes), keep_receiving).await;
        match outcome {
            Ok(()) => self.unresolved.on_resolved(endpoint.addr),
            Err(Stuck) => {
                debug!("a datagram for {:?} did not leave", to);
                self.unresolved.on_stuck(endpoint.addr, Instant::now());
            }
        }
        outcome
    }
}
