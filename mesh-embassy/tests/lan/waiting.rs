//! The game's waits end when they should, and lose nothing when they are dropped.

use embassy_futures::poll_once;
use embassy_time::{Timer, with_timeout};
use mesh_embassy::Error;
use mesh_embassy::proto::{self, Channel, Event, Session, To};

use crate::support::*;

const CHANNEL: Channel = Channel::Reliable(0);

#[test]
fn a_sender_waits_for_a_reader_and_nothing_is_lost() {
    let mut lan = Lan::wired();
    let [a, b] = lan.party(&settings());
    lan.executor.cancel(b.reader);

    let sender = lan.executor.spawn(async move {
        for number in 0..100 {
            a.mesh.send(To::All, CHANNEL, &[number; 100]).await.unwrap();
        }
    });
    lan.run_for(secs(2));
    assert!(!lan.executor.is_finished(sender));

    lan.finish(secs(10), async move {
        for number in 0..100 {
            let mut buffer = [0; 256];
            let event = b.mesh.next_event(&mut buffer).await.unwrap();
            assert_eq!(event, Event::Message { from: a.id, channel: CHANNEL, bytes: &[number; 100] });
        }
    });
}

#[test]
fn a_send_that_is_dropped_has_sent_nothing() {
    let mut lan = Lan::wired();
    let [a, b] = lan.party(&settings());

    let mut accepted = Vec::new();
    for number in 0..100 {
        if let std::task::Poll::Ready(outcome) = poll_once(a.mesh.send(To::All, CHANNEL, &[number])) {
            accepted.push(outcome.map(|()| [number]).unwrap());
        }
        if number % 20 == 19 {
            lan.run_for(millis(500));
        }
    }
    assert!((5..100).contains(&accepted.len()), "{accepted:?}");
    assert_eq!(b.messages(), accepted);
}

#[test]
fn a_wait_for_an_event_that_is_dropped_has_taken_nothing() {
    let mut lan = Lan::wired();
    let [a, b] = lan.party(&settings());
    lan.executor.cancel(b.reader);

    lan.executor.spawn(async move {
        for number in 0..20 {
            Timer::after(millis(3)).await;
            a.mesh.send(To::All, CHANNEL, &[number]).await.unwrap();
        }
    });
    lan.finish(secs(5), async move {
        let (mut buffer, mut next, mut dropped) = ([0; 256], 0, 0);
        while next < 20 {
            match with_timeout(embassy_time::Duration::from_micros(200), b.mesh.next_event(&mut buffer)).await
            {
                Ok(event) => {
                    assert_eq!(event, Ok(Event::Message { from: a.id, channel: CHANNEL, bytes: &[next] }));
                    next += 1;
                }
                Err(_) => dropped += 1,
            }
        }
        assert!(dropped > 20);
    });
}

#[test]
fn an_event_too_long_for_the_buffer_stays_queued() {
    let mut lan = Lan::wired();
    let [a, b] = lan.party(&settings());
    lan.executor.cancel(b.reader);
    a.mesh.with(|session| session.send(To::All, CHANNEL, b"eleven long")).unwrap();

    lan.finish(secs(1), async move {
        let refusal = Error::Machine(proto::Error::BufferTooSmall { needed: 11 });
        assert_eq!(b.mesh.next_event(&mut [0; 10]).await, Err(refusal));
        let message = Event::Message { from: a.id, channel: CHANNEL, bytes: b"eleven long" };
        assert_eq!(b.mesh.next_event(&mut [0; 11]).await, Ok(message));
    });
}

#[test]
fn a_send_that_can_never_fit_fails_at_once() {
    let [a, _b] = Lan::wired().party(&settings());
    let refusal = Error::Machine(proto::Error::TooLarge { max: 128 });
    assert_eq!(poll_once(a.mesh.send(To::All, CHANNEL, &[0; 129])), Err(refusal).into());
}

#[test]
fn eight_tasks_can_wait_without_waking_each_other() {
    let mut lan = Lan::wired();
    let board = lan.board(ipv4(1));
    let wait_for_host = move || async move { _ = board.mesh.until(|session| session.host()).await };
    // The eighth is the board's reader.
    let waiting = [(); 7].map(|()| lan.executor.spawn(wait_for_host()));
    lan.run_for(secs(1));
    assert!(!waiting.iter().any(|&task| lan.executor.is_finished(task)));

    board.mesh.with(Session::found).unwrap();
    lan.run_for(millis(1));
    assert!(waiting.iter().all(|&task| lan.executor.is_finished(task)));
}

#[test]
fn a_session_in_which_nothing_happens_mostly_sleeps() {
    let mut lan = Lan::wired();
    let [a, _b] = lan.party(&settings());
    let before = lan.executor.polls(a.runner);
    lan.run_for(secs(10));
    let polls = lan.executor.polls(a.runner) - before;
    assert!(polls < 400, "{polls} polls in 10 s");
}
