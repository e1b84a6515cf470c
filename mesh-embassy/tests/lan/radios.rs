//! Sessions and scripted machines over radios with no IP.

use std::cell::Cell;
use std::rc::Rc;

use mesh_embassy::proto::{Address, Channel, Event, Limits, Machine, Pacing, Session, To};
use mesh_embassy::{Error, Mesh, Radio, Resources};

use crate::support::air::{Air, mac};
use crate::support::script::{Script, Scripted, heard, send_in};
use crate::support::*;

fn radio_address(number: u8) -> Address {
    Address::opaque(&mac(number)).unwrap()
}

fn drive<M: Machine + 'static>(lan: &mut Lan, radio: impl Radio + 'static, machine: M) -> Mesh<'static, M> {
    let resources = leak(Resources::<250, 1, M>::new());
    let (mesh, mut runner) = mesh_embassy::over_radio(radio, machine, resources).unwrap();
    lan.executor.spawn(async move { runner.run().await });
    mesh
}

fn session(lan: &mut Lan, radio: impl Radio + 'static) -> Mesh<'static> {
    let mut settings = settings();
    settings.limits.datagram_bytes = 250;
    let session = lan.session(&settings);
    drive(lan, radio, session)
}

/// Radios 0 to `N - 1`, each of which holds `PEERS` peers.
fn scripted<const N: usize, const PEERS: usize>() -> (Lan, Air, [Scripted<250>; N]) {
    let (mut lan, air) = (Lan::wired(), Air::default());
    let machines = [(); N].map(|()| drive(&mut lan, air.radio::<PEERS>(), Script::default()));
    (lan, air, machines)
}

fn senders(mesh: Scripted<250>) -> Vec<Address> {
    heard(mesh).into_iter().map(|(_, from)| from).collect()
}

fn expect_one_session(lan: &mut Lan, boards: &[Mesh<'static>]) {
    lan.expect(secs(20), "the boards are in one session", || {
        let view = |board: &Mesh<'_>| board.with(|session| (session.host(), session.members().count()));
        boards.iter().all(|board| view(board) == (view(&boards[0]).0, boards.len()))
    });
}

/// Each board sends a message of the greatest length to all, and reads one from every other.
fn expect_messages_pass(lan: &mut Lan, boards: &[Mesh<'static>]) {
    const MESSAGE: [u8; Limits::SMALL.message_bytes as usize] = [7; _];
    for &board in boards {
        lan.finish(
            secs(1),
            async move { board.send(To::All, Channel::Reliable(0), &MESSAGE).await.unwrap() },
        );
    }
    for &board in boards {
        let mut awaited: Vec<_> = boards.iter().map(|other| other.with(|session| session.id())).collect();
        awaited.retain(|&id| id != board.with(|session| session.id()));
        lan.finish(secs(5), async move {
            while !awaited.is_empty() {
                let mut buffer = [0; Session::event_bytes(&Limits::SMALL)];
                if let Event::Message { from, bytes, .. } = board.next_event(&mut buffer).await.unwrap() {
                    assert_eq!(bytes, MESSAGE);
                    awaited.retain(|&id| id != from);
                }
            }
        });
    }
}

fn gather_and_talk<const BOARDS: usize, const PEERS: usize>() -> Air {
    let (mut lan, air) = (Lan::wired(), Air::default());
    let boards = [(); BOARDS].map(|()| session(&mut lan, air.radio::<PEERS>()));
    boards.iter().for_each(|board| board.gather("playground").unwrap());
    expect_one_session(&mut lan, &boards);
    expect_messages_pass(&mut lan, &boards);
    air
}

#[test]
fn eight_boards_gather_and_talk_and_each_radio_is_told_of_each_peer_once() {
    let air = gather_and_talk::<8, 19>();
    assert_eq!((0..8).map(|number| air.station(number).peers_added).collect::<Vec<_>>(), [7; 8]);
}

#[test]
fn boards_gather_and_talk_by_broadcast_on_a_radio_of_100_bytes() {
    for pacing in [Pacing::Free, Pacing::Token] {
        let (mut lan, air, mut settings) = (Lan::wired(), Air::default(), settings());
        (settings.limits, settings.rules.pacing) = (Limits::RADIO, pacing);
        settings.limits.medium_bytes = 100;
        let boards = [(); 4].map(|()| {
            let session = lan.session(&settings);
            drive(&mut lan, air.radio_carrying::<0, 100>(), session)
        });
        for board in boards {
            let everyone = board.local_network().unwrap();
            board.with(|session| session.use_broadcast(everyone)).unwrap();
            board.gather("playground").unwrap();
        }
        expect_one_session(&mut lan, &boards);
        // Each is longer than a frame, and the radio panics at a frame that is too long.
        expect_messages_pass(&mut lan, &boards);
        lan.expect(secs(5), "each board serves the others by broadcast", || {
            let hearers = |it: &mut Session<'_>| {
                it.members()
                    .filter_map(|member| it.peer_stats(member.id))
                    .filter(|link| link.hears_broadcasts)
                    .count()
            };
            boards.iter().all(|board| board.with(hearers) == 3)
        });
    }
}

#[test]
fn a_short_radio_needs_medium_bytes_that_fit_it_and_buffers_for_whole_packets() {
    let (mut lan, mut settings) = (Lan::wired(), settings());
    settings.limits = Limits::RADIO;
    let radio = || Air::default().radio_carrying::<0, 100>();
    for medium_bytes in [0, 101, 250] {
        settings.limits.medium_bytes = medium_bytes;
        let refusal =
            mesh_embassy::over_radio(radio(), lan.session(&settings), leak(Resources::<250, 1>::new()));
        assert_eq!(refusal.unwrap_err(), Error::DatagramsTooLong { most: 100 });
    }
    settings.limits.medium_bytes = 100;
    let refusal = mesh_embassy::over_radio(radio(), lan.session(&settings), leak(Resources::<100, 1>::new()));
    assert_eq!(refusal.unwrap_err(), Error::SocketBufferTooSmall { needed: 250 });
}

#[test]
fn a_session_can_outgrow_the_radios_table() {
    assert!(gather_and_talk::<4, 2>().station(0).peers_added > 3);
}

#[test]
fn a_radio_with_no_table_is_told_of_nobody() {
    assert_eq!(gather_and_talk::<2, 0>().station(0).peers_added, 0);
}

#[test]
fn a_board_joins_by_radio_address_though_its_first_sends_fail() {
    let (mut lan, air) = (Lan::wired(), Air::default());
    let boards = [(); 2].map(|()| session(&mut lan, air.radio::<19>()));
    air.station(1).failing_sends = 2;
    boards[0].with(Session::found).unwrap();
    boards[1].join(radio_address(0), b"").unwrap();
    expect_one_session(&mut lan, &boards);
    expect_messages_pass(&mut lan, &boards);
    assert_eq!(air.station(1).failing_sends, 0);
}

#[test]
fn a_full_table_loses_the_peer_that_was_sent_to_longest_ago() {
    let (mut lan, air, [a]) = scripted::<1, 3>();
    for number in [1, 2, 3, 1, 4] {
        send_in(a, 0, radio_address(number));
    }
    send_in(a, 0, a.local_network().unwrap());
    lan.run_for(secs(1));
    assert_eq!(air.station(0).peers, [1, 3, 4].map(mac));
    assert_eq!(air.station(0).peers_added, 4);
}

#[test]
fn a_table_larger_than_the_runners_keeps_the_latest_twenty() {
    let (mut lan, air, [a]) = scripted::<1, 100>();
    (1..=30).for_each(|number| _ = send_in(a, 0, radio_address(number)));
    lan.run_for(secs(1));
    assert_eq!(air.station(0).peers, (11..=30).map(mac).collect::<Vec<_>>());
}

#[test]
fn a_peer_that_the_radio_refused_costs_one_frame_and_is_offered_again() {
    let (mut lan, air, [a, b, c]) = scripted::<3, 1>();
    send_in(a, 0, radio_address(1));
    lan.run_for(secs(1));

    air.station(0).failing_adds = 1;
    for number in [2, 2, 1] {
        send_in(a, 0, radio_address(number));
    }
    lan.run_for(secs(1));
    assert_eq!((heard(b).len(), heard(c).len()), (2, 1));
}

#[test]
fn failed_sends_and_unusable_addresses_cost_only_their_own_frames() {
    let (mut lan, air, [a, b]) = scripted::<2, 19>();
    air.station(0).failing_sends = 1;
    send_in(a, 0, radio_address(1));
    send_in(a, 0, radio_address(99));
    send_in(a, 0, address(1));
    send_in(a, 0, Address::opaque(&mac(1)[1..]).unwrap());
    send_in(a, 0, radio_address(1));
    lan.run_for(secs(1));
    assert_eq!(senders(b), [radio_address(0)]);
}

#[test]
fn a_frame_that_is_too_long_is_dropped_and_the_next_is_taken() {
    let (mut lan, air, [a]) = scripted::<1, 19>();
    air.deliver(mac(8), mac(0), &[0; 251]);
    air.deliver(mac(9), mac(0), &[0; 250]);
    lan.run_for(millis(1));
    assert_eq!(senders(a), [radio_address(9)]);
}

#[test]
fn neither_an_arrival_nor_a_call_interrupts_a_send() {
    let (mut lan, air, [a, b]) = scripted::<2, 19>();
    send_in(a, 0, radio_address(1));
    lan.run_for(millis(1));
    assert_eq!(senders(b), [], "the frame is still in the air");

    air.deliver(mac(9), mac(0), b"meanwhile");
    send_in(a, 0, radio_address(1));
    lan.run_for(secs(1));
    assert_eq!((senders(a), heard(b).len()), (vec![radio_address(9)], 2));
}

#[test]
fn a_busy_channel_holds_up_neither_sending_nor_other_tasks() {
    let (mut lan, air) = (Lan::wired(), Air::default());
    // Spawned first, it runs after the runner.
    let noise_left = Rc::new(Cell::new(0));
    let (watched, seen) = (air.clone(), noise_left.clone());
    lan.executor.spawn(async move {
        while watched.station(0).failing_sends > 0 {
            embassy_futures::yield_now().await;
        }
        seen.set(watched.station(0).noise);
    });

    let a = drive(&mut lan, air.radio::<19>(), Script::<250>::default());
    air.station(0).noise = 1000;
    air.station(0).failing_sends = 1;
    send_in(a, 0, radio_address(1));
    lan.run_for(millis(1));
    assert!(noise_left.get() > 950, "{} frames were left", noise_left.get());
    assert_eq!(heard(a).len(), 1000);
}

#[test]
fn an_idle_radio_runner_sleeps() {
    let (mut lan, air) = (Lan::wired(), Air::default());
    let resources = leak(Resources::<250, 1, Script<250>>::new());
    let (_, mut runner) = mesh_embassy::over_radio(air.radio::<19>(), Script::default(), resources).unwrap();
    let runner = lan.executor.spawn(async move { runner.run().await });
    lan.run_for(secs(3600));
    assert_eq!(lan.executor.polls(runner), 1);
}

#[test]
fn only_the_radios_own_kind_of_address_is_usable() {
    let (_lan, _, [a]) = scripted::<1, 19>();
    assert_eq!(a.local_network(), Ok(Address::opaque(&[0xff; 6]).unwrap()));
    assert_eq!(a.usable(radio_address(5)), Ok(radio_address(5)));
    assert_eq!(a.usable(address(5)), Err(Error::NotARadioAddress));
    assert_eq!(a.usable(Address::opaque(&[5; 8]).unwrap()), Err(Error::NotARadioAddress));
}

#[test]
fn datagrams_that_outgrow_the_frames_or_the_buffers_are_refused_at_the_start() {
    let radio = || Air::default().radio::<19>();
    let refusal =
        mesh_embassy::over_radio(radio(), Script::<251>::default(), leak(Resources::<251, 1, _>::new()));
    assert_eq!(refusal.unwrap_err(), Error::DatagramsTooLong { most: 250 });
    let refusal =
        mesh_embassy::over_radio(radio(), Script::<250>::default(), leak(Resources::<249, 1, _>::new()));
    assert_eq!(refusal.unwrap_err(), Error::SocketBufferTooSmall { needed: 250 });
}
