//! What the system may do to a socket, and a network that is made worse on purpose.

use super::*;

fn hears(guest: &mut Peer, host: &Background, message: &[u8]) {
    host.lock().unwrap().send(To::All, CHAT, message).unwrap();
    until(guest, |event| matches!(event, Event::Message { bytes, .. } if bytes == message).then_some(()));
}

#[test]
fn a_session_outlasts_its_sockets() {
    let mut host = host_on("127.0.0.1:0");
    let mut guest = join(peer(), host.local_addr());

    // It may be given its port again, or another.
    assert_eq!(guest.rebind(host.local_addr()).unwrap_err().kind(), ErrorKind::AddrInUse);
    assert_eq!(guest.update().unwrap_err().kind(), ErrorKind::NotConnected);
    guest.rebind("127.0.0.1:0").unwrap();
    hears(&mut guest, &host, b"at a new port");
    host.rebind(host.local_addr()).unwrap();
    hears(&mut guest, &host, b"at the same");

    assert_eq!(guest.members().count(), 2);
}

#[test]
fn long_messages_cross_a_slow_and_narrow_path_and_its_size_is_found() {
    let (host, mut guest) = (host_on("127.0.0.1:0"), peer());
    guest.delay_datagrams(|_, now, len| (len <= 700).then_some(now + Duration::from_millis(20)));
    let mut guest = join(guest, host.local_addr());

    hears(&mut guest, &host, &[7; 5000]);

    let (id, _guest) = (guest.id(), guest.into_background().unwrap());
    eventually(&host, |session| {
        session
            .peer_stats(id)
            .is_some_and(|it| (684..=700).contains(&it.path_bytes) && it.rtt.as_millis() >= 39)
    });
}

/// On Linux, all of 127.0.0.0/8 is loopback, and its broadcasts go nowhere else.
#[test]
#[cfg(target_os = "linux")]
fn members_with_one_port_are_served_by_broadcast_and_one_with_another_over_its_link() {
    let sharing = |last: u8, port: u16| {
        let mut peer = Peer::bind((Ipv4Addr::new(127, 0, 0, last), port), &settings()).unwrap();
        peer.use_shared_medium().unwrap();
        peer
    };
    let mut host = sharing(1, 0);
    host.found().unwrap();
    let (address, host) = (host.local_addr(), host.into_background().unwrap());
    let near = join(sharing(2, address.port()), address);
    let (near_id, _near) = (near.id(), near.into_background().unwrap());
    let mut apart = join(sharing(3, 0), address);

    hears(&mut apart, &host, b"over the link");

    let (apart_id, _apart) = (apart.id(), apart.into_background().unwrap());
    eventually(&host, |session| {
        [near_id, apart_id].map(|id| session.peer_stats(id).map(|it| it.hears_broadcasts))
            == [Some(true), Some(false)]
    });
}

#[test]
fn a_shared_medium_needs_ipv4_and_medium_bytes() {
    let mut small = settings();
    small.limits = Limits::SMALL;
    let error = Peer::bind("127.0.0.1:0", &small).unwrap().use_shared_medium().unwrap_err();
    assert_eq!(error.downcast().ok(), Some(Error::NoCapacity { limit: Limit::MediumBytes }));
    if has_ipv6() {
        let error = Peer::bind("[::1]:0", &settings()).unwrap().use_shared_medium().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
}
