//! Servers and thousands of real clients, 25 ms apart on a network that loses nothing, in virtual time.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::ops::Range;
use std::time::Duration;

use cpu_time::ThreadTime;
use mesh_proto::world::*;
use mesh_proto::{Address, Command, Input, Instant, Key, Machine, Security, Seed, Spawn};
use mesh_sim::world::cluster::Store;

use super::walker::Walker;

/// The server is driven once in each step, as by an adapter that drains its socket and then polls.
const STEP_MILLIS: u64 = 5;
const DELAY_STEPS: usize = 5;
const FRAME_STEPS: u64 = 10;
pub const SECOND_STEPS: u64 = 1000 / STEP_MILLIS;
/// Clients join over this many steps.
const JOIN_STEPS: u64 = 200;
/// The first server's node. Clients are numbered from zero.
const SERVER: usize = 0xff00;
const SECRET: [u8; 32] = [7; 32];

/// The default settings, with seats for this many.
pub fn settings(clients: u16) -> ServerSettings {
    let mut settings = ServerSettings::new("bench", Security::Key(Key::from_bytes(SECRET)));
    (settings.clients, settings.extra_entities, settings.groups) = (clients, clients, clients);
    settings
}

/// The side of the square in which each of this many has about 30 others in view.
pub fn side_for(clients: u16) -> f64 {
    16.2 * f64::from(clients).sqrt()
}

fn address(node: usize) -> Address {
    SocketAddr::from(([10, 0, (node >> 8) as u8, node as u8], 7777)).into()
}

fn seed(node: usize) -> Seed {
    Seed::from_bytes(std::array::from_fn(|at| (node >> (at % 2 * 8)) as u8))
}

/// The datagrams that arrive in one step, each with its sender, its receiver and its place in `bytes`.
#[derive(Default)]
struct Load {
    datagrams: Vec<(Address, usize, Range<usize>)>,
    bytes: Vec<u8>,
}

impl Load {
    /// Takes all that a machine has to send, and returns when it wants to be polled again.
    fn collect(
        &mut self,
        from: Address,
        machine: &mut impl Machine,
        now: Instant,
        packet: &mut [u8],
    ) -> Instant {
        loop {
            match machine.poll_command(now, packet) {
                Command::Transmit { to, len } => {
                    let Some(SocketAddr::V4(to)) = to.as_socket() else { continue };
                    let start = self.bytes.len();
                    self.bytes.extend_from_slice(&packet[..len]);
                    self.datagrams.push((from, to.ip().to_bits() as usize & 0xffff, start..start + len));
                }
                Command::Sleep { until } => return until,
            }
        }
    }
}

struct Player {
    client: WorldClient<'static>,
    walker: Walker,
    wake_at: Instant,
}

/// A square of servers, each of which is joined by the clients that start in its part of the town.
#[derive(Clone, Copy)]
pub struct Plan {
    pub across: usize,
    pub clients: usize,
    pub side: f64,
}

pub struct Town {
    plan: Plan,
    servers: Vec<WorldServer<'static>>,
    /// They answer in the next step.
    store: Store,
    players: Vec<Player>,
    steps: u64,
    /// For the servers, and for the clients.
    in_flight: VecDeque<[Load; 2]>,
    buffer: Vec<u8>,
}

/// What a stretch of play cost the server, and what the clients got for it.
#[derive(Debug, Default)]
pub struct Figures {
    /// The share of one core that a server took, and the most that it took in any 50 ms.
    pub load: f64,
    pub longest_tick: Duration,
    /// What it sent to one client each second, on average.
    pub bytes: f64,
    pub datagrams: f64,
    /// The most bytes that it sent to any client in any second.
    pub peak_bytes: u64,
    /// At the end: the mean number of others in view, and of the distance between each and its truth.
    pub in_view: f64,
    pub error: f64,
}

impl Town {
    /// Everybody has joined, and has been walking for 2 s.
    pub fn new(settings: &ServerSettings, side: f64) -> Town {
        Town::planned(settings, Plan { across: 1, clients: settings.clients.into(), side })
    }

