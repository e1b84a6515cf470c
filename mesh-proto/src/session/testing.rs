//! For simulators, fuzzers and model checkers; none of it belongs in a shipped game. Only `fork` is
//! public API. The rest is hidden: it serves `mesh-sim`, and changes with the core.

use core::ops::Deref;

use super::Session;
use crate::base::{Address, PeerId, fingerprint};
use crate::consensus::Role;
use crate::engine::Engine;
use crate::ledger::{Index, Ledger};
pub use crate::trace::Step;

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
    /// The seats that entries which it holds, and has not applied, would fill.
    pub seating: u64,
    /// The seats whose present occupants those entries would remove or replace.
    pub unseating: u64,
    /// The seats that are kept for members of another branch, and have no vote.
    pub held: u64,
    /// Whether any member runs release 0.1, or has yet to be linked to it and so may.
    pub is_mixed: bool,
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
    /// Whether any joiner has a place in admissions.
    pub applicants: bool,
}

impl Session<'_> {
    /// An exact copy. Driving both repeats nonces, which is why `Session` is not `Clone`.
    pub fn fork(&self) -> Self {
        Session { engine: self.engine.clone() }
    }
}

#[doc(hidden)]
impl Session<'_> {
    /// What is in use, for a test that looks for leaks.
    pub fn holdings(&self) -> Holdings {
        let Engine { state, router, .. } = &self.engine;
        Holdings {
            links: router.ids().filter(|&link| !router.link(link).is_idle(self.engine.now())).count(),
            calls: router.calls.iter().count(),
            blocks: router.channels.blocks_in_use(),
            unread: router
                .ids()
                .filter(|&link| router.link(link).is_open() && router.channels.is_readable(link))
                .count(),
            writes: state.consensus.unresolved() + usize::from(state.consensus.unread().is_some()),
            entities: state
                .entities
                .tracks()
                .iter()
                .filter(|it| it.id.is_some() || it.reported.is_some())
                .count(),
            applicants: !state.membership.admissions.is_empty(),
        }
    }

    /// Hands over the steps since the last call. The first call starts their collection.
    pub fn drain_steps(&mut self) -> impl Iterator<Item = Step> {
        self.engine.state.trace.drain()
    }

    /// A member's hidden state.
    pub fn inside(&self) -> Option<Inside> {
        let (state, consensus) = (&self.engine.state, &self.engine.state.consensus);
        let (election, admitted, [end, applied]) = consensus.inspect();
        let [seating, unseating] = consensus.changing_seats().map(|seats| seats.0);
        consensus.is_member().then(|| Inside {
            branch: u32::from_le_bytes(election.branch.0),
            parent: election.parent.map(|parent| u32::from_le_bytes(parent.0)),
            admitted: admitted.0,
            out: !consensus.is_seated(),
            term: (election.term.number, election.term.slot.0),
            part: match election.role {
                Role::Follower => Part::Following,
                Role::Hostless => Part::Lost,
                Role::Promised(..) => Part::Promised,
                Role::Candidate => Part::Claiming,
                Role::Host(_) => Part::Hosting,
                Role::HandingOver(_) => Part::Yielding,
            },
            applied: applied.index.0,
            logged: end.index.0,
            responsive: consensus.responsive().0,
            present: consensus.present().0,
            unresolved: state.consensus.unresolved(),
            seatings: state.membership.joiner.attempt - 1,
            leaving: state.membership.absence.is_leaving(),
            merging: state.membership.joiner.is_active(),
            has_applicants: !state.membership.admissions.is_empty(),
            seating,
            unseating,
            held: consensus.ledger().roster.held.0,
            is_mixed: consensus.is_mixed(),
        })
    }

    /// Whether it is part of the way through fetching a snapshot.
    pub fn is_fetching(&self) -> bool {
        self.engine.state.consensus.snapshot_source().is_some()
    }

    /// A hash of the whole agreed state. Members of one branch that have applied as many entries
    /// must give the same.
    pub fn ledger_hash(&self) -> u64 {
        let (ledger, (.., [_, applied])) =
            (self.engine.state.consensus.ledger(), self.engine.state.consensus.inspect());
        let mut bytes = alloc::vec![0; Ledger::snapshot_bytes(&ledger.capacity)];
        let len = ledger.save(applied.term, Index::ZERO, &mut bytes).unwrap_or(0);
        u64::from_le_bytes(fingerprint(&bytes[..len]))
    }

    /// The peers to which a link is open.
    pub fn linked(&self) -> impl Iterator<Item = PeerId> {
        self.engine
            .router
            .ids()
            .map(|link| self.engine.router.link(link))
            .filter(|link| link.is_open())
            .filter_map(|link| link.peer)
    }

    /// Seals any `frames` as the next packet to `peer`, as a hostile member would.
    pub fn forge(
        &mut self,
        peer: PeerId,
        frames: &[u8],
    ) -> Option<(Address, impl Deref<Target = [u8]> + use<>)> {
        self.engine.router.forge(self.engine.now(), peer, frames)
    }
}
