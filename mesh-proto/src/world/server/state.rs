//! Everything that a server holds above its router.

use core::ops::Range;

use super::contacts::Contact;
use super::entities::Body;
use super::survey::{Candidate, Mark};
use super::sweep::Round;
use super::views::View;
use crate::base::{
    Address, Allowance, Arena, Directory, Instant, Limits, Lists, Random, Secret, Security, SessionTime,
    Span, Strips, Table,
};
use crate::clock::{Asked, Clock};
use crate::interest::{Grid, Point};
use crate::join::JoinFailure;
use crate::ledger::LeaveReason;
use crate::link::{LinkId, Notice};
use crate::motion::Debt;
use crate::world::frames::{Epoch, Terms};
use crate::world::{ClientId, ServerSettings};

/// An entity disappears this much further out than it appears.
const HYSTERESIS: f32 = 1.1;

/// The lists of [`State::chores`].
pub(super) const FREE: usize = 0;
pub(super) const MOVED: usize = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Vacant,
    /// It has yet to ask.
    Linked,
    /// The game is to decide, and has been told so if `put`.
    Asking {
        put: bool,
    },
    Member,
    Refused(JoinFailure),
    Kicked,
}

/// Whoever is at the other end of one link.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Client {
    pub id: ClientId,
    pub stage: Stage,
    /// When a link in any stage but `Member` is closed.
    pub deadline: Instant,
    /// A departure that the game has not read. Until it has, the seat is not given to another.
    pub left: Option<LeaveReason>,
    pub seated: bool,
    pub terms: Terms,
    /// Where its contacts have been told that it is.
    pub address: Option<Address>,
    pub verdict: Notice,
    pub status: Notice,
    pub asked: Asked,
    pub character: Option<u16>,
    /// Where it looks from, if not from its character.
    pub eye: Option<Point>,
    /// Whether any of its views or contacts may be unacknowledged, and whether any update is owed.
    pub telling: bool,
    pub owing: bool,
    /// When it may next be sent any of those.
    pub updates_at: Instant,
    pub relaying: Allowance,
    pub has_relayed: bool,
    /// Its rows of views and of contacts from these on are free, so that nothing need look at them.
    pub views_used: u16,
    pub contacts_used: u8,
    /// How many contacts it has.
    pub ties: u8,
    /// Whether it takes part in mixed-phase delivery.
    pub mixes: bool,
    /// Whether every viewer of its character is a contact, so that the server may do with few updates.
    pub spared: bool,
    #[cfg(feature = "mixed-phase")]
    pub serving_newest: crate::link::Newest,
    /// Whether it has lost a viewer. That can wait for its turn, when its own views are likely to change too.
    #[cfg(feature = "mixed-phase")]
    pub lost_viewer: bool,
}

impl Client {
    /// Whether it knows that it is a member, and so takes what a member is told.
    pub fn is_settled(&self) -> bool {
        self.stage == Stage::Member && self.verdict == Notice::Known
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct State<'m> {
    /// What clients' keys are derived from, if they have any; and pairs' keys.
    pub key: Option<Secret>,
    pub pair_secret: Secret,
    pub limits: Limits,
    pub terms: Terms,
    pub view_radius: f32,
    pub custom_rule: bool,
    pub mixes: bool,
    pub update_every: Span,
    pub max_rate: u32,
    pub wall: Instant,
    pub clock: Clock,
    pub epoch: Epoch,

    pub clients: Table<'m, Client>,
    /// Each client's request, and then the game's answer to it.
    pub texts: Strips<'m>,
    pub free_seats: usize,
    /// Clients that are not vacant.
    pub linked: usize,
    /// Once the game has closed the world: until when queued messages may still arrive.
    pub closes_at: Option<Instant>,
    /// One list each: links with something to write, and with something to tell the game.
    pub waking: Lists<'m>,
    pub news: Lists<'m>,

    pub bodies: Table<'m, Body>,
    pub data: Strips<'m>,
    pub grid: Grid<'m>,
    /// Entities' rows that are free, or whose viewers have yet to be owed an update.
    pub chores: Lists<'m>,

    /// `terms.views` for each client, with a debt for each, and listed by entity.
    pub views: Table<'m, View>,
    pub debts: Table<'m, Debt>,
    pub viewers: Lists<'m>,
    /// What a survey works in.
    pub marks: Table<'m, Mark>,
    pub candidates: Table<'m, Candidate>,

    /// `terms.contacts` for each client.
    pub contacts: Table<'m, Contact>,
    pub ties_made: u32,
    /// `terms.groups` for each client, and listed by group.
    pub memberships: Table<'m, Option<u32>>,
    pub members: Lists<'m>,
    pub groups: Directory<'m>,

    pub sweep_at: Instant,
    pub client_round: Round,
    pub entity_round: Round,
    pub survey_round: Round,
}

impl<'m> State<'m> {
    pub const fn memory(settings: &ServerSettings) -> usize {
        let (limits, links, entities) = (settings.fitted(), settings.links(), settings.entities());
        let terms = Terms::of(&limits);
        let (views, memberships) = (links * terms.views as usize, links * terms.groups as usize);
        Table::<Client>::memory(links)
            + Strips::memory(links, limits.profile_bytes as usize)
            + 2 * Lists::memory(1, links)
            + Table::<Body>::memory(entities)
            + Strips::memory(entities, limits.spawn_bytes as usize)
            + Grid::memory(entities)
            + Lists::memory(2, entities)
            + Table::<View>::memory(views)
            + Table::<Debt>::memory(views)
            + Lists::memory(entities, views)
            + Table::<Mark>::memory(entities)
            + Table::<Candidate>::memory(entities)
            + Table::<Contact>::memory(links * terms.contacts as usize)
            + Table::<Option<u32>>::memory(memberships)
            + Lists::memory(settings.groups as usize, memberships)
            + Directory::memory(settings.groups as usize)
    }

