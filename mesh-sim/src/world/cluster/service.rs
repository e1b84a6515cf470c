//! The way to the store and back, on which requests are late, time out, and may land all the same.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use mesh_proto::world::store::{Change, LeaseId, Reply, Request, Ticket};
use mesh_proto::world::{ServerSettings, WorldServer};

use super::store::Store;
use crate::clock::micros;
use crate::random::rng_for;
use crate::world::sim::{Role, WorldSim};
use crate::{Guarantee, Node, Violation};

/// When an adapter gives up on a request, and how much later than that it may still land.
const TIMEOUT: u64 = 500_000;
const ZOMBIE: u64 = 3_000_000;

/// How the store treats every server.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StoreWeather {
    /// The least time that a request takes to get there, and its reply to get back.
    pub delay: Duration,
    /// Up to this much is added to each, at random.
    pub jitter: Duration,
    /// The share of requests that time out. Half of those land, up to 3 s later.
    pub timeouts: f64,
    /// Whether it has no quorum. Every request times out, and leases start afresh when it is back.
    pub is_down: bool,
}

impl Default for StoreWeather {
    /// A healthy etcd nearby.
    fn default() -> Self {
        StoreWeather { delay: Duration::from_millis(2), jitter: Duration::from_millis(2), timeouts: 0.0, is_down: false }
    }
}

enum Step {
    /// With the ticket, if the server is to have the reply; and the lease that it had when it asked.
    Apply(Request, Option<Ticket>, Option<LeaseId>),
    Answer(Ticket, Reply),
}

pub(in crate::world) struct Service {
    store: Store,
    weather: StoreWeather,
    random: Rng,
    /// By time and then in order.
    steps: BTreeMap<(u64, u64), (Node, Step)>,
    scheduled: u64,
    /// Each server's latest lease, those that were revoked behind their holders' backs, and who cannot reach the store.
    leases: BTreeMap<Node, LeaseId>,
    revoked: BTreeSet<LeaseId>,
    cut: BTreeSet<Node>,
}

impl Service {
    pub fn new(seed: u64) -> Service {
        let (store, weather, steps, leases, revoked, cut) = Default::default();
        Service { store, weather, random: rng_for(seed, 5 << 48), steps, scheduled: 0, leases, revoked, cut }
    }

    pub fn next_at(&self) -> Option<u64> {
        self.steps.first_key_value().map(|(&(at, _), _)| at)
    }

    fn schedule(&mut self, at: u64, node: Node, step: Step) {
        self.scheduled += 1;
        self.steps.insert((at, self.scheduled), (node, step));
    }

    fn after_delay(&mut self, now: u64) -> u64 {
        now + micros(self.weather.delay) + self.random.u64(..=micros(self.weather.jitter))
    }

    /// Takes a server's requests.
    pub fn collect(&mut self, now: u64, node: Node, server: &mut WorldServer<'_>) {
        while let Some((ticket, request)) = server.poll_store() {
            if let Request::Grant(lease, _) = request {
                self.leases.insert(node, lease);
            }
            let (lease, is_lost) = (self.leases.get(&node).copied(), self.weather.is_down || self.cut.contains(&node));
            if !is_lost && self.random.f64() >= self.weather.timeouts {
                let at = self.after_delay(now);
                self.schedule(at, node, Step::Apply(request, Some(ticket), lease));
                continue;
            }
            self.schedule(now + TIMEOUT, node, Step::Answer(ticket, Reply::Unknown));
            if !is_lost && self.random.bool() {
                let at = now + self.random.u64(..TIMEOUT + ZOMBIE);
                self.schedule(at, node, Step::Apply(request, None, lease));
            }
        }
    }

    pub fn is_revoked(&self, node: Node) -> bool {
        self.leases.get(&node).is_some_and(|lease| self.revoked.contains(lease))
    }

