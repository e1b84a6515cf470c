//! The data datagrams of one transfer that are on their way, and what becomes of them.

use core::ops::Range;

use super::message::{BLOCK, Status};
use crate::base::{Instant, Span, Stamp};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Flight {
    block: u32,
    /// Zero once it has arrived or been given up.
    blocks: u32,
    sent_at: Stamp,
}

/// The records are kept by the caller, in a ring by number.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Flights {
    oldest: u32,
    next: u32,
    /// One more than the highest number that has arrived.
    overtaken_until: u32,
    bytes: u32,
}

impl Flights {
    pub fn count(&self) -> usize {
        (self.next - self.oldest) as usize
    }

    pub fn bytes(&self) -> u32 {
        self.bytes
    }

    /// The number of the next datagram, unless there can be no more.
    pub fn next_number(&self) -> Option<u32> {
        Some(self.next).filter(|&next| next < u32::MAX)
    }

    pub fn on_sent(&mut self, now: Instant, records: &mut [Flight], blocks: Range<u32>) {
        let flight =
            Flight { block: blocks.start, blocks: blocks.end - blocks.start, sent_at: Stamp::of(now) };
        records[self.next as usize % records.len()] = flight;
        (self.next, self.bytes) = (self.next + 1, self.bytes + flight.blocks * BLOCK);
    }

    fn land(&mut self, flight: &mut Flight) -> u32 {
        let bytes = core::mem::take(&mut flight.blocks) * BLOCK;
        self.bytes -= bytes;
        bytes
    }

    /// Returns the bytes that have newly arrived, and a round trip if the highest datagram is among them.
    pub fn on_status(
        &mut self,
        now: Instant,
        records: &mut [Flight],
        status: &Status,
    ) -> (u32, Option<Span>) {
        let (count, mut arrived, mut rtt) = (status.receipt.count.min(self.next), 0, None);
        for number in self.oldest..count {
            let flight = &mut records[number as usize % records.len()];
            if flight.blocks > 0 && number + 1 == status.receipt.count {
                rtt = Some(flight.sent_at.age(now) - Span::micros(status.delay.into()));
            }
            if flight.blocks > 0
                && (status.receipt.has(number) || flight.block + flight.blocks <= status.have)
            {
                arrived += self.land(flight);
            }
        }
        self.overtaken_until = self.overtaken_until.max(count);
        (arrived, rtt)
    }

    /// Takes the oldest datagram if it is lost, or says when it will be. The first `patience` is for one that a later
    /// one has overtaken.
    pub fn take_lost(
        &mut self,
        now: Instant,
        records: &mut [Flight],
        patience: [Span; 2],
    ) -> Result<Range<u32>, Instant> {
        while self.oldest < self.next {
            let flight = &mut records[self.oldest as usize % records.len()];
            let lost_at =
                flight.sent_at.after(patience[usize::from(self.oldest >= self.overtaken_until)], now);
            if flight.blocks > 0 && now < lost_at {
                return Err(lost_at);
            }
            self.oldest += 1;
            if flight.blocks > 0 {
                return Ok(flight.block..flight.block + self.land(flight) / BLOCK);
            }
        }
        Err(Instant::NEVER)
    }
}
