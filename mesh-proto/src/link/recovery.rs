//! What became of the packets that we sent: loss detection, after RFC 9002 section 6.

use super::congestion::Congestion;
use super::received::{Ack, ShortAck};
use super::rtt::{ACK_DELAY, Rtt};
use super::{AckReport, Carriers, PathSample};
use crate::base::{Instant, Span};
use crate::wire::IP_AND_UDP;

/// The last bit of a mask of packets, which also stands for every older one.
const OLDER: u64 = 1 << 63;
/// A power of two. A report of all older packets has every entity at rest sent again, so it is rare.
const SWEEP_EVERY: u64 = 1024;
/// How often timeouts in a row can double the next.
const MAX_DOUBLINGS: u8 = 3;

/// One sent packet. A link keeps its last few, indexed by packet number.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sent {
    /// The low bits of the time in microseconds, as halves to keep the record at six bytes.
    at: [u16; 2],
    bytes: u16,
}

impl Sent {
    fn age(self, now: Instant) -> Span {
        let at = u32::from(self.at[0]) | u32::from(self.at[1]) << 16;
        Span::micros((now.as_micros() as u32).wrapping_sub(at).into())
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub(crate) struct Recovery {
    pub next_number: u64,
    /// Bit `n` is the packet `n` before the newest.
    in_flight: u64,
    /// Packets whose record was needed before their fate was known. They no longer count against the window, but may yet
    /// arrive: reported at once, they would be sent again as fast as other packets displace them.
    displaced: u64,
    /// One more than the largest number acknowledged.
    acked_until: u64,
    pub rtt: Rtt,
    congestion: Congestion,
}

impl Recovery {
    pub fn new(rtt: Span) -> Self {
        Recovery {
            next_number: 0,
            in_flight: 0,
            displaced: 0,
            acked_until: 0,
            rtt: Rtt::new(rtt),
            congestion: Congestion::new(),
        }
    }

    fn record(&self, back: u32, sent: &[Sent]) -> (u64, Sent) {
        let number = self.next_number - 1 - u64::from(back);
        (number, sent[number as usize & (sent.len() - 1)])
    }

    fn acks(&self) -> AckReport {
        AckReport { newest: (self.next_number as u16).wrapping_sub(1), acked: 0, lost: 0 }
    }

    /// Whether so many packets have gone unanswered that the peer may misread their numbers.
    pub fn is_out_of_touch(&self) -> bool {
        self.next_number - self.acked_until > 1 << 14
    }

    /// How far back the oldest packet in flight is.
    fn oldest(&self) -> Option<u32> {
        self.in_flight.checked_ilog2()
    }

    /// When a budgeted packet may next leave. A few of the `records` stay free for control packets.
    pub fn budget_at(&self, records: usize) -> Instant {
        let crowded = self.oldest().is_some_and(|back| back as usize + 3 >= records);
        if crowded { Instant::NEVER } else { self.congestion.opens_at() }
    }

    /// Takes the next packet number. Only a `tracked` packet can be lost.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn on_sent(&mut self, now: Instant, bytes: usize, tracked: bool, max_rate: u32, sent: &mut [Sent]) {
        let last = sent.len() as u32 - 1;
        if self.in_flight >> last != 0 {
            self.displaced |= self.give_up(last, sent);
        }
        let at = now.as_micros();
        sent[self.next_number as usize & (sent.len() - 1)] =
            Sent { at: [at as u16, (at >> 16) as u16], bytes: bytes as u16 };
        self.next_number += 1;
        self.in_flight = self.in_flight << 1 | u64::from(tracked);
        self.displaced = self.displaced << 1 | self.displaced & OLDER;
        if tracked {
            self.congestion.on_sent(now, bytes as u32, self.rtt.smoothed(), max_rate);
        }
    }

    /// The same for a tracked packet in a broadcast turn, which is the link's only chance in a round. Spread over a long
    /// round trip, its window would let little leave in that instant; so only `max_rate` paces it.
    pub fn on_sent_in_turn(&mut self, now: Instant, bytes: usize, max_rate: u32, sent: &mut [Sent]) {
        self.on_sent(now, bytes, false, max_rate, sent);
        self.in_flight |= 1;
        self.congestion.on_sent(now, bytes as u32, Span::ZERO, max_rate);
    }

    /// What the short acknowledgement in a peer's newest packet stands for; `None` if it could be of two packets.
    /// Unless it `is_timed`, it gives no round trip.
    pub fn expand(&self, short: ShortAck, is_timed: bool) -> Option<Ack> {
        let newest = self.acks().newest;
        (self.next_number - self.acked_until < 256).then(|| Ack {
            largest: newest.wrapping_sub((newest as u8).wrapping_sub(short.largest).into()),
            delay: if is_timed { Span::ZERO } else { Span::micros(u64::MAX) },
            received: u64::from(short.earlier) << 1 | 1,
        })
    }

    /// A packet of more than `longest_whole` bytes went in pieces, which count as delivered in its place.
    pub fn on_ack(
        &mut self,
        now: Instant,
        ack: &Ack,
        longest_whole: u16,
        sent: &[Sent],
    ) -> (AckReport, PathSample) {
        let (mut acks, mut path) = (self.acks(), PathSample::default());
        let back = u32::from(acks.newest.wrapping_sub(ack.largest));
        if u64::from(back) >= self.next_number {
            return (acks, path);
        }
        let ((largest, record), known_until) = (self.record(back, sent), self.acked_until);
        if largest >= self.acked_until {
            let kept = sent.len().saturating_sub(back as usize) as u64;
            for earlier in
                (0..kept.min(largest + 1 - self.acked_until) as u32).filter(|it| ack.received >> it & 1 == 1)
            {
                let bytes = self.record(back + earlier, sent).1.bytes;
                path.delivered += if bytes <= longest_whole { u32::from(bytes) + IP_AND_UDP } else { 0 };
                path.longest = path.longest.max(bytes);
            }
            (self.acked_until, self.rtt.timeouts) = (largest + 1, 0);
            if (back as usize) < sent.len() && record.age(now) >= ack.delay {
                path.queueing = Some(self.rtt.queueing_in(now, record.age(now) - ack.delay));
                self.rtt.sample(record.age(now) - ack.delay);
            } else if back as usize >= sent.len() {
                // Its record is gone, but it left before the oldest that is kept. Without this, a
                // sender that repeats itself too fast would never learn to slow down.
                let at_least = self.record(sent.len() as u32 - 1, sent).1.age(now) - ack.delay;
                self.rtt.sample(at_least.max(self.rtt.smoothed()));
                path.queueing = Some(self.rtt.queueing_in(now, self.rtt.smoothed().max(at_least)));
            }
        }
        // Packets that were already given up are included: a late arrival still saves a resend.
        acks.acked = ack.received.checked_shl(back).unwrap_or(0);
        while let Some(back) = (self.in_flight & acks.acked).checked_ilog2() {
            let (number, record) = self.record(back, sent);
            self.congestion.on_acked(number, record.bytes.into());
            self.in_flight ^= 1 << back;
        }
        self.displaced &= !acks.acked | OLDER;
        if self.displaced & OLDER != 0 {
            // More is on its way than a mask can hold, as on a link that relays for others. So each packet is judged by the
            // first acknowledgement that reaches it, and one that slipped out of the mask before that is swept up.
            let news = (self.acked_until - known_until).min(64) as u32;
            let sweeps = news == 64 || self.acked_until ^ known_until >= SWEEP_EVERY;
            let lost = !ack.received & !u64::MAX.unbounded_shl(news) | if sweeps { OLDER } else { 0 };
            acks = AckReport { newest: ack.largest, acked: ack.received, lost };
        }
        (acks, path)
    }

    /// When a packet will next be given up, or reported lost.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn loss_at(&self, now: Instant, sent: &[Sent]) -> Instant {
        let in_flight = self.give_up_at(now, sent);
        match self.displaced {
            0 => in_flight,
            _ if self.displaced & self.overtaken() != 0 => now,
            _ => in_flight.min(self.displaced_lost_at(now, sent)),
        }
    }

