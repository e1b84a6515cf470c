//! Components, transient entities, attachment and rewind in a world.

use mesh_proto::world::{Audience, ClientId, ClientSettings, ServerSettings};
use mesh_proto::{Channel, Error, JoinFailure, Limit, Limits, Motion, Spawn, Viewing};
use mesh_sim::{Node, Weather};
use mesh_tests::{ms, secs};

use crate::scene::{SERVER, Scene, at, client_settings, settings};

fn game_settings() -> ServerSettings {
    let mut settings = settings();
    settings.limits = Limits::WORLD_GAME;
    settings
}

fn player(id: u64) -> ClientSettings {
    let mut settings = client_settings(id);
    (settings.limits, settings.viewing) = (Limits::WORLD_GAME, Viewing::INTERPOLATE);
    settings
}

fn world<const N: usize>(places: [f64; N]) -> (Scene, [Node; N]) {
    let (mut scene, mut ids) = (Scene::new(&game_settings()), 1..);
    let nodes = places.map(|x| scene.enter(&player(ids.next().unwrap()), x));
    scene.play(secs(1));
    (scene, nodes)
}

#[test]
fn components_reach_those_who_see_the_entity_now_or_later_and_the_servers_word_stands() {
    let (mut scene, [owner, near, far]) = world([0.0, 5.0, 500.0]);
    let (hero, traveller) = (scene.hero(owner), scene.hero(far));
    scene.set_weather(Weather::delay(ms(25)).loss(0.2));
    scene.client_mut(owner).set_component(0, b"hat").unwrap();
    scene.client_mut(owner).set_component_value(1, &255u8).unwrap();
    scene.server_mut().set_component_value(hero, 1, &90u8).unwrap();
    scene.play(secs(2));
    assert_eq!(scene.client_mut(owner).set_component(1, b"cheat"), Err(Error::NotOwner));
    assert_eq!((scene.count(SERVER, "ComponentChanged"), scene.count(far, "ComponentChanged")), (1, 0));
    scene.server_mut().teleport(traveller, at(9.0)).unwrap();
    scene.play(secs(2));

    for node in [owner, near, far] {
        let client = scene.client(node);
        assert_eq!(
            (client.component(hero, 0), client.component_value(hero, 1)),
            (Some(&b"hat"[..]), Ok(Some(90u8)))
        );
    }
    assert_eq!(scene.story(far, hero), ["Appeared", "ComponentChanged", "ComponentChanged"]);
    scene.finish();
}

#[test]
fn a_shot_is_seen_by_those_who_see_its_source() {
    let (mut scene, [owner, near, far]) = world([0.0, 5.0, 500.0]);
    let (shot, source) = (Spawn::new(at(0.0).velocity([10.0, 0.0, 0.0])).data(b"shot"), scene.hero(far));
    let ours = scene.client_mut(owner).spawn_transient(shot, secs(9)).unwrap();
    let servers = scene.server_mut().spawn_transient(source, shot, ms(500)).unwrap();
    scene.play(secs(1));
    assert_eq!(
        scene.server().entity(ours).map(|it| (it.owner, it.pose.position[0].round())),
        Some((Some(scene.id(owner)), 10.0))
    );
    assert_eq!(scene.server_mut().end_transient(ours), Err(Error::NotOwner));
    assert_eq!(scene.client_mut(near).transients().map(|it| it.id).collect::<Vec<_>>(), [ours]);
    scene.client_mut(owner).end_transient(ours).unwrap();
    scene.play(ms(400));

    let told = |entity| [SERVER, owner, near, far].map(|node| scene.story(node, entity).join(" "));
    let both = "TransientSpawned TransientEnded";
    assert_eq!([told(ours), told(servers)], [[both, both, both, ""], [both, "", "", both]]);
    scene.finish();
}

#[test]
fn a_character_rides_the_servers_platform_until_it_is_placed_and_the_server_rewinds_it() {
    let (mut scene, [owner, watcher]) = world([0.0, 5.0]);
    let (hero, platform) = (scene.hero(owner), scene.server_mut().spawn(None, Spawn::new(at(0.0))).unwrap());
    scene.play(ms(500));
    scene.client_mut(owner).move_character_on(platform, Motion::at([1.0, 0.0, 0.0])).unwrap();
    let mut seen = Vec::new();
    for frame in 0..300 {
        scene.server_mut().move_entity(platform, at(4.0 * (f64::from(frame) / 50.0).sin())).unwrap();
        scene.frame();
        let client = scene.client_mut(watcher);
        let [rider, base] = [hero, platform].map(|it| client.pose(it).unwrap().position[0]);
        assert!(frame < 60 || (rider - base - 1.0).abs() < 0.01, "{rider} on {base}");
        seen.push((client.view_time(), rider));
    }
    let (time, shown) = seen[280];
    assert!((scene.server().pose_at(hero, time).unwrap().position[0] - shown).abs() < 0.11);
    assert!((scene.server().entity(hero).unwrap().pose.position[0] - shown).abs() > 1.0);

    scene.server_mut().teleport(hero, at(20.0)).unwrap();
    scene.play(secs(1));
    assert_eq!([owner, watcher].map(|node| scene.shown(node, hero)), [Some(20.0); 2]);
    scene.finish();
}

