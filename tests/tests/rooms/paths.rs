//! Which of a member's addresses is used, and keeping a path open.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use mesh_proto::{
    Address, Command, Error, Event, Input, Instant, Limits, Machine, Presence, Rendezvous,
    RendezvousSettings, Security, Seed, Session, Timing,
};
use mesh_sim::{Nat, NatKind, Node, Sim};
use mesh_tests::town::{CODE, HOME, STRICT, Town};
use mesh_tests::{Story, secs, settings};

fn assert_local(town: &mut Town, a: Node, b: Node) {
    assert!(town.talk(a, b));
    assert_eq!([town.path(a, b), town.path(b, a)], [b, a].map(|node| Some(town.address(node))));
}

fn assert_undisturbed(town: &Town, nodes: &[Node]) {
    let upset = |event: &Event<'_>| {
        matches!(event, Event::LinkReset { .. } | Event::MemberLeft { .. } | Event::StateReplaced)
            .then(|| format!("{event:?}"))
    };
    nodes.iter().for_each(|&node| assert_eq!(town.picked(node, upset), [""; 0], "{node}"));
}

fn routers() -> impl Iterator<Item = Nat> {
    [HOME, STRICT, Nat::new(NatKind::FullCone)].into_iter().flat_map(|nat| [nat, nat.hairpin(true)])
}

#[test]
fn host_and_joiner_behind_one_router_end_on_their_local_addresses() {
    for (nat, seed) in routers().flat_map(|nat| (0..3).map(move |seed| (nat, seed))) {
        let mut town = Town::new(seed);
        let router = town.add_router(nat);
        let [a, b] = [(); 2].map(|()| town.lodger(Some(router)));
        town.meet(&[a, b]);
        assert_local(&mut town, a, b);
        town.finish();
    }
}

#[test]
fn two_guests_behind_one_router_end_on_their_local_addresses() {
    for (nat, seed) in routers().flat_map(|nat| (0..3).map(move |seed| (nat, seed))) {
        let mut town = Town::new(seed);
        let (host, router) = (town.player(Nat::new(NatKind::FullCone)), town.add_router(nat));
        let [a, b] = [(); 2].map(|()| town.lodger(Some(router)));
        town.meet(&[host, a, b]);
        assert_local(&mut town, a, b);
        town.finish();
    }
}

#[test]
fn unsealed_links_move_to_local_addresses_too() {
    let mut town = Town::new(1);
    town.settings.security = Security::TrustTransport;
    let (host, router) = (town.player(HOME), town.add_router(HOME.hairpin(true)));
    let [a, b] = [(); 2].map(|()| town.lodger(Some(router)));
    town.meet(&[host, a, b]);
    assert_local(&mut town, a, b);
    town.finish();
}

#[test]
fn a_joiner_from_afar_reaches_a_member_that_the_host_knows_only_locally() {
    let mut town = Town::new(1);
    let router = town.add_router(HOME);
    let nodes = [town.lodger(Some(router)), town.lodger(Some(router)), town.player(HOME)];
    town.meet(&nodes);
    assert!(town.all_direct(&nodes));
    town.finish();
}

#[test]
fn with_no_local_address_on_offer_neighbours_need_hairpinning() {
    for hairpin in [true, false] {
        let mut town = Town::new(1);
        let router = town.add_router(HOME.hairpin(hairpin));
        let [a, b] = [(); 2].map(|()| town.lodger(Some(router)));
        [a, b].into_iter().for_each(|node| town.session_mut(node).offer_addresses(&[]).unwrap());
        town.open(a);
        assert_eq!(town.join(b).is_ok(), hairpin);
        town.finish();
    }
}

#[test]
fn neighbours_that_met_locally_keep_their_local_path_through_an_outage() {
    let mut town = Town::new(1);
    let router = town.add_router(HOME);
    let [a, b] = [(); 2].map(|()| town.lodger(Some(router)));
    [a, b].into_iter().for_each(|node| town.session_mut(node).offer_addresses(&[]).unwrap());
    town.open(a);
    let address = town.address(a);
    town.session_mut(b).join(address, b"").unwrap();
    assert_eq!(town.outcome(b), Ok(()));

    town.cut(a, b);
    town.run_for(secs(3));
    town.heal();
    town.run_for(secs(1));
    assert_local(&mut town, a, b);
    town.finish();
}

fn with_ipv6(town: &mut Town, node: Node) -> Address {
    let address = town.add_ipv6(node);
    town.offer(node, &[address]);
    address
}

