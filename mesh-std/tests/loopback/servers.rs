//! Worlds and room codes.

use mesh_std::world::*;

use super::*;

fn client(id: u64, secret: &Key, server: SocketAddr) -> Peer<WorldClient<'static>> {
    let settings = ClientSettings::new("loopback/1", ClientId(id), Security::Key(ClientId(id).key(secret)));
    let mut client = Peer::bind("127.0.0.1:0", &settings).unwrap();
    client.join(server, b"").unwrap();
    client
}

#[test]
fn closing_either_end_of_a_world_delivers_what_was_queued_and_says_goodbye() {
    let secret = Key::from_bytes([7; 32]);
    let settings = ServerSettings::new("loopback/1", Security::Key(secret.clone()));
    let mut server = Peer::bind("127.0.0.1:0", &settings).unwrap();
    let [mut leaver, mut stayer] = [1, 2].map(|id| client(id, &secret, server.local_addr()));
    let leaver = thread::spawn(move || {
        until(&mut leaver, |event| matches!(event, ClientEvent::Joined { .. }).then_some(()));
        leaver.send(CHAT, &[1; 2000]).unwrap();
        leaver.close().unwrap();
    });
    let stayer = thread::spawn(move || {
        let mut heard = Vec::new();
        until(&mut stayer, |event| match event {
            ClientEvent::Message { bytes, .. } => {
                heard.extend_from_slice(bytes);
                None
            }
            ClientEvent::Left { reason, .. } => Some((reason, heard.clone())),
            _ => None,
        })
    });

    let (start, mut heard, mut left) = (Instant::now(), Vec::new(), None);
    while left.is_none() || server.clients().count() == 0 {
        assert!(start.elapsed() < PATIENCE);
        server.wait(Duration::from_millis(100)).unwrap();
        while let Some((event, server)) = server.next_event() {
            match event {
                ServerEvent::JoinRequested { client, .. } => server.accept(client, b"").unwrap(),
                ServerEvent::Message { bytes, .. } => heard.extend_from_slice(bytes),
                ServerEvent::ClientLeft { client, reason } => left = Some((client, reason)),
                _ => {}
            }
        }
    }
    assert_eq!((left, heard), (Some((ClientId(1), LeaveReason::Left)), vec![1; 2000]));
    leaver.join().unwrap();

    server.send(ClientId(2), CHAT, &[2; 2000]).unwrap();
    server.into_background().unwrap().close().unwrap();
    assert_eq!(stayer.join().unwrap(), (LeaveReason::Closed, vec![2; 2000]));
}

#[test]
fn a_room_is_joined_by_its_code_and_is_free_once_its_session_has_closed() {
    let server = Peer::bind("127.0.0.1:0", &RendezvousSettings::DEFAULT).unwrap().into_background().unwrap();
    let mut host = peer();
    host.found().unwrap();
    host.offer_local_addresses().unwrap();
    host.open_room(server.local_addr(), "Blue Fox's caf\u{e9} 42").unwrap();
    until(&mut host, |event| (event == Event::RoomOpened).then_some(()));
    let host = host.into_background().unwrap();

    let mut guest = peer();
    guest
        .join_room(server.local_addr(), "blue\u{2013}fox\u{2019}s cafe\u{301}\u{ff14}\u{ff12}", b"")
        .unwrap();
    until(&mut guest, |event| matches!(event, Event::Joined { .. }).then_some(()));
    assert_eq!(guest.observed_address(), Some(guest.local_addr().into()));
    guest.close().unwrap();
    eventually(&host, |session| session.members().count() == 1);
    assert_eq!(server.lock().unwrap().rooms(), 1);

    host.close().unwrap();
    // Sooner than the room would expire.
    let start = Instant::now();
    while server.lock().unwrap().rooms() > 0 {
        assert!(start.elapsed() < Duration::from_secs(10));
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn no_router_is_asked_for_a_loopback_address_or_an_absurd_lease() {
    assert_eq!(peer().map_port(Duration::from_secs(600)).unwrap_err().kind(), ErrorKind::Unsupported);
    for lease in [Duration::ZERO, Duration::MAX] {
        assert_eq!(peer().map_port(lease).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn waiting_takes_no_event_so_a_placing_holds_until_the_game_reads_it() {
    let secret = Key::from_bytes([7; 32]);
    let settings = ServerSettings::new("loopback/1", Security::Key(secret.clone()));
    let mut server = Peer::bind("127.0.0.1:0", &settings).unwrap();
    let mut client = client(1, &secret, server.local_addr());
    let (start, mut buffer) = (Instant::now(), [0; 2048]);
    let hero = loop {
        assert!(start.elapsed() < PATIENCE);
        server.wait(Duration::from_millis(5)).unwrap();
        while let Some((ServerEvent::JoinRequested { client, .. }, server)) = server.next_event() {
            server.accept(client, b"").unwrap();
            server.spawn(Some(client), Spawn::new(Motion::at([5.0, 0.0, 0.0]))).unwrap();
        }
        client.wait(Duration::from_millis(5)).unwrap();
        if let Some((ClientEvent::Appeared { entity, .. }, _)) = client.next_event() {
            break entity;
        }
    };

    client.wait(PATIENCE).unwrap();
    client.move_character(Motion::at([0.0; 3])).unwrap();

    assert_eq!(client.pose(hero).unwrap().position[0].round(), 5.0);
    assert_eq!(client.poll_event(&mut buffer), Ok(Some(ClientEvent::Placed { entity: hero })));
}
