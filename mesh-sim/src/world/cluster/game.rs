//! The game that seeds play on several servers: everything walks over borders, and everybody talks.
//!
//! In a *gentle* run no server or client fails, and so nobody may notice that there are several.

use std::collections::BTreeMap;

use fastrand::Rng;
use mesh_proto::world::{
    Audience, ClientEvent, ClientId, ClusterState, ServerEvent, WorldClient, WorldServer,
};
use mesh_proto::{Channel, EntityId, Motion, Spawn, Tenure};

use super::ledger::{Ledger, Recipient};
use crate::Guarantee::{G5, G8, G14};
use crate::world::event_view::{Outcome, require};
use crate::world::extras;
use crate::world::game::{FIELD, Walker, id_of};
use crate::world::messages::MessageChecker;
use crate::world::oracle::distance;
use crate::world::sim::WorldSim;
use crate::{Node, Violation};

/// Stands for whichever server a client sends to.
const WORLD: Node = Node(255);
const MOST_NODES: usize = 12;
/// How long after the game has put an entity somewhere, or regrouped it, viewers may still be catching up.
const UPSET_FRAMES: u32 = 100;

pub(super) struct Game {
    pub random: Rng,
    pub frame: u32,
    pub is_gentle: bool,
    pub is_resting: bool,
    pub messages: MessageChecker,
    pub ledger: Ledger,
    pub rare_paths: BTreeMap<&'static str, u64>,
    /// The frame before which each node reads no events.
    pub reads_from: BTreeMap<Node, u32>,
    /// Who moves what.
    pub walkers: BTreeMap<(Node, EntityId), Walker>,
    /// When the game last disturbed each entity.
    upset: BTreeMap<EntityId, u32>,
    radius: f64,
    /// The most entities that there have been.
    crowd: usize,
    servers: Vec<Node>,
    faults: Vec<Violation>,
}

fn node_of(client: ClientId) -> Node {
    Node(client.0 as usize)
}

impl Game {
    pub fn new(random: Rng, is_gentle: bool, radius: f32) -> Game {
        let (messages, ledger, rare_paths, reads_from, walkers, upset, servers, faults) = Default::default();
        let radius = radius.into();
        Game {
            random,
            frame: 0,
            is_gentle,
            is_resting: false,
            messages,
            ledger,
            rare_paths,
            reads_from,
            walkers,
            upset,
            radius,
            crowd: 0,
            servers,
            faults,
        }
    }

    pub fn count(&mut self, name: &'static str, count: u64) {
        *self.rare_paths.entry(name).or_default() += count;
    }

    fn check(&mut self, node: Node, outcome: Outcome) {
        self.faults
            .extend(outcome.err().map(|(guarantee, detail)| Violation::of(guarantee, &[node], detail)));
    }

    pub fn place(&mut self) -> Motion {
        Motion::at_2d([(); 2].map(|()| (self.random.f64() * 2.0 - 1.0) * FIELD))
    }

    pub fn disturb(&mut self, entity: EntityId) {
        self.upset.insert(entity, self.frame);
    }

    /// A server has given, moved or removed an entity, so whoever moves it starts from where it now is.
    pub fn on_put(&mut self, entity: EntityId) {
        self.walkers.retain(|&(node, it), _| it != entity || !self.servers.contains(&node));
    }

    fn is_upset(&self, entity: EntityId) -> bool {
        self.upset.get(&entity).is_some_and(|&at| self.frame < at + UPSET_FRAMES)
    }

    pub fn spawn(&mut self, server: &mut WorldServer<'_>, owner: Option<ClientId>) {
        let tenure = if self.random.u8(..4) == 0 { Tenure::Session } else { Tenure::Owner };
        if let Ok(entity) = server
            .spawn(owner, Spawn::new(self.place()).tenure(tenure).data(&self.random.u32(..).to_le_bytes()))
        {
            self.disturb(entity);
            self.ledger.may_be_gone.extend(owner.map(|_| entity));
        }
    }

