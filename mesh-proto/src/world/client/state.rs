//! The owners that make up a client, side by side, and what they do when a timer is due.

use super::character::Character;
use super::contacts::Contacts;
use super::extras::Extras;
use super::login::Login;
use super::roaming::Roaming;
use super::views::Views;
use crate::base::{Arena, Boxed, Instant, Limits, SessionTime, Span};
use crate::clock::Clock;
use crate::engine::{Protocol, Timer, Timers};
use crate::link::Delivery;
use crate::membership::Ending;
use crate::motion::Motion;
use crate::replication::{ATTACHMENT, Carried, TICK};
use crate::route::Router;
use crate::world::ClientSettings;

/// What the game has yet to be told, beyond what the views and the contacts record.
#[derive(Clone, Debug, Default)]
pub(super) struct Unreported {
    /// Whether anything but a message may be waiting.
    pub any: bool,
    pub joined: bool,
    pub resumed: bool,
    pub ending: Option<Ending>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct State<'m> {
    pub timers: Timers,
    pub wall: Instant,
    pub clock: Clock,
    pub login: Login<'m>,
    pub roaming: Roaming,
    pub views: Views<'m>,
    pub character: Character,
    pub contacts: Contacts<'m>,
    pub extras: Option<Boxed<'m, Extras<'m>>>,
    pub unreported: Unreported,
    pub ask_time_at: Instant,
    #[cfg(feature = "mixed-phase")]
    pub uplink: super::mixed::Uplink,
}

impl<'m> State<'m> {
    pub const fn memory(limits: &Limits, links: usize) -> usize {
        Login::memory(limits)
            + Views::memory(limits)
            + Contacts::memory(limits, links)
            + if limits.has_game() { Extras::memory(limits) } else { 0 }
    }

    pub fn new(
        arena: &mut Arena<'m>,
        settings: &ClientSettings,
        limits: &Limits,
        links: usize,
        wall: Instant,
    ) -> Self {
        State {
            timers: Timers::NONE,
            wall,
            clock: Clock::default(),
            login: Login::new(arena, limits, settings.security.secret()),
            roaming: Roaming::default(),
            views: Views::new(arena, limits, settings.id, settings.viewing),
            character: Character::default(),
            contacts: Contacts::new(arena, limits, links),
            extras: limits.has_game().then(|| Extras::new(arena, limits)).map(|extras| arena.boxed(extras)),
            unreported: Unreported::default(),
            ask_time_at: Instant::ZERO,
            #[cfg(feature = "mixed-phase")]
            uplink: super::mixed::Uplink::new(settings.uplink),
        }
    }

    pub fn time(&self) -> SessionTime {
        self.clock.now(self.wall)
    }

    /// Takes the game's report on our character in `slot`, or else sends its heartbeat; true if there is
    /// a new update.
    pub fn publish(&mut self, slot: usize, report: Option<(&Motion, bool)>) -> bool {
        let published = self.views.publish(slot, report, self.time());
        if published {
            self.character.delivery = Delivery::Pending;
            #[cfg(feature = "mixed-phase")]
            self.uplink.on_published(&mut self.contacts);
        }
        published
    }

    /// When the server is to be sent what it lacks.
    pub fn server_due_at(&self) -> Instant {
        let at = self.character.send_at();
        #[cfg(feature = "mixed-phase")]
        let at = self.uplink.server_due_at(at, self.character.spared, &self.contacts);
        at
    }

    fn roam(&mut self, now: Instant, router: &mut Router<'_>) {
        let (outcome, deadline) = match self.roaming.step(now, &mut self.login, router) {
            Ok(stepped) => stepped,
            Err(ending) => return self.login.end(ending),
        };
        self.timers.set(Timer::Control, deadline);
        self.unreported.resumed |= outcome.has_lost_messages;
        self.unreported.any |= outcome.has_lost_messages;
        if outcome.has_new_server {
            self.views.on_new_server();
            self.contacts.on_new_server();
            self.extras.iter_mut().for_each(|extras| extras.on_new_server(self.character.slot));
            self.character.on_new_server();
            self.ask_time_at = now;
        }
    }

    /// Our new server has sent all that we see, so what only the last one did is gone.
    pub fn on_complete(&mut self) {
        while let Some(slot) = self.views.drop_stale(&mut self.character) {
            self.extras.iter_mut().for_each(|extras| extras.follow(&self.views, slot, self.character.slot));
        }
        self.contacts.drop_stale();
    }

    fn update(&mut self, now: Instant, router: &mut Router<'_>) {
        (self.login.is_member() && !self.login.is_ending()).then(|| self.roam(now, router));
        match self.login.step(now, self.roaming.roams(), router) {
            Ok(deadline) => self.timers.set(Timer::Control, deadline),
            Err(ending) => {
                (self.unreported.ending, self.unreported.any) = (Some(ending), true);
                self.character = Character::default();
                self.views.clear();
                self.extras.iter_mut().for_each(|extras| extras.clear(&self.views));
                self.contacts.clear();
                #[cfg(feature = "mixed-phase")]
                self.uplink.reset();
            }
        }
        if !self.login.is_member() {
            return;
        }
        let (server, roaming) = (self.login.server(), &self.roaming);
        let is_server = |link| [server, roaming.former()].contains(&Some(link)) || roaming.is_next(link);
        self.timers.set(Timer::Control, self.contacts.update_links(now, router, server, is_server));
        self.update_extras(now);
        if let Some(slot) = self.character.slot.filter(|&slot| self.views.tracks().is_driven(slot)) {
            self.publish(slot, None);
            let pause = self.views.tracks().until_heartbeat(slot, self.time()).max(Span::millis(10));
            self.timers.set(Timer::Control, now + pause);
        }
        #[cfg(feature = "mixed-phase")]
        self.uplink.choose_viewers(now, router, &mut self.contacts);
        let has_extras = self.extras.as_ref().is_some_and(|extras| extras.is_pending());
        server.into_iter().for_each(|server| {
            router.wake(if has_extras { now } else { self.server_due_at().max(now) }, server)
        });
    }

    /// Reports the motion of our character on its parent.
    pub fn carry(&mut self, carried: &Carried) {
        self.publish(carried.row, Some((&carried.motion, false)));
        self.extras.iter_mut().filter(|_| carried.is_news).for_each(|extras| extras.owe_field(ATTACHMENT));
    }

    fn update_extras(&mut self, now: Instant) -> Option<()> {
        let time = self.time();
        for at in self.extras.as_ref()?.details.places() {
            self.extras
                .as_mut()?
                .details
                .step(self.views.tracks(), at, time)
                .iter()
                .for_each(|it| self.carry(it));
        }
        let extras = self.extras.as_mut()?;
        extras.transients.trim(time);
        self.unreported.any |= extras.transients.has_news(self.views.tracks().viewpoint(time).shown);
        let is_busy = !extras.transients.is_empty() || !extras.details.places().is_empty();
        is_busy.then(|| self.timers.set(Timer::Control, now + TICK))
    }
}

impl Protocol for State<'_> {
    fn set_wall(&mut self, wall: Instant) {
        self.wall = wall;
    }

    fn run_timers(&mut self, now: Instant, router: &mut Router<'_>) {
        if self.timers.take(Timer::Control, now) {
            self.update(now, router);
        }
    }

    fn next_timer(&self) -> Instant {
        self.timers.next()
    }
}
