//! What the game has yet to be told: the difference between the state and what it knows of it.

use super::state::State;
use super::{Event, Presence};
use crate::base::{Arena, Limits, PeerId, Slot, Strips, Table};
use crate::join::JoinFailure;
use crate::ledger::{LeaveReason, Op, Roster, SetName};
use crate::link::LinkId;
use crate::log::{Index, Outcome};
use crate::route::Router;
use crate::wire::decode;

/// A member that the game knows of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Known {
    pub id: PeerId,
    pub profile_at: Index,
    pub presence: Presence,

    pub left: Option<(Index, LeaveReason)>,
}

/// A set that the game knows of.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct KnownSet {
    pub name: Option<SetName>,
    pub changed: Index,
    pub passed: bool,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Reports<'m> {
    /// Whether anything but a message may be waiting.
    pub pending: bool,
    pub ending: Option<Result<LeaveReason, JoinFailure>>,
    pub branched: bool,
    pub merge_failed: Option<JoinFailure>,
    pub joined: bool,
    replaced: bool,
    stranded: bool,
    host: Option<PeerId>,
    /// Our latest round, and whether the game has yet to hear of it.
    turn: (u64, bool),
    pub members: Table<'m, Option<Known>>,
    pub values: Table<'m, Index>,
    pub keys: Strips<'m>,
    pub sets: Table<'m, KnownSet>,
}

/// The next thing to tell the game. Among changes by one entry, this is also the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Report {
    EntityGone(usize),
    Departure(usize),
    Member(Slot),
    Entity(usize),
    ValueGone(usize),
    Value(usize),
    Set(usize),
    Write,
    Ending,
    Joined,
    Question,
    Path(LinkId),
    Message(LinkId, PeerId),
}

impl<'m> Reports<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Option<Known>>::memory(limits.members as usize)
            + Table::<Index>::memory(limits.keys as usize)
            + Strips::memory(limits.keys as usize, limits.key_bytes as usize)
            + Table::<KnownSet>::memory(limits.groups as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Reports {
            pending: false,
            ending: None,
            branched: false,
            merge_failed: None,
            joined: false,
            replaced: false,
            stranded: false,
            host: None,
            turn: (0, false),
            members: arena.table(limits.members.into()),
            values: arena.table(limits.keys.into()),
            keys: Strips::new(arena, limits.keys.into(), limits.key_bytes.into()),
            sets: arena.table(limits.groups.into()),
        }
    }

    pub fn known(&mut self, id: PeerId) -> Option<&mut Known> {
        self.members.iter_mut().flatten().find(|known| known.id == id)
    }

    fn knows(&self, id: PeerId) -> bool {
        self.members.iter().flatten().any(|known| known.id == id)
    }

    pub fn on_turn(&mut self, round: u64) {
        if round > self.turn.0 {
            (self.turn, self.pending) = ((round, true), true);
        }
    }

    /// A membership starts, `again` in the place of another whose stamps no longer compare.
    pub fn on_seated(&mut self, again: bool) {
        (self.replaced, self.joined, self.branched) = (again && !self.joined, !again || self.joined, false);
        for known in self.members.iter_mut().flatten() {
            (known.profile_at, known.left) =
                (Index::MAX, known.left.map(|(_, reason)| (Index::ZERO, reason)));
        }
        self.values.fill(Index::MAX);
        self.sets.iter_mut().for_each(|known| known.changed = Index::MAX);
    }

    /// Keeps each departure until it is read, because the ledger may soon forget it.
    pub fn note_departures(&mut self, roster: &Roster<'_>) {
        for known in self.members.iter_mut().flatten().filter(|known| roster.slot(known.id).is_none()) {
            let departure = roster.departure(known.id).map(|departure| (departure.at, departure.reason));
            known.left = known.left.or(departure).or(Some((Index::ZERO, LeaveReason::Dropped)));
        }
    }

    pub fn forget(&mut self) {
        (self.host, self.stranded, self.ending) = (None, false, None);
        self.members.fill(None);
        self.sets.fill(KnownSet::default());
        (0..self.values.len()).for_each(|row| self.keys.set(row, &[]));
    }
}

