//! The way to the store and back, on which requests are late, time out, and may land all the same.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use mesh_proto::world::WorldServer;
use mesh_proto::world::store::{Change, LeaseId, Reply, Request, Ticket};

use super::store::Store;
use crate::Node;
use crate::clock::micros;
use crate::random::rng_for;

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
    /// Whether it has reached its quota. Every write fails, while reads and renewals go on.
    pub is_full: bool,
}

impl Default for StoreWeather {
    /// A healthy etcd nearby.
    fn default() -> Self {
        StoreWeather {
            delay: Duration::from_millis(2),
            jitter: Duration::from_millis(2),
            timeouts: 0.0,
            is_down: false,
            is_full: false,
        }
    }
}

type Answer = (Node, Ticket, Reply);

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
            if self.weather.is_full && matches!(request, Request::Write { .. }) {
                let at = self.after_delay(now);
                self.schedule(at, node, Step::Answer(ticket, Reply::Unknown));
                continue;
            }
            let (lease, is_lost) =
                (self.leases.get(&node).copied(), self.weather.is_down || self.cut.contains(&node));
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

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn store_mut(&mut self) -> &mut Store {
        &mut self.store
    }

    pub fn set_weather(&mut self, now: Duration, weather: StoreWeather) {
        std::mem::replace(&mut self.weather, weather).is_down.then(|| self.store.extend_leases(now));
    }

    pub fn cut(&mut self, node: Node, is_cut: bool) {
        self.cut.remove(&node);
        self.cut.extend(is_cut.then_some(node));
    }

    pub fn revoke(&mut self, node: Node) {
        if let Some(&lease) = self.leases.get(&node) {
            self.store.revoke(lease);
            self.revoked.insert(lease);
        }
    }

    /// What a node's last process asked may still land, and the replies go nowhere. Returns how far the new one's calendar is out.
    pub fn on_boot(&mut self, node: Node) -> Duration {
        self.steps.retain(|_, (to, step)| *to != node || matches!(step, Step::Apply(..)));
        for (_, step) in self.steps.values_mut().filter(|(to, _)| *to == node) {
            if let Step::Apply(_, ticket, _) = step {
                *ticket = None;
            }
        }
        Duration::from_millis(self.random.u64(..1000))
    }

    pub fn postpone(&mut self, until: u64, (node, ticket, reply): (Node, Ticket, Reply)) {
        self.schedule(until, node, Step::Answer(ticket, reply));
    }

    /// Takes the step that is due, which may be an answer for a server; or says which has broken G14, and how.
    pub fn step(&mut self) -> Result<Option<Answer>, (Node, String)> {
        match self.steps.pop_first() {
            Some((_, (node, Step::Answer(ticket, reply)))) => return Ok(Some((node, ticket, reply))),
            Some(((now, _), (node, Step::Apply(request, ticket, lease)))) if !self.weather.is_down => {
                let (reply, at) = (
                    self.apply(now, request, lease).map_err(|detail| (node, detail))?,
                    self.after_delay(now),
                );
                ticket
                    .map(|ticket| (node, ticket, reply))
                    .into_iter()
                    .for_each(|answer| self.postpone(at, answer));
            }
            _ => {}
        }
        Ok(None)
    }

    /// Fails if a server writes without its lease, or leaves an entity with two checkpoints.
    fn apply(&mut self, now: u64, request: Request, lease: Option<LeaseId>) -> Result<Reply, String> {
        let Request::Write { changes, .. } = &request else {
            return Ok(self.store.apply(Duration::from_micros(now), request));
        };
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
