//! `mesh limits`.

use mesh_std::{Limits, Session};

use crate::process::json_lines;

#[test]
fn the_total_is_the_librarys_and_the_dearest_field_comes_first() {
    let mut limits = Limits::HANDHELD;
    (limits.members, limits.pool_bytes) = (4, 1_000_000);
    let mut lines = json_lines(&["limits", "handheld", "members=4", "pool_bytes=1000000"]);
    assert_eq!(lines.pop().unwrap()["bytes"], Session::memory(&limits) + size_of::<Session<'_>>());

    let mut lowered = limits;
    lowered.pool_bytes = 2048;
    assert_eq!((&lines[0]["field"], &lines[0]["least"]), (&"pool_bytes".into(), &2048.into()));
    assert_eq!(lines[0]["bytes"], Session::memory(&limits) - Session::memory(&lowered));
    assert!(lines.is_sorted_by(|a, b| a["bytes"].as_u64() >= b["bytes"].as_u64()));
}

#[test]
fn every_field_is_listed_with_its_value_and_a_least_that_the_others_allow() {
    let mut lines = json_lines(&["limits", "game"]);
    lines.pop();
    let mut listed =
        Vec::from_iter(lines.iter().map(|it| format!("{}: {}", it["field"].as_str().unwrap(), it["value"])));
    let all = format!("{:?}", Limits::GAME);
    let mut all = Vec::from_iter(all.trim_start_matches("Limits { ").trim_end_matches(" }").split(", "));
    listed.sort();
    all.sort();
    assert_eq!(listed, all);
    // All four take ordered messages.
    assert_eq!(lines.iter().find(|line| line["field"] == "channels").unwrap()["least"], 4);
}
