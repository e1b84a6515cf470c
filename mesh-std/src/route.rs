//! Asking the system how it would reach an address.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

/// The address of this machine from which the system would send to `to`. Nothing is sent.
///
/// Use it to choose among a name's addresses: a machine with only IPv6 has no route to those of IPv4.
///
/// # Errors
/// The system's, if it has no route there.
pub fn source_address(to: SocketAddr) -> io::Result<IpAddr> {
    let any: IpAddr = if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let probe = UdpSocket::bind((any, 0))?;
    probe.connect(to)?;
    Ok(probe.local_addr()?.ip())
}
