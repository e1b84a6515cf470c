use mesh_proto::{
    BlobId, BlobOutcome, Channel, Command, Error, Event, Instant, Machine, Session, Settings, To,
};
use mesh_sim::{Access, Game, Node, Sim, Weather};
use mesh_tests::{Story, action, ms, secs};

const LEN: usize = 600_001;

fn content(offset: usize, len: usize) -> Vec<u8> {
    (offset..offset + len).map(|at| (at % 251) as u8).collect()
}

/// Supplies what is wanted, and checks what comes. The test answers offers.
#[derive(Default)]
struct Files {
    /// By node: the bytes that have come, and how transfers ended.
    received: [usize; 4],
    outcomes: [Vec<BlobOutcome>; 4],
}

impl Game for Files {
    fn on_event(&mut self, node: Node, session: &mut Session<'static>, event: &Event<'_>) {
        match *event {
            Event::BlobWanted { blob, offset, len } => {
                session.supply_blob(blob, offset, &content(offset, len)).unwrap()
            }
            Event::BlobData { offset, bytes, .. } => {
                assert!(bytes == content(offset, bytes.len()));
                self.received[node.index()] += bytes.len();
            }
            Event::BlobEnded { outcome, .. } => self.outcomes[node.index()].push(outcome),
            _ => {}
        }
    }
}

/// The first member has offered a blob to all the others.
fn offered<const N: usize>(settings: &Settings, len: usize) -> (Sim<Files>, [Node; N], BlobId) {
    let mut sim = Sim::new(1, Files::default());
    sim.set_weather(Weather::delay(ms(25)));
    let nodes: [Node; N] = sim.start_session(N, settings).try_into().unwrap();
    let blob = sim.session_mut(nodes[0]).offer_blob(To::All, len, b"level").unwrap();
    sim.run_for(ms(200));
    (sim, nodes, blob)
}

#[test]
fn one_receiver_takes_it_one_resumes_it_and_one_refuses() {
    let (mut sim, [sender, taker, resumer, refuser], blob) = offered(&action::settings(), LEN);
    assert_eq!(sim.session_mut(taker).accept_blob(blob, LEN + 1), Err(Error::OutOfRange));
    sim.session_mut(taker).accept_blob(blob, 0).unwrap();
    sim.session_mut(resumer).accept_blob(blob, 599_999).unwrap();
    sim.session_mut(refuser).cancel_blob(blob).unwrap();
    sim.run_for(ms(250));
    let [sent, taken] = [sender, taker].map(|it| sim.session(it).blobs().next().unwrap());
    assert!(Some(0) < sent.done && sent.done <= taken.done && taken.done < Some(LEN), "{sent:?} {taken:?}");
    assert_eq!((taken.id, taken.member, taken.is_incoming, taken.len), (blob, sim.id(sender), true, LEN));
    sim.run_for(secs(2));

    use BlobOutcome::{Complete, Refused};
    assert_eq!(sim.game().received, [0, LEN, 2, 0]);
    assert_eq!(
        sim.game().outcomes,
        [&[Refused, Complete, Complete][..], &[Complete], &[Complete], &[Refused]]
    );
    assert!(sim.running().all(|(_, session)| session.blobs().count() == 0));
    sim.finish();
}

#[test]
fn either_end_cancels_even_if_its_word_is_lost_and_the_places_are_free_again() {
    for canceller in 0..2 {
        let mut settings = action::settings();
        settings.limits.blobs = 1;
        let (mut sim, nodes @ [sender, receiver], blob) = offered(&settings, 1 << 30);
        sim.session_mut(receiver).accept_blob(blob, 0).unwrap();
        sim.run_for(ms(200));
        assert_eq!(sim.session_mut(sender).offer_blob(To::All, 1, b""), Err(Error::Full));
        sim.cut(sender, receiver);
        sim.session_mut(nodes[canceller]).cancel_blob(blob).unwrap();
        sim.run_for(ms(100));
        sim.heal();
        sim.run_for(secs(1));

        assert_eq!(sim.game().outcomes[..2], [[BlobOutcome::Cancelled]; 2]);
        assert!(nodes.into_iter().all(|node| sim.session_mut(node).offer_blob(To::All, 1, b"").is_ok()));
        sim.run_for(secs(1));
        assert!(sim.game().outcomes[..2].iter().all(|it| it[1] == BlobOutcome::Busy));
    }
}