    /// A client's game knows that any message between it and the world may have been lost.
    fn on_told_at_client(&mut self, node: Node) {
        self.servers.iter().chain([&WORLD]).for_each(|&other| self.messages.on_told_of_loss(node, other));
    }

    /// The same for the world, which is told at one server.
    fn on_told_at_server(&mut self, client: ClientId) {
        self.servers
            .iter()
            .chain([&WORLD])
            .for_each(|&other| self.messages.on_told_of_loss(other, node_of(client)));
    }

    /// A client has begun afresh, or is out.
    pub fn forget(&mut self, node: Node) {
        self.walkers.retain(|&(walker, _), _| walker != node);
        self.ledger.forget(Recipient::Client(node));
        self.on_told_at_client(node);
        self.on_told_at_server(id_of(node));
        (0..MOST_NODES).for_each(|other| self.messages.on_told_of_loss(node, Node(other)));
    }

    /// A server has died or lost its lease, and with it whatever it had yet to pass on.
    pub fn on_death(&mut self, server: Node, clients: impl Iterator<Item = Node>) {
        self.walkers.retain(|&(walker, _), _| walker != server);
        for client in clients {
            self.messages.on_told_of_loss(server, client);
            self.messages.on_told_of_loss(client, server);
        }
    }

    /// Whether a game that had stopped reading its events has caught up.
    pub fn has_read(&self, node: Node) -> bool {
        self.reads_from.get(&node).is_none_or(|&frame| self.frame > frame)
    }

    /// One frame of every game that is running.
    pub fn play(&mut self, sim: &mut WorldSim) {
        (self.frame, self.servers) = (self.frame + 1, sim.servers().collect());
        let entities: Vec<_> =
            sim.serving().flat_map(|(_, it)| it.entities()).map(|it| (it.id, it.pose.position)).collect();
        self.crowd = self.crowd.max(entities.len());
        for node in sim.servers().chain(sim.clients()).filter(|&node| sim.is_awake(node)).collect::<Vec<_>>()
        {
            let reads = self.reads_from.get(&node).is_none_or(|&frame| self.frame >= frame);
            match self.servers.contains(&node) {
                true if reads => self.run_server(sim, node, &entities),
                true => {}
                false => self.run_client(sim, node, reads, &entities),
            }
        }
        self.faults.extend(sim.check_cluster().err());
        self.faults.drain(..).for_each(|violation| sim.report(violation));
    }

    fn on_server_event(
        &mut self,
        node: Node,
        server: &mut WorldServer<'_>,
        event: &ServerEvent<'_>,
    ) -> Outcome {
        let is_seamless = |is_noticed: bool, gentle: bool| {
            require(!(is_noticed && gentle), G14, || format!("{event:?} with no fault"))
        };
        match *event {
            ServerEvent::JoinRequested { client, .. } if server.accept(client, b"").is_ok() => {
                (self.random.u8(..8) > 0).then(|| self.spawn(server, Some(client)));
                let _ = server.set_client_memo(client, &client.0.to_le_bytes());
                (!self.is_resting && self.random.bool())
                    .then(|| server.add_to_group(self.random.u32(..2), client));
            }
            ServerEvent::ClientLeft { client, .. } | ServerEvent::MessagesLost { client } => {
                self.on_told_at_server(client);
                return is_seamless(true, self.is_gentle);
            }
            ServerEvent::ClientArrived { client, is_restored } => {
                self.count(if is_restored { "clients restored" } else { "clients handed over" }, 1);
                let is_kept = server.client_memo(client).is_none_or(|memo| memo == client.0.to_le_bytes());
                return require(is_kept, G14, || format!("{client} has lost its memo"))
                    .and(is_seamless(is_restored, self.is_gentle));
            }
            ServerEvent::EntityArrived { entity, is_restored } => {
                self.count(if is_restored { "entities restored" } else { "entities handed over" }, 1);
                self.walkers.remove(&(node, entity));
                is_restored.then(|| self.ledger.forget(Recipient::Entity(entity)));
                let Some(memo) = server.entity_memo(entity) else { return Ok(()) };
                let memo = memo.try_into().ok().map(u32::from_le_bytes);
                return self
                    .ledger
                    .on_arrived(entity, memo, is_restored, self.is_gentle)
                    .and(is_seamless(is_restored, self.is_gentle));
            }
            ServerEvent::Told { entity, bytes } => {
                self.count("entities told", 1);
                return self.ledger.on_post(
                    Recipient::Entity(entity),
                    bytes.try_into().unwrap_or_default(),
                    self.is_gentle,
                );
            }
            ServerEvent::Message { from, channel, bytes } => {
                self.faults.extend(self.messages.receive((node_of(from), WORLD), channel, bytes).err());
            }
            ServerEvent::ClusterChanged { state: ClusterState::Suspended } => {
                self.count("lapses", 1);
                (!self.is_gentle).then(|| self.on_death(node, (0..MOST_NODES).map(Node)));
            }
            _ => {}
        }
        Ok(())
    }

