//! Servers come and go.

use mesh_proto::world::*;
use mesh_proto::{Channel, Spawn};
use mesh_tests::secs;

use crate::realm::*;

#[test]
fn a_new_server_takes_its_share_and_then_things_stay_put() {
    let mut realm = Realm::with(&settings(), 1);
    (0..12).for_each(|place| _ = realm.enter(WEST, f64::from(place) * 100.0));
    let late = [(); 2].map(|()| realm.add_server(&settings()));
    realm.play(secs(15));
    let shares = |realm: &Realm| {
        [WEST, late[0], late[1]].map(|it| realm.stats(it)).map(|it| (it.clients, it.zones, it.handed_over))
    };
    let settled = shares(&realm);
    realm.play(secs(15));

    assert!(
        settled.iter().all(|&(clients, zones, _)| (3..=5).contains(&clients) && zones == clients),
        "{settled:?}"
    );
    assert_eq!(shares(&realm), settled);
    assert!(realm.clients().all(|node| !realm.saw(node, "Resumed")));
}

#[test]
fn a_crowded_zone_gets_a_server_to_itself() {
    let mut realm = Realm::with(&settings(), 1);
    (0..16).for_each(|_| _ = realm.enter(WEST, 0.0));
    let others = [100.0, 200.0, 300.0].map(|x| realm.enter(WEST, x));
    let second = realm.add_server(&settings());
    realm.play(secs(10));
    assert_eq!((realm.stats(WEST).zones, others.map(|node| realm.home(node))), (1, [Some(second); 3]));
}

#[test]
fn a_world_is_upgraded_one_server_at_a_time_and_no_client_notices() {
    let mut realm = Realm::with(&settings(), 2);
    let clients = [(WEST, 40.0), (EAST, 70.0), (WEST, 75.0)].map(|(server, x)| realm.enter(server, x));
    realm.play(secs(3));
    realm.forget_events();
    let mut sent = 0_u32;
    for server in [WEST, EAST] {
        realm.server_at_mut(server).close();
        let began = realm.now();
        while !realm.server_at(server).is_idle() {
            sent += u32::from(
                realm.client_mut(clients[0]).send(Channel::Reliable(0), &sent.to_le_bytes()).is_ok(),
            );
            realm.frame();
        }
        assert!(realm.now() - began < secs(3));
        realm.reboot(server);
        realm.play(secs(1));
    }
    realm.assert_at_rest();

    assert_eq!(realm.heard, numbers(sent));
    assert!(sent > 10 && clients.iter().all(|&node| realm.take_events(node).is_empty()));
}

#[test]
fn a_full_or_draining_server_sends_a_joiner_on() {
    let mut settings = settings();
    settings.clients = 1;
    let mut realm = Realm::with(&settings, 2);
    let clients = [(); 3].map(|()| realm.enter(WEST, 0.0));
    realm.play(secs(2));
    assert_eq!(clients.map(|node| realm.home(node)), [Some(WEST), Some(EAST), None]);
    assert_eq!(realm.take_events(clients[2]), ["JoinFailed { reason: Full, data: [] }"]);
    // The zone's holder has no seat for the second, who sees the first all the same.
    assert_eq!(realm.client(clients[1]).entities().count(), 2);
}

#[test]
fn the_last_server_leaves_everything_to_its_checkpoints() {
    let mut realm = Realm::with(&settings(), 1);
    let client = realm.enter(WEST, 0.0);
    realm.client_mut(client).teleport(at(33.0)).unwrap();
    realm.play(FRAME * 3);
    realm.server_at_mut(WEST).close();
    realm.until(|it| it.server_at(WEST).is_idle());
    assert_eq!(realm.server_at(WEST).cluster_state(), Some(ClusterState::Closed));
    realm.reboot(WEST);

    assert!(realm.until(|it| it.saw(client, "Resumed")) < secs(3));
    assert_eq!(realm.server_at(WEST).entity(realm.hero(client)).unwrap().pose.position[0].round(), 33.0);
}

#[test]
fn the_clients_of_other_servers_in_groups_with_ours_leave_room_for_ours() {
    let mut few = settings();
    few.clients = 2;
    let mut realm = Realm::with(&few, 1);
    realm.add_server(&settings());
    realm.play(secs(1));
    let clients: Vec<_> =
        [(WEST, 0.0)].into_iter().chain([(EAST, 300.0); 24]).map(|(at, x)| realm.enter(at, x)).collect();
    for node in clients {
        let id = realm.id(node);
        realm.server_at_mut(EAST).add_to_group(1, id).unwrap();
    }
    realm.play(secs(2));
    let last = realm.enter(WEST, 0.0);
    assert_eq!(realm.home(last), Some(WEST));
}

#[test]
fn a_zone_is_held_by_one_server_for_as_long_as_something_is_in_it() {
    let mut realm = Realm::divided();
    let holders = |realm: &Realm, x: f32| [WEST, EAST].map(|it| realm.server_at(it).holds([x, 0.0, 0.0]));
    assert_eq!([49.0, 51.0, -300.0].map(|x| holders(&realm, x)), [[true, false], [false, true], [false; 2]]);

    let deer = realm.server_at_mut(WEST).spawn(None, Spawn::new(at(-300.0))).unwrap();
    realm.play(secs(1));
    assert_eq!(holders(&realm, -300.0), [true, false]);

    realm.server_at_mut(WEST).despawn(deer).unwrap();
    realm.play(secs(12));
    assert_eq!([0.0, -300.0].map(|x| holders(&realm, x)), [[true, false], [false; 2]]);
}

#[test]
fn a_closing_server_hands_over_what_fits_and_leaves_the_rest_for_the_next() {
    let mut settings = settings();
    (settings.clients, settings.extra_entities) = (1, 9);
    let mut realm = Realm::with(&settings, 2);
    for (server, x) in [(WEST, 0.0); 8].into_iter().chain([(EAST, 100.0); 7]) {
        realm.server_at_mut(server).spawn(None, Spawn::new(at(x))).unwrap();
    }
    realm.play(secs(1));
    realm.server_at_mut(WEST).close();
    assert!(realm.until(|it| it.server_at(WEST).is_idle()) < secs(6));
    realm.play(secs(2));
    assert_eq!((realm.stats(EAST).entities, realm.stats(EAST).taken_over), (10, 3));

    realm.reboot(WEST);
    realm.play(secs(6));
    realm.assert_at_rest();
    assert_eq!([WEST, EAST].map(|server| realm.stats(server).entities), [8, 7]);
    let room = (0..9).filter(|_| realm.server_at_mut(EAST).spawn(None, Spawn::new(at(100.0))).is_ok());
    assert_eq!(room.count(), 3);
}
