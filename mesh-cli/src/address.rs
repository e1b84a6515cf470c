//! Choosing among the addresses that a typed name or number stands for.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result, ensure};

use crate::typed::{self, Place};
use crate::usage::Usage;

pub const DEFAULT_PORT: u16 = 7777;
/// Another, so that a host and its rendezvous can share a machine.
pub const RENDEZVOUS_PORT: u16 = 7778;

fn candidates(text: &str, usual_port: u16) -> Result<Vec<SocketAddr>> {
    match typed::place(text, usual_port) {
        Some(Place::Known(address)) => Ok(vec![address]),
        Some(Place::Named(name, port)) => {
            Ok((name, port).to_socket_addrs().with_context(|| format!("cannot resolve `{name}`"))?.collect())
        }
        None => {
            Err(Usage(format!("`{text}` is not an address: expected HOST, HOST:PORT or [IPV6]:PORT")).into())
        }
    }
}

/// An address to bind. Of a name's addresses IPv4 comes first, since that is what members bind by default.
pub fn local(text: &str) -> Result<SocketAddr> {
    local_on(text, DEFAULT_PORT)
}

pub fn local_on(text: &str, usual_port: u16) -> Result<SocketAddr> {
    candidates(text, usual_port)?
        .into_iter()
        .min_by_key(SocketAddr::is_ipv6)
        .with_context(|| format!("`{text}` has no address"))
}

/// An address that a socket bound to `from` can send to. Of a name's, IPv4 comes first if it has a route.
pub fn remote(text: &str, from: Option<SocketAddr>) -> Result<SocketAddr> {
    remote_on(text, DEFAULT_PORT, from)
}

pub fn remote_on(text: &str, usual_port: u16, from: Option<SocketAddr>) -> Result<SocketAddr> {
    let in_reach = |to: &SocketAddr| match from.map(|from| from.ip().to_canonical()) {
        None | Some(IpAddr::V6(Ipv6Addr::UNSPECIFIED)) => true,
        Some(from) => from.is_ipv4() == to.ip().to_canonical().is_ipv4(),
    };
    let has_route = |to: SocketAddr| mesh_std::source_address(reachable(to)).is_ok();
    let candidates = candidates(text, usual_port)?.into_iter().filter(in_reach);
    let Some(to) = candidates.min_by_key(|&to| (!has_route(to), to.is_ipv6())) else {
        return Err(Usage(format!("`{text}` and --bind are not both IPv4 or both IPv6")).into());
    };
    ensure!(to.port() != 0, Usage(format!("`{text}` needs a port other than 0")));
    // A member that listens everywhere prints such an address, and it gets pasted here.
    Ok(reachable(to))
}

/// Where this machine reaches its own socket that is bound to `local`.
pub fn reachable(mut local: SocketAddr) -> SocketAddr {
    if local.ip().is_unspecified() {
        local.set_ip(loopback_like(local.ip()));
    }
    local
}

pub fn loopback_like(ip: IpAddr) -> IpAddr {
    if ip.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() }
}

/// Every interface, in a family that reaches all of `peers`.
pub fn any(port: u16, peers: &[SocketAddr]) -> SocketAddr {
    match peers.iter().any(SocketAddr::is_ipv6) {
        true => (Ipv6Addr::UNSPECIFIED, port).into(),
        false => (Ipv4Addr::UNSPECIFIED, port).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_understood() {
        for (typed, meant) in [
            ("10.0.0.1", "10.0.0.1:7777"),
            ("10.0.0.1:9", "10.0.0.1:9"),
            ("::1", "[::1]:7777"),
            ("[::1]", "[::1]:7777"),
            ("[fe80::1%2]:9", "[fe80::1%2]:9"),
            #[cfg(target_os = "linux")]
            ("[fe80::1%lo]:9", "[fe80::1%1]:9"),
            #[cfg(target_os = "linux")]
            ("fe80::1%lo", "[fe80::1%1]:7777"),
            ("localhost:9", "127.0.0.1:9"),
            ("0.0.0.0:9", "127.0.0.1:9"),
        ] {
            assert_eq!(remote(typed, None).unwrap().to_string(), meant);
        }
    }

    #[test]
    fn nonsense_is_refused_without_asking_a_resolver() {
        for typed in ["", ":9", "a b", "10.0.0.256:9", "10.0.0.1:65536", "localhost:x", "10.0.0.1:0", "[::1"]
        {
            assert!(remote(typed, None).unwrap_err().is::<Usage>(), "{typed}");
        }
    }

    #[test]
    fn only_a_dual_stack_socket_reaches_the_other_family() {
        assert!(remote("[::1]:9", "0.0.0.0:0".parse().ok()).is_err());
        assert!(remote("127.0.0.1:9", "[::1]:0".parse().ok()).is_err());
        assert!(remote("127.0.0.1:9", "[::]:0".parse().ok()).is_ok());
    }
}
