//! The one loop that moves datagrams and time, for [`Runner`](crate::Runner) and
//! [`RadioRunner`](crate::RadioRunner) alike.
//!
//! Every input is followed by a poll of the machine before the loop sleeps, and a send is never
//! cancelled.

use embassy_futures::select::select3;
use embassy_time::Timer;
use mesh_proto::{Address, Command, Machine};

use crate::shared::Shared;
use crate::time::tick_of;

/// Carries datagrams between a machine and a network.
pub(crate) trait Transport {
    /// Why the transport must be replaced before it sends again.
    type Broken;

    /// Gives the machine what has arrived, without waiting for more.
    async fn receive(&mut self);

    /// Waits until something arrives. This must be cancel-safe.
    async fn arrival(&mut self);

    /// Sends a datagram or drops it. To the machine a drop is loss like any other.
    async fn send(&mut self, to: Address, bytes: &[u8], hop_limit: Option<u8>) -> Result<(), Self::Broken>;
}

/// Drives the machine until the transport breaks.
pub(crate) async fn drive<M: Machine, T: Transport>(
    shared: &Shared<M>,
    packet: &mut [u8],
    transport: &mut T,
) -> T::Broken {
    loop {
        transport.receive().await;
        match shared.poll_command(packet) {
            Command::Transmit { to, len } => {
                if let Err(broken) = transport.send(to, &packet[..len], shared.hop_limit()).await {
                    return broken;
                }
            }
            Command::Sleep { until } => {
                select3(transport.arrival(), shared.runner_woken(), Timer::at(tick_of(until))).await;
            }
        }
    }
}
