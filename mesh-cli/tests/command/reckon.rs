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

fn reckon(name: &str, table: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    fs::write(scratch(name), table).unwrap();
    command(&["reckon", "--json", scratch(name).to_str().unwrap()]).args(flags).output().unwrap()
}

fn lines(name: &str, flags: &[&str]) -> Vec<Value> {
    parse(reckon(name, circle("time,x,y,heading (rad)"), flags))
}

fn parse(output: Output) -> Vec<Value> {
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
    let output = reckon("hostile", circle("time,x,\u{1b}[2J,other"), &[]);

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

#[test]
fn a_recording_that_windows_saved_again_gives_the_same_figures() {
    let table = circle("time,Östlich,y,heading (°)");
    let windows = format!("\u{feff}{}", table.replace('\n', "\r\n"));
    let latin1: Vec<u8> = table.chars().map(|c| u8::try_from(c).unwrap()).collect();
    let figures = |bytes: &[u8]| parse(reckon("saved", bytes, &["--x", "östlich"])).pop().unwrap();

    let plain = figures(table.as_bytes());
    for bytes in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into_bytes(),
        table.replace('\n', "\r").into_bytes(),
        latin1,
    ] {
        assert_eq!(figures(&bytes), plain);
    }
}

#[test]
fn a_gap_and_a_respawn_are_played_as_teleports_and_reported() {
    let row = |tenth: u32| {
        let (gap, respawn) = (if tenth > 50 { 197.0 } else { 0.0 }, if tenth > 100 { 600 } else { 0 });
        format!("{},{},0\n", f64::from(tenth) / 10.0 + gap, tenth + respawn)
    };
    let table = (0..150).map(row).fold("t,x,y\n".to_owned(), |table, row| table + &row);

    let lines = parse(reckon("breaks", &table, &["--loss", "0"]));
    let [gap, respawn] = &lines[0]["breaks"].as_array().unwrap()[..] else { panic!("{}", lines[0]) };
    assert_eq!([figure(gap, "at"), figure(gap, "seconds").round()], [5.0, 197.0]);
    assert_eq!(figure(respawn, "metres"), 601.0);
    assert!((figure(&lines[0], "mean_speed") - 10.0).abs() < 0.1, "{}", lines[0]);
    assert!(lines[1..].iter().all(|line| figure(line, "max_error") < 2.0), "{lines:?}");

    let smoothed = parse(reckon("breaks", &table, &["--no-breaks"]));
    assert!(figure(&smoothed[0], "seconds") > 200.0);
}

#[test]
fn a_file_beyond_a_limit_or_not_text_is_refused_by_name() {
    let refusal = |output: Output| {
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(
        refusal(reckon("limits", "t,x,y\n0,1,2\n500,1,2\n", &["--time-unit", "min"])).contains("six hours")
    );
    assert!(refusal(reckon("limits", "t,x,y\n0,1,2\n0.5,1,2\n", &[])).contains("at least 1 s"));
    assert!(refusal(reckon("limits", b"PK\x03\x04\x14\0", &[])).contains("workbook"));

    fs::File::create(scratch("limits")).unwrap().set_len(129 << 20).unwrap();
    let output = command(&["reckon", scratch("limits").to_str().unwrap()]).output().unwrap();
    assert!(refusal(output).contains("128 MB"));
}
