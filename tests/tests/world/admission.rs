//! Getting into a world and out of it.

use mesh_proto::world::*;
use mesh_proto::{Channel, Error, JoinFailure, Limit, Limits, Security, Spawn};
use mesh_sim::Weather;
use mesh_tests::{ms, secs};

use crate::scene::{SERVER, Scene, at, client_settings, frame, secret, settings};

#[test]
fn the_game_sees_the_request_and_the_client_its_answer() {
    let mut scene = Scene::new(&settings());
    scene.accepts = false;
    let [ann, bo] = [1, 2].map(|id| scene.add(&client_settings(id)));
    scene.join(ann, &[1]).and_then(|()| scene.join(bo, &[2])).unwrap();
    scene.until(ms(200), |scene| scene.count(SERVER, "JoinRequested") == 2);
    assert_eq!(scene.count(SERVER, "client: ClientId(2), data: [2]"), 1);

    scene.server_mut().accept(ClientId(1), &[3]).unwrap();
    scene.server_mut().reject(ClientId(2), &[4]).unwrap();
    scene.play(ms(50));

    assert_eq!(scene.told(ann, ""), ["Joined { welcome: [3] }"]);
    assert_eq!(scene.told(bo, ""), ["JoinFailed { reason: Rejected, data: [4] }"]);
    assert_eq!(scene.server_mut().accept(ClientId(2), b""), Err(Error::UnknownPeer));
    scene.finish();
}

#[test]
fn a_request_that_the_game_never_answers_times_out() {
    let mut scene = Scene::new(&settings());
    scene.accepts = false;
    let ann = scene.add(&client_settings(1));
    assert_eq!(scene.try_join(ann), Err(JoinFailure::TimedOut));
    scene.finish();
}

#[test]
fn a_full_server_refuses_by_name_until_a_seat_is_free() {
    let mut settings = settings();
    settings.clients = 2;
    let (mut scene, [ann, _]) = Scene::with(&settings, [0.0, 1.0]);
    let late = scene.add(&client_settings(3));
    assert_eq!(scene.try_join(late), Err(JoinFailure::Full));
    assert_eq!(scene.count(SERVER, "JoinRequested"), 2);

    scene.client_mut(ann).leave();
    scene.play(ms(100));
    assert_eq!(scene.try_join(late), Ok(()));
    scene.finish();
}

#[test]
fn a_rush_on_one_seat_gives_one_member_and_tells_all_the_rest_that_it_is_full() {
    let mut settings = settings();
    settings.clients = 1;
    let mut scene = Scene::new(&settings);
    let nodes: Vec<_> = (0..40).map(|id| scene.add(&client_settings(id))).collect();
    nodes.iter().for_each(|&node| scene.join(node, b"").unwrap());

    let failures: Vec<_> = nodes.iter().filter_map(|&node| scene.outcome(node).err()).collect();
    assert_eq!(failures, [JoinFailure::Full; 39]);
    scene.finish();
}

#[test]
fn only_the_key_for_its_own_id_lets_a_client_in() {
    let (mut scene, [ann]) = Scene::with(&settings(), [0.0]);
    for security in [Security::Key(ClientId(2).key(&secret())), Security::Key(secret()), Security::Open] {
        let impostor = scene.add(&ClientSettings::new("tests", ClientId(1), security));
        assert_eq!(scene.try_join(impostor), Err(JoinFailure::WrongKey));
        scene.crash(impostor);
    }
    assert_eq!((scene.count(SERVER, ""), scene.count(ann, "Left")), (1, 0));
    scene.finish();
}

#[test]
fn a_client_that_is_too_small_is_told_which_limit() {
    let (mut scene, mut small) = (Scene::new(&settings()), client_settings(1));
    small.limits.message_bytes /= 2;
    let node = scene.add(&small);
    assert_eq!(scene.try_join(node), Err(JoinFailure::TooSmall(Limit::MessageBytes)));
    scene.finish();
}

