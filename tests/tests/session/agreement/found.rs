//! Scenarios that seeds have found, cut down. Each is the file in `found/` with its test's name.

use mesh_sim::Scenario;

macro_rules! found {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let scenario: Scenario = include_str!(concat!("found/", stringify!($name), ".scenario")).parse().unwrap();
            assert_eq!(scenario.run().violations, []);
        }
    )*};
}

found! {
    packets_in_pieces_are_not_given_up_each_round_just_before_their_answer
    another_session_refuses_a_joiner_that_never_heard_of_its_admission
    a_gatherer_that_cannot_reach_a_busy_host_founds_a_session
    urgent_repeats_in_pieces_do_not_starve_motion_in_a_ring
    a_short_acknowledgement_does_not_keep_a_ring_resending
    a_joiner_that_is_kicked_before_it_knows_its_seat_is_not_admitted_again
    packets_that_are_displaced_do_not_start_a_storm
    a_dropped_member_whose_seat_is_taken_is_not_waited_for
    a_joiner_that_is_handed_the_state_from_before_a_fork_joins_again
    a_late_reader_keeps_what_it_set_after_joining_again
    copies_that_nobody_asked_for_make_way_for_a_member
    a_steady_delay_is_not_drained_for_ever
    a_stay_that_the_game_never_heard_of_has_its_own_count
    a_late_reader_hears_that_a_session_it_never_saw_was_replaced
    answers_in_a_new_seat_come_after_the_end_of_the_old
    a_merge_brings_an_old_kick_home_at_the_very_end
    a_delay_that_was_not_ours_gives_the_rate_back
    a_joiner_whose_admission_a_fork_undoes_stops_fetching
    a_seat_that_was_never_taken_lets_no_ordered_message_pass
    motion_does_not_starve_components_in_turns_of_one_packet
    a_joiner_does_not_take_a_seat_that_is_only_held_for_it
    a_joiner_whose_seat_a_fork_holds_is_admitted_again
    a_transient_entity_waits_for_its_owners_new_seating
    a_quiet_latecomer_is_told_that_the_session_is_full
    a_promise_does_not_pass_to_the_next_occupant_of_a_seat
    an_absence_that_cannot_make_a_majority_delays_no_branch
    a_beacon_does_not_void_an_answer_that_is_on_its_way
    members_that_hold_a_removal_elect_without_that_seat
    a_host_confirms_a_removal_without_that_seat
    a_late_reader_hears_of_a_visitor
    a_kick_outlasts_later_departures
    a_repeated_state_does_not_crowd_out_messages_on_a_long_path
    a_repeated_state_does_not_crowd_out_motion_on_a_long_path
    a_refused_branch_does_not_keep_the_only_spare_link
    a_late_reader_hears_of_a_gap_when_there_were_too_many_visitors
    visitors_do_not_keep_an_earlier_arrival_from_being_reported
    a_member_whose_copy_lapsed_is_sent_another
    a_relayed_hello_that_comes_last_does_not_spoil_a_direct_handshake
    a_joiner_that_starts_afresh_is_offered_the_state_again
    messages_given_up_during_a_handshake_reset_the_link_at_both_ends
    a_round_trip_is_measured_beyond_64_packets_in_flight
    messages_to_a_seat_that_was_never_taken_have_no_receiver
    one_branch_refuses_a_joiner_that_another_has_admitted
    a_token_outlasts_the_last_other_member
    messages_to_a_seat_held_in_another_branch_have_no_receiver
    a_session_remembers_as_many_kicks_as_it_has_seats
    a_host_that_never_had_an_address_owes_no_merge
    a_joiner_that_has_founded_since_is_not_arriving_in_its_first_seat
    a_fetch_that_seats_nobody_does_not_keep_a_merge_going
    a_member_that_dies_while_it_is_far_is_waited_for_longer
    a_busy_branch_does_not_hide_the_beacons_of_others
    a_newcomer_that_a_fork_seats_and_drops_is_not_looked_for
    a_joiner_that_is_admitted_again_is_sent_a_copy_that_seats_it
    a_longer_route_is_not_taken_for_a_full_uplink
    a_full_session_owes_no_merge_however_a_retry_ends
    a_candidate_does_not_wait_behind_copies_for_others
    a_rate_that_a_long_route_has_lowered_rises_with_few_samples
    a_long_answer_that_vanishes_shows_that_the_path_has_narrowed
    a_blob_gets_through_a_narrow_path
    a_blob_gets_through_a_narrow_and_lossy_path
    a_transient_that_returns_after_a_merge_ends_first
    an_ordered_message_does_not_pass_in_a_split_to_be_read_after_the_merge
    a_member_that_changes_seats_in_a_snapshot_is_sent_components_again
    a_fork_confirms_an_admission_after_the_other_side_has_refused
    a_character_that_a_merge_crowds_out_goes_before_it_returns
    a_check_of_a_new_address_is_repeated_before_the_peer_is_given_up
    an_admission_that_was_held_up_is_waited_for
    reordering_is_not_taken_for_a_full_uplink
    timeouts_shorten_once_a_slow_spell_is_over
    a_shot_that_has_ended_stays_so_when_a_merge_takes_the_clock_back
    a_member_that_changes_seats_leaves_no_shot_behind
    a_receiver_that_was_seated_anew_does_not_take_up_a_running_blob
    a_fork_by_the_last_occupant_of_a_seat_does_not_keep_the_next
    a_term_that_confirmed_nothing_is_used_again_after_two_reboots
    an_absent_member_and_a_held_removal_make_a_majority
    a_host_that_never_met_a_member_waits_for_a_full_majority
    a_rate_below_what_goes_out_of_turn_rises_at_once
    a_quiet_link_on_a_new_route_keeps_the_rate_up
    old_and_new_links_on_a_longer_route_do_not_throttle_the_uplink
    a_message_that_is_still_queued_is_not_lost
    a_removal_that_arrives_late_makes_an_absence_worth_waiting_for
    a_merge_that_was_not_owed_is_under_way_at_the_end
    a_late_kick_does_not_end_the_wait_for_writes
    a_rate_rises_while_links_wait_in_line
    a_rate_rises_quickly_once_congestion_is_over
    an_acknowledgement_that_waits_for_a_late_turn_is_not_taken_for_a_loss
    branches_with_different_tokens_meet_at_a_server_that_has_restarted
    a_joiner_that_has_given_up_its_fetch_is_sent_the_state_again
    a_request_that_comes_after_its_refusal_is_refused_again
    hearing_broadcasts_gives_no_address_to_look_for
    a_ban_and_its_kick_replace_the_token_one_at_a_time
    a_host_that_has_yet_to_hear_held_replaces_no_token
    a_banned_member_that_outlives_the_others_is_alone
    a_request_to_an_absent_owner_is_waited_for
    a_branch_that_its_host_does_not_know_merges_over_a_relay
    a_side_that_waits_may_see_an_absence_for_ever
    no_admission_follows_a_ban_that_is_not_yet_applied
    a_member_that_has_merged_vouches_for_nobody_from_before
    keep_alives_that_collide_at_the_very_end_are_a_fault
    a_move_is_noticed_late_by_a_member_that_has_learnt_patience
    a_message_does_not_follow_a_link_to_its_next_peer
    a_peer_whose_link_is_still_closing_is_called_only_once
}
