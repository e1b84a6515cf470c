//! The figures of `docs/internet.md` that are the same on any machine.

use mesh_proto::{Rendezvous, RendezvousSettings};
use mesh_tests::figures::median;
use mesh_tests::town::{HOME, Town, join_by_code};
use mesh_tests::{ms, secs};

#[test]
fn the_median_join_by_code_takes_at_most_600_ms() {
    for (members, loss) in [(2, 0.0), (8, 0.0), (2, 0.05)] {
        let took = median(11, |seed| join_by_code(seed, members, loss));
        assert!(took <= ms(600), "{took:?} for {members} members at a loss of {loss}");
    }
}

#[test]
fn a_hundred_thousand_rooms_fit_32_mb() {
    assert_eq!(RendezvousSettings::DEFAULT.rooms, 100_000);
    assert!(Rendezvous::memory(&RendezvousSettings::DEFAULT) <= 32_000_000);
}

#[test]
fn a_settled_member_asks_every_five_seconds() {
    let mut town = Town::new(1);
    let nodes = town.party([HOME; 3]);
    let asked = |town: &Town| nodes.map(|node| town.link_traffic(node, town.server).datagrams);
    let before = asked(&town);
    town.run_for(secs(101));
    assert_eq!(asked(&town), before.map(|count| count + 20));
}
