//! The tape of a world: a server and three clients, a millisecond apart.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use mesh_proto::world::*;
use mesh_proto::{
    Channel, Command, Input, Instant, Key, Limits, Machine, Motion, Security, Seed, Spawn, Tuning,
};
use mesh_sim::world::cluster::Store;

use crate::stage::{Sent, address};
use crate::{Recording, fixture, stories};

const SERVER: usize = 0;

pub static WORLD: LazyLock<Recording> =
    LazyLock::new(|| Recording::new("world", stories::keyed(), play(), |tape, _| tape.to_vec()));

pub static GOODBYE: LazyLock<Recording> =
    LazyLock::new(|| Recording::new("level-2-goodbye", stories::keyed(), visit(), fixture::highlights));

pub static HANDOVER: LazyLock<Recording> =
    LazyLock::new(|| Recording::new("level-2-handover", stories::keyed(), handover(), fixture::highlights));

/// Limits are spelt out, so that presets can change.
fn limits() -> Limits {
    let mut limits = Limits::SMALL;
    (limits.members, limits.entities, limits.groups, limits.channels) = (4, 20, 3, 2);
    (limits.datagram_bytes, limits.message_bytes, limits.profile_bytes, limits.spawn_bytes) =
        (250, 200, 16, 8);
    (limits.pool_bytes, limits.log_bytes, limits.window_bytes) = (1024, 900, 400);
    limits
}

/// Its id is its number times 100, and its seed is its number plus one in every byte.
fn client(peer: usize) -> WorldClient<'static> {
    let id = ClientId(peer as u64 * 100);
    let mut settings =
        ClientSettings::new("golden", id, Security::Key(id.key(&Key::from_bytes(stories::key()))));
    settings.limits = limits();
    WorldClient::new(&settings, Seed::from_bytes([peer as u8 + 1; 32]), Instant::ZERO).unwrap()
}

/// Gives a machine what was sent to it a millisecond ago, and returns what it sends.
fn drive(machine: &mut dyn Machine, peer: usize, millis: u64, tape: &[Sent]) -> Vec<Sent> {
    let (now, mut packet, mut sent) = (Instant::from_millis(millis), [0; 250], Vec::new());
    for it in tape.iter().filter(|it| it.millis + 1 == millis && it.to == Some(peer)) {
        machine.handle(now, Input::Datagram { from: address(it.from), bytes: &it.bytes });
    }
    while let Command::Transmit { to, len } = machine.poll_command(now, &mut packet) {
        let to = (0..4).find(|&peer| address(peer) == to);
        sent.push(Sent { millis, from: peer, to, bytes: packet[..len].to_vec() });
    }
    sent
}

/// A client gets in, and leaves.
fn visit() -> Vec<Sent> {
    let mut settings = ServerSettings::new("golden", stories::keyed());
    (settings.limits, settings.clients) = (limits(), 1);
    let mut server = WorldServer::new(&settings, Seed::from_bytes([1; 32]), Instant::ZERO).unwrap();
    let (mut ann, mut tape) = (client(1), Vec::new());
    for millis in 0..100 {
        match millis {
            0 => ann.join(address(SERVER), b"hi").unwrap(),
            20 => server.accept(ann.id(), b"ok").unwrap(),
            60 => ann.leave(),
            _ => {}
        }
        tape.extend(drive(&mut server, SERVER, millis, &tape));
        while server.poll_event(&mut [0; 250]).unwrap().is_some() {}
        tape.extend(drive(&mut ann, 1, millis, &tape));
    }
    tape
}

/// A client gets in at one of two servers, which is then closed.
fn handover() -> Vec<Sent> {
    let mut settings = ServerSettings::new("golden", stories::keyed());
    (settings.limits, settings.clients, settings.cluster) = (limits(), 1, Some(ClusterSettings::DEFAULT));
    let mut servers = [SERVER, 2].map(|peer| {
        let mut server =
            WorldServer::new(&settings, Seed::from_bytes([peer as u8 + 1; 32]), Instant::ZERO).unwrap();
        server.join_cluster(address(peer), address(peer), Duration::ZERO).unwrap();
        (peer, server)
    });
    let (mut ann, mut tape, mut store) = (client(1), Vec::new(), Store::default());
    for millis in 0..1500 {
        match millis {
            500 => ann.join(address(SERVER), b"hi").unwrap(),
            520 => servers[0].1.accept(ann.id(), b"ok").unwrap(),
            600 => servers[0].1.close(),
            _ => {}
        }
        for (peer, server) in &mut servers {
            tape.extend(drive(server, *peer, millis, &tape));
            while server.poll_event(&mut [0; 250]).unwrap().is_some() {}
            while let Some((ticket, request)) = server.poll_store() {
                server.on_store(ticket, store.apply(Duration::from_millis(millis), request));
            }
        }
        tape.extend(drive(&mut ann, 1, millis, &tape));
    }
    tape
}

