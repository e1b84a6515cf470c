//! What one address can take of a rendezvous, and what that leaves the others.

use std::net::SocketAddr;
use std::time::Duration;

use mesh_proto::{Address, Command, Input, Instant, Machine, Rendezvous, RendezvousSettings, Seed};
use mesh_tests::asker::Purpose::*;
use mesh_tests::asker::State::{self, *};
use mesh_tests::asker::{Asker, exchange};
use mesh_tests::town::{CODE, HOME, Town};
use mesh_tests::{application, ms, secs};

use crate::public::{sizes, start_matching, town};

const NOW: Instant = Instant::from_millis(1000);
const TOKEN: [u8; 16] = [5; 16];

fn server(adjust: impl FnOnce(&mut RendezvousSettings)) -> Rendezvous<'static> {
    let mut settings = RendezvousSettings::DEFAULT;
    adjust(&mut settings);
    Rendezvous::new(&settings, Seed::from_bytes([1; 32]), Instant::ZERO).unwrap()
}

/// The peer of this number behind one IPv4 address, or in one /64.
fn pupil(number: u32, is_v6: bool) -> Asker {
    let v6 = std::net::Ipv6Addr::from(0x2001_0db9 << 96 | u128::from(number) << 30);
    let address = if is_v6 {
        SocketAddr::from((v6, 7))
    } else {
        SocketAddr::from(([203, 0, 113, 9], 1 + number as u16))
    };
    Asker { address: address.into(), ..Asker::new(number) }
}

#[test]
fn one_address_holds_a_thousand_rooms_and_has_them_back_as_they_end() {
    for is_v6 in [false, true] {
        let mut server = server(|_| {});
        let register = |server: &mut Rendezvous<'_>, now, room: u32| {
            pupil(room, is_v6).ask(server, now, room.into(), Register(TOKEN))[0].1
        };
        assert!((0..1000).all(|room| register(&mut server, NOW, room) == Held));
        assert_eq!([register(&mut server, NOW, 1000), register(&mut server, NOW, 999)], [Full, Held]);

        // Nor does it get more by having another address open them.
        assert_eq!(Asker::new(5000).ask(&mut server, NOW, 5000, Register(TOKEN))[0].1, Held);
        assert_eq!(pupil(5001, is_v6).ask(&mut server, NOW, 5000, Hold(TOKEN))[0].1, Full);

        pupil(0, is_v6).ask(&mut server, NOW, 0, Release(TOKEN));
        assert_eq!([1000, 1001].map(|room| register(&mut server, NOW, room)), [Held, Full]);
        assert_eq!(server.room_stats().refused_rooms, 3);
        assert!((2000..3000).all(|room| register(&mut server, NOW + secs(21), room) == Held));
    }
}

#[test]
fn a_school_of_two_thousand_is_relayed_and_answered_and_one_more_is_not_relayed() {
    let mut server = server(|it| it.relay_peers = 10_000);
    for round in 0..3 {
        for number in 0..2001 {
            let now = NOW + ms(u64::from(number) + 2001 * round);
            let (room, purpose) = if number % 2 == 0 && number < 2000 {
                (number, Register(TOKEN))
            } else {
                ((number - 1) & !1, Knock)
            };
            assert!(matches!(
                pupil(number, false).ask(&mut server, now, room.into(), purpose)[0].1,
                Held | Open
            ));
        }
    }
    let stats = server.room_stats();
    assert_eq!((stats.rooms, stats.relay_peers, stats.limited_requests), (1000, 2000, 0));
    Asker::new(9000).ask(&mut server, NOW + secs(7), 0, Knock);
    assert_eq!(server.room_stats().relay_peers, 2001);
}

#[test]
fn requests_beyond_an_addresss_rate_go_unanswered_and_forged_ones_do_not_use_it_up() {
    let (mut server, mut asker) = (server(|it| it.requests_per_address = 100), pupil(0, false));
    let forged = asker.write(1, Stay, 8);
    asker.verify(&mut server, NOW);
    let mut answers = |ask: &[u8]| {
        (0..10_000).map(|at| exchange(&mut server, NOW + ms(at), asker.address, ask).len()).sum::<usize>()
    };
    assert_eq!(answers(&forged), 10_000);
    assert!((51..=52).contains(&answers(&asker.write(1, Stay, 8))));
    assert!(server.room_stats().limited_requests > 9900);
}

#[test]
fn a_burst_from_one_address_leaves_room_in_the_queue_for_the_others() {
    let (mut server, mut flooder, mut other) = (server(|_| {}), pupil(0, false), Asker::new(1));
    let forged = flooder.write(1, Knock, 8);
    [&mut flooder, &mut other].into_iter().for_each(|asker| asker.verify(&mut server, NOW));
    for (from, ask) in [(flooder.address, forged), (flooder.address, flooder.write(1, Knock, 8))] {
        (0..5000).for_each(|_| server.handle(NOW, Input::Datagram { from, bytes: &ask }));
    }
    let sent = exchange(&mut server, NOW, other.address, &other.write(1, Register(TOKEN), 8));
    assert_eq!(sent.last().map(|(to, tell)| (*to, State::of(tell))), Some((other.address, Held)));
}

