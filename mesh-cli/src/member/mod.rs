//! `mesh host`, `join`, `match`, `participate` and `auto`: five ways into a session, and one way to be in it.

mod narrator;
mod player;

use std::io::{self, ErrorKind, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use mesh_std::{Error, Peer, Session};

pub use self::narrator::Narrator;
pub use self::player::Player;
use crate::address::{self, DEFAULT_PORT, RENDEZVOUS_PORT};
use crate::console::{self, Mailbox};
use crate::identity::{IdentityFile, Insistence};
use crate::options::{self, Behaviour, Identity, Rules, Tags};
use crate::output::Output;
use crate::upnp::Upnp;
use crate::usage::Usage;

const INPUT_HELP: &str = "On a terminal this shows the arena. Otherwise it reads lines: \
    `say TEXT`, `set KEY VALUE`, `move X Y Z`, `kick ID [REASON]`, `ban ID [REASON]`, `status`, `leave`.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Found a session, on port 7777 by default
    #[command(after_help = INPUT_HELP)]
    Host {
        #[command(flatten)]
        room: Room,
        /// List the room, for `mesh rooms` and `mesh match`. Release 0.1 cannot join it
        #[arg(long, requires = "room")]
        public: bool,
        #[command(flatten)]
        tags: Tags,
        #[command(flatten)]
        member: Member,
        #[command(flatten)]
        rules: Rules,
        #[command(flatten)]
        medium: Medium,
    },
    /// Join a session through any of its members, or by its room code
    #[command(after_help = INPUT_HELP)]
    Join {
        /// HOST or HOST:PORT
        #[arg(required_unless_present = "rendezvous", conflicts_with = "rendezvous")]
        address: Option<String>,
        #[command(flatten)]
        room: Room,
        #[command(flatten)]
        member: Member,
        #[command(flatten)]
        insistence: Insistence,
        #[command(flatten)]
        medium: Medium,
    },
    /// Join a public room that has a seat and no more than --max-members, or open one
    #[command(after_help = INPUT_HELP)]
    Match {
        /// Where `mesh rendezvous` runs: HOST, for its port 7778, or HOST:PORT
        #[arg(long, value_name = "ADDRESS")]
        rendezvous: String,
        #[command(flatten)]
        tags: Tags,
        #[command(flatten)]
        member: Member,
        #[command(flatten)]
        rules: Rules,
    },
    /// Meet the peers of a matchmaking list, with no host agreed
    #[command(after_help = INPUT_HELP)]
    Participate {
        /// HOST or HOST:PORT of each; the list may include this peer
        #[arg(required = true, value_name = "ADDRESS")]
        addresses: Vec<String>,
        #[command(flatten)]
        member: Member,
        #[command(flatten)]
        rules: Rules,
    },
    /// Find or found a session on the local network; all peers use the same port
    #[command(after_help = INPUT_HELP)]
    Auto {
        /// Only peers that name the same lobby meet
        #[arg(long, value_name = "TEXT", default_value = "")]
        lobby: String,
        /// Where to send beacons [default: every local subnet]
        #[arg(long, value_name = "ADDRESS")]
        broadcast: Option<String>,
        #[command(flatten)]
        member: Member,
        #[command(flatten)]
        rules: Rules,
        #[command(flatten)]
        medium: Medium,
    },
}

#[derive(clap::Args)]
pub struct Member {
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    identity_file: IdentityFile,
    #[command(flatten)]
    behaviour: Behaviour,
    #[command(flatten)]
    upnp: Upnp,
    /// Record this member's session for `mesh replay`. The file holds the key and all of its traffic
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Medium {
    /// Send what is meant for all once, to the subnet's broadcast address. All members use one port: with no --bind,
    /// `join` binds its contact's
    #[arg(long = "shared-medium")]
    is_shared: bool,
}

impl Medium {
    /// The port that a joiner binds unless told otherwise. It has no `contact` if it comes by room code.
    fn joiners_port(self, contact: Option<SocketAddr>) -> Result<u16> {
        if !self.is_shared {
            return Ok(0);
        }
        let Some(contact) = contact else { return Ok(DEFAULT_PORT) };
        ensure!(
            contact.ip().to_canonical().is_ipv4(),
            Usage(format!("--shared-medium needs an IPv4 contact, not {contact}: IPv6 has no broadcast"))
        );
        Ok(contact.port())
    }

