//! One joiner, as the host sees it.

use super::frames::{Answer, Introduce, JoinFailure, Report, Request};
use super::patience::{DECIDE_WITHIN, HOLD};
use crate::base::{Address, DeviceId, Instant, PeerId, PublicIdentity, Slot, SlotSet, Span};
use crate::ledger::{Admission, BranchId, HostPreference, Index, Ledger, Standing};
use crate::wire::{Kind, Packet, encode};

pub(super) const INTRODUCE_EVERY: Span = Span::millis(250);

/// When the host's game is asked about a joiner. It answers with `accept` or `reject`.
///
/// Members that come back after a split or an outage are not asked about again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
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

/// What admission needs to know about the session.
pub(crate) struct AdmissionContext<'a, 'm> {
    pub now: Instant,
    pub ledger: &'a Ledger<'m>,
    pub me: Slot,
    pub reach_within: Span,
    /// Whether we are host with a majority and with every earlier term's entries applied.
    pub is_established: bool,
    /// The host, if it is someone else and responsive.
    pub host: Option<Slot>,
    /// Whether we are ourselves about to join another branch, or to leave.
    pub busy_elsewhere: bool,
    /// The members that count as responsive, ourselves included.
    pub responsive: SlotSet,
    /// Where we reach each member, by slot.
    pub addresses: &'a [Option<Address>],
    /// What the sender of the frame in hand has proven, in a session with identities.
    pub sender: Option<PublicIdentity>,
    /// Whether we kicked it over this very connection. If so it asks only because it has yet to learn that it had a seat.
    pub sender_was_kicked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// The host's game is to decide, and has been `asked` to.
    Screening {
        question: Question,
        asked: bool,
    },
    /// The joiner is making a round trip with every member.
    Reaching,
    /// Its entry is in the log.
    Admitting,
    Refused(JoinFailure),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Applicant {
    pub id: PeerId,
    address: Option<Address>,
    device: Option<DeviceId>,
    preference: HostPreference,
    /// The branch that it comes from, and how many more of it are to be found room for.
    pub branch: Option<BranchId>,
    pub party: u8,
    /// Whether it says that it comes from this session, and whether it is let back in for that.
    is_of_session: bool,
    returning: bool,
    pub stage: Stage,
    pub needs_approval: bool,
    pub report: Report,
    /// The roster and the members that it was last told to reach, and since when.
    told: (Index, SlotSet),
    told_at: Instant,
    /// Whether it has yet to be told where things stand.
    pub answer_due: bool,
    /// Members that have yet to be told about it.
    pub introduce: SlotSet,
    introduced_at: Instant,
    heard_at: Instant,
    started_at: Instant,
}

impl Applicant {
    pub fn new(
        context: &AdmissionContext<'_, '_>,
        (id, address): (PeerId, Option<Address>),
        request: &Request<'_>,
        screening: Screening,
    ) -> Self {
        let Ledger { config, limits, roster, .. } = context.ledger;
        let is_of_session = request.merge.is_some_and(|merge| merge.session == config.session);
        let returning = is_of_session
            && if limits.has_identities() {
                context.sender.is_some_and(|identity| context.ledger.is_or_may_return(id, identity))
            } else {
                !roster.may_have_kicked(id, limits.members)
            };
        let screens = |when| !returning && (screening == when || screening == Screening::Twice);
        let asking = Stage::Screening { question: Question::Requested, asked: false };
        Applicant {
            id,
            address,
            device: context.sender.as_ref().map(PublicIdentity::device).or(request.device),
            preference: request.preference,
            branch: request.merge.map(|merge| merge.rank.branch),
            party: request.merge.map_or(0, |merge| merge.party),
            is_of_session,
            returning,
            stage: if screens(Screening::OnRequest) { asking } else { Stage::Reaching },
            needs_approval: screens(Screening::OnceVerified),
            report: Report { serial: request.serial, attempt: request.attempt, ..Report::default() },
            told: (Index::ZERO, SlotSet::EMPTY),
            told_at: context.now,
            answer_due: true,
            introduce: SlotSet::EMPTY,
            introduced_at: Instant::ZERO,
            heard_at: context.now,
            started_at: context.now,
        }
    }

    pub fn on_report(&mut self, now: Instant, from: Option<Address>, report: Report) {
        let complete = self.told.1.minus(report.reached).is_empty() && report.roster_at == self.told.0;
        self.answer_due |= !complete || report == self.report;
        (self.report, self.heard_at) = (report, now);
        if from != self.address {
            // A request may come by relay before the joiner's address is known.
            (self.address, self.introduced_at, self.told_at) = (from, Instant::ZERO, now);
        }
    }

    /// Fetching the state is neither silence nor the game's delay in deciding.
    pub fn on_fetch(&mut self, now: Instant) {
        (self.heard_at, self.started_at) = (now, now);
    }

    /// Whether the session's list lets in the `identity` that this joiner has proven.
    pub fn check_standing(&self, ledger: &Ledger<'_>, identity: &PublicIdentity) -> Result<(), JoinFailure> {
        let has_seat = self.returning || ledger.roster.slot_of_device(self.device).is_some();
        match ledger.standing(identity) {
            // One of our own members is told as of a kick, so that it stops asking.
            Some(Standing::Banned) if self.is_of_session => Err(JoinFailure::Kicked),
            Some(Standing::Banned) => Err(JoinFailure::Banned),
            None if ledger.is_invite_only() && !has_seat => Err(JoinFailure::NotInvited),
            _ => Ok(()),
        }
    }

