//! Addresses that the stack has failed to resolve to a neighbour, and when each may be tried again.
//!
//! The stack makes one lookup (ARP or neighbour discovery) a second, for whichever datagram asks
//! first. Left to chance, a dead peer that the machine keeps calling would take them all. So unresolved
//! addresses take turns: new ones in order of arrival, and then those that have failed before, with
//! a rest between them that leaves most lookups free.

use embassy_net::IpAddress;
use embassy_time::{Duration, Instant};
use smoltcp::config::IFACE_NEIGHBOR_CACHE_COUNT;

/// An address's first turn outlasts a lookup for some other address, which it may have run into.
const FIRST_TURN: Duration = Duration::from_millis(2000);
/// A later turn has time for one lookup and a slow answer, but not for a second lookup.
const LATER_TURN: Duration = Duration::from_millis(900);
/// The time from the end of any turn to a later turn.
const BETWEEN_TURNS: Duration = Duration::from_millis(2000);
/// Each try holds up other datagrams, so tries within a turn are this far apart.
const BETWEEN_TRIES: Duration = Duration::from_millis(100);
/// An address stops holding up a first turn when it has had no datagram for this long.
const FIRST_TURN_KEPT_FOR: Duration = Duration::from_millis(600);
/// An address stops holding up a later turn after this long with no datagram. It is longer, because such
/// datagrams come seldom.
const POSITION_KEPT_FOR: Duration = Duration::from_secs(10);

/// Where an address stands in the queue, the front first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum QueuePosition {
    New { since: Instant },
    Served { until: Instant },
}

#[derive(Clone, Copy)]
struct Entry {
    address: IpAddress,
    position: QueuePosition,
    next_try: Instant,
    /// When the machine last had a datagram for it.
    wanted_at: Instant,
}

impl Entry {
    fn has_turn(&self, now: Instant) -> bool {
        matches!(self.position, QueuePosition::Served { until } if now < until)
    }

    /// Whether this address keeps one at `position` from starting a turn.
    fn holds_up(&self, position: QueuePosition, now: Instant) -> bool {
        let (is_ahead, unwanted_for) =
            (self.position < position, now.saturating_duration_since(self.wanted_at));
        match (self.position, position) {
            (QueuePosition::Served { until }, QueuePosition::Served { .. }) => {
                let wants_another = self.wanted_at >= until && unwanted_for < POSITION_KEPT_FOR;
                now < until + BETWEEN_TURNS || (is_ahead && wants_another)
            }
            (QueuePosition::New { since }, QueuePosition::Served { .. }) => {
                self.wanted_at > since && unwanted_for < POSITION_KEPT_FOR
            }
            (_, QueuePosition::New { .. }) => {
                (is_ahead || self.has_turn(now)) && unwanted_for < FIRST_TURN_KEPT_FOR
            }
        }
    }
}

/// One row for each neighbour that the stack can have.
pub(crate) struct UnresolvedTable([Option<Entry>; IFACE_NEIGHBOR_CACHE_COUNT]);

impl UnresolvedTable {
    pub const fn new() -> Self {
        UnresolvedTable([None; IFACE_NEIGHBOR_CACHE_COUNT])
    }

    fn find(&mut self, address: IpAddress) -> Option<&mut Entry> {
        self.0.iter_mut().flatten().find(|entry| entry.address == address)
    }

    /// Whether a datagram for `address` is worth handing to the stack now.
    pub fn may_try(&mut self, address: IpAddress, now: Instant) -> bool {
        let Some(&mut Entry { position, .. }) = self.find(address) else { return true };
        let is_next = !self.0.iter().flatten().any(|other| other.holds_up(position, now));
        self.find(address).is_some_and(|entry| {
            entry.wanted_at = now;
            if is_next {
                let turn =
                    if matches!(position, QueuePosition::New { .. }) { FIRST_TURN } else { LATER_TURN };
                entry.position = QueuePosition::Served { until: now + turn };
            }
            entry.has_turn(now) && now >= entry.next_try
        })
    }

