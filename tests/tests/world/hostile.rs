//! A client that holds a good key and misbehaves harms only itself.

use mesh_proto::world::{Audience, ClientId};
use mesh_proto::{Channel, Error};
use mesh_sim::Node;
use mesh_tests::{ms, secs};

use crate::scene::{SERVER, Scene, frame, settings, update};

const RELIABLE: Channel = Channel::Reliable(0);

/// Has a client claim that the entity of every likely epoch, in every likely row, is at x = 30.
fn claim_everything(scene: &mut Scene, liar: Node, victim: Node) {
    for (epoch, row) in (0..5).flat_map(|epoch| (0..4).map(move |row| (epoch, row))) {
        let millis = scene.server().time().as_micros() / 1000;
        scene.forge(liar, victim, &frame(0x35, &[&[epoch, row], &update(millis, 3000)]));
        scene.frame();
    }
    scene.play(ms(300));
}

#[test]
fn a_client_can_move_its_own_character_and_no_other() {
    let (mut scene, [liar, ann, viewer]) = Scene::with(&settings(), [0.0, 1.0, 2.0]);
    claim_everything(&mut scene, liar, SERVER);
    assert_eq!([liar, ann].map(|node| scene.shown(viewer, scene.hero(node))), [Some(30.0), Some(1.0)]);
}

#[test]
fn nor_can_it_by_going_straight_to_a_viewer() {
    let mut settings = settings();
    settings.mixed_phase = true;
    let (mut scene, [liar, ann, viewer]) = Scene::with(&settings, [0.0, 1.0, 2.0]);
    claim_everything(&mut scene, liar, viewer);
    let shown = [liar, ann, viewer].map(|node| scene.shown(viewer, scene.hero(node)));
    assert_eq!(shown, [Some(30.0), Some(1.0), Some(2.0)]);
}

#[test]
fn a_client_cannot_speak_for_the_server() {
    let (mut scene, [liar, ann]) = Scene::with(&settings(), [0.0, 1.0]);
    scene.group(1, &[liar, ann]);
    scene.play(secs(1));
    let told = scene.count(ann, "");
    // A kick, no groups, an empty view and an empty contact.
    for (kind, body) in [(0x31, &[2, 0][..]), (0x32, &[0]), (0x33, &[0, 0]), (0x36, &[0, 0])] {
        scene.forge(liar, ann, &frame(kind, &[body]));
    }
    scene.play(ms(100));
    assert_eq!(scene.count(ann, ""), told);
    scene.finish();
}

#[test]
fn a_client_cannot_open_what_was_sealed_for_another() {
    let (mut scene, [ann, spy, bo]) = Scene::with(&settings(), [0.0; 3]);
    scene.group(1, &[ann, spy, bo]);
    scene.play(secs(1));

    for sender in [SERVER, bo] {
        let (frames, to, from) = (frame(0x40, &[b"for ann"]), Some(ClientId(1)), scene.address(sender));
        let mut seal = |to| match sender {
            SERVER => scene.server_mut().forge(to, &frames).unwrap().1,
            _ => scene.client_mut(sender).forge(to, &frames).unwrap().1,
        };
        let (sealed, spys_own) = (seal(to), seal(Some(ClientId(2))));
        assert!(!sealed.windows(7).any(|bytes| bytes == b"for ann"));

        // As it is, and under the header of a packet that the spy expects.
        let before = scene.client(spy).stats().discarded();
        scene.deliver(from, spy, &sealed);
        scene.deliver(from, spy, &[&spys_own[..5], &sealed[5..]].concat());
        scene.deliver(from, ann, &sealed);
        scene.frame();
        assert_eq!(scene.client(spy).stats().discarded(), before + 2);
        assert_eq!([ann, spy].map(|node| scene.messages(node, sender).len()), [1, 0]);
    }
    scene.finish();
}

