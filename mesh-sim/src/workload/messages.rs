//! G5: a reliable message arrives once, whole and in order, or both ends are told of that very loss.

use std::collections::BTreeMap;

use mesh_proto::{Channel, PeerId};
use rustc_hash::{FxHashMap, FxHashSet};

/// A message is its serial, and then bytes that follow from it.
pub(super) fn message(serial: u32, len: usize) -> Vec<u8> {
    let mut bytes: Vec<u8> = (0..len.max(4)).map(|at| (at as u32 ^ serial) as u8).collect();
    bytes[..4].copy_from_slice(&serial.to_le_bytes());
    bytes
}

/// The number that a message or a value starts with, or zero.
pub(super) fn number(bytes: Option<&[u8]>) -> u32 {
    bytes.and_then(|bytes| bytes.first_chunk()).map_or(0, |&bytes| u32::from_le_bytes(bytes))
}

/// A place in the order of all sends and notices, counted from one.
type Stamp = u64;

#[derive(Clone, Copy, Debug)]
struct Loss {
    serial: u32,
    sent: Stamp,
    /// When the last message that arrived before it was sent.
    previous_sent: Stamp,
}

/// One direction of one reliable channel.
#[derive(Clone, Debug, Default)]
struct Stream {
    /// The serials that have not arrived, and when each was sent.
    outstanding: BTreeMap<u32, Stamp>,
    last_received_sent: Stamp,
    /// The last message that a later one overtook.
    skipped: Option<Loss>,
}

impl Stream {
    fn last_outstanding(&self) -> Option<Loss> {
        let (&serial, &sent) = self.outstanding.last_key_value()?;
        Some(Loss { serial, sent, previous_sent: self.last_received_sent })
    }

