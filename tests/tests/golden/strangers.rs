//! The story of a public room with identities.

use std::sync::LazyLock;
use std::time::Duration;

use mesh_proto::{
    Identity, Instant, LeaveReason, Page, Rendezvous, RendezvousSettings, Seed, Session, Standing,
};

use crate::rooms::drive;
use crate::stage::{Sent, address};
use crate::{Recording, fixture, stories};

const HOST: usize = 0;
const PEST: usize = 1;
const INVITED: usize = 2;
const NOBODY: usize = 3;
const SERVER: usize = 4;

pub static STRANGERS: LazyLock<Recording> = LazyLock::new(|| {
    Recording::new("level-2-strangers", stories::keyed(), story(), |tape, secret| {
        let highlights = fixture::highlights(tape, secret);
        let is_kept = |sent: &&Sent| matches!(sent.bytes[0], 7 | 10..=13) || highlights.contains(sent);
        tape.iter().filter(is_kept).cloned().collect()
    })
});

/// Each peer's private key has the bytes of its seed.
fn peer(number: u8) -> Session<'static> {
    let mut settings = stories::settings(stories::keyed());
    (settings.limits.identities, settings.limits.listing_bytes) = (3, 40);
    settings.timing.drop_after = Duration::from_secs(1);
    settings.identity = (usize::from(number) != NOBODY).then(|| Identity::from_bytes([number + 1; 32]));
    Session::new(&settings, Seed::from_bytes([number + 1; 32]), Instant::ZERO).unwrap()
}

fn last_event(peer: &mut Session<'_>) -> Option<String> {
    let mut buffer = [0; 200];
    std::iter::from_fn(|| peer.poll_event(&mut buffer).unwrap().map(|it| format!("{it:?}"))).last()
}

/// Two are matched. The host bans the second and invites a third, which finds the room on the list. A peer with no identity is refused.
/// The third falls silent and is dropped, and the second is let back in.
fn story() -> Vec<Sent> {
    let (mut peers, mut settings) = ([0, 1, 2, 3].map(peer), RendezvousSettings::DEFAULT);
    settings.rooms = 2;
    let mut server = Rendezvous::new(&settings, Seed::from_bytes([9; 32]), Instant::ZERO).unwrap();
    let (mut tape, at) = (Vec::<Sent>::new(), address(SERVER));
    let [pardoned, invited] = [PEST, INVITED].map(|it| peers[it].identity_of(peers[it].id()).unwrap());
    let pest = peers[PEST].id();
    for millis in 1..4000 {
        let host = &mut peers[HOST];
        match millis {
            1 => host.quick_match(at, &["duel"], b"").unwrap(),
            50 => peers[PEST].quick_match(at, &["DUEL"], b"").unwrap(),
            200 => _ = host.open_public_room(at, "Blue Otter", &["duel", "dunes"]).unwrap(),
            250 => {
                _ = host
                    .set_standing(invited, Some(Standing::Invited))
                    .and_then(|_| host.set_invite_only(true))
                    .unwrap()
            }
            300 => _ = host.ban(pest, b"spam").unwrap(),
            500 => peers[INVITED].list_rooms(at, &["dunes"], Page::FIRST).unwrap(),
            550 => peers[INVITED].join_room(at, "blue otter", b"").unwrap(),
            600 => peers[NOBODY].join(address(HOST), b"").unwrap(),
            900 => {
                assert_eq!(
                    last_event(&mut peers[PEST]),
                    Some(format!("Left {{ reason: {:?} }}", LeaveReason::Kicked))
                );
                assert_eq!(peers[INVITED].members().count(), 2);
            }
            3700 => _ = host.set_standing(pardoned, Some(Standing::Invited)).unwrap(),
            3800 => peers[PEST].join(address(HOST), b"").unwrap(),
            _ => {}
        }
        let mut heard: Vec<Sent> =
            tape.iter().rev().take_while(|sent| sent.millis + 1 == millis).cloned().collect();
        heard.reverse();
        (0..)
            .zip(&mut peers)
            .filter(|&(me, _)| me != INVITED || millis < 900)
            .for_each(|(me, peer)| drive(peer, me, millis, &heard, &mut tape));
        drive(&mut server, SERVER, millis, &heard, &mut tape);
    }
    assert_eq!(peers[PEST].members().count(), 2);
    tape
}

#[test]
fn the_page_gives_each_field_of_a_public_room_the_meaning_that_the_game_gave_it() {
    let text = fixture::render(&STRANGERS.today, STRANGERS.secret);
    let founder = Identity::from_bytes([1; 32]).public();
    for expected in [
        "identities=3 listing_bytes=40",
        &format!("welcome=<{founder}>"),
        "suite=4 members=1 capacity=6 closed=true label=\"Blue Otter\\nduel\\ndunes\"",
        "text=<7370616d>",
        "entry=Banned",
        "reason=Key no_identity=1",
        "former=<",
    ] {
        assert!(text.contains(expected), "no `{expected}` in\n{text}");
    }
}
