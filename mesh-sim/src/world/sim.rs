//! A world's machines, and the event loop that hands them to the driver.

use std::time::Duration;

use mesh_proto::world::{ClientEvent, ClientSettings, ServerEvent, ServerSettings, WorldClient, WorldServer};
use mesh_proto::{Address, Error, Input, Machine, Seed};

use super::event_view::EventView;
use crate::clock::Clock;
use crate::net::{Driver, SimEvent};
use crate::random::rng_for;
use crate::{Node, Traffic, Violation, Weather};

pub(super) struct Player {
    pub settings: ClientSettings,
    pub client: WorldClient<'static>,
    pub event_view: EventView,
}

pub(super) enum Role {
    Server(Box<(WorldServer<'static>, ServerSettings)>),
    Client(Box<Player>),
}

/// A real world on a simulated network, in virtual time: see [the module](super).
///
/// A method that takes a client's node panics if it is given a server's, and the other way round.
pub struct WorldSim {
    pub(super) seed: u64,
    pub(super) driver: Driver,
    roles: Vec<Role>,
    #[cfg(feature = "cluster")]
    pub(super) service: super::cluster::Service,
    violations: Vec<Violation>,
    /// The buffer that events borrow.
    payload: Vec<u8>,
}

impl WorldSim {
    /// The first server's node.
    pub const SERVER: Node = Node(0);

    /// A server alone on a network with a delay of 1 ms. Every node's clock starts anywhere, and drifts by
    /// up to 100 parts in a million.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn new(seed: u64, settings: &ServerSettings) -> Self {
        let mut sim = WorldSim {
            seed,
            driver: Driver::new(seed),
            roles: Vec::new(),
            #[cfg(feature = "cluster")]
            service: super::cluster::Service::new(seed),
            violations: Vec::new(),
            payload: Vec::new(),
        };
        sim.add_node(|sim, node| sim.start_server(node, settings));
        sim
    }

    pub(super) fn add_node(&mut self, start: impl FnOnce(&mut Self, Node) -> Role) -> Node {
        let node = self.driver.add_node(Clock::default());
        let role = start(self, node);
        self.roles.push(role);
        node
    }

    pub(super) fn start_server(&mut self, node: Node, settings: &ServerSettings) -> Role {
        let key = Self::boot(&mut self.driver, self.seed, node);
        let server = WorldServer::new(settings, key, self.driver.local_time(node));
        #[allow(unused_mut)]
        let mut server = server.unwrap_or_else(|error| panic!("bad settings: {error}"));
        #[cfg(feature = "cluster")]
        settings.cluster.is_some().then(|| self.enrol(node, &mut server));
        self.payload.resize(self.payload.len().max(WorldServer::event_bytes(&settings.limits)), 0);
        Role::Server(Box::new((server, settings.clone())))
    }

    /// Starts a node's process with a new clock, and returns the seed for its machine.
    fn boot(driver: &mut Driver, seed: u64, node: Node) -> Seed {
        let (mut random, mut key) =
            (rng_for(seed, 2 << 48 | driver.queue.scheduled << 16 | node.0 as u64), [0; 32]);
        random.fill(&mut key);
        driver.boot(node);
        driver
            .process_mut(node)
            .set_clock(Clock { origin: random.u64(..1 << 42), ppm: random.i32(-100..=100) });
        Seed::from_bytes(key)
    }

    fn start_client(&mut self, node: Node, settings: &ClientSettings) -> Role {
        let key = Self::boot(&mut self.driver, self.seed, node);
        let client = WorldClient::new(settings, key, self.driver.local_time(node));
        let client = client.unwrap_or_else(|error| panic!("bad settings: {error}"));
        self.payload.resize(self.payload.len().max(WorldClient::event_bytes(&settings.limits)), 0);
        Role::Client(Box::new(Player {
            settings: settings.clone(),
            client,
            event_view: EventView::default(),
        }))
    }

    /// Switches on a new node, with an idle client.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn add(&mut self, settings: &ClientSettings) -> Node {
        self.add_node(|sim, node| sim.start_client(node, settings))
    }

    /// Starts a client afresh and idle, under the same id, whether or not it had crashed; or a server.
    pub fn reboot(&mut self, node: Node) {
        self.roles[node.0] = match &self.roles[node.0] {
            Role::Server(it) => self.start_server(node, &it.1.clone()),
            Role::Client(it) => self.start_client(node, &it.settings.clone()),
        };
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
        self.driver.links.weather = weather;
    }

    /// Virtual time since the start.
    pub fn now(&self) -> Duration {
        Duration::from_micros(self.driver.now())
    }

    /// The node of every client that was ever added.
    pub fn clients(&self) -> impl Iterator<Item = Node> + Clone + use<> {
        self.nodes_where(|role| matches!(role, Role::Client(_))).into_iter()
    }

    pub(super) fn nodes_where(&self, is_wanted: impl Fn(&Role) -> bool) -> Vec<Node> {
        (0..self.roles.len()).filter(|&at| is_wanted(&self.roles[at])).map(Node).collect()
    }

    /// Where a node is now.
    pub fn address(&self, node: Node) -> Address {
        self.driver.process(node).address
    }

    /// What has been sent from one node to another.
    pub fn link_traffic(&self, from: Node, to: Node) -> Traffic {
        self.driver.links.traffic(from.0, to.0)
    }

