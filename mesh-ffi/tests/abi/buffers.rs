//! The buffers that an engine lends for packets and events.

use std::mem::MaybeUninit;

use mesh_ffi::*;

use crate::support::*;

/// Two members, of which the first has been sent `text` and has read every event before it.
fn with_unread(text: &str) -> Platform<2> {
    let mut platform = Platform::joined();
    ok(unsafe { mesh_session_send(platform.sessions[1], ALL, 0, RELIABLE, 0, text.into()) });
    platform.carry();
    platform
}

#[test]
fn only_the_bytes_of_an_event_are_written() {
    let platform = with_unread("hello");
    let (mut buffer, mut event) = ([b'.'; 8], MeshEvent::default());
    let mut poll = |capacity| {
        let status = unsafe {
            mesh_session_poll_event(platform.sessions[0], buffer.as_mut_ptr(), capacity, &mut event)
        };
        (status, buffer)
    };
    assert_eq!(poll(4), (MeshStatus::BufferTooSmall, *b"........"));
    assert_eq!(poll(8), (MeshStatus::Ok, *b"hello..."));
    assert_eq!(poll(8), (MeshStatus::None, *b"hello..."));
}

/// Only Miri can see this fail for want of initialising.
#[test]
fn buffers_may_be_uninitialised() {
    let platform = with_unread("hello");
    let (session, mut buffer) = (platform.sessions[0], MaybeUninit::<[u8; 250]>::uninit());
    let event = got(|out| unsafe { mesh_session_poll_event(session, buffer.as_mut_ptr().cast(), 250, out) });
    assert_eq!(unsafe { std::slice::from_raw_parts(event.bytes.data, event.bytes.len) }, b"hello");

    ok(unsafe { mesh_session_send(session, ALL, 0, RELIABLE, 0, event.bytes) });
    let mut packet = MaybeUninit::<[u8; 250]>::uninit();
    let command = got(|out| unsafe {
        mesh_session_poll_command(session, platform.now, packet.as_mut_ptr().cast(), 250, out)
    });
    assert_eq!(command.kind, MeshCommandKind::Transmit);
    assert!(unsafe { packet.assume_init() }[..command.len].windows(5).any(|bytes| bytes == b"hello"));
}
