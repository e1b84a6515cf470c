//! `mesh find`: lists the sessions on the local network.

use std::collections::HashSet;
use std::fmt;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use mesh_std::{Address, Event, SessionId};
use serde::Serialize;

use crate::address::{self, DEFAULT_PORT};
use crate::interrupt;
use crate::options::{self, Identity};
use crate::output::{Output, Text, lossy};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    identity: Identity,
    /// Where to ask [default: every local subnet]
    #[arg(long, value_name = "ADDRESS")]
    broadcast: Option<String>,
    /// The port that sessions listen on [default: that of --bind, or 7777]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
    /// How long to listen for answers
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = options::seconds)]
    wait: Duration,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Line {
    Found {
        session: Text<SessionId>,
        address: Text<Address>,
        name: String,
        members: u8,
        capacity: u8,
        closed: bool,
        locked: bool,
    },
    Done {
        sessions: usize,
    },
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Line::Found { address, name, members, capacity, closed, locked, .. } => {
                let closed = if *closed { ", closed" } else { "" };
                let locked = if *locked { ", needs a key" } else { "" };
                write!(f, "{address}  {members} of {capacity} members{closed}{locked}, hosted by {name}")
            }
            Line::Done { sessions: 1 } => write!(f, "1 session found"),
            Line::Done { sessions } => write!(f, "{sessions} sessions found"),
        }
    }
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let local = args.identity.bind_address()?.unwrap_or(address::any(0, &[]));
    let port = args.port.or(Some(local.port()).filter(|&port| port != 0)).unwrap_or(DEFAULT_PORT);
    let mut peer = options::bind(local, &args.identity.settings()?)?;
    let everyone = options::broadcast_address(&mut peer, args.broadcast.as_deref(), port)?;
    interrupt::catch(peer.waker())?;
    peer.search(everyone);

    let (start, mut seen) = (Instant::now(), HashSet::new());
    while let Some(left) = args.wait.checked_sub(start.elapsed()).filter(|_| !interrupt::is_requested()) {
        peer.wait(left)?;
        while let Some((event, _)) = peer.next_event() {
            if let Event::SessionFound(listing) = event
                && seen.insert(listing.session)
            {
                output.print(&Line::Found {
                    session: Text(listing.session),
                    address: Text(listing.address),
                    name: lossy(listing.name()),
                    members: listing.members,
                    capacity: listing.capacity,
                    closed: listing.closed,
                    locked: listing.locked,
                })?;
            }
        }
    }
    if let Some(error) = peer.take_send_error().filter(|_| seen.is_empty()) {
        return Err(error).with_context(|| format!("cannot send to {everyone}"));
    }
    output.print(&Line::Done { sessions: seen.len() })?;
    Ok(ExitCode::SUCCESS)
}
