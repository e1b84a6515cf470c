//! Meeting by room code. `.ci/network` does the same from behind routers.

use std::net::UdpSocket;

use serde_json::json;

use crate::process::Mesh;

fn start(verb: &str, server: &str, code: &str, flags: &[&str]) -> Mesh {
    Mesh::start(&[&[verb, "--rendezvous", server, "--room", code], flags].concat())
}

#[test]
fn a_room_outlives_its_host_and_its_session_outlives_the_server() {
    let mut server = Mesh::start(&["rendezvous"]);
    let enter = |verb, code| start(verb, &server.address, code, &["--password", "sesame"]);
    let host = enter("host", "Blue Fox");
    host.next("room_opened");
    let second = enter("join", "blue-fox");
    second.next("joined");

    host.type_in("leave");
    second.next("room_opened");
    let third = enter("join", "BLUEFOX");
    let status = third.status_until(|status| status["host"] == second.id);
    assert_eq!(status["members"], json!([second.id, third.id]));

    server.type_in("dance\nleave");
    server.next("error");
    assert_eq!(server.next("status")["rooms"], 1);
    assert_eq!(server.exit_code(), Some(0));
    assert_eq!(second.next("room_failed")["reason"], "no_answer");
    second.type_in("say still here");
    assert_eq!(third.next("message")["text"], "still here");
}

#[test]
fn each_failure_has_its_own_name_and_exits_with_1() {
    let server = Mesh::start(&["rendezvous", "--max-rooms", "1"]);
    let host = start("host", &server.address, "fox", &[]);
    host.next("room_opened");
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (server, silent) = (&server.address, &silent.local_addr().unwrap().to_string());

    let joiners = [
        (start("join", server, "owl", &[]), "unknown_room"),
        (start("join", server, "fox", &["--password", "guess"]), "wrong_key"),
        (start("join", silent, "fox", &[]), "no_rendezvous"),
    ];
    let hosts = [(server, "fox", "taken"), (server, "hen", "full"), (silent, "fox", "no_answer")];
    for (mut host, reason) in hosts.map(|(server, code, reason)| (start("host", server, code, &[]), reason)) {
        assert_eq!(host.next("room_failed")["reason"], reason);
        assert_eq!(host.exit_code(), Some(1));
    }
    joiners.into_iter().for_each(|(joiner, reason)| joiner.fails_to_join(reason));
}
