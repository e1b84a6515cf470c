//! Sessions over real sockets. Deadlines here only stop a hang; they measure nothing.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

use mesh_std::*;

mod identity_files;
mod rollback;
mod servers;
mod sockets;
mod tasks;

const PATIENCE: Duration = Duration::from_secs(30);
const FOR_EVER: Duration = Duration::MAX;
const CHAT: Channel = Channel::Reliable(0);

fn settings() -> Settings {
    Settings::new("loopback/1", Security::Open)
}

fn peer() -> Peer {
    Peer::bind("127.0.0.1:0", &settings()).unwrap()
}

fn host_on(address: &str) -> Background {
    let mut host = Peer::bind(address, &settings()).unwrap();
    host.found().unwrap();
    host.into_background().unwrap()
}

/// Drives a peer until `pick` takes one of its events.
#[track_caller]
fn until<M: EventSource + std::fmt::Debug, T>(
    peer: &mut Peer<M>,
    mut pick: impl FnMut(M::Event<'_>) -> Option<T>,
) -> T {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        peer.wait(Duration::from_millis(100)).unwrap();
        while let Some((event, _)) = peer.next_event() {
            if let Some(picked) = pick(event) {
                return picked;
            }
        }
    }
    panic!("{peer:?} never saw the event");
}

