//! G11, the uplink's budget and suspicion, on the links that players have. All times are virtual.

use mesh_proto::{Channel, Event, Outcome, To};
use mesh_sim::{Access, Node, Sim, Weather};
use mesh_tests::figures::quantile;
use mesh_tests::networks::{self, Match, deep_uplink};
use mesh_tests::{Story, ms, network, secs, session, settings};

fn path_bytes(sim: &Sim, from: Node, to: Node) -> u16 {
    sim.session(from).peer_stats(sim.id(to)).unwrap().path_bytes
}

/// Has `from` send a long message and make long writes, and checks that they reach `to` within `seconds`.
fn carries_everything(sim: &mut Sim, from: Node, to: Node, seconds: u64) {
    let (value, before) = ([sim.now().as_secs() as u8; 500], sim.messages(to).len());
    sim.session_mut(from).send(To::All, Channel::Reliable(0), &[9; 8000]).unwrap();
    ["a", "b", "c"].into_iter().for_each(|key| _ = sim.session_mut(from).set(key, &value).unwrap());
    sim.run_for(secs(seconds));
    assert_eq!(sim.messages(to)[before..], [[9; 8000]]);
    assert_eq!(sim.session(to).get("c"), Some(&value[..]));
    assert!(sim.outcomes(from).iter().all(|&outcome| outcome == Outcome::Confirmed));
}

#[test]
fn a_path_that_shrinks_under_traffic_loses_nothing_and_its_size_can_be_read() {
    let (mut sim, [host, wide, narrow]) = session();
    for bytes in [1000, 512] {
        sim.set_access(narrow, Access::WIRED.path_bytes(bytes));
        carries_everything(&mut sim, host, narrow, 2);
        carries_everything(&mut sim, narrow, wide, 6);
        assert!((bytes - 16..=bytes).contains(&path_bytes(&sim, host, narrow)));
        assert_eq!(path_bytes(&sim, host, wide), 1200);
    }
    assert_eq!(sim.rare_paths().takeovers, 0);
    sim.finish();
}

#[test]
fn a_relayed_pair_gets_through_a_narrow_path() {
    let (mut sim, [relay, a, b]) = session();
    sim.cut(a, b);
    sim.set_access(relay, Access::WIRED.path_bytes(512));
    carries_everything(&mut sim, a, b, 5);
    assert!(sim.session(a).peer_stats(sim.id(b)).unwrap().relayed);
    sim.finish();
}

#[test]
fn a_join_with_long_texts_gets_through_a_narrow_path() {
    let (mut sim, [host]) = session();
    (0..20).for_each(|key| _ = sim.session_mut(host).set(&key.to_string(), &[1; 500]).unwrap());
    let (joiner, address) = (sim.add(&settings()), sim.address(host));
    sim.set_access(joiner, Access::WIRED.path_bytes(512));
    sim.session_mut(joiner).set_profile(&[2; 256]).unwrap();
    sim.session_mut(joiner).join(address, &[3; 256]).unwrap();
    assert_eq!(sim.outcome(joiner), Ok(()));
    assert_eq!(sim.session(joiner).values().count(), 20);
    sim.finish();
}

#[test]
fn nothing_unreliable_waits_beyond_its_age() {
    let mut settings = settings();
    settings.max_rate = Some(4000);
    let mut sim = network(1);
    let nodes = sim.start_session(2, &settings);
    let sent_at = sim.now();
    (0..30).for_each(|_| sim.session_mut(nodes[0]).send(To::All, Channel::Unreliable, &[0; 300]).unwrap());
    sim.run_for(secs(5));

    let arrivals = sim.events(nodes[1]).iter().filter(|(_, event)| matches!(event, Event::Message { .. }));
    assert!(arrivals.map(|&(at, _)| at - sent_at).max().is_some_and(|age| age <= ms(250 + 25)));
    assert_eq!(sim.messages(nodes[1]).len() as u64 + sim.session(nodes[0]).stats().overflowed, 30);
}

#[test]
fn a_sender_below_its_window_slows_down_for_a_bottleneck_that_loses_half() {
    let (mut sim, [from, to]) = session();
    sim.set_link_weather(from, to, Some(Weather::delay(ms(25)).bottleneck(80_000, 1000)));
    let sent_in = |sim: &mut Sim, seconds: u32| {
        let before = sim.link_traffic(from, to);
        for _ in 0..seconds * 50 {
            let _ = sim.session_mut(from).send(To::All, Channel::Unreliable, &[0; 350]);
            sim.run_for(ms(20));
        }
        (sim.link_traffic(from, to) - before).bytes / u64::from(seconds)
    };
    sent_in(&mut sim, 5);
    let rate = sent_in(&mut sim, 10);
    assert!((5000..13_000).contains(&rate), "{rate} bytes a second, where 10,000 fit");
}

#[test]
fn a_slow_host_keeps_its_queue_short() {
    let (age, share, write) = networks::slow_host(0);
    assert!(age <= ms(600) && share > 0.7 && write <= ms(600), "{age:?} {share} {write:?}");
}

#[test]
fn bulk_fills_an_uplink_and_holds_up_no_write() {
    let (write, kbits) = networks::bulk_from_host(0);
    assert!(write <= ms(300) && kbits >= 700, "{write:?} {kbits}");
}

