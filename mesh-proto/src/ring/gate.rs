//! When a member may use a shared medium, and for how much.
//!
//! While a ring runs, a member sends in its turn. Strangers, and members whose ring has stopped, contend: they keep to a
//! share of the air, let the turns that they overhear push them into the gap between two rounds, and wait a random time
//! if the radio does not. No wait lasts as long as a peer's silence may, so a broken ring only costs time.

use super::{Medium, Pace, TRIES};
use crate::base::{Error, Instant, Random, Span};
use crate::liveness::Timeouts;

/// A member that is in debt still has every so many turns whole, so that nothing waits for ever.
const WHOLE_TURN_EVERY: u64 = 16;
/// A debt of more than this many turns is forgiven.
const MAX_DEBT: i32 = 8;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gate {
    medium: Medium,
    datagram_bytes: usize,
    keep_alive: Span,
    probe_after: Span,
    /// Our latest turn's round, and when it began.
    turn: (u64, Instant),
    /// What is left of that turn, in bytes and in microseconds of the air, and whether it may go on regardless.
    bytes: i32,
    airtime: i32,
    is_excused: bool,
    /// The same for its first broadcast, which comes after all else.
    is_broadcast_excused: bool,
    /// The airtime of this round before our turn, and ours that no token has yet been told of.
    round_airtime: Span,
    own_airtime: Span,
    /// Whether a message is to leave out of turn.
    is_flushing: bool,
    /// Whether someone outside the ring is on its way in, and needs a longer gap.
    has_guest: bool,
    /// Until when our own radio is sending, and until when others' turns are expected to go on.
    sending_until: Instant,
    busy_until: Instant,
    contention: Option<Contention>,
    /// When all that we have sent out of turn will have been paid for, by silence.
    paid_at: Instant,
}

/// How much of the air a peer may take out of turn.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Share {
    /// It is one of so many members, which together leave the channel idle enough for carrier sense to work.
    Member(usize),
    /// It is on its way in, with so many links. Any number of others may be too.
    Stranger(usize),
}

#[derive(Clone, Copy, Debug)]
struct Contention {
    since: Instant,
    backoff: Span,
}

impl Gate {
    pub fn new(datagram_bytes: u16, timing: &Timeouts) -> Gate {
        Gate {
            medium: Medium::carrying(datagram_bytes),
            datagram_bytes: datagram_bytes.into(),
            keep_alive: timing.keep_alive,
            probe_after: timing.probe_after,
            turn: (0, Instant::ZERO),
            bytes: 0,
            airtime: 0,
            is_excused: false,
            is_broadcast_excused: false,
            round_airtime: Span::ZERO,
            own_airtime: Span::ZERO,
            is_flushing: false,
            has_guest: false,
            sending_until: Instant::ZERO,
            busy_until: Instant::ZERO,
            contention: None,
            paid_at: Instant::ZERO,
        }
    }

    pub fn set_medium(&mut self, medium: &Medium) -> Result<(), Error> {
        medium.check(self.keep_alive).map(|()| self.medium = *medium)
    }

    fn is_capped(&self) -> bool {
        self.medium.airtime_percent < 100
    }

    fn longest_datagram(&self) -> Span {
        self.medium.airtime(self.datagram_bytes)
    }

    /// Whether the air is so short that a few joins at once would fill it.
    pub fn is_scarce(&self) -> bool {
        self.longest_datagram() > Span::millis(1)
    }

    fn longest_round(&self) -> Span {
        if self.is_capped() { self.keep_alive } else { self.medium.round() }
    }

    pub fn pace(&self, members: usize) -> Pace {
        let (used, free) =
            (u32::from(self.medium.airtime_percent), 100 - u32::from(self.medium.airtime_percent));
        let rest = (self.round_airtime * free / used).min(self.keep_alive * free / 100);
        // A stranger must first hear the last turn end. One that is joining has something to say to every member.
        let least = self.longest_datagram() * if self.medium.senses_carrier { 2 } else { 3 };
        let most = (least + self.longest_datagram() * members as u32).min(self.keep_alive / 4).max(least);
        let gap = rest.max(if self.has_guest { most } else { least });
        Pace {
            round: self.medium.round(),
            longest_round: self.longest_round().max(most),
            gap,
            tries: if self.is_scarce() { 3 } else { TRIES },
        }
    }

    /// The airtime of a turn among so many `members`. With no cap, a round of full turns takes a third of the time in which
    /// each must be heard, which leaves room for the radio's own waits and for a lost token.
    fn turn_airtime(&self, members: usize) -> Span {
        let percent = if self.is_capped() { self.medium.airtime_percent.into() } else { 33 };
        let datagrams = usize::from(self.medium.turn_bytes).div_ceil(self.datagram_bytes);
        (self.keep_alive * percent / (100 * members.max(1) as u32))
            .min(self.longest_datagram() * datagrams as u32)
    }

    /// How long the holder of the token waits for its successor's turn, given their link's least round trip. Any other
    /// includes waits for turns. The turn may be long, and the holder may hear only the one after it.
    pub fn turn_within(&self, now: Instant, round_trip: Span, members: usize) -> Span {
        self.sending_until.since(now) * 3 / 2
            + round_trip * 2
            + self.turn_airtime(members)
            + self.longest_datagram() * 2
    }

    /// The airtime of this round so far, if it is counted.
    pub fn round_airtime(&self) -> Option<Span> {
        self.is_capped().then_some(self.round_airtime)
    }

    pub fn on_token(&mut self, round_airtime: Span) {
        self.round_airtime = round_airtime;
    }

