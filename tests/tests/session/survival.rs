//! Relays, splits, merges, reboots and absences.

use mesh_proto::*;
use mesh_sim::{Node, Sim};
use mesh_tests::*;

fn relayed_pairs(sim: &Sim, nodes: &[Node]) -> Vec<(Node, Node)> {
    let pairs = nodes.iter().flat_map(|&a| nodes.iter().map(move |&b| (a, b)));
    pairs.filter(|&(a, b)| sim.session(a).peer_stats(sim.id(b)).is_some_and(|stats| stats.relayed)).collect()
}

#[test]
fn when_one_link_breaks_only_that_pair_is_relayed_and_it_goes_direct_again() {
    for one_way in [false, true] {
        let (mut sim, nodes @ [_, b, c, _]) = session();
        if one_way {
            sim.cut_one_way(b, c)
        } else {
            sim.cut(b, c)
        }
        let to = sim.id(c);
        sim.session_mut(b).send(to, Channel::Reliable(0), &[7; 16_000]).unwrap();
        sim.run_for(secs(20));
        assert_eq!(relayed_pairs(&sim, &nodes), [(b, c), (c, b)]);
        assert_eq!((sim.messages(c), sim.roster(b)), (vec![&[7; 16_000][..]], nodes.to_vec()));

        sim.heal();
        sim.run_for(ms(500));
        assert_eq!((relayed_pairs(&sim, &nodes), sim.rare_paths().link_resets), (vec![], 0));
        sim.finish();
    }
}

#[test]
fn a_link_that_the_platform_gives_up_is_relayed_without_waiting_for_silence() {
    let (mut sim, [_, b, c, _]) = session();
    let (address, to, now) = (sim.address(c), sim.id(c), Instant::ZERO + sim.now());
    sim.cut(b, c);
    sim.session_mut(b).handle(now, Input::Unreachable { address });
    sim.session_mut(b).send(to, Channel::Reliable(0), b"hello").unwrap();

    sim.run_for(ms(400));
    assert_eq!(sim.messages(c), [b"hello"]);
}

#[test]
fn a_pair_finds_the_one_member_that_can_relay_and_another_when_that_dies() {
    let (mut sim, nodes) = session::<8>();
    let [a, b, .., spare, relay] = nodes;
    nodes[..6].iter().for_each(|&node| sim.cut(b, node));
    sim.cut(a, spare);
    sim.run_for(secs(2));
    assert_eq!(sim.session(a).member(sim.id(b)).unwrap().presence, Presence::Responsive);

    sim.heal();
    nodes[..6].iter().for_each(|&node| sim.cut(b, node));
    sim.crash(relay);
    sim.session_mut(b).send(To::Host, Channel::Reliable(0), b"still here").unwrap();
    assert!(sim.run_until(secs(2), |sim| sim.messages(a).len() == 1).is_some());
    sim.finish();
}

#[test]
fn of_a_pair_with_no_path_at_all_the_junior_is_removed() {
    let (mut sim, [a, b, c, d, e]) = session();
    // d reaches only b and e only c, so each reaches the host by a relay, and not the other.
    [(d, a), (d, c), (d, e), (e, a), (e, b)].into_iter().for_each(|(x, y)| sim.cut(x, y));
    sim.run_for(secs(15));
    assert_eq!(sim.roster(a), [a, b, c, d]);

    sim.heal();
    assert!(sim.unite(&[a, b, c, d, e], secs(10)).is_some());
    sim.finish();
}

#[test]
fn joining_over_a_relay_is_an_option() {
    let mut lenient = settings();
    lenient.rules.join_over_relay = true;
    for unreachable in 0..2 {
        let (mut sim, nodes @ [.., c]) = session_with::<3>(&lenient);
        let joiner = sim.joiner(&settings(), c);
        sim.cut(joiner, nodes[unreachable]);

        assert_eq!(sim.outcome(joiner), Ok(()));
        sim.run_for(secs(1));
        assert!(sim.session(joiner).peer_stats(sim.id(nodes[unreachable])).unwrap().relayed);
        sim.finish();
    }
}

