//! A client of a rendezvous that is written from `docs/protocol.md`, and says whatever a test wants.

use std::net::SocketAddr;

use hkdf::Hkdf;
use mesh_proto::{Address, Command, Input, Instant, Machine, Rendezvous};
use sha2::Sha256;

/// What a Tell says of a room, in the order of the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum State {
    Retry,
    WrongVersion,
    Unknown,
    Taken,
    Full,
    Open,
    Held,
    Knocked,
}

impl State {
    /// What a datagram says, which must be a Tell.
    pub fn of(tell: &[u8]) -> State {
        use State::*;
        assert_eq!(tell[0], 8, "not a Tell");
        [Retry, WrongVersion, Unknown, Taken, Full, Open, Held, Knocked][usize::from(tell[9])]
    }
}

/// What an Ask is for. Those that need a room's token name it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Purpose {
    Stay,
    Knock,
    /// A Hold that carries the token itself.
    Register([u8; 16]),
    /// A Hold that displaces, and one that does not.
    Hold([u8; 16]),
    Keep([u8; 16]),
    Release([u8; 16]),
}

/// Hands a server one datagram, and returns all that it then sends.
pub fn exchange(
    server: &mut Rendezvous<'_>,
    now: Instant,
    from: Address,
    bytes: &[u8],
) -> Vec<(Address, Vec<u8>)> {
    server.handle(now, Input::Datagram { from, bytes });
    let (mut packet, mut sent) = ([0; 1200], Vec::new());
    while let Command::Transmit { to, len } = server.poll_command(now, &mut packet) {
        sent.push((to, packet[..len].to_vec()));
    }
    sent
}

/// One peer.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Asker {
    pub address: Address,
    pub id: [u8; 8],
    pub pass: [u8; 8],
    pub cookie: [u8; 8],
}

impl Asker {
    /// A peer with a /64, id and pass of its own, that has no cookie yet.
    pub fn new(number: u32) -> Asker {
        let address =
            SocketAddr::from((std::net::Ipv6Addr::from(0x2001_0db8 << 96 | u128::from(number) << 64), 7));
        let [id, pass] = [1, 2].map(|kind| (kind << 32 | u64::from(number)).to_le_bytes());
        Asker { address: address.into(), id, pass, cookie: [0; 8] }
    }

    /// An Ask, with a card of this length.
    pub fn write(&self, room: u64, purpose: Purpose, card: u8) -> Vec<u8> {
        let proof = |token: [u8; 16]| {
            let (mut proof, info) = ([0; 8], [&b"proof"[..], &token, &self.cookie].concat());
            Hkdf::<Sha256>::new(Some(b"mesh"), &[0; 32]).expand(&info, &mut proof).unwrap();
            proof
        };
        let purpose = match purpose {
            Purpose::Stay => vec![0],
            Purpose::Knock => vec![1],
            Purpose::Register(token) => [&[2][..], &proof(token), &[1, 1], &token].concat(),
            Purpose::Hold(token) => [&[2][..], &proof(token), &[1, 0]].concat(),
            Purpose::Keep(token) => [&[2][..], &proof(token), &[0, 0]].concat(),
            Purpose::Release(token) => [&[3][..], &proof(token)].concat(),
        };
        let (room, card) = (room.to_le_bytes(), [vec![card], vec![0xca; card.into()]].concat());
        [&[7, 1][..], &self.pass, &self.cookie, &room, &self.id, &purpose, &card].concat()
    }

    /// A Query of the application whose name hashes to `application`: for the first page of the list, or else for one of
    /// four seats. `label` is a code and tags, one to a line.
    pub fn query(&self, application: [u8; 8], wants_list: bool, label: &[u8]) -> Vec<u8> {
        let want: &[u8] = if wants_list { &[0, 0, 0xfc, 3] } else { &[1, 0, 0, 0, 0, 0, 0, 0, 0] };
        let mut key = [0; 4];
        Hkdf::<Sha256>::new(Some(b"mesh"), &[7; 32])
            .expand(&[&b"audience"[..], &application].concat(), &mut key)
            .unwrap();
        let notice = [&[1, 1, 4, 0, label.len() as u8], label].concat();
        [&[12, 1][..], &self.pass, &self.cookie, &application, &key, want, &notice].concat()
    }

    /// A Relay datagram for another peer.
    pub fn envelope(&self, to: &Asker, inner: &[u8]) -> Vec<u8> {
        [&[9][..], &self.pass, &self.id, &to.id, inner].concat()
    }

    /// Fetches a cookie, which leaves nothing behind on the server.
    pub fn verify(&mut self, server: &mut Rendezvous<'_>, now: Instant) {
        self.cookie = [0; 8];
        let sent = exchange(server, now, self.address, &self.write(0, Purpose::Stay, 8));
        self.cookie = sent[0].1[10..18].try_into().unwrap();
    }

    /// Asks under a fresh cookie, and returns what is said, and to whom.
    pub fn ask(
        &mut self,
        server: &mut Rendezvous<'_>,
        now: Instant,
        room: u64,
        purpose: Purpose,
    ) -> Vec<(Address, State)> {
        self.verify(server, now);
        let sent = exchange(server, now, self.address, &self.write(room, purpose, 8));
        sent.iter().map(|(to, tell)| (*to, State::of(tell))).collect()
    }
}
