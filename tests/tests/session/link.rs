//! Channels, congestion and security modes.

use mesh_proto::*;
use mesh_sim::{Node, Sim, Weather};
use mesh_tests::*;
use serde::{Deserialize, Serialize};

fn pattern(serial: usize, len: usize) -> Vec<u8> {
    (0..len).map(|at| (at * 31 + serial) as u8).collect()
}

/// Sends, and lets time pass for as long as the queue is full.
fn send_patiently(sim: &mut Sim, from: Node, channel: Channel, bytes: &[u8]) {
    while let Err(error) = sim.session_mut(from).send(To::All, channel, bytes) {
        assert_eq!(error, Error::Full);
        assert!(sim.now() < secs(3600), "the queue never drained");
        sim.run_for(ms(5));
    }
}

#[test]
fn reliable_messages_of_every_size_arrive_once_and_in_order_in_every_mode() {
    for security in [settings().security, Security::Open, Security::TrustTransport] {
        for datagram_bytes in [250, 1200] {
            let mut settings = settings();
            (settings.security, settings.limits.datagram_bytes) = (security.clone(), datagram_bytes);
            let (mut sim, [a, b, c]) = session_with(&settings);
            sim.set_weather(
                Weather::delay(ms(25)).jitter(ms(15)).loss(0.1).burst(3.0).duplication(0.1).reordering(0.05),
            );
            let sent = [0, 1, 31, 32, 33, 177, 1119, 1120, 1121, 5000, 16_384, 2, 16_384]
                .map(|len| pattern(len, len));
            sent.iter().for_each(|bytes| send_patiently(&mut sim, a, Channel::Reliable(1), bytes));
            sim.run_for(secs(20));

            assert!(sim.messages(b) == sent && sim.messages(c) == sent);
            sim.finish();
        }
    }
}

#[test]
fn any_serde_value_travels() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Move<'a> {
        Say(&'a str),
        Fire { at: [f32; 3] },
    }
    let (mut sim, [a, b, c]) = session();
    let (moves, to) = ([Move::Say("hello"), Move::Fire { at: [1.0, 2.0, 3.0] }], sim.id(b));
    moves.iter().for_each(|it| sim.session_mut(a).send_value(to, Channel::Reliable(0), it).unwrap());
    sim.run_for(ms(100));

    assert_eq!(sim.messages(b).into_iter().map(|it| decode(it).unwrap()).collect::<Vec<Move>>(), moves);
    assert_eq!(decode::<u8>(sim.messages(b)[0]), Err(Error::Encoding));
    assert!(sim.messages(c).is_empty());
}

#[test]
fn after_bursts_of_loss_and_then_silence_the_last_reliable_message_still_arrives_once() {
    let (mut sim, [a, b]) = session();
    for serial in 0..20 {
        sim.cut_one_way(if serial % 2 == 0 { a } else { b }, if serial % 2 == 0 { b } else { a });
        sim.session_mut(a).send(To::All, Channel::Reliable(0), &[serial]).unwrap();
        sim.run_for(ms(100 * u64::from(serial)));
        sim.heal();
        sim.run_for(secs(2));
        assert_eq!(sim.messages(b).concat(), (0..=serial).collect::<Vec<_>>());
    }
    sim.finish();
}

#[test]
fn unreliable_messages_are_never_repeated_and_latest_ones_never_go_back() {
    let (mut sim, [a, b]) = session();
    sim.set_weather(Weather::delay(ms(25)).jitter(ms(60)).loss(0.2).duplication(0.3));
    for serial in 0..200 {
        sim.session_mut(a).send(To::All, Channel::Unreliable, &[serial]).unwrap();
        sim.session_mut(a).send(To::All, Channel::Latest(1), &[serial]).unwrap();
        sim.run_for(ms(16));
    }
    let on = |wanted| {
        sim.picked(b, |it| {
            if let Event::Message { channel, bytes, .. } = *it {
                (channel == wanted).then_some(bytes[0])
            } else {
                None
            }
        })
    };
    let (mut unreliable, latest) = (on(Channel::Unreliable), on(Channel::Latest(1)));

    assert!(latest.len() > 50 && latest.is_sorted_by(|a, b| a < b));
    assert!(!unreliable.is_sorted() && (120..190).contains(&unreliable.len()));
    unreliable.sort();
    assert!(unreliable.is_sorted_by(|a, b| a < b));
}

