//! Who moves what.

use mesh_proto::world::ClientId;
use mesh_proto::{Error, Spawn, Tenure, Tuning};
use mesh_sim::Weather;
use mesh_tests::{ms, secs};

use crate::scene::{SERVER, Scene, at, settings};

#[test]
fn a_move_reaches_the_server_and_its_viewers_and_nobody_else() {
    let (mut scene, [ann, near, far]) = Scene::with(&settings(), [0.0, 10.0, 500.0]);
    let before = scene.link_traffic(SERVER, far);
    scene.dance(ann, &[], ms(500));
    assert!(scene.dance(ann, &[near], secs(2)) < ms(165));

    assert!(scene.server().last_update(scene.hero(ann)).unwrap().age < ms(80));
    assert!((scene.link_traffic(SERVER, far) - before).datagrams <= 6);
    assert_eq!(scene.link_traffic(ann, near).datagrams, 0);
    scene.finish();
}

#[test]
fn updates_that_are_delayed_across_two_changes_of_owner_are_never_applied() {
    let (mut scene, [ann, bo, viewer]) = Scene::with(&settings(), [0.0, 1.0, 2.0]);
    let (cart, own) = (scene.hero(ann), scene.hero(bo));
    scene.set_weather(Weather::delay(ms(600)));
    scene.client_mut(ann).teleport(at(40.0)).unwrap();
    scene.frame();
    scene.set_weather(Weather::delay(ms(25)));

    assert_eq!(scene.server_mut().give(cart, Some(ClientId(2))), Err(Error::HasCharacter));
    scene.server_mut().despawn(own).and_then(|()| scene.server_mut().give(cart, Some(ClientId(2)))).unwrap();
    scene.cut_one_way(SERVER, ann);
    scene.play(ms(10));
    scene.server_mut().give(cart, Some(ClientId(1))).unwrap();
    for _ in 0..100 {
        scene.frame();
        assert_eq!(scene.shown(viewer, cart), Some(0.0));
    }
    scene.heal();
    scene.until(secs(2), |scene| scene.shown(ann, cart) == Some(0.0));
    scene.finish();
}

#[test]
fn the_servers_teleport_beats_what_the_owner_has_already_sent() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0, 1.0]);
    let hero = scene.hero(ann);
    scene.server_mut().teleport(hero, at(20.0)).unwrap();
    scene.deaf.push(ann);
    scene.dance(ann, &[], ms(500));
    scene.deaf.clear();
    scene.frame();

    assert_eq!([ann, bo].map(|node| scene.shown(node, hero)), [Some(20.0); 2]);
    assert_eq!(scene.story(ann, hero), ["Appeared", "Placed", "Placed"]);
    scene.finish();
}

#[test]
fn a_lasting_character_passes_to_the_server_when_its_owner_leaves() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0, 1.0]);
    let own = scene.hero(ann);
    scene.server_mut().despawn(own).unwrap();
    let cart =
        scene.server_mut().spawn(Some(ClientId(1)), Spawn::new(at(2.0)).tenure(Tenure::Session)).unwrap();
    assert_eq!(scene.server_mut().move_entity(cart, at(3.0)), Err(Error::NotOwner));
    scene.play(secs(1));
    scene.client_mut(ann).leave();
    scene.play(ms(200));
    scene.server_mut().move_entity(cart, at(3.0).velocity([0.0; 3])).unwrap();
    scene.play(ms(300));

    assert_eq!((scene.story(bo, cart), scene.shown(bo, cart)), (vec!["Appeared", "OwnerChanged"], Some(3.0)));
    scene.finish();
}

#[test]
fn a_last_update_that_is_lost_on_either_leg_is_repaired_without_a_heartbeat() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0, 1.0]);
    let (own, seldom) = (scene.hero(ann), Tuning::DEFAULT.heartbeat(secs(60)));
    scene.server_mut().despawn(own).unwrap();
    let hero = scene.server_mut().spawn(Some(ClientId(1)), Spawn::new(at(0.0)).tuning(seldom)).unwrap();
    scene.play(secs(1));

    for (x, from, to) in [(7.0, ann, SERVER), (9.0, SERVER, bo)] {
        scene.cut_one_way(from, to);
        scene.client_mut(ann).teleport(at(x)).unwrap();
        scene.play(ms(300));
        assert_ne!(scene.shown(bo, hero), Some(x));
        scene.heal();
        scene.until(ms(500), |scene| scene.shown(bo, hero) == Some(x));
    }
    scene.finish();
}

#[test]
fn characters_move_on_after_any_clock_has_stood_still() {
    for paused in 0..3 {
        let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0, 5.0]);
        let (hero, well) = (scene.hero(ann), scene.server_mut().spawn(None, Spawn::new(at(1.0))).unwrap());
        scene.dance(ann, &[bo], secs(1));

        scene.suspend([SERVER, ann, bo][paused], secs(8));
        scene.play(secs(11));
        scene.client_mut(ann).teleport(at(9.0)).unwrap();
        scene.server_mut().teleport(well, at(2.0)).unwrap();
        scene.play(ms(300));

        assert_eq!([hero, well].map(|entity| scene.shown(bo, entity)), [Some(9.0), Some(2.0)], "{paused}");
        scene.play(secs(16));
        let [server, client] = [scene.server_mut().time(), scene.client_mut(ann).time()];
        assert!(server.max(client) - server.min(client) < ms(50), "{server:?} {client:?}");
        scene.finish();
    }
}

#[test]
fn a_teleport_lands_where_it_says_though_the_owners_clock_is_ahead() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0, 5.0]);
    let hero = scene.hero(ann);
    scene.suspend(SERVER, secs(8));
    scene.play(secs(9));
    scene.client_mut(ann).teleport(at(9.0)).unwrap();
    scene.until(ms(500), |scene| scene.shown(bo, hero) == Some(9.0));

    scene.server_mut().teleport(hero, at(2.0).velocity([10.0, 0.0, 0.0])).unwrap();

    let landed = scene.server_mut().entity(hero).unwrap().pose.position[0];
    assert!((landed - 2.0).abs() < 0.1, "{landed}");
}
