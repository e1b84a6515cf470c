//! Turning what the game has yet to be told into events.

use super::reports::{Known, KnownSet, Report};
use super::state::State;
use super::{Event, Presence, Session};
use crate::base::{Error, Limits, PeerId, lend};
use crate::join::{JoinFailure, Question};
use crate::ledger::{Op, SetName};
use crate::link::LinkId;
use crate::log::Index;
use crate::route::Router;
use crate::wire::decode;

impl State<'_> {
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
        if self.state.reports.pending {
            return self.poll_report(buffer);
        }
        self.state.next_message(&mut self.router).map_or(Ok(None), |sender| self.read(sender, buffer))
    }

    #[inline(never)]
    fn poll_report<'b>(&mut self, buffer: &'b mut [u8]) -> Result<Option<Event<'b>>, Error> {
        match self.state.next_report(&mut self.router) {
            Some(Err(event)) => Ok(Some(event)),
            Some(Ok(Report::Message(link, from))) => self.read((link, from), buffer),
            Some(Ok(report)) => self.state.tell(report, &self.router, buffer),
            None => {
                self.state.reports.pending = false;
                self.poll_event(buffer)
            }
        }
    }

    #[inline]
    fn read<'b>(
        &mut self,
        (link, from): (LinkId, PeerId),
        buffer: &'b mut [u8],
    ) -> Result<Option<Event<'b>>, Error> {
        Ok(Some(match self.router.read(self.time.waking(), link, buffer)? {
            Some(message) => Event::Message { from, channel: message.channel, bytes: &buffer[..message.len] },
            // The link held only messages too long to be genuine, and is now empty.
            None => return self.poll_report(buffer),
        }))
    }

    /// False if [`Self::poll_event`] would give nothing, so that an adapter can let its game sleep. It takes
    /// no event, and may be true when there turns out to be none.
    pub fn may_have_event(&mut self) -> bool {
        self.state.reports.pending || self.state.next_message(&mut self.router).is_some()
    }

    /// The length of a buffer that holds any event under these limits.
    pub const fn event_bytes(limits: &Limits) -> usize {
        limits.event_bytes()
    }
}
