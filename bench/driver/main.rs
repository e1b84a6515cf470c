//! `cargo bench --bench peers`: mesh beside quinn-proto, renet, ENet and others.
//!
//! The workloads are in `harness/`, a program of its own, so that it can be built with two sets of
//! flags and run under callgrind, and so that this workspace never builds the alternatives.

mod callgrind;
mod figures;
mod guard;
mod harness;
mod job;
mod page;
mod rows;
mod tables;

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use harness::{Build, Field, Harness};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: cargo bench --bench peers [-- ARGUMENTS]

  (none)           every table but the two below, as Markdown
  --write          the same, and put them in docs/performance.md
  --gns            mesh beside GameNetworkingSockets; --write may follow
  --replication    the shooter's state through mesh and bevy_replicon; --write may follow
  ROW...           these rows, for mesh alone; `sealed` means every row that starts with `sealed-`
  --profile ROW    where one row's instructions go
  --check          compare mesh's instructions and bytes with bench/counts.txt
  --record         rewrite bench/counts.txt";

/// The repository's root.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in a workspace")
}

/// Runs a command to its end, and returns its standard output.
fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed: {}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn run(arguments: &[&str]) -> Result<()> {
    let mesh_alone = || Harness::build(Build::Recommended, Field::MeshAlone);
    match *arguments {
        [] => _ = tables::print_all()?,
        ["--write"] => page::write(&tables::print_all()?)?,
        ["--gns"] => _ = tables::print_gns()?,
        ["--gns", "--write"] => page::write(&[tables::print_gns()?])?,
        ["--replication"] => _ = tables::print_replication()?,
        ["--replication", "--write"] => page::write(&[tables::print_replication()?])?,
        ["--check"] => guard::check(&mesh_alone()?)?,
        ["--record"] => guard::record(&mesh_alone()?)?,
        ["--profile", name] => rows::named(name).and_then(|job| mesh_alone()?.profile(job))?,
        _ if arguments.iter().any(|argument| argument.starts_with('-')) => {
            return Err(format!("{USAGE}\n\nrows: {}", rows::names()).into());
        }
        _ => {
            let (rows, harness) = (rows::matching(arguments)?, mesh_alone()?);
            for (name, job) in rows {
                println!("{name:<16}{}", harness.measure(job)?);
            }
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let (marks, arguments): (Vec<_>, Vec<_>) =
        env::args().skip(1).partition(|argument| argument == "--bench");
    // Only `cargo bench` passes the mark. `cargo test --all-targets` must not start all this.
    if marks.is_empty() {
        return ExitCode::SUCCESS;
    }
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
