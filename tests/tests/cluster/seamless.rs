//! Nobody notices a border.

use mesh_proto::world::*;
use mesh_proto::{Channel, Error, Identity, Motion, Spawn};
use mesh_sim::Weather;
use mesh_sim::world::cluster::StoreWeather;
use mesh_tests::{ms, secs};

use crate::realm::*;

const UPSETS: &[&str] =
    &["Disappeared", "Placed", "Resumed", "Left", "OwnerChanged", "LinkReset", "GroupChanged"];

#[test]
fn a_client_walks_over_a_border_with_no_jump_and_no_message_lost_however_slow_the_store() {
    let mut slow = StoreWeather::default();
    (slow.delay, slow.timeouts) = (ms(150), 0.05);
    for (loss, store) in [(0.0, StoreWeather::default()), (0.05, slow)] {
        let mut realm = Realm::divided();
        let [walker, west, east] =
            [(WEST, 40.0), (WEST, 45.0), (EAST, 70.0)].map(|(server, x)| realm.enter(server, x));
        let (id, hero) = (realm.id(walker), realm.hero(walker));
        realm.client_mut(walker).set_component(0, b"hat").unwrap();
        realm.server_at_mut(WEST).set_component(hero, 1, b"hale").unwrap();
        realm.server_at_mut(WEST).set_client_memo(id, b"gold").unwrap();
        realm.play(secs(1));
        realm.set_weather(Weather::delay(ms(25)).loss(loss));
        realm.set_store_weather(store);
        realm.forget_events();

        let mut counts = [0_u32; 2];
        for frame in 0..160 {
            let x = 40.0 + f64::from(frame) * 0.25;
            realm.client_mut(walker).move_character(at(x).velocity([5.0, 0.0, 0.0])).unwrap();
            let [up, down] = counts.map(u32::to_le_bytes);
            counts[0] += u32::from(realm.client_mut(walker).send(Channel::Reliable(0), &up).is_ok());
            counts[1] += u32::from(realm.server_at_mut(WEST).send(id, Channel::Reliable(0), &down).is_ok());
            for viewer in [west, east].into_iter().filter(|_| frame > 20) {
                let shown = realm.client_mut(viewer).pose(hero).unwrap().position[0];
                assert!((shown - x).abs() < 0.15, "{viewer} shows it at {shown}, and it is at {x}");
            }
            realm.frame();
        }
        realm.client_mut(walker).move_character(at(80.0).velocity([0.0; 3])).unwrap();
        realm.set_weather(Weather::delay(ms(25)));
        realm.play(secs(2));

        assert_eq!((realm.home(walker), realm.hero(walker)), (Some(EAST), hero));
        assert!(counts[0] > 150 && counts[1] > 150, "{counts:?}");
        assert_eq!((&realm.heard, realm.messages(walker)), (&numbers(counts[0]), &numbers(counts[1])[..]));
        let server = realm.server_at(EAST);
        assert_eq!(
            [server.component(hero, 0), server.component(hero, 1), server.client_memo(id)]
                .map(Option::unwrap),
            [&b"hat"[..], b"hale", b"gold"]
        );
        assert_eq!(realm.client_mut(walker).set_component(1, b"immortal"), Err(Error::NotOwner));
        for node in [walker, west, east] {
            let upsets = realm.take(node, UPSETS);
            assert!(upsets.iter().all(|event| event.contains("owner: None")), "{node} had {upsets:?}");
        }
        realm.assert_at_rest();
    }
}

#[test]
fn a_teleport_over_a_border_keeps_the_character_and_its_group() {
    let mut realm = Realm::divided();
    let [ann, bob] = [0.0, 5.0].map(|x| realm.enter(WEST, x));
    [ann, bob]
        .map(|node| realm.id(node))
        .into_iter()
        .for_each(|id| realm.server_at_mut(WEST).add_to_group(1, id).unwrap());
    realm.play(secs(1));
    realm.forget_events();
    let hero = realm.hero(ann);
    realm.server_at_mut(WEST).teleport(hero, Motion::at([140.0, -40.0, 0.0])).unwrap();
    realm.play(secs(5));

    assert_eq!(
        (realm.home(ann), realm.client(bob).pose(hero).unwrap().position[0].round()),
        (Some(EAST), 140.0)
    );
    assert_eq!(
        (realm.take(ann, UPSETS), realm.take(bob, UPSETS)),
        (vec![format!("Placed {{ entity: {hero} }}")], vec![])
    );
    realm.assert_at_rest();
}

