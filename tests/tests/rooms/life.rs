//! A room through the life of its session and of its server.

use mesh_proto::{Event, JoinFailure, RoomFailure};
use mesh_sim::Node;
use mesh_tests::town::{CODE, HOME, STRICT, Town};
use mesh_tests::{Story, ms, secs};

fn room_events(town: &Town, node: Node) -> Vec<Result<(), RoomFailure>> {
    town.picked(node, |event| match *event {
        Event::RoomOpened => Some(Ok(())),
        Event::RoomFailed { reason } => Some(Err(reason)),
        _ => None,
    })
}

#[test]
fn the_room_follows_the_host_role_however_that_moves() {
    let departures: [fn(&mut Town, Node, Node); 3] = [
        |town, host, _| town.crash(host),
        |town, host, _| town.session_mut(host).leave(),
        |town, host, heir| {
            let heir = town.id(heir);
            town.session_mut(host).hand_over(heir).unwrap();
        },
    ];
    for depart in departures {
        let mut town = Town::new(1);
        let [host, heir, _] = town.party([HOME; 3]);
        depart(&mut town, host, heir);
        town.run_for(secs(1));
        assert_eq!(room_events(&town, heir), [Ok(())]);

        // A joiner that cannot reach the first host is only let in if the server names the second.
        town.crash(host);
        for wait in [secs(0), secs(60)] {
            town.run_for(wait);
            let joiner = town.player(HOME);
            assert_eq!(town.join(joiner), Ok(()));
            assert_eq!(town.session(joiner).host(), Some(town.id(heir)));
        }
        town.finish();
    }
}

#[test]
fn a_join_that_starts_as_the_host_dies_ends_with_its_successor() {
    let mut town = Town::new(1);
    let ([host, heir, _], joiner) = (town.party([HOME; 3]), town.player(HOME));
    town.crash(host);
    assert_eq!(town.join(joiner), Ok(()));
    assert_eq!(town.session(joiner).host(), Some(town.id(heir)));
    town.finish();
}

#[test]
fn the_survivor_of_two_keeps_the_room() {
    let mut town = Town::new(1);
    let ([host, _], joiner) = (town.party([HOME; 2]), town.player(HOME));
    town.crash(host);
    let server = town.server;
    assert_eq!(town.run_until(secs(30), |sim| sim.rendezvous(server).unwrap().rooms() == 0), None);
    assert_eq!(town.join(joiner), Ok(()));
    town.finish();
}

#[test]
fn a_host_that_is_cut_off_from_the_majority_leaves_the_room_to_it() {
    let mut town = Town::new(1);
    let [host, heir, third] = town.party([HOME; 3]);
    town.cut(host, heir);
    town.cut(host, third);
    for _ in 0..4 {
        town.run_for(ms(1100));
        let joiner = town.player(HOME);
        town.cut(host, joiner);
        let (outcome, took) = town.join_by(joiner, CODE);
        assert!(outcome.is_ok() && took < ms(600), "{outcome:?} after {took:?}");
    }
    town.finish();
}

#[test]
fn a_session_goes_on_when_the_server_dies() {
    let mut town = Town::new(1);
    let ([host, heir, third], server) = (town.party([HOME; 3]), town.server);
    town.crash(server);
    town.run_for(secs(120));
    assert!(town.all_direct(&[host, heir, third]));
    assert_eq!(room_events(&town, host), [Ok(()), Err(RoomFailure::NoAnswer)]);

    town.crash(host);
    assert!(town.run_until(secs(1), |sim| sim.agreed_host() == Some(heir)).is_some());
    town.run_for(secs(20));
    assert!(town.all_direct(&[heir, third]));
    assert_eq!(room_events(&town, heir), [Err(RoomFailure::NoAnswer)]);
    town.finish();
}

#[test]
fn a_member_that_comes_and_goes_does_not_make_a_dead_server_look_alive() {
    let mut town = Town::new(1);
    let ([host, _, third], server) = (town.party([HOME; 3]), town.server);
    town.crash(server);
    town.run_for(secs(10));
    town.stall(third, secs(2));
    town.run_for(secs(10));
    assert_eq!(room_events(&town, host), [Ok(()), Err(RoomFailure::NoAnswer)]);
    town.finish();
}

