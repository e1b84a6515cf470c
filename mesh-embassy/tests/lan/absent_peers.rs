//! Peers that do not answer ARP, and more peers than the stack remembers.

use mesh_embassy::proto::{Event, Limits};
use mesh_embassy::{Config, Error, Resources};

use crate::support::*;

/// Longer than a hardware address stays in the stack's cache.
const PAST_ARP_LIFETIME: embassy_time::Duration = secs(70);

#[test]
fn peers_that_are_off_for_longer_than_the_arp_lifetime_disturb_nobody_and_a_new_one_joins() {
    let mut lan = Lan::wired();
    let [a, b, c, d, e] = lan.party(&settings());

    for dead in [&d, &e] {
        dead.host.nic.set_plugged(false);
    }
    lan.run_for(secs(15));
    for board in [&a, &b, &c] {
        let departures = board.take_events().into_iter().filter(|e| matches!(e, Event::MemberLeft { .. }));
        assert_eq!(departures.count(), 2);
    }

    lan.run_for(PAST_ARP_LIFETIME);
    for board in [&a, &b, &c] {
        assert_eq!(board.take_events(), []);
    }

    let newcomer = lan.board(ipv4(9));
    newcomer.mesh.join(address(2), b"").unwrap();
    lan.expect_together(secs(4), [&a, &b, &c, &newcomer]);
}

#[test]
fn a_peer_that_returns_after_the_arp_lifetime_is_taken_back_although_another_stays_dead() {
    let mut lan = Lan::wired();
    let [a, b, c, dead, returning] = lan.party(&settings());

    dead.host.nic.set_plugged(false);
    returning.host.nic.set_plugged(false);
    lan.run_for(PAST_ARP_LIFETIME);

    returning.host.nic.set_plugged(true);
    lan.expect_together(secs(20), [&a, &b, &c, &returning]);
}

#[test]
fn a_newcomer_reaches_the_host_in_time_through_any_member_of_a_large_session() {
    for contact in 1..=7 {
        let mut lan = Lan::wired();
        let boards: [_; 7] = lan.party(&settings());
        let newcomer = lan.board(ipv4(9));
        newcomer.mesh.join(address(contact), b"").unwrap();
        lan.expect_together(secs(3), boards.iter().chain([&newcomer]));
    }
}

#[test]
fn a_full_session_fits_the_default_neighbour_cache_and_has_no_false_departures() {
    let mut lan = Lan::wired();
    let boards: [_; Limits::SMALL.members as usize] = lan.party(&settings());

    lan.run_for(PAST_ARP_LIFETIME);
    for board in boards {
        assert_eq!(board.take_events(), []);
    }
}

#[test]
fn more_peers_than_the_neighbour_cache_holds_is_an_error_that_names_the_setting() {
    let (mut lan, mut settings) = (Lan::wired(), settings());
    settings.limits.members = 9;
    let (host, session) = (lan.host(ipv4(1)), lan.session(&settings));

    let config = Config::for_session(PORT, &settings.limits);
    let error = mesh_embassy::new(host.stack, session, config, leak(Resources::<512>::new())).unwrap_err();

    assert_eq!(error, Error::NeighbourCacheTooSmall { needed: 9 });
    assert!(error.to_string().contains("SMOLTCP_IFACE_NEIGHBOR_CACHE_COUNT=9"));
}
