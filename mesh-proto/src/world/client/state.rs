//! Everything that a client holds above its router.

use super::character::Character;
use super::contacts::Contact;
use super::views::View;
use crate::base::{Arena, Instant, Limits, PeerId, Secret, SessionTime, Strips, Table};
use crate::clock::Clock;
use crate::join::JoinFailure;
use crate::ledger::LeaveReason;
use crate::link::{LinkId, Newest, Notice};
use crate::motion::{Lateness, Sample, Viewing};
use crate::route::Router;
use crate::world::engine::Tend;
use crate::world::frames::{Groups, MAX_GROUPS};
use crate::world::{ClientId, ClientSettings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Idle,
    Calling,
    /// The server has until then to decide.
    Entering(Instant),
    Member,
    /// Reliable messages have until then to arrive.
    Leaving(Instant),
}

pub(super) type Ending = Result<LeaveReason, JoinFailure>;

/// What the game has yet to be told, beyond what the views and the contacts record.
#[derive(Clone, Debug, Default)]
pub(super) struct Reports {
    /// Whether anything but a message may be waiting.
    pub pending: bool,
    pub joined: bool,
    pub ending: Option<Ending>,
    /// A bit, picked by its id, for each client that has stopped sharing a group with us since the game
    /// last read everything. If one comes back before then, the game may never see it gone.
    pub parted: u64,
    /// The groups that the game knows of, each with whether its members have changed since.
    pub groups: heapless::Vec<(u32, bool), { MAX_GROUPS as usize }, u8>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct State<'m> {
    pub me: ClientId,
    pub key: Secret,
    /// Our own limits, and those in force.
    pub capacity: Limits,
    pub limits: Limits,
    pub wall: Instant,
    pub clock: Clock,
    pub ask_time_at: Instant,
    /// When `tend` next has anything to do.
    pub due: Instant,

    pub phase: Phase,
    pub server: Option<LinkId>,
    pub enter: Notice,
    /// An ending that a frame has brought, and that has yet to take effect.
    pub doom: Option<Ending>,
    /// Our request, and then whatever the server's game last said.
    pub text: Strips<'m>,
    pub groups: Groups,
    pub status_newest: Newest,
    pub reports: Reports,

    pub views: Table<'m, View>,
    pub samples: Table<'m, Sample>,
    pub data: Strips<'m>,
    pub viewing: Viewing,
    pub lateness: Lateness,
    pub character: Character,

    pub contacts: Table<'m, Contact>,
    /// By link: a client that has just stopped sharing a group with us, whose last messages are still read.
    pub former_mates: Table<'m, Option<PeerId>>,
    /// When links are next brought into line with the contacts.
    pub dial_at: Instant,
    #[cfg(feature = "mixed-phase")]
    pub uplink: super::mixed::Uplink,
}

impl<'m> State<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let views = limits.entities as usize;
        Strips::memory(1, limits.profile_bytes as usize)
            + Table::<View>::memory(views)
            + Table::<Sample>::memory(views * limits.history as usize)
            + Strips::memory(views, limits.spawn_bytes as usize)
            + Table::<Contact>::memory((limits.members as usize).saturating_sub(1))
            + Table::<Option<PeerId>>::memory(super::sizes(limits).links)
    }

    pub fn new(arena: &mut Arena<'m>, settings: &ClientSettings, limits: &Limits, wall: Instant) -> Self {
        let views = usize::from(limits.entities);
        State {
            me: settings.id,
            key: settings.security.secret(),
            capacity: *limits,
            limits: *limits,
            wall,
            clock: Clock::default(),
            ask_time_at: Instant::ZERO,
            due: Instant::NEVER,
            phase: Phase::Idle,
            server: None,
            enter: Notice::Known,
            doom: None,
            text: Strips::new(arena, 1, limits.profile_bytes.into()),
            groups: Groups::new(),
            status_newest: Newest::default(),
            reports: Reports::default(),
            views: arena.table(views),
            samples: arena.table(views * usize::from(limits.history)),
            data: Strips::new(arena, views, limits.spawn_bytes.into()),
            viewing: settings.viewing,
            lateness: Lateness::default(),
            character: Character::default(),
            contacts: arena.table(usize::from(limits.members) - 1),
            former_mates: arena.table(super::sizes(limits).links),
            dial_at: Instant::NEVER,
            #[cfg(feature = "mixed-phase")]
            uplink: super::mixed::Uplink::new(settings.uplink),
        }
    }

    pub fn time(&self) -> SessionTime {
        self.clock.now(self.wall)
    }

    pub fn is_member(&self) -> bool {
        matches!(self.phase, Phase::Member | Phase::Leaving(_))
    }

    /// Has `tend` run at the next poll.
    pub fn prompt(&mut self) {
        self.due = Instant::ZERO;
    }
}

impl Tend for State<'_> {
    fn set_wall(&mut self, wall: Instant) {
        self.wall = wall;
    }

    fn tend(&mut self, now: Instant, router: &mut Router<'_>) -> Instant {
        if now >= self.due {
            self.due = self.tend_membership(now, router).unwrap_or_else(|ending| {
                self.end(now, router, ending);
                Instant::NEVER
            });
            if self.is_member() {
                self.due =
                    self.due.min(self.tend_contacts(now, router)).min(self.tend_character(now, router));
            }
        }
        self.due
    }
}
