//! Our read-only copies of other servers' entities: whose word counts for each, and when it goes.
//!
//! A copy whose server has handed it on, or has died, lingers. So the next keeper takes it up with no gap for its viewers.

use alloc::collections::BTreeMap;

use super::keys::ServerId;
use super::record::{EntityRecord, Field, Papers, Term};
use crate::base::{Instant, Span};
use crate::ledger::EntityId;
use crate::motion::read_sample;
use crate::replication::Announcement;
use crate::world::ClientId;
use crate::world::server::sharing::Home;
use crate::world::server::state::State;

const LINGER: Span = Span::millis(2000);

#[derive(Clone, Copy)]
struct Copy {
    row: usize,
    source: ServerId,
    kept_since: Term,
    restored_at: Term,
    ends_at: Instant,
}

#[derive(Clone)]
pub(super) struct Copies {
    copies: BTreeMap<EntityId, Copy>,
    most: usize,
}

impl Copies {
    pub fn new(most: usize) -> Self {
        Copies { copies: BTreeMap::new(), most }
    }

    pub fn len(&self) -> usize {
        self.copies.len()
    }

    /// Gives up the copy of an entity. Its row stays for what takes its place, unless it has been restored since.
    pub fn make_way(&mut self, entity: EntityId, restored_at: Option<Term>, world: &mut State<'_>) {
        let outdated = self.copies.remove(&entity).filter(|copy| Some(copy.restored_at) != restored_at);
        outdated.into_iter().for_each(|copy| world.despawn(copy.row));
    }

    /// False if there is no room for it.
    pub fn on_show(&mut self, source: ServerId, record: &EntityRecord, world: &mut State<'_>) -> bool {
        let Papers { kept_since, restored_at, .. } = record.papers;
        match self.copies.get(&record.id) {
            Some(copy) if copy.kept_since > kept_since => return true,
            None if world.entities.find(record.id).is_ok() => return true,
            None if self.copies.len() >= self.most => return false,
            _ => self.make_way(record.id, Some(restored_at), world),
        }
        if let Some(row) = world.put(record, Home::Elsewhere(record.owner), None) {
            self.copies
                .insert(record.id, Copy { row, source, kept_since, restored_at, ends_at: Instant::NEVER });
        }
        true
    }

    /// An entity of ours has gone to another server.
    pub fn on_handed_over(
        &mut self,
        now: Instant,
        source: ServerId,
        record: &EntityRecord,
        world: &mut State<'_>,
    ) {
        let Ok(row) = world.entities.find(record.id) else { return };
        if self.copies.len() >= self.most {
            return world.despawn(row);
        }
        world.rehome(row, Home::Elsewhere(record.owner), None, record.epoch);
        let Papers { kept_since, restored_at, .. } = record.papers;
        self.copies.insert(record.id, Copy { row, source, kept_since, restored_at, ends_at: now + LINGER });
    }

    fn row(&self, source: ServerId, entity: EntityId) -> Option<usize> {
        self.copies.get(&entity).filter(|copy| copy.source == source).map(|copy| copy.row)
    }

    pub fn on_move(
        &self,
        source: ServerId,
        entity: EntityId,
        sample: &[u8],
        world: &mut State<'_>,
    ) -> Option<()> {
        let time = world.time();
        world.entities.receive(self.row(source, entity)?, read_sample(sample, time)?, time);
        Some(())
    }

    pub fn on_write(
        &self,
        source: ServerId,
        entity: EntityId,
        field: &Field,
        world: &mut State<'_>,
    ) -> Option<()> {
        world.merge(self.row(source, entity)?, field)
    }

    pub fn on_transient(
        &self,
        (source, entity): (ServerId, EntityId),
        (owner, body): (Option<ClientId>, &[u8]),
        world: &mut State<'_>,
    ) -> Option<()> {
        let (fired_by, time) = (self.row(source, entity)?, world.time());
        let (told, extras) = (Announcement::parse(body, &world.config.limits, time)?, world.extras.as_mut()?);
        let row = extras.transients.take(
            0,
            owner.map(ClientId::peer),
            &told,
            &world.entities.tracks().viewpoint(time),
        )?;
        extras.spread_transient((row, Some(fired_by)), None, (&world.views, &mut world.pacer));
        Some(())
    }

    pub fn on_hide(&mut self, source: ServerId, entity: EntityId, world: &mut State<'_>) {
        self.row(source, entity).is_some().then(|| self.make_way(entity, None, world));
    }

    /// A server will say no more of one entity, or with `None` of any.
    pub fn on_unshow(&mut self, now: Instant, source: ServerId, entity: Option<EntityId>) {
        let copies = match entity {
            Some(entity) => self.copies.range_mut(entity..=entity),
            None => self.copies.range_mut(..),
        };
        copies
            .filter(|(_, it)| it.source == source)
            .for_each(|(_, it)| it.ends_at = it.ends_at.min(now + LINGER));
    }

    pub fn trim(&mut self, now: Instant, world: &mut State<'_>) {
        let ended = self.copies.iter().filter(|(_, it)| now >= it.ends_at).map(|(&entity, _)| entity);
        ended
            .collect::<alloc::vec::Vec<_>>()
            .into_iter()
            .for_each(|entity| self.make_way(entity, None, world));
    }
}