#[test]
fn a_query_from_an_unverified_address_gets_no_more_than_it_sent_and_changes_nothing() {
    let (mut server, mut asker, mut answered) = (server(|_| {}), Asker::new(0), 0);
    for (wants_list, version) in [(true, 1), (false, 1), (true, 2)] {
        let mut query = asker.query([0; 8], wants_list, b"a");
        query[1] = version;
        for len in 0..=query.len() {
            let sent = exchange(&mut server, NOW, asker.address, &query[..len]);
            assert!(sent.len() <= 1 && sent.iter().all(|(to, it)| *to == asker.address && it.len() <= len));
            answered += sent.len();
        }
    }
    assert!(answered > 3 && server.room_stats().public_rooms == 0);
    assert!(
        matches!(server.poll_command(NOW, &mut [0; 1200]), Command::Sleep { until } if until > NOW + secs(1000))
    );

    asker.verify(&mut server, NOW);
    for bad in [&b"a\x1b[2J"[..], b"a\n\nb", b"\xff", b""] {
        assert_eq!(exchange(&mut server, NOW, asker.address, &asker.query([0; 8], false, bad)), []);
    }
    exchange(&mut server, NOW, asker.address, &asker.query([0; 8], false, b"a"));
    assert_eq!(server.room_stats().public_rooms, 1);
}

/// Writes a flooder's request of some number.
type Request<'a> = &'a dyn Fn(&Asker, u64) -> Vec<u8>;

/// Plays on for a millisecond, in which one address sends 20 requests that `request` makes, each from a new peer.
fn flood(town: &mut Town, flooder: &mut Asker, request: Request<'_>) {
    let (server, millis) = (town.server, town.now().as_millis() as u64);
    if millis.is_multiple_of(100) || flooder.cookie == [0; 8] {
        flooder.verify(&mut town.rendezvous(server).unwrap().fork(), Instant::ZERO + town.now());
    }
    for number in 20 * millis..20 * millis + 20 {
        let asker = Asker { id: number.to_le_bytes(), ..*flooder };
        town.deliver(flooder.address, server, &request(&asker, number));
    }
    town.run_for(ms(1));
}

fn room_id(code: &str) -> u64 {
    let (mut id, info) =
        ([0; 8], [&b"room"[..], &application("tests"), code.replace(' ', "").as_bytes()].concat());
    hkdf::Hkdf::<sha2::Sha256>::new(Some(b"mesh"), &[0; 32]).expand(&info, &mut id).unwrap();
    u64::from_le_bytes(id)
}

#[test]
fn one_flooding_address_leaves_a_join_as_quick_as_before() {
    let room = room_id(CODE);
    let floods: [Request<'_>; 4] = [
        &|_, _| Vec::new(),
        &|asker, number| asker.write(number, Register(TOKEN), 8),
        &|asker, _| asker.write(room, Knock, 8),
        &|asker, _| Asker { cookie: [1; 8], ..*asker }.write(room, Knock, 8),
    ];
    let times: [Duration; 4] = floods.map(|request| {
        let (mut town, mut flooder) = (Town::with(1, |server| server.rooms = 2000), pupil(0, false));
        (0..1000).for_each(|_| flood(&mut town, &mut flooder, request));
        let (host, joiner, server): (_, _, Address) =
            (town.player(HOME), town.player(HOME), town.address(town.server));
        town.found(host, CODE);
        (0..1500).for_each(|_| flood(&mut town, &mut flooder, request));
        town.session_mut(joiner).join_room(server, CODE, b"").unwrap();
        let start = town.now();
        while town.session(joiner).slot().is_none() && town.now() < start + secs(5) {
            flood(&mut town, &mut flooder, request);
        }
        town.now() - start
    });
    assert!(times[0] < ms(500) && times.iter().all(|&time| time == times[0]), "{times:?}");
}

#[test]
fn one_address_that_asks_for_every_seat_does_not_keep_the_others_apart() {
    let (mut town, mut flooder) = (Town::with(1, |server| server.rooms = 2000), pupil(0, false));
    town.settings = self::town(1).settings.clone();
    let request =
        |asker: &Asker, number: u64| asker.query(application("tests"), false, number.to_string().as_bytes());
    (0..6000).for_each(|_| flood(&mut town, &mut flooder, &request));
    assert!(town.rendezvous(town.server).unwrap().room_stats().matches > 2000);
    let mut nodes = Vec::new();
    for _ in 0..4 {
        nodes.push(start_matching(&mut town, &[]));
        (0..600).for_each(|_| flood(&mut town, &mut flooder, &request));
    }
    assert_eq!(sizes(&town, &nodes), [4; 4]);
    town.finish();
}

#[test]
fn a_stranger_can_neither_list_a_private_room_nor_strike_out_one_that_is_about_to_open() {
    let (mut server, [mut host, mut stranger, mut player]) = (server(|_| {}), [0, 1, 2].map(Asker::new));
    let ours = application("tests");
    assert_eq!(host.ask(&mut server, NOW, room_id(CODE), Register(TOKEN))[0].1, Held);
    stranger.verify(&mut server, NOW);
    exchange(&mut server, NOW, stranger.address, &stranger.query(ours, false, CODE.as_bytes()));
    assert_eq!((server.room_stats().matches, server.room_stats().public_rooms), (1, 0));

    player.verify(&mut server, NOW);
    exchange(&mut server, NOW, player.address, &player.query(ours, false, b"hall"));
    stranger.ask(&mut server, NOW, room_id("hall"), Release(TOKEN));
    assert_eq!(server.room_stats().public_rooms, 1);
}
