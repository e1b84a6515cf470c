//! Seeded worlds on several servers. For a long run, name the seeds:
//!
//! ```sh
//! MESH_SEEDS=0..20000 cargo test -p mesh-tests --test cluster seeds -- --nocapture
//! ```

use std::collections::BTreeMap;

use mesh_sim::world::cluster::run_seed;

#[test]
fn worlds_on_several_servers_keep_their_guarantees() {
    let text = std::env::var("MESH_SEEDS").unwrap_or("0..60".into());
    let (first, end) = text.split_once("..").expect("MESH_SEEDS is FIRST..END");
    let (mut rare_paths, mut failures) = (BTreeMap::<_, u64>::new(), Vec::new());
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let report = run_seed(seed);
        report.rare_paths.into_iter().for_each(|(name, count)| *rare_paths.entry(name).or_default() += count);
        failures.extend(report.violations.first().map(|violation| format!("seed {seed}: {violation}")));
    }
    println!("{rare_paths:?}");
    assert!(failures.is_empty(), "{} seeds fail:\n{}", failures.len(), failures.join("\n"));
    assert_eq!(
        rare_paths.values().filter(|&&count| count > 0).count(),
        13,
        "some rare things never happened"
    );
}

#[test]
fn a_seed_gives_the_same_run_each_time() {
    assert_eq!(run_seed(5), run_seed(5));
}

macro_rules! found {
    ($($name:ident: $seed:expr,)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(run_seed($seed).violations, []);
        }
    )*};
}

found! {
    a_restored_client_is_not_sent_a_dead_servers_posts_again_when_it_moves_on: 185,
    what_came_on_an_abandoned_link_is_not_read_when_the_client_arrives_later: 663,
    a_server_that_wakes_past_its_lease_reads_nothing_stale: 335,
    a_client_that_is_restored_while_its_revoked_server_still_serves_gets_nothing_twice: 831,
    a_client_that_was_restored_on_a_server_that_lagged_gets_nothing_twice: 115,
    nothing_from_the_next_server_is_read_after_a_kick_has_cut_the_last_ones_messages_short: 3871,
    a_post_from_a_server_whose_clock_lags_reaches_a_client_that_has_just_resumed: 1747,
    two_checkpoints_of_one_client_are_not_claimed_in_one_write: 5693,
    a_client_takes_a_restored_character_whose_epoch_is_behind_its_own: 5803,
    a_stalled_client_that_hears_both_servers_at_once_finishes_with_the_first: 2719,
    a_drained_servers_game_that_reads_late_is_still_told_of_lost_messages: 4955,
    a_dead_servers_last_post_does_not_come_again_from_a_third: 9_501_587,
    a_server_hears_that_its_client_lost_what_the_last_one_had_for_it: 9_512_953,
    a_server_that_lapses_and_serves_again_in_one_frame_has_lost_its_messages: 9_505_565,
    a_replaced_servers_game_reads_messages_before_their_sender_is_told: 9_512_071,
    components_from_a_server_that_served_on_after_it_was_replaced_give_way: 9_525_365,
    a_server_that_stalls_as_it_starts_posts_nothing_by_a_slow_clock: 9_614_093,
}
