//! Looking over what we keep: who needs copies of it, which zones it is in, and what should be elsewhere.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::Shift;
use crate::interest::Point;
use crate::world::server::cluster::Cx;
use crate::world::server::cluster::backbone::{Neighbour, Servers};
use crate::world::server::cluster::balance::{Taker, gifts};
use crate::world::server::cluster::keys::{ServerId, Traveller, Zone};
use crate::world::server::cluster::record::Papers;
use crate::world::server::cluster::zones::Place;
use crate::world::server::extras::Outgoing;
use crate::world::server::state::State;

/// Zones are given away in one survey of so many, which leaves the last gifts time to show in the loads.
const BALANCE_EVERY: u32 = 10;

impl Traveller {
    /// Roughly what it costs its server.
    fn weight(self) -> u32 {
        if matches!(self, Traveller::Client(_)) { 8 } else { 1 }
    }
}

impl Neighbour {
    pub(super) fn takes(&self, who: Traveller) -> bool {
        self.state().is_some_and(|it| it.rows > 0 && (it.seats > 0 || matches!(who, Traveller::Entity(_))))
    }
}

impl Shift {
    /// What the entity in a row travels as, if we keep it.
    pub(super) fn traveller_in(row: usize, world: &State<'_>) -> Option<Traveller> {
        let body = Some(&world.entities.tracks()[row]).filter(|body| body.is_kept())?;
        body.owner_id(&world.clients).map(Traveller::Client).or(body.id.map(Traveller::Entity))
    }

    pub(super) fn export(&mut self, row: usize, has_changed: bool, world: &State<'_>) {
        let body = &world.entities.tracks()[row];
        let entity = body.id.filter(|_| body.is_kept());
        let want = entity.map_or(Servers::NONE, |_| {
            self.mirrors.interest.in_entity(world.entities.grid().point(row), body.owner_id(&world.clients))
        });
        let describe = || {
            let papers = self.papers.get(&Traveller::Entity(entity?));
            let papers = papers.map(|&Papers { kept_since, restored_at, .. }| Papers {
                kept_since,
                restored_at,
                memo: Vec::new(),
            });
            world.describe(row, papers.unwrap_or_default(), false)
        };
        self.mirrors.exports.review(row, (entity, want, has_changed), describe, &mut self.backbone);
    }

    /// Passes on what the game and the clients have done, to the other servers and to the checkpoints.
    pub(super) fn export_changes(&mut self, world: &mut State<'_>) {
        for (row, entity, former_owner) in world.entities.take_journal() {
            self.export(row, true, world);
            let kept = world.entities.find(entity).ok().and_then(|row| Self::traveller_in(row, world));
            kept.is_none().then(|| self.papers.remove(&Traveller::Entity(entity)));
            if kept.is_some() || self.stored.checkpoints.has(Traveller::Entity(entity)) {
                self.stored.checkpoints.hurry(Traveller::Entity(entity));
            }
            let former = former_owner.filter(|&link| world.clients.is_member(link));
            let owners =
                former.map(|link| Traveller::Client(world.clients.get(link).id)).into_iter().chain(kept);
            owners.for_each(|who| self.stored.checkpoints.hurry(who));
        }
        for row in world.entities.take_unexported() {
            self.mirrors.exports.on_moved(row, world, &mut self.backbone);
        }
        for outgoing in world.extras.as_mut().map(|it| it.take_outgoing()).unwrap_or_default() {
            match outgoing {
                Outgoing::Field(row, field) => {
                    self.mirrors.exports.on_written((row, field), world, &mut self.backbone)
                }
                Outgoing::Transient(row, source) => {
                    self.mirrors.exports.on_transient((row, source), world, &mut self.backbone)
                }
            };
        }
    }

    pub(super) fn survey(&mut self, cx: &mut Cx<'_, '_, '_>) {
        self.mirrors.exports.pace(&mut self.backbone);
        self.mirrors.copies.trim(cx.now, cx.world);
        self.clients.directory.trim(cx.now);
        self.posts.trim(cx.now);
        self.handovers.crossings.trim(cx.now);

        let mut loads = BTreeMap::new();
        for row in 0..cx.world.entities.tracks().len() {
            if let Some(who) = Self::traveller_in(row, cx.world) {
                self.export(row, false, cx.world);
                self.steer(who, Some(cx.world.entities.grid().point(row)), &mut loads, cx);
            }
        }
        for (client, link) in self.review_clients(cx) {
            let eye = cx.world.views.eye(link, &cx.world.entities);
            eye.into_iter().for_each(|eye| self.mirrors.interest.look_from(cx.now, eye, &mut self.backbone));
            cx.world
                .entities
                .character(link)
                .is_none()
                .then(|| self.steer(Traveller::Client(client), eye, &mut loads, cx));
        }
        for (.., offer) in self.handovers.offers.all() {
            offer
                .client
                .and_then(|(_, eye)| eye)
                .into_iter()
                .for_each(|eye| self.mirrors.interest.look_from(cx.now, eye, &mut self.backbone));
        }
        self.mirrors.interest.trim(cx.now, &mut self.backbone);
        self.review_links(cx);

        self.stored.zones.on_survey(cx.now, &self.stored.map, loads, self.drain.is_some());
        self.surveys.count = self.surveys.count.wrapping_add(1);
        (self.drain.is_some() || self.surveys.count.is_multiple_of(BALANCE_EVERY)).then(|| self.balance());
    }

    /// The least loaded of the servers that would take something.
    pub(super) fn any_taker(&self, who: Traveller) -> Option<&Neighbour> {
        self.backbone.neighbours().filter(|it| it.takes(who)).min_by_key(|it| it.beat.map(|beat| beat.load))
    }

    /// Counts something of ours towards its zone, or offers it to the server that should have it.
    fn steer(
        &mut self,
        who: Traveller,
        point: Option<Point>,
        loads: &mut BTreeMap<Zone, u32>,
        cx: &mut Cx<'_, '_, '_>,
    ) {
        let place = point.map(|point| self.stored.zones.place(&self.stored.map, point));
        if let Some(Place::Ours(zone) | Place::Unheld(zone)) = place {
            *loads.entry(zone).or_default() += who.weight();
        }
        let to: Option<ServerId> = match (place, &self.drain) {
            (_, Some(drain)) if drain.is_ending() => None,
            (Some(Place::Theirs(holder)), _) if self.backbone.get(holder).is_some_and(|it| it.takes(who)) => {
                Some(holder)
            }
            (Some(Place::Ours(_)), Some(drain)) if drain.awaits_gifts(cx.now) => None,
            (_, Some(_)) => self.any_taker(who).map(|it| it.id),
            (_, None) => None,
        };
        to.into_iter().for_each(|to| _ = self.offer(who, to, cx));
    }

    fn balance(&mut self) {
        let takers = self.backbone.neighbours().filter_map(|it| {
            let beat = it.state().filter(|beat| beat.seats > 0 && beat.rows > 0)?;
            Some(Taker { id: it.id, load: beat.load, zones: self.stored.map.zones_of(it.id).collect() })
        });
        self.stored.zones.give(&gifts(
            self.stored.zones.weighed(&self.stored.map),
            takers.collect(),
            self.drain.is_some(),
        ));
    }
}