    /// Fails if a server writes without its lease, or leaves an entity with two checkpoints.
    fn apply(&mut self, now: u64, request: Request, lease: Option<LeaseId>) -> Result<Reply, String> {
        let Request::Write { changes, .. } = &request else { return Ok(self.store.apply(Duration::from_micros(now), request)) };
        let is_founding = changes.iter().all(|it| matches!(it, Change::Put(key, ..) if key == "charter"));
        let reply = self.store.apply(Duration::from_micros(now), request);
        if reply == Reply::Done && !is_founding && !lease.is_some_and(|it| self.store.has(it)) {
            return Err("it wrote to the store after its lease had ended".into());
        }
        let mut seen = BTreeSet::new();
        match checkpointed(&self.store).find(|&entity| !seen.insert(entity)) {
            Some(entity) => Err(format!("it left two checkpoints of {entity}")),
            None => Ok(reply),
        }
    }
}

/// The entity of each checkpoint that has one.
pub(super) fn checkpointed(store: &Store) -> impl Iterator<Item = &str> {
    store.keys("checkpoint/").filter_map(|(key, _)| key.rsplit('/').next()?.strip_prefix('e'))
}

impl WorldSim {
    /// Switches on a new node, with another server of the same world.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn add_server(&mut self, settings: &ServerSettings) -> Node {
        self.add_node(|sim, node| sim.start_server(node, settings))
    }

    /// The node of every server that was ever added.
    pub fn servers(&self) -> impl Iterator<Item = Node> + Clone + use<> {
        self.nodes_where(|role| matches!(role, Role::Server(_))).into_iter()
    }

    /// What the store holds.
    pub fn store(&self) -> &Store {
        &self.service.store
    }

    /// Carries out a request, as an operator might.
    pub fn edit_store(&mut self, request: Request) -> Reply {
        self.service.store.apply(self.now(), request)
    }

    /// Sets how the store treats every server from now on.
    pub fn set_store_weather(&mut self, weather: StoreWeather) {
        let was_down = std::mem::replace(&mut self.service.weather, weather).is_down;
        was_down.then(|| self.service.store.extend_leases(self.now()));
    }

    /// Whether all of one server's requests are lost.
    pub fn cut_from_store(&mut self, node: Node, is_cut: bool) {
        if is_cut { self.service.cut.insert(node) } else { self.service.cut.remove(&node) };
    }

    /// Ends a server's lease before its time, as a stalled etcd leader may.
    pub fn revoke_lease(&mut self, node: Node) {
        if let Some(&lease) = self.service.leases.get(&node) {
            self.service.store.revoke(lease);
            self.service.revoked.insert(lease);
        }
    }

    /// Starts a new process's server, with a calendar that is up to a second out.
    pub(in crate::world) fn enrol(&mut self, node: Node, server: &mut WorldServer<'_>) {
        let unix_time = Duration::from_secs(1_800_000_000) + self.now() + Duration::from_millis(self.service.random.u64(..1000));
        server.join_cluster(self.address(node), self.address(node), unix_time).expect("it is new");
        self.driver.wake(node);
        // What its last process asked may still land, and the replies go nowhere.
        self.service.steps.retain(|_, (to, step)| *to != node || matches!(step, Step::Apply(..)));
        for (_, step) in self.service.steps.values_mut().filter(|(to, _)| *to == node) {
            if let Step::Apply(_, ticket, _) = step {
                *ticket = None;
            }
        }
    }

    /// Takes the step that is due.
    pub(in crate::world) fn step_store(&mut self) {
        let Some(((now, _), (node, step))) = self.service.steps.pop_first() else { return };
        match step {
            Step::Apply(..) if self.service.weather.is_down => {}
            Step::Apply(request, ticket, lease) => match (self.service.apply(now, request, lease), ticket) {
                (Ok(reply), Some(ticket)) => {
                    let at = self.service.after_delay(now);
                    self.service.schedule(at, node, Step::Answer(ticket, reply));
                }
                (Ok(_), None) => {}
                (Err(detail), _) => self.report(Violation::of(Guarantee::G14, &[node], detail)),
            },
            Step::Answer(ticket, reply) if self.is_awake(node) => self.server_at_mut(node).on_store(ticket, reply),
            step if self.driver.process(node).is_on => self.service.schedule(self.driver.process(node).stalled_until, node, step),
            Step::Answer(..) => {}
        }
    }
}
