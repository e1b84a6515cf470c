//! Events, as the difference between the state and what the game has been told of it.

use super::state::State;
use super::{Event, Presence, Session};
use crate::base::{Arena, Error, Limits, PeerId, Slot, Strips, Table};
use crate::join::{JoinFailure, Question};
use crate::ledger::{LeaveReason, Op, Roster, SetName};
use crate::link::LinkId;
use crate::log::{Index, Outcome};
use crate::route::Router;
use crate::wire::decode;

/// A member that the game knows of.
#[derive(Clone, Copy, Debug)]
struct Known {
    id: PeerId,
    profile_at: Index,
    presence: Presence,

    left: Option<(Index, LeaveReason)>,
}

/// A set that the game knows of.
#[derive(Clone, Copy, Debug, Default)]
struct KnownSet {
    name: Option<SetName>,
    changed: Index,
    passed: bool,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Reports<'m> {
    /// Whether anything but a message may be waiting.
    pub pending: bool,
    pub ending: Option<Result<LeaveReason, JoinFailure>>,
    pub branched: bool,
    pub merge_failed: Option<JoinFailure>,
    joined: bool,
    replaced: bool,
    stranded: bool,
    host: Option<PeerId>,
    /// Our latest round, and whether the game has yet to hear of it.
    turn: (u64, bool),
    members: Table<'m, Option<Known>>,
    values: Table<'m, Index>,
    keys: Strips<'m>,
    sets: Table<'m, KnownSet>,
}

/// The next thing to tell the game. Among changes by one entry, this is also the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Report {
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

    fn known(&mut self, id: PeerId) -> Option<&mut Known> {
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

    fn forget(&mut self) {
        (self.host, self.stranded, self.ending) = (None, false, None);
        self.members.fill(None);
        self.sets.fill(KnownSet::default());
        (0..self.values.len()).for_each(|row| self.keys.set(row, &[]));
    }
}

