//! The event loop: virtual time, datagrams in flight, and driving each session.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use mesh_proto::{Address, Command, Error, Event, Input, Instant, Machine, PeerId, Seed, Session, Settings};

use crate::agenda::{Agenda, Datagram, Happening};
use crate::check::Checker;
use crate::internet::Internet;
use crate::network::{Network, micros, stream};
use crate::node::{self, Clock, Device};
use crate::server::Server;
use crate::timeline::Timeline;
use crate::{Game, Guarantee, Marks, Node, Traffic, Violation, Weather};

/// No poll may yield more datagrams than this before it sleeps (G9).
pub(crate) const MAX_BURST: usize = 20_000;
/// The datagrams that a frozen process's socket holds.
const SOCKET_BUFFER: usize = 256;

/// Real sessions on a simulated network, in virtual time.
///
/// The checker watches every step: read [`Sim::violations`] at the end of a test.
pub struct Sim<G = ()> {
    pub(crate) seed: u64,
    /// True time in microseconds.
    pub(crate) now: u64,
    pub(crate) devices: Vec<Device>,
    pub(crate) network: Network,
    pub(crate) internet: Internet,
    /// The nodes that run a rendezvous.
    pub(crate) servers: BTreeMap<usize, Server>,
    pub(crate) checker: Checker,
    pub(crate) timeline: Timeline,
    pub(crate) game: G,
    /// Some recent datagrams with their receivers, for outsiders to replay.
    pub(crate) overheard: VecDeque<(usize, Vec<u8>)>,
    pub(crate) agenda: Agenda,
    tick: Option<u64>,
    keeps_events: bool,
    pub(crate) packet: Vec<u8>,
    payload: Vec<u8>,
}

impl<G: Game> Sim<G> {
    /// An empty network with a delay of 1 ms, on which `game` is played.
    pub fn new(seed: u64, game: G) -> Self {
        Sim {
            seed,
            now: 0,
            devices: Vec::new(),
            network: Network::new(seed),
            internet: Internet::default(),
            servers: BTreeMap::new(),
            checker: Checker::default(),
            timeline: Timeline::default(),
            game,
            overheard: VecDeque::new(),
            agenda: Agenda::default(),
            tick: None,
            keeps_events: false,
            packet: vec![0; 1200],
            payload: Vec::new(),
        }
    }

    /// An exact copy, which goes on independently.
    pub fn fork(&self) -> Self
    where
        G: Clone,
    {
        Sim {
            devices: self.devices.iter().map(Device::fork).collect(),
            network: self.network.clone(),
            internet: self.internet.clone(),
            servers: self.servers.clone(),
            checker: self.checker.clone(),
            timeline: self.timeline.clone(),
            game: self.game.clone(),
            overheard: self.overheard.clone(),
            agenda: self.agenda.clone(),
            packet: self.packet.clone(),
            payload: self.payload.clone(),
            ..*self
        }
    }

    /// Sets the conditions on every link that has none of its own.
    pub fn set_weather(&mut self, weather: Weather) {
        self.network.weather = weather;
    }

    /// Sets the conditions on one link, in one direction; `None` returns it to the general ones.
    pub fn set_link_weather(&mut self, from: Node, to: Node, weather: Option<Weather>) {
        self.network.wire(from.0, to.0).weather = weather;
    }

    /// Calls [`Game::on_tick`] on every running node this often.
    pub fn set_tick(&mut self, period: Duration) {
        if self.tick.replace(micros(period).max(1)).is_none() {
            self.agenda.plan(self.now, Happening::Tick);
        }
    }

    /// Keeps every event for [`Self::events`]. Their bytes are never freed, so use this in short tests.
    pub fn keep_events(&mut self) {
        self.keeps_events = true;
    }

