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
