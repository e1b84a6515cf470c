//! Servers die, freeze and lose their store.

use mesh_proto::world::{ClientId, ClusterState};
use mesh_proto::{Channel, Error, Identity, Spawn};
use mesh_sim::world::WorldSim;
use mesh_sim::world::cluster::StoreWeather;
use mesh_tests::{ms, secs};

use crate::realm::*;

fn outage(is_down: bool) -> StoreWeather {
    let mut weather = StoreWeather::default();
    weather.is_down = is_down;
    weather
}

#[test]
fn clients_play_on_within_seven_seconds_of_a_death_from_checkpoints_under_two_seconds_old() {
    for frames in [100, 107, 114, 121] {
        let mut realm = Realm::divided();
        let [ann, bob] = [(WEST, 0.0), (EAST, 70.0)].map(|(server, x)| realm.enter(server, x));
        let (id, hero) = (realm.id(ann), realm.hero(ann));
        [id, realm.id(bob)].into_iter().for_each(|id| realm.server_at_mut(WEST).add_to_group(1, id).unwrap());
        for frame in 0..=frames {
            realm.server_at_mut(WEST).set_component(hero, 1, &[frame]).unwrap();
            realm.frame();
        }
        realm.forget_events();
        realm.crash(WEST);

        assert!(realm.until(|it| it.saw(ann, "Resumed") && it.saw(ann, "Placed")) < secs(7));
        assert!(frames - realm.server_at(EAST).component(hero, 1).unwrap()[0] < 40);
        realm.client_mut(ann).send(Channel::Reliable(0), b"back").unwrap();
        realm.assert_at_rest();
        assert_eq!(
            (realm.hero(ann), realm.stats(EAST).entities, realm.heard.concat()),
            (hero, 82, b"back".to_vec())
        );
        assert!(!realm.saw(bob, "Resumed") && !realm.saw(bob, "GroupChanged"));
    }
}

#[test]
fn a_server_that_was_frozen_past_its_lease_changes_nothing_and_then_serves_again() {
    // The second time, its clock stands still too, so that it believes in its lease and only the fence stops it.
    for freeze in [WorldSim::stall, WorldSim::suspend] {
        let mut realm = Realm::divided();
        let deer = realm.server_at_mut(WEST).spawn(None, Spawn::new(at(0.0))).unwrap();
        realm.play(secs(1));
        freeze(&mut realm, WEST, secs(8));
        realm.play(secs(7));
        realm.server_at_mut(EAST).set_entity_memo(deer, b"new").unwrap();
        realm.run_for(secs(1));
        let _ = realm.server_at_mut(WEST).set_entity_memo(deer, b"stale");
        let _ = realm.server_at_mut(WEST).spawn(None, Spawn::new(at(0.0)));
        realm.run_for(ms(600));
        realm.play(secs(5));

        let changes = realm.take(WEST, &["ClusterChanged"]);
        assert_eq!(
            changes[1..],
            ["ClusterChanged { state: Suspended }", "ClusterChanged { state: Serving }"]
        );
        let memos: Vec<_> =
            [WEST, EAST].iter().filter_map(|&it| realm.server_at(it).entity_memo(deer)).collect();
        assert_eq!((memos, realm.stats(WEST).entities + realm.stats(EAST).entities), (vec![&b"new"[..]], 81));
        realm.assert_at_rest();
    }
}

#[test]
fn a_store_that_is_away_for_two_seconds_goes_unnoticed() {
    let mut realm = Realm::divided();
    let client = realm.enter(WEST, 0.0);
    realm.forget_events();
    realm.set_store_weather(outage(true));
    realm.play(ms(2300));
    realm.set_store_weather(outage(false));
    realm.assert_at_rest();
    assert!([WEST, EAST, client].iter().all(|&node| realm.take_events(node).is_empty()));
}

#[test]
fn without_the_store_servers_stop_and_the_world_comes_back_whole_however_long_that_takes() {
    let mut realm = Realm::divided();
    let clients = [(WEST, 0.0), (EAST, 70.0)].map(|(server, x)| realm.enter(server, x));
    let heroes = clients.map(|node| realm.hero(node));
    realm.set_store_weather(outage(true));
    let stopped =
        realm.until(|it| [WEST, EAST].iter().all(|&node| it.saw(node, "ClusterChanged { state: Suspended")));
    assert!(stopped <= secs(4) + FRAME, "{stopped:?}");
    assert_eq!(realm.server_at_mut(WEST).spawn(None, Spawn::new(at(0.0))), Err(Error::NotInSession));
    let late = realm.enter(WEST, 0.0);
    realm.play(secs(100));
    realm.set_store_weather(outage(false));
    realm.until(|it| clients.iter().all(|&node| it.saw(node, "Resumed")));
    realm.assert_at_rest();

    assert_eq!(realm.take_events(late), ["JoinFailed { reason: NoHost, data: [] }"]);
    assert_eq!(
        (clients.map(|node| realm.hero(node)), realm.stats(WEST).entities + realm.stats(EAST).entities),
        (heroes, 82)
    );
}

