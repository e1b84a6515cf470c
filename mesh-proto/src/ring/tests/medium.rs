//! Which channels can be described, and what a datagram takes of each.

use core::time::Duration;

use super::super::Medium;
use super::air::{RADIO, gate};
use crate::base::{Error, Span};

#[test]
fn a_session_that_names_no_medium_takes_the_one_that_its_datagrams_suggest() {
    assert_eq!(
        [127, 128, 250, 251].map(Medium::carrying),
        [Medium::IEEE_802_15_4, Medium::ESP_NOW, Medium::ESP_NOW, Medium::LAN]
    );
}

#[test]
fn a_datagram_takes_the_overhead_and_its_bits_at_the_channels_rate() {
    assert_eq!(Medium::ESP_NOW.airtime(0), Span::micros(840));
    assert_eq!(Medium::ESP_NOW.airtime(250), Span::micros(840 + 2000));
    assert_eq!(Medium::IEEE_802_15_4.airtime(125), Span::micros(1088 + 4000));
}

#[test]
fn every_preset_is_taken() {
    for preset in [Medium::LAN, Medium::ESP_NOW, Medium::IEEE_802_15_4, Medium::RAW] {
        assert_eq!(gate(RADIO).set_medium(&preset), Ok(()));
    }
}

#[test]
fn each_field_is_taken_up_to_the_end_of_its_range_and_no_further() {
    let overhead = |micros| Medium { overhead: Duration::from_micros(micros), ..RADIO };
    for edge in [
        [9600, 9599].map(|bits_per_second| Medium { bits_per_second, ..RADIO }),
        [50_000, 50_001].map(overhead),
        [200, 201].map(|rounds_per_second| Medium { rounds_per_second, ..RADIO }),
        // Five rounds a second are one in each `keep_alive`.
        [5, 4].map(|rounds_per_second| Medium { rounds_per_second, ..RADIO }),
        [100, 99].map(|turn_bytes| Medium { turn_bytes, ..RADIO }),
        [1, 0].map(|airtime_percent| Medium { airtime_percent, ..RADIO }),
        [100, 101].map(|airtime_percent| Medium { airtime_percent, ..RADIO }),
    ] {
        assert_eq!(edge.map(|it| gate(RADIO).set_medium(&it)), [Ok(()), Err(Error::OutOfRange)], "{edge:?}");
    }
}

#[test]
fn a_medium_that_is_refused_leaves_the_last_one_in_force() {
    let mut gate = gate(Medium { rounds_per_second: 40, ..RADIO });

    gate.set_medium(&Medium { rounds_per_second: 0, ..RADIO }).unwrap_err();

    assert_eq!(gate.pace(4).round, Span::millis(25));
}
