//! One member's game: it joins, spawns its share of the entities, and drives them round.

use std::f64::consts::TAU;
use std::hint::black_box;
use std::net::{Ipv4Addr, SocketAddr};

use mesh_proto::{
    Address, Command, EntityId, Error, Event, Input, Instant, Machine, Motion, Session, Settings, Spawn,
};

use super::{Scene, sealed, seed};
use crate::clock::Tick;

/// A datagram, and the member that sent it.
pub type Arrival = (u8, Vec<u8>);

const FIRST_PORT: u16 = 7000;

fn address(member: u8) -> Address {
    SocketAddr::from((Ipv4Addr::LOCALHOST, FIRST_PORT + u16::from(member))).into()
}

pub fn member_at(address: Address) -> usize {
    usize::from(address.as_socket().expect("every member has a socket address").port() - FIRST_PORT)
}

/// An entity weaves round a circle at about 5 m/s, facing along its path. Each has its own rhythm, so
/// that updates do not fall in step. The game gives no velocity, so the core estimates it.
fn motion(entity: u32, tick: Tick) -> Motion {
    let mut random = fastrand::Rng::with_seed(entity.into());
    let mut between = |low: f64, high: f64| low + (high - low) * random.f64();
    let (time, mut position, mut velocity) = (tick.time().as_secs_f64(), [0.0; 2], [0.0; 2]);
    for (radius, speed) in [(between(10.0, 40.0), between(3.0, 7.0)), (between(0.5, 1.5), between(0.5, 2.0))]
    {
        let (sin, cos) = (between(0.0, TAU) + time * speed / radius).sin_cos();
        position = [position[0] + radius * cos, position[1] + radius * sin];
        velocity = [velocity[0] - speed * sin, velocity[1] + speed * cos];
    }
    let centre = [between(-200.0, 200.0), between(-200.0, 200.0)];
    Motion::at_2d([centre[0] + position[0], centre[1] + position[1]])
        .heading(velocity[1].atan2(velocity[0]) as f32)
}

pub struct Player {
    pub session: Session<'static>,
    pub packet: Vec<u8>,
    pub payload: Vec<u8>,
    /// How many entities had a pose in the last frame.
    pub shown: usize,
    scene: Scene,
    member: u8,
    owned: Vec<EntityId>,
}

impl Player {
    pub fn new(scene: Scene, member: u8) -> Player {
        let mut settings = Settings::new("bench", sealed());
        (settings.limits.members, settings.limits.entities) = (scene.members, scene.entities);
        Player {
            session: Session::new(&settings, seed(member.into()), Instant::ZERO)
                .unwrap_or_else(|error| panic!("mesh refused the scene: {error}")),
            packet: vec![0; settings.limits.datagram_bytes.into()],
            payload: vec![0; settings.limits.message_bytes.into()],
            shown: 0,
            scene,
            member,
            owned: Vec::new(),
        }
    }

    /// Where this member's entities are in a frame. It is the game's work, so it is not measured.
    pub fn motions(&self, tick: Tick) -> Vec<Motion> {
        let (first, step) = (self.member.into(), self.scene.members.into());
        (first..self.scene.entities.into()).step_by(step).map(|entity| motion(entity, tick)).collect()
    }

    /// Receives, updates, samples every entity, and sends.
    pub fn frame(
        &mut self,
        tick: Tick,
        arrivals: &[Arrival],
        motions: &[Motion],
        send: &mut dyn FnMut(Address, &[u8]),
    ) {
        self.receive(tick.instant(), arrivals);
        if tick < self.scene.start() {
            self.set_up(tick, motions);
        }
        self.update(motions);
        self.sample();
        self.send(tick.instant(), send);
    }

    fn set_up(&mut self, tick: Tick, motions: &[Motion]) {
        if tick == Scene::arrival(self.member) {
            let started =
                if self.member == 0 { self.session.found() } else { self.session.join(address(0), b"") };
            started.expect("it is idle");
        }
        if self.session.members().count() == usize::from(self.scene.members) {
            for &motion in &motions[self.owned.len()..] {
                match self.session.spawn(Spawn::new(motion)) {
                    Ok(entity) => self.owned.push(entity),
                    Err(Error::Full) => break,
                    Err(error) => panic!("mesh refused an entity: {error}"),
                }
            }
        }
    }

    // The four parts of a frame stay functions, so that a profile shows each one's share.

    #[inline(never)]
    fn receive(&mut self, now: Instant, arrivals: &[Arrival]) {
        self.session.handle(now, Input::Wake);
        for (from, bytes) in arrivals {
            self.session.handle(now, Input::Datagram { from: address(*from), bytes });
        }
        while let Some(event) = self.session.poll_event(&mut self.payload).expect("any event fits") {
            if let Event::JoinFailed { .. } | Event::SpawnFailed { .. } | Event::Left { .. } = event {
                panic!("member {} was told {event:?}", self.member);
            }
        }
    }

    #[inline(never)]
    fn update(&mut self, motions: &[Motion]) {
        for (&entity, &motion) in self.owned.iter().zip(motions) {
            self.session.move_entity(entity, motion).expect("it is this member's");
        }
    }

    #[inline(never)]
    fn sample(&mut self) {
        self.shown = self.session.entities().filter(|entity| black_box(entity).pose.is_some()).count();
    }

    #[inline(never)]
    fn send(&mut self, now: Instant, send: &mut dyn FnMut(Address, &[u8])) {
        while let Command::Transmit { to, len } = self.session.poll_command(now, &mut self.packet) {
            send(to, &self.packet[..len]);
        }
    }
}
