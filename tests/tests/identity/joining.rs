//! Who gets in, and what the game learns of them.

use std::time::Duration;

use mesh_proto::{
    Channel, Error, Event, JoinFailure, Key, LeaveReason, Limit, Limits, PublicIdentity, Screening, Security,
    Seed, Session, Settings, To,
};
use mesh_sim::{Node, Sim, Weather};
use mesh_tests::town::{HOME, Town};
use mesh_tests::{Story, identified, ms, network, secs, settings};

use crate::{party, party_with, public, tries};

#[test]
fn every_member_knows_every_other_by_its_identity_even_one_that_it_has_never_met() {
    let (mut sim, [host, second, absent]) = party();
    let absent_id = sim.id(absent);
    sim.crash(absent);
    sim.run_for(secs(1));
    let late = sim.joiner(&identified(3), second);
    assert_eq!(sim.outcome(late), Ok(()));
    sim.run_for(secs(1));
    for node in [host, second, late] {
        let ids = [sim.id(host), sim.id(second), absent_id, sim.id(late)];
        assert_eq!(ids.map(|id| sim.session(node).identity_of(id)), [0, 1, 2, 3].map(|it| Some(public(it))));
    }
    sim.finish();
}

#[test]
fn the_host_sees_a_joiners_identity_when_it_is_asked_and_its_answers_arrive_as_given() {
    let (mut sim, [host]) = party_with(|it| it.screening = Screening::OnRequest);
    for (number, accepts) in [(1, false), (2, true)] {
        let joiner = sim.joiner(&identified(number), host);
        sim.run_for(secs(1));
        let (id, answer) = (sim.id(joiner), [number; 256]);
        let session = sim.session_mut(host);
        assert_eq!(session.identity_of(id), Some(public(number)));
        if accepts { session.accept(id, &answer) } else { session.reject(id, &answer) }.unwrap();
        sim.run_for(secs(1));
        let told = sim.picked(joiner, |event| match *event {
            Event::Joined { welcome, .. } => Some((true, welcome)),
            Event::JoinFailed { data, .. } => Some((false, data)),
            _ => None,
        });
        assert_eq!(told, [(accepts, &answer[..])]);
    }
    sim.finish();
}

#[test]
fn an_identity_prints_parses_and_has_a_short_fingerprint() {
    let text = public(1).to_string();
    let typed = format!(" {}-{}\r\n", &text[..32].to_uppercase(), &text[32..]);
    assert_eq!([text.parse(), typed.parse()], [Ok(public(1)); 2]);
    for bad in [&text[1..], &format!("{text}0"), &text.replace(&text[..1], "g"), ""] {
        assert_eq!(bad.parse::<PublicIdentity>(), Err(Error::Encoding));
    }
    let prints = [1, 2].map(|number| public(number).fingerprint().to_string());
    assert!(prints[0] != prints[1] && prints[0].split('-').map(str::len).eq([4; 5]), "{prints:?}");
}

#[test]
fn no_mode_joins_another_and_a_missing_identity_is_named() {
    let modes = [
        Security::Open,
        Security::TrustTransport,
        Security::Key(Key::from_bytes([7; 32])),
        Security::Key(Key::from_bytes([8; 32])),
    ];
    let with = |number, security: &Security, has_identity: bool| {
        let mut settings = identified(number);
        (settings.security, settings.identity) =
            (security.clone(), settings.identity.filter(|_| has_identity));
        settings
    };
    for (ours, theirs) in modes.iter().flat_map(|ours| modes.iter().map(move |theirs| (ours, theirs))) {
        let is_same_key =
            ours == theirs || !matches!((ours, theirs), (Security::Key(_), _) | (_, Security::Key(_)));
        let expected = [
            (true, true, if is_same_key { Ok(()) } else { Err(JoinFailure::WrongKey) }),
            (true, false, Err(JoinFailure::NoIdentity)),
            (false, true, Err(JoinFailure::WrongKey)),
        ];
        for (host_has, joiner_has, outcome) in expected {
            let mut sim = network(1);
            let host = sim.start_session(1, &with(0, ours, host_has))[0];
            let joiner = sim.joiner(&with(1, theirs, joiner_has), host);
            assert_eq!(sim.outcome(joiner), outcome, "{ours:?} {host_has}, {theirs:?} {joiner_has}");
        }
    }
}

