//! The sending end of one transfer.

use core::ops::Range;

use super::flights::{Flight, Flights};
use super::message::{BLOCK, BlobOutcome, Message, Stage, Status};
use super::pace::Pace;
use super::window::Window;
use crate::base::{Instant, Span};
use crate::route::BulkPath;
use crate::wire::{IP_AND_UDP, encode};

/// How often the offer is repeated while no data is on its way.
const IDLE_EVERY: Span = Span::millis(1000);
/// How long datagrams stay short after long ones have vanished: at first, since it may have been an outage, and at most.
const NARROW_FOR: [Span; 2] = [Span::millis(1000), Span::millis(16_000)];
/// So many losses in a row suggest that the path is narrower, or far slower, than was thought.
const SILENCE: u8 = 6;
/// The most that is written ahead of a datagram's data.
const HEAD: usize = 17;

/// What the caller keeps for a transfer.
pub(super) struct Stores<'a> {
    pub window: Window<'a>,
    pub records: &'a mut [Flight],
}

/// The part of a transfer that has been accepted. Places count from `start`.
#[derive(Clone, Copy, Debug)]
struct Stream {
    taking: u8,
    start: u32,
    len: u32,
    /// The bytes that the game has given us, and whether it has been asked for more.
    supplied: u32,
    is_asked: bool,
    /// The blocks that the receiver has, and that it has room for.
    have: u32,
    limit: u32,
    flights: Flights,
    pace: Pace,
    /// How many datagrams have been lost since one last arrived.
    unanswered: u8,
    narrow_until: Instant,
    narrow_for: Span,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Outgoing {
    len: u32,
    /// The receiver's end that has answered.
    taking: Option<u8>,
    offer_at: Instant,
    stream: Option<Stream>,
}

impl Outgoing {
    pub fn new(len: u32) -> Outgoing {
        Outgoing { len, taking: None, offer_at: Instant::ZERO, stream: None }
    }

    /// Whether the receiver has been heard from.
    pub fn is_answered(&self) -> bool {
        self.taking.is_some()
    }

    pub fn is_sending(&self) -> bool {
        self.stream.is_some_and(|stream| stream.flights.count() > 0)
    }

    /// How far the receiver has got, once it has accepted.
    pub fn done(&self) -> Option<u32> {
        self.stream.map(|stream| stream.start + (stream.have * BLOCK).min(stream.len))
    }

    /// The bytes of the blob that there is room for now.
    fn room(&self, window_bytes: u32) -> Option<Range<u32>> {
        let Stream { start, len, supplied, have, .. } = self.stream?;
        Some(start + supplied..start + (have * BLOCK + window_bytes).min(len)).filter(|room| !room.is_empty())
    }

    /// The bytes to ask the game for, unless it has been asked or they are too few to be worth it.
    pub fn wanted(&self, window_bytes: u32) -> Option<Range<u32>> {
        let room = self.room(window_bytes).filter(|_| self.stream.is_some_and(|stream| !stream.is_asked))?;
        (room.end == self.len || room.end - room.start >= window_bytes / 16).then_some(room)
    }

    pub fn mark_asked(&mut self) {
        self.stream.iter_mut().for_each(|stream| stream.is_asked = true);
    }

    /// Takes what it can use of the `bytes` that lie at `offset` in the blob.
    pub fn supply(&mut self, window: &mut Window<'_>, offset: u32, bytes: &[u8]) -> Option<()> {
        let room = self.room(window.bytes.len() as u32)?;
        let (rest, stream) = (bytes.get(room.start.checked_sub(offset)? as usize..)?, self.stream.as_mut()?);
        let (taken, before) = (&rest[..rest.len().min(room.len())], stream.whole_blocks());
        window.put(stream.supplied, taken);
        (stream.supplied, stream.is_asked) =
            (stream.supplied + taken.len() as u32, stream.is_asked && taken.is_empty());
        window.mark(before..stream.whole_blocks(), true);
        Some(())
    }

