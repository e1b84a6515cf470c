//! The owners that make up a server, side by side, and the changes of which several must hear.

use super::clients::{Clients, Stage};
use super::contacts::Contacts;
use super::entities::Entities;
use super::extras::{Counts, Extras};
use super::groups::Groups;
use super::pacing::Pacer;
use super::round::Round;
use super::views::Views;
use super::visibility::Visibility;
use crate::base::{Arena, Boxed, Error, Instant, Limits, Random, Secret, Security, SessionTime, Span};
use crate::clock::Clock;
use crate::engine::{Timer, Timers};
use crate::ledger::{LeaveReason, Tenure};
use crate::link::LinkId;
use crate::route::{Sizes, Topology};
use crate::world::ServerSettings;
use crate::world::frames::{ClientLimits, GroupList};

impl ServerSettings {
    /// A few links beyond the clients', on which a full server can say so.
    pub(super) const fn links(&self) -> usize {
        let links = self.clients as usize + self.clients as usize / 128 + 8;
        // As many again serve for clients that are coming or going, and for those of other servers in groups with ours.
        match self.copies() {
            None => links,
            Some(_) if links < 1 << 14 => 2 * links,
            Some(_) => 1 << 15,
        }
    }

    /// `None` for the only server of its world.
    pub(super) const fn copies(&self) -> Option<usize> {
        #[cfg(feature = "cluster")]
        if let Some(cluster) = &self.cluster {
            return Some(cluster.copies as usize);
        }
        None
    }

    pub(super) const fn entities(&self) -> usize {
        self.clients as usize
            + self.extra_entities as usize
            + if let Some(copies) = self.copies() { copies } else { 0 }
    }

    pub(super) const fn sizes(&self) -> Sizes {
        Sizes { links: self.links(), calls: 0, replies: 256, topology: Topology::Hub }
    }

    pub(super) const fn fitted(&self) -> Limits {
        self.limits.for_world()
    }

    const fn counts(&self) -> Counts {
        let transients = if self.limits.transients > 0 { self.transients as usize } else { 0 };
        Counts { links: self.links(), entities: self.entities(), transients }
    }
}

/// What the game has set, as far as no one owner keeps it.
#[derive(Clone)]
pub(super) struct Config {
    /// What clients' keys are derived from, if they have any.
    pub key: Option<Secret>,
    pub limits: Limits,
    pub custom_rule: bool,
    is_spread: bool,
}

/// When things are due: the timers, and the turns of entities, of clients and of what clients see.
#[derive(Clone)]
pub(super) struct Schedule {
    /// The caller's clock.
    pub wall: Instant,
    pub timers: Timers,
    pub entities: Round,
    pub clients: Round,
    pub sights: Round,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct State<'m> {
    pub config: Config,
    pub schedule: Schedule,
    pub clock: Clock,
    pub clients: Clients<'m>,
    pub pacer: Pacer<'m>,
    pub entities: Entities<'m>,
    pub views: Views<'m>,
    pub visibility: Visibility<'m>,
    pub contacts: Contacts<'m>,
    pub groups: Groups<'m>,
    pub extras: Option<Boxed<'m, Extras<'m>>>,
    #[cfg(feature = "mixed-phase")]
    pub mixed: super::mixed::MixedPhase<'m>,
}

impl<'m> State<'m> {
    pub const fn memory(settings: &ServerSettings) -> usize {
        let (limits, links, entities) = (settings.fitted(), settings.links(), settings.entities());
        let each = ClientLimits::of(&limits);
        let bytes = Clients::memory(&limits, links)
            + Pacer::memory(links)
            + Entities::memory(&limits, links, entities)
            + Views::memory(links, each.views, entities)
            + Visibility::memory(entities)
            + Contacts::memory(links, each.contacts)
            + Groups::memory(links, each.groups as usize, settings.groups as usize)
            + if limits.has_game() { Extras::memory(&limits, settings.counts()) } else { 0 };
        #[cfg(feature = "mixed-phase")]
        let bytes = bytes + super::mixed::MixedPhase::memory(links);
        bytes
    }

