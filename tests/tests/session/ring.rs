//! The token ring.

use std::time::Duration;

use mesh_proto::*;
use mesh_sim::{Node, Sim, Weather};
use mesh_tests::*;

fn ring<const N: usize>() -> (Sim, [Node; N]) {
    let mut settings = settings();
    settings.rules.pacing = Pacing::Token;
    let (mut sim, nodes) = session_with(&settings);
    sim.set_weather(Weather::delay(2));
    sim.run_for(secs(5));
    (sim, nodes)
}

/// The turns of the next `duration`, in the order in which they were taken.
fn turns(sim: &mut Sim, nodes: &[Node], duration: Duration) -> Vec<(u64, Node)> {
    let start = sim.now();
    sim.run_for(duration);
    let mut turns = Vec::new();
    for &node in nodes {
        turns.extend(sim.events(node).iter().filter_map(|(at, event)| match *event {
            Event::Turn { round } if *at > start => Some((*at, round, node)),
            _ => None,
        }));
    }
    turns.sort();
    turns.into_iter().map(|(_, round, node)| (round, node)).collect()
}

/// One token goes round these members, in this order, twenty times in the next second.
fn assert_one_token(sim: &mut Sim, nodes: &[Node]) {
    let turns = turns(sim, nodes, secs(1));
    assert!(turns.len().abs_diff(20 * nodes.len()) <= nodes.len(), "{} turns", turns.len());
    for pair in turns.windows(2) {
        let next = (nodes.iter().position(|&node| node == pair[0].1).unwrap() + 1) % nodes.len();
        assert_eq!(pair[1], (pair[0].0 + u64::from(next == 0), nodes[next]));
    }
}

#[test]
fn members_take_turns_in_slot_order_twenty_times_a_second() {
    let (mut sim, nodes) = ring::<4>();
    assert_one_token(&mut sim, &nodes);
    let (mut sim, alone) = ring::<1>();
    assert_one_token(&mut sim, &alone);
}

#[test]
fn free_pacing_has_no_turns() {
    let (mut sim, nodes) = session::<3>();
    assert_eq!(turns(&mut sim, &nodes, secs(2)), []);
    assert_eq!(sim.session(nodes[0]).token_holder(), None);
}

#[test]
fn updates_wait_for_their_owners_turn_and_go_straight_to_everyone() {
    let (mut sim, [a, b, c, d]) = ring();
    let entity = sim.session_mut(b).spawn(Spawn::new(Motion::at([0.0; 3]))).unwrap();
    sim.run_for(secs(1));
    let holder = |node| move |sim: &Sim| sim.session(node).token_holder() == Some(sim.id(node));
    sim.run_until(secs(1), holder(d)).unwrap();
    sim.session_mut(b).teleport(entity, Motion::at([5.0, 0.0, 0.0])).unwrap();
    let seen = |sim: &Sim| {
        [a, c, d].map(|node| sim.session(node).last_update(entity).unwrap().pose.position[0] > 4.0)
    };

    assert!(sim.run_until(secs(1), holder(b)).unwrap() > ms(10));
    assert_eq!(seen(&sim), [false; 3]);
    sim.run_for(ms(2));
    assert_eq!(seen(&sim), [true; 3]);
}

#[test]
fn a_lost_token_is_sent_again_and_a_lost_acknowledgement_makes_no_second_token() {
    for lose_the_token in [true, false] {
        let (mut sim, nodes @ [a, b, c]) = ring();
        sim.run_until(secs(1), |sim| sim.session(c).token_holder() == Some(sim.id(c))).unwrap();
        sim.run_for(ms(5));
        // With the acknowledgement, the later turn that would also stop the retries is lost.
        let cuts = if lose_the_token { vec![(a, b)] } else { vec![(b, a), (c, a)] };
        cuts.into_iter().for_each(|(from, to)| sim.cut_one_way(from, to));
        let mut all = Vec::new();
        while all.is_empty() {
            all = turns(&mut sim, &nodes, ms(1));
        }
        all.extend(turns(&mut sim, &nodes, ms(12)));
        sim.heal();
        all.extend(turns(&mut sim, &nodes, ms(500)));

        let (round, _) = all[0];
        assert!(
            all.iter()
                .copied()
                .eq((round..).flat_map(|round| nodes.map(|node| (round, node))).take(all.len())),
            "{all:?}"
        );
        assert!(all.len() >= 27);
    }
}

#[test]
fn a_dead_member_is_skipped_before_it_is_even_suspected() {
    let (mut sim, [a, b, c, d]) = ring();
    sim.crash(c);
    assert!(turns(&mut sim, &[d], ms(300)).len() >= 3);
    sim.run_for(ms(500));
    assert_one_token(&mut sim, &[a, b, d]);
    sim.finish();
}

#[test]
fn a_ring_whose_token_dies_with_its_holder_restarts_without_a_host() {
    let (mut sim, [a, b, c, d]) = ring();
    sim.run_until(secs(1), |sim| sim.session(a).token_holder() == Some(sim.id(d))).unwrap();
    sim.crash(a);
    sim.crash(d);
    sim.run_for(secs(1));
    assert!(!sim.session(b).has_majority());
    assert_one_token(&mut sim, &[b, c]);
    sim.finish();
}

#[test]
fn the_two_tokens_of_a_healed_split_become_one() {
    let (mut sim, nodes) = ring::<5>();
    sim.partition(&nodes[3..]);
    sim.run_for(secs(1));
    assert_one_token(&mut sim, &nodes[3..]);
    assert_one_token(&mut sim, &nodes[..3]);
    sim.heal();
    sim.run_for(secs(1));
    assert_one_token(&mut sim, &nodes);
    sim.finish();
}

#[test]
fn a_member_that_hears_nobody_cannot_disturb_the_ring() {
    let (mut sim, [a, b, c, d]) = ring();
    [a, c, d].into_iter().for_each(|node| sim.cut_one_way(node, b));
    sim.run_for(secs(2));
    assert_one_token(&mut sim, &[a, c, d]);
    sim.finish();
}
