//! `mesh rendezvous`: the server that introduces players by room code.

use std::fmt;
use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::value_parser;
use mesh_std::{Rendezvous, RendezvousSettings};
use serde::Serialize;

use crate::address::{self, RENDEZVOUS_PORT};
use crate::console::{self, Id, Order, Report, Traffic};
use crate::output::Output;
use crate::{interrupt, options};

const DEFAULT: RendezvousSettings = RendezvousSettings::DEFAULT;

#[derive(clap::Args)]
#[command(after_help = "Unless its input is a terminal, it reads the lines `status` and `leave`.")]
pub struct Args {
    /// Local address [default: port 7778 of every interface, IPv6 and IPv4]
    #[arg(long, value_name = "ADDRESS")]
    bind: Option<String>,
    /// How many rooms may be open at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT.rooms)]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000_000))]
    max_rooms: u32,
    /// Carry the sealed datagrams of players that cannot reach each other
    #[arg(long)]
    relay: bool,
    /// How many players may be offered relaying at once
    #[arg(long, value_name = "N", default_value_t = 10_000, requires = "relay")]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000_000))]
    relay_peers: u32,
    /// The most bytes a second that are relayed from each player
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT.relay_rate, requires = "relay")]
    #[arg(value_parser = value_parser!(u32).range(1200..))]
    relay_rate: u32,
}

#[derive(Serialize)]
#[serde(tag = "event", rename = "status")]
struct Status {
    rooms: usize,
    traffic: Traffic,
}

impl Status {
    fn of(server: &Rendezvous<'_>) -> Status {
        Status { rooms: server.rooms(), traffic: server.stats().into() }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Traffic { datagrams_received, relayed, .. } = self.traffic;
        write!(f, "rooms: {}; datagrams: {datagrams_received} received, {relayed} relayed", self.rooms)
    }
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let mut settings = DEFAULT;
    (settings.rooms, settings.relay_rate) = (args.max_rooms, args.relay_rate);
    settings.relay_peers = if args.relay { args.relay_peers } else { 0 };
    let peer = match &args.bind {
        Some(text) => options::bind(address::local_on(text, RENDEZVOUS_PORT)?, &settings)?,
        None => options::bind_both_families(RENDEZVOUS_PORT, &settings)?,
    };
    // In the background, it serves on while its output is blocked.
    let peer = peer.into_background()?;
    interrupt::catch(peer.waker())?;
    output.print(&Report::Listening { id: Id::Server, address: peer.local_addr() })?;

    // Reading a terminal would stop a server that was started with `&`.
    let lines = (!io::stdin().is_terminal()).then(|| console::read_lines(peer.waker()));
    let status = || Ok::<_, io::Error>(Status::of(&*peer.lock()?));
    while !interrupt::is_requested() {
        match lines.as_ref().and_then(|lines| lines.try_recv().ok()) {
            Some(Ok(line)) if line.trim().is_empty() => {}
            Some(line) => match line.and_then(|line| line.parse()) {
                Ok(Order::Status) => output.print(&status()?)?,
                Ok(Order::Leave) => break,
                _ => output.print(&Report::Error { message: "expected `status` or `leave`".into() })?,
            },
            None => {
                peer.wait(Duration::MAX);
                // Locking reports any socket error from the background thread.
                drop(peer.lock()?);
            }
        }
    }
    output.print(&status()?)?;
    Ok(ExitCode::SUCCESS)
}