    fn run_server(&mut self, sim: &mut WorldSim, node: Node, everything: &[(EntityId, [f64; 3])]) {
        sim.read_server_at(node, |server, event| {
            let outcome = self.on_server_event(node, server, &event);
            self.check(node, outcome);
        });
        let (clients, server) = (sim.clients().collect::<Vec<_>>(), sim.server_at_mut(node));
        if !matches!(server.cluster_state(), Some(ClusterState::Serving | ClusterState::Draining)) {
            (!self.is_gentle).then(|| self.on_death(node, clients.into_iter()));
            return;
        }
        let own: Vec<_> =
            server.entities().filter(|it| it.owner.is_none()).map(|it| (it.id, it.pose)).collect();
        self.walkers.retain(|&(walker, entity), _| walker != node || own.iter().any(|it| it.0 == entity));
        for (entity, pose) in own {
            let walker =
                self.walkers.entry((node, entity)).or_insert_with(|| Walker::from(&pose, &mut self.random));
            let mut moved = server.move_entity(entity, walker.step(self.is_resting, &mut self.random));
            if !self.is_resting {
                moved = moved.and_then(|()| server.set_entity_memo(entity, &self.frame.to_le_bytes()));
                self.ledger.on_written(entity, self.frame);
            }
            self.faults.extend(moved.err().map(|error| Violation::new(&[node], error.to_string())));
        }
        // What a game does as its server ends is as good as done by one that dies.
        if self.is_resting || server.cluster_state() != Some(ClusterState::Serving) {
            return;
        }
        (server.limits().components > 0 && !self.is_gentle)
            .then(|| extras::act_as_server(&mut self.random, server));
        let (to, number) =
            (clients[self.random.usize(..clients.len())], self.random.u8(..server.limits().channels));
        match (self.random.u8(..8), self.random.choice(everything)) {
            (0, _) => self.ledger.post(node, None, |bytes| {
                server.broadcast(Audience::All, Channel::Reliable(0), bytes, |_| {}).is_ok()
            }),
            (1, Some(&(entity, _))) => {
                self.ledger.post(node, Some(entity), |bytes| server.tell(entity, bytes).is_ok())
            }
            (2 | 3, _) => self
                .messages
                .send((node, to), number, |bytes| server.send(id_of(to), Channel::Reliable(number), bytes)),
            _ => {}
        }
    }

