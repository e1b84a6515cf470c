//! Poses in the frame of another entity.

use super::Pose;
use super::math::{Quat, Vec3};

impl Quat {
    fn inverse(self) -> Quat {
        Quat { v: self.v * -1.0, w: self.w }
    }

    fn rotate(self, vector: Vec3) -> Vec3 {
        let twice = self.v.cross(vector) * 2.0;
        vector + twice * self.w + self.v.cross(twice)
    }
}

/// The velocity and the acceleration that a parent gives to a point `arm` from its centre, which moves on it at `own`.
fn carried(parent: &Pose, arm: Vec3, own: Vec3) -> (Vec3, Vec3) {
    let spin = Vec3(parent.angular_velocity);
    (
        Vec3(parent.velocity) + spin.cross(arm),
        Vec3(parent.acceleration) + spin.cross(spin.cross(arm) + own * 2.0),
    )
}

impl Pose {
    /// This pose as it is seen from `parent`: what to pass to `move_on`, so as to get on with no jump.
    pub fn relative_to(&self, parent: &Pose) -> Pose {
        let (back, arm) =
            (Quat::from_array(parent.rotation).inverse(), Vec3::between(&parent.position, &self.position));
        let own = Vec3(self.velocity) - carried(parent, arm, Vec3::ZERO).0;
        Pose {
            position: back.rotate(arm).0.map(f64::from),
            rotation: (back * Quat::from_array(self.rotation)).to_array(),
            velocity: back.rotate(own).0,
            acceleration: back.rotate(Vec3(self.acceleration) - carried(parent, arm, own).1).0,
            angular_velocity: back.rotate(Vec3(self.angular_velocity) - Vec3(parent.angular_velocity)).0,
            state: self.state,
        }
    }

    /// Where this pose is, if it is relative to `parent`: the inverse of [`Self::relative_to`].
    pub fn on(&self, parent: &Pose) -> Pose {
        let turn = Quat::from_array(parent.rotation);
        let (arm, own) =
            (turn.rotate(Vec3::between(&[0.0; 3], &self.position)), turn.rotate(Vec3(self.velocity)));
        let (velocity, acceleration) = carried(parent, arm, own);
        Pose {
            position: arm.added_to(&parent.position),
            rotation: (turn * Quat::from_array(self.rotation)).to_array(),
            velocity: (velocity + own).0,
            acceleration: (acceleration + turn.rotate(Vec3(self.acceleration))).0,
            angular_velocity: (Vec3(parent.angular_velocity) + turn.rotate(Vec3(self.angular_velocity))).0,
            state: self.state,
        }
    }
}
