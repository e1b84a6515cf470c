//! Election and migration.

use mesh_proto::*;
use mesh_tests::*;

#[test]
fn the_longest_serving_member_succeeds_and_the_event_names_the_previous_host() {
    let (mut sim, [a, b, c, d]) = session();
    let (old, new) = (sim.id(a), sim.id(b));
    sim.crash(a);
    sim.run_for(secs(1));

    for node in [b, c, d] {
        assert_eq!(sim.count(node, &Event::HostChanged { host: new, previous: Some(old) }), 1);
        assert_eq!(sim.roster(node), [b, c, d, a], "the old host keeps its seat, at the back");
    }
    sim.finish();
}

#[test]
fn when_host_and_successor_die_together_the_third_takes_over() {
    let (mut sim, [a, b, c, ..]) = session::<5>();
    sim.crash(a);
    sim.crash(b);
    assert!(sim.run_until(secs(1), |sim| sim.agreed_host() == Some(c)).is_some());
    sim.finish();
}

#[test]
fn when_the_host_of_two_leaves_events_and_getters_agree_that_the_other_is_host() {
    let (mut sim, [a, b]) = session();
    let (old, new) = (sim.id(a), sim.id(b));
    sim.session_mut(a).leave();
    sim.run_for(ms(400));

    assert_eq!(sim.count(b, &Event::HostChanged { host: new, previous: Some(old) }), 1);
    assert_eq!(sim.count(b, &Event::MemberLeft { member: old, reason: LeaveReason::Left }), 1);
    assert!(sim.session(b).is_host() && sim.session(b).has_majority());
    assert_eq!((sim.session(b).host(), sim.roster(b)), (Some(new), vec![b]));
    assert!(sim.session(a).is_idle());
    assert_eq!(sim.count(b, &Event::Branched) + sim.count(b, &Event::MajorityLost), 0);
    sim.finish();
}

#[test]
fn everyone_may_leave_at_once() {
    let (mut sim, nodes) = session::<5>();
    nodes.iter().for_each(|&node| sim.session_mut(node).leave());
    assert!(sim.run_until(secs(2), |sim| sim.members().count() == 0).is_some());
    sim.finish();
}

#[test]
fn survivors_see_a_crashed_members_departure_at_the_same_place_among_their_ledger_events() {
    let (mut sim, [a, b, c, d]) = session();
    sim.set_weather(mesh_sim::Weather::delay(ms(25)).jitter(ms(20)).loss(0.1));
    sim.crash(d);
    sim.run_for(secs(10));
    for key in 0..20 {
        sim.session_mut([a, b, c][key % 3]).set(&key.to_string(), b"x").unwrap();
        sim.run_for(ms(50));
    }
    sim.run_for(secs(3));

    let story = |node| {
        sim.picked(node, |event| match *event {
            Event::ValueChanged { key, .. } => Some(key),
            Event::MemberLeft { reason: LeaveReason::Dropped, .. } => Some("left"),
            _ => None,
        })
    };
    let place = story(a).iter().position(|&it| it == "left").unwrap();
    assert!((1..20).contains(&place), "the departure fell among the writes");
    assert_eq!((story(b), story(c)), (story(a), story(a)));
    sim.finish();
}

#[test]
fn a_host_that_only_one_member_hears_is_relayed_and_not_replaced() {
    let (mut sim, [a, b, c, d, _]) = session();
    [b, c, d].into_iter().for_each(|node| sim.cut(a, node));
    sim.run_for(secs(20));

    assert_eq!((sim.rare_paths().takeovers, sim.agreed_host(), sim.roster(b).len()), (0, Some(a), 5));
    sim.finish();
}

#[test]
fn a_host_that_hears_nobody_is_replaced_although_all_hear_it() {
    let (mut sim, [a, b, c]) = session();
    sim.cut_one_way(b, a);
    sim.cut_one_way(c, a);
    sim.run_for(secs(2));
    assert_eq!([b, c].map(|node| sim.session(node).host()), [Some(sim.id(b)); 2]);

    sim.heal();
    assert!(sim.run_until(secs(1), |sim| sim.agreed_host() == Some(b)).is_some());
    sim.finish();
}

#[test]
fn a_minority_elects_nobody() {
    let (mut sim, [a, _, _, d, e]) = session();
    sim.partition(&[d, e]);
    sim.run_for(secs(9));

    assert_eq!(sim.rare_paths().takeovers, 0);
    assert_eq!(sim.hosts(d), [sim.id(a)]);
    sim.finish();
}

#[test]
fn no_host_is_named_between_a_handover_and_its_end() {
    let (mut sim, [a, b, c]) = session();
    let chosen = sim.id(c);
    sim.session_mut(a).hand_over(chosen).unwrap();
    assert_eq!((sim.session(a).host(), sim.session(a).is_host()), (None, false));
    assert_eq!(sim.session_mut(a).send(To::Host, Channel::Unreliable, b""), Err(Error::NoHost));

    sim.run_for(ms(300));
    assert_eq!((sim.agreed_host(), sim.roster(b)), (Some(c), vec![c, b, a]));
    sim.finish();
}

#[test]
fn a_reluctant_host_and_a_leaver_do_not_hand_the_role_back_and_forth() {
    let (mut sim, [a, b]) = session();
    sim.session_mut(b).set_host_preference(HostPreference::Never).unwrap();
    sim.run_for(secs(1));
    sim.session_mut(a).set("last", b"words").unwrap();
    sim.session_mut(a).send(To::All, Channel::Reliable(0), &[0; 16_000]).unwrap();
    sim.session_mut(a).leave();
    sim.run_for(secs(1));

    assert_eq!(
        (sim.roster(b), sim.rare_paths().takeovers, sim.session(b).get("last")),
        (vec![b], 1, Some(&b"words"[..]))
    );
    sim.finish();
}
