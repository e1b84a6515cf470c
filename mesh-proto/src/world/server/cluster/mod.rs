//! One world on several servers. Unlike the rest of the core, this allocates.
//!
//! A [`Cluster`] lasts as long as its server, and works one [`Shift`] for each lease that it gets. The other modules are
//! owners of state with one job each, and `shift` is the wiring between them.

mod backbone;
mod backlogs;
mod balance;
mod charter;
mod checkpoints;
mod context;
mod copies;
mod crossings;
mod desk;
mod directory;
mod drain;
mod enrolment;
mod errand;
mod exports;
mod guides;
mod hooks;
mod interest;
mod keys;
mod lease;
mod map;
mod news;
mod notices;
mod posts;
mod public;
mod record;
mod salvage;
mod seats;
mod shift;
pub mod store;
mod stream;
mod world;
mod zones;

use alloc::boxed::Box;
use core::time::Duration;

pub(super) use context::Cx;
pub(super) use keys::Traveller;
pub(super) use posts::{Addressee, Deed};
pub use public::{ClusterFailure, ClusterState, ClusterStats};
pub(super) use shift::Shift;

use self::charter::Terms;
use self::context::Front;
use self::enrolment::{Enrolment, Outcome};
use self::guides::Guides;
use self::store::{Reply, Request, Ticket};
use super::clients::Stage;
use super::state::State;
use crate::base::{Address, Error, Instant, Span};
use crate::membership::JoinFailure;
use crate::route::Router;
use crate::world::frames::{Guide, Order};
use crate::world::{ClusterSettings, ServerEvent, ServerSettings};

/// A server that has been closed waits no longer than this to hear that its lease is revoked.
const REVOKE_WITHIN: Span = Span::millis(2000);

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Cluster {
    terms: Terms,
    settings: ClusterSettings,
    front: Front,
    /// `None` until the game says where this server is.
    enrolment: Option<Enrolment>,
    shift: Option<Box<Shift>>,
    state: ClusterState,
    /// Once it has been closed and has let go of everything: when it stops waiting for the store.
    closes_at: Option<Instant>,
}

impl Cluster {
    pub fn new(server: &ServerSettings, settings: ClusterSettings) -> Cluster {
        let (notices, desk, stats) = Default::default();
        Cluster {
            terms: Terms::of(server, &settings),
            settings,
            front: Front {
                guides: Guides::new(server.links()),
                notices,
                desk,
                stats,
                clock: context::Setting::Unset,
                mates: 0,
                most_mates: (server.links() - usize::from(server.clients)) * 3 / 4,
            },
            enrolment: None,
            shift: None,
            state: ClusterState::Starting,
            closes_at: None,
        }
    }

    pub fn join(&mut self, addresses: [Address; 2], unix: Duration, wall: Instant) -> Result<(), Error> {
        if self.enrolment.is_some() || self.state != ClusterState::Starting {
            return Err(Error::AlreadyInSession);
        }
        self.enrolment = Some(Enrolment::new(self.terms.clone(), addresses, unix, wall));
        Ok(())
    }

    pub fn state(&self) -> ClusterState {
        self.state
    }

    /// The shift, while it serves.
    pub fn shift(&self, wall: Instant) -> Option<&Shift> {
        self.shift.as_deref().filter(|it| it.is_serving() && it.has_lease(wall))
    }

    pub fn has_lapsed(&self, wall: Instant) -> bool {
        self.shift.as_ref().is_some_and(|it| !it.has_lease(wall))
    }

    pub fn stats(&self, world: &State<'_>) -> ClusterStats {
        self.shift.as_ref().map_or(self.front.stats, |it| it.stats(world, self.front.stats))
    }

    pub fn has_event(&self) -> bool {
        !self.front.notices.is_empty()
    }

