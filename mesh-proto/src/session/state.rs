//! Everything that a session holds above its router.

use super::Settings;

use super::gathering::Gathering;
use super::reports::Reports;
use super::tracks::Tracks;
use crate::base::{Address, Arena, Instant, Limits, PeerId, Secret, SessionTime, Slot, SlotSet, Span, Table};
use crate::clock::{Asked, Clock};
use crate::election::{Election, Stance};
use crate::join::{Desk, Door, Introduce, Joiner, Lan, Owed, Standing, reach_within};
use crate::ledger::{LeaveReason, Ledger, Rules};
use crate::link::{LinkId, Newest, Notice};
use crate::liveness::Spans;
use crate::log::{Feed, Index, Learner, Log, Outbox, Serving, Snapshot};
use crate::ring::Ring;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Idle,
    /// Joining through an address that the game gave.
    Joining,
    /// Looking for others, with no host agreed.
    Seeking,
    Member,
}

/// What is known about whoever is at the other end of one link.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Peer {
    pub id: Option<PeerId>,
    /// Its seat in our roster.
    pub slot: Option<Slot>,
    /// Whether it is a member of our branch: seated as it says, or admitted after all we have applied.
    pub kin: bool,
    /// Whether to look for it if the link ends.
    pub sought: bool,
    /// Whether the game is to be told, or has been told, that we want a path to it.
    pub path_wanted: Option<bool>,
    /// When it closed the link as a leaver or as a joiner that gave up, on the caller's clock.
    pub goodbye_at: Option<Instant>,
    /// Whether the game has yet to be told that the link was reset.
    pub was_reset: bool,
    /// Whether any control layer may have something to write to it.
    pub has_control: bool,
    pub line: Exchange,
}

/// What has been said over the present line. A new line starts afresh.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Exchange {
    /// When a link to a stranger is closed.
    pub welcome_until: Option<Instant>,
    pub stance: Option<Stance>,
    pub stance_newest: Newest,
    /// The packet in which it first named its present seating. Earlier frames belong to another.
    pub seated_in: Newest,
    pub standing: Option<Standing>,
    pub standing_newest: Newest,
    pub our_stance: Notice,
    pub repeat_stance_at: Instant,
    pub our_standing: Notice,
    /// Whether it is told our standing, and with which verdict on its seating.
    pub told_standing: Option<Option<LeaveReason>>,
    pub feed: Feed,
    pub serving: Serving,
    pub owed: Owed,
    pub asked: Asked,
    /// Updates were dropped that we can use once this entry is applied.
    pub refresh_after: Option<Index>,
    pub refresh: Notice,
}

/// What is known about the member in one seat, beyond what the ledger says.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mate {
    /// The seating that the rest refers to.
    pub admitted: Index,
    pub link: Option<LinkId>,
    /// When it last became responsive, or ceased to be.
    pub since: Instant,
    /// Until then it counts as responsive without a stance, because it is fetching its snapshot.
    pub arriving_until: Instant,
    pub away_until: Instant,
    /// As host: the number of its last proposal in our log.
    pub accepted: u64,
    /// Why it is to be removed, if that is known before `drop_after` has passed.
    pub fate: Option<LeaveReason>,
}

/// Our own membership, and what follows from the state of every link. See `survey`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Seating {
    pub slot: Slot,
    pub admitted: Index,
    /// We have lost our seat, and keep the state that we had until we are admitted again.
    pub out: bool,
    /// Ourselves, and the members that are responsive and of our branch.
    pub present: SlotSet,
    /// Those, and the members that are arriving.
    pub responsive: SlotSet,
    /// The members that have a link, and so a queue.
    pub linked: SlotSet,
    /// A seat whose vote is not needed: see [`State::has_quorum`].
    pub excused: SlotSet,
    /// Since when the responsive members have been no majority.
    pub stranded_since: Option<Instant>,
    /// Nobody is dropped before then.
    pub amnesty_until: Instant,
    /// The longest that any present member takes to reply.
    pub hop: Span,
    /// As host: our first entry, and our last that changes the roster.
    pub first_entry: Index,
    pub roster_entry: Index,
    pub leaving: Option<Leaving>,
    /// On the caller's clock, which goes on while we are stalled.
    pub away: Option<(Instant, u16)>,
    /// Until then our stance is repeated without waiting to learn that it was lost.
    pub hurry_until: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Leaving {
    /// Reliable messages and writes get until then to make the backlog less than it was.
    Flushing { until: Instant, backlog: usize },
    /// The host gets until then to remove us.
    Asking(Instant),
}

/// When each part of `catch_up` must next run. `Instant::ZERO` means that something has prompted it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Due {
    pub any: Instant,
    pub settle: Instant,
    pub ring: Instant,
    pub motion: Instant,
}

impl Due {
    pub fn settle_now(&mut self) {
        (self.settle, self.any) = (Instant::ZERO, Instant::ZERO);
    }

    pub fn ring_now(&mut self) {
        (self.ring, self.any) = (Instant::ZERO, Instant::ZERO);
    }

    pub fn motion_now(&mut self) {
        self.any = Instant::ZERO;
    }

    pub fn settle_by(&mut self, at: Instant) {
        self.settle = self.settle.min(at);
    }

