//! What a host may append and commit.

use super::cluster::{Cluster, Steps, admission, id};
use super::forks::isolate;
use super::{Proposals, epoch};
use crate::base::{SessionTime, Slot, SlotSet};
use crate::consensus::Consensus;
use crate::consensus::leader::Room;
use crate::ledger::{Entry, Index, LeaveReason, Op, Rules};
use crate::link::LinkId;
use crate::membership::tests::{bytes, slots};
use crate::wire::Level;

const NOW: SessionTime = SessionTime::ZERO;

fn commit(host: &mut Consensus<'_>) -> bool {
    host.commit(&mut Steps::default()).unwrap()
}

#[test]
fn a_joiner_is_pointed_to_a_host_that_is_present_and_only_one_with_a_majority_admits() {
    let status = |member: &Consensus<'_>| (member.host_status().is_established, member.host_status().host);
    let (mut host, mut member) = (Cluster::member(0, 3), Cluster::member(1, 3));
    assert_eq!([status(&host), status(&member)], [(true, None), (false, Some(Slot(0)))]);
    assert_eq!((member.host(), member.responsive()), (Some(id(0)), slots(0..3)));

    [&mut host, &mut member].into_iter().for_each(isolate);

    assert_eq!([status(&host), status(&member)], [(false, None); 2]);
}

#[test]
fn a_new_host_is_not_established_until_its_first_entry_is_applied() {
    let mut host = Cluster::member(0, 1);
    host.leader.begin(host.election.term, 1024, Index::MAX);
    assert!(!host.is_established());

    assert!(commit(&mut host) && host.is_established());
    assert!(!commit(&mut host));
}

#[test]
fn a_host_appends_all_of_its_own_writes_at_once_but_none_without_a_majority() {
    for (is_isolated, appended) in [(false, 2), (true, 0)] {
        let mut host = Cluster::member(0, 3);
        if is_isolated {
            isolate(&mut host);
        }
        [true, false].into_iter().for_each(|closed| _ = host.propose(&Op::Close(closed)).unwrap());

        host.append_own(NOW);

        assert_eq!((host.unapplied().count(), host.unresolved()), (appended, 2));
    }
}

#[test]
fn a_proposal_that_was_made_to_another_host_is_not_appended() {
    let mut host = Cluster::member(0, 3);
    let admitted = host.peer(LinkId(1)).state.unwrap().admitted;

    let appended = [epoch(1), host.epoch()].map(|epoch| {
        let frame = bytes(&(Proposals { epoch, admitted, after: 0 }, &bytes(&Op::Close(true))[..]));
        host.on_proposals(LinkId(1), NOW, &frame).unwrap();
        host.unapplied().count()
    });

    assert_eq!(appended, [0, 1]);
}

#[test]
fn committing_stops_after_a_change_of_roster_and_not_after_a_write() {
    let mut host = Cluster::member(0, 1);
    host.count([slots(0..1), slots(0..1), SlotSet::EMPTY]);
    [true, false].into_iter().for_each(|closed| _ = host.propose(&Op::Close(closed)).unwrap());
    host.append_own(NOW);
    host.leader.append(&mut host.log, &Entry::Admit(admission(1)), Room::RosterChange).unwrap();
    let before = host.roster_version();

    let changed = [2, 3, 4].map(|index| {
        host.log.committed = Index(index);
        host.apply_committed(&mut Steps::default())
    });

    assert_eq!(changed, [Ok(false), Ok(false), Ok(true)]);
    assert_eq!((host.roster_version(), host.applied()), ((true, before.1, Index(4)), Index(4)));
}

#[test]
fn a_removal_that_lets_fewer_decide_waits_until_a_majority_has_applied_the_last_change() {
    for (members, appended) in [(3, 1), (4, 0)] {
        let mut host = Cluster::member(0, members);
        host.ledger.config.roster_at = host.log.end().next();

        host.remove(Slot(1), LeaveReason::Left, NOW);

        assert_eq!(host.unapplied().count(), appended);
    }
}

#[test]
fn one_of_two_is_excused_by_the_host_that_appended_a_third_and_not_by_its_successor() {
    let mut cluster = Cluster::of(2, Rules::DEFAULT);
    cluster.deaf.push(0);
    assert!(!cluster.at(0).quorum.has_pending_change());
    assert!(cluster.at(0).admitter(true).1(&admission(2)));
    cluster.run(50);

    let decides = [0, 1].map(|number| {
        let (member, me) = (cluster.at(number), slots([number as u8]));
        member.count([me, me, slots(0..2).minus(me)]);
        assert!(member.quorum.has_pending_change());
        assert_eq!(member.changing_seats(), [slots([2]), SlotSet::EMPTY]);
        member.has_quorum()
    });

    assert_eq!(decides, [true, false]);
}

#[test]
fn a_session_of_level_two_takes_every_member_for_one_of_level_two() {
    let mut cluster = Cluster::at_levels([Level::TWO, Level::TWO, Level::UNKNOWN].into(), Rules::DEFAULT);
    cluster.at(0).ledger.config.rules.branch_after = Some(core::time::Duration::from_secs(1));
    cluster.deaf.push(2);

    cluster.set(0, "a", b"1");
    cluster.run(100);

    assert!(cluster.values("a")[0].is_some());
}