#[test]
fn a_missing_identity_is_named_by_room_code_too() {
    let mut town = Town::new(1);
    town.settings = identified(0);
    let host = town.player(HOME);
    town.open(host);
    town.settings = identified(1);
    let guest = town.player(HOME);
    town.settings.identity = None;
    let nobody = town.player(HOME);
    assert_eq!([town.join(nobody), town.join(guest)], [Err(JoinFailure::NoIdentity), Ok(())]);
    town.finish();
}

#[test]
fn a_rebooted_device_gets_its_seat_by_its_identity_and_nobody_by_its_device_id() {
    let device = Some(mesh_proto::DeviceId::new(b"known to all"));
    let (mut sim, [host, _, victim]) = party_with(|it| it.device = device);
    let (id, slot) = (sim.id(victim), sim.session(victim).slot());
    sim.session_mut(host).set_closed(true).unwrap();
    sim.crash(victim);
    sim.run_for(secs(1));

    let mut thief = identified(9);
    thief.device = device;
    let thief = sim.joiner(&thief, host);
    assert_eq!(sim.outcome(thief), Err(JoinFailure::Closed));
    let back = sim.joiner(&identified(2), host);
    assert_eq!((sim.outcome(back), sim.session(back).slot()), (Ok(()), slot));
    assert_eq!(sim.count(host, &Event::MemberLeft { member: id, reason: LeaveReason::Rebooted }), 1);
    assert_eq!(tries(&mut sim, 2, host), Err(JoinFailure::DeviceInUse));
    sim.finish();
}

#[test]
fn a_dropped_member_comes_back_into_a_closed_session_unscreened() {
    let (mut sim, nodes @ [host, _, dropped]) = party();
    sim.session_mut(host).set_closed(true).unwrap();
    sim.session_mut(host).set_invite_only(true).unwrap();
    sim.partition(&[dropped]);
    sim.run_for(secs(15));
    assert_eq!(sim.roster(host).len(), 2);
    sim.heal();
    assert!(sim.unite(&nodes, secs(10)).is_some());
    sim.finish();
}

#[test]
fn a_member_that_fell_behind_follows_a_host_that_it_has_only_heard_of() {
    let (mut sim, [old, voucher, behind]) = party();
    sim.partition(&[behind]);
    sim.run_for(secs(1));
    let new = sim.joiner(&identified(3), old);
    assert_eq!(sim.outcome(new), Ok(()));
    sim.run_for(ms(500));
    let id = sim.id(new);
    sim.session_mut(old).hand_over(id).unwrap();
    sim.run_for(secs(1));
    sim.heal();
    assert!(sim.unite(&[old, voucher, behind, new], secs(2)).is_some());
    assert_eq!((sim.session(behind).host(), sim.count(behind, &Event::StateReplaced)), (Some(id), 0));
    sim.finish();
}

#[test]
fn a_joiner_that_insists_on_a_host_gives_its_ticket_to_no_other() {
    let (mut sim, [host, member]) = party();
    let mut screening = identified(7);
    screening.screening = Screening::OnRequest;
    let impostor = sim.start_session(1, &screening)[0];
    for (contact, expected) in [(impostor, Err(JoinFailure::WrongIdentity)), (member, Ok(()))] {
        let (joiner, address) = (sim.add(&identified(5)), sim.address(contact));
        let session = sim.session_mut(joiner);
        session.set_profile(b"name").unwrap();
        session.insist_on(Some(public(0))).and_then(|()| session.join(address, b"ticket")).unwrap();
        assert_eq!(sim.outcome(joiner), expected);
    }
    let asked = sim.picked(impostor, |event| match *event {
        Event::JoinRequested { profile, data, .. } => Some([profile, data].concat()),
        _ => None,
    });
    assert_eq!(asked, [b""]);
    assert_eq!(sim.session(host).members().last().unwrap().profile, b"name");

    // A member of the right identity will not do, if another is host.
    let (joiner, address) = (sim.add(&identified(6)), sim.address(member));
    let session = sim.session_mut(joiner);
    session.insist_on(Some(public(1))).and_then(|()| session.join(address, b"")).unwrap();
    assert_eq!(sim.outcome(joiner), Err(JoinFailure::WrongIdentity));
    sim.finish();
}

