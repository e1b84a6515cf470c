//! Which blocks are sent and taken, and when they are asked for.

use std::vec;

use super::cluster::admission;
use super::*;
use crate::base::{Limits, SessionTime};
use crate::consensus::snapshot::*;
use crate::ledger::{Condition, Entry, Ledger, Op, SessionConfig};
use crate::wire::{Level, encode};

const LIMITS: Limits = Limits { keys: 80, value_bytes: 900, entities: 0, ..Limits::DEFAULT };

pub type Frame = (Kind, Vec<u8>);

/// A ledger that can be served.
pub struct Server {
    pub ledger: Ledger<'static>,
    pub id: SnapshotId,
    pub snapshot: Snapshot<'static>,
    pub level: Level,
}

pub fn buffer() -> Snapshot<'static> {
    Snapshot::new(&mut Arena::Heap, Ledger::snapshot_bytes(&LIMITS))
}

impl Server {
    /// Its state is `len` bytes long, or as little more as can be.
    pub fn of(len: usize, level: Level) -> Server {
        let mut ledger = Ledger::new(&mut Arena::Heap, &LIMITS);
        ledger.reset(SessionConfig { limits: LIMITS.shared(), ..SessionConfig::default() }, LIMITS);
        ledger.apply(Index(1), &Entry::Admit(admission(0)));
        let id = SnapshotId { branch: BranchId([1; 4]), index: Index(1) };
        let mut server = Server { ledger, id, snapshot: buffer(), level };
        let mut key = 0;
        while server.state().len() + 800 < len {
            server.set(key, 600);
            key += 1;
        }
        server.set(key, 128);
        server.set(key, (128 + len).saturating_sub(server.state().len()));
        server
    }

    /// Applies a write of `len` bytes, which differ from those of any other.
    pub fn set(&mut self, key: u8, len: usize) {
        self.id.index = self.id.index.next();
        let (number, key, op) = (self.id.index.0 - 1, &std::format!("{key}"), &mut [0; 1000]);
        let value: Vec<u8> = (0..len).map(|at| (at + at / 251) as u8 ^ number as u8).collect();
        let len = encode(&Op::Set { key, value: Some(&value), condition: Condition::Always }, op).unwrap();
        let (slot, admitted, at) = (Slot(0), Index(1), SessionTime::ZERO);
        self.ledger.apply(self.id.index, &Entry::Write { slot, admitted, number, at, op: &op[..len] });
    }

    pub fn state(&self) -> Vec<u8> {
        saved(&self.ledger)
    }

    /// Takes a Fetch, or with none offers the state.
    pub fn request(&mut self, millis: u64, fetch: Option<Vec<u8>>) -> SnapshotRequest {
        let mut request = SnapshotRequest::default();
        request.offer(Need::Seated);
        if let Some(fetch) = fetch {
            self.snapshot.on_fetch(at(millis), &mut request, self.id.branch, &fetch).unwrap();
        }
        self.prepare(at(millis), &mut request, Index::ZERO);
        request
    }

    pub fn prepare(&mut self, now: Instant, request: &mut SnapshotRequest, least: Index) {
        self.snapshot.prepare(now, request, (&self.ledger, self.id, Term::default()), least);
    }

    pub fn write(&self, request: &mut SnapshotRequest, packet: &mut Packet<'_>) {
        self.snapshot.write_chunk(request, (self.level, None, SessionTime::ZERO), packet);
    }

    /// All that is sent for one request, at one block to a packet.
    pub fn pieces(&self, request: &mut SnapshotRequest) -> Vec<Frame> {
        let (kind, mut pieces) =
            (if self.level >= Level::TWO { Kind::STREAM } else { Kind::SNAPSHOT }, vec![]);
        while request.is_wanted() {
            let wrote = wrote(true, |packet| self.write(request, packet));
            assert_eq!(wrote.more, request.is_wanted());
            pieces.push((kind, wrote.body.unwrap()));
        }
        pieces
    }

    pub fn answer(&mut self, millis: u64, fetch: Option<Vec<u8>>) -> Vec<Frame> {
        let mut request = self.request(millis, fetch);
        self.pieces(&mut request)
    }
}

pub fn saved(ledger: &Ledger<'_>) -> Vec<u8> {
    let mut bytes = vec![0; Ledger::snapshot_bytes(&LIMITS)];
    let len = ledger.save(Term::default(), Index::ZERO, &mut bytes).unwrap();
    bytes.truncate(len);
    bytes
}

pub fn fetching(held: SnapshotId) -> Snapshot<'static> {
    let mut client = buffer();
    client.fetch(HOST, held, at(0));
    client
}

pub fn take(client: &mut Snapshot<'_>, millis: u64, from: PeerId, (kind, body): &Frame) {
    let (chunk, blocks) = SnapshotChunk::parse(*kind, body).unwrap();
    client.on_chunk(at(millis), from, PATIENCE, &chunk, blocks).unwrap();
}

pub fn ask(client: &mut Snapshot<'_>, millis: u64) -> Option<Vec<u8>> {
    wrote(true, |packet| client.write_fetch(at(millis), HOST, PATIENCE, packet)).body
}

