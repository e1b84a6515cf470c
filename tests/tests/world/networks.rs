//! Worlds on narrow paths and links.

use mesh_proto::{Channel, Limits};
use mesh_sim::Access;
use mesh_tests::{ms, secs};

use crate::scene::{SERVER, Scene, client_settings, settings};

#[test]
fn long_messages_cross_a_path_that_has_shrunk() {
    let (mut scene, [ann]) = Scene::with(&settings(), [0.0]);
    let id = scene.id(ann);
    scene.set_access(ann, Access::WIRED.path_bytes(512));

    scene.server_mut().send(id, Channel::Reliable(0), &[1; 2000]).unwrap();
    scene.client_mut(ann).send(Channel::Reliable(0), &[2; 2000]).unwrap();

    scene.until(secs(2), |scene| {
        [(SERVER, ann), (ann, SERVER)].map(|(at, from)| scene.messages(at, from).len()) == [1, 1]
    });
    assert_eq!(scene.server().peer_stats(id).map(|it| it.path_bytes), Some(512));
    scene.finish();
}

#[test]
fn a_thousand_clients_that_leave_together_have_left() {
    let mut settings = settings();
    (settings.clients, settings.limits) = (1000, Limits::TINY);
    let mut scene = Scene::new(&settings);
    let mut add = |id| {
        let mut client = client_settings(id);
        client.limits = Limits::TINY;
        scene.add(&client)
    };
    let nodes: Vec<_> = (1..=1000).map(&mut add).collect();
    for batch in nodes.chunks(100) {
        batch.iter().for_each(|&node| scene.join(node, b"").unwrap());
        scene.play(ms(100));
    }
    scene.until(secs(5), |scene| scene.server().clients().count() == 1000);
    scene.play(ms(200));

    // The server is busy for a moment, in which its socket holds 256 datagrams.
    scene.stall(SERVER, ms(60));
    nodes.iter().for_each(|&node| scene.client_mut(node).leave());
    scene.play(secs(2));

    assert_eq!(scene.count(SERVER, "reason: Left"), 1000);
    scene.finish();
}
