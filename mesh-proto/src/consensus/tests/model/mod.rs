//! Searches of every order of events, within small bounds, among peers that run the real [`Consensus`].
//!
//! Each checks G4 and that no term has two hosts, unless one of two went on without the first. Sessions wait on a split, so there is one branch.
//!
//! | file | holds |
//! | --- | --- |
//! | `bounds` | what a search may do |
//! | `node`, `packet` | one peer, and what it sends |
//! | `states` | when two states of a peer are the same |
//! | `world` | all peers, and what each action does |
//! | `search` | which actions are tried, and the properties |
//! | `large` | the searches that are run only with `--ignored` |
//!
//! [`Consensus`]: crate::consensus::Consensus

mod bounds;
mod large;
mod node;
mod packet;
mod search;
mod states;
mod world;

use bounds::Sight::*;
use bounds::{ANY, Bounds, Budget, Flaw, NONE};
use search::{NOTHING_LOST, first_fault};
use world::Action::*;

use crate::wire::Level;

fn holds(bounds: Bounds) {
    assert_eq!(first_fault(bounds), None);
}

fn breaks(bounds: Bounds, flaw: Flaw) {
    let fault = first_fault(Bounds { flaw: Some(flaw), ..bounds });
    assert_eq!(fault.map(|(property, _)| property), Some(NOTHING_LOST));
}

/// Of five, peer 1 has claimed with 2 and 3. Peer 2 has promised and rebooted, and is now peer 5.
fn stale_promise() -> Bounds {
    let opening = &[Claim(1, 0b1100), Exchange(1, 2), Reboot(2)];
    let budget = Budget { admissions: 1, writes: 1, ..NONE };
    Bounds { opening, last_active_term: 1, ..Bounds::of(5, budget, &[SeatHadNoVote]) }
}

/// Of five, the host has committed the removal of peer 3, and only it knows that. It may remove 4, and 2 may claim.
fn second_removal() -> Bounds {
    let (opening, budget) =
        (&[Remove(0, 3), Exchange(0, 1), Exchange(0, 2)], Budget { removals: 1, claims: 1, ..NONE });
    Bounds {
        opening,
        claimants: &[2],
        victims: &[4],
        last_active_term: 1,
        ..Bounds::of(5, budget, &[RestDecided])
    }
}

fn pair_with_a_joiner() -> Bounds {
    let budget = Budget { admissions: 1, writes: 1, goodbyes: 1, claims: 1, ..NONE };
    Bounds { joiners: 1, ..Bounds::of(2, budget, &[DecidedAlone, NotExcused]) }
}

#[test]
fn three_hand_over_packet_by_packet() {
    holds(Bounds::of(3, Budget { handovers: 1, writes: 1, losses: ANY, ..NONE }, &[SuccessorCommitted]));
}

#[test]
fn three_elect_packet_by_packet() {
    holds(Bounds::of(3, Budget { claims: 1, writes: 1, losses: ANY, ..NONE }, &[SuccessorCommitted]));
}

#[test]
fn three_elect_under_the_rule_of_level_one() {
    let budget = Budget { claims: 1, writes: 1, suspicions: 1, ..NONE };
    holds(Bounds { level: Level::ONE, ..Bounds::of(3, budget, &[SuccessorCommitted]) });
}

#[test]
fn one_of_three_reboots() {
    let budget = Budget { claims: 1, writes: 1, reboots: 1, admissions: 1, ..NONE };
    holds(Bounds::of(3, budget, &[SeatHadNoVote, SuccessorCommitted]));
}

#[test]
fn one_of_three_is_dropped_and_rejoins() {
    let budget = Budget { claims: 1, writes: 1, removals: 1, admissions: 1, ..NONE };
    holds(Bounds { victims: &[2], ..Bounds::of(3, budget, &[Rejoined, SuccessorCommitted]) });
}

#[test]
fn three_have_a_log_of_two_entries() {
    let sights = &[FullLogCommitted, CaughtUp];
    holds(Bounds {
        log_bytes: 32,
        claimants: &[1],
        ..Bounds::of(3, Budget { claims: 1, writes: 3, ..NONE }, sights)
    });
}

#[test]
fn a_member_is_seated_anew_after_it_has_taken_a_write() {
    let (opening, budget) =
        (&[Admit(0, 2), Write(0)], Budget { claims: 1, suspicions: 1, losses: ANY, ..NONE });
    holds(Bounds { opening, claimants: &[2], last_active_term: 1, ..Bounds::of(3, budget, &[Rejoined]) });
}

/// Figure 8 of the Raft paper.
#[test]
fn a_host_returns_to_an_entry_of_its_earlier_term() {
    let opening = &[Write(0), Claim(1, 0b100), Exchange(1, 2), Exchange(1, 2)];
    let budget = Budget { claims: 2, losses: 1, ..NONE };
    holds(Bounds { opening, last_active_term: 3, ..Bounds::of(3, budget, &[SuccessorCommitted]) });
}

#[test]
fn a_host_returns_to_a_full_log() {
    let opening = &[Write(0), Write(0), Claim(1, 0b100), Exchange(1, 2), Exchange(1, 2)];
    let bounds = Bounds::of(3, Budget { claims: 2, ..NONE }, &[FullLogCommitted]);
    holds(Bounds { opening, log_bytes: 32, last_active_term: 3, ..bounds });
}

#[test]
fn one_of_two_leaves_while_a_third_joins() {
    holds(pair_with_a_joiner());
}

#[test]
fn two_reboot_and_hand_over() {
    let budget = Budget { handovers: 1, claims: 1, writes: 1, reboots: 2, admissions: 2, ..NONE };
    holds(Bounds::of(2, budget, &[DecidedAlone, SuccessorCommitted]));
}

/// Peer 0 has committed the removal of 2, whose promise then elects 1. Peer 0 never hears of that term, so the next
/// occupant of seat 1 may win it again.
#[test]
fn a_term_that_a_removed_member_voted_for_is_used_again() {
    let opening = &[Remove(0, 2), Exchange(0, 2), Claim(1, 0b100), Exchange(1, 2), Exchange(1, 2)];
    let budget = Budget { claims: 1, writes: 1, reboots: 2, admissions: 1, ..NONE };
    holds(Bounds { opening, victims: &[0, 1], ..Bounds::of(3, budget, &[DecidedAlone, TermUsedAgain]) });
}

#[test]
fn a_promise_outlives_its_seating() {
    holds(stale_promise());
}

#[test]
fn five_shrink_to_three() {
    holds(second_removal());
}

#[test]
fn g4_breaks_if_a_replaced_seat_votes_as_in_release_0_1() {
    breaks(stale_promise(), Flaw::ReplacedSeatVotes);
}

#[test]
fn g4_breaks_if_a_removal_does_not_wait() {
    breaks(second_removal(), Flaw::RemovesAtOnce);
}

#[test]
fn g4_breaks_if_a_candidate_keeps_an_old_roster() {
    breaks(second_removal(), Flaw::ClaimsUnderOldRoster);
}

#[test]
fn g4_breaks_if_one_of_two_forgets_that_a_third_may_have_joined() {
    breaks(pair_with_a_joiner(), Flaw::ExcusesAfterAdmission);
}
