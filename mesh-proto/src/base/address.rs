//! Where a datagram goes.

use core::fmt;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

use core::num::NonZeroU8;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const V4: u8 = 4;
const V6: u8 = 6;
const OPAQUE: u8 = 1;

/// A socket address, or up to 16 opaque bytes that mean the same on every device (a platform
/// handle, a radio's MAC).
///
/// An IPv4-mapped IPv6 address becomes the IPv4 address, so a peer has one name however a socket
/// reports it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// Never zero, which makes an optional address no larger.
    len: NonZeroU8,
    /// The kind, then the address: exactly what travels.
    bytes: [u8; 19],
    /// The IPv6 zone. It means nothing to another device and does not travel.
    scope: [u8; 4],
}

impl Address {
    fn build(kind: u8, first: &[u8], second: &[u8]) -> Address {
        let mut bytes = [0; 19];
        bytes[0] = kind;
        bytes[1..][..first.len()].copy_from_slice(first);
        bytes[1 + first.len()..][..second.len()].copy_from_slice(second);
        Address {
            len: NonZeroU8::MIN.saturating_add((first.len() + second.len()) as u8),
            bytes,
            scope: [0; 4],
        }
    }

    /// An address in the platform's own terms; `None` if it is longer than 16 bytes.
    pub fn opaque(bytes: &[u8]) -> Option<Address> {
        (bytes.len() <= 16).then(|| Self::build(OPAQUE, bytes, &[]))
    }

    /// The bytes given to [`Address::opaque`], if this is such an address.
    pub fn as_opaque(&self) -> Option<&[u8]> {
        (self.bytes[0] == OPAQUE).then(|| &self.wire()[1..])
    }

    /// The socket address, if this is one.
    pub fn as_socket(&self) -> Option<SocketAddr> {
        match *self.wire() {
            [V4, a, b, c, d, high, low] => {
                Some((Ipv4Addr::new(a, b, c, d), u16::from_be_bytes([high, low])).into())
            }
            [V6, ref ip @ .., high, low] => {
                let ip: [u8; 16] = ip.try_into().ok()?;
                let port = u16::from_be_bytes([high, low]);
                Some(SocketAddrV6::new(ip.into(), port, 0, u32::from_le_bytes(self.scope)).into())
            }
            _ => None,
        }
    }

    pub(crate) fn wire(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len.get())]
    }

    /// Which of two addresses that both work is to be kept: a private one, then IPv6, which no
    /// router translates, then any other.
    pub(crate) fn nearness(self) -> u8 {
        match *self.wire() {
            [V4, 10 | 127, ..] | [V4, 172, 16..32, ..] | [V4, 192, 168, ..] | [V4, 169, 254, ..] => 2,
            [V6, 0 | 0xfc..=0xfe, ..] => 2,
            [V6, ..] => 1,
            _ => 0,
        }
    }

    /// What all of one subscriber's addresses have in common: an IPv4 address, or an IPv6 /64.
    #[cfg(feature = "rendezvous")]
    pub(crate) fn subscriber(&self) -> &[u8] {
        match self.bytes[0] {
            V4 => &self.bytes[..5],
            V6 => &self.bytes[..9],
            _ => self.wire(),
        }
    }

    pub(crate) fn is_public_v4(self) -> bool {
        self.bytes[0] == V4 && self.nearness() == 0
    }

    /// What an address means here, given that the peer at `teller` named it: its loopback is its
    /// own machine, and a link-local address lies on the link by which we reach it.
    pub(crate) fn as_told_by(self, teller: Option<Address>) -> Address {
        let Some(mut teller) = teller.filter(|it| it.bytes[0] != OPAQUE) else { return self };
        if let (Some(port), None) = (self.loopback_port(), teller.loopback_port()) {
            teller.bytes[usize::from(teller.len.get()) - 2..][..2].copy_from_slice(&port);
            return teller;
        }
        match (self.bytes, teller.bytes) {
            ([V6, 0xfe, 0x80..0xc0, ..], [V6, ..]) => Address { scope: teller.scope, ..self },
            _ => self,
        }
    }

    fn loopback_port(&self) -> Option<[u8; 2]> {
        match self.bytes {
            [V4, 127, _, _, _, high, low, ..] => Some([high, low]),
            [V6, ip @ .., high, low] if ip == Ipv6Addr::LOCALHOST.octets() => Some([high, low]),
            _ => None,
        }
    }
}

impl From<SocketAddr> for Address {
    fn from(socket: SocketAddr) -> Address {
        let port = socket.port().to_be_bytes();
        match (socket.ip().to_canonical(), socket) {
            (IpAddr::V4(ip), _) => Self::build(V4, &ip.octets(), &port),
            (IpAddr::V6(ip), SocketAddr::V6(v6)) if ip.is_unicast_link_local() => {
                Address { scope: v6.scope_id().to_le_bytes(), ..Self::build(V6, &ip.octets(), &port) }
            }
            (IpAddr::V6(ip), _) => Self::build(V6, &ip.octets(), &port),
        }
    }
}

impl From<SocketAddrV4> for Address {
    fn from(socket: SocketAddrV4) -> Address {
        SocketAddr::V4(socket).into()
    }
}

impl From<SocketAddrV6> for Address {
    fn from(socket: SocketAddrV6) -> Address {
        SocketAddr::V6(socket).into()
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.wire())
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match <&[u8]>::deserialize(deserializer)? {
            [kind, rest @ ..] if matches!((*kind, rest.len()), (V4, 6) | (V6, 18) | (OPAQUE, ..=16)) => {
                Ok(Self::build(*kind, rest, &[]))
            }
            _ => Err(serde::de::Error::custom("not an address")),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_socket() {
            Some(socket) => socket.fmt(f),
            None => self.wire()[1..].iter().try_for_each(|byte| write!(f, "{byte:02x}")),
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Address {
    fn format(&self, f: defmt::Formatter<'_>) {
        match *self.wire() {
            [V4, a, b, c, d, high, low] => {
                defmt::write!(f, "{}.{}.{}.{}:{}", a, b, c, d, u16::from_be_bytes([high, low]));
            }
            _ => defmt::write!(f, "{=[u8]:02x}", &self.wire()[1..]),
        }
    }
}