/// Copies two slices into the game's buffer.
fn lend<'b>(buffer: &'b mut [u8], first: &[u8], second: &[u8]) -> Result<(&'b [u8], &'b [u8]), Error> {
    let needed = first.len() + second.len();
    let (a, b) = buffer.get_mut(..needed).ok_or(Error::BufferTooSmall { needed })?.split_at_mut(first.len());
    a.copy_from_slice(first);
    b.copy_from_slice(second);
    Ok((a, b))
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

    fn next_message(&self, router: &mut Router<'_>) -> Option<Report> {
        router.next_readable(|peer| self.reports.knows(peer)).map(|(link, peer)| Report::Message(link, peer))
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

    fn next_report(&mut self, router: &mut Router<'_>) -> Option<Result<Report, Event<'static>>> {
        if self.reports.ending.is_some() {
            let write = self.has_resolved_write().then_some(Report::Write);
            return Some(Ok(write.or_else(|| self.next_message(router)).unwrap_or(Report::Ending)));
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
                let last_words = leaver.and_then(|leaver| router.next_readable(|peer| peer == leaver.id));
                return Some(Ok(last_words.map_or(change, |(link, peer)| Report::Message(link, peer))));
            }
            if self.has_resolved_write() {
                return Some(Ok(Report::Write));
            }
            if let Some(event) = self.next_status() {
                return Some(Err(event));
            }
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

    /// Turns a report into an event, and notes that the game has been told, unless that fails.
    fn tell<'b>(
        &mut self,
        report: Report,
        router: &Router<'_>,
        buffer: &'b mut [u8],
    ) -> Result<Option<Event<'b>>, Error> {
        let (ledger, reports) = (&self.ledger, &mut self.reports);
        Ok(match report {
            Report::Joined => {
                let (welcome, _) = lend(buffer, ledger.roster.welcome(self.seating.slot), &[])?;
                reports.joined = false;
                Some(Event::Joined { slot: self.seating.slot, welcome })
            }
            Report::Ending => {
                let event = match reports.ending {
                    Some(Err(reason @ JoinFailure::Rejected)) => Some(Event::JoinFailed {
                        reason,
                        data: lend(buffer, self.joiner.refusal_data(), &[])?.0,
                    }),
                    Some(Err(reason)) => Some(Event::JoinFailed { reason, data: &[] }),
                    Some(Ok(reason)) => Some(Event::Left { reason }),
                    None => None,
                };
                reports.forget();
                self.tracks.rows.iter_mut().for_each(|tracked| tracked.reported = None);
                event
            }
            Report::Departure(at) => reports.members[at]
                .take()
                .and_then(|known| Some(Event::MemberLeft { member: known.id, reason: known.left?.1 })),
            Report::Member(slot) => {
                let (profile, _) = lend(buffer, ledger.roster.profile(slot), &[])?;
                ledger.roster.seat(slot).and_then(|seat| {
                    let member = seat.id;
                    if let Some(known) = reports.known(member) {
                        known.profile_at = seat.changed;
                        return Some(Event::ProfileChanged { member, profile });
                    }
                    let known = Known {
                        id: member,
                        profile_at: seat.changed,
                        presence: Presence::Responsive,

                        left: None,
                    };
                    *reports.members.iter_mut().find(|place| place.is_none())? = Some(known);
                    Some(Event::MemberJoined { member, slot, profile })
                })
            }
            Report::EntityGone(row) => self.tracks.rows[row]
                .reported
                .take()
                .map(|(entity, owner)| Event::EntityDespawned { entity, owner }),
            Report::Entity(row) => {
                let (data, _) = lend(buffer, ledger.entities.data.get(row), &[])?;
                let (tracked, owner) =
                    (&mut self.tracks.rows[row], ledger.roster.id(ledger.entities.rows[row].owner));
                tracked.id.zip(owner).map(|(entity, owner)| match tracked.reported.replace((entity, owner)) {
                    Some((_, previous)) => Event::OwnerChanged { entity, owner, previous },
                    None => Event::EntitySpawned { entity, owner, data },
                })
            }
            Report::ValueGone(row) => {
                let (key, _) = lend(buffer, reports.keys.get(row), &[])?;
                reports.keys.set(row, &[]);
                Some(Event::ValueChanged { key: str::from_utf8(key).unwrap_or_default(), value: None })
            }
            Report::Value(row) => {
                let (key, value) = lend(buffer, ledger.values.key(row), ledger.values.value(row))?;
                reports.keys.set(row, key);
                reports.values[row] = ledger.values.rows[row].changed;
                Some(Event::ValueChanged { key: str::from_utf8(key).unwrap_or_default(), value: Some(value) })
            }
            Report::Set(row) => {
                let (known, agreed) = (&mut reports.sets[row], ledger.sets.rows[row]);
                let stale = known.name.filter(|_| known.name != agreed.name && !known.passed);
                *known = match stale {
                    Some(_) => KnownSet { changed: Index::MAX, ..KnownSet::default() },
                    None => KnownSet {
                        name: agreed.name,
                        changed: agreed.changed,
                        passed: agreed.passed.is_some(),
                    },
                };
                stale.or(agreed.name).map(|name| match (name, agreed.passed.filter(|_| stale.is_none())) {
                    (SetName::Group(group), _) => Event::GroupChanged { group },
                    (SetName::Barrier(barrier), Some(at)) => Event::AllReady { barrier, at },
                    (SetName::Barrier(barrier), None) => Event::ReadyChanged { barrier },
                })
            }
            Report::Write => {
                let event = self.outbox.unread().map(|(write, outcome, op)| match decode(op) {
                    Some(Op::Spawn { entity, .. }) => Event::SpawnFailed { entity },
                    _ => Event::WriteResolved { write, outcome },
                });
                self.outbox.mark_read();
                event
            }
            Report::Question => {
                let Some((question, peer, profile, data)) = self.door.question() else { return Ok(None) };
                let (profile, data) = lend(buffer, profile, data)?;
                self.door.mark_asked(peer);
                Some(match question {
                    Question::Requested => Event::JoinRequested { peer, profile, data },
                    Question::Verified => Event::JoinVerified { peer, profile, data },
                })
            }
            Report::Path(link) => {
                self.peers[link.index()].path_wanted = Some(false);
                let link = router.link(link);
                link.peer.zip(link.address).map(|(peer, address)| Event::PathWanted { peer, address })
            }
            Report::Message(..) => None,
        })
    }
}

impl Session<'_> {
    /// The next event, or `None` when the game has been told everything. Read until then each frame.
    ///
    /// A `buffer` of [`Self::event_bytes`] holds any event.
    ///
    /// # Errors
    /// [`Error::BufferTooSmall`]; the event stays queued.
    pub fn poll_event<'b>(&mut self, buffer: &'b mut [u8]) -> Result<Option<Event<'b>>, Error> {
        let (state, router) = (&mut self.state, &mut self.router);
        // A round that tells nothing has emptied one link of messages too long to be genuine.
        for _ in router.ids() {
            let report = match state.reports.pending.then(|| state.next_report(router)).flatten() {
                Some(Err(event)) => return Ok(Some(event)),
                Some(Ok(report)) => report,
                None => {
                    state.reports.pending = false;
                    let Some(message) = state.next_message(router) else { break };
                    message
                }
            };
            let Report::Message(link, from) = report else { return state.tell(report, router, buffer) };
            if let Some(message) = router.read(self.time.waking(), link, buffer)? {
                return Ok(Some(Event::Message {
                    from,
                    channel: message.channel,
                    bytes: &buffer[..message.len],
                }));
            }
        }
        Ok(None)
    }

    /// The length of a buffer that holds any event under these limits.
    pub const fn event_bytes(limits: &Limits) -> usize {
        let lengths = [
            limits.message_bytes,
            limits.key_bytes as u16 + limits.value_bytes,
            2 * limits.profile_bytes,
            limits.spawn_bytes,
        ];
        let (mut longest, mut at) = (0, 0);
        while at < lengths.len() {
            longest = if lengths[at] > longest { lengths[at] } else { longest };
            at += 1;
        }
        longest as usize
    }
}
