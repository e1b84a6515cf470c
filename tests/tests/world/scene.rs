//! A world with 25 ms each way, whose games read their events every 10 ms and keep them.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use mesh_proto::world::*;
use mesh_proto::{EntityId, JoinFailure, Key, Motion, Security, Spawn};
use mesh_sim::world::WorldSim;
use mesh_sim::{Node, Weather};
use mesh_tests::{ms, secs};

pub const SERVER: Node = WorldSim::SERVER;
pub const FRAME: Duration = ms(10);

pub fn secret() -> Key {
    Key::from_bytes([7; 32])
}

/// Sixteen seats, and a view of 50 units.
pub fn settings() -> ServerSettings {
    let mut settings = ServerSettings::new("tests", Security::Key(secret()));
    (settings.clients, settings.extra_entities, settings.groups) = (16, 200, 8);
    settings
}

pub fn client_settings(id: u64) -> ClientSettings {
    ClientSettings::new("tests", ClientId(id), Security::Key(ClientId(id).key(&secret())))
}

/// On the x axis.
pub fn at(x: f64) -> Motion {
    Motion::at([x, 0.0, 0.0])
}

/// A frame of a short body, for `forge`.
pub fn frame(kind: u8, body: &[&[u8]]) -> Vec<u8> {
    let body = body.concat();
    [&[kind, body.len() as u8], &body[..]].concat()
}

/// One update of a resting entity that is `x` quanta along the x axis, stamped with a time.
pub fn update(millis: u64, x: u16) -> Vec<u8> {
    let fields = [(millis, 24), (0, 3), (17, 5), (0, 1), (u64::from(x) * 2, 17), (0, 17), (0, 13)];
    let bits: Vec<_> =
        fields.into_iter().flat_map(|(value, width)| (0..width).map(move |at| value >> at & 1)).collect();
    bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |byte, &bit| byte << 1 | bit as u8)).collect()
}

type Message = (Option<ClientId>, Vec<u8>);

pub struct Scene {
    sim: WorldSim,
    /// Whether the server's game accepts everybody who asks.
    pub accepts: bool,
    /// Nodes whose games read no events.
    pub deaf: Vec<Node>,
    /// Each node's events in their debug form, and the messages among them with their senders.
    events: BTreeMap<Node, Vec<String>>,
    messages: BTreeMap<Node, Vec<Message>>,
    endings: BTreeMap<Node, Result<(), JoinFailure>>,
}

impl Deref for Scene {
    type Target = WorldSim;
    fn deref(&self) -> &WorldSim {
        &self.sim
    }
}

impl DerefMut for Scene {
    fn deref_mut(&mut self) -> &mut WorldSim {
        &mut self.sim
    }
}

impl Scene {
    pub fn new(settings: &ServerSettings) -> Scene {
        let mut sim = WorldSim::new(1, settings);
        sim.set_weather(Weather::delay(ms(25)));
        let (events, messages, endings) = Default::default();
        Scene { sim, accepts: true, deaf: Vec::new(), events, messages, endings }
    }

    /// A world at rest, with a character at each of these places. Clients are numbered from 1.
    pub fn with<const N: usize>(settings: &ServerSettings, places: [f64; N]) -> (Scene, [Node; N]) {
        let (mut scene, mut ids) = (Scene::new(settings), 1..);
        let nodes = places.map(|x| scene.enter(&client_settings(ids.next().unwrap()), x));
        scene.play(secs(1));
        (scene, nodes)
    }

    /// Adds a client, and gives it a character once it is in.
    pub fn enter(&mut self, settings: &ClientSettings, x: f64) -> Node {
        let node = self.add(settings);
        assert_eq!(self.try_join(node), Ok(()));
        self.server_mut().spawn(Some(settings.id), Spawn::new(at(x)).data(b"hero")).unwrap();
        self.until(secs(1), |scene| scene.count(node, "Placed") == 1);
        node
    }

    pub fn try_join(&mut self, node: Node) -> Result<(), JoinFailure> {
        self.join(node, b"hi").unwrap();
        self.outcome(node)
    }

    /// Plays until a join has ended, and says how.
    pub fn outcome(&mut self, node: Node) -> Result<(), JoinFailure> {
        self.until(secs(40), |scene| scene.endings.contains_key(&node));
        self.endings.remove(&node).unwrap()
    }

    pub fn id(&self, node: Node) -> ClientId {
        self.client(node).id()
    }

    pub fn hero(&self, node: Node) -> EntityId {
        self.server().character(self.id(node)).unwrap()
    }

    /// Where a client shows an entity on the x axis, to the nearest hundredth.
    pub fn shown(&self, node: Node, entity: EntityId) -> Option<f64> {
        self.client(node).pose(entity).map(|pose| (pose.position[0] * 100.0).round() / 100.0)
    }

