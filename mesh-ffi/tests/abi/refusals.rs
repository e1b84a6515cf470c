//! Mistakes that C allows are refused, and change nothing.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use mesh_ffi::MeshStatus::*;
use mesh_ffi::*;

use crate::support::*;

/// Each call gives its status, and leaves every byte of the memory as it was.
macro_rules! refused {
    ($memory:expr; $($status:ident: $call:expr;)*) => {
        let before = $memory.bytes();
        $(
            #[allow(unused_unsafe)]
            let status = unsafe { $call };
            assert_eq!(status, $status, "{}", stringify!($call));
            assert!($memory.bytes() == before, "{} changed the memory", stringify!($call));
        )*
    };
}

/// A copy of a struct with four bytes overwritten, which Rust may not hold as that struct.
fn spoilt<T>(value: T, offset: usize, number: u32) -> std::mem::MaybeUninit<T> {
    let mut copy = std::mem::MaybeUninit::new(value);
    unsafe { copy.as_mut_ptr().byte_add(offset).cast::<u32>().write(number) };
    copy
}

#[test]
fn a_session_is_built_only_from_sound_parts() {
    let (memory, limits, seed) = (Memory::for_session(), tiny(), seed(1));
    let (start, len, good) = (memory.start.cast(), memory.len, settings(&limits));
    let mut session = null_mut();
    let out = &raw mut session;
    let with =
        |settings: *const MeshSettings| unsafe { mesh_session_new_in(start, len, settings, &seed, 0, out) };
    let keyed = MeshSettings { security: MeshSecurity::Key, ..good };

    refused! { memory;
        NullPointer: mesh_session_new_in(null_mut(), len, &good, &seed, 0, out);
        NullPointer: mesh_session_new_in(start, len, null(), &seed, 0, out);
        NullPointer: mesh_session_new_in(start, len, &good, null(), 0, out);
        NullPointer: mesh_session_new_in(start, len, &good, &seed, 0, null_mut());
        MemoryTooSmall: mesh_session_new_in(start, len - 1, &good, &seed, 0, out);
        MemoryTooSmall: mesh_session_new_in(start, 0, &good, &seed, 0, out);
        Misaligned: mesh_session_new_in(start.byte_add(4), len, &good, &seed, 0, out);
        BadSeed: mesh_session_new_in(start, len, &good, &MeshSeed::default(), 0, out);
        BadEnum: with(spoilt(good, std::mem::offset_of!(MeshSettings, security), 3).as_ptr());
        BadEnum: with(spoilt(good, std::mem::offset_of!(MeshSettings, listed), 0x0202_0202).as_ptr());
        BadEnum: with(&MeshSettings { rules: spoilt(MeshRules::default(), 4, u32::MAX).as_ptr(), ..good });
        Misaligned: with((&raw const good).byte_add(1));
        BadSize: with(spoilt(good, 0, 0).as_ptr());
        BadSize: with(spoilt(good, 0, good.size - 1).as_ptr());
        BadSize: with(spoilt(good, 0, 0xcccc_cccc).as_ptr());
    }
    let before = memory.bytes();
    for (status, settings) in [
        (BadKey, keyed),
        (BadKey, MeshSettings { key: "too short".into(), ..keyed }),
        (BadKey, MeshSettings { key: [7; 32][..].into(), ..good }),
        (Encoding, MeshSettings { application: b"\xff"[..].into(), ..good }),
        (BadLimit, MeshSettings { limits: &MeshLimits { members: 1, ..limits }, ..good }),
        (BadTiming, MeshSettings { timing: &MeshTiming::default(), ..good }),
        (OutOfRange, MeshSettings { max_rate: 999, ..good }),
    ] {
        assert_eq!(with(&settings), status);
    }
    assert!(memory.bytes() == before && unsafe { out.read() }.is_null());
    ok(with(&good));
}