#[test]
fn it_goes_on_where_it_was_after_a_reset() {
    let mut settings = action::settings();
    settings.timing.drop_after = secs(2);
    settings.rules.on_split = mesh_proto::OnSplit::Wait;
    let (mut sim, [sender, receiver], blob) = offered(&settings, LEN);
    sim.session_mut(receiver).accept_blob(blob, 0).unwrap();
    sim.run_until(secs(2), |sim| sim.game().received[1] > LEN / 2).unwrap();
    // A link that goes unanswered for so many packets is given up, and made afresh.
    sim.cut(sender, receiver);
    sim.run_until(secs(3600), |sim| sim.session(sender).linked().count() == 0).unwrap();
    let before = sim.link_traffic(sender, receiver);
    sim.heal();
    sim.run_until(secs(30), |sim| !sim.game().outcomes[0].is_empty()).unwrap();

    assert!(sim.rare_paths().link_resets > 0);
    assert_eq!((sim.game().received[1], &sim.game().outcomes[0][..]), (LEN, &[BlobOutcome::Complete][..]));
    assert!((sim.link_traffic(sender, receiver) - before).bytes < LEN as u64 * 2 / 3);
    sim.finish();
}

#[test]
fn it_gets_through_a_relay_and_a_path_that_narrows() {
    for is_relayed in [true, false] {
        let (mut sim, [sender, receiver, _], blob) = offered(&action::settings(), LEN);
        sim.session_mut(receiver).accept_blob(blob, 0).unwrap();
        sim.run_for(ms(200));
        if is_relayed {
            sim.cut(sender, receiver)
        } else {
            sim.set_access(receiver, Access::WIRED.path_bytes(512))
        }
        sim.run_until(secs(10), |sim| sim.game().received[1] == LEN).unwrap();
        sim.finish();
    }
}

#[test]
fn a_reader_that_stalls_holds_it_up_and_a_departure_ends_it() {
    let (mut sim, [sender, receiver], blob) = offered(&action::settings(), 1 << 30);
    assert_eq!(
        sim.session_mut(sender).offer_blob(To::All, (1 << 30) + 1, b""),
        Err(Error::TooLarge { max: 1 << 30 })
    );
    sim.session_mut(receiver).accept_blob(blob, 0).unwrap();
    sim.stall_reader(receiver, secs(3));
    sim.run_for(ms(2900));
    assert_eq!(sim.session(sender).blobs().next().unwrap().done, Some(524_288));
    sim.session_mut(sender).leave();
    sim.run_for(secs(1));
    assert_eq!(sim.game().outcomes[..2], [[BlobOutcome::Left]; 2]);
    sim.finish();
}

#[test]
fn an_outsiders_replays_change_nothing() {
    let (mut sim, [_, receiver], blob) = offered(&action::settings(), 9000);
    sim.session_mut(receiver).accept_blob(blob, 0).unwrap();
    for _ in 0..40 {
        sim.run_for(ms(50));
        sim.harass(200);
    }
    assert_eq!((sim.game().received[1], sim.session(receiver).blobs().count()), (9000, 0));
    assert_eq!(sim.game().outcomes[..2], [[BlobOutcome::Complete]; 2]);
    sim.finish();
}

#[test]
fn an_offer_does_not_overtake_a_lost_one_and_a_refusal_ends_only_its_own_blob() {
    let (mut sim, [sender, receiver], first) = offered(&action::settings(), 9000);
    let listed = |sim: &Sim<Files>| sim.session(receiver).blobs().map(|it| it.id).collect::<Vec<_>>();
    sim.cut_one_way(sender, receiver);
    let second = sim.session_mut(sender).offer_blob(To::All, 900, b"").unwrap();
    sim.run_for(ms(1));
    sim.heal();
    let third = sim.session_mut(sender).offer_blob(To::All, 90, b"").unwrap();
    sim.run_for(secs(1));
    assert_eq!(listed(&sim), [first, second, third]);

    sim.session_mut(receiver).cancel_blob(second).unwrap();
    sim.run_for(ms(10));
    assert_eq!(listed(&sim), [first, third]);
    [first, third].into_iter().for_each(|blob| sim.session_mut(receiver).accept_blob(blob, 0).unwrap());
    sim.run_for(secs(2));

    use BlobOutcome::{Complete, Refused};
    assert_eq!(sim.game().received[1], 9090);
    assert_eq!(sim.game().outcomes[..2], [[Refused, Complete, Complete]; 2]);
    sim.finish();
}