#[test]
fn ipv6_is_preferred_and_connects_what_ipv4_cannot() {
    for (nat, seed) in [HOME, STRICT].into_iter().flat_map(|nat| (0..3).map(move |seed| (nat, seed))) {
        let mut town = Town::new(seed);
        let nodes = [(); 3].map(|()| town.player(nat));
        let addresses = nodes.map(|node| with_ipv6(&mut town, node));
        town.meet(&nodes);
        for (a, b) in [(0, 1), (1, 0), (0, 2), (2, 0), (1, 2), (2, 1)] {
            assert_eq!(town.path(nodes[a], nodes[b]), Some(addresses[b]), "{nat:?}, seed {seed}");
        }
        town.finish();
    }
}

#[test]
fn a_local_address_is_preferred_to_ipv6() {
    for seed in 0..4 {
        let mut town = Town::new(seed);
        let router = town.add_router(HOME.hairpin(true));
        let [a, b] = [(); 2].map(|()| town.lodger(Some(router)));
        for node in [a, b] {
            let mut offers = [town.address(node), town.add_ipv6(node)];
            offers.rotate_left(seed as usize % 2);
            town.session_mut(node).offer_addresses(&offers).unwrap();
        }
        town.meet(&[a, b]);
        assert_local(&mut town, a, b);
        town.finish();
    }
}

#[test]
fn ipv6_at_one_end_does_no_harm_and_is_used_once_the_other_has_it() {
    let mut town = Town::new(1);
    let [a, b] = [(); 2].map(|()| town.player(HOME));
    let first = with_ipv6(&mut town, a);
    town.meet(&[a, b]);
    assert_eq!(town.path(b, a), town.session(a).observed_address());

    let second = with_ipv6(&mut town, b);
    town.run_for(secs(1));
    assert_eq!([town.path(b, a), town.path(a, b)], [Some(first), Some(second)]);
    town.finish();
}

#[test]
fn a_mapped_port_at_either_end_connects_two_symmetric_routers() {
    for mapper in 0..2 {
        let mut town = Town::new(1);
        let pair = [(); 2].map(|()| town.player(STRICT));
        let mapped = town.map_port(pair[mapper]).unwrap();
        town.offer(pair[mapper], &[mapped]);
        town.meet(&pair);
        assert!(town.all_direct(&pair));
        assert_eq!(town.path(pair[1 - mapper], pair[mapper]), Some(mapped));
        town.finish();
    }
}

#[test]
fn a_relayed_pair_goes_direct_when_a_port_is_mapped() {
    let mut town = Town::relaying(1);
    let [a, b] = town.party([STRICT; 2]);
    town.run_for(secs(60));
    assert_eq!(town.path(a, b), None);

    let mapped = town.map_port(b).unwrap();
    town.offer(b, &[mapped]);
    town.run_for(secs(1));
    assert!(town.all_direct(&[a, b]));
    town.finish();
}

#[test]
fn more_addresses_than_the_limits_allow_are_refused() {
    let mut town = Town::new(1);
    let node = town.player(None);
    let addresses = [town.address(node); 5];
    assert_eq!(town.session_mut(node).offer_addresses(&addresses), Err(Error::TooLarge { max: 4 }));
    assert_eq!(town.session_mut(node).offer_addresses(&addresses[1..]), Ok(()));
}

#[test]
fn peers_with_no_room_for_addresses_still_join_by_code_and_survive_a_rebinding() {
    let mut town = Town::new(1);
    town.settings.limits = Limits::TINY;
    let nodes = [(); 3].map(|()| {
        let settings = town.settings.clone();
        let (node, router) = (town.add(&settings), town.add_router(HOME));
        town.put_behind(node, router);
        node
    });
    town.meet(&nodes);
    assert!(town.all_direct(&nodes));
    let router = town.router_of(nodes[2]).unwrap();
    town.rebind(router);
    town.run_for(secs(2));
    assert!(town.all_direct(&[nodes[0], nodes[2]]) && town.talk(nodes[1], nodes[2]));
    town.finish();
}

#[test]
fn keep_alives_hold_mappings_that_expire_in_eight_seconds() {
    for timing in [Timing::DEFAULT, Timing::LOW_POWER] {
        let (mut town, nat) = (Town::new(1), HOME.timeout(secs(8)));
        town.settings.timing = timing;
        let [host, guest, late] = [(); 3].map(|()| town.player(nat));
        town.open(host);
        let observed = town.session(host).observed_address();
        town.run_for(secs(120));
        assert_eq!(town.join(guest), Ok(()));
        town.run_for(secs(120));
        assert_eq!(town.join(late), Ok(()));

        assert!(town.all_direct(&[host, guest, late]));
        assert_eq!(town.session(host).observed_address(), observed);
        let lapsed = |event: &Event<'_>| {
            matches!(event, Event::PresenceChanged { presence: Presence::Unresponsive, .. }).then_some(())
        };
        assert_eq!(town.picked(host, lapsed), []);
        town.finish();
    }
}

