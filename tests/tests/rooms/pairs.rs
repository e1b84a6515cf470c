//! Every pair of routers.

use mesh_proto::JoinFailure;
use mesh_sim::NatKind::{self, *};
use mesh_sim::{Nat, Node, Weather};
use mesh_tests::town::{HOME, STRICT, Town};
use mesh_tests::{ms, secs};

const KINDS: [(&str, Option<NatKind>); 5] = [
    ("no NAT", None),
    ("full-cone", Some(FullCone)),
    ("address-restricted", Some(AddressRestricted)),
    ("port-restricted", Some(PortRestricted)),
    ("symmetric", Some(Symmetric)),
];

/// A symmetric router's port for a peer is only known once a datagram from it has got in, so the
/// other must let in a port that it has not sent to.
pub fn can_be_direct(kinds: [Option<NatKind>; 2]) -> bool {
    let wants_port = |kind| matches!(kind, Some(PortRestricted | Symmetric));
    !(kinds.contains(&Some(Symmetric)) && kinds.into_iter().all(wants_port))
}

fn pairs() -> impl Iterator<Item = [Option<NatKind>; 2]> {
    KINDS.into_iter().flat_map(|(_, a)| KINDS.map(|(_, b)| [a, b]))
}

fn players(town: &mut Town, kinds: [Option<NatKind>; 2]) -> [Node; 2] {
    kinds.map(|kind| town.player(kind.map(Nat::new)))
}

/// Whether two members that can talk do so directly.
fn is_direct(town: &mut Town, [a, b]: [Node; 2]) -> bool {
    assert!(town.talk(a, b));
    assert_eq!(town.path(a, b).is_some(), town.path(b, a).is_some());
    town.path(a, b).is_some()
}

#[test]
fn the_manual_has_the_table_of_every_pair() {
    let mut table =
        format!("| host \\ joiner | {} |\n|{}\n", KINDS.map(|it| it.0).join(" | "), " --- |".repeat(6));
    for (name, host) in KINDS {
        let cells = KINDS.map(|(_, joiner)| {
            let mut town = Town::relaying(1);
            let pair = players(&mut town, [host, joiner]);
            town.meet(&pair);
            let before = town.relayed();
            let direct = is_direct(&mut town, pair);
            assert_eq!(direct, can_be_direct([host, joiner]), "{host:?} and {joiner:?}");
            assert_eq!(town.relayed() == before, direct);
            town.finish();
            if direct { "direct" } else { "relayed" }
        });
        table += &format!("| {name} | {} |\n", cells.join(" | "));
    }
    assert!(include_str!("../../../docs/internet.md").contains(&table), "the manual lacks\n{table}");
}

#[test]
fn with_no_relay_exactly_the_pairs_that_can_be_direct_join() {
    for (kinds, seed) in pairs().flat_map(|kinds| (0..6).map(move |seed| (kinds, seed))) {
        let mut town = Town::new(seed);
        let [host, joiner] = players(&mut town, kinds);
        town.set_link_weather(
            host,
            joiner,
            Some(Weather::delay(ms([25, 2, 120][seed as usize % 3])).jitter(ms(seed * 4))),
        );
        town.open(host);
        let expected =
            if can_be_direct(kinds) { Ok(()) } else { Err(JoinFailure::Unreachable(town.id(host))) };
        assert_eq!(town.join(joiner), expected, "{kinds:?}, seed {seed}");
        town.finish();
    }
}

#[test]
fn two_guests_go_direct_if_they_can_and_otherwise_through_a_member() {
    for (kinds, seed) in pairs().flat_map(|kinds| (0..3).map(move |seed| (kinds, seed))) {
        let mut town = Town::new(seed);
        town.settings.rules.join_over_relay = !can_be_direct(kinds);
        let (host, pair) = (town.player(Nat::new(AddressRestricted)), players(&mut town, kinds));
        town.meet(&[host, pair[0], pair[1]]);
        let before = town.session(host).stats().relayed;
        assert_eq!(is_direct(&mut town, pair), can_be_direct(kinds), "{kinds:?}, seed {seed}");
        assert_eq!(town.session(host).stats().relayed == before, can_be_direct(kinds));
        town.finish();
    }
}

#[test]
fn pairs_end_on_the_same_paths_when_a_fifth_of_datagrams_is_lost() {
    for (kinds, seed) in pairs().flat_map(|kinds| (0..4).map(move |seed| (kinds, seed))) {
        let mut town = Town::relaying(seed);
        town.set_weather(Weather::delay(ms(25)).jitter(ms(20)).loss(0.2));
        let pair = players(&mut town, kinds);
        town.meet(&pair);
        town.set_weather(Weather::delay(ms(25)));
        town.run_for(secs(3));
        assert_eq!(is_direct(&mut town, pair), can_be_direct(kinds), "{kinds:?}, seed {seed}");
        town.finish();
    }
}

#[test]
fn a_member_that_can_relay_spares_the_rendezvous() {
    let mut town = Town::relaying(1);
    let [_, a, b] = town.party([Nat::new(FullCone), STRICT, STRICT]);
    let before = town.relayed();
    assert!(!is_direct(&mut town, [a, b]));
    assert_eq!(town.relayed(), before);
    town.finish();
}

#[test]
fn the_rendezvous_relays_when_no_member_reaches_both() {
    let mut town = Town::relaying(1);
    let [host, other, strict] = town.party([HOME, HOME, STRICT]);
    assert!(is_direct(&mut town, [host, other]));
    assert!(!is_direct(&mut town, [host, strict]) && !is_direct(&mut town, [other, strict]));
    town.finish();
}
