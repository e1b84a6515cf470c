//! Which copy each peer is served and for how long, and how a joiner gathers deltas.

use std::vec;

use super::snapshot::*;
use super::*;
use crate::base::SessionTime;
use crate::consensus::snapshot::*;
use crate::ledger::Image;
use crate::wire::{Level, encode};

impl Server {
    fn release(&mut self, millis: u64, requests: &mut [SnapshotRequest], responsive: bool) {
        let requests = &mut requests.iter_mut().map(|request| (request, responsive));
        self.snapshot.release(at(millis), self.id.branch, requests);
    }

    /// The state that a request is being sent.
    fn sends(&self, mut request: SnapshotRequest) -> Option<Index> {
        let body = wrote(true, |packet| self.write(&mut request, packet)).body?;
        Some(SnapshotChunk::parse(Kind::STREAM, &body)?.0.id.index)
    }

    /// Answers a client until it has a whole copy, and returns how many packets that took.
    fn serve(&mut self, client: &mut Snapshot<'_>) -> usize {
        let mut packets = 0;
        for _ in 0..20 {
            if client.arrived().is_some() {
                self.snapshot.clear();
                return packets;
            }
            let pieces = self.answer(0, ask(&mut client.clone(), 1000));
            pieces.iter().for_each(|chunk| take(client, 0, HOST, chunk));
            packets += pieces.len();
        }
        panic!("it never arrived");
    }

    /// A new request that must reach the present state.
    fn current(&mut self) -> SnapshotRequest {
        let mut request = SnapshotRequest::default();
        request.offer(Need::Seated);
        self.prepare(at(0), &mut request, self.id.index);
        request
    }

    /// The state that an image gives a member whose ledger is ours.
    fn loaded(&self, image: Image<'_>) -> Vec<u8> {
        let mut ledger = self.ledger.clone();
        ledger.preview(image, HOST).and_then(|_| ledger.load(image)).unwrap();
        saved(&ledger)
    }
}

#[test]
fn a_member_is_sent_only_what_has_changed_since_it_fell_behind() {
    let (member, mut server) = (Server::of(20_000, Level::TWO), Server::of(20_000, Level::TWO));
    server.set(3, 200);
    let client = &mut fetching(member.id);

    assert!(server.serve(client) <= 3);

    let (id, image) = client.arrived().unwrap();
    assert_eq!((id, image.is_delta, member.loaded(image)), (server.id, true, server.state()));
}

#[test]
fn a_state_of_another_branch_is_no_base_for_a_delta() {
    let mut server = Server::of(1000, Level::TWO);
    let client = &mut fetching(SnapshotId { branch: BranchId([2; 4]), index: Index(2) });

    server.serve(client);

    assert_eq!(arrived(client), Some((server.id, server.state())));
}

#[test]
fn a_joiner_gathers_deltas_after_its_first_copy() {
    let (mut server, client) = (Server::of(20_000, Level::TWO), &mut fetching(SnapshotId::default()));
    assert!(server.serve(client) > 150);

    for key in [1, 2] {
        client.gather();
        server.set(key, 200);
        assert!(client.arrived().is_none() && server.serve(client) <= 3);
    }

    let (id, image) = client.arrived().unwrap();
    assert_eq!((id, image.is_delta), (server.id, false));
    assert_eq!(Server::of(1, Level::TWO).loaded(image), server.state());
}

#[test]
fn a_joiner_is_close_behind_once_it_lacks_little_or_has_tried_five_times() {
    let (mut server, client) =
        (Server::of(20_000, Level::TWO), &mut Snapshot::new(&mut Arena::Heap, 200_000));
    client.fetch(HOST, SnapshotId::default(), at(0));
    assert!(!SnapshotRequest::default().is_close_behind(&server.ledger));

    let rounds = [(); 5].map(|()| {
        server.serve(client);
        client.gather();
        let request = server.request(0, ask(&mut client.clone(), 1000));
        assert!(request.is_close_behind(&server.ledger) && !request.is_wanted());
        (0..30).for_each(|key| server.set(key, 600));
        request.is_close_behind(&server.ledger)
    });

    assert_eq!(rounds, [false, false, false, false, true]);
}

