//! The story of a room, and what only its tape shows.

use std::sync::LazyLock;

use mesh_proto::{Command, Input, Instant, Machine, Rendezvous, RendezvousSettings, Seed, Session, Settings};

use crate::decoder::Decoder;
use crate::stage::{Sent, address};
use crate::{Recording, fixture, stories};

const HOST: usize = 0;
const GUEST: usize = 1;
const THIRD: usize = 2;
const RIVAL: usize = 3;
const SERVER: usize = 4;
const NOWHERE: usize = 6;

pub static ROOMS: LazyLock<Recording> = LazyLock::new(|| {
    Recording::new("rooms", stories::keyed(), story(), |tape, secret| {
        let highlights = fixture::highlights(tape, secret);
        tape.iter().filter(|sent| is_talk(sent) || highlights.contains(sent)).cloned().collect()
    })
});

/// Whether a datagram is an Ask or a Tell.
fn is_talk(sent: &Sent) -> bool {
    matches!(sent.bytes[0], 7 | 8)
}

fn server() -> Rendezvous<'static> {
    let mut settings = RendezvousSettings::DEFAULT;
    (settings.rooms, settings.relay_peers) = (1, 4);
    Rendezvous::new(&settings, Seed::from_bytes([9; 32]), Instant::ZERO).unwrap()
}

fn settings() -> Settings {
    let mut settings = stories::settings(stories::keyed());
    (settings.limits.addresses, settings.rules.join_over_relay) = (4, true);
    settings
}

/// Gives a machine what was sent to it a millisecond ago, and records what it sends.
pub fn drive(machine: &mut dyn Machine, me: usize, millis: u64, heard: &[Sent], tape: &mut Vec<Sent>) {
    let (now, mut packet) = (Instant::from_millis(millis), [0; 1200]);
    for sent in heard.iter().filter(|sent| sent.to == Some(me) && sent.millis + 1 == millis) {
        machine.handle(now, Input::Datagram { from: address(sent.from), bytes: &sent.bytes });
    }
    while let Command::Transmit { to, len } = machine.poll_command(now, &mut packet) {
        let to = (0..=NOWHERE).find(|&peer| address(peer) == to);
        tape.push(Sent { millis, from: me, to, bytes: packet[..len].to_vec() });
    }
}

/// A guest that cannot reach the host joins over the relay. A third joins and is asked where the host
/// is, a rival finds the code taken and the server full, and the room is closed.
fn story() -> Vec<Sent> {
    let mut peers =
        [1, 2, 3, 4].map(|it| Session::new(&settings(), Seed::from_bytes([it; 32]), Instant::ZERO).unwrap());
    let (mut server, mut tape, at) = (server(), Vec::<Sent>::new(), address(SERVER));
    for millis in 1..1500 {
        match millis {
            1 => _ = peers[HOST].found().and_then(|()| peers[HOST].open_room(at, "Blue Otter")).unwrap(),
            20 => peers[GUEST].offer_addresses(&[address(NOWHERE)]).unwrap(),
            21 => peers[GUEST].join_room(at, "blue-otter", b"").unwrap(),
            600 => peers[THIRD].join_room(at, "BLUEOTTER", b"").unwrap(),
            700 => _ = peers[RIVAL].found().and_then(|()| peers[RIVAL].open_room(at, "blue otter")).unwrap(),
            750 => _ = peers[RIVAL].open_room(at, "red fox").unwrap(),
            1400 => {
                assert!(peers[..RIVAL].iter().all(|peer| peer.members().count() == 3));
                peers[HOST].close_room().unwrap();
            }
            _ => {}
        }
        let recent = tape.iter().rev().take_while(|sent| sent.millis + 1 == millis);
        let mut heard: Vec<Sent> =
            recent.filter(|sent| sent.to.is_some_and(|to| to + sent.from != HOST + GUEST)).cloned().collect();
        heard.reverse();
        (0..).zip(&mut peers).for_each(|(me, peer)| drive(peer, me, millis, &heard, &mut tape));
        drive(&mut server, SERVER, millis, &heard, &mut tape);
    }
    assert_eq!(server.rooms(), 0);
    tape
}

#[test]
fn a_server_gives_the_pinned_answers_to_the_pinned_questions() {
    let (mut server, mut answers) = (server(), Vec::new());
    let talk: Vec<Sent> = ROOMS.pinned.iter().filter(|sent| is_talk(sent)).cloned().collect();
    (1..1500).for_each(|millis| drive(&mut server, SERVER, millis, &talk, &mut answers));
    assert!(answers.len() > 10);
    assert_eq!(answers, talk.into_iter().filter(|sent| sent.from == SERVER).collect::<Vec<_>>());
}

#[test]
fn the_same_seeds_give_the_pinned_registration_and_knock() {
    let start =
        |tape: &[Sent]| tape.iter().filter(|sent| is_talk(sent)).take(11).cloned().collect::<Vec<_>>();
    assert_eq!(start(&ROOMS.today), start(&ROOMS.pinned));
}

#[test]
fn the_page_derives_the_room_the_proof_and_the_card() {
    let (open, keyed) = (Decoder::new([0; 32]), Decoder::new(stories::key()));
    // FNV-1a of "golden".
    let application = 0x2b72_c88e_fe37_d9c4_u64.to_le_bytes();
    let room: [u8; 8] = open.derive(&[b"room", &application, b"blueotter"]);
    for tape in [&ROOMS.today, &ROOMS.pinned] {
        let asks: Vec<_> = ROOMS.decode(tape).into_iter().filter(|it| it.name() == "Datagram::Ask").collect();
        let (hold, knock) = (&asks[2], &asks[4]);
        let proof: [u8; 8] = open.derive(&[b"proof", hold.bytes("purpose.token"), hold.bytes("cookie")]);
        assert_eq!(
            [hold.bytes("room"), knock.bytes("room"), hold.bytes("purpose.proof")],
            [room, room, proof]
        );

        let observed = [&[19, 6, 0x20, 0x01, 0x0d, 0xb8][..], &[0; 11], &[2, 0x1b, 0x58]].concat();
        let offered = [7, 4, 192, 0, 2, 7, 0x1b, 0x58];
        let mac: [u8; 8] = keyed.derive(&[b"card", &[1], &room, knock.bytes("id"), &observed, &offered]);
        assert_eq!(knock.bytes("card.mac"), mac);
    }
    for state in ["Retry", "Unknown", "Taken", "Full", "Open", "Held", "Knocked"] {
        assert!(ROOMS.pinned_text.contains(&format!("state={state} ")), "no {state}");
    }
}
