//! Bans that a member carries through a merge, until its new ledger holds them.

use std::vec::Vec;

use super::super::Trust;
use super::{bytes, slots};
use crate::base::{Arena, SessionTime, Slot};
use crate::consensus::tests::cluster::{Cluster, IDENTIFIED, admission, identity};
use crate::ledger::{Admission, BranchId, Entry, Index, Ledger, Op, Standing};

const ELSEWHERE: BranchId = BranchId([9; 4]);

fn ban(number: usize) -> Op<'static> {
    Op::List(identity(number), Some(Standing::Banned))
}

fn invite(number: usize) -> Op<'static> {
    Op::List(identity(number), Some(Standing::Invited))
}

fn unlist(number: usize) -> Op<'static> {
    Op::List(identity(number), None)
}

/// The ledger of a session of one, in which a branch has made these writes.
fn ledger(branch: BranchId, ops: impl IntoIterator<Item = Op<'static>>) -> Ledger<'static> {
    let mut ledger = Ledger::new(&mut Arena::Heap, &IDENTIFIED);
    ledger.config.rank.branch = branch;
    ledger.apply(Index(1), &Entry::Admit(Admission { welcome: &identity(0).to_bytes(), ..admission(0) }));
    for (number, op) in (1..).zip(ops) {
        let (slot, admitted, at) = (Slot(0), Index(1), SessionTime::ZERO);
        ledger.apply(Index(number + 1), &Entry::Write { slot, admitted, number, at, op: &bytes(&op) });
    }
    ledger
}

/// Member 1 of three, whose list has six rows.
struct Merged {
    cluster: Cluster,
    trust: Trust<'static>,
}

impl Merged {
    /// One that has come from a branch which made these writes.
    fn from(ops: impl IntoIterator<Item = Op<'static>>) -> Merged {
        let mut trust = Trust::new(&mut Arena::Heap, &IDENTIFIED);
        trust.carry_bans(&ledger(ELSEWHERE, ops));
        Merged { cluster: Cluster::with_identities(3), trust }
    }

    /// Returns how many of its proposals are then under way.
    fn review(&mut self) -> usize {
        self.trust.review(self.cluster.at(1));
        self.cluster.at(1).unresolved()
    }

    /// Reviews until all that can be proposed has been applied.
    fn settle(&mut self) {
        for _ in 0..3 {
            self.review();
            self.cluster.run(100);
        }
    }

    /// The identities that it shuns.
    fn banned(&mut self) -> Vec<usize> {
        (0..30).filter(|&it| self.trust.is_banned(self.cluster.at(1).ledger(), &identity(it))).collect()
    }

    /// The identities that the host's list bans.
    fn listed(&mut self) -> Vec<usize> {
        let ledger = self.cluster.at(0).ledger();
        (0..30).filter(|&it| ledger.standing(&identity(it)) == Some(Standing::Banned)).collect()
    }

    fn fill_list(&mut self) {
        (20..26).for_each(|number| self.cluster.confirm(invite(number)));
    }
}

#[test]
fn bans_hold_from_the_moment_of_a_merge_and_invitations_are_left_behind() {
    let mut member = Merged::from([ban(10), invite(11), ban(12)]);
    member.cluster.confirm(ban(13));

    assert_eq!((member.banned(), member.listed()), ([10, 12, 13].into(), [13].into()));
}

#[test]
fn carried_bans_are_proposed_four_at_a_time_until_the_list_has_them_all() {
    let mut member = Merged::from((10..16).map(ban));

    let batches = [(); 3].map(|()| {
        let under_way = member.review();
        member.cluster.run(100);
        under_way
    });

    assert_eq!((batches, member.listed()), ([4, 2, 0], (10..16).collect()));
    assert!(member.cluster.at(1).proposals().is_first_quiet(), "the game made no such write");
}

#[test]
fn a_ban_that_is_under_way_is_not_proposed_again_when_our_game_lifts_another() {
    let mut member = Merged::from([ban(10)]);
    assert_eq!(member.review(), 1);

    member.trust.drop_carried(&identity(20));

    assert_eq!(member.review(), 1);
}

#[test]
fn a_ban_that_the_list_has_taken_over_can_be_lifted_by_anyone() {
    let mut member = Merged::from([ban(10), ban(11)]);
    member.settle();

    member.cluster.confirm(unlist(10));
    member.settle();

    assert_eq!((member.banned(), member.listed()), ([11].into(), [11].into()));
}

#[test]
fn our_game_may_lift_a_ban_that_is_still_carried() {
    let mut member = Merged::from([ban(10), ban(11), ban(12)]);

    member.trust.drop_carried(&identity(11));
    member.settle();

    assert_eq!(member.listed(), [10, 12]);
}

#[test]
fn members_are_to_be_removed_for_a_ban_that_is_listed_or_carried() {
    let mut member = Merged::from([ban(2)]);
    member.review();
    assert_eq!(member.trust.banned_seats(), slots([2]));

    member.cluster.confirm(ban(0));
    member.review();

    assert_eq!(member.trust.banned_seats(), slots([0, 2]));
}

#[test]
fn a_ban_that_does_not_fit_the_list_holds_here_and_is_proposed_once_a_row_is_free() {
    let mut member = Merged::from([ban(10)]);
    member.fill_list();
    assert_eq!((member.review(), member.banned()), (0, [10].into()));

    member.cluster.confirm(unlist(20));
    member.settle();

    assert_eq!(member.listed(), [10]);
}

#[test]
fn a_ban_takes_the_row_of_an_invitation_to_the_same_identity_even_in_a_full_list() {
    let mut member = Merged::from([ban(10), ban(20)]);
    member.fill_list();

    member.settle();

    assert_eq!(member.listed(), [20]);
}

#[test]
fn the_game_is_told_once_that_the_list_is_too_full_for_a_carried_ban() {
    let mut member = Merged::from([ban(10)]);
    member.fill_list();
    member.review();
    assert_eq!([member.trust.take_full(), member.trust.take_full()], [true, false]);

    member.cluster.confirm(ban(20));
    member.review();

    assert!(!member.trust.take_full());
}

#[test]
fn the_game_is_told_nothing_while_every_carried_ban_fits() {
    let (mut with_room, mut with_none_to_place) = (Merged::from([ban(10)]), Merged::from([]));
    with_none_to_place.fill_list();

    for member in [&mut with_room, &mut with_none_to_place] {
        member.review();
        assert!(!member.trust.take_full());
    }
}

#[test]
fn another_merge_waits_until_there_is_room_to_carry_a_whole_list_more() {
    let mut member = Merged::from((10..16).map(ban));
    assert!(member.trust.may_merge());

    member.trust.carry_bans(&ledger(ELSEWHERE, [ban(16)]));
    assert_eq!((member.trust.may_merge(), member.banned()), (false, (10..17).collect()));

    member.settle();
    assert!(member.trust.may_merge());
}

#[test]
fn a_ban_is_found_lifted_only_if_the_branch_that_made_it_has_written_its_row_since() {
    let holds = |is_same_branch, is_rewritten| {
        let mut member = Merged::from([]);
        let branch = if is_same_branch { member.cluster.at(1).branch() } else { ELSEWHERE };
        member.trust.carry_bans(&ledger(branch, [ban(10)]));
        member.cluster.confirm(invite(if is_rewritten { 10 } else { 11 }));
        member.trust.on_seated(member.cluster.at(1));
        member.banned() == [10]
    };

    assert_eq!([holds(true, true), holds(true, false), holds(false, true)], [false, true, true]);
}

#[test]
fn no_ban_is_carried_beyond_the_end_of_a_membership() {
    let mut member = Merged::from([ban(2)]);
    member.fill_list();
    member.review();

    member.trust.on_ended();

    assert_eq!((member.banned(), member.trust.banned_seats()), (Vec::new(), slots([])));
    assert!(!member.trust.take_full());
}