#[test]
fn a_side_with_no_majority_is_told_and_its_writes_wait_while_messages_go_on() {
    let (mut sim, [a, b, c, d]) = session();
    sim.partition(&[c, d]);
    sim.run_for(secs(1));
    sim.session_mut(a).set("k", b"v").unwrap();
    sim.session_mut(c).send(To::All, Channel::Reliable(0), b"hello").unwrap();
    sim.run_for(secs(5));
    assert!([a, b, c, d].iter().all(|&node| sim.count(node, &Event::MajorityLost) == 1));
    assert_eq!((sim.outcomes(a), sim.messages(d).len(), sim.messages(a).len()), (vec![], 1, 0));

    sim.heal();
    sim.run_for(secs(1));
    assert!([a, b, c, d].iter().all(|&node| sim.count(node, &Event::MajorityRegained) == 1));
    assert_eq!((sim.outcomes(a), sim.messages(a).len()), (vec![Outcome::Confirmed], 1));
    sim.finish();
}

#[test]
fn a_side_that_was_told_to_wait_waits_for_ever_and_then_carries_on() {
    let mut patient = settings();
    patient.rules.on_split = OnSplit::Wait;
    let (mut sim, nodes @ [a, _, c, d]) = session_with(&patient);
    sim.partition(&[c, d]);
    sim.session_mut(d).set("k", b"v").unwrap();
    sim.run_for(secs(600));
    assert_eq!((sim.rare_paths().branches, sim.roster(c)), (0, nodes.to_vec()));

    sim.heal();
    sim.run_for(secs(2));
    assert_eq!((sim.session(a).get("k"), sim.rare_paths().merges), (Some(&b"v"[..]), 0));
    sim.finish();
}

#[test]
fn branches_merge_and_the_losers_are_told_that_their_state_was_replaced() {
    let (mut sim, nodes @ [a, b, c, d, e]) = session();
    let character = sim.session_mut(a).spawn(Spawn::new(Motion::at([1.0, 2.0, 3.0]))).unwrap();
    sim.run_for(secs(1));
    sim.partition(&[a, b]);
    sim.run_for(secs(12));
    assert_eq!([a, b, c].map(|node| sim.count(node, &Event::Branched)), [1, 1, 0]);
    sim.session_mut(b).set("winner", b"few").unwrap();
    sim.session_mut(b).set("only here", b"few").unwrap();
    sim.session_mut(d).set("winner", b"many").unwrap();
    sim.run_for(secs(1));
    assert_eq!(sim.session(a).get("winner"), Some(&b"few"[..]));

    sim.heal();
    assert!(sim.unite(&nodes, secs(3)).is_some());
    sim.run_for(secs(1));
    assert_eq!(nodes.map(|node| sim.count(node, &Event::StateReplaced)), [1, 1, 0, 0, 0]);
    assert_eq!((sim.agreed_host(), sim.session(a).get("winner")), (Some(c), Some(&b"many"[..])));
    assert_eq!(sim.count(a, &Event::ValueChanged { key: "only here", value: None }), 1);
    assert_eq!(
        sim.session(e).entity(character).map(|it| (it.owner, it.pose.is_some())),
        Some((sim.id(a), true))
    );
    sim.finish();
}

#[test]
fn of_two_equal_branches_the_one_with_the_host_wins() {
    let (mut sim, nodes @ [a, b, _, d]) = session();
    sim.partition(&[a, d]);
    sim.run_for(secs(12));
    assert!(sim.session(b).is_host());
    sim.heal();
    assert!(sim.unite(&nodes, secs(3)).is_some());
    assert_eq!(sim.agreed_host(), Some(a));
    sim.finish();
}

