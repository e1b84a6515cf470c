//! One session's life, filmed once, so that each input can start at any moment of it.

use std::collections::BTreeMap;
use std::time::Duration;

use arbitrary::Arbitrary;
use mesh_proto::*;

use crate::{Datagram, Frame, Peer, Stage};

const PEERS: [Peer; 4] = [Peer(0), Peer(1), Peer(2), Peer(3)];
/// A kind of frame from each layer. A story without one has stopped feeding that layer's code.
const LAYERS: [(&str, u8); 8] = [
    ("relay", 0x04),
    ("clock", 0x09),
    ("election", 0x10),
    ("log", 0x14),
    ("snapshot", 0x19),
    ("join", 0x1c),
    ("ring", 0x25),
    ("motion", 0x28),
];

thread_local! {
    static FILMS: [[Film; 2]; 2] = [Pacing::Free, Pacing::Token].map(|pacing| {
        [Security::TrustTransport, Security::Key(Key::from_bytes([7; 32]))].map(|it| Film::shoot(it, pacing))
    });
}

/// A moment of the story.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Scene {
    pub sealed: bool,
    token: bool,
    moment: u16,
}

impl Scene {
    /// Shoots the films now, so that the first input is not taken for a slow one.
    pub fn prepare() {
        FILMS.with(|[[action_game, _], [unsealed_with_token, _]]| {
            assert!([0x2a, 0x2b, 0x60].iter().all(|kind| action_game.frames.contains_key(kind)));
            assert!(action_game.datagrams.iter().any(|it| Frame::alter_bulk(&mut it.bytes.clone(), &[])));
            for (layer, kind) in LAYERS {
                assert!(unsealed_with_token.frames.contains_key(&kind), "the story has no {layer} frame");
            }
        });
    }

    fn film<T>(self, sealed: bool, look: impl FnOnce(&Film, usize) -> T) -> T {
        FILMS.with(|films| {
            let film = &films[usize::from(self.token)][usize::from(sealed)];
            look(film, usize::from(self.moment) % film.stills.len())
        })
    }

    pub fn stage(self) -> Stage {
        self.film(self.sealed, |film, moment| film.stills[moment].fork())
    }

    /// A real datagram from any time in the story.
    pub fn datagram(self, number: u16) -> Datagram {
        self.film(self.sealed, |film, _| film.datagrams[usize::from(number) % film.datagrams.len()].clone())
    }

    /// A real frame with its sender and receiver, counted from the first of its kind that followed
    /// this moment. Frames are read from the unsealed film, whose peers have the same ids.
    pub fn frame(self, kind: u8, later: i8) -> Sent {
        self.film(false, |film, moment| {
            let frames = film.frames.values().nth(usize::from(kind) % film.frames.len()).expect("in range");
            let next = frames.partition_point(|(sent, _)| *sent <= moment);
            frames[next.saturating_add_signed(later.into()).min(frames.len() - 1)].1.clone()
        })
    }
}

/// A frame, with its sender and its receiver.
type Sent = (Frame, [Peer; 2]);

struct Film {
    stage: Stage,
    stills: Vec<Stage>,
    datagrams: Vec<Datagram>,
    /// By kind, each with the number of stills before it.
    frames: BTreeMap<u8, Vec<(usize, Sent)>>,
}

impl Film {
    fn shoot(security: Security, pacing: Pacing) -> Film {
        let mut settings = Settings::new("fuzz", security);
        settings.limits = Limits::TINY;
        (settings.limits.channels, settings.limits.message_bytes, settings.limits.pool_bytes) =
            (2, 400, 2048);
        (settings.limits.history, settings.limits.relay_bytes) = (2, 1024);
        if pacing == Pacing::Free {
            crate::add_capacities(&mut settings.limits);
        }
        (settings.rules.pacing, settings.listed) = (pacing, true);
        settings.timing.drop_after = Duration::from_secs(1);
        let sessions = PEERS.map(|Peer(number)| {
            settings.device = Some(DeviceId::new(&[number]));
            Session::new(&settings, Seed::from_bytes([number; 32]), Instant::ZERO).expect("valid settings")
        });
        let stage = Stage::new(sessions.into(), Instant::ZERO);
        let mut film = Film { stage, stills: Vec::new(), datagrams: Vec::new(), frames: BTreeMap::new() };
        film.tell().expect("every call in the story is legal");
        film
    }