#[test]
fn a_long_message_on_one_channel_does_not_hold_up_another() {
    let (mut sim, [a, b]) = session();
    sim.set_weather(Weather::delay(ms(25)).bottleneck(250_000, 4000));
    sim.session_mut(a).send(To::All, Channel::Reliable(0), &[0; 16_000]).unwrap();
    sim.session_mut(a).send(To::All, Channel::Reliable(1), b"quick").unwrap();
    sim.run_for(ms(200));
    assert_eq!(sim.messages(b), [b"quick"]);
}

#[test]
fn a_full_queue_says_so_and_a_reader_that_stalls_loses_nothing() {
    let (mut sim, [a, b]) = session();
    sim.stall_reader(b, secs(30));
    (0..2000).for_each(|serial| send_patiently(&mut sim, a, Channel::Reliable(0), &pattern(serial, 100)));
    assert!(sim.now() > secs(30), "the sender had to wait for the reader");
    sim.run_for(secs(2));

    assert!(sim.messages(b).into_iter().eq((0..2000).map(|serial| pattern(serial, 100))));
    assert_eq!(sim.roster(a), [a, b]);
    sim.finish();
}

#[test]
fn one_dead_member_cannot_fill_the_pool() {
    let (mut sim, [a, b, c]) = session();
    let (living, dead) = (sim.id(b), sim.id(c));
    sim.crash(c);
    while sim.session_mut(a).send(dead, Channel::Reliable(0), &[0; 1000]).is_ok() {}

    sim.session_mut(a).send(living, Channel::Reliable(0), &[1; 16_000]).unwrap();
    sim.session_mut(a).set("still", b"working").unwrap();
    sim.run_for(secs(1));
    assert_eq!((sim.messages(b).len(), sim.session(b).get("still")), (1, Some(&b"working"[..])));
}

#[test]
fn bulk_through_a_bottleneck_fills_it_and_raises_no_suspicion() {
    let (mut sim, [a, b]) = session();
    sim.set_weather(Weather::delay(ms(25)).bottleneck(1_000_000, 6000));
    let (start, before) = (sim.now(), sim.link_traffic(a, b).bytes);
    (0..100).for_each(|serial| send_patiently(&mut sim, a, Channel::Reliable(0), &pattern(serial, 16_000)));
    sim.run_until(secs(60), |sim| sim.events(b).len() > 100 && sim.messages(b).len() == 100).unwrap();

    let share = 100.0 * 16_000.0 * 8.0 / (sim.now() - start).as_secs_f64() / 1e6;
    assert!(share > 0.85, "it used {share} of the link");
    assert!(sim.link_traffic(a, b).bytes - before < 1_600_000 * 12 / 10, "it does not flood the queue");
    assert_eq!(sim.count(a, &Event::MajorityLost) + sim.count(b, &Event::MajorityLost), 0);
}

#[test]
fn an_urgent_message_is_repeated_without_waiting_to_learn_of_the_loss() {
    let (mut sim, [a, b]) = session();
    sim.cut_one_way(a, b);
    sim.session_mut(a).send(To::All, Channel::Urgent(0), b"now").unwrap();
    sim.run_for(ms(1));
    sim.heal();
    sim.run_for(ms(41));
    assert_eq!(sim.messages(b), [b"now"]);
    sim.run_for(secs(1));
    assert_eq!(sim.messages(b), [b"now"]);
}

#[test]
fn an_urgent_message_on_a_long_path_is_repeated_only_until_it_is_acknowledged() {
    let (mut sim, [a, b]) = session();
    sim.set_weather(Weather::delay(ms(200)));
    sim.run_for(secs(10));
    sim.session_mut(a).send(To::All, Channel::Urgent(0), b"now").unwrap();
    sim.run_for(ms(600));
    assert_eq!(sim.messages(b), [b"now"]);
    assert_eq!(sim.session(a).peer_stats(sim.id(b)).unwrap().queued_bytes, 0);
}

#[test]
fn statistics_show_the_link_as_it_is() {
    let (mut sim, [a, b]) = session();
    sim.set_weather(Weather::delay(ms(40)).jitter(ms(10)).loss(0.1));
    for _ in 0..600 {
        send_patiently(&mut sim, a, Channel::Reliable(0), &[0; 64]);
        sim.run_for(ms(16));
    }
    let (sending, receiving) =
        (sim.session(a).peer_stats(sim.id(b)).unwrap(), sim.session(b).peer_stats(sim.id(a)).unwrap());

    assert!(
        (ms(80)..ms(100)).contains(&sending.rtt) && (ms(1)..ms(10)).contains(&sending.jitter),
        "{sending:?}"
    );
    assert!((0.03..0.2).contains(&receiving.loss) && !sending.relayed, "{receiving:?}");
    assert!(sending.bytes_sent > receiving.bytes_received && receiving.bytes_received > 600 * 64);
    assert!(sending.peak_queued_bytes > sending.queued_bytes && sending.queued_bytes > 0);
    let error = sim.session_mut(a).time().as_micros().abs_diff(sim.session_mut(b).time().as_micros());
    assert!((error..60_000).contains(&(sim.session(b).time_uncertainty().as_micros() as u64)));
}

