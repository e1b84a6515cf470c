//! Searches with wider bounds, of up to about two million states each.

use super::*;

#[test]
#[ignore = "a long search"]
fn a_promise_outlives_its_seating_and_both_hosts_go_on() {
    holds(Bounds { victims: &[2], last_active_term: 2, ..stale_promise() });
}

#[test]
#[ignore = "a long search"]
fn four_shrink_through_two_elections() {
    let budget = Budget { claims: 2, removals: 2, ..NONE };
    holds(Bounds {
        opening: &[Remove(0, 1)],
        claimants: &[2],
        victims: &[0, 3],
        last_active_term: 2,
        ..Bounds::of(4, budget, &[RestDecided])
    });
}

#[test]
#[ignore = "a long search"]
fn four_hand_over_to_one_that_is_being_removed() {
    let budget = Budget { handovers: 1, claims: 1, removals: 1, ..NONE };
    holds(Bounds {
        claimants: &[1, 2],
        victims: &[1],
        last_active_term: 2,
        ..Bounds::of(4, budget, &[RestDecided])
    });
}

#[test]
#[ignore = "a long search"]
fn three_shrink_to_one() {
    let budget = Budget { claims: 1, removals: 2, goodbyes: 1, writes: 1, losses: 1, ..NONE };
    holds(Bounds::of(3, budget, &[DecidedAlone]));
}

#[test]
#[ignore = "a long search"]
fn three_elect_three_times() {
    let budget = Budget { claims: 3, losses: 1, ..NONE };
    holds(Bounds::of(3, budget, &[SuccessorCommitted]));
}

#[test]
#[ignore = "a long search"]
fn three_elect_with_a_stale_packet() {
    let budget = Budget { claims: 1, writes: 1, delays: 1, losses: 1, ..NONE };
    holds(Bounds::of(3, budget, &[SuccessorCommitted]));
}

#[test]
#[ignore = "a long search"]
fn any_of_three_is_dropped_and_rejoins() {
    let budget = Budget { claims: 1, removals: 1, admissions: 1, writes: 1, ..NONE };
    holds(Bounds::of(3, budget, &[Rejoined]));
}

#[test]
#[ignore = "a long search"]
fn three_elect_twice_with_a_log_of_two_entries() {
    let budget = Budget { claims: 2, writes: 2, ..NONE };
    holds(Bounds { log_bytes: 32, ..Bounds::of(3, budget, &[FullLogCommitted]) });
}

#[test]
#[ignore = "a long search"]
fn two_reboot_with_a_stale_packet() {
    let budget = Budget { handovers: 1, claims: 1, reboots: 2, admissions: 2, writes: 1, delays: 1, ..NONE };
    holds(Bounds::of(2, budget, &[DecidedAlone]));
}
