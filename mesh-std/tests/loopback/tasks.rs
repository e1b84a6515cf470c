//! Machines in tasks on tokio. Each test has one thread, so a call that blocked would hang it.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use mesh_std::world::*;
use tokio::time::{sleep, timeout};

use super::*;

async fn until<M: EventSource, T>(
    peer: &mut Peer<M>,
    mut pick: impl FnMut(M::Event<'_>, &mut M) -> Option<T>,
) -> T {
    let picked = async {
        loop {
            peer.wait_async().await.unwrap();
            while let Some((event, machine)) = peer.next_event() {
                if let Some(picked) = pick(event, machine) {
                    return picked;
                }
            }
        }
    };
    timeout(PATIENCE, picked).await.expect("the event comes")
}

/// Runs `wait` to its end, and counts how often the runtime woke it.
async fn wakings(wait: impl Future) -> usize {
    let (mut wait, mut count) = (pin!(wait), 0);
    poll_fn(|cx| {
        count += 1;
        wait.as_mut().poll(cx).map(|_| count)
    })
    .await
}

#[tokio::test]
async fn a_rendezvous_and_two_members_share_one_thread() {
    let mut server = Peer::bind("127.0.0.1:0", &RendezvousSettings::DEFAULT).unwrap();
    let (address, mut host, mut guest) = (server.local_addr(), peer(), peer());
    tokio::spawn(async move { server.wait_async().await });
    host.found().unwrap();
    host.open_room(address, "otter").unwrap();
    until(&mut host, |event, _| (event == Event::RoomOpened).then_some(())).await;

    let guest = tokio::spawn(async move {
        guest.join_room(address, "otter", b"").unwrap();
        until(&mut guest, |event, _| matches!(event, Event::HostChanged { .. }).then_some(())).await;
        guest.send(To::All, CHAT, &[7; 5000]).unwrap();
        guest.close_async().await.unwrap();
    });
    let mut heard = 0;
    let reason = until(&mut host, |event, _| {
        heard += if let Event::Message { bytes, .. } = event { bytes.len() } else { 0 };
        if let Event::MemberLeft { reason, .. } = event { Some(reason) } else { None }
    });
    assert_eq!((reason.await, heard), (LeaveReason::Left, 5000));
    tokio::select! {
        closed = guest => closed.unwrap(),
        () = until(&mut host, |_, _| None) => {}
    }
}

#[tokio::test]
async fn a_world_closes_without_blocking_its_client() {
    let mut server = Peer::bind("127.0.0.1:0", &ServerSettings::new("loopback/1", Security::Open)).unwrap();
    let mut client =
        Peer::bind("127.0.0.1:0", &ClientSettings::new("loopback/1", ClientId(1), Security::Open)).unwrap();
    client.join(server.local_addr(), b"").unwrap();
    let serve = async {
        until(&mut server, |event, server| {
            if let ServerEvent::JoinRequested { client, .. } = event {
                server.accept(client, b"").unwrap();
            }
            matches!(event, ServerEvent::Message { .. }).then_some(())
        })
        .await;
        server.close_async().await.unwrap();
    };
    let play = async {
        let reason = until(&mut client, |event, client| {
            if let ClientEvent::Joined { .. } = event {
                client.send(CHAT, b"close").unwrap();
            }
            if let ClientEvent::Left { reason, .. } = event { Some(reason) } else { None }
        });
        (reason.await, client.close_async().await.is_ok())
    };
    assert_eq!(tokio::join!(serve, play).1, (LeaveReason::Closed, true));
}

#[tokio::test]
async fn waits_that_are_cancelled_after_one_poll_lose_nothing() {
    let host = host_on("127.0.0.1:0");
    let mut guest = join(peer(), host.local_addr());
    let (start, mut sent, mut heard, mut cancelled) = (Instant::now(), 0, Vec::new(), 0);
    while heard.len() < 100 || cancelled == 0 {
        assert!(start.elapsed() < PATIENCE);
        if sent < 100 && host.lock().unwrap().send(To::All, CHAT, &[sent]).is_ok() {
            sent += 1;
        }
        let first_poll = poll_fn(|cx| Poll::Ready(pin!(guest.wait_async()).poll(cx))).await;
        cancelled += usize::from(first_poll.is_pending());
        tokio::task::yield_now().await;
        while let Some((event, _)) = guest.next_event() {
            if let Event::Message { bytes, .. } = event {
                heard.extend_from_slice(bytes);
            }
        }
    }
    assert_eq!(heard, Vec::from_iter(0..100));
}

/// An idle session has no deadline, so only the socket can wake its task.
#[tokio::test]
async fn each_datagram_wakes_an_idle_task_which_then_sleeps_even_after_binding_again() {
    let (mut idle, stranger) = (peer(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let address = idle.local_addr();
    for round in 1..=2 {
        let knock = async {
            for _ in 0..3 {
                sleep(Duration::from_millis(100)).await;
                stranger.send_to(b"knock", address).unwrap();
            }
            sleep(Duration::from_millis(300)).await;
        };
        let (stop, stopped) = tokio::sync::oneshot::channel();
        // On a task of its own, so that the timers here do not poll it.
        let waiting = tokio::spawn(async move {
            let count = wakings(async {
                tokio::select! {
                    biased;
                    _ = stopped => {}
                    _ = idle.wait_async() => panic!("there is no event"),
                }
            });
            (count.await, idle)
        });
        knock.await;
        stop.send(()).unwrap();
        let count;
        (count, idle) = waiting.await.unwrap();
        assert!(count < 20, "it was woken {count} times");
        assert_eq!(idle.stats().datagrams_received, 3 * round);
        idle.rebind(address).unwrap();
    }
}

#[tokio::test]
async fn a_waker_ends_the_wait_or_else_the_next() {
    let (mut foreground, background) = (peer(), peer().into_background().unwrap());
    let wakers = [foreground.waker(), background.waker()];
    for is_early in [true, false] {
        let wakers = wakers.clone();
        let waking = thread::spawn(move || {
            thread::sleep(Duration::from_millis(50));
            wakers.into_iter().for_each(std::task::Waker::wake);
        });
        is_early.then(|| waking.join().unwrap());
        let both = async { tokio::join!(foreground.wait_async(), background.wait_async()) };
        timeout(PATIENCE, both).await.unwrap().0.unwrap();
    }
    assert!(timeout(Duration::from_millis(50), foreground.wait_async()).await.is_err());
    assert!(timeout(Duration::from_millis(50), background.wait_async()).await.is_err());

    background.lock().unwrap().found().unwrap();
    timeout(PATIENCE, background.wait_async()).await.unwrap();
    assert!(background.lock().unwrap().next_event().is_some());
}
