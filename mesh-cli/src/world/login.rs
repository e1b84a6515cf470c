//! Standing in for a game's login service, which gives each client an id and a key of its own.

use std::fmt;

use anyhow::{Context, Result};
use mesh_std::Security;
use mesh_std::world::ClientId;
use serde::Serialize;

use crate::console::Id;
use crate::options::{self, Secret};
use crate::output::Output;
use crate::usage::Usage;

#[derive(clap::Args)]
pub struct Credentials {
    /// This client's number. A second client with the same one replaces the first [default: random]
    #[arg(long, value_name = "N")]
    id: Option<u64>,
    /// The key that `mesh world key` gives for --id, in place of the server's own secret
    #[arg(long, value_name = "HEX", env = "MESH_CLIENT_KEY", hide_env_values = true)]
    #[arg(requires = "id", conflicts_with_all = ["key", "password", "bots"])]
    client_key: Option<String>,
}

impl Credentials {
    pub fn log_in(&self, server: &Security) -> Result<(ClientId, Security)> {
        let id = self.id.map_or_else(random_id, |id| Ok(ClientId(id)))?;
        Ok(match &self.client_key {
            Some(hex) => (id, Security::Key(options::parse_key("--client-key", hex)?)),
            None => (id, derive(id, server)),
        })
    }
}

pub fn random_id() -> Result<ClientId> {
    getrandom::u64().map(ClientId).context("there is no randomness")
}

pub fn derive(id: ClientId, server: &Security) -> Security {
    match server {
        Security::Key(secret) => Security::Key(id.key(secret)),
        keyless => keyless.clone(),
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// The client's number
    #[arg(long, value_name = "N")]
    id: u64,
    #[command(flatten)]
    secret: Secret,
}

#[derive(Serialize)]
#[serde(tag = "event", rename = "key")]
struct Line {
    id: Id,
    key: String,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.key)
    }
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    let id = ClientId(args.id);
    let Security::Key(key) = derive(id, &args.secret.security()?) else {
        return Err(Usage("this needs the server's --key or --password".into()).into());
    };
    let key = key.to_bytes().iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(output.print(&Line { id: id.into(), key })?)
}
