//! Clocks, counters and deadlines.

use mesh_proto::*;
use mesh_sim::{Game, Node, Sim, Weather};
use mesh_tests::*;

#[test]
fn a_run_whose_clocks_start_at_thirty_days_is_the_same_run() {
    let run = |origin| {
        let mut sim = network(1);
        sim.set_weather(Weather::delay(ms(25)).jitter(ms(5)).loss(0.05));
        let nodes = [(); 3].map(|()| sim.add_with_clock(&settings(), origin, 0));
        sim.form_session(&nodes);
        sim.session_mut(nodes[1]).set("k", b"v").unwrap();
        sim.crash(nodes[0]);
        sim.run_for(secs(12));
        (sim.events(nodes[2]).to_vec(), sim.traffic().datagrams, sim.session_mut(nodes[2]).time())
    };
    // The last origin puts the wrap of 32 bits of milliseconds inside the run.
    for origin in [secs(30 * 24 * 3600), ms(u64::from(u32::MAX) - 3000)] {
        assert_eq!(run(origin), run(secs(0)));
    }
}

/// Sends a number each tick and writes it now and then, and checks that each arrives in turn.
#[derive(Default)]
struct Counting {
    sent: [u32; 2],
    received: [u32; 2],
}

impl Game for Counting {
    fn on_tick(&mut self, node: Node, session: &mut Session<'static>) {
        let next = &mut self.sent[node.index()];
        session.send_value(To::All, Channel::Reliable(0), next).unwrap();
        session.set("k", &next.to_le_bytes()).unwrap();
        *next += 1;
    }

    fn on_event(&mut self, node: Node, _: &mut Session<'static>, event: &Event<'_>) {
        match *event {
            Event::Message { bytes, .. } => {
                assert_eq!(decode(bytes), Ok(self.received[node.index()]));
                self.received[node.index()] += 1;
            }
            Event::WriteResolved { outcome, .. } => assert_eq!(outcome, Outcome::Confirmed),
            Event::LinkReset { .. } | Event::MemberLeft { .. } => panic!("{event:?}"),
            _ => {}
        }
    }
}

#[test]
fn nothing_changes_when_every_counter_crosses_its_wrap() {
    // Five hours pass 16 bits of packet numbers, stream positions and entries, 32 bits of
    // microseconds, and the 24 bits of milliseconds in which motion names its time.
    let mut sim = Sim::new(1, Counting::default());
    sim.set_weather(Weather::delay(ms(25)).jitter(ms(10)).loss(0.02));
    let nodes = sim.start_session(2, &settings());
    let entity = sim.session_mut(nodes[0]).spawn(Spawn::new(Motion::at([0.0; 3]))).unwrap();
    sim.set_tick(ms(250));
    for minute in 1..=300 {
        sim.session_mut(nodes[0]).teleport(entity, Motion::at([f64::from(minute), 0.0, 0.0])).unwrap();
        sim.run_for(secs(60));
        let shown = sim.session_mut(nodes[1]).pose(entity).unwrap().position[0];
        let [ours, theirs] = [0, 1].map(|at| sim.session_mut(nodes[at]).time().as_micros());
        assert!((shown - f64::from(minute)).abs() < 0.01 && ours.abs_diff(theirs) < 5000, "minute {minute}");
    }
    assert!(sim.game().received.iter().all(|&count| count > 70_000));
    sim.finish();
}

#[test]
fn polled_exactly_at_each_deadline_a_session_neither_spins_nor_wakes_for_nothing() {
    let (sim, [a, ..]) = session::<8>();
    let (mut alone, mut now, mut packet) = (sim.session(a).fork(), Instant::ZERO + sim.now(), [0; 1200]);
    // Everyone else falls silent, so that every timer of suspicion, forking and searching runs out.
    let mut polls = 0;
    while now != Instant::NEVER {
        if let Command::Sleep { until } = alone.poll_command(now, &mut packet) {
            assert!(until > now);
            now = until;
        }
        polls += 1;
        assert!(polls < 40_000, "it is still busy at {now:?}");
    }
    assert_eq!(alone.members().count(), 1);
}

#[test]
fn a_clock_that_jumps_or_runs_backwards_does_no_harm() {
    let (sim, [_, b]) = session();
    let (mut session, mut packet) = (sim.session(b).fork(), [0; 1200]);
    for micros in [0, 5_000_000, 1, 1 << 40, 1 << 39, u64::MAX - 1, u64::MAX, 0] {
        let before = session.time();
        let sent = (0..100).take_while(|_| {
            matches!(
                session.poll_command(Instant::from_micros(micros), &mut packet),
                Command::Transmit { .. }
            )
        });
        assert!(sent.count() < 10 && session.time() >= before);
    }
}

#[test]
fn a_members_own_stall_is_not_the_others_silence() {
    let (mut sim, nodes) = session::<3>();
    nodes.iter().for_each(|&node| sim.stall(node, secs(60)));
    let told = nodes.map(|node| sim.events(node).len());
    sim.run_for(secs(70));
    assert_eq!(nodes.map(|node| sim.events(node).len()), told);
    sim.finish();
}

#[test]
fn hours_of_churn_leak_nothing() {
    assert!(mesh_tests::soak::soak(2, 6).replaced > 0);
}

#[test]
fn a_host_whose_clock_stood_still_while_it_slept_steps_forward_to_the_sessions_time() {
    let (sim, nodes) = session::<2>();
    let (mut peers, mut packet) = (nodes.map(|node| sim.session(node).fork()), [0; 1200]);
    let (start, addresses) = (Instant::ZERO + sim.now(), nodes.map(|node| sim.address(node)));
    for millis in (0..6000u64).step_by(5) {
        // The host sleeps through the first two seconds, and its clock does not count them.
        let (clocks, is_awake) = ([millis.saturating_sub(2000), millis], [millis >= 2000, true]);
        for (me, other) in [(0, 1), (1, 0)].into_iter().filter(|&(me, _)| is_awake[me]) {
            let [ours, theirs] = [me, other].map(|at: usize| start + ms(clocks[at]));
            while let Command::Transmit { len, .. } = peers[me].poll_command(ours, &mut packet) {
                if is_awake[other] {
                    let datagram = Input::Datagram { from: addresses[me], bytes: &packet[..len] };
                    peers[other].handle(theirs, datagram);
                }
            }
        }
    }
    let [host, member] = peers.each_ref().map(|it| it.time().as_micros());
    assert!(peers[0].is_host() && host.abs_diff(member) < 50_000, "{host} and {member}");
}
