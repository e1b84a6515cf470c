//! Taking something from another server, or from a checkpoint.

use alloc::vec::Vec;

use super::Shift;
use crate::base::Span;
use crate::interest::Point;
use crate::ledger::Tenure;
use crate::link::LinkId;
use crate::world::ServerEvent;
use crate::world::server::clients::Stage;
use crate::world::server::cluster::Cx;
use crate::world::server::cluster::crossings::Offer;
use crate::world::server::cluster::keys::{ServerId, Traveller};
use crate::world::server::cluster::news::{Attempt, News, Transfer};
use crate::world::server::cluster::record::{ClientRecord, EntityRecord, Papers, Record, Term};
use crate::world::server::cluster::seats::Seat;
use crate::world::server::sharing::Home;
use crate::world::server::state::State;

/// A client is not taken sooner than this after its offer, so that copies of what it sees come first.
const WARM_UP: Span = Span::millis(300);

impl Shift {
    pub(super) fn on_offer(
        &mut self,
        (who, from): (Traveller, ServerId),
        attempt: Attempt,
        client: Option<(Term, Option<Point>)>,
        cx: &mut Cx<'_, '_, '_>,
    ) {
        self.drop_offer(who, from, cx.world);
        let has_room = match (who, client) {
            (Traveller::Client(id), Some(_)) => cx.world.clients.free_seats() > 0 && cx.hold(id).is_some(),
            (Traveller::Entity(_), None) => true,
            _ => false,
        };
        if !(has_room && cx.world.entities.room() > 0 && self.is_serving() && self.drain.is_none()) {
            return self.backbone.tell_one(from, &News::Answer(who, attempt, false));
        }
        cx.world.entities.set_aside(true);
        client.is_some().then(|| cx.world.clients.set_aside(true));
        client
            .and_then(|(_, eye)| eye)
            .into_iter()
            .for_each(|eye| self.mirrors.interest.look_from(cx.now, eye, &mut self.backbone));
        self.handovers.offers.insert(who, from, Offer { attempt, client, since: cx.now, is_agreed: false });
    }

    pub(super) fn drop_offer(&mut self, who: Traveller, from: ServerId, world: &mut State<'_>) {
        if let Some(offer) = self.handovers.offers.take(who, from) {
            world.entities.set_aside(false);
            offer.client.is_some().then(|| world.clients.set_aside(false));
        }
    }

    pub(super) fn answer_offers(&mut self, cx: &mut Cx<'_, '_, '_>) {
        let is_ready = |&(who, _, offer): &(Traveller, ServerId, Offer)| {
            let (Traveller::Client(client), Some((stay, _))) = (who, offer.client) else { return true };
            cx.now >= offer.since + WARM_UP
                && cx.router.find(client.peer()).is_some_and(|link| {
                    cx.world.clients.get(link).is_spare()
                        && cx.front.guides.is_acked(link)
                        && cx.front.guides.asker(link).is_some_and(|it| it.stay == Some(stay))
                })
        };
        for (who, from, offer) in
            self.handovers.offers.all().filter(|(.., it)| !it.is_agreed).filter(is_ready).collect::<Vec<_>>()
        {
            self.backbone.tell_one(from, &News::Answer(who, offer.attempt, true));
            self.handovers.offers.insert(who, from, Offer { is_agreed: true, ..offer });
        }
    }

    pub(super) fn on_transfer(&mut self, from: ServerId, transfer: Transfer, cx: &mut Cx<'_, '_, '_>) {
        let Transfer { who, record, term, heard, backlog } = transfer;
        self.drop_offer(who, from, cx.world);
        cx.world.entities.observe(term.0);
        let name = record.entity.as_ref().map_or(who, |it| Traveller::Entity(it.id));
        self.stored.checkpoints.inherit(name, from);
        let link = self.take_in(record, false, cx);
        self.catch_up((who, name), link, (heard, backlog), cx);
        cx.front.stats.taken_over += 1;
    }