#[test]
fn bad_arguments_leave_a_running_session_as_it_was() {
    let mut platform = Platform::<2>::joined();
    let [session, other] = platform.sessions;
    let (text, motion, now) = (MeshBytes::from("text"), MeshMotion::default(), platform.now + 1000);
    let spawn = MeshSpawn { motion: &motion, ..Default::default() };
    let kart = got(|out| unsafe { mesh_session_spawn(session, &spawn, out) });
    // Something is waiting to be sent and read, which a refused poll must not lose.
    ok(unsafe { mesh_session_send(other, ALL, 0, RELIABLE, 0, text) });
    platform.carry();
    ok(unsafe { mesh_session_send(session, ALL, 0, RELIABLE, 0, text) });

    let (mut bytes, mut words) = ([0u8; 250], [0u64; 2]);
    let (packet, crooked) = (bytes.as_mut_ptr(), words.as_mut_ptr().wrapping_byte_add(1));
    let nothing = MeshBytes { data: null(), len: 1 };
    let datagram = MeshInput { kind: MeshInputKind::Datagram, address: address(1), ..Default::default() };
    let too_urgent = MeshTuning { priority: 257, ..got(|out| unsafe { mesh_tuning_default(out) }) };
    let event = MeshEvent::default();

    refused! { platform.memory[0];
        NullPointer: mesh_session_leave(null_mut());
        Misaligned: mesh_session_leave(session.byte_add(1));
        NullPointer: mesh_session_handle(session, now, null());
        NullPointer: mesh_session_handle(session, now, &MeshInput { bytes: nothing, ..datagram });
        BadEnum: mesh_session_handle(session, now, spoilt(datagram, 4, 3).as_ptr());
        BadEnum: mesh_session_handle(session, now, spoilt(datagram, 8, 4).as_ptr());
        BadAddress: mesh_session_handle(session, now, &MeshInput { address: Default::default(), ..datagram });
        NullPointer: mesh_session_poll_command(session, now, null_mut(), 250, &mut Default::default());
        NullPointer: mesh_session_poll_command(session, now, packet, 250, null_mut());
        BufferTooSmall: mesh_session_poll_command(session, now, packet, 249, &mut Default::default());
        NullPointer: mesh_session_poll_event(session, packet, 250, null_mut());
        BadSize: mesh_session_poll_event(session, packet, 250, &mut MeshEvent { size: 0, ..event });
        BadEnum: mesh_session_send(session, raw(4), 0, RELIABLE, 0, text);
        BadEnum: mesh_session_send(session, ALL, 0, raw(u32::MAX), 0, text);
        OutOfRange: mesh_session_send(session, ALL, 1, RELIABLE, 0, text);
        UnknownChannel: mesh_session_send(session, ALL, 0, RELIABLE, 1, text);
        UnknownChannel: mesh_session_send(session, ALL, 0, RELIABLE, 256, text);
        UnknownGroup: mesh_session_send(session, raw(MeshTo::Group as u32), 1 << 32, RELIABLE, 0, text);
        NullPointer: mesh_session_send(session, ALL, 0, RELIABLE, 0, nothing);
        OutOfRange: mesh_session_send(session, ALL, 0, RELIABLE, 0, MeshBytes { len: usize::MAX, ..text });
        TooLarge: mesh_session_send(session, ALL, 0, RELIABLE, 0, [0; 97][..].into());
        Encoding: mesh_session_set(session, b"\xff"[..].into(), text, null_mut());
        Misaligned: mesh_session_set(session, text, text, crooked);
        NullPointer: mesh_session_set_if(session, text, &nothing, null(), null_mut());
        BadEnum: mesh_session_set_host_preference(session, raw(3), null_mut());
        BadEnum: mesh_session_set_viewing(session, spoilt(MeshViewing::default(), 4, 2).as_ptr());
        BadAddress: mesh_session_search(session, &MeshAddress { len: 17, ..address(1) });
        BadAddress: mesh_session_search(session, &MeshAddress { len: 999, ..address(1) });
        BadAddress: mesh_session_search(session, &MeshAddress { kind: MeshAddressKind::Ipv4, ..address(1) });
        NullPointer: mesh_session_offer_addresses(session, null(), 1);
        TooLarge: mesh_session_offer_addresses(session, [address(1); 9].as_ptr(), 9);
        OutOfRange: mesh_session_open_room(session, &address(1), "".into(), null_mut());
        BadHandle: mesh_world_client_leave(session.cast());
        NullPointer: mesh_session_add_participant(session, null());
        NullPointer: mesh_session_members(session, null_mut(), 1, &mut 0);
        Misaligned: mesh_session_members(session, crooked, 1, &mut 0);
        NullPointer: mesh_session_host(session, null_mut());
        NullPointer: mesh_session_spawn(session, &MeshSpawn::default(), null_mut());
        Misaligned: mesh_session_spawn(session, &spawn, crooked);
        BadEnum: mesh_session_spawn(session, spoilt(spawn, 4, 3).as_ptr(), null_mut());
        OutOfRange: mesh_session_spawn(session, &MeshSpawn { tuning: &too_urgent, ..spawn }, null_mut());
        NotFinite: mesh_session_move_entity(session, kart, &MeshMotion { position: [f64::NAN; 3], ..motion });
        TooLarge: mesh_session_move_entity(session, kart, &MeshMotion { state_len: 9, ..motion });
    }
}

