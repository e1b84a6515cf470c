//! `--upnp`: has the home router forward a port, and reports how that stands.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use mesh_std::{EventSource, MappingState, Peer, PortMapping};

use crate::console::{Mailbox, Report};
use crate::usage::Usage;

/// Longer than a search for a router takes.
const ROUTER_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Upnp {
    /// Ask the home router to forward a port, and give it back on exit
    #[arg(long)]
    upnp: bool,
    /// How long the router keeps that port after a crash
    #[arg(long, value_name = "SECONDS", default_value_t = 600, requires = "upnp")]
    #[arg(value_parser = clap::value_parser!(u64).range(2..=604_800))]
    upnp_lease: u64,
}

impl Upnp {
    /// Returns a mailbox that holds the mapping, once the router has answered: a join that is tried without
    /// the mapped address may fail where one with it would not.
    pub fn start<M: EventSource>(
        &self,
        peer: &mut Peer<M>,
        map_port: fn(&mut Peer<M>, Duration) -> io::Result<PortMapping>,
    ) -> Result<Mailbox> {
        let mut mailbox = Mailbox::default();
        if !self.upnp {
            return Ok(mailbox);
        }
        let mapping = match map_port(peer, Duration::from_secs(self.upnp_lease)) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                return Err(Usage(format!(
                    "--upnp cannot go with --bind {}: {error}",
                    peer.local_addr().ip()
                ))
                .into());
            }
            mapping => mapping.context("cannot ask for a port")?,
        };
        let start = Instant::now();
        while mapping.state() == MappingState::Pending && start.elapsed() < ROUTER_TIMEOUT {
            std::thread::sleep(Duration::from_millis(10));
        }
        let mut reported = MappingState::Pending;
        mailbox.sources.push(Box::new(move || {
            let state = mapping.state();
            match state {
                _ if std::mem::replace(&mut reported, state) == state => None,
                MappingState::Mapped(address) => Some(Report::PortMapped { address }),
                MappingState::NoRouter => Some(Report::MappingFailed { reason: "no_router" }),
                MappingState::NotPublic(_) => Some(Report::MappingFailed { reason: "not_public" }),
                _ => Some(Report::MappingFailed { reason: "refused" }),
            }
        }));
        Ok(mailbox)
    }
}