#[track_caller]
fn eventually(peer: &Background, holds: impl Fn(&Session<'_>) -> bool) {
    let start = Instant::now();
    while !holds(&peer.lock().unwrap()) {
        assert!(start.elapsed() < PATIENCE, "{peer:?} never got there");
        thread::sleep(Duration::from_millis(5));
    }
}

fn join(mut peer: Peer, address: SocketAddr) -> Peer {
    peer.join(address, b"").unwrap();
    until(&mut peer, |event| match event {
        Event::JoinFailed { reason, .. } => panic!("{reason}"),
        event => matches!(event, Event::HostChanged { .. }).then_some(()),
    });
    peer
}

/// Some containers have no IPv6 at all.
fn has_ipv6() -> bool {
    UdpSocket::bind("[::1]:0").inspect_err(|error| eprintln!("skipped: no IPv6: {error}")).is_ok()
}

#[test]
fn survivors_elect_a_host_when_theirs_vanishes() {
    let host = host_on("127.0.0.1:0");
    let second = join(peer(), host.local_addr()).into_background().unwrap();
    let third = join(peer(), second.local_addr()).into_background().unwrap();
    drop(host);
    let heir = second.lock().unwrap().id();
    eventually(&second, |session| session.is_host());
    eventually(&third, |session| session.host() == Some(heir));
}

#[test]
fn closing_delivers_what_was_queued_and_says_goodbye() {
    let host = host_on("127.0.0.1:0");
    let mut guest = join(peer(), host.local_addr());
    let longest = vec![7; guest.max_message_bytes(CHAT)];
    guest.send(To::All, CHAT, &longest).unwrap();
    let closing = thread::spawn(|| guest.close());

    let (mut host, mut heard) = (host.into_foreground(), Vec::new());
    let reason = until(&mut host, |event| {
        if let Event::Message { bytes, .. } = event {
            heard.push(bytes.to_vec());
        }
        if let Event::MemberLeft { reason, .. } = event { Some(reason) } else { None }
    });
    assert_eq!((reason, heard), (LeaveReason::Left, vec![longest]));
    host.into_background().map(|_host| closing.join().unwrap().unwrap()).unwrap();
}

#[test]
fn a_flushed_absence_is_heard() {
    let host = host_on("127.0.0.1:0");
    let mut guest = join(peer(), host.local_addr());
    guest.away(Duration::from_secs(60)).unwrap();
    guest.linger().unwrap();
    eventually(&host, |session| session.member(guest.id()).unwrap().presence == Presence::Away);
}

#[test]
fn a_call_by_the_game_wakes_an_idle_background_thread() {
    let host = host_on("127.0.0.1:0");
    let guest = peer().into_background().unwrap();
    // An idle session has no deadline, so once the thread sleeps only the call can wake it.
    thread::sleep(Duration::from_millis(50));
    guest.lock().unwrap().join(host.local_addr(), b"").unwrap();
    eventually(&host, |session| session.members().count() == 2);
    guest.wait(FOR_EVER);
    // A wait ends when there may be an event, which on a slow machine is before the guest has its seat.
    eventually(&guest, |session| session.slot().is_some());
    assert!(guest.lock().unwrap().next_event().is_some());
}

#[test]
fn nobody_sleeps_on_an_event_that_the_update_itself_made() {
    let mut host = peer();
    host.found().unwrap();
    until(&mut host, |event| matches!(event, Event::HostChanged { .. }).then_some(()));
    host.set("track", b"harbour").unwrap();
    host.wait(FOR_EVER).unwrap();
    let (event, _) = host.next_event().unwrap();
    assert_eq!(event, Event::ValueChanged { key: "track", value: Some(b"harbour") });
    host.wait(FOR_EVER).unwrap();
    assert!(matches!(host.next_event(), Some((Event::WriteResolved { .. }, _))));
}

#[test]
fn a_waker_ends_an_endless_wait() {
    let (mut foreground, background) = (peer(), peer().into_background().unwrap());
    let wakers = [foreground.waker(), background.waker()];
    let (done, is_done) = std::sync::mpsc::channel();
    thread::spawn(move || {
        foreground.wait(FOR_EVER).unwrap();
        background.wait(FOR_EVER);
        done.send(())
    });
    wakers.into_iter().for_each(std::task::Waker::wake);
    is_done.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn oversized_and_garbage_datagrams_are_counted() {
    let (host, stranger) = (host_on("127.0.0.1:0"), UdpSocket::bind("127.0.0.1:0").unwrap());
    for len in [0, 40, 1201, 9000] {
        stranger.send_to(&vec![0xa5; len], host.local_addr()).unwrap();
    }
    eventually(&host, |session| session.stats().datagrams_received == 4);
    let stats = host.lock().unwrap().stats();
    assert_eq!((stats.oversized, stats.bytes_received), (2, 10_241));
}

#[test]
fn peers_meet_over_ipv6() {
    if has_ipv6() {
        let host = host_on("[::1]:0");
        let guest = join(Peer::bind("[::1]:0", &settings()).unwrap(), host.local_addr());
        assert_eq!(guest.peer_stats(guest.host().unwrap()).unwrap().address, Some(host.local_addr().into()));
    }
}

#[test]
fn a_peer_seen_as_ipv4_and_as_ipv4_mapped_is_one_peer() {
    if has_ipv6() {
        // The host's socket reports mapped addresses, and it introduces its guests to each other.
        let host = host_on("[::ffff:127.0.0.1]:0");
        let port = host.local_addr().port();
        let first = join(peer(), (Ipv4Addr::LOCALHOST, port).into()).into_background().unwrap();
        let second = join(peer(), (Ipv4Addr::LOCALHOST.to_ipv6_mapped(), port).into());
        let link = second.peer_stats(first.lock().unwrap().id()).unwrap();
        assert_eq!((link.address, link.relayed), (Some(first.local_addr().into()), false));
        assert_eq!(second.members().count(), 3);
    }
}

#[test]
fn an_address_of_the_other_family_leaves_a_send_error() {
    let mut guest = peer();
    let port = guest.local_addr().port();
    guest.join(SocketAddr::from((Ipv6Addr::LOCALHOST, port)), b"").unwrap();
    guest.update().unwrap();
    assert!(guest.take_send_error().is_some());
    assert!(guest.take_send_error().is_none());
}

#[test]
fn a_port_in_use_and_bad_settings_are_errors() {
    let first = peer();
    assert_eq!(Peer::bind(first.local_addr(), &settings()).unwrap_err().kind(), ErrorKind::AddrInUse);

    let mut settings = settings();
    settings.limits.members = 1;
    let error = Peer::bind("127.0.0.1:0", &settings).unwrap_err();
    assert!(matches!(error.downcast(), Ok(Error::BadLimit { limit: Limit::Members, .. })));
}
