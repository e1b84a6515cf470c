//! `--etcd`: serving a share of a world.

use std::path::PathBuf;

use anyhow::Result;
use mesh_std::Peer;
use mesh_std::world::{ClusterSettings, WorldServer};

use crate::metrics::{Endpoint, Metric};
use crate::options;

#[derive(clap::Args)]
#[command(next_help_heading = "Several servers (with the cargo feature `cluster`)")]
#[group(skip)]
pub struct Cluster {
    /// Serve a share of a world, whose servers agree through this etcd. Give each node, with commas or by repeating this
    #[arg(long, value_name = "URL", value_delimiter = ',', requires = "world")]
    etcd: Vec<String>,
    /// The world's name in etcd
    #[arg(long, value_name = "NAME", requires = "etcd")]
    world: Option<String>,
    /// The side of the zones that servers share out. All servers of a world give the same
    #[arg(long, value_name = "METRES", default_value = "100", value_parser = options::metres, requires = "etcd")]
    zone_size: f32,
    /// Where other servers reach this one [default: --bind, or this machine's address on the way to etcd]
    #[arg(long, value_name = "ADDRESS", requires = "etcd")]
    advertise: Option<String>,
    /// Where clients do, if that is somewhere else
    #[arg(long, value_name = "ADDRESS", requires = "etcd")]
    public_address: Option<String>,
    /// A user of etcd's
    #[arg(long, value_name = "NAME", requires_all = ["etcd", "etcd_password"])]
    etcd_user: Option<String>,
    /// That user's password
    #[arg(long, value_name = "PASSWORD", env = "MESH_ETCD_PASSWORD", hide_env_values = true)]
    etcd_password: Option<String>,
    /// The PEM certificate of the authority that signed etcd's [default: the system's authorities]
    #[arg(long, value_name = "FILE", requires = "etcd")]
    etcd_ca: Option<PathBuf>,
    /// Our own PEM certificate, for an etcd that asks for one
    #[arg(long, value_name = "FILE", requires_all = ["etcd", "etcd_key"])]
    etcd_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "FILE", requires = "etcd_cert")]
    etcd_key: Option<PathBuf>,
    /// Serve counters for Prometheus at http://ADDRESS/metrics, on port 9778 by default. Keep it off the internet
    #[arg(long, value_name = "ADDRESS", requires = "etcd")]
    metrics: Option<String>,
}

/// What the rest of the command needs of a server's link to etcd.
pub struct Watch {
    pub last_failure: Box<dyn Fn() -> Option<String>>,
    pub metrics: Box<dyn Fn() -> Vec<Metric> + Send>,
}

impl Cluster {
    pub fn settings(&self) -> Option<ClusterSettings> {
        let mut settings = ClusterSettings::DEFAULT;
        settings.zone_size = self.zone_size;
        self.world.is_some().then_some(settings)
    }

    pub fn endpoint(&self) -> Result<Option<Endpoint>> {
        self.metrics.as_deref().map(Endpoint::bind).transpose()
    }

    #[cfg(not(feature = "cluster"))]
    pub fn join(&self, _: &mut Peer<WorldServer<'static>>) -> Result<Option<Watch>> {
        let lacking = "--etcd needs a `mesh` that was built with `--features cluster`";
        if self.world.is_some() { Err(crate::usage::Usage(lacking.into()).into()) } else { Ok(None) }
    }

    #[cfg(feature = "cluster")]
    pub fn join(&self, peer: &mut Peer<WorldServer<'static>>) -> Result<Option<Watch>> {
        use anyhow::Context;
        use mesh_cluster::{Error, Settings};

        let Some(world) = &self.world else { return Ok(None) };
        let read = |path: &Option<PathBuf>| {
            path.as_ref()
                .map(|path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display())))
                .transpose()
        };
        let resolve = |text: &Option<String>| {
            text.as_ref().map(|it| crate::address::remote_on(it, peer.local_addr().port(), None)).transpose()
        };
        let mut settings = Settings::new(world, &self.etcd);
        (settings.address, settings.public_address) =
            (resolve(&self.advertise)?, resolve(&self.public_address)?);
        (settings.authority, settings.certificate) =
            (read(&self.etcd_ca)?, read(&self.etcd_cert)?.zip(read(&self.etcd_key)?));
        settings.user = self.etcd_user.clone().zip(self.etcd_password.clone());
        let monitor = mesh_cluster::join(peer, &settings).map_err(|error| match error {
            Error::BadUrl { .. } | Error::BadName(_) => {
                anyhow::Error::from(crate::usage::Usage(error.to_string()))
            }
            error => error.into(),
        })?;
        let twin = monitor.clone();
        Ok(Some(Watch {
            last_failure: Box::new(move || twin.read().last_failure),
            metrics: Box::new(move || metrics(&monitor.read())),
        }))
    }
}

#[cfg(feature = "cluster")]
fn metrics(reading: &mesh_cluster::Reading) -> Vec<Metric> {
    let stats = reading.stats;
    vec![
        ("serving", "Whether this server has a lease, and serves.", reading.is_serving.into()),
        ("servers", "Servers of the world that have a lease.", stats.servers as u64),
        ("clients", "Clients that this server serves.", stats.clients as u64),
        ("zones", "Zones that it holds.", stats.zones as u64),
        ("entities", "Entities that it keeps.", stats.entities as u64),
        ("copies", "Copies that it has of other servers' entities.", stats.copies as u64),
        ("ticks_total", "Rounds of receiving, running timers and sending.", reading.ticks),
        ("tick_microseconds_total", "The time that those have taken.", reading.tick_time.as_micros() as u64),
        (
            "longest_tick_microseconds",
            "The longest in the last 10 to 20 s.",
            reading.longest_tick.as_micros() as u64,
        ),
        ("handovers_out_total", "Clients and entities handed to another server.", stats.handed_over),
        ("handovers_in_total", "Those taken from another.", stats.taken_over),
        ("restored_total", "Those restored from checkpoints.", stats.restored),
        (
            "unreadable_checkpoints_total",
            "Times that a damaged or later checkpoint was passed over.",
            stats.unreadable,
        ),
        (
            "checkpoint_age_microseconds",
            "What would be undone if this server died now.",
            stats.checkpoint_age.as_micros() as u64,
        ),
        ("etcd_transactions_total", "Transactions asked of etcd.", stats.store_writes),
        ("etcd_keys_total", "Keys that those put or delete.", stats.store_keys),
        ("etcd_bytes_total", "The bytes of those keys and their values.", stats.store_bytes),
        ("etcd_failures_total", "Requests to etcd that failed or timed out.", reading.etcd_failures),
    ]
}