    /// Makes a record's parts ours, and returns its client's link. A client that has begun a later stay is left out, and
    /// its character fares as if it had left.
    pub(super) fn take_in(
        &mut self,
        record: Record,
        is_restored: bool,
        cx: &mut Cx<'_, '_, '_>,
    ) -> Option<LinkId> {
        let papers = record
            .entity
            .iter()
            .map(|it| (&it.papers, it.epoch.0))
            .chain(record.client.iter().map(|it| (&it.papers, it.stay.0)));
        papers.for_each(|(papers, term)| cx.world.entities.observe(papers.kept_since.0.max(term)));
        let term = Term(cx.world.entities.tick(cx.world.time()));
        let stamp = |papers: Papers| Papers {
            kept_since: term,
            restored_at: if is_restored { term } else { papers.restored_at },
            ..papers
        };

        let client = record
            .client
            .and_then(|it| Some((it.id, self.seat(ClientRecord { papers: stamp(it.papers), ..it }, cx)?)));
        if let Some(entity) = record.entity {
            self.keep(
                EntityRecord { papers: stamp(entity.papers), ..entity },
                client.map(|(_, link)| link),
                is_restored,
                cx,
            );
        }
        let (client, link) = client?;
        cx.front.notices.push(ServerEvent::ClientArrived { client, is_restored });
        self.review_client(client, link, cx);
        self.admit(link, is_restored, cx);
        Some(link)
    }

    fn seat(&mut self, record: ClientRecord, cx: &mut Cx<'_, '_, '_>) -> Option<LinkId> {
        let ClientRecord { id, papers, stay, granted, identity, groups, eye } = record;
        self.clients.directory.get(id).is_none_or(|it| it.listing.stay <= stay).then_some(())?;
        let (granted, link) = (cx.world.regrant(granted)?, cx.hold(id)?);
        let row = *cx.world.clients.get(link);
        (row.is_spare() && cx.world.clients.free_seats() > 0).then(|| self.retire(id, cx))?;
        if !row.visit.is_mate || row.visit.stay != stay.0 {
            cx.world.unmate(link);
            cx.world.reset_tables(link, granted);
        }
        if row.stage == Stage::Departed {
            // It has not had all of our last messages, or it would have closed that connection.
            cx.front.guides.reset(link);
            cx.router.close(cx.now, link);
            cx.hold(id);
        }
        // What came on an earlier connection would be read after what has since gone to other servers.
        cx.front.guides.asker(link).is_none().then(|| cx.router.channels.clear_inbound(link));
        cx.world.clients.arrive(link, (id, stay.0), granted);
        cx.world.clear_views(link, granted.views);
        cx.world.views.look_from(link, eye);
        cx.world.set_groups(link, &groups);
        self.clients.directory.remove(id);
        self.clients.seats.insert(id, Seat::new(link, stay, identity));
        self.papers.insert(Traveller::Client(id), papers);
        Some(link)
    }

    fn keep(
        &mut self,
        record: EntityRecord,
        owner: Option<LinkId>,
        is_restored: bool,
        cx: &mut Cx<'_, '_, '_>,
    ) -> Option<()> {
        let is_orphan = record.owner.is_some() && owner.is_none();
        let stays = !is_orphan || record.tenure != Tenure::Owner;
        self.mirrors.copies.make_way(record.id, Some(record.papers.restored_at).filter(|_| stays), cx.world);
        let row = match is_restored {
            _ if !stays => return None,
            true => cx.world.restore(&record, owner)?,
            false => cx.world.put(&record, Home::Here, owner)?,
        };
        (is_orphan && !is_restored).then(|| cx.world.grant(row, None));
        owner
            .is_none()
            .then(|| cx.front.notices.push(ServerEvent::EntityArrived { entity: record.id, is_restored }));
        self.papers.insert(Traveller::Entity(record.id), record.papers);
        self.export(row, true, cx.world);
        Some(())
    }
}
