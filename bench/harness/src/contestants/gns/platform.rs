//! The library's system calls and clock, replaced by [`Port`]s. `build.rs` lists them for the linker.
//!
//! It still opens a socket for each end, but that is never bound and carries nothing.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::slice;

use libc::{epoll_event, in_addr, msghdr, sockaddr_in};

use crate::pair::{ADDRESSES, Port};

struct Socket {
    descriptor: c_int,
    /// What the library wants `epoll_wait` to call it.
    token: u64,
}

struct Platform {
    /// The sender's and the receiver's.
    ports: Option<[Port; 2]>,
    sockets: Vec<Socket>,
    /// The end whose datagrams are being read, if any.
    reader: Option<usize>,
    /// The library has one clock, which must not go back when a new pair starts from zero.
    epoch: u64,
    micros: u64,
}

thread_local! {
    /// Never dropped, since the library reads the clock as the process ends.
    static PLATFORM: RefCell<ManuallyDrop<Platform>> = const { RefCell::new(ManuallyDrop::new(Platform::NEW)) };
}

impl Platform {
    const NEW: Platform = Platform { ports: None, sockets: Vec::new(), reader: None, epoch: 0, micros: 0 };

    fn port(&self, side: usize) -> &Port {
        &self.ports.as_ref().expect("a pair is attached")[side]
    }

    fn side(&self, descriptor: c_int) -> usize {
        self.sockets.iter().position(|it| it.descriptor == descriptor).expect("it is one of the pair's")
    }
}

/// The next two sockets that the library opens stand for these ports, in this order.
pub fn attach(ports: [Port; 2]) {
    PLATFORM.with_borrow_mut(|it| {
        **it = Platform { ports: Some(ports), epoch: it.micros, micros: it.micros, ..Platform::NEW };
    });
}

/// Brings the clock up to date for one poll, in which `reader` gets its datagrams.
pub fn before_poll(reader: Option<usize>) {
    PLATFORM.with_borrow_mut(|it| {
        it.reader = reader;
        it.micros = it.micros.max(it.epoch + it.port(0).now().as_micros() as u64);
    });
}

/// Each reading is a microsecond later, since work that is scheduled for now runs only once that is past.
#[unsafe(no_mangle)]
extern "C" fn __wrap_Plat_USTime() -> u64 {
    PLATFORM.with_borrow_mut(|it| {
        it.micros += 1;
        it.micros
    })
}

#[unsafe(no_mangle)]
extern "C" fn __wrap_bind(_socket: c_int, _address: *const c_void, _len: u32) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn __wrap_epoll_ctl(_: c_int, _: c_int, descriptor: c_int, event: Option<&epoll_event>) -> c_int {
    // A removal has no event, and the socket that wakes the library's thread has no token.
    if let Some(token) = event.map(|it| it.u64).filter(|&token| token != 0) {
        PLATFORM.with_borrow_mut(|it| it.sockets.push(Socket { descriptor, token }));
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_epoll_wait(_: c_int, events: *mut epoll_event, _: c_int, _: c_int) -> c_int {
    PLATFORM.with_borrow(|it| {
        let Some(side) = it.reader.filter(|&side| it.port(side).is_readable()) else { return 0 };
        // SAFETY: the caller has room for at least one event.
        unsafe { events.write(epoll_event { events: libc::EPOLLIN as u32, u64: it.sockets[side].token }) };
        1
    })
}

/// Only wakes the library's thread, which is not running.
#[unsafe(no_mangle)]
extern "C" fn __wrap_send(_socket: c_int, _bytes: *const u8, len: usize, _flags: c_int) -> isize {
    len as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_sendto(
    socket: c_int,
    bytes: *const u8,
    len: usize,
    _flags: c_int,
    _to: *const c_void,
    _to_len: u32,
) -> isize {
    // SAFETY: the caller passes `len` bytes.
    let datagram = unsafe { slice::from_raw_parts(bytes, len) };
    PLATFORM.with_borrow(|it| it.port(it.side(socket)).send(datagram));
    len as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_sendmsg(socket: c_int, message: &msghdr, _flags: c_int) -> isize {
    // SAFETY: the caller passes `msg_iovlen` buffers.
    let parts = unsafe { slice::from_raw_parts(message.msg_iov, message.msg_iovlen) };
    // SAFETY: each of them holds `iov_len` bytes.
    let parts = parts.iter().map(|part| unsafe { slice::from_raw_parts(part.iov_base.cast(), part.iov_len) });
    PLATFORM.with_borrow(|it| it.port(it.side(socket)).send_parts(parts)) as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_recvmsg(socket: c_int, message: &mut msghdr, _flags: c_int) -> isize {
    // SAFETY: the library passes one buffer, and room for an address and for a control message.
    PLATFORM.with_borrow(|it| unsafe {
        let (side, into) = (it.side(socket), *message.msg_iov);
        let buffer = slice::from_raw_parts_mut(into.iov_base.cast(), into.iov_len);
        let Some(len) = it.port(side).receive(buffer) else { return -1 };
        message.msg_name.cast::<sockaddr_in>().write(sockaddr_in {
            sin_family: libc::AF_INET as u16,
            sin_port: ADDRESSES[1 - side].port().to_be(),
            sin_addr: in_addr { s_addr: libc::INADDR_LOOPBACK.to_be() },
            sin_zero: [0; 8],
        });
        // It has asked for each datagram's type of service, and complains without it.
        let control = libc::CMSG_FIRSTHDR(message);
        let cmsg_len = libc::CMSG_LEN(1) as usize;
        control.write_unaligned(libc::cmsghdr {
            cmsg_len,
            cmsg_level: libc::IPPROTO_IP,
            cmsg_type: libc::IP_TOS,
        });
        libc::CMSG_DATA(control).write(0);
        message.msg_controllen = cmsg_len;
        len as isize
    })
}