#[test]
fn the_world_comes_back_whole_after_every_lease_is_revoked_or_every_server_restarted() {
    for upset in [WorldSim::revoke_lease, WorldSim::reboot] {
        let mut realm = Realm::divided();
        let client = realm.enter(WEST, 20.0);
        let (hero, time) = (realm.hero(client), realm.client(client).time());
        [WEST, EAST].into_iter().for_each(|server| upset(&mut realm, server));

        assert!(realm.until(|it| it.saw(client, "Resumed")) < secs(7));
        realm.assert_at_rest();
        assert_eq!((realm.hero(client), realm.stats(WEST).entities + realm.stats(EAST).entities), (hero, 81));
        assert!(realm.server_at(WEST).time() > time + secs(2));
    }
}

#[test]
fn a_client_gives_up_a_minute_after_the_last_server_answered() {
    let mut realm = Realm::divided();
    let client = realm.enter(WEST, 0.0);
    [WEST, EAST].into_iter().for_each(|server| realm.crash(server));
    assert_eq!(realm.until(|it| it.saw(client, "Left { reason: Dropped")).as_secs() / 10, 6);
}

#[test]
fn a_restored_client_that_never_comes_back_is_dropped() {
    let mut realm = Realm::divided();
    let client = realm.enter(WEST, 0.0);
    [WEST, client].into_iter().for_each(|node| realm.crash(node));
    realm.until(|it| it.saw(EAST, "ClientLeft { client: ClientId(1), reason: Dropped"));
    realm.assert_at_rest();
    assert_eq!(realm.stats(EAST).entities, 80);
}

#[test]
fn a_store_that_is_full_stops_its_servers_until_it_has_room_and_lets_one_close() {
    let mut realm = Realm::divided();
    let (client, mut full) = (realm.enter(WEST, 0.0), StoreWeather::default());
    full.is_full = true;
    realm.set_store_weather(full);
    realm.client_mut(client).move_character(at(5.0)).unwrap();
    realm.server_at_mut(EAST).close();

    assert!(realm.until(|it| it.saw(WEST, "ClusterChanged { state: Suspended")) < secs(13));
    assert!(realm.until(|it| it.saw(EAST, "ClusterChanged { state: Closed")) < secs(12));
    realm.set_store_weather(outage(false));
    realm.until(|it| it.saw(client, "Resumed") && it.stats(WEST).entities == 81);
}

#[test]
fn a_client_for_which_there_is_no_room_waits_for_the_next_server() {
    let mut settings = settings();
    settings.clients = 1;
    let mut realm = Realm::with(&settings, 2);
    let clients = [(WEST, 0.0), (EAST, 300.0)].map(|(server, x)| realm.enter(server, x));
    realm.play(secs(2));
    realm.crash(WEST);
    realm.reboot(EAST);
    realm.play(secs(40));
    realm.reboot(WEST);
    realm.until(|it| clients.iter().all(|&node| it.saw(node, "Resumed") || it.saw(node, "Left")));
    assert!(clients.iter().all(|&node| !realm.saw(node, "Left")));
}

#[test]
fn nobody_is_accepted_once_the_lease_has_lapsed() {
    let mut realm = Realm::with(&settings(), 1);
    let (node, door) = (realm.add(&client_settings(ClientId(1))), realm.address(WEST));
    realm.client_mut(node).join(door, b"").unwrap();
    realm.run_for(secs(1));
    realm.read_server_at(WEST, |_, _| {});
    realm.revoke_lease(WEST);
    while realm.server_at(WEST).cluster_state() == Some(ClusterState::Serving) {
        realm.run_for(ms(1));
    }
    assert_eq!(realm.server_at_mut(WEST).accept(ClientId(1), b""), Err(Error::NotInSession));
}

#[test]
fn another_identity_cannot_take_the_place_of_a_restored_client() {
    let (mut settings, mut own) = (settings(), client_settings(ClientId(1)));
    let [ours, theirs, other] = [1, 2, 3].map(|byte| Some(Identity::from_bytes([byte; 32])));
    (settings.identity, settings.limits.identities, own.identity, own.limits.identities) =
        (ours, 1, theirs, 1);
    let mut realm = Realm::with(&settings, 2);
    let client = realm.enter_as(&own, WEST, 0.0);
    let hero = realm.hero(client);
    realm.crash(WEST);
    realm.stall(client, secs(12));
    realm.until(|it| it.saw(EAST, "ClientArrived"));
    own.identity = other;
    let impostor = realm.enter_as(&own, EAST, 0.0);

    realm.until(|it| it.saw(client, "Resumed") || it.saw(client, "Left"));
    assert_eq!((realm.client(client).character(), realm.saw(impostor, "Joined")), (Some(hero), false));
}

