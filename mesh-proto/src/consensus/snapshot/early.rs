//! Append frames that have overtaken an earlier one. They count for nothing until the gap is filled.
//!
//! They borrow the snapshot's buffer, which a member that keeps up has no other use for. Losing them
//! only costs a retransmission.

use super::buffer::{Snapshot, State};
use crate::base::PeerId;
use crate::wire::{decode_prefix, encode};

/// Each Append looks through all that are kept, so they are few.
const KEPT_BYTES: usize = 16 * 1024;

impl Snapshot<'_> {
    fn early_bytes(&self, from: PeerId) -> Option<usize> {
        match self.state {
            State::Early { source, len } if source == from => Some(len),
            State::Empty | State::Early { .. } => Some(0),
            State::Serving(_) | State::Fetching(_) => None,
        }
    }

    /// Keeps a frame, if there is room.
    pub fn keep_early(&mut self, source: PeerId, body: &[u8]) {
        let Some(len) = self.early_bytes(source).filter(|&len| len < KEPT_BYTES) else { return };
        let added = encode(body, &mut self.buffer[len..]).unwrap_or(0);
        self.state = State::Early { source, len: len + added };
    }

    /// Offers each kept frame to `take`, and forgets those that it has taken; true if there were any.
    pub fn retry_early(&mut self, source: PeerId, take: &mut dyn FnMut(&[u8]) -> bool) -> bool {
        let Some(len @ 1..) = self.early_bytes(source) else { return false };
        let (mut read, mut kept) = (0, 0);
        while let Some((body, rest)) = decode_prefix::<&[u8]>(&self.buffer[read..len]) {
            let next = len - rest.len();
            if !take(body) {
                self.buffer.copy_within(read..next, kept);
                kept += next - read;
            }
            read = next;
        }
        self.state = State::Early { source, len: kept };
        kept < len
    }
}
