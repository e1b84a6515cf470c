//! What the checks are shown of a member: plain data, so that a test can make up a faulty one.

use std::time::Duration;

use mesh_proto::testing::Inside;
use mesh_proto::{PeerId, Session};

/// A check's result. The error says what was seen.
pub(super) type Verdict = Result<(), String>;

/// A roster: each member with its slot.
pub(super) type Seats = Vec<(PeerId, usize)>;

/// One member at one moment.
#[derive(Clone, Debug)]
pub(super) struct Observation {
    pub id: PeerId,
    pub at: Duration,
    pub inside: Inside,
    /// The voters of the roster that it has applied.
    pub seats: Seats,
}

impl Observation {
    pub fn of(session: &Session<'_>, inside: Inside, at: Duration) -> Observation {
        let seats = session.members().map(|member| (member.id, member.slot.index()));
        let seats = seats.filter(|(_, slot)| inside.held >> slot & 1 == 0).collect();
        Observation { id: session.id(), at, inside, seats }
    }

    /// The members whose slots are set in `mask`.
    pub fn members_in(&self, mask: u64) -> impl Iterator<Item = PeerId> + Clone {
        self.seats.iter().filter(move |&&(_, slot)| mask >> slot & 1 == 1).map(|&(id, _)| id)
    }

    pub fn members(&self) -> impl Iterator<Item = PeerId> + Clone {
        self.members_in(u64::MAX)
    }
}