#[test]
fn hundreds_of_entities_are_restored_within_seven_seconds_and_each_once() {
    let mut settings = settings();
    settings.extra_entities = 600;
    // The store lists checkpoints by server, so the dead one's come before its heir's once, and once after.
    for (dead, heir) in [(WEST, EAST), (EAST, WEST)] {
        let mut realm = Realm::with(&settings, 2);
        (0..550).for_each(|_| _ = realm.server_at_mut(dead).spawn(None, Spawn::new(at(0.0))).unwrap());
        realm.play(secs(1));
        realm.crash(dead);

        assert!(realm.until(|it| it.stats(heir).entities == 550) < secs(7));
        realm.assert_at_rest();
        assert_eq!((realm.stats(heir).restored, realm.store().keys("checkpoint/").count()), (550, 550));
    }
}

#[test]
fn a_client_finds_whichever_of_four_servers_is_left() {
    for place in 1..4 {
        let mut realm = Realm::with(&settings(), 4);
        let (client, last) = (realm.enter(WEST, 0.0), realm.servers().nth(place).unwrap());
        realm.play(secs(1));
        realm.servers().filter(|&server| server != last).for_each(|server| realm.crash(server));

        assert!(realm.until(|it| it.saw(client, "Resumed")) < secs(8));
        assert_eq!(realm.home(client), Some(last));
    }
}

#[test]
fn a_component_that_a_client_wrote_after_the_last_checkpoint_outlives_its_server() {
    let mut realm = Realm::divided();
    let client = realm.enter(WEST, 0.0);
    let hero = realm.hero(client);
    realm.cut_from_store(WEST, true);
    realm.client_mut(client).set_component(0, b"hat").unwrap();
    realm.play(ms(500));
    assert_eq!(realm.server_at(WEST).component(hero, 0), Some(&b"hat"[..]));
    realm.crash(WEST);

    realm.until(|it| it.saw(client, "Resumed"));
    realm.assert_at_rest();
    assert_eq!(realm.server_at(EAST).component(hero, 0), Some(&b"hat"[..]));
}

#[test]
fn the_age_of_the_checkpoints_stays_under_two_seconds_until_the_store_is_away() {
    let mut realm = Realm::divided();
    let mut oldest = ms(0);
    for _ in 0..80 {
        realm.frame();
        oldest = oldest.max(realm.stats(WEST).checkpoint_age);
    }
    assert!((secs(1)..secs(2)).contains(&oldest), "{oldest:?}");

    realm.set_store_weather(outage(true));
    realm.play(ms(2800));
    let stats = realm.stats(WEST);
    assert!(stats.servers == 2 && stats.checkpoint_age > secs(2), "{stats:?}");
}

#[test]
fn an_unreliable_message_to_a_client_that_has_yet_to_return_is_no_error() {
    let mut realm = Realm::divided();
    let client = realm.enter(WEST, 0.0);
    let id = realm.id(client);
    realm.play(secs(2));
    [WEST, client].into_iter().for_each(|node| realm.crash(node));
    realm.until(|it| it.stats(EAST).restored > 0);
    realm.play(ms(500));

    assert_eq!(realm.server_at_mut(EAST).send(id, Channel::Unreliable, b"hello"), Ok(()));
}

#[test]
fn a_game_may_sleep_during_and_after_a_stay_whose_handover_failed_with_a_message_unread() {
    let mut realm = Realm::divided();
    let client = realm.enter(WEST, 0.0);
    realm.play(secs(1));
    let (id, hero, start) = (realm.id(client), realm.hero(client), realm.now());
    realm.server_at_mut(WEST).send(id, Channel::Reliable(0), b"unread").unwrap();
    realm.server_at_mut(WEST).teleport(hero, at(100.0)).unwrap();
    while realm.home(client) == Some(WEST) {
        assert!(realm.now() < start + secs(10), "it was never handed over");
        realm.run_for(ms(1));
    }
    // The next server never lets it in, and the last lives just long enough to say that it has sent all.
    realm.crash(EAST);
    realm.run_for(ms(500));
    realm.crash(WEST);
    realm.run_for(secs(5));
    realm.frame();
    let while_seeking = realm.client_mut(client).may_have_event();

    realm.client_mut(client).leave();
    realm.until(|it| it.saw(client, "Left"));
    assert_eq!([while_seeking, realm.client_mut(client).may_have_event()], [false; 2]);
}
