//! Seeded fault runs on shared media.

use mesh_sim::Scenario;
use mesh_tests::holds;

#[test]
fn a_hundred_seeds_break_no_guarantee() {
    for seed in 0..100 {
        assert_eq!(Scenario::on_shared_medium(seed).run().violations, [], "seed {seed}");
    }
}

#[test]
fn long_components_leave_although_motion_takes_the_start_of_every_turn() {
    let mut scenario = Scenario::on_shared_medium(96);
    for seed in (96..136).step_by(2) {
        scenario.seed = seed;
        assert_eq!(scenario.run().violations, [], "seed {seed}");
    }
}

#[test]
fn urgent_messages_on_a_long_path_leave_room_for_components() {
    holds(
        "seed 96
        nodes 5
        start participate
        security key
        game yes
        pacing token
        medium narrow
        on-split branch
        datagram-bytes 250
        drop-after 2s
        weather delay 260ms loss 0.2 burst 1",
    );
}

#[test]
fn a_device_that_has_left_and_gathers_again_is_called_back() {
    holds(
        "seed 607
        nodes 2
        start gather
        medium 802.15.4
        after 2400ms leave host
        after 1s     join",
    );
}
