//! What the game knows of the session, and the next event that would bring it closer to the truth.

use core::mem;

use super::event::Event;
use crate::base::{Arena, ByteColumn, Error, Limits, PeerId, Slot, Table, lend};
use crate::consensus::Consensus;
use crate::ledger::{BranchId, Departure, Index, LeaveReason, Ledger, SetName};
use crate::membership::{Ending, Members, Presence};
use crate::replication::Replicator;

#[derive(Clone, Copy, Debug)]
struct KnownMember {
    id: PeerId,
    profile_at: Index,
    presence: Presence,
    /// Its seat, if it came and went while the game was not reading, and the game has yet to hear that it came.
    unseen: Option<Slot>,
    /// The entry that removed it, and why, if the game has yet to hear of that.
    left: Option<(Index, LeaveReason)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct KnownSet {
    name: Option<SetName>,
    changed: Index,
    passed: bool,
}

/// A row that differs from what the game knows. Among changes by one entry, this is also their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    EntityGone(usize),
    Visitor(usize),
    Departure(usize, PeerId),
    Member(Slot),
    Entity(usize),
    ValueGone(usize),
    Value(usize),
    Set(usize),
}

#[derive(Default)]
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Reporter<'m> {
    /// Whether any event but a message may be waiting.
    pub pending: bool,
    /// How the membership has ended, until the game has read that.
    pub ending: Option<Ending>,
    /// An unread ending before that one, if the game tried to join again first.
    left_before: Option<LeaveReason>,
    /// Whether the game has yet to hear that we have joined, been seated again, or branched.
    joined: bool,
    replaced: bool,
    branched: bool,
    branch: BranchId,
    in_minority: bool,
    uplink_is_full: bool,
    host: Option<PeerId>,
    /// Our latest round, and whether the game has yet to hear of it.
    turn: (u64, bool),
    members: Table<'m, Option<KnownMember>>,
    /// The last change of roster that has been looked at; `None` in a new membership.
    roster_at: Option<Index>,
    /// For each row of the shared table: its stamp and its key, as last reported.
    values: Table<'m, Index>,
    keys: ByteColumn<'m>,
    sets: Table<'m, KnownSet>,
}

