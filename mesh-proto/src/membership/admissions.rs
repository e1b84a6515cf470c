//! The host's side of a join: screen a request, have the joiner reach everyone, and admit it.
//!
//! A peer has at most one place here, and is only admitted once it has reached every responsive member (G1).

use super::applicant::{AdmissionContext, Applicant, INTRODUCE_EVERY, Question, Screening, Stage};
use super::frames::{Answer, Introduce, JoinFailure, Report, Request};
use crate::base::{
    Arena, ByteColumn, DeviceId, Error, GameLimits, Instant, Limits, PeerId, PublicIdentity, Slot, Table,
};
use crate::ledger::{Admission, BranchId, LeaveReason, Ledger};
use crate::route::PacketContext;
use crate::wire::{Kind, Packet, decode, decode_prefix};

/// An answer that needs no applicant's place.
#[derive(Clone, Copy, Debug)]
enum ShortAnswer {
    Elsewhere,
    Wait,
    Again,
    Refuse(JoinFailure),
}

/// Our last short answer to one peer, or our last refusal.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PendingAnswer {
    serial: u8,
    answer: Option<ShortAnswer>,
    is_written: bool,
}

impl PendingAnswer {
    fn new(serial: u8, answer: Option<ShortAnswer>) -> PendingAnswer {
        PendingAnswer { serial, answer, is_written: false }
    }

    /// For a joiner that has its seat, and must wait for the state that says so.
    pub fn wait(serial: u8) -> PendingAnswer {
        PendingAnswer::new(serial, Some(ShortAnswer::Wait))
    }

    pub fn is_owed(&self) -> bool {
        self.answer.is_some() && !self.is_written
    }

