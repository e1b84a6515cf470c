//! Datagrams that one call of the system has brought, and that the machine has yet to be handed.

use std::io::{self, IoSliceMut};

use mio::net::UdpSocket;
use quinn_udp::{BATCH_SIZE, RecvMeta, UdpSocketState};

/// Any UDP datagram fits whole, and so do those that the system joins into one. Pages that are never written take no
/// memory.
const PLACE: usize = 1 << 16;
const PLACES: usize = if BATCH_SIZE < 16 { BATCH_SIZE } else { 16 };

pub(crate) struct Inbox {
    bytes: Box<[u8]>,
    metas: [RecvMeta; PLACES],
    filled: usize,
    /// The place of the next datagram, and where in it that starts.
    next: (usize, usize),
}

impl Inbox {
    pub fn new() -> Inbox {
        Inbox {
            bytes: vec![0; PLACES * PLACE].into(),
            metas: [RecvMeta::default(); PLACES],
            filled: 0,
            next: (0, 0),
        }
    }

    /// Succeeds if there is a datagram to take, asking the system if need be.
    pub fn fill(&mut self, udp: &UdpSocket, state: Option<&UdpSocketState>) -> io::Result<()> {
        if self.next.0 == self.filled {
            let mut places = self.bytes.chunks_mut(PLACE);
            let mut places = [(); PLACES].map(|()| IoSliceMut::new(places.next().unwrap_or_default()));
            self.filled = match state {
                // On Windows, only a call through `try_io` has the sleeper woken again.
                Some(state) => udp.try_io(|| state.recv(udp.into(), &mut places, &mut self.metas))?,
                None => {
                    let ((len, from), meta) = (udp.recv_from(&mut places[0])?, &mut self.metas[0]);
                    (meta.addr, meta.len, meta.stride, meta.dst_ip) = (from, len, len, None);
                    1
                }
            };
            self.next = (0, 0);
        }
        Ok(())
    }

    /// The next datagram, after [`Self::fill`].
    pub fn take(&mut self) -> (&[u8], RecvMeta) {
        let (place, start) = self.next;
        let meta = self.metas[place];
        let end = meta.len.min(start + meta.stride.max(1));
        self.next = if end == meta.len { (place + 1, 0) } else { (place, end) };
        (&self.bytes[place * PLACE..][start..end], meta)
    }

    /// Room for a datagram from another socket, while this is empty.
    pub fn spare(&mut self) -> &mut [u8] {
        &mut self.bytes[..PLACE]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn datagrams_that_the_system_has_joined_come_out_one_by_one() {
        let mut inbox = Inbox::new();
        for (meta, sizes) in inbox.metas.iter_mut().zip([(250, 100), (0, 0)]) {
            (meta.len, meta.stride) = sizes;
        }

        assert_eq!([(); 3].map(|()| inbox.take().0.len()), [100, 100, 50]);
        assert_eq!(inbox.next, (1, 0));
    }
}
