//! The system's ENet, in C, with room for one peer and driven as its tutorial drives it.
#![allow(unsafe_code)]

mod api;
mod platform;

use std::{mem, ptr, slice};

use api::*;

use crate::pair::{Delivery, Endpoint, Port};

#[derive(Clone, Copy, Default)]
pub struct Tuning {
    /// What the link carries, by which ENet sizes its window; 0 if it is not told.
    pub bytes_per_second: u32,
    /// How long a reliable message may go unanswered; 0 for ENet's default of 5 to 30 s.
    pub timeout_millis: u32,
}

struct Enet {
    host: *mut Host,
    /// Null unless it is connected.
    peer: *mut Peer,
    port: Port,
    tuning: Tuning,
}

/// The linked library's, as `major.minor.patch`.
pub fn version() -> String {
    let [_, major, minor, patch] = enet_linked_version().to_be_bytes();
    format!("{major}.{minor}.{patch}")
}

pub fn pair(ports: [Port; 2], tuning: Tuning) -> [Box<dyn Endpoint>; 2] {
    assert!(version().starts_with("1.3."), "the declarations are those of ENet 1.3");
    assert_eq!(enet_initialize(), 0);
    let ends = ports.map(|port| {
        let rate = tuning.bytes_per_second;
        // SAFETY: a host may have no address. It accepts a connection all the same.
        let host = platform::on(&port, || unsafe { enet_host_create(ptr::null(), 1, 1, rate, rate) });
        assert!(!host.is_null(), "ENet refused its settings");
        Enet { host, peer: ptr::null_mut(), port, tuning }
    });
    assert!(platform::is_in_use(), "this libenet is bound to its own sockets");
    // SAFETY: the host is live.
    let peer =
        platform::on(&ends[0].port, || unsafe { enet_host_connect(ends[0].host, &platform::OTHER, 1, 0) });
    assert!(!peer.is_null(), "the one place is free");
    ends.map(|end| Box::new(end) as _)
}

impl Endpoint for Enet {
    fn receive(&mut self, on_message: &mut dyn FnMut(&[u8])) {
        // SAFETY: the host is live, an event of zeros is valid, and a received packet is ours to destroy.
        platform::on(&self.port, || unsafe {
            let mut event: Event = mem::zeroed();
            while enet_host_service(self.host, &mut event, 0) > 0 {
                match event.kind {
                    RECEIVE => {
                        on_message(slice::from_raw_parts((*event.packet).data, (*event.packet).len));
                        enet_packet_destroy(event.packet);
                    }
                    CONNECT => {
                        self.peer = event.peer;
                        let timeout = self.tuning.timeout_millis;
                        enet_peer_timeout(self.peer, 0, timeout, timeout);
                    }
                    DISCONNECT => self.peer = ptr::null_mut(),
                    _ => {}
                }
            }
        });
    }

    fn send(&mut self, delivery: Delivery, message: &[u8]) -> bool {
        let flags = if delivery == Delivery::Reliable { RELIABLE } else { 0 };
        // SAFETY: the peer lives as long as its host. ENet copies the message, and owns a packet that it accepts.
        self.is_connected()
            && unsafe {
                let packet = enet_packet_create(message.as_ptr(), message.len(), flags);
                let is_queued = enet_peer_send(self.peer, 0, packet) == 0;
                if !is_queued {
                    enet_packet_destroy(packet);
                }
                is_queued
            }
    }

    fn flush(&mut self) {
        // SAFETY: the host is live.
        platform::on(&self.port, || unsafe { enet_host_flush(self.host) });
    }

    fn is_connected(&self) -> bool {
        !self.peer.is_null()
    }
}

impl Drop for Enet {
    fn drop(&mut self) {
        // SAFETY: the host is live, and is not used again.
        platform::on(&self.port, || unsafe { enet_host_destroy(self.host) });
    }
}
