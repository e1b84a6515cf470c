//! `mesh sim` from end to end.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// Over links this slow no handshake ends, so those that gather never become one session.
const DOOMED: &str = "mesh-scenario 1\nnodes 4\nstart gather\nweather delay 2s\n\
    after 10s harass\nafter 20s stall-reader 2 1s\nafter 0s crash host\n";

/// The exit status, the JSON lines and standard error.
fn sim(args: &[&str]) -> (i32, Vec<Value>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mesh"));
    let output = command.current_dir(env!("CARGO_TARGET_TMPDIR")).args(["sim", "--json"]).args(args).output();
    let output = output.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let lines = text(output.stdout).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    (output.status.code().unwrap(), lines, text(output.stderr))
}

fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn summary(args: &[&str]) -> Value {
    let mut last = sim(args).1.pop().unwrap();
    last["elapsed_seconds"].take();
    last
}

#[test]
fn seeds_add_up_the_same_on_any_number_of_threads() {
    let alone = summary(&["--seeds", "4", "--first", "2", "--jobs", "1"]);
    assert_eq!((&alone["seeds"], &alone["violations"]), (&4.into(), &0.into()));
    assert_eq!(summary(&["--seeds", "4", "--first", "2", "--jobs", "3"]), alone);
    assert_ne!(summary(&["--seeds", "4"]), alone);
}

#[test]
fn a_saved_seed_replays_the_same() {
    let _ = fs::remove_file(path("saved.scenario"));
    assert_eq!(summary(&["--seed", "3", "--save", "saved.scenario"]), summary(&["saved.scenario"]));
}

#[test]
fn shared_medium_seeds_are_the_simulators_alone_and_in_a_run() {
    let alone = summary(&["--shared-medium", "--seed", "3", "--save", "shared.scenario"]);
    let saved = fs::read_to_string(path("shared.scenario")).unwrap();
    assert_eq!(saved, mesh_sim::Scenario::on_shared_medium(3).to_string());
    assert_eq!(summary(&["--shared-medium", "--seeds", "1", "--first", "3"]), alone);
    assert_eq!(sim(&["--shared-medium", "shared.scenario"]).0, 2);
}

#[test]
fn a_failure_is_reported_shrunk_and_drawn() {
    fs::write(path("doomed.scenario"), DOOMED).unwrap();
    let (status, lines, _) =
        sim(&["doomed.scenario", "--shrink", "--save", "small.scenario", "--timeline", "small.html"]);
    assert_eq!((status, &lines[0]["event"]), (1, &"violation".into()));

    let shrunk = lines.iter().find(|line| line["event"] == "shrunk").unwrap();
    assert!(shrunk["steps"].as_u64().unwrap() < 3);
    assert_eq!(shrunk["scenario"], fs::read_to_string(path("small.scenario")).unwrap());
    assert_eq!(sim(&["small.scenario"]).1[0]["guarantee"], lines[0]["guarantee"]);
    assert!(fs::read_to_string(path("small.html")).unwrap().contains("class=\"violation\""));
}

#[test]
fn a_rare_path_that_never_ran_can_fail_the_run() {
    let (status, _, error) = sim(&["--seeds", "1", "--require-rare-paths"]);
    assert_eq!(status, 1);
    assert!(error.starts_with("error: never ran: "), "{error}");
}

#[test]
fn a_bad_file_gets_its_line_and_cause() {
    fs::write(path("bad.scenario"), b"mesh-scenario 1 # caf\xe9\n\nnodes many\n").unwrap();
    let (status, _, error) = sim(&["bad.scenario"]);
    assert_eq!(status, 1);
    assert_eq!(error, "error: bad.scenario: line 3: expected a number from 1 to 64, found `many`\n");
}

#[test]
fn arguments_that_cannot_be_meant_are_a_usage_error() {
    let last = u64::MAX.to_string();
    for args in [&["--seeds", "0"][..], &["--seed", "1", "--seeds", "2"], &["--first", &last, "--seeds", "2"]]
    {
        assert_eq!(sim(args).0, 2, "{args:?}");
    }
}

#[test]
fn a_scenario_that_windows_saved_again_replays_the_same() {
    let text = "mesh-scenario 1\nnodes 2\nafter 1s crash host\n";
    fs::write(path("plain.scenario"), text).unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, windows.into_bytes(), text.replace('\n', "\r").into_bytes()] {
        fs::write(path("windows.scenario"), bytes).unwrap();
        assert_eq!(summary(&["windows.scenario"]), summary(&["plain.scenario"]));
    }
}
