//! The bytes between two servers. Each arrives once and in order, even if their link is made afresh.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

/// A piece starts with its place in the stream, and with how much of the other stream has arrived.
const HEAD: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Stream {
    /// What the other end is not known to have, and where in the stream that starts.
    outbox: VecDeque<u8>,
    acked: u64,
    /// How much of the outbox the present link has taken.
    sent: usize,
    received: u64,
    inbox: Vec<u8>,
}

impl Stream {
    pub fn push(&mut self, message: &[u8]) {
        self.outbox.extend((message.len() as u32).to_le_bytes());
        self.outbox.extend(message);
    }

    pub fn unsent(&self) -> usize {
        self.outbox.len() - self.sent
    }

    pub fn unacked(&self) -> usize {
        self.outbox.len()
    }

    /// The places up to which it has been written, and is known to have arrived.
    pub fn progress(&self) -> (u64, u64) {
        (self.acked + self.outbox.len() as u64, self.acked)
    }

    /// The link has lost whatever it had taken.
    pub fn rewind(&mut self) {
        self.sent = 0;
    }

    /// Offers `send` the next piece, of up to `most` bytes; true if there was one, and it took it.
    pub fn send(&mut self, most: usize, piece: &mut Vec<u8>, send: impl FnOnce(&[u8]) -> bool) -> bool {
        let len = self.unsent().min(most - HEAD);
        piece.clear();
        piece.extend([self.acked + self.sent as u64, self.received].into_iter().flat_map(u64::to_le_bytes));
        piece.extend(self.outbox.range(self.sent..self.sent + len));
        (len > 0 && send(piece)).then(|| self.sent += len).is_some()
    }

    pub fn on_piece(&mut self, piece: &[u8]) -> Option<()> {
        let (&place, rest) = piece.split_first_chunk()?;
        let (&acked, bytes) = rest.split_first_chunk()?;
        let done = u64::from_le_bytes(acked).saturating_sub(self.acked).min(self.outbox.len() as u64);
        self.outbox.drain(..done as usize);
        (self.acked, self.sent) = (self.acked + done, self.sent.saturating_sub(done as usize));
        let known = usize::try_from(self.received.checked_sub(u64::from_le_bytes(place))?).ok()?;
        let new = bytes.get(known..)?;
        self.inbox.extend_from_slice(new);
        self.received += new.len() as u64;
        Some(())
    }

    /// Takes the messages that are whole, for [`messages`] to part.
    pub fn take(&mut self) -> Vec<u8> {
        let whole = messages(&self.inbox).map(|message| 4 + message.len()).sum();
        let rest = self.inbox.split_off(whole);
        core::mem::replace(&mut self.inbox, rest)
    }
}

pub(super) fn messages(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    core::iter::from_fn(move || {
        let (&len, rest) = bytes.split_first_chunk()?;
        let message;
        (message, bytes) = rest.split_at_checked(u32::from_le_bytes(len) as usize)?;
        Some(message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_arrive_once_and_in_order_through_links_that_lose_their_last_pieces() {
        let (mut ends, mut piece, mut got) = ([Stream::default(), Stream::default()], Vec::new(), Vec::new());
        let sent: Vec<Vec<u8>> = (0..60).map(|len| alloc::vec![len; len.into()]).collect();
        sent.iter().for_each(|message| ends[0].push(message));
        for round in 0..400 {
            let [a, b] = &mut ends;
            a.send(HEAD + 25, &mut piece, |piece| {
                (round % 7 != 5).then(|| b.on_piece(piece));
                true
            });
            (round % 7 == 6).then(|| a.rewind());
            got.extend(messages(&b.take()).map(<[u8]>::to_vec));
            if round % 3 == 0 {
                b.push(b"");
                b.send(100, &mut piece, |piece| a.on_piece(piece).is_some());
            }
        }

        assert_eq!((got, ends[0].unacked()), (sent, 0));
    }
}
