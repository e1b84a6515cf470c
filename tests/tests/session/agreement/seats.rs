//! Who keeps a seat, who gets one back, and who does not.

use mesh_proto::{DeviceId, Event, JoinFailure, LeaveReason, Limits};
use mesh_sim::Access;
use mesh_tests::{Story, ms, network, secs, session, session_with, settings};

#[test]
fn a_member_kicked_while_cut_off_stays_out_however_many_have_come_and_gone() {
    let mut settings = settings();
    settings.limits.members = 4;
    let (mut sim, [host, b, kicked]) = session_with(&settings);
    let id = sim.id(kicked);
    sim.partition(&[kicked]);
    sim.run_for(secs(1));
    sim.session_mut(host).kick(id).unwrap();
    sim.run_for(secs(1));
    for _ in 0..4 {
        let visitor = sim.joiner(&settings, host);
        sim.outcome(visitor).unwrap();
        sim.session_mut(visitor).leave();
        sim.run_for(secs(1));
    }
    sim.session_mut(host).set_closed(true).unwrap();
    sim.run_for(secs(1));

    sim.heal();

    let seated_after = sim.run_until(secs(60), |sim| sim.session(host).member(id).is_some());
    assert_eq!(seated_after, None);
    assert_eq!(sim.roster(host), [host, b]);
    sim.finish();
}

#[test]
fn a_member_that_is_back_early_from_a_long_absence_is_dropped_as_any_other() {
    let (mut sim, [host, _, absent]) = session();
    let member = sim.id(absent);
    sim.session_mut(absent).away(secs(7200)).unwrap();
    sim.run_for(ms(200));
    sim.stall(absent, secs(3600));
    sim.run_for(secs(3600) - ms(1));
    sim.session_mut(absent).back();
    sim.run_for(secs(10));

    sim.crash(absent);

    let dropped = Event::MemberLeft { member, reason: LeaveReason::Dropped };
    let took = sim.run_until(secs(4000), |sim| sim.count(host, &dropped) > 0).unwrap();
    assert!(took < settings().timing.drop_after + secs(1), "{took:?}");
    sim.finish();
}

#[test]
fn a_device_gets_back_into_a_closed_session_for_as_long_as_its_seat_is_kept() {
    for (off_for, outcome) in [(5, Ok(())), (15, Err(JoinFailure::Closed))] {
        let mut sim = network(1);
        let nodes @ [host, _, device] = [0, 1, 2].map(|device| {
            let mut settings = settings();
            settings.device = Some(DeviceId::new(&[device]));
            sim.add(&settings)
        });
        sim.form_session(&nodes);
        sim.session_mut(host).set_closed(true).unwrap();
        sim.run_for(secs(1));
        sim.crash(device);
        sim.run_for(secs(off_for));

        sim.reboot(device);
        let address = sim.address(host);
        sim.session_mut(device).join(address, b"").unwrap();

        assert_eq!(sim.outcome(device), outcome);
        sim.finish();
    }
}

#[test]
fn a_device_with_no_id_that_restarts_into_a_full_session_waits_for_its_old_seat() {
    let mut settings = settings();
    settings.limits.members = 4;
    let (mut sim, nodes @ [host, _, _, device]) = session_with(&settings);

    sim.reboot(device);
    let address = sim.address(host);
    sim.session_mut(device).join(address, b"").unwrap();

    assert_eq!(sim.outcome(device), Ok(()));
    assert!(sim.unite(&nodes, secs(1)).is_some());
    sim.finish();
}

#[test]
fn a_joiner_whose_fetch_outlasts_drop_after_keeps_its_seat() {
    let mut settings = settings();
    (settings.limits, settings.timing.drop_after) = (Limits::DEFAULT, secs(1));
    let (mut sim, [host, _, _]) = session_with(&settings);
    // A table this small is fetched after the admission.
    for key in 0..14 {
        sim.session_mut(host).set(&key.to_string(), &[0; 512]).unwrap();
        sim.run_for(ms(50));
    }

    let (joiner, began) = (sim.joiner(&settings, host), sim.now());
    sim.set_access(joiner, Access::WIRED.downlink(32_000, 2500));
    let outcome = sim.outcome(joiner);

    let left = sim.picked(host, |event| matches!(event, Event::MemberLeft { .. }).then_some(()));
    assert_eq!((outcome, left.len()), (Ok(()), 0));
    assert!(sim.now() > began + secs(6), "the fetch was quick");
    sim.finish();
}