    fn on_client_event(
        &mut self,
        node: Node,
        client: &WorldClient<'_>,
        event: &ClientEvent<'_>,
        everything: &[(EntityId, [f64; 3])],
    ) -> Outcome {
        let unnoticed =
            |holds: bool, guarantee| require(holds, guarantee, || format!("{event:?} with no fault"));
        match *event {
            ClientEvent::Joined { .. } | ClientEvent::JoinFailed { .. } => self.forget(node),
            ClientEvent::Left { .. } => {
                self.forget(node);
                return unnoticed(!self.is_gentle, G14);
            }
            ClientEvent::Resumed => {
                self.count("clients that resumed", 1);
                self.on_told_at_client(node);
                self.ledger.forget(Recipient::Client(node));
                return unnoticed(!self.is_gentle, G5);
            }
            ClientEvent::Placed { entity } => {
                self.walkers.retain(|&(walker, _), _| walker != node);
                self.walkers.extend(
                    client.pose(entity).map(|pose| ((node, entity), Walker::from(&pose, &mut self.random))),
                );
                return unnoticed(!self.is_gentle || self.is_upset(entity), G8);
            }
            ClientEvent::Disappeared { entity, .. } => {
                self.count("disappearances", 1);
                let place = |entity| {
                    everything.iter().find(|it| it.0 == entity && !self.is_upset(entity)).map(|it| it.1)
                };
                let range =
                    client.character().and_then(place).zip(place(entity)).map(|(eye, it)| distance(eye, it));
                let has_room = usize::from(client.limits().entities) >= self.crowd + 2;
                // What is out of range now may be well within it by the time that the client hears.
                return unnoticed(
                    !(self.is_gentle && has_room && range.is_some_and(|range| range < self.radius - 15.0)),
                    G8,
                );
            }
            ClientEvent::LinkReset { client } => self.messages.on_told_of_loss(node, node_of(client)),
            ClientEvent::Message { from: None, bytes: &[a, b, c, d, e], .. } => {
                self.count("broadcasts", 1);
                return self.ledger.on_post(Recipient::Client(node), [a, b, c, d, e], self.is_gentle);
            }
            ClientEvent::Message { from, channel, bytes } => {
                self.count("messages between clients", from.is_some().into());
                let from = from.map_or(Node(bytes.get(4).copied().unwrap_or_default().into()), node_of);
                self.faults.extend(self.messages.receive((from, node), channel, bytes).err());
            }
            _ => {}
        }
        Ok(())
    }

    fn run_client(
        &mut self,
        sim: &mut WorldSim,
        node: Node,
        reads: bool,
        everything: &[(EntityId, [f64; 3])],
    ) {
        if reads {
            sim.read_client(node, |client, event| {
                let outcome = self.on_client_event(node, client, &event, everything);
                self.check(node, outcome);
            });
        }
        let (door, others) =
            (sim.address(self.servers[self.random.usize(..self.servers.len())]), sim.clients());
        let client = sim.client_mut(node);
        client.is_idle().then(|| client.join(door, b""));
        let mates: Vec<_> =
            client.groups().filter_map(|it| client.group(it)).flatten().map(node_of).collect();
        others
            .filter(|other| reads && !mates.contains(other))
            .for_each(|other| self.messages.on_told_of_loss(node, other));

        self.walkers.retain(|&(walker, entity), _| walker != node || client.character() == Some(entity));
        if let Some(walker) = client.character().and_then(|entity| self.walkers.get_mut(&(node, entity))) {
            let moved = client.move_character(walker.step(self.is_resting, &mut self.random));
            self.faults.extend(moved.err().map(|error| Violation::new(&[node], error.to_string())));
        }
        if self.is_resting {
            return;
        } else if client.limits().components > 0 && !self.is_gentle {
            extras::act_as_client(&mut self.random, client);
        } else if client.limits().components > 0 {
            let _ = client.set_component(0, &[self.random.u8(..3)]);
        }
        if self.random.u8(..3) == 0 {
            let to = self.random.choice(&mates).copied().filter(|&mate| mate != node).unwrap_or(WORLD);
            let number = self.random.u8(..client.limits().channels);
            self.messages.send((node, to), number, |bytes| match to {
                WORLD => client.send(Channel::Reliable(number), bytes),
                _ => client.send_to(id_of(to), Channel::Reliable(number), bytes),
            });
        }
    }
}
