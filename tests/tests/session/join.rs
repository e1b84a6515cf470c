//! Verified join.

use mesh_proto::*;
use mesh_sim::{Node, Sim, Weather};
use mesh_tests::*;

fn screened(screening: Screening) -> (Sim, [Node; 3]) {
    let mut sim = network(1);
    let mut strict = settings();
    strict.screening = screening;
    let nodes = [sim.add(&strict), sim.add(&settings()), sim.add(&settings())];
    // The second host admits the third member, and then hands the role to the strict one.
    sim.form_session(&[nodes[1], nodes[0], nodes[2]]);
    let host = sim.id(nodes[0]);
    sim.session_mut(nodes[1]).hand_over(host).unwrap();
    sim.run_for(secs(1));
    (sim, nodes)
}

fn assert_never_in(sim: &mut Sim, members: &[Node], joiner: Node) {
    sim.run_for(secs(3));
    let id = sim.id(joiner);
    assert_eq!(sim.session(joiner).linked().count(), 0);
    for &member in members {
        assert!(
            !sim.events(member)
                .iter()
                .any(|(_, it)| matches!(it, Event::MemberJoined { member, .. } if *member == id))
        );
        assert!(sim.session(member).linked().all(|peer| peer != id), "{member} kept a link");
    }
}

#[test]
fn a_joiner_asks_any_member_and_learns_everything() {
    let (mut sim, [a, b, c]) = session();
    sim.session_mut(a).set_profile(b"ada").unwrap();
    let joiner = sim.add(&settings());
    assert_eq!(sim.session(joiner).host(), None);
    let contact = sim.address(c);
    sim.session_mut(joiner).set_profile(b"dee").unwrap();
    sim.session_mut(joiner).join(contact, b"").unwrap();

    assert_eq!(sim.outcome(joiner), Ok(()));
    sim.run_for(ms(200));
    assert!([a, b, c, joiner].iter().all(|&node| sim.roster(node) == [a, b, c, joiner]));
    assert_eq!(sim.count(joiner, &Event::HostChanged { host: sim.id(a), previous: None }), 1);
    assert_eq!(sim.session(joiner).member(sim.id(a)).unwrap().profile, b"ada");
    assert_eq!(sim.session(b).member(sim.id(joiner)).unwrap().profile, b"dee");
    sim.finish();
}

#[test]
fn both_ends_are_told_which_paths_to_open() {
    let (mut sim, [a, b, c]) = session();
    let joiner = sim.joiner(&settings(), a);
    sim.outcome(joiner).unwrap();

    for member in [b, c] {
        assert_eq!(
            sim.count(joiner, &Event::PathWanted { peer: sim.id(member), address: sim.address(member) }),
            1
        );
        assert_eq!(
            sim.count(member, &Event::PathWanted { peer: sim.id(joiner), address: sim.address(joiner) }),
            1
        );
    }
}

#[test]
fn the_host_screens_a_request_and_accepts_the_verified_joiner_with_data() {
    let (mut sim, [a, b, _]) = screened(Screening::Twice);
    let (joiner, contact) = (sim.add(&settings()), sim.address(a));
    let peer = sim.id(joiner);
    sim.session_mut(joiner).set_profile(b"dee").unwrap();
    sim.session_mut(joiner).join(contact, b"ticket").unwrap();

    sim.run_for(secs(8));
    assert_eq!(sim.count(a, &Event::JoinRequested { peer, profile: b"dee", data: b"ticket" }), 1);
    assert_eq!(sim.link_traffic(joiner, b).datagrams, 0, "it must not know the members yet");
    assert_eq!(sim.session_mut(b).accept(peer, b""), Err(Error::NotHost));
    sim.session_mut(a).accept(peer, b"").unwrap();

    sim.run_for(secs(8));
    assert_eq!(sim.count(a, &Event::JoinVerified { peer, profile: b"dee", data: b"ticket" }), 1);
    assert_eq!(sim.roster(a).len(), 3);
    sim.session_mut(a).accept(peer, b"red team").unwrap();

    sim.outcome(joiner).unwrap();
    let welcomes =
        sim.picked(joiner, |it| if let Event::Joined { welcome, .. } = *it { Some(welcome) } else { None });
    assert_eq!(welcomes, [b"red team"]);
    sim.finish();
}