#[test]
fn a_joiner_with_no_room_for_the_next_delta_starts_afresh_and_is_not_kept_waiting() {
    let (mut server, client) = (Server::of(20_000, Level::TWO), &mut Snapshot::new(&mut Arena::Heap, 20_100));
    client.fetch(HOST, SnapshotId::default(), at(0));
    server.serve(client);
    client.gather();
    (0..30).for_each(|key| server.set(key, 600));

    let delta = server.answer(0, ask(&mut client.clone(), 1000));
    take(client, 0, HOST, &delta[0]);

    assert!(server.request(0, ask(&mut client.clone(), 1000)).is_close_behind(&server.ledger));
    server.snapshot.clear();
    server.serve(client);
    assert_eq!(arrived(client), Some((server.id, server.state())));
}

#[test]
fn two_copies_are_served_at_once_and_a_third_waits_for_either() {
    for done in [0, 1] {
        let mut server = Server::of(1000, Level::TWO);
        let mut states = vec![];
        let mut requests = [(); 3].map(|()| {
            server.set(0, 128);
            states.push(Some(server.id.index));
            server.current()
        });
        assert_eq!(requests.map(|it| server.sends(it)), [states[0], states[1], None]);
        let other = server.pieces(&mut { requests[1 - done] });

        requests[done] = SnapshotRequest::default();
        server.release(0, &mut requests, true);
        server.prepare(at(0), &mut requests[2], server.id.index);

        assert_eq!(server.sends(requests[2]), states[2]);
        assert_eq!(server.pieces(&mut requests[1 - done]), other);
    }
}

#[test]
fn a_copy_lapses_after_three_seconds_unless_a_responsive_peer_is_still_being_sent_it() {
    let is_kept = |millis, responsive, is_sent| {
        let mut server = Server::of(1000, Level::TWO);
        let (mut requests, frozen) = ([server.current()], server.id.index);
        if is_sent {
            server.pieces(&mut requests[0]);
        }
        server.set(0, 128);
        server.release(millis, &mut requests, responsive);
        let next = server.request(millis, None);
        server.sends(next) == Some(frozen)
    };

    assert_eq!([is_kept(2999, true, true), is_kept(3000, true, true)], [true, false]);
    assert_eq!([is_kept(9000, true, false), is_kept(3000, false, false)], [true, false]);
}

#[test]
fn a_client_whose_copy_has_lapsed_is_given_the_present_state() {
    let (mut server, client) = (Server::of(1000, Level::TWO), &mut fetching(SnapshotId::default()));
    take(client, 0, HOST, &server.answer(0, None)[0]);
    server.release(3000, &mut [], true);
    server.set(0, 128);

    server.serve(client);

    assert_eq!(arrived(client), Some((server.id, server.state())));
}

#[test]
fn a_request_ends_once_its_peer_has_committed_the_whole_copy() {
    let mut server = Server::of(1000, Level::TWO);
    let mut request = server.request(0, ask(&mut fetching(SnapshotId::default()), 0));

    let needs = [Index(server.id.index.0 - 1), server.id.index].map(|committed| {
        server.snapshot.on_progress(&mut request, committed);
        request.need()
    });

    assert_eq!(needs, [Need::Seated, Need::None]);
}

fn edgy() -> impl Strategy<Value = u64> {
    prop_oneof![4 => 0..6u64, 2 => 0..3000u64, 1 => Just(u64::MAX), 1 => any::<u64>()]
}

