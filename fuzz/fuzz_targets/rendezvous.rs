//! Any datagram into a rendezvous, from addresses that hear its answers and from forged ones.

#![no_main]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use arbitrary::{Arbitrary, Unstructured};
use libfuzzer_sys::fuzz_target;
use mesh_fuzz::Edit;
use mesh_proto::{Command, Input, Instant, Machine, Rendezvous, RendezvousSettings, Seed};

#[path = "../../tests/src/asker.rs"]
mod asker;

use asker::{Asker, Purpose, State, exchange};

/// The first peers hear what is sent to them. The others are victims, whose addresses are forged.
const HEARING: usize = 4;
const PEERS: usize = 6;
/// The room of a host that the fuzzer does not play, and whose token it lacks.
const LIVE_ROOM: u64 = 0;

#[derive(Arbitrary, Debug)]
enum Content {
    Noise(Vec<u8>),
    Ask {
        room: u8,
        purpose: u8,
        token: bool,
        card: u8,
    },
    /// A request for a page of the list, or for a match.
    Query {
        wants_list: bool,
        label: Vec<u8>,
    },
    Relay {
        to: u8,
        len: u16,
    },
    /// What the live room's host last sent.
    Replay {
        own_cookie: bool,
    },
}

#[derive(Arbitrary, Debug)]
enum Move {
    /// A datagram from one peer's address, perhaps under another's id and pass.
    Send {
        from: u8,
        posing_as: Option<u8>,
        content: Content,
        edits: Vec<Edit>,
        times: u8,
    },
    Poll,
    Wait(u16),
}

struct Run {
    server: Rendezvous<'static>,
    now: Instant,
    /// The last is the live room's host.
    peers: [Asker; PEERS + 1],
    token: [u8; 16],
    /// Bytes from each address, less bytes to it.
    credit: [usize; PEERS],
}

impl Run {
    fn write(&self, from: usize, posing_as: Option<u8>, content: Content) -> Vec<u8> {
        let peer = |number: u8| self.peers[usize::from(number) % self.peers.len()];
        let (own, host) = (self.peers[from], self.peers[PEERS]);
        let asker = Asker { cookie: own.cookie, ..posing_as.map_or(own, peer) };
        match content {
            Content::Noise(bytes) => bytes,
            Content::Ask { room, purpose, token, card } => {
                use Purpose::*;
                let token = [token.into(); 16];
                let purposes = [Stay, Knock, Register(token), Hold(token), Keep(token), Release(token)];
                asker.write((room % 5).into(), purposes[usize::from(purpose % 6)], card % 112)
            }
            Content::Query { wants_list, label } => {
                asker.query([1; 8], wants_list, &label[..label.len().min(127)])
            }
            Content::Relay { to, len } => asker.envelope(&peer(to), &vec![0x80; usize::from(len % 1200)]),
            Content::Replay { own_cookie } => {
                let mut ask = host.write(LIVE_ROOM, Purpose::Hold(self.token), 8);
                ask[10..18].copy_from_slice(if own_cookie { &own.cookie } else { &host.cookie });
                ask
            }
        }
    }

    fn poll(&mut self) {
        let mut packet = [0; 1200];
        for _ in 0..1000 {
            let (to, len) = match self.server.poll_command(self.now, &mut packet) {
                Command::Transmit { to, len } => (to, len),
                Command::Sleep { until } => return assert!(until > self.now, "the deadline has passed"),
            };
            match self.peers.iter().position(|peer| peer.address == to).expect("an address that has sent") {
                at @ HEARING..PEERS => {
                    self.credit[at] = self.credit[at].checked_sub(len).expect("G9's bound")
                }
                at if packet[0] == 8 => self.peers[at].cookie.copy_from_slice(&packet[10..18]),
                _ => {}
            }
        }
        panic!("the server does not go to sleep");
    }

    /// The live room's host renews it, and must find that it has held it all along.
    fn renew(&mut self) {
        self.poll();
        let host = &mut self.peers[PEERS];
        let told = host.ask(&mut self.server, self.now, LIVE_ROOM, Purpose::Keep(self.token));
        assert_eq!(told, [(host.address, State::Held)], "a live room was taken");
    }
}

fuzz_target!(|bytes: &[u8]| {
    let Ok((relays, moves)) = <(bool, Vec<Move>)>::arbitrary_take_rest(Unstructured::new(bytes)) else {
        return;
    };
    // The fuzzer sees what is compared. Secrets that change with the input keep it from learning them.
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    let secret = hasher.finish().to_le_bytes();
    let mut settings = RendezvousSettings::DEFAULT;
    (settings.rooms, settings.relay_peers, settings.relay_rate) = (3, 4 * u32::from(relays), 4000);
    let (now, seed) = (Instant::ZERO, Seed::from_bytes(std::array::from_fn(|at| secret[at % 8])));
    let mut run = Run {
        server: Rendezvous::new(&settings, seed, now).expect("the settings are in range"),
        now,
        peers: std::array::from_fn(|at| Asker::new(at as u32)),
        token: std::array::from_fn(|at| !secret[at % 8]),
        credit: [0; PEERS],
    };
    run.peers[..HEARING].iter_mut().for_each(|peer| peer.verify(&mut run.server, now));
    run.peers[PEERS].ask(&mut run.server, now, LIVE_ROOM, Purpose::Register(run.token));

    for next in moves.into_iter().take(48) {
        match next {
            Move::Send { from, posing_as, content, edits, times } => {
                let from = usize::from(from) % PEERS;
                let mut bytes = run.write(from, posing_as, content);
                Edit::apply(&edits, &mut bytes);
                let (rooms, relayed) = (run.server.rooms(), run.server.stats().relayed);
                for _ in 0..if times == u8::MAX { 300 } else { 1 } {
                    run.server
                        .handle(run.now, Input::Datagram { from: run.peers[from].address, bytes: &bytes });
                    run.credit[from] += bytes.len();
                }
                assert!(from < HEARING || run.server.rooms() == rooms, "an unverified address left state");
                assert!(
                    (from < HEARING && relays) || run.server.stats().relayed == relayed,
                    "it was relayed"
                );
            }
            Move::Poll => run.poll(),
            Move::Wait(millis) => {
                run.now = run.now + Duration::from_millis(u64::from(millis % 20_000));
                run.renew();
            }
        }
    }
    run.renew();
    assert!(exchange(&mut run.server, run.now, run.peers[0].address, &[]).is_empty());
});
