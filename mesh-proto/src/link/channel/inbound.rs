//! The receiving end of one lane: reassembly, order and credit.

use core::ops::RangeInclusive;

use super::inbox::{Inbox, WORD, words_for};
use super::pool::BLOCK;
use crate::link::Delivery;
use crate::wire::{Frames, Kind};

/// The tag of a reliable chunk that more of the same message follows.
pub(super) const PART: u8 = 1;
/// The tag of a chunk that says what the next message waits for. It counts as a message, which cannot be taken.
pub(super) const FENCE: u8 = 2;

/// The words that are read between two spare credits: a power of two.
const SPARE_EVERY: u16 = 512;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Inbound {
    inbox: Inbox,
    /// The stream position of the inbox's head, in words.
    read: u16,
    /// The position at which credit was last owed.
    credited: u16,
    /// Whole messages that wait to be read.
    messages: u16,
    pub credit: Delivery,
}

impl Inbound {
    /// Takes a reliable chunk; false if it breaks the rules.
    #[inline]
    pub fn on_chunk(&mut self, ring: &mut [u8], position: u16, tag: u8, bytes: &[u8]) -> bool {
        let words = position.wrapping_sub(self.read);
        if words != self.inbox.filled {
            let repeated = words < self.inbox.filled || usize::from(words) * WORD >= ring.len();
            return repeated || self.inbox.place(ring, words, tag, bytes);
        }
        if !self.inbox.push(ring, tag, bytes) {
            return false;
        }
        self.messages += u16::from(tag != PART);
        while let Some(tag) = self.inbox.absorb(ring) {
            self.messages += u16::from(tag != PART);
        }
        if !self.has_message() {
            self.consider_credit(ring);
        }
        true
    }

    /// Takes the frames at the start of `frames` that are of this `kind` and next in the stream. True if there were any.
    #[inline(always)]
    pub fn take_run(&mut self, ring: &mut [u8], kind: Kind, frames: &mut Frames<'_>) -> bool {
        let Some(mut tail) = self.inbox.tail(ring) else { return false };
        let (mut next, mut count) = (self.read.wrapping_add(self.inbox.filled), 0);
        while let [first, len @ 2..0x80, low, high, ref rest @ ..] = *frames.0
            && (first, u16::from_le_bytes([low, high])) == (kind.0, next)
            && let Some((bytes, later)) = rest.split_at_checked(usize::from(len) - 2)
            && tail.push(bytes)
        {
            (frames.0, next, count) = (later, next.wrapping_add(words_for(bytes.len())), count + 1);
        }
        self.inbox.fill_to(next.wrapping_sub(self.read));
        self.messages += count;
        count > 0
    }

    /// Removes and returns the next message, which there must be, if it is one chunk of at most `room` bytes, and that
    /// leaves no credit to consider.
    #[inline(always)]
    pub fn take_short<'r>(&mut self, ring: &'r [u8], room: usize) -> Option<&'r [u8]> {
        let bytes = self.inbox.front_bytes(ring).filter(|bytes| bytes.len() <= room)?;
        let mut after = *self;
        after.inbox.skip(ring, bytes.len());
        (after.read, after.messages) = (self.read.wrapping_add(words_for(bytes.len())), self.messages - 1);
        if after.is_credit_due(ring)
            || after.has_spared_since(self, ring)
            || matches!(self.credit, Delivery::Pending)
        {
            return None;
        }
        (self.inbox, self.read, self.messages) = (after.inbox, after.read, after.messages);
        Some(bytes)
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

    /// Whether a message waits, and whether credit is owed.
    pub fn flags(&self) -> (bool, bool) {
        (self.has_message(), matches!(self.credit, Delivery::Pending))
    }

    pub fn has_message(&self) -> bool {
        self.messages > 0
    }

    /// Removes the next whole message, which there must be, unless its length is `refused`. Copies what
    /// `out` holds, and returns its tag and length. A fence stays, and is given as [`FENCE`].
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn take(
        &mut self,
        ring: &[u8],
        out: &mut [u8],
        refused: RangeInclusive<usize>,
    ) -> Result<(u8, usize), usize> {
        let (tag, len) = self.inbox.chunk(ring, 0).unwrap_or_default();
        if matches!(tag, PART | FENCE) {
            return if tag == PART { self.take_long(ring, out, refused) } else { Ok((FENCE, 0)) };
        } else if refused.contains(&len) {
            return Err(len);
        }
        self.pop(ring, len, out);
        self.messages -= 1;
        Ok((tag, len))
    }

    /// Removes the fences at the front that `may_pass`, given whether the message behind is whole. True if one is left.
    pub fn pass_fences(&mut self, ring: &[u8], may_pass: &dyn Fn(&[u8], bool) -> bool) -> bool {
        while let Some((FENCE, len)) = self.inbox.front(ring) {
            let (mut after, mut fence) = (*self, [0; BLOCK]);
            after.pop(ring, len, &mut fence);
            if !may_pass(&fence, self.messages > 1) {
                return true;
            }
            *self = Inbound { messages: self.messages - 1, ..after };
            self.consider_credit(ring);
        }
        false
    }

    #[inline]
    fn pop(&mut self, ring: &[u8], len: usize, out: &mut [u8]) {
        self.inbox.pop(ring, len, out);
        self.read = self.read.wrapping_add(words_for(len));
    }

    #[inline(never)]
    fn take_long(
        &mut self,
        ring: &[u8],
        out: &mut [u8],
        refused: RangeInclusive<usize>,
    ) -> Result<(u8, usize), usize> {
        let (mut words, mut total) = (0, 0);
        while let Some((tag, len)) = self.inbox.chunk(ring, words) {
            (words, total) = (words + words_for(len), total + len);
            if tag != PART {
                break;
            }
        }
        if refused.contains(&total) {
            return Err(total);
        }
        let (end, mut at) = (self.read.wrapping_add(words), 0);
        while let Some((_, len)) = self.inbox.front(ring).filter(|_| self.read != end) {
            self.pop(ring, len, out.get_mut(at..).unwrap_or_default());
            at += len;
        }
        self.messages -= 1;
        Ok((0, total))
    }

    /// Credit is granted a quarter of the ring at a time, or at once if a message is half here.
    #[inline]
    fn is_credit_due(&self, ring: &[u8]) -> bool {
        let uncredited = self.read.wrapping_sub(self.credited);
        usize::from(uncredited) * WORD * 4 >= ring.len()
            || (!self.has_message() && !self.inbox.is_empty() && uncredited > 0)
    }

    pub fn consider_credit(&mut self, ring: &[u8]) {
        if self.is_credit_due(ring) {
            (self.credited, self.credit) = (self.read, Delivery::Pending);
        }
    }

    /// Whether enough has been read for credit to ride on the next packet.
    #[inline]
    pub fn has_spared_since(&self, before: &Inbound, ring: &[u8]) -> bool {
        let window = (ring.len() / WORD) as u16;
        before.limit(window) ^ self.limit(window) >= SPARE_EVERY
    }

    /// The stream position up to which the sender may write.
    pub fn limit(&self, window: u16) -> u16 {
        self.read.wrapping_add(window)
    }
}
