//! A player that needs no hands.

use std::time::Duration;

use glam::Vec2;

use crate::economy::Item;
use crate::health::Health;
use crate::rules::{self, Cooldown, Input};
use crate::scene::{Player, Scene};

const MOOD_LASTS: Duration = Duration::from_secs(5);
/// It changes its keys and its target no more often than a quick person.
const REACTION: Duration = Duration::from_millis(150);

/// Shoots at the nearest enemy, gathers loot, goes shopping, and now and then rides the ferry.
#[derive(Clone, Debug)]
pub struct Bot {
    random: fastrand::Rng,
    mood: Cooldown,
    reaction: Cooldown,
    held: Input,
    wants_a_ride: bool,
    /// Where it goes when it has nothing to do.
    post: Vec2,
}

impl Bot {
    /// The same seed makes the same choices.
    pub fn new(seed: u64) -> Bot {
        let (mood, reaction, held, wants_a_ride, post) = Default::default();
        Bot { random: fastrand::Rng::with_seed(seed), mood, reaction, held, wants_a_ride, post }
    }

    /// What it does in this frame.
    pub fn play(&mut self, scene: &Scene) -> Input {
        let Some(me) = scene.me() else { return Input::default() };
        if self.mood.fires(scene.frame, MOOD_LASTS, true) {
            (self.wants_a_ride, self.post) = (self.random.u8(..3) == 0, rules::gate(&mut self.random) * 0.6);
        }
        if self.reaction.fires(scene.frame, REACTION, true) {
            self.held = self.decide(scene, me);
        }
        self.held
    }

    fn decide(&self, scene: &Scene, me: &Player) -> Input {
        let (here, buy) = (me.body.place, wish(me));
        let ferry = scene.ferry.map(|(_, it)| it.place);
        let loot = scene.loot.iter().map(|it| it.place).filter(|&it| !rules::is_lava(it));
        let walk = match ferry {
            Some(ferry) if me.is_aboard && (self.wants_a_ride || rules::is_lava(here)) => ferry - here,
            Some(ferry) if self.wants_a_ride && !rules::is_lava(ferry) => around_lava(here, ferry),
            _ if buy.is_some() => around_lava(here, rules::SHOP),
            _ => around_lava(here, nearest(here, loot).unwrap_or(self.post)),
        };
        let target = nearest(here, scene.enemies.iter().map(|it| it.body.place));
        Input { walk, aim: target.map_or(me.aim, |it| (it - here).to_angle()), fire: target.is_some(), buy }
    }
}

fn wish(me: &Player) -> Option<Item> {
    let item = if me.health.share_of(Health::FULL) < 0.5 { Item::Medkit } else { Item::Upgrade };
    me.purse.after_buying(item).map(|_| item)
}

fn nearest(here: Vec2, places: impl Iterator<Item = Vec2>) -> Option<Vec2> {
    places.min_by(|a, b| a.distance_squared(here).total_cmp(&b.distance_squared(here)))
}

/// The way to a goal, or else along the shore.
fn around_lava(here: Vec2, goal: Vec2) -> Vec2 {
    let way = (goal - here).clamp_length_max(1.0);
    if rules::is_lava(here) {
        Vec2::Y * here.y.signum()
    } else if !rules::is_lava(here + way) {
        way
    } else if here.x.abs() >= rules::LAVA.x {
        Vec2::Y * goal.y.signum()
    } else {
        Vec2::X * (here.x + goal.x).signum()
    }
}