impl<'m> Reporter<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Option<KnownMember>>::memory(limits.members as usize)
            + Table::<Index>::memory(limits.keys as usize)
            + ByteColumn::memory(limits.keys as usize, limits.key_bytes as usize)
            + Table::<KnownSet>::memory(limits.groups as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Reporter {
            members: arena.table(limits.members.into()),
            values: arena.table(limits.keys.into()),
            keys: ByteColumn::new(arena, limits.keys.into(), limits.key_bytes.into()),
            sets: arena.table(limits.groups.into()),
            ..Reporter::default()
        }
    }

    fn member(&mut self, id: PeerId) -> Option<&mut KnownMember> {
        self.members.iter_mut().flatten().find(|known| known.id == id)
    }

    /// Whether the game has been told that a peer is a member, and so may be given its messages.
    pub fn knows(&self, id: PeerId) -> bool {
        self.members.iter().flatten().any(|known| known.id == id && known.unseen.is_none())
    }

    pub fn on_turn(&mut self, round: u64) {
        if round > self.turn.0 {
            (self.turn, self.pending) = ((round, true), true);
        }
    }

    /// A membership starts in `branch`, `again` in the place of another whose stamps no longer compare.
    pub fn on_seated(&mut self, branch: BranchId, again: bool) {
        (self.replaced, self.joined) = (again && (self.replaced || !self.joined), !again || self.joined);
        (self.branch, self.branched, self.roster_at) = (branch, false, None);
        for known in self.members.iter_mut().flatten() {
            (known.profile_at, known.left) =
                (Index::MAX, known.left.map(|(_, reason)| (Index::ZERO, reason)));
        }
        self.values.fill(Index::MAX);
        self.sets.iter_mut().for_each(|known| known.changed = Index::MAX);
    }

    /// A membership that had other members is being replaced. What they sent may be lost, which a game must hear even if
    /// it never heard of them (G5).
    pub fn on_parted(&mut self) {
        self.replaced = true;
    }

    /// Keeps each departure until it is read, because the ledger may soon forget it.
    pub fn on_roster_change(&mut self, Ledger { roster, config, .. }: &Ledger<'_>) {
        self.branched |= mem::replace(&mut self.branch, config.rank.branch) != config.rank.branch;
        for known in self.members.iter_mut().flatten().filter(|known| roster.slot(known.id).is_none()) {
            let departure = roster.departure(known.id).map(|departure| (departure.at, departure.reason));
            known.left = known.left.or(departure).or(Some((Index::ZERO, LeaveReason::Dropped)));
        }
        // One that the game never heard of may have sent it messages. It gets them, or is told of a gap (G5).
        let seen = self.roster_at.replace(config.roster_at).unwrap_or(Index::MAX);
        for &Departure { id, reason, at } in
            roster.departures().iter().filter(|departure| departure.at > seen)
        {
            if self.member(id).is_some() {
                continue;
            }
            let place = self.members.iter_mut().find(|place| place.is_none());
            self.replaced |= place.is_none();
            if let Some(place) = place {
                let unseen = Some(roster.left_at(at).unwrap_or_default());
                *place = Some(KnownMember {
                    id,
                    profile_at: at,
                    presence: Presence::Responsive,
                    unseen,
                    left: Some((at, reason)),
                });
            }
        }
    }

    pub fn on_ended(&mut self, ending: Ending) {
        let unread = self.ending.replace(ending).and_then(Result::ok);
        self.left_before = self.left_before.or(unread).filter(|_| ending.is_err());
    }

    /// The game is hearing that the membership is over, and so knows of nothing any more. Returns why, if that is to
    /// be told before the latest ending.
    pub fn forget(&mut self, entities: &mut Replicator<'_>) -> Option<LeaveReason> {
        (self.host, self.in_minority) = (None, false);
        self.ending.take_if(|_| self.left_before.is_none());
        self.members.fill(None);
        self.sets.fill(KnownSet::default());
        (0..self.values.len()).for_each(|row| self.keys.set(row, &[]));
        (0..entities.tracks().len()).for_each(|row| _ = entities.report(row, None));
        self.left_before.take()
    }

    /// An event about our own seat, which comes before any change of the ledger.
    pub fn next_seating<'b>(
        &mut self,
        consensus: &Consensus<'_>,
        buffer: &'b mut [u8],
    ) -> Result<Option<Event<'b>>, Error> {
        if self.joined {
            let (welcome, _) = lend(buffer, consensus.ledger().welcome(consensus.slot()), &[])?;
            self.joined = false;
            return Ok(Some(Event::Joined { slot: consensus.slot(), welcome }));
        }
        let replaced = mem::take(&mut self.replaced).then_some(Event::StateReplaced);
        Ok(replaced.or_else(|| mem::take(&mut self.branched).then_some(Event::Branched)))
    }

    pub fn has_seating_event(&self) -> bool {
        self.joined || self.replaced || self.branched
    }

    /// The earliest change of the ledger that the game has not been told of. Differences that turn
    /// out to need no event are written off on the way.
    pub fn next_change(&mut self, consensus: &Consensus<'_>, entities: &Replicator<'_>) -> Option<Change> {
        let (ledger, mut first) = (consensus.ledger(), None::<(Index, Change)>);
        let mut offer =
            |at: Index, change: Change| first = Some(first.map_or((at, change), |it| it.min((at, change))));
        // A departure comes before any later arrival, so there is always a place for the latter.
        let (mut departure, has_place) = (Index::MAX, self.members.iter().any(Option::is_none));
        // Visitors may have taken the places of earlier arrivals, so the first to have left makes one now.
        let leavers =
            self.members.iter_mut().flatten().filter_map(|known| known.left.as_mut().filter(|_| !has_place));
        if let Some((left, _)) = leavers.min_by_key(|(left, _)| *left) {
            *left = Index::ZERO;
        }
        for (at, known) in self.members.iter().enumerate() {
            if let Some(KnownMember { id, unseen, left: Some((left, _)), .. }) = *known {
                offer(left, if unseen.is_some() { Change::Visitor(at) } else { Change::Departure(at, id) });
                departure = departure.min(left);
            }
        }
        for slot in consensus.others() {
            let Some(seat) =
                ledger.roster.seat(slot).filter(|seat| ledger.roster.slot(seat.id) == Some(slot))
            else {
                continue;
            };
            match self.member(seat.id) {
                None if has_place => offer(seat.admitted, Change::Member(slot)),
                Some(it) if it.left.is_none() && it.profile_at != seat.changed => {
                    offer(seat.changed, Change::Member(slot))
                }
                _ => {}
            }
        }
        for (row, (local, agreed)) in entities.tracks().iter().zip(ledger.entities.rows.iter()).enumerate() {
            match local.reported {
                Some(_) if local.id.is_none() => offer(local.changed.min(departure), Change::EntityGone(row)),
                Some((id, _)) if local.id != Some(id) => offer(Index::ZERO, Change::EntityGone(row)),
                _ if local.id.is_none() || local.unconfirmed => {}
                Some((_, owner)) if ledger.roster.id(agreed.owner) == Some(owner) => {}
                _ => offer(agreed.granted, Change::Entity(row)),
            }
        }
        for (row, agreed) in ledger.values.rows.iter().enumerate() {
            if self.values[row] == agreed.changed {
                continue;
            }
            let (told, key) = (self.keys.get(row), ledger.values.key(row));
            if !told.is_empty() && told != key && ledger.values.get(told).is_none() {
                offer(agreed.changed, Change::ValueGone(row));
            } else if !key.is_empty() {
                offer(agreed.changed, Change::Value(row));
            } else {
                self.values[row] = agreed.changed;
                self.keys.set(row, &[]);
            }
        }
        for (row, (known, agreed)) in self.sets.iter().zip(ledger.sets.rows.iter()).enumerate() {
            let stale = known.name.is_some() && known.name != agreed.name && !known.passed;
            let news = agreed.name.is_some()
                && !(known.name == agreed.name && known.passed && agreed.passed.is_some());
            if known.changed != agreed.changed && (stale || news) {
                offer(agreed.changed, Change::Set(row));
            }
        }
        let tracks = entities.tracks();
        first.map(|(_, change)| match change {
            // A character that a merge has crowded out of its row goes before it comes back in another.
            Change::Entity(row) if tracks[row].reported.is_none() => {
                let was = tracks.iter().position(|it| it.reported.map(|(id, _)| id) == tracks[row].id);
                was.map_or(change, Change::EntityGone)
            }
            _ => change,
        })
    }

    /// Turns a change into an event, and notes that the game has been told, unless that fails.
    pub fn report<'b>(
        &mut self,
        change: Change,
        ledger: &Ledger<'_>,
        entities: &mut Replicator<'_>,
        buffer: &'b mut [u8],
    ) -> Result<Option<Event<'b>>, Error> {
        Ok(match change {
            Change::Visitor(at) => self.members[at].as_mut().and_then(|known| {
                Some(Event::MemberJoined { member: known.id, slot: known.unseen.take()?, profile: &[] })
            }),
            Change::Departure(at, member) => self.members[at]
                .take()
                .and_then(|known| Some(Event::MemberLeft { member, reason: known.left?.1 })),
            Change::Member(slot) => {
                let (profile, _) = lend(buffer, ledger.roster.profile(slot), &[])?;
                ledger.roster.seat(slot).and_then(|seat| {
                    let (member, profile_at) = (seat.id, seat.changed);
                    if let Some(known) = self.member(member) {
                        known.profile_at = profile_at;
                        return Some(Event::ProfileChanged { member, profile });
                    }
                    let known = KnownMember {
                        id: member,
                        profile_at,
                        presence: Presence::Responsive,
                        unseen: None,
                        left: None,
                    };
                    *self.members.iter_mut().find(|place| place.is_none())? = Some(known);
                    Some(Event::MemberJoined { member, slot, profile })
                })
            }
            Change::EntityGone(row) => {
                entities.report(row, None).map(|(entity, owner)| Event::EntityDespawned { entity, owner })
            }
            Change::Entity(row) => {
                let (data, _) = lend(buffer, ledger.entities.data.get(row), &[])?;
                let told = entities.tracks()[row].id.zip(ledger.roster.id(ledger.entities.rows[row].owner));
                told.map(|(entity, owner)| match entities.report(row, told) {
                    Some((_, previous)) => Event::OwnerChanged { entity, owner, previous },
                    None => Event::EntitySpawned { entity, owner, data },
                })
            }
            Change::ValueGone(row) => {
                let (key, _) = lend(buffer, self.keys.get(row), &[])?;
                self.keys.set(row, &[]);
                Some(Event::ValueChanged { key: str::from_utf8(key).unwrap_or_default(), value: None })
            }
            Change::Value(row) => {
                let (key, value) = lend(buffer, ledger.values.key(row), ledger.values.value(row))?;
                self.keys.set(row, key);
                self.values[row] = ledger.values.rows[row].changed;
                Some(Event::ValueChanged { key: str::from_utf8(key).unwrap_or_default(), value: Some(value) })
            }
            Change::Set(row) => {
                let (known, agreed) = (&mut self.sets[row], ledger.sets.rows[row]);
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
        })
    }

    pub fn next_uplink(&mut self, is_full: bool) -> Option<Event<'static>> {
        let event = if is_full { Event::UplinkFull } else { Event::UplinkCleared };
        (mem::replace(&mut self.uplink_is_full, is_full) != is_full).then_some(event)
    }

    /// An event about how things stand, which comes after every change of the ledger.
    pub fn next_status(
        &mut self,
        consensus: &Consensus<'_>,
        members: &Members<'_>,
    ) -> Option<Event<'static>> {
        if let Some(host) =
            consensus.host_slot().and(consensus.host()).filter(|&host| Some(host) != self.host)
        {
            return Some(Event::HostChanged { host, previous: self.host.replace(host) });
        }
        if mem::replace(&mut self.in_minority, consensus.is_in_minority()) != self.in_minority {
            return Some(if self.in_minority { Event::MajorityLost } else { Event::MajorityRegained });
        }
        for slot in consensus.others() {
            let (presence, member) = (members.presence(consensus, slot), consensus.ledger().roster.id(slot)?);
            if let Some(known) = self.member(member).filter(|known| known.presence != presence) {
                known.presence = presence;
                return Some(Event::PresenceChanged { member, presence });
            }
        }
        mem::take(&mut self.turn.1).then_some(Event::Turn { round: self.turn.0 })
    }
}
