//! Any datagram from any address, into a world's server and clients in every phase.

#![no_main]

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use mesh_fuzz::world::{Node, Scene};
use mesh_fuzz::{Datagram, Edit, Stage};

#[derive(Arbitrary, Debug)]
enum Move {
    /// Any bytes, from a node's address or an outsider's.
    Noise {
        from: Option<Node>,
        to: Node,
        bytes: Vec<u8>,
    },
    /// A datagram from another time in the world's life, perhaps by another route.
    Replay {
        number: u16,
        route: Option<(Option<Node>, Node)>,
        edits: Vec<Edit>,
    },
    /// A datagram is altered on its way.
    Tamper {
        number: u8,
        edits: Vec<Edit>,
    },
    Wait(u8),
}

fn routed(from: Option<Node>, to: Node, bytes: Vec<u8>) -> Datagram {
    Datagram { from: from.map_or(Stage::outside(), Node::address), to: to.address(), bytes }
}

fuzz_target!(init: Scene::prepare(), |input: (Scene, Vec<Move>)| {
    let (scene, moves) = input;
    let mut stage = scene.stage();
    for next in moves.into_iter().take(24) {
        match next {
            Move::Noise { from, to, bytes } => {
                let before = stage.state(to);
                stage.deliver(&routed(from, to, bytes));
                assert!(!scene.sealed || stage.state(to) == before, "it was changed without the key");
            }
            Move::Replay { number, route, edits } => {
                let mut datagram = scene.datagram(number);
                Edit::apply(&edits, &mut datagram.bytes);
                if let Some((from, to)) = route {
                    datagram = routed(from, to, datagram.bytes);
                }
                stage.deliver(&datagram);
            }
            Move::Tamper { number, edits } => Edit::tamper(&edits, &mut stage.wire, number),
            Move::Wait(beats) => stage.run(1 + beats % 8),
        }
    }
    stage.finish();
});
