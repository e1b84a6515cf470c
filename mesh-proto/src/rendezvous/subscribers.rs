//! What each subscriber, which is an IPv4 address or an IPv6 /64, asks and holds.
//!
//! Subscribers share a fixed table by a secret hash. So nothing is allocated for a stranger, and nobody can choose whose
//! allowance to share.

use super::RendezvousSettings;
use crate::base::{Address, Arena, Instant, RateLimiter, Span, Table, bucket};

/// A subscriber that has used less than this much of its rate is served while the server is busy.
const QUIET: Span = Span::millis(20);
/// The introductions a second that one subscriber may always cause in one room.
const OWN_KNOCKS: u32 = 20;
/// A subscriber is greedy beyond 32 seats at once, or four a second.
const SEAT: Span = Span::millis(250);
const GREEDY: Span = Span::millis(8000);

/// What there is a cap on.
#[derive(Clone, Copy, Debug)]
pub(super) enum Holding {
    Room,
    RelayPlace,
    Listing,
    Ticket,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Subscriber(u32);

#[derive(Clone, Copy, Default)]
struct Account {
    held: [u32; 4],
    /// Requests that came with no good cookie, and with one. Anyone can forge the former.
    requests: [RateLimiter; 2],
    seats_paid_at: Instant,
    /// This one is for a subscriber and a room together.
    knocks: RateLimiter,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Subscribers<'m> {
    accounts: Table<'m, Account>,
    salt: u64,
    caps: [u32; 4],
    rate: u32,
}

impl<'m> Subscribers<'m> {
    const fn rows(settings: &RendezvousSettings) -> usize {
        match settings.rooms {
            ..4096 => 4096,
            rooms @ ..0x10_0000 => rooms as usize,
            _ => 0x10_0000,
        }
    }

    pub const fn memory(settings: &RendezvousSettings) -> usize {
        Table::<Account>::memory(Self::rows(settings))
    }

    pub fn new(arena: &mut Arena<'m>, settings: &RendezvousSettings, salt: u64) -> Self {
        let (rooms, relay_peers) = (settings.rooms_per_address, settings.relay_peers_per_address);
        let caps = [rooms, relay_peers, rooms, rooms.saturating_mul(2)];
        Subscribers {
            accounts: arena.table(Self::rows(settings)),
            salt,
            caps,
            rate: settings.requests_per_address,
        }
    }

    pub fn of(&self, address: Address) -> Subscriber {
        let mix =
            |key: u64, &byte: &u8| ((key ^ u64::from(byte)).wrapping_mul(self.salt | 1)).rotate_left(29);
        Subscriber(
            bucket(address.subscriber().iter().fold(self.salt, mix), self.salt, self.accounts.len()) as u32
        )
    }

    fn account(&mut self, who: Subscriber) -> &mut Account {
        &mut self.accounts[who.0 as usize]
    }

    /// Whether to answer a request that counts as `cost`. An unverified one beyond the rate may be the real subscriber's,
    /// so it is answered unless the server `is_busy`.
    pub fn admits(
        &mut self,
        now: Instant,
        who: Subscriber,
        (cost, is_verified): (usize, bool),
        is_busy: bool,
    ) -> bool {
        let rate = self.rate;
        let requests = &mut self.account(who).requests[usize::from(is_verified)];
        !(is_busy && requests.lead(now) > QUIET) && (requests.spend(now, cost, rate) || !is_verified)
    }

    /// Counts an introduction in a room, and says whether the subscriber has caused few there.
    pub fn knocks_gently(&mut self, now: Instant, who: Subscriber, room: [u8; 8]) -> bool {
        let at = bucket(u64::from_le_bytes(room) ^ u64::from(who.0), self.salt, self.accounts.len());
        self.accounts[at].knocks.spend(now, 1, OWN_KNOCKS)
    }

    /// Counts a request for a seat, and says whether the subscriber makes more than people would.
    pub fn is_greedy(&mut self, now: Instant, who: Subscriber) -> bool {
        let paid_at = &mut self.account(who).seats_paid_at;
        *paid_at = ((*paid_at).max(now) + SEAT).min(now + GREEDY * 2);
        *paid_at > now + GREEDY
    }

    pub fn has_room(&self, who: Subscriber, holding: Holding) -> bool {
        self.accounts[who.0 as usize].held[holding as usize] < self.caps[holding as usize]
    }

    pub fn charge(&mut self, who: Subscriber, holding: Holding) {
        self.account(who).held[holding as usize] += 1;
    }

    pub fn refund(&mut self, who: Subscriber, holding: Holding) {
        self.account(who).held[holding as usize] -= 1;
    }
}
