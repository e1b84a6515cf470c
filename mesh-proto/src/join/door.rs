//! The host's side: screen a request, have the joiner reach everyone, and admit one at a time.

use super::applicant::{Applicant, INTRODUCE_EVERY, Stage};
use super::frames::{Answer, Report, Request};
use super::{HOLD, Introduce, JoinFailure, Petition};
use crate::base::{
    Address, Arena, DeviceId, Error, Instant, Limits, PeerId, Slot, SlotSet, Span, Strips, Table,
};
use crate::ledger::{Admission, LeaveReason, Ledger};
use crate::log::{BranchId, Index};
use crate::route::Over;
use crate::wire::{Kind, Packet, decode};

/// When the host's game is asked about a joiner. It answers with `accept` or `reject`.
///
/// Members that come back after a split or an outage are not asked about again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Screening {
    /// Never: whoever has the key and reaches every member is admitted.
    #[default]
    Automatic,
    /// On its request, before it learns who the members are.
    OnRequest,
    /// Once it has reached every member.
    OnceVerified,
    /// At both points.
    Twice,
}

/// What the host's game is being asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Question {
    Requested,
    Verified,
}

/// An answer that needs no applicant's place.
#[derive(Clone, Copy, Debug)]
enum Brief {
    Elsewhere,
    Wait,
    Again,
    Refuse(JoinFailure),
}

/// What one peer is owed, under which serial.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Owed(Option<(u8, Brief)>);

impl Owed {
    pub fn is_some(&self) -> bool {
        self.0.is_some()
    }
}

/// What the door needs to know about the session.
pub(crate) struct Desk<'a, 'm> {
    pub now: Instant,
    pub ledger: &'a Ledger<'m>,
    pub me: Slot,
    pub reach_within: Span,
    /// Whether we are host with a majority and with every earlier term's entries applied.
    pub in_office: bool,
    /// The host, if it is someone else and responsive.
    pub host: Option<Slot>,
    /// Whether we are ourselves about to join another branch, or to leave.
    pub distracted: bool,
    /// The members that count as responsive, ourselves included.
    pub responsive: SlotSet,
    /// Where we reach each member, by slot.
    pub addresses: &'a [Option<Address>],
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Door<'m> {
    screening: Screening,
    /// The last branch that was found to fit, whose other members need no more than a seat each.
    merging: Option<BranchId>,
    applicants: Table<'m, Option<Applicant>>,
    profiles: Strips<'m>,
    data: Strips<'m>,
    /// What the game said when it accepted or rejected.
    answers: Strips<'m>,
}

