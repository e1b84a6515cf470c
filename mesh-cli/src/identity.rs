//! `--identity`, and `mesh identity`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use mesh_std::{Identity, PublicIdentity};
use serde::Serialize;

use crate::console::Known;
use crate::output::Output;

#[derive(clap::Args)]
pub struct IdentityFile {
    /// Prove the identity in this file, which is made if it is missing. All others must then have one too
    #[arg(long = "identity", value_name = "FILE")]
    identity_file: Option<PathBuf>,
}

fn load(path: &Path) -> Result<Identity> {
    mesh_std::load_or_create_identity(path)
        .with_context(|| format!("cannot use the identity file {}", path.display()))
}

impl IdentityFile {
    pub fn load(&self) -> Result<Option<Identity>> {
        self.identity_file.as_deref().map(load).transpose()
    }
}

#[derive(clap::Args)]
pub struct Insistence {
    /// Join only a host or a server that proves this identity, in 64 hexadecimal digits
    #[arg(long, value_name = "IDENTITY", requires = "identity_file", value_parser = parse)]
    pub insist_on: Option<PublicIdentity>,
}

pub fn parse(text: &str) -> Result<PublicIdentity, &'static str> {
    text.parse().map_err(|_| "an identity has 64 hexadecimal digits")
}

#[derive(clap::Args)]
pub struct Args {
    /// It is made if it is missing
    file: PathBuf,
}

#[derive(Serialize)]
#[serde(tag = "event", rename = "identity")]
struct Line {
    #[serde(flatten)]
    known: Known,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (fingerprint {})", self.known.identity, self.known.fingerprint)
    }
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    output.print(&Line { known: load(&args.file)?.public().into() })?;
    Ok(ExitCode::SUCCESS)
}
