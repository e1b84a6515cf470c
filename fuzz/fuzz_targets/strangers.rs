//! Sessions with identities and a public room, at any moment of their handshakes, among outsiders and a server that lies.

#![no_main]

use std::net::SocketAddr;
use std::sync::LazyLock;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use mesh_fuzz::{Datagram, Edit, Peer, Stage};
use mesh_proto::*;

const PEERS: u8 = 3;
const HELLO: u8 = 3;
const REPLY: u8 = 10;
const PROOF: u8 = 11;
const QUERY: u8 = 12;
const PAGE: u8 = 13;

#[derive(Arbitrary, Debug)]
enum Move {
    /// Any bytes as a Hello, Reply or Proof, from a peer's address or an outsider's.
    Noise {
        from: Option<Peer>,
        to: Peer,
        kind: u8,
        bytes: Vec<u8>,
    },
    /// A handshake or a request from another time, perhaps by another route.
    Replay {
        number: u8,
        route: Option<(Option<Peer>, Peer)>,
        edits: Vec<Edit>,
    },
    /// A datagram is altered on its way.
    Tamper {
        number: u8,
        edits: Vec<Edit>,
    },
    /// Any bytes as a Page, under the pass of the peer's last Query.
    Page {
        to: Peer,
        bytes: Vec<u8>,
    },
    Publish {
        peer: Peer,
        code: String,
        tags: Vec<String>,
    },
    List {
        peer: Peer,
        tags: Vec<String>,
        page: u32,
    },
    Match(Peer),
    Join(Peer, Peer),
    Insist(Peer, Option<Peer>),
    Ban(Peer, Peer, Vec<u8>),
    Standing(Peer, Peer, Option<bool>),
    InviteOnly(Peer, bool),
    Leave(Peer),
    Isolate(Peer),
    Wait(u8),
}

struct Scene {
    stage: Stage,
    server: Rendezvous<'static>,
    passes: [[u8; 8]; PEERS as usize],
    /// Every datagram so far that belongs to no link.
    recorded: Vec<Datagram>,
}

fn server_address() -> Address {
    SocketAddr::from(([203, 0, 113, 1], 7777)).into()
}

fn identity(peer: Peer) -> Identity {
    Identity::from_bytes([1 + peer.0 % PEERS; 32])
}

fn public(peer: Peer) -> PublicIdentity {
    static ALL: LazyLock<Vec<PublicIdentity>> =
        LazyLock::new(|| (0..PEERS).map(|at| identity(Peer(at)).public()).collect());
    ALL[usize::from(peer.0 % PEERS)]
}

fn words(tags: &[String]) -> Vec<&str> {
    tags.iter().map(String::as_str).collect()
}

thread_local! {
    static STILLS: [Vec<Scene>; 2] = [Security::Open, Security::Key(Key::from_bytes([7; 32]))].map(Scene::film);
}

impl Scene {
    /// All ask for a match, one after another. Each still has the whole film's datagrams to replay.
    fn film(security: Security) -> Vec<Scene> {
        let mut settings = Settings::new("fuzz", security);
        settings.limits = Limits::SMALL;
        (settings.limits.identities, settings.limits.listing_bytes, settings.limits.log_bytes) =
            (2, 40, 1024);
        let mut serving = RendezvousSettings::DEFAULT;
        (serving.rooms, serving.relay_peers) = (2, 3);
        let (seed, now) = (|byte| Seed::from_bytes([byte; 32]), Instant::ZERO);
        let sessions = (0..PEERS).map(|at| {
            settings.identity = Some(identity(Peer(at)));
            Session::new(&settings, seed(at), now).expect("valid")
        });
        let mut scene = Scene {
            stage: Stage::new(sessions.collect(), now),
            server: Rendezvous::new(&serving, seed(9), now).expect("valid"),
            passes: Default::default(),
            recorded: Vec::new(),
        };
        let mut stills = Vec::new();
        for step in 0..40 * PEERS {
            if step % 40 == 0 {
                scene.play(Move::Match(Peer(step / 40)));
            }
            scene.beat();
            stills.push(scene.fork());
        }
        assert_eq!(scene.stage.session(Peer(2)).members().count(), usize::from(PEERS));
        for kind in [HELLO, REPLY, PROOF, QUERY, PAGE] {
            assert!(scene.recorded.iter().any(|it| it.bytes[0] == kind), "the film has no {kind}");
        }
        stills.iter_mut().for_each(|still| still.recorded.clone_from(&scene.recorded));
        stills
    }

    fn fork(&self) -> Scene {
        Scene {
            stage: self.stage.fork(),
            server: self.server.fork(),
            recorded: self.recorded.clone(),
            ..*self
        }
    }

