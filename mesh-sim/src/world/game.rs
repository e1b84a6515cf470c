//! The game that seeds play: everything walks, and everybody talks.
//!
//! An entity's state holds its *generation*. The server raises it when it places the entity, and the
//! owner repeats what it was placed with, so an update from an earlier owner shows (G7).

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use fastrand::Rng;
use mesh_proto::world::{ClientEvent, ClientId, ServerEvent, Sight, WorldClient, WorldServer};
use mesh_proto::{
    Channel, EntityId, EntityState, JoinFailure, LeaveReason, Motion, Pose, Spawn, Tenure, Tuning,
};

use super::extras;
use super::messages::MessageChecker;
use super::sim::WorldSim;
use crate::{Guarantee, Node, Violation};

const SERVER: Node = WorldSim::SERVER;
/// Things stay within about this distance of the origin.
pub(super) const FIELD: f64 = 25.0;

pub(super) fn id_of(node: Node) -> ClientId {
    ClientId(node.0 as u64)
}

fn node_of(id: ClientId) -> Node {
    Node(id.0 as usize)
}

pub(super) fn generation(pose: &Pose) -> u16 {
    pose.state.first_chunk().map_or(0, |&bytes| u16::from_le_bytes(bytes))
}

/// Where its owner's game truly has an entity.
#[derive(Clone, Copy)]
pub(super) struct Walker {
    pub position: [f64; 3],
    heading: f64,
    speed: f64,
    state: EntityState,
    gives_velocity: bool,
}

impl Walker {
    pub fn from(pose: &Pose, random: &mut Rng) -> Walker {
        let (heading, gives_velocity) = (random.f64() * TAU, random.bool());
        Walker { position: pose.position, heading, speed: 6.0, state: pose.state, gives_velocity }
    }

    pub fn step(&mut self, resting: bool, random: &mut Rng) -> Motion {
        let [x, y, _] = self.position;
        if random.u8(..20) == 0 {
            self.speed = [0.0, 4.0, 6.0, 12.0][random.usize(..4)];
            self.heading = if x.hypot(y) > FIELD { (-y).atan2(-x) } else { random.f64() * TAU };
        }
        let velocity =
            [self.heading.cos(), self.heading.sin()].map(|it| if resting { 0.0 } else { it * self.speed });
        (self.position[0], self.position[1]) = (x + velocity[0] * 0.05, y + velocity[1] * 0.05);
        let motion = Motion::at(self.position).state(self.state);
        if self.gives_velocity { motion.velocity_2d(velocity.map(|it| it as f32)) } else { motion }
    }
}

/// What one node's game keeps.
#[derive(Default)]
pub(super) struct NodeState {
    /// The entities that it moves.
    pub walkers: BTreeMap<EntityId, Walker>,
    /// The latest generation that it has seen of each entity.
    generations: BTreeMap<EntityId, u16>,
    /// The frame before which it reads no events.
    pub reader_stalled_until: u32,
    /// The frame before which it does not join.
    pub rejoin_at: u32,
}

pub(super) struct Game {
    pub random: Rng,
    pub frame: u32,
    pub resting: bool,
    /// Changes which entities the custom rule hides.
    pub rule_offset: u64,
    /// By node.
    pub nodes: Vec<NodeState>,
    pub messages: MessageChecker,
    pub rare_paths: BTreeMap<&'static str, u64>,
    generation: u16,
    violations: Vec<Violation>,
}

impl Game {
    pub fn new(random: Rng, nodes: usize) -> Game {
        Game {
            random,
            frame: 0,
            resting: false,
            rule_offset: 0,
            nodes: (0..nodes).map(|_| NodeState::default()).collect(),
            messages: MessageChecker::default(),
            rare_paths: BTreeMap::new(),
            generation: 0,
            violations: Vec::new(),
        }
    }

    pub fn count(&mut self, name: &'static str, count: u64) {
        *self.rare_paths.entry(name).or_default() += count;
    }

    /// The custom rule of visibility, which hides a quarter of the entities from each viewer.
    pub fn sees(&self, viewer: ClientId, entity: EntityId) -> bool {
        !(viewer.0 + (entity.to_bits() >> 16) + self.rule_offset).is_multiple_of(4)
    }

