//! A server and a few clients on a wire that the fuzzer controls.
//!
//! What is checked here must hold whatever happens: no panic, no spin, no event beyond its buffer, and
//! a server whose tables agree with each other.

use std::hint::black_box;
use std::net::SocketAddr;
use std::time::Duration;

use arbitrary::Arbitrary;
use mesh_proto::world::*;
use mesh_proto::{Address, Command, Error, Input, Instant, Machine, Motion, Security, Seed, Spawn};

use crate::Datagram;

/// More datagrams or events than this at one instant is a spin.
const MAX_BURST: usize = 20_000;
const BEAT: Duration = Duration::from_millis(20);
const NODES: usize = 5;

/// The server, which is number zero, or a client, whose id is its number.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Node(pub u8);

impl Node {
    pub const SERVER: Node = Node(0);

    pub fn all() -> impl Iterator<Item = Node> {
        (0..NODES as u8).map(Node)
    }

    fn index(self) -> usize {
        usize::from(self.0) % NODES
    }

    pub fn is_server(self) -> bool {
        self.index() == 0
    }

    pub fn id(self) -> ClientId {
        ClientId(self.index() as u64)
    }

    pub fn address(self) -> Address {
        SocketAddr::from(([10, 0, 0, self.index() as u8], 7777)).into()
    }

    /// This client's settings in a world with those of `server`.
    pub fn settings(self, server: &ServerSettings) -> ClientSettings {
        let security = match &server.security {
            Security::Key(key) => Security::Key(self.id().key(key)),
            other => other.clone(),
        };
        let mut settings = ClientSettings::new("fuzz", self.id(), security);
        (settings.limits, settings.timing) = (server.limits, server.timing);
        settings
    }
}

pub struct Stage {
    pub server: WorldServer<'static>,
    clients: Vec<WorldClient<'static>>,
    payload_bytes: [usize; NODES],
    /// Games that read no events, and nodes to and from which everything is lost.
    deaf: [bool; NODES],
    isolated: [bool; NODES],
    /// Whether the server's game gives everybody who asks a seat and a character.
    pub welcomes: bool,
    /// Whether clients reach each other only through the server.
    pub walled: bool,
    pub now: Instant,
    /// What has been sent, and arrives at the next beat.
    pub wire: Vec<Datagram>,
}

impl Stage {
    pub fn new(
        server: &ServerSettings,
        client: impl Fn(Node) -> ClientSettings,
        now: Instant,
    ) -> Result<Stage, Error> {
        let mut payload_bytes = [0; NODES];
        let mut clients = Vec::new();
        let built = WorldServer::new(server, Seed::from_bytes([0; 32]), now)?;
        payload_bytes[0] = WorldServer::event_bytes(&server.limits);
        for node in Node::all().skip(1) {
            let settings = client(node);
            clients.push(WorldClient::new(&settings, Seed::from_bytes([node.0; 32]), now)?);
            payload_bytes[node.index()] = WorldClient::event_bytes(&settings.limits);
        }
        let (deaf, isolated, wire) = Default::default();
        Ok(Stage {
            server: built,
            clients,
            payload_bytes,
            deaf,
            isolated,
            welcomes: true,
            walled: false,
            now,
            wire,
        })
    }

    pub fn fork(&self) -> Stage {
        let clients = self.clients.iter().map(WorldClient::fork).collect();
        Stage { server: self.server.fork(), clients, wire: self.wire.clone(), ..*self }
    }