#[test]
fn a_restarted_server_has_the_room_again_in_seconds() {
    for outage in [0, 3, 60] {
        let mut town = Town::new(1);
        let ([host, _], joiner, server) = (town.party([HOME; 2]), town.player(HOME), town.server);
        town.crash(server);
        town.run_for(secs(outage));
        town.reboot(server);
        assert_eq!(town.rooms(), 0);
        town.run_for(ms(5200));
        assert_eq!(town.join(joiner), Ok(()), "after {outage} s");
        assert_eq!(room_events(&town, host).last(), Some(&Ok(())));
        town.finish();
    }
}

#[test]
fn a_pair_that_the_server_relays_outlives_its_restart() {
    let mut town = Town::relaying(1);
    let ([a, b], server) = (town.party([STRICT; 2]), town.server);
    town.reboot(server);
    town.run_for(secs(2));
    assert!(town.talk(a, b));
    assert_eq!(town.count(a, &Event::LinkReset { member: town.id(b) }), 0);
    town.finish();
}

#[test]
fn members_that_need_the_relay_elect_a_host_after_the_server_died_with_the_last() {
    let mut town = Town::relaying(1);
    let ([host, heir, third], server) = (town.party([STRICT; 3]), town.server);
    town.crash(host);
    town.reboot(server);
    assert!(town.run_until(secs(2), |sim| sim.agreed_host() == Some(heir)).is_some());
    town.run_for(secs(1));
    assert_eq!([heir, third].map(|node| room_events(&town, node)), [vec![Ok(())], vec![]]);
    town.finish();
}

#[test]
fn a_split_heals_after_every_mapping_has_expired_or_changed() {
    for (side, renumbered) in [(1, false), (2, false), (1, true), (2, true)] {
        let mut town = Town::new(1);
        let nodes = town.party([HOME; 4]);
        town.partition(&nodes[..side]);
        town.run_for(secs(60));
        assert_eq!(town.roster(nodes[0]).len(), side);
        for node in nodes.into_iter().filter(|_| renumbered) {
            let router = town.router_of(node).unwrap();
            town.renumber(router);
        }
        town.heal();
        assert!(town.unite(&nodes, secs(6)).is_some(), "{side} apart, renumbered {renumbered}");
        town.run_for(secs(2));
        assert!(town.all_direct(&nodes));
        let joiner = town.player(HOME);
        assert_eq!((town.join(joiner), town.rooms()), (Ok(()), 1));
        town.finish();
    }
}

#[test]
fn a_room_expires_twenty_seconds_after_its_host_last_spoke() {
    let mut town = Town::new(1);
    let ([host], joiner) = (town.party([HOME]), town.player(HOME));
    town.crash(host);
    town.run_for(secs(17));
    assert_eq!(town.rooms(), 1);
    town.run_for(secs(2));
    assert_eq!((town.rooms(), town.join(joiner)), (0, Err(JoinFailure::UnknownRoom)));
    town.finish();
}

#[test]
fn closing_a_room_frees_its_code_and_the_session_goes_on() {
    let mut town = Town::new(1);
    let (pair, other) = (town.party([HOME; 2]), town.player(HOME));
    town.session_mut(pair[0]).close_room().unwrap();
    town.run_for(ms(200));
    assert_eq!(town.rooms(), 0);

    town.open(other);
    let asked = |town: &Town| pair.map(|node| town.link_traffic(node, town.server));
    let before = asked(&town);
    town.run_for(secs(60));
    assert!(town.all_direct(&pair));
    assert_eq!(asked(&town), before);
    town.finish();
}