    pub fn group(&mut self, group: u32, members: &[Node]) {
        self.server_mut().create_group(group).unwrap();
        for &node in members {
            let id = self.id(node);
            self.server_mut().add_to_group(group, id).unwrap();
        }
    }

    /// Has a node seal any frames to another, which gets them at once.
    pub fn forge(&mut self, from: Node, to: Node, frames: &[u8]) {
        let id = (to != SERVER).then(|| self.id(to));
        let sealed = if from == SERVER {
            self.server_mut().forge(id, frames)
        } else {
            self.client_mut(from).forge(id, frames)
        };
        let address = self.address(from);
        self.deliver(address, to, &sealed.expect("a link").1);
    }

    /// A node's events whose debug form contains `text`.
    pub fn told(&self, node: Node, text: &str) -> Vec<&str> {
        self.events
            .get(&node)
            .into_iter()
            .flatten()
            .map(String::as_str)
            .filter(|it| it.contains(text))
            .collect()
    }

    pub fn count(&self, node: Node, text: &str) -> usize {
        self.told(node, text).len()
    }

    /// The names of a client's events about one entity.
    pub fn story(&self, node: Node, entity: EntityId) -> Vec<&str> {
        self.told(node, &format!("{entity:?}")).iter().filter_map(|event| event.split(' ').next()).collect()
    }

    /// The messages that a node has had from another.
    pub fn messages(&self, node: Node, from: Node) -> Vec<Vec<u8>> {
        let (sender, all) =
            ((from != SERVER).then(|| self.id(from)), self.messages.get(&node).into_iter().flatten());
        all.filter(|message| message.0 == sender).map(|message| message.1.clone()).collect()
    }

    pub fn frame(&mut self) {
        let Scene { sim, accepts, deaf, events, messages, endings } = self;
        sim.run_for(FRAME);
        if sim.is_awake(SERVER) && !deaf.contains(&SERVER) {
            sim.read_server(|server, event| {
                events.entry(SERVER).or_default().push(format!("{event:?}"));
                match event {
                    ServerEvent::JoinRequested { client, .. } if *accepts => {
                        _ = server.accept(client, b"welcome")
                    }
                    ServerEvent::Message { from, bytes, .. } => {
                        messages.entry(SERVER).or_default().push((Some(from), bytes.to_vec()));
                    }
                    _ => {}
                }
            });
        }
        for node in sim.clients() {
            if sim.is_awake(node) && !deaf.contains(&node) {
                sim.read_client(node, |_, event| {
                    events.entry(node).or_default().push(format!("{event:?}"));
                    match event {
                        ClientEvent::Joined { .. } => _ = endings.insert(node, Ok(())),
                        ClientEvent::JoinFailed { reason, .. } => _ = endings.insert(node, Err(reason)),
                        ClientEvent::Message { from, bytes, .. } => {
                            messages.entry(node).or_default().push((from, bytes.to_vec()));
                        }
                        _ => {}
                    }
                });
            }
        }
    }

    pub fn play(&mut self, duration: Duration) {
        (0..duration.as_millis() / FRAME.as_millis()).for_each(|_| self.frame());
    }

    #[track_caller]
    pub fn until(&mut self, limit: Duration, done: impl Fn(&Scene) -> bool) {
        let start = self.now();
        while !done(self) {
            assert!(self.now() - start < limit, "it did not happen in {limit:?}");
            self.frame();
        }
    }

    /// Has a client run round a circle that no guess can follow, so that it sends 20 updates a second.
    /// Returns the age of the oldest update that any of `viewers` held at any frame.
    pub fn dance(&mut self, dancer: Node, viewers: &[Node], duration: Duration) -> Duration {
        let (hero, mut oldest) = (self.hero(dancer), Duration::ZERO);
        for _ in 0..duration.as_millis() / 50 {
            let (sin, cos) = (self.now().as_secs_f64() * 40.0).sin_cos();
            let motion = Motion::at([cos, sin, 0.0]).velocity([0.0; 3]);
            self.client_mut(dancer).move_character(motion).unwrap();
            for _ in 0..5 {
                self.frame();
                let ages = viewers.iter().map(|&viewer| self.client(viewer).last_update(hero).unwrap().age);
                oldest = ages.fold(oldest, Duration::max);
            }
        }
        oldest
    }

    /// Lets things come to rest, and fails the test if any guarantee was broken.
    #[track_caller]
    pub fn finish(mut self) {
        self.play(secs(3));
        assert_eq!(self.check_rest(), Ok(()));
        assert_eq!(self.violations(), []);
    }
}
