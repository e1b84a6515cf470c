//! Making a driver, and ending it.

use std::boxed::Box;
use std::io;
use std::net::SocketAddr;

use mesh_std::world::{WorldClient, WorldServer};
use mesh_std::{Blueprint, EventSource, Peer, Session};

use super::driver::{Driver, PeerDriver};
use super::system::status_of;
use crate::boundary::{Arg, Handle, Out, Result, allocate, free, status};
use crate::{
    MeshAddress, MeshClientSettings, MeshServerSettings, MeshSession, MeshSettings, MeshStatus, MeshUdp,
    MeshWorldClient, MeshWorldServer,
};

pub(super) fn socket_address(address: Arg<*const MeshAddress>) -> Result<SocketAddr> {
    MeshAddress::at(address)?.as_socket().ok_or(MeshStatus::BadAddress)
}

fn bind<H: Handle<Machine: EventSource + Send> + 'static>(
    address: Arg<*const MeshAddress>,
    settings: &impl Blueprint<H::Machine>,
    close: fn(Peer<H::Machine>) -> io::Result<()>,
    (udp, machine): (Arg<*mut *mut MeshUdp>, Arg<*mut *mut H>),
) -> Result {
    let (udp, machine) = (Out::new(udp)?, Out::new(machine)?);
    let peer = Peer::bind(socket_address(address)?, settings).map_err(status_of)?;
    let driver = Box::new(PeerDriver::<H>::new(peer, close));
    machine.put(driver.handle())?;
    udp.put(allocate::<MeshUdp>(driver))
}

fn end(udp: Arg<*mut MeshUdp>) -> Result<Box<dyn Driver>> {
    free(udp, |driver| driver.check_idle())
}

/// Builds an idle session on a socket at `address`, with a seed from the operating system. Port 0 takes any free
/// port, and `[::]` takes both IPv6 and IPv4. `session` lasts as long as `udp`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_bind(
    address: *const MeshAddress,
    settings: *const MeshSettings,
    udp: *mut *mut MeshUdp,
    session: *mut *mut MeshSession,
) -> MeshStatus {
    arguments!(address, settings, udp, session);
    status(|| bind(address, &MeshSettings::at(settings)?, Peer::<Session>::close, (udp, session)))
}

/// As `mesh_udp_bind`, for a world's client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_bind_world_client(
    address: *const MeshAddress,
    settings: *const MeshClientSettings,
    udp: *mut *mut MeshUdp,
    client: *mut *mut MeshWorldClient,
) -> MeshStatus {
    arguments!(address, settings, udp, client);
    status(|| bind(address, &MeshClientSettings::at(settings)?, Peer::<WorldClient>::close, (udp, client)))
}

/// As `mesh_udp_bind`, for a world's server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_bind_world_server(
    address: *const MeshAddress,
    settings: *const MeshServerSettings,
    udp: *mut *mut MeshUdp,
    server: *mut *mut MeshWorldServer,
) -> MeshStatus {
    arguments!(address, settings, udp, server);
    status(|| bind(address, &MeshServerSettings::at(settings)?, Peer::<WorldServer>::close, (udp, server)))
}

/// Leaves, or closes the world, and blocks until the others have been told: a few round trips, or some seconds if
/// one is silent. It then frees the driver and its machine, even if the socket has failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_close(udp: *mut MeshUdp) -> MeshStatus {
    arguments!(udp);
    status(|| end(udp)?.close())
}

/// Frees the driver and its machine with no goodbye, so the others take it to have crashed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_drop(udp: *mut MeshUdp) -> MeshStatus {
    arguments!(udp);
    status(|| end(udp).map(drop))
}