#[test]
fn a_rejected_joiner_gets_the_data_and_every_link_is_closed() {
    for screening in [Screening::OnRequest, Screening::OnceVerified] {
        let (mut sim, members) = screened(screening);
        let joiner = sim.joiner(&settings(), members[0]);
        sim.run_for(secs(1));
        let peer = sim.id(joiner);
        sim.session_mut(members[0]).reject(peer, b"level too low").unwrap();

        assert_eq!(sim.outcome(joiner), Err(JoinFailure::Rejected));
        assert_eq!(
            sim.count(joiner, &Event::JoinFailed { reason: JoinFailure::Rejected, data: b"level too low" }),
            1
        );
        assert_never_in(&mut sim, &members, joiner);
        assert_eq!(sim.session_mut(members[0]).accept(peer, b""), Err(Error::UnknownPeer));
        sim.finish();
    }
}

#[test]
fn a_host_that_never_decides_ends_the_join() {
    let (mut sim, [a, ..]) = screened(Screening::OnRequest);
    let joiner = sim.joiner(&settings(), a);
    assert_eq!(sim.outcome(joiner), Err(JoinFailure::TimedOut));
}

#[test]
fn a_joiner_that_cannot_reach_one_member_is_told_which_and_nobody_admits_it() {
    for one_way in [false, true] {
        let (mut sim, [a, b, c]) = session();
        let joiner = sim.joiner(&settings(), a);
        if one_way {
            sim.cut_one_way(c, joiner)
        } else {
            sim.cut(c, joiner)
        }

        assert_eq!(sim.outcome(joiner), Err(JoinFailure::Unreachable(sim.id(c))));
        assert_never_in(&mut sim, &[a, b, c], joiner);
        sim.finish();
    }
}

#[test]
fn a_joiner_that_cannot_reach_the_host_is_told_so() {
    let (mut sim, [a, b]) = session();
    let joiner = sim.joiner(&settings(), b);
    sim.cut(a, joiner);
    assert_eq!(sim.outcome(joiner), Err(JoinFailure::Unreachable(sim.id(a))));
}

#[test]
fn the_platform_can_say_that_a_member_is_unreachable_and_the_join_fails_at_once() {
    let (mut sim, [a, _, c]) = session();
    let (joiner, address, start) = (sim.joiner(&settings(), a), sim.address(c), sim.now());
    sim.cut(c, joiner);
    sim.run_for(ms(300));
    let now = Instant::ZERO + sim.now();
    sim.session_mut(joiner).handle(now, Input::Unreachable { address });

    assert_eq!(sim.outcome(joiner), Err(JoinFailure::Unreachable(sim.id(c))));
    assert!(sim.now() - start < ms(500));
}

#[test]
fn a_member_that_dies_silently_during_a_join_does_not_fail_it() {
    let (mut sim, [a, b, c, d]) = session();
    let joiner = sim.joiner(&settings(), a);
    sim.run_for(ms(130));
    sim.crash(d);

    assert_eq!(sim.outcome(joiner), Ok(()));
    assert!(sim.unite(&[a, b, c, joiner], secs(12)).is_some());
    sim.finish();
}

#[test]
fn the_host_may_die_at_any_point_once_the_joiner_knows_another_member() {
    for (contact, after) in (0..400).step_by(10).flat_map(|after| [(0, after + 160), (2, after)]) {
        let (mut sim, members @ [a, b, c]) = session();
        let joiner = sim.joiner(&settings(), members[contact]);
        sim.run_for(ms(after));
        sim.crash(a);

        let joined =
            sim.run_until(secs(3), |sim| sim.session(joiner).slot().is_some() && sim.agree(&[b, c, joiner]));
        assert!(joined.is_some(), "the host died after {after} ms");
        assert_eq!(sim.agreed_host(), Some(b));
        sim.finish();
    }
}

#[test]
fn fifteen_joiners_at_once_all_get_in_and_all_reach_each_other() {
    let (mut sim, [host]) = session();
    let mut nodes = vec![host];
    nodes.extend((0..15).map(|_| sim.joiner(&settings(), host)));

    assert!(sim.unite(&nodes, secs(10)).is_some());
    assert!(nodes.iter().all(|&node| sim.session(node).linked().count() == 15));
    sim.finish();
}

#[test]
fn of_three_joiners_for_the_last_seat_one_gets_it_and_two_are_told_that_it_is_full() {
    let mut small = settings();
    small.limits.members = 3;
    let (mut sim, [a, _]) = session_with(&small);
    let joiners = [(); 3].map(|()| sim.joiner(&settings(), a));
    sim.run_for(secs(3));

    let full = Event::JoinFailed { reason: JoinFailure::Full, data: &[] };
    assert_eq!(joiners.iter().map(|&it| sim.count(it, &full)).sum::<usize>(), 2);
    assert_eq!(sim.roster(a).len(), 3);
    sim.finish();
}

