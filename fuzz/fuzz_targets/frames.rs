//! A member that has the key and lies. It may ruin the session, but nobody may panic or spin.

#![no_main]

use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use mesh_fuzz::{Call, Datagram, Edit, Frame, Lie, Peer, Scene, Stage};

#[derive(Arbitrary, Debug)]
enum Move {
    /// Waits for the next real frame of a kind, and alters it, so that the lie comes just when the
    /// truth was due. Only an unsealed packet can be read on its way.
    Ambush {
        kind: u8,
        edit: Edit,
        more: Vec<Edit>,
    },
    /// The same for the next datagram of a blob, after so many.
    AmbushBlob {
        skip: u8,
        edit: Edit,
        more: Option<Edit>,
    },
    /// Sends a real frame again, altered, between the two peers that it passed between. Most frames
    /// count only from one member, such as the host.
    Echo {
        kind: u8,
        later: i8,
        edit: Edit,
        more: Option<Edit>,
    },
    /// Seals the lies in one packet to one peer, or to each.
    Forge {
        from: Peer,
        to: Option<Peer>,
        lies: (Lie, Option<Lie>),
    },
    /// An honest call, on whatever the lies have left.
    Call(Peer, Call),
    Isolate(Peer),
    Cut(Peer, Peer),
    /// A peer is cut off until the others have given up on it, so that what the lies have left goes
    /// through an election, and if `long` through a removal, a fork and a merge.
    Outage {
        peer: Peer,
        long: bool,
    },
    Wait(u8),
    Skip {
        tenths: u8,
    },
}

fn forge(stage: &mut Stage, liar: Peer, victim: Peer, frames: &[u8]) {
    let id = stage.session(victim).id();
    if let Some((to, bytes)) = stage.session(liar).forge(id, frames) {
        stage.deliver(&Datagram { from: stage.address(liar), to, bytes: bytes.to_vec() });
    }
}

fn ambush(stage: &mut Stage, mut alter: impl FnMut(&mut Vec<u8>) -> bool) {
    for _ in 0..16 {
        if stage.wire.iter_mut().any(|datagram| alter(&mut datagram.bytes)) {
            return;
        }
        stage.beat();
    }
}

fuzz_target!(init: Scene::prepare(), |input: (Scene, Vec<Move>)| {
    let (scene, moves) = input;
    let (mut stage, mut had_outage) = (scene.stage(), false);
    for next in moves.into_iter().take(24) {
        match next {
            Move::Ambush { .. } | Move::AmbushBlob { .. } if scene.sealed => {}
            Move::Ambush { kind, edit, more } => {
                let (kind, edits) = (scene.frame(kind, 0).0.kind, [vec![edit], more].concat());
                ambush(&mut stage, |datagram| Frame::alter_in(datagram, kind, &edits));
            }
            Move::AmbushBlob { skip, edit, more } => {
                let (mut skip, edits): (_, Vec<_>) = (0..skip % 8, [edit].into_iter().chain(more).collect());
                ambush(&mut stage, |it| {
                    Frame::alter_bulk(it, &[]) && skip.next().is_none() && Frame::alter_bulk(it, &edits)
                });
            }
            Move::Echo { kind, later, edit, more } => {
                let ((mut frame, [from, to]), mut frames) = (scene.frame(kind, later / 16), Vec::new());
                Edit::apply(&[edit].into_iter().chain(more).collect::<Vec<_>>(), &mut frame.body);
                frame.write(&mut frames);
                forge(&mut stage, from, to, &frames);
            }
            Move::Forge { from, to, lies } => {
 let frames = Lie::frames(lies, |kind, later| scene.frame(kind, later.cast_signed() / 8).0);
                match to {
                    Some(to) => forge(&mut stage, from, to, &frames),
                    None => stage.peers().for_each(|to| forge(&mut stage, from, to, &frames)),
                }
            }
            Move::Call(peer, call) => call.make(&mut stage, peer),
            Move::Isolate(peer) => stage.toggle_isolation(peer),
            Move::Cut(a, b) => stage.cut = Some([stage.address(a), stage.address(b)]),
            // These are slow, so an input gets one.
            Move::Outage { .. } if std::mem::replace(&mut had_outage, true) => {}
            Move::Outage { peer, long } => {
                for beats in if long { [85, 30] } else { [32, 6] } {
                    stage.toggle_isolation(peer);
                    stage.run(beats);
                }
            }
            Move::Wait(beats) => stage.run(1 + beats % 16),
            Move::Skip { tenths } => stage.now = stage.now + Duration::from_millis(100) * tenths.into(),
        }
    }
    stage.finish();
});
