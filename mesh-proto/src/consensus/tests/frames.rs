//! What one member hears from a peer, and owes it.

use std::vec::Vec;

use super::cluster::{Cluster, LIMITS, Steps, hear, id};
use super::forks::isolate;
use super::{Progress, Proposals, at};
use crate::base::tests::written;
use crate::base::{Instant, SessionTime, Slot, Span};
use crate::consensus::snapshot::{Need, SnapshotId};
use crate::consensus::{Consensus, Intent, Role, SnapshotChunk, VoterState};
use crate::ledger::{BranchId, Index, LeaveReason, Op, Rules};
use crate::link::{AckReport, Delivery, LinkId};
use crate::membership::tests::{bytes, cx};
use crate::route::PacketContext;
use crate::wire::{Kind, Level, Packet};

/// A Fetch from a peer that has nothing.
const FETCH: &[u8] = &[0, 0, 0];
/// Acknowledges any of the last 64 packets before the one with this number.
fn acked(newest: u16) -> AckReport {
    AckReport { newest, acked: u64::MAX, lost: 0 }
}

pub fn on_link<T>(millis: u64, peer: u8, act: impl FnOnce(&PacketContext<'_>) -> T) -> T {
    cx(at(millis), peer, |cx| act(&PacketContext { link: LinkId(peer.into()), ..*cx }))
}

/// A member whose every frame has been acknowledged.
pub fn settled(number: usize) -> Consensus<'static> {
    let mut member = Cluster::member(number, 3);
    member.peers.iter_mut().for_each(|peer| peer.our_state = Delivery::Acked);
    (member.receiver.delivery, member.own.repeat_until) = (Delivery::Acked, Instant::ZERO);
    member
}

/// What a member writes to a peer, and when it asks to write again.
pub fn write(member: &mut Consensus<'_>, millis: u64, peer: u8) -> (Vec<(Kind, Vec<u8>)>, bool, Instant) {
    let (mut leaving, mut deadline) = (false, Instant::NEVER);
    let frames = written(1100, 9000, |packet: &mut Packet<'_>| {
        on_link(millis, peer, |cx| member.write_log(cx, SessionTime::ZERO, packet));
        (leaving, deadline) = (packet.leaving, packet.deadline);
    });
    (frames, leaving, deadline)
}

fn kinds(member: &mut Consensus<'_>, millis: u64, peer: u8) -> Vec<Kind> {
    write(member, millis, peer).0.into_iter().map(|(kind, _)| kind).collect()
}

#[test]
fn a_new_connection_voids_what_was_said_and_keeps_who_the_peer_is() {
    let mut member = settled(1);

    member.on_connection(LinkId(2));
    let peer = *member.peer(LinkId(2));
    assert_eq!(
        (peer.id, peer.slot, peer.level(), peer.state),
        (Some(id(2)), Some(Slot(2)), Level::OURS, None)
    );
    assert_eq!([2, 0].map(|link| member.is_unacked(LinkId(link))), [true, false]);

    member.on_connection(LinkId(0));
    assert_eq!(kinds(&mut member, 0, 0), [Kind::PROGRESS]);
}

#[test]
fn our_state_and_our_progress_are_owed_until_that_peer_acknowledges_them() {
    let mut member = settled(1);
    member.on_connection(LinkId(0));
    written(100, 9000, |packet| on_link(0, 0, |cx| member.write_voter_state(cx, |_| true, packet)));
    write(&mut member, 0, 0);

    member.on_acks(LinkId(2), &acked(9000));
    assert!(member.is_unacked(LinkId(2)));
    member.on_acks(LinkId(0), &acked(9000));
    assert!(!member.is_unacked(LinkId(0)));
}

#[test]
fn an_absence_is_passed_on_when_it_is_new_and_its_end_always() {
    let mut host = settled(0);

    let told = [5, 5, 6, 0, 0]
        .map(|away_secs| hear(&mut host, (1, 9000), |it| Some(VoterState { away_secs, ..it })));

    assert_eq!(told, [Some(5), None, Some(6), Some(0), Some(0)]);
}

#[test]
fn what_a_peer_held_in_an_earlier_seating_is_no_vote_in_whichever_order_its_packets_come() {
    // The packets of its progress and of its new seating, in the order of arrival; and whether it counts.
    for (progress_first, progress, counts) in [(true, 8999, false), (true, 9000, true), (false, 8999, false)]
    {
        let mut host = settled(0);
        let report = bytes(&(host.epoch(), Index(50), Index(1)));
        let reports = |host: &mut Consensus<'_>| on_link(0, 1, |cx| host.on_progress(cx, progress, &report));
        progress_first.then(|| reports(&mut host));
        hear(&mut host, (1, 9000), |it| Some(VoterState { admitted: Index(60), ..it }));
        (!progress_first).then(|| reports(&mut host));

        let Progress { matched, .. } = host.peer(LinkId(1)).sender.progress(host.epoch()).unwrap();
        assert_eq!(matched, Index(if counts { 50 } else { 1 }));
    }
}

