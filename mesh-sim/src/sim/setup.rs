//! Setting up a simulation, and looking into it.

use std::collections::BTreeMap;
use std::time::Duration;

use mesh_proto::{Address, Event, Input, Machine, PeerId, Seed, Session, Settings};

use super::game::Game;
use super::state::{Device, Sim};
use crate::check::Checker;
use crate::clock::{Clock, micros};
use crate::net::{Driver, SimEvent, Traffic, Weather, address};
use crate::node::Node;
use crate::random::rng_for;
use crate::timeline::{Page, Timeline};
use crate::violation::{RarePaths, Violation};

impl<G: Game> Sim<G> {
    /// An empty network with a delay of 1 ms, on which `game` is played.
    pub fn new(seed: u64, game: G) -> Self {
        Sim {
            seed,
            devices: Vec::new(),
            driver: Driver::new(seed),
            servers: BTreeMap::new(),
            checker: Checker::default(),
            timeline: Timeline::default(),
            game,
            tick: None,
            keeps_events: false,
            payload: Vec::new(),
            #[cfg(feature = "record")]
            recordings: None,
        }
    }

    /// An exact copy, which goes on independently.
    pub fn fork(&self) -> Self
    where
        G: Clone,
    {
        Sim {
            devices: self.devices.iter().map(Device::fork).collect(),
            driver: self.driver.clone(),
            servers: self.servers.clone(),
            checker: self.checker.clone(),
            timeline: self.timeline.clone(),
            game: self.game.clone(),
            payload: self.payload.clone(),
            #[cfg(feature = "record")]
            recordings: None,
            ..*self
        }
    }

    /// Sets the conditions on every link that has none of its own.
    pub fn set_weather(&mut self, weather: Weather) {
        self.driver.links.weather = weather;
    }

    /// Sets the conditions on one link, in one direction; `None` returns it to the general ones.
    pub fn set_link_weather(&mut self, from: Node, to: Node, weather: Option<Weather>) {
        self.driver.links.link(from.0, to.0).weather = weather;
    }

    /// Calls [`Game::on_tick`] on every running node this often.
    pub fn set_tick(&mut self, period: Duration) {
        if self.tick.replace(micros(period).max(1)).is_none() {
            self.driver.queue.schedule(self.driver.now(), SimEvent::Tick);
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

    pub(super) fn add_device(&mut self, settings: &Settings, clock: Clock) -> Node {
        self.devices.push(Device::new(settings));
        self.driver.add_node(clock)
    }

    /// Starts a node afresh, with a new peer id and an idle session, whether or not it had crashed.
    ///
    /// # Panics
    /// If the node's settings are not valid.
    pub fn reboot(&mut self, node: Node) {
        self.crash(node);
        self.driver.boot(node);
        let device = &mut self.devices[node.0];
        device.boots += 1;
        let mut seed = [0; 32];
        rng_for(self.seed, 2 << 32 | device.boots << 16 | node.0 as u64).fill(&mut seed);
        if self.servers.contains_key(&node) {
            return self.start_server(node, Seed::from_bytes(seed));
        }
        let (seed, now) = (Seed::from_bytes(seed), self.driver.local_time(node));
        let session = match () {
            #[cfg(feature = "record")]
            () if self.recordings.is_some() => {
                let tape = crate::tape::Tape::default();
                self.recordings.iter_mut().for_each(|all| all.push((node, tape.clone())));
                Session::new_recorded(&device.settings, seed, now, Box::new(tape))
            }
            () => Session::new(&device.settings, seed, now),
        };
        let session = session.unwrap_or_else(|error| panic!("bad settings: {error}"));
        let session = device.session.insert(Box::new(session));
        self.payload.resize(self.payload.len().max(Session::event_bytes(&device.settings.limits)), 0);
        self.checker.on_start(node, session, &device.settings);
        self.game.on_start(node, session);
        self.driver.wake(node);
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
        Duration::from_micros(self.driver.now())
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
        self.driver.process(node).address
    }

    /// The address that reaches every node, for [`Session::gather`] and [`Session::search`].
    pub fn local_network(&self) -> Address {
        address::broadcast()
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
        self.driver.wake(node);
        let device = &mut self.devices[node.0];
        let session = device.session.as_mut()?;
        session.handle(self.driver.local_time(node), Input::Wake);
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
        self.driver.links.traffic(from.0, to.0)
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
    pub fn rare_paths(&self) -> RarePaths {
        self.checker.rare_paths
    }

    /// Records what happens from now on, for [`Self::timeline`].
    pub fn keep_timeline(&mut self) {
        self.timeline.switch_on();
    }

    /// What has been recorded, as a self-contained HTML page: a lane for each node with its part
    /// in the election, its faults, its turns and its traffic, and then the violations and `notes`.
    pub fn timeline(&self, title: &str, notes: &str) -> String {
        let (timeline, violations) = (&self.timeline, self.violations());
        Page { title, notes, timeline, violations, end: self.driver.now().max(1), names: &[] }.to_string()
    }
}