#[test]
fn walking_along_a_border_hands_nobody_over() {
    let mut realm = Realm::divided();
    let walker = realm.enter(WEST, 45.0);
    for frame in 0..600 {
        let phase = f64::from(frame) / 30.0;
        realm.client_mut(walker).move_character(Motion::at([50.0 + 10.0 * phase.sin(), phase, 0.0])).unwrap();
        realm.frame();
    }
    assert_eq!([WEST, EAST].map(|server| realm.stats(server).handed_over), [0, 0]);
}

#[test]
fn groups_and_broadcasts_span_servers_and_the_servers_relay() {
    let mut realm = Realm::divided();
    let [ann, bob, cat] =
        [(WEST, 0.0), (EAST, 140.0), (EAST, 135.0)].map(|(server, x)| realm.enter(server, x));
    let ([ann_id, bob_id], bobs_hero) = ([ann, bob].map(|node| realm.id(node)), realm.hero(bob));
    realm.cut(ann, bob);
    [ann_id, bob_id].into_iter().for_each(|id| realm.server_at_mut(WEST).add_to_group(9, id).unwrap());
    realm.play(secs(2));

    for (audience, text) in
        [(Audience::All, b"all"), (Audience::Group(9), b"few"), (Audience::Viewers(bobs_hero), b"see")]
    {
        realm.server_at_mut(WEST).broadcast(audience, Channel::Reliable(0), text, |_| panic!()).unwrap();
    }
    realm.play(ms(500));
    realm.client_mut(ann).send_to_group(9, Channel::Reliable(0), b"bob", |_| panic!()).unwrap();
    realm.play(secs(1));

    let texts = [ann, bob, cat].map(|node| String::from_utf8(realm.messages(node).concat()).unwrap());
    assert_eq!(texts, ["allfewsee", "allfewseebob", "allsee"]);
    assert!(realm.client(ann).peer_stats(bob_id).unwrap().relayed);
    realm.server_at_mut(EAST).delete_group(9).unwrap();
    realm.assert_at_rest();
    assert_eq!((realm.client(ann).groups().count(), realm.client(ann).pose(bobs_hero)), (0, None));
}

#[test]
fn an_entity_crosses_with_its_id_and_memo_and_is_told_each_thing_once() {
    let mut realm = Realm::divided();
    let viewer = realm.enter(EAST, 70.0);
    let deer = realm.server_at_mut(WEST).spawn(None, Spawn::new(at(40.0)).data(b"deer")).unwrap();
    realm.server_at_mut(WEST).set_entity_memo(deer, b"shy").unwrap();
    realm.play(secs(1));
    assert_eq!(realm.server_at_mut(EAST).despawn(deer), Err(Error::NotOwner));
    realm.forget_events();
    for number in 0..120_u8 {
        let motion = at(40.0 + f64::from(number) * 0.3);
        [WEST, EAST].into_iter().for_each(|server| _ = realm.server_at_mut(server).move_entity(deer, motion));
        realm.server_at_mut(WEST).tell(deer, &[number]).unwrap();
        realm.frame();
    }
    realm.play(secs(1));

    let told: Vec<_> = [WEST, EAST].into_iter().flat_map(|server| realm.take(server, &["Told"])).collect();
    assert_eq!(
        told,
        (0..120).map(|number| format!("Told {{ entity: {deer}, bytes: [{number}] }}")).collect::<Vec<_>>()
    );
    assert_eq!(
        [WEST, EAST].map(|server| realm.server_at(server).entity_memo(deer)),
        [None, Some(&b"shy"[..])]
    );
    assert_eq!(realm.take(viewer, UPSETS), [""; 0]);
}

#[test]
fn shots_are_seen_across_a_border() {
    let mut realm = Realm::divided();
    let [ann, bob] = [(WEST, 45.0), (EAST, 70.0)].map(|(server, x)| realm.enter(server, x));
    realm.play(secs(1));
    let shot = realm.client_mut(ann).spawn_transient(Spawn::new(at(45.0)).data(b"shot"), secs(2)).unwrap();
    realm.play(ms(300));
    assert_eq!(
        realm.client(bob).entity(shot).map(|it| (it.owner, it.data)),
        Some((Some(realm.id(ann)), &b"shot"[..]))
    );
}

#[test]
fn a_second_login_at_another_server_ends_the_first() {
    let mut realm = Realm::divided();
    let first = realm.enter(WEST, 45.0);
    let second = realm.enter_as(&client_settings(realm.id(first)), EAST, 70.0);
    realm.play(secs(2));
    assert!(realm.client(first).is_idle() && realm.client(second).is_connected());
    assert_eq!(realm.take(WEST, &["ClientLeft"]), ["ClientLeft { client: ClientId(1), reason: Rebooted }"]);
}

