//! To whom a host passes the role.

use std::vec;

use super::cluster::{Cluster, Steps, admission};
use crate::base::{SessionTime, Slot};
use crate::consensus::{Intent, UplinkClass};
use crate::ledger::{HostPreference, LeaveReason, Op, Rules};
use crate::wire::Level;

/// Who is host of four once these are away, and those would rather not be.
fn host_with(unwilling: &[usize], reluctant: &[usize]) -> usize {
    let mut cluster = Cluster::of(4, Rules::DEFAULT);
    for &number in reluctant.iter().rev() {
        cluster.at(number).propose(&Op::Prefer(HostPreference::Never)).unwrap();
        cluster.run(50);
    }
    for &number in unwilling.iter().rev() {
        cluster.unwilling.push(number);
        cluster.run(50);
    }
    cluster.run(200);
    let [host] = cluster.hosts()[..] else { panic!("there is not one host") };
    assert_eq!(cluster.at(host).epoch().term.number, if host == 0 { 1 } else { 2 });
    host
}

#[test]
fn a_host_that_is_away_hands_over_to_the_first_that_is_not() {
    assert_eq!([host_with(&[0], &[]), host_with(&[0, 1], &[]), host_with(&[0, 1, 2, 3], &[])], [1, 2, 0]);
}

#[test]
fn one_that_would_rather_not_be_host_takes_the_role_only_from_one_that_is_away() {
    assert_eq!(host_with(&[], &[0]), 1);
    assert_eq!(host_with(&[], &[0, 1, 2, 3]), 0);
    assert_eq!(host_with(&[0], &[1, 2, 3]), 1);
}

#[test]
fn a_winner_whose_log_removes_it_passes_the_role_on_before_it_goes() {
    let mut cluster = Cluster::of(4, Rules::DEFAULT);
    cluster.deaf.push(0);
    cluster.at(0).remove(Slot(1), LeaveReason::Kicked, SessionTime::ZERO);
    cluster.run(50);

    cluster.sides[0] = 1;
    cluster.run(300);

    assert!(cluster.at(2).is_established());
    assert_eq!(cluster.at(3).ledger().roster.id(Slot(1)), None);
}

/// A session of three in which only this member's uplink has ever been full.
fn with_slow(number: usize) -> Cluster {
    let mut cluster = Cluster::of(3, Rules::DEFAULT);
    cluster.at(number).set_uplink(UplinkClass::of(10_000));
    cluster.run(50);
    cluster
}

#[test]
fn only_a_host_looks_for_a_successor_with_a_faster_uplink() {
    assert_eq!([0, 2].map(|slow| with_slow(slow).at(slow).faster_successor()), [Some(Slot(1)), None]);
}

#[test]
fn a_faster_member_is_no_successor_if_it_would_rather_not_be_host() {
    let mut cluster = with_slow(0);

    (1..3).for_each(|number| _ = cluster.at(number).propose(&Op::Prefer(HostPreference::Never)).unwrap());
    cluster.run(100);

    assert_eq!(cluster.at(0).faster_successor(), None);
}

#[test]
fn a_faster_member_is_no_successor_while_it_is_being_removed() {
    let mut cluster = with_slow(0);

    cluster.at(0).remove(Slot(1), LeaveReason::Kicked, SessionTime::ZERO);

    assert_ne!(cluster.at(0).faster_successor(), Some(Slot(1)));
}

#[test]
fn what_is_known_of_our_uplink_is_told_in_the_next_session_too() {
    let mut cluster = with_slow(0);
    let (now, member) = (cluster.now, cluster.at(0));

    member.leave(&mut Steps::default());
    member.found(member.ledger().config, admission(0));
    member.announce((Intent::Stay, 0), None, now);

    assert_eq!(member.own_state().unwrap().uplink, UplinkClass::of(10_000));
}

#[test]
fn a_successor_is_promised_early_only_by_a_majority_without_the_old_host_and_without_level_one() {
    let is_early = |last_level: Level, last_side: u8| {
        let mut cluster =
            Cluster::at_levels(vec![Level::TWO, Level::TWO, Level::TWO, last_level], Rules::DEFAULT);
        cluster.sides[3] = last_side;
        // The last one runs today's rules whatever level it claims, so it must not hear of the handover either.
        cluster.deaf.extend([1, 3]);
        cluster.at(0).hand_over(Slot(1));
        cluster.run(50);
        cluster.at(2).epoch().term.slot == Slot(1)
    };

    assert_eq!(
        [is_early(Level::TWO, 0), is_early(Level::ONE, 0), is_early(Level::TWO, 1)],
        [true, false, false]
    );
}
