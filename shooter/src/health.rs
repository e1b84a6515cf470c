//! Hit points.

use serde::{Deserialize, Serialize};

/// What a player or an enemy has left, or what a blow takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Health(u16);

impl Health {
    /// An unhurt player's.
    pub const FULL: Health = Health(100);

    /// So many points.
    pub const fn new(points: u16) -> Health {
        Health(points)
    }

    /// What is left after `damage`.
    pub fn minus(self, damage: Health) -> Health {
        Health(self.0.saturating_sub(damage.0))
    }

    /// Whether none is left.
    pub fn is_gone(self) -> bool {
        self.0 == 0
    }

    /// From 0 to 1.
    pub fn share_of(self, full: Health) -> f32 {
        f32::from(self.0) / f32::from(full.0)
    }
}
