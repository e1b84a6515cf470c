//! This client's own character, and whether the server has its latest update.

use crate::base::Instant;
use crate::link::Delivery;
use crate::world::frames::OwnerEpoch;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Character {
    /// Its row among the views.
    pub slot: Option<usize>,
    /// The epoch in which it is ours, and the latest in which our present server has made any entity ours.
    pub epoch: OwnerEpoch,
    latest: OwnerEpoch,
    /// Whether the game has yet to hear that the server has placed it.
    pub placed: bool,
    /// Whether the server has its latest sample, and when it was last sent one.
    pub delivery: Delivery,
    pub sent_at: Instant,
    /// Whether the server has introduced every viewer to us, and so may do with few updates.
    pub spared: bool,
}

impl Character {
    /// The server shows us as owner of the entity in `slot`. An earlier character may still be in another
    /// row, if the news of that row is late.
    pub fn on_granted(&mut self, slot: usize, epoch: OwnerEpoch) {
        if epoch > self.latest {
            *self = Character {
                slot: Some(slot),
                epoch,
                latest: epoch,
                placed: true,
                spared: self.spared,
                ..Character::default()
            };
        }
    }

    /// It lacks our latest update; and if it has restored our character, its epochs may be behind the last server's.
    pub fn on_new_server(&mut self) {
        (self.delivery, self.latest) = (Delivery::Pending, OwnerEpoch::default());
    }

    /// When the server is to be sent the update that it lacks.
    pub fn send_at(&self) -> Instant {
        if self.delivery == Delivery::Pending && self.slot.is_some() { self.sent_at } else { Instant::NEVER }
    }
}