#[test]
fn a_member_that_the_server_relays_learns_that_the_room_is_closed() {
    let mut town = Town::relaying(1);
    let ([host, guest], server) = (town.party([STRICT; 2]), town.server);
    town.session_mut(host).close_room().unwrap();
    town.run_for(secs(3));
    let sent = |town: &Town| [host, guest].map(|node| town.link_traffic(node, server));
    let before = sent(&town);
    town.run_for(secs(30));
    assert_eq!((town.rooms(), sent(&town)), (0, before));
    town.finish();
}

#[test]
fn either_of_a_pair_that_the_server_relays_can_say_goodbye() {
    for leaver in 0..2 {
        let mut town = Town::relaying(1);
        let pair = town.party([STRICT; 2]);
        town.session_mut(pair[leaver]).leave();
        town.run_for(ms(600));
        let stayer = pair[1 - leaver];
        assert!(town.session(pair[leaver]).is_idle() && town.session(stayer).is_host());
        assert_eq!((town.roster(stayer), town.session(stayer).linked().count()), (vec![stayer], 0));
        town.finish();
    }
}

#[test]
fn the_last_member_to_leave_frees_the_code() {
    let mut town = Town::new(1);
    for node in town.party([HOME; 3]) {
        assert_eq!(town.rooms(), 1);
        town.session_mut(node).leave();
        town.run_for(secs(1));
    }
    assert_eq!(town.rooms(), 0);
    town.finish();
}

#[test]
fn a_host_may_start_afresh_under_the_same_code_at_once() {
    let mut town = Town::new(1);
    let [host] = town.party([HOME]);
    town.session_mut(host).leave();
    town.run_until(secs(1), |sim| sim.session(host).is_idle()).unwrap();
    town.found(host, CODE);
    town.run_for(secs(1));
    assert_eq!(room_events(&town, host), [Ok(()); 2]);
    town.finish();
}

#[test]
fn a_room_whose_closing_the_server_missed_can_be_opened_again() {
    let mut town = Town::new(1);
    let ([host], server) = (town.party([HOME]), town.server);
    town.cut(host, server);
    town.session_mut(host).close_room().unwrap();
    town.run_for(secs(1));
    town.heal();
    let address = town.address(server);
    town.session_mut(host).open_room(address, CODE).unwrap();
    town.run_for(secs(1));
    assert_eq!(room_events(&town, host), [Ok(()); 2]);
    town.finish();
}

#[test]
fn a_new_code_replaces_the_old_one() {
    let mut town = Town::new(1);
    let ([host, _], joiner, server) = (town.party([HOME; 2]), town.player(HOME), town.server);
    let address = town.address(server);
    town.session_mut(host).open_room(address, "red fox").unwrap();
    town.run_for(secs(1));
    assert_eq!((town.rooms(), town.join(joiner)), (1, Err(JoinFailure::UnknownRoom)));
    assert_eq!(town.join_by(joiner, "red fox").0, Ok(()));
    town.finish();
}

#[test]
fn another_session_cannot_have_the_code_until_it_is_free() {
    let mut town = Town::new(1);
    let ([host], rival, joiner) = (town.party([HOME]), town.player(HOME), town.player(HOME));
    town.found(rival, CODE);
    town.run_for(secs(60));
    assert_eq!(room_events(&town, rival), [Err(RoomFailure::Taken)]);
    assert_eq!(town.join(joiner), Ok(()));
    assert_eq!(town.session(joiner).host(), Some(town.id(host)));

    town.session_mut(host).close_room().unwrap();
    town.run_for(secs(6));
    assert_eq!(room_events(&town, rival), [Err(RoomFailure::Taken), Ok(())]);
    town.finish();
}

#[test]
fn a_full_server_says_so_and_opens_the_room_once_it_has_a_place() {
    let mut town = Town::with(1, |server| server.rooms = 1);
    let ([first], second) = (town.party([HOME]), town.player(HOME));
    town.found(second, "red fox");
    town.run_for(secs(30));
    assert_eq!(room_events(&town, second), [Err(RoomFailure::Full)]);
    town.crash(first);
    town.run_for(secs(26));
    assert_eq!(room_events(&town, second), [Err(RoomFailure::Full), Ok(())]);
    town.finish();
}
