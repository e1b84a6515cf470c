//! The rendezvous alone, spoken to by hand.

use mesh_proto::{Address, Command, Input, Instant, Machine, Rendezvous, RendezvousSettings, Seed};
use mesh_tests::asker::Purpose::{self, *};
use mesh_tests::asker::State::{self, *};
use mesh_tests::asker::{Asker, exchange};
use mesh_tests::{ms, secs};

const NOW: Instant = Instant::from_millis(1000);
const ROOM: u64 = 77;
const TOKEN: [u8; 16] = [5; 16];
const GUESS: [u8; 16] = [6; 16];

fn server(rooms: u32, relay_peers: u32) -> Rendezvous<'static> {
    let mut settings = RendezvousSettings::DEFAULT;
    (settings.rooms, settings.relay_peers, settings.relay_rate) = (rooms, relay_peers, 10_000);
    Rendezvous::new(&settings, Seed::from_bytes([1; 32]), Instant::ZERO).unwrap()
}

/// A server on which the first of these holds the room, and the second has knocked.
fn in_use(relay_peers: u32) -> (Rendezvous<'static>, [Asker; 3]) {
    let (mut server, [mut host, mut guest, other]) = (server(4, relay_peers), [0, 1, 2].map(Asker::new));
    assert_eq!(host.ask(&mut server, NOW, ROOM, Register(TOKEN)), [(host.address, Held)]);
    assert_eq!(guest.ask(&mut server, NOW, ROOM, Knock), [(guest.address, Open), (host.address, Knocked)]);
    (server, [host, guest, other])
}

/// Who is told of a knock.
fn holder(server: &mut Rendezvous<'_>, now: Instant, room: u64) -> Option<Address> {
    Asker::new(u32::MAX).ask(server, now, room, Knock).get(1).map(|&(to, _)| to)
}

const PURPOSES: [Purpose; 6] = [Stay, Knock, Register(TOKEN), Hold(TOKEN), Keep(TOKEN), Release(TOKEN)];

#[test]
fn a_stranger_cannot_take_or_close_a_live_room_even_under_its_holders_name() {
    let (mut server, [host, _, stranger]) = in_use(0);
    for mut stranger in [stranger, Asker { address: stranger.address, ..host }] {
        for purpose in [Register(GUESS), Hold(GUESS), Keep(GUESS)] {
            assert_eq!(stranger.ask(&mut server, NOW, ROOM, purpose), [(stranger.address, Taken)]);
        }
        for purpose in [Release(GUESS), Knock, Stay] {
            stranger.ask(&mut server, NOW, ROOM, purpose);
        }
        assert_eq!(holder(&mut server, NOW, ROOM), Some(host.address));
    }
}

#[test]
fn a_replayed_proof_is_of_no_use_from_another_address_or_later_on() {
    let (mut server, [mut host, mut heir, mut stranger]) = in_use(0);
    stranger.verify(&mut server, NOW);
    let recorded = [Hold(TOKEN), Keep(TOKEN), Release(TOKEN)].map(|purpose| host.write(ROOM, purpose, 8));
    for mut ask in recorded.clone() {
        assert_eq!(State::of(&exchange(&mut server, NOW, stranger.address, &ask)[0].1), Retry);
        ask[10..18].copy_from_slice(&stranger.cookie);
        exchange(&mut server, NOW, stranger.address, &ask);
        assert_eq!(holder(&mut server, NOW, ROOM), Some(host.address));
    }

    host.ask(&mut server, NOW + secs(18), ROOM, Hold(TOKEN));
    let later = NOW + secs(35);
    heir.ask(&mut server, later, ROOM, Hold(TOKEN));
    recorded.iter().for_each(|ask| _ = exchange(&mut server, later, host.address, ask));
    assert_eq!(holder(&mut server, later, ROOM), Some(heir.address));
}

#[test]
fn whoever_has_the_token_takes_the_room_and_is_introduced_to_its_last_holder() {
    let (mut server, [mut host, mut heir, _]) = in_use(0);
    assert_eq!(
        heir.ask(&mut server, NOW, ROOM, Hold(TOKEN)),
        [(heir.address, Held), (host.address, Knocked)]
    );
    assert_eq!(
        host.ask(&mut server, NOW, ROOM, Keep(TOKEN)),
        [(host.address, Open), (heir.address, Knocked)]
    );
    host.ask(&mut server, NOW, ROOM, Release(TOKEN));
    assert_eq!(holder(&mut server, NOW, ROOM), Some(heir.address));
    heir.ask(&mut server, NOW, ROOM, Release(TOKEN));
    assert_eq!(server.rooms(), 0);
}

#[test]
fn an_unverified_address_gets_no_more_than_it_sent_and_changes_nothing() {
    let (mut server, [host, guest, stranger]) = in_use(8);
    let mut answered = 0;
    for asker in [stranger, Asker { address: stranger.address, ..host }] {
        let asks = PURPOSES
            .iter()
            .flat_map(|&it| [(ROOM, 0), (ROOM, 108), (1, 8)].map(|(room, card)| asker.write(room, it, card)));
        for mut whole in asks.chain([asker.envelope(&guest, b"x")]) {
            for version in [1, 2] {
                whole[1] = version;
                for len in 0..=whole.len() {
                    let sent = exchange(&mut server, NOW, stranger.address, &whole[..len]);
                    assert!(
                        sent.len() <= 1
                            && sent.iter().all(|(to, it)| *to == stranger.address && it.len() <= len)
                    );
                    answered += sent.len();
                }
            }
        }
    }
    assert!(answered > 100);
    assert_eq!((server.rooms(), holder(&mut server, NOW, ROOM)), (1, Some(host.address)));
}

