//! From what a script gave, to a bound socket with a session on it.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use godot::global::Error;
use mesh_std::{Peer, Security, Settings, key_from_password};

use super::wire::CHANNELS;
use crate::failure::Failure;

pub const RENDEZVOUS_PORT: u16 = 7778;
pub const MAX_PLAYERS: u8 = 32;

/// The version of [`wire`](super::wire), so that builds which differ in it never meet.
const PROTOCOL: &str = "godot/1";

/// The properties of a `MeshPeer`, as they stood when it was told to connect.
pub struct Options {
    pub application: String,
    pub password: String,
    pub bind_ip: String,
    pub host_timeout: f64,
}

pub fn port(port: i64) -> Result<u16, Failure> {
    port.try_into().map_err(|_| Failure::invalid(format!("{port} is not a port")))
}

impl Options {
    fn ip(&self) -> Result<IpAddr, Failure> {
        self.bind_ip.parse().map_err(|_| Failure::invalid("bind_ip is not an IP address"))
    }

    fn settings(&self, players: u8) -> Result<Settings, Failure> {
        if !(0.5..=5.0).contains(&self.host_timeout) {
            return Err(Failure::invalid("host_timeout must be from 0.5 to 5 seconds"));
        }
        let timeout = Duration::from_secs_f64(self.host_timeout);
        let application = format!("{PROTOCOL}/{}", self.application);
        let security = match self.password.as_str() {
            "" => Security::Open,
            password => Security::Key(key_from_password(&application, password)),
        };
        let mut settings = Settings::new(&application, security);
        settings.listed = true;
        settings.timing.suspect_after = timeout;
        settings.rules.branch_after = Some(timeout);
        settings.rules.join_over_relay = true;
        let limits = &mut settings.limits;
        (limits.members, limits.channels, limits.entities, limits.spawn_bytes) = (players, CHANNELS, 1024, 8);
        (limits.value_bytes, limits.queue, limits.pool_bytes) = (960, 512, 4 << 20);
        Ok(settings)
    }

    /// Binds the first of `ports` that is free.
    pub fn bind(&self, ports: &[u16], players: u8) -> Result<Peer, Failure> {
        let ip = self.ip()?;
        let addresses = Vec::from_iter(ports.iter().map(|&port| SocketAddr::new(ip, port)));
        let mut peer = Peer::bind(&addresses[..], &self.settings(players)?)?;
        // Without these, peers still meet at the address that the others see.
        _ = peer.offer_local_addresses();
        _ = peer.allow_broadcast();
        Ok(peer)
    }

    /// Looks up `HOST`, `HOST:PORT` or `[IPV6]:PORT`, and takes an address that the socket can reach.
    pub fn resolve(&self, name: &str, default_port: u16) -> Result<SocketAddr, Failure> {
        let name = name.trim();
        let bare = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
        let has_port = bare.parse::<IpAddr>().is_err() && bare.contains(':');
        let found = if has_port { name.to_socket_addrs() } else { (bare, default_port).to_socket_addrs() };
        let unresolved = |why: String| Failure::new(Error::ERR_CANT_RESOLVE, format!("{name:?}: {why}"));
        let ipv6 = self.ip()?.is_ipv6();
        let usable = found.map_err(|error| unresolved(error.to_string()))?.filter(|it| it.is_ipv4() || ipv6);
        match usable.min_by_key(SocketAddr::is_ipv6) {
            Some(address) if address.port() == 0 => Err(Failure::invalid("0 is not a port to connect to")),
            Some(address) => Ok(address),
            None => Err(unresolved("it has no IPv4 address; for IPv6, set bind_ip to \"::\"".into())),
        }
    }
}
