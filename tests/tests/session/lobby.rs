//! Host preference, closing, ready barriers, conditional writes and groups.

use mesh_proto::*;
use mesh_sim::{Node, Sim, Weather};
use mesh_tests::*;

fn all_ready(sim: &Sim, node: Node) -> Vec<(u32, SessionTime)> {
    sim.picked(
        node,
        |event| if let Event::AllReady { barrier, at } = *event { Some((barrier, at)) } else { None },
    )
}

#[test]
fn preference_orders_the_succession_and_unseats_nobody() {
    let (mut sim, [a, b, c, d]) = session();
    sim.session_mut(b).set_host_preference(HostPreference::Never).unwrap();
    sim.session_mut(d).set_host_preference(HostPreference::Prefer).unwrap();
    sim.run_for(secs(1));
    assert_eq!(sim.roster(c), [a, d, c, b]);

    sim.crash(a);
    assert!(sim.run_until(secs(1), |sim| sim.agreed_host() == Some(d)).is_some());
    sim.finish();
}

#[test]
fn a_founder_that_would_never_host_hands_over_to_the_first_who_would() {
    let mut reluctant = settings();
    reluctant.host_preference = HostPreference::Never;
    let (mut sim, [a, _]) = session_with(&reluctant);
    assert_eq!(sim.agreed_host(), Some(a));

    let willing = sim.joiner(&settings(), a);
    sim.run_for(secs(5));
    assert_eq!((sim.agreed_host(), sim.rare_paths().takeovers), (Some(willing), 1));
    sim.finish();
}

#[test]
fn a_closed_session_refuses_newcomers_under_any_host_until_it_is_opened() {
    let (mut sim, [a, b, _]) = session();
    assert_eq!(sim.session_mut(b).set_closed(true), Err(Error::NotHost));
    sim.session_mut(a).set_closed(true).unwrap();
    sim.session_mut(a).leave();
    sim.run_for(secs(1));
    let early = sim.joiner(&settings(), b);
    assert_eq!((sim.outcome(early), sim.session(b).is_closed()), (Err(JoinFailure::Closed), true));

    sim.session_mut(b).set_closed(false).unwrap();
    let later = sim.joiner(&settings(), b);
    assert_eq!(sim.outcome(later), Ok(()));
    sim.finish();
}

#[test]
fn a_barrier_passes_once_with_one_time_for_all() {
    let (mut sim, nodes @ [a, b, c]) = session();
    sim.set_weather(Weather::delay(ms(25)).jitter(ms(20)).loss(0.1));
    for (node, barrier, ready) in [(a, 1, true), (b, 1, true), (c, 2, true), (b, 1, false), (c, 1, true)] {
        sim.session_mut(node).set_ready(barrier, ready).unwrap();
        sim.run_for(secs(1));
    }
    assert!(sim.session(b).ready_members(1).eq([sim.id(a), sim.id(c)]));
    assert_eq!((all_ready(&sim, a), sim.count(a, &Event::ReadyChanged { barrier: 1 })), (vec![], 4));

    let asked_at = sim.session_mut(b).time();
    sim.session_mut(b).set_ready(1, true).unwrap();
    sim.run_for(secs(1));
    sim.session_mut(b).set_ready(1, false).unwrap();
    sim.session_mut(c).leave();
    sim.run_for(secs(2));
    let at = sim.session(a).all_ready_at(1).unwrap();
    assert!(nodes.iter().all(|&node| all_ready(&sim, node) == [(1, at)]));
    assert!(at > asked_at && at - asked_at < secs(1));
    assert_eq!(sim.outcomes(b).pop(), Some(Outcome::Conflict));
    sim.finish();
}

#[test]
fn a_member_that_leaves_or_dies_does_not_block_a_barrier() {
    let (mut sim, [host, b, c, leaver, e]) = session();
    [b, c, e].into_iter().for_each(|node| _ = sim.session_mut(node).set_ready(7, true).unwrap());
    sim.session_mut(leaver).leave();
    sim.run_for(secs(1));
    sim.crash(host);
    sim.run_for(secs(12));
    assert_eq!((all_ready(&sim, b).len(), all_ready(&sim, b)), (1, all_ready(&sim, c)));
    sim.finish();
}

#[test]
fn barriers_never_run_out() {
    let (mut sim, nodes) = session::<2>();
    for barrier in 0..300 {
        nodes.iter().for_each(|&node| _ = sim.session_mut(node).set_ready(barrier, true).unwrap());
        sim.run_for(ms(150));
    }
    assert!(all_ready(&sim, nodes[1]).into_iter().map(|(barrier, _)| barrier).eq(0..300));
}

#[test]
fn of_all_who_grab_one_item_exactly_one_wins_even_as_the_host_dies() {
    for after in (0..150).step_by(10) {
        let (mut sim, [host, players @ ..]) = session::<5>();
        sim.set_weather(Weather::delay(ms(25)).jitter(ms(30)).loss(0.1));
        for player in players {
            sim.session_mut(player).set_if("banana", None, Some(&[player.index() as u8])).unwrap();
        }
        sim.run_for(ms(after));
        sim.crash(host);
        sim.run_for(secs(3));

        let winner = sim.session(players[0]).get("banana").unwrap()[0];
        for player in players {
            let expected =
                if player.index() == usize::from(winner) { Outcome::Confirmed } else { Outcome::Conflict };
            assert_eq!(sim.outcomes(player).pop(), Some(expected));
        }
        sim.finish();
    }
}

#[test]
fn a_write_that_can_no_longer_be_confirmed_resolves_as_lost() {
    let (mut sim, nodes @ [a, _, c]) = session();
    sim.stall(c, secs(15));
    sim.run_for(secs(15));
    sim.session_mut(c).set("k", b"too late").unwrap();
    sim.run_for(secs(3));

    assert_eq!((sim.outcomes(c).pop(), sim.session(a).get("k")), (Some(Outcome::Lost), None));
    assert!(sim.agree(&nodes));
    sim.finish();
}

#[test]
fn a_group_gets_its_messages_and_loses_those_who_leave() {
    let (mut sim, [a, b, c, d]) = session();
    let [_, idb, idc, idd] = [a, b, c, d].map(|node| sim.id(node));
    let session = sim.session_mut(b);
    session.create_group(4).unwrap();
    [idb, idc, idd].into_iter().for_each(|member| _ = session.add_to_group(4, member).unwrap());
    session.remove_from_group(4, idd).unwrap();
    sim.run_for(secs(1));
    sim.session_mut(a).create_group(4).unwrap();
    sim.session_mut(a).send(To::Group(4), Channel::Reliable(0), b"team").unwrap();
    sim.run_for(secs(1));
    assert_eq!([a, b, c, d].map(|node| sim.messages(node).len()), [0, 1, 1, 0]);
    assert_eq!(sim.outcomes(a).pop(), Some(Outcome::Conflict));

    let changes = sim.count(d, &Event::GroupChanged { group: 4 });
    sim.session_mut(c).leave();
    sim.run_for(secs(1));
    assert!(sim.session(d).group(4).unwrap().eq([idb]));
    sim.session_mut(d).delete_group(4).unwrap();
    sim.run_for(secs(1));
    assert!(sim.session(a).group(4).is_none());
    assert_eq!(sim.count(d, &Event::GroupChanged { group: 4 }), changes + 2);
    sim.finish();
}
