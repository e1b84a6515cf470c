//! Copying a log: from the host to a member, or from the best voter to a claimant.
//!
//! A learner starts from what it has confirmed, which is the same in every log of the branch, so
//! there is no search for the point at which two logs agree.

use serde::{Deserialize, Serialize};

use super::{Index, Log, Reign, Term};
use crate::base::{Instant, PeerId, Span};
use crate::link::{Newest, Notice};
use crate::wire::{Kind, Packet, decode, decode_prefix, encode};

/// Followed by records, each as a byte string.
#[derive(Serialize, Deserialize)]
struct Append {
    reign: Reign,
    /// The entry before the first that follows.
    after: Index,
    confirmed: Index,
    /// The feeder keeps nothing up to `after`, and the learner needs a snapshot.
    trimmed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Progress {
    reign: Reign,
    /// The learner's log equals the feeder's up to here.
    matched: Index,
    confirmed: Index,
}

/// The feeding end, for one peer.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Feed {
    progress: Progress,
    newest: Newest,
    sent: Index,
    told_confirmed: Index,
    retry_at: Instant,
}

impl Feed {
    /// How much of our log the peer is known to have, if it is learning in this reign.
    pub fn matched(&self, reign: Reign) -> Option<Index> {
        (self.progress.reign == reign).then_some(self.progress.matched)
    }

    pub fn on_progress(&mut self, now: Instant, number: u64, patience: Span, body: &[u8]) -> Option<()> {
        let progress: Progress = decode(body)?;
        if self.newest.take(number) && progress != self.progress {
            if progress.reign != self.progress.reign || progress.matched < self.progress.matched {
                (self.sent, self.told_confirmed) = (Index::ZERO, Index::ZERO);
            }
            self.sent = self.sent.max(progress.matched);
            self.told_confirmed = self.told_confirmed.max(progress.confirmed);
            (self.progress, self.retry_at) = (progress, now + patience);
        }
        Some(())
    }

    /// Sends what the peer lacks, and all of it again when it makes no progress for `patience`.
    pub fn write(
        &mut self,
        now: Instant,
        log: &Log<'_>,
        reign: Reign,
        patience: Span,
        packet: &mut Packet<'_>,
    ) {
        let Progress { matched, confirmed, .. } = self.progress;
        if self.progress.reign != reign || (matched >= log.end() && confirmed >= log.confirmed) {
            return;
        }
        if now >= self.retry_at {
            (self.sent, self.told_confirmed) = (matched, confirmed);
        }
        let idle = self.sent == matched && self.told_confirmed == confirmed;
        let news = self.told_confirmed < log.confirmed;
        if news || (self.sent < log.end() && (self.sent == matched || packet.claim_budget())) {
            self.write_append(log, reign, packet);
            if idle {
                self.retry_at = now + patience;
            }
        }
        packet.wake_at(self.retry_at);
    }

    fn write_append(&mut self, log: &Log<'_>, reign: Reign, packet: &mut Packet<'_>) {
        let trimmed = self.sent < log.base.index;
        let after = self.sent.max(log.base.index);
        let body = packet.body();
        let head = encode(&Append { reign, after, confirmed: log.confirmed, trimmed }, body);
        let (mut len, mut last) = (head, after);
        while let (Some(at), Some(record), false) = (len, log.record(last.next()), trimmed) {
            let Some(added) = encode(record, &mut body[at..]) else { break };
            (len, last) = (Some(at + added), last.next());
        }
        let stuck = !trimmed && last == after && last < log.end();
        if packet.finish(Kind::APPEND, len.filter(|_| !stuck)) {
            self.sent = if trimmed { log.end() } else { last };
            self.told_confirmed = log.confirmed;
            packet.tracked = true;
            packet.overflowed |= self.sent < log.end();
        }
    }
}

/// What an Append led to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Appended {
    Taken,
    NeedsSnapshot,
}

/// Whom a log is copied from, and up to which entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    pub peer: PeerId,
    pub reign: Reign,
    pub until: Index,
}

/// The learning end.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Learner {
    source: Option<Source>,
    matched: Index,
    pub notice: Notice,
}

impl Learner {
    pub fn source(&self) -> Option<PeerId> {
        self.source.map(|source| source.peer)
    }

    /// Learns from this peer from now on, or from nobody.
    pub fn follow(&mut self, source: Option<Source>, log: &Log<'_>) {
        if source != self.source {
            *self = Learner { source, matched: log.confirmed, notice: Notice::Owed };
        }
    }

    /// The log has moved on by a snapshot.
    pub fn on_snapshot(&mut self, log: &Log<'_>) {
        (self.matched, self.notice) = (log.confirmed, Notice::Owed);
    }

    pub fn on_append(&mut self, from: PeerId, log: &mut Log<'_>, body: &[u8]) -> Option<Appended> {
        let (append, mut records) = decode_prefix::<Append>(body)?;
        let Some(source) = self.source.filter(|it| (it.peer, it.reign) == (from, append.reign)) else {
            return Some(Appended::Taken);
        };
        self.notice = Notice::Owed;
        if append.trimmed && append.after > self.matched {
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
        log.confirmed = log.confirmed.max(append.confirmed.min(self.matched).min(log.end()));
        Some(Appended::Taken)
    }

    /// Tells the source how far we are.
    pub fn write(&mut self, to: PeerId, log: &Log<'_>, packet: &mut Packet<'_>) {
        if let (Some(Source { peer, reign, .. }), Notice::Owed) = (self.source, self.notice)
            && peer == to
            && packet
                .put(Kind::PROGRESS, &Progress { reign, matched: self.matched, confirmed: log.confirmed })
        {
            self.notice.sent(packet);
        }
    }
}
