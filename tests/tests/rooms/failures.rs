//! What a player is told when a code does not get it in, and which codes do.

use mesh_proto::{Error, Event, JoinFailure, Key, RoomFailure, Security, Settings};
use mesh_sim::Node;
use mesh_tests::town::{CODE, HOME, STRICT, Town};
use mesh_tests::{Story, ms, secs};

#[track_caller]
fn assert_fails(mut town: Town, joiner: Node, code: &str, reason: JoinFailure) {
    let (outcome, took) = town.join_by(joiner, code);
    assert_eq!(outcome, Err(reason));
    assert!(took < secs(5), "{took:?}");

    town.run_for(secs(1));
    let sent = town.session(joiner).stats().datagrams_sent;
    town.run_for(secs(30));
    assert!(town.session(joiner).is_idle());
    assert_eq!(town.session(joiner).stats().datagrams_sent, sent);
    town.finish();
}

#[test]
fn an_unknown_room() {
    let mut town = Town::new(1);
    let (_, joiner) = (town.party([HOME]), town.player(HOME));
    assert_fails(town, joiner, "blue otters", JoinFailure::UnknownRoom);
}

#[test]
fn the_same_code_in_another_application_is_another_room() {
    let mut town = Town::new(1);
    town.party([HOME]);
    town.settings = Settings::new("another game", town.settings.security.clone());
    let joiner = town.player(HOME);
    assert_fails(town, joiner, CODE, JoinFailure::UnknownRoom);
}

#[test]
fn a_silent_server() {
    let mut town = Town::new(1);
    let (host, joiner, server) = (town.player(HOME), town.player(HOME), town.server);
    town.crash(server);
    town.found(host, CODE);
    let failed = Event::RoomFailed { reason: RoomFailure::NoAnswer };
    assert!(town.run_until(secs(5), |sim| sim.count(host, &failed) == 1).is_some());
    assert_fails(town, joiner, CODE, JoinFailure::NoRendezvous);
}

#[test]
fn an_unreachable_host_because_relaying_is_off_by_default() {
    let mut town = Town::new(1);
    town.settings.rules.join_over_relay = true;
    let ([host], joiner) = (town.party([HOME]), town.player(STRICT));
    let reason = JoinFailure::Unreachable(town.id(host));
    assert_fails(town, joiner, CODE, reason);
}

#[test]
fn a_host_that_only_a_relay_reaches_when_the_rules_want_none() {
    let mut town = Town::relaying(1);
    town.settings.rules.join_over_relay = false;
    let ([host], joiner) = (town.party([HOME]), town.player(STRICT));
    let reason = JoinFailure::Unreachable(town.id(host));
    assert_fails(town, joiner, CODE, reason);
}

#[test]
fn an_unreachable_member() {
    let mut town = Town::new(1);
    let (host, member, joiner) = (town.player(None), town.player(HOME), town.player(STRICT));
    town.meet(&[host, member]);
    let reason = JoinFailure::Unreachable(town.id(member));
    assert_fails(town, joiner, CODE, reason);
}

#[test]
fn a_wrong_key_or_mode_and_the_host_sends_nothing_there() {
    for security in [Security::Key(Key::from_bytes([8; 32])), Security::Open] {
        let mut town = Town::new(1);
        let [host] = town.party([HOME]);
        town.settings.security = security;
        let joiner = town.player(None);
        assert_eq!(town.join(joiner), Err(JoinFailure::WrongKey));
        assert_eq!(town.link_traffic(host, joiner).datagrams + town.link_traffic(joiner, host).datagrams, 0);
        assert_fails(town, joiner, CODE, JoinFailure::WrongKey);
    }
}

#[test]
fn a_closed_session_refuses_as_it_does_by_address() {
    let mut town = Town::new(1);
    let ([host], joiner) = (town.party([HOME]), town.player(HOME));
    town.session_mut(host).set_closed(true).unwrap();
    assert_fails(town, joiner, CODE, JoinFailure::Closed);
}

#[test]
fn a_joiner_that_is_a_moment_early_gets_in() {
    let mut town = Town::new(1);
    let (host, joiner, server) = (town.player(HOME), town.player(HOME), town.address(town.server));
    town.session_mut(joiner).join_room(server, CODE, b"").unwrap();
    town.run_for(ms(1200));
    town.found(host, CODE);
    assert_eq!(town.outcome(joiner), Ok(()));
    town.finish();
}

#[test]
fn codes_forgive_letter_case_spaces_and_hyphens() {
    let mut town = Town::new(1);
    let host = town.player(HOME);
    town.found(host, "Große Ότις 7");
    for code in ["GROSSE ΌΤΙΣ 7", "großeότις7", "\tgrosse - ότισ\u{a0}7\n"] {
        let joiner = town.player(HOME);
        assert_eq!(town.join_by(joiner, code).0, Ok(()), "{code}");
    }
    town.finish();
}

#[test]
fn a_call_that_is_refused_changes_nothing() {
    let mut town = Town::new(1);
    let ([host, guest], idle, server) = (town.party([HOME; 2]), town.player(HOME), town.address(town.server));
    for (code, error) in [(" - ", Error::OutOfRange), (&"x".repeat(65), Error::TooLarge { max: 64 })] {
        assert_eq!(town.session_mut(host).open_room(server, code), Err(error));
        assert_eq!(town.session_mut(idle).join_room(server, code, b""), Err(error));
    }
    assert_eq!(town.session_mut(guest).open_room(server, "mine"), Err(Error::NotHost));
    assert_eq!(town.session_mut(guest).close_room(), Err(Error::NotHost));
    assert!(town.session_mut(guest).join_room(server, CODE, b"").is_err());
    assert_eq!(town.join(idle), Ok(()));
    town.finish();
}