#[test]
fn a_transfer_ends_when_its_peer_names_a_new_seating_in_our_branch() {
    let ours = settled(0).branch();
    for (branch, admitted, goes_on) in [(ours, 0, true), (BranchId([2; 4]), 60, true), (ours, 60, false)] {
        let mut host = settled(0);
        assert!(!host.peer(LinkId(1)).is_being_seated() && host.offer_snapshot(LinkId(1)));

        hear(&mut host, (1, 9000), |it| {
            Some(VoterState { branch, admitted: it.admitted.max(Index(admitted)), ..it })
        });

        let peer = host.peer(LinkId(1));
        assert_eq!([peer.is_taking_seat(), peer.is_being_seated()], [goes_on; 2]);
    }
}

#[test]
fn the_state_is_sent_to_whoever_has_a_seat_and_asks_and_to_no_stranger() {
    let mut host = settled(0);
    hear(&mut host, (2, 9000), |_| None);
    host.bind(LinkId(5), Some(id(5)));
    host.classify(LinkId(5), true, Level::OURS);

    let sent = [1, 2, 5].map(|peer| {
        on_link(0, peer, |cx| host.on_fetch(cx, FETCH)).unwrap();
        host.update_snapshots(at(0), None, |_| true);
        kinds(&mut host, 0, peer).contains(&Kind::STREAM)
    });

    assert_eq!(sent, [true, true, false]);
    let peer = host.peer(LinkId(1));
    assert!(peer.is_taking_seat() && !peer.is_being_seated(), "all of it has been sent");
    assert_eq!(on_link(0, 1, |cx| host.on_fetch(cx, &[])), None);
}

#[test]
fn a_held_seats_former_occupant_goes_on_fetching_as_a_joiner() {
    let mut host = settled(0);
    hear(&mut host, (2, 9000), |_| None);
    host.peers[2].snapshot.offer(Need::BeforeAdmission);

    on_link(0, 2, |cx| host.on_fetch(cx, FETCH)).unwrap();

    assert_eq!(host.peer(LinkId(2)).snapshot.need(), Need::BeforeAdmission);
}

#[test]
fn an_offer_waits_while_we_have_no_seat_or_the_peer_is_silent() {
    for (has_seat, responsive) in [(true, true), (true, false), (false, true)] {
        let mut host = settled(0);
        host.offer_snapshot(LinkId(1));
        host.classify(LinkId(1), responsive, Level::OURS);
        (!has_seat).then(|| host.unseat(LeaveReason::Dropped));

        host.update_snapshots(at(0), None, |_| true);

        assert_eq!(host.offer_snapshot(LinkId(1)), has_seat && responsive);
    }
}

#[test]
fn a_member_behind_the_kept_log_fetches_unless_it_is_merging_and_stops_when_its_source_does() {
    let mut member = settled(1);
    let mut append = |merging, after: u64| {
        let frame = bytes(&(member.epoch(), Index(after), Index(50), true));
        on_link(0, 0, |cx| member.on_append(cx, merging, &frame)).unwrap();
        member.snapshot_source()
    };
    assert_eq!([append(false, 3), append(true, 50), append(false, 50)], [None, None, Some(id(0))]);

    let sources = [(None, true), (None, false), (Some(id(2)), true)].map(|(contact, responsive)| {
        let mut member = member.clone();
        member.update_snapshots(at(0), contact, |_| responsive);
        member.snapshot_source()
    });

    assert_eq!(sources, [Some(id(0)), None, None]);
    member.drop_snapshot();
    assert_eq!(member.snapshot_source(), None);
}

/// The second of three, which has just fetched a state that has one write more than its own.
fn with_snapshot_arrived() -> Consensus<'static> {
    let mut cluster = Cluster::of(3, Rules::DEFAULT);
    cluster.deaf.push(1);
    cluster.set(0, "a", b"1");
    cluster.run(100);
    cluster.at(0).offer_snapshot(LinkId(1));
    cluster.at(0).update_snapshots(at(0), None, |_| true);
    let frames = write(cluster.at(0), 0, 1).0;
    let (_, body) = frames.iter().find(|(kind, _)| *kind == Kind::STREAM).unwrap();
    let ((chunk, blocks), mut member) =
        (SnapshotChunk::parse(Kind::STREAM, body).unwrap(), cluster.at(1).clone());
    member.snapshot.fetch(id(0), SnapshotId::default(), at(0));
    on_link(0, 0, |cx| member.on_chunk(cx, false, &chunk, blocks)).unwrap();
    member
}

