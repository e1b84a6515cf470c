//! Identities, bans, public rooms and a rendezvous's counters.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::{fs, path::PathBuf};

use serde_json::json;

use crate::process::{Mesh, command, json_lines};

/// A path in an empty folder of this test's own.
fn files(test: &str) -> impl Fn(&str) -> String {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(test);
    let _ = fs::remove_dir_all(&folder);
    move |name| folder.join(name).to_str().unwrap().into()
}

fn id(member: &Mesh) -> &str {
    member.id.as_str().unwrap()
}

#[test]
fn a_banned_identity_is_told_why_and_stays_out_under_the_next_host() {
    let file = files("ban");
    let [own, heirs, pests] = ["host", "heir", "pest"].map(&file);
    let [host_identity, pest_identity] =
        [&own, &pests].map(|file| json_lines(&["identity", file])[0]["identity"].clone());
    let host = Mesh::host(&["--identity", &own]);
    let heir = host.guest(&["--identity", &heirs, "--insist-on", host_identity.as_str().unwrap()]);
    assert_eq!(heir.next("member_joined")["identity"], host_identity);
    host.joiner(&[]).fails_to_join("no_identity");
    host.joiner(&["--identity", &pests, "--insist-on", pest_identity.as_str().unwrap()])
        .fails_to_join("wrong_identity");

    for (verb, reason) in [("kick", "be nice \u{1b}[2J"), ("ban", "you were warned")] {
        let mut pest = host.guest(&["--identity", &pests]);
        assert_eq!(heir.next("member_joined")["identity"], pest_identity);
        host.type_in(format!("{verb} {} {reason}", id(&pest)));
        let left = pest.next("left");
        assert_eq!(
            (&left["reason"], &left["detail"], pest.exit_code()),
            (&json!("kicked"), &json!(reason), Some(1))
        );
    }
    heir.type_in(format!("kick {}", id(&host)));
    assert_eq!(heir.next("error")["message"], "only the host may do this");
    host.type_in("leave");
    heir.status_until(|status| status["members"] == json!([heir.id]));
    heir.joiner(&["--identity", &pests]).fails_to_join("banned");

    heir.type_in(format!("invite-only on\ninvite {}\nset done yes", pest_identity.as_str().unwrap()));
    heir.next("confirmed");
    heir.joiner(&["--identity", &own]).fails_to_join("not_invited");
    heir.guest(&["--identity", &pests]);
}

#[test]
fn a_kick_has_its_reason_with_no_identities_and_a_ban_is_refused() {
    let host = Mesh::host(&[]);
    let guest = host.guest(&[]);
    host.type_in(format!("ban {0}\nkick {0} bed time", id(&guest)));
    assert_eq!(host.next("error")["message"], "that needs a session with --identity");
    assert_eq!(guest.next("left")["detail"], "bed time");
}

#[test]
fn a_damaged_identity_file_is_named_and_kept() {
    let path = files("damaged")("me");
    json_lines(&["identity", &path]);
    let damaged = fs::read(&path).unwrap()[..100].to_vec();
    fs::write(&path, &damaged).unwrap();
    let output = command(&["host", "--bind", "127.0.0.1:0", "--identity", &path]).output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(error.contains(&path) && error.contains("damaged"), "{error}");
    assert_eq!((output.status.code(), fs::read(&path).unwrap()), (Some(1), damaged));
}

#[test]
fn a_worlds_server_sees_each_clients_identity() {
    let file = files("world");
    let server = Mesh::start(&["world", "serve", "--identity", &file("server")]);
    let client = Mesh::start(&["world", "join", &server.address, "--identity", &file("client")]);
    client.next("joined");
    assert_eq!(
        server.next("member_joined")["identity"],
        json_lines(&["identity", &file("client")])[0]["identity"]
    );
    Mesh::start(&["world", "join", &server.address]).fails_to_join("no_identity");
}

#[test]
fn public_rooms_are_listed_joined_and_counted_and_private_ones_are_not() {
    let server = Mesh::start(&["rendezvous", "--metrics", "127.0.0.1:0"]);
    let start =
        |verb, flags: &[&str]| Mesh::start(&[&[verb, "--rendezvous", &server.address], flags].concat());
    let hosts = [
        &["--room", "Blue Fox", "--public", "--tag", "<b>", "--max-members", "3"][..],
        &["--room", "private"],
    ]
    .map(|flags| start("host", flags));
    hosts.iter().for_each(|host| _ = host.next("room_opened"));
    let list = |flags: &[&str]| {
        json_lines(&[&["rooms", "--bind", "127.0.0.1:0", "--rendezvous", &server.address], flags].concat())
    };
    let room = json!({"event": "room", "code": "Blue Fox", "members": 1, "capacity": 3, "tags": ["<b>"], "closed": false, "locked": false, "identities": false});
    assert_eq!(list(&[]), [room, json!({"event": "done", "rooms": 1})]);
    assert_eq!(list(&["--tag", "other"]), [json!({"event": "done", "rooms": 0})]);
    let guests = [start("join", &["--room", "bluefox"]), start("match", &["--max-members", "4"])];
    guests.iter().for_each(|guest| _ = guest.status_until(|status| status["host"] == hosts[0].id));

    let address = server.status_until(|_| true)["metrics"].as_str().unwrap().to_owned();
    let get = |path| {
        let (mut stream, mut response) = (TcpStream::connect(&address).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    };
    let metrics = get("/metrics");
    for expected in [
        "version=0.0.4",
        "\nmesh_rendezvous_rooms 2\n",
        "\nmesh_rendezvous_public_rooms 1\n",
        "# TYPE mesh_rendezvous_pages_total counter\n",
    ] {
        assert!(metrics.contains(expected), "{metrics}");
    }
    assert!(get("/").starts_with("HTTP/1.1 404"));
    let mut server = server;
    server.type_in("leave");
    assert_eq!(server.exit_code(), Some(0));
}

#[test]
fn eight_that_match_together_end_in_two_full_sessions() {
    let server = Mesh::start(&["rendezvous"]);
    let players =
        [(); 8].map(|()| Mesh::start(&["match", "--rendezvous", &server.address, "--max-members", "4"]));
    for player in &players {
        player.status_until(|status| status["members"].as_array().is_some_and(|members| members.len() == 4));
    }
}
