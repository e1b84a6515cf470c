//! The event loop of a world: virtual time, datagrams in flight, and driving each machine.

use std::collections::VecDeque;
use std::time::Duration;

use mesh_proto::world::{ClientEvent, ClientSettings, ServerEvent, ServerSettings, WorldClient, WorldServer};
use mesh_proto::{Address, Command, Error, Input, Instant, Machine, Seed};

use super::check::Told;
use crate::agenda::{Agenda, Happening};
use crate::driving::{MAX_BURST, SOCKET_BUFFER};
use crate::network::{Network, micros, stream};
use crate::node::{self, Clock};
use crate::{Guarantee, Node, Traffic, Violation, Weather};

/// What the server and each client run on. Times are true ones, in microseconds.
#[derive(Default)]
pub(super) struct Device {
    pub moves: u8,
    pub off: bool,
    pub stalled_until: u64,
    pub clock: Clock,
    wake_at: u64,
    backlog: VecDeque<(Address, Vec<u8>)>,
}

pub(super) struct Player {
    pub settings: ClientSettings,
    pub client: WorldClient<'static>,
    pub told: Told,
}

/// A real world on a simulated network, in virtual time: see [the module](super).
///
/// A method that takes a client's node panics if it is given the server's.
pub struct WorldSim {
    pub(super) seed: u64,
    pub(super) now: u64,
    pub(super) network: Network,
    /// The server's first, and then one for each of `players`.
    pub(super) devices: Vec<Device>,
    pub(super) players: Vec<Player>,
    server: WorldServer<'static>,
    agenda: Agenda,
    violations: Vec<Violation>,
    packet: Vec<u8>,
    payload: Vec<u8>,
}

impl WorldSim {
    /// The server's node. Clients follow it.
    pub const SERVER: Node = Node(0);