#[test]
fn a_joiner_that_does_not_belong_is_given_a_named_reason_within_a_second() {
    type Change = fn(&mut Settings);
    let cases: [(Change, JoinFailure); 6] = [
        (|it| it.security = Security::Key(Key::from_bytes([8; 32])), JoinFailure::WrongKey),
        (|it| it.security = Security::Open, JoinFailure::WrongKey),
        (|it| it.security = Security::TrustTransport, JoinFailure::WrongKey),
        (|it| *it = Settings::new("another game", it.security.clone()), JoinFailure::WrongApplication),
        (|it| it.limits.members = 8, JoinFailure::TooSmall(Limit::Members)),
        (|it| it.limits.datagram_bytes = 250, JoinFailure::TooSmall(Limit::DatagramBytes)),
    ];
    for (change, reason) in cases {
        let (mut sim, members @ [a, _]) = session();
        let (mut odd, start) = (settings(), sim.now());
        change(&mut odd);
        let joiner = sim.joiner(&odd, a);

        assert_eq!(sim.outcome(joiner), Err(reason));
        assert!(sim.now() - start < secs(1));
        assert_never_in(&mut sim, &members, joiner);
    }
}

#[test]
fn a_peer_of_another_version_is_refused_by_name() {
    let [mut host, mut joiner] =
        [1, 2].map(|seed| Session::new(&settings(), Seed::from_bytes([seed; 32]), Instant::ZERO).unwrap());
    let (address, mut packet) = (Address::opaque(b"x").unwrap(), [0; 1200]);
    host.found().unwrap();
    joiner.join(address, b"").unwrap();
    for now in (0..1000).map(Instant::from_millis) {
        while let Command::Transmit { len, .. } = joiner.poll_command(now, &mut packet) {
            packet[1] = 2;
            host.handle(now, Input::Datagram { from: address, bytes: &packet[..len] });
        }
        while let Command::Transmit { len, .. } = host.poll_command(now, &mut packet) {
            joiner.handle(now, Input::Datagram { from: address, bytes: &packet[..len] });
        }
    }
    assert_eq!(
        joiner.poll_event(&mut []),
        Ok(Some(Event::JoinFailed { reason: JoinFailure::WrongVersion, data: &[] }))
    );
}

#[test]
fn a_silent_address_fails_within_five_seconds_and_the_session_can_try_again() {
    let (mut sim, [a]) = session();
    let nobody = sim.add(&settings());
    let (joiner, start, contact) = (sim.joiner(&settings(), nobody), sim.now(), sim.address(a));
    assert_eq!(sim.outcome(joiner), Err(JoinFailure::NoAnswer));
    assert!(sim.now() - start <= secs(5));

    sim.session_mut(joiner).join(contact, b"").unwrap();
    assert_eq!(sim.outcome(joiner), Ok(()));
}

#[test]
fn a_larger_joiner_keeps_to_a_small_founders_limits() {
    let mut tiny = settings();
    tiny.limits = Limits::TINY;
    let (mut sim, [a]) = session_with(&tiny);
    let joiner = sim.joiner(&settings(), a);
    sim.outcome(joiner).unwrap();

    let max = usize::from(Limits::TINY.message_bytes);
    assert_eq!(
        sim.session_mut(joiner).send(To::All, Channel::Reliable(0), &vec![1; max + 1]),
        Err(Error::TooLarge { max })
    );
    sim.session_mut(joiner).send(To::All, Channel::Reliable(0), &vec![1; max]).unwrap();
    sim.run_for(secs(1));
    assert_eq!(sim.messages(a), [vec![1; max]]);
}

#[test]
fn a_leavers_last_words_arrive_before_its_departure() {
    let (mut sim, [a, b, c]) = session();
    sim.set_weather(Weather::delay(ms(25)).loss(0.2));
    let leaver = sim.id(c);
    sim.session_mut(c).send(To::All, Channel::Reliable(0), &[9; 10_000]).unwrap();
    sim.session_mut(c).set("left", b"a note").unwrap();
    sim.session_mut(c).leave();
    sim.run_for(secs(5));

    assert_eq!(sim.count(c, &Event::Left { reason: LeaveReason::Left }), 1);
    assert!(sim.session(c).is_idle() && sim.session(c).linked().count() == 0);
    for node in [a, b] {
        assert_eq!(sim.messages(node), [[9; 10_000]]);
        assert_eq!(sim.count(node, &Event::MemberLeft { member: leaver, reason: LeaveReason::Left }), 1);
        assert_eq!(sim.session(node).get("left"), Some(&b"a note"[..]));
    }
    sim.finish();
}

