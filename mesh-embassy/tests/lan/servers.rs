//! A board is a world's client, or meets another by a room code.

use std::mem::MaybeUninit;

use mesh_embassy::proto::world::*;
use mesh_embassy::proto::{
    Channel, Event, LeaveReason, Motion, Rendezvous, RendezvousSettings, Security, Seed, Session, Spawn,
};
use mesh_embassy::{Config, Error, Resources, now};

use crate::support::*;

const CHAT: Channel = Channel::Reliable(0);

fn memory(bytes: usize) -> &'static mut [MaybeUninit<u8>] {
    vec![MaybeUninit::uninit(); bytes].leak()
}

#[test]
fn a_board_enters_a_world_moves_talks_and_leaves() {
    let (mut lan, mut settings) = (Lan::wired(), ServerSettings::new("lan-test", Security::Open));
    (settings.clients, settings.limits.datagram_bytes) = (4, 512);
    let mut own = ClientSettings::new("lan-test", ClientId(7), Security::Open);
    own.limits = settings.limits;
    let [first, second] = [1, 2].map(|host| lan.host(ipv4(host)));
    let [one, two] = [1, 2].map(|byte| Seed::from_bytes([byte; 32]));
    let server = WorldServer::new_in(memory(WorldServer::memory(&settings)), &settings, one, now());
    let client = WorldClient::new_in(memory(WorldClient::memory(&own.limits)), &own, two, now());
    let ((server, _), (client, _)) =
        (lan.drive(&first, server.unwrap()), lan.drive(&second, client.unwrap()));

    assert_eq!(client.join(std::net::SocketAddr::from(([10, 9, 9, 9], PORT)), b""), Err(Error::NoGateway));
    client.join(address(1), b"ada").unwrap();
    lan.executor.spawn(async move {
        let buffer = &mut [0; 64];
        assert_eq!(client.next_event(buffer).await, Ok(ClientEvent::Joined { welcome: b"hello" }));
        while !matches!(client.next_event(buffer).await, Ok(ClientEvent::Placed { .. })) {}
        client.with(|client| client.teleport(Motion::at([4.0, 0.0, 0.0]))).unwrap();
        embassy_time::Timer::after(millis(200)).await;
        // More than the queue holds at once.
        for number in 0..100 {
            client.send(CHAT, &[number; 60]).await.unwrap();
        }
        client.leave().await;
        second.nic.set_plugged(false);
    });
    lan.finish(secs(5), async move {
        let next = || server.until(|server| server.poll_event(leak([0; 64])).unwrap());
        assert_eq!(next().await, ServerEvent::JoinRequested { client: own.id, data: b"ada" });
        server.with(|server| server.accept(own.id, b"hello")).unwrap();
        let character = server.with(|server| server.spawn(Some(own.id), Spawn::new(Motion::at([0.0; 3]))));
        server
            .until(|server| (server.entity(character.unwrap())?.pose.position[0] > 3.99).then_some(()))
            .await;
        for number in 0..100 {
            assert_eq!(
                next().await,
                ServerEvent::Message { from: own.id, channel: CHAT, bytes: &[number; 60] }
            );
        }
        assert_eq!(next().await, ServerEvent::ClientLeft { client: own.id, reason: LeaveReason::Left });
    });
}

#[test]
fn boards_meet_by_a_room_code() {
    let (mut lan, mut settings) = (Lan::wired(), RendezvousSettings::DEFAULT);
    settings.rooms = 4;
    let (host, seed) = (lan.host(ipv4(9)), Seed::from_bytes([9; 32]));
    let server = Rendezvous::new_in(memory(Rendezvous::memory(&settings)), &settings, seed, now()).unwrap();
    let resources = leak(Resources::<1200, 8, _>::new());
    let (_, mut runner) = mesh_embassy::new(host.stack, server, Config::new(PORT, 2), resources).unwrap();
    lan.executor.spawn(async move { runner.run().await });

    let [a, b] = [1, 2].map(|host| lan.board(ipv4(host)));
    a.mesh.with(Session::found).unwrap();
    a.mesh.open_room(address(9), "Blue Fox").unwrap();
    lan.expect(secs(1), "the room opens", || a.has_seen(|event| *event == Event::RoomOpened));
    b.mesh.join_room(address(9), "bluefox", b"").unwrap();
    lan.expect_together(secs(2), [&a, &b]);
}
