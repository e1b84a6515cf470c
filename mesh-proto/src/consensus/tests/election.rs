//! Elections among members that only tell one another their voter states.

use std::collections::BTreeMap;
use std::vec;
use std::vec::Vec;

use proptest::prelude::*;

use crate::base::tests::{Path, Weather, any_weather, seeded, ticks};
use crate::base::{Arena, Instant, Limits, PeerId, Slot, SlotSet, Span};
use crate::consensus::election::*;
use crate::consensus::log::{Epoch, LogPosition};
use crate::consensus::voter::*;
use crate::ledger::{Admission, BranchId, Entry, HostPreference, Index, Ledger, Term};

const SUSPECT_AFTER: Span = Span::millis(500);
const CALM: Weather = Weather { seed: 0, loss: 0, duplication: 0, jitter: 0 };
const FIRST: Term = Term { number: 1, slot: Slot(0) };

fn id(at: usize) -> PeerId {
    PeerId::from_bytes([at as u8; 8])
}

fn position(index: u64) -> LogPosition {
    LogPosition { term: FIRST, index: Index(index) }
}

struct Member {
    election: Election,
    position: LogPosition,
    committed: Index,
    intent: Intent,
    away_secs: u16,
    /// The latest voter state of each other member, with when it was sent.
    told: Vec<(Instant, VoterState)>,
}

impl Member {
    fn voter_state(&self, at: usize) -> VoterState {
        let Member { election: Election { branch, term, role, .. }, intent, away_secs, .. } = *self;
        let slot = Slot(at as u8);
        VoterState {
            branch,
            slot,
            admitted: Index(1),
            term,
            role,
            intent,
            away_secs,
            cut_off: None,
            uplink: Default::default(),
        }
    }
}

/// Members in host order, of which the first is host.
struct Assembly {
    ledger: Ledger<'static>,
    members: Vec<Member>,
    hears: Vec<Vec<bool>>,
    /// Members that count no majority, whomever they hear.
    doubters: Vec<usize>,
    may_fork: bool,
    has_level_one: bool,
    /// Senders and receivers between which voter states are lost, though both stay responsive.
    stale: Vec<(usize, usize)>,
    path: Path<(usize, Instant, VoterState)>,
    millis: u64,
    /// Who took office in each term, after how many milliseconds, and how.
    won: BTreeMap<Term, (usize, u64, ElectionOutcome)>,
}

impl Assembly {
    fn new(count: usize, weather: Weather) -> Assembly {
        let mut ledger = Ledger::new(&mut Arena::Heap, &Limits::SMALL);
        let mut members = Vec::new();
        for at in 0..count {
            let (slot, preference) = (Slot(at as u8), HostPreference::Normal);
            let (address, device, profile, welcome) = (None, None, &[], &[]);
            let seat =
                Admission { slot, id: id(at), attempt: 1, address, device, preference, profile, welcome };
            ledger.apply(Index(at as u64 + 1), &Entry::Admit(seat));
            let mut election = Election::starting_from(Epoch { branch: BranchId([1; 4]), term: FIRST });
            election.role = if at == 0 { Role::Host(None) } else { Role::Follower };
            let (position, committed) = (position(10), Index(10));
            members.push(Member {
                election,
                position,
                committed,
                intent: Intent::Stay,
                away_secs: 0,
                told: vec![],
            });
        }
        members[0].election.become_host(id(0));
        let voter_states: Vec<_> =
            (0..count).map(|at| (Instant::ZERO, members[at].voter_state(at))).collect();
        members.iter_mut().for_each(|member| member.told = voter_states.clone());
        let (hears, path) = (vec![vec![true; count]; count], Path::new(weather));
        Assembly {
            ledger,
            members,
            hears,
            doubters: vec![],
            may_fork: false,
            has_level_one: false,
            stale: vec![],
            path,
            millis: 0,
            won: BTreeMap::new(),
        }
    }

    fn cut(&mut self, a: usize, b: usize) {
        (self.hears[a][b], self.hears[b][a]) = (false, false);
    }

    fn isolate(&mut self, at: usize) {
        (0..self.members.len()).for_each(|other| self.cut(at, other));
    }