    fn tell(&mut self) -> Result<(), Error> {
        let [a, b, c, d] = PEERS;
        let (first, second) = (self.stage.address(a), self.stage.address(b));
        self.stage.session(a).gather("room", Stage::broadcast())?;
        self.stage.session(b).gather("room", Stage::broadcast())?;
        self.stage.session(d).search(Stage::broadcast());
        self.until("two have gathered", 8, |stage| stage.session(b).members().count() == 2);

        self.stage.session(c).join(first, b"hello")?;
        self.until("a third has joined", 1, |stage| stage.session(c).slot().is_some());
        self.play(20, 2);

        self.stage.session(d).stop_search();
        self.stage.session(d).join(second, b"")?;
        self.until("a fourth has joined", 1, |stage| stage.session(d).slot().is_some());
        self.play(20, 2);

        let host = PEERS.into_iter().find(|&it| self.stage.session(it).is_host()).ok_or(Error::NoHost)?;
        let hears_of = |count| move |stage: &mut Stage| stage.session(c).members().count() == count;
        self.stage.toggle_isolation(host);
        self.until("the lost host is dropped", 2, hears_of(3));
        self.play(30, 6);
        self.stage.toggle_isolation(host);
        self.until("its branch has merged", 2, hears_of(4));
        self.play(10, 2);

        self.stage.cut = Some([self.stage.address(c), self.stage.address(d)]);
        let far = self.stage.session(d).id();
        self.until("a pair is relayed", 4, |stage| {
            stage.session(c).peer_stats(far).is_some_and(|it| it.relayed)
        });
        self.play(12, 2);
        self.stage.cut = None;

        let host = PEERS.into_iter().find(|&it| self.stage.session(it).is_host()).ok_or(Error::NoHost)?;
        self.stage.session(host).away(Duration::from_secs(1))?;
        let absent = self.stage.session(host).id();
        self.until("the host has handed over", 1, |stage| {
            stage.session(host).host().is_some_and(|it| it != absent)
        });

        self.stage.session(b).leave();
        self.until("one has left", 1, hears_of(3));
        Ok(())
    }

    fn until(&mut self, what: &str, every: usize, mut done: impl FnMut(&mut Stage) -> bool) {
        let reached = (0..1000).any(|beat| {
            self.beat(beat % every == 0);
            done(&mut self.stage)
        });
        assert!(reached, "the story never got to where {what}");
    }

    fn play(&mut self, beats: usize, every: usize) {
        (0..beats).for_each(|beat| self.beat(beat % every == 0));
    }

    fn beat(&mut self, keep: bool) {
        let count = self.stage.now.as_micros() / 20_000;
        Self::act(self.stage.session(Peer(count as u8)), (count / 4) as u8);
        if keep {
            self.stills.push(self.stage.fork());
        }
        self.stage.beat();
        for datagram in &self.stage.wire {
            if let [Some(from), Some(to)] = [datagram.from, datagram.to].map(|it| self.stage.peer_at(it)) {
                for frame in Frame::all_in(&datagram.bytes) {
                    self.frames.entry(frame.kind).or_default().push((self.stills.len(), (frame, [from, to])));
                }
            }
            self.datagrams.push(datagram.clone());
        }
    }

    fn play_action_game(
        session: &mut Session<'_>,
        own: EntityId,
        turn: u8,
        motion: Motion,
    ) -> Result<(), Error> {
        let other = session.entities().map(|it| it.id).find(|&it| it != own).ok_or(Error::UnknownEntity)?;
        session.set_component(own, turn % 2, &[turn; 3])?;
        session.spawn_transient(Spawn::new(motion).data(b"zap"), Duration::from_millis(90))?;
        match turn % 7 {
            0 | 1 => session.move_on(own, other, motion),
            2 => session.command(&[turn]).map(drop),
            3 => session.set_locked(own, true).map(drop),
            4 => session.send_after(own, To::All, Channel::Reliable(0), b"after"),
            5 => session.offer_blob(To::Host, 900, b"map").map(drop),
            _ => session.decline_request(own, session.id()).map(drop),
        }
    }

    /// Uses every layer. Whatever is refused, because the peer is not in yet or is full, is left out.
    fn act(session: &mut Session<'_>, turn: u8) {
        let motion = Motion::at([f64::from(turn), 1.0, 2.0]).velocity([3.0, 0.0, 0.0]).heading(turn.into());
        let own = session.entities().find(|entity| entity.owner == session.id()).map(|entity| entity.id);
        let _ = match own {
            Some(entity) => session.move_entity(entity, motion),
            None => session.spawn(Spawn::new(motion).tenure(Tenure::Session)).map(drop),
        };
        let _ = own.map(|own| Self::play_action_game(session, own, turn, motion));
        let _ = match turn % 4 {
            0 => session.send(To::All, Channel::Reliable(0), &[turn; 300]),
            1 => session.send(To::All, Channel::Latest(1), &[turn]),
            2 => session.send(To::All, Channel::Unreliable, &[turn]),
            _ => session.send(To::All, Channel::Urgent(1), &[turn]),
        };
        let _ = match turn % 5 {
            0 => session.create_group(1),
            1 => session.add_to_group(1, session.id()),
            2 => session.set_ready(1, true),
            _ => session.set(["a", "b"][usize::from(turn % 2)], &[turn; 8]),
        };
    }
}