    pub fn new(arena: &mut Arena<'m>, settings: &ServerSettings, random: &mut Random, wall: Instant) -> Self {
        let (limits, links, entities) = (settings.fitted(), settings.links(), settings.entities());
        let (each, salt, round) =
            (ClientLimits::of(&limits), u64::from_le_bytes(random.bytes()), Round::default());
        let key = matches!(settings.security, Security::Key(_)).then(|| settings.security.secret());
        let (mut clock, mut timers) = (Clock::default(), Timers::NONE);
        clock.start(wall, SessionTime::ZERO, Span::ZERO);
        timers.fire(Timer::Heartbeat);
        #[allow(unused_mut)]
        let mut state = State {
            config: Config {
                key,
                limits,
                custom_rule: settings.custom_rule,
                is_spread: settings.copies().is_some(),
            },
            schedule: Schedule { wall, timers, entities: round, clients: round, sights: round },
            clock,
            clients: Clients::new(arena, &limits, links, settings.clients.into()),
            pacer: Pacer::new(arena, links, settings.update_every.into(), settings.max_rate),
            entities: Entities::new(arena, &limits, links, entities, (settings.view_radius, salt)),
            views: Views::new(arena, links, each.views, entities),
            visibility: Visibility::new(arena, entities, settings.view_radius),
            contacts: Contacts::new(arena, links, each.contacts, Secret(random.bytes()), settings.max_rate),
            groups: Groups::new(arena, links, each.groups.into(), settings.groups.into(), salt),
            extras: limits
                .has_game()
                .then(|| Extras::new(arena, &limits, settings.counts(), settings.copies().is_none()))
                .map(|it| arena.boxed(it)),
            #[cfg(feature = "mixed-phase")]
            mixed: super::mixed::MixedPhase::new(arena, links, settings.mixed_phase),
        };
        #[cfg(feature = "cluster")]
        if let Some(copies) = settings.copies() {
            state.entities.share(entities - copies, u64::from_le_bytes(random.bytes()));
            state
                .extras
                .iter_mut()
                .for_each(|it| it.transients.first_name = u16::from_le_bytes(random.bytes()));
        }
        state
    }

    pub fn time(&self) -> SessionTime {
        self.clock.now(self.schedule.wall)
    }

    #[cfg(feature = "mixed-phase")]
    pub fn mixer(&mut self) -> super::mixed::Mixer<'_, 'm> {
        let State { mixed, views, contacts, entities, pacer, .. } = self;
        super::mixed::Mixer { mixed, views, contacts, entities, pacer }
    }

    /// Empties a link's tables, and gives them the room that its next client is `granted`.
    pub fn reset_tables(&mut self, link: LinkId, granted: ClientLimits) {
        self.views.reset(link, granted.views);
        self.contacts.reset(link, granted.contacts);
        self.groups.reset(link, granted.groups);
    }

    /// Has a view sent again, as it is or as no longer `shown`.
    pub fn resend_view(&mut self, view: usize, shown: bool) {
        #[cfg(feature = "mixed-phase")]
        self.mixer().unwatch(view);
        self.views.resend(view, shown, &mut self.pacer);
    }

    /// Has every view of an entity sent again.
    pub fn resend_views(&mut self, row: usize, shown: bool) {
        let mut next = self.views.by_entity().first(row);
        while let Some(view) = next {
            next = self.views.by_entity().after(view);
            self.resend_view(view, shown);
        }
    }

    /// Starts a new epoch, in which only `owner` moves the entity, and tells its viewers.
    pub fn grant(&mut self, row: usize, owner: Option<LinkId>) {
        self.resend_views(row, true);
        self.entities.grant(row, owner, self.time());
        self.extras.iter_mut().for_each(|extras| extras.follow(&self.entities, row));
        owner.into_iter().for_each(|owner| self.views.show_own(owner, row, &mut self.pacer));
    }

    pub fn despawn(&mut self, row: usize) {
        self.resend_views(row, false);
        self.entities.despawn(row);
        self.extras.iter_mut().for_each(|extras| extras.follow(&self.entities, row));
    }

    /// Ends a client's contact in row `at`, whatever it was for.
    fn disconnect(&mut self, link: LinkId, at: usize) {
        let other = self.contacts.get(at).other;
        #[cfg(feature = "mixed-phase")]
        [(link, other), (other, link)]
            .into_iter()
            .for_each(|(owner, viewer)| self.mixer().carry(owner, viewer));
        self.contacts.disconnect(link, other, &mut self.pacer);
    }

