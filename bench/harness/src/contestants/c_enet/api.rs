//! What the contestant needs of ENet 1.3's `enet/enet.h` and `enet/unix.h`.

use std::ffi::{c_int, c_void};

pub type Host = c_void;
pub type Peer = c_void;

pub const RELIABLE: u32 = 1;

pub const CONNECT: c_int = 1;
pub const DISCONNECT: c_int = 2;
pub const RECEIVE: c_int = 3;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Address {
    pub host: u32,
    pub port: u16,
}

#[repr(C)]
pub struct Buffer {
    pub data: *mut u8,
    pub len: usize,
}

/// The start of an `ENetPacket`, which only ENet allocates.
#[repr(C)]
pub struct Packet {
    references: usize,
    flags: u32,
    pub data: *const u8,
    pub len: usize,
}

#[repr(C)]
pub struct Event {
    pub kind: c_int,
    pub peer: *mut Peer,
    channel: u8,
    data: u32,
    pub packet: *mut Packet,
}

#[link(name = "enet")]
unsafe extern "C" {
    pub safe fn enet_initialize() -> c_int;
    pub safe fn enet_linked_version() -> u32;
    pub fn enet_host_create(
        at: *const Address,
        peers: usize,
        channels: usize,
        down: u32,
        up: u32,
    ) -> *mut Host;
    pub fn enet_host_destroy(host: *mut Host);
    pub fn enet_host_connect(host: *mut Host, to: *const Address, channels: usize, data: u32) -> *mut Peer;
    pub fn enet_host_service(host: *mut Host, event: *mut Event, wait_millis: u32) -> c_int;
    pub fn enet_host_flush(host: *mut Host);
    pub fn enet_packet_create(data: *const u8, len: usize, flags: u32) -> *mut Packet;
    pub fn enet_packet_destroy(packet: *mut Packet);
    pub fn enet_peer_send(peer: *mut Peer, channel: u8, packet: *mut Packet) -> c_int;
    pub fn enet_peer_timeout(peer: *mut Peer, limit: u32, least_millis: u32, most_millis: u32);
}
