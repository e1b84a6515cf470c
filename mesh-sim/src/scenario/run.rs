//! Playing a scenario.

use std::time::Duration;

use mesh_proto::{DeviceId, HostPreference, Key, Limits, Security, Settings};

use super::model::{Action, Scenario, SecurityMode, Who};
use crate::random::rng_for;
use crate::start::Start;
use crate::{Game, Node, RarePaths, Sim, Violation, Weather, Workload};

const MAX_NODES: usize = 16;
const TICK: Duration = Duration::from_millis(50);
const THIRTY_DAYS: Duration = Duration::from_secs(30 * 24 * 3600);

/// How a scenario went.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The guarantees that were broken; empty if all held.
    pub violations: Vec<Violation>,
    /// How often the rare paths ran.
    pub rare_paths: RarePaths,
    /// The virtual time that the run took.
    pub duration: Duration,
}

impl Scenario {
    /// Plays the scenario with the built-in [`Workload`].
    pub fn run(&self) -> Report {
        self.run_with(Workload::new(self.seed), &self.settings())
    }

    /// Plays the scenario with your game and its settings. The scenario's own fields override those.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn run_with<G: Game>(&self, game: G, settings: &Settings) -> Report {
        let mut sim = Sim::new(self.seed, game);
        self.play(&mut sim, settings);
        Report { violations: sim.violations().to_vec(), rare_paths: sim.rare_paths(), duration: sim.now() }
    }

    /// What [`Self::run`] plays with: small queues and a short log, so that their limits are met.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::new("mesh-sim", Security::Open);
        let limits = &mut settings.limits;
        *limits = Limits::SMALL;
        (limits.members, limits.entities, limits.keys, limits.channels) = (MAX_NODES as u8, 24, 24, 2);
        (limits.joiners, limits.history) = (1 + (self.seed % 3) as u8, 2);
        (limits.message_bytes, limits.pool_bytes, limits.relay_bytes) = (1500, 8192, 4096);
        (limits.datagram_bytes, limits.log_bytes, limits.groups) = (512, 768, 4);
        (limits.key_bytes, limits.value_bytes, limits.profile_bytes, limits.spawn_bytes) = (16, 24, 16, 8);
        (limits.queue, limits.in_flight) = (6, 16);
        limits.addresses = if self.start == Start::Room { Limits::DEFAULT.addresses } else { 0 };
        settings
    }

    /// Plays the scenario on a fresh simulation, which can be looked at afterwards.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn play<G: Game>(&self, sim: &mut Sim<G>, settings: &Settings) {
        sim.set_weather(self.weather);
        sim.set_tick(TICK);
        let nodes: Vec<Node> =
            (0..usize::from(self.nodes).clamp(1, MAX_NODES)).map(|_| self.add(sim, settings)).collect();
        match self.start {
            Start::Join => _ = sim.session_mut(nodes[0]).found(),
            Start::Room => Self::add_rendezvous(sim),
            _ => {}
        }
        nodes.iter().for_each(|&node| self.enter(sim, node));
        // Half of the runs let the session form before the first step, and half do not.
        if self.seed.is_multiple_of(2) {
            sim.run_until(Duration::from_secs(10), |sim| sim.members().count() == nodes.len());
        }
        for step in &self.steps {
            sim.run_for(step.after);
            sim.timeline.on_step(sim.driver.now(), step.action);
            self.act(sim, settings, step.action);
            sim.check_game(G::check);
            if !sim.violations().is_empty() {
                return;
            }
        }
        sim.run_for(self.steps.last().map_or(Duration::ZERO, |step| step.after));
        sim.heal();
        sim.set_weather(Weather { delay: self.weather.delay, ..Weather::default() });
        for node in sim.nodes() {
            sim.stall(node, Duration::ZERO);
            sim.stall_reader(node, Duration::ZERO);
        }
        Self::restore_rendezvous(sim);
        sim.converge(self.start);
    }

    fn add<G: Game>(&self, sim: &mut Sim<G>, settings: &Settings) -> Node {
        let (index, mut settings) = (sim.nodes().count(), settings.clone());
        let mut random = rng_for(self.seed, 4 << 32 | index as u64);
        settings.security = match self.security {
            SecurityMode::Key => Security::Key(Key::from_bytes([7; 32])),
            SecurityMode::Open => Security::Open,
            SecurityMode::TrustTransport => Security::TrustTransport,
        };
        (settings.rules.pacing, settings.rules.on_split) = (self.pacing, self.on_split);
        settings.rules.join_over_relay = self.join_over_relay;
        settings.device = self.device_ids.then(|| DeviceId::new(&index.to_le_bytes()));
        settings.limits.datagram_bytes = self.datagram_bytes.clamp(250, 1200);
        settings.timing.drop_after = self.drop_after.max(settings.timing.suspect_after * 2);
        settings.host_preference = match random.u8(..12) {
            0 => HostPreference::Prefer,
            1 => HostPreference::Never,
            _ => settings.host_preference,
        };
        let node =
            sim.add_with_clock(&settings, THIRTY_DAYS.mul_f64(random.f64() * 2.0), random.i32(-100..=100));
        if self.start == Start::Room {
            self.place_behind_router(sim, node);
        }
        node
    }

    /// Has an idle node come in, in the scenario's way.
    fn enter<G: Game>(&self, sim: &mut Sim<G>, node: Node) {
        if sim.servers.contains_key(&node) {
            return;
        }
        let mut random = rng_for(self.seed, sim.driver.now() ^ (node.0 as u64) << 48);
        let others: Vec<_> =
            sim.running().filter(|&(other, _)| other != node).map(|(other, _)| sim.address(other)).collect();
        let members: Vec<_> = sim.members().map(|member| sim.address(member)).collect();
        let (broadcast, session) = (sim.local_network(), sim.session_mut(node));
        let _ = match (self.start, random.choice(members)) {
            _ if !session.is_idle() => Ok(()),
            (Start::Room, _) => Self::enter_room(sim, node),
            (Start::Gather, _) => session.gather("room", broadcast),
            (_, Some(contact)) => session.join(contact, &[]),
            (Start::Participate, None) => {
                others.into_iter().try_for_each(|other| session.add_participant(other))
            }
            (Start::Join, None) => session.found(),
        };
    }

    fn act<G: Game>(&self, sim: &mut Sim<G>, settings: &Settings, action: Action) -> Option<()> {
        let count = sim.nodes().count();
        let host = sim.running().find(|(_, session)| session.is_host()).map(|(node, _)| node);
        let holder = sim.checker.turns.last().map(|&(node, _)| node);
        let node = |who: Who| match who {
            Who::Node(number) => Some(Node(usize::from(number) % count)),
            Who::Host => host,
            Who::TokenHolder => holder,
        };
        // A frozen process makes no calls.
        let awake: Vec<Node> = sim.nodes().filter(|&node| sim.is_awake(node)).collect();
        let caller = |who: Who| node(who).filter(|node| awake.contains(node));
        match action {
            Action::Weather(weather) => sim.set_weather(weather),
            Action::Cut(a, b) => sim.cut(node(a)?, node(b)?),
            Action::CutOneWay(from, to) => sim.cut_one_way(node(from)?, node(to)?),
            Action::Isolate(who) => sim.partition(&[node(who)?]),
            Action::Partition(side) => {
                let nodes = side.nodes().map(|number| Node(number.into()));
                sim.partition(&nodes.filter(|node| node.0 < count).collect::<Vec<_>>());
            }
            Action::Heal => sim.heal(),
            Action::Crash(who) => sim.crash(node(who)?),
            Action::Reboot(who) => {
                sim.reboot(node(who)?);
                self.enter(sim, node(who)?);
            }
            Action::Stall(who, duration) => sim.stall(node(who)?, duration),
            Action::StallReader(who, duration) => sim.stall_reader(node(who)?, duration),
            Action::Away(who, duration) => {
                sim.session_mut(caller(who)?).away(duration + Duration::from_secs(1)).ok()?;
                sim.run_for(Duration::from_millis(150));
                sim.stall(node(who)?, duration);
            }
            // Without a seal, it is the platform that keeps outsiders out.
            Action::Harass if self.security == SecurityMode::TrustTransport => {}
            Action::ChangeAddress(who) if self.start == Start::Room => Self::move_router(sim, node(who)?),
            Action::ChangeAddress(who) => sim.change_address(node(who)?),
            Action::Harass => sim.harass(50),
            Action::Join => {
                let idle = awake.iter().copied().find(|&node| sim.session(node).is_idle());
                let joiner = idle.or_else(|| (count < MAX_NODES).then(|| self.add(sim, settings)))?;
                self.enter(sim, joiner);
            }
            Action::Leave(who) => sim.session_mut(caller(who)?).leave(),
            Action::Kick(who) | Action::HandOver(who) => {
                let member = sim.running().find(|&(it, _)| Some(it) == node(who))?.1.id();
                let host = sim.session_mut(caller(Who::Host)?);
                if matches!(action, Action::Kick(_)) { host.kick(member) } else { host.hand_over(member) }
                    .ok()?;
            }
            Action::Act(who, number) => {
                let (game, session) = sim.with_game(caller(who)?)?;
                game.act(node(who)?, session, number);
            }
        }
        Some(())
    }
}
