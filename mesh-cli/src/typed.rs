//! Keys and addresses as people type them.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

/// Exactly 64 hexadecimal digits.
pub fn key(hex: &str) -> Option<[u8; 32]> {
    let digits: Vec<u32> = hex.chars().map(|c| c.to_digit(16)).collect::<Option<_>>()?;
    (digits.len() == 64).then(|| std::array::from_fn(|at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8))
}

#[derive(Debug, PartialEq)]
pub enum Place<'a> {
    Known(SocketAddr),
    /// For a resolver: a name, or an IPv6 address with the name of its interface.
    Named(&'a str, u16),
}

fn is_plain(name: &str) -> bool {
    name.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '-' | '_'))
}

/// A name or a number, with or without a port.
pub fn place(text: &str, usual_port: u16) -> Option<Place<'_>> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    if let Ok(address) = bare.parse::<IpAddr>().map(|ip| (ip, usual_port).into()).or_else(|_| text.parse()) {
        return Some(Place::Known(address));
    }
    if bare.contains('%') {
        let (host, port) =
            text.rsplit_once("]:").map_or((bare, Ok(usual_port)), |(host, port)| (host, port.parse()));
        let (ip, zone) = host.strip_prefix('[').or((host == bare).then_some(host))?.split_once('%')?;
        let is_zoned = ip.parse::<Ipv6Addr>().is_ok() && is_plain(zone) && !zone.is_empty();
        return is_zoned.then_some(Place::Named(host.trim_start_matches('['), port.ok()?));
    }
    let (name, port) =
        text.split_once(':').map_or((text, Ok(usual_port)), |(name, port)| (name, port.parse()));
    (name.contains(char::is_alphabetic) && is_plain(name)).then_some(Place::Named(name, port.ok()?))
}
