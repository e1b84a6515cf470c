//! A session's life, chosen to reach the core's deepest paths: handshakes, snapshots, relaying,
//! an election and a merge.

use core::mem::MaybeUninit;
use core::time::Duration;

use mesh_proto::{Channel, Key, Limits, Motion, Pacing, Security, Session, Settings, Spawn, To, Viewing};

use crate::network::{BROADCAST, Digest, Memory, Network, PEERS, address};

pub fn play() -> Digest {
    let (mut memory, mut digest): (Memory, _) = ([[MaybeUninit::uninit(); _]; _], Digest::EMPTY);

    let mut settings = Settings::new("story/1", Security::Key(Key::from_bytes([9; 32])));
    settings.timing.drop_after = Duration::from_secs(2);
    settings.limits = Limits::SMALL;
    settings.rules.pacing = Pacing::Token;
    live(&mut Network::new(&mut memory, &settings, &mut digest));

    settings.limits = Limits::TINY;
    settings.limits.history = 4;
    settings.rules.pacing = Pacing::Free;
    settings.viewing = Viewing::Interpolate { margin: Duration::from_millis(20) };
    live(&mut Network::new(&mut memory, &settings, &mut digest));
    digest
}

fn all_have(peers: &[Session<'_>], members: usize) -> bool {
    peers.iter().all(|peer| peer.members().count() == members && peer.host() == peers[0].host())
}

fn live(network: &mut Network<'_>) {
    assemble(network);
    drive_about(network);

    network.connects = |low, high| (low, high) != (1, 2);
    let is_relayed =
        |it: &Network<'_>| it.peers[1].peer_stats(it.peers[2].id()).is_some_and(|path| path.relayed);
    network.run_until("a broken path is relayed", is_relayed);
    talk(network);

    network.connects = |low, _| low != 0;
    network
        .run_until("the host is replaced", |it| all_have(&it.peers[1..], 3) && all_have(&it.peers[..1], 1));

    network.connects = |_, _| true;
    network.run_until("the branches merge", |it| all_have(&it.peers, PEERS));
    talk(network);

    network.call(1, Session::leave);
    network.run_until("a member leaves", |it| it.peers[1].is_idle() && all_have(&it.peers[2..], 3));
}

fn assemble(network: &mut Network<'_>) {
    network.call(0, Session::found).unwrap();
    network.call(0, |session| session.set("track", b"oval")).unwrap();
    network.call(0, |session| session.gather("pits", BROADCAST)).unwrap();
    network.call(1, |session| session.join(address(0), b"")).unwrap();
    network.run_until("a peer joins", |it| all_have(&it.peers[..2], 2));

    network.call(2, |session| session.join(address(1), b"")).unwrap();
    network.call(3, |session| session.gather("pits", BROADCAST)).unwrap();
    network.run_until("all are in", |it| all_have(&it.peers, PEERS));
    assert_eq!(network.peers[3].get("track"), Some(&b"oval"[..]));

    for peer in 0..PEERS {
        network.call(peer, |session| session.set_ready(1, true)).unwrap();
    }
    network.run_until("all are ready", |it| it.peers.iter().all(|peer| peer.all_ready_at(1).is_some()));
}

fn drive_about(network: &mut Network<'_>) {
    let spawn = Spawn::new(Motion::at([0.0; 3]));
    let karts: [_; PEERS] = core::array::from_fn(|peer| network.call(peer, |it| it.spawn(spawn)).unwrap());
    for frame in 0..100_u8 {
        for (peer, kart) in karts.into_iter().enumerate() {
            let time = f32::from(frame) / 50.0;
            let motion = Motion::at([time * time, time * peer as f32, 0.3]).heading(time * 1.7);
            network.call(peer, |session| session.move_entity(kart, motion)).unwrap();
        }
        network.step();
    }
    assert!(network.peers[0].pose(karts[3]).is_some_and(|pose| pose.position[0] > 1.0));

    network.call(2, |session| session.claim(karts[3])).unwrap();
    let thief = network.peers[2].id();
    network.run_until("a kart changes hands", |it| {
        it.peers[0].entity(karts[3]).is_some_and(|e| e.owner == thief)
    });
}

fn talk(network: &mut Network<'_>) {
    let expected = network.messages + PEERS * (PEERS - 1);
    for peer in 0..PEERS {
        network.call(peer, |session| session.send(To::All, Channel::Reliable(0), &[peer as u8; 80])).unwrap();
    }
    network.run_until("everyone hears everyone", |it| it.messages == expected);
}