#[test]
fn a_snapshot_is_loaded_only_by_the_seating_that_it_names_and_only_if_it_is_ahead() {
    let loads = |change: fn(&mut Consensus<'_>)| {
        let mut member = with_snapshot_arrived();
        change(&mut member);
        assert_eq!(member.take_snapshot(None, &mut Steps::default()), None);
        member.ledger().values.get(b"a").is_some()
    };

    assert!(loads(|_| {}));
    assert!(!loads(|member| _ = member.unseat(LeaveReason::Dropped)));
    assert!(!loads(|member| member.own.admitted = Index(1)));
    assert!(!loads(|member| member.log.applied = member.log.applied.next()));
    assert_eq!(with_snapshot_arrived().take_snapshot(Some(1), &mut Steps::default()), Some(LIMITS.fitted()));
}

#[test]
fn a_joiner_gives_the_rest_of_a_first_window_time_to_arrive_before_it_asks() {
    let head = bytes(&(BranchId::default(), Index(0), Some(1u32), SessionTime::ZERO, 500u32, 0u32));
    let ((chunk, blocks), mut joiner) = (SnapshotChunk::parse(Kind::SNAPSHOT, &head).unwrap(), settled(1));

    on_link(0, 2, |cx| joiner.on_chunk(cx, true, &chunk, blocks)).unwrap();

    assert_eq!([kinds(&mut joiner, 54, 2), kinds(&mut joiner, 55, 2)], [&[][..], &[Kind::FETCH]]);
}

#[test]
fn only_a_follower_reports_a_member_cut_off() {
    let reported = [0, 1].map(|number| {
        let mut member = settled(number);
        member.announce((Intent::Stay, 0), Some(Slot(2)), at(0));
        member.own_state().unwrap().cut_off
    });

    assert_eq!(reported, [None, Some(Slot(2))]);
}

#[test]
fn two_followers_have_nothing_to_say_to_each_other_until_something_changes() {
    let may_write = |change: fn(&mut Consensus<'_>)| {
        let mut member = settled(1);
        change(&mut member);
        member.may_write_to(LinkId(2))
    };

    assert!(!may_write(|_| {}) && settled(1).may_write_to(LinkId(0)));
    assert!(may_write(|member| member.election.role = Role::Hostless));
    assert!(may_write(
        |member| _ = hear(member, (2, 9000), |it| Some(VoterState { role: Role::Hostless, ..it }))
    ));
    assert!(may_write(|member| member.snapshot.fetch(id(2), SnapshotId::default(), at(0))));
    assert!(may_write(|member| member.announce((Intent::Leave, 0), None, at(0))));
    assert!(may_write(|member| _ = member.offer_snapshot(LinkId(2))));
}

#[test]
fn a_new_state_is_repeated_every_30_ms_until_it_is_acknowledged_or_old() {
    let mut member = settled(1);
    member.announce((Intent::Leave, 0), None, at(500));
    written(100, 9000, |packet| on_link(0, 2, |cx| member.write_voter_state(cx, |_| true, packet)));
    let mut repeat = |millis| {
        let (_, leaving, deadline) = write(&mut member, millis, 2);
        (leaving, deadline)
    };

    assert_eq!([repeat(29), repeat(40)], [(false, at(30)), (true, at(70))]);
    assert_eq!([repeat(500), repeat(501)], [(false, Instant::NEVER); 2]);
    member.on_acks(LinkId(2), &acked(9000));
    assert!(!write(&mut member, 40, 2).1);
}

#[test]
fn a_host_sends_entries_only_to_its_own_branch() {
    let mut host = settled(0);
    host.propose(&Op::Close(true)).unwrap();
    host.append_own(SessionTime::ZERO);

    hear(&mut host, (2, 9000), |_| None);

    assert_eq!([kinds(&mut host, 0, 1), kinds(&mut host, 0, 2)], [&[Kind::APPEND][..], &[]]);
}

#[test]
fn a_member_proposes_a_quarter_of_the_log_at_once_and_nothing_without_a_majority() {
    let mut member = settled(1);
    (0..30).for_each(|_| _ = member.propose(&Op::Close(true)).unwrap());
    let mut stranded = member.clone();
    isolate(&mut stranded);
    stranded.quorum.lost_at = Some(at(0));

    let (frames, _, deadline) = write(&mut member, 0, 0);

    assert_eq!(Proposals::parse(&frames[0].1).unwrap().1.count(), 1024 / 4 / 18);
    assert_eq!(deadline, at(0) + Span::millis(55) * 3);
    assert_eq!(kinds(&mut stranded, 0, 0), []);
}

#[test]
fn our_state_is_news_to_a_peer_until_it_has_been_sent() {
    let mut member = settled(1);
    member.on_connection(LinkId(2));
    assert_eq!([2, 0].map(|link| member.has_news_for(LinkId(link))), [true, false]);

    written(100, 9000, |packet| on_link(0, 2, |cx| member.write_voter_state(cx, |_| true, packet)));

    assert!(!member.has_news_for(LinkId(2)) && member.is_unacked(LinkId(2)));
}
