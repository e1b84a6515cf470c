//! What becomes of each checkpoint that a search finds. `salvage` has the rule.

use super::Shift;
use crate::base::{SessionTime, bucket};
use crate::motion::read_sample;
use crate::world::server::cluster::Cx;
use crate::world::server::cluster::keys::{ServerId, Traveller};
use crate::world::server::cluster::record::{Checkpoint, Record, unstored};
use crate::world::server::cluster::store::Entry;

impl Shift {
    /// The server whose share a record is in: its zone's holder, or one that all pick alike for that zone.
    fn heir(&self, record: &Record) -> Option<ServerId> {
        let entity = record.entity.as_ref();
        let place = entity.and_then(|it| {
            Some(read_sample(&it.sample, SessionTime::ZERO)?.place(&it.tuning.unwrap_or_default()))
        });
        let zone =
            self.stored.zones.at(place.or(record.client.as_ref().and_then(|it| it.eye)).unwrap_or_default());
        let takes = |&id: &ServerId| {
            id == self.me
                || self.backbone.get(id).is_some_and(|it| it.state().is_some_and(|beat| beat.rows > 0))
        };
        let key = zone.0.iter().fold(0u64, |key, &axis| key.rotate_left(21) ^ u64::from((axis >> 1) as u32));
        let chosen =
            || self.stored.map.servers().filter(takes).max_by_key(|id| bucket(key, id.to_bits(), 1 << 30));
        self.stored.map.holder(zone).filter(takes).or_else(chosen)
    }

    pub(super) fn on_page(&mut self, entries: &[Entry], cx: &mut Cx<'_, '_, '_>) {
        let is_own = self.stored.salvage.is_searching_own();
        for entry in entries {
            let Some((keeper, name)) =
                Traveller::of_key(&entry.key).filter(|&(_, name)| !self.stored.checkpoints.has(name))
            else {
                continue;
            };
            let Some(checkpoint) = unstored::<Checkpoint>(&entry.value) else {
                cx.front.stats.unreadable += 1;
                continue;
            };
            // Its keeper or its partner may be a server that is newer than our map.
            let is_known = is_own || entry.revision <= self.stored.map.revision();
            let partner = checkpoint.partner.filter(|&it| self.stored.map.has(it));
            let is_taken = match partner {
                _ if !is_known || self.drain.is_some() => false,
                Some(partner) if partner != self.me => continue,
                _ if is_own => self.restore(name, checkpoint.record, cx),
                _ if self.stored.map.has(keeper) => continue,
                None if self.stored.salvage.is_sharing()
                    && self.heir(&checkpoint.record) != Some(self.me) =>
                {
                    false
                }
                _ => self.stored.salvage.claim(
                    entry,
                    name,
                    checkpoint,
                    (cx.world.entities.room(), cx.world.clients.free_seats()),
                ),
            };
            (!is_taken).then(|| self.stored.salvage.come_back(cx.now));
        }
        self.stored.salvage.on_page(entries);
    }

    /// False if that has to wait.
    fn restore(&mut self, name: Traveller, mut record: Record, cx: &mut Cx<'_, '_, '_>) -> bool {
        // It may have been written under two names, as it got or lost a character.
        record.client.take_if(|it| {
            self.clients
                .directory
                .get(it.id)
                .is_some_and(|known| known.is_certain && known.listing.stay >= it.stay)
        });
        let has_seat = record.client.as_ref().is_none_or(|it| {
            let row = cx.hold(it.id).map(|link| *cx.world.clients.get(link));
            let is_back = self.link_of(it.id, cx.world).is_some();
            is_back || (cx.world.clients.free_seats() > 0 && row.is_some_and(|row| row.is_spare()))
        });
        if !has_seat || cx.world.entities.room() == 0 {
            return false;
        }
        self.stored.checkpoints.inherit(name, self.me);
        self.posts.on_fresh_start(cx.now, name, cx.world.time());
        self.take_in(record, true, cx);
        cx.front.stats.restored += 1;
        true
    }
}
