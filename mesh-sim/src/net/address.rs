//! The addresses of the simulated network.

use std::net::{Ipv4Addr, SocketAddr};

use mesh_proto::Address;

pub(crate) const PORT: u16 = 7777;

/// A node's address is 10.moves.x.y, where x.y is its number and `moves` counts its changes of address.
pub(crate) fn address_of(node: usize, moves: u8) -> Address {
    SocketAddr::from(([10, moves, (node >> 8) as u8, node as u8], PORT)).into()
}

/// The number of the node that an address was made for.
pub(crate) fn node_at(address: Address) -> Option<usize> {
    match address.as_socket()? {
        SocketAddr::V4(socket) if socket.ip().octets()[0] == 10 => {
            Some(socket.ip().to_bits() as usize & 0xffff)
        }
        _ => None,
    }
}

pub(crate) fn broadcast() -> Address {
    SocketAddr::from((Ipv4Addr::BROADCAST, PORT)).into()
}

/// An address that no member has, from which outsiders send.
pub(crate) fn outsider() -> Address {
    SocketAddr::from(([192, 0, 2, 1], PORT)).into()
}
