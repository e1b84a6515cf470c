//! The arena, and how things move and hurt in it. Lengths are in metres from its centre.

use std::time::Duration;

use glam::{Vec2, vec2};
use mesh_proto::EntityId;

use crate::economy::Item;
use crate::health::Health;
use crate::scene::{Body, Enemy, Player, Scene, Shot};
use crate::waves::Breed;

/// Half of the arena's size.
pub const ARENA: Vec2 = vec2(24.0, 13.5);
/// Half of the size of the lava pool in its middle. Enemies fly over it, and players take the ferry.
pub const LAVA: Vec2 = vec2(7.0, 3.5);
/// Half of the ferry's size.
pub const FERRY: Vec2 = vec2(2.0, 1.6);
/// The middle of the shop, where players also start.
pub const SHOP: Vec2 = vec2(0.0, 9.5);
/// How near to that a buyer must be.
pub const SHOP_RADIUS: f32 = 2.5;
/// A player's size.
pub const PLAYER_RADIUS: f32 = 0.55;
/// How long a shot flies.
pub const SHOT_LIFE: Duration = Duration::from_millis(700);
/// Enemies drop nothing while this much loot lies about.
pub const MOST_LOOT: usize = 64;
/// What a player loses to lava or enemies, once in each [`HARM_EVERY`].
pub const HARM: Health = Health::new(10);
/// See [`HARM`].
pub const HARM_EVERY: Duration = Duration::from_millis(300);

const PLAYER_SPEED: f32 = 7.0;
const SHOT_SPEED: f32 = 24.0;
/// How quickly an enemy changes course, per second.
const AGILITY: f32 = 1.5;
const REACH: f32 = 1.3;
/// How far a shooter's view of an enemy may be from the host's, for want of the latest updates.
const AIM_SLACK: f32 = 0.75;

/// What a player does in one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input {
    /// Which way to walk, at full speed if its length is 1 or more.
    pub walk: Vec2,
    /// Which way to face, in radians.
    pub aim: f32,
    /// Whether the trigger is held.
    pub fire: bool,
    /// What to buy, if in the shop.
    pub buy: Option<Item>,
}

/// Lets something happen at a steady rate, whatever the rate of frames.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cooldown {
    left: Duration,
}

impl Cooldown {
    /// Lets a `frame` pass, and says whether something that is `wanted` once in each `period` happens in it.
    pub fn fires(&mut self, frame: Duration, period: Duration, wanted: bool) -> bool {
        let fires = wanted && self.left < frame;
        self.left = (self.left + period * u32::from(fires)).saturating_sub(frame);
        fires
    }
}

/// Whether a place is in the lava pool.
pub fn is_lava(place: Vec2) -> bool {
    place.abs().cmplt(LAVA).all()
}

/// The ferry, at so many seconds into the session.
pub fn ferry(seconds: f64) -> Body {
    let (sin, cos) = (seconds * 0.4).sin_cos();
    Body { place: vec2(10.0 * sin as f32, 0.0), velocity: vec2(4.0 * cos as f32, 0.0) }
}

/// A random place on the arena's edge.
pub fn gate(random: &mut fastrand::Rng) -> Vec2 {
    let way = Vec2::from_angle(random.f32() * std::f32::consts::TAU);
    way / way.abs().max_element() * ARENA
}

impl Body {
    /// Whether a place is on this body, which is the ferry.
    pub fn carries(self, place: Vec2) -> bool {
        (place - self.place).abs().cmplt(FERRY).all()
    }

    /// This body as it walks on a deck, measured from that one's middle.
    pub fn on(self, deck: Body) -> Body {
        Body { place: self.place - deck.place, ..self }
    }
}

impl Player {
    /// How it moves on from here. The walls stop it.
    pub fn walk(&self, input: Input) -> Body {
        let (corner, velocity) = (ARENA - PLAYER_RADIUS, input.walk.clamp_length_max(1.0) * PLAYER_SPEED);
        let place = self.body.place.clamp(-corner, corner);
        let is_blocked = (place * velocity.signum()).cmpge(corner);
        Body { place, velocity: Vec2::select(is_blocked, Vec2::ZERO, velocity) }
    }

    /// A shot as it leaves the gun.
    pub fn shoot(&self, input: Input) -> Body {
        let way = Vec2::from_angle(input.aim);
        Body { place: self.body.place + way * PLAYER_RADIUS, velocity: way * SHOT_SPEED }
    }

    /// Whether it stands in lava, or an enemy touches it.
    pub fn is_in_harm(&self, scene: &Scene) -> bool {
        let touches =
            |it: &Enemy| it.body.place.distance(self.body.place) < it.breed.radius() + PLAYER_RADIUS;
        is_lava(self.body.place) && !self.is_aboard || scene.enemies.iter().any(touches)
    }

    /// Whether it can pick up what lies at a place.
    pub fn reaches(&self, place: Vec2) -> bool {
        self.body.place.distance(place) < REACH
    }

    /// Whether it can buy.
    pub fn is_in_shop(&self) -> bool {
        self.body.place.distance(SHOP) < SHOP_RADIUS
    }
}

impl Enemy {
    /// How it moves on from here: towards the nearest player, on a curve of its own so that a swarm spreads out.
    pub fn chase(&self, scene: &Scene) -> Body {
        let Body { place, velocity } = self.body;
        let ways = scene.players.iter().map(|it| it.body.place - place);
        let way = ways.min_by(|a, b| a.length_squared().total_cmp(&b.length_squared())).unwrap_or(-place);
        let swerve = Vec2::from_angle(fastrand::Rng::with_seed(self.id.to_bits()).f32() * 2.0 - 1.0);
        let wanted = swerve.rotate(way.normalize_or_zero()) * self.breed.speed();
        Body { place, velocity: velocity.lerp(wanted, (AGILITY * scene.frame.as_secs_f32()).min(1.0)) }
    }
}

impl Shot {
    /// The enemy that it has struck in the last frame, if any, and where.
    pub fn strike(&self, scene: &Scene) -> Option<(EntityId, Vec2)> {
        let (Body { place, velocity }, frame) = (self.body, scene.frame.as_secs_f32());
        scene.enemies.iter().find_map(|enemy| {
            let ago = (place - enemy.body.place).dot(velocity) / (SHOT_SPEED * SHOT_SPEED);
            let nearest = place - velocity * ago.clamp(0.0, frame);
            (nearest.distance(enemy.body.place) < enemy.breed.radius()).then_some((enemy.id, nearest))
        })
    }
}

/// Whether to believe in a hit `at` one place, on an enemy that `was` at another.
pub fn could_hit(at: Vec2, breed: Breed, was: Vec2) -> bool {
    at.distance(was) < breed.radius() + AIM_SLACK
}
