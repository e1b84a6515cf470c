//! What the driver needs of a socket, so that its tests can do without one.

use std::io;
use std::net::SocketAddr;

/// A non-blocking datagram socket.
pub(crate) trait Transport {
    /// `hop_limit` is the IP time to live, if it is not the usual one.
    fn send(&mut self, bytes: &[u8], to: SocketAddr, hop_limit: Option<u8>) -> io::Result<()>;
    fn receive(&mut self) -> io::Result<(&[u8], SocketAddr)>;
}
