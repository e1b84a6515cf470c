//! Entities that change hands.

use mesh_proto::{EntityId, Error, Outcome, Pacing, Spawn, Tenure, Timing, Tuning};
use mesh_sim::{Node, Weather};

use crate::paths::{ORIGIN, at, distance, line};
use crate::stage::{Stage, at_most, ms, settings};

under_both_pacings!(
    a_given_entity_changes_hands_with_no_jump,
    one_of_several_claimants_wins_with_no_jump,
    each_tenure_decides_what_becomes_of_a_crashed_hosts_entity,
    updates_delayed_across_two_changes_of_owner_are_not_applied,
    an_entity_hidden_from_the_next_host_reaches_a_late_joiner,
);

/// For two seconds, whoever believes that it owns the ball rolls it on from where it shows it.
/// Nobody may see it stray from 10 m/s by more than a fifth in any frame.
fn roll_smoothly(stage: &mut Stage, ball: EntityId) {
    let nodes: Vec<Node> = stage.nodes().collect();
    let mut shown = vec![None; nodes.len()];
    stage.play(2.0, |stage, _| {
        for (&node, shown) in nodes.iter().zip(&mut shown) {
            let position = stage.pose(node, ball).position;
            if stage.owner(node, ball) == Some(node) {
                stage.report(node, ball, at(position).velocity([10.0, 0.0, 0.0]));
            }
            if let Some(before) = shown.replace(position) {
                at_most((distance(before, position) * 60.0 - 10.0).abs(), 2.0);
            }
        }
    });
}

fn rolling_ball(stage: &mut Stage, owner: Node) -> EntityId {
    stage.spawn(owner, Spawn::new(at(ORIGIN).velocity([10.0, 0.0, 0.0])).tenure(Tenure::Session))
}

fn a_given_entity_changes_hands_with_no_jump(pacing: Pacing) {
    let (mut stage, nodes @ [_, giver, taker]) = Stage::new(&settings(pacing));
    let (ball, taker_id) = (rolling_ball(&mut stage, giver), stage.id(taker));

    let gift = stage.session_mut(giver).give(ball, taker_id).unwrap();
    roll_smoothly(&mut stage, ball);

    assert_eq!(stage.outcome(giver, gift), Some(Outcome::Confirmed));
    assert_eq!(nodes.map(|node| stage.owner(node, ball)), [Some(taker); 3]);
    assert_eq!(stage.session_mut(giver).move_entity(ball, at(ORIGIN)), Err(Error::NotOwner));
}

fn one_of_several_claimants_wins_with_no_jump(pacing: Pacing) {
    let (mut stage, nodes @ [host, a, b, c]) = Stage::new(&settings(pacing));
    let ball = rolling_ball(&mut stage, host);

    let claims = [a, b, c].map(|node| (node, stage.session_mut(node).claim(ball).unwrap()));
    roll_smoothly(&mut stage, ball);

    let winner = stage.owner(host, ball).unwrap();
    assert_ne!(winner, host);
    assert_eq!(nodes.map(|node| stage.owner(node, ball)), [Some(winner); 4]);
    for (node, claim) in claims {
        let outcome = if node == winner { Outcome::Confirmed } else { Outcome::Conflict };
        assert_eq!(stage.outcome(node, claim), Some(outcome));
    }
}

fn each_tenure_decides_what_becomes_of_a_crashed_hosts_entity(pacing: Pacing) {
    let (mut stage, [host, heir, viewer]) = Stage::new(&settings(pacing));
    let entities @ [_, ball, bot] = [Tenure::Owner, Tenure::Session, Tenure::Host]
        .map(|tenure| stage.spawn(host, Spawn::new(at(line(1.0))).tenure(tenure)));

    stage.crash(host);
    stage.run_for(ms(1000));
    assert_eq!(entities.map(|entity| stage.owner(viewer, entity)), [Some(host), Some(host), Some(heir)]);
    let film = stage.film([heir, viewer], bot, 2.0, |t| at(line(1.0 + t)));
    at_most(film.worst_error(|t| line(1.0 + t)), 0.1);

    stage.run_for(Timing::DEFAULT.drop_after);
    assert_eq!(entities.map(|entity| stage.owner(viewer, entity)), [None, Some(heir), Some(heir)]);
    at_most(stage.error(viewer, ball, line(1.0)), 0.01);
}

fn updates_delayed_across_two_changes_of_owner_are_not_applied(pacing: Pacing) {
    // The second change gives the ball either to a third member or back to the first.
    for returns in [false, true] {
        let (mut stage, [host, first, second, viewer]) = Stage::new(&settings(pacing));
        let last = if returns { first } else { host };
        let ball = stage.spawn(first, Spawn::new(at(ORIGIN)).tenure(Tenure::Session));
        let (stale, fresh) = ([-50.0, 0.0, 0.0], [0.0, 7.0, 0.0]);

        stage.set_link_weather(first, viewer, Some(Weather::delay(ms(400))));
        stage.session_mut(first).teleport(ball, at(stale)).unwrap();
        stage.run_until(ms(100), |sim| sim.session(host).pose(ball).unwrap().position[0] < -1.0).unwrap();
        stage.set_link_weather(first, viewer, None);
        for claimant in [second, last] {
            stage.session_mut(claimant).claim(ball).unwrap();
            let id = stage.id(claimant);
            stage.run_until(ms(200), |sim| sim.session(claimant).entity(ball).unwrap().owner == id).unwrap();
            stage.session_mut(claimant).teleport(ball, at(fresh)).unwrap();
        }
        stage.run_for(ms(150));

        stage.play(1.0, |stage, _| at_most(stage.error(viewer, ball, fresh), 0.01));
    }
}

fn an_entity_hidden_from_the_next_host_reaches_a_late_joiner(pacing: Pacing) {
    let (mut stage, [host, heir, witness]) = Stage::new(&settings(pacing));
    let (rarely, place) = (Tuning::DEFAULT.heartbeat(ms(60_000)), [4.0, 5.0, 6.0]);
    let flag = stage.spawn(host, Spawn::new(at(ORIGIN)).tuning(rarely).tenure(Tenure::Host));

    stage.cut_one_way(host, heir);
    stage.session_mut(host).teleport(flag, at(place)).unwrap();
    stage.run_until(ms(240), |sim| sim.session(witness).pose(flag).unwrap().position != ORIGIN).unwrap();
    assert_eq!(stage.pose(heir, flag).position, ORIGIN);
    stage.crash(host);
    stage.run_for(ms(2000));
    let joiner = stage.admit(&settings(pacing), heir);
    stage.run_for(ms(500));

    assert_eq!(stage.owner(joiner, flag), Some(heir));
    at_most(stage.error(joiner, flag, place), 0.01);
}

#[test]
fn two_members_that_swap_resting_entities_fall_quiet() {
    let (mut stage, [host, guest]) = Stage::new(&settings(Pacing::Free));
    let [ours, theirs] = [host, guest].map(|node| stage.spawn(node, Spawn::new(at(ORIGIN))));
    let guest_id = stage.id(guest);

    stage.session_mut(host).give(ours, guest_id).unwrap();
    stage.session_mut(host).claim(theirs).unwrap();
    stage.run_for(ms(100));
    let before = stage.traffic().datagrams;
    stage.run_for(ms(800));

    assert_eq!([ours, theirs].map(|it| stage.owner(guest, it)), [Some(guest), Some(host)]);
    at_most((stage.traffic().datagrams - before) as f64, 20.0);
}
