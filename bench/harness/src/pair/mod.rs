//! Workloads for one pair of endpoints, with messages going one way. Any contestant can run them.

pub mod bulk;
pub mod cost;
pub mod latency;
pub mod overhead;
mod wire;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::rc::Rc;

use wire::Path;
pub use wire::Port;

use crate::clock::Tick;

/// What the sender and the receiver are called. No socket is ever opened.
pub const ADDRESSES: [SocketAddr; 2] = [
    SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7001),
    SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7002),
];

/// The length of a game's typical message.
const MESSAGE_BYTES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    Unreliable,
    /// Once and in order.
    Reliable,
}

/// One end of a connection, driven as its library's documentation drives it in a game loop.
pub trait Endpoint {
    /// Starts a frame: takes the time and every datagram that has arrived, and yields each message.
    fn receive(&mut self, on_message: &mut dyn FnMut(&[u8]));

    /// Queues a message; false if there is no room for it yet.
    fn send(&mut self, delivery: Delivery, message: &[u8]) -> bool;

    /// Ends a frame: sends every datagram that is due.
    fn flush(&mut self);

    fn is_connected(&self) -> bool;

    /// How often this end has given the other up for dead, if only for a while.
    fn suspicions(&self) -> u32 {
        u32::from(!self.is_connected())
    }
}

/// Makes a sender and a receiver on these ports, from a seed. They go on to connect by themselves.
pub type Contestant = fn([Port; 2], u64) -> [Box<dyn Endpoint>; 2];

/// Two connected endpoints.
struct Pair {
    sender: Box<dyn Endpoint>,
    receiver: Box<dyn Endpoint>,
    path: Rc<Path>,
    tick: Tick,
}

impl Pair {
    /// Connects over a perfect path, and waits for whatever follows a handshake to die down.
    fn connect(contestant: Contestant, seed: u64) -> Pair {
        let path = Path::new(seed);
        let [sender, receiver] = contestant(path.ports(), seed);
        let mut pair = Pair { sender, receiver, path, tick: Tick(0) };
        (0..3 * Tick::PER_SECOND).for_each(|_| pair.frame(|_| {}, |_| {}));
        assert!(pair.is_connected(), "the pair did not connect");
        pair
    }

    fn is_connected(&self) -> bool {
        self.sender.is_connected() && self.receiver.is_connected()
    }

    /// One frame at each end, in which the sender's game does `play`.
    fn frame(&mut self, play: impl FnOnce(&mut dyn Endpoint), mut on_message: impl FnMut(&[u8])) {
        self.tick = self.tick.next();
        self.path.now.set(self.tick.time());
        self.sender.receive(&mut |_| panic!("the receiver sent nothing"));
        play(&mut *self.sender);
        self.sender.flush();
        self.receiver.receive(&mut on_message);
        self.receiver.flush();
    }
}

/// Numbered messages of one length, which must arrive whole and in order.
struct Stream {
    message: Vec<u8>,
    sent: u32,
    received: u32,
}

impl Stream {
    fn new(message_bytes: usize) -> Stream {
        Stream { message: vec![0xA5; message_bytes], sent: 0, received: 0 }
    }

    /// Runs one frame, in which the sender goes on until it has sent `total` messages or has no room.
    fn frame(&mut self, pair: &mut Pair, delivery: Delivery, total: u32) {
        let (len, Stream { message, sent, received }) = (self.message.len(), self);
        let play = |sender: &mut dyn Endpoint| {
            while *sent < total {
                message[..4].copy_from_slice(&sent.to_le_bytes());
                if !sender.send(delivery, message) {
                    break;
                }
                *sent += 1;
            }
        };
        pair.frame(play, |bytes| {
            assert!(bytes.len() == len && bytes[..4] == received.to_le_bytes(), "a message is wrong");
            *received += 1;
        });
    }
}