    /// Brings two clients' rows for each other into line with the groups that they share.
    fn regroup(&mut self, link: LinkId, other: LinkId) {
        let grouped = self.groups.shared(link, other).next().is_some();
        for end in [link, other] {
            // A viewer that is served directly makes way, since the server can carry it.
            let crowded =
                grouped && self.contacts.find(link, other).is_none() && !self.contacts.has_room(end);
            if let Some(at) = self.contacts.rows(end).find(|&at| crowded && !self.contacts.get(at).grouped) {
                self.disconnect(end, at);
            }
        }
        for (link, other) in [(link, other), (other, link)] {
            if let Some(at) = self.contacts.connect(link, other, &mut self.pacer) {
                self.contacts.edit(at).grouped = grouped;
                self.pacer.on_row_changed(link);
            }
        }
        self.contacts.disconnect_if_idle(link, other, &mut self.pacer);
    }

    /// Fills or empties a membership of the group in `row`, and tells the group's members.
    pub fn set_membership(&mut self, membership: usize, row: usize, group: Option<u32>) {
        self.groups.set(membership, row, group);
        let (link, mut next) = (self.groups.holder(membership), self.groups.by_group().first(row));
        while let Some(theirs) = next.filter(|&theirs| theirs != membership) {
            self.regroup(link, self.groups.holder(theirs));
            next = self.groups.by_group().after(theirs);
        }
        self.pacer.on_status_changed(link);
        self.drop_if_empty(row);
    }

    /// Whether there are other servers.
    pub fn is_spread(&self) -> bool {
        cfg!(feature = "cluster") && self.config.is_spread
    }

    /// With several servers, a group exists for as long as it has members.
    fn drop_if_empty(&mut self, row: usize) {
        (self.is_spread() && self.groups.by_group().first(row).is_none()).then(|| self.groups.delete(row));
    }

    pub fn join_group(&mut self, link: LinkId, group: u32) -> Result<(), Error> {
        self.is_spread().then(|| self.groups.create(group)).transpose()?;
        let row = self.groups.find(group)?;
        if self.groups.membership(link, Some(group)).is_some() {
            return Ok(());
        }
        // The client and each member that it shares no group with need a row for each other.
        let strangers =
            || self.groups.members(row).filter(|&other| self.groups.shared(link, other).next().is_none());
        let fits = self.contacts.can_group_with(link, strangers().count())
            && strangers().all(|other| self.contacts.can_group_with(other, 1));
        let free = self.groups.membership(link, None).filter(|_| fits);
        match free {
            Some(free) => self.set_membership(free, row, Some(group)),
            None => self.drop_if_empty(row),
        }
        free.map(drop).ok_or(Error::Full)
    }

    pub fn leave_group(&mut self, link: LinkId, group: u32) {
        if let (Some(membership), Ok(row)) =
            (self.groups.membership(link, Some(group)), self.groups.find(group))
        {
            self.set_membership(membership, row, None);
        }
    }

    /// Takes a client out of its groups, and empties its tables. None of its views is shown.
    pub fn part_from_all(&mut self, link: LinkId) {
        self.groups
            .of(link)
            .collect::<GroupList>()
            .into_iter()
            .for_each(|group| self.leave_group(link, group));
        for at in self.contacts.rows(link) {
            self.contacts.get(at).live.then(|| self.disconnect(link, at));
        }
        self.reset_tables(link, ClientLimits::default());
    }

    pub fn kick(&mut self, now: Instant, link: LinkId, data: &[u8]) {
        self.remove(link, LeaveReason::Kicked);
        self.clients.decide(now, link, Stage::Kicked, data, &mut self.pacer);
    }

    /// Takes a member out of the world.
    pub fn remove(&mut self, link: LinkId, reason: LeaveReason) {
        if !self.clients.is_member(link) {
            return;
        }
        for view in self.views.rows(link) {
            self.views.get(view).shown.then(|| self.resend_view(view, false));
        }
        match self.entities.character(link) {
            Some(row) if self.entities.tracks()[row].tenure == Tenure::Owner => self.despawn(row),
            row => row.into_iter().for_each(|row| self.grant(row, None)),
        }
        self.part_from_all(link);
        self.extras
            .iter_mut()
            .for_each(|extras| extras.on_client_gone(link, self.clients.get(link).id.peer()));
        self.clients.remove(link, reason);
    }
}
