//! A person on foot, who goes straight for a while, turns, and now and then stops.

use std::f64::consts::{PI, TAU};

use fastrand::Rng;
use mesh_proto::Motion;

/// Seconds between reports.
const FRAME: f64 = 0.05;

pub struct Walker {
    random: Rng,
    /// The side of the square that it stays in.
    side: f64,
    position: [f64; 2],
    heading: f64,
    speed: f64,
    turn_rate: f64,
    frames_left: u32,
}

impl Walker {
    pub fn new(seed: u64, side: f64) -> Walker {
        let mut random = Rng::with_seed(seed);
        let (position, heading) = ([(); 2].map(|()| random.f64() * side), random.f64() * TAU);
        Walker { random, side, position, heading, speed: 0.0, turn_rate: 0.0, frames_left: 0 }
    }

    /// Where it is this many seconds after its last step.
    pub fn position_after(&self, seconds: f64) -> [f64; 2] {
        let (sin, cos) = self.heading.sin_cos();
        [self.position[0] + cos * self.speed * seconds, self.position[1] + sin * self.speed * seconds]
    }

    /// It gives no velocity, so the library has to estimate that.
    pub fn motion(&self) -> Motion {
        Motion::at_2d(self.position).heading(self.heading as f32)
    }

    /// A stop lasts 1 to 3 s, a straight 1 to 4 s, and a turn 0.5 to 1.5 s at up to 2 radians a second.
    fn decide(&mut self) {
        let (pace, turn_rate) = (1.5 + 2.5 * self.random.f64(), 4.0 * self.random.f64() - 2.0);
        (self.speed, self.turn_rate, self.frames_left) = match self.random.u8(..10) {
            0 => (0.0, 0.0, self.random.u32(20..60)),
            1..5 => (pace, 0.0, self.random.u32(20..80)),
            _ => (if self.speed > 0.0 { self.speed } else { pace }, turn_rate, self.random.u32(10..30)),
        };
    }

    pub fn step(&mut self) -> Motion {
        if self.frames_left == 0 {
            self.decide();
        }
        self.frames_left -= 1;
        self.heading += self.turn_rate * FRAME;
        let next = self.position_after(FRAME);
        if next.iter().all(|axis| (0.0..self.side).contains(axis)) {
            self.position = next;
        } else {
            self.heading += PI;
        }
        self.motion()
    }
}
