//! A world of zones 100 across with 25 ms each way, whose games play every 50 ms and keep their events.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use mesh_proto::world::*;
use mesh_proto::{EntityId, Key, Limits, Motion, Security, Spawn};
use mesh_sim::world::WorldSim;
use mesh_sim::{Node, Weather};
use mesh_tests::{ms, secs};

pub const FRAME: Duration = ms(50);
pub const WEST: Node = WorldSim::SERVER;
pub const EAST: Node = Node::new(1);

fn secret() -> Key {
    Key::from_bytes([7; 32])
}

pub fn settings() -> ServerSettings {
    let (mut settings, mut cluster) =
        (ServerSettings::new("tests", Security::Key(secret())), ClusterSettings::DEFAULT);
    cluster.copies = 200;
    (settings.limits, settings.cluster, settings.transients) = (Limits::WORLD_GAME, Some(cluster), 64);
    (settings.clients, settings.extra_entities, settings.groups) = (32, 200, 8);
    settings
}

pub fn client_settings(id: ClientId) -> ClientSettings {
    let mut settings = ClientSettings::new("tests", id, Security::Key(id.key(&secret())));
    settings.limits = Limits::WORLD_GAME;
    settings
}

/// On the x axis.
pub fn at(x: f64) -> Motion {
    Motion::at([x, 0.0, 0.0])
}

pub struct Realm {
    sim: WorldSim,
    /// Each node's events in their debug form, and its messages.
    events: BTreeMap<Node, Vec<String>>,
    messages: BTreeMap<Node, Vec<Vec<u8>>>,
    /// What any server has read from any client, in order.
    pub heard: Vec<Vec<u8>>,
}

impl Deref for Realm {
    type Target = WorldSim;

    fn deref(&self) -> &WorldSim {
        &self.sim
    }
}

impl DerefMut for Realm {
    fn deref_mut(&mut self) -> &mut WorldSim {
        &mut self.sim
    }
}

impl Realm {
    pub fn with(settings: &ServerSettings, servers: usize) -> Realm {
        let mut sim = WorldSim::new(1, settings);
        sim.set_weather(Weather::delay(ms(25)));
        (1..servers).for_each(|_| _ = sim.add_server(settings));
        let mut realm = Realm { sim, events: BTreeMap::new(), messages: BTreeMap::new(), heard: Vec::new() };
        realm.play(secs(1));
        realm
    }

    /// Two servers. [`WEST`] holds the zone up to x = 50 and [`EAST`] the next, and each has a crowd too large to give away.
    pub fn divided() -> Realm {
        let mut realm = Realm::with(&settings(), 2);
        for (server, x) in [(WEST, 0.0), (EAST, 100.0)] {
            for _ in 0..40 {
                realm.server_at_mut(server).spawn(None, Spawn::new(Motion::at([x, 49.0, 49.0]))).unwrap();
            }
        }
        realm.play(secs(1));
        realm
    }

    /// A client that joins at a server with its character at `x`.
    pub fn enter(&mut self, server: Node, x: f64) -> Node {
        let id = ClientId(self.clients().count() as u64 + 1);
        self.enter_as(&client_settings(id), server, x)
    }

    pub fn enter_as(&mut self, settings: &ClientSettings, server: Node, x: f64) -> Node {
        let (node, door) = (self.add(settings), self.address(server));
        self.client_mut(node).join(door, &x.to_le_bytes()).unwrap();
        self.play(ms(600));
        node
    }

    pub fn id(&self, node: Node) -> ClientId {
        self.client(node).id()
    }

    pub fn hero(&self, node: Node) -> EntityId {
        self.client(node).character().unwrap()
    }

    pub fn home(&self, node: Node) -> Option<Node> {
        self.server_of(self.id(node))
    }

    pub fn stats(&self, server: Node) -> ClusterStats {
        self.server_at(server).cluster_stats().unwrap()
    }

    pub fn frame(&mut self) {
        for node in self.servers().filter(|&node| self.is_awake(node)).collect::<Vec<_>>() {
            self.sim.read_server_at(node, |server, event| match event {
                ServerEvent::JoinRequested { client, data } => {
                    server.accept(client, b"").unwrap();
                    server
                        .spawn(Some(client), Spawn::new(at(f64::from_le_bytes(data.try_into().unwrap()))))
                        .unwrap();
                }
                ServerEvent::Message { bytes, .. } => self.heard.push(bytes.into()),
                event => self.events.entry(node).or_default().push(format!("{event:?}")),
            });
        }
        for node in self.clients().filter(|&node| self.is_awake(node)).collect::<Vec<_>>() {
            self.sim.read_client(node, |_, event| match event {
                ClientEvent::Message { bytes, .. } => {
                    self.messages.entry(node).or_default().push(bytes.into())
                }
                event => self.events.entry(node).or_default().push(format!("{event:?}")),
            });
        }
        assert_eq!((self.check_cluster(), self.violations()), (Ok(()), &[][..]));
        self.run_for(FRAME);
    }

    pub fn play(&mut self, duration: Duration) {
        (0..duration.div_duration_f32(FRAME).round() as u32).for_each(|_| self.frame());
    }

    /// How long it takes until something holds.
    #[track_caller]
    pub fn until(&mut self, holds: impl Fn(&Realm) -> bool) -> Duration {
        let start = self.now();
        while !holds(self) {
            assert!(self.now() < start + secs(90), "it never came to be");
            self.frame();
        }
        self.now() - start
    }

    /// A node's events since they were last taken.
    pub fn take_events(&mut self, node: Node) -> Vec<String> {
        self.events.remove(&node).unwrap_or_default()
    }

    /// Those among them that start with any of these names.
    pub fn take(&mut self, node: Node, names: &[&str]) -> Vec<String> {
        self.take_events(node)
            .into_iter()
            .filter(|event| names.iter().any(|name| event.starts_with(name)))
            .collect()
    }

    pub fn saw(&self, node: Node, name: &str) -> bool {
        self.events.get(&node).is_some_and(|events| events.iter().any(|event| event.starts_with(name)))
    }

    pub fn messages(&self, node: Node) -> &[Vec<u8>] {
        self.messages.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn forget_events(&mut self) {
        self.events.clear();
    }

    #[track_caller]
    pub fn assert_at_rest(&mut self) {
        self.play(secs(3));
        assert_eq!(self.check_rest().and(self.check_cluster_rest()), Ok(()));
    }
}

/// The first `count` numbers, as messages.
pub fn numbers(count: u32) -> Vec<Vec<u8>> {
    (0..count).map(|number| number.to_le_bytes().into()).collect()
}
