//! The `mesh` command. Each subcommand is a module with its arguments and a `run`.

mod address;
mod arena;
mod console;
mod demo;
mod find;
mod identity;
mod interrupt;
mod limits;
mod member;
mod memory;
mod metrics;
mod options;
mod output;
mod reckon;
mod rendezvous;
mod replay;
mod rooms;
mod sim;
mod text_file;
mod typed;
mod upnp;
mod usage;
mod world;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::output::{Output, Plain};

/// Peer-to-peer game sessions that outlive their host.
#[derive(Parser)]
#[command(name = "mesh", version, after_help = "Exit status: 0 done, 1 failed, 2 usage.")]
struct Cli {
    /// Print one JSON object per line
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch several members play on loopback sockets and lose their host
    Demo(demo::Args),
    #[command(flatten)]
    Member(member::Command),
    /// List the sessions on the local network
    Find(find::Args),
    /// List the public rooms of a rendezvous
    Rooms(rooms::Args),
    /// Print the identity in a file, for others to invite or insist on
    Identity(identity::Args),
    /// Introduce players by room code, on port 7778 by default
    Rendezvous(rendezvous::Args),
    /// Serve or enter a world, which holds more players than a session
    #[command(subcommand)]
    World(world::Command),
    /// Replay a recorded path, to tune dead reckoning on your own game's movement
    Reckon(reckon::Args),
    /// Run a member's recorded session again, and print its events, calls and datagrams
    Replay(replay::Args),
    /// Play seeded faults against simulated sessions, and check every guarantee
    Sim(sim::Args),
    /// Print the memory that a set of limits costs, and which fields cost most
    Limits(limits::Args),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

fn complete(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "mesh", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let Cli { json, command } = Cli::parse();
    let output = Output { json };
    let result = match command {
        Command::Demo(args) => demo::run(&args, output),
        Command::Member(command) => member::run(&command, output),
        Command::Find(args) => find::run(&args, output),
        Command::Rooms(args) => rooms::run(&args, output),
        Command::Identity(args) => identity::run(&args, output),
        Command::Rendezvous(args) => rendezvous::run(&args, output),
        Command::World(command) => world::run(&command, output),
        Command::Completions { shell } => complete(shell),
        Command::Reckon(args) => reckon::run(&args, output),
        Command::Replay(args) => replay::run(&args, output),
        Command::Limits(args) => limits::run(&args, output),
        Command::Sim(args) => sim::run(&args, output),
    };
    result.unwrap_or_else(|error| {
        // Whoever was reading has seen enough, as in `mesh demo | head`.
        if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(io::stderr(), "error: {}", Plain(&format!("{error:#}")));
        ExitCode::from(if error.is::<usage::Usage>() { 2 } else { 1 })
    })
}
