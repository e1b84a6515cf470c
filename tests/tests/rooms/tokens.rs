//! A kick replaces the room's token.

use mesh_proto::{Event, Instant, Machine, Standing};
use mesh_sim::Node;
use mesh_tests::town::{HOME, Town};
use mesh_tests::{Story, identity, ms, secs};

/// Has `node` speak to the server with a copy of a session in which it was host, and so has the token of that time.
/// Returns whether the server lets that hold the room.
fn takes_the_room(town: &mut Town, node: Node, mut former: mesh_proto::Session<'static>) -> bool {
    let (server, mut out, mut held) = (town.address(town.server), [0; 1200], false);
    let (mut rendezvous, from) = (town.rendezvous(town.server).unwrap().fork(), town.address(node));
    for step in 0..600 {
        let now = Instant::ZERO + town.now() + ms(10 * step);
        while let mesh_proto::Command::Transmit { to, len } = former.poll_command(now, &mut out) {
            let answers =
                (to == server).then(|| mesh_tests::asker::exchange(&mut rendezvous, now, from, &out[..len]));
            for (_, tell) in answers.into_iter().flatten().filter(|(to, _)| *to == from) {
                held |= mesh_tests::asker::State::of(&tell) == mesh_tests::asker::State::Held;
                former.handle(now, mesh_proto::Input::Datagram { from: server, bytes: &tell });
            }
        }
    }
    held
}

/// A session of four, whose last member has been host and has kept a copy of itself from then.
fn with_a_former_host() -> (Town, [Node; 4], mesh_proto::Session<'static>) {
    let mut town = Town::new(1);
    let [pest, host, heir, third] = town.party([HOME; 4]);
    let (copy, id) = (town.session(pest).fork(), town.id(host));
    town.session_mut(pest).hand_over(id).unwrap();
    town.run_for(secs(1));
    (town, [host, heir, third, pest], copy)
}

#[test]
fn a_kicked_member_cannot_take_the_room_and_nobody_else_notices() {
    let (mut town, [host, _, _, pest], copy) = with_a_former_host();
    assert!(takes_the_room(&mut town, pest, copy.fork()));
    let id = town.id(pest);
    town.session_mut(host).kick(id).unwrap();
    for _ in 0..30 {
        town.run_for(ms(10));
        assert_eq!(town.rooms(), 1);
    }
    assert!(!takes_the_room(&mut town, pest, copy));
    let joiner = town.player(HOME);
    assert_eq!(
        (town.join(joiner), town.outcomes(host), town.count(host, &Event::RoomOpened)),
        (Ok(()), vec![], 1)
    );
    town.finish();
}

#[test]
fn the_token_is_replaced_whenever_after_the_kick_the_host_dies() {
    for wait in (30..200).step_by(10) {
        let (mut town, [host, heir, _, pest], copy) = with_a_former_host();
        let id = town.id(pest);
        town.session_mut(host).kick(id).unwrap();
        town.run_for(ms(wait));
        town.crash(host);
        town.run_for(secs(2));
        assert!(town.session(heir).member(id).is_none() && !takes_the_room(&mut town, pest, copy), "{wait}");
        let joiner = town.player(HOME);
        assert_eq!((town.join(joiner), town.count(heir, &Event::RoomOpened)), (Ok(()), 1), "{wait}");
        town.finish();
    }
}

#[test]
fn a_member_that_missed_two_kicks_and_has_moved_is_still_introduced() {
    let mut town = Town::new(1);
    let [host, second, third, away, pests @ ..] = town.party([HOME; 6]);
    town.partition(&[away]);
    for pest in pests {
        let id = town.id(pest);
        town.session_mut(host).kick(id).unwrap();
    }
    town.run_for(secs(40));
    let router = town.router_of(away).unwrap();
    town.renumber(router);
    town.heal();
    assert!(town.unite(&[host, second, third, away], secs(15)).is_some());
    town.finish();
}

#[test]
fn a_member_that_is_banned_after_it_has_left_cannot_take_the_room() {
    let mut town = Town::new(1);
    let nodes @ [pest, host, _, _] = [0, 1, 2, 3].map(|number| {
        (town.settings.identity, town.settings.limits.identities) = (Some(identity(number)), 1);
        town.player(HOME)
    });
    town.meet(&nodes);
    let (copy, id) = (town.session(pest).fork(), town.id(host));
    town.session_mut(pest).hand_over(id).unwrap();
    town.run_for(secs(1));
    town.session_mut(pest).leave();
    town.run_for(secs(1));
    assert!(takes_the_room(&mut town, pest, copy.fork()));

    town.session_mut(host).set_standing(identity(0).public(), Some(Standing::Banned)).unwrap();
    town.run_for(secs(1));
    assert!(!takes_the_room(&mut town, pest, copy));
    town.finish();
}
