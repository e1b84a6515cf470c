//! Events are the difference between the ledger and what the game was last told.

use super::{Event, Reporter};
use crate::base::{Arena, Error, Slot};
use crate::consensus::tests::cluster::{Cluster, LIMITS, id};
use crate::ledger::Rules;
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