    /// Switches on a new node, with an idle session.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn add(&mut self, settings: &Settings) -> Node {
        self.add_with_clock(settings, Duration::ZERO, 0)
    }

    /// As [`Self::add`], with a clock that read `origin` at time zero and gains `ppm` parts in a million.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn add_with_clock(&mut self, settings: &Settings, origin: Duration, ppm: i32) -> Node {
        let node =
            self.add_device(settings, Clock { origin: micros(origin), ppm: ppm.clamp(-500_000, 500_000) });
        self.reboot(node);
        node
    }

    pub(crate) fn add_device(&mut self, settings: &Settings, clock: Clock) -> Node {
        self.network.add_node();
        self.devices.push(Device {
            settings: settings.clone(),
            session: None,
            boots: 0,
            moves: 0,
            address: node::address_of(self.devices.len(), 0),
            offers: Vec::new(),
            bookings: Vec::new(),
            clock,
            promised: (Instant::NEVER, u64::MAX),
            wake_at: u64::MAX,
            stalled_until: 0,
            deaf_until: 0,
            backlog: VecDeque::new(),
            events: Vec::new(),
        });
        Node(self.devices.len() - 1)
    }

    /// Starts a node afresh, with a new peer id and an idle session, whether or not it had crashed.
    ///
    /// # Panics
    /// If the node's settings are not valid.
    pub fn reboot(&mut self, node: Node) {
        self.crash(node);
        let device = &mut self.devices[node.0];
        device.boots += 1;
        let mut seed = [0; 32];
        stream(self.seed, 2 << 32 | device.boots << 16 | node.0 as u64).fill(&mut seed);
        if self.servers.contains_key(&node.0) {
            return self.start_server(node, Seed::from_bytes(seed));
        }
        let session = Session::new(&device.settings, Seed::from_bytes(seed), device.clock.read(self.now));
        let session = session.unwrap_or_else(|error| panic!("bad settings: {error}"));
        let session = device.session.insert(Box::new(session));
        self.payload.resize(self.payload.len().max(Session::event_bytes(&device.settings.limits)), 0);
        self.checker.on_start(node, session);
        self.game.on_start(node, session);
        self.wake(node.0, self.now);
    }

    /// Adds `count` nodes. The first founds a session, and the others join it one after another.
    ///
    /// # Panics
    /// If the settings are not valid, or if they are not all members within a minute.
    pub fn start_session(&mut self, count: usize, settings: &Settings) -> Vec<Node> {
        let nodes: Vec<Node> = (0..count).map(|_| self.add(settings)).collect();
        self.form_session(&nodes);
        nodes
    }

    /// The first of these idle nodes founds a session, and the others join it one after another.
    ///
    /// # Panics
    /// If one is not idle, or if they are not all members within a minute each.
    pub fn form_session(&mut self, nodes: &[Node]) {
        for (joined, &node) in nodes.iter().enumerate() {
            let contact = self.address(nodes[0]);
            let session = self.session_mut(node);
            if joined == 0 { session.found() } else { session.join(contact, &[]) }.expect("the node is idle");
            let all_know = |sim: &Self| {
                let mut sessions = nodes[..=joined].iter().map(|&node| sim.session(node));
                sessions.all(|session| session.members().count() == joined + 1 && session.host().is_some())
            };
            self.run_until(Duration::from_secs(60), all_know)
                .unwrap_or_else(|| panic!("{node} did not get in"));
        }
    }

    /// Virtual time since the start.
    pub fn now(&self) -> Duration {
        Duration::from_micros(self.now)
    }

    /// Every node that was ever added.
    pub fn nodes(&self) -> impl Iterator<Item = Node> + Clone + use<G> {
        (0..self.devices.len()).map(Node)
    }

    /// The nodes that are switched on, with their sessions.
    pub fn running(&self) -> impl Iterator<Item = (Node, &Session<'static>)> + Clone {
        self.devices
            .iter()
            .enumerate()
            .filter_map(|(at, device)| Some((Node(at), device.session.as_deref()?)))
    }

    /// Where a node is now.
    pub fn address(&self, node: Node) -> Address {
        self.devices[node.0].address
    }

    /// The address that reaches every node.
    pub fn broadcast(&self) -> Address {
        node::broadcast()
    }

    /// A running node's peer id.
    ///
    /// # Panics
    /// If the node has crashed.
    pub fn id(&self, node: Node) -> PeerId {
        self.session(node).id()
    }

    /// The node that has, or once had, this peer id.
    pub fn node_of(&self, id: PeerId) -> Option<Node> {
        self.checker.node_of(id)
    }

    /// A node's session, as of when it was last driven.
    ///
    /// # Panics
    /// If the node has crashed.
    pub fn session(&self, node: Node) -> &Session<'static> {
        self.devices[node.0].session.as_ref().unwrap_or_else(|| panic!("{node} has crashed"))
    }

    /// A node's session, brought up to the present, for the game to call.
    ///
    /// # Panics
    /// If the node has crashed.
    pub fn session_mut(&mut self, node: Node) -> &mut Session<'static> {
        self.with_game(node).unwrap_or_else(|| panic!("{node} has crashed")).1
    }

    pub(crate) fn with_game(&mut self, node: Node) -> Option<(&mut G, &mut Session<'static>)> {
        self.wake(node.0, self.now);
        let device = &mut self.devices[node.0];
        let session = device.session.as_mut()?;
        session.handle(device.clock.read(self.now), Input::Wake);
        Some((&mut self.game, session))
    }

    /// The game.
    pub fn game(&self) -> &G {
        &self.game
    }

    /// The game, to be changed.
    pub fn game_mut(&mut self) -> &mut G {
        &mut self.game
    }

    /// What a node has been told since its last boot, and when: see [`Self::keep_events`].
    pub fn events(&self, node: Node) -> &[(Duration, Event<'static>)] {
        &self.devices[node.0].events
    }

    /// What has been sent from one node to another.
    pub fn link_traffic(&self, from: Node, to: Node) -> Traffic {
        self.network.traffic(from.0, to.0)
    }

    /// What all nodes have sent to one another.
    pub fn traffic(&self) -> Traffic {
        self.nodes().flat_map(|from| self.nodes().map(move |to| self.link_traffic(from, to))).sum()
    }

    /// Every guarantee that has been broken so far.
    pub fn violations(&self) -> &[Violation] {
        &self.checker.violations
    }

    /// How often the rare paths have run.
    pub fn marks(&self) -> Marks {
        self.checker.marks
    }

    /// Lets time pass.
    pub fn run_for(&mut self, duration: Duration) {
        self.run_until(duration, |_| false);
    }

    /// Runs until `done`, which is asked after each happening. Returns how long that took, or `None`
    /// if `limit` passed first.
    pub fn run_until(&mut self, limit: Duration, mut done: impl FnMut(&Self) -> bool) -> Option<Duration> {
        let (start, end) = (self.now, self.now.saturating_add(micros(limit)));
        while !done(self) {
            if self.agenda.peek().is_none_or(|(at, _)| at > end) {
                self.now = end;
                return None;
            }
            self.step();
        }
        Some(Duration::from_micros(self.now - start))
    }

    /// Lets the next thing happen: one arrival, one wake-up or one tick.
    pub fn step(&mut self) {
        if let Some((at, happening)) = self.agenda.pop() {
            self.now = at;
            self.happen(happening);
        }
    }

    pub(crate) fn wake(&mut self, node: usize, at: u64) {
        let device = &mut self.devices[node];
        let at = at.max(device.stalled_until);
        if at < device.wake_at {
            device.wake_at = at;
            self.agenda.plan(at, Happening::Wake(node));
        }
    }

    fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Wake(node) if self.devices[node].wake_at == self.now => {
                self.devices[node].wake_at = u64::MAX;
                self.drive(node, None);
            }
            Happening::Wake(_) => {}
            Happening::Arrival(datagram) => {
                let Datagram { from, to, node, ref bytes } = *datagram;
                let own = self.address(Node(node));
                if to == own
                    || to == node::broadcast()
                    || (!self.internet.is_flat() && self.internet.admits(self.now, from, to, (node, own)))
                {
                    self.arrive(from, Node(node), bytes);
                }
                self.agenda.recycle(datagram);
            }
            Happening::Tick => {
                self.agenda.plan(self.now + self.tick.unwrap_or(1), Happening::Tick);
                for node in self.nodes() {
                    let device = &mut self.devices[node.0];
                    if let Some(session) =
                        device.session.as_mut().filter(|_| self.now >= device.stalled_until)
                    {
                        session.handle(device.clock.read(self.now), Input::Wake);
                        self.game.on_tick(node, session);
                        self.drive(node.0, None);
                    }
                }
                self.check_game(G::check);
            }
        }
    }

    pub(crate) fn check_game(&mut self, check: fn(&Self) -> Result<(), Violation>) {
        if let Err(violation) = check(self) {
            self.checker.add(Violation { at: self.now(), ..violation });
        }
    }

    /// Hands a node any datagram now, as if it came from `from`.
    pub fn deliver(&mut self, from: Address, to: Node, bytes: Vec<u8>) {
        self.arrive(from, to, &bytes);
    }

    fn arrive(&mut self, from: Address, to: Node, bytes: &[u8]) {
        let device = &self.devices[to.0];
        if (device.session.is_some() || self.rendezvous(to).is_some()) && device.backlog.len() < SOCKET_BUFFER
        {
            self.drive(to.0, Some((from, bytes)));
        }
    }

    /// Does for one node what an adapter and a game loop would, until it has nothing more to do.
    fn drive(&mut self, at: usize, arrival: Option<(Address, &[u8])>) {
        let (node, device) = (Node(at), &mut self.devices[at]);
        if self.now < device.stalled_until {
            device.backlog.extend(arrival.map(|(from, bytes)| (from, bytes.to_vec())));
            return self.wake(at, self.now);
        }
        let Some(mut session) = device.session.take() else { return self.serve(at, arrival) };
        let local = device.clock.read(self.now);
        self.checker.now = self.now();
        let mut take = |from, bytes: &[u8]| {
            self.checker.on_delivery(from, self.internet.node_at(from), node, bytes.len());
            session.handle(local, Input::Datagram { from, bytes });
            self.checker.observe(node, &mut session);
        };
        while let Some((from, bytes)) = self.devices[at].backlog.pop_front() {
            take(from, &bytes);
        }
        if let Some((from, bytes)) = arrival {
            take(from, bytes);
        }
        let mut wake_at = u64::MAX;
        for burst in 0.. {
            match session.poll_command(local, &mut self.packet) {
                Command::Transmit { to, len } if burst < MAX_BURST => self.send(at, to, len),
                Command::Sleep { until } if until > local && burst < MAX_BURST => {
                    self.checker.observe(node, &mut session);
                    if !self.read_events(node, &mut session) {
                        wake_at = self.devices[at].when(until);
                        break;
                    }
                }
                _ => {
                    self.checker.report(Guarantee::G9, &[node], "it does not go to sleep".into());
                    break;
                }
            }
        }
        self.timeline.on_driven(self.now, node, &session, |id| self.checker.node_of(id));
        let device = &mut self.devices[at];
        device.session = Some(session);
        let hears_again_at = if device.deaf_until > self.now { device.deaf_until } else { u64::MAX };
        self.wake(at, wake_at.min(hears_again_at));
    }

    /// True if there were any, in which case the game may have acted.
    fn read_events(&mut self, node: Node, session: &mut Session<'static>) -> bool {
        let mut any = false;
        while self.now >= self.devices[node.0].deaf_until {
            let kept = if self.keeps_events { Self::next_lasting_event(session) } else { None };
            let Some(event) = kept
                .clone()
                .or_else(|| session.poll_event(&mut self.payload).expect("the buffer holds any event"))
            else {
                break;
            };
            self.devices[node.0].events.extend(kept.map(|event| (Duration::from_micros(self.now), event)));
            if matches!(event, Event::Turn { .. }) {
                self.timeline.on_turn(self.now, node);
            }
            self.checker.on_event(node, session, &event);
            if !matches!(event, Event::WriteResolved { write, .. } if self.devices[node.0].bookings.contains(&write))
            {
                self.game.on_event(node, session, &event);
            }
            any = true;
        }
        any
    }

    fn next_lasting_event(session: &mut Session<'static>) -> Option<Event<'static>> {
        match session.poll_event(&mut []) {
            Err(Error::BufferTooSmall { needed }) => session.poll_event(vec![0; needed].leak()),
            other => other,
        }
        .expect("the buffer is as long as was asked for")
    }

    pub(crate) fn send(&mut self, sender: usize, to: Address, len: usize) {
        let (mut from, count) = (self.address(Node(sender)), self.devices.len());
        self.checker.on_send(Node(sender), to, len);
        self.timeline.on_send(self.now, Node(sender), len);
        if !self.internet.is_flat() {
            let Some(source) = self.internet.send(self.now, sender, from, to) else { return };
            from = source;
        }
        let receivers = match self.internet.node_at(to) {
            Some(node) if node < count => node..node + 1,
            _ if to == node::broadcast() => 0..count,
            _ => 0..0,
        };
        for node in receivers {
            if to == node::broadcast() && (node == sender || !self.internet.are_neighbours(sender, node)) {
                continue;
            }
            if self.agenda.planned.is_multiple_of(61) || self.packet[0] < 0x80 {
                self.overheard.truncate(63);
                self.overheard.push_front((node, self.packet[..len].to_vec()));
            }
            for at in self.network.carry(self.now, sender, node, len).into_iter().flatten() {
                self.agenda.plan_arrival(at, from, to, node, &self.packet[..len]);
            }
        }
    }
}
