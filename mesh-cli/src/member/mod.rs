//! `mesh host`, `join`, `participate` and `auto`: four ways into a session, and one way to be in it.

mod keyboard;
mod order;
mod player;
mod report;
mod script;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Context, Result};
use mesh_std::{Error, Peer};

pub use self::order::Order;
pub use self::player::Player;
pub use self::report::{Id, Report, Status};
use crate::address::{self, DEFAULT_PORT};
use crate::interrupt;
use crate::options::{self, Conduct, Identity, Rules, Usage};
use crate::output::Output;

const INPUT_HELP: &str = "On a terminal this shows the arena. Otherwise it reads lines: \
    `say TEXT`, `set KEY VALUE`, `move X Y Z`, `status`, `leave`.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Found a session, on port 7777 by default
    #[command(after_help = INPUT_HELP)]
    Host {
        #[command(flatten)]
        member: Member,
        #[command(flatten)]
        rules: Rules,
    },
    /// Join a session through any of its members
    #[command(after_help = INPUT_HELP)]
    Join {
        /// HOST or HOST:PORT
        address: String,
        #[command(flatten)]
        member: Member,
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
        /// Only peers that name the same room meet
        #[arg(long, value_name = "TEXT", default_value = "")]
        room: String,
        /// Where to send beacons [default: every local subnet]
        #[arg(long, value_name = "ADDRESS")]
        broadcast: Option<String>,
        #[command(flatten)]
        member: Member,
        #[command(flatten)]
        rules: Rules,
    },
}

#[derive(clap::Args)]
pub struct Member {
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    conduct: Conduct,
}

impl Member {
    /// Binds an idle peer that can reach `others`, on `port` unless told otherwise, and resolves them.
    fn open(&self, rules: Option<&Rules>, port: u16, others: &[String]) -> Result<(Peer, Vec<SocketAddr>)> {
        let local = self.identity.bind_address()?;
        let others = others.iter().map(|text| address::remote(text, local)).collect::<Result<Vec<_>>>()?;
        let mut settings = self.identity.settings()?;
        self.conduct.apply(&mut settings, rules.is_some())?;
        if let Some(rules) = rules {
            rules.apply(&mut settings);
        }

        let mut peer = options::bind(local.unwrap_or(address::any(port, &others)), &settings)?;
        peer.set_profile(self.identity.name.as_bytes())
            .map_err(|error| Usage(format!("--name is {error}")))?;
        let ip = peer.local_addr().ip();
        if settings.listed && ip.is_ipv4() && !ip.is_unspecified() && !ip.is_loopback() {
            // Only `mesh find` depends on this, so a member goes on without it.
            let _ = peer.allow_broadcast();
        }
        Ok((peer, others))
    }
}

fn start(command: &Command) -> Result<Peer> {
    match command {
        Command::Host { member, rules } => {
            let (mut peer, _) = member.open(Some(rules), DEFAULT_PORT, &[])?;
            peer.found()?;
            Ok(peer)
        }
        Command::Join { address, member } => {
            let (mut peer, others) = member.open(None, 0, std::slice::from_ref(address))?;
            peer.join(others[0], b"")?;
            Ok(peer)
        }
        Command::Participate { addresses, member, rules } => {
            let (mut peer, others) = member.open(Some(rules), DEFAULT_PORT, addresses)?;
            match others.into_iter().try_for_each(|address| peer.add_participant(address)) {
                Err(Error::Full) => Err(Usage("there are more addresses than --max-members".into()).into()),
                result => Ok(result.map(|()| peer)?),
            }
        }
        Command::Auto { room, broadcast, member, rules } => {
            let (mut peer, _) = member.open(Some(rules), DEFAULT_PORT, &[])?;
            let port = peer.local_addr().port();
            let everyone = options::broadcast_address(&mut peer, broadcast.as_deref(), port)?;
            peer.gather(room, everyone)?;
            Ok(peer)
        }
    }
}

pub fn run(command: &Command, output: Output) -> Result<ExitCode> {
    let mut player = Player::new(start(command)?)?;
    interrupt::catch(player.peer.waker())?;
    let played = match output.is_interactive() {
        true => keyboard::play(&mut player),
        false => script::play(&mut player, output),
    };
    // Even if the output has broken, the others are owed a goodbye.
    let ending = player.ending.take();
    let closed = player.peer.close().context("cannot leave");
    played.and(closed)?;
    Ok(match ending {
        Some(Err(why)) => {
            let _ = writeln!(io::stderr(), "error: {why}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    })
}
