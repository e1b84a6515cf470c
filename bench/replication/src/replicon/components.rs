//! What bevy_replicon replicates, quantised for this arena. It writes each with postcard.

use std::f32::consts::TAU;

use bevy::prelude::{App, Component};
use bevy_replicon::prelude::AppRuleExt;
use glam::Vec2;
use mesh_shooter::health::Health;
use mesh_shooter::scene::{Body, Kind};
use serde::{Deserialize, Serialize};

pub fn register(app: &mut App) {
    app.replicate_once::<Sort>().replicate_once::<Shot>();
    app.replicate::<Place>().replicate::<Moving>().replicate::<Course>();
    app.replicate::<Aim>().replicate::<Life>();
}

/// Two coordinates of 12 bits, in steps of 0.02.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Packed([u8; 3]);

impl Packed {
    const STEP: f32 = 0.02;
    const ZERO: f32 = 2048.0;

    pub fn new(vector: Vec2) -> Packed {
        let [x, y] = ((vector / Self::STEP).round() + Self::ZERO).to_array();
        assert!([x, y].iter().all(|it| (0.0..4096.0).contains(it)), "{vector} is out of range");
        let [low, middle, high, _] = (x as u32 | (y as u32) << 12).to_le_bytes();
        Packed([low, middle, high])
    }

    pub fn get(self) -> Vec2 {
        let bits = u32::from_le_bytes([self.0[0], self.0[1], self.0[2], 0]);
        (Vec2::new((bits & 0xFFF) as f32, (bits >> 12) as f32) - Self::ZERO) * Self::STEP
    }
}

#[derive(Component, Serialize, Deserialize)]
pub struct Sort(pub Kind);

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Place(pub Packed);

/// A place, and a velocity in steps of 0.1 m/s.
#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Moving(Packed, [i8; 2]);

impl Moving {
    pub fn new(body: Body) -> Moving {
        Moving(Packed::new(body.place), (body.velocity * 10.0).round().to_array().map(|it| it as i8))
    }

    pub fn after(self, seconds: f32) -> Vec2 {
        self.0.get() + Vec2::from(self.1.map(f32::from)) / 10.0 * seconds
    }
}

/// A motion that holds until it is replaced, so it has the low byte of the tick at which it began.
#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Course {
    pub start: Moving,
    pub tick: u8,
}

/// In 256ths of a turn.
#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Aim(u8);

impl Aim {
    pub fn new(radians: f32) -> Aim {
        Aim((radians / TAU * 256.0).round() as i32 as u8)
    }

    /// In radians.
    pub fn distance(self, other: Aim) -> f32 {
        f32::from((self.0.wrapping_sub(other.0) as i8).unsigned_abs()) / 256.0 * TAU
    }
}

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Life(pub Health);

/// Sent once, as it left the gun. The viewer can fly it from there.
#[derive(Component, Serialize, Deserialize)]
pub struct Shot {
    pub place: Packed,
    pub velocity: Packed,
    pub frames_before_tick: u8,
}
