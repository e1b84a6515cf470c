//! The end of a shift: by handing everything over, or all at once when the lease has lapsed.

use alloc::vec::Vec;

use super::Shift;
use crate::world::ServerEvent;
use crate::world::server::clients::Stage;
use crate::world::server::cluster::Cx;
use crate::world::server::cluster::backbone::Neighbour;
use crate::world::server::cluster::keys::{ServerId, Traveller};

impl Shift {
    /// False once there is no more to do.
    pub(super) fn drain(&mut self, cx: &mut Cx<'_, '_, '_>) -> bool {
        let is_empty = self.clients.seats.is_empty()
            && cx.world.entities.kept() == 0
            && self.handovers.offers.is_empty()
            && self.clients.departed.is_empty();
        let wanted = |it: &Neighbour| {
            it.state().is_some_and(|beat| beat.rows > 0 && (beat.seats > 0 || self.clients.seats.is_empty()))
        };
        let is_moving = self.backbone.neighbours().any(wanted)
            || !self.handovers.crossings.is_empty()
            || !self.clients.departed.is_empty();
        let Some(drain) = &mut self.drain else { return true };
        if drain.is_ending() {
            return !(self.stored.checkpoints.is_settled()
                && (self.backbone.is_past_mark() || drain.is_overdue(cx.now)));
        } else if drain.ends(cx.now, is_empty, is_moving) {
            self.handovers.crossings.all().into_iter().for_each(|(who, _)| self.give_up(who, true, cx));
            self.stored.checkpoints.hurry_all();
            self.backbone.mark();
        }
        true
    }

    /// Lets go of everything, and tells the game. Clients find their next server by themselves.
    pub(in crate::world::server::cluster) fn dissolve(mut self, cx: &mut Cx<'_, '_, '_>) -> ServerId {
        let offers: Vec<_> = self.handovers.offers.all().collect();
        offers.into_iter().for_each(|(who, from, _)| self.drop_offer(who, from, cx.world));
        for row in 0..cx.world.entities.tracks().len() {
            if let Some(Traveller::Entity(entity)) = Self::traveller_in(row, cx.world) {
                cx.front.notices.push(ServerEvent::EntityDeparted { entity });
            }
            cx.world.entities.tracks()[row].id.is_some().then(|| cx.world.despawn(row));
        }
        // What the game has not read would come after what it has gone on to read on other servers.
        cx.front.notices.drop_told();
        for link in cx.router.ids() {
            cx.router.channels.clear_inbound(link);
            if cx.world.clients.is_member(link) {
                cx.world.clear_views(link, 0);
                cx.world.clients.depart(link);
                cx.front.notices.push(ServerEvent::ClientDeparted { client: cx.world.clients.get(link).id });
            }
            cx.world.unmate(link);
            // One that is being told that it is out still is.
            (!matches!(cx.world.clients.get(link).stage, Stage::Kicked | Stage::Refused(_)))
                .then(|| cx.hang_up(link));
        }
        cx.world.entities.take_journal();
        cx.world.extras.iter_mut().for_each(|extras| _ = extras.take_outgoing());
        self.me
    }
}
