//! Between embassy-net's addresses and the core's.

use core::net::{IpAddr, SocketAddr};

use embassy_net::{IpEndpoint, Stack};
use mesh_proto::Address;

use crate::Error;

pub(crate) fn from_endpoint(endpoint: IpEndpoint) -> Address {
    SocketAddr::new(endpoint.addr.into(), endpoint.port).into()
}

/// The endpoint, if a socket of this build can send to `address` at all.
pub(crate) fn to_endpoint(address: Address) -> Result<IpEndpoint, Error> {
    match address.as_socket().filter(|socket| !socket.ip().is_unspecified()) {
        None => Err(Error::NotAnIpAddress),
        Some(socket) if socket.port() == 0 => Err(Error::NoPort),
        #[cfg(feature = "ipv4")]
        Some(SocketAddr::V4(socket)) => Ok(socket.into()),
        #[cfg(feature = "ipv6")]
        Some(SocketAddr::V6(socket)) => Ok(socket.into()),
        #[cfg(not(all(feature = "ipv4", feature = "ipv6")))]
        Some(_) => Err(Error::FamilyDisabled),
    }
}

/// Whether the stack, as it is configured now, has a way to `ip`.
pub(crate) fn check_route(stack: Stack<'_>, ip: IpAddr) -> Result<(), Error> {
    let (is_local, has_gateway) = match ip {
        #[cfg(feature = "ipv4")]
        IpAddr::V4(ip) => {
            let own = stack.config_v4().ok_or(Error::NoLocalAddress)?;
            (own.address.contains_addr(&ip) || ip.is_broadcast(), own.gateway.is_some())
        }
        #[cfg(feature = "ipv6")]
        IpAddr::V6(ip) => {
            let own = stack.config_v6().ok_or(Error::NoLocalAddress)?;
            (own.address.contains_addr(&ip) || ip.is_unicast_link_local(), own.gateway.is_some())
        }
        #[cfg(not(all(feature = "ipv4", feature = "ipv6")))]
        _ => return Err(Error::FamilyDisabled),
    };
    if is_local || ip.is_multicast() || has_gateway { Ok(()) } else { Err(Error::NoGateway) }
}

/// The address of every device on the local network, in the first family that the stack has.
pub(crate) fn everyone(stack: Stack<'_>) -> Result<IpAddr, Error> {
    #[cfg(feature = "ipv4")]
    if stack.config_v4().is_some() {
        return Ok(core::net::Ipv4Addr::BROADCAST.into());
    }
    #[cfg(feature = "ipv6")]
    if stack.config_v6().is_some() {
        return Ok(core::net::Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0, 0, 1).into());
    }
    Err(Error::NoLocalAddress)
}