#[test]
fn another_version_is_told_so() {
    let (mut server, asker) = (server(1, 0), Asker::new(0));
    let mut ask = asker.write(ROOM, Knock, 8);
    ask[1] = 2;
    let sent = exchange(&mut server, NOW, asker.address, &ask);
    assert_eq!((State::of(&sent[0].1), &sent[0].1[1..9]), (WrongVersion, &asker.pass[..]));
}

#[test]
fn a_holder_is_sent_at_most_a_hundred_knocks_a_second() {
    let (mut server, [host, guest, _]) = in_use(0);
    let ask = guest.write(ROOM, Knock, 8);
    let sent = (0..10_000).flat_map(|millis| exchange(&mut server, NOW + ms(millis), guest.address, &ask));
    let knocks = sent.filter(|(to, _)| *to == host.address).count();
    assert!((1000..=1051).contains(&knocks), "{knocks}");
}

#[test]
fn a_full_table_keeps_its_rooms_and_is_reused_as_they_expire() {
    let mut server = server(1000, 0);
    let register = |server: &mut Rendezvous<'_>, now, room: u32| {
        Asker::new(room).ask(server, now, room.into(), Register(TOKEN))[0].1
    };
    assert!((0..1000).all(|room| register(&mut server, NOW, room) == Held));
    assert_eq!(register(&mut server, NOW, 1000), Full);
    assert!((0..500).all(|room| register(&mut server, NOW + secs(10), room) == Held));

    let mut now = NOW + secs(10);
    while let Command::Sleep { until } = server.poll_command(now, &mut [0; 1200])
        && until < NOW + secs(21)
    {
        now = until;
    }
    assert_eq!(server.rooms(), 500);
    assert!((1000..1500).all(|room| register(&mut server, now, room) == Held));
    assert_eq!(register(&mut server, now, 1500), Full);
    for room in 0..1500 {
        let expected = (!(500..1000).contains(&room)).then(|| Asker::new(room).address);
        assert_eq!(holder(&mut server, now, room.into()), expected);
    }
}

#[test]
fn answers_that_find_no_place_are_counted() {
    let (mut server, asker) = (server(1, 0), Asker::new(0));
    let ask = asker.write(ROOM, Stay, 8);
    (0..999).for_each(|_| server.handle(NOW, Input::Datagram { from: asker.address, bytes: &ask }));
    let sent = exchange(&mut server, NOW, asker.address, &ask).len() as u64;
    assert!(sent > 0 && sent < 1000);
    assert_eq!(server.stats().overflowed, 1000 - sent);
}

#[test]
fn nothing_is_relayed_unless_the_operator_turns_it_on() {
    let (mut server, [host, guest, _]) = in_use(RendezvousSettings::DEFAULT.relay_peers);
    assert_eq!(exchange(&mut server, NOW, guest.address, &guest.envelope(&host, b"sealed")), []);
}

#[test]
fn the_relay_serves_only_peers_of_one_room_at_their_own_addresses() {
    let (mut server, [host, guest, mut other]) = in_use(8);
    let passed_on = Asker { pass: host.pass, ..guest }.envelope(&host, b"sealed");
    assert_eq!(
        exchange(&mut server, NOW, guest.address, &guest.envelope(&host, b"sealed")),
        [(host.address, passed_on)]
    );

    other.ask(&mut server, NOW, ROOM + 1, Register(GUESS));
    Asker { id: guest.id, ..other }.ask(&mut server, NOW, ROOM, Stay);
    for sender in [
        other,
        Asker { address: other.address, ..guest },
        Asker { pass: other.pass, ..guest },
        Asker { id: guest.id, ..other },
    ] {
        assert_eq!(exchange(&mut server, NOW, sender.address, &sender.envelope(&host, b"sealed")), []);
    }
    assert_eq!(exchange(&mut server, NOW, host.address, &host.envelope(&guest, b"x"))[0].0, guest.address);
    assert_eq!(exchange(&mut server, NOW + secs(20), host.address, &host.envelope(&guest, b"x")), []);
}

#[test]
fn a_full_relay_still_introduces() {
    let (mut server, [host, guest, mut other]) = in_use(2);
    assert_eq!(other.ask(&mut server, NOW, ROOM, Knock), [(other.address, Open), (host.address, Knocked)]);
    assert_eq!(exchange(&mut server, NOW, other.address, &other.envelope(&host, b"x")), []);
    assert_eq!(exchange(&mut server, NOW, guest.address, &guest.envelope(&host, b"x")).len(), 1);
}

#[test]
fn each_peer_is_relayed_up_to_the_rate_however_often_it_asks_again() {
    let (mut server, [host, mut guest, _]) = in_use(8);
    let (envelope, mut bytes) = (guest.envelope(&host, &[0; 475]), 0);
    for now in (0..1000).map(|tick| NOW + ms(tick * 10)) {
        guest.ask(&mut server, now, ROOM, Stay);
        bytes +=
            exchange(&mut server, now, guest.address, &envelope).iter().map(|it| it.1.len()).sum::<usize>();
        assert_eq!(exchange(&mut server, now, host.address, &host.envelope(&guest, b"x")).len(), 1);
    }
    // Ten seconds' worth, half a second's at the start, and the datagram that passes the line.
    assert!((100_000..=105_500).contains(&bytes), "{bytes}");
    assert_eq!(server.stats().overflowed, 1000 - bytes as u64 / 500);
}
