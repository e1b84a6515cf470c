//! Every way in which a few faults can strike three real sessions while their roster changes.
//!
//! The search stops before each datagram arrives, and tries each fault there. Every path then runs on
//! without faults, and must converge. Two paths never share a state, so this is a tree.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use mesh_proto::{Limits, Pacing, Security, Settings};
use mesh_sim::{RarePaths, Sim, Start, Weather, Workload};
use stateright::{Checker, HasDiscoveries, Model, Property};

/// Faults strike for this long after the change begins, which is longer than it takes.
const CHANGE_WINDOW: Duration = Duration::from_millis(400);
/// A node's crash or stall reopens the window for this long, which covers the election that follows.
const ELECTION_WINDOW: Duration = Duration::from_millis(800);
/// Long enough for a retransmission to overtake.
const DELAY: Duration = Duration::from_millis(200);
/// Long enough to be suspected, and too short to be dropped.
const STALL: Duration = Duration::from_millis(650);

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Change {
    ThirdJoins,
    HostLeaves,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Fault {
    Lose,
    Delay,
    /// These two strike the datagram's receiver, as each other node is struck before its own next one.
    Crash,
    Stall,
}

/// What names a state: the same faults before the same arrivals give the same run.
#[derive(Clone, Debug, PartialEq, Hash)]
struct Path {
    change: Change,
    faults: Vec<(u32, Fault)>,
    arrivals: u32,
}

#[derive(Clone)]
struct State {
    path: Path,
    sim: Arc<Sim<Workload>>,
    /// Until when faults may strike; `None` once the run has ended.
    window: Option<Duration>,
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.path.hash(hasher);
    }
}

impl PartialEq for State {
    fn eq(&self, other: &State) -> bool {
        self.path == other.path
    }
}

struct Search {
    /// What the first fault on a path may be, what the second, and so on.
    kinds: &'static [&'static [Fault]],
    runs: AtomicU64,
}

impl Search {
    fn begin(&self, change: Change) -> State {
        let mut settings = Settings::new("search", Security::TrustTransport);
        settings.limits = Limits::TINY;
        settings.rules.pacing = Pacing::Token;
        settings.timing.drop_after = Duration::from_secs(1);
        let mut sim = Sim::new(1, Workload::new(1));
        sim.set_weather(Weather::delay(Duration::from_millis(25)));
        sim.set_tick(Duration::from_millis(100));
        let nodes = sim.start_session(if change == Change::ThirdJoins { 2 } else { 3 }, &settings);
        sim.run_for(Duration::from_millis(500));
        match change {
            Change::ThirdJoins => {
                let (third, contact) = (sim.add(&settings), sim.address(nodes[0]));
                sim.session_mut(third).join(contact, &[]).unwrap();
            }
            Change::HostLeaves => sim.session_mut(nodes[0]).leave(),
        }
        let window = sim.now() + CHANGE_WINDOW;
        self.go_on(Path { change, faults: Vec::new(), arrivals: 0 }, sim, window)
    }

    /// Runs to the next place for a fault, or to the end if there is none.
    fn go_on(&self, path: Path, mut sim: Sim<Workload>, window: Duration) -> State {
        let left = window.saturating_sub(sim.now());
        if path.faults.len() < self.kinds.len()
            && !left.is_zero()
            && sim.run_until(left, |sim| sim.next_receiver().is_some()).is_some()
        {
            return State { path, sim: Arc::new(sim), window: Some(window) };
        }
        sim.run_for(window.saturating_sub(sim.now()));
        sim.converge(Start::Join);
        self.runs.fetch_add(1, Ordering::Relaxed);
        State { path, sim: Arc::new(sim), window: None }
    }
}

impl Model for Search {
    type State = State;
    /// `None` lets the datagram arrive.
    type Action = Option<Fault>;

    fn init_states(&self) -> Vec<State> {
        [Change::ThirdJoins, Change::HostLeaves].map(|change| self.begin(change)).into()
    }

    fn actions(&self, State { path, sim, window }: &State, actions: &mut Vec<Option<Fault>>) {
        if let Some(receiver) = sim.next_receiver().filter(|_| window.is_some()) {
            actions.push(None);
            if sim.is_awake(receiver) {
                actions.extend(self.kinds[path.faults.len()].iter().copied().map(Some));
            }
        }
    }

    fn next_state(&self, state: &State, action: Option<Fault>) -> Option<State> {
        let (mut path, mut sim, mut window) = (state.path.clone(), state.sim.fork(), state.window?);
        let receiver = sim.next_receiver()?;
        match action {
            None => sim.step(),
            Some(Fault::Lose) => sim.lose_next(),
            Some(Fault::Delay) => sim.delay_next(DELAY),
            Some(Fault::Crash) => sim.crash(receiver),
            Some(Fault::Stall) => sim.stall(receiver, STALL),
        }
        if matches!(action, Some(Fault::Crash | Fault::Stall)) {
            window = sim.now() + ELECTION_WINDOW;
        }
        match action {
            None => path.arrivals += 1,
            Some(fault) => path.faults.push((path.arrivals, fault)),
        }
        Some(self.go_on(path, sim, window))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        fn rare_paths(state: &State) -> RarePaths {
            state.sim.rare_paths()
        }
        fn ends_with(State { path, sim, window }: &State, change: Change, members: usize) -> bool {
            let roster = sim.agreed_host().map(|host| sim.session(host).members().count());
            window.is_none() && (path.change, roster) == (change, Some(members))
        }
        vec![
            Property::always(HOLDS, |_, state: &State| state.sim.violations().is_empty()),
            Property::sometimes("the third is seated", |_, it| ends_with(it, Change::ThirdJoins, 3)),
            Property::sometimes("the host is unseated", |_, it| ends_with(it, Change::HostLeaves, 2)),
            Property::sometimes("a host is lost during the join", |_, it| {
                rare_paths(it).takeovers_during_join > 0
            }),
            Property::sometimes("a turn is skipped", |_, it| rare_paths(it).skipped_turns > 0),
            Property::sometimes("the session branches", |_, it| rare_paths(it).branches > 0),
        ]
    }
}

const HOLDS: &str = "every guarantee holds";

fn search(kinds: &'static [&'static [Fault]]) {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let checker = Search { kinds, runs: AtomicU64::new(0) }.checker().threads(threads);
    let checker = checker.finish_when(HasDiscoveries::AnyFailures).spawn_dfs().join();
    let (states, runs) = (checker.unique_state_count(), checker.model().runs.load(Ordering::Relaxed));
    println!("faults: {kinds:?}; states: {states}; runs to convergence: {runs}");

    let found = checker.discoveries();
    if let Some(State { path, sim, .. }) = found.get(HOLDS).map(|path| path.last_state()) {
        panic!("{path:?}: {}", sim.violations()[0]);
    }
    for Property { name, .. } in checker.model().properties() {
        assert!(name == HOLDS || found.contains_key(name), "on no path {name}");
    }
}

#[test]
fn no_single_fault_breaks_a_guarantee() {
    search(&[&[Fault::Lose, Fault::Delay, Fault::Crash, Fault::Stall]]);
}

#[test]
#[ignore = "takes most of a minute"]
fn no_loss_after_a_crash_breaks_a_guarantee() {
    search(&[&[Fault::Crash], &[Fault::Lose]]);
}
