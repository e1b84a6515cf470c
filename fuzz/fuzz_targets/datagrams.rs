//! Any datagram from any address, into sessions in every phase.

#![no_main]

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use mesh_fuzz::{Datagram, Edit, Peer, Scene, Stage};

#[derive(Arbitrary, Debug)]
enum Move {
    /// Any bytes, from a peer's address or an outsider's.
    Noise {
        from: Option<Peer>,
        to: Peer,
        bytes: Vec<u8>,
    },
    /// A datagram from another time in the session's life, perhaps by another route.
    Replay {
        number: u16,
        route: Option<(Option<Peer>, Peer)>,
        edits: Vec<Edit>,
    },
    /// A datagram is altered on its way.
    Tamper {
        number: u8,
        edits: Vec<Edit>,
    },
    Wait(u8),
}

fn routed(stage: &Stage, from: Option<Peer>, to: Peer, bytes: Vec<u8>) -> Datagram {
    let from = from.map_or(Stage::outside(), |peer| stage.address(peer));
    Datagram { from, to: stage.address(to), bytes }
}

fuzz_target!(init: Scene::prepare(), |input: (Scene, Vec<Move>)| {
    let (scene, moves) = input;
    let mut stage = scene.stage();
    for next in moves.into_iter().take(24) {
        match next {
            Move::Noise { from, to, bytes } => {
                let agreed = |stage: &mut Stage| {
                    let session = stage.session(to);
                    session.inside().map(|inside| (inside.branch, inside.term, inside.applied))
                };
                // Any datagram makes a session catch up with what was due, so an empty one goes first.
                stage.deliver(&routed(&stage, from, to, Vec::new()));
                let before = agreed(&mut stage);
                stage.deliver(&routed(&stage, from, to, bytes));
                assert!(!scene.sealed || agreed(&mut stage) == before, "it was changed without the key");
            }
            Move::Replay { number, route, edits } => {
                let mut datagram = scene.datagram(number);
                Edit::apply(&edits, &mut datagram.bytes);
                if let Some((from, to)) = route {
                    datagram = routed(&stage, from, to, datagram.bytes);
                }
                stage.deliver(&datagram);
            }
            Move::Tamper { number, edits } => Edit::tamper(&edits, &mut stage.wire, number),
            Move::Wait(beats) => stage.run(1 + beats % 8),
        }
    }
    stage.finish();
});
