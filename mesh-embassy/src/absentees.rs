//! Addresses for which a datagram has stuck, and when each may be tried again.
//!
//! The stack makes one lookup (ARP or neighbour discovery) a second, for whichever datagram asks
//! first. Left to chance, a dead peer that the machine keeps calling would take them all. So absent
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
const REST: Duration = Duration::from_millis(2000);
/// Each try holds up other datagrams, so tries within a turn are this far apart.
const BETWEEN_TRIES: Duration = Duration::from_millis(100);
/// An address stops holding up a first turn when it has had no datagram for this long.
const URGENT_FOR: Duration = Duration::from_millis(600);
/// The same for later turns, whose datagrams come seldom.
const PLACE_KEPT_FOR: Duration = Duration::from_secs(10);

/// Where an address stands in the queue, the front first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    New { since: Instant },
    Served { until: Instant },
}

#[derive(Clone, Copy)]
struct Absentee {
    address: IpAddress,
    place: Place,
    next_try: Instant,
    /// When the machine last had a datagram for it.
    wanted_at: Instant,
}

impl Absentee {
    fn has_turn(&self, now: Instant) -> bool {
        matches!(self.place, Place::Served { until } if now < until)
    }

    /// Whether this address keeps one at `place` from starting a turn.
    fn holds_up(&self, place: Place, now: Instant) -> bool {
        let (is_ahead, unwanted_for) = (self.place < place, now.saturating_duration_since(self.wanted_at));
        match (self.place, place) {
            (Place::Served { until }, Place::Served { .. }) => {
                let wants_another = self.wanted_at >= until && unwanted_for < PLACE_KEPT_FOR;
                now < until + REST || (is_ahead && wants_another)
            }
            (Place::New { since }, Place::Served { .. }) => {
                self.wanted_at > since && unwanted_for < PLACE_KEPT_FOR
            }
            (_, Place::New { .. }) => (is_ahead || self.has_turn(now)) && unwanted_for < URGENT_FOR,
        }
    }
}

/// One row for each neighbour that the stack can have.
pub(crate) struct Absentees([Option<Absentee>; IFACE_NEIGHBOR_CACHE_COUNT]);

impl Absentees {
    pub const fn new() -> Self {
        Absentees([None; IFACE_NEIGHBOR_CACHE_COUNT])
    }

    fn find(&mut self, address: IpAddress) -> Option<&mut Absentee> {
        self.0.iter_mut().flatten().find(|absentee| absentee.address == address)
    }

    /// Whether a datagram for `address` is worth handing to the stack now.
    pub fn may_try(&mut self, address: IpAddress, now: Instant) -> bool {
        let Some(&mut Absentee { place, .. }) = self.find(address) else { return true };
        let is_next = !self.0.iter().flatten().any(|other| other.holds_up(place, now));
        self.find(address).is_some_and(|absentee| {
            absentee.wanted_at = now;
            if is_next {
                let turn = if matches!(place, Place::New { .. }) { FIRST_TURN } else { LATER_TURN };
                absentee.place = Place::Served { until: now + turn };
            }
            absentee.has_turn(now) && now >= absentee.next_try
        })
    }

    /// A datagram for `address` did not leave. In a full table it displaces the least recently wanted.
    pub fn on_stuck(&mut self, address: IpAddress, now: Instant) {
        let next_try = now + BETWEEN_TRIES;
        if let Some(absentee) = self.find(address) {
            absentee.next_try = next_try;
        } else if let Some(row) = self.0.iter_mut().min_by_key(|row| row.map(|absentee| absentee.wanted_at)) {
            *row = Some(Absentee { address, place: Place::New { since: now }, next_try, wanted_at: now });
        }
    }

    /// A datagram has come from `address`, or has left for it.
    pub fn on_present(&mut self, address: IpAddress) {
        for row in &mut self.0 {
            row.take_if(|absentee| absentee.address == address);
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
        let (mut absentees, mut tries) = (Absentees::new(), Vec::new());
        for millis in (0..600_000).step_by(period) {
            let now = Instant::from_millis(millis);
            for number in 0..hosts {
                if absentees.may_try(host(number), now) {
                    absentees.on_stuck(host(number), now);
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
        let (mut absentees, now) = (Absentees::new(), Instant::from_secs(5));
        absentees.on_stuck(host(1), now);
        assert!(!absentees.may_try(host(1), now));
        absentees.on_present(host(1));
        assert!(absentees.may_try(host(1), now));
    }

    #[test]
    fn new_addresses_are_tried_in_order_of_arrival() {
        let (mut absentees, at) = (Absentees::new(), Instant::from_millis);
        absentees.on_stuck(host(1), at(0));
        absentees.on_stuck(host(2), at(10));
        for millis in (200..1500).step_by(100) {
            assert!(!absentees.may_try(host(2), at(millis)));
            assert!(absentees.may_try(host(1), at(millis)));
        }
        absentees.on_present(host(1));
        assert!(absentees.may_try(host(2), at(1500)));
    }

    #[test]
    fn an_address_that_is_no_longer_called_gives_up_its_place() {
        let (mut absentees, at) = (Absentees::new(), Instant::from_secs);
        absentees.on_stuck(host(1), at(0));
        absentees.on_stuck(host(2), at(1));
        assert!(absentees.may_try(host(2), at(2)), "a first turn passes one that is not wanted");
        assert!(absentees.may_try(host(1), at(4)));

        assert!(!absentees.may_try(host(2), at(5)));
        assert!(!absentees.may_try(host(1), at(10)), "the other has asked, and has waited longer");
        assert!(absentees.may_try(host(1), at(5) + PLACE_KEPT_FOR));
    }
}
