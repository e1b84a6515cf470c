//! The figures in `docs/performance.md`, held to their targets. All are in virtual time.

use mesh_proto::Timing;
use mesh_tests::figures::*;
use mesh_tests::{ms, secs};

const SEEDS: u64 = 15;

#[test]
fn the_eighth_member_joins_in_320_ms_and_6_kb() {
    assert!(median(SEEDS, |seed| eighth_join(seed, 0.0).0) <= ms(320));
    assert!(median(SEEDS, |seed| eighth_join(seed, 0.0).1) <= 6000);
    assert!(median(3 * SEEDS, |seed| eighth_join(seed, 0.05).0) <= ms(500));
}

#[test]
fn a_silent_host_is_replaced_in_650_ms() {
    assert!(median(SEEDS, |seed| failover(seed, 0.0)) <= ms(650));
    assert!(median(SEEDS, |seed| failover(seed, 0.2)) <= ms(1000));
}

#[test]
fn a_host_that_leaves_is_replaced_in_80_ms() {
    assert!(median(SEEDS, host_leaves) <= ms(80));
}

#[test]
fn an_hour_at_20_percent_loss_has_no_takeover() {
    assert_eq!(false_takeovers(1, secs(3600)), 0);
}

#[test]
fn the_token_makes_18_rounds_a_second_at_20_percent_loss() {
    assert!((18.0..=20.1).contains(&token_rounds(1)));
}

#[test]
fn a_cut_between_host_and_successor_is_relayed_within_a_second() {
    for seed in 0..5 {
        let (took, takeovers) = broken_link(seed);
        assert!(took <= secs(1) && takeovers == 0, "{took:?}, {takeovers} takeovers");
    }
}

#[test]
fn an_even_split_merges_within_3_s_however_long_it_lasted() {
    for (seed, split) in [(0, 11), (1, 15), (2, 30), (3, 600)] {
        assert!(merge(seed, secs(split)) <= secs(3));
    }
}

#[test]
fn eight_devices_switched_on_together_are_one_session_within_5_s() {
    assert!((0..SEEDS).all(|seed| zero_configuration(seed) <= secs(5)));
}

#[test]
fn clocks_agree_within_3_ms_and_do_not_step_at_a_migration() {
    for seed in 0..3 {
        let clocks = clocks(seed);
        // Slewing is at most 2%, and the crystals add 100 ppm.
        assert!(clocks.p99_error <= ms(3) && clocks.largest_step.as_micros() <= 205, "{clocks:?}");
    }
}

#[test]
fn an_idle_low_power_member_sends_at_most_four_datagrams_a_second() {
    assert!(idle_rate(Timing::LOW_POWER) <= 4.0);
}
