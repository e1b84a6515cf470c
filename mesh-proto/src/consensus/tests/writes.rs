//! What is read of writes before they resolve, and just after they are applied.

use std::vec::Vec;

use super::cluster::{Cluster, LIMITS, Steps, admission, id};
use crate::base::{Arena, SessionTime};
use crate::consensus::Consensus;
use crate::consensus::leader::Room;
use crate::consensus::proposals::{ProposalQueue, WriteId};
use crate::ledger::{Entry, Index, Op, Outcome};

/// Writes 0 and 1 have resolved and the first is read. Writes 2 and 3 are the seating's eighth and ninth.
fn queue() -> ProposalQueue<'static> {
    let mut queue = ProposalQueue::new(&mut Arena::Heap, 200);
    queue.applied = 5;
    [false, false, true, false].into_iter().for_each(|closed| _ = queue.push(&Op::Close(closed)).unwrap());
    [Outcome::Confirmed; 2].into_iter().for_each(|outcome| queue.resolve(outcome));
    queue.mark_read();
    queue
}

/// A lone host, whose entries 2 and 3 close and open the session, and whose entry 4 is an admission.
fn host() -> Consensus<'static> {
    let mut host = Cluster::member(0, 1);
    [true, false].into_iter().for_each(|closed| _ = host.propose(&Op::Close(closed)).unwrap());
    host.append_own(SessionTime::ZERO);
    host.leader.append(&mut host.log, &Entry::Admit(admission(1)), Room::RosterChange).unwrap();
    host
}

#[test]
fn only_unresolved_writes_are_listed_each_with_its_id() {
    let queue = queue();

    let listed: Vec<_> = queue.iter().map(|(id, op)| (id.to_bits(), matches!(op, Op::Close(true)))).collect();

    assert_eq!(listed, [(2, true), (3, false)]);
    assert_eq!([queue.first_unresolved(), queue.next_id()].map(WriteId::to_bits), [2, 4]);
}

#[test]
fn a_write_has_a_number_in_its_seating_until_it_resolves() {
    let numbers = [0, 1, 2, 3].map(|id| queue().number(WriteId::from_bits(id)));

    assert_eq!(numbers, [None, None, Some(8), Some(9)]);
}

#[test]
fn a_proposal_needs_room_for_its_outcome_too() {
    let queue = ProposalQueue::new(&mut Arena::Heap, 100);

    assert_eq!([99, 100].map(|len| queue.has_room(len)), [true, false]);
}

#[test]
fn committed_writes_are_applied_ahead_of_the_timer_unless_a_change_of_roster_is_committed_too() {
    let applied = [1, 2, 3, 4].map(|committed| {
        let mut host = host();
        host.log.committed = Index(committed);
        host.apply_writes(&mut Steps::default());
        host.applied()
    });

    assert_eq!(applied, [1, 2, 3, 1].map(Index));
}

#[test]
fn the_last_applied_op_is_known_only_if_that_entry_is_a_kept_write() {
    let mut host = host();

    let closes = [1, 2, 3, 4].map(|committed| {
        host.log.committed = Index(committed);
        host.apply_committed(&mut Steps::default()).unwrap();
        host.last_applied().map(|op| matches!(op, Op::Close(true)))
    });

    assert_eq!(closes, [None, Some(true), Some(false), None]);
}

#[test]
fn a_ledger_has_commands_and_locks_only_once_they_are_added() {
    let mut consensus = Consensus::new(&mut Arena::Heap, &LIMITS, id(0));
    assert!(consensus.ledger().dealings.is_none());

    consensus.add_dealings(&mut Arena::Heap);

    assert!(consensus.ledger().dealings.is_some());
}
