//! Members record themselves, and `mesh replay` shows what happened to them.

use std::fs;

use serde_json::Value;

use crate::process::{Mesh, command, json_lines};

fn scratch(name: &str) -> String {
    format!("{}/replay-{name}", env!("CARGO_TARGET_TMPDIR"))
}

fn replay(path: &str, flags: &[&str], kind: &str) -> Vec<Value> {
    let lines = json_lines(&[&["replay", path], flags].concat());
    lines.into_iter().filter(|line| line["event"] == kind).collect()
}

/// A guest hears its host, takes over when that leaves, and is killed. Returns its recording and some of its lines.
fn killed_guest(name: &str) -> (String, Vec<Value>) {
    let (path, key) = (scratch(name), "07".repeat(32));
    let host = Mesh::host(&["--name", "ada\u{1b}[2J<b>", "--key", &key]);
    let guest = host.joiner(&["--key", &key, "--record", &path]);
    let mut lines = ["joined", "member_joined", "host_changed"].map(|kind| guest.next(kind)).to_vec();
    host.status_until(|status| status["entities"].as_array().unwrap().len() == 2);
    for (line, kind) in [("say hello", "message"), ("set track harbour", "value"), ("leave", "member_left")] {
        host.type_in(line);
        lines.push(guest.next(kind));
    }
    guest.type_in("move 1 2 3");
    guest.type_in("set last words");
    lines.push(guest.next("value"));
    (path, lines)
}

#[test]
fn a_member_that_was_killed_replays_all_that_it_had_printed() {
    let (path, live) = killed_guest("events");

    let lines = json_lines(&["replay", &path]);
    let mut replayed = lines.iter();
    assert!(live.iter().all(|line| replayed.any(|again| again == line)), "{live:?}\n{lines:?}");
    assert_eq!(lines[0]["release"], env!("CARGO_PKG_VERSION"));
    assert_eq!(lines.last().unwrap()["same"], true);
    assert!(
        replay(&path, &["--calls", "--kind", "set"], "call")[0]["text"].as_str().unwrap().contains("last")
    );
    assert_eq!(replay(&path, &["--raw", "--kind", "value_changed"], "told").len(), 2);

    let page = scratch("events.html");
    let text = command(&["replay", &path, "--datagrams", "--timeline", &page]).output().unwrap().stdout;
    let (text, page) = (String::from_utf8(text).unwrap(), fs::read_to_string(page).unwrap());
    assert!(text.contains(r"<ada\u{1b}[2J<b>> hello") && !text.contains('\u{1b}'), "{text}");
    assert!(
        page.contains("&lt;b&gt; is host")
            && page.contains("this member is host")
            && !page.contains('\u{1b}')
    );
}

#[test]
fn datagrams_are_opened_decoded_and_chosen_by_time_peer_and_kind() {
    let (path, live) = killed_guest("datagrams");
    let datagrams = |flags: &[&str]| replay(&path, &[&["--datagrams"], flags].concat(), "datagram");
    let (all, host) = (datagrams(&[]), live[1]["id"].as_str().unwrap());

    assert!(all.iter().all(|datagram| !datagram.to_string().contains("?<")), "{all:#?}");
    assert_eq!([&all[0]["way"], &all[0]["kind"]], ["out", "call"]);
    let said = &datagrams(&["--kind", "reliable-end", "--peer", host])[0];
    assert!(said["way"] == "in" && said.to_string().contains(r#"chunk=\"hello\""#), "{said}");
    assert!(datagrams(&["--kind", "motion"])[0].to_string().contains("position=[0, 0, 0]"));

    assert_eq!(datagrams(&["--peer", all[0]["address"].as_str().unwrap()]), all);
    assert_eq!(datagrams(&["--peer", "0123456789abcdef"]), [Value::Null; 0]);
    let at = |datagram: &Value| datagram["at"].as_f64().unwrap();
    let [from, until] = [at(said) - 1e-7, at(said) + 1e-7].map(|at| at.to_string());
    let then = datagrams(&["--from", &from, "--until", &until]);
    assert!(then.contains(said) && then.iter().all(|it| at(it) == at(said)));
}

#[test]
fn a_recording_that_is_cut_or_differs_says_so_and_another_file_is_refused() {
    let (path, live) = killed_guest("damaged");
    let mut bytes = fs::read(&path).unwrap();
    let event = bytes.windows(7).rposition(|it| it == b"harbour").unwrap();

    fs::write(&path, &bytes[..event]).unwrap();
    assert_eq!(replay(&path, &[], "message"), live[3..4]);
    assert!(replay(&path, &[], "value").is_empty() && replay(&path, &[], "done")[0]["cut"] == true);

    bytes[event] = b'H';
    fs::write(&path, &bytes).unwrap();
    assert_eq!(replay(&path, &[], "difference").len(), 1);
    assert_eq!(replay(&path, &[], "member_left"), live[5..6]);
    assert_eq!(replay(&path, &[], "done")[0]["same"], false);

    fs::write(&path, "time,x,y\n").unwrap();
    let output = command(&["replay", &path]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no recording"));
}

#[cfg(unix)]
#[test]
fn only_its_owner_may_read_a_recording_even_if_the_file_was_there() {
    use std::os::unix::fs::PermissionsExt;

    let path = scratch("private");
    let _ = fs::remove_file(&path);
    for _ in ["new", "old"] {
        let _host = Mesh::host(&["--record", &path]);
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
    }
    let nowhere = scratch("no/such/folder");
    let output = command(&["host", "--bind", "127.0.0.1:0", "--record", &nowhere]).output().unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(&nowhere));
}
