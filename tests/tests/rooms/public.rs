//! Public rooms: the list, and quick matches.

use std::collections::BTreeMap;

use mesh_proto::{Error, Event, JoinFailure, Key, Limit, Page, RoomFailure, Screening, Security};
use mesh_sim::{Node, Weather};
use mesh_tests::town::{HOME, Town};
use mesh_tests::{Story, identity, ms, secs, settings};

/// Sessions of four that may be listed, and a server of 200 rooms.
pub fn town(seed: u64) -> Town {
    let mut town = Town::with(seed, |server| server.rooms = 200);
    (town.settings.limits.listing_bytes, town.settings.limits.members) = (64, 4);
    town
}

fn host(town: &mut Town, code: &str, tags: &[&str]) -> Node {
    let (node, server) = (town.player(HOME), town.address(town.server));
    town.session_mut(node).found().unwrap();
    town.session_mut(node).open_public_room(server, code, tags).unwrap();
    node
}

/// Each room's code and free seats, and the number of pages.
fn list(town: &mut Town, tags: &[&str]) -> (BTreeMap<&'static str, u8>, usize) {
    town.run_for(ms(500));
    let (node, server, mut page) = (town.player(HOME), town.address(town.server), Some(Page::FIRST));
    let ends = |town: &Town| {
        town.picked(node, |event| if let Event::PageEnded { next } = *event { Some(next) } else { None })
    };
    while let Some(asked) = page {
        let before = ends(town).len();
        town.session_mut(node).list_rooms(server, tags, asked).unwrap();
        town.run_for(ms(200));
        page = ends(town)[before];
    }
    let rooms = town.picked(node, |event| {
        if let Event::RoomListed(room) = event { Some((room.code, room.free_seats())) } else { None }
    });
    let by_code: BTreeMap<_, _> = rooms.iter().copied().collect();
    assert_eq!(by_code.len(), rooms.len());
    (by_code, ends(town).len())
}

pub fn start_matching(town: &mut Town, tags: &[&str]) -> Node {
    let (node, server) = (town.player(HOME), town.address(town.server));
    town.session_mut(node).quick_match(server, tags, b"").unwrap();
    node
}

pub fn sizes(town: &Town, nodes: &[Node]) -> Vec<usize> {
    nodes.iter().map(|&node| town.session(node).members().count()).collect()
}

#[test]
fn a_list_shows_this_applications_public_rooms_with_their_tags_and_no_others() {
    let mut town = town(1);
    town.settings.identity = Some(identity(0));
    town.settings.limits.identities = 1;
    let public = host(&mut town, " Blue Otter ", &["Capture", "forêt <b>"]);
    town.settings.identity = None;
    let private = town.player(HOME);
    town.found(private, "secret");
    let ours = town.settings.clone();
    town.settings = mesh_proto::Settings::new("another", Security::Open);
    town.settings.limits = ours.limits;
    host(&mut town, "foreign", &[]);
    town.settings = ours;
    town.run_for(secs(1));

    let (node, server) = (town.player(HOME), town.address(town.server));
    town.session_mut(node).list_rooms(server, &[], Page::FIRST).unwrap();
    town.run_for(secs(1));
    let [(_, Event::RoomListed(room)), (_, Event::PageEnded { next: None })] = town.events(node) else {
        panic!("{:?}", town.events(node))
    };
    assert_eq!(
        (room.code, room.members, room.capacity, room.locked, room.has_identities),
        ("Blue Otter", 1, 4, true, true)
    );
    assert!(room.tags().eq(["Capture", "forêt <b>"]) && town.session(public).public_room() == Some(*room));
    assert_eq!(town.rooms(), 3);
    town.finish();
}

#[test]
fn a_long_list_comes_in_pages_and_is_filtered_by_every_tag() {
    let mut town = town(1);
    (town.settings.limits.members, town.settings.limits.pool_bytes, town.settings.limits.message_bytes) =
        (2, 4096, 1024);
    for number in 0..60 {
        host(
            &mut town,
            &format!("room {number}"),
            &[["red", "blue"][number % 2], ["small", "large", "vast"][number % 3]],
        );
    }
    let (all, pages) = list(&mut town, &[]);
    assert!(all.len() == 60 && pages > 2, "{pages}");
    assert_eq!(
        [&["RED"][..], &["vast", " red"], &["re"]].map(|tags| list(&mut town, tags).0.len()),
        [30, 10, 0]
    );
}

