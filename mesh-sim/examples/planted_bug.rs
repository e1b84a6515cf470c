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
use mesh_sim::{Failure, Game, GameScenarios, Node, Sim, Violation};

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
    is_over: bool,
}

impl Game for Levels {
    fn on_start(&mut self, node: Node, _: &mut Session<'static>) {
        self.players.insert(node, Player::default());
    }

    fn on_tick(&mut self, node: Node, session: &mut Session<'static>) {
        let player = self.players.entry(node).or_default();
        player.frames += 1;
        if self.is_over || !session.is_host() || !player.frames.is_multiple_of(10) {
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

    fn on_rest(&mut self) {
        self.is_over = true;
    }

    fn check(sim: &Sim<Self>) -> Result<(), Violation> {
        sim.game().setback.clone().map_or(Ok(()), Err)
    }
}

impl Levels {
    fn new(version: Version) -> Levels {
        Levels { version, players: HashMap::new(), setback: None, is_over: false }
    }
}

fn settings() -> Settings {
    let mut settings = Settings::new("levels", Security::Open);
    settings.limits = Limits::SMALL;
    settings
}

/// The first scenario that fails, at its simplest.
fn hunt(version: Version) -> Result<(), Failure> {
    GameScenarios::new(&settings()).check(0..20, || Levels::new(version))
}

fn main() {
    let failure = hunt(Version::Buggy).expect_err("the bug is there to be found");
    println!("{failure}");
    match failure.scenario().check(|| Levels::new(Version::Fixed)) {
        Ok(()) => println!("The fixed game passes."),
        Err(failure) => println!("The fixed game fails too: {}", failure.violation()),
    }
}

#[test]
fn the_bug_is_found_and_shrinks_to_a_few_steps() {
    let failure = hunt(Version::Buggy).unwrap_err();
    let (simplest, found) =
        (failure.scenario(), GameScenarios::new(&settings()).draw(failure.scenario().seed));
    assert!(simplest.steps.len() <= 2 && simplest.steps.len() < found.steps.len(), "{failure}");
    assert!(failure.violation().detail.starts_with("sent back"), "{failure}");

    let saved = simplest.to_string().parse::<mesh_sim::Scenario>().unwrap().with_settings(&settings());
    assert_eq!(saved.check(|| Levels::new(Version::Buggy)), Err(failure));
    assert_eq!(saved.check(|| Levels::new(Version::Fixed)), Ok(()));
}

#[test]
fn the_fixed_game_survives_the_same_hunt() {
    assert_eq!(hunt(Version::Fixed), Ok(()));
}