    pub fn report<'b>(&mut self, buffer: &'b mut [u8]) -> Result<Option<ServerEvent<'b>>, Error> {
        self.front.notices.report(buffer)
    }

    fn enter(&mut self, state: ClusterState) {
        if core::mem::replace(&mut self.state, state) != state {
            debug!("this server is now {:?}", state);
            self.front.notices.push(ServerEvent::ClusterChanged { state });
        }
    }

    pub fn close(&mut self) {
        if matches!(self.state, ClusterState::Starting | ClusterState::Serving | ClusterState::Suspended) {
            self.enter(ClusterState::Draining);
        }
    }

    /// Has the shift do something, if it serves.
    pub fn work<T>(
        &mut self,
        (now, world, router): (Instant, &mut State<'_>, &mut Router<'_>),
        work: impl FnOnce(&mut Shift, &mut Cx<'_, '_, '_>) -> T,
    ) -> Option<T> {
        let shift = self.shift.as_mut().filter(|it| it.is_serving() && it.has_lease(world.schedule.wall))?;
        Some(work(shift, &mut Cx { now, world, router, front: &mut self.front }))
    }

    pub fn take_request(&mut self) -> Option<(Ticket, Request)> {
        self.front.desk.take()
    }

    pub fn on_reply(
        &mut self,
        (now, world, router): (Instant, &mut State<'_>, &mut Router<'_>),
        ticket: Ticket,
        reply: Reply,
    ) {
        self.end_if_lapsed(now, world, router);
        let is_errand = self.front.desk.end_errand(now, ticket, reply == Reply::Unknown);
        let cx = &mut Cx { now, world, router, front: &mut self.front };
        let failure = match (&mut self.shift, &mut self.enrolment) {
            (Some(shift), _) if is_errand => shift.on_errand(reply, cx).err(),
            (Some(shift), _) => {
                shift.on_renewal(ticket, &reply, cx);
                None
            }
            (None, Some(enrolment)) if is_errand => match enrolment.on_reply(reply) {
                Outcome::Pending => None,
                Outcome::Failed(failure) => Some(failure),
                Outcome::Enrolled(me, lease, charter) => {
                    let guess = enrolment.guess_time(charter.founded, cx.world.schedule.wall);
                    let shift = Shift::new(
                        (me, lease),
                        (&charter, guess),
                        (self.settings, enrolment.addresses()),
                        cx,
                    );
                    self.shift = Some(Box::new(shift));
                    None
                }
            },
            _ => None,
        };
        if let Some(failure) = failure {
            self.enter(ClusterState::Failed(failure));
            self.end_shift(now, world, router);
        }
        self.end_if_lapsed(now, world, router);
        self.run_errand(now, world, router);
    }

    fn run_errand(&mut self, now: Instant, world: &mut State<'_>, router: &mut Router<'_>) {
        let goes_on = matches!(self.state, ClusterState::Starting | ClusterState::Suspended);
        let request = match (&mut self.shift, &mut self.enrolment) {
            _ if !self.front.desk.is_free(now) || self.state == ClusterState::Closed => None,
            (Some(shift), _) => shift.next_errand(now, world),
            (None, Some(it)) => {
                (goes_on || it.is_revoking()).then(|| it.next(world.schedule.wall, &mut router.random))
            }
            (None, None) => None,
        };
        request.into_iter().for_each(|it| self.front.desk.start_errand(now, it, &mut self.front.stats));
    }

    fn end_shift(&mut self, now: Instant, world: &mut State<'_>, router: &mut Router<'_>) {
        if let Some((shift, enrolment)) = self.shift.take().zip(self.enrolment.as_mut()) {
            enrolment.restart(shift.dissolve(&mut Cx { now, world, router, front: &mut self.front }));
            self.front.desk.forget_errand();
        }
    }

    pub fn end_if_lapsed(&mut self, now: Instant, world: &mut State<'_>, router: &mut Router<'_>) {
        if self.has_lapsed(world.schedule.wall) {
            (self.state == ClusterState::Serving).then(|| self.enter(ClusterState::Suspended));
            self.end_shift(now, world, router);
        }
    }

    /// The regular work, a hundred times a second.
    pub fn sweep(&mut self, now: Instant, world: &mut State<'_>, router: &mut Router<'_>) {
        if let Some(ticket) = self.front.desk.overdue(now) {
            self.on_reply((now, world, router), ticket, Reply::Unknown);
        }
        let is_draining = self.state == ClusterState::Draining;
        let cx = &mut Cx { now, world, router, front: &mut self.front };
        let is_over = self.shift.as_mut().is_some_and(|shift| !shift.sweep(is_draining, cx));
        if is_over {
            self.end_shift(now, world, router);
        }
        if !self.shift.as_ref().is_some_and(|it| it.is_serving()) {
            self.turn_away(now, world, router);
        } else if !is_draining {
            self.enter(ClusterState::Serving);
            self.enrolment
                .as_mut()
                .is_some_and(Enrolment::take_founding)
                .then(|| self.front.notices.push(ServerEvent::WorldFounded));
        }
        if is_draining && self.shift.is_none() {
            let closes_at = *self.closes_at.get_or_insert(now + REVOKE_WITHIN);
            (now >= closes_at || !self.enrolment.as_ref().is_some_and(Enrolment::is_revoking))
                .then(|| self.enter(ClusterState::Closed));
        }
        self.run_errand(now, world, router);
    }

    /// With no lease, there is nobody that a client could be let in to or sent on to.
    fn turn_away(&mut self, now: Instant, world: &mut State<'_>, router: &mut Router<'_>) {
        let guides = &mut self.front.guides;
        for link in guides.take_askers(true) {
            if self.state != ClusterState::Suspended {
                router.close(now, link);
            } else if guides.asker(link).is_some_and(|it| it.stay.is_some()) {
                guides.keep_waiting(now, link);
                guides.set(now, link, Guide::only(Order::Suspended), router);
            } else {
                guides.reset(link);
                world.clients.decide(now, link, Stage::Refused(JoinFailure::NoHost), &[], &mut world.pacer);
            }
        }
    }
}