    fn run(&mut self, millis: u64) {
        let span = self.millis..self.millis + millis;
        for (millis, now) in span.clone().zip(ticks(span)).step_by(10) {
            self.millis = millis;
            for (to, sent_at, voter_state) in self.path.arrivals(now) {
                let told = &mut self.members[to].told[voter_state.slot.index()];
                *told = if sent_at > told.0 { (sent_at, voter_state) } else { *told };
            }
            (0..self.members.len()).for_each(|at| self.step(now, at));
        }
        self.millis += 10;
    }

    fn step(&mut self, now: Instant, at: usize) {
        let others: Vec<usize> =
            (0..self.members.len()).filter(|&it| it != at && self.hears[at][it]).collect();
        if let Some((source, until)) = self.members[at].election.source {
            let Member { position, committed, .. } = self.members[usize::from(source.to_bytes()[0])];
            self.members[at].position = LogPosition { index: position.index.min(until), ..position };
            self.members[at].committed = self.members[at].committed.max(committed);
        }
        let majority = 2 * (others.len() + 1) > self.members.len() && !self.doubters.contains(&at);
        let is_staying = |&&it: &&usize| !matches!(self.members[at].told[it].1.role, Role::HandingOver(_));
        let may_hurry = majority && 2 * (others.iter().filter(is_staying).count() + 1) > self.members.len();
        let member = &mut self.members[at];
        let situation = ElectionView {
            now,
            me: Slot(at as u8),
            willing: member.intent == Intent::Stay && member.away_secs == 0,
            roster: &self.ledger.roster,
            position: member.position,
            committed: member.committed,
            has_pending_change: false,
            voters: others.iter().map(|&it| Voter { id: id(it), state: &member.told[it].1, seated: true }),
            majority,
            may_hurry: may_hurry && !self.has_level_one,
            may_fork: self.may_fork && !majority,
            suspect_after: SUSPECT_AFTER,
        };
        let before = member.election.term;
        let verdict = member.election.step(&situation);
        let term = member.election.term;
        assert!(term >= before, "member {at} went back a term");
        match verdict {
            ElectionOutcome::Wait(until) => assert!(until > now, "member {at} would spin"),
            ElectionOutcome::Won | ElectionOutcome::Fork => {
                member.election.become_host(id(at));
                assert_eq!(self.won.entry(term).or_insert((at, self.millis, verdict)).0, at, "two hosts");
            }
        }
        let voter_state = member.voter_state(at);
        let reached = others.into_iter().filter(|&to| !self.stale.contains(&(at, to)));
        reached.for_each(|to| self.path.send(now, (to, now, voter_state)));
    }

    fn hosts(&self, among: impl IntoIterator<Item = usize>) -> Vec<Option<PeerId>> {
        among.into_iter().map(|at| self.members[at].election.host).collect()
    }

