//! A few sessions on a wire that the fuzzer controls.
//!
//! The simulator's checker trusts members not to lie, so these targets do without it. What is
//! checked here must hold whatever happens: no panic, no spin, and no event beyond its buffer.

use std::hint::black_box;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use arbitrary::Arbitrary;
use mesh_proto::{Address, Command, Input, Instant, Machine, Session};

/// More datagrams or events than this at one instant is a spin.
const MAX_BURST: usize = 20_000;
const BEAT: Duration = Duration::from_millis(20);

/// One of the sessions on a stage.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Peer(pub u8);

#[derive(Clone, Debug)]
pub struct Datagram {
    pub from: Address,
    pub to: Address,
    pub bytes: Vec<u8>,
}

struct Actor {
    session: Session<'static>,
    payload: Vec<u8>,
    deaf: bool,
    isolated: bool,
}

pub struct Stage {
    actors: Vec<Actor>,
    pub now: Instant,
    /// What has been sent, and arrives at the next beat.
    pub wire: Vec<Datagram>,
    /// Two addresses between which everything is lost.
    pub cut: Option<[Address; 2]>,
}

impl Stage {
    pub fn new(sessions: Vec<Session<'static>>, now: Instant) -> Stage {
        let actor = |session: Session<'static>| {
            let payload = vec![0; Session::event_bytes(session.limits())];
            Actor { session, payload, deaf: false, isolated: false }
        };
        Stage { actors: sessions.into_iter().map(actor).collect(), now, wire: Vec::new(), cut: None }
    }

    pub fn fork(&self) -> Stage {
        let fork = |it: &Actor| Actor { session: it.session.fork(), payload: it.payload.clone(), ..*it };
        Stage { actors: self.actors.iter().map(fork).collect(), wire: self.wire.clone(), ..*self }
    }

    pub fn broadcast() -> Address {
        SocketAddr::from((Ipv4Addr::BROADCAST, 7777)).into()
    }

    /// An address that no peer has.
    pub fn outside() -> Address {
        SocketAddr::from(([192, 0, 2, 1], 7777)).into()
    }

    pub fn peers(&self) -> impl Iterator<Item = Peer> + use<> {
        (0..self.actors.len() as u8).map(Peer)
    }

    fn index(&self, peer: Peer) -> usize {
        usize::from(peer.0) % self.actors.len()
    }

    fn actor(&mut self, peer: Peer) -> &mut Actor {
        let index = self.index(peer);
        &mut self.actors[index]
    }

    pub fn address(&self, peer: Peer) -> Address {
        SocketAddr::from(([10, 0, 0, self.index(peer) as u8], 7777)).into()
    }

    pub fn peer_at(&self, address: Address) -> Option<Peer> {
        self.peers().find(|&peer| self.address(peer) == address)
    }

    pub fn session(&mut self, peer: Peer) -> &mut Session<'static> {
        &mut self.actor(peer).session
    }

    /// Stops a peer's game from reading events, or lets it read again.
    pub fn toggle_reader(&mut self, peer: Peer) {
        self.actor(peer).deaf ^= true;
    }

    /// Loses everything to and from a peer, or ends that.
    pub fn toggle_isolation(&mut self, peer: Peer) {
        self.actor(peer).isolated ^= true;
    }

    pub fn deliver(&mut self, Datagram { from, to, bytes }: &Datagram) {
        if self.cut.is_some_and(|ends| ends.contains(from) && ends.contains(to)) {
            return;
        }
        let now = self.now;
        for peer in self.peers() {
            let address = self.address(peer);
            let addressed = *to == address || (*to == Stage::broadcast() && *from != address);
            if addressed && !self.actor(peer).isolated {
                self.session(peer).handle(now, Input::Datagram { from: *from, bytes });
            }
        }
    }

    pub fn run(&mut self, beats: u8) {
        (0..beats).for_each(|_| self.beat());
    }

    /// A moment passes, the wire is delivered, and every session is driven until it sleeps.
    pub fn beat(&mut self) {
        self.now = self.now + BEAT;
        std::mem::take(&mut self.wire).iter().for_each(|datagram| self.deliver(datagram));
        for peer in self.peers() {
            self.transmit(peer);
            self.actor(peer).read();
        }
    }

    fn transmit(&mut self, peer: Peer) {
        let (from, now, mut packet) = (self.address(peer), self.now, [0; 1200]);
        for _ in 0..MAX_BURST {
            let actor = self.actor(peer);
            match actor.session.poll_command(now, &mut packet) {
                Command::Transmit { to, len } => {
                    assert!(len <= actor.session.datagram_bytes(), "a datagram is too long");
                    if !actor.isolated {
                        self.wire.push(Datagram { from, to, bytes: packet[..len].to_vec() });
                    }
                }
                Command::Sleep { until } => {
                    return assert!(until > now || until == Instant::NEVER, "the deadline has passed");
                }
            }
        }
        panic!("the session does not go to sleep");
    }

    /// Lets what has been done take effect, and then calls the getters, as a game's frame would.
    pub fn finish(mut self) {
        self.run(6);
        for Actor { session, .. } in &self.actors {
            session.members().for_each(|member| _ = black_box((session.peer_stats(member.id), member)));
            session.entities().for_each(|entity| _ = black_box((session.last_update(entity.id), entity)));
            session.transients().for_each(|entity| _ = black_box(entity));
            session.values().for_each(|value| _ = black_box(value));
            black_box((session.host(), session.token_holder(), session.time(), session.time_uncertainty()));
            black_box((session.view_delay(), session.has_majority(), session.ledger_hash()));
        }
    }
}

impl Actor {
    fn read(&mut self) {
        let mut next = || {
            let event = self.session.poll_event(&mut self.payload).expect("any event fits");
            event.map(|event| crate::action::play_along(&mut self.session, &event)).is_some()
        };
        assert!(self.deaf || (0..MAX_BURST).any(|_| !next()), "the events do not end");
    }
}
