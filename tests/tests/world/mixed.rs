//! Mixed-phase delivery.

use std::time::Duration;

use mesh_proto::Spawn;
use mesh_proto::world::{ClientId, ServerSettings};
use mesh_sim::{Node, Traffic};
use mesh_tests::{ms, secs};

use crate::scene::{SERVER, Scene, at, client_settings};

fn settings() -> ServerSettings {
    let mut settings = crate::scene::settings();
    settings.mixed_phase = true;
    settings
}

/// Has a client dance for 2 s. Returns the oldest update that a viewer held, and what went down each path.
fn watch<const N: usize>(
    scene: &mut Scene,
    dancer: Node,
    viewers: &[Node],
    paths: [(Node, Node); N],
) -> (Duration, [Traffic; N]) {
    let before = paths.map(|(from, to)| scene.link_traffic(from, to));
    let oldest = scene.dance(dancer, viewers, secs(2));
    (oldest, std::array::from_fn(|at| scene.link_traffic(paths[at].0, paths[at].1) - before[at]))
}

#[test]
fn all_eight_steps() {
    let (mut scene, [viewer]) = Scene::with(&settings(), [200.0]);
    let (owner, eye) = (scene.add(&client_settings(2)), scene.hero(viewer));
    assert_eq!(scene.try_join(owner), Ok(()));

    // 1: the server has a place for each character. 8: one's own appears like any other.
    let hero = scene.server_mut().spawn(Some(ClientId(2)), Spawn::new(at(0.0))).unwrap();
    scene.play(secs(1));
    assert_eq!(scene.server().entity(hero).unwrap().owner, Some(ClientId(2)));
    assert_eq!(scene.story(owner, hero), ["Appeared", "Placed"]);
    // 2: it keeps a group of viewers for each.
    assert_eq!(scene.server().viewers(hero).collect::<Vec<_>>(), [ClientId(2)]);

    // 3: the owner sends its place at a low rate, and the server stores it.
    let (_, [to_server]) = watch(&mut scene, owner, &[], [(owner, SERVER)]);
    assert!((3..=9).contains(&to_server.datagrams), "{to_server:?}");
    assert!(scene.server().last_update(hero).unwrap().age < ms(600));

    // 4 and 5: the server finds it in view, says so, and adds the viewer to the group.
    scene.server_mut().teleport(eye, at(10.0)).unwrap();
    scene.dance(owner, &[], secs(1));
    assert_eq!((scene.story(viewer, hero), scene.server().viewers(hero).count()), (vec!["Appeared"], 2));

    // 7: the owner knows its viewers, and sends them its updates itself.
    let paths = [(owner, viewer), (SERVER, viewer), (owner, SERVER)];
    let (oldest, [direct, carried, reported]) = watch(&mut scene, owner, &[viewer], paths);
    assert!(
        direct.datagrams >= 40 && carried.datagrams <= 5 && reported.datagrams <= 9,
        "{carried:?} {reported:?}"
    );
    assert!(oldest < ms(85), "{oldest:?}");

    // 6: out of view it disappears, the viewer leaves the group, and the updates stop.
    scene.server_mut().teleport(eye, at(200.0)).unwrap();
    scene.dance(owner, &[], secs(1));
    assert_eq!(scene.story(viewer, hero), ["Appeared", "Disappeared"]);
    assert_eq!(watch(&mut scene, owner, &[], [(owner, viewer)]).1, [Traffic::default()]);

    // 8: one's own character disappears like any other.
    scene.server_mut().despawn(hero).unwrap();
    scene.play(ms(200));
    assert_eq!(scene.story(owner, hero), ["Appeared", "Placed", "Disappeared"]);
    scene.finish();
}

#[test]
fn the_server_carries_only_the_viewer_that_the_owner_cannot_reach() {
    let (mut scene, [owner, open]) = Scene::with(&settings(), [0.0, 1.0]);
    let walled = scene.add(&client_settings(3));
    scene.cut(owner, walled);
    assert_eq!(scene.try_join(walled), Ok(()));
    scene.server_mut().spawn(Some(ClientId(3)), Spawn::new(at(2.0))).unwrap();
    scene.dance(owner, &[], secs(1));

    let (oldest, [to_open, to_walled]) =
        watch(&mut scene, owner, &[open, walled], [(SERVER, open), (SERVER, walled)]);
    assert!(to_open.datagrams <= 5 && to_walled.datagrams >= 35, "{to_open:?} {to_walled:?}");
    assert!(oldest < ms(165), "{oldest:?}");
    scene.finish();
}