#[test]
fn ids_go_stale_with_their_member() {
    let mut platform = Platform::<2>::joined();
    let ([session, leaver], motion) = (platform.sessions, MeshMotion::default());
    let spawn = MeshSpawn { motion: &motion, ..Default::default() };
    let member = got(|out| unsafe { mesh_session_id(leaver, out) });
    let kart = got(|out| unsafe { mesh_session_spawn(leaver, &spawn, out) });
    platform.run(500, |_, _| {});
    assert_eq!(got(|out| unsafe { mesh_session_entity(session, kart, out) }).owner, member);
    ok(unsafe { mesh_session_leave(leaver) });
    platform.run(1000, |_, _| {});
    // Another entity may take the same row.
    let own = got(|out| unsafe { mesh_session_spawn(session, &spawn, out) });

    refused! { platform.memory[0];
        UnknownPeer: mesh_session_send(session, raw(MeshTo::Member as u32), member, RELIABLE, 0, "".into());
        UnknownPeer: mesh_session_member(session, member, &mut Default::default());
        UnknownPeer: mesh_session_peer_stats(session, member, &mut Default::default());
        UnknownPeer: mesh_session_kick(session, member);
        UnknownPeer: mesh_session_hand_over(session, member);
        UnknownPeer: mesh_session_accept(session, member, "".into());
        UnknownPeer: mesh_session_add_to_group(session, 1, member, null_mut());
        UnknownPeer: mesh_session_give(session, own, member, null_mut());
        UnknownEntity: mesh_session_pose(session, kart, &mut Default::default());
        UnknownEntity: mesh_session_last_update(session, kart, &mut Default::default(), null_mut());
        UnknownEntity: mesh_session_move_entity(session, kart, &motion);
        UnknownEntity: mesh_session_claim(session, kart, null_mut());
        UnknownEntity: mesh_session_despawn(session, kart, null_mut());
    }
}

#[test]
fn a_session_that_was_copied_or_dropped_is_no_session() {
    let platform = Platform::<1>::joined();
    let ([session], [memory], copy) = (platform.sessions, &platform.memory, Memory::for_session());
    unsafe { copy.start.copy_from(memory.start, memory.len) };
    refused! { copy; BadHandle: mesh_session_leave(copy.start.cast()); }

    ok(unsafe { mesh_session_drop(session) });
    assert!(memory.bytes().iter().all(|&byte| byte == 0));
    refused! { memory;
        BadHandle: mesh_session_found(session);
        BadHandle: mesh_session_id(session, &mut 0);
        BadHandle: mesh_session_drop(session);
    }
}

