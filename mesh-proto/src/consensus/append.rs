//! Copying a log: from the host to a member, or from the best voter to a candidate.
//!
//! A receiver starts from what it has committed, which is the same in every log of the branch, so
//! there is no search for the point at which two logs agree.

use serde::{Deserialize, Serialize};

use super::log::{Epoch, Log};
use crate::base::{Instant, PeerId, Span};
use crate::ledger::{Index, Term};
use crate::link::{Delivery, LatestPacket};
use crate::wire::{Kind, Packet, decode_prefix, encode};

/// Followed by records, each as a byte string.
#[derive(Serialize, Deserialize)]
struct Append {
    epoch: Epoch,
    /// The entry before the first that follows.
    after: Index,
    committed: Index,
    /// The sender keeps nothing up to `after`, and the receiver needs a snapshot.
    trimmed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Progress {
    epoch: Epoch,
    /// The receiver's log equals the sender's up to here.
    pub matched: Index,
    pub committed: Index,
}

/// The sending end, for one peer.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LogSender {
    progress: Progress,
    newest: LatestPacket,
    /// `Index::MAX` once the peer has been told to fetch a snapshot.
    sent: Index,
    told_committed: Index,
    retry_at: Instant,
}

impl LogSender {
    /// How far the peer is known to be, if it is receiving in this epoch.
    pub fn progress(&self, epoch: Epoch) -> Option<Progress> {
        Some(self.progress).filter(|progress| progress.epoch == epoch)
    }

    /// Returns what the peer has committed, if that is news.
    pub fn on_progress(
        &mut self,
        now: Instant,
        number: u64,
        patience: Span,
        progress: Progress,
    ) -> Option<Index> {
        if !self.newest.take(number) || progress == self.progress {
            return None;
        }
        if progress.epoch != self.progress.epoch
            || progress.matched < self.progress.matched
            || self.sent == Index::MAX
        {
            (self.sent, self.told_committed) = (Index::ZERO, Index::ZERO);
        }
        self.sent = self.sent.max(progress.matched);
        self.told_committed = self.told_committed.max(progress.committed);
        (self.progress, self.retry_at) = (progress, now + patience);
        Some(progress.committed)
    }

    /// Whether the peer's progress was told in packet `number` or a later one.
    pub fn is_heard_since(&self, number: u64) -> bool {
        self.newest.supersedes(number.wrapping_sub(1))
    }

    /// A vote belongs to one seating. What the peer held in an earlier one is no longer in its log.
    pub fn forget_uncommitted(&mut self) {
        self.progress.matched = self.progress.matched.min(self.progress.committed);
    }

    /// Sends what the peer lacks, and all of it again when it makes no progress for `patience`.
    pub fn write(
        &mut self,
        now: Instant,
        log: &Log<'_>,
        epoch: Epoch,
        patience: Span,
        packet: &mut Packet<'_>,
    ) {
        let Progress { matched, committed, .. } = self.progress;
        if self.progress.epoch != epoch || (matched >= log.end() && committed >= log.committed) {
            return;
        }
        if now >= self.retry_at {
            (self.sent, self.told_committed) = (matched, committed);
        }
        let idle = self.sent == matched && self.told_committed == committed;
        let news = self.told_committed < log.committed && self.sent != Index::MAX;
        if news || (self.sent < log.end() && (self.sent == matched || packet.claim_budget())) {
            self.write_append(log, epoch, packet);
            if idle {
                self.retry_at = now + patience;
            }
        }
        packet.wake_at(self.retry_at);
    }

    fn write_append(&mut self, log: &Log<'_>, epoch: Epoch, packet: &mut Packet<'_>) {
        let trimmed = self.sent < log.base.index;
        let after = self.sent.max(log.base.index);
        let body = packet.body();
        let head = encode(&Append { epoch, after, committed: log.committed, trimmed }, body);
        let (mut len, mut last) = (head, after);
        while let (Some(at), Some(record), false) = (len, log.record(last.next()), trimmed) {
            let Some(added) = encode(record, &mut body[at..]) else { break };
            (len, last) = (Some(at + added), last.next());
        }
        let stuck = !trimmed && last == after && last < log.end();
        if packet.finish(Kind::APPEND, len.filter(|_| !stuck)) {
            self.sent = if trimmed { Index::MAX } else { last };
            self.told_committed = log.committed;
            packet.tracked = true;
            packet.overflowed |= self.sent < log.end();
        }
    }
}

/// What an Append led to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Appended {
    Taken,
    /// It has overtaken an earlier one.
    Early,
    NeedsSnapshot,
}

/// Whom a log is copied from, and up to which entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    pub peer: PeerId,
    pub epoch: Epoch,
    pub until: Index,
}

/// The receiving end.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LogReceiver {
    source: Option<Source>,
    matched: Index,
    /// Whether the source no longer keeps the next entry.
    needs_snapshot: bool,
    pub delivery: Delivery,
}

impl LogReceiver {
    pub fn source(&self) -> Option<PeerId> {
        self.source.map(|source| source.peer)
    }

    pub fn needs_snapshot(&self) -> bool {
        self.needs_snapshot
    }

    /// Copies from this peer from now on, or from nobody.
    pub fn follow(&mut self, source: Option<Source>, log: &Log<'_>) {
        if source != self.source {
            let (matched, delivery) = (log.committed, Delivery::Pending);
            *self = LogReceiver { source, matched, needs_snapshot: false, delivery };
        }
    }

    /// The log has moved on by a snapshot.
    pub fn on_snapshot(&mut self, log: &Log<'_>) {
        (self.matched, self.needs_snapshot, self.delivery) = (log.committed, false, Delivery::Pending);
    }

    pub fn on_append(&mut self, from: PeerId, log: &mut Log<'_>, body: &[u8]) -> Option<Appended> {
        let (append, mut records) = decode_prefix::<Append>(body)?;
        let Some(source) = self.source.filter(|it| (it.peer, it.epoch) == (from, append.epoch)) else {
            return Some(Appended::Taken);
        };
        self.delivery = Delivery::Pending;
        self.needs_snapshot = append.trimmed && append.after > self.matched;
        if self.needs_snapshot {
            return Some(Appended::NeedsSnapshot);
        }
        let mut index = append.after;
        while !records.is_empty() && index <= self.matched && index < source.until {
            let record: &[u8];
            (record, records) = decode_prefix(records)?;
            let (term, _) = decode_prefix::<Term>(record)?;
            index = index.next();
            // An entry that is already here stays: the rest of our log may be part of a majority.
            if index > self.matched && log.term_at(index) != Some(term) {
                log.truncate(self.matched);
                let Some(place) = log.push(record.len()) else { break };
                place.copy_from_slice(record);
            }
            self.matched = self.matched.max(index).min(log.end());
        }
        log.committed = log.committed.max(append.committed.min(self.matched).min(log.end()));
        Some(if append.after > self.matched { Appended::Early } else { Appended::Taken })
    }

    /// Tells the source how far we are.
    pub fn write(&mut self, to: PeerId, log: &Log<'_>, packet: &mut Packet<'_>) {
        if let (Some(Source { peer, epoch, .. }), Delivery::Pending) = (self.source, self.delivery)
            && peer == to
            && packet
                .put(Kind::PROGRESS, &Progress { epoch, matched: self.matched, committed: log.committed })
        {
            self.delivery.sent(packet);
        }
    }
}
