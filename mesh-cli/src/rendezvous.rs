//! `mesh rendezvous`: the server that introduces players by room code.

use std::fmt;
use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::value_parser;
use mesh_std::{Background, Rendezvous, RendezvousSettings, RendezvousStats};
use serde::Serialize;

use crate::address::{self, RENDEZVOUS_PORT};
use crate::console::{self, Id, Order, Report, Traffic};
use crate::metrics::{Endpoint, Metric};
use crate::output::Output;
use crate::{interrupt, memory, options};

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
    /// How many of them may be public
    #[arg(long, value_name = "N", default_value_t = DEFAULT.public_rooms, value_parser = value_parser!(u32).range(..=100_000))]
    max_public_rooms: u32,
    /// How many rooms one IPv4 address or IPv6 /64 may hold
    #[arg(long, value_name = "N", default_value_t = DEFAULT.rooms_per_address)]
    rooms_per_address: u32,
    /// How many requests a second it may make
    #[arg(long, value_name = "N", default_value_t = DEFAULT.requests_per_address, value_parser = value_parser!(u32).range(100..))]
    requests_per_address: u32,
    /// How many of its players may be offered relaying
    #[arg(long, value_name = "N", default_value_t = DEFAULT.relay_peers_per_address, requires = "relay")]
    relay_peers_per_address: u32,
    /// Serve counters for Prometheus at http://ADDRESS/metrics, on port 9778 by default. Keep it off the internet
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<String>,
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
    public_rooms: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<SocketAddr>,
    traffic: Traffic,
}

impl Status {
    fn of(server: &Rendezvous<'_>, metrics: Option<SocketAddr>) -> Status {
        let RendezvousStats { rooms, public_rooms, .. } = server.room_stats();
        Status { rooms, public_rooms, metrics, traffic: server.stats().into() }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Traffic { datagrams_received, relayed, .. } = self.traffic;
        write!(f, "rooms: {}; datagrams: {datagrams_received} received, {relayed} relayed", self.rooms)
    }
}

fn metrics(server: &Rendezvous<'_>) -> Vec<Metric> {
    let (rooms, traffic) = (server.room_stats(), server.stats());
    vec![
        ("rooms", "Rooms that are open.", rooms.rooms as u64),
        ("public_rooms", "Rooms that are listed.", rooms.public_rooms as u64),
        ("relay_peers", "Players that are offered relaying.", rooms.relay_peers as u64),
        ("introductions_total", "Players introduced to the holder of a room.", rooms.introductions),
        ("pages_total", "Pages of the list sent.", rooms.pages),
        ("matches_total", "Requests for a match answered.", rooms.matches),
        (
            "refused_rooms_total",
            "Requests to hold a room refused, as the server or the address had its fill.",
            rooms.refused_rooms,
        ),
        (
            "limited_requests_total",
            "Requests left unanswered, as their address made too many.",
            rooms.limited_requests,
        ),
        ("received_datagrams_total", "Datagrams received.", traffic.datagrams_received),
        ("received_bytes_total", "Bytes of UDP payload received.", traffic.bytes_received),
        ("sent_datagrams_total", "Datagrams sent.", traffic.datagrams_sent),
        ("sent_bytes_total", "Bytes of UDP payload sent.", traffic.bytes_sent),
        ("relayed_datagrams_total", "Datagrams relayed.", traffic.relayed),
        (
            "discarded_datagrams_total",
            "Datagrams that were malformed, too long or not authorised.",
            traffic.discarded(),
        ),
        (
            "overflowed_datagrams_total",
            "Datagrams dropped beyond a rate, or for lack of room.",
            traffic.overflowed,
        ),
    ]
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let mut settings = DEFAULT;
    (settings.rooms, settings.relay_rate) = (args.max_rooms, args.relay_rate);
    settings.relay_peers = if args.relay { args.relay_peers } else { 0 };
    (settings.public_rooms, settings.rooms_per_address) = (args.max_public_rooms, args.rooms_per_address);
    (settings.requests_per_address, settings.relay_peers_per_address) =
        (args.requests_per_address, args.relay_peers_per_address);
    let endpoint = args.metrics.as_deref().map(Endpoint::bind).transpose()?;
    memory::require(Rendezvous::memory(&settings), "--max-rooms and the other counts")?;
    let peer = match &args.bind {
        Some(text) => options::bind(address::local_on(text, RENDEZVOUS_PORT)?, &settings)?,
        None => options::bind_both_families(RENDEZVOUS_PORT, &settings)?,
    };
    // In the background, it serves on while its output is blocked.
    let peer = peer.into_background()?;
    interrupt::catch(peer.waker())?;
    output.print(&Report::Listening { id: Id::Server, address: peer.local_addr(), known: None })?;
    let work = || serve(&peer, endpoint.as_ref().and_then(Endpoint::address), output);
    match &endpoint {
        Some(endpoint) => endpoint.serve_during("mesh_rendezvous", || Ok(metrics(&*peer.lock()?)), work),
        None => work(),
    }
}

fn serve(
    peer: &Background<Rendezvous<'static>>,
    metrics: Option<SocketAddr>,
    output: Output,
) -> Result<ExitCode> {
    // Reading a terminal would stop a server that was started with `&`.
    let lines = (!io::stdin().is_terminal()).then(|| console::read_lines(peer.waker()));
    let status = || Ok::<_, io::Error>(Status::of(&*peer.lock()?, metrics));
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