fn bytes(value: &impl serde::Serialize) -> Vec<u8> {
    let bytes = &mut [0; 100];
    let len = encode(value, bytes).unwrap();
    bytes[..len].to_vec()
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn whatever_a_liar_asks_for_an_honest_peer_gets_the_state(
        fetches in prop::collection::vec((prop::array::uniform6(edgy()), any::<bool>(), any_room()), 1..12),
    ) {
        let mut server = Server::of(9000, Level::TWO);
        let mut requests = [server.current()];
        for ([window, have, since, scale, held, rounds], is_named, room) in fetches {
            let (id, held) = (is_named.then_some(server.id), SnapshotId { index: Index(held), ..server.id });
            let body = bytes(&((id, window as u16, have), (since / 4, scale as u8), held, rounds as u8));
            server.snapshot.on_fetch(at(0), &mut requests[0], server.id.branch, &body).unwrap();
            server.release(0, &mut requests, true);
            server.prepare(at(0), &mut requests[0], Index::ZERO);
            for _ in 0..64 {
                written(room, 0, |packet| server.write(&mut requests[0], packet));
            }
            assert!(!requests[0].is_wanted(), "one Fetch buys more than a window");
        }

        let client = &mut fetching(SnapshotId::default());
        server.serve(client);
        assert_eq!(arrived(client), Some((server.id, server.state())));
    }

    #[test]
    fn a_liars_chunks_make_no_copy_longer_than_the_buffer(
        chunks in prop::collection::vec((prop::array::uniform5(edgy()), 0..1100usize), 1..40),
    ) {
        let mut client = Snapshot::new(&mut Arena::Heap, 2000);
        client.fetch(HOST, SnapshotId::default(), at(0));
        for ([since, scale, index, total, first], len) in chunks {
            let id = SnapshotId { branch: BranchId::default(), index: Index(index) };
            let head = ((since / 2, scale as u8), id, None::<u32>, SessionTime::ZERO, total as u32, first as u32 / 4);
            let body = [bytes(&head), vec![7; len.min(total as usize)]].concat();
            if let Some((chunk, blocks)) = SnapshotChunk::parse(Kind::STREAM, &body) {
                client.on_chunk(at(0), HOST, PATIENCE, &chunk, blocks);
            }
            assert!(client.arrived().is_none_or(|(_, image)| image.bytes.len() <= 2000));
            client.gather();
        }
    }
}

#[test]
fn an_offer_starts_a_transfer_again_only_for_a_greater_need_or_a_seated_peer_that_has_never_asked() {
    use Need::{BeforeAdmission as Early, Seated};
    for (need, has_asked, offer, restarts) in [
        (Early, false, Early, false),
        (Early, true, Seated, true),
        (Seated, true, Early, false),
        (Seated, true, Seated, false),
        (Seated, false, Seated, true),
    ] {
        let (mut server, mut request) = (Server::of(20_000, Level::TWO), SnapshotRequest::default());
        request.offer(need);
        if has_asked {
            let fetch = ask(&mut fetching(SnapshotId::default()), 1000).unwrap();
            server.snapshot.on_fetch(at(0), &mut request, server.id.branch, &fetch).unwrap();
        }
        server.prepare(at(0), &mut request, Index::ZERO);
        server.pieces(&mut request);
        assert!(!request.is_wanted());

        request.offer(offer);

        assert_eq!(request.is_wanted(), restarts, "{need:?}, then {offer:?}");
    }
}

#[test]
fn a_state_beyond_reach_has_room_for_a_quarter_more_and_travels_in_blocks_that_fill_a_packet() {
    let room = |longest| Snapshot::memory(longest) - Snapshot::memory(0);
    assert_eq!([room(16_384), room(20_000)], [16_384, 25_000]);

    let mut server = Server::of(20_000, Level::TWO);
    let mut request = server.current();
    let (_, body) = written(1150, 0, |packet| server.write(&mut request, packet)).remove(0);
    let (cut, blocks) = (body[1], SnapshotChunk::parse(Kind::STREAM, &body).unwrap().1);
    assert_eq!((cut, blocks), (3, &server.state()[..1024]));
}