#[test]
fn a_viewer_that_shares_no_group_cannot_send_messages() {
    let mut settings = settings();
    settings.mixed_phase = true;
    let (mut scene, [liar, ann]) = Scene::with(&settings, [0.0, 1.0]);
    scene.group(1, &[liar, ann]);
    scene.play(ms(200));
    scene.forge(liar, ann, &frame(0x40, &[b"mate"]));
    scene.server_mut().delete_group(1).unwrap();
    scene.play(ms(200));
    scene.forge(liar, ann, &frame(0x40, &[b"stranger"]));
    scene.play(ms(200));
    assert_eq!(scene.messages(ann, liar), [b"mate"]);
    scene.finish();
}

#[test]
fn a_flood_delays_nobody_else() {
    let (mut scene, [flooder, dancer, viewer]) = Scene::with(&settings(), [0.0, 1.0, 2.0]);
    scene.group(1, &[flooder, viewer]);
    scene.play(secs(1));
    scene.dance(dancer, &[], ms(500));

    let (before, mut oldest) = (scene.link_traffic(SERVER, viewer), ms(0));
    for tick in 0..60 {
        // 4,000 packets a second, each with a message, a jump, and a datagram to be relayed to the viewer.
        for count in 0..200 {
            let millis = scene.server().time().as_micros() / 1000 + u64::from(count / 4);
            let jump = frame(0x35, &[&[1, 0], &update(millis, count * 10)]);
            let relayed = frame(0x04, &[&3u64.to_le_bytes(), &[0x80]]);
            scene.forge(flooder, SERVER, &[frame(0x40, &[&[0; 100]]), jump, relayed].concat());
        }
        scene.client_mut(dancer).send(RELIABLE, &[tick]).unwrap();
        oldest = oldest.max(scene.dance(dancer, &[viewer], ms(50)));
        assert_eq!(scene.messages(SERVER, dancer).len(), usize::from(tick) + 1);
    }

    let traffic = scene.link_traffic(SERVER, viewer) - before;
    assert!(scene.server().stats().relayed > 100 && traffic.datagrams < 450, "{traffic:?}");
    assert!(oldest < ms(200), "{oldest:?}");
}

#[test]
fn a_client_that_stops_reading_fills_only_its_own_queue() {
    let (mut scene, [deaf, ann, bo]) = Scene::with(&settings(), [0.0; 3]);
    scene.group(1, &[deaf, ann, bo]);
    scene.play(secs(1));
    scene.deaf.push(deaf);

    let mut missed = Vec::new();
    for tick in 0..100 {
        scene.server_mut().broadcast(Audience::All, RELIABLE, &[tick; 200], |id| missed.push(id)).unwrap();
        scene.client_mut(bo).send_to_group(1, RELIABLE, &[tick; 200], |id| missed.push(id)).unwrap();
        scene.play(ms(50));
    }
    assert!(missed.len() > 140 && missed.iter().all(|&id| id == ClientId(1)), "{missed:?}");
    assert_eq!([SERVER, bo].map(|from| scene.messages(ann, from).len()), [100, 100]);
    assert_eq!(scene.server_mut().send(ClientId(1), RELIABLE, &[0; 200]), Err(Error::Full));

    scene.deaf.clear();
    scene.play(secs(1));
    assert_eq!(scene.messages(deaf, SERVER).len() + scene.messages(deaf, bo).len() + missed.len(), 200);
    scene.finish();
}

#[test]
fn an_update_from_the_far_future_does_not_hold_up_the_next_owner() {
    let (mut scene, [liar, viewer]) = Scene::with(&settings(), [0.0, 1.0]);
    let (hero, in_an_hour) = (scene.hero(liar), scene.server().time().as_micros() / 1000 + 3_600_000);
    (0..3)
        .for_each(|epoch| scene.forge(liar, SERVER, &frame(0x35, &[&[epoch, 0], &update(in_an_hour, 3000)])));
    scene.play(ms(300));
    assert_eq!(scene.shown(viewer, hero), Some(30.0));

    scene.server_mut().give(hero, None).unwrap();
    scene.server_mut().teleport(hero, crate::scene::at(5.0).velocity([1.0, 0.0, 0.0])).unwrap();
    scene.play(ms(1000));

    assert!(
        scene.shown(viewer, hero).is_some_and(|x| (x - 6.0).abs() < 0.1),
        "{:?}",
        scene.shown(viewer, hero)
    );
}
