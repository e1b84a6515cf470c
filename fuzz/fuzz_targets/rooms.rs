//! Sessions whose rendezvous lies, and whose members lie about addresses, at any moment of a room's life.

#![no_main]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::SocketAddr;

use arbitrary::{Arbitrary, Unstructured};
use libfuzzer_sys::fuzz_target;
use mesh_fuzz::{Datagram, Edit, Frame, Peer, Stage};
use mesh_proto::*;

const CODES: [&str; 2] = ["blue otter", "red fox"];
const PEERS: usize = 3;

#[derive(Arbitrary, Debug)]
enum Move {
    /// A Tell under the right pass. Its visitor is at the victim's address, with a made-up card.
    Tell {
        to: Peer,
        state: u8,
        cookie: u8,
        observed: Peer,
        relays: bool,
        visitor: Option<(Peer, Vec<u8>)>,
    },
    /// Any bytes after the right pass, as a Tell or a Relay.
    Noise {
        to: Peer,
        relay: bool,
        bytes: Vec<u8>,
    },
    /// A datagram to or from the server is altered on its way.
    Tamper {
        number: u8,
        edits: Vec<Edit>,
    },
    /// A member sends Addresses or Where.
    Frame {
        from: Peer,
        to: Peer,
        about: Peer,
        asks: bool,
        list: Vec<Peer>,
        edits: Vec<Edit>,
    },
    Open(Peer, bool),
    Close(Peer),
    Join(Peer, bool),
    Leave(Peer),
    Offer(Peer, Vec<Peer>),
    Isolate(Peer),
    Wait(u8),
}

struct Scene {
    stage: Stage,
    server: Rendezvous<'static>,
    passes: [[u8; 8]; PEERS],
    /// The start of the room that each last asked about.
    tags: [[u8; 2]; PEERS],
    /// An address that neither a game nor a member has named.
    victim: Address,
}

fn server_address() -> Address {
    SocketAddr::from(([203, 0, 113, 1], 7777)).into()
}

fn encode(address: Address) -> Vec<u8> {
    let Some(SocketAddr::V4(socket)) = address.as_socket() else { unreachable!("all addresses are IPv4") };
    [&[7, 4][..], &socket.ip().octets(), &socket.port().to_be_bytes()].concat()
}

thread_local! {
    static STILLS: Vec<Scene> = Scene::film();
}

impl Scene {
    /// A room opens, and two join: the first over the server's relay.
    fn film() -> Vec<Scene> {
        let mut settings = Settings::new("fuzz", Security::Key(Key::from_bytes([7; 32])));
        settings.limits = Limits::TINY;
        (settings.limits.addresses, settings.rules.join_over_relay) = (4, true);
        let mut serving = RendezvousSettings::DEFAULT;
        (serving.rooms, serving.relay_peers) = (1, 3);
        let (seed, now) = (|byte| Seed::from_bytes([byte; 32]), Instant::ZERO);
        let sessions = (0..PEERS as u8).map(|at| Session::new(&settings, seed(at), now).expect("valid"));
        let mut scene = Scene {
            stage: Stage::new(sessions.collect(), now),
            server: Rendezvous::new(&serving, seed(9), now).expect("valid"),
            passes: [[0; 8]; PEERS],
            tags: [[0; 2]; PEERS],
            victim: Stage::outside(),
        };
        let mut stills = Vec::new();
        for step in 0..32 {
            match step {
                0 => scene.play(Move::Open(Peer(0), false)),
                3 => scene.play(Move::Join(Peer(1), false)),
                18 => scene.play(Move::Join(Peer(2), false)),
                _ => {}
            }
            scene.play(Move::Wait(2));
            stills.push(scene.fork(scene.victim));
        }
        assert!(scene.stage.session(Peer(2)).members().count() == PEERS && scene.server.stats().relayed > 0);
        stills
    }

    fn fork(&self, victim: Address) -> Scene {
        Scene {
            stage: self.stage.fork(),
            server: self.server.fork(),
            passes: self.passes,
            tags: self.tags,
            victim,
        }
    }