    /// Every guarantee that has been broken so far.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    pub(super) fn report(&mut self, violation: Violation) {
        self.violations.push(Violation { at: self.now(), ..violation });
    }

    pub(super) fn player(&self, node: Node) -> &Player {
        let Role::Client(player) = &self.roles[node.0] else { panic!("{node} is no client") };
        player
    }

    /// The first server, as of when it was last driven.
    pub fn server(&self) -> &WorldServer<'static> {
        self.server_at(Self::SERVER)
    }

    /// Any server, as of when it was last driven.
    pub fn server_at(&self, node: Node) -> &WorldServer<'static> {
        let Role::Server(server) = &self.roles[node.0] else { panic!("{node} is no server") };
        &server.0
    }

    /// A client, as of when it was last driven.
    pub fn client(&self, node: Node) -> &WorldClient<'static> {
        &self.player(node).client
    }

    /// The first server, brought up to the present, for the game to call.
    pub fn server_mut(&mut self) -> &mut WorldServer<'static> {
        self.server_at_mut(Self::SERVER)
    }

    /// The same, for any server.
    pub fn server_at_mut(&mut self, node: Node) -> &mut WorldServer<'static> {
        self.wake(node);
        self.roles[node.0].server()
    }

    /// A client, brought up to the present, for the game to call.
    pub fn client_mut(&mut self, node: Node) -> &mut WorldClient<'static> {
        self.wake(node);
        &mut self.roles[node.0].player().client
    }

    /// Hands the game each of the first server's events.
    pub fn read_server(&mut self, game: impl FnMut(&mut WorldServer<'static>, ServerEvent<'_>)) {
        self.read_server_at(Self::SERVER, game);
    }

    /// The same, for any server.
    pub fn read_server_at(
        &mut self,
        node: Node,
        mut game: impl FnMut(&mut WorldServer<'static>, ServerEvent<'_>),
    ) {
        self.wake(node);
        let server = self.roles[node.0].server();
        while let Some(event) = server.poll_event(&mut self.payload).expect("any event fits") {
            game(server, event);
        }
    }

    /// Hands the game each of a client's events, and checks that they tell a coherent story (G8).
    pub fn read_client(
        &mut self,
        node: Node,
        mut game: impl FnMut(&mut WorldClient<'static>, ClientEvent<'_>),
    ) {
        self.client_mut(node);
        let (Player { client, event_view, .. }, mut outcome) = (self.roles[node.0].player(), Ok(()));
        while let Some(event) = client.poll_event(&mut self.payload).expect("any event fits") {
            outcome = outcome.and(event_view.apply(client, &event));
            game(client, event);
        }
        if let Err((guarantee, detail)) = outcome.and_then(|()| event_view.matches(client)) {
            self.report(Violation::of(guarantee, &[node], detail));
        }
    }

    /// Lets time pass.
    pub fn run_for(&mut self, duration: Duration) {
        let end = self.driver.after(duration);
        while let Some(event) = self.next_event(end) {
            match event {
                SimEvent::Wake(node) if self.driver.take_wake(node) => self.drive(node, None),
                SimEvent::Arrival(datagram) => {
                    if self.driver.reaches(&datagram) {
                        self.deliver(datagram.from, datagram.node, &datagram.bytes);
                    }
                    self.driver.queue.recycle(datagram);
                }
                SimEvent::Wake(_) | SimEvent::Tick | SimEvent::Air(_) => {}
            }
        }
    }

    fn next_event(&mut self, end: u64) -> Option<SimEvent> {
        #[cfg(feature = "cluster")]
        while let Some(at) = self.service.next_at().filter(|&at| at <= end) {
            match self.driver.next_event(at) {
                None => self.step_store(),
                event => return event,
            }
        }
        self.driver.next_event(end)
    }

    /// Hands a node any datagram now, as if it came from `from`.
    pub fn deliver(&mut self, from: Address, to: Node, bytes: &[u8]) {
        self.drive(to, Some((from, bytes)));
    }

    fn driver_and_machine(&mut self, node: Node) -> (&mut Driver, &mut dyn Machine) {
        match &mut self.roles[node.0] {
            Role::Server(it) => (&mut self.driver, &mut it.0),
            Role::Client(it) => (&mut self.driver, &mut it.client),
        }
    }

    /// Brings a machine up to the present for the game to call, and has it driven afterwards.
    fn wake(&mut self, node: Node) {
        let (driver, machine) = self.driver_and_machine(node);
        driver.wake(node);
        machine.handle(driver.local_time(node), Input::Wake);
    }

    fn drive(&mut self, node: Node, arrival: Option<(Address, &[u8])>) {
        let (driver, machine) = self.driver_and_machine(node);
        if let Err(violation) = driver.drive(node, machine, arrival, &mut ()) {
            self.report(violation);
        }
        #[cfg(feature = "cluster")]
        if let (Role::Server(it), true) = (&mut self.roles[node.0], self.driver.is_awake(node)) {
            self.service.collect(self.driver.now(), node, &mut it.0);
        }
    }
}

impl Role {
    fn server(&mut self) -> &mut WorldServer<'static> {
        let Role::Server(server) = self else { panic!("a client is no server") };
        &mut server.0
    }

    fn player(&mut self) -> &mut Player {
        let Role::Client(player) = self else { panic!("a server is no client") };
        player
    }
}