    /// The server's number stands for the first client here.
    pub fn client(&mut self, node: Node) -> &mut WorldClient<'static> {
        &mut self.clients[node.index().saturating_sub(1)]
    }

    pub fn machine(&mut self, node: Node) -> &mut dyn Machine {
        if node.is_server() { &mut self.server } else { self.client(node) }
    }

    pub fn toggle_reader(&mut self, node: Node) {
        self.deaf[node.index()] ^= true;
    }

    pub fn toggle_isolation(&mut self, node: Node) {
        self.isolated[node.index()] ^= true;
    }

    pub fn deliver(&mut self, Datagram { from, to, bytes }: &Datagram) {
        let (now, direct) = (self.now, ![*from, *to].contains(&Node::SERVER.address()));
        let receiver = Node::all().find(|node| node.address() == *to && !self.isolated[node.index()]);
        if let Some(node) = receiver.filter(|_| !(direct && self.walled)) {
            self.machine(node).handle(now, Input::Datagram { from: *from, bytes });
        }
    }

    /// Has one node seal any frames to another, which gets them at once.
    pub fn forge(&mut self, liar: Node, victim: Node, frames: &[u8]) {
        let id = (!victim.is_server()).then(|| victim.id());
        let sealed = if liar.is_server() {
            self.server.forge(id, frames)
        } else {
            self.client(liar).forge(id, frames)
        };
        if let Some((to, bytes)) = sealed {
            self.deliver(&Datagram { from: liar.address(), to, bytes });
        }
    }

    pub fn run(&mut self, beats: u8) {
        (0..beats).for_each(|_| self.beat());
    }

    /// A moment passes, the wire is delivered, and every machine is driven until it sleeps.
    pub fn beat(&mut self) {
        self.now = self.now + BEAT;
        std::mem::take(&mut self.wire).iter().for_each(|datagram| self.deliver(datagram));
        for node in Node::all() {
            self.transmit(node);
            let mut payload = vec![0; self.payload_bytes[node.index()]];
            let reads = !self.deaf[node.index()];
            assert!(
                !reads || (0..MAX_BURST).any(|_| !self.read(node, &mut payload)),
                "the events do not end"
            );
        }
    }

    /// False if there was no event.
    fn read(&mut self, node: Node, payload: &mut [u8]) -> bool {
        if !node.is_server() {
            return self.client(node).poll_event(payload).expect("any event fits").is_some();
        }
        let event = self.server.poll_event(payload).expect("any event fits");
        if let Some(ServerEvent::JoinRequested { client, .. }) = event.clone().filter(|_| self.welcomes) {
            let spawn = Spawn::new(Motion::at_2d([client.0 as f64, 0.0]));
            let _ = self.server.accept(client, b"").and_then(|()| self.server.spawn(Some(client), spawn));
        }
        event.is_some()
    }

    fn transmit(&mut self, node: Node) {
        let (from, now, mut packet) = (node.address(), self.now, [0; 1200]);
        for _ in 0..MAX_BURST {
            match self.machine(node).poll_command(now, &mut packet) {
                Command::Transmit { to, len } => {
                    assert!(len <= self.machine(node).datagram_bytes(), "a datagram is too long");
                    if !self.isolated[node.index()] {
                        self.wire.push(Datagram { from, to, bytes: packet[..len].to_vec() });
                    }
                }
                Command::Sleep { until } => {
                    return assert!(until > now || until == Instant::NEVER, "the deadline has passed");
                }
            }
        }
        panic!("the machine does not go to sleep");
    }

    /// All that a node's game can see, but for what moves with time.
    pub fn state(&mut self, node: Node) -> String {
        let key = |it: WorldEntity<'_>| (it.id, it.owner, it.data.to_vec());
        if node.is_server() {
            let entities = self.server.entities().map(|it| (self.server.last_update(it.id), key(it)));
            format!("{:?}", (self.server.clients().collect::<Vec<_>>(), entities.collect::<Vec<_>>()))
        } else {
            let client = self.client(node);
            let entities = client.entities().map(|it| (client.last_update(it.id), key(it)));
            format!(
                "{:?}",
                (client.is_idle(), client.groups().collect::<Vec<_>>(), entities.collect::<Vec<_>>())
            )
        }
    }

    /// Lets what has been done take effect, and then calls the getters, as a game's frame would.
    pub fn finish(mut self) {
        self.run(12);
        let server = &self.server;
        for entity in server.entities() {
            assert!(entity.owner.is_none_or(|owner| server.character(owner) == Some(entity.id)));
            assert!(entity.pose.position.iter().all(|axis| axis.is_finite()));
            assert!(server.viewers(entity.id).all(|viewer| server.seen_by(viewer).any(|it| it == entity.id)));
        }
        for id in server.clients() {
            assert!(
                server.seen_by(id).all(|entity| server.viewers(entity).filter(|&it| it == id).count() == 1)
            );
            assert!(
                server
                    .groups_of(id)
                    .all(|name| server.group(name).is_some_and(|mut it| it.any(|it| it == id)))
            );
            black_box(server.peer_stats(id));
        }
        for client in &self.clients {
            client.entities().for_each(|entity| _ = black_box((client.last_update(entity.id), entity)));
            let mates = client.groups().filter_map(|group| client.group(group)).flatten();
            mates.for_each(|mate| _ = black_box(client.peer_stats(mate)));
            black_box((client.character(), client.time(), client.server_stats(), client.is_connected()));
        }
    }
}
