//! renet sealed by renetcode, set up as bevy_replicon_renet sets it up, but over a [`Link`].

use std::time::Duration;

use bevy::prelude::{Entity, World};
use bevy_replicon::prelude::{Channel, ClientMessages, RepliconChannels, ServerMessages};
use renet::{ChannelConfig, ConnectionConfig, RenetClient, RenetServer, SendType};
use renetcode::{
    ClientAuthentication, ConnectToken, NetcodeClient, NetcodeServer, ServerAuthentication, ServerConfig,
    ServerResult,
};

use crate::link::{ADDRESSES, FRAME, Link, OWNER, VIEWER};

const PROTOCOL: u64 = 1;
const CLIENT: u64 = 1;
const KEY: [u8; 32] = [7; 32];
/// Just over a round trip. The default of 300 ms would hold back every spawn behind a lost one for longer.
const RESEND: Duration = Duration::from_millis(120);

fn config(channels: &RepliconChannels) -> ConnectionConfig {
    let configs = |channels: &[Channel]| {
        let config = |(channel_id, channel): (u8, &Channel)| ChannelConfig {
            channel_id,
            max_memory_usage_bytes: 5 << 20,
            send_type: match channel {
                Channel::Unreliable => SendType::Unreliable,
                Channel::Unordered => SendType::ReliableUnordered { resend_time: RESEND },
                Channel::Ordered => SendType::ReliableOrdered { resend_time: RESEND },
            },
        };
        (0..).zip(channels).map(config).collect()
    };
    ConnectionConfig {
        server_channels_config: configs(channels.server_channels()),
        client_channels_config: configs(channels.client_channels()),
        ..ConnectionConfig::default()
    }
}

pub struct Server {
    renet: RenetServer,
    netcode: NetcodeServer,
    /// The viewer, in the server's world.
    client: Entity,
}

impl Server {
    pub fn new(channels: &RepliconChannels, client: Entity) -> Server {
        let netcode = NetcodeServer::new(ServerConfig {
            current_time: Duration::ZERO,
            max_clients: 1,
            protocol_id: PROTOCOL,
            public_addresses: vec![ADDRESSES[OWNER]],
            authentication: ServerAuthentication::Secure { private_key: KEY },
        });
        let mut renet = RenetServer::new(config(channels));
        renet.add_connection(CLIENT);
        Server { renet, netcode, client }
    }

    fn act(renet: &mut RenetServer, link: &mut Link, result: ServerResult<'_, '_>) {
        match result {
            ServerResult::Payload { payload, .. } => {
                renet.process_packet_from(payload, CLIENT).expect("the client is known");
            }
            ServerResult::PacketToSend { payload, .. } | ServerResult::ClientConnected { payload, .. } => {
                link.send(OWNER, payload);
            }
            ServerResult::ClientDisconnected { .. } => panic!("the viewer was disconnected"),
            ServerResult::None => {}
        }
    }

    pub fn receive(&mut self, link: &mut Link, world: &mut World) {
        self.renet.update(FRAME);
        self.netcode.update(FRAME);
        while let Some(mut datagram) = link.receive(OWNER) {
            Self::act(&mut self.renet, link, self.netcode.process_packet(ADDRESSES[VIEWER], &mut datagram));
        }
        Self::act(&mut self.renet, link, self.netcode.update_client(CLIENT));
        for channel in 0..world.resource::<RepliconChannels>().client_channels().len() as u8 {
            while let Some(message) = self.renet.receive_message(CLIENT, channel) {
                world.resource_mut::<ServerMessages>().insert_received(self.client, channel, message);
            }
        }
    }

    pub fn send(&mut self, link: &mut Link, world: &mut World) {
        for (_, channel, message) in world.resource_mut::<ServerMessages>().drain_sent() {
            self.renet.send_message(CLIENT, channel as u8, message);
        }
        if self.netcode.is_client_connected(CLIENT) {
            for packet in self.renet.get_packets_to_send(CLIENT).expect("the client is known") {
                link.send(OWNER, self.netcode.generate_payload_packet(CLIENT, &packet).expect("it fits").1);
            }
        }
    }
}

pub struct Client {
    renet: RenetClient,
    netcode: NetcodeClient,
}

impl Client {
    pub fn new(channels: &RepliconChannels) -> Client {
        let (now, server) = (Duration::ZERO, vec![ADDRESSES[OWNER]]);
        let connect_token =
            ConnectToken::generate(now, PROTOCOL, 300, CLIENT, 15, server, None, &KEY).expect("one address");
        let netcode = NetcodeClient::new(now, ClientAuthentication::Secure { connect_token });
        let mut renet = RenetClient::new(config(channels));
        renet.set_connected();
        Client { renet, netcode: netcode.expect("a good token") }
    }

    pub fn receive(&mut self, link: &mut Link, world: &mut World) {
        self.renet.update(FRAME);
        while let Some(mut datagram) = link.receive(VIEWER) {
            if let Some(packet) = self.netcode.process_packet(&mut datagram) {
                self.renet.process_packet(packet);
            }
        }
        if let Some((datagram, _)) = self.netcode.update(FRAME) {
            link.send(VIEWER, datagram);
        }
        for channel in 0..world.resource::<RepliconChannels>().server_channels().len() as u8 {
            while let Some(message) = self.renet.receive_message(channel) {
                world.resource_mut::<ClientMessages>().insert_received(channel, message);
            }
        }
    }

    pub fn send(&mut self, link: &mut Link, world: &mut World) {
        for (channel, message) in world.resource_mut::<ClientMessages>().drain_sent() {
            self.renet.send_message(channel as u8, message);
        }
        if self.netcode.is_connected() {
            for packet in self.renet.get_packets_to_send() {
                link.send(VIEWER, self.netcode.generate_payload_packet(&packet).expect("it fits").1);
            }
        }
    }
}
