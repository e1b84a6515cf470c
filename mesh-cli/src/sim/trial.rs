//! One run of one scenario. A panic is a failure like any other, to be replayed and shrunk.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use mesh_sim::{RarePaths, Scenario, Sim, Violation, Workload};
use serde::Serialize;

thread_local! {
    static IN_TRIAL: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) };
}

/// Has a panic during a trial kept for its report, rather than printed.
pub fn quieten_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(
        move |info| {
            if IN_TRIAL.get() { LAST_PANIC.set(info.to_string()) } else { print(info) }
        },
    ));
}

#[derive(Serialize)]
pub struct Failure {
    pub guarantee: String,
    pub nodes: Vec<usize>,
    pub at_seconds: f64,
    pub detail: String,
}

impl From<&Violation> for Failure {
    fn from(violation: &Violation) -> Failure {
        Failure {
            guarantee: format!("{:?}", violation.guarantee),
            nodes: violation.nodes.iter().map(|node| node.index()).collect(),
            at_seconds: violation.at.as_secs_f64(),
            detail: violation.detail.clone(),
        }
    }
}

pub struct Trial {
    pub failures: Vec<Failure>,
    pub rare_paths: RarePaths,
    pub duration: Duration,
}

impl Trial {
    pub fn run(scenario: &Scenario) -> Trial {
        let mut sim = Sim::new(scenario.seed, Workload::new(scenario.seed));
        let panic = play(scenario, &mut sim).err().map(|detail| Failure {
            guarantee: "panic".into(),
            nodes: Vec::new(),
            at_seconds: sim.now().as_secs_f64(),
            detail,
        });
        let failures = sim.violations().iter().map(Failure::from).chain(panic).collect();
        Trial { failures, rare_paths: sim.rare_paths(), duration: sim.now() }
    }
}

pub fn timeline(scenario: &Scenario, title: &str) -> String {
    let mut sim = Sim::new(scenario.seed, Workload::new(scenario.seed));
    sim.keep_timeline();
    match play(scenario, &mut sim) {
        Ok(()) => sim.timeline(title, &scenario.to_string()),
        Err(panic) => sim.timeline(&format!("{title}, up to its panic"), &format!("{panic}\n\n{scenario}")),
    }
}

/// After a panic, the simulation is only read for what it had recorded.
fn play(scenario: &Scenario, sim: &mut Sim<Workload>) -> Result<(), String> {
    IN_TRIAL.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(|| scenario.play(sim, &scenario.settings())));
    IN_TRIAL.set(false);
    result.map_err(|_| LAST_PANIC.take())
}
