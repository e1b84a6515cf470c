//! Has tokio's reactor watch a peer's sockets.

use std::io::{self, ErrorKind};
use std::task::{Context, Poll};

use socket2::SockRef;
use tokio::io::Interest;
use tokio::net::UdpSocket;

/// Duplicates of the sockets, since the originals belong to the peer's own sleeper. Nothing is read from them. They
/// hold the port, so they must go when the originals do.
pub(crate) struct Readiness(Vec<UdpSocket>);

impl Readiness {
    pub fn of<'a>(sockets: impl Iterator<Item = &'a mio::net::UdpSocket>) -> io::Result<Readiness> {
        let watch = |socket| {
            let duplicate = SockRef::from(socket).try_clone()?;
            duplicate.set_nonblocking(true)?;
            UdpSocket::from_std(duplicate.into())
        };
        sockets.map(watch).collect::<io::Result<_>>().map(Readiness)
    }

    /// Ready once for each arrival, so the caller must then drain every socket.
    pub fn poll_arrival(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        for socket in &self.0 {
            if socket.poll_recv_ready(cx)?.is_ready() {
                // This is the only way to clear tokio's note of readiness.
                _ = socket.try_io(Interest::READABLE, || Err::<(), _>(ErrorKind::WouldBlock.into()));
                return Poll::Ready(Ok(()));
            }
        }
        Poll::Pending
    }
}
