//! A server's right to serve, and to write.
//!
//! It is timed on the caller's clock, which runs on through a stall, from the *sending* of the last renewal. So it ends here
//! before it ends at the store. Should the store end it sooner, the fence still refuses every write.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use super::desk::Desk;
use super::keys::ServerId;
use super::store::{Change, Condition, Reply, Request, Ticket};
use crate::base::{Instant, Span};

pub(super) const TTL: Span = Span::millis(4000);
/// What is counted on of that, since the store's clock may run faster than ours.
const TRUSTED: Span = Span::millis(3950);
const RENEW_EVERY: Span = Span::millis(500);
/// How soon a renewal follows one that has failed.
const RETRY_AFTER: Span = Span::millis(100);

#[derive(Clone)]
pub(super) struct Lease {
    id: ServerId,
    ends_at: Instant,
    renew_at: Instant,
    /// The renewals that are out, with when each was asked for.
    renewals: VecDeque<(Ticket, Instant)>,
    writes: u64,
}

impl Lease {
    pub fn new(id: ServerId, asked_at: Instant) -> Lease {
        Lease {
            id,
            ends_at: asked_at + TRUSTED,
            renew_at: asked_at + RENEW_EVERY,
            renewals: VecDeque::new(),
            writes: 0,
        }
    }

    pub fn holds(&self, wall: Instant) -> bool {
        wall < self.ends_at
    }

    /// The store no longer knows it.
    pub fn end(&mut self) {
        self.ends_at = Instant::ZERO;
    }

    pub fn renew(&mut self, wall: Instant, desk: &mut Desk) {
        if wall >= self.renew_at {
            self.renew_at = wall + RENEW_EVERY;
            self.renewals.retain(|&(_, asked_at)| wall < asked_at + TRUSTED);
            self.renewals.push_back((desk.ask(Request::Renew(self.id.lease())), wall));
        }
    }

    /// Takes a reply, if it is to a renewal. One that comes after the end changes nothing.
    pub fn on_reply(&mut self, wall: Instant, ticket: Ticket, reply: &Reply) -> Option<()> {
        let at = self.renewals.iter().position(|&(ours, _)| ours == ticket)?;
        let (_, asked_at) = self.renewals.remove(at).filter(|_| self.holds(wall))?;
        match reply {
            Reply::Done => self.ends_at = self.ends_at.max(asked_at + TRUSTED),
            Reply::Refused => self.end(),
            _ => self.renew_at = self.renew_at.min(wall + RETRY_AFTER),
        }
        Some(())
    }

    /// A write that only lands while the lease lasts, and never after a later one of ours has.
    pub fn fenced(&mut self, mut conditions: Vec<Condition>, mut changes: Vec<Change>) -> Request {
        self.writes += 1;
        conditions.push(Condition::Below(self.id.fence(), self.writes.to_be_bytes().into()));
        changes.push(Change::Put(self.id.fence(), self.writes.to_be_bytes().into(), Some(self.id.lease())));
        Request::Write { conditions, changes }
    }
}
