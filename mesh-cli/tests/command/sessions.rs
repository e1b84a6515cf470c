//! What a script sees when things go as planned.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::process::{Mesh, command, json_lines};

#[test]
fn the_demo_loses_its_host_and_ends_in_agreement() {
    let lines = json_lines(&["demo", "--members", "3"]);
    let killed = lines.iter().find(|line| line["event"] == "host_killed").unwrap();
    let summary = lines.last().unwrap();
    assert_eq!((&summary["agreed"], &summary["survivors"]), (&json!(true), &json!(2)));
    assert!(summary["host"].is_string() && summary["host"] != killed["id"]);
}

#[test]
fn members_share_a_table_and_characters_and_outlive_their_host() {
    let host = Mesh::host(&["--password", "sesame", "--max-members", "40"]);
    assert_eq!(host.next("host_changed")["previous"], Value::Null);
    let second = host.guest(&["--password", "sesame", "--name", "bo"]);
    let joined = host.next("member_joined");
    assert_eq!((&joined["id"], &joined["name"]), (&second.id, &json!("bo")));
    second.type_in("set map big sur\nmove 1 -2 3.5");
    assert_eq!(second.next("confirmed")["key"], "map");

    let third = second.guest(&["--password", "sesame"]);
    let moved = json!({ "owner": second.id, "position": [1.0, -2.0, 3.5] });
    let status = third.status_until(|status| status["entities"].as_array().unwrap().contains(&moved));
    assert_eq!(status["members"], json!([host.id, second.id, third.id]));
    assert_eq!(status["values"], json!({ "map": "big sur" }));

    let previous = host.id.clone();
    drop(host);
    let changed = third.next("host_changed");
    assert_eq!((&changed["host"], &changed["previous"]), (&second.id, &previous));
}

#[test]
fn lines_typed_before_the_join_all_arrive_in_order_before_the_leave() {
    let host = Mesh::host(&["--limits", "small"]);
    let mut guest = host.joiner(&[]);
    for number in 0..1000 {
        guest.type_in(format!("say {number}\nset count {number}"));
    }
    guest.type_in("leave");
    for number in 0..1000 {
        let message = host.next("message");
        assert_eq!((&message["from"], &message["text"]), (&guest.id, &json!(number.to_string())));
    }
    assert_eq!(host.next("disappeared")["owner"], guest.id);
    assert_eq!(host.next("member_left")["reason"], "left");
    assert_eq!(host.status_until(|_| true)["values"]["count"], "999");
    assert_eq!(guest.exit_code(), Some(0));
}

#[test]
fn a_member_stays_at_the_end_of_its_input_and_takes_turns() {
    let mut host = Mesh::host(&["--pacing", "token"]);
    drop(host.child.stdin.take());
    let _guest = host.guest(&[]);
    let rounds = [(); 3].map(|()| host.next("turn")["round"].as_u64().unwrap());
    assert!(rounds.is_sorted_by(|a, b| a < b), "{rounds:?}");
}

#[cfg(unix)]
#[test]
fn a_signal_is_a_clean_leave() {
    let host = Mesh::host(&[]);
    for signal in ["-INT", "-TERM"] {
        let mut guest = host.guest(&[]);
        let kill = format!("kill {signal} {}", guest.child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(host.next("member_left")["reason"], "left");
        assert_eq!(guest.exit_code(), Some(0));
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_leave() {
    let host = Mesh::host(&[]);
    let mut guest = command(&["join", &host.address, "--bind", "127.0.0.1:0"]);
    let mut guest =
        guest.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A member that came and went within one frame of the host's would never be reported.
    host.next("member_joined");
    let mut lines = BufReader::new(guest.stdout.take().unwrap()).lines();
    lines.find(|line| line.as_ref().unwrap().contains("joined"));
    drop(lines);
    // It may have found the pipe closed already.
    let _ = guest.stdin.take().unwrap().write_all(b"status\n");
    assert_eq!(host.next("member_left")["reason"], "left");
    let output = guest.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn a_restarted_device_takes_back_its_seat_and_its_one_character() {
    let host = Mesh::host(&["--max-members", "3"]);
    let _third = host.guest(&[]);
    let before = host.guest(&["--device", "kiosk"]);
    host.status_until(|status| status["entities"].as_array().unwrap().len() == 3);
    drop(before);
    host.status_until(|status| status["peers"][2]["presence"] == "unresponsive");

    let after = host.guest(&["--device", "kiosk"]);
    after.type_in("move 4 0 0");
    let moved = json!({ "owner": after.id, "position": [4.0, 0.0, 0.0] });
    let status = host.status_until(|status| status["entities"].as_array().unwrap().contains(&moved));
    assert_eq!(status["entities"].as_array().unwrap().len(), 3);
}

#[test]
fn participants_agree_on_a_host_though_one_on_the_list_is_silent() {
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let first = Mesh::start(&["participate", &silent.local_addr().unwrap().to_string()]);
    let second = Mesh::start(&["participate", &first.address]);
    let host = first.next("host_changed")["host"].clone();
    assert_eq!(second.next("host_changed")["host"], host);
}

#[test]
fn find_lists_a_session_that_it_asks() {
    let host = Mesh::host(&["--name", "ada", "--max-members", "4", "--key", &"aB".repeat(32)]);
    let lines = json_lines(&["find", "--bind", "127.0.0.1:0", "--broadcast", &host.address, "--wait", "3"]);
    let [found, done] = &lines[..] else { panic!("{lines:?}") };
    let fields = ["address", "name", "members", "capacity", "locked"].map(|field| &found[field]);
    assert_eq!(json!(fields), json!([host.address, "ada", 1, 4, true]));
    assert_eq!(done["sessions"], 1);
}

#[cfg(unix)]
#[test]
fn bash_completes_a_flag() {
    let script = String::from_utf8(command(&["completions", "bash"]).output().unwrap().stdout).unwrap();
    let press_tab =
        "COMP_WORDS=(mesh world serve --vi); COMP_CWORD=3; _mesh mesh --vi serve; echo $COMPREPLY";
    let mut bash = std::process::Command::new("bash");
    let mut bash = bash.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(bash.stdin.take().unwrap(), "{script}\n{press_tab}").unwrap();
    assert_eq!(bash.wait_with_output().unwrap().stdout, b"--view-radius\n");
}