    /// A server alone on a network with a delay of 1 ms. Every node's clock starts anywhere, and drifts by
    /// up to 100 parts in a million.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn new(seed: u64, settings: &ServerSettings) -> Self {
        let (device, key) = Self::boot(seed, 0, 0);
        let server = WorldServer::new(settings, key, device.clock.read(0));
        let mut network = Network::new(seed);
        network.add_node();
        WorldSim {
            seed,
            now: 0,
            network,
            devices: vec![device],
            players: Vec::new(),
            server: server.unwrap_or_else(|error| panic!("bad settings: {error}")),
            agenda: Agenda::default(),
            violations: Vec::new(),
            packet: vec![0; 1200],
            payload: vec![0; WorldServer::event_bytes(&settings.limits)],
        }
    }

    fn boot(seed: u64, node: usize, serial: u64) -> (Device, Seed) {
        let (mut random, mut key) = (stream(seed, 2 << 48 | serial << 16 | node as u64), [0; 32]);
        random.fill(&mut key);
        let clock = Clock { origin: random.u64(..1 << 42), ppm: random.i32(-100..=100) };
        (Device { clock, wake_at: u64::MAX, ..Device::default() }, Seed::from_bytes(key))
    }

    fn start(&mut self, node: Node, settings: &ClientSettings) -> (Device, Player) {
        let (device, key) = Self::boot(self.seed, node.0, self.agenda.planned);
        let client = WorldClient::new(settings, key, device.clock.read(self.now));
        let client = client.unwrap_or_else(|error| panic!("bad settings: {error}"));
        self.payload.resize(self.payload.len().max(WorldClient::event_bytes(&settings.limits)), 0);
        (device, Player { settings: settings.clone(), client, told: Told::default() })
    }

    /// Switches on a new node, with an idle client.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn add(&mut self, settings: &ClientSettings) -> Node {
        let node = Node(self.devices.len());
        let (device, player) = self.start(node, settings);
        self.network.add_node();
        self.devices.push(device);
        self.players.push(player);
        node
    }

    /// Starts a client afresh and idle, under the same id, whether or not it had crashed.
    pub fn reboot(&mut self, node: Node) {
        let (device, player) = self.start(node, &self.player(node).settings.clone());
        self.devices[node.0] = Device { moves: self.devices[node.0].moves, ..device };
        self.players[node.0 - 1] = player;
    }

    /// Has a client join the server.
    ///
    /// # Errors
    /// As [`WorldClient::join`].
    pub fn join(&mut self, node: Node, data: &[u8]) -> Result<(), Error> {
        let address = self.address(Self::SERVER);
        self.client_mut(node).join(address, data)
    }

    /// Sets the conditions on every link.
    pub fn set_weather(&mut self, weather: Weather) {
        self.network.weather = weather;
    }

    /// Virtual time since the start.
    pub fn now(&self) -> Duration {
        Duration::from_micros(self.now)
    }

    /// The node of every client that was ever added.
    pub fn clients(&self) -> impl Iterator<Item = Node> + Clone + use<> {
        (1..self.devices.len()).map(Node)
    }

    /// Where a node is now.
    pub fn address(&self, node: Node) -> Address {
        node::address_of(node.0, self.devices[node.0].moves)
    }

    /// What has been sent from one node to another.
    pub fn link_traffic(&self, from: Node, to: Node) -> Traffic {
        self.network.traffic(from.0, to.0)
    }

    /// Every guarantee that has been broken so far.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    pub(super) fn report(&mut self, violation: Violation) {
        self.violations.push(Violation { at: self.now(), ..violation });
    }

    pub(super) fn player(&self, node: Node) -> &Player {
        &self.players[node.0.checked_sub(1).expect("the server is no client")]
    }

    /// The server, as of when it was last driven.
    pub fn server(&self) -> &WorldServer<'static> {
        &self.server
    }

    /// A client, as of when it was last driven.
    pub fn client(&self, node: Node) -> &WorldClient<'static> {
        &self.player(node).client
    }

    /// The server, brought up to the present, for the game to call.
    pub fn server_mut(&mut self) -> &mut WorldServer<'static> {
        self.rouse(0);
        &mut self.server
    }

    /// A client, brought up to the present, for the game to call.
    pub fn client_mut(&mut self, node: Node) -> &mut WorldClient<'static> {
        self.player(node);
        self.rouse(node.0);
        &mut self.players[node.0 - 1].client
    }

    /// Hands the game each of the server's events.
    pub fn read_server(&mut self, mut game: impl FnMut(&mut WorldServer<'static>, ServerEvent<'_>)) {
        self.rouse(0);
        while let Some(event) = self.server.poll_event(&mut self.payload).expect("any event fits") {
            game(&mut self.server, event);
        }
    }

    /// Hands the game each of a client's events, and checks that they tell a coherent story (G8).
    pub fn read_client(
        &mut self,
        node: Node,
        mut game: impl FnMut(&mut WorldClient<'static>, ClientEvent<'_>),
    ) {
        self.client_mut(node);
        let (Player { client, told, .. }, mut outcome) = (&mut self.players[node.0 - 1], Ok(()));
        while let Some(event) = client.poll_event(&mut self.payload).expect("any event fits") {
            outcome = outcome.and(told.take(client, &event));
            game(client, event);
        }
        if let Err((guarantee, detail)) = outcome.and_then(|()| told.matches(client)) {
            self.report(Violation::of(guarantee, &[node], detail));
        }
    }

    /// Lets time pass.
    pub fn run_for(&mut self, duration: Duration) {
        let end = self.now.saturating_add(micros(duration));
        while self.agenda.peek().is_some_and(|(at, _)| at <= end)
            && let Some((at, happening)) = self.agenda.pop()
        {
            self.now = at;
            match happening {
                Happening::Wake(node) if self.devices[node].wake_at == at => {
                    self.devices[node].wake_at = u64::MAX;
                    self.drive(node, None);
                }
                Happening::Arrival(datagram) => {
                    if datagram.to == self.address(Node(datagram.node)) {
                        self.drive(datagram.node, Some((datagram.from, &datagram.bytes)));
                    }
                    self.agenda.recycle(datagram);
                }
                _ => {}
            }
        }
        self.now = end;
    }

    /// Hands a node any datagram now, as if it came from `from`.
    pub fn deliver(&mut self, from: Address, to: Node, bytes: &[u8]) {
        self.drive(to.0, Some((from, bytes)));
    }

    fn rouse(&mut self, node: usize) {
        self.wake(node, self.now);
        self.handle(node, Input::Wake);
    }

    fn handle(&mut self, node: usize, input: Input<'_>) {
        let now = self.devices[node].clock.read(self.now);
        match node {
            0 => self.server.handle(now, input),
            _ => self.players[node - 1].client.handle(now, input),
        }
    }

    fn wake(&mut self, node: usize, at: u64) {
        let device = &mut self.devices[node];
        let at = at.max(device.stalled_until);
        if at < device.wake_at {
            device.wake_at = at;
            self.agenda.plan(at, Happening::Wake(node));
        }
    }

    fn poll(&mut self, node: usize, now: Instant) -> Command {
        match node {
            0 => self.server.poll_command(now, &mut self.packet),
            _ => self.players[node - 1].client.poll_command(now, &mut self.packet),
        }
    }

    /// Does for one node what an adapter would, until it has nothing more to do.
    fn drive(&mut self, node: usize, arrival: Option<(Address, &[u8])>) {
        let device = &mut self.devices[node];
        if device.off {
            return;
        } else if self.now < device.stalled_until {
            let kept = arrival.filter(|_| device.backlog.len() < SOCKET_BUFFER);
            device.backlog.extend(kept.map(|(from, bytes)| (from, bytes.to_vec())));
            return self.wake(node, self.now);
        }
        let clock = device.clock;
        while let Some((from, bytes)) = self.devices[node].backlog.pop_front() {
            self.handle(node, Input::Datagram { from, bytes: &bytes });
        }
        if let Some((from, bytes)) = arrival {
            self.handle(node, Input::Datagram { from, bytes });
        }
        let local = clock.read(self.now);
        for _ in 0..MAX_BURST {
            match self.poll(node, local) {
                Command::Transmit { to, len } => self.send(node, to, len),
                Command::Sleep { until } if until > local => return self.wake(node, clock.when(until)),
                Command::Sleep { .. } => break,
            }
        }
        self.report(Violation::of(Guarantee::G9, &[Node(node)], "it does not go to sleep".into()));
    }

    fn send(&mut self, sender: usize, to: Address, len: usize) {
        let Some(node) = node::node_at(to).filter(|&node| node < self.devices.len()) else { return };
        let from = self.address(Node(sender));
        for at in self.network.carry(self.now, sender, node, len).into_iter().flatten() {
            self.agenda.plan_arrival(at, from, to, node, &self.packet[..len]);
        }
    }
}
