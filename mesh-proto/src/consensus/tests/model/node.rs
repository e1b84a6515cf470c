//! One peer of the model: the real [`Consensus`], called in the order of `session/update.rs`.
//!
//! Peer `n` is on link `n` of every other. The clock stands still, except for [`Input::Timeout`].

use std::vec::Vec;

use super::bounds::{Bounds, Flaw, Sight};
use super::packet::{Sent, context};
use crate::base::{Arena, Instant, Limits, Random, Seed, SessionTime, Slot, SlotSet};
use crate::consensus::log::Log;
use crate::consensus::quorum::PendingChange;
use crate::consensus::tests::cluster::{Steps, admission, id};
use crate::consensus::{Consensus, Intent, Outlook, Relation, Role, SnapshotChunk, VoterState};
use crate::ledger::{Admission, Entry, Index, LeaveReason, OnSplit, Op, Rules, SessionConfig, Term, Touched};
use crate::link::LinkId;
use crate::liveness::Timing;
use crate::trace::Step;
use crate::wire::{Kind, Level, decode};

pub const PEERS: usize = 7;
pub const NOW: Instant = Instant::from_millis(1_000_000);
pub const LATER: Instant = Instant::from_millis(2_000_000);
const TIME: SessionTime = SessionTime::ZERO;
const LIMITS: Limits =
    Limits { members: 5, joiners: 3, entities: 0, keys: 0, groups: 0, profile_bytes: 0, ..Limits::SMALL };

/// What may happen to a peer, beside the arrival of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// These peers, as bits, are no longer responsive.
    Suspect(u8),
    /// The connection to this peer closes, and another opens.
    Reconnect(u8),
    /// It learns that this peer has said goodbye, or that its device has rebooted.
    Gone(u8),
    /// Its turn to stand comes.
    Timeout,
    Write,
    Remove(u8),
    Admit {
        peer: u8,
        attempt: u32,
        slot: Slot,
    },
    HandOver(u8),
}

/// What one step showed.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// The index and the hash of each entry that was applied, and the term that the peer was in.
    pub applied: Vec<(u64, u64, Term)>,
    pub won: Option<Term>,
    pub sights: u16,
}

#[derive(Clone)]
pub struct Node {
    pub consensus: Consensus<'static>,
    pub number: u8,
    /// The peers that are responsive to it, as bits.
    pub hears: u8,
    /// The seatings that it knows to be gone.
    pub gone: Vec<Index>,
    pub attempt: u32,
    /// How often a seating of its own has begun or ended.
    pub seatings: u8,
}

pub fn link(peer: u8) -> LinkId {
    LinkId(peer.into())
}

impl Effects {
    fn saw(&mut self, sight: Sight, seen: bool) {
        self.sights |= u16::from(seen) << sight as u16;
    }
}

impl Node {
    /// Peer 0 founds the session, and any other is a joiner.
    pub fn new(number: u8, bounds: &Bounds) -> Node {
        let mut consensus = Consensus::new(&mut Arena::Heap, &LIMITS, id(number.into()));
        consensus.log = Log::new(&mut Arena::Heap, bounds.log_bytes);
        for other in (0..PEERS as u8).filter(|&other| other != number) {
            consensus.bind(link(other), Some(id(other.into())));
        }
        let mut node = Node { consensus, number, hears: 0, gone: Vec::new(), attempt: 1, seatings: 0 };
        if number == 0 {
            let rules = Rules { on_split: OnSplit::Wait, ..Rules::DEFAULT };
            let config = SessionConfig { rules, limits: LIMITS.shared(), ..SessionConfig::default() };
            node.consensus.found(config, admission(0));
            node.attempt += 1;
        }
        node.settle(NOW, bounds);
        node
    }

    pub fn slot_of(&self, peer: u8) -> Option<Slot> {
        self.consensus.ledger.roster.slot(id(peer.into()))
    }