    fn beat(&mut self) {
        let (stage, mut packet) = (&mut self.stage, [0; 1200]);
        let asked: Vec<Datagram> = stage.wire.extract_if(.., |it| it.to == server_address()).collect();
        stage.beat();
        for Datagram { from, bytes, .. } in &asked {
            self.server.handle(stage.now, Input::Datagram { from: *from, bytes });
        }
        while let Command::Transmit { to, len } = self.server.poll_command(stage.now, &mut packet) {
            stage.wire.push(Datagram { from: server_address(), to, bytes: packet[..len].to_vec() });
        }
        for datagram in stage.wire.iter().filter(|it| it.bytes[0] < 0x40) {
            if let (QUERY, Some(peer)) = (datagram.bytes[0], stage.peer_at(datagram.from)) {
                self.passes[usize::from(peer.0)].copy_from_slice(&datagram.bytes[2..10]);
            }
            self.recorded.push(datagram.clone());
        }
        self.check_identities();
    }

    /// G13: whoever a session takes a peer for, that peer is.
    fn check_identities(&mut self) {
        let truth: Vec<_> = self.stage.peers().map(|it| (self.stage.session(it).id(), public(it))).collect();
        for peer in self.stage.peers() {
            let session = self.stage.session(peer);
            for member in session.members() {
                let known = session.identity_of(member.id).expect("every member has an identity");
                assert!(truth.contains(&(member.id, known)), "a member is taken for another");
            }
        }
    }

    fn deliver(&mut self, from: Option<Peer>, to: Peer, bytes: Vec<u8>) {
        let from = from.map_or(Stage::outside(), |peer| self.stage.address(peer));
        self.stage.deliver(&Datagram { from, to: self.stage.address(to), bytes });
    }

    fn play(&mut self, next: Move) {
        let (stage, server) = (&mut self.stage, server_address());
        match next {
            Move::Noise { from, to, kind, bytes } => {
                self.deliver(
                    from,
                    to,
                    [&[[HELLO, REPLY, PROOF][usize::from(kind % 3)]], &bytes[..]].concat(),
                );
            }
            Move::Replay { number, route, edits } => {
                let mut datagram = self.recorded[usize::from(number) % self.recorded.len()].clone();
                Edit::apply(&edits, &mut datagram.bytes);
                match route {
                    Some((from, to)) => self.deliver(from, to, datagram.bytes),
                    None => stage.wire.push(datagram),
                }
            }
            Move::Tamper { number, edits } => Edit::tamper(&edits, &mut stage.wire, number),
            Move::Page { to, bytes } => {
                let bytes = [&[PAGE][..], &self.passes[usize::from(to.0 % PEERS)], &bytes].concat();
                stage.deliver(&Datagram { from: server, to: stage.address(to), bytes });
            }
            Move::Publish { peer, code, tags } => {
                _ = stage.session(peer).open_public_room(server, &code, &words(&tags));
            }
            Move::List { peer, tags, page } => {
                _ = stage.session(peer).list_rooms(server, &words(&tags), Page::from_bits(page));
            }
            Move::Match(peer) => _ = stage.session(peer).quick_match(server, &["dunes"], &[]),
            Move::Join(peer, to) => {
                let address = stage.address(to);
                _ = stage.session(peer).join(address, &[]);
            }
            Move::Insist(peer, on) => _ = stage.session(peer).insist_on(on.map(public)),
            Move::Ban(peer, whom, reason) => {
                let id = stage.session(whom).id();
                _ = stage.session(peer).ban(id, &reason);
            }
            Move::Standing(peer, whom, is_banned) => {
                let standing = is_banned.map(|it| if it { Standing::Banned } else { Standing::Invited });
                _ = stage.session(peer).set_standing(public(whom), standing);
            }
            Move::InviteOnly(peer, is_on) => _ = stage.session(peer).set_invite_only(is_on),
            Move::Leave(peer) => stage.session(peer).leave(),
            Move::Isolate(peer) => stage.toggle_isolation(peer),
            Move::Wait(beats) => (0..=if beats > 250 { 60 } else { beats % 8 }).for_each(|_| self.beat()),
        }
    }
}

fuzz_target!(init: STILLS.with(|_| ()), |input: (bool, u8, Vec<Move>)| {
    let (has_key, moment, moves) = input;
    let mut scene = STILLS.with(|films| {
        let stills = &films[usize::from(has_key)];
        stills[usize::from(moment) % stills.len()].fork()
    });
    moves.into_iter().take(16).chain([Move::Wait(5)]).for_each(|next| scene.play(next));
    scene.stage.finish();
});
