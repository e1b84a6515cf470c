//! Datagrams and calls that make no sense.

use std::mem::MaybeUninit;

use mesh_proto::*;
use mesh_tests::*;

#[test]
fn garbage_truncated_oversized_and_replayed_datagrams_are_counted_and_change_nothing() {
    let (mut sim, [a, b]) = session();
    let (to, from) = (sim.id(a), sim.address(b));
    let genuine = sim.session_mut(b).forge(to, &[0x40, 2, b'h', b'i']).unwrap().1.to_vec();
    sim.deliver(from, a, &genuine);
    let (before, inside, hash) =
        (sim.session(a).stats(), sim.session(a).inside(), sim.session(a).ledger_hash());

    let next = sim.session_mut(b).forge(to, &[0x40, 2, b'n', b'o']).unwrap().1.to_vec();
    let mut bad = vec![genuine, vec![0x80; 1201], vec![0x7f; 40]];
    bad.extend((0..next.len()).map(|len| next[..len].to_vec()));
    bad.extend(
        (0..next.len() * 8).map(|bit| {
            (0..).zip(&next).map(|(at, byte)| byte ^ u8::from(at == bit / 8) << (bit % 8)).collect()
        }),
    );
    bad.iter().for_each(|bytes| sim.deliver(from, a, bytes));

    let after = sim.session(a).stats();
    assert_eq!(after.discarded() - before.discarded(), bad.len() as u64);
    assert!(after.oversized == 1 && after.replayed > before.replayed && after.malformed > before.malformed);
    assert_eq!((sim.session(a).inside(), sim.session(a).ledger_hash()), (inside, hash));
    assert_eq!((sim.messages(a), after.datagrams_sent), (vec![&b"hi"[..]], before.datagrams_sent));
    sim.finish();
}

#[test]
fn an_outsider_that_replays_whole_joins_changes_nothing() {
    let (mut sim, nodes) = session::<4>();
    let told = nodes.map(|node| sim.events(node).len());
    for _ in 0..100 {
        sim.harass(100);
        sim.run_for(ms(50));
    }
    assert_eq!(nodes.map(|node| sim.events(node).len()), told);
    sim.finish();
}

#[test]
fn sealed_frames_with_every_field_at_its_extreme_cost_a_bounded_answer() {
    let mut ringed = settings();
    ringed.rules.pacing = Pacing::Token;
    for kind in (0..=0x60).filter(|&kind| kind != 0x02) {
        let (mut sim, [a, b]) = session_with(&ringed);
        for (from, to) in [(a, b), (b, a)] {
            let (peer, address) = (sim.id(to), sim.address(from));
            let largest = [[0xff; 9].as_slice(), &[0x01]].concat().repeat(12);
            for body in [&[0xff; 120][..], &[0x7f; 120], &[0; 120], &largest, &[0xff; 11], &[]] {
                let frames = [&[kind, body.len() as u8], body].concat().repeat(1100 / (body.len() + 2));
                let (bytes, before) =
                    (sim.session_mut(from).forge(peer, &frames).unwrap().1.to_vec(), sim.traffic());
                sim.deliver(address, to, &bytes);
                assert!((sim.traffic() - before).datagrams <= 4, "kind {kind:#x}");
            }
        }
        sim.run_for(secs(1));
        assert!(sim.violations().iter().all(|it| it.guarantee != mesh_sim::Guarantee::G9), "kind {kind:#x}");
    }
}

#[test]
fn a_call_that_cannot_work_names_its_cause() {
    let (mut sim, [a, _]) = session();
    let (idle, me, stranger, address) =
        (sim.add(&settings()), sim.id(a), PeerId::from_bytes([1; 8]), sim.address(a));
    assert_eq!(sim.session_mut(idle).send(To::All, Channel::Unreliable, b""), Err(Error::NotInSession));
    assert_eq!(sim.session_mut(idle).set("k", b""), Err(Error::NotInSession));
    assert_eq!(sim.session_mut(idle).join(address, &[0; 257]), Err(Error::TooLarge { max: 256 }));

    let session = sim.session_mut(a);
    let max = session.max_message_bytes(Channel::Unreliable);
    assert_eq!(session.found(), Err(Error::AlreadyInSession));
    assert_eq!(session.send(To::All, Channel::Reliable(2), b""), Err(Error::UnknownChannel));
    assert_eq!(
        session.send(To::All, Channel::Reliable(0), &[0; 16_385]),
        Err(Error::TooLarge { max: 16_384 })
    );
    assert_eq!(session.send(To::All, Channel::Unreliable, &[0; 1200]), Err(Error::TooLarge { max }));
    assert_eq!(session.send(stranger, Channel::Unreliable, b""), Err(Error::UnknownPeer));
    assert_eq!(session.send(me, Channel::Unreliable, b""), Err(Error::UnknownPeer));
    assert_eq!(session.send(To::Group(1), Channel::Unreliable, b""), Err(Error::UnknownGroup));
    assert_eq!(session.set(&"k".repeat(65), b""), Err(Error::TooLarge { max: 64 }));
    assert_eq!(session.set("", b""), Err(Error::OutOfRange));
}

#[test]
fn a_short_event_buffer_keeps_the_event() {
    let (mut sim, [a, b]) = session();
    sim.stall_reader(b, secs(60));
    sim.session_mut(a).send(To::All, Channel::Reliable(0), b"hello").unwrap();
    sim.run_for(ms(100));

    assert_eq!(sim.session_mut(b).poll_event(&mut [0; 4]), Err(Error::BufferTooSmall { needed: 5 }));
    assert!(matches!(
        sim.session_mut(b).poll_event(&mut [0; 5]),
        Ok(Some(Event::Message { bytes: b"hello", .. }))
    ));
}

#[test]
fn bad_settings_and_short_memory_say_what_is_needed() {
    let build = |memory: usize, change: fn(&mut Settings)| {
        let mut settings = settings();
        settings.limits = Limits::TINY;
        change(&mut settings);
        Session::new_in(
            &mut vec![MaybeUninit::uninit(); memory],
            &settings,
            Seed::from_bytes([0; 32]),
            Instant::ZERO,
        )
        .err()
    };
    let needed = Session::memory(&Limits::TINY);
    assert_eq!(build(needed, |_| {}), None);
    assert_eq!(build(needed - 1, |_| {}), Some(Error::MemoryTooSmall { needed }));
    assert_eq!(
        build(needed, |it| it.limits.members = 65),
        Some(Error::BadLimit { limit: Limit::Members, min: 2, max: 64 })
    );
    assert_eq!(build(needed, |it| it.timing.drop_after = ms(1)), Some(Error::BadTiming));
}
