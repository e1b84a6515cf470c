//! Starting with no host agreed: matchmaking lists, and the local network.

use mesh_proto::*;
use mesh_sim::{Node, Sim, Traffic, Weather};
use mesh_tests::*;

/// Nodes that were switched on a second apart, oldest first.
fn aged<const N: usize>(seed: u64) -> (Sim, [Node; N]) {
    let mut sim = network(seed);
    let nodes = [(); N].map(|()| {
        sim.run_for(secs(1));
        sim.add(&settings())
    });
    (sim, nodes)
}

fn participate(sim: &mut Sim, node: Node, list: &[Node]) {
    for &other in list {
        let address = sim.address(other);
        sim.session_mut(node).add_participant(address).unwrap();
    }
}

fn gather(sim: &mut Sim, node: Node, lobby: &str) {
    let broadcast = sim.local_network();
    sim.session_mut(node).gather(lobby, broadcast).unwrap();
}

/// They become one session, and none was ever told of any host but this one.
fn assert_settles_on(mut sim: Sim, nodes: &[Node], host: Node) {
    assert!(sim.unite(nodes, secs(8)).is_some());
    sim.run_for(secs(1));
    nodes.iter().for_each(|&node| assert_eq!(sim.hosts(node), [sim.id(host)], "{node}"));
    sim.finish();
}

#[test]
fn the_longest_running_participant_hosts_and_nobody_hears_of_another() {
    for seed in 0..10 {
        let (mut sim, nodes) = aged::<6>(seed);
        sim.set_weather(Weather::delay(ms(25)).jitter(ms(10)).loss(0.05));
        for &node in nodes.iter().rev() {
            participate(&mut sim, node, &nodes);
            sim.run_for(ms(100));
        }
        assert_settles_on(sim, &nodes, nodes[0]);
    }
}

#[test]
fn participants_that_add_their_lists_as_they_start_are_hosted_by_the_first() {
    let mut sim = network(1);
    let nodes = [(); 3].map(|()| sim.add(&settings()));
    for node in nodes {
        sim.reboot(node);
        participate(&mut sim, node, &nodes);
        sim.run_for(secs(1));
    }
    assert_settles_on(sim, &nodes, nodes[0]);
}

#[test]
fn a_participant_that_resets_its_age_does_not_win_by_having_played_alone() {
    let (mut sim, nodes @ [a, b, _]) = aged(1);
    sim.run_for(secs(1));
    sim.session_mut(a).reset_host_calculation().unwrap();
    nodes.iter().for_each(|&node| participate(&mut sim, node, &nodes));
    sim.run_for(ms(200));
    assert_eq!(sim.session(b).host(), None);
    assert_eq!(sim.session_mut(b).reset_host_calculation(), Err(Error::AlreadyInSession));
    assert_settles_on(sim, &nodes, b);
}

#[test]
fn lists_need_only_connect_and_may_name_the_dead() {
    let (mut sim, [a, b, c, d, dead]) = aged(1);
    sim.crash(dead);
    participate(&mut sim, a, &[c, dead]);
    participate(&mut sim, c, &[d]);
    participate(&mut sim, d, &[b]);
    participate(&mut sim, b, &[d]);
    assert_settles_on(sim, &[a, b, c, d], a);
}

#[test]
fn a_late_participant_joins_the_settled_session_however_old_it_is() {
    let (mut sim, nodes @ [a, b, c]) = aged(1);
    participate(&mut sim, b, &[c]);
    participate(&mut sim, c, &[b]);
    sim.run_for(secs(3));
    participate(&mut sim, a, &[c]);
    assert_settles_on(sim, &nodes, b);
}

#[test]
fn a_list_that_nobody_answers_fails_by_name() {
    let (mut sim, [a, b]) = aged(1);
    participate(&mut sim, a, &[a, b]);
    assert_eq!(sim.outcome(a), Err(JoinFailure::NoAnswer));
}

#[test]
fn devices_switched_on_in_any_order_end_up_in_one_session() {
    for (seed, gap) in [0, 30, 400, 1190, 1300, 5000].into_iter().enumerate() {
        let (mut sim, nodes) = aged::<6>(seed as u64);
        sim.set_weather(Weather::delay(ms(5)).jitter(ms(5)).loss(0.1));
        for node in nodes {
            gather(&mut sim, node, "den");
            sim.run_for(ms(gap));
        }
        assert!(sim.unite(&nodes, secs(8)).is_some(), "{gap} ms apart");
        sim.finish();
    }
}

#[test]
fn another_room_key_or_application_stays_apart() {
    let (mut sim, [a, b, next_door]) = aged(1);
    let (mut other_key, other_game) = (settings(), Settings::new("other", settings().security));
    other_key.security = Security::Key(Key::from_bytes([9; 32]));
    let strangers = [sim.add(&other_key), sim.add(&other_game)];
    [a, b].into_iter().chain(strangers).for_each(|node| gather(&mut sim, node, "den"));
    gather(&mut sim, next_door, "attic");
    sim.run_for(secs(10));

    assert_eq!(
        [a, b, next_door, strangers[0], strangers[1]].map(|node| sim.roster(node).len()),
        [2, 2, 1, 1, 1]
    );
}

