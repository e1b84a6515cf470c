//! The benchmark's figures that do not depend on the machine, in a smaller town.

use mesh_proto::world::WorldServer;

use crate::town::{Town, settings, side_for};

#[test]
fn a_client_takes_at_most_16_kb_of_the_server_at_any_size() {
    let [thousand, ten_thousand] = [1000, 10_000].map(|clients| WorldServer::memory(&settings(clients)));
    assert!(thousand <= 16_000_000 && ten_thousand <= 12 * thousand, "{thousand}, {ten_thousand}");
}

#[test]
fn mixed_phase_takes_a_fifth_of_the_servers_bytes_and_is_no_less_accurate() {
    let [filtered, mixed] = [false, true].map(|mixed_phase| {
        let mut settings = settings(200);
        settings.mixed_phase = mixed_phase;
        // A small town has more edge, where there is less to see.
        Town::new(&settings, side_for(200) * 0.94).play(5)
    });
    assert!((28.0..33.0).contains(&filtered.in_view), "{filtered:?}");
    assert!(mixed.bytes * 5.0 <= filtered.bytes && mixed.error <= filtered.error, "{mixed:?}\n{filtered:?}");
}

#[test]
fn a_crowd_in_one_spot_keeps_every_client_within_its_budget() {
    let mut settings = settings(200);
    settings.max_rate = 3000;
    let crowd = Town::new(&settings, 20.0).play(3);
    // A second may end just after a whole datagram has left.
    assert!(crowd.bytes <= 3000.0 && crowd.peak_bytes <= 3000 + 300, "{crowd:?}");
    assert!(crowd.in_view > 100.0 && crowd.error < 1.0, "{crowd:?}");
}
