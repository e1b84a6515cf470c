//! Playing a scenario.

use std::time::Duration;

use mesh_proto::{Limits, Security, Settings, Timing};

use super::act::come_back;
use super::medium::SharedMedium;
use super::model::{MAX_NODES, Scenario};
use crate::sim::Screener;
use crate::start::Start;
use crate::workload::add_capacities;
use crate::{Game, Node, RarePaths, Sim, Violation, Weather, Workload};

const TICK: Duration = Duration::from_millis(50);
const LONG_ABSENCE: Duration = Duration::from_secs(15);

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
        self.run_with(Workload::new(self.seed), &self.built_in_settings())
    }

    /// Plays the scenario with your game and its settings. The scenario's own fields override those, unless it
    /// [keeps them](Self::keeps_settings).
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn run_with<G: Game>(&self, game: G, settings: &Settings) -> Report {
        let mut sim = Sim::new(self.seed, game);
        self.play(&mut sim, settings);
        Report { violations: sim.violations().to_vec(), rare_paths: sim.rare_paths(), duration: sim.now() }
    }

    /// The game's own settings, if the scenario was [given any](Self::with_settings). Otherwise they are the built-in
    /// game's: small queues and a short log, so that their limits are met.
    pub fn settings(&self) -> Settings {
        self.given.as_ref().map_or_else(|| self.built_in_settings(), |given| (*given.0).clone())
    }

    fn built_in_settings(&self) -> Settings {
        let mut settings = Settings::new("mesh-sim", Security::Open);
        let limits = &mut settings.limits;
        *limits = Limits::SMALL;
        limits.members = self.seats.map_or(self.node_limit(), |seats| seats.clamp(2, MAX_NODES));
        limits.keys = self.keys.unwrap_or(u16::from(self.node_limit()) + 8).min(8192);
        (limits.entities, limits.channels) = (24, 2);
        (limits.joiners, limits.history) = (1 + (self.seed % 3) as u8, 2);
        (limits.message_bytes, limits.pool_bytes, limits.relay_bytes) = (1500, 8192, 4096);
        (limits.datagram_bytes, limits.log_bytes, limits.groups) = (512, 768, 4);
        (limits.key_bytes, limits.value_bytes, limits.profile_bytes, limits.spawn_bytes) = (16, 24, 16, 8);
        (limits.queue, limits.in_flight) = (6, 16);
        limits.addresses = if self.start == Start::Room { Limits::DEFAULT.addresses } else { 0 };
        self.game.then(|| add_capacities(limits));
        self.keeps_settings.then(|| self.impose(&mut settings));
        settings
    }

    /// Plays the scenario on a fresh simulation, which can be looked at afterwards.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn play<G: Game>(&self, sim: &mut Sim<G>, settings: &Settings) {
        sim.set_weather(self.weather);
        sim.set_tick(TICK);
        if self.keeps_settings {
            sim.checker.slowness =
                settings.timing.suspect_after.div_duration_f64(Timing::DEFAULT.suspect_after);
        }
        self.medium.and_then(SharedMedium::radio).into_iter().for_each(|radio| sim.set_radio(radio));
        let nodes: Vec<Node> = (0..self.nodes.clamp(1, MAX_NODES)).map(|_| self.add(sim, settings)).collect();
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
        let mut awaited = None;
        for step in &self.steps {
            sim.run_for(step.after);
            sim.timeline.on_step(sim.driver.now(), step.action);
            self.act(sim, settings, step.action, &mut awaited);
            sim.check_game(G::check);
            if !sim.violations().is_empty() {
                return;
            }
        }
        sim.run_for(self.steps.last().map_or(Duration::ZERO, |step| step.after));
        // A queue that is still full is a fault that has not ended.
        let draining = sim.driver.calm_access_points();
        sim.run_for(draining);
        sim.heal();
        self.end_deafness(sim);
        sim.set_weather(Weather { delay: self.weather.delay, ..Weather::default() });
        for node in sim.nodes() {
            sim.stall(node, Duration::ZERO);
            sim.stall_reader(node, Duration::ZERO);
            sim.devices[node.0].screener.iter_mut().for_each(|it| *it = Screener::AcceptsAll);
        }
        Self::end_long_absences(sim);
        Self::restore_rendezvous(sim);
        sim.converge(self.start);
    }

    /// Has members that are running again say so, if their absence would otherwise take long to wait out.
    fn end_long_absences<G: Game>(sim: &mut Sim<G>) {
        let is_long = |due: Duration| due > sim.now() + LONG_ABSENCE;
        let absent =
            sim.members().filter(|&node| sim.checker.absences.due_back(sim.id(node)).is_some_and(is_long));
        absent.collect::<Vec<_>>().into_iter().for_each(|node| _ = come_back(sim, node));
    }
}
