//! Where a datagram goes.

use core::ffi::c_char;
use core::net::{IpAddr, SocketAddr, SocketAddrV6};

use mesh_proto::Address;

use crate::boundary::{Arg, Out, Result, borrow, put_text, status};
use crate::{MeshBytes, MeshStatus};

/// Room for any address as text, with its final zero.
pub const MESH_ADDRESS_TEXT_BYTES: usize = 64;

/// What an address's bytes mean.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshAddressKind {
    /// There is no address.
    None = 0,
    /// Four bytes in network order, and a port.
    Ipv4 = 1,
    /// Sixteen bytes in network order, a port and a scope. One that maps an IPv4 address becomes that.
    Ipv6 = 2,
    /// Up to 16 bytes that name the same peer on every device: a platform's user id, a radio's MAC.
    Opaque = 3,
}

c_enum!(MeshAddressKind { None, Ipv4, Ipv6, Opaque });

/// Where a datagram goes. It grows by new kinds, and keeps its size. Those that the library writes are
/// zero wherever they hold nothing, so `memcmp` compares them.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MeshAddress {
    /// What the bytes mean.
    pub kind: MeshAddressKind,
    /// The zone of a link-local IPv6 address.
    pub scope: u32,
    /// The port, in the host's byte order.
    pub port: u16,
    /// How many of `bytes` are in use.
    pub len: u16,
    /// The address.
    pub bytes: [u8; 20],
}

plain_struct!(MeshAddress { kind, scope, port, len, bytes });

impl MeshAddress {
    fn new(kind: MeshAddressKind, used: &[u8], port: u16, scope: u32) -> Self {
        let mut bytes = [0; 20];
        bytes.iter_mut().zip(used).for_each(|(place, byte)| *place = *byte);
        MeshAddress { kind, scope, port, len: used.len() as u16, bytes }
    }

    pub(crate) fn get(&self) -> Result<Address> {
        let bytes = self.bytes.get(..self.len.into()).ok_or(MeshStatus::BadAddress)?;
        let address = match self.kind {
            MeshAddressKind::None => None,
            MeshAddressKind::Ipv4 => {
                <[u8; 4]>::try_from(bytes).ok().map(|ip| SocketAddr::from((ip, self.port)).into())
            }
            MeshAddressKind::Ipv6 => <[u8; 16]>::try_from(bytes)
                .ok()
                .map(|ip| SocketAddrV6::new(ip.into(), self.port, 0, self.scope).into()),
            MeshAddressKind::Opaque => Address::opaque(bytes),
        };
        address.ok_or(MeshStatus::BadAddress)
    }

    pub(crate) fn at(place: Arg<*const MeshAddress>) -> Result<Address> {
        borrow(&place)?.get()
    }
}

impl Default for MeshAddress {
    fn default() -> Self {
        Self::new(MeshAddressKind::None, &[], 0, 0)
    }
}

impl From<Address> for MeshAddress {
    fn from(address: Address) -> Self {
        let Some(socket) = address.as_socket() else {
            let opaque = |bytes| Self::new(MeshAddressKind::Opaque, bytes, 0, 0);
            return address.as_opaque().map(opaque).unwrap_or_default();
        };
        let scope = if let SocketAddr::V6(socket) = socket { socket.scope_id() } else { 0 };
        match socket.ip() {
            IpAddr::V4(ip) => Self::new(MeshAddressKind::Ipv4, &ip.octets(), socket.port(), scope),
            IpAddr::V6(ip) => Self::new(MeshAddressKind::Ipv6, &ip.octets(), socket.port(), scope),
        }
    }
}

/// Makes an address of up to 16 bytes in the platform's own terms.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_address_opaque(bytes: MeshBytes, address: *mut MeshAddress) -> MeshStatus {
    arguments!(bytes, address);
    status(|| Out::new(address)?.put(Address::opaque(bytes.get()?).ok_or(MeshStatus::BadAddress)?.into()))
}

/// Reads an address such as `192.0.2.1:7777` or `[fe80::1%2]:7777`. It looks up no names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_address_parse(text: MeshBytes, address: *mut MeshAddress) -> MeshStatus {
    arguments!(text, address);
    status(|| {
        let socket: SocketAddr = text.text()?.parse().map_err(|_| MeshStatus::BadAddress)?;
        Out::new(address)?.put(Address::from(socket).into())
    })
}

/// Writes an address as `mesh_address_parse` reads it, or an opaque one in hexadecimal, and then a zero. `len`,
/// which may be null, gets its length without the zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_address_format(
    address: *const MeshAddress,
    text: *mut c_char,
    capacity: usize,
    len: *mut usize,
) -> MeshStatus {
    arguments!(address, text[capacity], len);
    status(|| put_text(MeshAddress::at(address)?, text, len))
}

/// Reads an opaque address as `mesh_address_format` writes it: two hexadecimal digits for each byte.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_address_parse_opaque(text: MeshBytes, address: *mut MeshAddress) -> MeshStatus {
    arguments!(text, address);
    status(|| {
        let (mut bytes, (pairs, odd)) = ([0; 16], text.get()?.as_chunks::<2>());
        let bytes = bytes.get_mut(..pairs.len()).filter(|_| odd.is_empty()).ok_or(MeshStatus::BadAddress)?;
        let digit = |letter| char::from(letter).to_digit(16).ok_or(MeshStatus::BadAddress);
        for (byte, &[high, low]) in bytes.iter_mut().zip(pairs) {
            *byte = (16 * digit(high)? + digit(low)?) as u8;
        }
        Out::new(address)?.put(Address::opaque(bytes).ok_or(MeshStatus::BadAddress)?.into())
    })
}
