//! All that a server has under one lease: its owners side by side, and the order in which they work.

mod arriving;
mod clients;
mod draining;
mod errands;
mod hearing;
mod leaving;
mod mail;
mod restoring;
mod survey;

use alloc::borrow::ToOwned;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::backbone::{Backbone, Servers};
use super::backlogs::Backlogs;
use super::charter::Charter;
use super::checkpoints::Checkpoints;
use super::context::Setting;
use super::copies::Copies;
use super::crossings::{Crossings, Offers};
use super::directory::Directory;
use super::drain::Drain;
use super::errand::Errands;
use super::exports::Exports;
use super::interest::Interest;
use super::keys::{ServerId, Traveller};
use super::lease::Lease;
use super::map::Map;
use super::news::{Beat, News};
use super::posts::Posts;
use super::record::{Papers, Term};
use super::salvage::Salvage;
use super::seats::Seats;
use super::zones::Zones;
use super::{ClusterStats, Cx};
use crate::base::{Address, Instant, Random, Secret, Seed, SessionTime, Span};
use crate::interest::Point;
use crate::link::LinkId;
use crate::liveness::Timing;
use crate::world::server::state::State;
use crate::world::{ClientId, ClusterSettings};

/// How often everything is looked over.
const SURVEY_EVERY: Span = Span::millis(200);
/// A server that has this much to say to another, which does not take it, gives way rather than grow without end.
const MOST_QUEUED: usize = 64 << 20;

/// The owners that deal with the store.
#[derive(Clone)]
struct Stored {
    lease: Lease,
    errands: Errands,
    map: Map,
    zones: Zones,
    checkpoints: Checkpoints,
    salvage: Salvage,
}

/// Those that let clients see across borders.
#[derive(Clone)]
struct Mirrors {
    interest: Interest,
    exports: Exports,
    copies: Copies,
}

/// Those that know of clients.
#[derive(Clone, Default)]
struct Clients {
    directory: Directory,
    seats: Seats,
    backlogs: Backlogs,
    /// The links of those that have been handed over, until they know that they have all of our messages.
    departed: Vec<LinkId>,
}

#[derive(Clone, Default)]
struct Handovers {
    crossings: Crossings,
    offers: Offers,
}

#[derive(Clone, Default)]
struct Surveys {
    next_at: Instant,
    count: u32,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(in crate::world::server) struct Shift {
    me: ServerId,
    addresses: [Address; 2],
    stored: Stored,
    backbone: Backbone,
    mirrors: Mirrors,
    clients: Clients,
    handovers: Handovers,
    posts: Posts,
    /// Of whatever we keep, unless they are blank.
    papers: BTreeMap<Traveller, Papers>,
    /// Until it serves: the world's time by our own calendar, at one moment of the caller's clock.
    guess: Option<(SessionTime, Instant)>,
    drain: Option<Drain>,
    surveys: Surveys,
}

impl Shift {
    pub(super) fn new(
        (me, lease): (ServerId, Lease),
        (charter, guess): (&Charter, SessionTime),
        (settings, addresses): (ClusterSettings, [Address; 2]),
        cx: &mut Cx<'_, '_, '_>,
    ) -> Shift {
        // Whoever can read the store must still hold the servers' key, if they have one.
        let key = cx.world.config.key.clone().unwrap_or_default();
        let secret = |label: &[u8]| Secret(key.derive(&[label, &charter.secret]));
        cx.world.contacts.share_secret(secret(b"pairs"));
        let (random, timing) =
            (Random::new(Seed::from_bytes(cx.router.random.bytes())), Timing::DEFAULT.timeouts());
        let datagram_bytes = cx.world.config.limits.datagram_bytes;
        let (errands, map, clients, handovers, posts, papers, surveys) = Default::default();
        let (zones, checkpoints, salvage) =
            (Zones::new(me, settings.zone_size), Checkpoints::new(me), Salvage::new(me));
        Shift {
            me,
            addresses,
            stored: Stored { lease, errands, map, zones, checkpoints, salvage },
            backbone: Backbone::new(
                me,
                secret(b"backbone"),
                datagram_bytes,
                random,
                timing.unwrap_or(cx.router.timing),
            ),
            mirrors: Mirrors {
                interest: Interest::new(cx.world.visibility.radius()),
                exports: Exports::new(cx.world.entities.tracks().len()),
                copies: Copies::new(settings.copies.into()),
            },
            clients,
            handovers,
            posts,
            papers,
            guess: Some((guess, cx.world.schedule.wall)),
            drain: None,
            surveys,
        }
    }

    pub fn has_lease(&self, wall: Instant) -> bool {
        self.stored.lease.holds(wall)
    }

    pub fn is_serving(&self) -> bool {
        self.guess.is_none()
    }

    pub(super) fn backbone(&mut self) -> &mut Backbone {
        &mut self.backbone
    }

    pub fn holds(&self, point: Point) -> bool {
        self.stored.zones.holds(&self.stored.map, self.stored.zones.at(point))
    }