#[test]
fn a_long_message_reaches_everyone_through_an_uplink_that_short_ones_keep_full() {
    let mut game = Match::new(0, 9, false);
    game.sim.set_access(game.nodes[0], deep_uplink(128));
    game.play(secs(4));
    game.sim.session_mut(game.nodes[0]).send(To::All, Channel::Reliable(1), &[0; 1100]).unwrap();
    assert_eq!(game.play(secs(20)).bulk_bytes, 8 * 1100);
}

#[test]
fn bulk_that_goes_in_pieces_keeps_the_queue_short_too() {
    // A receiver with slow frames acknowledges several such packets at once.
    for receivers in [Access::WIRED, Access::WIRED.frame(ms(33))] {
        let mut game = Match::new(0, 4, false);
        game.nodes.iter().for_each(|&node| game.sim.set_access(node, receivers));
        game.sim.set_access(game.nodes[0], deep_uplink(1000).path_bytes(600));
        game.sends_bulk = true;
        game.play(secs(5));
        let seen = game.play(secs(15));
        let (write, kbits) = (quantile(0.5, seen.writes), seen.bulk_bytes * 8 / 15_000);
        assert!(write <= ms(300) && kbits >= 550, "{write:?} {kbits}");
    }
}

#[test]
fn random_loss_is_not_taken_for_congestion() {
    let kbits = networks::bulk_through_loss(0);
    assert!(kbits >= 3000, "{kbits}");
}

#[test]
fn one_full_downlink_throttles_nobody_else() {
    let mut game = Match::new(0, 4, false);
    game.sim.set_access(game.nodes[3], Access::WIRED.downlink(256_000, 64_000));
    game.sends_bulk = true;
    let kbits = game.play(secs(5)).bulk_bytes * 8 / 5000;
    assert!(kbits > 3000 && game.sim.session(game.nodes[0]).uplink_stats().rate.is_none(), "{kbits}");
}

#[test]
fn the_game_is_told_while_it_offers_more_than_fits() {
    let mut game = Match::new(0, 2, false);
    let host = game.nodes[0];
    game.sim.keep_events();
    game.sim.set_access(host, deep_uplink(400));
    game.sends_bulk = true;
    game.play(secs(10));
    let stats = game.sim.session(host).uplink_stats();
    assert!(stats.is_full && stats.queueing_delay < ms(200), "{stats:?}");
    assert!(stats.rate.is_some_and(|rate| (25_000..70_000).contains(&rate)), "{stats:?}");

    game.sends_bulk = false;
    game.play(secs(4));
    let told = game
        .sim
        .picked(host, |it| matches!(it, Event::UplinkFull | Event::UplinkCleared).then(|| it.clone()));
    assert_eq!(told, [Event::UplinkFull, Event::UplinkCleared]);
}

#[test]
fn a_full_uplink_clears_when_the_last_peer_has_gone() {
    let mut game = Match::new(0, 2, false);
    let [host, other] = game.nodes[..] else { panic!() };
    game.sim.keep_events();
    game.sim.set_access(host, deep_uplink(400));
    game.sends_bulk = true;
    game.play(secs(10));
    game.sim.crash(other);
    game.sim.run_for(secs(15));
    let told = game
        .sim
        .picked(host, |it| matches!(it, Event::UplinkFull | Event::UplinkCleared).then(|| it.clone()));
    assert_eq!(told, [Event::UplinkFull, Event::UplinkCleared]);
}

#[test]
fn a_host_that_cannot_carry_the_role_hands_it_to_a_faster_member_and_to_no_other() {
    for (others, takeovers) in [(Access::WIRED, 1), (deep_uplink(128), 0)] {
        let mut game = Match::new(0, 10, true);
        game.nodes.iter().for_each(|&node| game.sim.set_access(node, others));
        game.sim.set_access(game.nodes[0], deep_uplink(128));
        game.play(secs(20));
        assert_eq!(game.sim.rare_paths().takeovers, takeovers);
    }
}

#[test]
fn a_session_goes_on_beside_an_upload_that_fills_the_buffer() {
    let (game, seen) = networks::beside_an_upload(0);
    assert!(game.sim.agree(&game.nodes) && game.sim.session(game.nodes[0]).members().count() == 4);
    // A minute has 3,600 and 900 arrivals, and the last two seconds' are still in the queue.
    assert!(seen.unreliable.len() >= 3000 && seen.reliable.len() >= 840);
    assert!(quantile(0.5, seen.reliable) <= secs(2));
}

#[test]
fn stalls_and_hitches_that_have_ended_before_seldom_change_the_host() {
    let (stalls, hitches) = (networks::takeovers_with_stalls(0), networks::takeovers_with_hitches(0));
    assert!(stalls <= 15 && hitches <= 9, "{stalls} {hitches}");
}

#[test]
fn patience_is_earned_by_a_silence_that_ends_and_is_forgotten_in_minutes() {
    for (silence, earned) in [(700, 1400..=1900), (1500, 1950..=2000), (2500, 500..=500)] {
        let (mut sim, [host, guest]) = session();
        let patience = |sim: &Sim| sim.session(host).peer_stats(sim.id(guest)).unwrap().patience.as_millis();
        sim.stall(guest, ms(silence));
        sim.run_for(ms(silence + 200));
        assert!(earned.contains(&patience(&sim)), "{silence}: {}", patience(&sim));
        sim.run_for(secs(240));
        assert_eq!(patience(&sim), 500);
    }
}