#[test]
fn a_session_that_falls_wholly_apart_comes_back_together() {
    let (mut sim, nodes) = session::<8>();
    nodes.iter().for_each(|&node| sim.partition(&[node]));
    sim.run_for(secs(30));
    assert_eq!(sim.rare_paths().branches, 8);
    sim.heal();
    assert!(sim.unite(&nodes, secs(8)).is_some());
    sim.finish();
}

#[test]
fn a_merge_that_cannot_fit_says_so_and_leaves_both_branches_whole() {
    let mut five = settings();
    five.limits.members = 5;
    let (mut sim, [a, b, c, d, e]) = session_with(&five);
    sim.partition(&[d, e]);
    sim.run_for(secs(12));
    let newcomer = sim.joiner(&five, a);
    sim.outcome(newcomer).unwrap();
    sim.heal();
    sim.run_for(secs(30));

    assert_eq!((sim.roster(a), sim.roster(d)), (vec![a, b, c, newcomer], vec![d, e]));
    assert_eq!([d, e].map(|node| sim.count(node, &Event::MergeFailed { reason: JoinFailure::Full })), [1, 1]);

    sim.session_mut(newcomer).leave();
    assert!(sim.unite(&[a, b, c, d, e], secs(8)).is_some());
    sim.finish();
}

#[test]
fn the_search_for_a_lost_member_backs_off_and_ends_and_nobody_searches_for_a_leaver() {
    let (mut sim, [a, _, lost, leaver, _]) = session();
    sim.crash(lost);
    sim.session_mut(leaver).leave();
    sim.run_for(secs(11));
    let to_leaver = sim.link_traffic(a, leaver);
    let mut probes_in = |seconds| {
        let before = sim.link_traffic(a, lost);
        sim.run_for(secs(seconds));
        (sim.link_traffic(a, lost) - before).datagrams
    };
    let (early, late) = (probes_in(10), probes_in(10));
    assert!(early > late && (1..=5).contains(&late), "{early}, then {late}");
    assert!(probes_in(3600) <= 1800);
    assert_eq!(probes_in(3600), 0);
    assert_eq!(sim.link_traffic(a, leaver), to_leaver);
}

#[test]
fn a_link_survives_a_change_of_address() {
    let (mut sim, [a, b, c]) = session();
    sim.change_address(a);
    sim.session_mut(b).send(To::All, Channel::Reliable(0), b"where are you").unwrap();
    sim.run_for(secs(2));

    assert_eq!(sim.session(c).peer_stats(sim.id(a)).unwrap().address, Some(sim.address(a)));
    assert_eq!((sim.messages(a).len(), sim.rare_paths().link_resets, sim.rare_paths().takeovers), (1, 0, 0));
    sim.finish();
}

#[test]
fn a_member_reconnects_after_a_long_outage_at_a_new_address_although_the_session_is_closed() {
    let (mut sim, nodes @ [a, _, c]) = session();
    sim.session_mut(a).set_closed(true).unwrap();
    sim.partition(&[c]);
    sim.run_for(secs(900));
    sim.change_address(c);
    sim.heal();

    assert!(sim.unite(&nodes, secs(4)).is_some());
    assert_eq!(sim.count(c, &Event::StateReplaced), 1);
    sim.finish();
}

#[test]
fn a_frozen_host_wakes_yields_and_catches_up() {
    for (members, frozen_for) in [(3, 3), (3, 30), (2, 30)] {
        let mut sim = network(1);
        let nodes = sim.start_session(members, &settings());
        sim.stall(nodes[0], secs(frozen_for));
        sim.session_mut(nodes[1]).set("k", b"meanwhile").unwrap();
        sim.run_for(secs(frozen_for));

        assert!(sim.unite(&nodes, secs(3)).is_some(), "{members} members, {frozen_for} s");
        sim.run_for(ms(500));
        assert_eq!(
            (sim.agreed_host(), sim.session(nodes[0]).get("k")),
            (Some(nodes[1]), Some(&b"meanwhile"[..]))
        );
        sim.finish();
    }
}

