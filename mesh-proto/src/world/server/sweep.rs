//! The server's regular work: entities and clients take turns.

use super::clients::Stage;
use super::state::State;
use super::visibility::Rule;
use crate::base::{Instant, Span};
use crate::engine::Timer;
use crate::ledger::LeaveReason;
use crate::link::{Delivery, LinkId};
use crate::membership::JoinFailure;
use crate::route::Router;

/// How often a share of them has its turn. An entity's updates also fan out no more often than this,
/// however many its owner sends.
const SLICE: Span = Span::millis(10);
/// How many clients' views are warmed at once, ahead of their turns.
const WARMED_SIGHTS: usize = 8;

impl State<'_> {
    fn update_client(&mut self, now: Instant, router: &mut Router<'_>, link: LinkId) {
        if self.clients.is_dismissed(now, link, router.channels.backlog(link) == 0) {
            self.remove(link, LeaveReason::Closed);
            self.clients.decide(now, link, Stage::Refused(JoinFailure::Closed), &[], &mut self.pacer);
        }
        let silent = router
            .link(link)
            .silent_since(&router.timing)
            .is_some_and(|at| now >= at + router.timing.drop_after);
        if self.clients.is_member(link) && !silent {
            let address = router.link(link).address;
            if address.is_some() && self.clients.readdress(link, address) {
                self.contacts.reintroduce(link, &mut self.pacer);
            }
            self.contacts.renew_relay_quotas(link);
            #[cfg(feature = "mixed-phase")]
            self.mixer().review(link);
        } else if self.clients.is_member(link) || self.clients.expire(now, link, &mut self.pacer) {
            self.remove(link, LeaveReason::Dropped);
            // A member that came from another server may have had no connection.
            (!router.link(link).is_open())
                .then(|| self.clients.on_connection(link, None, LeaveReason::Dropped));
            router.close(now, link);
            // A link whose departure the game has yet to read stays that client's.
            if self.clients.get(link).keeps_link() {
                router.hold(now, self.clients.get(link).id.peer(), None, Instant::NEVER, false);
            }
        }
    }

    /// Works out again what those clients see whose turn has come.
    pub(super) fn update_sights(&mut self, now: Instant, links: usize, mut rule: Rule<'_>) {
        for link in self.schedule.sights.due(now, links).map(|at| LinkId(at as u16)) {
            if link.index().is_multiple_of(WARMED_SIGHTS) {
                LinkId::all(links).skip(link.index()).take(WARMED_SIGHTS).for_each(|it| self.views.warm(it));
            }
            self.clients.is_member(link).then(|| self.update_sight(link, &mut rule));
        }
    }

    pub(super) fn update_sight(&mut self, link: LinkId, rule: &mut Rule<'_>) {
        let character = |other: LinkId| {
            let row = self.entities.character(other);
            #[cfg(feature = "cluster")]
            let row = row.or_else(|| self.entities.distant_character(self.clients.get(other).id));
            row
        };
        let tables = (&self.views, &self.entities, &self.clients);
        self.visibility.nominate(link, self.contacts.grouped(link).filter_map(character), tables, rule);
        self.visibility.show_chosen(link, &mut self.views, &mut self.pacer);
        for view in self.views.rows(link) {
            self.visibility.is_dropped(self.views.get(view)).then(|| self.resend_view(view, false));
        }
        self.visibility.finish(link, &mut self.views);
    }

    /// Gives a turn now to each client that may see the entity in `row`, and has it told at once.
    pub(super) fn introduce(&mut self, row: usize, links: usize, mut rule: Rule<'_>) {
        let (place, owner) = (self.entities.grid().point(row), self.entities.tracks()[row].owner);
        for link in LinkId::all(links) {
            let is_near = || {
                self.views.eye(link, &self.entities).is_some_and(|eye| self.visibility.reaches(eye, place))
            };
            let is_grouped = || owner.is_some_and(|owner| self.groups.shared(link, owner).next().is_some());
            if self.clients.is_member(link) && (is_near() || is_grouped()) {
                self.update_sight(link, &mut rule);
                self.pacer.hurry(link);
            }
        }
    }

    /// Shows an entity now to those who are about to see it for the first time, unless that is for the game to decide.
    pub(super) fn greet(&mut self, row: usize, links: usize) {
        if !self.config.custom_rule && self.entities.take_freshness(row) {
            self.introduce(row, links, None);
        }
    }

    /// Gives a share of the entities and the clients their turn, if that is due.
    pub(super) fn sweep(&mut self, now: Instant, router: &mut Router<'_>) -> bool {
        if !self.schedule.timers.take(Timer::Heartbeat, now) {
            return false;
        }
        self.schedule.timers.set(Timer::Heartbeat, now + SLICE);
        let (time, links) = (self.time(), router.ids().len());
        self.schedule
            .entities
            .due(now, self.entities.tracks().len())
            .for_each(|row| self.entities.refresh(row, time));
        self.schedule
            .clients
            .due(now, links)
            .for_each(|at| self.update_client(now, router, LinkId(at as u16)));
        if !self.config.custom_rule {
            self.update_sights(now, links, None);
        }
        if let Some(extras) = &mut self.extras {
            for at in extras.details.places() {
                if let Some(carried) = extras.details.step(self.entities.tracks(), at, time) {
                    extras.carry(&mut self.entities, &carried, time, (&self.views, &mut self.pacer));
                }
            }
            extras.transients.trim(time);
            extras.has_transient_news = !extras.transients.is_empty();
        }
        true
    }

    /// Makes new samples pending for their viewers.
    pub(super) fn fan_out(&mut self) {
        self.views.fan_out(&mut self.entities, &mut self.pacer);
    }

    /// Gives each link that has something new the chance to write it, once its pace allows.
    pub(super) fn wake_links(&mut self, now: Instant, router: &mut Router<'_>) {
        while let Some((link, send_at)) = self.pacer.take_woken() {
            router.wake(
                if self.clients.get(link).verdict == Delivery::Pending { now } else { send_at.max(now) },
                link,
            );
        }
    }
}
