//! A world's server, its clients and its bots.

use std::net::SocketAddr;
use std::time::Duration;

use mesh_std::world::{ClientId, ClientSettings};
use mesh_std::{Channel, Peer, Security};
use serde_json::{Value, json};

use crate::process::{Mesh, json_lines};

fn serve(flags: &[&str]) -> Mesh {
    Mesh::start(&[&["world", "serve"], flags].concat())
}

fn joiner(server: &Mesh, flags: &[&str]) -> Mesh {
    Mesh::start(&[&["world", "join", &server.address], flags].concat())
}

/// Returns once the client has its own character.
fn client(server: &Mesh, flags: &[&str]) -> Mesh {
    let client = joiner(server, flags);
    client.next("joined");
    client.status_until(|status| status["members"].as_array().unwrap().contains(&client.id));
    client
}

fn shows(status: &Value, owner: &Mesh, position: [f64; 3]) -> bool {
    status["entities"].as_array().unwrap().contains(&json!({ "owner": owner.id, "position": position }))
}

#[test]
fn clients_see_only_those_within_the_radius_and_the_server_sees_all() {
    let mut server = serve(&["--view-radius", "10", "--password", "sesame"]);
    let mut ada = client(&server, &["--password", "sesame"]);
    let mut bo = client(&server, &["--password", "sesame", "--name", "bo"]);
    assert_eq!(ada.next("appeared")["owner"], bo.id);

    bo.type_in("move 30 0 0");
    assert_eq!(ada.next("disappeared")["owner"], bo.id);
    assert_eq!(ada.status_until(|_| true)["members"], json!([ada.id]));
    server.status_until(|status| shows(status, &bo, [30.0, 0.0, 0.0]) && shows(status, &ada, [0.0; 3]));
    bo.type_in("say from \u{1b}afar");
    let message = ada.next("message");
    assert_eq!(
        json!([message["from"], message["name"], message["text"]]),
        json!([bo.id, "bo", "from \u{1b}afar"])
    );

    bo.type_in("move 3 -4 1.5");
    assert_eq!(ada.next("appeared")["owner"], bo.id);
    ada.status_until(|status| shows(status, &bo, [3.0, -4.0, 1.5]));
    bo.type_in("leave");
    assert_eq!(ada.next("disappeared")["owner"], bo.id);
    assert_eq!(server.next("member_left")["reason"], "left");
    assert_eq!(bo.exit_code(), Some(0));

    server.type_in("say closing\nleave");
    assert_eq!(ada.next("message")["from"], server.id);
    assert_eq!(ada.next("left")["reason"], "closed");
    assert_eq!((server.exit_code(), ada.exit_code()), (Some(0), Some(1)));
}

#[test]
fn a_client_key_admits_its_own_id_alone_and_a_full_world_says_so() {
    let server = serve(&["--password", "sesame", "--max-clients", "1"]);
    let issued = json_lines(&["world", "key", "--id", "42", "--password", "sesame"]);
    let key = issued[0]["key"].as_str().unwrap();
    let strangers = [&["--id", "43", "--client-key", key][..], &["--password", "guess"], &[]];
    strangers.map(|flags| joiner(&server, flags)).into_iter().for_each(|it| it.fails_to_join("wrong_key"));
    let holder = client(&server, &["--id", "42", "--client-key", key]);
    assert_eq!(holder.id, "42");
    joiner(&server, &["--password", "sesame"]).fails_to_join("full");
}

#[test]
fn more_chat_than_any_queue_holds_all_arrives_in_order() {
    let server = serve(&[]);
    let listener = client(&server, &[]);
    let mut talker = joiner(&server, &["--name", &"n".repeat(64), "--id", &u64::MAX.to_string()]);
    let lines: Vec<_> = (0..1000).map(|number| number.to_string()).chain(["x".repeat(1968)]).collect();
    lines.iter().for_each(|line| talker.type_in(format!("say {line}")));
    talker.type_in(format!("say {}\nset map harbour\nleave", "x".repeat(1969)));
    lines.iter().for_each(|line| assert_eq!(listener.next("message")["text"], *line));
    for complaint in ["limit is 1968", "no shared table"] {
        assert!(talker.next("error")["message"].as_str().unwrap().contains(complaint));
    }
    assert_eq!(talker.exit_code(), Some(0));
}

#[test]
fn bots_walk_and_the_exit_status_says_whether_any_was_lost() {
    let server = serve(&["--password", "sesame", "--max-clients", "21"]);
    let mut swarm = client(&server, &["--password", "sesame", "--bots", "20", "--spread", "20"]);
    let has_spread = |status: &Value| {
        let entities = status["entities"].as_array().unwrap();
        entities.iter().filter(|entity| entity["position"][0] != 0.0).count() == 20
    };
    let before = swarm.status_until(has_spread);
    swarm.status_until(|status| status["entities"] != before["entities"]);
    swarm.type_in("leave");
    swarm.next("left");
    let tally = swarm.next("bots");
    assert_eq!(json!([tally["connected"], tally["refused"], tally["dropped"]]), json!([20, 0, 0]));
    assert_eq!(swarm.exit_code(), Some(0));
    server.status_until(|status| status["members"] == json!([]));

    let mut crowded = serve(&["--max-clients", "2", "--bots", "3"]);
    while crowded.next("bots")["refused"] != 1 {}
    crowded.type_in("leave");
    assert_eq!(crowded.exit_code(), Some(1));
}

#[test]
fn a_client_that_floods_and_one_that_stops_reading_are_removed_and_the_chat_goes_on() {
    let server = serve(&[]);
    let [talker, listener] = [(); 2].map(|()| client(&server, &[]));
    let [_deaf, flooder] = [1, 2].map(|id| {
        let settings = ClientSettings::new("mesh-arena/1", ClientId(id), Security::Open);
        let mut peer = Peer::bind("127.0.0.1:0", &settings).unwrap();
        peer.join(server.address.parse::<SocketAddr>().unwrap(), b"").unwrap();
        let peer = peer.into_background().unwrap();
        while server.next("member_joined")["id"].as_str() != Some(&id.to_string()) {}
        peer
    });
    // Lines pile up behind the deaf client, and this one does not wait for them to go.
    for _ in 0..60_000 {
        let mut flooder = flooder.lock().unwrap();
        if flooder.is_idle() {
            break;
        }
        let _ = flooder.send(Channel::Reliable(0), &[b'x'; 1000]);
        drop(flooder);
        std::thread::sleep(Duration::from_millis(1));
    }
    talker.type_in("say meanwhile");
    while listener.next("message")["text"] != "meanwhile" {}
    for id in ["2", "1"] {
        let left = server.next("member_left");
        assert_eq!(json!([left["id"], left["reason"]]), json!([id, "kicked"]));
    }
}