    fn explain_bind(self, error: anyhow::Error) -> anyhow::Error {
        match error.downcast_ref().map(io::Error::kind) {
            Some(ErrorKind::AddrInUse) if self.is_shared => error.context(
                "with --shared-medium all members use one port, so each needs an address of its own",
            ),
            _ => error,
        }
    }
}

#[derive(clap::Args)]
pub struct Room {
    /// Where `mesh rendezvous` runs: HOST, for its port 7778, or HOST:PORT
    #[arg(long, value_name = "ADDRESS", requires = "room")]
    rendezvous: Option<String>,
    /// The code to meet under. Letter case, spaces and hyphens do not count
    #[arg(long, value_name = "CODE", requires = "rendezvous")]
    room: Option<String>,
}

impl Room {
    fn resolve(&self, member: &Member) -> Result<Option<(SocketAddr, &str)>> {
        let (Some(server), Some(code)) = (&self.rendezvous, &self.room) else { return Ok(None) };
        Ok(Some((address::remote_on(server, RENDEZVOUS_PORT, member.identity.bind_address()?)?, code)))
    }
}

fn bad_code(error: Error) -> Usage {
    Usage(if error == Error::OutOfRange { "--room is empty".into() } else { format!("--room is {error}") })
}

/// Whom a member must be able to reach.
#[derive(Clone, Copy)]
enum Reach<'a> {
    These(&'a [SocketAddr]),
    /// Whoever a rendezvous introduces, in either family.
    Anyone,
    /// The same, in a public room.
    Public,
}

impl Member {
    fn resolve(&self, others: &[String]) -> Result<Vec<SocketAddr>> {
        let local = self.identity.bind_address()?;
        others.iter().map(|text| address::remote(text, local)).collect()
    }

