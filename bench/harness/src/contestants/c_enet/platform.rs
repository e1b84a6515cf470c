//! ENet's sockets and clock, replaced by a [`Port`].
//!
//! libenet.so calls these functions of its own through the dynamic linker, which prefers a program's
//! definitions to a library's. The rest of ENet runs as the system built it.

use std::cell::Cell;
use std::ffi::c_int;
use std::{ptr, slice};

use super::api::{Address, Buffer};
use crate::pair::Port;

/// A port has one other end, so one address serves both.
pub const OTHER: Address = Address { host: u32::from_ne_bytes([127, 0, 0, 1]), port: 7000 };

thread_local! {
    static CURRENT: Cell<*const Port> = const { Cell::new(ptr::null()) };
    static SOCKETS: Cell<u32> = const { Cell::new(0) };
}

/// Makes `port` ENet's socket and clock during `calls`.
pub fn on<T>(port: &Port, calls: impl FnOnce() -> T) -> T {
    CURRENT.set(port);
    let result = calls();
    CURRENT.set(ptr::null());
    result
}

/// Whether ENet has asked this module for a socket. A library that is bound to its own functions never does.
pub fn is_in_use() -> bool {
    SOCKETS.get() > 0
}

fn with_port<T>(act: impl FnOnce(&Port) -> T) -> T {
    // SAFETY: `on` borrows the port for as long as the pointer is set.
    act(unsafe { CURRENT.get().as_ref() }.expect("ENet was called outside `on`"))
}

#[unsafe(no_mangle)]
extern "C" fn enet_time_get() -> u32 {
    let now = with_port(Port::now);
    now.as_secs() as u32 * 1000 + now.subsec_millis()
}

/// ENet adds the host's address to this. It makes only the connection's number from the sum.
#[unsafe(no_mangle)]
extern "C" fn enet_host_random_seed() -> u32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn enet_socket_create(_kind: c_int) -> c_int {
    SOCKETS.set(SOCKETS.get() + 1);
    c_int::MAX
}

#[unsafe(no_mangle)]
extern "C" fn enet_socket_set_option(_socket: c_int, _option: c_int, _value: c_int) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn enet_socket_destroy(_socket: c_int) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn enet_socket_send(
    _: c_int,
    _: *const Address,
    parts: *const Buffer,
    count: usize,
) -> c_int {
    // SAFETY: ENet passes `count` buffers, as it would to `sendmsg`.
    let parts = unsafe { slice::from_raw_parts(parts, count) };
    // SAFETY: each of them holds `len` bytes.
    let parts = parts.iter().map(|part| unsafe { slice::from_raw_parts(part.data, part.len) });
    with_port(|port| port.send_parts(parts)) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enet_socket_receive(
    _: c_int,
    from: &mut Address,
    into: &Buffer,
    _count: usize,
) -> c_int {
    *from = OTHER;
    // SAFETY: ENet passes one buffer, with room for `len` bytes.
    let buffer = unsafe { slice::from_raw_parts_mut(into.data, into.len) };
    with_port(|port| port.receive(buffer)).unwrap_or(0) as c_int
}
