//! G10: no member's link, join or flood holds up the writes of the rest. All times are virtual.

use mesh_tests::{ms, secs, writes};

#[test]
fn one_bad_link_does_not_slow_the_others() {
    let (write, spawn) = (writes::write_beside_bad_link(0), writes::spawn_seen(0));
    assert!(write <= ms(130) && spawn <= ms(200), "{write:?} {spawn:?}");
}

#[test]
fn reordering_and_loss_do_not_hold_up_a_stream_of_values() {
    let seen = writes::value_seen(0);
    assert!(seen <= ms(200), "{seen:?}");
}

#[test]
fn a_host_that_floods_the_log_leaves_room_for_others() {
    let write = writes::write_beside_flood(0);
    assert!(write <= ms(500), "{write:?}");
}

#[test]
fn a_join_into_a_large_and_busy_table_stops_no_writer() {
    for members in [1, 3] {
        let (join, write) = writes::join_into_large_table(0, members);
        assert!(join <= secs(5) && write <= ms(500), "{members}: {join:?} {write:?}");
    }
}

#[test]
fn sixteen_branches_of_one_merge_within_ten_seconds() {
    let took = writes::merge_with_table(0, 16, 16);
    assert!(took <= secs(10), "{took:?}");
}

#[test]
fn two_halves_of_thirty_two_merge_within_ten_seconds() {
    let took = writes::merge_with_table(0, 32, 2);
    assert!(took <= secs(10), "{took:?}");
}

#[test]
fn the_survivor_of_two_writes_again_soon_whichever_crashed() {
    for (seed, crashed) in (0..8).zip([0, 1].into_iter().cycle()) {
        let took = writes::survivor_writes(seed, crashed);
        assert!((secs(1)..=ms(1700)).contains(&took), "{took:?}");
    }
}