    /// A branch that does not fit keeps asking, so its link may be spared for others.
    pub fn is_refusal(&self) -> bool {
        matches!(self.answer, Some(ShortAnswer::Refuse(_)))
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Admissions<'m> {
    screening: Screening,
    /// The last branch that was found to fit, whose other members need no more than a seat each.
    merging: Option<BranchId>,
    applicants: Table<'m, Option<Applicant>>,
    profiles: ByteColumn<'m>,
    data: ByteColumn<'m>,
    /// The joiner's identity if it has one, and then what the game said when it accepted or rejected.
    answers: ByteColumn<'m>,
}

impl<'m> Admissions<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let joiners = limits.joiners as usize;
        Table::<Option<Applicant>>::memory(joiners)
            + 2 * ByteColumn::memory(joiners, limits.profile_bytes as usize)
            + ByteColumn::memory(joiners, limits.profile_bytes as usize + limits.identity_len())
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, screening: Screening) -> Self {
        let (joiners, width) = (limits.joiners.into(), limits.profile_bytes.into());
        Admissions {
            screening,
            merging: None,
            applicants: arena.table(joiners),
            profiles: ByteColumn::new(arena, joiners, width),
            data: ByteColumn::new(arena, joiners, width),
            answers: ByteColumn::new(arena, joiners, width + limits.identity_len()),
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

    pub fn on_fetch(&mut self, now: Instant, id: PeerId) {
        self.applicants.iter_mut().flatten().filter(|it| it.id == id).for_each(|it| it.on_fetch(now));
    }

    pub fn clear(&mut self) {
        self.applicants.fill(None);
    }

    /// The serial, the attempt and the device that a Request or Report names.
    pub fn identify(kind: Kind, body: &[u8]) -> Option<(u8, u32, Option<DeviceId>)> {
        match kind {
            Kind::REQUEST => decode(body).map(|it: Request<'_>| (it.serial, it.attempt, it.device)),
            _ => decode(body).map(|it: Report| (it.serial, it.attempt, None)),
        }
    }

    /// Takes a Request or a Report from a peer that this attempt has not seated, and updates its `pending` answer.
    pub fn on_frame(
        &mut self,
        context: &AdmissionContext<'_, '_>,
        cx: &PacketContext<'_>,
        (kind, body): (Kind, &[u8]),
        pending: &mut PendingAnswer,
    ) -> Option<()> {
        let (request, rest) = match kind {
            Kind::REQUEST => {
                decode_prefix::<Request<'_>>(body).map(|(request, rest)| (Some(request), rest))?
            }
            _ => (None, body),
        };
        let report = match request {
            Some(Request { serial, attempt, .. }) => Report { serial, attempt, ..Report::default() },
            None => decode(body)?,
        };
        let known = self.find(cx.peer).and_then(|at| self.applicants[at].as_mut());
        let same = |applicant: &&mut Applicant| {
            applicant.stage == Stage::Admitting
                || (applicant.report.serial, applicant.report.attempt) == (report.serial, report.attempt)
        };
        if let Some(applicant) = known.filter(same) {
            applicant.on_report(context.now, cx.address, report);
            return Some(());
        } else if pending.is_refusal() && pending.serial == report.serial {
            // The refusal may be on its way, so copies that come late must not start the join again (G1).
            pending.is_written = false;
            return Some(());
        }
        let had_its_turn = self.find(cx.peer).is_some();
        self.forget(cx.peer);
        let short = match request {
            _ if !context.is_established => Some(ShortAnswer::Elsewhere),
            // One that fails and tries again must not keep its place from those that wait.
            Some(_) if had_its_turn => Some(ShortAnswer::Wait),
            None => Some(ShortAnswer::Again),
            Some(request) => self.receive(context, cx, &request, decode(rest).unwrap_or_default()).err(),
        };
        *pending = PendingAnswer::new(report.serial, short);
        Some(())
    }

    fn receive(
        &mut self,
        context: &AdmissionContext<'_, '_>,
        cx: &PacketContext<'_>,
        request: &Request<'_>,
        game: GameLimits,
    ) -> Result<(), ShortAnswer> {
        let Ledger { config, limits, roster, .. } = context.ledger;
        if context.busy_elsewhere || request.merge.is_some_and(|merge| merge.rank >= config.rank) {
            return Err(ShortAnswer::Elsewhere);
        }
        let kicked =
            roster.departure(cx.peer).is_some_and(|departure| departure.reason == LeaveReason::Kicked);
        let mut applicant = Applicant::new(context, (cx.peer, cx.address), request, self.screening);
        if applicant.branch == self.merging {
            applicant.party = 0;
        }
        if cx.level < context.ledger.level() {
            return Err(ShortAnswer::Refuse(JoinFailure::WrongVersion));
        } else if let Some(limit) = limits.beyond(request.limits, game) {
            return Err(ShortAnswer::Refuse(JoinFailure::TooSmall(limit)));
        } else if request.profile.len().max(request.data.len()) > limits.profile_bytes.into() {
            return Err(ShortAnswer::Refuse(JoinFailure::TooLarge));
        }
        let identity = context.sender.filter(|_| limits.has_identities());
        identity
            .iter()
            .try_for_each(|it| applicant.check_standing(context.ledger, it))
            .map_err(ShortAnswer::Refuse)?;
        if kicked && (request.merge.is_some() || context.sender_was_kicked) {
            return Err(ShortAnswer::Refuse(JoinFailure::Kicked));
        }
        // A member at the joiner's own address is its former self, which is about to be dropped.
        let is_former_self =
            |slot: Slot| cx.address.is_some() && context.addresses[slot.index()] == cx.address;
        applicant.seat(context).map_err(|reason| match reason {
            JoinFailure::Full if roster.taken.without(context.me).any(is_former_self) => ShortAnswer::Wait,
            _ => ShortAnswer::Refuse(reason),
        })?;
        let spent = |it: &Applicant| {
            !it.answer_due && matches!(it.stage, Stage::Refused(JoinFailure::Unreachable(_)))
        };
        let at = self
            .applicants
            .iter()
            .position(|place| place.as_ref().is_none_or(spent))
            .ok_or(ShortAnswer::Wait)?;
        debug!("join: {:?} asks from {:?}", cx.peer, cx.address);
        self.applicants[at] = Some(applicant);
        self.profiles.set(at, request.profile);
        self.data.set(at, request.data);
        self.answers.set(at, identity.map(PublicIdentity::to_bytes).as_ref().map_or(&[], |it| it));
        Ok(())
    }

    /// Moves every applicant on. `admit` appends an entry, if the roster may change now.
    pub fn step(
        &mut self,
        context: &AdmissionContext<'_, '_>,
        admit: &mut dyn FnMut(&Admission<'_>) -> bool,
    ) -> Instant {
        let mut deadline = Instant::NEVER;
        for (at, place) in self.applicants.iter_mut().enumerate() {
            let Some(applicant) = place else { continue };
            if applicant.is_over(context) {
                *place = None;
                continue;
            }
            deadline = deadline.min(context.now + INTRODUCE_EVERY / 2);
            if !context.is_established || matches!(applicant.stage, Stage::Admitting | Stage::Refused(_)) {
                continue;
            }
            if applicant.branch == self.merging {
                applicant.party = 0;
            }
            let identity = PublicIdentity::leading(self.answers.get(at))
                .filter(|_| context.ledger.limits.has_identities());
            let standing = identity.iter().try_for_each(|it| applicant.check_standing(context.ledger, it));
            match standing.and_then(|()| applicant.advance(context)) {
                Ok(Some(slot)) if !context.busy_elsewhere => {
                    if admit(&applicant.admission(slot, self.profiles.get(at), self.answers.get(at))) {
                        debug!("join: admitting {:?} to seat {:?}", applicant.id, slot.0);
                        (applicant.stage, self.merging) =
                            (Stage::Admitting, applicant.branch.or(self.merging));
                    }
                }
                Ok(_) => {}
                Err(reason) => {
                    debug!("join: refusing {:?}: {:?}", applicant.id, reason);
                    (applicant.stage, applicant.answer_due) = (Stage::Refused(reason), true);
                }
            }
        }
        deadline
    }

    /// The next question that the game has not been asked, with its joiner, profile and data.
    pub fn question(&self) -> Option<(Question, PeerId, &[u8], &[u8])> {
        self.applicants.iter().enumerate().find_map(|(at, place)| match (*place)? {
            Applicant { stage: Stage::Screening { question, asked: false }, id, .. } => {
                Some((question, id, self.profiles.get(at), self.data.get(at)))
            }
            _ => None,
        })
    }

    pub fn mark_asked(&mut self, id: PeerId) {
        if let Some(Applicant { stage: Stage::Screening { asked, .. }, .. }) =
            self.find(id).and_then(|at| self.applicants[at].as_mut())
        {
            *asked = true;
        }
    }

    /// Takes the game's answer.
    pub fn decide(&mut self, id: PeerId, accepted: bool, data: &[u8], limits: &Limits) -> Result<(), Error> {
        let at = self.find(id).ok_or(Error::UnknownPeer)?;
        let applicant = self.applicants[at].as_mut().ok_or(Error::UnknownPeer)?;
        let Stage::Screening { question, .. } = applicant.stage else { return Err(Error::UnknownPeer) };
        applicant.needs_approval &= question == Question::Requested;
        applicant.stage = if accepted { Stage::Reaching } else { Stage::Refused(JoinFailure::Rejected) };
        applicant.answer_due |= !accepted;
        self.answers.set_from(at, limits.identity_len(), data);
        Ok(())
    }

    /// Writes what a peer is owed, as a joiner or as the member in `slot`.
    pub fn write(
        &mut self,
        context: &AdmissionContext<'_, '_>,
        to: PeerId,
        slot: Option<Slot>,
        pending: &mut PendingAnswer,
        packet: &mut Packet<'_>,
    ) {
        let roster = &context.ledger.roster;
        if let Some(short) = pending.answer.filter(|_| !pending.is_written) {
            let host =
                context.host.and_then(|host| Some((roster.id(host)?, context.addresses[host.index()])));
            let answer = match (short, host) {
                // Whether a relay will do for the admission is the host's to say.
                (ShortAnswer::Elsewhere, Some((id, address))) => {
                    Answer::Redirect(Introduce { id, address, relay: true })
                }
                (ShortAnswer::Elsewhere, None) => Answer::NoHost,
                (ShortAnswer::Wait, _) => Answer::Wait,
                (ShortAnswer::Again, _) => Answer::Again,
                (ShortAnswer::Refuse(reason), _) => Answer::Refuse(reason, &[]),
            };
            pending.is_written = packet.put(Kind::ANSWER, &(pending.serial, answer));
        }
        let mut introduced = false;
        for (at, applicant) in self.applicants.iter_mut().enumerate() {
            let Some(applicant) = applicant else { continue };
            if applicant.id == to && applicant.answer_due {
                let data =
                    self.answers.get(at).get(context.ledger.limits.identity_len()..).unwrap_or_default();
                applicant.answer_due = !applicant.write_answer(context, data, packet);
                if let Stage::Refused(reason) = applicant.stage {
                    let (serial, answer) = (applicant.report.serial, Some(ShortAnswer::Refuse(reason)));
                    *pending = PendingAnswer { serial, answer, is_written: true };
                }
            } else if let Some(slot) = slot.filter(|&slot| applicant.introduce.has(slot)) {
                // One to a packet, so that the member needs no queue for them.
                packet.overflowed |= introduced;
                if !introduced && packet.put(Kind::INTRODUCE, &applicant.introduction(context.ledger)) {
                    applicant.introduce.set(slot, false);
                }
                introduced = true;
            }
        }
    }
}
