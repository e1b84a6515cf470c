//! The core allocates nothing, even where an allocator is at hand.

use std::mem::MaybeUninit;

use mesh_proto::*;

#[test]
fn a_whole_life_of_a_session_allocates_nothing() {
    let mut settings = Settings::new("tests", Security::Key(Key::from_bytes([7; 32])));
    (settings.limits, settings.rules.pacing) = (Limits::SMALL, Pacing::Token);
    let mut memory = vec![MaybeUninit::uninit(); 3 * Session::memory(&settings.limits)];
    let addresses = [0, 1, 2].map(|at| Address::opaque(&[at]).unwrap());
    let (mut messages, mut hosts, mut merges) = (0, 0, 0);

    let counted = allocation_counter::measure(|| {
        let mut parts = memory.chunks_mut(Session::memory(&settings.limits));
        let mut peers = [1, 2, 3].map(|seed| {
            Session::new_in(parts.next().unwrap(), &settings, Seed::from_bytes([seed; 32]), Instant::ZERO)
                .unwrap()
        });
        peers[0].found().unwrap();
        peers[1..].iter_mut().for_each(|peer| peer.join(addresses[0], b"").unwrap());
        let (mut packet, mut payload) = ([0; 1200], [0; 256]);
        for millis in (0..25_000).step_by(5) {
            let now = Instant::from_millis(millis);
            // The first host is cut off for long enough to be replaced, to fork, and to merge back.
            let carried = |from, to| !(3000..18_000).contains(&millis) || (from != 0 && to != 0);
            for me in 0..3 {
                while let Command::Transmit { to, len } = peers[me].poll_command(now, &mut packet) {
                    let to = usize::from(to.as_opaque().unwrap()[0]);
                    if carried(me, to) {
                        peers[to].handle(now, Input::Datagram { from: addresses[me], bytes: &packet[..len] });
                    }
                }
                let peer = &mut peers[me];
                while let Some(event) = peer.poll_event(&mut payload).unwrap() {
                    match event {
                        Event::Joined { .. } => _ = peer.spawn(Spawn::new(Motion::at([0.0; 3]))).unwrap(),
                        Event::Message { .. } => messages += 1,
                        Event::HostChanged { .. } => hosts += 1,
                        Event::StateReplaced => merges += 1,
                        _ => {}
                    }
                }
                let _ = (peer.send_value(To::All, Channel::Reliable(0), &[millis; 20]), peer.set("k", b"v"));
                let own = peer.entities().find(|it| it.owner == peer.id()).map(|it| it.id);
                own.into_iter().for_each(|own| {
                    peer.move_entity(own, Motion::at([now.as_secs_f64().sin(), 0.0, 0.0])).unwrap()
                });
            }
        }
    });

    assert!(
        messages > 1000 && hosts == 6 && merges == 1,
        "{messages} messages, {hosts} hosts, {merges} merges"
    );
    assert_eq!(counted.count_total, 0);
}
