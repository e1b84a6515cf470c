//! The ceilings on the figures of the game benchmark.

use mesh_sim::Weather;
use mesh_tests::action::{self, FRAME, uplink};
use mesh_tests::{Story, ms, secs};

#[test]
fn three_hundred_shots_a_second_are_drawn_in_a_trip_and_a_frame_for_under_40_bytes_and_no_entry() {
    // With nothing else to send, a shot also pays for a datagram's header, seal and acknowledgement.
    for (talking, most) in [(true, 40.0), (false, 50.0)] {
        let shots = action::shots(talking);
        assert_eq!((shots.drawn, shots.entries), (1.0, 0));
        assert!(shots.slowest <= ms(25) + FRAME, "{:?}", shots.slowest);
        assert!(shots.bytes_each < most, "{}", shots.bytes_each);
    }
}

#[test]
fn a_command_is_answered_in_two_round_trips_and_two_frames() {
    for delay in [ms(25), ms(40)] {
        let slowest = action::slowest_answer(delay);
        assert!(slowest <= 4 * delay + 2 * FRAME, "{slowest:?} at {delay:?}");
    }
}

#[test]
fn ten_thousand_purchases_across_a_hundred_killed_hosts_lose_and_double_no_coin() {
    let sim = action::purchases(10_000, 100);
    assert!(sim.rare_paths().takeovers >= 100 && sim.game().waits.len() >= 10_000);
    for (_, session) in sim.running() {
        let coins = |key: &str| session.get_value::<u32>(key).unwrap().unwrap();
        let spent = |node: mesh_sim::Node| coins(&format!("spent/{}", node.index()));
        assert_eq!(sim.nodes().map(spent).sum::<u32>(), coins("till"));
        for node in sim.nodes() {
            // Only a killed buyer's last purchases may have gone either way.
            let (answered, unknown) = (sim.game().answered[&node], sim.game().unknown[&node]);
            assert!((answered..=answered + unknown).contains(&spent(node)), "{} of {answered}", spent(node));
        }
    }
    assert!(sim.game().unknown.values().sum::<u32>() < 200);
    sim.finish();
}

#[test]
fn five_megabytes_are_quick_and_delay_other_traffic_by_under_20_ms() {
    for (mbits, loss, limit) in [(100, 0.0, secs(3)), (20, 0.02, secs(10))] {
        let (took, delayed) = action::blob(1, 5_000_000, 1, uplink(mbits), Weather::delay(ms(50)).loss(loss));
        assert!(took <= limit && delayed < ms(20), "{took:?} and {delayed:?} at {mbits} Mbit/s");
    }
}