#[test]
fn a_listing_follows_the_seats_the_host_and_a_restarted_server_until_the_room_is_made_private() {
    let mut town = town(1);
    let first = host(&mut town, "hall", &["tag"]);
    let free = |town: &mut Town| list(town, &["tag"]).0.get("hall").copied();
    assert_eq!(free(&mut town), Some(3));
    let [heir, third] = [HOME; 2].map(|nat| town.player(nat));
    assert_eq!([heir, third].map(|node| town.join_by(node, "HALL").0), [Ok(()); 2]);
    assert_eq!(free(&mut town), Some(1));

    let server = town.server;
    town.crash(first);
    town.reboot(server);
    town.run_for(secs(12));
    assert_eq!(free(&mut town), Some(2));
    let id = town.id(third);
    town.session_mut(heir).kick(id).unwrap();
    assert_eq!(free(&mut town), Some(3));
    town.session_mut(heir).set_closed(true).unwrap();
    assert_eq!(free(&mut town), Some(0));

    let server = town.address(server);
    town.session_mut(heir).open_room(server, "hall").unwrap();
    assert_eq!((free(&mut town), town.rooms(), town.session(heir).public_room()), (None, 1, None));
    town.session_mut(heir).open_public_room(server, "hall", &["tag"]).unwrap();
    assert_eq!(free(&mut town), Some(0));
    town.session_mut(heir).leave();
    assert_eq!((free(&mut town), town.rooms()), (None, 0));
    town.finish();
}

#[test]
fn eight_who_start_together_end_in_two_full_sessions_within_ten_seconds() {
    for seed in 0..40 {
        let mut town = town(seed);
        town.set_weather(Weather::delay(ms(25)).jitter(ms(seed % 4 * 5)).loss((seed % 3) as f64 * 0.025));
        let router = (seed % 5 == 0).then(|| town.add_router(HOME));
        let nodes: Vec<Node> = (0..8)
            .map(|number| {
                (town.settings.identity, town.settings.limits.identities) =
                    ((seed % 2 == 0).then(|| identity(number)), 1);
                let (node, server) = (
                    if router.is_some() { town.lodger(router) } else { town.player(HOME) },
                    town.address(town.server),
                );
                town.session_mut(node).quick_match(server, &["duel"], b"").unwrap();
                node
            })
            .collect();
        let took = town
            .run_until(secs(10), |sim| nodes.iter().all(|&node| sim.session(node).members().count() == 4));
        assert!(took.is_some(), "seed {seed}: {:?}", sizes(&town, &nodes));
        assert!(nodes.iter().all(|&node| town.outcomes(node).is_empty()));
        town.finish();
    }
}

#[test]
fn a_match_takes_the_fullest_room_that_suits_it() {
    let mut town = town(1);
    let [_, fuller, _, closed] = [("a", "x"), ("b", "x"), ("c", "y"), ("d", "x")]
        .map(|(code, tag)| host(&mut town, code, &[tag, "more"]));
    let ours = town.settings.clone();
    town.settings.limits.members = 2;
    town.settings.security = Security::Key(Key::from_bytes([8; 32]));
    host(&mut town, "another key", &["x"]);
    town.settings = ours;
    town.run_for(secs(1));
    for code in ["b", "c", "c", "d", "d"] {
        let node = town.player(HOME);
        assert_eq!(town.join_by(node, code).0, Ok(()));
    }
    town.session_mut(closed).set_closed(true).unwrap();
    town.run_for(secs(1));
    let (seeker, start) = (start_matching(&mut town, &["x"]), town.now());
    assert_eq!((town.outcome(seeker), town.session(seeker).host()), (Ok(()), Some(town.id(fuller))));
    assert!(town.now() - start < secs(1));
    town.finish();
}

