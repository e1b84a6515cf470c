//! Commit, failover, removal and forks, among members that are nothing but consensus.

use super::cluster::Cluster;
use crate::base::{SessionTime, Slot};
use crate::ledger::{LeaveReason, OnSplit, Op, Outcome, Rules};
use crate::trace::Step;
use crate::wire::Level;

const SET: Option<&[u8]> = Some(b"1");

#[test]
fn a_write_is_applied_everywhere_and_resolved_for_its_proposer() {
    let mut cluster = Cluster::of(3, Rules::DEFAULT);

    cluster.set(2, "a", b"1");
    cluster.run(100);

    assert_eq!(cluster.values("a"), [SET; 3]);
    assert!(matches!(cluster.nodes[2].consensus.unread(), Some((_, Outcome::Confirmed, _))));
}

#[test]
fn a_majority_commits_an_entry_that_a_responsive_member_lacks() {
    let mut cluster = Cluster::of(3, Rules::DEFAULT);
    cluster.deaf = [1, 2].into();

    cluster.set(0, "a", b"1");
    cluster.run(300);
    assert_eq!(cluster.values("a"), [None; 3]);

    cluster.deaf = [2].into();
    cluster.run(300);
    assert_eq!(cluster.values("a"), [SET, SET, None]);
}

#[test]
fn an_entry_waits_for_every_responsive_member_while_any_is_of_level_one_or_unknown() {
    for (old, level) in [(1, Level::ONE), (2, Level::ONE), (2, Level::UNKNOWN)] {
        let mut levels = [Level::TWO; 3];
        levels[old] = level;
        let mut cluster = Cluster::at_levels(levels.into(), Rules::DEFAULT);
        cluster.deaf.push(2);

        cluster.set(0, "a", b"1");
        cluster.run(300);
        assert_eq!(cluster.values("a"), [None; 3]);

        cluster.sides[2] = 1;
        cluster.run(100);
        assert_eq!(cluster.values("a"), [SET, SET, None]);
    }
}

#[test]
fn the_next_in_order_takes_over_and_adopts_a_write_that_only_another_holds() {
    let mut cluster = Cluster::of(3, Rules::DEFAULT);
    cluster.sides[1] = 1;
    cluster.set(0, "a", b"1");
    cluster.run(100);

    cluster.sides = [1, 0, 0].into();
    cluster.run(300);

    assert_eq!(cluster.nodes[2].consensus.host_slot(), Some(Slot(1)));
    assert_eq!(cluster.values("a"), [SET; 3]);
}

#[test]
fn a_member_that_is_behind_the_kept_log_catches_up_by_snapshot() {
    let mut cluster = Cluster::of(3, Rules::DEFAULT);
    cluster.sides[2] = 1;
    for round in 0..100 {
        cluster.set(0, "a", &[round]);
        cluster.run(30);
        cluster.nodes[0].consensus.mark_read();
    }

    cluster.sides[2] = 0;
    cluster.run(500);

    assert_eq!(cluster.values("a"), [Some(&[99][..]); 3]);
    assert!(cluster.nodes[2].steps.0.contains(&Step::CaughtUp));
}

#[test]
fn the_roster_changes_one_seat_at_a_time() {
    let mut cluster = Cluster::of(4, Rules::DEFAULT);
    let host = &mut cluster.nodes[0].consensus;

    host.remove(Slot(3), LeaveReason::Kicked, SessionTime::ZERO);
    assert!(!host.may_change_roster());
    host.remove(Slot(2), LeaveReason::Kicked, SessionTime::ZERO);
    cluster.run(100);

    assert_eq!(cluster.nodes[1].consensus.ledger().roster.taken.len(), 3);
    assert!(cluster.nodes[0].consensus.may_change_roster());
}

#[test]
fn a_minority_branches_after_drop_after_unless_the_rules_say_to_wait() {
    for (on_split, hosts) in [(OnSplit::Branch, &[0, 3][..]), (OnSplit::Wait, &[0])] {
        let mut cluster = Cluster::of(5, Rules { on_split, ..Rules::DEFAULT });
        cluster.sides = [0, 0, 0, 1, 1].into();

        cluster.run(9_900);
        assert_eq!(cluster.hosts(), [0]);
        assert_eq!([0, 4].map(|number| cluster.at(number).is_in_minority()), [false, true]);
        cluster.run(500);

        assert_eq!(cluster.hosts(), hosts);
        let [first, .., last] = &cluster.nodes[..] else { panic!() };
        assert_eq!(first.consensus.branch() == last.consensus.branch(), on_split == OnSplit::Wait);
    }
}

#[test]
fn a_session_is_mixed_while_any_member_is_of_level_one() {
    let is_mixed = |level| Cluster::at_levels([Level::TWO, level].into(), Rules::DEFAULT).at(0).is_mixed();

    assert_eq!([Level::ONE, Level::TWO].map(is_mixed), [true, false]);
}

#[test]
fn a_quiet_write_takes_effect_in_its_turn_and_is_told_apart_from_the_games() {
    let mut cluster = Cluster::of(3, Rules::DEFAULT);
    cluster.set(1, "a", b"1");
    cluster.at(1).propose_quietly(&Op::Close(true)).unwrap();
    cluster.set(1, "b", b"1");
    cluster.run(100);

    let member = cluster.at(1);
    let read = [(); 3].map(|()| {
        let read = (member.unread().unwrap().1, member.proposals().is_first_quiet());
        member.mark_read();
        read
    });

    assert_eq!(read, [false, true, false].map(|is_quiet| (Outcome::Confirmed, is_quiet)));
    assert!(cluster.at(2).ledger().config.closed);
}
