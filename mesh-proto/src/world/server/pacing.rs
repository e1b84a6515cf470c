//! How often, and in how large a packet, a client is told what it sees.
//!
//! Changes share a packet once in `update_every`. On a narrow link the packets get smaller and not
//! rarer, so that what is near stays fresh.

use core::ops::Range;

use crate::base::{Arena, Instant, Lists, Span, Table, warm};
use crate::link::{Delivery, LinkId};
use crate::wire::{HEADER, Packet, TAG};

/// What a datagram takes beside what is paced: its envelope, and what rides along.
const OVERHEAD: usize = HEADER + TAG + 11;
/// Smaller packets would be mostly overhead.
const LEAST_BYTES: u64 = 160;
/// A server that is polled once a frame may spend a whole frame's bytes at once.
const BURST: Span = Span::millis(17);
/// However many acknowledgements a client asks for, its updates wait no longer than this afterwards.
const LONGEST_WAIT: Span = Span::millis(250);

/// A run of slots in one client's table of views.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slots {
    start: u16,
    end: u16,
}

impl Slots {
    const ALL: Slots = Slots { start: 0, end: u16::MAX };

    pub fn include(&mut self, slot: u16) {
        self.start = if self.is_empty() { slot } else { self.start.min(slot) };
        self.end = self.end.max(slot + 1);
    }

    pub fn is_empty(self) -> bool {
        self.end == 0
    }

    /// Those of a client's `rows` that are in these slots.
    pub fn among(self, rows: Range<usize>) -> Range<usize> {
        rows.start + usize::from(self.start)..rows.end.min(rows.start + usize::from(self.end))
    }
}

/// What one client has yet to be sent.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pending {
    /// Whether any of its views or contacts may be unacknowledged, and whether any update is pending.
    pub rows: bool,
    pub updates: bool,
    /// The slots among which are all such views.
    pub views: Slots,
    /// Whether any component or transient entity is.
    pub extras: bool,
    /// Whether it has its list of groups.
    pub status: Delivery,
    /// When it may next be sent rows or updates.
    send_at: Instant,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Pacer<'m> {
    pending: Table<'m, Pending>,
    /// One list: the links that have something new to write.
    woken: Lists<'m>,
    update_every: Span,
    max_rate: u32,
}

impl<'m> Pacer<'m> {
    pub const fn memory(links: usize) -> usize {
        Table::<Pending>::memory(links) + Lists::memory(1, links)
    }

    pub fn new(arena: &mut Arena<'m>, links: usize, update_every: Span, max_rate: u32) -> Self {
        Pacer { pending: arena.table(links), woken: Lists::new(arena, 1, links), update_every, max_rate }
    }

    pub fn pending(&mut self, link: LinkId) -> &mut Pending {
        &mut self.pending[link.index()]
    }

    pub fn warm(&self, link: LinkId) {
        warm(&self.pending[link.index()]);
    }

    pub fn wake(&mut self, link: LinkId) {
        self.woken.push(0, link.index());
    }

    /// Any view or contact of a client may have changed.
    pub fn on_row_changed(&mut self, link: LinkId) {
        (self.pending(link).rows, self.pending(link).views) = (true, Slots::ALL);
        self.wake(link);
    }

    pub fn on_view_changed(&mut self, link: LinkId, slot: u16) {
        self.pending(link).rows = true;
        self.pending(link).views.include(slot);
        self.wake(link);
    }

    pub fn on_extras(&mut self, link: LinkId) {
        if !core::mem::replace(&mut self.pending(link).extras, true) {
            self.wake(link);
        }
    }

    /// Lets what a client is owed go with its next packet.
    pub fn hurry(&mut self, link: LinkId) {
        self.pending(link).send_at = Instant::ZERO;
        self.wake(link);
    }

    pub fn on_status_changed(&mut self, link: LinkId) {
        self.pending(link).status = Delivery::Pending;
        self.wake(link);
    }

    /// A link that has been woken, and the time before which pacing lets it write nothing.
    pub fn take_woken(&mut self) -> Option<(LinkId, Instant)> {
        let at = self.woken.first(0).inspect(|&at| self.woken.remove(at))?;
        let Pending { status, send_at, .. } = self.pending[at];
        Some((LinkId(at as u16), if status == Delivery::Pending { Instant::ZERO } else { send_at }))
    }

    /// Whether a client has updates that may be sent.
    pub fn is_due(&self, now: Instant, link: LinkId) -> bool {
        self.pending[link.index()].updates && self.pending[link.index()].send_at <= now
    }

    fn cost(&self, bytes: usize) -> Span {
        Span::micros(bytes as u64 * 1_000_000) / self.max_rate
    }

    /// How many bytes of rows and updates a client may be sent in this packet, if any are pending and due.
    pub fn allowance(&self, now: Instant, link: LinkId, packet: &mut Packet<'_>) -> Option<usize> {
        let pending = Some(&self.pending[link.index()]).filter(|it| it.rows || it.updates || it.extras)?;
        if now < pending.send_at {
            packet.wake_at(pending.send_at);
            return None;
        }
        let earned =
            self.update_every.max(BURST).as_micros().saturating_mul(self.max_rate.into()) / 1_000_000;
        let most = earned.saturating_sub(OVERHEAD as u64).max(LEAST_BYTES).min(packet.body().len() as u64);
        packet.claim_budget().then_some(most as usize)
    }

    /// Counts `bytes` that were written. With `more` to come, the next packet only waits for the rate.
    pub fn charge(&mut self, now: Instant, link: LinkId, bytes: usize, more: bool, packet: &mut Packet<'_>) {
        let send_at = self.pending[link.index()].send_at.max(now - BURST) + self.cost(bytes + OVERHEAD);
        self.pending(link).send_at = if more { send_at } else { send_at.max(now + self.update_every) };
        packet.wake_at(if more { send_at } else { Instant::NEVER });
    }

    /// The link does not count a packet that holds only acknowledgements, so updates make way for it.
    pub fn charge_untracked(&mut self, now: Instant, link: LinkId, packet: &Packet<'_>) {
        let (cost, pending) = (self.cost(HEADER + packet.len() + TAG), self.pending(link));
        if !packet.tracked && pending.send_at < now + LONGEST_WAIT {
            pending.send_at = pending.send_at + cost;
        }
    }
}