    /// Returns how the transfer has ended, if it has. `senders` transfers share the uplink.
    pub fn on_status(
        &mut self,
        now: Instant,
        mut stores: Stores<'_>,
        (path, senders): (&BulkPath, usize),
        status: &Status,
    ) -> Option<BlobOutcome> {
        if *self.taking.get_or_insert(status.taking) != status.taking {
            return Some(BlobOutcome::Cancelled);
        }
        self.offer_at = now + IDLE_EVERY;
        let start = match status.stage {
            Stage::Deciding => return None,
            Stage::Taking(start) => start.min(self.len),
            Stage::Ended(outcome) => return Some(outcome),
        };
        let stream = self.stream.get_or_insert_with(|| Stream {
            taking: status.taking,
            start,
            len: self.len - start,
            supplied: 0,
            is_asked: false,
            have: 0,
            limit: 0,
            flights: Flights::default(),
            pace: Pace::new(now, path.rtt.smoothed()),
            unanswered: 0,
            narrow_until: Instant::ZERO,
            narrow_for: NARROW_FOR[0],
        });
        let have = status.have.clamp(stream.have, stream.whole_blocks());
        stores.window.mark(stream.have..have, false);
        (stream.have, stream.limit) = (have, stream.limit.max(status.limit));
        let (arrived, rtt) = stream.flights.on_status(now, stores.records, status);
        stream.unanswered = if arrived > 0 { 0 } else { stream.unanswered };
        stream.pace.on_fates(arrived, 0);
        rtt.into_iter()
            .for_each(|rtt| stream.pace.on_sample(now, rtt, status.spacing, (senders, path.rtt.jitter())));
        None
    }

    /// Writes the next message and returns its length, or says when there may be one.
    pub fn poll(
        &mut self,
        now: Instant,
        (stores, path): (Stores<'_>, &BulkPath),
        (serial, about): (u32, &[u8]),
        out: &mut [u8],
    ) -> Result<usize, Instant> {
        let next =
            self.stream.as_mut().map_or(Err(Instant::NEVER), |it| it.poll(now, (stores, path), serial, out));
        next.or_else(|next| {
            if now < self.offer_at {
                return Err(next.min(self.offer_at));
            }
            self.offer_at = now + if self.is_answered() { IDLE_EVERY } else { path.rtt.timeout() };
            encode(&(serial, Message::Offer { len: self.len, about }), out).ok_or(self.offer_at)
        })
    }
}

impl Stream {
    /// How many blocks can be sent. Only the last of the blob may be short.
    fn whole_blocks(&self) -> u32 {
        if self.supplied == self.len { self.len.div_ceil(BLOCK) } else { self.supplied / BLOCK }
    }

    /// Owes again what has been lost, and returns when the next datagram will be.
    fn detect_losses(&mut self, now: Instant, stores: &mut Stores<'_>, path: &BulkPath) -> Instant {
        let late = self.pace.latest_rtt() - path.rtt.smoothed() + Span::millis(10);
        let patience = [path.rtt.overtaken_after() + late, (path.rtt.timeout() + late) * 2];
        loop {
            let blocks = match self.flights.take_lost(now, stores.records, patience) {
                Ok(blocks) => blocks,
                Err(next) => return next,
            };
            self.pace.on_fates(0, blocks.len() as u32 * BLOCK);
            stores.window.mark(blocks.start.max(self.have)..blocks.end, true);
            self.unanswered = self.unanswered.saturating_add(1);
            if self.unanswered >= SILENCE {
                if now >= self.narrow_until {
                    (self.narrow_until, self.narrow_for) =
                        (now + self.narrow_for, (self.narrow_for * 4).min(NARROW_FOR[1]));
                }
                (self.flights.count() == 0).then(|| self.pace.on_silence());
            }
        }
    }

    fn poll(
        &mut self,
        now: Instant,
        (mut stores, path): (Stores<'_>, &BulkPath),
        serial: u32,
        out: &mut [u8],
    ) -> Result<usize, Instant> {
        let (lost_at, end) =
            (self.detect_losses(now, &mut stores, path), self.limit.min(self.whole_blocks()));
        let has_record = self.flights.count() < stores.records.len().min(path.most_in_flight);
        let next =
            stores.window.first_marked(self.have..end).zip(self.flights.next_number()).filter(|_| has_record);
        let Some((block, number)) = next.filter(|_| !path.must_yield) else {
            self.pace.rest();
            return Err(lost_at);
        };
        self.pace.admit(now, self.flights.bytes()).map_err(|at| at.min(lost_at))?;
        let room = if now < self.narrow_until { path.sure_room } else { path.room };
        let most = (block + (room - HEAD) as u32 / BLOCK).min(end);
        let blocks = block..(block..most).find(|&it| !stores.window.is_marked(it)).unwrap_or(most);
        let message =
            Message::Data { taking: self.taking, number, block, follows: self.pace.is_in_burst(now) };
        let head = encode(&(serial, message), out).ok_or(lost_at)?;
        let len = head + ((blocks.end * BLOCK).min(self.len) - block * BLOCK) as usize;
        stores.window.get(block * BLOCK, &mut out[head..len]);
        stores.window.mark(blocks.clone(), false);
        self.flights.on_sent(now, stores.records, blocks);
        self.pace.on_sent(now, len + IP_AND_UDP as usize, path.max_rate);
        Ok(len)
    }
}
