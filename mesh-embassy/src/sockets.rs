//! Two sockets on one port.
//!
//! A datagram for an address that does not answer ARP or neighbour discovery stays at the head of
//! its socket's queue for ever, and nothing behind it leaves. Only dropping the socket clears that.
//! So datagrams are sent one at a time from a socket of their own, and one that sticks is noticed.

use embassy_futures::yield_now;
use embassy_net::udp::{PacketMetadata, UdpSocket};
use embassy_net::{IpEndpoint, Stack};
use embassy_time::{Duration, with_timeout};

/// How long one datagram may hold up the rest: enough for a lookup on a wire, or for a busy driver.
/// A slower lookup still fills the cache, ready for the machine's next try.
const SEND_TIMEOUT: Duration = Duration::from_millis(10);

pub(crate) struct Buffers<'d> {
    pub received_from: &'d mut [PacketMetadata],
    pub received: &'d mut [u8],
    pub sending_to: &'d mut [PacketMetadata],
    pub sending: &'d mut [u8],
}

impl Buffers<'_> {
    /// The stack delivers to the matching socket in its lowest slot, and gives a new socket the
    /// lowest that is free. Opening the two together, in this order, keeps the receiver in front
    /// whatever other sockets have come and gone.
    pub fn open<'a>(&'a mut self, stack: Stack<'a>, port: u16) -> (Receiver<'a>, Sender<'a>) {
        let mut receiver = UdpSocket::new(stack, self.received_from, self.received, &mut [], &mut []);
        let mut sender = UdpSocket::new(stack, &mut [], &mut [], self.sending_to, self.sending);
        // Binding fails only for a socket that is bound already.
        let _ = (receiver.bind(port), sender.bind(port));
        (Receiver(receiver), Sender(sender))
    }
}

pub(crate) struct Receiver<'a>(UdpSocket<'a>);

impl Receiver<'_> {
    pub async fn ready(&self) {
        self.0.wait_recv_ready().await;
    }

    /// Passes on every datagram that has arrived. This never yields.
    pub async fn drain(&mut self, mut take: impl FnMut(IpEndpoint, &[u8])) {
        while self.0.may_recv() {
            self.0.recv_from_with(|bytes, metadata| take(metadata.endpoint, bytes)).await;
        }
    }
}

pub(crate) struct Sender<'a>(UdpSocket<'a>);

/// A datagram did not leave. It blocks its socket's queue, so the socket must be replaced.
pub(crate) struct Stuck;

impl Sender<'_> {
    /// Sends a datagram, and waits until the driver has it.
    pub async fn send(&mut self, to: IpEndpoint, bytes: &[u8], hop_limit: Option<u8>) -> Result<(), Stuck> {
        // The limit is the socket's, but its queue holds only this datagram. The stack panics at zero.
        self.0.set_hop_limit(hop_limit.map(|hops| hops.max(1)));
        self.0.send_to(bytes, to).await.map_err(|_| Stuck)?;
        if with_timeout(SEND_TIMEOUT, self.0.flush()).await.is_ok() {
            return Ok(());
        }
        // Another task may have held the processor all that time, so the stack gets one more turn.
        yield_now().await;
        if self.0.may_send() { Ok(()) } else { Err(Stuck) }
    }
}