    pub fn distant_clients(&self) -> impl Iterator<Item = ClientId> {
        self.clients.directory.clients()
    }

    pub fn distant_members(&self, group: u32) -> impl Iterator<Item = ClientId> {
        self.clients.directory.members(group)
    }

    /// `None` unless it is another server's client.
    pub fn distant_groups(&self, client: ClientId) -> Option<&[u32]> {
        Some(&self.clients.directory.get(client)?.listing.groups)
    }

    pub fn memo(&self, who: Traveller) -> &[u8] {
        self.papers.get(&who).map_or(&[], |it| &it.memo)
    }

    pub fn set_memo(&mut self, who: Traveller, bytes: &[u8]) {
        bytes.clone_into(&mut self.papers.entry(who).or_default().memo);
    }

    fn papers_of(&self, who: Traveller) -> Papers {
        self.papers.get(&who).cloned().unwrap_or_default()
    }

    pub(super) fn stats(&self, world: &State<'_>, totals: ClusterStats) -> ClusterStats {
        ClusterStats {
            servers: self.stored.map.servers().len(),
            zones: self
                .stored
                .map
                .zones_of(self.me)
                .filter(|&zone| self.stored.zones.holds(&self.stored.map, zone))
                .count(),
            clients: self
                .clients
                .seats
                .clients()
                .into_iter()
                .filter(|&client| self.link_of(client, world).is_some())
                .count(),
            entities: world.entities.kept(),
            copies: self.mirrors.copies.len(),
            checkpoint_age: self.stored.checkpoints.age(world.schedule.wall).into(),
            ..totals
        }
    }

    fn beat(&mut self, to: Servers, world: &mut State<'_>) {
        let takes = |room: usize| if self.is_serving() && self.drain.is_none() { room as u32 } else { 0 };
        let beat = Beat {
            time: self.is_serving().then(|| world.time()),
            term: Term(world.entities.tick(world.time())),
            posts: self.posts.latest(self.me),
            load: self.stored.zones.load(),
            seats: takes(world.clients.free_seats()),
            rows: takes(world.entities.room()),
        };
        self.backbone.tell(to, &News::Beat(beat));
    }

    /// It serves once it has heard from every other server, since it then knows the time and all that they have listed and posted.
    fn start_if_ready(&mut self, cx: &mut Cx<'_, '_, '_>) {
        let has_met = |id| id == self.me || self.backbone.get(id).is_some_and(|it| it.beat.is_some());
        let Some((guess, at)) =
            self.guess.filter(|_| self.stored.map.has(self.me) && self.stored.map.servers().all(has_met))
        else {
            return;
        };
        if self.backbone.neighbours().all(|it| it.beat.is_none_or(|beat| beat.time.is_none())) {
            cx.catch_up(guess + cx.world.schedule.wall.since(at));
        } else if cx.front.clock != Setting::Steady {
            // With a clock that is behind, its posts would seem to be from before a client joined.
            return;
        }
        (self.guess, self.surveys.next_at) = (None, cx.now);
    }

    /// False once it is over.
    pub(super) fn sweep(&mut self, is_draining: bool, cx: &mut Cx<'_, '_, '_>) -> bool {
        self.stored.lease.renew(cx.world.schedule.wall, &mut cx.front.desk);
        self.start_if_ready(cx);
        if is_draining && self.drain.is_none() {
            (self.drain, self.surveys.next_at) = (Some(Drain::new(cx.now)), cx.now);
        }
        let is_survey = cx.now >= self.surveys.next_at;
        if self.is_serving() {
            self.export_changes(cx.world);
            is_survey.then(|| self.survey(cx));
            self.answer_askers(is_survey, cx);
            self.answer_offers(cx);
            self.advance_crossings(cx);
            self.flush_backlogs(cx);
        }
        if is_survey {
            self.surveys.next_at = cx.now + SURVEY_EVERY;
            self.beat(Servers::ALL, cx.world);
            (cx.front.notices.is_overfull() || self.backbone.longest_queue() > MOST_QUEUED)
                .then(|| self.stored.lease.end());
        }
        let goes_on = !is_draining || (self.is_serving() && self.drain(cx));
        self.backbone.flush(cx.now);
        goes_on
    }
}

impl Cx<'_, '_, '_> {
    /// No word arrives before it was said, so every clock may be put forward to any other's. They all follow the fastest.
    fn catch_up(&mut self, time: SessionTime) {
        let (is_unset, ours) = (self.front.clock == Setting::Unset, self.world.time());
        self.front.clock = match self.front.clock {
            _ if is_unset || time > ours + SURVEY_EVERY / 2 => Setting::Leapt(self.now),
            Setting::Leapt(at) if self.now < at + SURVEY_EVERY / 2 => Setting::Leapt(at),
            _ => Setting::Steady,
        };
        if is_unset || time > ours {
            self.world.clock.start(self.world.schedule.wall, time, Span::ZERO);
        }
    }
}
