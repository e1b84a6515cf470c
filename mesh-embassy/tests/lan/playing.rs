//! Sessions work through the adapter.

use std::net::Ipv6Addr;

use mesh_embassy::proto::{Channel, Event, LeaveReason, Motion, Pacing, Session, Spawn, To};

use crate::support::*;

#[test]
fn boards_talk_pass_the_token_and_see_each_other_move() {
    let (mut lan, mut settings) = (Lan::wired(), settings());
    settings.rules.pacing = Pacing::Token;
    let [a, b, c] = lan.party(&settings);

    let kart = b.mesh.with(|session| session.spawn(Spawn::new(Motion::at([0.0; 3])))).unwrap();
    b.mesh.with(|session| session.teleport(kart, Motion::at([4.0, 0.0, 0.0]))).unwrap();
    b.mesh.with(|session| session.send(To::All, Channel::Reliable(0), &[7; 128])).unwrap();
    lan.run_for(secs(1));

    for viewer in [a, c] {
        assert_eq!(viewer.messages(), [[7; 128]]);
        assert!(viewer.has_seen(|event| matches!(event, Event::Turn { .. })));
        let pose = viewer.mesh.with(|session| session.pose(kart)).unwrap();
        assert!((pose.position[0] - 4.0).abs() < 0.01, "{pose:?}");
    }
}

#[test]
fn a_board_takes_over_from_a_host_that_loses_power() {
    let mut lan = Lan::wired();
    let [a, b, c] = lan.party(&settings());

    a.host.nic.set_plugged(false);
    let successor = Event::HostChanged { host: b.id, previous: Some(a.id) };
    lan.expect(secs(2), "the host changes", || {
        [&b, &c].iter().all(|board| board.has_seen(|event| *event == successor))
    });
}

#[test]
fn boards_gather_with_no_addresses_given() {
    for family in [ipv4, ipv6] {
        let mut lan = Lan::wired();
        let boards = [1, 2, 3].map(|host| lan.board(family(host)));
        boards.iter().for_each(|board| board.mesh.gather("kitchen").unwrap());
        lan.expect_together(secs(10), &boards);
    }
}

#[test]
fn a_board_joins_over_ipv6() {
    let mut lan = Lan::wired();
    let [a, b] = [1, 2].map(|host| lan.board(ipv6(host)));
    a.mesh.with(Session::found).unwrap();
    b.mesh.join(std::net::SocketAddr::from((Ipv6Addr::new(0xfd00, 0, 0, 0, 0, 0, 0, 1), PORT)), b"").unwrap();
    lan.expect_together(secs(1), [&a, &b]);
}

#[test]
fn boards_join_although_every_lookup_outlasts_the_datagram_that_caused_it() {
    let mut lan = Lan::with_latency(millis(40));
    let boards: [_; 4] = lan.party(&settings());
    lan.run_for(secs(5));
    assert!(boards.iter().all(|board| board.take_events().is_empty()));
}

#[test]
fn a_board_can_lose_power_as_soon_as_it_has_left() {
    let mut lan = Lan::wired();
    let [a, b, c] = lan.party(&settings());

    let (mesh, nic) = (c.mesh, c.host.nic.clone());
    lan.finish(secs(1), async move {
        mesh.send(To::All, Channel::Reliable(0), b"bye").await.unwrap();
        mesh.leave().await;
        nic.set_plugged(false);
    });
    lan.run_for(millis(300));

    for board in [a, b] {
        assert_eq!(board.messages(), [b"bye"]);
        assert!(
            board.has_seen(|event| *event == Event::MemberLeft { member: c.id, reason: LeaveReason::Left })
        );
    }
}
