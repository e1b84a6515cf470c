//! How peers relate to the roster, and how our own seat ends.

use super::at;
use super::cluster::{Cluster, Steps, hear, id, outlook};
use super::forks::isolate;
use crate::base::{Slot, SlotSet};
use crate::consensus::{Consensus, Relation, VoterState};
use crate::ledger::{Condition, EntityId, Index, LeaveReason, Op, Outcome, Rules, Tenure};
use crate::link::LinkId;
use crate::membership::tests::slots;
use crate::motion::Tuning;
use crate::wire::Level;

#[test]
fn a_peer_is_a_member_in_the_seating_that_we_know_and_a_newcomer_in_one_that_we_have_yet_to_apply() {
    let mut member = Cluster::member(1, 3);
    member.log.applied = Index(10);
    let known = member.peer(LinkId(2)).state.unwrap().admitted;

    let seen = [known, Index(9), Index(10), Index(11)].map(|admitted| {
        hear(&mut member, (2, 9000), |state| Some(VoterState { admitted, ..state }));
        (member.peer(LinkId(2)).relation, member.peer(LinkId(2)).is_same_branch())
    });

    let stranger = (Relation::Stranger, false);
    assert_eq!(seen, [(Relation::Member, true), stranger, stranger, (Relation::Newcomer, true)]);
}

#[test]
fn a_frame_is_a_members_only_from_the_packet_in_which_it_named_its_seating() {
    let mut member = Cluster::member(1, 3);
    let state = member.peer(LinkId(2)).state;
    hear(&mut member, (2, 9000), |_| None);
    assert_eq!(member.peer(LinkId(2)).sender_of(9000), None);

    member.on_voter_state(LinkId(2), 9005, state);
    member.classify(LinkId(2), true, Level::OURS);

    assert_eq!([9004, 9005].map(|number| member.peer(LinkId(2)).sender_of(number)), [None, Some(Slot(2))]);
}

#[test]
fn a_link_loses_its_seat_when_the_roster_does() {
    let mut member = Cluster::member(1, 3);
    member.ledger.roster.taken.set(Slot(2), false);

    member.classify(LinkId(2), true, Level::OURS);

    assert_eq!(member.peer(LinkId(2)).slot, None);
}

#[test]
fn a_stranger_that_the_roster_does_not_seat_is_sent_no_more_of_the_state() {
    let mut host = Cluster::member(0, 3);
    host.bind(LinkId(5), Some(id(5)));
    [1, 5].into_iter().for_each(|link| _ = host.offer_snapshot(LinkId(link)));

    [1, 5].into_iter().for_each(|link| host.classify(LinkId(link), true, Level::OURS));

    assert_eq!([1, 5].map(|link| host.peer(LinkId(link)).is_taking_seat()), [true, false]);
}

#[test]
fn writes_resolve_one_by_one_each_with_its_own_outcome() {
    let mut cluster = Cluster::of(3, Rules::DEFAULT);
    let set = Op::Set { key: "a", value: Some(b"1"), condition: Condition::Absent };
    [(); 2].into_iter().for_each(|()| _ = cluster.at(1).propose(&set).unwrap());
    cluster.run(100);
    cluster.deaf.push(0);
    cluster.at(1).propose(&set).unwrap();
    cluster.set(0, "b", b"1");
    cluster.run(100);
    let member = cluster.at(1);
    assert_eq!(member.unresolved(), 1);

    member.leave(&mut Steps::default());

    let mut read = || member.unread().map(|(_, outcome, _)| outcome).inspect(|_| member.mark_read());
    assert_eq!([read(), read(), read()], [Outcome::Confirmed, Outcome::Conflict, Outcome::Lost].map(Some));
}

#[test]
fn a_member_that_leaves_keeps_its_id_and_what_peers_have_yet_to_hear_withdrawn() {
    let mut member = Cluster::member(1, 3);
    assert_eq!(member.unseat(LeaveReason::Kicked), LeaveReason::Kicked);
    assert!(member.is_member() && !member.is_seated() && !member.roster_version().0);

    member.leave(&mut Steps::default());

    assert!(!member.is_member() && member.own_state().is_some());
    assert_eq!((member.own.id, member.peer(LinkId(0)).id), (id(1), None));
}

#[test]
fn nobody_is_dropped_for_two_seconds_after_a_majority_comes_back() {
    let mut host = Cluster::member(0, 3);
    isolate(&mut host);
    host.cause_to_fork(&outlook(at(0)));

    host.count([slots(0..2), slots(0..2), SlotSet::EMPTY]);
    host.cause_to_fork(&outlook(at(100)));

    assert_eq!(host.grace_until(), at(2100));
}

#[test]
fn an_entity_is_proposed_again_only_if_its_data_fits() {
    let mut cluster = Cluster::of(1, Rules::DEFAULT);
    let (entity, tenure, tuning) = (EntityId::new(0, 1), Tenure::Owner, Tuning::DEFAULT);
    cluster.at(0).propose(&Op::Spawn { entity, tenure, tuning, data: b"abc" }).unwrap();
    cluster.run(50);
    let host: &mut Consensus<'_> = cluster.at(0);

    assert_eq!(
        [host.propose_again(0, 2), host.propose_again(1, 3), host.propose_again(0, 3)],
        [false, false, true]
    );
    assert_eq!(host.unresolved(), 1);
}
