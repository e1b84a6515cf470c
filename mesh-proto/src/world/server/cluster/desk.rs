//! The requests that are out with the store.
//!
//! Apart from those about leases there is one *errand* at a time, so each read sees the writes before it.

use alloc::collections::VecDeque;

use super::public::ClusterStats;
use super::store::{Change, Request, Ticket};
use crate::base::{Instant, Span};

/// An errand that is not answered in this time counts as [`Reply::Unknown`](super::store::Reply::Unknown).
const PATIENCE: Span = Span::millis(2000);
/// The rest after such an answer, so that a store which fails at once is not asked without pause.
const REST: Span = Span::millis(50);
/// Requests that no adapter has taken by the time that there are more are of no use.
const MOST_WAITING: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Desk {
    waiting: VecDeque<(Ticket, Request)>,
    tickets: u64,
    /// The errand, and when it is given up.
    errand: Option<(Ticket, Instant)>,
    rests_until: Instant,
}

impl Desk {
    pub fn ask(&mut self, request: Request) -> Ticket {
        self.tickets += 1;
        if self.waiting.len() == MOST_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back((Ticket(self.tickets), request));
        Ticket(self.tickets)
    }

    pub fn take(&mut self) -> Option<(Ticket, Request)> {
        self.waiting.pop_front()
    }

    pub fn is_free(&self, now: Instant) -> bool {
        self.errand.is_none() && now >= self.rests_until
    }

    pub fn start_errand(&mut self, now: Instant, request: Request, stats: &mut ClusterStats) {
        if let Request::Write { changes, .. } = &request {
            let bytes = changes.iter().map(|change| match change {
                Change::Put(key, value, _) => key.len() + value.len(),
                Change::Delete(key) => key.len(),
            });
            stats.store_bytes += bytes.sum::<usize>() as u64;
            stats.store_keys += changes.len() as u64;
            stats.store_writes += 1;
        }
        self.errand = Some((self.ask(request), now + PATIENCE));
    }

    pub fn overdue(&self, now: Instant) -> Option<Ticket> {
        self.errand.filter(|&(_, deadline)| now >= deadline).map(|(ticket, _)| ticket)
    }

    /// Whether this ticket is the errand's, which is then over.
    pub fn end_errand(&mut self, now: Instant, ticket: Ticket, has_failed: bool) -> bool {
        let is_ours = self.errand.take_if(|(ours, _)| *ours == ticket).is_some();
        if is_ours && has_failed {
            self.rests_until = now + REST;
        }
        is_ours
    }

    /// Whoever sent the errand is gone.
    pub fn forget_errand(&mut self) {
        self.errand = None;
    }
}
