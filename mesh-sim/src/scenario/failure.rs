//! From a scenario that fails to a cause that a person can read.

use std::any::Any;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use super::model::{Action, Scenario};
use crate::{Game, Sim, Violation};

/// A scenario that fails, and why. It prints as a report, through `Debug` too, so that `unwrap` and `?` show that.
///
/// ```text
/// Game at 1.000 s, node 1: the sword has 2 holders
///
/// Before that:
///      0.900 s  node 0 acts: take the sword
///      0.900 s  node 1 acts: take the sword
///      0.950 s  node 0: ValueChanged { key: "sword", value: Some([0]) }
///
/// The scenario:
/// mesh-scenario 1
/// ...
/// ```
#[derive(Clone, PartialEq)]
pub struct Failure(Box<Parts>);

#[derive(Clone, PartialEq)]
struct Parts {
    scenario: Scenario,
    violation: Violation,
    before: Vec<(Duration, String)>,
    /// The scenario's text, with the game's name for each of its actions.
    text: String,
}

fn panic_text(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

/// Whether two violations are of one invariant. Numbers and ids differ from run to run, and so do the lines after the first.
fn is_same(a: &Violation, b: &Violation) -> bool {
    fn words(detail: &str) -> impl Iterator<Item = &str> {
        let words = detail.lines().take(1).flat_map(|line| line.split(|c: char| !c.is_alphanumeric()));
        words.filter(|word| !word.is_empty() && !word.contains(|c: char| c.is_ascii_digit()))
    }
    a.guarantee == b.guarantee && words(&a.detail).eq(words(&b.detail))
}

impl Scenario {
    /// Plays the scenario under [`Self::settings`], with a game from `new_game`. A panic counts as a violation, so a
    /// game may use `assert!`.
    ///
    /// # Errors
    /// The first violation. The scenario is then played once more, to collect what led up to that.
    pub fn check<G: Game>(&self, mut new_game: impl FnMut() -> G) -> Result<(), Failure> {
        match self.first_violation(&mut Sim::new(self.seed, new_game())) {
            Some(violation) => Err(self.explain(violation, new_game())),
            None => Ok(()),
        }
    }

    /// After a panic, the simulation is only read for what it had noted.
    fn first_violation<G: Game>(&self, sim: &mut Sim<G>) -> Option<Violation> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.play(sim, &self.settings())));
        let panic = outcome.err().map(|payload| Violation {
            at: sim.now(),
            ..Violation::new(&[], format!("a panic: {}", panic_text(&*payload)))
        });
        sim.violations().first().cloned().or(panic)
    }

    fn explain<G: Game>(&self, violation: Violation, game: G) -> Failure {
        let mut text = Scenario { steps: Vec::new(), ..self.clone() }.to_string();
        text += if self.steps.is_empty() { "" } else { "\n" };
        for step in &self.steps {
            let name = if let Action::Act(_, number) = step.action { game.name_action(number) } else { None };
            text += &name.map_or(format!("{step}\n"), |name| format!("{step}   # {}\n", name.escape_debug()));
        }
        let mut sim = Sim::new(self.seed, game);
        sim.timeline.trail.keep_until(violation.at);
        let before = match self.first_violation(&mut sim) {
            Some(again) if again == violation => sim.timeline.trail.last(&violation.nodes),
            _ => vec![(
                Duration::ZERO,
                "unknown: a second run differed, so the game is not deterministic".into(),
            )],
        };
        Failure(Box::new(Parts { scenario: self.clone(), violation, before, text }))
    }
}

impl Failure {
    /// The same failure in the [simplest scenario](Scenario::shrink) that still breaks the same invariant: one of the same
    /// guarantee, whose words are the same apart from their numbers.
    #[must_use]
    pub fn shrink<G: Game>(self, mut new_game: impl FnMut() -> G) -> Failure {
        let Parts { scenario, mut violation, .. } = *self.0;
        let simplest = scenario.shrink(|simpler| {
            let found = simpler.first_violation(&mut Sim::new(simpler.seed, new_game()));
            found.filter(|found| is_same(found, &violation)).map(|found| violation = found).is_some()
        });
        simplest.explain(violation, new_game())
    }

    /// The scenario that fails.
    pub fn scenario(&self) -> &Scenario {
        &self.0.scenario
    }

    /// The invariant or guarantee that it breaks.
    pub fn violation(&self) -> &Violation {
        &self.0.violation
    }

    /// The last few steps, and the last few events of the nodes concerned, each with its time.
    pub fn before(&self) -> &[(Duration, String)] {
        &self.0.before
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n\nBefore that:", self.0.violation)?;
        self.0.before.iter().try_for_each(|(at, what)| writeln!(f, "{:10.3} s  {what}", at.as_secs_f64()))?;
        write!(f, "\nThe scenario:\n{}", self.0.text)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
