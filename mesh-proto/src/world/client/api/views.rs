//! Viewing entities.

use crate::base::{Error, Limit, SessionTime};
use crate::ledger::EntityId;
use crate::motion::{Pose, Update, Viewing, Viewpoint};
use crate::replication::Details;
use crate::world::{WorldClient, WorldEntity};

impl WorldClient<'_> {
    pub(super) fn slot_of(&self, entity: EntityId) -> Option<usize> {
        self.engine.state.views.tracks().iter().position(|view| view.id == Some(entity))
    }

    /// Every entity in view, this client's own character included, with where to show it now.
    pub fn entities(&self) -> impl Iterator<Item = WorldEntity<'_>> {
        let (views, viewpoint) = (&self.engine.state.views, self.viewpoint());
        (0..views.tracks().len()).filter_map(move |slot| views.entity_in(slot, self.details(), &viewpoint))
    }

    pub(super) fn details(&self) -> Option<&Details<'_>> {
        self.engine.state.extras.as_ref().map(|extras| &extras.details)
    }

    pub(super) fn viewpoint(&self) -> Viewpoint {
        self.engine.state.views.tracks().viewpoint(self.engine.state.time())
    }

    /// One entity in view, which may be transient, with where to show it now.
    pub fn entity(&self, entity: EntityId) -> Option<WorldEntity<'_>> {
        let (state, view) = (&self.engine.state, self.viewpoint());
        match self.slot_of(entity) {
            Some(slot) => state.views.entity_in(slot, self.details(), &view),
            None => state.extras.as_ref()?.transients.one(entity, &view).map(WorldEntity::of_transient),
        }
    }

    /// Where to show an entity now, if it is in view.
    pub fn pose(&self, entity: EntityId) -> Option<Pose> {
        Some(self.entity(entity)?.pose)
    }

    /// Where an entity in view was at a moment: see [`Session::pose_at`](crate::Session::pose_at).
    ///
    /// # Errors
    /// [`Error::Forgotten`], [`Error::UnknownEntity`] or [`Error::NoCapacity`].
    pub fn pose_at(&self, entity: EntityId, time: SessionTime) -> Result<Pose, Error> {
        self.limits().require(Limit::Rewind)?;
        let (tracks, slot) =
            (self.engine.state.views.tracks(), self.slot_of(entity).ok_or(Error::UnknownEntity)?);
        self.details()
            .map_or_else(|| tracks.pose_at(slot, time), |it| it.pose_at(tracks, slot, time))
            .ok_or(Error::Forgotten)
    }

    /// The moment at which other entities are shown now. Send it with a shot.
    pub fn view_time(&self) -> SessionTime {
        self.viewpoint().shown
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
