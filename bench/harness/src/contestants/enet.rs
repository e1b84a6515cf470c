//! rusty_enet, with room for one peer: it walks its whole table of peers in every call.

use std::convert::Infallible;

use rusty_enet::{Event, Host, HostSettings, MTU_MAX, Packet, PacketReceived, PeerID, Socket};

use crate::pair::{Delivery, Endpoint, Port};

impl Socket for Port {
    type Address = ();
    type Error = Infallible;

    fn send(&mut self, (): (), datagram: &[u8]) -> Result<usize, Infallible> {
        Port::send(self, datagram);
        Ok(datagram.len())
    }

    fn receive(&mut self, buffer: &mut [u8; MTU_MAX]) -> Result<Option<((), PacketReceived)>, Infallible> {
        Ok(Port::receive(self, buffer).map(|len| ((), PacketReceived::Complete(len))))
    }
}

const PEER: PeerID = PeerID(0);

/// `bytes_per_second` tells it what the link carries, by which it sizes its window.
pub fn pair(ports: [Port; 2], seed: u64, bytes_per_second: Option<u32>) -> [Box<dyn Endpoint>; 2] {
    let mut hosts = ports.map(|port| {
        let clock = port.clone();
        let settings = HostSettings {
            peer_limit: 1,
            channel_limit: 1,
            incoming_bandwidth_limit: bytes_per_second,
            outgoing_bandwidth_limit: bytes_per_second,
            time: Box::new(move || clock.now()),
            seed: Some(seed as u32),
            ..HostSettings::default()
        };
        Host::new(port, settings).unwrap_or_else(|_| panic!("enet refused its settings"))
    });
    hosts[0].connect((), 1, 0).expect("the one place is free");
    hosts.map(|host| Box::new(host) as _)
}

impl Endpoint for Host<Port> {
    fn receive(&mut self, on_message: &mut dyn FnMut(&[u8])) {
        while let Ok(Some(event)) = self.service() {
            if let Event::Receive { packet, .. } = event {
                on_message(packet.data());
            }
        }
    }

    fn send(&mut self, delivery: Delivery, message: &[u8]) -> bool {
        let packet = match delivery {
            Delivery::Reliable => Packet::reliable(message),
            Delivery::Unreliable => Packet::unreliable(message),
        };
        self.peer_mut(PEER).send(0, &packet).is_ok()
    }

    fn flush(&mut self) {
        Host::flush(self);
    }

    fn is_connected(&self) -> bool {
        self.peer(PEER).connected()
    }
}
