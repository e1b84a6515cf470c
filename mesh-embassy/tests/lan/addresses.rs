//! The link comes and goes, and the address changes.

use mesh_embassy::proto::{Channel, Event, Session, To};

use crate::support::*;

fn is_upheaval(event: &Event<'_>) -> bool {
    matches!(event, Event::MemberLeft { .. } | Event::LinkReset { .. } | Event::StateReplaced)
}

#[test]
fn a_message_outlasts_a_pulled_cable() {
    let mut lan = Lan::wired();
    let [a, b, c] = lan.party(&settings());

    c.host.nic.set_plugged(false);
    c.mesh.with(|session| session.send(To::All, Channel::Reliable(0), b"still here")).unwrap();
    lan.run_for(secs(3));
    assert!(a.messages().is_empty());

    c.host.nic.set_plugged(true);
    lan.expect(secs(3), "the message arrives", || [&a, &b].iter().all(|to| to.messages() == [b"still here"]));
    assert!(![a, b, c].iter().any(|board| board.has_seen(is_upheaval)));
}

#[test]
fn a_board_keeps_its_seat_when_dhcp_gives_it_a_new_address() {
    let mut lan = Lan::wired();
    let router = lan.host(ipv4(254));
    lan.executor.spawn(dhcp::serve(router.stack));
    let [a, b] = lan.party(&settings());

    let c = lan.board(embassy_net::Config::dhcpv4(Default::default()));
    lan.expect(secs(1), "a lease", || c.host.stack.is_config_up());
    c.mesh.join(address(1), b"").unwrap();
    lan.expect_together(secs(3), [&a, &b, &c]);

    let seen_by =
        |board: &Board| board.mesh.with(|session: &mut Session<'_>| session.peer_stats(c.id)).unwrap();
    let before = seen_by(&a).address;
    c.host.nic.set_plugged(false);
    lan.run_for(secs(1));
    c.host.nic.set_plugged(true);

    lan.expect(secs(5), "both reach the new address directly", || {
        [&a, &b].map(seen_by).iter().all(|path| path.address != before && !path.relayed)
    });
    a.mesh.with(|session| session.send(c.id, Channel::Reliable(0), b"found you")).unwrap();
    lan.expect(secs(1), "the message arrives", || c.messages() == [b"found you"]);
    assert!(![a, b, c].iter().any(|board| board.has_seen(is_upheaval)));
}
