//! What a script sees when it, or the network, gets something wrong.

use std::net::UdpSocket;

use crate::process::{Mesh, command};

#[test]
fn a_failed_join_names_its_reason_and_exits_with_1() {
    let host = Mesh::host(&["--max-members", "2"]);
    let fails = Mesh::fails_to_join;
    fails(host.joiner(&["--password", "guess"]), "wrong_key");
    fails(host.joiner(&["--limits", "tiny"]), "too_small");
    let _guest = host.guest(&[]);
    fails(host.joiner(&[]), "full");
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    fails(Mesh::start(&["join", &silent.local_addr().unwrap().to_string()]), "no_answer");
}

#[test]
fn each_bad_line_gets_an_error_and_the_member_goes_on() {
    let host = Mesh::host(&[]);
    let guest = host.guest(&[]);
    let [long_message, long_line] = [20_000, 200_000].map(|len| format!("say {}", "x".repeat(len)));
    for (line, complaint) in [
        (&b"dance"[..], "expected"),
        (b"move 1 2", "X Y Z"),
        (b"move 1e300 0 0", "out of range"),
        (b"say \xff", "UTF-8"),
        (long_message.as_bytes(), "limit is 16384"),
        (long_line.as_bytes(), "too long"),
    ] {
        guest.type_in(line);
        let error = guest.next("error");
        assert!(error["message"].as_str().unwrap().contains(complaint), "{error}");
    }
    guest.type_in("say \"still\" \u{1b}here\r");
    assert_eq!(host.next("message")["text"], "\"still\" \u{1b}here");
}

#[test]
fn a_bad_flag_gets_one_line_that_names_it() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (taken, long) = (taken.local_addr().unwrap().to_string(), "n".repeat(300));
    for (args, code, named) in [
        (&["host", "--bind", &taken][..], 1, &taken[..]),
        (&["host", "--bind", "127.0.0.1:99999"], 2, "127.0.0.1:99999"),
        (&["join", "not an address"], 2, "not an address"),
        (&["join", "[::1]:9", "--bind", "127.0.0.1:0"], 2, "--bind"),
        (&["host", "--bind", "127.0.0.1:0", "--key", "abc"], 2, "--key"),
        (&["host", "--bind", "127.0.0.1:0", "--name", &long], 2, "--name"),
        (&["host", "--bind", "127.0.0.1:0", "--drop-after", "0.1"], 2, "--drop-after"),
        (&["host", "--bind", "127.0.0.1:0", "--upnp"], 2, "--upnp"),
        (&["host", "--bind", "127.0.0.1:0", "--rendezvous", &taken, "--room", " - "], 2, "--room"),
        (&["join", "--bind", "127.0.0.1:0", "--rendezvous", &taken, "--room", &long], 2, "--room"),
        (&["join", "[::1]:9", "--shared-medium"], 2, "IPv6 has no broadcast"),
        (&["join", &taken, "--bind", "127.0.0.1", "--shared-medium"], 1, "all members use one port"),
        (&["limits", "huge"], 2, "handheld"),
        (&["limits", "members=4", "small"], 2, "a preset comes first"),
        (&["limits", "memberz=4"], 2, "`memberz` is not a limit"),
        (&["limits", "members=-1"], 2, "whole number"),
        (&["limits", "members=260"], 2, "`members` must be from 2 to 64"),
        (&["limits", "groups=256"], 2, "`groups` must be at most 255"),
        (&["limits", "radio", "medium_bytes=99"], 2, "`medium_bytes` must be from 100"),
        (&["rendezvous", "--bind", &taken], 1, &taken),
        (&["world", "serve", "--bind", &taken], 1, &taken),
        (&["world", "join", &taken, "--name", &long], 2, "--name"),
        (&["world", "join", &taken, "--id", "1", "--client-key", "abc"], 2, "--client-key"),
        (&["world", "key", "--id", "1"], 2, "--password"),
    ] {
        let output = command(args).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), stderr.lines().count()), (Some(code), 1), "{stderr}");
        assert!(stderr.contains(named), "{stderr}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn more_bots_than_fit_in_memory_are_refused_with_the_number_that_do() {
    let script = "ulimit -v 600000 && exec \"$0\" world serve --bind 127.0.0.1:0 --bots 30000";
    let shell = std::process::Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_mesh")]).output();
    let output = shell.unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{stderr}");
    assert!(stderr.starts_with("error: --bots is limited to "), "{stderr}");
}

#[cfg(target_os = "linux")]
#[test]
fn more_rooms_than_fit_in_memory_are_refused_by_name() {
    let script = "ulimit -v 600000 && exec \"$0\" rendezvous --bind 127.0.0.1:0 --max-rooms 10000000";
    let shell = std::process::Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_mesh")]).output();
    let output = shell.unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && stderr.contains("too little for --max-rooms"), "{stderr}");
}
