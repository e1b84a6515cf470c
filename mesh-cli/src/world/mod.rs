//! `mesh world`: a server and its clients, for more players than a session can hold.

mod bots;
mod chat;
mod client;
mod cluster;
mod login;
mod server;
mod status;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::value_parser;
use mesh_std::world::{ClientSettings, ServerSettings, WorldServer};
use mesh_std::{Error, Peer};

use self::bots::Bots;
use self::chat::NAME_BYTES;
use self::client::Client;
use self::cluster::Cluster;
use self::login::Credentials;
use self::server::Server;
use crate::address::{self, DEFAULT_PORT};
use crate::console;
use crate::identity::{IdentityFile, Insistence};
use crate::metrics::Endpoint;
use crate::options::{self, APPLICATION, Identity};
use crate::output::Output;
use crate::upnp::Upnp;
use crate::usage::Usage;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a world's server, on port 7777 by default
    #[command(after_help = "On a terminal this shows the arena. Otherwise it reads lines: \
        `say TEXT`, `status`, `leave`.")]
    Serve(Serve),
    /// Enter a world
    #[command(after_help = "On a terminal this shows the arena. Otherwise it reads lines: \
        `say TEXT`, `move X Y Z`, `status`, `leave`.")]
    Join(Join),
    /// Print the key of one client, as a login service would hand it out
    Key(login::Args),
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("keyed_bots").args(["identity_file", "bots"])))]
pub struct Serve {
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    identity_file: IdentityFile,
    /// How far a client sees
    #[arg(long, value_name = "METRES", default_value = "50", value_parser = options::metres)]
    view_radius: f32,
    /// How many clients there may be
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u16).range(1..=32_000))]
    max_clients: u16,
    /// Have clients send updates straight to their viewers. Read the manual's note on a patent first
    #[cfg(feature = "mixed-phase")]
    #[arg(long, conflicts_with = "etcd")]
    mixed_phase: bool,
    #[command(flatten)]
    upnp: Upnp,
    #[command(flatten)]
    bots: Bots,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("keyed_bots").args(["identity_file", "bots"])))]
pub struct Join {
    /// HOST or HOST:PORT
    address: String,
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    credentials: Credentials,
    #[command(flatten)]
    identity_file: IdentityFile,
    #[command(flatten)]
    insistence: Insistence,
    #[command(flatten)]
    bots: Bots,
}

fn name(identity: &Identity) -> Result<&str> {
    let too_long = Error::TooLarge { max: NAME_BYTES };
    ensure!(identity.name.len() <= NAME_BYTES, Usage(format!("--name is {too_long}")));
    Ok(&identity.name)
}

fn serve(args: &Serve, output: Output) -> Result<()> {
    let (name, security) = (name(&args.identity)?, args.identity.security()?);
    let mut settings = ServerSettings::new(APPLICATION, security.clone());
    (settings.view_radius, settings.clients) = (args.view_radius, args.max_clients);
    (settings.extra_entities, settings.groups, settings.cluster) = (0, 0, args.cluster.settings());
    (settings.identity, settings.limits.identities) = (args.identity_file.load()?, 1);
    #[cfg(feature = "mixed-phase")]
    {
        settings.mixed_phase = args.mixed_phase;
    }
    let local = args.identity.bind_address()?.unwrap_or(address::any(DEFAULT_PORT, &[]));
    let (mut peer, endpoint) = (options::bind(local, &settings)?, args.cluster.endpoint()?);
    let (last_failure, metrics) =
        args.cluster.join(&mut peer)?.map(|it| (it.last_failure, it.metrics)).unzip();
    let mut mailbox = args.upnp.start(&mut peer, Peer::<WorldServer<'_>>::map_port)?;
    let own = address::reachable(peer.local_addr());
    let swarm = args.bots.start(own.ip(), own, &security, &mut mailbox)?;
    let server = Server::new(peer, mailbox, (name, settings.identity.map(|it| it.public().into())), swarm)?;
    let server = server.with_cluster(last_failure, endpoint.as_ref().and_then(Endpoint::address));
    match endpoint.zip(metrics) {
        Some((endpoint, metrics)) => {
            endpoint.serve_during("mesh_world", move || Ok(metrics()), || console::run(server, output))
        }
        None => console::run(server, output),
    }
}

fn join(args: &Join) -> Result<Client> {
    let (name, local) = (name(&args.identity)?, args.identity.bind_address()?);
    let server = address::remote(&args.address, local)?;
    let (local, security) = (local.unwrap_or(address::any(0, &[server])), args.identity.security()?);
    let (id, own) = args.credentials.log_in(&security)?;
    let mut settings = ClientSettings::new(APPLICATION, id, own);
    (settings.identity, settings.limits.identities) = (args.identity_file.load()?, 1);
    let mut peer = options::bind(local, &settings)?;
    args.insistence.insist_on.map(|server| peer.insist_on(Some(server))).transpose()?;
    peer.join(server, name.as_bytes())?;
    let mut mailbox = console::Mailbox::default();
    let swarm = args.bots.start(local.ip(), server, &security, &mut mailbox)?;
    Ok(Client::new(peer, mailbox, settings.identity.map(|it| it.public().into()), swarm)?)
}

pub fn run(command: &Command, output: Output) -> Result<ExitCode> {
    match command {
        Command::Serve(args) => serve(args, output)?,
        Command::Join(args) => console::run(join(args)?, output)?,
        Command::Key(args) => login::run(args, output)?,
    }
    Ok(ExitCode::SUCCESS)
}
