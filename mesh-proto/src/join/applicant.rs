//! One joiner, as the host sees it.

use super::frames::{Answer, Report};
use super::{DECIDE_WITHIN, Desk, JoinFailure, Question};
use crate::base::{Address, DeviceId, Instant, PeerId, Slot, SlotSet, Span};
use crate::ledger::{HostPreference, Ledger};
use crate::log::{BranchId, Index};
use crate::wire::{Kind, Packet, encode};

pub(super) const INTRODUCE_EVERY: Span = Span::millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Asking {
        question: Question,
        put: bool,
    },
    Reaching,
    /// Its entry is in the log.
    Admitting,
    Refused(JoinFailure),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Applicant {
    pub id: PeerId,
    pub address: Option<Address>,
    pub device: Option<DeviceId>,
    pub preference: HostPreference,
    /// The branch that it comes from, and how many more of it are to be found room for.
    pub branch: Option<BranchId>,
    pub party: u8,
    pub returning: bool,
    pub stage: Stage,
    pub needs_approval: bool,
    pub report: Report,
    /// The roster and the members that it was last told to reach, and since when.
    pub told: (Index, SlotSet),
    pub told_at: Instant,
    /// Whether it has yet to be told where things stand.
    pub owed: bool,
    /// Members that have yet to be told about it.
    pub introduce: SlotSet,
    pub introduced_at: Instant,
    pub heard_at: Instant,
    pub started_at: Instant,
}

impl Applicant {
    /// The seat that it would take: its own, its device's, or a free one.
    pub fn seat(&self, desk: &Desk<'_, '_>) -> Result<Slot, JoinFailure> {
        let Ledger { charter, limits, roster, .. } = desk.ledger;
        if let Some(own) = roster.slot(self.id).or(roster.slot_of_device(self.device)) {
            return if own == desk.me { Err(JoinFailure::DeviceInUse) } else { Ok(own) };
        }
        if charter.closed && !self.returning {
            return Err(JoinFailure::Closed);
        }
        // A merge must fit whole. Seats that are unresponsive may be those of its own party.
        let fits = desk.responsive.len() + usize::from(self.party) <= limits.members.into();
        roster.free_seat(limits.members).filter(|_| fits).ok_or(JoinFailure::Full)
    }

    /// The seat to admit it to, once everything is in place.
    pub fn advance(&mut self, desk: &Desk<'_, '_>) -> Result<Option<Slot>, JoinFailure> {
        let (now, roster) = (desk.now, &desk.ledger.roster);
        let slot = self.seat(desk)?;
        if now.since(self.started_at) > DECIDE_WITHIN {
            return Err(JoinFailure::TimedOut);
        }
        if self.stage != Stage::Reaching {
            return Ok(None);
        }
        let wanted = (desk.ledger.charter.roster_at, desk.responsive.without(slot));
        if wanted.0 != self.told.0 || !wanted.1.minus(self.told.1).is_empty() {
            (self.told_at, self.owed, self.introduced_at) = (now, true, Instant::ZERO);
        }
        self.told = wanted;
        let current = self.report.roster_at == wanted.0;
        let missing = if current { wanted.1.minus(self.report.reached) } else { wanted.1 };
        let overdue = now.since(self.told_at) > desk.reach_within;
        let culprits = if overdue {
            missing
        } else if current {
            missing.and(self.report.failed)
        } else {
            SlotSet::EMPTY
        };
        if let Some(member) = culprits.first().and_then(|slot| roster.id(slot)) {
            return Err(JoinFailure::Unreachable(member));
        }
        if now >= self.introduced_at + INTRODUCE_EVERY {
            (self.introduce, self.introduced_at) = (missing.without(desk.me), now);
        }
        // A rebooted device waits until its former self has fallen silent.
        if desk.responsive.has(slot) && roster.id(slot) != Some(self.id) {
            return if overdue { Err(JoinFailure::DeviceInUse) } else { Ok(None) };
        }
        if missing.is_empty() && self.needs_approval {
            self.stage = Stage::Asking { question: Question::Verified, put: false };
        }
        Ok((missing.is_empty() && !self.needs_approval).then_some(slot))
    }

    pub fn write_answer(
        &self,
        desk: &Desk<'_, '_>,
        relay: bool,
        data: &[u8],
        packet: &mut Packet<'_>,
    ) -> bool {
        let (roster_at, required) = self.told;
        let answer = match self.stage {
            Stage::Refused(reason) => {
                Answer::Refuse(reason, if reason == JoinFailure::Rejected { data } else { &[] })
            }
            _ if !desk.in_office => Answer::NoHost,
            Stage::Asking { question: Question::Requested, .. } | Stage::Admitting => Answer::Wait,
            _ if roster_at != desk.ledger.charter.roster_at => Answer::Wait,
            _ => Answer::Reach { roster_at, required, relay },
        };
        let body = packet.body();
        let mut len = encode(&(self.report.serial, answer), body);
        if let Answer::Reach { .. } = answer {
            let known = if self.report.roster_at == roster_at { self.report.known } else { SlotSet::EMPTY };
            for slot in required.minus(known) {
                let entry = desk.ledger.roster.id(slot).map(|id| (slot, id, desk.addresses[slot.index()]));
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
