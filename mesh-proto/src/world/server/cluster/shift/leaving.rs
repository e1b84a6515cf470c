//! Handing something to another server. `crossings` has the steps.

use alloc::boxed::Box;

use super::Shift;
use crate::link::LinkId;
use crate::world::frames::{Guide, Order};
use crate::world::server::clients;
use crate::world::server::cluster::Cx;
use crate::world::server::cluster::backbone::Servers;
use crate::world::server::cluster::crossings::{Crossing, Stage};
use crate::world::server::cluster::keys::{ServerId, Traveller};
use crate::world::server::cluster::news::{Attempt, News, Transfer};
use crate::world::server::cluster::record::{ClientRecord, Record, Term};
use crate::world::server::state::State;
use crate::world::{ClientId, ServerEvent};

impl Shift {
    /// A traveller's link and its entity's row, if it is ours.
    fn parts(&self, who: Traveller, world: &State<'_>) -> Option<(Option<LinkId>, Option<usize>)> {
        match who {
            Traveller::Client(client) => {
                self.link_of(client, world).map(|link| (Some(link), world.entities.character(link)))
            }
            Traveller::Entity(entity) => {
                let row = world.entities.find(entity).ok()?;
                (Self::traveller_in(row, world) == Some(who)).then_some((None, Some(row)))
            }
        }
    }

    /// The name of its checkpoint.
    pub(super) fn name_of(&self, who: Traveller, world: &State<'_>) -> Option<Traveller> {
        let (_, row) = self.parts(who, world)?;
        Some(row.and_then(|row| world.entities.tracks()[row].id).map_or(who, Traveller::Entity))
    }

    pub(super) fn record(&self, who: Traveller, world: &State<'_>, is_checkpoint: bool) -> Option<Record> {
        let (link, row) = self.parts(who, world)?;
        let entity = row
            .zip(self.name_of(who, world))
            .and_then(|(row, name)| world.describe(row, self.papers_of(name), is_checkpoint));
        let client = link.and_then(|link| {
            let id = world.clients.get(link).id;
            let (seat, papers) = (self.clients.seats.get(id)?, self.papers_of(who));
            let (granted, groups, eye) =
                (world.clients.granted(link), world.groups_of(link), world.views.fixed_eye(link));
            Some(ClientRecord { id, papers, stay: seat.stay, granted, identity: seat.identity, groups, eye })
        });
        Some(Record { entity, client })
    }

    /// A crossing has begun, has been given up, or has come to where its client must act.
    fn publish(&mut self, who: Traveller, cx: &mut Cx<'_, '_, '_>) -> Option<()> {
        self.stored.checkpoints.hurry(self.name_of(who, cx.world)?);
        let link = self.parts(who, cx.world)?.0?;
        self.review_client(cx.world.clients.get(link).id, link, cx)
    }

    pub(super) fn offer(&mut self, who: Traveller, to: ServerId, cx: &mut Cx<'_, '_, '_>) -> Option<()> {
        let (link, _) = self.parts(who, cx.world)?;
        link.is_none_or(|link| {
            cx.world.clients.get(link).is_settled() && cx.router.link(link).is_responsive()
        })
        .then_some(())?;
        let attempt = self.handovers.crossings.begin(cx.now, who, to)?;
        let client = link.map(|link| {
            (Term(cx.world.clients.get(link).visit.stay), cx.world.views.eye(link, &cx.world.entities))
        });
        self.backbone.tell_one(to, &News::Offer(who, attempt, client));
        self.publish(who, cx)
    }

    pub(super) fn on_answer(
        &mut self,
        (who, from): (Traveller, ServerId),
        attempt: Attempt,
        agrees: bool,
        cx: &mut Cx<'_, '_, '_>,
    ) {
        if self
            .handovers
            .crossings
            .get(who)
            .is_some_and(|it| (it.to, it.attempt, it.stage) == (from, attempt, Stage::Offered))
        {
            if agrees {
                self.handovers.crossings.advance(who, Stage::Agreed)
            } else {
                self.give_up(who, false, cx)
            }
        }
    }

    /// `may_lose` unless the client is known not to have switched, or is no longer ours.
    pub(super) fn give_up(&mut self, who: Traveller, may_lose: bool, cx: &mut Cx<'_, '_, '_>) {
        let Some(Crossing { to, stage, .. }) = self.handovers.crossings.give_up(cx.now, who) else { return };
        self.backbone.tell_one(to, &News::Withdraw(who));
        self.publish(who, cx);
        if let (Traveller::Client(client), Stage::Switched, true) = (who, stage, may_lose)
            && self.link_of(client, cx.world).is_some()
        {
            cx.front.notices.push(ServerEvent::MessagesLost { client });
        }
    }

