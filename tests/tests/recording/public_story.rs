//! A public room of members with identities, whose first member both dials and answers.

use std::time::Duration;

use mesh_proto::record::Entry;
use mesh_proto::*;
use mesh_sim::Sim;

use crate::{entries, open};

fn secret(member: u8) -> [u8; 32] {
    std::array::from_fn(|at| (at as u8).wrapping_mul(37) ^ member)
}

fn tell(sim: &mut Sim) -> Result<(), Error> {
    let [first, second, third] = [1, 2, 3].map(|member| {
        let mut settings = Settings::new("story", Security::Open);
        (settings.limits, settings.identity) = (Limits::PUBLIC, Some(Identity::from_bytes(secret(member))));
        sim.add(&settings)
    });
    let server = sim.add_rendezvous(&RendezvousSettings::DEFAULT);
    let (server, pause) = (sim.address(server), |sim: &mut Sim| sim.run_for(Duration::from_millis(500)));
    let [first_id, third_id] = [first, third].map(|node| sim.id(node));
    let identity = |member| Identity::from_bytes(secret(member)).public();

    sim.session_mut(second).found()?;
    sim.session_mut(second).open_public_room(server, "blue fox", &["harbour"])?;
    pause(sim);
    sim.session_mut(first).list_rooms(server, &["harbour"], Page::FIRST)?;
    pause(sim);
    sim.session_mut(first).insist_on(Some(identity(2)))?;
    sim.session_mut(first).quick_match(server, &["harbour"], b"")?;
    pause(sim);
    let contact = sim.address(first);
    sim.session_mut(third).join(contact, b"")?;
    pause(sim);
    sim.session_mut(second).hand_over(first_id)?;
    pause(sim);

    let host = sim.session_mut(first);
    host.open_public_room(server, "blue fox", &["harbour", "night"])?;
    assert_eq!(host.open_public_room(server, "blue fox", &["tag"; 20]), Err(Error::TooLarge { max: 8 }));
    host.set_standing(identity(2), Some(Standing::Invited))?;
    host.set_invite_only(true)?;
    host.ban(third_id, b"cheating")?;
    pause(sim);
    assert_eq!(sim.session(third).kick_reason(), b"cheating");
    Ok(())
}

/// The first member's recording.
pub fn recording() -> Vec<u8> {
    let mut sim = Sim::new(1, ());
    sim.keep_recordings();
    tell(&mut sim).unwrap();
    sim.recordings().next().unwrap().1
}

#[test]
fn a_recording_holds_each_x25519_result_and_not_the_private_key() {
    let recording = recording();
    let holds = |part: &[u8]| recording.windows(part.len()).any(|it| it == part);
    // The ends of a key are changed before it is used.
    assert!(!holds(&secret(1)[8..24]) && holds(&Identity::from_bytes(secret(1)).public().to_bytes()));

    let mut replay = open(&recording).unwrap();
    replay.finish().unwrap();
    assert_eq!(replay.session().unwrap().standings().count(), 2);

    // Each result is an entry of class 6 and 32 bytes. The replay cannot do without any of them.
    let (mut rest, mut results) = (recording.iter().position(|&byte| byte == b'\n').unwrap() + 1, 0);
    while let Ok(((class, body), after)) = postcard::take_from_bytes::<(u8, &[u8])>(&recording[rest..]) {
        rest = recording.len() - after.len();
        if (class, body.len()) == (6, 32) {
            let mut altered = recording.clone();
            altered[rest - 1] ^= 1;
            assert_eq!(entries(&altered, |entry| matches!(entry, Entry::Difference(_))).len(), 1);
            results += 1;
        }
    }
    assert_eq!(results, 2);
}
