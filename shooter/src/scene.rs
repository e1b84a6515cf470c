//! The game at one moment, as one member sees it. Rules, bots and the window all read this.

use std::time::Duration;

use glam::Vec2;
use mesh_proto::{EntityId, PeerId};
use serde::{Deserialize, Serialize};

use crate::economy::{Coins, Purse};
use crate::health::Health;
use crate::waves::{Breed, Wave};

/// Everything in the arena.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// The member that sees it.
    pub viewer: PeerId,
    /// The host, unless one is being elected.
    pub host: Option<PeerId>,
    /// The time since the last scene.
    pub frame: Duration,
    /// The wave.
    pub wave: Wave,
    /// The players.
    pub players: Vec<Player>,
    /// The enemies.
    pub enemies: Vec<Enemy>,
    /// The shots in flight.
    pub shots: Vec<Shot>,
    /// The loot on the floor.
    pub loot: Vec<Loot>,
    /// The moving platform.
    pub ferry: Option<(EntityId, Body)>,
}

impl Scene {
    /// The viewer's own player.
    pub fn me(&self) -> Option<&Player> {
        self.players.iter().find(|it| it.owner == self.viewer)
    }
}

/// What an entity is. Every member gets this with the spawn, and it never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A [`Player`].
    Avatar,
    /// An [`Enemy`].
    Enemy(Breed),
    /// [`Loot`].
    Loot(Coins),
    /// The moving platform.
    Ferry,
}

/// Where something is, and where it is going.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    /// In metres.
    pub place: Vec2,
    /// In metres a second.
    pub velocity: Vec2,
}

/// A member's avatar.
#[derive(Clone, Copy, Debug)]
pub struct Player {
    /// Its entity.
    pub id: EntityId,
    /// Who plays it.
    pub owner: PeerId,
    /// That member's seat, from 0.
    pub seat: usize,
    /// Where it is.
    pub body: Body,
    /// Which way it faces, in radians.
    pub aim: f32,
    /// Its health.
    pub health: Health,
    /// What it has.
    pub purse: Purse,
    /// Whether it rides the ferry.
    pub is_aboard: bool,
}

/// An enemy.
#[derive(Clone, Copy, Debug)]
pub struct Enemy {
    /// Its entity.
    pub id: EntityId,
    /// Its kind.
    pub breed: Breed,
    /// Where it is.
    pub body: Body,
    /// Its health.
    pub health: Health,
}

/// A shot in flight.
#[derive(Clone, Copy, Debug)]
pub struct Shot {
    /// Its entity.
    pub id: EntityId,
    /// Who fired it.
    pub owner: PeerId,
    /// Where it is.
    pub body: Body,
}

/// Coins on the floor.
#[derive(Clone, Copy, Debug)]
pub struct Loot {
    /// Its entity.
    pub id: EntityId,
    /// Where it lies.
    pub place: Vec2,
    /// What it is worth.
    pub coins: Coins,
}
