//! The owners that make up a session, side by side. Each decides for itself; the files beside this one
//! only say which of them hears what, and in which order.

use super::game::{Game, Hooks};
use super::settings::Settings;
use crate::base::{
    Address, Arena, Boxed, Gated, Instant, Limits, PeerId, Secret, SessionTime, Slot, Span, Table, WithGame,
};
use crate::clock::{Asked, Clock};
use crate::consensus::{Consensus, HostStatus, Observer};
use crate::discovery::{Gathering, LanDiscovery};
use crate::engine::{Timer, Timers};
use crate::ledger::{Ledger, Op, Outcome, Touched};
use crate::link::LinkId;
#[cfg(feature = "identity")]
use crate::membership::Trust;
use crate::membership::{
    Absence, AdmissionContext, Admissions, Introduce, Joiner, Members, Neighbours, PendingAnswer, Relief,
    reach_within,
};
use crate::replication::{Refresh, Replicator};
use crate::reporting::Reporter;
use crate::ring::{Gate, Pacing, Ring};
use crate::route::{Polled, Router};
#[cfg(feature = "testing")]
use crate::trace::{Step, Trace};

/// The little that some owners keep for each link, gathered into one table.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LinkState {
    /// Whether any owner may have a control frame to write.
    pub has_control: bool,
    /// Whether the game has yet to be told that the link was reset.
    pub was_reset: bool,
    /// Whether we have kicked the peer since this connection opened.
    pub was_kicked: bool,
    /// Whether the game is to be told, or has been told, that we want a path.
    pub path_wanted: Option<bool>,
    pub answer: PendingAnswer,
    pub time_asked: Asked,
    pub refresh: Refresh,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Membership<'m> {
    pub suspect_after: Span,
    pub members: Members<'m>,
    pub absence: Absence,
    pub relief: Relief,
    pub neighbours: Neighbours<'m>,
    pub joiner: Joiner<'m>,
    pub admissions: Admissions<'m>,
    /// A joiner that the host wants us to dial.
    pub introduced: Option<Introduce>,
    #[cfg(feature = "identity")]
    pub trust: Option<Boxed<'m, Trust<'m>>>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Discovery<'m> {
    pub key: Secret,
    pub gathering: Gathering,
    pub lan: LanDiscovery<'m>,
    #[cfg(feature = "rendezvous")]
    pub rooms: crate::discovery::Rooms,
    #[cfg(feature = "rendezvous")]
    pub browser: Option<Boxed<'m, crate::discovery::Browser<'m>>>,
}

/// The way into `sharing.rs`.
#[derive(Clone, Copy)]
pub(super) struct Entries {
    pub poll: fn(&mut State<'_>, Instant, &mut Router<'_>, &mut [u8]) -> Polled,
    pub receive: fn(&mut State<'_>, Instant, &mut Router<'_>, Address, &[u8]),
}

#[derive(Clone)]
pub(super) struct Sharing {
    pub gate: Gate,
    /// `None` until the game gives an address.
    pub entries: Option<Entries>,
}

/// Who may send, and when.
#[derive(Default)]
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Turns<'m> {
    pub ring: Ring,
    pub sharing: Option<Boxed<'m, Sharing>>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct State<'m> {
    pub timers: Timers,
    /// The caller's clock.
    pub wall: Instant,
    pub clock: Clock,
    pub consensus: Consensus<'m>,
    pub membership: Membership<'m>,
    pub discovery: Discovery<'m>,
    pub turns: Turns<'m>,
    pub entities: Replicator<'m>,
    pub game: Option<Gated<'m, Game<'m>, WithGame>>,
    pub reporter: Reporter<'m>,
    pub links: Table<'m, LinkState>,
    #[cfg(feature = "testing")]
    pub trace: Trace,
}

/// The owners that mirror the ledger, borrowed apart from consensus so that it can call them.
pub(super) struct Mirrors<'a, 'm> {
    entities: &'a mut Replicator<'m>,
    game: Option<&'a mut dyn Hooks>,
    reporter: &'a mut Reporter<'m>,
    timers: &'a mut Timers,
    clock: (&'a Clock, Instant),
    #[cfg(feature = "testing")]
    trace: &'a mut Trace,
}

impl Observer for Mirrors<'_, '_> {
    fn on_change(&mut self, consensus: &Consensus<'_>, touched: Touched) {
        if touched == Touched::Roster {
            self.reporter.on_roster_change(consensus.ledger());
        }
        if touched != Touched::Nothing {
            let time = self.clock.0.now(self.clock.1);
            self.entities.follow_ledger(consensus, touched, time);
            if let Some(game) = &mut self.game {
                game.place_spawned(self.entities, consensus, time);
                game.on_change((self.entities, consensus), touched);
            }
            self.timers.fire(Timer::Heartbeat);
        }
    }

    fn on_resolved(&mut self, consensus: &Consensus<'_>, op: Op<'_>, outcome: Outcome) {
        if let Op::Spawn { entity, .. } = op {
            self.entities.on_spawn_resolved(entity);
        }
        self.game.iter_mut().for_each(|game| game.on_resolved(self.entities, consensus, op, outcome));
    }

