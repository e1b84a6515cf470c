//! What a poll costs when there is nothing to do, in a full session whose entities are all moving.

use std::hint::black_box;
use std::time::Duration;

use mesh_proto::{Command, Machine};

use super::tape::Tape;
use crate::clock::Tick;
use crate::meter::Meter;

/// They are 50 ns apart, and so all come before any deadline that the core may name.
const POLLS: u32 = 1000;

/// `poll_command`, with time passing.
pub fn commands(tape: &Tape, meter: &Meter) {
    let last = Tick(tape.scene.start().0 - 1).instant();
    let times: Vec<_> = (0..POLLS).map(|poll| last + Duration::from_nanos(50) * poll).collect();
    meter.run(
        POLLS,
        || tape.player_before(tape.scene.start()),
        |player| {
            for &now in &times {
                let command = black_box(&mut player.session).poll_command(now, &mut player.packet);
                assert!(matches!(black_box(command), Command::Sleep { .. }), "there was something to send");
            }
        },
    );
}

/// `poll_event`.
pub fn events(tape: &Tape, meter: &Meter) {
    meter.run(
        POLLS,
        || tape.player_before(tape.scene.start()),
        |player| {
            for _ in 0..POLLS {
                let event = black_box(&mut player.session).poll_event(&mut player.payload);
                assert!(matches!(event, Ok(None)), "there was something to tell");
            }
        },
    );
}
