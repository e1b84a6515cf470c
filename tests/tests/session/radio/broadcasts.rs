//! What goes out once, to whom, and under which key.

use mesh_proto::*;
use mesh_sim::{Node, Sim, Weather};
use mesh_tests::radio::Setup;
use mesh_tests::*;

use super::{gathered, hears, on_lan};

/// What a node sends at once after `call`. Nobody gets it.
fn intercept(sim: &mut Sim, node: Node, call: impl FnOnce(&mut Session<'static>)) -> Vec<(Address, Vec<u8>)> {
    let (now, mut buffer) = (Instant::ZERO + sim.now(), [0; 1200]);
    let session = sim.session_mut(node);
    call(session);
    let next = || match session.poll_command(now, &mut buffer) {
        Command::Transmit { to, len } => Some((to, buffer[..len].to_vec())),
        Command::Sleep { .. } => None,
    };
    std::iter::from_fn(next).collect()
}

fn shout(sim: &mut Sim, node: Node, channel: Channel, bytes: &[u8]) -> Vec<u8> {
    let sent = intercept(sim, node, |it| it.send(To::All, channel, bytes).unwrap());
    let [(to, datagram)] = &sent[..] else { panic!("{sent:?}") };
    assert_eq!(*to, sim.local_network());
    datagram.clone()
}

#[test]
fn a_message_to_all_is_one_sealed_datagram_that_each_member_takes_once() {
    for channel in [Channel::Unreliable, Channel::Latest(0), Channel::Reliable(1)] {
        let (mut sim, [a, b, c, d]) = on_lan(Pacing::Free, 4);
        let (datagram, from) = (shout(&mut sim, a, channel, b"to all of you"), sim.address(a));
        assert!(!datagram.windows(6).any(|it| it == b"to all"));

        for node in [b, c, d, b] {
            sim.deliver(from, node, &datagram);
        }
        sim.run_for(secs(1));
        sim.deliver(from, c, &datagram);

        assert_eq!([b, c, d].map(|node| sim.messages(node)), [[b"to all of you"]; 3]);
        assert_eq!([b, c, d].map(|node| sim.session(node).stats().replayed), [1, 1, 0]);
        sim.finish();
    }
}

#[test]
fn a_broadcast_that_is_altered_anywhere_or_comes_from_elsewhere_changes_nothing() {
    let (mut sim, [a, b, c]) = on_lan(Pacing::Free, 3);
    let (datagram, from) = (shout(&mut sim, a, Channel::Unreliable, b"hello"), sim.address(a));
    for bit in 0..8 * datagram.len() {
        let mut altered = datagram.clone();
        altered[bit / 8] ^= 1 << (bit % 8);
        sim.deliver(from, b, &altered);
    }
    sim.deliver(sim.address(c), b, &datagram);
    assert_eq!(sim.messages(b).len(), 0);

    sim.deliver(from, b, &datagram);
    assert_eq!(sim.messages(b), [b"hello"]);
}

#[test]
fn a_broadcast_that_was_held_back_is_not_taken_for_a_later_packet_of_its_link() {
    let (mut sim, [a, b, _]) = on_lan(Pacing::Free, 3);
    let (held, from, to) = (shout(&mut sim, a, Channel::Unreliable, b"stale"), sim.address(a), sim.id(b));
    sim.set_hears_broadcasts(b, false);
    for _ in 0..200 {
        sim.session_mut(a).send(to, Channel::Reliable(0), b"fresh").unwrap();
        sim.run_for(ms(3));
    }
    sim.deliver(from, b, &held);

    assert_eq!(sim.messages(b), [b"fresh"; 200]);
}

#[test]
fn a_message_for_one_member_never_travels_under_the_key_that_all_have() {
    let (mut sim, [a, b, _]) = on_lan(Pacing::Free, 3);
    let to = sim.id(b);
    let sent = intercept(&mut sim, a, |it| {
        it.send(to, Channel::Reliable(0), &[1; 300]).unwrap();
        it.send(To::All, Channel::Reliable(1), b"public").unwrap();
    });

    let long: Vec<Address> = sent.iter().filter(|(_, bytes)| bytes.len() > 300).map(|&(to, _)| to).collect();
    assert_eq!(long, [sim.address(b)]);
    sim.run_for(secs(1));
    assert!(
        sim.messages(b).len() == 2 && hears(&sim, b, a),
        "it is back on broadcasts once that has arrived"
    );
}

#[test]
fn the_key_is_replaced_when_a_member_goes_and_nobody_else_misses_a_broadcast() {
    let (mut sim, [a, b, c, kicked]) = on_lan(Pacing::Free, 4);
    let place_of_key = |sim: &mut Sim| shout(sim, b, Channel::Unreliable, b"?")[0] & 0x08;
    let (before, mut spy, id) = (place_of_key(&mut sim), sim.fork(), sim.id(kicked));
    sim.session_mut(a).kick(id).unwrap();
    assert_eq!(sim.run_until(secs(1), |sim| !hears(sim, c, b)), None);

    assert_ne!(place_of_key(&mut sim), before);
    spy.deliver(sim.address(b), kicked, &shout(&mut sim, b, Channel::Unreliable, b"secret"));
    assert_eq!(spy.messages(kicked).len(), 0);
}

#[test]
fn members_that_do_not_broadcast_or_stop_hearing_it_are_served_over_their_links() {
    for pacing in [Pacing::Free, Pacing::Token] {
        let (mut sim, [a, b, deaf, plain]) = on_lan(pacing, 3);
        assert_eq!([b, deaf, plain].map(|node| hears(&sim, node, a)), [true, true, false]);

        sim.set_hears_broadcasts(deaf, false);
        for _ in 0..40 {
            sim.session_mut(a).send(To::All, Channel::Reliable(0), b"news").unwrap();
            sim.run_for(ms(50));
        }
        sim.run_for(ms(200));
        assert_eq!([b, deaf, plain].map(|node| sim.messages(node).len()), [40; 3]);
        assert_eq!([b, deaf].map(|node| hears(&sim, node, a)), [true, false]);
        assert_eq!(sim.picked(deaf, |it| matches!(it, Event::PresenceChanged { .. }).then_some(())), []);

        sim.set_hears_broadcasts(deaf, true);
        assert!(sim.run_until(secs(3), |sim| hears(sim, deaf, a)).is_some());
        sim.finish();
    }
}

#[test]
fn a_member_may_start_to_broadcast_later_than_the_others() {
    let (mut sim, [a, _, late]) = on_lan(Pacing::Free, 2);
    let everyone = sim.local_network();
    sim.session_mut(late).use_broadcast(everyone).unwrap();

    assert!(sim.run_until(secs(2), |sim| hears(sim, late, a) && hears(sim, a, late)).is_some());
}

#[test]
fn a_device_that_hears_a_host_which_cannot_hear_it_founds_a_session_in_the_end() {
    let (mut sim, members) = gathered::<2>(Setup::ESP_NOW);
    let unheard = Setup::ESP_NOW.switch_on(&mut sim, &Setup::ESP_NOW.settings());
    members.into_iter().for_each(|member| sim.cut_one_way(unheard, member));

    assert!(sim.run_until(secs(16), |sim| sim.session(unheard).is_host()).is_some());
}

#[test]
fn reliable_messages_arrive_in_order_when_each_member_misses_other_broadcasts() {
    let (mut sim, [a, rest @ ..]) = gathered::<5>(Setup::ESP_NOW);
    sim.set_weather(Weather::delay(ms(1)).loss(0.15).duplication(0.1));
    for number in 0..100 {
        while sim.session_mut(a).send(To::All, Channel::Reliable(0), &[number]).is_err() {
            sim.run_for(ms(10));
        }
    }
    sim.run_for(secs(3));

    rest.into_iter().for_each(|node| assert_eq!(sim.messages(node).concat(), Vec::from_iter(0..100)));
    sim.finish();
}

#[test]
fn two_members_that_cannot_hear_each_other_stay_in_the_ring_through_a_third() {
    let (mut sim, nodes @ [a, b, ..]) = gathered::<4>(Setup::ESP_NOW);
    sim.cut(a, b);
    sim.run_for(secs(15));
    let turns = |sim: &Sim| {
        nodes.map(|node| sim.picked(node, |it| matches!(it, Event::Turn { .. }).then_some(())).len())
    };
    let before = turns(&sim);
    sim.session_mut(a).send(To::All, Channel::Reliable(0), b"round the corner").unwrap();
    sim.run_for(secs(1));

    assert!(sim.messages(b) == [b"round the corner"] && sim.agree(&nodes));
    assert!(turns(&sim).into_iter().zip(before).all(|(now, then)| now >= then + 15));
    sim.finish();
}

#[test]
fn limits_with_no_medium_name_the_field_to_set() {
    let mut settings = settings();
    settings.limits = Limits::SMALL;
    let (mut sim, [node]) = session_with(&settings);
    let (everyone, refused) = (sim.local_network(), Err(Error::NoCapacity { limit: Limit::MediumBytes }));

    assert_eq!(sim.session_mut(node).use_broadcast(everyone), refused);
    assert_eq!(sim.session_mut(node).set_medium(&Medium::RAW), refused);
}

#[test]
fn no_unreliable_message_is_lost_while_the_key_is_replaced() {
    let (mut sim, [a, b, c, kicked]) = on_lan(Pacing::Free, 4);
    let id = sim.id(kicked);
    sim.session_mut(a).kick(id).unwrap();
    for number in 0..200 {
        sim.session_mut(b).send(To::All, Channel::Unreliable, &[number]).unwrap();
        sim.run_for(ms(1));
    }
    sim.run_for(ms(100));

    let mut received = sim.messages(c).concat();
    received.sort();
    assert_eq!(received, Vec::from_iter(0..200));
    sim.finish();
}