#[test]
fn a_tiny_client_plays_beside_a_large_one_and_sees_the_nearest() {
    let (mut settings, mut tiny) = (settings(), client_settings(2));
    (settings.limits, tiny.limits) = (Limits::TINY, Limits::TINY);
    (settings.limits.entities, settings.limits.members) = (128, 48);
    let (mut scene, [large]) = Scene::with(&settings, [0.0]);
    let board = scene.enter(&tiny, 0.0);
    let places = (0..12).map(|step| 0.5 * 1.5f64.powi(step));
    let things: Vec<_> = places.map(|x| scene.server_mut().spawn(None, Spawn::new(at(x))).unwrap()).collect();
    scene.group(1, &[large, board]);
    scene.play(secs(1));
    scene.client_mut(large).send_to(ClientId(2), Channel::Reliable(0), &[9; 96]).unwrap();
    scene.play(ms(100));

    let seen = |node| things.iter().take_while(|&&thing| scene.shown(node, thing).is_some()).count();
    assert_eq!((seen(large), seen(board), scene.client(board).entities().count()), (12, 6, 8));
    assert_eq!(scene.messages(board, large), [[9; 96]]);
    assert!(WorldClient::memory(&Limits::TINY) < 10_000, "{}", WorldClient::memory(&Limits::TINY));
    scene.finish();
}

#[test]
fn a_kicked_client_is_told_why_and_may_come_back() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0, 1.0]);
    let hero = scene.hero(ann);
    scene.server_mut().kick(ClientId(1), &[5]).unwrap();
    scene.play(ms(100));

    assert_eq!(scene.told(ann, "Left"), ["Left { reason: Kicked, data: [5] }"]);
    assert_eq!(scene.story(bo, hero), ["Appeared", "Disappeared"]);
    assert_eq!(scene.try_join(ann), Ok(()));
    scene.finish();
}

#[test]
fn an_admission_that_arrives_just_after_its_kick_is_no_admission() {
    let mut scene = Scene::new(&settings());
    scene.accepts = false;
    let ann = scene.add(&client_settings(1));
    scene.join(ann, b"").unwrap();
    scene.play(ms(300));

    let terms = [3, 8, 2, 1, 0xfa, 1, 96, 12, 4];
    scene.forge(SERVER, ann, &[frame(0x31, &[&[2, 0]]), frame(0x31, &[&[0], &terms, &[0, 0]])].concat());
    scene.play(ms(100));
    assert_eq!(scene.told(ann, ""), ["JoinFailed { reason: Rejected, data: [] }"]);
    scene.finish();
}

#[test]
fn logging_in_again_ends_the_earlier_membership_first() {
    let mut settings = settings();
    settings.clients = 1;
    let (mut scene, [ann]) = Scene::with(&settings, [0.0]);
    scene.reboot(ann);
    assert_eq!(scene.try_join(ann), Ok(()));

    assert_eq!(scene.told(SERVER, "")[1], "ClientLeft { client: ClientId(1), reason: Rebooted }");
    assert_eq!(scene.server().entities().count(), 0);
    scene.finish();
}

#[test]
fn a_short_outage_and_a_new_address_cost_nothing_and_a_long_outage_drops_both_ends() {
    let (mut scene, [ann]) = Scene::with(&settings(), [0.0]);
    scene.cut(ann, SERVER);
    scene.client_mut(ann).send(Channel::Reliable(0), b"still here").unwrap();
    scene.play(secs(9));
    scene.change_address(ann);
    scene.heal();
    scene.play(secs(5));
    assert_eq!((scene.messages(SERVER, ann).len(), scene.count(ann, "Left")), (1, 0));

    scene.cut_one_way(ann, SERVER);
    scene.play(secs(15));
    assert_eq!([SERVER, ann].map(|node| scene.count(node, "reason: Dropped")), [1, 1]);
    scene.finish();
}

#[test]
fn last_words_arrive_before_the_departure() {
    let (mut scene, [ann]) = Scene::with(&settings(), [0.0]);
    scene.set_weather(Weather::delay(ms(25)).loss(0.2));
    (0..10).for_each(|word| scene.client_mut(ann).send(Channel::Reliable(0), &[word; 100]).unwrap());
    scene.client_mut(ann).leave();
    scene.until(secs(15), |scene| scene.count(SERVER, "ClientLeft") == 1);

    assert_eq!(scene.messages(SERVER, ann), (0..10).map(|word| [word; 100]).collect::<Vec<_>>());
    scene.finish();
}