    pub fn planned(settings: &ServerSettings, plan: Plan) -> Town {
        let server = |node: usize| {
            let mut server = WorldServer::new(settings, seed(node), Instant::ZERO).unwrap();
            if settings.cluster.is_some() {
                server.join_cluster(address(node), address(node), Duration::ZERO).unwrap();
            }
            server
        };
        let player = |node: usize| {
            let id = ClientId(node as u64);
            let mut own = ClientSettings::new("bench", id, Security::Key(id.key(&Key::from_bytes(SECRET))));
            if !settings.mixed_phase {
                // These clients never link to each other, and ten thousand of them have to fit in memory.
                (own.limits.members, own.limits.history) = (2, 1);
            }
            let client = WorldClient::new(&own, seed(node), Instant::ZERO).unwrap();
            Player { client, walker: Walker::new(id.0, plan.side), wake_at: Instant::NEVER }
        };
        let mut town = Town {
            plan,
            servers: (SERVER..SERVER + plan.across.pow(2)).map(server).collect(),
            store: Store::default(),
            players: (0..plan.clients).map(player).collect(),
            steps: 0,
            in_flight: (0..DELAY_STEPS).map(|_| Default::default()).collect(),
            buffer: vec![0; 2048],
        };
        (0..JOIN_STEPS + 2 * SECOND_STEPS).for_each(|_| _ = town.step());
        town
    }

    /// Returns the processor time that a server took, on average.
    pub fn step(&mut self) -> Duration {
        let (now, mut arrived) =
            (Instant::from_millis(self.steps * STEP_MILLIS), self.in_flight.pop_front().unwrap());
        let mut sent: [Load; 2] = Default::default();
        // The copying of what the server sends is timed, but the growing of the buffer is not.
        sent[1].datagrams.reserve(2 * arrived[1].datagrams.len());
        sent[1].bytes.reserve(2 * arrived[1].bytes.len());

        let mut took = Duration::ZERO;
        arrived[0].datagrams.sort_by_key(|&(_, to, _)| to);
        for at in 0..self.servers.len() {
            let requests = std::iter::from_fn(|| self.servers[at].poll_store()).collect::<Vec<_>>();
            let replies = requests
                .into_iter()
                .map(|(ticket, it)| (ticket, self.store.apply(now - Instant::ZERO, it)))
                .collect();
            let started = ThreadTime::now();
            self.run_server(now, at, (&arrived[0], replies), &mut sent[1]);
            took += started.elapsed() / self.servers.len() as u32;
        }

        self.run_clients(now, &arrived[1], &mut sent[1]);
        let [for_servers, for_clients] = &mut sent;
        for (from, to, place) in for_clients.datagrams.extract_if(.., |&mut (_, to, _)| to >= SERVER) {
            for_servers.datagrams.push((
                from,
                to,
                for_servers.bytes.len()..for_servers.bytes.len() + place.len(),
            ));
            for_servers.bytes.extend_from_slice(&for_clients.bytes[place]);
        }
        self.in_flight.push_back(sent);
        self.steps += 1;
        took
    }

    #[inline(never)]
    fn run_server(
        &mut self,
        now: Instant,
        at: usize,
        (arrived, replies): (&Load, Vec<(store::Ticket, store::Reply)>),
        sent: &mut Load,
    ) {
        let (server, first) =
            (&mut self.servers[at], arrived.datagrams.partition_point(|it| it.1 < SERVER + at));
        for (from, _, place) in arrived.datagrams[first..].iter().take_while(|it| it.1 == SERVER + at) {
            server.handle(now, Input::Datagram { from: *from, bytes: &arrived.bytes[place.clone()] });
        }
        replies.into_iter().for_each(|(ticket, reply)| server.on_store(ticket, reply));
        while let Some(event) = server.poll_event(&mut self.buffer).unwrap() {
            assert!(
                !matches!(event, ServerEvent::ClientLeft { .. } | ServerEvent::MessagesLost { .. }),
                "{event:?}"
            );
            let ServerEvent::JoinRequested { client, .. } = event else { continue };
            let spawn = Spawn::new(self.players[client.0 as usize].walker.motion()).data(b"walker");
            server.accept(client, b"").and_then(|()| server.spawn(Some(client), spawn)).unwrap();
        }
        sent.collect(address(SERVER + at), server, now, &mut self.buffer);
    }