    /// Whether it is seated, or has stopped asking. The roster changes one entry at a time, so its next change
    /// is the admission that was appended, whatever attempt the joiner has gone on to since.
    pub fn is_over(&self, context: &AdmissionContext<'_, '_>) -> bool {
        match self.stage {
            _ if context.ledger.roster.attempt_of(self.id) == Some(self.report.attempt) => true,
            Stage::Admitting => context.ledger.config.roster_at != self.told.0,
            _ => context.now.since(self.heard_at) > HOLD,
        }
    }

    pub fn admission<'a>(&self, slot: Slot, profile: &'a [u8], welcome: &'a [u8]) -> Admission<'a> {
        let Applicant { id, address, device, preference, .. } = *self;
        Admission { slot, id, attempt: self.report.attempt, address, device, preference, profile, welcome }
    }

    /// What members are told, so that they dial it.
    pub fn introduction(&self, ledger: &Ledger<'_>) -> Introduce {
        Introduce {
            id: self.id,
            address: self.address,
            relay: self.is_of_session || ledger.config.rules.join_over_relay,
        }
    }

    /// The seat that it would take: its own, its device's, or a free one.
    pub fn seat(&self, context: &AdmissionContext<'_, '_>) -> Result<Slot, JoinFailure> {
        let Ledger { config, limits, roster, .. } = context.ledger;
        if let Some(own) = roster.slot(self.id).or(roster.slot_of_device(self.device)) {
            return if own == context.me { Err(JoinFailure::DeviceInUse) } else { Ok(own) };
        }
        if config.closed && !self.returning {
            return Err(JoinFailure::Closed);
        }
        // A merge must fit whole. Seats that are unresponsive may be those of its own party.
        let fits = context.responsive.len() + usize::from(self.party) <= limits.members.into();
        roster.free_seat(limits.members).filter(|_| fits).ok_or(JoinFailure::Full)
    }

    /// The seat to admit it to, once everything is in place.
    pub fn advance(&mut self, context: &AdmissionContext<'_, '_>) -> Result<Option<Slot>, JoinFailure> {
        let (now, roster) = (context.now, &context.ledger.roster);
        let slot = self.seat(context)?;
        if now.since(self.started_at) > DECIDE_WITHIN {
            return Err(JoinFailure::TimedOut);
        }
        if self.stage != Stage::Reaching {
            return Ok(None);
        }
        let wanted = (context.ledger.config.roster_at, context.responsive.without(slot));
        if wanted.0 != self.told.0 || !wanted.1.minus(self.told.1).is_empty() {
            (self.told_at, self.answer_due, self.introduced_at) = (now, true, Instant::ZERO);
        }
        self.told = wanted;
        let current = self.report.roster_at == wanted.0;
        let missing = if current { wanted.1.minus(self.report.reached) } else { wanted.1 };
        let overdue = now.since(self.told_at) > context.reach_within;
        let unreachable = if overdue {
            missing
        } else if current {
            missing.and(self.report.failed)
        } else {
            SlotSet::EMPTY
        };
        if let Some(member) = unreachable.first().and_then(|slot| roster.id(slot)) {
            return Err(JoinFailure::Unreachable(member));
        }
        if now >= self.introduced_at + INTRODUCE_EVERY {
            (self.introduce, self.introduced_at) = (missing.without(context.me), now);
        }
        // A rebooted device waits until its former self has fallen silent.
        if context.responsive.has(slot) && roster.id(slot) != Some(self.id) {
            return if overdue { Err(JoinFailure::DeviceInUse) } else { Ok(None) };
        }
        if missing.is_empty() && self.needs_approval {
            self.stage = Stage::Screening { question: Question::Verified, asked: false };
        }
        Ok((missing.is_empty() && !self.needs_approval).then_some(slot))
    }

    pub fn write_answer(
        &self,
        context: &AdmissionContext<'_, '_>,
        data: &[u8],
        packet: &mut Packet<'_>,
    ) -> bool {
        let (roster_at, required) = self.told;
        let answer = match self.stage {
            Stage::Refused(reason) => {
                Answer::Refuse(reason, if reason == JoinFailure::Rejected { data } else { &[] })
            }
            _ if !context.is_established => Answer::NoHost,
            Stage::Screening { question: Question::Requested, .. } | Stage::Admitting => Answer::Wait,
            _ if roster_at != context.ledger.config.roster_at => Answer::Wait,
            _ => Answer::Reach { roster_at, required, relay: self.introduction(context.ledger).relay },
        };
        let body = packet.body();
        let mut len = encode(&(self.report.serial, answer), body);
        if let Answer::Reach { .. } = answer {
            let known = if self.report.roster_at == roster_at { self.report.known } else { SlotSet::EMPTY };
            for slot in required.minus(known) {
                let entry =
                    context.ledger.roster.id(slot).map(|id| (slot, id, context.addresses[slot.index()]));
                let Some(added) = len.zip(entry).and_then(|(at, entry)| encode(&entry, &mut body[at..]))
                else {
                    break;
                };
                len = len.map(|at| at + added);
            }
        }
        packet.finish(Kind::ANSWER, len)
    }
}
