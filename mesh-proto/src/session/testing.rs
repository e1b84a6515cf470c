//! For simulators, fuzzers and model checkers; none of it belongs in a shipped game. Only `fork` is
//! public API. The rest is hidden: it serves `mesh-sim`, and changes with the core.

use alloc::vec::Vec;
use core::ops::Deref;

use super::Session;
use crate::base::{Address, PeerId, fingerprint};
use crate::election::Role;
use crate::ledger::{EntityId, Ledger};
use crate::log::{BranchId, Index};

/// A step that a checker cannot see from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// An entry was applied.
    Applied {
        /// In which branch.
        branch: u32,
        /// At which position.
        index: u64,
        /// A hash of the entry.
        entry: u64,
    },
    /// As host, a joiner's admission was appended to the log.
    Admitting {
        /// The joiner.
        joiner: PeerId,
    },
    /// A member that was behind the kept log caught up by snapshot.
    CaughtUp,
    /// An owner's update was applied.
    Updated {
        /// To which entity.
        entity: EntityId,
        /// The entry that granted it to the owner.
        epoch: u64,
        /// The owner.
        from: PeerId,
    },
}

/// Steps are only kept while someone is collecting them, so that the core allocates nothing otherwise.
#[derive(Clone, Debug, Default)]
pub(super) struct Trace(Option<Vec<Step>>);

impl Trace {
    fn push(&mut self, step: Step) {
        self.0.iter_mut().for_each(|steps| steps.push(step));
    }

    pub fn on_applied(&mut self, branch: BranchId, index: Index, entry: Option<&[u8]>) {
        let entry = u64::from_le_bytes(fingerprint(entry.unwrap_or_default()));
        self.push(Step::Applied { branch: u32::from_le_bytes(branch.0), index: index.0, entry });
    }

    pub fn on_admitting(&mut self, joiner: PeerId) {
        self.push(Step::Admitting { joiner });
    }

    pub fn on_caught_up(&mut self) {
        self.push(Step::CaughtUp);
    }

    pub fn on_update(&mut self, entity: Option<EntityId>, epoch: Index, from: PeerId) {
        entity.into_iter().for_each(|entity| self.push(Step::Updated { entity, epoch: epoch.0, from }));
    }
}

/// A member's part in the election.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// It hears the host.
    Following,
    /// It has said that the host is unresponsive.
    Lost,
    /// It has answered a claim.
    Promised,
    /// It claims the host role.
    Claiming,
    /// It is host.
    Hosting,
    /// It was host, and has handed over.
    Yielding,
}

/// A member's hidden state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inside {
    /// Its branch.
    pub branch: u32,
    /// The branch that that one forked from, if this member saw it.
    pub parent: Option<u32>,
    /// The entry that seated it.
    pub admitted: u64,
    /// Whether it knows that it has lost its seat.
    pub out: bool,
    /// Its term: a number and a slot.
    pub term: (u32, u8),
    /// Its part in that term.
    pub part: Part,
    /// How many entries it has applied.
    pub applied: u64,
    /// How many it has appended or copied.
    pub logged: u64,
    /// The seats of the members that it counts as responsive, one bit each.
    pub responsive: u64,
    /// Those of them that have confirmed their seat, rather than still arriving.
    pub present: u64,
    /// How many of its writes are unresolved.
    pub unresolved: usize,
    /// How often it has been seated.
    pub seatings: u32,
    /// Whether its game has called `leave`.
    pub leaving: bool,
    /// Whether it is joining another branch.
    pub merging: bool,
    /// Joiners that it is dealing with as host.
    pub has_applicants: bool,
}

/// How much of each of a session's bounded resources is in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Holdings {
    /// Links that are open or being dialled.
    pub links: usize,
    /// Addresses being called.
    pub calls: usize,
    /// Blocks of the message pool.
    pub blocks: usize,
    /// Links with unread messages.
    pub unread: usize,
    /// Writes that are unresolved or unread.
    pub writes: usize,
    /// Entities that are tracked, or whose end the game has not read.
    pub entities: usize,
    /// Whether any joiner has a place at the door.
    pub applicants: bool,
}

impl Session<'_> {
    /// An exact copy. Driving both repeats nonces, which is why `Session` is not `Clone`.
    pub fn fork(&self) -> Self {
        Session { time: self.time.clone(), router: self.router.clone(), state: self.state.clone() }
    }
}

#[doc(hidden)]
impl Session<'_> {
    /// What is in use, for a test that looks for leaks.
    pub fn holdings(&self) -> Holdings {
        let (state, router) = (&self.state, &self.router);
        Holdings {
            links: router.ids().filter(|&link| !router.link(link).is_idle(self.time.waking())).count(),
            calls: router.calls.iter().count(),
            blocks: router.channels.blocks_in_use(),
            unread: router
                .ids()
                .filter(|&link| router.link(link).is_open() && router.channels.is_readable(link))
                .count(),
            writes: state.outbox.unresolved() + usize::from(state.outbox.unread().is_some()),
            entities: state.tracks.rows.iter().filter(|it| it.id.is_some() || it.reported.is_some()).count(),
            applicants: !state.door.is_empty(),
        }
    }

    /// Hands over the steps since the last call. The first call starts their collection.
    pub fn drain_steps(&mut self) -> impl Iterator<Item = Step> {
        self.state.trace.0.get_or_insert_default().drain(..)
    }

    /// A member's hidden state.
    pub fn inside(&self) -> Option<Inside> {
        let (state, election) = (&self.state, &self.state.election);
        state.is_member().then(|| Inside {
            branch: u32::from_le_bytes(election.branch.0),
            parent: election.parent.map(|parent| u32::from_le_bytes(parent.0)),
            admitted: state.seating.admitted.0,
            out: state.seating.out,
            term: (election.term.number, election.term.slot.0),
            part: match election.role {
                Role::Following => Part::Following,
                Role::Lost => Part::Lost,
                Role::Promised(..) => Part::Promised,
                Role::Claiming => Part::Claiming,
                Role::Hosting(_) => Part::Hosting,
                Role::Yielding(_) => Part::Yielding,
            },
            applied: state.log.applied.0,
            logged: state.log.end().0,
            responsive: state.seating.responsive.0,
            present: state.seating.present.0,
            unresolved: state.outbox.unresolved(),
            seatings: state.joiner.attempt - 1,
            leaving: state.seating.leaving.is_some(),
            merging: state.joiner.is_active(),
            has_applicants: !state.door.is_empty(),
        })
    }

    /// A hash of the whole agreed state. Members of one branch that have applied as many entries
    /// must give the same.
    pub fn ledger_hash(&self) -> u64 {
        let (state, log) = (&self.state, &self.state.log);
        let mut bytes = alloc::vec![0; Ledger::snapshot_bytes(&state.capacity)];
        let len = state.ledger.save(log.tip_at(log.applied).term, &mut bytes).unwrap_or(0);
        u64::from_le_bytes(fingerprint(&bytes[..len]))
    }

    /// The peers to which a link is open.
    pub fn linked(&self) -> impl Iterator<Item = PeerId> {
        self.router
            .ids()
            .map(|link| self.router.link(link))
            .filter(|link| link.is_open())
            .filter_map(|link| link.peer)
    }

    /// Seals any `frames` as the next packet to `peer`, as a hostile member would.
    pub fn forge(
        &mut self,
        peer: PeerId,
        frames: &[u8],
    ) -> Option<(Address, impl Deref<Target = [u8]> + use<>)> {
        self.router.forge(self.time.waking(), peer, frames)
    }
}
