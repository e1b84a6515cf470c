//! Viewing entities.

use crate::ledger::EntityId;
use crate::motion::{Pose, Update, Viewing};
use crate::world::{WorldClient, WorldEntity};

impl WorldClient<'_> {
    fn slot_of(&self, entity: EntityId) -> Option<usize> {
        self.engine.state.views.tracks().iter().position(|view| view.id == Some(entity))
    }

    /// Every entity in view, this client's own character included, with where to show it now.
    pub fn entities(&self) -> impl Iterator<Item = WorldEntity<'_>> {
        let (views, viewpoint) =
            (&self.engine.state.views, self.engine.state.views.tracks().viewpoint(self.engine.state.time()));
        (0..views.tracks().len()).filter_map(move |slot| views.entity_in(slot, &viewpoint))
    }

    /// One entity in view, with where to show it now.
    pub fn entity(&self, entity: EntityId) -> Option<WorldEntity<'_>> {
        let views = &self.engine.state.views;
        views.entity_in(self.slot_of(entity)?, &views.tracks().viewpoint(self.engine.state.time()))
    }

    /// Where to show an entity now, if it is in view.
    pub fn pose(&self, entity: EntityId) -> Option<Pose> {
        Some(self.entity(entity)?.pose)
    }

    /// An entity's last update as it was sent, with no extrapolation or blending.
    pub fn last_update(&self, entity: EntityId) -> Option<Update> {
        self.engine.state.views.tracks().last_update(self.slot_of(entity)?, self.engine.state.time())
    }

    /// Changes how other entities are shown.
    pub fn set_viewing(&mut self, viewing: Viewing) {
        self.engine.state.views.set_viewing(viewing);
    }
}
