//! A session that is recorded to a callback.

use std::convert::Infallible;
use std::ffi::c_void;
use std::ptr::null_mut;

use mesh_ffi::*;
use mesh_proto::record::Replay;

use crate::support::{Memory, Platform, address, ok, seed, settings, tiny};

#[derive(Default)]
struct Tape {
    bytes: Vec<u8>,
    flushed: usize,
}

unsafe extern "C" fn keep(context: *mut c_void, bytes: *const u8, len: usize) -> bool {
    let tape = unsafe { &mut *context.cast::<Tape>() };
    tape.bytes.extend(unsafe { std::slice::from_raw_parts(bytes, len) });
    if len == 0 {
        tape.flushed = tape.bytes.len();
    }
    true
}

#[test]
fn what_the_sink_was_told_to_keep_replays_to_the_same_roster() {
    let (mut platform, mut tape) =
        (Platform::<2>::start([(); 2].map(|()| Memory::for_session())), Tape::default());
    let (memory, context) = (Memory::new(platform.memory[1].len + MESH_RECORDING_BYTES), &raw mut tape);
    let mut session = null_mut();
    let mut build = |len, sink| unsafe {
        let (start, context) = (memory.start.cast(), context.cast());
        mesh_session_new_recorded_in(start, len, &settings(&tiny()), &seed(9), 0, sink, context, &mut session)
    };
    assert_eq!(build(memory.len - 1, Some(keep)), MeshStatus::MemoryTooSmall);
    assert_eq!(build(memory.len, None), MeshStatus::NullPointer);
    ok(build(memory.len, Some(keep)));
    ok(unsafe { mesh_session_join(session, &address(0), "".into()) });
    platform.sessions[1] = session;
    platform.run(1000, |_, _| {});
    ok(unsafe { mesh_session_drop(session) });

    let mut replay =
        Replay::new(tape.bytes[..tape.flushed].iter().copied().map(Ok::<u8, Infallible>)).unwrap();
    replay.finish().unwrap();
    assert_eq!((replay.difference(), replay.session().unwrap().members().count()), (None, 2));
}
