//! `mesh rooms`: lists the public rooms of a rendezvous.

use std::fmt;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use mesh_std::{Event, Limits, Page, Security, Settings};
use serde::Serialize;

use crate::address::{self, RENDEZVOUS_PORT};
use crate::interrupt;
use crate::options::{self, APPLICATION, Tags};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// Where `mesh rendezvous` runs: HOST, for its port 7778, or HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    rendezvous: String,
    /// Local address [default: every interface]
    #[arg(long, value_name = "ADDRESS")]
    bind: Option<String>,
    #[command(flatten)]
    tags: Tags,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Line<'a> {
    Room {
        code: &'a str,
        members: u8,
        capacity: u8,
        tags: Vec<&'a str>,
        closed: bool,
        locked: bool,
        identities: bool,
    },
    Done {
        rooms: usize,
    },
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Line::Room { code, members, capacity, tags, closed, locked, identities } => {
                write!(f, "{code}  {members} of {capacity} members")?;
                let notes = [(closed, "closed"), (locked, "needs a key"), (identities, "needs an identity")];
                notes
                    .iter()
                    .filter(|(applies, _)| **applies)
                    .try_for_each(|(_, note)| write!(f, ", {note}"))?;
                tags.iter().try_for_each(|tag| write!(f, "  [{tag}]"))
            }
            Line::Done { rooms: 1 } => write!(f, "1 room"),
            Line::Done { rooms } => write!(f, "{rooms} rooms"),
        }
    }
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let local = args.bind.as_deref().map(|text| address::local_on(text, 0)).transpose()?;
    let server = address::remote_on(&args.rendezvous, RENDEZVOUS_PORT, local)?;
    let mut settings = Settings::new(APPLICATION, Security::Open);
    (settings.limits.members, settings.limits.listing_bytes) = (2, Limits::PUBLIC.listing_bytes);
    let mut peer = options::bind(local.unwrap_or(address::any(0, &[server])), &settings)?;
    interrupt::catch(peer.waker())?;
    let (tags, mut rooms) = (args.tags.all(), 0);
    peer.list_rooms(server, &tags, Page::FIRST).map_err(options::bad_tags)?;
    while !interrupt::is_requested() {
        peer.wait(Duration::MAX)?;
        while let Some((event, session)) = peer.next_event() {
            match event {
                Event::RoomListed(room) => {
                    rooms += 1;
                    output.print(&Line::Room {
                        code: room.code,
                        members: room.members,
                        capacity: room.capacity,
                        tags: room.tags().collect(),
                        closed: room.closed,
                        locked: room.locked,
                        identities: room.has_identities,
                    })?;
                }
                Event::PageEnded { next: Some(page) } => session.list_rooms(server, &tags, page)?,
                Event::PageEnded { next: None } => {
                    output.print(&Line::Done { rooms })?;
                    return Ok(ExitCode::SUCCESS);
                }
                Event::PageFailed { reason } => bail!("cannot list the rooms: {reason}"),
                _ => {}
            }
        }
    }
    bail!("the list was interrupted")
}
