//! Finds a bug in a tiny game, and shrinks it to the steps that matter.
//!
//! The host moves everyone on to the next level twice a second, and no player may ever be sent back.
//! That holds for as long as the game is tested with one host.
//!
//! ```text
//! cargo run -p mesh-sim --example planted_bug
//! ```

use std::collections::HashMap;

use mesh_proto::{Event, Limits, Security, Session, Settings};
use mesh_sim::{Game, Guarantee, Node, Scenario, Sim, Violation};

#[derive(Clone, Copy)]
enum Version {
    /// The host counts levels in its own memory, which the next host does not have.
    Buggy,
    /// The host raises the level that the session has agreed on.
    Fixed,
}

#[derive(Default)]
struct Player {
    frames: u32,
    levels_started: u8,
    level: u8,
}

struct Levels {
    version: Version,
    players: HashMap<Node, Player>,
    setback: Option<Violation>,
}

impl Game for Levels {
    fn on_start(&mut self, node: Node, _: &mut Session<'static>) {
        self.players.insert(node, Player::default());
    }

    fn on_tick(&mut self, node: Node, session: &mut Session<'static>) {
        let player = self.players.entry(node).or_default();
        player.frames += 1;
        if !session.is_host() || !player.frames.is_multiple_of(10) {
            return;
        }
        // A write that finds no room is simply made at a later frame.
        let _ = match self.version {
            Version::Buggy => {
                player.levels_started = player.levels_started.saturating_add(1);
                session.set("level", &[player.levels_started])
            }
            Version::Fixed => {
                let level = session.get("level").map(<[u8]>::to_vec);
                let next = level.as_ref().map_or(1, |level| level[0].saturating_add(1));
                session.set_if("level", level.as_deref(), Some(&[next]))
            }
        };
    }

    fn on_event(&mut self, node: Node, _: &mut Session<'static>, event: &Event<'_>) {
        let player = self.players.entry(node).or_default();
        match *event {
            // A player who comes in, or comes back from a split, takes the session as it is.
            Event::Joined { .. } | Event::StateReplaced => player.level = 0,
            Event::ValueChanged { key: "level", value: Some(&[level]) } => {
                if level < player.level {
                    let detail = format!("sent back from level {} to {level}", player.level);
                    self.setback.get_or_insert(Violation::new(&[node], detail));
                }
                player.level = level;
            }
            _ => {}
        }
    }

    fn check(sim: &Sim<Self>) -> Result<(), Violation> {
        sim.game().setback.clone().map_or(Ok(()), Err)
    }
}

/// Plays a scenario, and returns what the game had to complain of.
fn play(version: Version, scenario: &Scenario) -> Option<Violation> {
    let mut settings = Settings::new("levels", Security::Open);
    settings.limits = Limits::SMALL;
    let game = Levels { version, players: HashMap::new(), setback: None };
    let report = scenario.run_with(game, &settings);
    report.violations.into_iter().find(|violation| violation.guarantee == Guarantee::Game)
}

/// The first scenario that fails, as it was found and at its simplest.
fn hunt(version: Version) -> Option<(Scenario, Scenario)> {
    let fails = |scenario: &Scenario| play(version, scenario).is_some();
    let found = (0..20).map(Scenario::from_seed).find(fails)?;
    let simplest = found.shrink(fails);
    Some((found, simplest))
}

fn main() {
    let (found, simplest) = hunt(Version::Buggy).expect("the bug is there to be found");
    let violation = play(Version::Buggy, &simplest).expect("shrinking keeps the failure");
    println!("Seed {} fails, with {} nodes and {} steps.", found.seed, found.nodes, found.steps.len());
    println!("It shrinks to this:\n\n{simplest}\n{violation}\n");
    match play(Version::Fixed, &simplest) {
        None => println!("The fixed game passes."),
        Some(violation) => println!("The fixed game fails too: {violation}"),
    }
}

#[test]
fn the_bug_is_found_and_shrinks_to_a_few_steps() {
    let (found, simplest) = hunt(Version::Buggy).unwrap();
    assert!(simplest.steps.len() <= 2 && simplest.steps.len() < found.steps.len(), "{simplest}");
    assert!(play(Version::Buggy, &simplest.to_string().parse().unwrap()).is_some());
    assert_eq!(play(Version::Fixed, &simplest), None);
}

#[test]
fn the_fixed_game_survives_the_same_hunt() {
    assert_eq!(hunt(Version::Fixed), None);
}
