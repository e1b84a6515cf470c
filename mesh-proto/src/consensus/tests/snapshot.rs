//! Which blocks are sent and taken, and when they are asked for.

use super::*;

fn id(branch: u8, index: u64) -> SnapshotId {
    SnapshotId { branch: BranchId([branch; 4]), index: Index(index) }
}

fn frozen(id: SnapshotId, len: usize) -> Snapshot<'static> {
    let mut server = Snapshot::new(&mut Arena::Heap, 10_000);
    server.freeze(id, |_| Some(len));
    server
}

fn fetching() -> Snapshot<'static> {
    let mut client = Snapshot::new(&mut Arena::Heap, 10_000);
    client.fetch(HOST, at(0));
    client
}

/// All that is sent for one request, at one block to a packet.
fn pieces(server: &Snapshot<'_>, id: SnapshotId, fetch: Option<Vec<u8>>) -> Vec<Vec<u8>> {
    let (mut request, mut pieces) = (SnapshotRequest::default(), Vec::new());
    match fetch {
        Some(fetch) => request.on_fetch(&fetch).unwrap(),
        None => request.start(),
    }
    while request.is_wanted() {
        let wrote =
            wrote(true, |packet| server.write_chunk(&mut request, id, (None, SessionTime::ZERO), packet));
        assert_eq!(wrote.more, request.is_wanted());
        pieces.push(wrote.body.unwrap());
    }
    pieces
}

fn take(client: &mut Snapshot<'_>, millis: u64, from: PeerId, body: &[u8]) {
    let (chunk, blocks) = SnapshotChunk::parse(body).unwrap();
    client.on_chunk(at(millis), from, PATIENCE, &chunk, blocks).unwrap();
}

fn ask(client: &mut Snapshot<'_>, millis: u64) -> Option<Vec<u8>> {
    wrote(true, |packet| client.write_fetch(at(millis), HOST, PATIENCE, packet)).body
}

#[test]
fn only_missing_blocks_are_sent_again_and_the_next_window_is_asked_for_at_once() {
    let (server, client) = (frozen(id(1, 5), 66 * 128), &mut fetching());
    let window = pieces(&server, id(1, 5), None);
    assert_eq!(window.len(), 64);
    window.iter().step_by(2).for_each(|chunk| take(client, 10, HOST, chunk));
    assert_eq!(ask(client, 109), None);

    let missing = pieces(&server, id(1, 5), ask(client, 110));
    assert!(missing.iter().eq(window.iter().skip(1).step_by(2)));
    assert_eq!(ask(client, 209), None);
    missing.iter().for_each(|chunk| take(client, 209, HOST, chunk));

    let last = pieces(&server, id(1, 5), ask(client, 209));
    assert_eq!(last.len(), 2);
    window.iter().for_each(|chunk| take(client, 220, HOST, chunk));
    assert_eq!((client.arrived(), client.source()), (None, Some(HOST)));
    last.iter().for_each(|chunk| take(client, 220, HOST, chunk));
    assert_eq!(client.arrived().map(|(id, bytes)| (id, bytes.len())), Some((id(1, 5), 66 * 128)));
}

#[test]
fn a_fetch_moves_to_a_later_state_or_another_branch_but_not_back_or_to_another_sender() {
    let replaces = |from, other| {
        let mut client = fetching();
        take(&mut client, 0, HOST, &pieces(&frozen(id(1, 5), 256), id(1, 5), None)[0]);
        take(&mut client, 0, from, &pieces(&frozen(other, 1), other, None)[0]);
        client.arrived().is_some()
    };

    assert_eq!([id(1, 6), id(2, 4), id(1, 4)].map(|other| replaces(HOST, other)), [true, true, false]);
    assert!(!replaces(PeerId::default(), id(1, 6)));
}

#[test]
fn nothing_is_served_without_budget_or_from_a_state_that_is_no_longer_current() {
    let (server, mut request) = (frozen(id(1, 5), 10), SnapshotRequest::default());
    request.start();
    let mut sends = |budget, current| {
        let head = (None, SessionTime::ZERO);
        wrote(budget, |packet| server.write_chunk(&mut request, current, head, packet)).body.is_some()
    };

    assert_eq!([sends(false, id(1, 5)), sends(true, id(1, 6)), sends(true, id(1, 5))], [false, false, true]);
}

#[test]
fn a_state_is_encoded_once_and_never_over_one_that_is_arriving() {
    frozen(id(1, 5), 10).freeze(id(1, 5), |_| panic!("it was encoded again"));
    let mut client = fetching();
    client.freeze(id(1, 5), |_| panic!("the buffer was overwritten"));
    client.fetch(PeerId::default(), at(0));
    assert_eq!(client.source(), Some(HOST));

    client.clear();
    assert_eq!(client.source(), None);
}
