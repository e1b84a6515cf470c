//! The receiving end of one transfer.

use super::message::{BLOCK, BlobOutcome, Receipt, Spacing, Stage, Status};
use super::window::Window;
use crate::base::{Instant, Span};

/// A status waits for so many datagrams, or so long.
const REPORT_EVERY: u8 = 16;
const REPORT_WITHIN: Span = Span::millis(4);
/// It is repeated this often when nothing happens, so that no loss is for ever.
const IDLE_EVERY: Span = Span::millis(250);
/// Spacing is averaged over about this many bytes.
const SPACING_BYTES: u32 = 200_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Incoming {
    len: u32,
    /// See [`Status::taking`].
    taking: u8,
    /// Where the transfer starts in the blob, once it is accepted. The next two count from there.
    start: Option<u32>,
    /// The blocks that have all arrived, and the bytes that the game has read.
    have: u32,
    read: u32,
    receipt: Receipt,
    /// When the highest datagram arrived.
    heard_at: Instant,
    spacing: Spacing,
    unreported: u8,
    report_at: Instant,
}

impl Incoming {
    pub fn new(len: u32, taking: u8) -> Incoming {
        let (receipt, heard_at, spacing, report_at) = Default::default();
        Incoming {
            len,
            taking,
            start: None,
            have: 0,
            read: 0,
            receipt,
            heard_at,
            spacing,
            unreported: 0,
            report_at,
        }
    }

    /// How far the game has read, once it has accepted.
    pub fn done(&self) -> Option<u32> {
        Some(self.start? + self.read)
    }

    pub fn taking(&self) -> u8 {
        self.taking
    }

    pub fn report_now(&mut self) {
        self.report_at = Instant::ZERO;
    }

    /// `None` if it has been accepted already.
    pub fn accept(&mut self, start: u32) -> Option<()> {
        self.start.is_none().then(|| (self.start, self.report_at) = (Some(start), Instant::ZERO))
    }

    fn limit(&self, window_blocks: u32) -> u32 {
        self.read / BLOCK + window_blocks
    }

    /// Takes `bytes` that start at a `block`; `None` if they break the rules.
    pub fn on_data(
        &mut self,
        now: Instant,
        window: &mut Window<'_>,
        (number, follows): (u32, bool),
        (block, bytes): (u32, &[u8]),
    ) -> Option<()> {
        let (len, end) = (self.len - self.start?, block.checked_mul(BLOCK)?.checked_add(bytes.len() as u32)?);
        if end > len
            || (end < len && !end.is_multiple_of(BLOCK))
            || end.div_ceil(BLOCK) > self.limit(window.blocks())
        {
            return None;
        } else if self.receipt.has(number)
            || number.saturating_add(256) < self.receipt.count && end <= self.have * BLOCK
        {
            return Some(());
        }
        let first = block.max(self.have);
        if let Some(news) = bytes.get(((first - block) * BLOCK) as usize..) {
            window.put(first * BLOCK, news);
            window.mark(first..end.div_ceil(BLOCK), true);
        }
        while window.is_marked(self.have) {
            window.mark(self.have..self.have + 1, false);
            self.have += 1;
        }
        if follows && number == self.receipt.count && number > 0 {
            let Spacing { bytes: before, micros } = self.spacing;
            let (gap, shift) = (now.since(self.heard_at).as_micros_u32(), u32::from(before > SPACING_BYTES));
            self.spacing = Spacing {
                bytes: (before >> shift) + bytes.len() as u32,
                micros: (micros >> shift).saturating_add(gap),
            };
        }
        self.heard_at = if number >= self.receipt.count { now } else { self.heard_at };
        self.receipt.add(number);
        self.unreported = self.unreported.saturating_add(1);
        self.report_at =
            self.report_at.min(if self.unreported < REPORT_EVERY { now + REPORT_WITHIN } else { now });
        Some(())
    }

    /// How many bytes the game could read now.
    pub fn unread(&self) -> usize {
        self.start.map_or(0, |start| (self.have * BLOCK).min(self.len - start) - self.read) as usize
    }

    /// Fills `out` with bytes that are [unread](Self::unread).
    pub fn read(&mut self, now: Instant, window: &mut Window<'_>, out: &mut [u8]) {
        window.get(self.read, out);
        self.read += out.len() as u32;
        self.report_at = self.report_at.min(now + REPORT_WITHIN);
    }

    /// The status to send now, or when there will be one.
    pub fn poll(
        &mut self,
        now: Instant,
        window_blocks: u32,
        outcome: Option<BlobOutcome>,
    ) -> Result<Status, Instant> {
        if now < self.report_at {
            return Err(self.report_at);
        }
        (self.report_at, self.unreported) = (now + IDLE_EVERY, 0);
        Ok(Status {
            taking: self.taking,
            stage: outcome.map_or(self.start.map_or(Stage::Deciding, Stage::Taking), Stage::Ended),
            have: self.have,
            limit: self.limit(window_blocks),
            receipt: self.receipt,
            delay: now.since(self.heard_at).as_micros_u32(),
            spacing: self.spacing,
        })
    }
}
