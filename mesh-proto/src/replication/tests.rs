//! Choosing updates, heartbeats, and entities that follow a ledger.

use std::vec::Vec;

use super::Replicator;
use super::priority::{SendPriority, choose_updates};
use crate::base::{Arena, Instant, SessionTime, Slot, SlotSet};
use crate::consensus::tests::cluster::{Cluster, LIMITS, id};
use crate::ledger::{Rules, Spawn, Touched};
use crate::motion::{Motion, Viewing};

#[test]
fn the_largest_errors_go_first_and_the_least_does_not_starve() {
    let mut priorities = [SendPriority::default(); 3];
    priorities[0].raise(1.0);

    let sent: Vec<usize> = (0..100)
        .map(|packet| {
            priorities[1].raise(100.0);
            priorities[2].raise(1000.0);
            let mut chosen = None;
            choose_updates(&mut priorities, packet, 1, |_| true, |row| *chosen.get_or_insert(row) == row);
            chosen.unwrap()
        })
        .collect();

    assert_eq!(sent[0], 2);
    assert!(sent.contains(&0) && sent.contains(&1));
}

#[test]
fn the_last_in_the_table_does_not_starve_when_updates_are_long() {
    let (mut priorities, mut counts) = ([SendPriority::default(); 10], [0; 10]);
    for packet in 0..100 {
        priorities.iter_mut().for_each(|it| it.raise(100.0));
        let mut updates = 0..8;
        let write = |row: usize| updates.next().map(|_| counts[row] += 1).is_some();
        choose_updates(&mut priorities, packet, 8 * 40, |_| true, write);
    }

    assert!(counts.iter().all(|&count| count >= 30), "{counts:?}");
}

#[test]
fn an_entity_is_sent_once_its_spawn_is_confirmed_and_again_with_each_heartbeat() {
    let (mut cluster, time, motion) =
        (Cluster::of(2, Rules::DEFAULT), SessionTime::ZERO, Motion::at([1.0; 3]));
    let (mut entities, viewer) =
        (Replicator::new(&mut Arena::Heap, &LIMITS, Viewing::DEFAULT, id(0)), SlotSet::only(Slot(1)));
    let entity = entities
        .spawn(&mut cluster.nodes[0].consensus, &Spawn::new(motion), &mut |it, op| it.propose(&op).map(drop))
        .unwrap();
    entities.drive(entities.find(entity).unwrap(), &motion, true, time, viewer);
    assert_eq!(entities.take_wakeups(), SlotSet::EMPTY);

    cluster.run(100);
    entities.follow_ledger(&cluster.nodes[0].consensus, Touched::Roster, time);
    assert_eq!(entities.take_wakeups(), viewer);

    let due = entities.heartbeat(Instant::ZERO, time, viewer);
    assert_eq!(entities.take_wakeups(), SlotSet::EMPTY);
    assert!(entities.heartbeat(due, time + due.since(Instant::ZERO), viewer) > due);
    assert_eq!(entities.take_wakeups(), viewer);
}
