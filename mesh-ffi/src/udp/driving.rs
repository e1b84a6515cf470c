//! Driving a machine on its socket.

use std::any::Any;
use std::io;
use std::time::Duration;

use mesh_std::{Address, Peer};

use super::binding::socket_address;
use super::driver::PeerDriver;
use crate::boundary::{Arg, get_value, mutate};
use crate::{MeshAddress, MeshDuration, MeshSession, MeshStatus, MeshUdp};

fn with_session(udp: Arg<*mut MeshUdp>, call: fn(&mut Peer) -> io::Result<()>) -> MeshStatus {
    mutate(udp, |driver| {
        let driver: &dyn Any = &**driver;
        driver.downcast_ref::<PeerDriver<MeshSession>>().ok_or(MeshStatus::Unsupported)?.with(call)
    })
}

/// Receives what has arrived, runs timers, and sends what is due. It never blocks. Call it before a frame reads its
/// events, and again after the frame to send without delay. It fails only if the socket has: see `mesh_udp_rebind`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_update(udp: *mut MeshUdp) -> MeshStatus {
    arguments!(udp);
    mutate(udp, |it| it.update())
}

/// As `mesh_udp_update`, but if that leaves no event to read, it sleeps until a datagram, the machine's next
/// deadline or `timeout`, and updates again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_wait(udp: *mut MeshUdp, timeout: MeshDuration) -> MeshStatus {
    arguments!(udp);
    mutate(udp, |it| it.wait(Duration::from_micros(timeout)))
}

/// With true, a thread drives the machine, so that it keeps its seat and the host role through a level load. Events
/// wait, and until this is called with false, all but `close` and `drop` is `MESH_STATUS_BUSY`. If the system will
/// not start a thread, the machine is lost and the driver can only be dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_set_background(udp: *mut MeshUdp, background: bool) -> MeshStatus {
    arguments!(udp);
    mutate(udp, |it| it.set_background(background))
}

/// The address that is bound.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_local_address(
    udp: *const MeshUdp,
    address: *mut MeshAddress,
) -> MeshStatus {
    arguments!(udp, address);
    get_value(&udp, address, |it| Ok(Address::from(it.local_addr()?).into()))
}

/// Closes the socket and binds `address`, which may be the same. The machine goes on, and its peers follow it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_rebind(udp: *mut MeshUdp, address: *const MeshAddress) -> MeshStatus {
    arguments!(udp, address);
    mutate(udp, |it| it.rebind(socket_address(address)?))
}

/// `MESH_STATUS_SYSTEM` if the system has refused to send a datagram since the last call, which may explain a
/// failed join.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_take_send_error(udp: *mut MeshUdp) -> MeshStatus {
    arguments!(udp);
    mutate(udp, |it| it.take_send_error())
}

/// Lets the socket broadcast, as `mesh_session_gather` and `mesh_session_search` need.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_allow_broadcast(udp: *mut MeshUdp) -> MeshStatus {
    arguments!(udp);
    mutate(udp, |it| it.allow_broadcast())
}

/// For a session: sends what is meant for all once, to the subnet's broadcast address and this socket's port.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_use_shared_medium(udp: *mut MeshUdp) -> MeshStatus {
    arguments!(udp);
    with_session(udp, Peer::use_shared_medium)
}

/// For a session: offers this device's own addresses, so that players behind one router, or with IPv6, go direct.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_offer_local_addresses(udp: *mut MeshUdp) -> MeshStatus {
    arguments!(udp);
    with_session(udp, Peer::offer_local_addresses)
}

/// For a session: drives it for a few round trips, and at most a second, so that a `mesh_session_away` is heard.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_linger(udp: *mut MeshUdp) -> MeshStatus {
    arguments!(udp);
    with_session(udp, Peer::linger)
}