    /// A datagram for `address` did not leave. In a full table it displaces the least recently wanted.
    pub fn on_stuck(&mut self, address: IpAddress, now: Instant) {
        let next_try = now + BETWEEN_TRIES;
        if let Some(entry) = self.find(address) {
            entry.next_try = next_try;
        } else if let Some(row) = self.0.iter_mut().min_by_key(|row| row.map(|entry| entry.wanted_at)) {
            *row = Some(Entry {
                address,
                position: QueuePosition::New { since: now },
                next_try,
                wanted_at: now,
            });
        }
    }

    /// A datagram has come from `address`, or has left for it.
    pub fn on_resolved(&mut self, address: IpAddress) {
        for row in &mut self.0 {
            row.take_if(|entry| entry.address == address);
        }
    }
}

#[cfg(test)]
mod tests {
    extern crate std;
    use std::vec::Vec;

    use super::*;

    fn host(number: u8) -> IpAddress {
        IpAddress::v4(10, 0, 0, number)
    }

    /// Calls dead `hosts` in the same order every `period` ms for ten minutes, and returns the tries
    /// that were let through after the first minute.
    fn call_in_vain(hosts: u8, period: usize) -> Vec<(u64, u8)> {
        let (mut unresolved, mut tries) = (UnresolvedTable::new(), Vec::new());
        for millis in (0..600_000).step_by(period) {
            let now = Instant::from_millis(millis);
            for number in 0..hosts {
                if unresolved.may_try(host(number), now) {
                    unresolved.on_stuck(host(number), now);
                    tries.extend((millis > 60_000).then_some((millis, number)));
                }
            }
        }
        tries
    }

    #[test]
    fn dead_peers_leave_most_lookups_free() {
        let (mut lookups, mut silent_until) = (0, 0);
        for (millis, _) in call_in_vain(7, 50) {
            if millis >= silent_until {
                (lookups, silent_until) = (lookups + 1, millis + 1000);
            }
        }
        assert!((150..200).contains(&lookups), "{lookups} lookups in 540 s");
    }

    #[test]
    fn the_peer_that_is_always_called_last_gets_its_turn() {
        for period in [50, 1000, 8000] {
            let mut turns: Vec<u8> = call_in_vain(4, period).iter().map(|&(_, number)| number).collect();
            turns.dedup();
            assert!(turns.len() > 8, "every {period} ms: {turns:?}");
            assert!(
                turns.windows(2).all(|pair| pair[1] == (pair[0] + 1) % 4),
                "every {period} ms: {turns:?}"
            );
        }
    }

    #[test]
    fn a_peer_that_speaks_is_tried_at_once() {
        let (mut unresolved, now) = (UnresolvedTable::new(), Instant::from_secs(5));
        unresolved.on_stuck(host(1), now);
        assert!(!unresolved.may_try(host(1), now));
        unresolved.on_resolved(host(1));
        assert!(unresolved.may_try(host(1), now));
    }

    #[test]
    fn new_addresses_are_tried_in_order_of_arrival() {
        let (mut unresolved, at) = (UnresolvedTable::new(), Instant::from_millis);
        unresolved.on_stuck(host(1), at(0));
        unresolved.on_stuck(host(2), at(10));
        for millis in (200..1500).step_by(100) {
            assert!(!unresolved.may_try(host(2), at(millis)));
            assert!(unresolved.may_try(host(1), at(millis)));
        }
        unresolved.on_resolved(host(1));
        assert!(unresolved.may_try(host(2), at(1500)));
    }

    #[test]
    fn an_address_that_is_no_longer_called_gives_up_its_place() {
        let (mut unresolved, at) = (UnresolvedTable::new(), Instant::from_secs);
        unresolved.on_stuck(host(1), at(0));
        unresolved.on_stuck(host(2), at(1));
        assert!(unresolved.may_try(host(2), at(2)), "a first turn passes one that is not wanted");
        assert!(unresolved.may_try(host(1), at(4)));

        assert!(!unresolved.may_try(host(2), at(5)));
        assert!(!unresolved.may_try(host(1), at(10)), "the other has asked, and has waited longer");
        assert!(unresolved.may_try(host(1), at(5) + POSITION_KEPT_FOR));
    }
}
