//! renet, over any transport. By itself it has no handshake and seals nothing.

use std::time::Duration;

use bytes::Bytes;
use renet::{ConnectionConfig, DefaultChannel, RenetClient, SendType};

use crate::pair::{Delivery, Endpoint, Port};

/// The default settings, which resend after 300 ms, without the channel that no workload uses.
pub fn defaults() -> ConnectionConfig {
    let mut channels = DefaultChannel::config();
    channels.retain(|channel| !matches!(channel.send_type, SendType::ReliableUnordered { .. }));
    ConnectionConfig {
        server_channels_config: channels.clone(),
        client_channels_config: channels,
        ..ConnectionConfig::default()
    }
}

pub fn resending_after(millis: u64) -> ConnectionConfig {
    let mut config = defaults();
    for channel in config.client_channels_config.iter_mut().chain(&mut config.server_channels_config) {
        if let SendType::ReliableOrdered { resend_time } = &mut channel.send_type {
            *resend_time = Duration::from_millis(millis);
        }
    }
    config
}

/// renet has no congestion control, so this tells it what a 1 Mbit/s link carries in a frame.
pub fn paced() -> ConnectionConfig {
    ConnectionConfig { available_bytes_per_tick: 2000, ..defaults() }
}

/// What carries renet's packets.
pub trait Transport {
    /// Lets `elapsed` pass, and yields each packet that has arrived.
    fn receive(&mut self, port: &Port, elapsed: Duration, on_packet: impl FnMut(&[u8]));
    fn send(&mut self, port: &Port, packet: &[u8]);
    fn is_connected(&self) -> bool;
}

struct Bare([u8; Port::MTU]);

impl Transport for Bare {
    fn receive(&mut self, port: &Port, _: Duration, mut on_packet: impl FnMut(&[u8])) {
        while let Some(len) = port.receive(&mut self.0) {
            on_packet(&self.0[..len]);
        }
    }

    fn send(&mut self, port: &Port, packet: &[u8]) {
        port.send(packet);
    }

    fn is_connected(&self) -> bool {
        true
    }
}

/// Both ends are a `RenetClient`, which is also what a `RenetServer` keeps for each of its clients.
struct Renet<T> {
    connection: RenetClient,
    transport: T,
    port: Port,
    last_frame: Duration,
}

pub fn over(transport: impl Transport + 'static, port: Port, config: ConnectionConfig) -> Box<dyn Endpoint> {
    let mut connection = RenetClient::new(config);
    connection.set_connected();
    Box::new(Renet { connection, transport, port, last_frame: Duration::ZERO })
}

pub fn pair(ports: [Port; 2], config: ConnectionConfig) -> [Box<dyn Endpoint>; 2] {
    ports.map(|port| over(Bare([0; Port::MTU]), port, config.clone()))
}

fn channel(delivery: Delivery) -> DefaultChannel {
    match delivery {
        Delivery::Reliable => DefaultChannel::ReliableOrdered,
        Delivery::Unreliable => DefaultChannel::Unreliable,
    }
}

impl<T: Transport> Endpoint for Renet<T> {
    fn receive(&mut self, on_message: &mut dyn FnMut(&[u8])) {
        let elapsed = self.port.now() - self.last_frame;
        self.last_frame += elapsed;
        self.connection.update(elapsed);
        self.transport.receive(&self.port, elapsed, |packet| self.connection.process_packet(packet));
        for delivery in [Delivery::Reliable, Delivery::Unreliable] {
            while let Some(message) = self.connection.receive_message(channel(delivery)) {
                on_message(&message);
            }
        }
    }

    fn send(&mut self, delivery: Delivery, message: &[u8]) -> bool {
        // No workload comes near the channel's 5 MB, beyond which renet disconnects.
        self.connection.send_message(channel(delivery), Bytes::copy_from_slice(message));
        true
    }

    fn flush(&mut self) {
        if self.transport.is_connected() {
            for packet in self.connection.get_packets_to_send() {
                self.transport.send(&self.port, &packet);
            }
        }
    }

    fn is_connected(&self) -> bool {
        self.transport.is_connected() && self.connection.is_connected()
    }
}
