//! Real sessions with fixed seeds, a millisecond apart, and a tape of all that they send.

use std::ops::{Index, IndexMut};

use mesh_proto::{Address, Command, Input, Instant, Machine, Seed, Session, Settings};

/// One datagram: when it left, and between which peers.
#[derive(Clone, Debug, PartialEq)]
pub struct Sent {
    pub millis: u64,
    pub from: usize,
    /// `None` for a broadcast.
    pub to: Option<usize>,
    pub bytes: Vec<u8>,
}

struct Peer {
    session: Session<'static>,
    events: Vec<String>,
    frozen: bool,
}

#[derive(Default)]
pub struct Stage {
    millis: u64,
    peers: Vec<Peer>,
    pub tape: Vec<Sent>,
    /// If set, peers receive this in place of what the others send.
    playback: Option<Vec<Sent>>,
    /// Pairs between which nothing arrives, either way.
    pub cuts: Vec<[usize; 2]>,
    /// The next datagram to this peer that is longer than this is lost.
    pub lose: Option<(usize, usize)>,
    /// Every datagram that is longer than this is lost.
    pub longest: Option<usize>,
}

/// Peers have addresses of each kind in turn. They are only names: no socket is opened.
pub fn address(peer: usize) -> Address {
    let socket = |text: String| text.parse::<std::net::SocketAddr>().unwrap().into();
    match peer % 3 {
        0 => socket(format!("192.0.2.{}:7000", peer + 1)),
        1 => socket(format!("[2001:db8::{}]:7000", peer + 1)),
        _ => Address::opaque(&[0xad, peer as u8]).unwrap(),
    }
}

pub fn broadcast() -> Address {
    Address::opaque(&[0xff]).unwrap()
}

impl Stage {
    pub fn playing(tape: Vec<Sent>) -> Stage {
        Stage { playback: Some(tape), ..Stage::default() }
    }

    /// Adds an idle peer, whose seed is its number plus one in every byte.
    pub fn add(&mut self, settings: &Settings) -> usize {
        let seed = Seed::from_bytes([self.peers.len() as u8 + 1; 32]);
        let session = Session::new(settings, seed, Instant::from_millis(self.millis)).unwrap();
        self.peers.push(Peer { session, events: Vec::new(), frozen: false });
        self.peers.len() - 1
    }

    pub fn freeze(&mut self, peer: usize, frozen: bool) {
        self.peers[peer].frozen = frozen;
    }

    /// Whether a peer's game has had an event whose debug form contains `text`.
    pub fn heard(&self, peer: usize, text: &str) -> bool {
        self.peers[peer].events.iter().any(|event| event.contains(text))
    }

    pub fn run(&mut self, millis: u64) {
        (0..millis).for_each(|_| self.step());
    }

    #[track_caller]
    pub fn run_until(&mut self, done: impl Fn(&Stage) -> bool) {
        let give_up_at = self.millis + 30_000;
        while !done(self) {
            assert!(self.millis < give_up_at, "the story is stuck");
            self.step();
        }
    }

    fn step(&mut self) {
        let tape = self.playback.as_ref().unwrap_or(&self.tape);
        let due = &tape[tape.partition_point(|sent| sent.millis < self.millis)..];
        let arriving: Vec<Sent> = due.iter().take_while(|sent| sent.millis == self.millis).cloned().collect();
        self.millis += 1;
        for peer in 0..self.peers.len() {
            if !self.peers[peer].frozen {
                arriving.iter().for_each(|sent| self.deliver(sent, peer));
                self.drive(peer);
            }
        }
    }

    fn deliver(&mut self, sent: &Sent, peer: usize) {
        let addressed = sent.to.map_or(sent.from != peer, |to| to == peer);
        let cut = self.cuts.iter().any(|pair| pair.contains(&sent.from) && pair.contains(&peer));
        if addressed
            && !cut
            && self.longest.is_none_or(|longest| sent.bytes.len() <= longest)
            && self.lose.take_if(|&mut (to, len)| to == peer && sent.bytes.len() > len).is_none()
        {
            let input = Input::Datagram { from: address(sent.from), bytes: &sent.bytes };
            self.peers[peer].session.handle(Instant::from_millis(self.millis), input);
        }
    }

    fn drive(&mut self, from: usize) {
        let (millis, count, mut buffer) = (self.millis, self.peers.len(), [0; 1200]);
        let Peer { session, events, .. } = &mut self.peers[from];
        while let Command::Transmit { to, len } =
            session.poll_command(Instant::from_millis(millis), &mut buffer)
        {
            let to = (0..count).find(|&peer| address(peer) == to);
            self.tape.push(Sent { millis, from, to, bytes: buffer[..len].to_vec() });
        }
        while let Some(event) = session.poll_event(&mut buffer).unwrap() {
            events.push(format!("{event:?}"));
        }
    }
}

impl Index<usize> for Stage {
    type Output = Session<'static>;

    fn index(&self, peer: usize) -> &Self::Output {
        &self.peers[peer].session
    }
}

impl IndexMut<usize> for Stage {
    fn index_mut(&mut self, peer: usize) -> &mut Self::Output {
        &mut self.peers[peer].session
    }
}