    fn beat(&mut self) {
        let (stage, mut packet) = (&mut self.stage, [0; 1200]);
        let addresses = [0, 1, 2].map(|at| stage.address(Peer(at)));
        stage.wire.retain(|it| ![it.from, it.to].iter().all(|end| addresses[..2].contains(end)));
        let asked: Vec<Datagram> = stage.wire.extract_if(.., |it| it.to == server_address()).collect();
        stage.beat();
        for Datagram { from, bytes, .. } in &asked {
            self.server.handle(stage.now, Input::Datagram { from: *from, bytes });
        }
        for Datagram { from, to, bytes } in &stage.wire {
            assert_ne!(*to, self.victim, "it dialled a visitor that lacks the key");
            if let (7, Some(at)) = (bytes[0], addresses.iter().position(|it| it == from)) {
                self.passes[at].copy_from_slice(&bytes[2..10]);
                self.tags[at].copy_from_slice(&bytes[18..20]);
            }
        }
        while let Command::Transmit { to, len } = self.server.poll_command(stage.now, &mut packet) {
            stage.wire.push(Datagram { from: server_address(), to, bytes: packet[..len].to_vec() });
        }
    }

    fn tell(&mut self, to: Peer, kind: u8, rest: &[u8]) {
        let bytes = [&[kind][..], &self.passes[usize::from(to.0) % PEERS], rest].concat();
        self.stage.deliver(&Datagram { from: server_address(), to: self.stage.address(to), bytes });
    }

    fn play(&mut self, next: Move) {
        let stage = &mut self.stage;
        match next {
            Move::Tell { to, state, cookie, observed, relays, visitor } => {
                let tag = self.tags[usize::from(to.0) % PEERS];
                let mut rest =
                    [&[state % 8][..], &[cookie; 8], &tag, &encode(stage.address(observed))].concat();
                rest.extend([u8::from(relays), u8::from(visitor.is_some())]);
                if let Some((peer, mut card)) = visitor {
                    card.truncate(127);
                    let id = stage.session(peer).id().to_bytes();
                    rest.extend([&id[..], &encode(self.victim), &[card.len() as u8], &card].concat());
                }
                self.tell(to, 8, &rest);
            }
            Move::Noise { to, relay, bytes } => self.tell(to, 8 + u8::from(relay), &bytes),
            Move::Tamper { number, edits } => {
                let served = stage.wire.iter_mut().filter(|it| [it.from, it.to].contains(&server_address()));
                served
                    .take(1 + usize::from(number % 4))
                    .last()
                    .into_iter()
                    .for_each(|it| Edit::apply(&edits, &mut it.bytes));
            }
            Move::Frame { from, to, about, asks, list, edits } => {
                let mut body = stage.session(about).id().to_bytes().to_vec();
                body.extend(list.iter().take(8).flat_map(|&peer| encode(stage.address(peer))));
                Edit::apply(&edits, &mut body);
                let (mut frames, peer, source) = (Vec::new(), stage.session(to).id(), stage.address(from));
                Frame { kind: 6 + u8::from(asks), body }.write(&mut frames);
                if let Some((to, bytes)) = stage.session(from).forge(peer, &frames) {
                    stage.deliver(&Datagram { from: source, to, bytes: bytes.to_vec() });
                }
            }
            Move::Open(peer, code) => {
                let session = stage.session(peer);
                let _ = (session.found(), session.open_room(server_address(), CODES[usize::from(code)]));
            }
            Move::Close(peer) => _ = stage.session(peer).close_room(),
            Move::Join(peer, code) => {
                _ = stage.session(peer).join_room(server_address(), CODES[usize::from(code)], &[])
            }
            Move::Leave(peer) => stage.session(peer).leave(),
            Move::Offer(peer, list) => {
                let list: Vec<Address> = list.into_iter().map(|it| stage.address(it)).collect();
                let _ = stage.session(peer).offer_addresses(&list);
            }
            Move::Isolate(peer) => stage.toggle_isolation(peer),
            Move::Wait(beats) => (0..=if beats > 250 { 60 } else { beats % 8 }).for_each(|_| self.beat()),
        }
    }
}

fuzz_target!(init: STILLS.with(|_| ()), |bytes: &[u8]| {
    let Ok((moment, moves)) = <(u8, Vec<Move>)>::arbitrary_take_rest(Unstructured::new(bytes)) else { return };
    // The fuzzer sees what is compared. An address that changes with the input is one that it cannot name.
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    let [a, b, c, high, low, ..] = hasher.finish().to_le_bytes();
    let victim = SocketAddr::from(([198, a, b, c], u16::from_be_bytes([high, low]))).into();
    let mut scene = STILLS.with(|stills| stills[usize::from(moment) % stills.len()].fork(victim));
    moves.into_iter().take(16).chain([Move::Wait(5)]).for_each(|next| scene.play(next));
    scene.stage.finish();
});
