//! Seeded worlds. For a long run, name the seeds:
//!
//! ```sh
//! MESH_SEEDS=0..5000 cargo test -p mesh-tests --test world seeds -- --nocapture
//! ```

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use mesh_sim::world::{Delivery, run_seed};

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("MESH_SEEDS") else { return 0..40 };
    let (first, end) = text.split_once("..").expect("MESH_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Runs the seeds, and names the rare things that never happened.
fn untested(delivery: Delivery) -> Vec<&'static str> {
    let (mut rare_paths, mut failures, mut slowest) =
        (BTreeMap::<_, u64>::new(), Vec::new(), (Duration::ZERO, 0));
    for seed in seeds() {
        let report = run_seed(seed, delivery);
        report.rare_paths.into_iter().for_each(|(name, count)| *rare_paths.entry(name).or_default() += count);
        failures.extend(report.violations.first().map(|violation| format!("seed {seed}: {violation}")));
        slowest = slowest.max((report.settled_after, seed));
    }
    println!("{delivery:?}: {rare_paths:?}; seed {} took longest to settle, {:?}", slowest.1, slowest.0);
    assert!(failures.is_empty(), "{} seeds fail:\n{}", failures.len(), failures.join("\n"));
    assert_eq!(rare_paths.len(), 16, "some rare paths are missing");
    rare_paths.into_iter().filter(|&(_, count)| count == 0).map(|(name, _)| name).collect()
}

#[test]
fn filtered_worlds_keep_their_guarantees() {
    assert_eq!(untested(Delivery::Filtered), ["links for updates alone"]);
}

#[test]
fn mixed_phase_worlds_keep_their_guarantees() {
    assert_eq!(untested(Delivery::MixedPhase), [""; 0]);
}

#[test]
fn a_seed_gives_the_same_run_each_time() {
    assert_eq!(run_seed(3, Delivery::MixedPhase), run_seed(3, Delivery::MixedPhase));
}

#[test]
fn an_interpolating_owner_starts_from_where_it_was_placed() {
    assert_eq!(run_seed(88, Delivery::Filtered).violations, []);
}

#[test]
fn no_message_from_a_former_member_comes_after_an_unreported_gap() {
    assert_eq!(run_seed(205, Delivery::Filtered).violations, []);
}

#[test]
fn an_entity_that_was_nudged_at_rest_is_soon_shown_where_it_is() {
    for seed in [4, 3861] {
        assert_eq!(run_seed(seed, Delivery::Filtered).violations, []);
    }
}

#[test]
fn a_character_that_boards_as_soon_as_it_is_placed_is_on_board_for_all() {
    assert_eq!(run_seed(706, Delivery::Filtered).violations, []);
}

#[test]
fn a_packet_in_pieces_gets_through_a_relay_whose_rate_is_used_up() {
    assert_eq!(run_seed(3946, Delivery::Filtered).violations, []);
}

#[test]
fn a_piece_from_an_earlier_connection_is_no_part_of_a_message() {
    assert_eq!(run_seed(9_004_817, Delivery::MixedPhase).violations, []);
}

#[test]
fn a_write_that_came_while_the_character_was_briefly_anothers_is_sent_again() {
    assert_eq!(run_seed(9_055_536, Delivery::Filtered).violations, []);
}

#[test]
fn a_rider_that_is_left_a_little_way_off_is_soon_shown_where_it_is() {
    assert_eq!(run_seed(9_064_361, Delivery::MixedPhase).violations, []);
}

#[test]
fn a_write_that_arrives_after_its_owner_has_forgotten_it_is_sent_back() {
    assert_eq!(run_seed(9_089_978, Delivery::Filtered).violations, []);
}

#[test]
fn a_client_that_missed_its_kick_gives_up_in_time_however_long_its_server_was_once_silent() {
    assert_eq!(run_seed(9_401_390, Delivery::Filtered).violations, []);
}
