//! From what people type to addresses, keys and room codes.

use core::ffi::c_char;
use std::net::{SocketAddr, ToSocketAddrs};

use mesh_std::{Address, key_from_password, local_network, room_code};

use super::system::status_of;
use crate::boundary::{Out, put_text, status};
use crate::{MeshAddress, MeshBytes, MeshStatus};

/// Far below the length at which Argon2 refuses its input.
const LONGEST_TEXT: usize = 1 << 20;

/// Looks up `HOST:PORT`, which may block. It takes an IPv4 address if there is one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_resolve(name: MeshBytes, address: *mut MeshAddress) -> MeshStatus {
    arguments!(name, address);
    status(|| {
        let (out, found) = (Out::new(address)?, name.text()?.to_socket_addrs().map_err(status_of)?);
        out.put(Address::from(found.min_by_key(SocketAddr::is_ipv6).ok_or(MeshStatus::BadAddress)?).into())
    })
}

/// The address of everyone on the local network who listens on `port`, for `mesh_session_gather` and
/// `mesh_session_search`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_udp_local_network(port: u16, address: *mut MeshAddress) -> MeshStatus {
    arguments!(address);
    status(|| Out::new(address)?.put(Address::from(local_network(port)).into()))
}

/// Stretches a password into the 32-byte `key` that `mesh --password` and Rust's `key_from_password` give. It takes
/// 19 MiB and some tens of milliseconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_key_from_password(
    application: MeshBytes,
    password: MeshBytes,
    key: *mut u8,
) -> MeshStatus {
    let key = key.cast::<[u8; 32]>();
    arguments!(application, password, key);
    status(|| {
        let (out, application, password) = (Out::new(key)?, application.text()?, password.text()?);
        if application.len().max(password.len()) > LONGEST_TEXT {
            return Err(MeshStatus::TooLarge);
        }
        out.put(key_from_password(application, password).to_bytes())
    })
}

/// Writes a room code in one spelling, whichever keyboard it was `typed` on, and then a zero. Pass that to
/// `mesh_session_open_room` and `mesh_session_join_room`. `len`, which may be null, gets its length without the
/// zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_room_code(
    typed: MeshBytes,
    text: *mut c_char,
    capacity: usize,
    len: *mut usize,
) -> MeshStatus {
    arguments!(typed, text[capacity], len);
    status(|| put_text(room_code(typed.text()?), text, len))
}
