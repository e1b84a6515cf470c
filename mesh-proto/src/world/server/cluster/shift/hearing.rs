//! Which owner takes each piece of news from another server.

use alloc::sync::Arc;

use super::Shift;
use crate::ledger::LeaveReason;
use crate::world::ClientId;
use crate::world::server::cluster::Cx;
use crate::world::server::cluster::directory::Listing;
use crate::world::server::cluster::keys::{ServerId, Traveller};
use crate::world::server::cluster::news::News;
use crate::world::server::cluster::record::decode;
use crate::world::server::cluster::stream::messages;

impl Shift {
    pub(in crate::world::server::cluster) fn hear(&mut self, cx: &mut Cx<'_, '_, '_>) {
        for (from, bytes) in self.backbone.read(cx.now) {
            messages(&bytes).filter_map(decode).for_each(|news| _ = self.on_news(from, news, cx));
        }
    }

    fn on_news(&mut self, from: ServerId, news: News<'_>, cx: &mut Cx<'_, '_, '_>) -> Option<()> {
        match news {
            News::Beat(beat) => {
                self.backbone.on_beat(from, beat);
                self.posts.on_heard(from, beat.posts);
                cx.world.entities.observe(beat.term.0);
                cx.catch_up(beat.time?);
            }
            News::Watch(cell, on) => self.mirrors.interest.on_watch(self.backbone.only(from), cell, on),
            News::Follow(client, on) => self.mirrors.interest.on_follow(self.backbone.only(from), client, on),
            News::Show(record) => {
                let fits = self.mirrors.copies.on_show(from, &record, cx.world);
                (!fits).then(|| self.backbone.tell_one(from, &News::Crowded(record.id)));
            }
            News::Move(entity, sample) => self.mirrors.copies.on_move(from, entity, sample, cx.world)?,
            News::Write(entity, field) => self.mirrors.copies.on_write(from, entity, &field, cx.world)?,
            News::Transient(entity, owner, body) => {
                self.mirrors.copies.on_transient((from, entity), (owner, body), cx.world)?
            }
            News::Hide(entity) => self.mirrors.copies.on_hide(from, entity, cx.world),
            News::Unshow(entity) => self.mirrors.copies.on_unshow(cx.now, from, entity),
            News::Crowded(entity) => self
                .mirrors
                .exports
                .forget(Some(cx.world.entities.find(entity).ok()?), self.backbone.only(from)),
            News::List(listing) => self.on_list(from, listing, cx),
            News::Gone(client) => self.clients.directory.on_gone(from, client),
            News::Unlist(client) => self.clients.directory.on_unlist(cx.now, from, Some(client)),
            News::Post(post) => self.deliver(from, &Arc::new(post), None, cx),
            News::Relay(source, target, datagram) => self.on_relay(source, target, datagram, cx)?,
            News::Offer(who, attempt, client) => self.on_offer((who, from), attempt, client, cx),
            News::Answer(who, attempt, agrees) => self.on_answer((who, from), attempt, agrees, cx),
            News::Withdraw(who) => self.drop_offer(who, from, cx.world),
            News::Transfer(transfer) => self.on_transfer(from, *transfer, cx),
        }
        Some(())
    }

    /// A second login under one id ends the first, wherever that is.
    fn on_list(&mut self, from: ServerId, listing: Listing, cx: &mut Cx<'_, '_, '_>) {
        if let Some((link, seat)) = self.link_of(listing.id, cx.world).zip(self.clients.seats.get(listing.id))
        {
            if (seat.stay, self.papers_of(Traveller::Client(listing.id)).kept_since) >= listing.rank() {
                return;
            }
            cx.world.remove(link, LeaveReason::Rebooted);
        }
        self.clients.directory.on_list(from, listing);
    }

    /// A datagram that would arrive late is of no use.
    pub(in crate::world::server::cluster) fn relay(
        &mut self,
        source: ClientId,
        target: ClientId,
        datagram: &[u8],
    ) {
        let server = self.clients.directory.get(target).and_then(|it| self.backbone.get(it.server));
        if let Some(to) = server.filter(|it| it.is_responsive && it.backlog() < 1 << 16).map(|it| it.alone) {
            self.backbone.tell(to, &News::Relay(source, target, datagram));
        }
    }

    fn on_relay(
        &self,
        source: ClientId,
        target: ClientId,
        datagram: &[u8],
        cx: &mut Cx<'_, '_, '_>,
    ) -> Option<()> {
        let link = self.link_of(target, cx.world).filter(|_| datagram.len() <= cx.router.datagram_bytes())?;
        cx.world.contacts.find(link, cx.router.find(source.peer())?)?;
        cx.router.forward(source.peer(), link, datagram);
        Some(())
    }
}
