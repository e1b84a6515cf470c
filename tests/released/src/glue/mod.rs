//! The traits of `machines` for one release, which the including module names `mesh`.

mod client;
mod peer;
mod server;

use std::net::SocketAddr;
use std::time::Duration;

use mesh::world::{ClientId, ClientSettings, ServerSettings, WorldClient, WorldServer};
use mesh::{Channel, Command, DeviceId, EntityState, Input, Instant, Key, Limits, Motion, Pacing, Seed};

use super::mesh;
use crate::machines::{
    Boot, Client, Id, Lane, Library, Machine, Output, Peer, Pose, Security, Server, Setup,
};

const APPLICATION: &str = "released/1";
const KEY: Key = Key::from_bytes([7; 32]);
const GROUP: u32 = 1;

pub struct Core;

/// A machine, and the buffer that it is lent for datagrams and events.
struct Driven<M> {
    machine: M,
    buffer: Vec<u8>,
}

fn driven<M>(machine: Result<M, mesh::Error>) -> Box<Driven<M>> {
    Box::new(Driven { machine: machine.expect("0.1 took these settings"), buffer: vec![0; 1 << 16] })
}

impl Library for Core {
    fn peer(&self, setup: Setup, boot: Boot) -> Box<dyn Peer> {
        let mut settings = mesh::Settings::new(APPLICATION, security(setup, KEY));
        if setup.small {
            settings.limits = Limits::SMALL;
        }
        if setup.token {
            settings.rules.pacing = Pacing::Token;
        }
        settings.rules.join_over_relay = setup.join_over_relay;
        settings.device = Some(DeviceId::new(&boot.device.to_le_bytes()));
        driven(mesh::Session::new(&settings, seed(boot), instant(boot.now)))
    }

    fn rendezvous(&self, setup: Setup, boot: Boot) -> Box<dyn Machine> {
        let mut settings = mesh::RendezvousSettings::DEFAULT;
        settings.rooms = 8;
        settings.relay_peers = if setup.join_over_relay { 32 } else { 0 };
        driven(mesh::Rendezvous::new(&settings, seed(boot), instant(boot.now)))
    }

    fn server(&self, setup: Setup, boot: Boot) -> Box<dyn Server> {
        let mut settings = ServerSettings::new(APPLICATION, security(setup, KEY));
        (settings.clients, settings.extra_entities, settings.groups) = (16, 4, 4);
        settings.mixed_phase = setup.mixed_phase;
        let mut server = driven(WorldServer::new(&settings, seed(boot), instant(boot.now)));
        server.machine.create_group(GROUP).expect("there is room for a group");
        server
    }

    fn client(&self, setup: Setup, boot: Boot, id: Id) -> Box<dyn Client> {
        let settings =
            ClientSettings::new(APPLICATION, ClientId(id), security(setup, ClientId(id).key(&KEY)));
        driven(WorldClient::new(&settings, seed(boot), instant(boot.now)))
    }
}

impl<M: mesh::Machine> Machine for Driven<M> {
    fn receive(&mut self, now: Duration, from: SocketAddr, bytes: &[u8]) {
        self.machine.handle(instant(now), Input::Datagram { from: from.into(), bytes });
    }

    fn poll(&mut self, now: Duration) -> Output {
        match self.machine.poll_command(instant(now), &mut self.buffer) {
            Command::Transmit { to, len } => Output::Datagram(
                to.as_socket().expect("every address is a socket's"),
                self.buffer[..len].into(),
            ),
            Command::Sleep { until } => Output::SleepUntil(Duration::from_micros(until.as_micros())),
        }
    }
}

fn instant(now: Duration) -> Instant {
    Instant::ZERO + now
}

fn seed(boot: Boot) -> Seed {
    Seed::from_counter(&[9; 32], boot.seed)
}

fn security(setup: Setup, key: Key) -> mesh::Security {
    match setup.security {
        Security::Key => mesh::Security::Key(key),
        Security::Open => mesh::Security::Open,
        Security::TrustTransport => mesh::Security::TrustTransport,
    }
}

fn channel(lane: Lane) -> Channel {
    match lane {
        Lane::Reliable => Channel::Reliable(0),
        Lane::Urgent => Channel::Urgent(0),
        Lane::Latest => Channel::Latest(0),
        Lane::Unreliable => Channel::Unreliable,
    }
}

fn message(from: Id, arrived_on: Channel, bytes: &[u8]) -> crate::machines::Event {
    let lane = crate::mail::LANES.into_iter().find(|&lane| channel(lane) == arrived_on);
    crate::machines::Event::Message {
        from,
        lane: lane.expect("only these channels are used"),
        bytes: bytes.into(),
    }
}

fn motion(pose: Pose) -> Motion {
    let state = EntityState::new(&[pose.state]).expect("one byte fits");
    Motion::at(pose.position).velocity(pose.velocity).heading(pose.heading).state(state)
}

fn pose(pose: mesh::Pose) -> Pose {
    let state = pose.state.first().copied().unwrap_or(0);
    Pose { position: pose.position, velocity: pose.velocity, heading: pose.heading(), state }
}
