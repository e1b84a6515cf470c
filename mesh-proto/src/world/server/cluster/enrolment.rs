//! From a server that is started, or has lost its lease, to one that has a lease and is on the map.
//!
//! Whatever goes wrong, it begins again under a new name.

use alloc::vec;
use core::time::Duration;

use super::charter::{Charter, Terms};
use super::keys::{self, CHARTER, ServerId};
use super::lease::{Lease, TTL};
use super::public::ClusterFailure;
use super::record::stored;
use super::store::{Change, Condition, Reply, Request, Revision};
use crate::base::{Address, Instant, Random, SessionTime, Span};

#[derive(Clone)]
enum Step {
    /// A lease of ours may live on, and keep the others from what it covered.
    Revoke(ServerId),
    Read,
    Found,
    Grant(Charter, Revision, Option<(ServerId, Instant)>),
    Register(Charter, Revision, (ServerId, Instant)),
}

pub(super) enum Outcome {
    Pending,
    Enrolled(ServerId, Lease, Charter),
    Failed(ClusterFailure),
}

#[derive(Clone)]
pub(super) struct Enrolment {
    terms: Terms,
    /// Where other servers reach us, and where clients do.
    addresses: [Address; 2],
    /// The Unix time at one moment of the caller's clock.
    unix: (Span, Instant),
    step: Step,
    /// The secret of a charter that we have tried to write, until we know whether the world has it.
    proposed: Option<[u8; 32]>,
    is_founder: bool,
}

impl Enrolment {
    pub fn new(terms: Terms, addresses: [Address; 2], unix: Duration, wall: Instant) -> Self {
        Enrolment {
            terms,
            addresses,
            unix: (unix.into(), wall),
            step: Step::Read,
            proposed: None,
            is_founder: false,
        }
    }

    pub fn addresses(&self) -> [Address; 2] {
        self.addresses
    }

    fn unix_micros(&self, wall: Instant) -> u64 {
        (self.unix.0 + wall.since(self.unix.1)).as_micros()
    }

    /// The world's time by this machine's calendar, for when no other server can tell.
    pub fn guess_time(&self, founded: u64, wall: Instant) -> SessionTime {
        SessionTime::from_micros(self.unix_micros(wall).saturating_sub(founded))
    }

    /// True once, if the world is of our making.
    pub fn take_founding(&mut self) -> bool {
        core::mem::take(&mut self.is_founder)
    }

    pub fn restart(&mut self, former: ServerId) {
        self.step = Step::Revoke(former);
    }

    /// Whether a lease of ours may be left that nobody has been asked to end.
    pub fn is_revoking(&self) -> bool {
        matches!(self.step, Step::Revoke(_))
    }

    pub fn next(&mut self, wall: Instant, random: &mut Random) -> Request {
        let founded = self.unix_micros(wall);
        match &mut self.step {
            Step::Revoke(id) => Request::Revoke(id.lease()),
            Step::Read => keys::read_all(CHARTER),
            Step::Found => {
                let charter = self.terms.found(founded, *self.proposed.get_or_insert_with(|| random.bytes()));
                Request::Write {
                    conditions: vec![Condition::Revision(CHARTER.into(), Revision(0))],
                    changes: vec![Change::Put(CHARTER.into(), charter, None)],
                }
            }
            Step::Grant(.., asked) => Request::Grant(
                asked.insert((ServerId::from_random(random.bytes()), wall)).0.lease(),
                TTL.into(),
            ),
            Step::Register(_, revision, (id, _)) => Request::Write {
                conditions: vec![
                    Condition::Revision(CHARTER.into(), *revision),
                    Condition::Revision(id.fence(), Revision(0)),
                ],
                changes: vec![
                    Change::Put(id.key(), stored(&self.addresses), Some(id.lease())),
                    Change::Put(id.fence(), vec![0], Some(id.lease())),
                ],
            },
        }
    }

    pub fn on_reply(&mut self, reply: Reply) -> Outcome {
        self.step = match (core::mem::replace(&mut self.step, Step::Read), reply) {
            (Step::Revoke(id), Reply::Unknown) => Step::Revoke(id),
            (Step::Read, Reply::Found(entries, _)) => match entries.first() {
                None => Step::Found,
                Some(entry) => match self.terms.accept(&entry.value) {
                    Ok(charter) => {
                        self.is_founder |= self.proposed.take() == Some(charter.secret);
                        Step::Grant(charter, entry.revision, None)
                    }
                    Err(failure) => return Outcome::Failed(failure),
                },
            },
            (Step::Grant(charter, revision, Some(asked)), Reply::Done) => {
                Step::Register(charter, revision, asked)
            }
            (Step::Register(charter, _, (id, asked_at)), Reply::Done) => {
                return Outcome::Enrolled(id, Lease::new(id, asked_at), charter);
            }
            (Step::Register(.., (id, _)), _) => Step::Revoke(id),
            _ => Step::Read,
        };
        Outcome::Pending
    }
}
