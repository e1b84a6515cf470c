//! Why a set-up, an address or a call was refused.

use core::fmt;

/// Why a set-up, an address or a call was refused. Its text says what is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The buffers in [`Resources`](crate::Resources) are shorter than the machine's datagrams.
    SocketBufferTooSmall {
        /// The least value of `DATAGRAM_BYTES`.
        needed: usize,
    },
    /// The stack remembers fewer hardware addresses than there are
    /// [neighbours](crate::Config::neighbours), so live peers would seem to fall silent.
    NeighbourCacheTooSmall {
        /// The least value of `SMOLTCP_IFACE_NEIGHBOR_CACHE_COUNT` in the build's environment.
        needed: usize,
    },
    /// The port is zero.
    NoPort,
    /// The address is opaque, or all zero.
    NotAnIpAddress,
    /// The address is of a family whose cargo feature is off.
    FamilyDisabled,
    /// The stack has no address of its own in this family, or none yet.
    NoLocalAddress,
    /// The address is outside the local network, and the stack has no gateway.
    NoGateway,
    /// The machine refused.
    Machine(mesh_proto::Error),
    /// The machine's datagrams are longer than the [radio's frames](crate::Radio::FRAME_BYTES).
    DatagramsTooLong {
        /// The greatest value of `Limits::datagram_bytes`, or of a session's `Limits::medium_bytes`.
        most: usize,
    },
    /// The address is not opaque, or not as long as the radio's own, which have at most 16 bytes.
    NotARadioAddress,
}

impl From<mesh_proto::Error> for Error {
    fn from(error: mesh_proto::Error) -> Self {
        Error::Machine(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::SocketBufferTooSmall { needed } => {
                write!(f, "`Resources` needs a `DATAGRAM_BYTES` of at least {needed}")
            }
            Error::NeighbourCacheTooSmall { needed } => {
                write!(f, "build with SMOLTCP_IFACE_NEIGHBOR_CACHE_COUNT={needed} or more")
            }
            Error::NoPort => f.write_str("a port other than zero is needed"),
            Error::NotAnIpAddress => f.write_str("an IP address other than zero is needed"),
            Error::FamilyDisabled => f.write_str("this address needs the `ipv4` or `ipv6` feature"),
            Error::NoLocalAddress => {
                f.write_str("the stack needs an address in this family: configure one, or wait for DHCP")
            }
            Error::NoGateway => f.write_str("an address outside the local network needs a gateway"),
            Error::Machine(error) => error.fmt(f),
            Error::DatagramsTooLong { most } => {
                write!(
                    f,
                    "this radio needs a `datagram_bytes`, or a session's `medium_bytes`, of at most {most}"
                )
            }
            Error::NotARadioAddress => {
                f.write_str("an opaque address of the radio's own length, at most 16 bytes, is needed")
            }
        }
    }
}

impl core::error::Error for Error {}
