//! Who sees what.

use crate::base::Error;
use crate::ledger::EntityId;
use crate::world::{ClientId, Sight, WorldServer};

impl WorldServer<'_> {
    /// Applies the game's own rule for who sees what: walls, stealth, instances. With
    /// [`custom_rule`](crate::world::ServerSettings::custom_rule), call it every tick; without, it
    /// does nothing.
    ///
    /// Each client's turn comes five times a second. `sees` is then asked about every entity within the
    /// view radius and every character in the client's groups, but not about its own.
    pub fn review(&mut self, mut sees: impl FnMut(&Sight) -> bool) {
        if self.engine.state.world.config.custom_rule {
            self.engine.state.world.update_sights(
                self.engine.now(),
                self.engine.router.ids().len(),
                Some(&mut sees),
            );
        }
    }

    /// Applies that rule now for every client near one entity, so that a [broadcast](Self::broadcast) in this tick
    /// reaches those who are to see it. Without `custom_rule` it does nothing, since a broadcast sees to that itself.
    ///
    /// # Errors
    /// [`Error::UnknownEntity`].
    pub fn review_near(
        &mut self,
        entity: EntityId,
        mut sees: impl FnMut(&Sight) -> bool,
    ) -> Result<(), Error> {
        let row = self.row_of(entity)?;
        if self.engine.state.world.config.custom_rule {
            self.engine.state.world.introduce(row, self.engine.router.ids().len(), Some(&mut sees));
        }
        Ok(())
    }

    /// Has a client look from a place of the game's choosing, as a spectator does; or with `None`
    /// from its character again.
    ///
    /// # Errors
    /// [`Error::UnknownPeer`] or [`Error::NotFinite`].
    pub fn look_from(&mut self, client: ClientId, eye: Option<[f32; 3]>) -> Result<(), Error> {
        if !eye.iter().flatten().all(|axis| axis.is_finite()) {
            return Err(Error::NotFinite);
        }
        self.link_of(client).map(|link| self.engine.state.world.views.look_from(link, eye))
    }

    /// The entities that a client is shown, its own character included.
    pub fn seen_by(&self, client: ClientId) -> impl Iterator<Item = EntityId> {
        let state = &self.engine.state.world;
        let views = self
            .link_of(client)
            .map_or(0..0, |link| state.views.rows(link))
            .map(|view| state.views.get(view));
        views.filter(|view| view.shown).filter_map(|view| state.entities.tracks()[view.entity.into()].id)
    }

    /// The clients that are shown an entity, its owner included.
    pub fn viewers(&self, entity: EntityId) -> impl Iterator<Item = ClientId> {
        let state = &self.engine.state.world;
        let views = self.row_of(entity).into_iter().flat_map(|row| state.views.by_entity().iter(row));
        views.map(|view| state.clients.get(state.views.viewer(view)).id)
    }
}