#[test]
fn a_departure_that_the_game_reads_late_keeps_its_name_and_its_last_words() {
    let mut settings = settings();
    settings.clients = 2;
    let (mut scene, [ann, bo]) = Scene::with(&settings, [0.0, 1.0]);
    scene.deaf.push(SERVER);
    scene.client_mut(ann).send(Channel::Reliable(0), b"bye").unwrap();
    scene.client_mut(ann).leave();
    scene.crash(bo);
    scene.play(secs(13));
    // More come knocking than there are links.
    for id in 10..30 {
        let node = scene.add(&client_settings(id));
        assert_eq!(scene.try_join(node), Err(JoinFailure::Full));
    }

    scene.deaf.clear();
    scene.frame();
    assert_eq!(
        scene.told(SERVER, "")[2..],
        [
            "Message { from: ClientId(1), channel: Reliable(0), bytes: [98, 121, 101] }",
            "ClientLeft { client: ClientId(1), reason: Left }",
            "ClientLeft { client: ClientId(2), reason: Dropped }",
        ]
    );
    scene.finish();
}

#[test]
fn closing_delivers_what_is_queued_and_then_tells_members_and_applicants() {
    let (mut scene, [ann, gone]) = Scene::with(&settings(), [0.0, 1.0]);
    scene.accepts = false;
    let [applicant, late] = [3, 4].map(|id| scene.add(&client_settings(id)));
    scene.join(applicant, b"").unwrap();
    scene.play(ms(300));
    scene.crash(gone);
    scene.set_weather(Weather::delay(ms(25)).loss(0.2));
    for id in [1, 2] {
        scene.server_mut().send(ClientId(id), Channel::Reliable(0), &[9; 2000]).unwrap();
    }

    scene.server_mut().close();
    scene.join(late, b"").unwrap();
    scene.until(ms(6500), |scene| scene.server().is_idle());

    assert_eq!(scene.messages(ann, SERVER), [vec![9; 2000]]);
    assert_eq!(scene.told(ann, "Left"), ["Left { reason: Closed, data: [] }"]);
    assert_eq!(scene.count(SERVER, "reason: Closed"), 2);
    assert_eq!(scene.outcome(applicant), Err(JoinFailure::Closed));
    assert_eq!(scene.outcome(late), Err(JoinFailure::NoAnswer));
    assert_eq!(scene.violations(), []);
}

#[test]
fn a_leave_whose_last_words_a_new_login_has_discarded_is_not_reported_as_clean() {
    let (mut scene, [ann]) = Scene::with(&settings(), [0.0]);
    scene.deaf.push(SERVER);
    scene.client_mut(ann).send(Channel::Reliable(0), b"save").unwrap();
    scene.client_mut(ann).leave();
    scene.until(secs(1), |scene| scene.count(ann, "Left") == 1);
    scene.join(ann, b"").unwrap();
    scene.play(secs(1));

    scene.deaf.clear();

    assert_eq!(scene.outcome(ann), Ok(()));
    assert_eq!(scene.messages(SERVER, ann).len(), 0);
    assert_eq!(scene.told(SERVER, "ClientLeft"), ["ClientLeft { client: ClientId(1), reason: Rebooted }"]);
    scene.finish();
}

#[test]
fn settings_that_no_memory_could_hold_are_refused() {
    let mut vast = settings();
    (vast.clients, vast.limits.pool_bytes) = (32_000, 1 << 28);

    let built =
        WorldServer::new_in(&mut [], &vast, mesh_proto::Seed::from_bytes([1; 32]), mesh_proto::Instant::ZERO);

    assert_eq!(built.err(), Some(Error::OutOfRange));
}

#[test]
fn closing_waits_three_seconds_for_a_queued_message_and_no_longer() {
    let (mut scene, [slow, gone]) = Scene::with(&settings(), [0.0, 1.0]);
    scene.cut(SERVER, slow);
    scene.crash(gone);
    for id in [1, 2] {
        scene.server_mut().send(ClientId(id), Channel::Reliable(0), &[9]).unwrap();
    }
    scene.server_mut().close();
    scene.play(secs(1));
    scene.heal();
    scene.play(ms(1800));

    assert_eq!(scene.messages(slow, SERVER), [[9]]);
    assert_eq!(scene.told(SERVER, "ClientLeft"), ["ClientLeft { client: ClientId(1), reason: Closed }"]);
    scene.play(ms(600));
    assert_eq!(scene.count(SERVER, "reason: Closed"), 2);
}