#[test]
fn messages_that_never_had_a_link_are_not_lost_in_silence() {
    let mut small = settings();
    (small.limits.members, small.limits.joiners) = (6, 1);
    // With visitors first, every link of the sender has had an owner, and a newcomer has to take one over.
    for visitors in [0, 8] {
        let (mut sim, [host, _, _]) = session_with(&small);
        let receiver = sim.add(&small);
        let sender = sim.joiner(&small, host);
        assert_eq!(sim.outcome(sender), Ok(()));
        let address = sim.address(host);
        for _ in 0..visitors {
            let visitor = sim.joiner(&small, host);
            assert_eq!(sim.outcome(visitor), Ok(()));
            sim.session_mut(visitor).leave();
            sim.run_for(secs(3));
        }
        sim.partition(&[sender]);
        sim.run_for(secs(1));
        sim.session_mut(receiver).join(address, b"").unwrap();
        assert_eq!(sim.outcome(receiver), Ok(()));
        sim.heal();
        sim.partition(&[receiver]);
        sim.run_for(secs(2));
        let to = sim.id(receiver);
        sim.session_mut(sender).send(to, Channel::Reliable(0), b"lost").unwrap();
        sim.partition(&[sender]);
        sim.session_mut(sender).leave();
        sim.run_until(secs(5), |sim| sim.session(sender).is_idle()).unwrap();
        let newcomer = sim.joiner(&small, host);
        assert_eq!(sim.outcome(newcomer), Ok(()));

        sim.heal();
        sim.session_mut(sender).join(address, b"").unwrap();
        assert_eq!(sim.outcome(sender), Ok(()));
        sim.run_for(secs(1));

        assert_eq!(sim.messages(receiver).len(), 0);
        assert_eq!(sim.count(receiver, &Event::LinkReset { member: sim.id(sender) }), 1, "{visitors}");
        sim.finish();
    }
}

#[test]
fn a_slow_handshake_through_a_relay_is_not_given_up() {
    let mut lenient = settings();
    (lenient.rules.join_over_relay, lenient.timing.suspect_after) = (true, secs(3));
    for delay in (250..=360).step_by(10) {
        let (mut sim, [host, member]) = session_with(&lenient);
        sim.set_weather(Weather::delay(ms(delay)));
        sim.run_for(secs(5));
        let joiner = sim.joiner(&lenient, host);
        sim.cut(joiner, member);

        assert_eq!(sim.outcome(joiner), Ok(()), "{delay} ms");
        sim.run_for(secs(3));
        assert_eq!(sim.count(joiner, &Event::LinkReset { member: sim.id(member) }), 0, "{delay} ms");
    }
}

#[test]
fn messages_for_a_member_that_was_never_reached_go_when_it_is_dropped() {
    let (mut sim, [host, sender, _]) = session_with(&settings());
    sim.partition(&[sender]);
    sim.run_for(secs(1));
    let receiver = sim.joiner(&settings(), host);
    assert_eq!(sim.outcome(receiver), Ok(()));
    let to = sim.id(receiver);
    sim.crash(receiver);
    sim.heal();
    sim.run_for(secs(2));
    sim.session_mut(sender).send(to, Channel::Reliable(0), b"lost").unwrap();

    sim.run_until(secs(15), |sim| sim.session(sender).member(to).is_none()).unwrap();

    assert_eq!(sim.session(sender).holdings().blocks, 0);
    sim.finish();
}

#[test]
fn a_game_may_sleep_unless_a_message_or_another_event_waits() {
    let (mut sim, [a, b]) = session();
    assert!(!sim.session_mut(b).may_have_event());
    sim.stall_reader(b, ms(500));
    sim.session_mut(a).send(To::All, Channel::Reliable(0), b"hello").unwrap();
    sim.run_for(ms(30));
    assert!(sim.session_mut(b).may_have_event());
    sim.run_for(secs(1));
    assert!(!sim.session_mut(b).may_have_event() && sim.messages(b) == [b"hello"]);

    sim.stall_reader(b, ms(500));
    sim.session_mut(a).set("k", b"v").unwrap();
    sim.run_for(ms(300));
    assert!(sim.session_mut(b).may_have_event());
}