impl<'m> Door<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let joiners = limits.joiners as usize;
        Table::<Option<Applicant>>::memory(joiners)
            + 3 * Strips::memory(joiners, limits.profile_bytes as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, screening: Screening) -> Self {
        let (joiners, width) = (limits.joiners.into(), limits.profile_bytes.into());
        Door {
            screening,
            merging: None,
            applicants: arena.table(joiners),
            profiles: Strips::new(arena, joiners, width),
            data: Strips::new(arena, joiners, width),
            answers: Strips::new(arena, joiners, width),
        }
    }

    fn find(&self, id: PeerId) -> Option<usize> {
        self.applicants.iter().position(|place| place.is_some_and(|applicant| applicant.id == id))
    }

    #[cfg(feature = "testing")]
    pub fn is_empty(&self) -> bool {
        self.applicants.iter().all(Option::is_none)
    }

    pub fn forget(&mut self, id: PeerId) {
        self.applicants.iter_mut().for_each(|place| _ = place.take_if(|applicant| applicant.id == id));
    }

    pub fn clear(&mut self) {
        self.applicants.fill(None);
    }

    /// The attempt and the device that a Request or Report names.
    pub fn identify(kind: Kind, body: &[u8]) -> Option<(u32, Option<DeviceId>)> {
        match kind {
            Kind::REQUEST => decode(body).map(|request: Request<'_>| (request.attempt, request.device)),
            _ => decode(body).map(|report: Report| (report.attempt, None)),
        }
    }

    /// Takes a Request or a Report from a peer that this attempt has not seated.
    pub fn on_frame(
        &mut self,
        desk: &Desk<'_, '_>,
        over: &Over<'_>,
        kind: Kind,
        body: &[u8],
    ) -> Option<Owed> {
        let request: Option<Request<'_>> = if kind == Kind::REQUEST { Some(decode(body)?) } else { None };
        let report = match request {
            Some(Request { serial, attempt, .. }) => Report { serial, attempt, ..Report::default() },
            None => decode(body)?,
        };
        let known = self.find(over.peer).and_then(|at| self.applicants[at].as_mut());
        let same = |applicant: &&mut Applicant| {
            applicant.stage == Stage::Admitting
                || (applicant.report.serial, applicant.report.attempt) == (report.serial, report.attempt)
        };
        if let Some(applicant) = known.filter(same) {
            let complete =
                applicant.told.1.minus(report.reached).is_empty() && report.roster_at == applicant.told.0;
            applicant.owed |= !complete || report == applicant.report;
            (applicant.report, applicant.heard_at) = (report, desk.now);
            if over.address != applicant.address {
                // A request may come by relay before the joiner's address is known.
                (applicant.address, applicant.introduced_at, applicant.told_at) =
                    (over.address, Instant::ZERO, desk.now);
            }
            return Some(Owed(None));
        }
        let had_its_turn = self.find(over.peer).is_some();
        self.forget(over.peer);
        let brief = match request {
            _ if !desk.in_office => Some(Brief::Elsewhere),
            // One that fails and tries again must not keep its place from those that wait.
            Some(_) if had_its_turn => Some(Brief::Wait),
            None => Some(Brief::Again),
            Some(request) => self.receive(desk, over, &request, report).err(),
        };
        Some(Owed(brief.map(|brief| (report.serial, brief))))
    }

    fn receive(
        &mut self,
        desk: &Desk<'_, '_>,
        over: &Over<'_>,
        request: &Request<'_>,
        report: Report,
    ) -> Result<(), Brief> {
        let Ledger { charter, limits, roster, .. } = desk.ledger;
        if desk.distracted || request.petition.is_some_and(|petition| petition.rank >= charter.rank) {
            return Err(Brief::Elsewhere);
        }
        let returning = request.petition.is_some_and(|Petition { session, .. }| session == charter.session);
        let kicked =
            roster.departure(over.peer).is_some_and(|departure| departure.reason == LeaveReason::Kicked);
        let asks_first = matches!(self.screening, Screening::OnRequest | Screening::Twice) && !returning;
        let branch = request.petition.map(|petition| petition.rank.branch);
        let applicant = Applicant {
            id: over.peer,
            address: over.address,
            device: request.device,
            preference: request.preference,
            branch,
            party: request.petition.filter(|_| branch != self.merging).map_or(0, |petition| petition.party),
            returning,
            stage: if asks_first {
                Stage::Asking { question: Question::Requested, put: false }
            } else {
                Stage::Reaching
            },
            needs_approval: matches!(self.screening, Screening::OnceVerified | Screening::Twice)
                && !returning,
            report,
            told: (Index::ZERO, SlotSet::EMPTY),
            told_at: desk.now,
            owed: true,
            introduce: SlotSet::EMPTY,
            introduced_at: Instant::ZERO,
            heard_at: desk.now,
            started_at: desk.now,
        };
        if let Some(limit) = limits.beyond(request.limits) {
            return Err(Brief::Refuse(JoinFailure::TooSmall(limit)));
        } else if request.profile.len().max(request.data.len()) > limits.profile_bytes.into() {
            return Err(Brief::Refuse(JoinFailure::TooLarge));
        } else if kicked && request.petition.is_some() {
            return Err(Brief::Refuse(JoinFailure::Kicked));
        }
        applicant.seat(desk).map_err(Brief::Refuse)?;
        let spent =
            |it: &Applicant| !it.owed && matches!(it.stage, Stage::Refused(JoinFailure::Unreachable(_)));
        let at =
            self.applicants.iter().position(|place| place.as_ref().is_none_or(spent)).ok_or(Brief::Wait)?;
        self.applicants[at] = Some(applicant);
        self.profiles.set(at, request.profile);
        self.data.set(at, request.data);
        self.answers.set(at, &[]);
        Ok(())
    }

    /// Moves every applicant on. `admit` appends an entry, if the roster may change now.
    pub fn step(&mut self, desk: &Desk<'_, '_>, admit: &mut dyn FnMut(&Admission<'_>) -> bool) -> Instant {
        let mut deadline = Instant::NEVER;
        for (at, place) in self.applicants.iter_mut().enumerate() {
            let Some(applicant) = place else { continue };
            let seat = desk.ledger.roster.slot(applicant.id).and_then(|slot| desk.ledger.roster.seat(slot));
            let seated = seat.is_some_and(|seat| seat.attempt == applicant.report.attempt);
            let gone = desk.now.since(applicant.heard_at) > HOLD && applicant.stage != Stage::Admitting;
            if seated || gone {
                *place = None;
                continue;
            }
            deadline = deadline.min(desk.now + INTRODUCE_EVERY / 2);
            if !desk.in_office || matches!(applicant.stage, Stage::Admitting | Stage::Refused(_)) {
                continue;
            }
            if applicant.branch == self.merging {
                applicant.party = 0;
            }
            match applicant.advance(desk) {
                Ok(Some(slot)) if !desk.distracted => {
                    let Applicant { id, address, device, preference, report: Report { attempt, .. }, .. } =
                        *applicant;
                    let (profile, welcome) = (self.profiles.get(at), self.answers.get(at));
                    if admit(&Admission { slot, id, attempt, address, device, preference, profile, welcome })
                    {
                        (applicant.stage, self.merging) =
                            (Stage::Admitting, applicant.branch.or(self.merging));
                    }
                }
                Ok(_) => {}
                Err(reason) => (applicant.stage, applicant.owed) = (Stage::Refused(reason), true),
            }
        }
        deadline
    }

    /// The next question that the game has not been asked, with its joiner, profile and data.
    pub fn question(&self) -> Option<(Question, PeerId, &[u8], &[u8])> {
        self.applicants.iter().enumerate().find_map(|(at, place)| match (*place)? {
            Applicant { stage: Stage::Asking { question, put: false }, id, .. } => {
                Some((question, id, self.profiles.get(at), self.data.get(at)))
            }
            _ => None,
        })
    }

    pub fn mark_asked(&mut self, id: PeerId) {
        if let Some(Applicant { stage: Stage::Asking { put, .. }, .. }) =
            self.find(id).and_then(|at| self.applicants[at].as_mut())
        {
            *put = true;
        }
    }

    /// Takes the game's answer.
    pub fn decide(&mut self, id: PeerId, accepted: bool, data: &[u8]) -> Result<(), Error> {
        let at = self.find(id).ok_or(Error::UnknownPeer)?;
        let applicant = self.applicants[at].as_mut().ok_or(Error::UnknownPeer)?;
        let Stage::Asking { question, .. } = applicant.stage else { return Err(Error::UnknownPeer) };
        applicant.needs_approval &= question == Question::Requested;
        applicant.stage = if accepted { Stage::Reaching } else { Stage::Refused(JoinFailure::Rejected) };
        applicant.owed |= !accepted;
        self.answers.set(at, data);
        Ok(())
    }

    /// Writes what a peer is owed, as a joiner or as the member in `slot`.
    pub fn write(
        &mut self,
        desk: &Desk<'_, '_>,
        to: PeerId,
        slot: Option<Slot>,
        owed: &mut Owed,
        packet: &mut Packet<'_>,
    ) {
        let Ledger { charter, roster, .. } = desk.ledger;
        owed.0.take_if(|&mut (serial, brief)| {
            let host = desk.host.and_then(|host| Some((roster.id(host)?, desk.addresses[host.index()])));
            let answer = match (brief, host) {
                // Whether a relay will do for the admission is the host's to say.
                (Brief::Elsewhere, Some((id, address))) => {
                    Answer::Redirect(Introduce { id, address, relay: true })
                }
                (Brief::Elsewhere, None) => Answer::NoHost,
                (Brief::Wait, _) => Answer::Wait,
                (Brief::Again, _) => Answer::Again,
                (Brief::Refuse(reason), _) => Answer::Refuse(reason, &[]),
            };
            packet.put(Kind::ANSWER, &(serial, answer))
        });
        let mut introduced = false;
        for (at, applicant) in self.applicants.iter_mut().enumerate() {
            let Some(applicant) = applicant else { continue };
            let relay = applicant.returning || charter.rules.join_over_relay;
            if applicant.id == to && applicant.owed {
                applicant.owed = !applicant.write_answer(desk, relay, self.answers.get(at), packet);
            } else if let Some(slot) = slot.filter(|&slot| applicant.introduce.has(slot)) {
                // One to a packet, so that the member needs no queue for them.
                packet.overflowed |= introduced;
                let Applicant { id, address, .. } = *applicant;
                if !introduced && packet.put(Kind::INTRODUCE, &Introduce { id, address, relay }) {
                    applicant.introduce.set(slot, false);
                }
                introduced = true;
            }
        }
    }
}
