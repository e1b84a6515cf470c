//! The token: members take turns, in slot order, at sending their updates.
//!
//! The holder tells every member its turn, which also acknowledges the token, and then passes the
//! token on. Turns are totally ordered and a member only takes one that is later than all it has
//! seen, so a duplicate token dies at the first member that has seen further. The host plays no part.

mod gate;
mod medium;

pub(crate) use gate::{Gate, Share};
pub use medium::Medium;
use serde::{Deserialize, Serialize};

use crate::base::{Instant, Slot, SlotSet, Span};
use crate::wire::{Kind, Packet, decode, decode_prefix};

/// Twenty rounds a second.
const ROUND: Span = Span::millis(50);
const TRIES: u8 = 5;

/// Who may send updates, and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Pacing {
    /// Everyone sends as soon as there is something to say.
    #[default]
    Free,
    /// Only the holder of a circulating token sends updates, at most 20 times a second. A round
    /// costs one hop for each member, so this suits a LAN or a shared radio. With
    /// [`use_broadcast`](crate::Session::use_broadcast), all else waits for the turn too.
    Token,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
pub(crate) struct Turn {
    pub round: u64,
    pub slot: Slot,
}

impl Turn {
    /// No ring gets anywhere near the end of the rounds, where it could not go on.
    fn checked(self) -> Option<Turn> {
        (self.round < 1 << 62).then_some(self)
    }

    /// The first turn of `slot` after this one.
    fn then(self, slot: Slot) -> Turn {
        Turn { round: self.round.saturating_add((slot <= self.slot).into()), slot }
    }
}

#[derive(Serialize, Deserialize)]
struct Token {
    turn: Turn,
    /// Zero on the original. Duplicates are told by their turn; this is for whoever reads a capture.
    retry: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    /// Someone else has the token, or nobody has.
    #[default]
    Waiting,
    /// We have a shared medium to ourselves, until [`Ring::end_turn`].
    Speaking,
    /// Our update is on its way out, or the round is being paced.
    Holding,
    /// The token has been sent `tries` times, and is sent again at `retry_at`.
    Passing { turn: Turn, tries: u8, retry_at: Instant },
}

/// What the ring needs to know about the session.
pub(crate) struct RingView {
    pub now: Instant,
    pub me: Slot,
    /// The other members that are responsive.
    pub others: SlotSet,
    /// The longest that any of them takes to reply.
    pub hop: Span,
    /// `None` unless the ring rules a shared medium.
    pub pace: Option<Pace>,
}

/// How the rounds follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pace {
    /// From the start of one to the start of the next: at least, and at most if the turns are quick.
    pub round: Span,
    pub longest_round: Span,
    /// The silence that is to follow this one.
    pub gap: Span,
    /// The successor is skipped once the token has been sent this often.
    pub tries: u8,
}

impl RingView {
    fn pace(&self) -> Pace {
        self.pace.unwrap_or(Pace { round: ROUND, longest_round: ROUND, gap: Span::ZERO, tries: TRIES })
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(Rust, packed(4))]
pub(crate) struct Ring {
    state: State,
    /// The latest turn that anyone is known to have taken.
    pub seen: Turn,
    seen_at: Option<Instant>,
    /// Our own latest round.
    pub own_round: u64,
    /// When the round that `seen` belongs to should have begun.
    round_began: Instant,
    /// Members that have not yet been told `seen`.
    owed: SlotSet,
    /// Members to which updates may go: from our turn until we have nothing more for them.
    open: SlotSet,
    /// One more than the number of the packet being written, if it already names our turn; else zero.
    named_until: u64,
}

impl Ring {
    /// Stops taking part. Our next turn, in whatever ring, will still be later than our last.
    pub fn stop(&mut self) {
        *self = Ring { own_round: self.own_round, ..Ring::default() };
    }

    fn see(&mut self, view: &RingView, turn: Turn) {
        let (now, round) = (view.now, view.pace().round);
        let made_up = if view.pace.is_some() { round * 2 } else { round / 2 };
        if turn.round > self.seen.round {
            // A late round is made up for, so that losses do not lower the rate.
            self.round_began = (self.round_began + round).clamp(now - made_up, now);
        }
        (self.seen, self.seen_at) = (turn, Some(now));
    }

    fn take(&mut self, view: &RingView, turn: Turn) {
        let round = turn.round.max(self.own_round.saturating_add(1));
        self.see(view, Turn { round, slot: view.me });
        let is_shared = view.pace.is_some() && !view.others.is_empty();
        (self.own_round, self.state) = (round, if is_shared { State::Speaking } else { State::Holding });
        (self.owed, self.open) = (view.others, view.others);
    }

    /// Takes a frame from a responsive member.
    pub fn on_frame(&mut self, view: &RingView, from: Slot, kind: Kind, body: &[u8]) -> Option<()> {
        if kind == Kind::TOKEN {
            let turn = decode::<Token>(body)?.turn.checked()?;
            if turn > self.seen && turn.slot == view.me {
                self.take(view, turn);
            } else {
                // Our update was lost, or this is a second token: acknowledge it and let it die.
                self.owed.set(from, true);
            }
            return Some(());
        }
        let turn = decode::<Turn>(body)?.checked()?;
        if turn > self.seen {
            self.see(view, turn);
            if self.is_speaking() {
                self.owed = SlotSet::EMPTY;
            }
            // A turn between ours and our successor's acknowledges nothing, but there is a token.
            self.state = State::Waiting;
        }
        Some(())
    }