#[test]
fn a_match_moves_on_from_rooms_that_fail_it_and_opens_its_own_in_the_end() {
    let mut town = town(1);
    let dead: Vec<Node> = (0..5).map(|number| host(&mut town, &format!("dead {number}"), &[])).collect();
    town.settings.screening = Screening::OnRequest;
    let picky = host(&mut town, "picky", &["picky"]);
    town.settings.screening = Screening::Automatic;
    town.run_for(secs(1));

    let seeker = start_matching(&mut town, &["picky"]);
    town.run_for(secs(1));
    let id = town.id(seeker);
    town.session_mut(picky).reject(id, b"").unwrap();
    assert_eq!((town.outcome(seeker), town.session(seeker).is_host()), (Ok(()), true));
    town.run_for(secs(1));
    assert!(
        town.session(seeker).public_room().unwrap().tags().eq(["picky"])
            && town.count(seeker, &Event::RoomOpened) == 1
    );

    [picky, seeker].into_iter().for_each(|node| town.session_mut(node).leave());
    town.run_for(secs(1));
    let seeker = start_matching(&mut town, &[]);
    dead.iter().for_each(|&node| town.cut(node, seeker));
    assert_eq!((town.outcome(seeker), town.session(seeker).is_host()), (Ok(()), true));
    town.finish();
}

#[test]
fn a_silent_server_or_a_cancelled_match_ends_by_name() {
    let mut town = town(1);
    let (server, address) = (town.server, town.address(town.server));
    town.crash(server);
    let [lister, seeker, leaver] =
        [town.player(HOME), start_matching(&mut town, &[]), start_matching(&mut town, &[])];
    town.session_mut(lister).list_rooms(address, &[], Page::FIRST).unwrap();
    assert_eq!(town.session_mut(seeker).list_rooms(address, &[], Page::FIRST), Err(Error::AlreadyInSession));
    town.session_mut(leaver).leave();
    assert_eq!(town.outcome(seeker), Err(JoinFailure::NoRendezvous));
    town.reboot(server);
    town.run_for(secs(5));
    assert_eq!(town.count(lister, &Event::PageFailed { reason: RoomFailure::NoAnswer }), 1);
    assert_eq!((town.events(leaver).len(), town.events(seeker).len(), town.rooms()), (1, 1, 0));
}

#[test]
fn a_server_with_no_place_on_its_list_says_that_it_is_full() {
    let mut town = Town::with(1, |server| server.public_rooms = 1);
    town.settings.limits.listing_bytes = 64;
    host(&mut town, "first", &[]);
    town.run_for(secs(1));
    let second = host(&mut town, "second", &[]);
    town.run_for(secs(1));
    assert_eq!(town.count(second, &Event::RoomFailed { reason: RoomFailure::Full }), 1);
}

#[test]
fn tags_that_cannot_be_listed_are_refused_by_name() {
    let mut town = town(1);
    let (node, server) = (host(&mut town, "hall", &[]), town.address(town.server));
    let mut open =
        |code: &str, tags: &[&str]| town.session_mut(node).open_public_room(server, code, tags).map(drop);
    assert_eq!(
        [open("a\x1b[2J", &[]), open("a", &["b\nc"]), open("a", &[" "]), open("", &["b"])],
        [Err(Error::OutOfRange); 4]
    );
    assert_eq!(
        [open("a", &["b"; 9]), open("a", &[&"b".repeat(63)])],
        [8, 64].map(|max| Err(Error::TooLarge { max }))
    );
    assert_eq!([open("a", &["b"; 8]), open("a", &[&"b".repeat(62)])], [Ok(()); 2]);

    town.settings = settings();
    let node = town.player(HOME);
    let (session, expected) = (town.session_mut(node), Err(Error::NoCapacity { limit: Limit::ListingBytes }));
    assert_eq!(
        [session.quick_match(server, &[], b""), session.list_rooms(server, &[], Page::FIRST)],
        [expected; 2]
    );
    session.found().unwrap();
    assert_eq!(session.open_public_room(server, "a", &[]).map(drop), expected);
}
