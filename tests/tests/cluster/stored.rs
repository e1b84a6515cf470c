//! What is in the store: how much is written, and that it can be read for good.

use std::fmt::Write;

use mesh_proto::world::store::{Change, Request};
use mesh_proto::world::*;
use mesh_proto::{EntityState, Key, Security, Spawn, Tenure, Tuning};
use mesh_tests::secs;

use crate::realm::*;

/// A line of a key and its value in hex for each that outlasts the servers. It was written by [`founded`], and never changes.
const FORMAT_1: &str = include_str!("format-1.txt");

fn put(realm: &mut Realm, key: &str, value: Vec<u8>) {
    realm.edit_store(Request::Write {
        conditions: Vec::new(),
        changes: vec![Change::Put(key.into(), value, None)],
    });
}

/// A world whose only server has yet to start.
fn stored(text: &str) -> Realm {
    let mut realm = Realm::with(&settings(), 1);
    realm.server_at_mut(WEST).close();
    realm.play(secs(1));
    for (key, hex) in text.lines().filter_map(|line| line.split_once(' ')) {
        put(
            &mut realm,
            key,
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect(),
        );
    }
    realm
}

fn founded() -> String {
    let mut realm = Realm::with(&settings(), 1);
    let clients = [7.0, 0.0].map(|x| realm.enter(WEST, x));
    let (heroes, server) = (clients.map(|node| realm.hero(node)), realm.server_at_mut(WEST));
    let spawn =
        Spawn::new(at(-250.5).state(EntityState::new(b"st").unwrap())).data(b"well").tenure(Tenure::Host);
    let well = server.spawn(None, spawn.tuning(Tuning::DEFAULT.precision(0.5))).unwrap();
    server.set_entity_memo(well, b"deep").and_then(|()| server.set_component(heroes[0], 2, b"hale")).unwrap();
    server.set_client_memo(ClientId(1), b"gold").and_then(|()| server.add_to_group(5, ClientId(1))).unwrap();
    server.despawn(heroes[1]).and_then(|()| server.look_from(ClientId(2), Some([-250.0, 0.0, 0.0]))).unwrap();
    realm.play(secs(2));
    realm.store().keys("ch").fold(String::new(), |mut text, (key, value)| {
        let _ =
            writeln!(text, "{key} {}", value.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        text
    })
}

#[test]
fn a_world_in_format_1_opens_whole_as_does_one_of_today() {
    for text in [&founded(), FORMAT_1] {
        let mut realm = stored(text);
        realm.reboot(WEST);
        realm.play(secs(2));

        let server = realm.server_at(WEST);
        let (well, hero) = (
            server.entities().find(|it| it.data == b"well").unwrap(),
            server.character(ClientId(1)).unwrap(),
        );
        assert_eq!(
            (well.pose.position[0], &well.pose.state[..], server.entity_memo(well.id)),
            (-250.5, &b"st"[..], Some(&b"deep"[..]))
        );
        assert_eq!(
            (server.component(hero, 2), server.client_memo(ClientId(1))),
            (Some(&b"hale"[..]), Some(&b"gold"[..]))
        );
        assert_eq!(
            (server.group(5).unwrap().collect(), server.seen_by(ClientId(2)).collect()),
            (vec![ClientId(1)], vec![well.id])
        );
    }
}

#[test]
fn a_checkpoint_of_a_later_format_or_a_damaged_one_is_counted_and_left_alone() {
    let mut realm = stored(FORMAT_1);
    let strange = [
        ("checkpoint/0000000000000001/e0000000000000001", vec![2, 0]),
        ("checkpoint/0000000000000001/e0000000000000002", vec![1, 1]),
    ];
    strange.clone().into_iter().for_each(|(key, value)| put(&mut realm, key, value));
    realm.reboot(WEST);
    realm.play(secs(2));
    assert_eq!((realm.stats(WEST).entities, realm.stats(WEST).unreadable), (2, 2));
    assert_eq!(
        realm
            .store()
            .keys("checkpoint/0000000000000001/")
            .map(|(key, value)| (key, value.to_vec()))
            .collect::<Vec<_>>(),
        strange
    );
}

#[test]
fn a_server_with_other_settings_or_an_older_format_says_which() {
    let changes: [(fn(&mut ServerSettings), _); 3] = [
        (|it| it.view_radius = 10.0, "view_radius"),
        (|it| it.security = Security::Key(Key::from_bytes([8; 32])), "security"),
        (|it| it.cluster.as_mut().unwrap().zone_size = 10.0, "zone_size"),
    ];
    let mut realm = Realm::with(&settings(), 1);
    let failure = |realm: &mut Realm, settings| {
        let node = realm.add_server(&settings);
        realm.play(secs(1));
        realm.server_at(node).cluster_state().unwrap()
    };
    for (change, name) in changes {
        let mut other = settings();
        change(&mut other);
        assert_eq!(failure(&mut realm, other), ClusterState::Failed(ClusterFailure::Differs(name)));
    }
    for (value, cause) in
        [(vec![2], ClusterFailure::LaterFormat(2)), (vec![1, 0xff], ClusterFailure::Damaged)]
    {
        put(&mut realm, "charter", value);
        assert_eq!(failure(&mut realm, settings()), ClusterState::Failed(cause));
    }
}

#[test]
fn only_what_changes_is_written() {
    let mut realm = Realm::divided();
    let [walker, _] = [0.0, 1.0].map(|x| realm.enter(WEST, x));
    realm.play(secs(3));
    let at_rest = realm.stats(WEST).store_keys;
    realm.play(secs(30));
    assert_eq!(realm.stats(WEST).store_keys, at_rest);

    for frame in 0..280 {
        realm.client_mut(walker).move_character(at(f64::from(frame) / 10.0)).unwrap();
        realm.frame();
    }
    // Each write also has the fence.
    assert!((16..=22).contains(&(realm.stats(WEST).store_keys - at_rest)));
}
