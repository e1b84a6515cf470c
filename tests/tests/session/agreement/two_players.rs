//! `branch_after`: a side goes on soon, and the missing keep their seats for a while.

use mesh_proto::{DeviceId, Error, Event, LeaveReason, Motion, Presence, Seed, Session, Settings, Spawn};
use mesh_tests::{Story, ms, network, secs, session_with, settings};

fn impatient() -> Settings {
    let mut settings = settings();
    settings.rules.branch_after = Some(secs(1));
    settings
}

#[test]
fn a_crashed_players_seat_profile_and_entity_wait_for_drop_after() {
    for crashed in [0, 1] {
        let (mut sim, nodes) = session_with::<2>(&impatient());
        let (lost, survivor) = (nodes[crashed], nodes[1 - crashed]);
        let member = sim.id(lost);
        sim.session_mut(lost).set_profile(b"ada").unwrap();
        sim.session_mut(lost).spawn(Spawn::new(Motion::at([0.0; 3]))).unwrap();
        sim.run_for(ms(500));

        sim.crash(lost);
        sim.run_for(secs(9));
        let session = sim.session(survivor);
        assert!(session.is_host() && session.has_majority());
        assert_eq!(
            session.member(member).map(|it| (it.presence, it.profile)),
            Some((Presence::Unresponsive, &b"ada"[..]))
        );
        assert_eq!(session.entities().count(), 1);

        sim.run_for(secs(2));
        assert_eq!(sim.count(survivor, &Event::MemberLeft { member, reason: LeaveReason::Dropped }), 1);
        assert_eq!(sim.session(survivor).entities().count(), 0);
        sim.finish();
    }
}

#[test]
fn a_player_that_stalls_for_longer_comes_back_to_its_seat_and_the_others_writes() {
    for stalled in [0, 1] {
        let (mut sim, nodes) = session_with::<2>(&impatient());
        let (absent, other) = (nodes[stalled], nodes[1 - stalled]);
        let (member, slot) = (sim.id(absent), sim.session(absent).slot());

        sim.stall(absent, secs(4));
        sim.session_mut(other).set("score", b"1").unwrap();
        sim.run_for(secs(7));

        assert!(sim.agree(&nodes));
        assert_eq!((sim.session(absent).slot(), sim.session(absent).get("score")), (slot, Some(&b"1"[..])));
        assert_eq!(sim.count(other, &Event::MemberLeft { member, reason: LeaveReason::Dropped }), 0);
        sim.finish();
    }
}

#[test]
fn a_rebooted_device_takes_the_seat_that_is_held_for_it() {
    let mut sim = network(1);
    let nodes @ [host, device] = [0, 1].map(|device| {
        let mut settings = impatient();
        settings.device = Some(DeviceId::new(&[device]));
        sim.add(&settings)
    });
    sim.form_session(&nodes);
    let (slot, address) = (sim.session(device).slot(), sim.address(host));
    sim.crash(device);
    sim.run_for(secs(4));

    sim.reboot(device);
    sim.session_mut(device).join(address, b"").unwrap();

    assert_eq!((sim.outcome(device), sim.session(device).slot()), (Ok(()), slot));
    assert_eq!(sim.roster(host), nodes);
    sim.finish();
}

#[test]
fn a_joiner_takes_the_founders_rule() {
    let (mut sim, [host]) = session_with(&impatient());
    let joiner = sim.joiner(&settings(), host);
    sim.outcome(joiner).unwrap();
    assert_eq!(sim.session(joiner).rules().branch_after, Some(secs(1)));
}

#[test]
fn sessions_of_different_levels_in_one_lobby_stay_apart() {
    let mut sim = network(1);
    let nodes = [impatient(), settings(), settings()].map(|settings| sim.add(&settings));
    let everyone = sim.local_network();
    for node in nodes {
        sim.session_mut(node).found().unwrap();
        sim.session_mut(node).gather("room", everyone).unwrap();
    }

    sim.run_for(secs(10));

    assert_eq!(nodes.map(|node| sim.roster(node).len()), [1, 2, 2]);
}

#[test]
fn a_wait_beyond_a_day_is_refused() {
    let mut settings = settings();
    settings.rules.branch_after = Some(secs(2 * 24 * 3600));
    let made = Session::new(&settings, Seed::from_bytes([1; 32]), mesh_proto::Instant::ZERO);
    assert_eq!(made.err(), Some(Error::OutOfRange));
}