/// How long the eighth member takes to join, and the bytes of a message after that.
fn eighth(settings: impl Fn(u8) -> Settings, seed: u64, weather: Weather) -> (Duration, u64) {
    let mut sim: Sim = network(seed);
    let nodes: Vec<Node> = (0..7).map(|number| sim.add(&settings(number))).collect();
    sim.form_session(&nodes);
    sim.run_for(secs(1));
    sim.set_weather(weather);
    let (joiner, start) = (sim.joiner(&settings(7), nodes[0]), sim.now());
    assert_eq!(sim.outcome(joiner), Ok(()));
    let took = sim.now() - start;
    sim.run_for(secs(3));
    let (now, session) = (mesh_proto::Instant::ZERO + sim.now(), sim.session_mut(joiner));
    session.send(To::Host, Channel::Unreliable, &[0; 32]).unwrap();
    let before = session.stats().bytes_sent;
    mesh_proto::Machine::poll_command(session, now, &mut [0; 1200]);
    (took, session.stats().bytes_sent - before)
}

#[test]
fn the_eighth_member_joins_as_quickly_as_under_a_key_and_its_messages_are_no_longer() {
    let calm = Weather::delay(ms(25));
    let (with, without) = (eighth(identified, 1, calm), eighth(|_| settings(), 1, calm));
    assert!(with.0 <= ms(300) && with.0 <= without.0 && with.1 <= without.1, "{with:?} {without:?}");

    let median = |settings: &dyn Fn(u8) -> Settings| {
        let mut times: Vec<_> =
            (0..21).map(|seed| eighth(settings, seed, calm.jitter(ms(10)).loss(0.02)).0).collect();
        times.sort();
        times[10]
    };
    let (with, without) = (median(&identified), median(&|_| settings()));
    assert!(with <= without + ms(60), "{with:?} {without:?}");
}

#[test]
fn the_smallest_datagrams_and_frames_carry_a_handshake_even_through_a_relay() {
    let small = |it: &mut Settings| {
        it.limits = Limits::RADIO;
        (it.limits.identities, it.limits.medium_bytes, it.rules.join_over_relay) = (2, 160, true);
    };
    let (mut sim, [host, member]) = party_with(small);
    let mut settings = identified(2);
    small(&mut settings);
    let joiner = sim.joiner(&settings, host);
    sim.cut(member, joiner);
    sim.set_radio({
        let mut radio = mesh_sim::Radio::ESP_NOW;
        radio.payload_bytes = 160;
        radio
    });
    assert_eq!((sim.outcome(joiner), sim.air_stats().oversized), (Ok(()), 0));
    sim.finish();
}

#[test]
fn what_identities_cannot_go_with_is_refused_by_name() {
    let build =
        |settings: &Settings| Session::new(settings, Seed::from_bytes([1; 32]), mesh_proto::Instant::ZERO);
    let (mut no_list, mut short, mut none) = (identified(0), identified(0), identified(0));
    (no_list.limits.identities, short.limits.medium_bytes, none.identity) = (0, 159, None);
    let no_capacity = Error::NoCapacity { limit: Limit::Identities };
    assert_eq!(build(&no_list).err(), Some(no_capacity));
    assert!(matches!(build(&short), Err(Error::BadLimit { limit: Limit::MediumBytes, min: 160, .. })));
    assert_eq!(
        build(&identified(0)).unwrap().use_broadcast(network(1).local_network()),
        Err(Error::HasIdentities)
    );

    let mut session = build(&none).unwrap();
    session.found().unwrap();
    assert_eq!([session.insist_on(None), session.set_invite_only(true).map(drop)], [Err(no_capacity); 2]);
    assert_eq!(session.identity_of(session.id()), None);

    let (mut sim, [host]) = party();
    no_list.limits.identities = 3;
    let joiner = sim.joiner(&no_list, host);
    assert_eq!(sim.outcome(joiner), Err(JoinFailure::TooSmall(Limit::Identities)));
}

#[test]
fn a_session_with_every_capacity_for_strangers_fits_the_memory_that_it_states() {
    let mut settings = identified(0);
    settings.limits = Limits::PUBLIC;
    let mut memory = vec![std::mem::MaybeUninit::uninit(); Session::memory(&Limits::PUBLIC)];
    let session =
        Session::new_in(&mut memory, &settings, Seed::from_bytes([1; 32]), mesh_proto::Instant::ZERO);
    assert_eq!(session.unwrap().limits(), &Limits::PUBLIC);
}
