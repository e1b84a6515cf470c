//! A DHCP server that never gives out the same address twice.

use std::net::Ipv4Addr;

use embassy_net::Stack;
use embassy_net::udp::{PacketMetadata, UdpSocket};
use smoltcp::wire::{DHCP_CLIENT_PORT, DHCP_SERVER_PORT, DhcpMessageType, DhcpPacket, DhcpRepr};

pub async fn serve(stack: Stack<'_>) {
    let [mut rx_meta, mut tx_meta] = [[PacketMetadata::EMPTY; 4]; 2];
    let [mut rx, mut tx, mut query, mut answer] = [[0; 2048]; 4];
    let mut socket = UdpSocket::new(stack, &mut rx_meta, &mut rx, &mut tx_meta, &mut tx);
    socket.bind(DHCP_SERVER_PORT).unwrap();

    for fresh in 100.. {
        let (len, _) = socket.recv_from(&mut query).await.unwrap();
        let query = DhcpPacket::new_checked(&query[..len]).unwrap();
        let query = DhcpRepr::parse(&query).unwrap();
        let (message_type, your_ip) = match query.requested_ip {
            None => (DhcpMessageType::Offer, Ipv4Addr::new(10, 0, 0, fresh)),
            Some(offered) => (DhcpMessageType::Ack, offered),
        };
        let reply = DhcpRepr {
            message_type,
            your_ip,
            server_identifier: stack.config_v4().map(|own| own.address.address()),
            subnet_mask: Some(Ipv4Addr::new(255, 255, 255, 0)),
            lease_duration: Some(3600),
            requested_ip: None,
            ..query
        };
        let answer = &mut answer[..reply.buffer_len()];
        reply.emit(&mut DhcpPacket::new_unchecked(&mut *answer)).unwrap();
        socket.send_to(answer, (Ipv4Addr::BROADCAST, DHCP_CLIENT_PORT)).await.unwrap();
    }
}