pub fn arrived(client: &Snapshot<'_>) -> Option<(SnapshotId, Vec<u8>)> {
    client.arrived().map(|(id, image)| (id, image.bytes.to_vec()))
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_snapshot_arrives_unmixed_although_the_state_never_stops_moving(
        len in prop_oneof![1..400usize, 8190..8195usize, 1..20_000usize],
        level in prop::sample::select(vec![Level::ONE, Level::TWO]),
        room in any_room(),
        weather in any_weather(),
    ) {
        let (mut server, mut client) = (Server::of(len, level), fetching(SnapshotId::default()));
        let (mut request, mut path, mut states) = (SnapshotRequest::default(), Path::new(weather), vec![]);

        for (millis, now) in (0..).zip(ticks(0..30_000)) {
            for (kind, body) in path.arrivals(now) {
                let body: Vec<u8> = body;
                if kind == Kind::FETCH {
                    request.offer(Need::Seated);
                    server.snapshot.on_fetch(now, &mut request, server.id.branch, &body).unwrap();
                } else {
                    take(&mut client, millis, HOST, &(kind, body));
                }
            }
            if client.arrived().is_some() {
                break;
            }
            if millis % 20 == 0 {
                states.push((server.id, server.state()));
            }
            server.snapshot.release(now, server.id.branch, &mut [(&mut request, true)].into_iter());
            server.prepare(now, &mut request, Index::ZERO);
            let pieces = written(room, 0, |packet| server.write(&mut request, packet));
            let fetches = written(room, 0, |packet| client.write_fetch(now, HOST, PATIENCE, packet));
            pieces.into_iter().chain(fetches).for_each(|frame| path.send(now, frame));
            if millis % 20 == 19 {
                server.set(0, 128);
            }
        }
        assert!(states.contains(&arrived(&client).expect("it never arrived")));
    }
}

#[test]
fn only_missing_blocks_are_sent_again_and_the_next_window_is_asked_for_at_once() {
    for level in [Level::ONE, Level::TWO] {
        let (mut server, client) = (Server::of(66 * 128, level), &mut fetching(SnapshotId::default()));
        let window = server.answer(0, None);
        assert_eq!(window.len(), 64);
        window.iter().step_by(2).for_each(|chunk| take(client, 10, HOST, chunk));
        assert_eq!(ask(client, 109), None);

        let missing = server.answer(110, ask(client, 110));
        assert!(missing.iter().eq(window.iter().skip(1).step_by(2)));
        assert_eq!(ask(client, 209), None);
        missing.iter().for_each(|chunk| take(client, 209, HOST, chunk));

        let last = server.answer(209, ask(client, 209));
        assert_eq!(last.len(), 2);
        window.iter().for_each(|chunk| take(client, 220, HOST, chunk));
        assert_eq!((arrived(client), client.source()), (None, Some(HOST)));
        last.iter().for_each(|chunk| take(client, 220, HOST, chunk));
        assert_eq!((arrived(client), server.state().len()), (Some((server.id, server.state())), 66 * 128));
    }
}

#[test]
fn a_fetch_moves_to_a_later_state_or_another_branch_but_not_back_or_to_another_sender() {
    let pieces = |(branch, index), len| {
        let id = SnapshotId { branch: BranchId([branch; 4]), index: Index(index) };
        Server { id, ..Server::of(len, Level::TWO) }.answer(0, None)
    };
    let replaces = |from, other| {
        let mut client = fetching(SnapshotId::default());
        take(&mut client, 0, HOST, &pieces((1, 5), 256)[0]);
        pieces(other, 1).iter().for_each(|chunk| take(&mut client, 0, from, chunk));
        client.arrived().is_some()
    };

    assert_eq!([(1, 6), (2, 4), (1, 4)].map(|other| replaces(HOST, other)), [true, true, false]);
    assert!(!replaces(PeerId::default(), (1, 6)));
}

#[test]
fn nothing_is_served_without_budget_and_a_copy_is_kept_while_the_log_moves_on() {
    let (mut server, mut client) = (Server::of(1000, Level::TWO), fetching(SnapshotId::default()));
    let (mut request, frozen) = (server.request(0, None), (server.id, server.state()));
    assert_eq!(wrote(false, |packet| server.write(&mut request, packet)).body, None);

    server.set(0, 300);
    server.prepare(at(10), &mut request, server.id.index);
    server.pieces(&mut request).iter().for_each(|chunk| take(&mut client, 10, HOST, chunk));

    assert_eq!(arrived(&client), Some(frozen));
}

#[test]
fn a_state_is_encoded_once_and_never_over_one_that_is_arriving() {
    let mut server = Server::of(1000, Level::TWO);
    let first = server.answer(0, None);
    server.set(0, 300);
    assert_eq!(server.answer(0, None), first);

    server.snapshot = fetching(SnapshotId::default());
    let mut request = server.request(0, None);
    assert_eq!(wrote(true, |packet| server.write(&mut request, packet)).body, None);
    server.snapshot.fetch(PeerId::default(), SnapshotId::default(), at(0));
    assert_eq!(server.snapshot.source(), Some(HOST));

    server.snapshot.clear();
    assert_eq!(server.snapshot.source(), None);
}
