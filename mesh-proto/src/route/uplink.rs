//! The one budget that all links share, and whose turn it is to spend it.
//!
//! While the rate is used up, links wait in one line, and each turn is one packet. What has piled up for a link then
//! shares that packet's headers. Priority comes from what a turn may hold:
//!
//! 1. Handshakes, probes, keep-alives and elections never wait. They get a small turn of their own.
//! 2. The log is written first, and may fill the packet.
//! 3. Motion and messages get a share that lets the line go round within [`ROUND`].
//! 4. What is too long for that share is bulk. It gets the turns that have nothing else, and one in eight of the rest.

use super::rate::Rate;
use crate::base::{Arena, Instant, Span, Table};
use crate::link::LinkId;
use crate::wire::IP_AND_UDP;

/// A machine that is polled 30 times a second may spend a whole frame's bytes at once.
const BURST: Span = Span::millis(34);
/// How soon a link that waits should have its turn.
const ROUND: Span = Span::millis(150);
/// However much is sent out of turn, the line gets one part in this many of the rate.
const LEAST_PART: u32 = 4;
/// What is sent out of turn is paid for no later than this.
const MAX_DEBT: Span = Span::millis(500);
/// The bytes of frames that a turn out of line may hold.
pub(super) const SMALL_TURN: usize = 160;
/// What a packet takes beside its share: headers, an acknowledgement, and some of the log.
const BESIDE_SHARE: usize = 160;
/// Marks a link that is not in the line, and the last that is.
const NOT_WAITING: u16 = 0;
const LAST: u16 = u16::MAX;

/// How many bytes of motion and messages a packet may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turn {
    Whole,
    Shared(usize),
}

impl Turn {
    pub fn share(self) -> Option<usize> {
        if let Turn::Shared(bytes) = self { Some(bytes) } else { None }
    }
}

/// What decides how much may be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ruler {
    Rate,
    /// A token ring on a shared medium. The rate would take the wait for a turn for a queue, so it is left out.
    Ring {
        is_spent: bool,
    },
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Uplink<'m> {
    pub ruler: Ruler,
    pub rate: Rate,
    /// Whether the last datagram only had to get through our own router.
    pub opens_router: bool,
    /// When all that has been sent will have been paid for.
    paid_at: Instant,
    /// When the line moves at the latest.
    moves_by: Instant,
    /// For each link in the line, one more than the number of the next.
    behind: Table<'m, u16>,
    first: LinkId,
    last: LinkId,
    waiting: u16,
    /// Whether the packet that is being sent, perhaps in pieces, had to wait for its turn.
    pub waited: bool,
}

impl<'m> Uplink<'m> {
    pub const fn memory(links: usize) -> usize {
        Table::<u16>::memory(links)
    }

    pub fn new(arena: &mut Arena<'m>, links: usize) -> Self {
        let (paid_at, moves_by, first, last) = Default::default();
        Uplink {
            ruler: Ruler::Rate,
            rate: Rate::new(),
            opens_router: false,
            paid_at,
            moves_by,
            behind: arena.table(links),
            first,
            last,
            waiting: 0,
            waited: false,
        }
    }

    /// Whether a link may send without waiting.
    pub fn is_free(&self, now: Instant) -> bool {
        match self.ruler {
            Ruler::Rate => self.waiting == 0 && self.paid_at <= now,
            Ruler::Ring { is_spent } => self.waiting == 0 && !is_spent,
        }
    }

    /// Puts a link at the end of the line, unless it is in it.
    pub fn wait(&mut self, link: LinkId) {
        if self.behind[link.index()] != NOT_WAITING {
            return;
        } else if self.waiting == 0 {
            self.first = link;
        } else {
            self.behind[self.last.index()] = link.0 + 1;
        }
        (self.behind[link.index()], self.last, self.waiting) = (LAST, link, self.waiting + 1);
    }

    /// When the first link in the line has its turn.
    pub fn next_turn_at(&self) -> Instant {
        match self.ruler {
            _ if self.waiting == 0 => Instant::NEVER,
            Ruler::Rate => self.paid_at.min(self.moves_by),
            Ruler::Ring { is_spent: true } => Instant::NEVER,
            Ruler::Ring { is_spent: false } => Instant::ZERO,
        }
    }

    /// Takes the first link out of the line, which must not be empty.
    pub fn take_turn(&mut self, now: Instant) -> (LinkId, Turn) {
        let (link, each) = (self.first, self.rate.limit().unwrap_or(u32::MAX) / u32::from(self.waiting));
        let share = (each / 1000 * (ROUND.as_micros_u32() / 1000)) as usize;
        self.first = LinkId(core::mem::replace(&mut self.behind[link.index()], NOT_WAITING) - 1);
        (self.waiting, self.waited, self.moves_by) = (self.waiting - 1, true, self.moves_by.min(now));
        // Counting turns would give every eighth to the same few links.
        let lot = (now.as_micros() as u32).wrapping_add(link.0.into()).wrapping_mul(0x9e37_79b9) >> 29;
        let shared = Turn::Shared(share.saturating_sub(BESIDE_SHARE).max(SMALL_TURN / 2));
        (link, if lot == 0 { Turn::Whole } else { shared })
    }

    /// Pays for a datagram.
    pub fn on_sent(&mut self, now: Instant, len: usize) {
        if self.ruler != Ruler::Rate {
            return;
        }
        let bytes = len as u32 + IP_AND_UDP;
        self.rate.on_sent(bytes, self.waited || self.waiting > 0);
        if let Some(limit) = self.rate.limit() {
            self.pay(now, Span::micros((bytes * 1_000_000 / limit).into()));
        }
    }

    #[cold]
    fn pay(&mut self, now: Instant, cost: Span) {
        self.paid_at = (self.paid_at.max(now - BURST) + cost).min(now + MAX_DEBT);
        if self.waited {
            self.moves_by = self.moves_by.clamp(now, now + MAX_DEBT) + cost * LEAST_PART;
        }
    }
}
