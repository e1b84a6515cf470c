//! Ways to move an entity with bevy_replicon, which leaves that to the game.

use std::collections::VecDeque;

use bevy::ecs::component::Mutable;
use bevy::prelude::{Component, DetectChangesMut, EntityRef, EntityWorldMut};
use glam::Vec2;
use mesh_shooter::scene::Body;

use super::components::{Course, Moving, Packed, Place};
use crate::link::{DELAY, FRAME};

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Positions at every tick, shown between the last two, with no buffer beyond that.
    Interpolated,
    /// Positions and velocities at every tick, shown where the latest leads.
    Extrapolated,
    /// The game runs the viewer's guess too, and writes a new course when that is `threshold` metres out.
    Reckoned { threshold: f32 },
}

/// The server's ticks. The viewer knows exactly when each was, and pays nothing for that.
#[derive(Clone, Copy)]
pub struct Ticks {
    pub frames_apart: u32,
}

impl Ticks {
    fn seconds(self, ticks: f32) -> f32 {
        ticks * self.frames_apart as f32 * FRAME.as_secs_f32()
    }
}

/// The places that a viewer has had of one entity, by tick.
#[derive(Default)]
pub struct Trail(VecDeque<(u32, Vec2)>);

/// Marks a component as changed only if it has.
pub fn set<C: Component<Mutability = Mutable> + PartialEq>(entity: &mut EntityWorldMut<'_>, value: C) {
    match entity.get_mut::<C>() {
        Some(mut old) => _ = old.set_if_neq(value),
        None => _ = entity.insert(value),
    }
}

impl Method {
    /// The owner's part, at each tick.
    pub fn write(self, entity: &mut EntityWorldMut<'_>, body: Body, tick: u32, ticks: Ticks) {
        match self {
            Method::Interpolated => set(entity, Place(Packed::new(body.place))),
            Method::Extrapolated => set(entity, Moving::new(body)),
            Method::Reckoned { threshold } => {
                let holds = entity.get::<Course>().is_some_and(|course| {
                    let age = (tick as u8).wrapping_sub(course.tick);
                    age < u8::MAX
                        && course.start.after(ticks.seconds(age.into())).distance(body.place) <= threshold
                });
                if !holds {
                    set(entity, Course { start: Moving::new(body), tick: tick as u8 });
                }
            }
        }
    }

    /// The viewer's part. The entity is as it was at the tick `heard`, and `now` is in ticks too.
    pub fn show(
        self,
        entity: EntityRef<'_>,
        trail: &mut Trail,
        heard: u32,
        now: f32,
        ticks: Ticks,
    ) -> Option<Vec2> {
        Some(match self {
            Method::Interpolated => {
                let trip = DELAY.div_duration_f32(FRAME).ceil() / ticks.frames_apart as f32;
                let place = entity.get::<Place>()?.0.get();
                // A frame before the next tick is due to arrive, it reaches the latest.
                trail.follow(heard, place, now - trip - 1.0 + 1.0 / ticks.frames_apart as f32)
            }
            Method::Extrapolated => entity.get::<Moving>()?.after(ticks.seconds(now - heard as f32)),
            Method::Reckoned { .. } => {
                let course = entity.get::<Course>()?;
                let began = heard - u32::from((heard as u8).wrapping_sub(course.tick));
                course.start.after(ticks.seconds(now - began as f32))
            }
        })
    }
}

impl Trail {
    /// Notes the latest place, and gives the one at the tick `at`, or the nearest that is known.
    fn follow(&mut self, heard: u32, place: Vec2, at: f32) -> Vec2 {
        if self.0.back().is_none_or(|last| last.0 != heard) {
            self.0.push_back((heard, place));
        }
        while self.0.get(1).is_some_and(|next| next.0 as f32 <= at) {
            self.0.pop_front();
        }
        let (from, start) = self.0[0];
        let between =
            |&(to, end): &(u32, Vec2)| start.lerp(end, ((at - from as f32) / (to - from) as f32).max(0.0));
        self.0.get(1).map_or(start, between)
    }
}
