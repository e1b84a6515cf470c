//! The boundary costs no allocation, and no copy of its own.

use std::ptr::null_mut;

use mesh_ffi::*;

use crate::support::*;

#[test]
fn a_whole_session_allocates_nothing() {
    let memory = [(); 3].map(|()| Memory::for_session());
    let (mut messages, mut values, mut new_hosts, mut platform) = (0, 0, 0, None);

    let counted = allocation_counter::measure(|| unsafe {
        let platform = platform.insert(Platform::start(memory));
        platform.run(1000, |_, _| {});
        let (last, mut motion) = (platform.sessions[2], MeshMotion::default());
        let kart =
            got(|out| mesh_session_spawn(last, &MeshSpawn { motion: &motion, ..Default::default() }, out));
        for lap in 0..20u8 {
            motion.position[0] = lap.into();
            ok(mesh_session_teleport(last, kart, &motion));
            ok(mesh_session_set(last, "lap".into(), [lap][..].into(), null_mut()));
            let second = got(|out| mesh_session_id(platform.sessions[1], out));
            ok(mesh_session_send(last, raw(MeshTo::Member as u32), second, RELIABLE, 0, "hello".into()));
            platform.is_on[0] = lap < 10;
            platform.run(1000, |at, event| match event.kind {
                MeshEventKind::Message => messages += 1,
                MeshEventKind::ValueChanged if at == 1 => values += 1,
                MeshEventKind::HostChanged if event.host == second => new_hosts += 1,
                _ => {}
            });
            assert_eq!(
                got(|out| mesh_session_pose(platform.sessions[1], kart, out)).position[0].round(),
                lap.into()
            );
        }
        platform.sessions.iter().for_each(|&session| ok(mesh_session_drop(session)));
    });

    assert_eq!((messages, values, new_hosts), (20, 20, 2));
    assert_eq!(counted.count_total, 0);
}

#[test]
fn a_message_is_read_straight_into_the_engines_buffer_and_waits_for_one_that_fits() {
    let mut platform = Platform::<2>::joined();
    let [sender, receiver] = platform.sessions;
    ok(unsafe { mesh_session_send(sender, ALL, 0, RELIABLE, 0, "hello".into()) });
    platform.carry();

    let (mut buffer, mut event) = ([0; 5], MeshEvent::default());
    let start = buffer.as_mut_ptr();
    assert_eq!(
        unsafe { mesh_session_poll_event(receiver, start, 4, &mut event) },
        MeshStatus::BufferTooSmall
    );
    ok(unsafe { mesh_session_poll_event(receiver, start, 5, &mut event) });
    assert_eq!((event.bytes.data, event.bytes.len, &buffer), (start.cast_const(), 5, b"hello"));
}
