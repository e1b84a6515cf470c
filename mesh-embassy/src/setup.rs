//! Storage, configuration, and the checks that refuse a set-up which would fail later.

use embassy_net::Stack;
use embassy_net::udp::PacketMetadata;
use mesh_proto::{Address, Limits, Machine, Session};
use smoltcp::config::IFACE_NEIGHBOR_CACHE_COUNT;

use crate::handle::Network;
use crate::shared::Shared;
use crate::sockets::Buffers;
use crate::unresolved::UnresolvedTable;
use crate::{Error, Mesh, Radio, RadioRunner, Runner};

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
/// `(BACKLOG + 2) * DATAGRAM_BYTES` bytes. A [`Radio`] keeps its own backlog, so 1 is enough for it.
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

    let (shared, port) = (&*resources.shared.insert(Shared::new(machine)), config.port);
    let buffers = Buffers {
        received_from: &mut resources.received_from,
        received: resources.received.as_flattened_mut(),
        sending_to: &mut resources.sending_to,
        sending: &mut resources.sending,
    };
    let (packet, unresolved) = (&mut resources.packet, UnresolvedTable::new());
    let runner = Runner { shared, stack, port, buffers, packet, unresolved };
    Ok((Mesh { shared, network: Network::Ip { stack, port } }, runner))
}

/// Puts `machine` on a radio with no IP, and returns the game's handle and the runner that drives it.
///
/// ```
/// # use mesh_embassy::{Error, Radio, Resources, proto::Session};
/// # async fn play(radio: impl Radio, session: Session<'static>) -> Result<(), Error> {
/// let mut resources = Resources::<250, 1>::new();
/// let (mesh, mut runner) = mesh_embassy::over_radio(radio, session, &mut resources)?;
/// mesh.gather("playground")?;
/// runner.run().await
/// # }
/// ```
///
/// For frames of 100 to 249 bytes, give the session that [`medium_bytes`](Limits::medium_bytes). The buffers must still
/// hold its `datagram_bytes`, since it writes a packet whole before cutting it.
///
/// # Errors
/// [`Error::SocketBufferTooSmall`] or [`Error::DatagramsTooLong`], with the size that would do;
/// [`Error::NotARadioAddress`] if the radio's addresses are longer than 16 bytes.
pub fn over_radio<'d, R: Radio, M: Machine, const DATAGRAM_BYTES: usize, const BACKLOG: usize>(
    radio: R,
    machine: M,
    resources: &'d mut Resources<DATAGRAM_BYTES, BACKLOG, M>,
) -> Result<(Mesh<'d, M>, RadioRunner<'d, R, M>), Error> {
    if R::FRAME_BYTES < machine.transmit_bytes() {
        return Err(Error::DatagramsTooLong { most: R::FRAME_BYTES });
    }
    if DATAGRAM_BYTES < machine.datagram_bytes() {
        return Err(Error::SocketBufferTooSmall { needed: machine.datagram_bytes() });
    }
    let broadcast = Address::opaque(R::BROADCAST.as_ref()).ok_or(Error::NotARadioAddress)?;

    let shared = &*resources.shared.insert(Shared::new(machine));
    let runner = RadioRunner::new(shared, radio, &mut resources.received[0], &mut resources.packet);
    Ok((Mesh { shared, network: Network::Radio { broadcast } }, runner))
}
