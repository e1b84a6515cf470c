//! Numbered reliable messages between any two nodes, and the check that none goes missing unannounced (G5).

use std::collections::{BTreeMap, BTreeSet};

use mesh_proto::{Channel, Error};

use crate::{Guarantee, Node, Violation};

/// One channel from one node to another.
#[derive(Default)]
struct Stream {
    sent: u32,
    /// One more than the last number that arrived.
    next: u32,
    /// One more than the last number that was passed over.
    lost_until: u32,
    skipped: BTreeSet<u32>,
    /// What `sent` was when each end was last told that messages may have been lost.
    sender_told_at: u32,
    receiver_told_at: Option<u32>,
}

#[derive(Default)]
pub(super) struct MessageChecker {
    /// The longest message.
    pub longest: usize,
    /// Whether one that was given up for lost may still come, once: by way of a server that has since been replaced.
    pub allows_late: bool,
    streams: BTreeMap<(Node, Node), [Stream; 2]>,
    pub delivered: u64,
}

/// The bytes of a numbered message. One in seven has the greatest length, and the rest are short.
fn payload(from: Node, to: Node, number: u32, longest: usize) -> Vec<u8> {
    let len = if number % 7 == 3 { longest } else { 6 + number as usize * 5 % 26 };
    let head = number.to_le_bytes().into_iter().chain([from.0 as u8, to.0 as u8]);
    head.chain((number..).map(|at| at as u8)).take(len).collect()
}

impl MessageChecker {
    pub fn send(&mut self, ends: (Node, Node), channel: u8, send: impl FnOnce(&[u8]) -> Result<(), Error>) {
        let stream = &mut self.streams.entry(ends).or_default()[usize::from(channel)];
        stream.sent += u32::from(send(&payload(ends.0, ends.1, stream.sent, self.longest)).is_ok());
    }

    /// A node's game has been told that its link to `other` was reset, or that it has none.
    pub fn on_told_of_loss(&mut self, node: Node, other: Node) {
        self.streams.entry((node, other)).or_default().iter_mut().for_each(|it| it.sender_told_at = it.sent);
        self.streams
            .entry((other, node))
            .or_default()
            .iter_mut()
            .for_each(|it| it.receiver_told_at = Some(it.sent));
    }

    pub fn receive(
        &mut self,
        (from, to): (Node, Node),
        channel: Channel,
        bytes: &[u8],
    ) -> Result<(), Violation> {
        let Channel::Reliable(channel) = channel else { return Ok(()) };
        let stream = &mut self.streams.entry((from, to)).or_default()[usize::from(channel)];
        let number = bytes.first_chunk().map_or(u32::MAX, |&head| u32::from_le_bytes(head));
        let fault = |what| Err(Violation::of(Guarantee::G5, &[from, to], format!("message {number} {what}")));
        if number >= stream.sent || bytes != payload(from, to, number, self.longest) {
            return fault("is not one that was sent");
        } else if self.allows_late && stream.skipped.remove(&number) {
            return Ok(());
        } else if number < stream.next {
            return fault("came twice or out of order");
        } else if number > stream.next {
            stream.lost_until = number;
            stream.skipped.extend(stream.next..number);
            if stream.receiver_told_at < Some(stream.next) {
                stream.next = number + 1;
                return fault("came after a gap, and the receiver was not told");
            }
        }
        (stream.next, self.delivered) = (number + 1, self.delivered + 1);
        Ok(())
    }

    /// Whether everything has arrived, or both ends have been told otherwise.
    pub fn check_rest(&self) -> Result<(), Violation> {
        for (&(from, to), streams) in &self.streams {
            for stream in streams {
                let missing = stream.next < stream.sent;
                let lost_until = if missing { stream.sent } else { stream.lost_until };
                if stream.sender_told_at < lost_until
                    || (missing && stream.receiver_told_at < Some(stream.next))
                {
                    let detail = format!("message {} never came, and an end was not told", lost_until - 1);
                    return Err(Violation::of(Guarantee::G5, &[from, to], detail));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENDS: (Node, Node) = (Node(1), Node(2));

    fn after_sending(count: usize) -> MessageChecker {
        let mut messages = MessageChecker { longest: 96, ..MessageChecker::default() };
        (0..count).for_each(|_| messages.send(ENDS, 0, |_| Ok(())));
        messages
    }

    fn arrives(messages: &mut MessageChecker, number: u32) -> bool {
        messages.receive(ENDS, Channel::Reliable(0), &payload(ENDS.0, ENDS.1, number, 96)).is_ok()
    }

    #[test]
    fn a_repeat_a_gap_and_an_invention_are_caught() {
        let mut messages = after_sending(4);
        assert_eq!(
            [0, 0, 2, 3, 4].map(|number| arrives(&mut messages, number)),
            [true, false, false, true, false]
        );
    }

    #[test]
    fn a_loss_is_excused_only_when_both_ends_are_told() {
        let mut messages = after_sending(2);
        assert!(arrives(&mut messages, 0) && messages.check_rest().is_err());
        messages.on_told_of_loss(ENDS.0, ENDS.1);
        assert!(messages.check_rest().is_err());
        messages.on_told_of_loss(ENDS.1, ENDS.0);
        assert_eq!(messages.check_rest(), Ok(()));
    }
}