#[test]
fn a_client_with_too_little_is_refused_by_name_and_one_with_more_keeps_to_the_servers() {
    let mut scene = Scene::new(&game_settings());
    let plain = scene.add(&client_settings(1));
    assert_eq!(scene.try_join(plain), Err(JoinFailure::TooSmall(Limit::Components)));

    let mut scene = Scene::new(&settings());
    let rich = scene.enter(&player(1), 0.0);
    assert_eq!(
        scene.client_mut(rich).set_component(0, b""),
        Err(Error::NoCapacity { limit: Limit::Components })
    );
    scene.finish();
}

#[test]
fn a_broadcast_in_the_tick_of_a_spawn_reaches_those_who_see_it_appear() {
    for custom_rule in [false, true] {
        let mut settings = settings();
        settings.custom_rule = custom_rule;
        let (mut scene, [near, far]) = Scene::with(&settings, [0.0, 500.0]);
        let server = scene.server_mut();
        let blast = server.spawn(None, Spawn::new(at(45.0))).unwrap();
        server.review_near(blast, |_| true).unwrap();
        server.broadcast(Audience::Viewers(blast), Channel::Reliable(0), b"boom", |_| panic!()).unwrap();
        scene.play(ms(100));

        let told: Vec<_> =
            scene.told(near, "").iter().rev().take(2).filter_map(|it| it.split(' ').next()).collect();
        assert_eq!((told, scene.story(near, blast)), (vec!["Message", "Appeared"], vec!["Appeared"]));
        assert_eq!(scene.messages(far, SERVER).len(), 0);
        scene.finish();
    }
}

#[test]
fn a_repeated_frame_loses_no_component_beside_one_that_the_server_has_taken() {
    let (mut scene, [owner]) = world([0.0]);
    let hero = scene.hero(owner);
    scene.set_weather(Weather::delay(ms(25)).loss(1.0));
    scene.client_mut(owner).set_component(0, b"mine").unwrap();
    scene.client_mut(owner).set_component(1, b"skin").unwrap();
    scene.play(ms(20));
    scene.set_weather(Weather::delay(ms(25)));
    scene.server_mut().set_component(hero, 0, b"ours").unwrap();
    scene.play(secs(2));
    assert_eq!([0, 1].map(|at| scene.server().component(hero, at)), [Some(&b"ours"[..]), Some(b"skin")]);
    scene.finish();
}

#[test]
fn a_former_owner_gives_up_the_write_that_came_too_late() {
    let (mut scene, [owner]) = world([0.0]);
    let hero = scene.hero(owner);
    scene.client_mut(owner).set_component(0, b"early").unwrap();
    scene.play(ms(300));
    scene.client_mut(owner).set_component(0, b"late").unwrap();
    let id = scene.id(owner);
    scene.server_mut().give(hero, None).unwrap();
    scene.server_mut().spawn(Some(id), Spawn::new(at(1.0))).unwrap();
    scene.play(secs(2));
    assert_eq!(
        [scene.server().component(hero, 0), scene.client(owner).component(hero, 0)],
        [Some(&b"early"[..]); 2]
    );
    scene.finish();
}

#[test]
fn one_clients_flood_of_shots_hides_nobody_elses() {
    let (mut scene, [flooder, other, viewer]) = world([0.0, 2.0, 4.0]);
    while scene.client_mut(flooder).spawn_transient(Spawn::new(at(0.0)), secs(60)).is_ok() {
        scene.frame();
    }
    scene.play(secs(1));
    let shot = scene.client_mut(other).spawn_transient(Spawn::new(at(2.0)), secs(9)).unwrap();
    scene.play(secs(1));
    let seen: Vec<_> = scene.client_mut(viewer).transients().map(|it| it.id).collect();
    assert_eq!((seen.len(), seen.contains(&shot)), (Limits::WORLD_GAME.transients.into(), true));
    scene.finish();
}

