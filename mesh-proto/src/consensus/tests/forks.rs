//! When a side forks, how its branch ranks, and who is in which branch.

use super::at;
use super::cluster::{Cluster, Steps, hear, outlook};
use super::frames::on_link;
use crate::base::tests::written;
use crate::base::{Instant, Random, Seed, Slot, SlotSet};
use crate::consensus::branch::Cause;
use crate::consensus::voter::Fork;
use crate::consensus::{Consensus, Intent, Outlook, Role, VoterState};
use crate::ledger::{BranchId, Index, LeaveReason, OnSplit, Rank, Rules, Term};
use crate::link::LinkId;
use crate::wire::Level;

const OTHER: BranchId = BranchId([2; 4]);

pub fn isolate(member: &mut Consensus<'_>) {
    let me = SlotSet::only(member.slot());
    member.count([me, me, SlotSet::EMPTY]);
}

fn fork(member: &mut Consensus<'_>, cause: Cause) -> Rank {
    isolate(member);
    let random = &mut Random::new(Seed::from_bytes([9; 32]));
    member.fork(&outlook(at(0)), cause, random, &mut Steps::default()).unwrap();
    member.ledger().config.rank
}

#[test]
fn a_peer_is_elsewhere_unless_it_is_in_our_branch_or_its_parent() {
    let mut member = Cluster::member(1, 3);
    let parent = member.branch();
    assert!(!member.is_between_branches());
    member.election.fork(OTHER, SlotSet::EMPTY);

    let elsewhere = [OTHER, parent, BranchId([3; 4])].map(|branch| {
        hear(&mut member, (2, 9000), |state| Some(VoterState { branch, ..state }));
        member.is_elsewhere(LinkId(2))
    });

    assert_eq!(elsewhere, [false, false, true]);
    assert!(member.is_between_branches());
    member.unseat(LeaveReason::Dropped);
    assert!(!member.is_between_branches());
}

#[test]
fn a_fork_is_not_followed_if_its_maker_has_lost_its_seat_or_has_taken_ours() {
    let follows = |change: fn(VoterState) -> VoterState| {
        let mut member = Cluster::member(1, 3);
        let role = Role::Host(Some(Fork { parent: member.branch(), kept: (0..3).map(Slot).collect() }));
        hear(&mut member, (2, 9000), |state| Some(change(VoterState { branch: OTHER, role, ..state })));
        member.branch() == OTHER
    };

    assert!(follows(|state| state) && follows(|state| VoterState { admitted: Index::MAX, ..state }));
    assert!(!follows(|state| VoterState { admitted: Index(1), ..state }));
    assert!(!follows(|state| VoterState { slot: Slot(1), admitted: Index::MAX, ..state }));
}

#[test]
fn a_minority_waits_for_drop_after_and_one_that_is_merging_sets_no_timer() {
    let mut member = Cluster::member(1, 3);
    isolate(&mut member);
    let mut ask = |millis, merging| member.cause_to_fork(&Outlook { merging, ..outlook(at(millis)) });

    assert_eq!([ask(0, false), ask(9999, true)], [(None, at(10_000)), (None, Instant::NEVER)]);
    for (millis, merging) in [(10_000, false), (10_000, true), (10_001, true)] {
        assert_eq!(ask(millis, merging), (Some(Cause::Stuck), Instant::NEVER));
    }
}

#[test]
fn a_branch_ranks_by_its_makers_place_in_host_order_and_lowest_if_it_was_left_behind() {
    let stuck = [0, 1, 2, 3].map(|number| fork(&mut Cluster::member(number, 4), Cause::Stuck).seniority);
    assert_eq!(stuck, [0, 1, 2, 3].map(|place| u32::MAX - place));

    assert_eq!(fork(&mut Cluster::member(0, 4), Cause::Abandoned).seniority, 0);
}

#[test]
fn a_fork_takes_unconfirmed_entries_along_unless_its_maker_has_lost_its_seat() {
    for (has_seat, value, seniority) in [(true, Some(&b"1"[..]), u32::MAX - 1), (false, None, 0)] {
        let mut cluster = Cluster::of(3, Rules::DEFAULT);
        cluster.deaf.push(0);
        cluster.set(0, "a", b"1");
        cluster.run(50);
        if !has_seat {
            cluster.at(1).unseat(LeaveReason::Dropped);
        }

        assert_eq!(fork(cluster.at(1), Cause::Stuck).seniority, seniority);
        assert_eq!(cluster.values("a")[1], value);
    }
}

#[test]
fn a_majority_that_has_followed_a_fork_and_not_applied_it_forks_again_even_under_wait() {
    let mut cluster = Cluster::of(5, Rules { on_split: OnSplit::Wait, ..Rules::DEFAULT });
    let member = cluster.at(1);
    assert!(member.has_quorum());
    member.election.fork(OTHER, SlotSet::EMPTY);

    assert!(!member.has_quorum());
    let causes = [0, 10_000].map(|millis| member.cause_to_fork(&outlook(at(millis))).0);
    assert_eq!(causes, [None, Some(Cause::Stuck)]);
}

#[test]
fn a_fork_is_not_followed_by_one_that_knows_its_term_only_from_others() {
    let mut member = Cluster::member(1, 3);
    let term = Term { number: 9, slot: Slot(2) };
    member.election.enter(term, Role::Hostless);
    let role = Role::Host(Some(Fork { parent: member.branch(), kept: (0..3).map(Slot).collect() }));
    hear(&mut member, (2, 9000), |state| Some(VoterState { branch: OTHER, term, role, ..state }));
    assert_ne!(member.branch(), OTHER);
}

#[test]
fn a_fork_is_followed_only_by_the_seating_that_its_maker_knows() {
    let follows = |seated_since: u64| {
        let mut cluster = Cluster::of(3, Rules::DEFAULT);
        let maker = cluster.at(0);
        maker.election.fork(OTHER, (0..3).map(Slot).collect());
        maker.announce((Intent::Stay, 0), None, at(0));
        let frames =
            written(100, 9000, |packet| on_link(0, 1, |cx| maker.write_voter_state(cx, |_| true, packet)));
        let member = cluster.at(1);
        member.own.admitted.0 += seated_since;
        member.on_voter_state(LinkId(0), 9000, member.parse_voter_state(&frames[0].1).unwrap());
        member.classify(LinkId(0), true, Level::OURS);
        member.branch() == OTHER
    };

    assert_eq!([0, 1].map(follows), [true, false]);
}
