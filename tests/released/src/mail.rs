//! Numbered messages, and the check that a reliable one comes once and in order, or both ends are told (G5).

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::Verdict;
use crate::machines::{Id, Lane};
use crate::stage::require;

pub const LANES: [Lane; 4] = [Lane::Reliable, Lane::Urgent, Lane::Latest, Lane::Unreliable];

pub const RELIABLE: &str = "{} sends {} a reliable message";
pub const LATEST: &str = "{} sends {} a latest-wins message";
pub const UNRELIABLE: &str = "{} sends {} an unreliable message";

pub fn delivery(lane: Lane) -> &'static str {
    match lane {
        Lane::Reliable | Lane::Urgent => RELIABLE,
        Lane::Latest => LATEST,
        Lane::Unreliable => UNRELIABLE,
    }
}

/// One lane from one machine to another.
#[derive(Default)]
struct Stream {
    /// The length of each message that was sent.
    sent: Vec<usize>,
    /// One more than the last number that arrived.
    next: usize,
    /// One more than the last number that was passed over.
    lost_until: usize,
    /// How many had been sent when each end was last told that some may be lost.
    sender_told_at: usize,
    receiver_told_at: Option<usize>,
}

#[derive(Default)]
pub struct Mail(BTreeMap<(Id, Id, Lane), Stream>);

fn letter(from: Id, to: Id, number: usize, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    Rng::with_seed(from ^ to.rotate_left(32) ^ number as u64).fill(&mut bytes);
    bytes[..4].copy_from_slice(&(number as u32).to_le_bytes());
    bytes
}

/// Mostly short, and now and then as long as may be, up to a few datagrams.
pub fn any_length(rng: &mut Rng, longest: usize) -> usize {
    if rng.u8(..12) == 0 { longest.min(3000) } else { rng.usize(4..40) }
}

impl Mail {
    /// Offers `send` the next message of a stream, and records it if it is taken.
    pub fn post(&mut self, (from, to, lane): (Id, Id, Lane), len: usize, send: impl FnOnce(&[u8]) -> bool) {
        // An urgent message keeps its place among the reliable ones, and arrives as one of them.
        let lane = if lane == Lane::Urgent { Lane::Reliable } else { lane };
        let stream = self.0.entry((from, to, lane)).or_default();
        if send(&letter(from, to, stream.sent.len(), len)) {
            stream.sent.push(len);
        }
    }

    pub fn receive(&mut self, (from, to, lane): (Id, Id, Lane), bytes: &[u8]) -> Verdict {
        let stream = self.0.entry((from, to, lane)).or_default();
        let number = bytes.first_chunk().map_or(usize::MAX, |&head| u32::from_le_bytes(head) as usize);
        let complaint = |what| format!("got {lane:?} message {number} from {from:x}, which {what}");
        let was_sent = stream.sent.get(number).is_some_and(|&len| bytes == letter(from, to, number, len));
        require(was_sent, || complaint("was never sent"))?;
        require(number >= stream.next || lane == Lane::Unreliable, || complaint("is a repeat or late"))?;
        if number > stream.next && lane == Lane::Reliable {
            require(stream.receiver_told_at >= Some(stream.next), || complaint("follows an untold gap"))?;
            stream.lost_until = number;
        }
        stream.next = stream.next.max(number + 1);
        Ok(())
    }

    /// The game at `me` has been told that messages to and from those that `concerns` picks may be lost.
    pub fn excuse(&mut self, me: Id, concerns: impl Fn(Id) -> bool) {
        for (&(from, to, _), stream) in &mut self.0 {
            if from == me && concerns(to) {
                stream.sender_told_at = stream.sent.len();
            } else if to == me && concerns(from) {
                stream.receiver_told_at = Some(stream.sent.len());
            }
        }
    }

    /// Whether every reliable message between running machines has come, or both ends know otherwise.
    pub fn check_at_rest(&self, is_running: impl Fn(Id) -> bool) -> Verdict {
        for (&(from, to, lane), stream) in &self.0 {
            let is_short = stream.next < stream.sent.len();
            let lost_until = if is_short { stream.sent.len() } else { stream.lost_until };
            let both_know = stream.sender_told_at >= lost_until
                && (!is_short || stream.receiver_told_at >= Some(stream.next));
            require(both_know || !(lane == Lane::Reliable && is_running(from) && is_running(to)), || {
                format!("{lane:?} message {} from {from:x} to {to:x} is lost, untold", lost_until - 1)
            })?;
        }
        Ok(())
    }
}
