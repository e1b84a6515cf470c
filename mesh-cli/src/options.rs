//! Flags that several subcommands share, and the settings that they make.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use mesh_std::{
    Blueprint, DeviceId, Error, EventSource, HostPreference, Key, Limits, OnSplit, Pacing, Peer, Security,
    Settings, Timing,
};

use crate::usage::Usage;
use crate::{address, typed};

/// The example firmware names the same application, so boards and terminals meet.
pub const APPLICATION: &str = "mesh-arena/1";

/// Declares a flag's words together with the library's value for each.
macro_rules! choice {
    ($name:ident => $type:ident { $($word:ident => $value:ident),* }) => {
        #[derive(Clone, Copy, ValueEnum)]
        pub enum $name { $($word),* }

        impl From<$name> for $type {
            fn from(word: $name) -> $type {
                match word { $($name::$word => $type::$value),* }
            }
        }
    };
}

choice!(LimitsWord => Limits { Default => DEFAULT, Handheld => HANDHELD, Small => SMALL, Radio => RADIO, Tiny => TINY });
choice!(PresetWord => Limits {
    Default => DEFAULT, Game => GAME, Public => PUBLIC, Handheld => HANDHELD, Small => SMALL, Radio => RADIO, Tiny => TINY
});
choice!(TimingWord => Timing { Default => DEFAULT, Wifi => WIFI, LowPower => LOW_POWER });
choice!(PreferenceWord => HostPreference { Never => Never, Normal => Normal, Prefer => Prefer });
choice!(PacingWord => Pacing { Free => Free, Token => Token });
choice!(SplitWord => OnSplit { Branch => Branch, Wait => Wait });

/// Who a peer is, and where.
#[derive(Args)]
pub struct Identity {
    /// Local address; `[::]:PORT` takes both IPv6 and IPv4 [default: every interface]
    #[arg(long, value_name = "ADDRESS")]
    bind: Option<String>,
    /// What the others see this player as
    #[arg(long, value_name = "TEXT", default_value = "player")]
    pub name: String,
    #[command(flatten)]
    secret: Secret,
}

#[derive(Args)]
pub struct Secret {
    /// The key of the session or world, in 64 hexadecimal digits. With no key and no password, anyone may join
    #[arg(long, value_name = "HEX", env = "MESH_KEY", hide_env_values = true, conflicts_with = "password")]
    key: Option<String>,
    /// A password to derive the key from
    #[arg(long, value_name = "TEXT", env = "MESH_PASSWORD", hide_env_values = true)]
    password: Option<String>,
}

impl Identity {
    pub fn bind_address(&self) -> Result<Option<SocketAddr>> {
        self.bind_address_on(address::DEFAULT_PORT)
    }

    /// `usual_port` is for a `--bind` that names none.
    pub fn bind_address_on(&self, usual_port: u16) -> Result<Option<SocketAddr>> {
        self.bind.as_deref().map(|text| address::local_on(text, usual_port)).transpose()
    }

    pub fn security(&self) -> Result<Security> {
        self.secret.security()
    }

    pub fn settings(&self) -> Result<Settings> {
        Ok(Settings::new(APPLICATION, self.security()?))
    }
}

impl Secret {
    pub fn security(&self) -> Result<Security> {
        Ok(match (&self.key, &self.password) {
            (Some(hex), _) => Security::Key(parse_key("--key", hex)?),
            (None, Some(password)) => {
                ensure!(!password.is_empty(), Usage("--password is empty".into()));
                Security::Key(mesh_std::key_from_password(APPLICATION, password))
            }
            (None, None) => Security::Open,
        })
    }
}

/// The error does not repeat the text, which may be a slip away from a real key.
pub fn parse_key(flag: &str, hex: &str) -> Result<Key, Usage> {
    typed::key(hex).map(Key::from_bytes).ok_or_else(|| Usage(format!("{flag} must be 64 hexadecimal digits")))
}

/// How a member behaves.
#[derive(Args)]
pub struct Behaviour {
    /// How patient to be with silence; all members should choose alike
    #[arg(long, value_enum, default_value = "default")]
    timing: TimingWord,
    /// How long a silent member keeps its seat [default: 10, or 30 at low power]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    drop_after: Option<Duration>,
    /// Capacities. A session that boards are to join must be founded `small`, `radio` or `tiny`
    #[arg(long, value_enum, default_value = "default")]
    limits: LimitsWord,
    /// How many members there may be [default: 16; `join` takes the session's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=64))]
    max_members: Option<u8>,
    /// A lasting name for this device, with which it takes back its seat after a restart
    #[arg(long, value_name = "TEXT")]
    device: Option<String>,
    /// This member's place in the line of succession
    #[arg(long, value_enum, default_value = "normal")]
    host_preference: PreferenceWord,
    /// Do not answer `mesh find`
    #[arg(long)]
    unlisted: bool,
}

