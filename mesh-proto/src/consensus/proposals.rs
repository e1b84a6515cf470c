//! This member's proposals, from the game's call until the game has read the result.
//!
//! Proposals are numbered from 1 for each seating, sent to whoever is host until they are seen
//! applied, and applied only in order, so each takes effect once.

use serde::{Deserialize, Serialize};

use super::log::Epoch;
use crate::base::{Arena, Error, Instant, Records, Span};
use crate::ledger::{Index, Op, Outcome};
use crate::wire::{Kind, Packet, decode, decode_prefix, encode, encoded_len};

/// The most proposals under way at once. The ledger remembers as many outcomes for each member,
/// so that none is missed by a member that catches up by snapshot.
pub(crate) const WINDOW: usize = 32;
/// About what the log adds to a proposal.
pub(super) const ENTRY_HEAD: usize = 16;
/// A bit beside a record's outcome.
const QUIET: u8 = 4;

/// Names one write, to match it with its [`Event::WriteResolved`](crate::Event::WriteResolved).
/// Ids count up from zero, and writes resolve in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
pub struct WriteId(u64);

impl WriteId {
    /// The id as a number.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The id that [`Self::to_bits`] gave this number for.
    pub const fn from_bits(bits: u64) -> Self {
        WriteId(bits)
    }
}

/// The head of a Propose frame, which byte strings follow.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Proposals {
    pub epoch: Epoch,
    /// The entry that seated the proposer.
    pub admitted: Index,
    /// The number of the proposal before the first that follows.
    pub after: u64,
}

/// Each record is an outcome and then the proposal. Resolved records come first.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct ProposalQueue<'m> {
    records: Records<'m>,
    first_id: u64,
    resolved: usize,
    /// How many of this seating's proposals have been applied.
    pub applied: u64,
    /// How many unresolved proposals the present host has been sent.
    sent: usize,
    sent_in: Epoch,
    /// Whether one has been applied since `retry_at` was set.
    progressed: bool,
    retry_at: Instant,
}

impl<'m> ProposalQueue<'m> {
    pub const fn memory(bytes: usize) -> usize {
        Records::memory(bytes)
    }

    pub fn new(arena: &mut Arena<'m>, bytes: usize) -> Self {
        ProposalQueue {
            records: Records::new(arena, bytes),
            first_id: 0,
            resolved: 0,
            applied: 0,
            sent: 0,
            sent_in: Epoch::default(),
            progressed: false,
            retry_at: Instant::ZERO,
        }
    }

    pub fn next_id(&self) -> WriteId {
        WriteId(self.first_id + self.records.len() as u64)
    }

    /// The id of the oldest unresolved proposal, or else of the next to be made.
    pub fn first_unresolved(&self) -> WriteId {
        WriteId(self.first_id + self.resolved as u64)
    }

    /// A write's number in this seating, while it is unresolved.
    pub fn number(&self, write: WriteId) -> Option<u64> {
        Some(self.applied + write.0.checked_sub(self.first_unresolved().0)? + 1)
    }

    pub fn has_room(&self, len: usize) -> bool {
        self.records.has_room(1 + len)
    }

    /// The unresolved proposals, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (WriteId, Op<'_>)> {
        let first = self.first_unresolved().0;
        (0..self.unresolved())
            .filter_map(move |ahead| Some((WriteId(first + ahead as u64), decode(self.pending(ahead)?)?)))
    }

    pub fn push<T: Serialize>(&mut self, proposal: &T) -> Result<WriteId, Error> {
        let id = self.next_id();
        let record = self.records.push(1 + encoded_len(proposal)).ok_or(Error::Full)?;
        record[0] = 0;
        encode(proposal, &mut record[1..]);
        Ok(id)
    }

    #[cfg(any(feature = "identity", feature = "rendezvous"))]
    pub fn hush_last(&mut self) {
        self.records.get_mut(self.records.len() - 1).into_iter().for_each(|record| record[0] = QUIET);
    }

    /// Whether the oldest proposal is one that the game did not make.
    pub fn is_first_quiet(&self) -> bool {
        cfg!(any(feature = "identity", feature = "rendezvous"))
            && self.records.get(0).is_some_and(|it| it[0] & QUIET != 0)
    }

    /// The unresolved proposal that is `ahead` places after the next to be applied.
    pub fn pending(&self, ahead: usize) -> Option<&[u8]> {
        self.records.get(self.resolved + ahead)?.get(1..)
    }

    pub fn unresolved(&self) -> usize {
        self.records.len() - self.resolved
    }

    /// Resolves the oldest unresolved proposal.
    pub fn resolve(&mut self, outcome: Outcome) {
        if let Some(record) = self.records.get_mut(self.resolved) {
            record[0] |= outcome as u8;
            self.resolved += 1;
            self.applied += 1;
            (self.sent, self.progressed) = (self.sent.saturating_sub(1), true);
        }
    }

    /// The oldest resolved proposal that the game has not read.
    pub fn unread(&self) -> Option<(WriteId, Outcome, &[u8])> {
        let (&outcome, proposal) = self.records.get(0).filter(|_| self.resolved > 0)?.split_first()?;
        Some((WriteId(self.first_id), Outcome::from_bits(outcome), proposal))
    }

    pub fn mark_read(&mut self) {
        self.records.drop_front(1);
        self.resolved -= 1;
        self.first_id += 1;
    }

    /// Sends the host what it has not been sent, and all again when none is applied for `patience`.
    pub fn write(
        &mut self,
        now: Instant,
        (epoch, admitted): (Epoch, Index),
        room: usize,
        patience: Span,
        packet: &mut Packet<'_>,
    ) {
        if self.pending(0).is_none() {
            return;
        }
        if core::mem::take(&mut self.progressed) {
            self.retry_at = now + patience;
        }
        if now >= self.retry_at || epoch != self.sent_in {
            self.sent = 0;
        }
        let mut cost = 0;
        let window = (0..WINDOW).map_while(|ahead| self.pending(ahead)).take_while(|proposal| {
            cost += proposal.len() + ENTRY_HEAD;
            cost <= room
        });
        let window = window.count().max(1);
        let next = |sent: usize| self.pending(sent).filter(|_| sent < window);
        if next(self.sent).is_some() && (self.sent == 0 || packet.claim_budget()) {
            let body = packet.body();
            let mut len =
                encode(&Proposals { epoch, admitted, after: self.applied + self.sent as u64 }, body);
            let mut sent = self.sent;
            while let (Some(at), Some(proposal)) = (len, next(sent)) {
                let Some(added) = encode(proposal, &mut body[at..]) else { break };
                (len, sent) = (Some(at + added), sent + 1);
            }
            if packet.finish(Kind::PROPOSE, len.filter(|_| sent > self.sent)) {
                packet.tracked = true;
                packet.overflowed |= next(sent).is_some();
                if self.sent == 0 {
                    self.retry_at = now + patience;
                }
                (self.sent, self.sent_in) = (sent, epoch);
            }
        }
        packet.wake_at(self.retry_at);
    }
}

impl Proposals {
    /// Splits a Propose frame into its head and its numbered proposals.
    pub fn parse(body: &[u8]) -> Option<(Proposals, impl Iterator<Item = (u64, &[u8])>)> {
        let (head, mut rest) = decode_prefix::<Proposals>(body)?;
        let mut number = head.after;
        let proposals = core::iter::from_fn(move || {
            let proposal;
            (proposal, rest) = decode_prefix(rest)?;
            number = number.checked_add(1)?;
            Some((number, proposal))
        });
        Some((head, proposals))
    }
}
