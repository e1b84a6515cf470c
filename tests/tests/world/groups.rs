//! Groups, and messages between their members.

use mesh_proto::world::{Audience, ClientId};
use mesh_proto::{Channel, Error};
use mesh_sim::{Node, Weather};
use mesh_tests::{ms, secs};

use crate::scene::{SERVER, Scene, client_settings, settings};

const RELIABLE: Channel = Channel::Reliable(0);

fn members(scene: &Scene, node: Node, group: u32) -> Option<Vec<u64>> {
    let mut ids: Vec<_> = scene.client(node).group(group)?.map(|id| id.0).collect();
    ids.sort();
    Some(ids)
}

#[test]
fn a_group_message_goes_directly_where_it_can_and_through_the_server_where_it_cannot() {
    let (mut scene, [ann, near, walled, outsider]) = Scene::with(&settings(), [0.0, 100.0, 200.0, 1.0]);
    scene.cut(ann, walled);
    scene.group(1, &[ann, near, walled]);
    scene.play(secs(2));

    let before = [near, walled].map(|node| scene.link_traffic(SERVER, node));
    scene.client_mut(ann).send_to_group(1, RELIABLE, &[1; 2000], |_| panic!()).unwrap();
    scene.play(ms(300));

    assert_eq!([near, walled, outsider].map(|node| scene.messages(node, ann).len()), [1, 1, 0]);
    assert!((scene.link_traffic(SERVER, near) - before[0]).bytes < 200);
    assert!((scene.link_traffic(SERVER, walled) - before[1]).bytes > 2000);
    assert_eq!(scene.client_mut(ann).send_to(ClientId(4), RELIABLE, b""), Err(Error::UnknownPeer));
    assert_eq!(scene.client_mut(outsider).send_to_group(1, RELIABLE, b"", |_| {}), Err(Error::UnknownGroup));
    scene.finish();
}

#[test]
fn messages_stay_in_order_while_their_path_changes() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0, 1.0]);
    scene.group(1, &[ann, bo]);
    scene.play(secs(1));
    scene.set_weather(Weather::delay(ms(25)).jitter(ms(20)).loss(0.05));

    let (mut sent, mut paths) = (Vec::new(), Vec::new());
    let changes: [fn(&mut Scene, Node, Node); 4] =
        [|_, _, _| {}, |it, a, b| it.cut(a, b), |it, _, _| it.heal(), |it, a, _| it.change_address(a)];
    for change in changes {
        change(&mut scene, ann, bo);
        for _ in 0..100 {
            let message = (sent.len() as u16).to_le_bytes().to_vec();
            if scene.client_mut(ann).send_to(ClientId(2), RELIABLE, &message).is_ok() {
                sent.push(message);
            }
            scene.play(ms(50));
        }
        paths.push(scene.client(ann).peer_stats(ClientId(2)).unwrap().relayed);
    }
    scene.play(secs(1));

    assert_eq!(paths, [false, true, false, false]);
    assert!(sent.len() > 350, "{}", sent.len());
    assert_eq!((scene.messages(bo, ann), scene.count(bo, "LinkReset")), (sent, 0));
    scene.set_weather(Weather::delay(ms(25)));
    scene.finish();
}

#[test]
fn members_follow_joins_leaves_disconnections_and_deletion() {
    let (mut scene, [ann, bo, cy, di]) = Scene::with(&settings(), [0.0; 4]);
    scene.group(7, &[ann, bo, cy, di]);
    scene.play(ms(200));
    assert_eq!(members(&scene, ann, 7), Some(vec![1, 2, 3, 4]));

    scene.server_mut().remove_from_group(7, ClientId(2)).unwrap();
    scene.crash(cy);
    scene.play(secs(13));
    scene.server_mut().broadcast(Audience::Group(7), RELIABLE, b"hi", |_| panic!()).unwrap();
    scene.play(ms(100));
    assert_eq!([ann, bo].map(|node| members(&scene, node, 7)), [Some(vec![1, 4]), None]);
    assert_eq!([ann, bo, di].map(|node| scene.messages(node, SERVER).len()), [1, 0, 1]);

    scene.server_mut().delete_group(7).unwrap();
    scene.play(ms(200));
    assert_eq!((members(&scene, ann, 7), scene.client(ann).peer_stats(ClientId(4))), (None, None));
    scene.finish();
}

#[test]
fn a_group_is_as_large_as_its_smallest_member_can_hold() {
    let (mut scene, [ann, _]) = Scene::with(&settings(), [0.0; 2]);
    let mut small = client_settings(3);
    small.limits.members = 2;
    let board = scene.enter(&small, 0.0);
    scene.group(1, &[ann, board]);

    assert_eq!(scene.server_mut().add_to_group(1, ClientId(2)), Err(Error::Full));
    assert_eq!(scene.server().group(1).unwrap().count(), 2);
    scene.finish();
}

