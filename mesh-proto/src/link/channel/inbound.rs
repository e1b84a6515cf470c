//! The receiving end of one lane: reassembly, order and credit.

use super::inbox::{Inbox, WORD, words_for};
use crate::link::Notice;

/// The tag of a reliable chunk that more of the same message follows.
const PART: u8 = 1;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Inbound {
    inbox: Inbox,
    /// The stream position of the inbox's head, in words.
    read: u16,
    /// Whole messages that wait to be read.
    messages: u16,
    /// Words read since credit was last owed.
    uncredited: u16,
    pub credit: Notice,
}

impl Inbound {
    /// Takes a reliable chunk; false if it breaks the rules.
    pub fn on_chunk(&mut self, ring: &mut [u8], position: u16, is_part: bool, bytes: &[u8]) -> bool {
        let words = position.wrapping_sub(self.read);
        let repeated = words < self.inbox.filled || usize::from(words) * WORD >= ring.len();
        if repeated {
            return true;
        }
        if !self.inbox.place(ring, words, if is_part { PART } else { 0 }, bytes) {
            return false;
        }
        while let Some((tag, len)) = self.inbox.chunk(ring, self.inbox.filled) {
            self.inbox.filled += words_for(len);
            self.messages += u16::from(tag != PART);
        }
        self.consider_credit(ring);
        true
    }

    /// Takes an unreliable message, and returns how many older ones it pushed out.
    pub fn on_unreliable(&mut self, ring: &mut [u8], tag: u8, bytes: &[u8]) -> u64 {
        let mut evicted = 0;
        while !self.inbox.push(ring, tag, bytes) {
            let Some((_, len)) = self.inbox.front(ring) else { return evicted + 1 };
            self.inbox.pop(ring, len, &mut []);
            self.messages -= 1;
            evicted += 1;
        }
        self.messages += 1;
        evicted
    }

    pub fn has_message(&self) -> bool {
        self.messages > 0
    }

    /// The next whole message's length.
    pub fn peek(&self, ring: &[u8]) -> Option<usize> {
        let (mut words, mut total) = (0, 0);
        while self.has_message() {
            let (tag, len) = self.inbox.chunk(ring, words)?;
            (words, total) = (words + words_for(len), total + len);
            if tag != PART {
                return Some(total);
            }
        }
        None
    }

    /// Removes the next whole message, copies what `out` holds, and returns its tag.
    pub fn pop(&mut self, ring: &mut [u8], out: &mut [u8]) -> u8 {
        let mut at = 0;
        while let Some((tag, len)) = self.inbox.front(ring) {
            self.inbox.pop(ring, len, out.get_mut(at..).unwrap_or_default());
            at += len;
            self.read = self.read.wrapping_add(words_for(len));
            self.uncredited = self.uncredited.saturating_add(words_for(len));
            if tag != PART {
                self.messages -= 1;
                return tag;
            }
        }
        0
    }

    /// Credit is granted a quarter of the ring at a time, or at once if a message is half here.
    pub fn consider_credit(&mut self, ring: &[u8]) {
        let unfinished = !self.has_message() && !self.inbox.is_empty();
        if usize::from(self.uncredited) * WORD * 4 >= ring.len() || (unfinished && self.uncredited > 0) {
            (self.uncredited, self.credit) = (0, Notice::Owed);
        }
    }

    /// The stream position up to which the sender may write.
    pub fn limit(&self, ring: &[u8]) -> u16 {
        self.read.wrapping_add((ring.len() / WORD) as u16)
    }
}
