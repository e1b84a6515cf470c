//! What the driver needs of a socket, so that its tests can do without one.

use std::io;
use std::net::SocketAddr;

/// A non-blocking datagram socket.
pub(crate) trait Transport {
    fn send(&mut self, bytes: &[u8], to: SocketAddr) -> io::Result<()>;
    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)>;
}
