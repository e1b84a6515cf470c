//! Seeded fault runs with identities and bans.

use mesh_sim::Scenario;
use mesh_tests::holds;

#[test]
fn a_hundred_seeds_break_no_guarantee() {
    for seed in 0..100 {
        assert_eq!(Scenario::with_identities(seed).run().violations, [], "seed {seed}");
    }
}

#[test]
fn a_reluctant_host_does_not_hand_the_role_back_to_a_banned_one() {
    holds(
        "seed 2163
        nodes 3
        start join
        security key
        identities yes
        pacing free
        on-split branch
        join-over-relay no
        device-ids no
        datagram-bytes 250
        drop-after 10s
        weather delay 1ms jitter 40ms loss 0.05 burst 8 duplication 0.3 reordering 0.2

        after 0s     act 0 255
        after 270ms  leave host
        after 528ms  ban 1",
    );
}

#[test]
fn a_member_whose_seat_is_held_is_no_majority() {
    holds(
        "seed 2592
        nodes 3
        start join
        security key
        identities yes
        pacing free
        on-split branch
        join-over-relay no
        device-ids no
        datagram-bytes 1200
        drop-after 10s
        weather delay 25ms

        after 0s     reboot 1
        after 0s     await roster-holder 700ms
        after 0s     crash host
        after 0s     await claimant 1500ms
        after 400ms  await claimant 1500ms
        after 0s     await promiser 1500ms
        after 1224ms await claimant 1500ms
        after 0s     await promiser 1500ms
        after 0s     await fetcher 1500ms
        after 0s     crash host",
    );
}

#[test]
fn a_branch_stays_apart_from_a_member_that_it_has_banned() {
    holds(
        "seed 1305
        nodes 5
        start room
        security key
        identities yes
        pacing free
        on-split branch
        join-over-relay no
        device-ids no
        datagram-bytes 1200
        drop-after 3s
        weather delay 1ms

        after 532ms  crash host
        after 0s     await promiser 700ms
        after 300ms  isolate host
        after 0s     await promiser 10ms
        after 500ms  ban 4
        after 0s     kick 7
        after 0s     crash host
        after 0s     await promiser 50ms
        after 3384ms heal",
    );
}

#[test]
fn a_ban_from_one_lobby_does_not_end_a_membership_of_another() {
    holds(
        "seed 2866
        nodes 5
        start gather
        security key
        identities yes
        pacing free
        on-split branch
        join-over-relay no
        device-ids no
        datagram-bytes 1200
        drop-after 10s
        weather delay 25ms

        after 0s     join
        after 200ms  close
        after 300ms  ban 15
        after 3690ms join
        after 0s     isolate 1",
    );
}
