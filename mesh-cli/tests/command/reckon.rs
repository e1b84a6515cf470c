//! `mesh reckon` on paths that the tests make.

use std::fs;
use std::path::PathBuf;
use std::process::Output;

use serde_json::Value;

use crate::process::command;

fn scratch(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("reckon-{name}"))
}

/// Twenty seconds, at 10 Hz, round a circle of 40 m at 20 m/s.
fn circle(header: &str) -> String {
    let row = |t: f64| format!("{t},{},{},{}\n", 40.0 * (t / 2.0).cos(), 40.0 * (t / 2.0).sin(), t / 2.0);
    (0..=200).fold(format!("{header}\n"), |table, tenth| table + &row(f64::from(tenth) / 10.0))
}

fn reckon(name: &str, table: &str, flags: &[&str]) -> Output {
    fs::write(scratch(name), table).unwrap();
    command(&["reckon", "--json", scratch(name).to_str().unwrap()]).args(flags).output().unwrap()
}

fn lines(name: &str, flags: &[&str]) -> Vec<Value> {
    let output = reckon(name, &circle("time,x,y,heading (rad)"), flags);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

fn figure(line: &Value, field: &str) -> f64 {
    line[field].as_f64().unwrap_or_else(|| panic!("no {field} in {line}"))
}

#[test]
fn the_last_line_has_the_figures_and_those_before_it_the_snapshots() {
    let lines = lines("figures", &["--threshold", "0.1", "--delay-ms", "50", "--loss", "0"]);
    let [recording, interpolated, extrapolated, reckoned] = &lines[..] else { panic!("{lines:?}") };

    assert!((figure(recording, "mean_speed") - 20.0).abs() < 0.1);
    assert!((figure(interpolated, "updates_per_second") - 20.0).abs() < 0.1);
    assert!((figure(interpolated, "mean_error") - 3.0).abs() < 0.01, "150 ms behind at 20 m/s");
    assert!((figure(extrapolated, "mean_error") - 0.023).abs() < 0.002, "half of 10 m/s² by (67 ms)²");
    assert!((1.5..2.5).contains(&figure(reckoned, "updates_per_second")), "{reckoned}");
    assert!(figure(reckoned, "mean_error") < 0.1 && figure(reckoned, "p99_error") < 0.25, "{reckoned}");
    assert!(figure(reckoned, "mean_angle_error_degrees") < 1.0);
    let bytes = figure(reckoned, "bytes_per_second");
    assert!(figure(recording, "idle_bytes_per_second") < bytes);
    assert!(3.0 * bytes < figure(extrapolated, "bytes_per_second"));
}

#[test]
fn heartbeats_count_as_updates() {
    let output = reckon("rest", "t,x,y\n0,1,2\n20,1,2\n", &["--time-unit", "s", "--heartbeat-ms", "500"]);
    let last = String::from_utf8(output.stdout).unwrap().lines().last().unwrap().parse().unwrap();

    assert!((figure(&last, "updates_per_second") - 2.0).abs() < 0.06, "{last}");
}

#[test]
fn the_seed_alone_decides_what_is_lost() {
    let [first, again, other] = ["1", "1", "2"].map(|seed| lines("seed", &["--loss", "20", "--seed", seed]));

    assert_eq!(first, again);
    assert_ne!(first, other);
}

#[test]
fn a_drawing_sweeps_the_threshold_and_still_ends_with_the_one_given() {
    let svg = scratch("drawing.svg");
    let lines = lines("drawing", &["--threshold", "0.2", "--svg", svg.to_str().unwrap()]);

    let thresholds: Vec<_> = lines.iter().filter_map(|line| line["threshold"].as_f64()).collect();
    assert_eq!(thresholds, [0.025, 0.05, 0.1, 0.4, 0.8, 1.6, 0.2]);
    let drawing = fs::read_to_string(svg).unwrap();
    assert!(drawing.starts_with("<svg") && drawing.contains("1.6 m") && drawing.ends_with("</svg>\n"));
}

#[test]
fn a_bad_file_exits_with_1_and_cannot_command_the_terminal() {
    let output = reckon("hostile", &circle("time,x,\u{1b}[2J,other"), &[]);

    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        message.contains("line 1") && message.contains("--y") && !message.contains('\u{1b}'),
        "{message}"
    );
}

#[test]
fn a_bad_flag_exits_with_2() {
    for flags in [["--loss", "101"], ["--threshold", "NaN"], ["--time-unit", "days"]] {
        assert_eq!(reckon("usage", "", &flags).status.code(), Some(2));
    }
}
