//! What a frame shows, and from where.

use crate::console::{Id, Status};

/// The field reaches this many metres each way from the origin.
pub const HALF_WIDTH: f64 = 16.0;
pub const HALF_HEIGHT: f64 = 9.0;

/// Which part of the plane is shown.
#[derive(Clone, Copy)]
pub struct Camera {
    pub(super) centre: [f64; 2],
    /// How many times the field's width and height.
    pub(super) scale: f64,
}

impl Camera {
    pub const FIXED: Camera = Camera { centre: [0.0; 2], scale: 1.0 };

    /// Shows every entity. It zooms in steps, so that the picture is mostly still.
    pub fn fitting([x, y, _]: [f64; 3], status: &Status) -> Camera {
        let need =
            |[at_x, at_y, _]: [f64; 3]| ((at_x - x).abs() / HALF_WIDTH).max((at_y - y).abs() / HALF_HEIGHT);
        let most = status.entities.iter().map(|entity| need(entity.position)).fold(1.0, f64::max);
        Camera { centre: [x, y], scale: 1.5f64.powf(most.log(1.5).ceil()) }
    }

    /// Where on the field a place is shown.
    pub(super) fn project(self, place: [f64; 3]) -> [f64; 2] {
        [0, 1].map(|axis| (place[axis] - self.centre[axis]) / self.scale)
    }
}

/// What one frame shows.
pub struct Scene<'a> {
    pub title: &'a str,
    /// The viewer's idea of the session, with everyone's reckoned position.
    pub status: &'a Status,
    /// Where characters truly are, as far as this process knows.
    pub truths: &'a [(Id, [f64; 3])],
    pub camera: Camera,
    /// How often the token has gone round, if there is one.
    pub round: Option<u64>,
    /// What has been typed, if typing is possible.
    pub prompt: Option<&'a str>,
    pub help: &'a str,
}