#[test]
fn a_member_that_is_away_hands_over_and_keeps_its_seat_until_it_is_due_back() {
    for members in [2, 3] {
        let mut sim = network(1);
        let nodes = sim.start_session(members, &settings());
        let (a, b, member) = (nodes[0], nodes[1], sim.id(nodes[0]));
        sim.session_mut(a).away(secs(60)).unwrap();
        sim.run_for(ms(200));
        assert!(sim.session(b).is_host());
        sim.stall(a, secs(50));
        sim.run_for(secs(50));
        assert_eq!(sim.session(b).member(member).unwrap().presence, Presence::Away);

        sim.session_mut(a).back();
        sim.run_for(secs(1));
        assert_eq!(sim.count(b, &Event::PresenceChanged { member, presence: Presence::Responsive }), 1);
        assert_eq!(sim.rare_paths().branches + sim.rare_paths().merges, 0);

        sim.session_mut(a).away(secs(20)).unwrap();
        sim.run_for(ms(200));
        sim.crash(a);
        sim.run_for(secs(21));
        assert_eq!(sim.count(b, &Event::MemberLeft { member, reason: LeaveReason::Dropped }), 1);
        sim.finish();
    }
}

fn devices(sim: &mut Sim, count: u8) -> Vec<Node> {
    let device = |serial: u8| {
        let mut settings = settings();
        (settings.limits.members, settings.device) = (count.max(2), Some(DeviceId::new(&[serial])));
        settings
    };
    (0..count).map(|serial| sim.add(&device(serial))).collect()
}

#[test]
fn a_rebooted_device_takes_back_its_seat_profile_and_entities_even_in_a_full_session() {
    for (count, rebooted) in [(4, 2), (4, 0), (2, 1), (2, 0)] {
        let mut sim = network(1);
        let nodes = devices(&mut sim, count);
        sim.form_session(&nodes);
        let (node, other) = (nodes[rebooted], nodes[(rebooted + 1) % nodes.len()]);
        let (former, slot, contact) = (sim.id(node), sim.session(node).slot(), sim.address(other));
        sim.session_mut(node).set_profile(b"red").unwrap();
        let kart = sim.session_mut(node).spawn(Spawn::new(Motion::at([4.0, 0.0, 0.0]))).unwrap();
        sim.run_for(secs(1));

        sim.reboot(node);
        sim.session_mut(node).join(contact, b"").unwrap();
        assert!(sim.unite(&nodes, ms(1500)).is_some(), "device {rebooted} of {count}");
        sim.run_for(ms(200));
        let (session, id) = (sim.session(node), sim.id(node));
        assert_eq!((session.slot(), session.member(id).unwrap().profile), (slot, &b"red"[..]));
        assert_eq!(
            session.entity(kart).map(|it| (it.owner, it.pose.unwrap().position[0].round())),
            Some((id, 4.0))
        );
        assert_eq!(sim.count(other, &Event::MemberLeft { member: former, reason: LeaveReason::Rebooted }), 1);
        assert_eq!(sim.rare_paths().branches, 0);
        sim.finish();
    }
}

#[test]
fn a_second_device_with_the_same_id_cannot_push_out_the_first() {
    let mut sim = network(1);
    let nodes = devices(&mut sim, 3);
    sim.form_session(&nodes);
    let (twin, contact) = (devices(&mut sim, 3)[1], sim.address(nodes[0]));
    sim.session_mut(twin).join(contact, b"").unwrap();
    assert_eq!(sim.outcome(twin), Err(JoinFailure::DeviceInUse));
    assert_eq!(sim.roster(nodes[0]), nodes);
}

