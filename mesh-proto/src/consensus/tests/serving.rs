//! When a peer loses the copy that it is being sent, and how much of one goes in a packet.

use super::cluster::{Cluster, admission, hear, id};
use super::frames::{settled, write};
use super::snapshot::{Frame, Server, arrived, ask, fetching, take};
use super::*;
use crate::base::SessionTime;
use crate::base::tests::written;
use crate::consensus::snapshot::{Need, SnapshotChunk, SnapshotId};
use crate::consensus::{Role, VoterState};
use crate::ledger::{LeaveReason, Rules};
use crate::link::LinkId;
use crate::wire::Level;

fn parse((kind, body): &Frame) -> (SnapshotChunk, &[u8]) {
    SnapshotChunk::parse(*kind, body).unwrap()
}

#[test]
fn a_peer_that_has_been_silent_for_three_seconds_is_sent_no_more_until_it_asks_again() {
    let mut server = Server::of(1000, Level::TWO);
    let mut request = server.request(0, None);

    let is_wanted = [2999, 3000].map(|millis| {
        server.snapshot.release(at(millis), server.id.branch, &mut [(&mut request, false)].into_iter());
        request.is_wanted()
    });

    assert_eq!(is_wanted, [true, false]);
}

#[test]
fn a_copy_from_before_a_peers_admission_is_replaced_unless_the_peer_has_asked_for_it() {
    let is_replaced = |has_asked: bool, admitted: fn(u64) -> u64| {
        let mut server = Server::of(1000, Level::TWO);
        let fetch = has_asked.then(|| ask(&mut fetching(SnapshotId::default()), 0).unwrap());
        let mut request = server.request(0, fetch);
        server.snapshot.withdraw_stale(&mut request, Index::ZERO, Index(admitted(server.id.index.0)));
        request.is_waiting()
    };

    assert!(is_replaced(false, |copied| copied + 1));
    assert!(!is_replaced(true, |copied| copied + 1));
    assert!(!is_replaced(false, |copied| copied));
    assert!(!is_replaced(false, |copied| copied - 1));
}

#[test]
fn a_new_member_is_sent_a_copy_that_seats_it_although_an_older_one_is_being_served() {
    let mut cluster = Cluster::of(3, Rules::DEFAULT);
    cluster.deaf.push(1);
    cluster.at(0).offer_snapshot(LinkId(1));
    cluster.run(10);
    assert!(cluster.at(0).admitter(true).1(&admission(3)));
    cluster.run(50);

    let (now, host) = (cluster.now, cluster.at(0));
    host.bind(LinkId(3), Some(id(3)));
    host.classify(LinkId(3), true, Level::OURS);
    host.offer_snapshot(LinkId(3));
    host.update_snapshots(now, None, |_| true);

    assert_eq!(parse(&write(host, 0, 3).0[0]).0.attempt, Some(1));
}

#[test]
fn a_joiner_that_has_left_is_not_sent_a_copy_in_which_it_is_still_seated() {
    let mut cluster = Cluster::of(4, Rules::DEFAULT);
    cluster.deaf.push(1);
    cluster.at(0).offer_snapshot(LinkId(1));
    cluster.run(10);
    cluster.at(0).remove(Slot(3), LeaveReason::Left, SessionTime::ZERO);
    cluster.run(50);

    let (now, host) = (cluster.now, cluster.at(0));
    let left = host.ledger().roster.departure(id(3)).unwrap().at;
    host.offer_snapshot(LinkId(3));
    host.update_snapshots(now, None, |_| true);

    let frames = write(host, 0, 3).0;
    assert!(parse(frames.last().unwrap()).0.id.index >= left);
}

#[test]
fn a_peer_whose_copy_is_gone_is_sent_the_present_state_while_a_new_one_shares_what_is_being_served() {
    let (mut server, mut client) = (Server::of(1000, Level::TWO), fetching(SnapshotId::default()));
    take(&mut client, 0, HOST, &server.answer(0, None)[0]);
    server.snapshot.clear();
    server.set(0, 300);
    let served = parse(&server.answer(0, None)[0]).0.id;
    server.set(0, 300);

    let fetches = [ask(&mut fetching(SnapshotId::default()), 200), ask(&mut client, 200)];
    let sent = fetches.map(|fetch| parse(&server.answer(200, Some(fetch.unwrap()))[0]).0.id);

    assert_eq!(sent, [served, server.id]);
}

#[test]
fn a_transfer_gives_way_to_a_candidate_that_waits_for_a_copy_and_to_nobody_else() {
    let goes_on = |role| {
        let mut member = settled(1);
        member.offer_snapshot(LinkId(0));
        member.update_snapshots(at(0), None, |_| true);
        hear(&mut member, (2, 9000), |it| Some(VoterState { role, ..it }));
        member.offer_snapshot(LinkId(2));
        member.update_snapshots(at(0), None, |_| true);
        member.peer(LinkId(0)).is_being_seated()
    };

    assert_eq!([Role::Follower, Role::Candidate].map(goes_on), [true, false]);
}

#[test]
fn a_packet_with_room_to_spare_repeats_no_block_that_has_arrived() {
    let (mut server, mut client) = (Server::of(1000, Level::ONE), fetching(SnapshotId::default()));
    let pieces = server.answer(0, None);
    [0, 3].into_iter().for_each(|block| take(&mut client, 0, HOST, &pieces[block]));

    let mut request = server.request(200, ask(&mut client, 200));
    let frames = written(1100, 0, |packet| server.write(&mut request, packet));

    assert_eq!(parse(&frames[0]).1, &server.state()[128..3 * 128]);
}

#[test]
fn long_packets_carry_a_state_of_forty_kilobytes_without_a_round_trip() {
    let (mut server, mut client) = (Server::of(40_000, Level::TWO), fetching(SnapshotId::default()));
    let mut request = server.request(0, None);

    while request.is_wanted() {
        take(&mut client, 0, HOST, &written(1150, 0, |packet| server.write(&mut request, packet))[0]);
    }

    assert_eq!(arrived(&client), Some((server.id, server.state())));
}

#[test]
fn a_joiner_that_asks_for_its_seat_twice_with_no_fetch_between_is_sent_the_window_again() {
    let mut server = Server::of(100, Level::TWO);
    let mut client = fetching(SnapshotId::default());
    let mut request = server.request(0, Some(ask(&mut client, 0).unwrap()));
    written(1200, 0, |packet| {
        packet.budget = true;
        server.write(&mut request, packet)
    });

    let is_wanted = [(); 2].map(|()| {
        request.offer(Need::Seated);
        request.is_wanted()
    });

    assert_eq!(is_wanted, [false, true]);
}