    /// The packets up to the largest that has been acknowledged.
    fn overtaken(&self) -> u64 {
        u64::MAX.unbounded_shl((self.next_number - self.acked_until).min(64) as u32)
    }

    /// A displaced packet left no later than the oldest that has a record.
    fn displaced_lost_at(&self, now: Instant, sent: &[Sent]) -> Instant {
        now + (self.rtt.timeout() - self.record(sent.len() as u32 - 1, sent).1.age(now))
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn give_up_at(&self, now: Instant, sent: &[Sent]) -> Instant {
        let Some(back) = self.oldest() else { return Instant::NEVER };
        let (number, record) = self.record(back, sent);
        let patience = if back as usize + 1 >= sent.len() {
            // The next packet needs its record.
            Span::ZERO
        } else if number < self.acked_until {
            self.rtt.overtaken_after()
        } else {
            self.rtt.timeout() * (1 << (self.rtt.timeouts / 2).min(MAX_DOUBLINGS))
        };
        now + (patience - record.age(now))
    }

    fn give_up(&mut self, back: u32, sent: &[Sent]) -> u64 {
        let (number, record) = self.record(back, sent);
        self.congestion.on_lost(number, self.next_number, record.bytes.into(), self.rtt.is_queueing());
        self.in_flight ^= 1 << back;
        1 << back
    }

    /// A quick and cautious answer to whether [`Self::detect_losses`] would find any.
    #[inline(always)]
    pub fn may_have_losses(&self, now: Instant, sent: &[Sent]) -> bool {
        let is_doubtful = |back: u32| {
            back as usize + 1 >= sent.len() || {
                let (number, record) = self.record(back, sent);
                number < self.acked_until || record.age(now) >= self.rtt.smoothed() + ACK_DELAY
            }
        };
        self.displaced != 0 || self.oldest().is_some_and(is_doubtful)
    }

    /// The peer's answer may wait a whole round of a ring, which the round trip need not show. A late one still counts,
    /// unless so many packets have left since that a repeat makes its frames forget their carrier. Then every round's
    /// could be given up just before the answer came, so the timeout is backed off in full.
    pub fn allow_for_ring(&mut self) {
        if self.in_flight >> (Carriers::SPAN - 1) != 0 {
            self.rtt.timeouts = self.rtt.timeouts.max(2 * MAX_DOUBLINGS);
        }
    }

    /// Also returns the length of the longest packet that it has given up, or 0.
    pub fn detect_losses(&mut self, now: Instant, sent: &[Sent]) -> (AckReport, u16) {
        let (mut acks, mut longest, mut timed_out) = (self.acks(), 0, false);
        while let Some(back) = self.oldest().filter(|_| self.give_up_at(now, sent) <= now) {
            let ((number, record), bit) = (self.record(back, sent), self.give_up(back, sent));
            if back as usize + 1 < sent.len() {
                acks.lost |= bit;
            } else {
                self.displaced |= bit;
            }
            (longest, timed_out) = (longest.max(record.bytes), timed_out || number >= self.acked_until);
        }
        self.rtt.timeouts = self.rtt.timeouts.saturating_add(timed_out.into());
        if self.displaced != 0 {
            let lost = if self.displaced_lost_at(now, sent) <= now { u64::MAX } else { self.overtaken() };
            (acks.lost, self.displaced) = (acks.lost | self.displaced & lost, self.displaced & !lost);
        }
        (acks, longest)
    }
}
