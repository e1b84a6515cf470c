//! Which enemies come, and when.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::economy::Coins;
use crate::health::Health;

/// Enemies enter this many at a time.
const SQUAD: u32 = 8;

/// How busy the game is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    /// The first wave's enemies. Each later wave has half as many more.
    first_wave: u32,
    /// The most enemies in the arena at once.
    crowd: usize,
    reload: Duration,
}

impl Mode {
    /// Waves that start small.
    pub const NORMAL: Mode = Mode { first_wave: 16, crowd: 60, reload: Duration::from_millis(140) };
    /// Over 200 enemies at all times, and guns with which eight players fire 300 shots a second.
    pub const HORDE: Mode = Mode { first_wave: 100_000, crowd: 220, reload: Duration::from_micros(26_600) };

    /// The time between one player's shots.
    pub fn reload(self) -> Duration {
        self.reload
    }
}

/// A kind of enemy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Breed {
    /// Small, quick and frail.
    Wasp,
    /// Large, slow and tough.
    Brute,
}

impl Breed {
    /// Its health when it enters.
    pub fn health(self) -> Health {
        Health::new(if self == Breed::Wasp { 60 } else { 240 })
    }

    /// In metres.
    pub fn radius(self) -> f32 {
        if self == Breed::Wasp { 0.45 } else { 0.9 }
    }

    /// In metres a second.
    pub fn speed(self) -> f32 {
        if self == Breed::Wasp { 3.5 } else { 2.0 }
    }

    /// What it drops.
    pub fn bounty(self) -> Coins {
        Coins::new(if self == Breed::Wasp { 1 } else { 5 })
    }
}

/// How far the players have come. The default is the moment before the first wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wave {
    number: u32,
    waiting: u32,
}

impl Wave {
    /// Counted from 1.
    pub fn number(self) -> u32 {
        self.number
    }

    /// If a squad is due with so many enemies `alive`: its breeds, and the wave once it has entered.
    pub fn release(self, mode: Mode, alive: usize) -> Option<(Vec<Breed>, Wave)> {
        let Wave { number, waiting } = match (self.waiting, alive) {
            (0, 0) => Wave { number: self.number + 1, waiting: mode.first_wave * (2 + self.number) / 2 },
            _ => self,
        };
        let left = waiting.saturating_sub(SQUAD);
        let squad = (left..waiting).map(|place| if place % 6 == 0 { Breed::Brute } else { Breed::Wasp });
        let is_due = waiting > 0 && alive + squad.len() <= mode.crowd;
        is_due.then(|| (squad.collect(), Wave { number, waiting: left }))
    }
}