#[test]
fn serde_values_travel_as_components_and_as_messages_both_ways() {
    let (mut scene, [owner]) = world([0.0]);
    let (hero, channel) = (scene.hero(owner), Channel::Reliable(0));
    scene.client_mut(owner).set_component_value(0, &300u16).unwrap();
    scene.client_mut(owner).send_value(channel, &(1u8, true)).unwrap();
    scene.server_mut().send_value(ClientId(1), channel, &(2u8, false)).unwrap();
    scene.play(secs(1));

    assert_eq!(scene.server().component_value(hero, 0), Ok(Some(300u16)));
    assert_eq!(scene.messages(SERVER, owner), [[1, 1]]);
    assert_eq!(scene.messages(owner, SERVER), [[2, 0]]);
    scene.finish();
}

#[test]
fn the_server_puts_one_of_its_entities_on_another() {
    let (mut scene, [viewer]) = world([0.0]);
    let [ship, cargo] = [10.0, 0.0].map(|x| scene.server_mut().spawn(None, Spawn::new(at(x))).unwrap());
    scene.server_mut().move_on(cargo, ship, at(1.0)).unwrap();
    scene.play(secs(2));

    assert_eq!([scene.server().parent(cargo), scene.client(viewer).parent(cargo)], [Some(ship); 2]);
    scene.finish();
}

#[test]
fn a_client_steers_its_shot() {
    let (mut scene, [owner, viewer]) = world([0.0, 5.0]);
    let shot = scene.client_mut(owner).spawn_transient(Spawn::new(at(0.0)), secs(9)).unwrap();
    scene.play(ms(500));
    scene.client_mut(owner).move_transient(shot, at(3.0).velocity([0.0; 3])).unwrap();
    scene.play(secs(2));

    assert_eq!(scene.client_mut(viewer).pose(shot).unwrap().position[0].round(), 3.0);
}

#[test]
fn the_server_steers_and_teleports_its_shot() {
    let (mut scene, [viewer]) = world([0.0]);
    let source = scene.hero(viewer);
    let shot = scene.server_mut().spawn_transient(source, Spawn::new(at(0.0)), secs(9)).unwrap();
    scene.play(ms(500));
    scene.server_mut().move_entity(shot, at(3.0).velocity([0.0; 3])).unwrap();
    scene.play(secs(2));
    assert_eq!(scene.shown(viewer, shot).map(f64::round), Some(3.0));

    scene.server_mut().teleport(shot, at(-8.0).velocity([0.0; 3])).unwrap();
    scene.play(secs(2));
    assert_eq!(scene.shown(viewer, shot).map(f64::round), Some(-8.0));
}

#[test]
fn a_volley_larger_than_a_packet_arrives_whole_and_ends_at_the_server_when_its_owner_leaves() {
    let (mut scene, [owner, other]) = world([0.0, 5.0]);
    let shot = Spawn::new(at(0.0)).data(&[7; 16]);
    (0..100).for_each(|_| _ = scene.client_mut(owner).spawn_transient(shot, secs(9)).unwrap());
    let others = scene.client_mut(other).spawn_transient(shot, secs(9)).unwrap();
    scene.play(secs(2));
    assert_eq!([owner, other].map(|node| scene.client(node).transients().count()), [101; 2]);

    scene.client_mut(owner).leave();
    scene.play(ms(500));
    assert_eq!(scene.server().transients().map(|it| it.id).collect::<Vec<_>>(), [others]);
    assert_eq!(scene.count(SERVER, "TransientEnded"), 100);
    scene.finish();
}

#[test]
fn each_end_says_that_it_may_have_an_event_while_one_waits_and_not_once_it_is_read() {
    let (mut scene, [ann]) = world([0.0]);
    type Deed = fn(&mut Scene, Node);
    let deeds: [(Deed, _); 5] = [
        (|it, ann| it.client_mut(ann).send(Channel::Reliable(0), b"up").unwrap(), [true, false]),
        (|it, _| it.server_mut().send(ClientId(1), Channel::Reliable(0), b"down").unwrap(), [false, true]),
        (|it, ann| it.client_mut(ann).set_component(0, b"hat").unwrap(), [true, false]),
        (|it, _| _ = it.server_mut().spawn(None, Spawn::new(at(1.0))).unwrap(), [false, true]),
        (|it, ann| it.client_mut(ann).leave(), [true, true]),
    ];
    let ask = |it: &mut Scene| [it.server_mut().may_have_event(), it.client_mut(ann).may_have_event()];
    for (step, (deed, expected)) in deeds.into_iter().enumerate() {
        deed(&mut scene, ann);
        scene.run_for(ms(500));
        assert_eq!(ask(&mut scene), expected, "{step}");
        scene.frame();
        assert_eq!(ask(&mut scene), [false; 2], "{step}");
    }
}