    fn run_clients(&mut self, now: Instant, arrived: &Load, sent: &mut Load) {
        for (from, to, place) in &arrived.datagrams {
            let player = &mut self.players[*to];
            player.client.handle(now, Input::Datagram { from: *from, bytes: &arrived.bytes[place.clone()] });
            player.wake_at = now;
        }
        for (node, Player { client, walker, wake_at }) in self.players.iter_mut().enumerate() {
            if node as u64 % FRAME_STEPS == self.steps % FRAME_STEPS {
                client.handle(now, Input::Wake);
                if node as u64 % JOIN_STEPS == self.steps {
                    let [x, y] = walker
                        .position_after(0.0)
                        .map(|axis| (axis / self.plan.side * self.plan.across as f64) as usize);
                    client.join(address(SERVER + y * self.plan.across + x), b"").unwrap();
                }
                while let Some(event) = client.poll_event(&mut self.buffer).unwrap() {
                    assert!(
                        !matches!(event, ClientEvent::Left { .. } | ClientEvent::JoinFailed { .. }),
                        "{event:?}"
                    );
                }
                if client.character().is_some() {
                    client.move_character(walker.step()).unwrap();
                }
                *wake_at = now;
            }
            if now >= *wake_at {
                *wake_at = sent.collect(address(node), client, now, &mut self.buffer);
            }
        }
    }

    fn sent_to_each(&self) -> Vec<u64> {
        let sent = |id| self.servers.iter().find_map(|it| it.peer_stats(id)).map_or(0, |it| it.bytes_sent);
        self.players.iter().map(|it| sent(it.client.id())).collect()
    }

    #[allow(dead_code)]
    pub fn cluster_stats(&self) -> Vec<ClusterStats> {
        self.servers.iter().filter_map(WorldServer::cluster_stats).collect()
    }

    pub fn play(&mut self, seconds: u32) -> Figures {
        let (mut figures, before, mut busy) = (Figures::default(), self.servers[0].stats(), Duration::ZERO);
        for _ in 0..seconds {
            let sent = self.sent_to_each();
            for _ in 0..SECOND_STEPS / FRAME_STEPS {
                let tick = (0..FRAME_STEPS).map(|_| self.step()).sum();
                (busy, figures.longest_tick) = (busy + tick, figures.longest_tick.max(tick));
            }
            let grown = self.sent_to_each().into_iter().zip(sent).map(|(now, then)| now.saturating_sub(then));
            figures.peak_bytes = grown.fold(figures.peak_bytes, u64::max);
        }
        let (after, clients) = (self.servers[0].stats(), self.players.len() as f64);
        figures.load = busy.as_secs_f64() / f64::from(seconds);
        figures.bytes = (after.bytes_sent - before.bytes_sent) as f64 / clients / f64::from(seconds);
        figures.datagrams =
            (after.datagrams_sent - before.datagrams_sent) as f64 / clients / f64::from(seconds);

        let last = self.steps - 1;
        self.players
            .iter_mut()
            .for_each(|it| it.client.handle(Instant::from_millis(last * STEP_MILLIS), Input::Wake));
        let others = self.players.iter().flat_map(|Player { client, .. }| {
            client
                .entities()
                .filter_map(|it| Some((it.owner.filter(|&id| id != client.id())?, it.pose.position)))
        });
        let errors = others.map(|(owner, shown)| {
            let since_frame = (last - owner.0 % FRAME_STEPS) % FRAME_STEPS * STEP_MILLIS;
            let truth = self.players[owner.0 as usize].walker.position_after(since_frame as f64 / 1e3);
            (shown[0] - truth[0]).hypot(shown[1] - truth[1])
        });
        let (count, sum) = errors.fold((0.0, 0.0), |(count, sum), error| (count + 1.0, sum + error));
        Figures { in_view: count / clients, error: sum / count, ..figures }
    }
}