/// Ann and Bo get in and Cy does not. They see a cart and each other, move and talk; then Ann is kicked.
fn play() -> Vec<Sent> {
    let mut settings = ServerSettings::new("golden", stories::keyed());
    (settings.limits, settings.clients, settings.mixed_phase) = (limits(), 3, true);
    let mut server = WorldServer::new(&settings, Seed::from_bytes([1; 32]), Instant::ZERO).unwrap();
    let (mut clients, mut tape, mut buffer) = ([1, 2, 3].map(client), Vec::new(), [0; 250]);
    let [ann, bo, cy] = clients.each_ref().map(WorldClient::id);
    let cart = Spawn::new(Motion::at([1.5, -2.25, 3.0])).tuning(Tuning::DEFAULT.priority(9)).data(b"cart");
    let cart = server.spawn(None, cart).unwrap();
    for millis in 0..900 {
        match millis {
            0 => clients.iter_mut().try_for_each(|client| client.join(address(SERVER), b"hi")),
            20 => [ann, bo].into_iter().try_for_each(|id| {
                server.accept(id, b"ok")?;
                server.spawn(Some(id), Spawn::new(Motion::at([0.0; 3]))).map(drop)
            }),
            21 => server.reject(cy, b"no"),
            400 => server.teleport(cart, Motion::at([4.0, 5.0, 0.0])),
            500 => clients[0].teleport(Motion::at([6.0, 7.0, 0.0])),
            600 => server
                .create_group(300)
                .and_then(|()| [ann, bo].into_iter().try_for_each(|id| server.add_to_group(300, id))),
            700 => clients[1].send_to(ann, Channel::Reliable(1), b"psst").and_then(|()| server.despawn(cart)),
            800 => server.kick(ann, b"out"),
            _ => Ok(()),
        }
        .unwrap();
        tape.extend(drive(&mut server, SERVER, millis, &tape));
        while server.poll_event(&mut buffer).unwrap().is_some() {}
        for (peer, client) in (1..).zip(&mut clients) {
            tape.extend(drive(client, peer, millis, &tape));
            while client.poll_event(&mut buffer).unwrap().is_some() {}
        }
    }
    tape
}

#[test]
fn a_client_that_hears_only_the_pinned_server_lives_the_same_story() {
    let (mut ann, mut story, mut buffer) = (client(1), Vec::new(), [0; 250]);
    let tape: Vec<_> = WORLD.pinned.iter().filter(|sent| sent.from == SERVER).cloned().collect();
    ann.join(address(SERVER), b"hi").unwrap();
    for millis in 0..900 {
        drive(&mut ann, 1, millis, &tape);
        while let Some(event) = ann.poll_event(&mut buffer).unwrap() {
            story.extend(format!("{event:?}").split(' ').next().map(String::from));
        }
        if millis == 690 {
            let cart = ann.entities().find(|entity| entity.data == b"cart").unwrap();
            assert_eq!(cart.pose.position.map(f64::round), [4.0, 5.0, 0.0]);
            assert_eq!(ann.group(300).unwrap().collect::<Vec<_>>(), [ClientId(100), ClientId(200)]);
        }
    }
    let (appearances, rest): (Vec<_>, Vec<_>) = story.into_iter().partition(|name| name == "Appeared");
    assert_eq!(appearances.len(), 3);
    assert_eq!(rest, ["Joined", "Placed", "GroupChanged", "Disappeared", "Left"]);
}

#[test]
fn world_frames_that_no_timer_shapes_are_the_pinned_ones() {
    for kind in ["Frame::Enter", "Frame::Status"] {
        let [today, pinned] = [&WORLD.today, &WORLD.pinned].map(|tape| {
            let frames = WORLD.decode(tape).into_iter().filter(|value| value.name() == kind);
            frames.map(|frame| frame.to_string()).collect::<BTreeSet<_>>()
        });
        assert!(!pinned.is_empty(), "the world has no {kind}");
        assert_eq!(today, pinned);
    }
}

#[test]
fn the_page_gives_each_field_of_a_world_the_meaning_that_the_game_gave_it() {
    let text = fixture::render(&WORLD.today, WORLD.secret);
    for expected in [
        // FNV-1a of "golden", inverted.
        "application=<3b26c80171378dd4> suite=1 from=<6400000000000000>",
        "Enter(grant=(contacts=3 views=20 groups=3 channels=2 datagram_bytes=250 message_bytes=200 \
         profile_bytes=16 spawn_bytes=8) mixes=true data=<6869>)",
        "welcome=<6f6b>",
        "Refused(failure=Rejected data=<6e6f>)",
        "Kicked(data=<6f7574>)",
        "epoch=1 owner=none tuning=(model=SecondOrder threshold=0.1 angle_threshold=0.052 precision=0.01 \
         heartbeat_ms=1000 horizon_ms=1500 priority=9) data=<63617274>",
        "epoch=3 owner=200 tuning=none",
        "position=[150, -225, 300]",
        "teleports=2 position=[400, 500, 0]",
        "teleports=2 position=[600, 700, 0]",
        "Move(epoch=2 row=0 ",
        "introduction=(id=<c800000000000000> address=Opaque(handle=<ad02>) key=",
        "Serving(contacts=1)",
        "Status(spared=true groups=[300])",
        "chunk=<70737374>",
    ] {
        assert!(text.contains(expected), "no `{expected}` in\n{text}");
    }
}