    /// The only change of host that there has been.
    fn takeover(&self) -> (usize, u64, ElectionOutcome) {
        let later: Vec<_> = self.won.iter().filter(|(term, _)| **term > FIRST).collect();
        assert_eq!(later.len(), 1, "{later:?}");
        *later[0].1
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_longest_serving_survivor_succeeds_with_the_best_log(
        ends in prop::collection::vec(10..14u64, 5..=8),
        also_dead in 0..5usize,
        weather in any_weather(),
    ) {
        let mut assembly = Assembly::new(ends.len(), weather);
        assembly.members.iter_mut().zip(&ends).for_each(|(member, &end)| member.position = position(end));
        assembly.isolate(0);
        assembly.isolate(also_dead);
        let alive: Vec<usize> = (1..ends.len()).filter(|&at| at != also_dead).collect();
        assembly.run(700);

        assert_eq!(assembly.takeover().0, alive[0]);
        assert_eq!(assembly.hosts(alive.clone()), vec![Some(id(alive[0])); alive.len()]);
        assert_eq!(Some(assembly.members[alive[0]].position), alive.iter().map(|&at| position(ends[at])).max());
    }

    #[test]
    fn whoever_hears_whom_no_term_has_two_hosts_and_all_agree_once_all_hear_all(
        count in 2..=5usize,
        spells in prop::collection::vec((prop::collection::vec((0..5usize, 0..5usize), 0..9), 1..90u64), 1..5),
        weather in any_weather(),
    ) {
        let mut assembly = Assembly::new(count, weather);
        for (cuts, beats) in spells {
            cuts.into_iter().for_each(|(a, b)| assembly.cut(a % count, b % count));
            assembly.run(beats * 10);
            assembly.hears = vec![vec![true; count]; count];
        }
        assembly.run(1000);

        let host = (0..count).find(|&at| assembly.members[at].election.is_host());
        assert_eq!(assembly.hosts(0..count), vec![Some(id(host.expect("nobody hosts"))); count]);
    }
}

#[test]
fn nobody_stands_while_one_member_still_hears_the_host() {
    let mut assembly = Assembly::new(5, CALM);
    (1..4).for_each(|at| assembly.cut(0, at));
    assembly.run(3000);

    assert!(assembly.members.iter().all(|member| member.election.term == FIRST));
}

#[test]
fn each_member_in_line_waits_one_suspicion_longer() {
    for (ahead, waits) in [(0, 0..100), (1, 500..600), (2, 1000..1100)] {
        let mut assembly = Assembly::new(7, CALM);
        assembly.isolate(0);
        assembly.doubters = (1..=ahead).collect();
        assembly.run(1200);

        let (winner, after, _) = assembly.takeover();
        assert_eq!(winner, ahead + 1);
        assert!(waits.contains(&after), "{after} ms behind {ahead}");
    }
}

#[test]
fn members_that_are_leaving_or_away_are_passed_over_at_once() {
    let mut assembly = Assembly::new(5, CALM);
    (assembly.members[1].intent, assembly.members[2].away_secs) = (Intent::LeaveSoon, 5);
    assembly.run(50);
    assembly.isolate(0);
    assembly.run(200);

    assert_eq!(assembly.takeover().0, 3);
}

#[test]
fn a_host_hands_over_to_whom_it_chooses() {
    let mut assembly = Assembly::new(4, CALM);
    assembly.members[0].election.hand_over(Slot(3));
    assembly.run(40);
    assert_eq!(assembly.takeover().0, 3);

    assembly.run(1000);
    assert_eq!(assembly.hosts(0..4), [Some(id(3)); 4]);
}

#[test]
fn a_handover_saves_a_hop_unless_a_member_of_level_one_is_seated() {
    let [quick, slow] = [false, true].map(|has_level_one| {
        let mut assembly = Assembly { has_level_one, ..Assembly::new(4, CALM) };
        assembly.members[0].election.hand_over(Slot(3));
        assembly.run(100);
        assembly.takeover().1
    });

    assert!(quick < slow, "{quick} and {slow} ms");
}

#[test]
fn a_promise_that_overtakes_a_handover_does_not_undo_it() {
    let mut assembly = Assembly::new(4, CALM);
    assembly.members[0].election.hand_over(Slot(3));
    assembly.stale.push((0, 3));
    assembly.run(200);
    assert_eq!(assembly.members[1].election.term, Term { number: 2, slot: Slot(3) });

    assembly.stale.clear();
    assembly.run(100);

    assert_eq!(assembly.takeover().0, 3);
}

#[test]
fn others_take_over_from_a_successor_that_never_hears_of_the_handover() {
    let mut assembly = Assembly::new(5, CALM);
    assembly.members[0].election.hand_over(Slot(3));
    assembly.stale.push((0, 3));
    assembly.run(200);

    assembly.isolate(0);
    assembly.run(200);

    assert_eq!(assembly.takeover().0, 1);
}

#[test]
fn a_successor_with_no_majority_keeps_nobody_waiting_for_it() {
    let mut assembly = Assembly::new(4, CALM);
    assembly.doubters.push(3);
    assembly.members[0].election.hand_over(Slot(3));
    assembly.run(2000);

    assert_ne!(assembly.takeover().0, 3);
}

#[test]
fn a_successor_that_only_the_old_host_reaches_keeps_nobody_waiting_for_it() {
    let mut assembly = Assembly::new(5, CALM);
    assembly.members[0].election.hand_over(Slot(4));
    assembly.doubters.push(4);
    (1..4).for_each(|other| assembly.stale.push((other, 4)));
    assembly.run(100);

    (1..4).for_each(|other| assembly.cut(other, 4));
    assembly.run(2000);

    assert_ne!(assembly.takeover().0, 4);
}

#[test]
fn a_successor_that_needs_the_old_hosts_vote_waits_for_its_promise() {
    let mut assembly = Assembly::new(2, CALM);
    assembly.members[0].election.hand_over(Slot(1));
    assembly.stale.push((1, 0));
    assembly.run(200);
    assert_eq!(assembly.members[1].election.role, Role::Candidate);

    assembly.stale.clear();
    assembly.run(100);

    assert_eq!(assembly.takeover().0, 1);
}

#[test]
fn a_host_that_stands_down_goes_to_the_back_of_the_line() {
    let mut assembly = Assembly::new(3, CALM);
    assembly.members[0].election.step_down();
    assembly.run(200);

    assert_eq!(assembly.takeover().0, 1);
}

#[test]
fn a_minority_waits_until_it_may_fork_and_then_keeps_all_that_is_confirmed() {
    let mut assembly = Assembly::new(5, CALM);
    [0, 3, 4].into_iter().for_each(|at| assembly.isolate(at));
    assembly.members[1].position = LogPosition { term: Term { number: 1, slot: Slot(4) }, index: Index(11) };
    (assembly.members[2].position, assembly.members[2].committed) = (position(12), Index(12));
    assembly.run(2000);
    assert!(assembly.won.is_empty());

    assembly.may_fork = true;
    assembly.run(200);
    let (winner, _, verdict) = assembly.won[&Term { number: 2, slot: Slot(1) }];
    assert_eq!((winner, verdict, assembly.members[1].committed), (1, ElectionOutcome::Fork, Index(12)));
    assert_eq!(assembly.won[&FIRST].2, ElectionOutcome::Fork, "the old host is alone too");
}

#[test]
fn a_claimant_that_loses_its_majority_withdraws() {
    let mut assembly = Assembly::new(3, CALM);
    assembly.isolate(0);
    assembly.run(20);
    assert!(assembly.members[1].voter_state(1).is_candidate_in(assembly.members[1].election.epoch()));

    assembly.isolate(2);
    assembly.run(100);
    assert_eq!((assembly.members[1].election.role, assembly.won.len()), (Role::Hostless, 0));
    assert!(!assembly.members[1].voter_state(1).is_candidate_in(assembly.members[1].election.epoch()));
}

#[test]
fn a_promise_counts_only_in_the_term_that_it_was_made_for() {
    let mut assembly = Assembly::new(3, CALM);
    let term = Term { number: 3, slot: Slot(1) };
    assembly.isolate(0);
    assembly.members[1].election.enter(term, Role::Candidate);

    for (promised, wins) in [(Term { number: 2, ..term }, 0), (term, 1)] {
        let told = &mut assembly.members[1].told[2].1;
        (told.term, told.role) = (promised, Role::Promised(position(10), Index(10)));
        assembly.step(Instant::ZERO, 1);
        assert_eq!(assembly.won.len(), wins);
    }
}

#[test]
fn a_fork_is_followed_only_by_those_that_it_keeps_and_only_in_its_term() {
    let mut assembly = Assembly::new(3, CALM);
    assembly.run(10);
    let (old, new) = (BranchId([1; 4]), BranchId([2; 4]));
    assembly.members[0].election.fork(new, SlotSet::only(Slot(0)).or(SlotSet::only(Slot(1))));
    let invitation = assembly.members[0].voter_state(0);
    let branch_after = |me: u8, voter_state: VoterState| {
        let mut election = assembly.members[usize::from(me)].election.clone();
        election.follow_fork(Slot(me), &voter_state);
        (election.branch, election.parent)
    };

    assert_eq!(branch_after(1, invitation), (new, Some(old)));
    assert_eq!(branch_after(2, invitation), (old, None));
    assert_eq!(branch_after(1, VoterState { term: Term::default(), ..invitation }), (old, None));
}