#[test]
fn a_kicked_member_is_told_and_stays_out_even_if_it_was_cut_off_at_the_time() {
    for cut_off in [0, 3, 15] {
        let (mut sim, [a, b, c]) = session();
        let kicked = sim.id(c);
        assert_eq!(sim.session_mut(b).kick(kicked), Err(Error::NotHost));
        sim.partition(&[c]);
        sim.session_mut(a).kick(kicked).unwrap();
        sim.run_for(secs(cut_off));
        sim.heal();
        sim.run_for(secs(5));

        assert_eq!(sim.count(b, &Event::MemberLeft { member: kicked, reason: LeaveReason::Kicked }), 1);
        assert_eq!(sim.count(c, &Event::Left { reason: LeaveReason::Kicked }), 1, "cut off for {cut_off} s");
        assert_eq!(sim.roster(a), [a, b]);
        sim.finish();
    }
}

#[test]
fn a_joiner_that_is_kicked_the_moment_it_is_seated_stays_out_until_it_asks_again() {
    for deaf_for in (0..600).step_by(50) {
        let (mut sim, [host, _, _]) = session();
        let joiner = sim.joiner(&settings(), host);
        let (id, address) = (sim.id(joiner), sim.address(host));
        sim.run_until(secs(2), |sim| sim.session(host).inside().unwrap().seating != 0).unwrap();
        sim.set_link_weather(host, joiner, Some(Weather::default().loss(1.0)));
        sim.run_until(secs(1), |sim| sim.session(host).member(id).is_some()).unwrap();
        sim.session_mut(host).kick(id).unwrap();
        sim.run_for(ms(deaf_for));
        sim.set_link_weather(host, joiner, None);
        sim.run_until(secs(20), |sim| sim.session(joiner).is_idle()).unwrap();
        assert_eq!(sim.session(host).member(id), None, "deaf for {deaf_for} ms");

        sim.session_mut(joiner).join(address, b"").unwrap();
        sim.run_until(secs(2), |sim| sim.session(joiner).slot().is_some()).unwrap();
        sim.finish();
    }
}

#[test]
fn a_joiner_that_gives_up_at_any_point_leaves_no_seat_behind() {
    for after in (0..300).step_by(10) {
        let (mut sim, [host]) = session();
        let joiner = sim.joiner(&settings(), host);
        sim.run_for(ms(after));
        sim.session_mut(joiner).leave();
        sim.run_for(secs(1));
        assert_eq!(
            (sim.roster(host), sim.session(host).has_majority()),
            (vec![host], true),
            "after {after} ms"
        );
        sim.finish();
    }
}

#[test]
fn on_low_power_a_join_outwaits_a_member_that_has_died() {
    let mut slow = settings();
    slow.timing = Timing::LOW_POWER;
    let (mut sim, [a, _, c]) = session_with(&slow);
    sim.crash(c);
    let joiner = sim.joiner(&slow, a);
    assert_eq!(sim.outcome(joiner), Ok(()));
}

#[test]
fn two_that_left_and_came_back_while_parted_link_up_again() {
    let (mut sim, nodes @ [a, _, _, d, e]) = session();
    let contact = sim.address(a);
    for node in [d, e] {
        sim.session_mut(node).leave();
        sim.run_for(ms(500));
        sim.session_mut(node).join(contact, b"").unwrap();
        sim.outcome(node).unwrap();
        sim.run_for(ms(200));
        sim.partition(&[d]);
    }
    sim.heal();
    sim.run_for(secs(2));
    assert!(
        nodes.iter().all(|&node| sim.session(node).members().all(|it| it.presence == Presence::Responsive))
    );
    sim.finish();
}

#[test]
fn a_joiner_that_gives_up_and_tries_again_at_once_is_linked_to_everyone() {
    for after in (150..320).step_by(5) {
        let (mut sim, [a, b, c]) = session();
        let (joiner, contact) = (sim.joiner(&settings(), a), sim.address(a));
        sim.run_for(ms(after));
        if sim.session(joiner).slot().is_none() {
            sim.cut_one_way(joiner, a);
            sim.session_mut(joiner).leave();
            sim.run_for(ms(1));
            sim.heal();
            sim.session_mut(joiner).join(contact, b"").unwrap();
        }
        sim.run_for(secs(3));
        sim.session_mut(c).send(To::All, Channel::Reliable(0), b"hello").unwrap();
        sim.run_for(ms(100));
        assert_eq!([a, b, joiner].map(|node| sim.messages(node).len()), [1; 3], "after {after} ms");
    }
}