#[test]
fn a_world_client_refuses_as_a_session_does() {
    let memory = Memory::new(got(|out| unsafe { mesh_world_client_memory(null(), out) }));
    let good = MeshClientSettings { security: MeshSecurity::Open, ..Default::default() };
    let (start, len, mut client) = (memory.start.cast(), memory.len, null_mut());
    refused! { memory;
        MemoryTooSmall: mesh_world_client_new_in(start, len - 1, &good, &seed(1), 0, &mut client);
        Misaligned: mesh_world_client_new_in(start.byte_add(1), len, &good, &seed(1), 0, &mut client);
        BadKey: mesh_world_client_new_in(start, len, &Default::default(), &seed(1), 0, &mut client);
        BadKey: mesh_client_id_key(1, "short".into(), start.cast());
    }

    let direct = MeshClientSettings { uplink: 32_000, ..good };
    let status = unsafe { mesh_world_client_new_in(start, len, &direct, &seed(1), 0, &mut client) };
    assert_eq!(status, if cfg!(feature = "mixed-phase") { Ok } else { Unsupported });

    ok(unsafe { mesh_world_client_new_in(start, len, &good, &seed(1), 0, &mut client) });
    let none = MeshBytes::default();
    refused! { memory;
        BadHandle: mesh_session_found(client.cast());
        NullPointer: mesh_world_client_join(client, null(), "".into());
        BadEnum: mesh_world_client_send(client, raw(4), 0, "".into());
        NullPointer: mesh_world_client_send_to_group(client, 1, RELIABLE, 0, none, null_mut(), 1, &mut 0);
        UnknownGroup: mesh_world_client_group(client, 1, null_mut(), 0, &mut 0);
        UnknownEntity: mesh_world_client_pose(client, 1, &mut Default::default());
        UnknownPeer: mesh_world_client_peer_stats(client, 1, &mut Default::default());
    }
}

#[test]
fn a_bad_limit_is_named_even_if_it_would_wrap_into_range() {
    let fault = |limits: MeshLimits| unsafe {
        let mut bad = MeshBadLimit::default();
        assert_eq!(mesh_limits_check(&limits, &mut bad), BadLimit);
        (CStr::from_ptr(mesh_limit_name(raw(bad.limit as u32))).to_str().unwrap(), bad.min, bad.max)
    };
    assert_eq!(fault(MeshLimits { members: 256 + 4, ..tiny() }), ("members", 2, 64));
    assert_eq!(fault(MeshLimits { groups: 256, ..tiny() }), ("groups", 0, 255));
    let (name, min, max) = fault(MeshLimits { log_bytes: 65_536 + 1000, ..tiny() });
    assert_eq!((name, min, max), fault(MeshLimits { log_bytes: 1, ..tiny() }));
    ok(unsafe { mesh_limits_check(&tiny(), null_mut()) });
}

#[test]
fn addresses_are_parsed_or_refused() {
    let parse = |text: &str| unsafe {
        let mut address = MeshAddress::default();
        (mesh_address_parse(text.into(), &mut address) == Ok).then_some(address)
    };
    let v4 = parse("192.0.2.1:7777").unwrap();
    assert_eq!(
        (v4.kind, v4.port, &v4.bytes[..v4.len.into()]),
        (MeshAddressKind::Ipv4, 7777, &[192, 0, 2, 1][..])
    );
    assert_eq!(parse("[::ffff:192.0.2.1]:7777"), Some(v4));
    assert_eq!(parse("[fe80::1%3]:1").map(|it| (it.len, it.scope)), Some((16, 3)));
    assert!(["", "192.0.2.1", "localhost:7777"].into_iter().all(|text| parse(text).is_none()));
    assert_eq!(unsafe { mesh_address_opaque([0; 17][..].into(), &mut Default::default()) }, BadAddress);
}

#[test]
fn each_status_has_its_own_message_and_so_has_any_other_number() {
    let message = |number| unsafe { CStr::from_ptr(mesh_status_message(raw(number))) };
    let known: Vec<_> = (0..).map(message).take_while(|&text| text != message(u32::MAX)).collect();
    assert!(known.len() > Encoding as usize);
    assert_eq!(known.iter().collect::<std::collections::BTreeSet<_>>().len(), known.len());
}