    pub(super) fn advance_crossings(&mut self, cx: &mut Cx<'_, '_, '_>) {
        self.handovers
            .crossings
            .all()
            .into_iter()
            .for_each(|(who, crossing)| self.advance(who, crossing, cx));
        self.clients.departed.retain(|&link| {
            let is_departed = cx.world.clients.get(link).stage == clients::Stage::Departed;
            let is_flushed = cx.router.channels.backlog(link) == 0;
            (is_departed && is_flushed)
                .then(|| cx.front.guides.set(cx.now, link, Guide::only(Order::Done), cx.router));
            is_departed && !(is_flushed && cx.front.guides.is_acked(link))
        });
    }

    fn advance(&mut self, who: Traveller, crossing: Crossing, cx: &mut Cx<'_, '_, '_>) {
        let Some(((link, row), name)) = self.parts(who, cx.world).zip(self.name_of(who, cx.world)) else {
            return self.give_up(who, false, cx);
        };
        let progress = link
            .and_then(|link| cx.front.guides.progress(link))
            .filter(|it| it.attempt == crossing.attempt.0);
        let is_away = link.is_some_and(|link| cx.world.clients.get(link).visit.is_away);
        if is_away || progress.is_some_and(|it| !it.has_switched) {
            return self.give_up(who, false, cx);
        } else if crossing.is_overdue(cx.now, progress.is_some()) {
            return self.give_up(who, true, cx);
        }
        let is_ready = crossing.stage != Stage::Offered
            && self.stored.checkpoints.is_promised(name, crossing.to)
            && self.backbone.get(crossing.to).is_some_and(|it| it.is_responsive);
        if !is_ready {
            return;
        } else if let Some(link) = link.filter(|_| crossing.stage == Stage::Agreed) {
            self.handovers.crossings.advance(who, Stage::Switched);
            self.review_client(cx.world.clients.get(link).id, link, cx);
            return;
        }
        let has_unread = link.is_some_and(|link| progress.is_none() || cx.router.channels.is_readable(link))
            || row
                .zip(cx.world.extras.as_ref())
                .is_some_and(|(row, it)| it.details.components.unreported(row).is_some())
            || matches!(name, Traveller::Entity(entity) if cx.front.notices.concern(entity));
        (!has_unread).then(|| self.hand_over((who, name), crossing.to, cx));
    }

    fn hand_over(
        &mut self,
        (who, name): (Traveller, Traveller),
        to: ServerId,
        cx: &mut Cx<'_, '_, '_>,
    ) -> Option<()> {
        let ((link, row), record) = self.parts(who, cx.world).zip(self.record(who, cx.world, false))?;
        self.handovers.crossings.finish(who);
        self.stored.checkpoints.release(name);
        [who, name].iter().for_each(|it| _ = self.papers.remove(it));
        if let Some((row, entity)) = row.zip(record.entity.as_ref()) {
            self.mirrors.exports.pass_on(row, &mut self.backbone);
            self.mirrors.copies.on_handed_over(cx.now, to, entity, cx.world);
            link.is_none().then(|| cx.front.notices.push(ServerEvent::EntityDeparted { entity: entity.id }));
        }
        let backlog = link.zip(record.client.as_ref()).map(|(link, client)| {
            self.see_off((client.id, link), client.papers.kept_since, to, cx);
            self.clients.backlogs.take(client.id)
        });
        let (term, heard) = (Term(cx.world.entities.tick(cx.world.time())), self.posts.heard_by(who));
        self.backbone.tell_one(
            to,
            &News::Transfer(Box::new(Transfer {
                who,
                record,
                term,
                heard,
                backlog: backlog.unwrap_or_default(),
            })),
        );
        cx.front.stats.handed_over += 1;
        Some(())
    }

    /// The client stays in its groups as a mate, and its link stays until it has had our last messages.
    fn see_off(
        &mut self,
        (client, link): (ClientId, LinkId),
        kept_since: Term,
        to: ServerId,
        cx: &mut Cx<'_, '_, '_>,
    ) {
        if let Some(mut listing) = self.listing(client, cx.world) {
            listing.kept_since = kept_since;
            self.clients.directory.on_list(to, listing);
            self.clients.directory.on_unlist(cx.now, to, Some(client));
        }
        self.clients.seats.remove(client);
        self.backbone.tell(Servers::ALL, &News::Unlist(client));
        cx.world.clear_views(link, 0);
        cx.world.clients.depart(link);
        cx.front.notices.push(ServerEvent::ClientDeparted { client });
        self.clients.departed.push(link);
    }
}
