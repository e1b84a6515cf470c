//! Appends that have overtaken an earlier one.

use super::cluster::{Cluster, id};
use super::snapshot::{Server, buffer, fetching};
use super::*;
use crate::base::SessionTime;
use crate::consensus::snapshot::{Snapshot, SnapshotId};
use crate::ledger::Rules;
use crate::link::{LinkId, Rtt};
use crate::route::PacketContext;
use crate::wire::Level;

/// The frames that are offered, of which those that start with `taken` are then forgotten.
fn offered(snapshot: &mut Snapshot<'_>, source: PeerId, taken: u8) -> Vec<Vec<u8>> {
    let mut frames = Vec::new();
    let took = snapshot.retry_early(source, &mut |body| {
        frames.push(body.to_vec());
        body[0] == taken
    });
    assert_eq!(took, frames.iter().any(|body| body[0] == taken));
    frames
}

#[test]
fn frames_are_kept_until_they_are_taken_and_only_for_the_latest_source() {
    let (snapshot, frames) = (&mut buffer(), [&[1][..], &[2; 200], &[3, 3]]);
    frames.iter().for_each(|body| snapshot.keep_early(HOST, body));

    assert!(offered(snapshot, id(2), 1).is_empty());
    assert_eq!(offered(snapshot, HOST, 2), frames);
    assert_eq!(offered(snapshot, HOST, 0), [frames[0], frames[2]]);
    snapshot.keep_early(id(2), &[4]);
    assert_eq!([HOST, id(2)].map(|source| offered(snapshot, source, 0).len()), [0, 1]);
}

#[test]
fn only_as_many_are_kept_as_fit_the_buffer_and_can_be_looked_through() {
    for (mut snapshot, kept) in [(buffer(), 17), (Snapshot::new(&mut Arena::Heap, 2500), 2)] {
        (0..100).for_each(|_| snapshot.keep_early(HOST, &[1; 1000]));
        assert_eq!(offered(&mut snapshot, HOST, 0), std::vec![[1; 1000]; kept]);
    }
}

#[test]
fn they_never_take_the_buffer_from_a_transfer() {
    let (mut server, mut client) = (Server::of(1000, Level::TWO), fetching(SnapshotId::default()));
    let pieces = server.answer(0, None);

    for snapshot in [&mut server.snapshot, &mut client] {
        snapshot.keep_early(HOST, &[1; 100]);
        assert!(offered(snapshot, HOST, 0).is_empty());
    }
    assert_eq!((server.answer(0, None), client.source()), (pieces, Some(HOST)));
}

#[test]
fn they_count_for_nothing_until_the_gap_is_filled_and_then_all_at_once() {
    let (mut cluster, rtt) = (Cluster::of(2, Rules::DEFAULT), &Rtt::new(Span::millis(20)));
    let (now, address, level) = (cluster.now, None, Level::TWO);
    let cx = |peer: u16| PacketContext {
        now,
        link: LinkId(peer),
        peer: id(peer.into()),
        address,
        responsive: true,
        level,
        rtt,
    };
    let [first, second, third] = ["a", "b", "c"].map(|key| {
        cluster.set(0, key, b"1");
        let host = &mut cluster.nodes[0].consensus;
        host.append_own(SessionTime::ZERO);
        wrote(true, |packet| host.write_log(&cx(1), SessionTime::ZERO, packet)).body.unwrap()
    });
    let member = &mut cluster.nodes[1].consensus;
    let before = member.log.end();

    let gained = [third, second, first].map(|body| {
        member.on_append(&cx(0), false, &body).unwrap();
        member.log.end().0 - before.0
    });

    assert_eq!(gained, [0, 0, 3]);
}
