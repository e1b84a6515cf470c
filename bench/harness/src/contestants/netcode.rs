//! renet sealed by renetcode, with the calls that `renet_netcode` makes around a socket.

use std::time::Duration;

use renet::ConnectionConfig;
use renetcode::{
    ClientAuthentication, ConnectToken, NetcodeClient, NetcodeServer, ServerAuthentication, ServerConfig,
    ServerResult,
};

use super::renet::{Transport, over};
use crate::pair::{ADDRESSES, Endpoint, Port};

const PROTOCOL: u64 = 1;
const CLIENT: u64 = 1;

struct Client(NetcodeClient, [u8; Port::MTU]);
struct Server(NetcodeServer, [u8; Port::MTU]);

pub fn pair([sender, receiver]: [Port; 2], config: ConnectionConfig) -> [Box<dyn Endpoint>; 2] {
    let (private_key, addresses, now) = ([7; 32], vec![ADDRESSES[1]], Duration::ZERO);
    let connect_token =
        ConnectToken::generate(now, PROTOCOL, 300, CLIENT, 15, addresses.clone(), None, &private_key)
            .expect("there is one address");
    let client =
        NetcodeClient::new(now, ClientAuthentication::Secure { connect_token }).expect("a good token");
    let server = NetcodeServer::new(ServerConfig {
        current_time: now,
        max_clients: 1,
        protocol_id: PROTOCOL,
        public_addresses: addresses,
        authentication: ServerAuthentication::Secure { private_key },
    });
    [
        over(Client(client, [0; Port::MTU]), sender, config.clone()),
        over(Server(server, [0; Port::MTU]), receiver, config),
    ]
}

impl Transport for Client {
    fn receive(&mut self, port: &Port, elapsed: Duration, mut on_packet: impl FnMut(&[u8])) {
        let Client(client, buffer) = self;
        while let Some(len) = port.receive(buffer) {
            if let Some(packet) = client.process_packet(&mut buffer[..len]) {
                on_packet(packet);
            }
        }
        if let Some((datagram, _)) = client.update(elapsed) {
            port.send(datagram);
        }
    }

    fn send(&mut self, port: &Port, packet: &[u8]) {
        port.send(self.0.generate_payload_packet(packet).expect("the client is connected").1);
    }

    fn is_connected(&self) -> bool {
        self.0.is_connected()
    }
}

impl Transport for Server {
    fn receive(&mut self, port: &Port, elapsed: Duration, mut on_packet: impl FnMut(&[u8])) {
        let Server(server, buffer) = self;
        let mut act = |result: ServerResult<'_, '_>| match result {
            ServerResult::Payload { payload, .. } => on_packet(payload),
            ServerResult::PacketToSend { payload, .. }
            | ServerResult::ClientConnected { payload, .. }
            | ServerResult::ClientDisconnected { payload: Some(payload), .. } => port.send(payload),
            ServerResult::None | ServerResult::ClientDisconnected { payload: None, .. } => {}
        };
        server.update(elapsed);
        while let Some(len) = port.receive(buffer) {
            act(server.process_packet(ADDRESSES[0], &mut buffer[..len]));
        }
        act(server.update_client(CLIENT));
    }

    fn send(&mut self, port: &Port, packet: &[u8]) {
        port.send(self.0.generate_payload_packet(CLIENT, packet).expect("the client is connected").1);
    }

    fn is_connected(&self) -> bool {
        self.0.is_client_connected(CLIENT)
    }
}
