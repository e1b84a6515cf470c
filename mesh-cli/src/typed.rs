//! Keys and addresses as people type them.

use std::net::{IpAddr, Ipv6Addr, SocketAddr, SocketAddrV6};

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
        let (host, port) = match text.rsplit_once("]:") {
            Some((host, port)) => (host.strip_prefix('[')?, port.parse().ok()?),
            None => (bare, usual_port),
        };
        let (ip, zone) = host.split_once('%').filter(|(_, zone)| is_plain(zone) && !zone.is_empty())?;
        let ip: Ipv6Addr = ip.parse().ok()?;
        let numbered = |zone| Place::Known(SocketAddrV6::new(ip, port, 0, zone).into());
        return Some(zone.parse().map_or(Place::Named(host, port), numbered));
    }
    let (name, port) =
        text.split_once(':').map_or((text, Ok(usual_port)), |(name, port)| (name, port.parse()));
    (name.contains(char::is_alphabetic) && is_plain(name)).then_some(Place::Named(name, port.ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zone_is_a_name_or_a_number_and_its_brackets_must_match() {
        for text in ["fe80::1%eth0", "[fe80::1%eth0]", "[fe80::1%eth0]:7"] {
            assert_eq!(place(text, 7), Some(Place::Named("fe80::1%eth0", 7)), "{text}");
        }
        for text in ["fe80::1%59", "[fe80::1%59]", "[fe80::1%59]:7"] {
            assert_eq!(place(text, 7), Some(Place::Known("[fe80::1%59]:7".parse().unwrap())), "{text}");
        }
        for text in ["[fe80::1%59", "[[fe80::1%eth0]", "fe80::1%eth0]:7", "fe80::1%"] {
            assert_eq!(place(text, 7), None, "{text}");
        }
    }
}
