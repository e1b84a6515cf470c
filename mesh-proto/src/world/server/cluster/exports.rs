//! Which servers have a copy of each of our entities, and keeping those copies current.

use alloc::vec::Vec;

use super::backbone::{Backbone, Servers};
use super::news::News;
use super::record::{EntityRecord, sample_bytes};
use crate::ledger::EntityId;
use crate::wire::{Frames, Packet};
use crate::world::ClientId;
use crate::world::server::state::State;

/// A server for which this many bytes wait gets no updates, which would be stale, until a quarter of that is left.
const BEHIND: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Exports {
    /// By row: the entity that was shown, and to whom.
    rows: Vec<Option<(EntityId, Servers)>>,
    lagging: Servers,
}

impl Exports {
    pub fn new(rows: usize) -> Self {
        Exports { rows: alloc::vec![None; rows], lagging: Servers::NONE }
    }

    pub fn shown_to(&self, row: usize) -> Servers {
        self.rows[row].map_or(Servers::NONE, |(_, servers)| servers)
    }

    /// Shows the entity of ours in a row, if there is one, to those that `want` it and no others. If it `has_changed`, those
    /// that have it get it whole again.
    pub fn review(
        &mut self,
        row: usize,
        (entity, want, has_changed): (Option<EntityId>, Servers, bool),
        describe: impl FnOnce() -> Option<EntityRecord>,
        backbone: &mut Backbone,
    ) {
        if let Some((former, servers)) = self.rows[row].take_if(|(id, _)| Some(*id) != entity) {
            backbone.tell(servers, &News::Hide(former));
        }
        let Some(entity) = entity else { return };
        let (have, want) = (self.shown_to(row), want.without(self.lagging));
        backbone.tell(have.without(want), &News::Hide(entity));
        let lack = if has_changed { want } else { want.without(have) };
        if let Some(record) = (!lack.is_empty()).then(describe).flatten() {
            backbone.tell(lack, &News::Show(record));
        }
        self.rows[row] = Some((entity, want));
    }

    /// The entity has gone to another server, which will show it from now on.
    pub fn pass_on(&mut self, row: usize, backbone: &mut Backbone) {
        self.rows[row]
            .take()
            .into_iter()
            .for_each(|(id, servers)| backbone.tell(servers, &News::Unshow(Some(id))));
    }

    /// These servers have no copy of what is in a row, or with `None` of anything.
    pub fn forget(&mut self, row: Option<usize>, gone: Servers) {
        let rows = row.map_or(0..self.rows.len(), |row| row..row + 1);
        self.rows[rows].iter_mut().flatten().for_each(|(_, servers)| *servers = servers.without(gone));
    }

    pub fn pace(&mut self, backbone: &mut Backbone) {
        let most =
            |server: Servers| if server.without(self.lagging).is_empty() { BEHIND / 4 } else { BEHIND };
        let behind = backbone.neighbours().filter(|it| it.backlog() > most(it.alone));
        let lagging = behind.fold(Servers::NONE, |all, it| all.or(it.alone));
        let newly = lagging.without(core::mem::replace(&mut self.lagging, lagging));
        if !newly.is_empty() {
            backbone.tell(newly, &News::Unshow(None));
            self.forget(None, newly);
        }
    }

    fn audience(&self, row: usize, world: &State<'_>) -> Option<(EntityId, Servers)> {
        self.rows[row]
            .filter(|&(id, servers)| !servers.is_empty() && world.entities.tracks()[row].id == Some(id))
    }

    pub fn on_moved(&self, row: usize, world: &State<'_>, backbone: &mut Backbone) -> Option<()> {
        let ((entity, servers), sample) =
            self.audience(row, world).zip(world.entities.tracks().latest(row))?;
        backbone.tell(servers, &News::Move(entity, sample_bytes(sample, world.time(), &mut [0; 96])));
        Some(())
    }

    pub fn on_written(
        &self,
        (row, field): (usize, usize),
        world: &State<'_>,
        backbone: &mut Backbone,
    ) -> Option<()> {
        let (entity, servers) = self.audience(row, world)?;
        backbone.tell(servers, &News::Write(entity, world.field(row, field)?));
        Some(())
    }

    /// The transient entity in `row` has changed, which those who see the entity in `source` are to see.
    pub fn on_transient(
        &self,
        (row, source): (usize, usize),
        world: &State<'_>,
        backbone: &mut Backbone,
    ) -> Option<()> {
        let ((entity, servers), transients) =
            (self.audience(source, world)?, &world.extras.as_ref()?.transients);
        let mut frame = [0; 512];
        transients.write(row, &(), world.time(), &mut Packet::new(&mut frame, 0)).filter(|&fits| fits)?;
        let (_, body) = Frames(&frame).next()?;
        backbone.tell(servers, &News::Transient(entity, transients.owner(row).map(ClientId::of), body));
        Some(())
    }
}