    /// A random position, whose state holds a new generation.
    pub fn place(&mut self) -> Motion {
        self.generation += 1;
        let state = EntityState::new(&self.generation.to_le_bytes()).unwrap_or_default();
        Motion::at_2d([(); 2].map(|()| (self.random.f64() * 2.0 - 1.0) * FIELD)).state(state)
    }

    pub fn spawn(&mut self, server: &mut WorldServer<'_>, owner: Option<ClientId>) {
        // With a rare heartbeat, only a repair can make up for a lost update.
        let seldom = Tuning::DEFAULT.heartbeat(std::time::Duration::from_secs(60));
        let tuning = if self.random.bool() { Tuning::DEFAULT } else { seldom };
        let tenure = if self.random.u8(..4) == 0 { Tenure::Session } else { Tenure::Owner };
        let data = self.random.u32(..).to_le_bytes();
        let _ = server.spawn(owner, Spawn::new(self.place()).tuning(tuning).tenure(tenure).data(&data));
    }

    /// Clears a node's game when it reboots, joins or leaves. It then knows that any message may have been lost.
    pub fn forget(&mut self, node: Node) {
        let NodeState { reader_stalled_until, rejoin_at, .. } = self.nodes[node.0];
        self.nodes[node.0] = NodeState { reader_stalled_until, rejoin_at, ..NodeState::default() };
        (0..self.nodes.len()).for_each(|other| self.messages.on_told_of_loss(node, Node(other)));
    }

    /// One frame of every game that is running.
    pub fn play(&mut self, sim: &mut WorldSim) {
        self.frame += 1;
        if sim.is_awake(SERVER) {
            if self.frame >= self.nodes[0].reader_stalled_until {
                sim.read_server(|server, event| self.on_server_event(server, &event));
            }
            self.run_server(sim.server_mut());
        }
        for node in sim.clients() {
            if sim.is_awake(node) {
                self.run_client(sim, node);
            }
        }
        self.violations.drain(..).for_each(|violation| sim.report(violation));
    }

    fn on_server_event(&mut self, server: &mut WorldServer<'_>, event: &ServerEvent<'_>) {
        match *event {
            ServerEvent::JoinRequested { client, .. } if !self.resting && self.random.u8(..12) == 0 => {
                let _ = server.reject(client, b"no");
            }
            ServerEvent::JoinRequested { client, .. } => {
                if server.accept(client, b"hello").is_ok() && self.random.u8(..8) > 0 {
                    self.spawn(server, Some(client));
                }
                if !self.resting && self.random.bool() {
                    let _ = server.add_to_group(self.random.u32(..2), client);
                }
            }
            ServerEvent::ClientLeft { client, reason } => {
                self.messages.on_told_of_loss(SERVER, node_of(client));
                self.count(reason_name(reason), 1);
            }
            ServerEvent::Message { from, channel, bytes } => {
                self.violations.extend(self.messages.receive((node_of(from), SERVER), channel, bytes).err());
            }
            _ => {}
        }
    }

    fn observe(&mut self, node: Node, entity: EntityId, pose: &Pose) {
        let before = self.nodes[node.0].generations.insert(entity, generation(pose));
        if before > Some(generation(pose)) {
            let detail = format!("{entity} took an earlier owner's update");
            self.violations.push(Violation::of(Guarantee::G7, &[node], detail));
        }
    }

    fn channel(&mut self, count: u8) -> (u8, Channel) {
        let number = self.random.u8(..count);
        (number, if self.random.u8(..8) == 0 { Channel::Urgent(number) } else { Channel::Reliable(number) })
    }

    fn run_server(&mut self, server: &mut WorldServer<'_>) {
        server.review(|sight: &Sight| self.sees(sight.viewer, sight.entity));
        let entities: Vec<_> = server.entities().map(|it| (it.id, it.owner, it.pose)).collect();
        self.nodes[0].walkers.retain(|id, _| entities.iter().any(|it| (it.0, it.1) == (*id, None)));
        for (entity, owner, pose) in entities {
            self.observe(SERVER, entity, &pose);
            // A third of them are never moved.
            if owner.is_none() && !generation(&pose).is_multiple_of(3) {
                let walker = self.nodes[0].walkers.entry(entity);
                let walker = walker.or_insert_with(|| Walker::from(&pose, &mut self.random));
                let moved = server.move_entity(entity, walker.step(self.resting, &mut self.random));
                self.violations.extend(moved.err().map(|error| Violation::new(&[SERVER], error.to_string())));
            }
        }
        if !self.resting && server.limits().components > 0 {
            extras::act_as_server(&mut self.random, server);
            self.count(
                "riders",
                server.entities().filter(|it| server.parent(it.id).is_some()).count() as u64,
            );
        }
        if !self.resting {
            let (to, (number, channel)) =
                (Node(self.random.usize(1..self.nodes.len())), self.channel(server.limits().channels));
            self.messages.send((SERVER, to), number, |bytes| server.send(id_of(to), channel, bytes));
        }
    }

