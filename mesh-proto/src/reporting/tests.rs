//! Events are the difference between the ledger and what the game was last told.

use std::vec::Vec;

use super::{Event, Reporter};
use crate::base::{Arena, Error, SessionTime, Slot};
use crate::consensus::tests::cluster::{Cluster, LIMITS, admission, id};
use crate::ledger::{LeaveReason, Rules};
use crate::motion::Viewing;
use crate::replication::Replicator;

#[test]
fn a_slow_reader_sees_changes_merged_in_log_order_and_a_short_buffer_loses_none() {
    let mut cluster = Cluster::of(2, Rules::DEFAULT);
    for (key, value) in [("a", b"1"), ("b", b"2"), ("a", b"3")] {
        cluster.set(0, key, value);
    }
    cluster.run(100);
    let (consensus, mut reporter) = (&cluster.nodes[1].consensus, Reporter::new(&mut Arena::Heap, &LIMITS));
    let mut entities = Replicator::new(&mut Arena::Heap, &LIMITS, Viewing::DEFAULT, id(1));
    let mut expect = |room: usize, event: Result<Event<'_>, Error>| {
        let (change, buffer) = (reporter.next_change(consensus, &entities).unwrap(), &mut [0; 8][..room]);
        assert_eq!(reporter.report(change, consensus.ledger(), &mut entities, buffer), event.map(Some));
    };

    expect(8, Ok(Event::MemberJoined { member: id(0), slot: Slot(0), profile: b"" }));
    expect(1, Err(Error::BufferTooSmall { needed: 2 }));
    expect(8, Ok(Event::ValueChanged { key: "b", value: Some(b"2") }));
    expect(8, Ok(Event::ValueChanged { key: "a", value: Some(b"3") }));

    assert_eq!(reporter.next_change(consensus, &entities), None);
}

/// The host of three and its reporter, which has told the game of the other two.
struct Reader {
    cluster: Cluster,
    reporter: Reporter<'static>,
    entities: Replicator<'static>,
}

impl Reader {
    fn new() -> Reader {
        let entities = Replicator::new(&mut Arena::Heap, &LIMITS, Viewing::DEFAULT, id(0));
        let (cluster, reporter) = (Cluster::of(3, Rules::DEFAULT), Reporter::new(&mut Arena::Heap, &LIMITS));
        let mut reader = Reader { cluster, reporter, entities };
        reader.commit();
        reader.reporter.next_seating(&reader.cluster.nodes[0].consensus, &mut []).unwrap();
        assert_eq!(reader.read().len(), 2);
        reader
    }

    fn commit(&mut self) {
        self.cluster.run(50);
        self.reporter.on_roster_change(self.cluster.nodes[0].consensus.ledger());
    }

    /// A peer takes seat 3, and is kicked.
    fn visit(&mut self, number: usize) {
        let visitor = crate::ledger::Admission { slot: Slot(3), ..admission(number) };
        assert!(self.cluster.nodes[0].consensus.admitter(true).1(&visitor));
        self.commit();
        self.cluster.nodes[0].consensus.remove(Slot(3), LeaveReason::Kicked, SessionTime::ZERO);
        self.commit();
    }

    fn next(&mut self) -> Option<Event<'static>> {
        let consensus = &self.cluster.nodes[0].consensus;
        let change = self.reporter.next_change(consensus, &self.entities)?;
        self.reporter.report(change, consensus.ledger(), &mut self.entities, &mut []).unwrap()
    }

    fn read(&mut self) -> Vec<Event<'static>> {
        core::iter::from_fn(|| self.next()).take(50).collect()
    }
}

fn came_and_went(number: usize) -> [Event<'static>; 2] {
    let (member, reason) = (id(number), LeaveReason::Kicked);
    [Event::MemberJoined { member, slot: Slot(3), profile: b"" }, Event::MemberLeft { member, reason }]
}

#[test]
fn a_member_that_came_and_went_unread_is_reported_once_and_known_in_between() {
    let mut reader = Reader::new();
    reader.visit(10);
    reader.visit(11);

    for number in [10, 11] {
        assert!(!reader.reporter.knows(id(number)));
        let seen = [(); 2].map(|()| (reader.next().unwrap(), reader.reporter.knows(id(number))));
        let [came, went] = came_and_went(number);
        assert_eq!(seen, [(came, true), (went, false)]);
    }
    reader.commit();
    assert_eq!((reader.read(), reader.reporter.has_seating_event()), ([].into(), false));
}

#[test]
fn more_visitors_than_there_are_places_for_are_reported_as_a_gap() {
    let mut reader = Reader::new();
    (10..16).for_each(|number| reader.visit(number));
    assert!(!reader.reporter.has_seating_event());

    reader.visit(16);

    let gap = reader.reporter.next_seating(&reader.cluster.nodes[0].consensus, &mut []);
    assert_eq!(gap, Ok(Some(Event::StateReplaced)));
    assert_eq!(reader.read(), (10..16).flat_map(came_and_went).collect::<Vec<_>>());
}
