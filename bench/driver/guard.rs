//! Holds mesh's instructions and bytes to the figures in `bench/counts.txt`. It never looks at time.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use crate::figures::Figures;
use crate::harness::Harness;
use crate::{Result, output, root, rows};

const FILE: &str = "bench/counts.txt";
const HEADING: &str = "# Written by `.ci/counts --record`. Instructions are as built by ";
/// These take long and say nothing that the smaller scenes do not.
const UNGUARDED: [&str; 4] = ["frame-64", "frame-crowded", "idle-64", "events-64"];

/// The factor by which a figure may be worse than its record; `None` if it is not guarded.
fn margin(figure: &str, same_compiler: bool) -> Option<f64> {
    match figure {
        "instructions" => Some(if same_compiler { 1.03 } else { 1.15 }),
        "bytes" | "percent" | "p99" => Some(1.02),
        "reliable" | "unreliable" | "allocations" | "disconnects" | "suspicions" => Some(1.0),
        _ => None,
    }
}

fn compiler() -> Result<String> {
    let ask = |arguments: &[&str]| output(Command::new("rustc").current_dir(root()).args(arguments));
    Ok(format!("{} for {}", ask(&["--version"])?.trim(), ask(&["--print", "host-tuple"])?.trim()))
}

/// Every guarded figure, named `row figure`, as precise as the file holds it.
fn count(harness: &Harness) -> Result<Figures> {
    let mut all = Figures::default();
    for &(row, job) in rows::ALL.iter().filter(|row| !UNGUARDED.contains(&row.0)) {
        for (figure, value) in harness.count(job)?.0 {
            if margin(&figure, true).is_some() {
                all.0.insert(format!("{row} {figure}"), (value * 1e3).round() / 1e3);
            }
        }
    }
    Ok(all)
}

pub fn record(harness: &Harness) -> Result<()> {
    let mut text = format!("{HEADING}{}\n", compiler()?);
    for (name, value) in count(harness)?.0 {
        writeln!(text, "{name:<32}{value}")?;
    }
    print!("{text}");
    Ok(fs::write(root().join(FILE), text)?)
}

pub fn check(harness: &Harness) -> Result<()> {
    let text = fs::read_to_string(root().join(FILE)).map_err(|error| format!("{FILE}: {error}"))?;
    let mut lines = text.lines();
    let recorded_with = lines.next().and_then(|line| line.strip_prefix(HEADING));
    let same_compiler = recorded_with == Some(compiler()?.as_str());
    if !same_compiler {
        println!("{FILE} is from another compiler, so instructions get a wider margin");
    }
    let (recorded, counted) = (Figures::parse(lines)?, count(harness)?);
    if !recorded.0.keys().eq(counted.0.keys()) {
        return Err(format!("{FILE} lists other figures than are counted; run `.ci/counts --record`").into());
    }
    let mut failures = 0;
    for (name, &now) in &counted.0 {
        let (then, figure) = (recorded[name], name.rsplit(' ').next().unwrap_or(name));
        let margin = margin(figure, same_compiler).expect("only guarded figures are counted");
        // A share of the link is the one figure that is better higher.
        let (cost, allowed) = if figure == "percent" { (then, now) } else { (now, then) };
        let verdict = if cost > allowed * margin {
            failures += 1;
            "  WORSE"
        } else if cost * margin < allowed {
            "  better: record it"
        } else {
            ""
        };
        println!("{name:<32}{now:>12}, recorded {then}{verdict}");
    }
    match failures {
        0 => Ok(()),
        _ => Err(format!("{failures} got worse; if that is meant, run `.ci/counts --record`").into()),
    }
}
