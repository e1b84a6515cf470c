//! How the host shares its log among writers, changes of roster and later hosts.

use super::*;
use crate::base::SessionTime;
use crate::consensus::leader::Leader;
use crate::ledger::{Entry, LeaveReason, Seat};

const LOG_BYTES: u16 = 4000;
const OP: &[u8] = &[7; 30];
const REMOVAL: Entry<'_> = Entry::Remove { slot: Slot(3), reason: LeaveReason::Left, at: SessionTime::ZERO };

struct Host {
    leader: Leader<'static>,
    log: Log<'static>,
    seats: [Seat; 4],
}

impl Host {
    fn new() -> Host {
        let (mut leader, log) =
            (Leader::new(&mut Arena::Heap, 4), Log::new(&mut Arena::Heap, LOG_BYTES.into()));
        leader.begin(epoch(1).term, LOG_BYTES, Index::ZERO);
        Host { leader, log, seats: Default::default() }
    }

    fn accept(&mut self, slot: u8) -> bool {
        self.leader.accept(&mut self.log, Slot(slot), &self.seats[usize::from(slot)], SessionTime::ZERO, OP)
    }

    fn flood(&mut self, slot: u8) -> usize {
        (0..1000).take_while(|_| self.accept(slot)).count()
    }

    /// Applies the oldest entry, which is a write and must be its member's next.
    fn apply(&mut self) {
        self.log.committed = self.log.applied.next();
        self.log.applied = self.log.committed;
        let Some(Entry::Write { slot, number, op, .. }) = self.log.body(self.log.applied).and_then(decode)
        else {
            panic!("it is no write");
        };
        self.seats[slot.index()].record(Outcome::Confirmed);
        assert_eq!(number, self.seats[slot.index()].proposals);
        self.leader.on_applied(slot, op);
    }
}

#[test]
fn one_that_floods_leaves_room_for_the_writes_of_others() {
    let mut host = Host::new();

    let taken = [0, 1, 2].map(|slot| host.flood(slot));

    assert!(taken[0] > 20 && taken[1] > 5 && taken[2] > 0 && host.accept(3), "{taken:?}");
    assert!(host.log.unapplied_bytes(0) <= usize::from(LOG_BYTES) / 2 + 16);
}

#[test]
fn those_that_flood_end_up_with_equal_shares_whoever_asks_first() {
    let mut host = Host::new();
    for _ in 0..900 {
        (0..3).for_each(|slot| _ = host.flood(slot));
        host.apply();
    }

    let applied = [0, 1, 2].map(|slot| host.seats[slot].proposals);
    assert!(applied.iter().all(|count| (250..350).contains(count)), "{applied:?}");
}

#[test]
fn a_share_is_given_back_when_it_is_applied_and_ends_with_its_seating_or_term() {
    let mut host = Host::new();
    let taken = host.flood(1);
    (0..taken).for_each(|_| host.apply());
    assert_eq!(host.flood(1), taken);
    assert_eq!(host.leader.expected(Slot(1), &host.seats[1]), 2 * taken as u64 + 1);

    host.accept(2);
    host.leader.on_admitted(Slot(1));
    assert_eq!([1, 2].map(|slot| host.leader.unapplied(Slot(slot))), [0, 1]);
    host.leader.begin(epoch(2).term, LOG_BYTES, Index::MAX);
    assert_eq!(host.leader.unapplied(Slot(2)), 0);
}

#[test]
fn writes_leave_room_for_one_change_of_roster_and_that_for_later_hosts() {
    let mut host = Host::new();
    (0..4).for_each(|slot| _ = host.flood(slot));
    assert_eq!([(); 2].map(|()| host.leader.change_roster(&mut host.log, &REMOVAL)), [true, false]);

    let mut has_room = |term| {
        host.leader.begin(epoch(term).term, LOG_BYTES, Index::MAX);
        host.leader.append_first(&mut host.log, Slot(0));
        host.leader.has_first_entry()
    };
    let hosts = (2..1000).take_while(|&term| has_room(term)).count();
    assert!((60..250).contains(&hosts), "{hosts}");
    assert!(!host.leader.may_change_roster(&host.log));

    (0..10).for_each(|_| host.apply());
    host.leader.append_first(&mut host.log, Slot(0));
    assert_eq!(host.leader.first_entry(), host.log.end());
}
