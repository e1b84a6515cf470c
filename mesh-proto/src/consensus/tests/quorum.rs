//! Which sets of members may decide. Sets are written as bits, with seat 0 last.

use super::cluster::{LIMITS, admission};
use super::*;
use crate::base::{SessionTime, SlotSet};
use crate::consensus::quorum::{PendingChange, Quorum};
use crate::ledger::{Entry, LeaveReason, Ledger, Roster};
use crate::liveness::Timing;

fn roster(voters: SlotSet) -> Roster<'static> {
    let mut roster = Ledger::new(&mut Arena::Heap, &LIMITS).roster;
    roster.taken = voters;
    roster
}

fn counted(roster: &Roster<'_>, gone: u64, pending: PendingChange, has_level_one: bool) -> Quorum {
    let mut quorum = Quorum::default();
    quorum.count(roster, [roster.taken, roster.taken, SlotSet(gone)], pending, has_level_one);
    quorum
}

/// Every set of these voters that may decide.
fn quorums(voters: SlotSet, gone: u64, pending: PendingChange, has_level_one: bool) -> Vec<u64> {
    let roster = roster(voters);
    let quorum = counted(&roster, gone, pending, has_level_one);
    (0..=voters.0).filter(|&it| it & !voters.0 == 0 && quorum.is_met_by(&roster, SlotSet(it))).collect()
}

#[test]
fn quorums_overlap_whichever_change_each_side_holds_and_with_those_after_the_change() {
    for count in 1..=7 {
        let (voters, plain) = (SlotSet((1 << count) - 1), PendingChange::None);
        let overlap =
            |a: &[u64], b: &[u64], among: SlotSet| a.iter().all(|a| b.iter().all(|b| a & b & among.0 != 0));
        let before = quorums(voters, 0, plain, false);
        let mut changes =
            std::vec![(PendingChange::Add { inherited: true }, SlotSet(voters.0 << 1 | 1), voters)];
        for slot in voters.filter(|_| count > 1) {
            changes.push((PendingChange::Replace(slot), voters, voters.without(slot)));
            changes.push((PendingChange::Remove(slot), voters.without(slot), voters.without(slot)));
        }
        for (change, next, same_seatings) in changes {
            let during = quorums(voters, 0, change, false);
            assert!(overlap(&during, &before, voters), "{change:?} of {count}");
            assert!(
                overlap(&during, &quorums(next, 0, plain, false), same_seatings),
                "{change:?} of {count}"
            );
        }
    }
}

#[test]
fn a_seat_that_is_being_given_to_another_has_no_vote() {
    assert_eq!(quorums(SlotSet(0b111), 0, PendingChange::Replace(Slot(2)), false), [0b011, 0b111]);
}

#[test]
fn a_majority_of_the_rest_removes_one_of_four_or_six_unless_one_is_of_level_one() {
    let fewest = |count: u32, has_level_one| {
        let quorums = quorums(SlotSet((1 << count) - 1), 0, PendingChange::Remove(Slot(1)), has_level_one);
        quorums.into_iter().map(u64::count_ones).min().unwrap()
    };

    assert_eq!([2, 3, 4, 5, 6].map(|count| fewest(count, false)), [2, 2, 2, 3, 3]);
    assert_eq!([2, 3, 4, 5, 6].map(|count| fewest(count, true)), [2, 2, 3, 3, 4]);
}

#[test]
fn one_of_two_decides_alone_once_the_other_is_gone_unless_a_third_may_have_been_admitted() {
    let alone = |voters, gone, pending| quorums(SlotSet(voters), gone, pending, false).contains(&0b01);

    assert!(alone(0b11, 0b10, PendingChange::None) && alone(0b11, 0b10, PendingChange::Replace(Slot(1))));
    assert!(alone(0b11, 0b10, PendingChange::Add { inherited: false }));
    assert!(!alone(0b11, 0b10, PendingChange::Add { inherited: true }));
    assert!(!alone(0b11, 0, PendingChange::None) && !alone(0b111, 0b110, PendingChange::None));
}

#[test]
fn a_held_seat_is_no_voter_so_filling_it_adds_one_and_emptying_it_changes_nothing() {
    let mut roster = roster(SlotSet(0b111));
    roster.held = SlotSet(0b100);
    let change = |entry| PendingChange::of(&entry, roster.voters(), true);
    let removal = |slot| Entry::Remove { slot: Slot(slot), reason: LeaveReason::Left, at: SessionTime::ZERO };

    assert!(!counted(&roster, 0b100, PendingChange::None, false).is_met_by(&roster, SlotSet(0b101)));
    assert_eq!([1, 2].map(|slot| change(removal(slot))), [Some(PendingChange::Remove(Slot(1))), None]);
    assert_eq!(
        [1, 2].map(|slot| change(Entry::Admit(admission(slot))).unwrap()),
        [PendingChange::Replace(Slot(1)), PendingChange::Add { inherited: true }]
    );
}

#[test]
fn a_lost_majority_dates_from_its_loss_and_its_return_starts_a_grace() {
    let (mut quorum, timing) = (Quorum::default(), &Timing::DEFAULT.timeouts().unwrap());
    let counts = [(0, true), (10, false), (20, false), (30, true), (40, true)];

    let since = counts.map(|(millis, has_majority)| quorum.track(at(millis), has_majority, timing));

    assert_eq!(since, [None, Some(at(10)), Some(at(10)), None, None]);
    assert_eq!(quorum.grace_until, at(30) + timing.suspect_after * 4);
}
