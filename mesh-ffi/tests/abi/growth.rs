//! An engine that was built against a newer header than its library.

use mesh_ffi::*;

use crate::support::*;

#[repr(C)]
struct NewerLimits {
    known: MeshLimits,
    added: u32,
}

fn newer(added: u32) -> NewerLimits {
    NewerLimits { known: MeshLimits { size: size_of::<NewerLimits>() as u32, ..tiny() }, added }
}

#[test]
fn added_fields_are_taken_if_zero_and_refused_otherwise() {
    let memory = |limits: NewerLimits| unsafe { mesh_session_memory((&raw const limits).cast(), &mut 0) };
    assert_eq!(memory(newer(0)), MeshStatus::Ok);
    assert_eq!(memory(newer(1)), MeshStatus::Unsupported);
}

#[test]
fn added_fields_are_cleared_and_the_size_is_kept() {
    let mut limits = newer(7);
    ok(unsafe { mesh_limits_small((&raw mut limits).cast()) });
    assert_eq!((limits.known.size, limits.known.members, limits.added), (newer(0).known.size, 8, 0));
}

#[test]
fn rules_from_the_first_header_end_before_branch_after() {
    let create = |size| {
        let rules = MeshRules { size, branch_after_ms: u32::MAX, ..MeshRules::default() };
        let (memory, limits, mut session) = (Memory::for_session(), tiny(), std::ptr::null_mut());
        let settings = MeshSettings { rules: &rules, ..settings(&limits) };
        unsafe { mesh_session_new_in(memory.start.cast(), memory.len, &settings, &seed(1), 0, &mut session) }
    };
    assert_eq!([create(16), create(20)], [MeshStatus::Ok, MeshStatus::OutOfRange]);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn structs_from_the_first_header_end_before_what_was_added() {
    let memory = |limits: MeshLimits| got(|out| unsafe { mesh_session_memory(&limits, out) });
    assert_eq!(memory(MeshLimits { size: 84, blobs: 9, ..tiny() }), memory(tiny()));

    let mut platform = Platform::<1>::joined();
    let motion = MeshMotion { size: 96, reserved: [1; 7], ..Default::default() };
    let spawn = MeshSpawn { size: 40, motion: &motion, locked: true, ..Default::default() };
    ok(unsafe { mesh_session_spawn(platform.sessions[0], &spawn, std::ptr::null_mut()) });
    let mut event = MeshEvent { size: 312, component: 7, ..Default::default() };
    platform.carry();
    ok(unsafe { mesh_session_poll_event(platform.sessions[0], [0; 96].as_mut_ptr(), 96, &mut event) });
    assert_eq!((event.kind, event.component), (MeshEventKind::EntitySpawned, 7));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn peer_stats_from_the_first_header_end_before_patience() {
    let platform = Platform::<2>::joined();
    let other = got(|out| unsafe { mesh_session_id(platform.sessions[1], out) });
    let [first, latest] = [96, 112].map(|size| {
        let mut stats = MeshPeerStats { size, patience: 7, path_bytes: 7, ..Default::default() };
        ok(unsafe { mesh_session_peer_stats(platform.sessions[0], other, &mut stats) });
        stats
    });
    assert!(first.bytes_sent > 0 && first.bytes_sent == latest.bytes_sent);
    assert_eq!((first.patience, first.path_bytes), (7, 7));
    assert_eq!((latest.patience, latest.path_bytes), (500_000, 250));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn settings_from_the_first_header_end_before_identity() {
    let (memory, limits, identity) = (Memory::new(1 << 20), tiny(), MeshBytes::from("not read"));
    let (start, len, security) = (memory.start.cast(), memory.len, MeshSecurity::Open);
    let session = MeshSettings { size: 104, identity, ..settings(&limits) };
    let client = MeshClientSettings { size: 80, identity, security, ..Default::default() };
    unsafe {
        ok(mesh_session_new_in(start, len, &session, &seed(1), 0, &mut std::ptr::null_mut()));
        ok(mesh_world_client_new_in(start, len, &client, &seed(2), 0, &mut std::ptr::null_mut()));
    }
}

/// A struct that grows must keep taking its size from here: see `Record::FIRST_SIZE`. The compiler checks these, so
/// linting with all features covers the structs that the tests are built without.
#[test]
#[cfg(target_pointer_width = "64")]
fn the_sizes_that_were_published_stay() {
    macro_rules! sizes {
        ($($name:ident $size:literal)*) => { $(const _: [(); $size] = [(); size_of::<$name>()];)* };
    }
    sizes! {
        MeshAddress 32 MeshBadLimit 16 MeshBytes 16 MeshCommand 56 MeshEntity 40 MeshEvent 552 MeshInput 56
        MeshKeyValue 32 MeshLimits 148 MeshMember 40 MeshMotion 104 MeshPeerStats 112 MeshPose 96 MeshRules 20
        MeshSeed 48 MeshSettings 120 MeshSpawn 48 MeshStats 88 MeshTiming 56 MeshTuning 40 MeshViewing 24
        MeshClientEvent 152 MeshClientSettings 96 MeshWorldEntity 40 MeshBlob 48 MeshStep 80 MeshTicket 16
        MeshMedium 32 MeshUplinkStats 24 MeshEntityPose 120 MeshServerSettings 112 MeshServerEvent 96
        MeshSight 56 MeshPublicRoom 176 MeshPublicIdentity 32 MeshListedIdentity 48
    }
    #[cfg(feature = "sim")]
    sizes! { MeshGame 72 MeshWeather 64 }
}
