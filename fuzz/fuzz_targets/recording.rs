//! Any bytes as a recording: they are refused, or are replayed and decoded to their end with no panic or spin.

#![no_main]

use std::convert::Infallible;

use libfuzzer_sys::fuzz_target;
use mesh_proto::record::{Entry, Replay};
use replay::{grammar, updates};

/// The command has no library, so its decoder is compiled in here.
#[path = "../../mesh-cli/src/replay"]
mod replay {
    pub mod grammar;
    pub mod updates;
}

fuzz_target!(|bytes: &[u8]| {
    let Ok(mut replay) = Replay::new(bytes.iter().copied().map(Ok::<u8, Infallible>)) else { return };
    let (mut differences, mut before) = (0, replay.elapsed());
    while let Ok(Some(moment)) = replay.step() {
        differences += usize::from(matches!(moment.entry, Entry::Difference(_)));
        assert!(moment.at >= before && moment.session.is_some() == (differences == 0));
        before = moment.at;
        match moment.entry {
            Entry::Received { bytes, .. } | Entry::Sent { bytes, .. } => {
                _ = grammar::describe("Datagram", bytes)
            }
            Entry::Packet(packet) => {
                _ = ["Frame", "Bulk"].map(|of| grammar::describe(of, packet.bytes));
                _ = updates::describe(packet.bytes, packet.number as u16);
            }
            entry => _ = format!("{entry:?}"),
        }
    }
    assert_eq!(differences, replay.difference().iter().len());
});
