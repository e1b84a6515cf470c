//! Storage, configuration, and the checks that refuse a set-up which would fail later.

use embassy_net::Stack;
use embassy_net::udp::PacketMetadata;
use mesh_proto::{Limits, Machine, Session};
use smoltcp::config::IFACE_NEIGHBOR_CACHE_COUNT;

use crate::shared::Shared;
use crate::sockets::Buffers;
use crate::{Error, Mesh, Runner};

/// How a machine meets the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Config {
    /// The UDP port, on every address that the stack has or will have.
    pub port: u16,
    /// The most devices on the local network that this one talks to at once. All that lie beyond a
    /// router count as one. [`new`] checks that the stack can remember so many.
    pub neighbours: usize,
}

impl Config {
    /// For any machine.
    pub const fn new(port: u16, neighbours: usize) -> Config {
        Config { port, neighbours }
    }

    /// For a session with these limits, all of whose members and joiners may be neighbours.
    pub const fn for_session(port: u16, limits: &Limits) -> Config {
        Config::new(port, (limits.members as usize + limits.joiners as usize).saturating_sub(1))
    }
}

/// The home of a machine and of its socket buffers. It can be a `static`.
///
/// `DATAGRAM_BYTES` is the machine's longest datagram. `BACKLOG` datagrams can arrive before the
/// [`Runner`] next runs, and any more are lost. The buffers take a little over
/// `(BACKLOG + 2) * DATAGRAM_BYTES` bytes.
pub struct Resources<const DATAGRAM_BYTES: usize, const BACKLOG: usize = 8, M = Session<'static>> {
    shared: Option<Shared<M>>,
    received_from: [PacketMetadata; BACKLOG],
    received: [[u8; DATAGRAM_BYTES]; BACKLOG],
    sending_to: [PacketMetadata; 1],
    sending: [u8; DATAGRAM_BYTES],
    packet: [u8; DATAGRAM_BYTES],
}

impl<const DATAGRAM_BYTES: usize, const BACKLOG: usize, M> Resources<DATAGRAM_BYTES, BACKLOG, M> {
    /// Empty storage. A `BACKLOG` of zero does not compile.
    pub const fn new() -> Self {
        const { assert!(BACKLOG > 0, "`Resources` needs a `BACKLOG` of at least 1") };
        Resources {
            shared: None,
            received_from: [PacketMetadata::EMPTY; BACKLOG],
            received: [[0; DATAGRAM_BYTES]; BACKLOG],
            sending_to: [PacketMetadata::EMPTY],
            sending: [0; DATAGRAM_BYTES],
            packet: [0; DATAGRAM_BYTES],
        }
    }
}

impl<const DATAGRAM_BYTES: usize, const BACKLOG: usize, M> Default for Resources<DATAGRAM_BYTES, BACKLOG, M> {
    fn default() -> Self {
        Self::new()
    }
}

format_by_name!("Resources", impl[const D: usize, const B: usize, M] Resources<D, B, M>);

/// Puts `machine` on the network, and returns the game's handle and the runner that drives it.
///
/// The stack need not have a link or an address yet. It must have **two sockets** to spare in its
/// `StackResources`, and a driver whose frames hold the machine's longest datagram.
///
/// # Errors
/// [`Error::SocketBufferTooSmall`] or [`Error::NeighbourCacheTooSmall`], with the size that is
/// needed; [`Error::NoPort`].
pub fn new<'d, M: Machine, const DATAGRAM_BYTES: usize, const BACKLOG: usize>(
    stack: Stack<'d>,
    machine: M,
    config: Config,
    resources: &'d mut Resources<DATAGRAM_BYTES, BACKLOG, M>,
) -> Result<(Mesh<'d, M>, Runner<'d, M>), Error> {
    if DATAGRAM_BYTES < machine.datagram_bytes() {
        return Err(Error::SocketBufferTooSmall { needed: machine.datagram_bytes() });
    }
    if IFACE_NEIGHBOR_CACHE_COUNT < config.neighbours {
        return Err(Error::NeighbourCacheTooSmall { needed: config.neighbours });
    }
    if config.port == 0 {
        return Err(Error::NoPort);
    }

    let mesh = Mesh { shared: resources.shared.insert(Shared::new(machine)), stack, port: config.port };
    let buffers = Buffers {
        received_from: &mut resources.received_from,
        received: resources.received.as_flattened_mut(),
        sending_to: &mut resources.sending_to,
        sending: &mut resources.sending,
    };
    Ok((mesh, Runner::new(mesh, buffers, &mut resources.packet)))
}