    pub fn is_prompted(&self) -> bool {
        self.any == Instant::ZERO
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct State<'m> {
    pub me: PeerId,
    pub key: Secret,
    /// Our own limits, which the ledger's may be below.
    pub capacity: Limits,
    pub rules: Rules,
    pub timing: Spans,
    /// The caller's clock.
    pub wall: Instant,
    pub due: Due,
    pub phase: Phase,
    pub seating: Seating,
    /// What every peer is told, and what those of other branches are.
    pub stance: Option<Stance>,
    pub standing: Option<Standing>,
    /// A joiner that the host wants us to dial.
    pub introduced: Option<Introduce>,
    pub peers: Table<'m, Peer>,
    pub mates: Table<'m, Mate>,
    pub addresses: Table<'m, Option<Address>>,
    pub clock: Clock,
    /// The clock that came with a snapshot which is to seat us.
    pub offered_clock: Clock,
    pub election: Election,
    pub log: Log<'m>,
    pub learner: Learner,
    pub outbox: Outbox<'m>,
    pub snapshot: Snapshot<'m>,
    pub ledger: Ledger<'m>,
    pub joiner: Joiner<'m>,
    pub door: Door<'m>,
    pub gathering: Gathering,
    pub lan: Lan<'m>,
    #[cfg(feature = "rendezvous")]
    pub rooms: super::rooms::Rooms,
    pub ring: Ring,
    pub tracks: Tracks<'m>,
    pub reports: Reports<'m>,
    #[cfg(feature = "testing")]
    pub trace: super::testing::Trace,
}

impl<'m> State<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Peer>::memory(limits.links())
            + Table::<Mate>::memory(limits.members as usize)
            + Table::<Option<Address>>::memory(limits.members as usize)
            + Log::memory(limits.log_bytes as usize)
            + Outbox::memory(limits.log_bytes as usize)
            + Snapshot::memory(Ledger::snapshot_bytes(limits))
            + Ledger::memory(limits)
            + Joiner::memory(limits)
            + Door::memory(limits)
            + Lan::memory(limits)
            + Tracks::memory(limits)
            + Reports::memory(limits)
    }

    pub fn new(
        arena: &mut Arena<'m>,
        settings: &Settings,
        limits: &Limits,
        timing: Spans,
        me: PeerId,
        wall: Instant,
    ) -> Self {
        let never = Instant::NEVER;
        State {
            me,
            key: settings.security.secret(),
            capacity: *limits,
            rules: settings.rules,
            timing,
            wall,
            due: Due { any: never, settle: never, ring: never, motion: never },
            phase: Phase::Idle,
            seating: Seating::default(),
            stance: None,
            standing: None,
            introduced: None,
            peers: arena.table(limits.links()),
            mates: arena.table(limits.members.into()),
            addresses: arena.table(limits.members.into()),
            clock: Clock::default(),
            offered_clock: Clock::default(),
            election: Election::default(),
            log: Log::new(arena, limits.log_bytes.into()),
            learner: Learner::default(),
            outbox: Outbox::new(arena, limits.log_bytes.into()),
            snapshot: Snapshot::new(arena, Ledger::snapshot_bytes(limits)),
            ledger: Ledger::new(arena, limits),
            joiner: Joiner::new(arena, limits, settings.device, settings.host_preference),
            door: Door::new(arena, limits, settings.screening),
            gathering: Gathering::new(wall, settings.listed),
            lan: Lan::new(arena, limits),
            #[cfg(feature = "rendezvous")]
            rooms: Default::default(),
            ring: Ring::default(),
            tracks: Tracks::new(arena, limits, settings.viewing),
            reports: Reports::new(arena, limits),
            #[cfg(feature = "testing")]
            trace: Default::default(),
        }
    }

    /// A link's peer, made afresh if the link now serves someone else.
    pub fn peer(&mut self, link: LinkId, id: Option<PeerId>) -> &mut Peer {
        let peer = &mut self.peers[link.index()];
        if peer.id != id {
            *peer = Peer { id, ..Peer::default() };
        }
        peer
    }

    pub fn is_member(&self) -> bool {
        self.phase == Phase::Member
    }

    /// Whether we hold a seat in a branch, as far as we know.
    pub fn is_seated(&self) -> bool {
        self.is_member() && !self.seating.out
    }

    pub fn session_time(&self) -> SessionTime {
        self.clock.now(self.wall)
    }

    /// The host, once it is in our roster.
    pub fn host_slot(&self) -> Option<Slot> {
        self.ledger.roster.slot(self.election.host.filter(|_| self.is_seated())?)
    }

    /// Whether these members may decide for the roster.
    ///
    /// In a roster of two, a member that has said goodbye or whose device has rebooted is excused:
    /// the other holds everything that was ever confirmed, and nobody is left to disagree with it.
    pub fn has_quorum(&self, members: SlotSet) -> bool {
        !self.seating.out && self.ledger.roster.is_majority(members.or(self.seating.excused))
    }

    /// Whether we are host, and all that earlier hosts appended has been applied.
    pub fn is_established(&self) -> bool {
        self.election.is_hosting() && self.log.applied >= self.seating.first_entry
    }

    /// What the member in a seat last said about itself.
    pub fn stance_of(&self, slot: Slot) -> Option<&Stance> {
        if slot == self.seating.slot {
            return self.stance.as_ref();
        }
        let peer = &self.peers[self.mates.get(slot.index())?.link?.index()];
        peer.line.stance.as_ref().filter(|_| peer.kin)
    }

    /// Splits the state into the door and what the door reads, with the peers and the log beside them.
    pub fn desk(&mut self, now: Instant) -> (Desk<'_, 'm>, &mut Door<'m>, &mut [Peer], &mut Log<'m>) {
        let Seating { slot: me, responsive, present, leaving, .. } = self.seating;
        let desk = Desk {
            now,
            me,
            in_office: self.is_established() && self.has_quorum(responsive),
            host: self.host_slot().filter(|&host| host != me && present.has(host)),
            reach_within: reach_within(&self.timing),
            distracted: self.joiner.is_active() || leaving.is_some(),
            responsive,
            ledger: &self.ledger,
            addresses: &self.addresses,
        };
        (desk, &mut self.door, &mut self.peers, &mut self.log)
    }
}
