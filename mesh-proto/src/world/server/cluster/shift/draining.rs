//! The end of a shift: by handing everything over, or all at once when the lease has lapsed.

use alloc::vec::Vec;

use super::Shift;
use crate::base::{Instant, Span};
use crate::world::ServerEvent;
use crate::world::server::clients::Stage;
use crate::world::server::cluster::Cx;
use crate::world::server::cluster::keys::{ServerId, Traveller};

/// What is in a zone waits this long for the zone to be given away, so as to go to the same server.
const GIFTS_WITHIN: Span = Span::millis(2000);
/// After this long in all, or this long with nobody to take anything, the rest is left to its checkpoints.
const PATIENCE: Span = Span::millis(25_000);
const ALONE_FOR: Span = Span::millis(1000);
/// How long the other servers then have to hear our last words.
const LAST_WORDS: Span = Span::millis(2000);

#[derive(Clone)]
pub(super) struct Drain {
    began: Instant,
    had_taker_at: Instant,
    ending_since: Option<Instant>,
}

impl Drain {
    pub fn new(now: Instant) -> Drain {
        Drain { began: now, had_taker_at: now, ending_since: None }
    }

    pub fn awaits_gifts(&self, now: Instant) -> bool {
        now < self.began + GIFTS_WITHIN
    }

    pub fn is_ending(&self) -> bool {
        self.ending_since.is_some()
    }
}

impl Shift {
    /// False once there is no more to do.
    pub(super) fn drain(&mut self, cx: &mut Cx<'_, '_, '_>) -> bool {
        let is_empty = self.seats.is_empty() && cx.world.entities.kept() == 0 && self.offers.is_empty() && self.departed.is_empty();
        let wanted = |it: &super::super::backbone::Neighbour| it.state().is_some_and(|beat| beat.rows > 0 && (beat.seats > 0 || self.seats.is_empty()));
        let is_moving = self.backbone.neighbours().any(wanted) || !self.crossings.is_empty() || !self.departed.is_empty();
        let Some(drain) = &mut self.drain else { return true };
        if let Some(since) = drain.ending_since {
            return !(self.checkpoints.is_settled() && (self.backbone.is_past_mark() || cx.now >= since + LAST_WORDS));
        }
        drain.had_taker_at = if is_moving { cx.now } else { drain.had_taker_at };
        if is_empty || cx.now >= (drain.began + PATIENCE).min(drain.had_taker_at + ALONE_FOR) {
            drain.ending_since = Some(cx.now);
            self.crossings.all().into_iter().for_each(|(who, _)| self.give_up(who, true, cx));
            self.checkpoints.hurry_all();
            self.backbone.mark();
        }
        true
    }

    /// Lets go of everything, and tells the game. Clients find their next server by themselves.
    pub(in crate::world::server::cluster) fn dissolve(mut self, cx: &mut Cx<'_, '_, '_>) -> ServerId {
        let offers: Vec<_> = self.offers.all().collect();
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
            (!matches!(cx.world.clients.get(link).stage, Stage::Kicked | Stage::Refused(_))).then(|| cx.hang_up(link));
        }
        cx.world.entities.take_journal();
        cx.world.extras.iter_mut().for_each(|extras| _ = extras.take_outgoing());
        self.me
    }
}