#[test]
fn devices_come_back_together_after_the_access_point_reboots_and_renumbers_them() {
    for outage in [3, 60] {
        let (mut sim, [a, b, c, d, late]) = aged(1);
        [a, b, c, d].into_iter().for_each(|node| gather(&mut sim, node, "den"));
        sim.unite(&[a, b, c, d], secs(5)).unwrap();
        [a, b, c, d, late].into_iter().for_each(|node| sim.partition(&[node]));
        gather(&mut sim, late, "den");
        sim.run_for(secs(outage));
        [a, b, c, d].into_iter().for_each(|node| sim.change_address(node));
        sim.heal();

        assert!(sim.unite(&[a, b, c, d, late], secs(6)).is_some(), "after {outage} s");
        sim.finish();
    }
}

#[test]
fn unsealed_devices_that_are_all_renumbered_find_each_other_by_beacon() {
    let mut trusting = settings();
    (trusting.security, trusting.rules.on_split) = (Security::TrustTransport, OnSplit::Wait);
    let (mut sim, nodes @ [a, b]) = session_with(&trusting);
    for node in nodes {
        gather(&mut sim, node, "den");
        sim.change_address(node);
    }
    sim.session_mut(b).set("k", b"v").unwrap();
    sim.run_for(secs(3));
    assert_eq!(sim.session(a).get("k"), Some(&b"v"[..]));
}

#[test]
fn a_player_lists_the_sessions_on_the_network_without_their_keys() {
    let mut listed = settings();
    listed.listed = true;
    let (mut sim, [host, _]) = session_with(&listed);
    sim.session_mut(host).set_profile(b"ada's game").unwrap();
    sim.start_session(1, &settings());
    let (player, broadcast) = (sim.add(&Settings::new("tests", Security::Open)), sim.local_network());
    sim.run_for(secs(1));
    sim.session_mut(player).search(broadcast);
    sim.run_for(ms(400));
    sim.session_mut(player).stop_search();
    sim.run_for(secs(2));

    let found =
        sim.picked(player, |event| if let Event::SessionFound(it) = event { Some(it.clone()) } else { None });
    let [it] = &found[..] else { panic!("{found:?}") };
    assert_eq!(
        (it.name(), it.members, it.capacity, it.locked, it.closed),
        (&b"ada's game"[..], 2, 16, true, false)
    );
    assert_eq!((Some(it.session), it.address), (sim.session(host).session_id(), sim.address(host)));
}

#[test]
fn a_member_that_is_not_host_can_open_its_session_to_a_room() {
    let (mut sim, [a, b]) = session();
    gather(&mut sim, b, "den");
    let newcomer = sim.add(&settings());
    gather(&mut sim, newcomer, "den");
    assert_settles_on(sim, &[a, b, newcomer], a);
}

#[test]
fn devices_fill_one_session_and_then_open_another() {
    for seed in 0..12 {
        let (mut sim, mut settings) = (network(seed), settings());
        (settings.limits.members, settings.limits.joiners) = (4, 1 + seed as u8 % 3);
        sim.set_weather(Weather::delay(ms(5)).jitter(ms(5)).loss(0.05));
        for device in 0..8 + seed % 2 * 4 {
            settings.device = (seed % 4 < 2).then(|| DeviceId::new(&[device as u8]));
            let node = sim.add(&settings);
            gather(&mut sim, node, "den");
            sim.run_for(ms(seed / 4 * 130));
        }
        let are_fours = |sim: &Sim| sim.running().all(|(_, it)| it.members().count() == 4);
        assert!(sim.run_until(secs(10), are_fours).is_some(), "seed {seed}");

        sim.run_for(secs(6));
        let pairs = sim.nodes().flat_map(|from| sim.nodes().map(move |to| (from, to)));
        let apart: Vec<_> = pairs.filter(|(from, to)| !sim.roster(*from).contains(to)).collect();
        let sent = |sim: &Sim| apart.iter().map(|&(from, to)| sim.link_traffic(from, to)).sum::<Traffic>();
        let before = sent(&sim);
        sim.run_for(secs(10));
        let between = sent(&sim) - before;
        assert_eq!(
            between.bytes,
            96 * between.datagrams,
            "only beacons pass between them: nobody goes on asking"
        );
        sim.finish();
    }
}

#[test]
fn a_device_that_restarts_takes_back_its_seat_in_a_full_session() {
    let (mut sim, mut settings) = (network(1), settings());
    settings.limits.members = 3;
    let nodes @ [_, _, c] = [0, 1, 2].map(|device| {
        settings.device = Some(DeviceId::new(&[device]));
        let node = sim.add(&settings);
        gather(&mut sim, node, "den");
        sim.run_for(secs(3));
        node
    });
    sim.reboot(c);
    gather(&mut sim, c, "den");

    assert!(sim.unite(&nodes, secs(4)).is_some());
}