impl Behaviour {
    /// A peer that will never found a session makes room for the largest that it might join.
    pub fn apply(&self, settings: &mut Settings, may_found: bool, is_public: bool) -> Result<()> {
        settings.timing = self.timing.into();
        if let Some(drop_after) = self.drop_after {
            let least = settings.timing.suspect_after;
            ensure!(drop_after > least, Usage(format!("--drop-after must be more than {least:?}")));
            settings.timing.drop_after = drop_after;
        }
        settings.limits = self.limits.into();
        if !may_found && matches!(self.limits, LimitsWord::Default) {
            settings.limits.members = 64;
        }
        settings.limits.members = self.max_members.unwrap_or(settings.limits.members);
        settings.device = self.device.as_ref().map(|device| DeviceId::new(device.as_bytes()));
        settings.host_preference = self.host_preference.into();
        settings.listed = !self.unlisted;
        let is_large = matches!(self.limits, LimitsWord::Default);
        if settings.identity.is_some() {
            settings.limits.identities = if is_large { Limits::PUBLIC.identities } else { 16 };
        }
        if is_public || !may_found {
            settings.limits.listing_bytes = if is_large { Limits::PUBLIC.listing_bytes } else { 48 };
        }
        Ok(())
    }
}

/// The rules of a session, which whoever founds it sets for all.
#[derive(Args)]
pub struct Rules {
    /// Whether members send updates freely, or in turn as a token goes round
    #[arg(long, value_enum, default_value = "free")]
    pacing: PacingWord,
    /// Whether a side with no majority goes on alone, or waits
    #[arg(long, value_enum, default_value = "branch")]
    on_split: SplitWord,
    /// How long such a side waits first; 1 suits two players. Release 0.1 cannot join [default: --drop-after]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    branch_after: Option<Duration>,
    /// Admit joiners that reach some members only through a relay
    #[arg(long)]
    allow_relay: bool,
}

impl Rules {
    pub fn apply(&self, settings: &mut Settings) {
        settings.rules.pacing = self.pacing.into();
        settings.rules.on_split = self.on_split.into();
        settings.rules.join_over_relay = self.allow_relay;
        settings.rules.branch_after = self.branch_after;
    }
}

#[derive(Args)]
pub struct Tags {
    /// A tag of a public room, such as its map or region; up to 8
    #[arg(long = "tag", value_name = "TEXT")]
    tags: Vec<String>,
}

impl Tags {
    pub fn all(&self) -> Vec<&str> {
        self.tags.iter().map(String::as_str).collect()
    }
}

pub fn bad_tags(error: Error) -> Usage {
    Usage(match error {
        Error::OutOfRange => "a public room's code or tag is empty, or has a control character".into(),
        _ => format!("a public room's code and tags are {error}"),
    })
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds")
}

pub fn metres(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|&metres| metres > 0.0).ok_or("expected a number of metres above 0")
}

pub fn bind<M: EventSource>(address: SocketAddr, settings: &impl Blueprint<M>) -> Result<Peer<M>> {
    Peer::bind(address, settings).with_context(|| format!("cannot bind {address}"))
}

/// Binds every interface, for IPv4 alone if the machine has no IPv6.
pub fn bind_both_families<M: EventSource>(port: u16, settings: &impl Blueprint<M>) -> Result<Peer<M>> {
    in_both_families(port, |address| bind(address, settings))
}

pub fn in_both_families<T>(port: u16, bind: impl Fn(SocketAddr) -> Result<T>) -> Result<T> {
    bind((Ipv6Addr::UNSPECIFIED, port).into()).or_else(|_| bind(address::any(port, &[])))
}

/// Where to call the local network: `given`, or else everyone on `port`.
pub fn broadcast_address(peer: &mut Peer, given: Option<&str>, port: u16) -> Result<SocketAddr> {
    let local = peer.local_addr();
    let to = match given {
        Some(text) => match text.parse::<Ipv4Addr>() {
            Ok(ip) => (ip, port).into(),
            Err(_) => address::remote(text, Some(local))?,
        },
        None => mesh_std::local_network(port),
    };
    if to.is_ipv4() {
        peer.allow_broadcast().with_context(|| format!("cannot broadcast from {local}"))?;
    }
    Ok(to)
}