    /// Returns `None` if the peer would refuse.
    pub fn take(&mut self, input: Input, bounds: &Bounds) -> Option<Effects> {
        let end = self.consensus.log.end();
        match input {
            Input::Suspect(peers) => self.hears &= !peers,
            Input::Reconnect(peer) => {
                self.consensus.on_connection(link(peer));
                self.hears &= !(1 << peer);
            }
            Input::Gone(peer) => {
                let seating = self.consensus.ledger.roster.seat_of(id(peer.into()))?.admitted;
                let at = self.gone.binary_search(&seating).err()?;
                self.gone.insert(at, seating);
                self.hears &= !(1 << peer);
            }
            Input::Timeout => return Some(self.settle(LATER, bounds)),
            Input::Write => _ = self.consensus.propose(&Op::Close(false)).ok()?,
            Input::Remove(peer) => {
                let (slot, reason, it) = (self.slot_of(peer)?, LeaveReason::Dropped, &mut self.consensus);
                it.may_change_roster().then_some(())?;
                if bounds.flaw == Some(Flaw::RemovesAtOnce) {
                    it.leader.change_roster(&mut it.log, &Entry::Remove { slot, reason, at: TIME });
                } else {
                    it.remove(slot, reason, TIME);
                }
                (it.log.end() > end).then_some(())?;
            }
            Input::Admit { peer, attempt, slot } => {
                let it = &mut self.consensus;
                let may = it.host_status().is_established && it.may_change_roster();
                it.admitter(may).1(&Admission { slot, attempt, ..admission(peer.into()) }).then_some(())?;
            }
            Input::HandOver(peer) => {
                let slot = self.slot_of(peer).filter(|&slot| self.consensus.present().has(slot))?;
                self.consensus.hand_over(slot);
            }
        }
        Some(self.settle(NOW, bounds))
    }

    /// Takes a packet as `session/dispatch.rs` does. One that is late does not make its sender responsive.
    pub fn receive(&mut self, sent: &Sent, number: u64, is_late: bool, bounds: &Bounds) -> Effects {
        self.hears |= u8::from(!is_late) << sent.from;
        let (it, attempt) = (&mut self.consensus, self.attempt);
        context(NOW, sent.from, bounds.level, |cx| {
            for (kind, body) in &sent.frames {
                match *kind {
                    Kind::VOTER_STATE => {
                        let mut state: Option<VoterState> = decode(body).unwrap();
                        if let Some(VoterState { role: Role::Promised(_, committed), .. }) = &mut state
                            && bounds.flaw == Some(Flaw::ClaimsUnderOldRoster)
                        {
                            *committed = Index::ZERO;
                        }
                        it.on_voter_state(cx.link, number, state);
                    }
                    Kind::PROGRESS => it.on_progress(cx, number, body).unwrap(),
                    Kind::APPEND => it.on_append(cx, !it.is_seated(), body).unwrap(),
                    Kind::PROPOSE => it.on_proposals(cx.link, TIME, body).unwrap(),
                    Kind::FETCH => it.on_fetch(cx, body).unwrap(),
                    _ => {
                        let (chunk, blocks) = SnapshotChunk::parse(*kind, body).unwrap();
                        if it.is_seated() || chunk.attempt == Some(attempt) {
                            it.on_chunk(cx, !it.is_seated(), &chunk, blocks).unwrap();
                        }
                    }
                }
            }
            let seated_on = it.ledger.roster.attempt_of(cx.peer);
            if it.is_seated() && sent.request.is_some() && sent.request == seated_on {
                it.offer_snapshot(cx.link);
            }
        });
        if sent.removal.is_some_and(|admitted| it.is_own_seating(it.branch(), admitted)) {
            it.unseat(LeaveReason::Dropped);
        }
        self.settle(NOW, bounds)
    }

    fn settle(&mut self, now: Instant, bounds: &Bounds) -> Effects {
        let (mut effects, mut steps) = (Effects::default(), Steps::default());
        while self.update(now, bounds, &mut steps, &mut effects) {}
        for step in steps.0 {
            effects.saw(Sight::CaughtUp, step == Step::CaughtUp);
            if let Step::Applied { index, entry, .. } = step {
                effects.applied.push((index, entry, self.consensus.election.term));
            }
        }
        effects
    }

