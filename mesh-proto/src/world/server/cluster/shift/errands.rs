//! Whose turn it is with the store, and what comes of each reply.

use alloc::vec::Vec;

use super::Shift;
use crate::base::Instant;
use crate::world::server::cluster::backbone::SERVERS;
use crate::world::server::cluster::checkpoints::Checkpoints;
use crate::world::server::cluster::context::Setting;
use crate::world::server::cluster::errand::{Errand, Errands};
use crate::world::server::cluster::keys::{ServerId, Traveller};
use crate::world::server::cluster::news::News;
use crate::world::server::cluster::record::{Checkpoint, stored};
use crate::world::server::cluster::store::{Change, Entry, Reply, Request, Revision, Ticket};
use crate::world::server::cluster::{ClusterFailure, Cx};
use crate::world::server::state::State;

impl Shift {
    /// The checkpoint that goes by this name. A client with a character goes by the character's.
    fn checkpoint(&self, name: Traveller, world: &State<'_>) -> Option<Checkpoint> {
        let who = match name {
            Traveller::Entity(entity) => Self::traveller_in(world.entities.find(entity).ok()?, world)?,
            client => client,
        };
        let record = self.record(who, world, true).filter(|_| self.name_of(who, world) == Some(name))?;
        Some(Checkpoint { partner: self.handovers.crossings.get(who).map(|it| it.to), record })
    }

    fn write_checkpoints(&mut self, world: &State<'_>) -> Vec<Change> {
        let mut checkpoints = core::mem::replace(&mut self.stored.checkpoints, Checkpoints::new(self.me));
        let changes = checkpoints.next(world.schedule.wall, |name| self.checkpoint(name, world));
        self.stored.checkpoints = checkpoints;
        changes
    }

    fn request(&mut self, errand: Errand, now: Instant, world: &State<'_>) -> Option<Request> {
        let (conditions, changes) = match errand {
            Errand::Poll | Errand::Map => {
                let (request, is_whole) = self.stored.map.next(now)?;
                self.stored.errands.current = if is_whole { Errand::Map } else { Errand::Poll };
                return Some(request);
            }
            Errand::Search => {
                self.stored.errands.current = errand;
                return self.drain.is_none().then(|| self.stored.salvage.next_read(now, &self.stored.map))?;
            }
            Errand::Claim => self.stored.salvage.take_claim()?,
            Errand::Checkpoints => {
                let changes = self.write_checkpoints(world);
                (Vec::new(), Some(changes).filter(|it| !it.is_empty() || self.stored.errands.is_uncertain())?)
            }
            Errand::Zones => {
                let (conditions, mut changes) = self.stored.zones.next(&self.stored.map)?;
                changes.push(Change::Put(self.me.key(), stored(&self.addresses), Some(self.me.lease())));
                self.stored.map.doubt();
                (conditions, changes)
            }
        };
        self.stored.errands.current = errand;
        Some(self.stored.lease.fenced(conditions, changes))
    }

    pub(in crate::world::server::cluster) fn next_errand(
        &mut self,
        now: Instant,
        world: &mut State<'_>,
    ) -> Option<Request> {
        // What changed together is then written together.
        self.export_changes(world);
        if self.stored.errands.is_uncertain() {
            return self.request(Errand::Checkpoints, now, world);
        }
        let turns = if self.is_serving() { Errands::IN_TURN.len() } else { 0 };
        self.request(Errand::Map, now, world).or_else(|| self.request(Errand::Claim, now, world)).or_else(
            || {
                (0..turns).find_map(|_| {
                    let errand = self.stored.errands.next_in_turn();
                    self.request(errand, now, world)
                })
            },
        )
    }

    pub(in crate::world::server::cluster) fn on_renewal(
        &mut self,
        ticket: Ticket,
        reply: &Reply,
        cx: &Cx<'_, '_, '_>,
    ) {
        self.stored.lease.on_reply(cx.world.schedule.wall, ticket, reply);
    }

    pub(in crate::world::server::cluster) fn on_errand(
        &mut self,
        reply: Reply,
        cx: &mut Cx<'_, '_, '_>,
    ) -> Result<(), ClusterFailure> {
        match (self.stored.errands.current, reply) {
            (Errand::Poll, Reply::Found(entries, revision)) => {
                self.stored.map.on_polled(cx.now, &entries, revision)
            }
            (Errand::Map, Reply::Found(entries, revision)) => self.on_map(&entries, revision, cx)?,
            (Errand::Search, Reply::Found(entries, _)) => self.on_page(&entries, cx),
            (Errand::Poll | Errand::Map | Errand::Search, _) => {}
            (Errand::Checkpoints, Reply::Done) => {
                self.stored.checkpoints.on_landed();
                self.stored.errands.on_landed();
            }
            (Errand::Checkpoints, Reply::Refused) => self.stored.lease.end(),
            (Errand::Zones, Reply::Done | Reply::Refused) | (Errand::Claim, Reply::Done) => {}
            (errand, reply) => {
                (reply != Reply::Refused && self.stored.errands.on_unknown(cx.now))
                    .then(|| self.stored.lease.end());
                (errand == Errand::Claim).then(|| self.stored.salvage.on_claim_failed());
            }
        }
        Ok(())
    }

    fn on_map(
        &mut self,
        entries: &[Entry],
        revision: Revision,
        cx: &mut Cx<'_, '_, '_>,
    ) -> Result<(), ClusterFailure> {
        let dead = self.stored.map.on_read(cx.now, entries, revision);
        self.stored.zones.on_map();
        if !self.stored.map.has(self.me) {
            self.stored.lease.end();
            return Ok(());
        } else if cx.front.clock == Setting::Unset && self.stored.map.servers().len() > SERVERS {
            return Err(ClusterFailure::TooManyServers);
        }
        dead.into_iter().for_each(|server| self.on_death(server, cx));
        let new: Vec<_> = self
            .stored
            .map
            .servers()
            .filter(|&id| id != self.me && self.backbone.get(id).is_none())
            .collect();
        new.into_iter().for_each(|server| _ = self.meet(server, cx));
        Ok(())
    }

    fn meet(&mut self, server: ServerId, cx: &mut Cx<'_, '_, '_>) -> Option<()> {
        let to = self.backbone.add(cx.now, server, self.stored.map.addresses(server)?)?;
        self.mirrors.interest.introduce(to, &mut self.backbone);
        self.clients
            .seats
            .listings()
            .for_each(|listing| self.backbone.tell(to, &News::List(listing.clone())));
        self.posts.kept_from(self.me).for_each(|post| self.backbone.tell(to, &News::Post(post.clone())));
        self.beat(to, cx.world);
        Some(())
    }

    fn on_death(&mut self, server: ServerId, cx: &mut Cx<'_, '_, '_>) {
        let alone = self.backbone.only(server);
        self.backbone.remove(cx.now, server);
        self.mirrors.interest.on_death(alone);
        self.mirrors.exports.forget(None, alone);
        self.mirrors.copies.on_unshow(cx.now, server, None);
        self.clients.directory.on_unlist(cx.now, server, None);
        self.posts.on_death(cx.now, server);
        self.stored.salvage.on_death();
        let crossings = self.handovers.crossings.all().into_iter().filter(|(_, it)| it.to == server);
        crossings.for_each(|(who, _)| self.give_up(who, true, cx));
        let offers: Vec<_> = self.handovers.offers.all().filter(|&(_, from, _)| from == server).collect();
        offers.into_iter().for_each(|(who, ..)| self.drop_offer(who, server, cx.world));
    }
}