#[test]
fn identities_hold_across_servers() {
    let (mut settings, mut own) = (settings(), client_settings(ClientId(1)));
    let [ours, theirs] = [1, 2].map(|byte| Identity::from_bytes([byte; 32]));
    (settings.identity, settings.limits.identities, own.identity, own.limits.identities) =
        (Some(ours), 1, Some(theirs.clone()), 1);
    let mut realm = Realm::with(&settings, 2);
    let client = realm.enter_as(&own, WEST, 0.0);
    realm.server_at_mut(WEST).close();
    realm.until(|it| it.home(client) == Some(EAST));
    realm.assert_at_rest();
    assert_eq!(
        (realm.server_at(EAST).identity_of(own.id), realm.saw(client, "Resumed")),
        (Some(theirs.public()), false)
    );
}

#[test]
fn up_to_256_kb_wait_in_order_for_a_client_that_does_not_read_and_its_server_is_told_of_the_rest() {
    let mut realm = Realm::divided();
    let client = realm.enter(EAST, 100.0);
    let send = |realm: &mut Realm, server, number: u8| {
        realm.server_at_mut(server).send(ClientId(1), Channel::Reliable(0), &[number; 2000])
    };
    (0..200).for_each(|number| send(&mut realm, WEST, number).unwrap());
    realm.run_for(secs(5));
    assert_eq!(send(&mut realm, EAST, 200), Err(Error::Full));

    realm.until(|it| it.messages(client).len() >= 10);
    send(&mut realm, EAST, 201).unwrap();
    send(&mut realm, WEST, 202).unwrap();
    realm.until(|it| it.messages(client).last().is_some_and(|message| message[0] == 202));

    let got: Vec<_> = realm.messages(client).iter().map(|message| message[0]).collect();
    let kept = got.len() as u8 - 2;
    assert!((127..135).contains(&kept), "{kept}");
    assert_eq!(got, (0..kept).chain([201, 202]).collect::<Vec<_>>());
    assert_eq!(realm.take(EAST, &["MessagesLost"]), ["MessagesLost { client: ClientId(1) }"]);
}

#[test]
fn an_entity_does_not_cross_until_its_game_has_read_what_it_was_told() {
    let mut realm = Realm::divided();
    let deer = realm.server_at_mut(WEST).spawn(None, Spawn::new(at(0.0))).unwrap();
    let keepers = |realm: &Realm| [WEST, EAST].map(|it| realm.server_at(it).entity_memo(deer).is_some());
    realm.play(secs(1));
    realm.server_at_mut(WEST).tell(deer, b"hit").unwrap();
    realm.server_at_mut(WEST).teleport(deer, at(100.0)).unwrap();
    realm.run_for(secs(2));
    assert_eq!(keepers(&realm), [true, false]);

    realm.assert_at_rest();
    assert_eq!(keepers(&realm), [false, true]);
    assert_eq!([WEST, EAST].map(|server| realm.saw(server, "Told")), [true, false]);
}

#[test]
fn a_client_that_leaves_is_forgotten_by_the_other_servers_and_the_copies_near_it_go() {
    let mut realm = Realm::divided();
    let client = realm.enter(EAST, 70.0);
    let traces = |realm: &Realm| (realm.server_at(WEST).distant_clients().count(), realm.stats(EAST).copies);
    realm.play(secs(1));
    assert_eq!(traces(&realm), (1, 40));

    realm.client_mut(client).leave();
    realm.play(secs(4));
    assert_eq!(traces(&realm), (0, 0));
    assert_eq!(realm.server_at_mut(WEST).kick(ClientId(1), b""), Err(Error::UnknownPeer));
}

#[test]
fn a_server_has_no_more_copies_than_it_may_and_gets_others_when_those_go() {
    let mut settings = settings();
    settings.cluster.as_mut().unwrap().copies = 10;
    let mut realm = Realm::with(&settings, 2);
    (0..30).for_each(|_| _ = realm.server_at_mut(WEST).spawn(None, Spawn::new(at(30.0))).unwrap());
    let viewer = realm.enter(EAST, 70.0);

    for _ in 0..3 {
        realm.assert_at_rest();
        let copies: Vec<_> = realm.server_at(EAST).copies().map(|it| it.id).collect();
        assert_eq!((copies.len(), realm.client(viewer).entities().count()), (10, 11));
        copies.into_iter().for_each(|entity| realm.server_at_mut(WEST).despawn(entity).unwrap());
    }
}