#[test]
fn a_merge_that_fills_the_session_exactly_is_not_refused() {
    let mut eight = settings();
    eight.limits.members = 8;
    let (mut sim, nodes) = session_with::<8>(&eight);
    sim.partition(&nodes[4..]);
    sim.run_for(secs(15));
    sim.heal();
    assert!(sim.unite(&nodes, secs(3)).is_some());
    assert!(
        nodes.iter().all(|&node| sim.count(node, &Event::MergeFailed { reason: JoinFailure::Full }) == 0)
    );
}

#[test]
fn a_link_comes_back_after_more_packets_than_their_numbers_can_tell_apart() {
    let mut patient = settings();
    patient.rules.on_split = OnSplit::Wait;
    let (mut sim, [a, b]) = session_with(&patient);
    sim.cut(a, b);
    sim.run_for(secs(3 * 3600));
    sim.heal();
    sim.session_mut(b).set("k", b"v").unwrap();
    sim.run_for(secs(2));

    assert_eq!(sim.session(a).get("k"), Some(&b"v"[..]));
    assert_eq!(
        [(a, b), (b, a)].map(|(node, other)| sim.count(node, &Event::LinkReset { member: sim.id(other) })),
        [1, 1]
    );
    sim.finish();
}

#[test]
fn a_small_device_can_relay_between_two_large_ones() {
    let (mut sim, mut small) = (network(1), settings());
    (small.limits, small.limits.entities) = (Limits::SMALL, settings().limits.entities);
    (small.limits.message_bytes, small.limits.pool_bytes) = (256, 1024);
    let nodes @ [_, b, c] = [sim.add(&small), sim.add(&settings()), sim.add(&settings())];
    sim.form_session(&nodes);
    sim.cut(b, c);
    (0..20).for_each(|_| sim.session_mut(b).send(To::All, Channel::Reliable(0), &[1; 256]).unwrap());
    sim.run_for(secs(10));
    assert_eq!(sim.messages(c).len(), 20);
}

#[test]
fn a_branch_that_keeps_failing_to_merge_does_not_starve_other_joiners() {
    let mut one_at_a_time = settings();
    one_at_a_time.limits.joiners = 1;
    let mut sim = network(1);
    let (broadcast, [a, b, stuck, newcomer]) =
        (sim.local_network(), [(); 4].map(|()| sim.add(&one_at_a_time)));
    sim.form_session(&[a, b]);
    sim.session_mut(stuck).found().unwrap();
    sim.cut(stuck, b);
    [a, stuck].into_iter().for_each(|node| sim.session_mut(node).gather("den", broadcast).unwrap());
    sim.run_for(secs(5));
    assert_eq!(sim.count(stuck, &Event::MergeFailed { reason: JoinFailure::Unreachable(sim.id(b)) }), 1);

    let contact = sim.address(a);
    sim.session_mut(newcomer).join(contact, b"").unwrap();
    assert!(sim.unite(&[a, b, newcomer], secs(4)).is_some());
}

#[test]
fn two_that_move_at_once_either_find_each_other_or_go_their_own_ways() {
    for after in (0..200).step_by(10) {
        let (mut sim, [a, b]) = session();
        sim.change_address(a);
        sim.run_for(ms(after));
        sim.change_address(b);
        sim.run_for(secs(15));
        sim.session_mut(a).set("k", b"v").unwrap();
        sim.run_for(secs(1));
        assert_eq!(sim.outcomes(a), [Outcome::Confirmed], "{after} ms apart");
    }
}

#[test]
fn an_unsealed_link_follows_its_peer_to_a_new_address_without_staying_relayed() {
    let mut trusting = settings();
    trusting.security = Security::TrustTransport;
    let (mut sim, nodes @ [a, b, _]) = session_with(&trusting);
    sim.cut(a, b);
    sim.run_for(secs(2));
    sim.change_address(a);
    sim.heal();
    sim.run_for(secs(3));
    assert_eq!((relayed_pairs(&sim, &nodes), sim.unite(&nodes, secs(0))), (vec![], Some(secs(0))));
}