#[test]
fn a_host_that_slept_through_its_mapping_is_found_at_its_new_one() {
    let mut town = Town::new(1);
    let [host, guest] = [(); 2].map(|()| town.player(HOME.timeout(secs(8))));
    town.open(host);
    let observed = town.session(host).observed_address();
    town.stall(host, secs(30));
    town.run_for(secs(31));
    assert_ne!(town.session(host).observed_address(), observed);
    assert_eq!(town.join(guest), Ok(()));
    town.finish();
}

#[test]
fn links_survive_the_rebinding_of_a_member_or_the_host_or_everyone() {
    let changes = [Sim::rebind, Sim::renumber];
    for (size, movers) in [(2, 0..1), (2, 1..2), (2, 0..2), (4, 0..1), (4, 3..4), (4, 1..3), (4, 0..4)] {
        for (change, relaying) in changes.into_iter().flat_map(|change| [(change, false), (change, true)]) {
            let mut town = if relaying { Town::relaying(1) } else { Town::new(1) };
            let nodes: Vec<Node> = (0..size).map(|_| town.player(HOME)).collect();
            town.meet(&nodes);
            for &node in &nodes[movers.clone()] {
                let router = town.router_of(node).unwrap();
                change(&mut town, router);
            }
            town.run_for(secs(2));
            assert!(town.all_direct(&nodes), "{movers:?} of {size}, relaying {relaying}");
            assert!(town.agree(&nodes));
            assert_undisturbed(&town, &nodes);
            town.finish();
        }
    }
}

#[test]
fn a_relayed_link_survives_a_rebinding() {
    for mover in 0..2 {
        let mut town = Town::relaying(1);
        let pair = town.party([STRICT; 2]);
        let router = town.router_of(pair[mover]).unwrap();
        town.renumber(router);
        town.run_for(secs(2));
        assert!(town.talk(pair[0], pair[1]));
        assert_undisturbed(&town, &pair);
        town.finish();
    }
}

#[test]
fn one_full_cone_member_carries_a_rebinding_with_the_rendezvous_gone() {
    let mut town = Town::new(1);
    let nodes = town.party([HOME, Nat::new(NatKind::FullCone), HOME]);
    let (server, router) = (town.server, town.router_of(nodes[2]).unwrap());
    town.crash(server);
    town.renumber(router);
    town.run_for(secs(3));
    assert!(town.all_direct(&nodes));
    assert_undisturbed(&town, &nodes);
    town.finish();
}

#[test]
fn only_the_first_datagrams_of_a_punch_have_a_hop_limit() {
    let addresses = [1, 2, 3].map(|last| Address::from(SocketAddr::from(([192, 0, 2, last], 7))));
    let (seed, mut serving) = (|byte: u8| Seed::from_bytes([byte; 32]), RendezvousSettings::DEFAULT);
    serving.rooms = 4;
    let mut server = Rendezvous::new(&serving, seed(0), Instant::ZERO).unwrap();
    let [mut host, mut guest] = [1, 2].map(|it| Session::new(&settings(), seed(it), Instant::ZERO).unwrap());
    host.found().unwrap();
    host.open_room(addresses[2], CODE).unwrap();
    guest.join_room(addresses[2], CODE, b"").unwrap();

    let (mut packet, mut limited) = ([0; 1200], BTreeSet::new());
    for now in (0..3000).step_by(5).map(Instant::from_millis) {
        let machines: [&mut dyn Machine; 3] = [&mut host, &mut guest, &mut server];
        for me in 0..3 {
            while let Command::Transmit { to, len } = machines[me].poll_command(now, &mut packet) {
                let to = addresses.iter().position(|&it| it == to).unwrap();
                let datagram = Input::Datagram { from: addresses[me], bytes: &packet[..len] };
                // One with a limit dies on the way.
                match machines[me].hop_limit() {
                    Some(hops) => _ = limited.insert((me, to, hops)),
                    None => machines[to].handle(now, datagram),
                }
            }
        }
    }
    assert_eq!(Vec::from_iter(limited), [(0, 1, 2), (1, 0, 2)]);
    assert_eq!(guest.members().count(), 2);
}