    pub fn new(arena: &mut Arena<'m>, settings: &ServerSettings, random: &mut Random, wall: Instant) -> Self {
        let (limits, links, entities) = (settings.fitted(), settings.links(), settings.entities());
        let (terms, salt) = (Terms::of(&limits), u64::from_le_bytes(random.bytes()));
        let (views, memberships) = (links * usize::from(terms.views), links * usize::from(terms.groups));
        let (mut clock, mut chores) = (Clock::default(), Lists::new(arena, 2, entities));
        clock.start(wall, SessionTime::ZERO, Span::ZERO);
        (0..entities).for_each(|row| chores.push(FREE, row));
        #[cfg(feature = "mixed-phase")]
        let mixes = settings.mixed_phase;
        #[cfg(not(feature = "mixed-phase"))]
        let mixes = false;
        State {
            key: matches!(settings.security, Security::Key(_)).then(|| settings.security.secret()),
            pair_secret: Secret(random.bytes()),
            limits,
            terms,
            view_radius: settings.view_radius,
            custom_rule: settings.custom_rule,
            mixes,
            update_every: settings.update_every.into(),
            max_rate: settings.max_rate,
            wall,
            clock,
            epoch: Epoch::default(),
            clients: arena.table(links),
            texts: Strips::new(arena, links, limits.profile_bytes.into()),
            free_seats: settings.clients.into(),
            linked: 0,
            closes_at: None,
            waking: Lists::new(arena, 1, links),
            news: Lists::new(arena, 1, links),
            bodies: arena.table(entities),
            data: Strips::new(arena, entities, limits.spawn_bytes.into()),
            grid: Grid::new(arena, entities, settings.view_radius * HYSTERESIS, salt),
            chores,
            views: arena.table(views),
            debts: arena.table(views),
            viewers: Lists::new(arena, entities, views),
            marks: arena.table(entities),
            candidates: arena.table(entities),
            contacts: arena.table(links * usize::from(terms.contacts)),
            ties_made: 0,
            memberships: arena.table(memberships),
            members: Lists::new(arena, settings.groups.into(), memberships),
            groups: Directory::new(arena, settings.groups.into(), salt),
            sweep_at: Instant::ZERO,
            client_round: Round::default(),
            entity_round: Round::default(),
            survey_round: Round::default(),
        }
    }

    pub fn time(&self) -> SessionTime {
        self.clock.now(self.wall)
    }

    /// A client's rows of a table that has `each` for every link, of which it uses `used`.
    fn rows(link: LinkId, each: usize, used: usize) -> Range<usize> {
        link.index() * each..link.index() * each + used
    }

    /// The rows that may be in use.
    pub fn views_of(&self, link: LinkId) -> Range<usize> {
        Self::rows(link, self.terms.views.into(), self.clients[link.index()].views_used.into())
    }

    pub fn room_for_views(&self, link: LinkId) -> Range<usize> {
        Self::rows(link, self.terms.views.into(), self.clients[link.index()].terms.views.into())
    }

    /// The rows that may be in use.
    pub fn contacts_of(&self, link: LinkId) -> Range<usize> {
        Self::rows(link, self.terms.contacts.into(), self.clients[link.index()].contacts_used.into())
    }

    pub fn room_for_contacts(&self, link: LinkId) -> Range<usize> {
        Self::rows(link, self.terms.contacts.into(), self.clients[link.index()].terms.contacts.into())
    }

    pub fn memberships_of(&self, link: LinkId) -> Range<usize> {
        Self::rows(link, self.terms.groups.into(), self.clients[link.index()].terms.groups.into())
    }

    /// The client that has this row of `views`.
    pub fn viewer(&self, view: usize) -> LinkId {
        LinkId((view as u32 / u32::from(self.terms.views)) as u16)
    }

    /// A client has a view or a contact to be told of.
    pub fn tell(&mut self, link: LinkId) {
        self.clients[link.index()].telling = true;
        self.waking.push(0, link.index());
    }
}