#[test]
fn an_offer_that_comes_again_after_its_blob_has_ended_is_not_taken_for_a_new_one() {
    let (mut sim, [sender, receiver], first) = offered(&action::settings(), 90);
    sim.session_mut(receiver).accept_blob(first, 0).unwrap();
    let (now, from, mut packet) = (Instant::ZERO + sim.now(), sim.address(sender), [0; 1200]);
    let (blob, mut offer) = (sim.session_mut(sender).offer_blob(To::All, 9, b"").unwrap(), Vec::new());
    while let Command::Transmit { len, .. } = sim.session_mut(sender).poll_command(now, &mut packet) {
        offer.push(packet[..len].to_vec());
    }
    offer.iter().for_each(|datagram| sim.deliver(from, receiver, datagram));
    sim.session_mut(receiver).accept_blob(blob, 0).unwrap();
    sim.run_for(secs(1));

    offer.iter().for_each(|datagram| sim.deliver(from, receiver, datagram));
    sim.run_for(secs(1));
    assert_eq!(sim.game().outcomes[..2], [[BlobOutcome::Complete; 2]; 2]);
    sim.finish();
}

/// A blob of 1 GiB that has had two seconds to fill an uplink of so many Mbit/s.
fn under_way(mbits: u64) -> (Sim<Files>, [Node; 2]) {
    let (mut sim, [sender, receiver], blob) = offered(&action::settings(), 1 << 30);
    sim.set_access(sender, action::uplink(mbits));
    sim.session_mut(receiver).accept_blob(blob, 0).unwrap();
    sim.run_for(secs(2));
    (sim, [sender, receiver])
}

/// The bytes of the blob that arrive in the next two seconds.
fn progress(sim: &mut Sim<Files>) -> usize {
    let before = sim.game().received[1];
    sim.run_for(secs(2));
    sim.game().received[1] - before
}

#[test]
fn it_slows_down_for_an_uplink_that_narrows_and_lets_its_queue_drain() {
    let (mut sim, [sender, receiver]) = under_way(8);
    sim.set_access(sender, action::uplink(2));
    sim.run_for(secs(2));
    let moved = progress(&mut sim);

    // At its former pace it would keep about 300 ms in the queue.
    sim.keep_events();
    sim.session_mut(sender).send(To::All, Channel::Reliable(0), b"hello").unwrap();
    let took = sim.run_until(secs(2), |sim| !sim.messages(receiver).is_empty()).unwrap();
    assert!(took < ms(225) && moved > 100_000, "{took:?} beside {moved} bytes");
    sim.finish();
}

#[test]
fn it_slows_down_for_a_hop_that_drops_what_it_cannot_carry_and_keeps_no_queue() {
    let (mut sim, [sender, receiver]) = under_way(8);
    sim.set_access(sender, Access::WIRED.uplink(2_000_000, 1300));
    sim.run_for(secs(2));
    let before = sim.link_traffic(sender, receiver);
    let moved = progress(&mut sim) as u64;

    let sent = (sim.link_traffic(sender, receiver) - before).bytes;
    assert!(moved > 100_000 && sent < 2 * moved, "{moved} of {sent} bytes");
    sim.finish();
}

#[test]
fn it_does_not_take_a_longer_route_for_a_queue_of_its_own() {
    let (mut sim, _) = under_way(4);
    sim.set_weather(Weather::delay(ms(75)));
    sim.run_for(secs(8));

    let moved = progress(&mut sim);
    assert!(moved > 200_000, "{moved}");
    sim.finish();
}

#[test]
fn the_longest_offer_gets_through_the_narrowest_path() {
    let mut settings = action::settings();
    settings.limits.profile_bytes = 480;
    let (mut sim, [sender, receiver], _) = offered(&settings, 9);
    sim.set_access(sender, Access::WIRED.path_bytes(512));
    sim.session_mut(sender).send(To::All, Channel::Reliable(0), &[0; 9000]).unwrap();
    sim.run_for(secs(5));
    sim.session_mut(sender).offer_blob(To::All, 1 << 30, &[7; 480]).unwrap();
    sim.run_for(secs(3));

    assert_eq!(sim.session(receiver).blobs().count(), 2);
}
