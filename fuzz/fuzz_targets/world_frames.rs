//! A world's server or client that has its keys and lies. Nobody may panic or spin, and what a client
//! says to the server may change no entity but its own.

#![no_main]

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use mesh_fuzz::world::{Call, Node, Scene, Stage};
use mesh_fuzz::{Edit, Frame, Lie};

#[derive(Arbitrary, Debug)]
enum Move {
    /// Waits for the next real frame of a kind, and alters it, so that the lie comes just when the
    /// truth was due. Only an unsealed packet can be read on its way.
    Ambush {
        kind: u8,
        edit: Edit,
        more: Vec<Edit>,
    },
    /// Seals the lies in one packet to one node, or to each.
    Forge {
        from: Node,
        to: Option<Node>,
        lies: (Lie, Option<Lie>),
    },
    /// An honest call, on whatever the lies have left.
    Call(Call),
    Wait(u8),
}

fn forge(stage: &mut Stage, liar: Node, victim: Node, frames: &[u8]) {
    let own = stage.server.character(liar.id());
    let others = |stage: &Stage| {
        let others = stage.server.entities().filter(|it| Some(it.id) != own);
        others
            .map(|it| (it.id, it.owner, stage.server.last_update(it.id).map(|it| it.pose)))
            .collect::<Vec<_>>()
    };
    let before = others(stage);
    stage.forge(liar, victim, frames);
    assert!(liar.is_server() || others(stage) == before, "a client changed what is not its own");
}

fn ambush(stage: &mut Stage, kind: u8, edits: &[Edit]) {
    for _ in 0..16 {
        if stage.wire.iter_mut().any(|datagram| Frame::alter_in(&mut datagram.bytes, kind, edits)) {
            return;
        }
        stage.beat();
    }
}

fuzz_target!(init: Scene::prepare(), |input: (Scene, Vec<Move>)| {
    let (scene, moves) = input;
    let mut stage = scene.stage();
    for next in moves.into_iter().take(24) {
        match next {
            Move::Ambush { .. } if scene.sealed => {}
            Move::Ambush { kind, edit, more } => {
                ambush(&mut stage, Scene::frame(kind, 0).kind, &[vec![edit], more].concat());
            }
            Move::Forge { from, to, lies } => {
 let frames = Lie::frames(lies, Scene::frame);
                match to {
                    Some(to) => forge(&mut stage, from, to, &frames),
                    None => Node::all().for_each(|to| forge(&mut stage, from, to, &frames)),
                }
            }
            Move::Call(call) => call.make(&mut stage),
            Move::Wait(beats) => stage.run(1 + beats % 16),
        }
    }
    stage.finish();
});