    /// Moves on as time and the members require. Returns the members that have something to be
    /// sent, and when to call again.
    pub fn step(&mut self, view: &RingView) -> (SlotSet, Instant) {
        let RingView { now, me, others, .. } = *view;
        (self.owed, self.open) = (self.owed.and(others), self.open.and(others));
        let deadline = match self.state {
            State::Waiting => {
                let restart_at = *self.seen_at.get_or_insert(now) + self.patience(view);
                if now >= restart_at {
                    self.take(view, self.seen.then(me));
                }
                restart_at
            }
            State::Speaking => Instant::NEVER,
            State::Holding if !self.owed.or(self.open).is_empty() => Instant::NEVER,
            State::Holding => self.pass_after(view, me),
            State::Passing { turn, tries, retry_at } => {
                if !others.has(turn.slot) || (tries >= view.pace().tries && now >= retry_at) {
                    self.pass_after(view, turn.slot)
                } else {
                    retry_at
                }
            }
        };
        match self.state {
            State::Passing { turn, retry_at, .. } if retry_at <= now => {
                (self.owed.or(SlotSet::only(turn.slot)), Instant::NEVER)
            }
            _ => (self.owed, deadline),
        }
    }

    /// Hands the token to the first member after `slot`, which may be ourselves.
    fn pass_after(&mut self, view: &RingView, slot: Slot) -> Instant {
        let next = view.others.or(SlotSet::only(view.me)).after(slot).unwrap_or(view.me);
        let turn = self.seen.then(next);
        let Pace { round, gap, .. } = view.pace();
        let gap_ends = self.seen_at.unwrap_or(view.now) + gap;
        let due =
            if turn.round > self.seen.round { (self.round_began + round).max(gap_ends) } else { view.now };
        if next != view.me {
            self.state = State::Passing { turn, tries: 0, retry_at: due };
        } else if due <= view.now {
            self.take(view, turn);
        } else {
            // Whoever we were passing to has gone, and the token waits here for the next round.
            self.state = State::Holding;
        }
        due
    }

    /// How long a ring may be silent before we restart it. The member next in line goes first.
    fn patience(&self, view: &RingView) -> Span {
        let ours = self.seen.then(view.me);
        let before_us = view.others.filter(|&slot| self.seen.then(slot) < ours).count() as u32;
        view.pace().longest_round + view.hop * (u32::from(view.pace().tries) + 1 + before_us)
    }

    /// Whether it is our turn on a shared medium.
    pub fn is_speaking(&self) -> bool {
        self.state == State::Speaking
    }

    /// Ends that turn, whatever is left to say. Returns the member to which the token is due at once.
    pub fn end_turn(&mut self, view: &RingView) -> Option<Slot> {
        (self.state, self.owed, self.open) = (State::Holding, SlotSet::EMPTY, SlotSet::EMPTY);
        self.seen_at = Some(view.now);
        self.step(view).0.first()
    }

    /// A member that is owed the token or its acknowledgement, neither of which can wait for a turn.
    pub fn waiting_for_us(&self, now: Instant) -> Option<Slot> {
        match self.state {
            State::Passing { turn, retry_at, .. } if retry_at <= now => Some(turn.slot),
            _ => self.owed.first(),
        }
    }

    /// How often the token has been sent, if it is due to be sent again.
    pub fn tries(&self, now: Instant) -> Option<u8> {
        match self.state {
            State::Passing { tries, retry_at, .. } if retry_at <= now => Some(tries),
            _ => None,
        }
    }

    /// The airtime that a Token frame says its round has taken so far.
    pub fn airtime_in(body: &[u8]) -> Span {
        Span::micros(
            decode_prefix::<Token>(body).and_then(|(_, rest)| decode::<u32>(rest)).unwrap_or(0).into(),
        )
    }

    /// Whether the token is on its way to this member.
    pub fn is_passing_to(&self, to: Slot) -> bool {
        matches!(self.state, State::Passing { turn, .. } if turn.slot == to)
    }

    /// Whether updates may go to this member now.
    pub fn is_open(&self, to: Slot) -> bool {
        self.open.has(to)
    }

    /// Ends our turn towards one member; true if [`Self::step`] should run again.
    pub fn close(&mut self, to: Slot) -> bool {
        self.open.set(to, false);
        self.open.is_empty()
    }

    /// Names our turn in a packet of updates, unless it does already; false if there is no room.
    pub fn write_turn(&self, me: Slot, packet: &mut Packet<'_>) -> bool {
        self.named_until == packet.number + 1
            || packet.put(Kind::TURN, &Turn { round: self.own_round, slot: me })
    }

    /// Writes what a member is owed; true if [`Self::step`] should run again. A token takes along the `airtime` that
    /// its round has taken so far, where that is counted.
    pub fn write(
        &mut self,
        now: Instant,
        (to, reply_within): (Slot, Span),
        airtime: Option<Span>,
        packet: &mut Packet<'_>,
    ) -> bool {
        let told = self.owed.has(to) && packet.put(Kind::TURN, &self.seen);
        self.named_until = if told { packet.number + 1 } else { 0 };
        if told {
            self.owed.set(to, false);
        }
        let own_round = self.own_round;
        if let State::Passing { turn, tries, retry_at } = &mut self.state
            && turn.slot == to
            && now >= *retry_at
            && let airtime = airtime.filter(|_| { turn.round } == own_round).map(Span::as_micros_u32)
            && packet.put_trailed(Kind::TOKEN, &Token { turn: *turn, retry: *tries }, airtime)
        {
            (*tries, *retry_at) = (tries.saturating_add(1), now + reply_within);
            self.named_until = packet.number + 1;
            return true;
        }
        told && self.owed.is_empty()
    }
}

#[cfg(test)]
mod tests;
