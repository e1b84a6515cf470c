//! The token ring.

use std::time::Duration;

use mesh_proto::*;
use mesh_sim::{Node, Sim, Weather};
use mesh_tests::*;

fn ring<const N: usize>() -> (Sim, [Node; N]) {
    let mut settings = settings();
    settings.rules.pacing = Pacing::Token;
    let mut sim = network(1);
    sim.set_weather(Weather::delay(ms(2)));
    let nodes = [(); N].map(|()| sim.add(&settings));
    sim.form_session(&nodes);
    sim.run_for(secs(1));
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

/// Runs until a member has just taken its next turn, and says how long that took.
fn until_turn_of(sim: &mut Sim, node: Node) -> Duration {
    let told = sim.events(node).len();
    let took = sim.run_until(secs(1), |sim| {
        sim.events(node)[told..].iter().any(|(_, it)| matches!(it, Event::Turn { .. }))
    });
    assert_eq!(sim.session(node).token_holder(), Some(sim.id(node)));
    took.unwrap()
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

    until_turn_of(&mut sim, d);
    sim.session_mut(b).teleport(entity, Motion::at([5.0, 0.0, 0.0])).unwrap();
    let seen = |sim: &Sim| {
        [a, c, d].map(|node| sim.session(node).last_update(entity).unwrap().pose.position[0] > 4.0)
    };

    assert!(until_turn_of(&mut sim, b) > ms(10));
    assert_eq!(seen(&sim), [false; 3]);
    sim.run_for(ms(2));
    assert_eq!(seen(&sim), [true; 3]);
}

#[test]
fn a_lost_token_is_sent_again_and_a_lost_acknowledgement_makes_no_second_token() {
    for lose_the_token in [true, false] {
        let (mut sim, nodes @ [a, b, c]) = ring();
        until_turn_of(&mut sim, c);
        if lose_the_token {
            sim.cut_one_way(a, b);
        }
        until_turn_of(&mut sim, a);
        if !lose_the_token {
            // With the acknowledgement, the later turn that would also stop the retries is lost.
            sim.cut_one_way(b, a);
            sim.cut_one_way(c, a);
        }
        let (before, mut all) = (sim.link_traffic(a, b), turns(&mut sim, &nodes, ms(14)));
        assert!((sim.link_traffic(a, b) - before).datagrams >= 1, "the token is sent again");
        assert_eq!(all.len(), if lose_the_token { 0 } else { 2 });
        sim.heal();
        all.extend(turns(&mut sim, &nodes, ms(500)));

        let (round, _) = all[0];
        assert!(
            all.iter()
                .copied()
                .eq((round..).flat_map(|round| nodes.map(|node| (round, node))).skip(1).take(all.len())),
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
    until_turn_of(&mut sim, d);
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

#[test]
fn a_member_from_a_branch_whose_ring_ran_ahead_does_not_stop_the_token() {
    let (mut sim, nodes @ [.., c]) = ring::<3>();
    sim.set_weather(Weather::delay(ms(50)));
    sim.partition(&[c]);
    sim.run_for(secs(20));
    sim.heal();
    sim.unite(&nodes, secs(5)).unwrap();
    sim.run_for(ms(300));
    assert!(turns(&mut sim, &nodes, ms(500)).len() >= 9);
    sim.finish();
}

#[test]
fn a_stall_that_looks_like_a_long_round_trip_does_not_slow_a_restart() {
    let (mut sim, [a, b, c]) = ring();
    sim.session_mut(a).send(To::All, Channel::Reliable(0), b"answered late").unwrap();
    sim.stall(b, secs(4));
    sim.run_for(ms(4200));
    until_turn_of(&mut sim, c);
    sim.crash(c);
    sim.run_for(secs(1));
    assert_one_token(&mut sim, &[a, b]);
}

#[test]
fn a_network_that_slows_down_does_not_breed_tokens() {
    let (mut sim, nodes @ [a, _, c]) = ring();
    sim.cut(a, c);
    sim.run_for(secs(2));
    sim.set_weather(Weather::delay(ms(50)));
    sim.run_for(secs(3));
    let turns = turns(&mut sim, &nodes, secs(2));
    assert!(turns.len() >= 24 && turns.is_sorted(), "{turns:?}");
}

#[test]
fn a_flood_of_retries_does_not_hide_that_the_round_trip_has_grown() {
    let scenario = "mesh-scenario 1\nnodes 2\npacing token\nweather delay 50ms\nafter 0s weather delay 1ms\nafter 3s heal";
    assert_eq!(scenario.parse::<mesh_sim::Scenario>().unwrap().run().violations, []);
}