#[test]
fn a_viewer_has_no_gap_when_its_path_changes() {
    let (mut scene, [owner, viewer]) = Scene::with(&settings(), [0.0, 1.0]);
    scene.dance(owner, &[], secs(1));
    let mut carried_after = |change: &dyn Fn(&mut Scene), bound: Duration| {
        change(&mut scene);
        let oldest = scene.dance(owner, &[viewer], secs(12));
        assert!(oldest < bound, "{oldest:?}");
        watch(&mut scene, owner, &[viewer], [(SERVER, viewer)]).1[0].datagrams >= 35
    };
    // A path that breaks costs the time to miss one acknowledgement, and one trip through the server.
    assert!(carried_after(&|scene| scene.cut(owner, viewer), ms(250)));
    // One that comes back costs nothing: updates are never older than they are through the server.
    assert!(!carried_after(&|scene| scene.heal(), ms(165)));
    assert!(carried_after(&|scene| scene.cut_one_way(viewer, owner), ms(165)));
    scene.heal();
    scene.finish();
}

#[test]
fn an_owner_keeps_to_its_uplink_and_the_server_carries_the_rest() {
    let (mut scene, mut thrifty) = (Scene::new(&settings()), client_settings(1));
    thrifty.uplink = 2000;
    let owner = scene.enter(&thrifty, 0.0);
    let viewers = [2, 3, 4, 5, 6, 7].map(|id| scene.enter(&client_settings(id), 1.0));
    scene.play(secs(3));

    // From rest too, when the rate of updates is not yet known. Keep-alives are not updates.
    let (_, first) = watch(&mut scene, owner, &[], viewers.map(|viewer| (owner, viewer)));
    let (oldest, later) = watch(&mut scene, owner, &viewers, viewers.map(|viewer| (owner, viewer)));
    let [first, later] = [first, later].map(|paths| paths.into_iter().sum::<Traffic>().bytes);
    assert!(
        first <= 3 * 2000 + 6 * 4 * 21 && (3000..=2 * 2000 + 6 * 4 * 21).contains(&later),
        "{first} {later}"
    );
    assert!(oldest < ms(165), "{oldest:?}");

    let (_, carried) = watch(&mut scene, owner, &viewers, viewers.map(|viewer| (SERVER, viewer)));
    assert_eq!(carried.iter().filter(|traffic| traffic.datagrams >= 35).count(), 4);
    scene.finish();
}

#[test]
fn a_client_with_no_uplink_is_introduced_to_nobody() {
    let (mut scene, [owner]) = Scene::with(&settings(), [0.0]);
    let mut shy = client_settings(2);
    shy.uplink = 0;
    let viewer = scene.enter(&shy, 1.0);
    scene.dance(owner, &[], secs(1));

    assert!(scene.dance(owner, &[viewer], secs(2)) < ms(165));
    assert_eq!(
        [scene.link_traffic(owner, viewer), scene.link_traffic(viewer, owner)],
        [Traffic::default(); 2]
    );
    scene.finish();
}

#[test]
fn viewers_beyond_an_owners_links_are_carried_and_make_way_for_a_group() {
    let (mut scene, mut small) = (Scene::new(&settings()), client_settings(1));
    small.limits.members = 3;
    let owner = scene.enter(&small, 0.0);
    let viewers = [2, 3, 4, 5].map(|id| scene.enter(&client_settings(id), 1.0));
    let mate = scene.enter(&client_settings(6), 900.0);
    scene.dance(owner, &[], secs(1));
    scene.group(1, &[owner, mate]);

    assert!(scene.dance(owner, &viewers, secs(2)) < ms(165));
    let (_, direct) = watch(&mut scene, owner, &[mate], viewers.map(|viewer| (owner, viewer)));
    assert_eq!(direct.iter().filter(|traffic| traffic.datagrams > 0).count(), 1);
    scene.finish();
}