    /// Binds an idle peer, on `port` unless told otherwise.
    fn open(
        &self,
        rules: Option<&Rules>,
        port: u16,
        reach: Reach<'_>,
        medium: Medium,
    ) -> Result<(Peer, Mailbox)> {
        let mut settings = self.identity.settings()?;
        settings.identity = self.identity_file.load()?;
        ensure!(
            settings.identity.is_none() || !medium.is_shared,
            Usage(
                "--identity cannot go with --shared-medium: whoever reads a broadcast could forge one".into()
            )
        );
        self.behaviour.apply(&mut settings, rules.is_some(), matches!(reach, Reach::Public))?;
        if let Some(rules) = rules {
            rules.apply(&mut settings);
        }
        if medium.is_shared && settings.limits.medium_bytes == 0 {
            settings.limits.medium_bytes = settings.limits.datagram_bytes;
        }

        let given = self.identity.bind_address_on(if medium.is_shared { port } else { DEFAULT_PORT })?;
        let bind = |local: SocketAddr| match &self.record {
            Some(path) => Peer::bind_recorded(local, &settings, path)
                .with_context(|| format!("cannot bind {local} and record to {}", path.display())),
            None => options::bind(local, &settings),
        };
        let bound = match (given, reach) {
            (Some(local), _) => bind(local),
            (None, Reach::These(others)) => bind(address::any(port, others)),
            (None, Reach::Anyone | Reach::Public) => options::in_both_families(port, bind),
        };
        let mut peer: Peer = bound.map_err(|error| medium.explain_bind(error))?;
        if medium.is_shared {
            let local = peer.local_addr();
            peer.use_shared_medium().with_context(|| format!("cannot use --shared-medium from {local}"))?;
        }
        peer.set_profile(self.identity.name.as_bytes())
            .map_err(|error| Usage(format!("--name is {error}")))?;
        let ip = peer.local_addr().ip();
        if settings.listed && ip.is_ipv4() && !ip.is_unspecified() && !ip.is_loopback() {
            // Only `mesh find` depends on this, so a member goes on without it.
            let _ = peer.allow_broadcast();
        }
        // Without these, peers still reach it wherever it is seen from.
        let _ = peer.offer_local_addresses();
        let mailbox = self.upnp.start(&mut peer, Peer::<Session<'_>>::map_port)?;
        Ok((peer, mailbox))
    }
}

fn start(command: &Command) -> Result<(Peer, Mailbox)> {
    match command {
        Command::Host { room, public: true, tags, member, rules, medium } => {
            let (server, code) = room.resolve(member)?.context("--public needs a room")?;
            let (mut peer, mailbox) = member.open(Some(rules), DEFAULT_PORT, Reach::Public, *medium)?;
            peer.found()?;
            peer.open_public_room(server, code, &tags.all()).map_err(options::bad_tags)?;
            Ok((peer, mailbox))
        }
        Command::Match { rendezvous, tags, member, rules } => {
            let server = address::remote_on(rendezvous, RENDEZVOUS_PORT, member.identity.bind_address()?)?;
            let (mut peer, mailbox) = member.open(Some(rules), 0, Reach::Public, Medium::default())?;
            peer.quick_match(server, &tags.all(), b"").map_err(options::bad_tags)?;
            Ok((peer, mailbox))
        }
        Command::Host { room, tags, member, rules, medium, .. } => {
            ensure!(tags.all().is_empty(), Usage("--tag needs --public".into()));
            let room = room.resolve(member)?;
            let reach = if room.is_some() { Reach::Anyone } else { Reach::These(&[]) };
            let (mut peer, mailbox) = member.open(Some(rules), DEFAULT_PORT, reach, *medium)?;
            peer.found()?;
            room.map(|(server, code)| peer.open_room(server, code)).transpose().map_err(bad_code)?;
            Ok((peer, mailbox))
        }
        Command::Join { address, room, member, insistence, medium } => {
            let (room, contact) = (room.resolve(member)?, member.resolve(address.as_slice())?);
            let reach = if room.is_some() { Reach::Anyone } else { Reach::These(&contact) };
            let port = medium.joiners_port(contact.first().copied())?;
            let (mut peer, mailbox) = member.open(None, port, reach, *medium)?;
            if medium.is_shared && room.is_none() && peer.local_addr().port() != port {
                let warning = "this member will hear no broadcasts, and is served over its links";
                let _ = writeln!(
                    io::stderr(),
                    "warning: --bind does not have the contact's port {port}: {warning}"
                );
            }
            insistence.insist_on.map(|host| peer.insist_on(Some(host))).transpose()?;
            match room {
                Some((server, code)) => peer.join_room(server, code, b"").map_err(bad_code)?,
                None => peer.join(contact[0], b"")?,
            }
            Ok((peer, mailbox))
        }
        Command::Participate { addresses, member, rules } => {
            let others = member.resolve(addresses)?;
            let (mut peer, mailbox) =
                member.open(Some(rules), DEFAULT_PORT, Reach::These(&others), Medium::default())?;
            match others.into_iter().try_for_each(|address| peer.add_participant(address)) {
                Err(Error::Full) => Err(Usage("there are more addresses than --max-members".into()).into()),
                result => Ok(result.map(|()| (peer, mailbox))?),
            }
        }
        Command::Auto { lobby, broadcast, member, rules, medium } => {
            let (mut peer, mailbox) = member.open(Some(rules), DEFAULT_PORT, Reach::These(&[]), *medium)?;
            let port = peer.local_addr().port();
            let everyone = options::broadcast_address(&mut peer, broadcast.as_deref(), port)?;
            peer.gather(lobby, everyone)?;
            Ok((peer, mailbox))
        }
    }
}

pub fn run(command: &Command, output: Output) -> Result<ExitCode> {
    let (peer, mailbox) = start(command)?;
    console::run(Player::new(peer, mailbox)?, output).map(|()| ExitCode::SUCCESS)
}