#[test]
fn a_member_that_never_saw_the_group_end_is_told_that_messages_were_lost() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0; 2]);
    scene.cut(ann, bo);
    scene.group(1, &[ann, bo]);
    scene.play(ms(100));
    scene.cut(SERVER, bo);
    scene.client_mut(ann).send_to(ClientId(2), RELIABLE, b"lost").unwrap();
    scene.server_mut().remove_from_group(1, ClientId(1)).unwrap();
    scene.play(ms(300));
    scene.server_mut().add_to_group(1, ClientId(1)).unwrap();
    scene.play(ms(300));
    scene.client_mut(ann).send_to(ClientId(2), RELIABLE, b"found").unwrap();
    scene.heal();
    scene.play(secs(2));

    assert_eq!((scene.messages(bo, ann), scene.count(bo, "LinkReset")), (vec![b"found".to_vec()], 1));
    scene.finish();
}

#[test]
fn a_leavers_last_words_are_read_even_after_the_news_that_it_left() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0; 2]);
    scene.group(1, &[ann, bo]);
    scene.play(secs(1));
    scene.deaf.push(bo);
    scene.client_mut(ann).send_to(ClientId(2), RELIABLE, b"bye").unwrap();
    scene.client_mut(ann).leave();
    scene.play(secs(1));
    scene.deaf.clear();
    scene.frame();

    assert_eq!((members(&scene, bo, 1), scene.messages(bo, ann)), (Some(vec![2]), vec![b"bye".to_vec()]));
    scene.finish();
}

#[test]
fn a_message_for_a_member_that_has_just_closed_its_link_reaches_nobody_else() {
    let (mut scene, mut small) = (Scene::new(&settings()), client_settings(1));
    small.limits.members = 3;
    let ann = scene.enter(&small, 0.0);
    let [bo, cy, di] = [2, 3, 4].map(|id| scene.enter(&client_settings(id), 0.0));
    scene.group(1, &[ann, bo]);
    scene.play(secs(1));
    // Bo closes its link, but the server still counts it in. Others then need Ann's few links in turn.
    scene.forge(bo, ann, &[0x02, 0]);
    scene.crash(bo);
    for other in [cy, di, cy, di] {
        scene.group(2, &[ann, other]);
        for _ in 0..50 {
            let _ = scene.client_mut(ann).send_to(ClientId(2), RELIABLE, b"secret");
            scene.frame();
        }
        scene.server_mut().delete_group(2).unwrap();
    }
    assert_eq!([cy, di].map(|node| scene.messages(node, ann).len()), [0, 0]);
    scene.finish();
}

#[test]
fn a_leavers_last_words_are_not_read_across_a_gap_that_was_never_reported() {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0; 2]);
    scene.group(1, &[ann, bo]);
    scene.play(secs(1));
    scene.deaf.push(bo);
    scene.client_mut(ann).send_to(ClientId(2), RELIABLE, b"lost").unwrap();
    scene.forge(ann, bo, &[0x02, 0]);
    scene.until(secs(1), |scene| scene.count(ann, "LinkReset") == 1);
    scene.client_mut(ann).send_to(ClientId(2), RELIABLE, b"after the gap").unwrap();
    scene.client_mut(ann).leave();
    scene.play(secs(1));
    scene.deaf.clear();
    scene.frame();

    assert_eq!((members(&scene, bo, 1), scene.messages(bo, ann).len()), (Some(vec![2]), 0));
    scene.finish();
}

#[test]
fn a_message_left_unread_in_one_membership_does_not_appear_in_the_next() {
    let mut settings = settings();
    settings.mixed_phase = true;
    let (mut scene, [ann, bo]) = Scene::with(&settings, [0.0, 1.0]);
    scene.group(1, &[ann, bo]);
    scene.play(secs(1));
    // Ann has yet to hear that the group is gone when she speaks, and their link stays for its updates.
    scene.cut_one_way(SERVER, ann);
    scene.server_mut().delete_group(1).unwrap();
    scene.play(ms(200));
    scene.client_mut(ann).send_to(ClientId(2), RELIABLE, b"stale").unwrap();
    scene.play(ms(100));
    scene.heal();
    scene.client_mut(bo).leave();
    scene.until(secs(1), |scene| scene.count(bo, "Left") == 1);
    scene.play(secs(1));

    assert_eq!(scene.try_join(bo), Ok(()));
    scene.group(2, &[ann, bo]);
    scene.play(secs(1));

    assert_eq!(scene.messages(bo, ann).len(), 0);
    scene.finish();
}
