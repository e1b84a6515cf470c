//! Whose turn it is with the store, and what comes of each reply.

use alloc::vec::Vec;

use super::Shift;
use crate::base::Instant;
use crate::world::server::cluster::backbone::SERVERS;
use crate::world::server::cluster::keys::{ServerId, Traveller};
use crate::world::server::cluster::news::News;
use crate::world::server::cluster::record::{Checkpoint, stored};
use crate::world::server::cluster::store::{Change, Entry, Reply, Request, Revision, Ticket};
use crate::world::server::cluster::{ClusterFailure, Cx};
use crate::world::server::state::State;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Errand {
    #[default]
    Poll,
    Map,
    Checkpoints,
    Zones,
    Search,
    Claim,
}

#[derive(Clone, Default)]
pub(super) struct Errands {
    current: Errand,
    turn: usize,
    /// Whether a write may yet land. Nothing that is read can be relied on until a later one has.
    is_uncertain: bool,
}

impl Shift {
    /// The checkpoint that goes by this name. A client with a character goes by the character's.
    fn checkpoint(&self, name: Traveller, world: &State<'_>) -> Option<Checkpoint> {
        let who = match name {
            Traveller::Entity(entity) => Self::traveller_in(world.entities.find(entity).ok()?, world)?,
            client => client,
        };
        let record = self.record(who, world, true).filter(|_| self.name_of(who, world) == Some(name))?;
        Some(Checkpoint { partner: self.crossings.get(who).map(|it| it.to), record })
    }

    fn write_checkpoints(&mut self, now: Instant, world: &State<'_>) -> Vec<Change> {
        let mut checkpoints = core::mem::replace(&mut self.checkpoints, super::Checkpoints::new(self.me));
        let changes = checkpoints.next(now, |name| self.checkpoint(name, world));
        self.checkpoints = checkpoints;
        changes
    }

    fn request(&mut self, errand: Errand, now: Instant, world: &State<'_>) -> Option<Request> {
        let (conditions, changes) = match errand {
            Errand::Poll | Errand::Map => {
                let (request, is_whole) = self.map.next(now)?;
                self.errands.current = if is_whole { Errand::Map } else { Errand::Poll };
                return Some(request);
            }
            Errand::Search => {
                self.errands.current = errand;
                return self.drain.is_none().then(|| self.salvage.next_read(now, &self.map))?;
            }
            Errand::Claim => self.salvage.take_claim()?,
            Errand::Checkpoints => {
                let changes = self.write_checkpoints(now, world);
                (Vec::new(), Some(changes).filter(|it| !it.is_empty() || self.errands.is_uncertain)?)
            }
            Errand::Zones => {
                let (conditions, mut changes) = self.zones.next(&self.map)?;
                changes.push(Change::Put(self.me.key(), stored(&self.addresses), Some(self.me.lease())));
                self.map.doubt();
                (conditions, changes)
            }
        };
        self.errands.current = errand;
        Some(self.lease.fenced(conditions, changes))
    }

    pub(in crate::world::server::cluster) fn next_errand(&mut self, now: Instant, world: &mut State<'_>) -> Option<Request> {
        const IN_TURN: [Errand; 3] = [Errand::Checkpoints, Errand::Zones, Errand::Search];
        // What changed together is then written together.
        self.export_changes(world);
        if self.errands.is_uncertain {
            return self.request(Errand::Checkpoints, now, world);
        }
        let turns = if self.is_serving() { IN_TURN.len() } else { 0 };
        self.request(Errand::Map, now, world).or_else(|| self.request(Errand::Claim, now, world)).or_else(|| {
            (0..turns).find_map(|_| {
                self.errands.turn = (self.errands.turn + 1) % IN_TURN.len();
                self.request(IN_TURN[self.errands.turn], now, world)
            })
        })
    }

    pub(in crate::world::server::cluster) fn on_renewal(&mut self, ticket: Ticket, reply: &Reply, cx: &Cx<'_, '_, '_>) {
        self.lease.on_reply(cx.world.schedule.wall, ticket, reply);
    }

    pub(in crate::world::server::cluster) fn on_errand(&mut self, reply: Reply, cx: &mut Cx<'_, '_, '_>) -> Result<(), ClusterFailure> {
        match (self.errands.current, reply) {
            (Errand::Poll, Reply::Found(entries, revision)) => self.map.on_polled(cx.now, &entries, revision),
            (Errand::Map, Reply::Found(entries, revision)) => self.on_map(&entries, revision, cx)?,
            (Errand::Search, Reply::Found(entries, _)) => self.on_page(&entries, cx),
            (Errand::Poll | Errand::Map | Errand::Search, _) => {}
            (Errand::Checkpoints, Reply::Done) => {
                self.checkpoints.on_landed();
                self.errands.is_uncertain = false;
            }
            (Errand::Checkpoints, Reply::Refused) => self.lease.end(),
            (Errand::Zones, Reply::Done | Reply::Refused) | (Errand::Claim, Reply::Done) => {}
            (errand, reply) => {
                self.errands.is_uncertain |= reply != Reply::Refused;
                (errand == Errand::Claim).then(|| self.salvage.on_claim_failed());
            }
        }
        Ok(())
    }

    fn on_map(&mut self, entries: &[Entry], revision: Revision, cx: &mut Cx<'_, '_, '_>) -> Result<(), ClusterFailure> {
        let dead = self.map.on_read(cx.now, entries, revision);
        self.zones.on_map();
        if !self.map.has(self.me) {
            self.lease.end();
            return Ok(());
        } else if !cx.front.is_timed && self.map.servers().len() > SERVERS {
            return Err(ClusterFailure::TooManyServers);
        }
        dead.into_iter().for_each(|server| self.on_death(server, cx));
        let new: Vec<_> = self.map.servers().filter(|&id| id != self.me && self.backbone.get(id).is_none()).collect();
        new.into_iter().for_each(|server| _ = self.meet(server, cx));
        Ok(())
    }

    fn meet(&mut self, server: ServerId, cx: &mut Cx<'_, '_, '_>) -> Option<()> {
        let to = self.backbone.add(cx.now, server, self.map.addresses(server)?)?;
        self.interest.introduce(to, &mut self.backbone);
        self.seats.listings().for_each(|listing| self.backbone.tell(to, &News::List(listing.clone())));
        self.posts.kept_from(self.me).for_each(|post| self.backbone.tell(to, &News::Post(post.clone())));
        self.beat(to, cx.world);
        Some(())
    }

    fn on_death(&mut self, server: ServerId, cx: &mut Cx<'_, '_, '_>) {
        let alone = self.backbone.only(server);
        self.backbone.remove(cx.now, server);
        self.interest.on_death(alone);
        self.exports.forget(None, alone);
        self.copies.on_unshow(cx.now, server, None);
        self.directory.on_unlist(cx.now, server, None);
        self.posts.on_death(cx.now, server);
        self.salvage.on_death();
        let crossings = self.crossings.all().into_iter().filter(|(_, it)| it.to == server);
        crossings.for_each(|(who, _)| self.give_up(who, true, cx));
        let offers: Vec<_> = self.offers.all().filter(|&(_, from, _)| from == server).collect();
        offers.into_iter().for_each(|(who, ..)| self.drop_offer(who, server, cx.world));
    }
}
