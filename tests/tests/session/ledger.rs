//! The log and the shared table.

use mesh_proto::*;
use mesh_sim::Weather;
use mesh_tests::*;

#[test]
fn a_write_is_confirmed_once_a_majority_holds_it_and_reaches_the_rest_later() {
    let (mut sim, [a, b, c]) = session();
    sim.set_link_weather(a, c, Some(Weather::delay(ms(200))));
    sim.session_mut(b).set("map", b"dunes").unwrap();
    sim.run_for(ms(70));
    assert_eq!((sim.outcomes(b), sim.session(a).get("map")), (vec![], None));
    sim.run_for(ms(40));
    assert_eq!((sim.outcomes(b), sim.session(c).get("map")), (vec![Outcome::Confirmed], None));

    sim.run_for(ms(400));
    assert_eq!(sim.count(c, &Event::ValueChanged { key: "map", value: Some(b"dunes") }), 1);

    sim.session_mut(c).remove("map").unwrap();
    sim.run_for(secs(1));
    assert_eq!(sim.count(a, &Event::ValueChanged { key: "map", value: None }), 1);
    sim.finish();
}

#[test]
fn when_the_host_dies_in_the_middle_of_writes_each_takes_effect_exactly_once() {
    for after in (0..200).step_by(5) {
        let (mut sim, [a, b, c, d]) = session();
        sim.set_weather(Weather::delay(ms(25)).jitter(ms(30)).loss(0.1));
        // Each write holds only if the one before it took effect, and had done so only once.
        for step in 0..10u8 {
            sim.session_mut(c)
                .set_if("chain", step.checked_sub(1).map(|it| [it]).as_ref().map(|it| &it[..]), Some(&[step]))
                .unwrap();
        }
        sim.run_for(ms(after));
        sim.crash(a);
        sim.run_for(secs(4));

        assert_eq!(sim.outcomes(c), [Outcome::Confirmed; 10], "the host died after {after} ms");
        assert!([b, c, d].iter().all(|&node| sim.session(node).get("chain") == Some(&[9])));
        sim.finish();
    }
}

#[test]
fn a_successor_that_missed_confirmed_writes_adopts_them() {
    let (mut sim, [a, b, c, ..]) = session::<5>();
    sim.partition(&[b]);
    sim.run_for(secs(1));
    sim.session_mut(a).set("score", b"3-1").unwrap();
    sim.run_for(ms(60));
    assert_eq!((sim.outcomes(a), sim.session(c).get("score")), (vec![Outcome::Confirmed], None));

    sim.crash(a);
    sim.heal();
    sim.run_for(secs(2));
    assert_eq!((sim.agreed_host(), sim.session(b).get("score")), (Some(b), Some(&b"3-1"[..])));
    sim.finish();
}

#[test]
fn a_late_joiner_gets_a_full_table_over_a_bad_network() {
    let mut roomy = settings();
    roomy.limits.keys = Limits::DEFAULT.keys;
    let (mut sim, [a]) = session_with(&roomy);
    for key in 0..=roomy.limits.keys {
        sim.session_mut(a).set(&format!("{key:064}"), &[key as u8; 512]).unwrap();
        sim.run_for(ms(1));
    }
    assert_eq!(sim.outcomes(a).last(), Some(&Outcome::Full));

    sim.set_weather(Weather::delay(ms(25)).jitter(ms(20)).loss(0.1).duplication(0.1));
    let joiner = sim.joiner(&roomy, a);
    sim.outcome(joiner).unwrap();
    assert_eq!(sim.session(joiner).values().count(), 256);
    assert!(sim.session(joiner).values().eq(sim.session(a).values()));
    sim.finish();
}

#[test]
fn a_member_behind_the_kept_log_catches_up_by_snapshot_and_still_learns_its_outcomes() {
    let (mut sim, [a, _, c]) = session();
    sim.session_mut(a).set("item", b"a").unwrap();
    sim.session_mut(c).set_if("item", None, Some(b"c")).unwrap();
    sim.session_mut(c).set("mine", b"c").unwrap();
    sim.run_for(ms(30));
    sim.partition(&[c]);
    for round in 0..200 {
        sim.run_for(ms(30));
        sim.session_mut(a).set("busy", &[round; 500]).unwrap();
    }
    sim.heal();
    sim.run_for(secs(2));

    assert_eq!(sim.rare_paths().snapshots, 1);
    assert_eq!(sim.outcomes(c), [Outcome::Conflict, Outcome::Confirmed]);
    assert_eq!(sim.session(c).get("busy"), Some(&[199; 500][..]));
    sim.finish();
}

#[test]
fn a_slow_game_sees_changes_merged_and_never_misses_the_last() {
    let (mut sim, [a, b, c]) = session();
    let leaver = sim.id(c);
    sim.stall_reader(b, secs(5));
    for value in 0..50 {
        sim.session_mut(a).set("lap", &[value]).unwrap();
    }
    sim.session_mut(c).leave();
    sim.run_for(secs(1));
    let newcomer = sim.joiner(&settings(), a);
    sim.run_for(secs(5));

    let laps =
        sim.picked(b, |event| if let Event::ValueChanged { value, .. } = *event { value } else { None });
    assert_eq!(laps, [[49]]);
    assert_eq!(sim.count(b, &Event::MemberLeft { member: leaver, reason: LeaveReason::Left }), 1);
    assert_eq!(sim.roster(b), [a, b, newcomer]);
    sim.finish();
}

#[test]
fn a_full_outbox_refuses_a_write_and_loses_none() {
    let (mut sim, [a, b]) = session();
    let mut accepted = 0;
    while sim.session_mut(b).set("k", &[accepted as u8; 100]).is_ok() {
        accepted += 1;
    }
    assert_eq!(sim.session_mut(b).set("k", &[0; 100]), Err(Error::Full));
    sim.run_for(secs(5));

    assert_eq!(sim.outcomes(b), vec![Outcome::Confirmed; accepted]);
    assert_eq!(sim.session(a).get("k"), Some(&[(accepted - 1) as u8; 100][..]));
    sim.finish();
}

#[test]
fn a_new_profile_reaches_everyone() {
    let (mut sim, [a, b]) = session();
    sim.session_mut(b).set_profile(b"blue kart").unwrap();
    sim.run_for(ms(200));
    assert_eq!(sim.count(a, &Event::ProfileChanged { member: sim.id(b), profile: b"blue kart" }), 1);
}
