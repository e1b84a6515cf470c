//! Who sees what.

use mesh_proto::world::{Audience, ClientId};
use mesh_proto::{Channel, Spawn};
use mesh_sim::Weather;
use mesh_tests::{ms, secs};

use crate::scene::{SERVER, Scene, at, settings};

#[test]
fn an_entity_appears_within_the_radius_and_disappears_a_tenth_further_out() {
    let (mut scene, [ann]) = Scene::with(&settings(), [0.0]);
    let cart = scene.server_mut().spawn(None, Spawn::new(at(80.0))).unwrap();
    let seen = [51.0, 49.0, 54.0, 56.0, 51.0].map(|x| {
        scene.server_mut().teleport(cart, at(x)).unwrap();
        scene.play(ms(400));
        scene.shown(ann, cart)
    });
    assert_eq!(seen, [None, Some(49.0), Some(54.0), None, None]);
    scene.finish();
}

#[test]
fn leaving_and_re_entering_view_under_reordering_is_one_disappearance_and_one_appearance() {
    let (mut scene, [ann]) = Scene::with(&settings(), [0.0]);
    let (cart, mut expected) =
        (scene.server_mut().spawn(None, Spawn::new(at(1.0))).unwrap(), vec!["Appeared"]);
    scene.play(secs(1));
    scene.set_weather(Weather::delay(ms(25)).jitter(ms(80)).reordering(0.5).duplication(0.3));

    for round in 2..40 {
        // Updates are still on their way when it leaves, and it is back as soon as the server has seen it go.
        for step in 0..4 {
            scene.server_mut().teleport(cart, at(-f64::from(step))).unwrap();
            scene.play(ms(50));
        }
        scene.server_mut().teleport(cart, at(500.0)).unwrap();
        scene.until(secs(1), |scene| scene.server().viewers(cart).count() == 0);
        scene.server_mut().teleport(cart, at(round.into())).unwrap();
        scene.play(secs(2));

        expected.extend(["Disappeared", "Appeared"]);
        assert_eq!((scene.story(ann, cart), scene.shown(ann, cart)), (expected.clone(), Some(round.into())));
    }
    scene.finish();
}

#[test]
fn a_character_that_leaves_one_of_two_shared_groups_stays_visible() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0, 1000.0]);
    let hero = scene.hero(bo);
    scene.group(1, &[ann, bo]);
    scene.group(2, &[ann, bo]);
    scene.play(secs(1));

    scene.server_mut().remove_from_group(1, ClientId(2)).unwrap();
    scene.play(secs(1));
    assert_eq!(scene.story(ann, hero), ["Appeared"]);

    scene.server_mut().remove_from_group(2, ClientId(2)).unwrap();
    scene.play(secs(1));
    assert_eq!(scene.story(ann, hero), ["Appeared", "Disappeared"]);
    scene.finish();
}

#[test]
fn the_games_own_rule_hides_what_is_near_but_never_ones_own_character() {
    let mut settings = settings();
    settings.custom_rule = true;
    let (mut scene, [ann, bo, _]) = Scene::with(&settings, [0.0, 1.0, 500.0]);
    let mut sizes_under = |rule: &dyn Fn(ClientId) -> bool| {
        for _ in 0..50 {
            scene.server_mut().review(|sight| {
                assert!(sight.owner != Some(sight.viewer) && sight.position[0] < 2.0, "{sight:?}");
                rule(sight.viewer)
            });
            scene.frame();
        }
        [ann, bo].map(|node| scene.client(node).entities().count())
    };
    assert_eq!(sizes_under(&|_| true), [2, 2]);
    assert_eq!(sizes_under(&|viewer| viewer == ClientId(1)), [2, 1]);
    assert_eq!(sizes_under(&|_| false), [1, 1]);
    scene.finish();
}

#[test]
fn a_spectator_sees_from_where_it_is_put_and_hears_what_viewers_are_told() {
    let (mut scene, [ann, bo, cy]) = Scene::with(&settings(), [0.0, 500.0, 900.0]);
    let hero = scene.hero(bo);
    scene.server_mut().look_from(ClientId(1), Some([510.0, 0.0, 0.0])).unwrap();
    scene.play(ms(400));
    scene
        .server_mut()
        .broadcast(Audience::Viewers(hero), Channel::Reliable(0), b"bang", |_| panic!())
        .unwrap();
    scene.server_mut().look_from(ClientId(1), None).unwrap();
    scene.play(ms(400));

    assert_eq!(scene.story(ann, hero), ["Appeared", "Disappeared"]);
    assert_eq!([ann, bo, cy].map(|node| scene.messages(node, SERVER).len()), [1, 1, 0]);
    scene.finish();
}

#[test]
fn a_slow_reader_is_told_only_the_difference() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0, 1.0]);
    let hero = scene.hero(bo);
    scene.deaf.push(ann);
    let spark = scene.server_mut().spawn(None, Spawn::new(at(1.0))).unwrap();
    scene.play(secs(1));
    scene.server_mut().despawn(spark).and_then(|()| scene.server_mut().despawn(hero)).unwrap();
    scene.play(secs(1));
    scene.deaf.clear();
    scene.frame();

    assert_eq!((scene.story(ann, spark), scene.story(ann, hero)), (vec![], vec!["Appeared", "Disappeared"]));
    scene.finish();
}

#[test]
fn on_a_narrow_link_the_near_are_fresher_than_the_far_and_nothing_starves() {
    let mut settings = settings();
    settings.max_rate = 3000;
    let (mut scene, [ann]) = Scene::with(&settings, [0.0]);
    let place = |row: usize| if row < 30 { 5.0 } else { 45.0 };
    let things: Vec<_> =
        (0..60).map(|row| scene.server_mut().spawn(None, Spawn::new(at(place(row)))).unwrap()).collect();
    scene.play(secs(3));

    let (before, mut ages, mut oldest) = (scene.link_traffic(SERVER, ann), [0.0; 2], ms(0));
    for tick in 0..200 {
        for (row, &thing) in things.iter().enumerate() {
            let motion = at(place(row) + f64::from(tick % 2)).velocity([0.0; 3]);
            scene.server_mut().move_entity(thing, motion).unwrap();
            let age = scene.client(ann).last_update(thing).unwrap().age;
            (ages[row / 30], oldest) = (ages[row / 30] + age.as_secs_f64(), oldest.max(age));
        }
        scene.play(ms(50));
    }

    let rate = (scene.link_traffic(SERVER, ann) - before).bytes / 10;
    assert!((2700..=3150).contains(&rate), "{rate}");
    assert!(ages[0] * 1.5 < ages[1] && oldest < secs(2), "{ages:?}, {oldest:?}");
    scene.finish();
}