impl State<'_> {
    pub(super) fn presence(&self, slot: Slot) -> Presence {
        let away = self.stance_of(slot).is_some_and(|stance| stance.away_secs > 0);
        match self.seating.responsive.has(slot) {
            _ if away => Presence::Away,
            true => Presence::Responsive,
            false => Presence::Unresponsive,
        }
    }

    /// The earliest change of the ledger that the game has not been told of. Differences that turn
    /// out to need no event are written off on the way.
    fn next_change(&mut self) -> Option<Report> {
        let mut first: Option<(Index, Report)> = None;
        let mut offer = |at: Index, report: Report| {
            first = Some(first.map_or((at, report), |first| first.min((at, report))))
        };
        let (ledger, reports) = (&self.ledger, &mut self.reports);
        // A departure comes before any later arrival, so there is always a place for the latter.
        let mut departure = Index::MAX;
        for (at, left) in
            reports.members.iter().enumerate().filter_map(|(at, known)| Some((at, (*known)?.left?.0)))
        {
            offer(left, Report::Departure(at));
            departure = departure.min(left);
        }
        let has_place = reports.members.iter().any(Option::is_none);
        for slot in ledger.roster.taken.without(self.seating.slot) {
            let Some(seat) =
                ledger.roster.seat(slot).filter(|seat| ledger.roster.slot(seat.id) == Some(slot))
            else {
                continue;
            };
            match reports.known(seat.id) {
                None if has_place => offer(seat.admitted, Report::Member(slot)),
                Some(known) if known.left.is_none() && known.profile_at != seat.changed => {
                    offer(seat.changed, Report::Member(slot))
                }
                _ => {}
            }
        }
        for (row, (tracked, agreed)) in self.tracks.rows.iter().zip(ledger.entities.rows.iter()).enumerate() {
            match tracked.reported {
                Some((id, _)) if tracked.id != Some(id) => {
                    offer(
                        if tracked.id.is_none() { tracked.changed.min(departure) } else { Index::ZERO },
                        Report::EntityGone(row),
                    );
                }
                _ if tracked.id.is_none() || tracked.unconfirmed => {}
                Some((_, owner)) if ledger.roster.id(agreed.owner) == Some(owner) => {}
                _ => offer(agreed.granted, Report::Entity(row)),
            }
        }
        for (row, agreed) in ledger.values.rows.iter().enumerate() {
            if reports.values[row] == agreed.changed {
                continue;
            }
            let (told, key) = (reports.keys.get(row), ledger.values.key(row));
            if !told.is_empty() && told != key && ledger.values.get(told).is_none() {
                offer(agreed.changed, Report::ValueGone(row));
            } else if !key.is_empty() {
                offer(agreed.changed, Report::Value(row));
            } else {
                reports.values[row] = agreed.changed;
                reports.keys.set(row, &[]);
            }
        }
        for (row, (known, agreed)) in reports.sets.iter_mut().zip(ledger.sets.rows.iter()).enumerate() {
            let stale = known.name.is_some() && known.name != agreed.name && !known.passed;
            let news = agreed.name.is_some()
                && !(known.name == agreed.name && known.passed && agreed.passed.is_some());
            if known.changed != agreed.changed && (stale || news) {
                offer(agreed.changed, Report::Set(row));
            }
        }
        first.map(|(_, report)| report)
    }

    /// An event that needs no buffer, and that comes before any change of the ledger.
    fn next_notice(&mut self) -> Option<Event<'static>> {
        let reports = &mut self.reports;
        if core::mem::take(&mut reports.replaced) {
            return Some(Event::StateReplaced);
        }
        if core::mem::take(&mut reports.branched) {
            return Some(Event::Branched);
        }
        let peer = self
            .peers
            .iter_mut()
            .find(|peer| peer.was_reset && peer.id.is_some_and(|id| reports.knows(id)))?;
        peer.was_reset = false;
        Some(Event::LinkReset { member: peer.id? })
    }

    /// An event that needs no buffer, and that comes after every change of the ledger.
    fn next_status(&mut self) -> Option<Event<'static>> {
        let host = self.host_slot().and(self.election.host);
        if let Some(host) = host.filter(|&host| Some(host) != self.reports.host) {
            return Some(Event::HostChanged { host, previous: self.reports.host.replace(host) });
        }
        let stranded = self.seating.stranded_since.is_some();
        if core::mem::replace(&mut self.reports.stranded, stranded) != stranded {
            return Some(if stranded { Event::MajorityLost } else { Event::MajorityRegained });
        }
        for slot in self.others() {
            let (presence, member) = (self.presence(slot), self.ledger.roster.id(slot)?);
            if let Some(known) = self.reports.known(member).filter(|known| known.presence != presence) {
                known.presence = presence;
                return Some(Event::PresenceChanged { member, presence });
            }
        }
        core::mem::take(&mut self.reports.turn.1).then_some(Event::Turn { round: self.reports.turn.0 })
    }

    #[inline]
    pub(super) fn next_message(&self, router: &mut Router<'_>) -> Option<(LinkId, PeerId)> {
        router.next_readable(|_, peer| self.reports.knows(peer))
    }

    /// Whether a resolved write waits for the game. A spawn that took effect is told as the entity.
    fn has_resolved_write(&mut self) -> bool {
        while let Some((_, outcome, op)) = self.outbox.unread() {
            match decode(op) {
                Some(Op::Spawn { entity, .. })
                    if outcome == Outcome::Confirmed || self.tracks.find(entity).is_some() =>
                {
                    self.outbox.mark_read();
                }
                _ => return true,
            }
        }
        false
    }

    pub(super) fn next_report(&mut self, router: &mut Router<'_>) -> Option<Result<Report, Event<'static>>> {
        if self.reports.ending.is_some() {
            let write = self.has_resolved_write().then_some(Report::Write);
            return Some(Ok(write
                .or_else(|| self.next_message(router).map(|(link, peer)| Report::Message(link, peer)))
                .unwrap_or(Report::Ending)));
        }
        if self.is_member() {
            if self.reports.joined {
                return Some(Ok(Report::Joined));
            }
            if let Some(event) = self.next_notice() {
                return Some(Err(event));
            }
            if let Some(change) = self.next_change() {
                let leaver = if let Report::Departure(at) = change { self.reports.members[at] } else { None };
                let last_words = leaver.and_then(|leaver| router.next_readable(|_, peer| peer == leaver.id));
                return Some(Ok(last_words.map_or(change, |(link, peer)| Report::Message(link, peer))));
            }
            if self.has_resolved_write() {
                return Some(Ok(Report::Write));
            }
            if let Some(event) = self.next_status() {
                return Some(Err(event));
            }
        }
        #[cfg(feature = "rendezvous")]
        if let Some(event) = self.rooms.next_event() {
            return Some(Err(event));
        }
        if let Some(reason) = self.reports.merge_failed.take() {
            return Some(Err(Event::MergeFailed { reason }));
        }
        if let Some(link) = router.ids().find(|link| self.peers[link.index()].path_wanted == Some(true)) {
            return Some(Ok(Report::Path(link)));
        }
        if self.door.question().is_some() {
            return Some(Ok(Report::Question));
        }
        self.lan.next_listing().map(|listing| Err(Event::SessionFound(listing)))
    }
}