    /// One pass of a session's update; true if another is due at once.
    fn update(&mut self, now: Instant, bounds: &Bounds, steps: &mut Steps, effects: &mut Effects) -> bool {
        let it = &mut self.consensus;
        if it.take_snapshot((!it.is_seated()).then_some(self.attempt), steps).is_some() {
            effects.saw(Sight::Rejoined, it.is_member());
            it.join_from_snapshot();
            it.notify(Touched::Roster, steps);
            self.attempt += 1;
            self.gone.clear();
        }
        _ = it.apply_committed(steps);
        self.count(bounds, effects);
        let (it, mut again) = (&mut self.consensus, false);
        if it.is_member() {
            let (timing, was_host) = (&Timing::DEFAULT.timeouts().unwrap(), it.is_host());
            let (given_up, away) = (SlotSet::EMPTY, (SlotSet::EMPTY, Instant::NEVER));
            let outlook = Outlook {
                now,
                time: TIME,
                timing,
                willing: true,
                banned: SlotSet::EMPTY,
                merging: false,
                given_up,
                away,
            };
            it.elect(&outlook, &mut Random::new(Seed::from_bytes([0; 32])), steps).unwrap();
            effects.won = effects.won.or((it.is_host() && !was_host).then_some(it.election.term));
        }
        if it.is_host() {
            it.append_own(TIME);
            again = commit(it, steps, effects);
        }
        let hears = self.hears;
        it.update_snapshots(NOW, None, |peer| hears >> peer.to_bytes()[0] & 1 != 0);
        let seating = it.own_state().map(|state| state.admitted);
        it.announce((Intent::Stay, 0), None, Instant::ZERO);
        self.seatings += u8::from(seating != it.own_state().map(|state| state.admitted));
        again
    }

    /// Counts as `Members::count` does.
    fn count(&mut self, bounds: &Bounds, effects: &mut Effects) {
        let it = &mut self.consensus;
        let me = SlotSet::only(it.slot());
        let (mut present, mut responsive, mut gone) = (me, me, SlotSet::EMPTY);
        for other in (0..PEERS as u8).filter(|&other| other != self.number) {
            let hears = self.hears >> other & 1 != 0;
            it.classify(link(other), hears, bounds.level);
            let peer = it.peer(link(other));
            if let Some(slot) = peer.slot.filter(|_| it.is_seated()) {
                present.set(slot, hears && peer.relation == Relation::Member);
                responsive.set(slot, hears);
                gone.set(slot, self.gone.contains(&it.ledger.roster.seat(slot).unwrap().admitted));
            }
        }
        if !it.is_member() {
            return;
        }
        let (seats, voters) = ([present, responsive, gone], it.ledger.roster.voters());
        it.count(seats);
        let pending = it.unapplied().find_map(|(_, entry)| PendingChange::of(&entry, voters, true));
        if let (Some(Flaw::ReplacedSeatVotes), Some(PendingChange::Replace(_)))
        | (Some(Flaw::ExcusesAfterAdmission), Some(PendingChange::Add { .. })) = (bounds.flaw, pending)
        {
            let harmless = PendingChange::Add { inherited: false };
            it.quorum.count(&it.ledger.roster, seats, harmless, bounds.level < Level::TWO);
        }
        let is_refused = it.is_seated() && !it.quorum.is_met_by(&it.ledger.roster, present);
        effects.saw(Sight::SeatHadNoVote, is_refused && present.is_majority_of(voters));
        effects.saw(Sight::NotExcused, is_refused && voters.len() == 2 && !gone.is_empty());
    }
}

/// Commits as host, and notes under which rule.
fn commit(it: &mut Consensus<'_>, steps: &mut Steps, effects: &mut Effects) -> bool {
    it.leader.append_first(&mut it.log, it.own.slot);
    let (voters, epoch, next) = (it.ledger.roster.voters(), it.epoch(), it.log.committed.next());
    let holders = it.seats_where(&|peer| peer.sender.progress(epoch).is_some_and(|it| it.matched >= next));
    let (is_full, is_minority) = (!it.leader.has_first_entry(), !holders.is_majority_of(voters));
    let committed = it.commit(steps) != Ok(false);
    effects.saw(Sight::RestDecided, committed && is_minority && voters.len() > 2);
    effects.saw(Sight::DecidedAlone, committed && is_minority && voters.len() == 2);
    effects.saw(Sight::FullLogCommitted, committed && is_full);
    effects.saw(Sight::SuccessorCommitted, committed && epoch.term.number > 1);
    committed
}
