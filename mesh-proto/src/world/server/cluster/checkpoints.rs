//! Keeping the store's copy of each entity and client up to date.
//!
//! Each has exactly one key, under the name of its keeper, and one write moves it from a keeper to the next. Nothing is
//! marked as changed: each is looked at in turn, and written if it differs from what was written last. Times are by the caller's
//! clock, which runs through slow frames.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;

use super::keys::{ServerId, Traveller};
use super::record::{Checkpoint, stored};
use super::store::Change;
use crate::base::{Instant, Span};

/// How often each is looked at, and how long the first that is due may wait for others to share its write. That leaves the
/// store half a second of the two that G14 allows.
const PERIOD: Span = Span::millis(1400);
const GATHER: Span = Span::millis(100);
/// etcd takes 128 changes and 1.5 MB in one transaction.
const MOST_CHANGES: usize = 124;
const MOST_BYTES: usize = 512 * 1024;

#[derive(Clone, Default)]
struct Row {
    /// What the store has under our name, once the batch has landed; empty if nothing.
    written: Vec<u8>,
    partner: Option<ServerId>,
    /// The server that handed it to us, under whose name it still is.
    former: Option<ServerId>,
    due_at: Instant,
    is_urgent: bool,
    is_in_batch: bool,
}

#[derive(Clone)]
pub(super) struct Checkpoints {
    me: ServerId,
    rows: BTreeMap<Traveller, Row>,
    urgent: VecDeque<Traveller>,
    turns: VecDeque<(Instant, Traveller)>,
    /// What is being written. It is tried until it is known to have landed.
    batch: Vec<Change>,
    batched: Vec<Traveller>,
    /// When the oldest of those was last known to be as the store has it.
    batch_since: Option<Instant>,
}

impl Checkpoints {
    pub fn new(me: ServerId) -> Self {
        let (urgent, turns) = Default::default();
        Checkpoints {
            me,
            rows: BTreeMap::new(),
            urgent,
            turns,
            batch: Vec::new(),
            batched: Vec::new(),
            batch_since: None,
        }
    }

    /// Whether it is ours, or was and has yet to be deleted.
    pub fn has(&self, name: Traveller) -> bool {
        self.rows.contains_key(&name)
    }

    /// Has something written as soon as may be, or deleted if it is gone.
    pub fn hurry(&mut self, name: Traveller) {
        if !core::mem::replace(&mut self.rows.entry(name).or_default().is_urgent, true) {
            self.urgent.push_back(name);
        }
    }

    pub fn hurry_all(&mut self) {
        self.rows.keys().copied().collect::<Vec<_>>().into_iter().for_each(|name| self.hurry(name));
    }

    /// Takes over a checkpoint that is under this server's name, which may be ours.
    pub fn inherit(&mut self, name: Traveller, keeper: ServerId) {
        self.hurry(name);
        let row = self.rows.entry(name).or_default();
        if keeper == self.me { row.written = alloc::vec![0] } else { row.former = Some(keeper) }
    }

    /// Whether the store says that it is being handed to `partner`, and no write of ours can change that.
    pub fn is_promised(&self, name: Traveller, partner: ServerId) -> bool {
        self.rows.get(&name).is_some_and(|row| row.partner == Some(partner) && !row.is_in_batch)
    }

    /// It has been handed over, and its key is for the partner to move.
    pub fn release(&mut self, name: Traveller) {
        self.rows.remove(&name);
    }

    pub fn is_settled(&self) -> bool {
        self.urgent.is_empty() && self.batch.is_empty()
    }

    pub fn age(&self, now: Instant) -> Span {
        let oldest =
            self.turns.front().map(|&(due_at, _)| due_at - PERIOD).into_iter().chain(self.batch_since).min();
        oldest.map_or(Span::ZERO, |at| now.since(at))
    }

    fn next_due(&mut self, now: Instant, is_gathering: bool) -> Option<Traveller> {
        if let Some(name) = self.urgent.pop_front() {
            return Some(name);
        }
        loop {
            let &(due_at, name) =
                self.turns.front().filter(|it| now >= if is_gathering { it.0 + GATHER } else { it.0 })?;
            self.turns.pop_front();
            if self.rows.get(&name).is_some_and(|row| row.due_at == due_at) {
                return Some(name);
            }
        }
    }

    /// The changes that are to be written. `describe` gives `None` for what is not ours, or goes by another name.
    pub fn next(&mut self, now: Instant, describe: impl Fn(Traveller) -> Option<Checkpoint>) -> Vec<Change> {
        let (is_retry, mut is_gathering, mut bytes) = (!self.batch.is_empty(), true, 0);
        while !is_retry
            && self.batch.len() < MOST_CHANGES
            && bytes < MOST_BYTES
            && let Some(name) = self.next_due(now, core::mem::take(&mut is_gathering))
        {
            let Some(row) = self.rows.get_mut(&name).filter(|row| !row.is_in_batch) else { continue };
            let (checkpoint, before) = (describe(name), self.batch.len());
            let value = checkpoint.as_ref().map(stored).unwrap_or_default();
            self.batch.extend(row.former.take().map(|former| Change::Delete(name.key(former))));
            if value != row.written {
                bytes += value.len();
                self.batch.push(match value.is_empty() {
                    true => Change::Delete(name.key(self.me)),
                    false => Change::Put(name.key(self.me), value.clone(), None),
                });
            }
            let since = if row.due_at == Instant::ZERO { now } else { row.due_at - PERIOD };
            let (partner, is_in_batch) = (checkpoint.and_then(|it| it.partner), self.batch.len() > before);
            *row = Row {
                written: value,
                partner,
                former: None,
                due_at: now + PERIOD,
                is_urgent: false,
                is_in_batch,
            };
            if is_in_batch {
                self.batched.push(name);
                self.batch_since = Some(self.batch_since.map_or(since, |it| it.min(since)));
            }
            if !row.written.is_empty() || is_in_batch {
                self.turns.push_back((row.due_at, name));
            } else {
                self.rows.remove(&name);
            }
        }
        self.batch.clone()
    }

    pub fn on_landed(&mut self) {
        self.batch.clear();
        self.batch_since = None;
        for name in self.batched.drain(..) {
            let Some(row) = self.rows.get_mut(&name) else { continue };
            row.is_in_batch = false;
            if row.written.is_empty() && !row.is_urgent {
                self.rows.remove(&name);
            }
        }
    }
}
