//! Seeded fault runs. `mesh sim --seeds N` runs as many more as there is time for.

use mesh_sim::{RarePaths, Scenario};
use mesh_tests::holds;

#[test]
fn three_hundred_seeds_break_no_guarantee_and_take_every_rare_path() {
    let mut rare_paths = RarePaths::default();
    for seed in 0..300 {
        let report = Scenario::from_seed(seed).run();
        assert_eq!(report.violations, [], "seed {seed}");
        rare_paths += report.rare_paths;
    }
    for (path, count) in rare_paths.named() {
        assert!(count > 0, "no seed took the path `{path}`");
    }
}

#[test]
fn a_seed_runs_the_same_every_time() {
    assert_eq!(Scenario::from_seed(3).run(), Scenario::from_seed(3).run());
}

#[test]
fn an_accept_that_only_an_outsider_delivered_is_no_round_trip() {
    holds(
        "seed 12999
        nodes 3
        weather delay 1ms loss 0.4 burst 3 duplication 0.05
        after 989ms harass
        after 493ms harass",
    );
}

#[test]
fn a_member_that_moved_is_found_although_its_only_relay_is_a_stranger() {
    holds(
        "seed 11113
        nodes 3
        pacing token
        after 2s     kick 1
        after 1003ms join
        after 300ms  change-address 1
        after 100ms  isolate token-holder
        after 0s     join
        after 134ms  reboot host
        after 100ms  join",
    );
}

#[test]
fn a_late_unsealed_packet_is_not_taken_by_a_new_link_with_the_same_label() {
    holds(
        "seed 17405
        nodes 3
        security trust-transport
        weather delay 5ms reordering 0.02
        after 10ms  join
        after 500ms join
        after 0s    join
        after 1s    reboot 5",
    );
}

#[test]
fn a_branch_that_finds_room_late_gets_its_time_to_rest() {
    holds(
        "seed 20829
        nodes 16
        start gather
        drop-after 2s
        weather delay 25ms
        after 3841ms reboot 0
        after 6687ms stall-reader 10 0s
        after 400ms  reboot 10",
    );
}

#[test]
fn a_joiner_that_hears_nobody_does_not_blame_a_former_host() {
    holds(
        "seed 21144
        nodes 5
        start participate
        pacing token
        weather delay 50ms loss 0.02 reordering 0.2
        after 10222ms join
        after 323ms  join
        after 977ms  away 1 600ms
        after 776ms  reboot 11
        after 100ms  join
        after 438ms  change-address 9
        after 489ms  isolate 6
        after 500ms  join
        after 1039ms weather delay 50ms jitter 40ms",
    );
}

#[test]
fn a_joiner_that_may_have_been_admitted_does_not_blame_a_host_that_it_has_lost() {
    holds(
        "seed 73549
        nodes 8
        start participate
        weather delay 25ms jitter 2ms loss 0.4 reordering 0.02
        after 1461ms stall 2 178ms
        after 932ms  partition 1 2 5
        after 59ms   partition 3 6
        after 1132ms cut-one-way 0 7
        after 3874ms crash host",
    );
}

#[test]
fn two_that_each_answer_the_others_abandoned_dial_soon_dial_again() {
    holds(
        "seed 97196
        nodes 3
        on-split wait
        drop-after 3s
        weather delay 50ms loss 0.2
        after 5144ms partition 0
        after 1354ms cut-one-way token-holder 1
        after 1070ms stall-reader host 0s",
    );
}

#[test]
fn a_leaver_that_comes_back_unmissed_tells_one_that_it_never_reached() {
    holds(
        "seed 2268
        pacing token
        datagram-bytes 512
        weather delay 25ms loss 0.4 burst 3 reordering 0.02
        after 2s    leave 1
        after 0s    partition 1
        after 500ms join",
    );
}

#[test]
fn a_claimant_that_inherits_its_own_removal_lets_another_confirm_it() {
    holds(
        "seed 19123
        nodes 5
        pacing token
        join-over-relay yes
        device-ids yes
        datagram-bytes 250
        drop-after 2s
        weather delay 5ms jitter 2ms loss 0.02 burst 8 reordering 0.2
        after 960ms  weather delay 50ms jitter 40ms duplication 0.05
        after 641ms  weather delay 25ms jitter 2ms loss 0.02 duplication 0.05 reordering 0.2
        after 393ms  partition 0 2 3
        after 2024ms reboot 3
        after 215ms  stall token-holder 1141ms
        after 1s     leave 4
        after 100ms  isolate 3",
    );
}

#[test]
fn a_joiner_that_may_have_been_admitted_is_not_told_that_it_was_refused() {
    holds(
        "seed 96341
        nodes 15
        on-split wait
        datagram-bytes 250
        drop-after 3s
        weather delay 50ms jitter 10ms loss 0.2 reordering 0.02
        after 4943ms partition 0 8
        after 50ms   heal
        after 600ms  reboot host
        after 1166ms reboot 8
        after 418ms  partition 0 5 10
        after 4s     heal",
    );
}