    #[cfg(feature = "testing")]
    fn on_step(&mut self, step: Step) {
        self.trace.push(step);
    }
}

impl<'m> State<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        #[allow(unused_mut)]
        let mut optional = 0;
        #[cfg(feature = "identity")]
        if limits.has_identities() {
            optional += Trust::memory(limits);
        }
        #[cfg(feature = "rendezvous")]
        if limits.has_listing() {
            optional += crate::discovery::Browser::memory(limits);
        }
        optional
            + Consensus::memory(limits)
            + Members::memory(limits.members as usize)
            + Neighbours::memory(limits.links())
            + Joiner::memory(limits)
            + Admissions::memory(limits)
            + LanDiscovery::memory(limits)
            + Replicator::memory(limits)
            + Reporter::memory(limits)
            + Table::<LinkState>::memory(limits.links())
    }

    pub fn new(
        arena: &mut Arena<'m>,
        settings: &Settings,
        suspect_after: Span,
        me: PeerId,
        wall: Instant,
    ) -> Self {
        let limits = &settings.limits.fitted();
        State {
            timers: Timers::NONE,
            wall,
            clock: Clock::default(),
            consensus: Consensus::new(arena, limits, me),
            membership: Membership {
                suspect_after,
                members: Members::new(arena, limits.members.into()),
                absence: Absence::default(),
                relief: Relief::default(),
                neighbours: Neighbours::new(arena, limits.links()),
                joiner: Joiner::new(arena, limits, settings.device, settings.host_preference),
                admissions: Admissions::new(arena, limits, settings.screening),
                introduced: None,
                #[cfg(feature = "identity")]
                trust: None,
            },
            discovery: Discovery {
                key: settings.security.secret(),
                gathering: Gathering::new(wall, settings.rules, settings.listed),
                lan: LanDiscovery::new(arena, limits),
                #[cfg(feature = "rendezvous")]
                rooms: Default::default(),
                #[cfg(feature = "rendezvous")]
                browser: limits
                    .has_listing()
                    .then(|| crate::discovery::Browser::new(arena, limits))
                    .map(|it| arena.boxed(it)),
            },
            turns: Turns::default(),
            entities: Replicator::new(arena, limits, settings.viewing, me),
            game: None,
            reporter: Reporter::new(arena, limits),
            links: arena.table(limits.links()),
            #[cfg(feature = "testing")]
            trace: Trace::default(),
        }
    }

    pub fn add_game(&mut self, arena: &mut Arena<'m>) {
        let game = Game::new(arena, &self.consensus.ledger().capacity);
        self.game = Gated::new(arena, game);
        self.consensus.add_dealings(arena);
        self.entities.reckon();
    }

    #[cfg(feature = "identity")]
    pub fn add_identity(&mut self, arena: &mut Arena<'m>, ours: crate::base::PublicIdentity) {
        let trust = Trust::new(arena, &self.consensus.ledger().capacity);
        (self.membership.trust, self.membership.joiner.device) =
            (Some(arena.boxed(trust)), Some(ours.device()));
    }

    /// Whether a member is owed any motion, component or transient entity.
    pub fn is_pending_for(&self, viewer: Slot) -> bool {
        self.entities.is_pending_for(viewer)
            || self.game.as_ref().is_some_and(|it| it.spreader.is_pending_for(viewer))
    }

    /// Sends a member all of those again, or what has gone to it `since` a packet.
    pub fn resend(&mut self, viewer: Slot, since: Option<u32>) {
        self.entities.resend(self.consensus.ledger(), viewer, since);
        if let Some(game) = &mut self.game {
            game.hooks_mut().resend((&self.entities, &self.consensus), viewer, since);
        }
    }

    /// Calls consensus with all that must see the changes that it makes to the ledger.
    pub fn observed<T>(&mut self, call: impl FnOnce(&mut Consensus<'m>, &mut dyn Observer) -> T) -> T {
        let mut mirrors = Mirrors {
            entities: &mut self.entities,
            game: self.game.as_mut().map(|game| game.hooks_mut()),
            reporter: &mut self.reporter,
            timers: &mut self.timers,
            clock: (&self.clock, self.wall),
            #[cfg(feature = "testing")]
            trace: &mut self.trace,
        };
        call(&mut self.consensus, &mut mirrors)
    }

    /// Has every owner forget a link's last peer, if it now serves another.
    pub fn bind(&mut self, link: LinkId, id: Option<PeerId>) {
        if self.consensus.bind(link, id) {
            self.membership.neighbours.forget(link);
            self.links[link.index()] = LinkState::default();
        }
    }

    pub fn is_idle(&self) -> bool {
        !self.consensus.is_member() && self.discovery.gathering.search().is_none()
    }

    pub fn has_ring(&self) -> bool {
        self.consensus.ledger().config.rules.pacing == Pacing::Token && self.consensus.is_seated()
    }

    pub fn time(&self) -> SessionTime {
        self.clock.now(self.wall)
    }
}

impl<'m> Membership<'m> {
    /// Admissions, beside all that they read.
    pub fn admissions<'a>(
        &'a mut self,
        now: Instant,
        status: HostStatus,
        ledger: &'a Ledger<'m>,
    ) -> (&'a mut Admissions<'m>, AdmissionContext<'a, 'm>) {
        let HostStatus { me, is_established, host, responsive } = status;
        let context = AdmissionContext {
            now,
            ledger,
            me,
            reach_within: reach_within(self.suspect_after),
            is_established,
            host,
            busy_elsewhere: self.joiner.is_active() || self.absence.is_leaving(),
            responsive,
            addresses: self.members.addresses(),
            sender: None,
            sender_was_kicked: false,
        };
        (&mut self.admissions, context)
    }
}