    /// At rest: the last message that was lost. Whoever was told of it was also told after every earlier loss.
    fn last_loss(&self) -> Option<Loss> {
        self.last_outstanding().or(self.skipped)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct MessageChecker {
    clock: Stamp,
    /// By sender and receiver, and then by channel.
    streams: FxHashMap<(PeerId, PeerId), BTreeMap<u8, Stream>>,
    /// The last serial on the latest-only channel, by sender and receiver.
    latest: FxHashMap<(PeerId, PeerId), u32>,
    /// When a peer was last told that messages may have been lost: with one other, or with anyone.
    told: FxHashMap<(PeerId, Option<PeerId>), Stamp>,
    /// When a peer was last told that another, or anyone, is no longer in its session.
    parted: FxHashMap<(PeerId, Option<PeerId>), Stamp>,
    /// By sender and receiver: what was sent before this went to an earlier seat.
    began: FxHashMap<(PeerId, PeerId), Stamp>,
    /// Who has had whom in its roster, whether or not its game has read that.
    has_seated: FxHashSet<(PeerId, PeerId)>,
}

impl MessageChecker {
    pub fn on_sent(&mut self, from: PeerId, to: PeerId, lane: u8, serial: u32) {
        self.clock += 1;
        self.streams
            .entry((from, to))
            .or_default()
            .entry(lane)
            .or_default()
            .outstanding
            .insert(serial, self.clock);
    }

    /// A game has been told that messages between it and `other`, or anyone, may have been lost.
    pub fn on_told(&mut self, me: PeerId, other: Option<PeerId>) {
        self.clock += 1;
        self.told.insert((me, other), self.clock);
    }

    /// The same, by an event that says that they are no longer in one session.
    pub fn on_parted(&mut self, me: PeerId, other: Option<PeerId>) {
        self.on_told(me, other);
        self.parted.insert((me, other), self.clock);
    }

    /// A game has been told that `other` is a member. What that one sent to an earlier seat, of which only it
    /// knew and which it has seen end, had no receiver to tell.
    pub fn on_met(&mut self, me: PeerId, other: PeerId) {
        let parted = [Some(me), None].into_iter().filter_map(|about| self.parted.get(&(other, about))).max();
        self.began.insert((other, me), parted.copied().unwrap_or(0));
    }

    pub fn on_roster(&mut self, me: PeerId, others: &[PeerId]) {
        self.has_seated.extend(others.iter().map(|&other| (me, other)));
    }

    pub fn on_received(
        &mut self,
        from: PeerId,
        to: PeerId,
        channel: Channel,
        bytes: &[u8],
    ) -> Result<(), String> {
        let serial = number(Some(bytes));
        if bytes != message(serial, bytes.len()) {
            return Err(format!("a message from {from} was altered"));
        }
        match channel {
            Channel::Reliable(lane) => {
                let stream = self.streams.entry((from, to)).or_default().entry(lane).or_default();
                let Some(sent) = stream.outstanding.remove(&serial) else {
                    return Err(format!("message {serial} from {from} came twice or out of order"));
                };
                let later = stream.outstanding.split_off(&serial);
                stream.skipped = stream.last_loss();
                (stream.outstanding, stream.last_received_sent) = (later, sent);
                Ok(())
            }
            Channel::Latest(_) if self.latest.insert((from, to), serial) >= Some(serial) => {
                Err(format!("latest-only message {serial} came after a later one"))
            }
            _ => Ok(()),
        }
    }

    fn was_told_after(&self, me: PeerId, other: PeerId, stamp: Stamp) -> bool {
        [Some(other), None].into_iter().any(|about| self.told.get(&(me, about)).is_some_and(|&at| at > stamp))
    }

    fn losses(&self, from: PeerId, to: PeerId) -> impl Iterator<Item = Loss> {
        self.streams.get(&(from, to)).into_iter().flat_map(BTreeMap::values).filter_map(Stream::last_loss)
    }

    /// At rest: the sender was told after it had sent whatever was lost.
    pub fn check_sender(&self, from: PeerId, to: PeerId) -> Result<(), String> {
        let untold = self.losses(from, to).find(|loss| !self.was_told_after(from, to, loss.sent));
        untold
            .map_or(Ok(()), |it| Err(format!("message {} was lost, and its sender was not told", it.serial)))
    }

    /// At rest: the receiver was told. The sender may send on after that, unaware, so it is enough that the
    /// notice is later than the sending of the last message that arrived before the loss.
    pub fn check_receiver(&self, from: PeerId, to: PeerId) -> Result<(), String> {
        let began = self.began.get(&(from, to)).copied().unwrap_or(0);
        let mut losses = self.losses(from, to).filter(|loss| loss.sent > began);
        let untold = losses.find(|loss| !self.was_told_after(to, from, loss.previous_sent));
        untold.map_or(Ok(()), |it| {
            Err(format!("message {} was lost, and its receiver was not told", it.serial))
        })
    }

    /// Every peer that `me` has had in its roster.
    pub fn ever_seated_by(&self, me: PeerId) -> impl Iterator<Item = PeerId> {
        self.has_seated.iter().filter(move |pair| pair.0 == me).map(|pair| pair.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: PeerId = PeerId::from_bytes([1; 8]);
    const B: PeerId = PeerId::from_bytes([2; 8]);

    fn arrives(checker: &mut MessageChecker, serial: u32) -> bool {
        checker.on_received(A, B, Channel::Reliable(0), &message(serial, 8)).is_ok()
    }

    fn ends_were_told(checker: &MessageChecker) -> [bool; 2] {
        [checker.check_sender(A, B).is_ok(), checker.check_receiver(A, B).is_ok()]
    }

    #[test]
    fn a_repeat_and_a_message_that_was_overtaken_are_caught() {
        let mut checker = MessageChecker::default();
        (1..=3).for_each(|serial| checker.on_sent(A, B, 0, serial));
        assert_eq!([1, 1, 3, 2].map(|serial| arrives(&mut checker, serial)), [true, false, true, false]);
        assert_eq!(ends_were_told(&checker), [false, false]);
    }

    #[test]
    fn meeting_excuses_only_what_was_sent_to_a_seat_that_has_ended() {
        let mut checker = MessageChecker::default();
        checker.on_sent(A, B, 0, 1);
        checker.on_told(A, Some(B));
        checker.on_met(B, A);
        assert_eq!(ends_were_told(&checker), [true, false]);

        checker.on_parted(A, Some(B));
        checker.on_met(B, A);
        assert_eq!(ends_were_told(&checker), [true, true]);
    }

    #[test]
    fn being_told_of_one_loss_does_not_excuse_the_next() {
        let mut checker = MessageChecker::default();
        checker.on_sent(A, B, 0, 1);
        checker.on_told(A, Some(B));
        checker.on_told(B, None);
        checker.on_sent(A, B, 0, 2);
        assert!(arrives(&mut checker, 2));
        assert_eq!(ends_were_told(&checker), [true, true]);

        checker.on_sent(A, B, 0, 3);
        assert_eq!(ends_were_told(&checker), [false, false]);
    }
}