    fn on_client_event(&mut self, node: Node, client: &mut WorldClient<'_>, event: &ClientEvent<'_>) {
        match *event {
            ClientEvent::Joined { .. } => self.forget(node),
            ClientEvent::Left { .. } | ClientEvent::JoinFailed { .. } => {
                let full = matches!(event, ClientEvent::JoinFailed { reason: JoinFailure::Full, .. });
                self.count("refused as full", full.into());
                self.nodes[node.0].rejoin_at = self.frame + self.random.u32(..20).saturating_sub(5);
                self.forget(node);
            }
            ClientEvent::Placed { entity } => {
                // A fifth of owners never move what they are given.
                let pose = client.pose(entity).filter(|_| self.random.u8(..5) > 0);
                let walker = pose.map(|pose| (entity, Walker::from(&pose, &mut self.random)));
                self.nodes[node.0].walkers = walker.into_iter().collect();
            }
            ClientEvent::ComponentChanged { .. } => self.count("components", 1),
            ClientEvent::TransientSpawned { owner, .. } => {
                self.count("others' transients", (owner != Some(client.id())).into())
            }
            ClientEvent::Disappeared { .. } => self.count("disappearances", 1),
            ClientEvent::OwnerChanged { .. } => self.count("changes of owner", 1),
            ClientEvent::LinkReset { client } => {
                self.messages.on_told_of_loss(node, node_of(client));
                self.count("link resets", 1);
            }
            ClientEvent::Message { from, channel, bytes } => {
                let ends = (from.map_or(SERVER, node_of), node);
                self.count("messages between clients", from.is_some().into());
                self.violations.extend(self.messages.receive(ends, channel, bytes).err());
            }
            _ => {}
        }
    }

    fn run_client(&mut self, sim: &mut WorldSim, node: Node) {
        let reads = self.frame >= self.nodes[node.0].reader_stalled_until;
        if reads {
            sim.read_client(node, |client, event| self.on_client_event(node, client, &event));
        }
        if sim.client(node).is_idle() && self.frame >= self.nodes[node.0].rejoin_at {
            let _ = sim.join(node, b"hi");
        }
        let (others, client) = (sim.clients(), sim.client_mut(node));
        let group_peers: Vec<_> =
            client.groups().filter_map(|it| client.group(it)).flatten().map(node_of).collect();
        others
            .filter(|other| reads && !group_peers.contains(other))
            .for_each(|other| self.messages.on_told_of_loss(node, other));
        client.entities().for_each(|entity| self.observe(node, entity.id, &entity.pose));

        let walkers = &mut self.nodes[node.0].walkers;
        walkers.retain(|&entity, _| client.character() == Some(entity));
        for walker in walkers.values_mut() {
            let moved = client.move_character(walker.step(self.resting, &mut self.random));
            self.violations.extend(moved.err().map(|error| Violation::new(&[node], error.to_string())));
        }
        if !self.resting && client.limits().components > 0 {
            extras::act_as_client(&mut self.random, client);
        }
        if !self.resting && self.random.u8(..4) == 0 {
            let to = self.random.choice(&group_peers).copied().filter(|&peer| peer != node).unwrap_or(SERVER);
            let (number, channel) = self.channel(client.limits().channels);
            self.messages.send((node, to), number, |bytes| match to {
                SERVER => client.send(channel, bytes),
                _ => client.send_to(id_of(to), channel, bytes),
            });
        }
    }
}

fn reason_name(reason: LeaveReason) -> &'static str {
    match reason {
        LeaveReason::Left => "clients that left",
        LeaveReason::Kicked => "clients kicked",
        LeaveReason::Rebooted => "clients that logged in again",
        _ => "clients dropped",
    }
}