    /// It is our turn in this `round` of so many `members`. Returns the bytes that are left of it.
    pub fn speak(&mut self, now: Instant, round: u64, members: usize) -> usize {
        let is_new = self.turn.0 != round;
        if is_new {
            let share = self.turn_airtime(members).as_micros_u32().min(1 << 24) as i32;
            let refill = |left: i32, each: i32, turns: i32| left.clamp(-turns * each, 0) + each;
            self.bytes = refill(self.bytes, self.medium.turn_bytes.into(), MAX_DEBT);
            self.airtime = refill(self.airtime, share, if self.is_capped() { MAX_DEBT } else { 0 });
            (self.turn, self.is_excused) = ((round, now), round.is_multiple_of(WHOLE_TURN_EVERY));
        }
        let beside_overhead = Span::micros(self.airtime.max(0) as u64) - self.medium.overhead.into();
        let by_air = beside_overhead.as_micros() * u64::from(self.medium.bits_per_second) / 8_000_000;
        let least = if self.is_excused { self.datagram_bytes } else { 0 };
        let left = least.max(by_air.min(self.bytes.max(0) as u64) as usize);
        // Datagrams for single peers go first, and must not starve what is for all.
        if is_new {
            self.is_broadcast_excused = left >= self.datagram_bytes;
        }
        left
    }

    /// The bytes for the next broadcast of a turn of which so many are `left`.
    pub fn ration(&mut self, left: usize) -> usize {
        if core::mem::take(&mut self.is_broadcast_excused) { left.max(self.datagram_bytes) } else { left }
    }

    pub fn end_turn(&mut self, has_guest: bool) {
        (self.has_guest, self.busy_until) = (has_guest, Instant::ZERO);
        self.round_airtime = self.round_airtime + core::mem::take(&mut self.own_airtime);
        (self.is_flushing, self.contention) = (false, None);
    }

    /// Pays for a datagram: from the turn, or else by silence, so as to keep to a `share`.
    pub fn on_sent(&mut self, now: Instant, len: usize, share: Option<Share>) {
        let airtime = self.medium.airtime(len);
        if let Some(share) = share {
            let (capped, burst) =
                (|cost: Span| cost * 100 / self.medium.airtime_percent.into(), self.keep_alive / 2);
            let cost = match share {
                Share::Member(members) => capped(airtime * (2 * members as u32 + 2)),
                // It has no broadcasts yet, and a cap must not stop it from keeping each link alive.
                Share::Stranger(links) => {
                    let cost = airtime * 32 / (links as u32 + 1).min(8);
                    capped(cost).min(self.keep_alive / (links as u32 + 1)).max(cost)
                }
            };
            self.paid_at = (self.paid_at.max(now - burst) + cost).min(now + self.keep_alive);
        } else {
            self.bytes = self.bytes.saturating_sub(len as i32);
            self.airtime = self.airtime.saturating_sub(airtime.as_micros_u32() as i32);
        }
        self.own_airtime = (self.own_airtime + airtime).min(self.keep_alive);
        self.sending_until = (self.sending_until.max(now) + airtime).min(now + self.keep_alive);
        (self.contention, self.is_excused) = (None, false);
    }

    pub fn on_message(&mut self) {
        self.is_flushing |= !self.medium.messages_wait;
    }

    /// Until when all waits for our next turn. It ends before the others would begin to probe. What is `urgent` waits
    /// only where the air is scarce.
    pub fn waits_until(&self, urgent: bool) -> Instant {
        let longest = self.keep_alive.max(self.longest_round() * 9 / 8).min(self.probe_after);
        // Where the air is plentiful, only long delays make a ring slow, and waiting for it would add to them.
        match self.is_scarce() {
            _ if self.is_flushing || (urgent && !self.is_scarce()) => Instant::ZERO,
            true => self.turn.1 + longest,
            false => self.turn.1 + longest.min(self.longest_round() * 2),
        }
    }

    /// A broadcast has ended, which may be anyone's. If it `is_followed`, the channel stays in use.
    pub fn on_overheard(&mut self, now: Instant, is_followed: bool) {
        self.busy_until = if is_followed { now + self.longest_datagram() * 6 } else { now };
    }

    /// When to look for something to send out of turn, among so many `rivals`.
    pub fn contend(&mut self, now: Instant, rivals: usize, random: &mut Random) -> Instant {
        if self.medium.senses_carrier && !self.is_scarce() {
            return self.paid_at;
        }
        let window = (self.longest_datagram() * (2 + rivals as u32)).min(self.keep_alive / 2);
        let window = if self.medium.senses_carrier { Span::ZERO } else { window };
        let Contention { since, backoff } = self.contention(now, window, random);
        // Anyone can send what looks like a turn, so those only put it off for so long.
        let free_at = since
            .max(self.sending_until)
            .max(self.paid_at)
            .max(self.busy_until.min(since + self.keep_alive / 2));
        free_at + backoff
    }

    /// When the token may leave by itself. With no carrier sense, it lets another ring end its round. After that, or if it
    /// `is_repeat`, it waits a random time, since two rings that keep the same times would collide for ever.
    pub fn token_at(&mut self, now: Instant, is_repeat: bool, random: &mut Random) -> Instant {
        if self.medium.senses_carrier {
            return now;
        }
        let Contention { since, backoff } = self.contention(now, self.longest_datagram() * 2, random);
        let free_at = self.busy_until.clamp(since, since + self.medium.round());
        if is_repeat || free_at > since { free_at + backoff } else { now }
    }

    fn contention(&mut self, now: Instant, window: Span, random: &mut Random) -> Contention {
        let draw =
            || Contention { since: now, backoff: window * u8::from_le_bytes(random.bytes()).into() / 256 };
        *self.contention.get_or_insert_with(draw)
    }

    /// There was nothing more to send.
    pub fn on_idle(&mut self) {
        (self.is_flushing, self.contention) = (false, None);
    }
}
