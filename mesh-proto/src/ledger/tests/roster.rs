//! Which departures are remembered, and which seats are held.

use core::time::Duration;

use super::*;

const MEMBERS: u8 = Limits::TINY.members;

/// Peers from 10 on leave in this order; returns those that are remembered.
fn remembered(ledger: &mut Ledger<'_>, reasons: &[LeaveReason]) -> Vec<u8> {
    for (number, &reason) in (10..).zip(reasons) {
        ledger.roster.depart(peer(number), reason, Index(number.into()), MEMBERS);
    }
    (10..100).filter(|&number| ledger.roster.departure(peer(number)).is_some()).collect()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn the_latest_departure_and_the_latest_kicks_are_always_remembered(
        reasons in vec_of(select(vec![LeaveReason::Kicked, LeaveReason::Left, LeaveReason::Dropped]), 1..30),
    ) {
        let mut ledger = founded(&Limits::SMALL, &Limits::TINY);
        let kept = remembered(&mut ledger, &reasons);
        let kicked = (10..).zip(&reasons).filter(|(_, it)| **it == LeaveReason::Kicked);
        let kicked: Vec<u8> = kicked.map(|(number, _)| number).collect();

        assert_eq!(kept.last(), Some(&(9 + reasons.len() as u8)));
        assert!(kicked.iter().rev().take(usize::from(MEMBERS) - 1).all(|number| kept.contains(number)));
        for number in kicked {
            let is_recent = usize::from(number - 10 + MEMBERS) >= reasons.len();
            assert!(kept.contains(&number) || !is_recent, "level 1 remembers it");
            assert_ne!(kept.contains(&number), ledger.roster.may_have_kicked(peer(number), MEMBERS));
        }
    }
}

#[test]
fn a_stranger_is_in_doubt_only_once_a_kick_may_have_been_forgotten() {
    let doubts = |kicks, number| {
        let mut ledger = founded(&Limits::TINY, &Limits::TINY);
        remembered(&mut ledger, &vec![LeaveReason::Kicked; kicks]);
        ledger.roster.may_have_kicked(peer(number), MEMBERS)
    };

    assert_eq!([doubts(2, 99), doubts(4, 99), doubts(4, 0)], [false, true, false]);
}

/// A session of three, of which the last is missing at a fork.
fn forked(branch_after: Option<Duration>) -> Ledger<'static> {
    let mut ledger = founded(&Limits::TINY, &Limits::TINY);
    ledger.config.rules.branch_after = branch_after;
    for number in [1, 2] {
        ledger
            .apply(Index(1 + u64::from(number)), &Entry::Admit(admission(Slot(number), peer(number), b"p")));
    }
    ledger
        .apply(Index(4), &Entry::Fork { rank: Rank::default(), kept: SlotSet(0b011), at: SessionTime::ZERO });
    ledger
}

#[test]
fn a_fork_holds_the_missing_seats_at_level_two_and_empties_them_at_level_one() {
    let (old, new) = (forked(None).roster, forked(Some(Duration::from_secs(1))).roster);

    assert_eq!((old.taken, old.voters()), (SlotSet(0b011), SlotSet(0b011)));
    assert_eq!((new.taken, new.voters(), new.profile(Slot(2))), (SlotSet(0b111), SlotSet(0b011), &b"p"[..]));
    assert!(!new.is_majority(SlotSet(0b101)));
    assert_eq!([1, 2].map(|number| new.attempt_of(peer(number)).is_some()), [true, false]);
}

#[test]
fn a_held_seat_outlasts_a_snapshot_and_ends_with_an_admission_or_a_removal() {
    let (ledger, mut copy) =
        (forked(Some(Duration::from_millis(1500))), founded(&Limits::TINY, &Limits::TINY));
    copy.load(whole(&saved(&ledger))).unwrap();
    assert_eq!((copy.roster.held, copy.config.rules), (SlotSet(0b100), ledger.config.rules));

    let removal = Entry::Remove { slot: Slot(2), reason: LeaveReason::Dropped, at: SessionTime::ZERO };
    for (entry, voters) in [(Entry::Admit(admission(Slot(2), peer(2), &[])), 0b111), (removal, 0b011)] {
        let mut ledger = ledger.clone();
        ledger.apply(Index(5), &entry);
        assert_eq!((ledger.roster.voters(), ledger.roster.held), (SlotSet(voters), SlotSet::EMPTY));
    }
}
