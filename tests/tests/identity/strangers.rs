//! What a peer with a link and no seat can say. Each lie works under a shared key, and not with identities.

use mesh_proto::{Input, Instant, Machine, Screening, Security, Session, Settings};
use mesh_sim::{Node, Sim};
use mesh_tests::{Story, identified, ms, network, secs};

/// Whether the lie that `frame` makes has `worked` on a closed session of two, from a peer that is waiting to be screened.
fn works(
    has_identities: bool,
    frame: fn(&Session<'_>) -> (u8, Vec<u8>),
    worked: fn(&Sim, Node) -> bool,
) -> bool {
    let settings = |number| {
        let mut settings: Settings = identified(number);
        (settings.security, settings.identity) =
            (Security::Open, settings.identity.filter(|_| has_identities));
        (settings.screening, settings.limits.joiners) = (Screening::OnRequest, 1);
        settings
    };
    let mut sim = network(1);
    let victim = sim.start_session(1, &settings(0))[0];
    let stranger = sim.joiner(&settings(1), victim);
    sim.run_for(secs(1));
    assert_eq!(sim.session(victim).linked().count(), 1);
    assert!(!worked(&sim, victim));

    let ((kind, body), to) = (frame(sim.session(victim)), sim.id(victim));
    let (_, datagram) =
        sim.session_mut(stranger).forge(to, &[&[kind, body.len() as u8], &body[..]].concat()).unwrap();
    let (now, from) = (Instant::ZERO + sim.now(), sim.address(stranger));
    sim.cut(victim, stranger);
    sim.session_mut(victim).handle(now, Input::Datagram { from, bytes: &datagram });
    assert_eq!(sim.session(victim).stats().malformed, 0);
    sim.run_until(ms(300), |sim| worked(sim, victim)).is_some()
}

fn only_works_under_a_key(frame: fn(&Session<'_>) -> (u8, Vec<u8>), worked: fn(&Sim, Node) -> bool) {
    assert_eq!([false, true].map(|has_identities| works(has_identities, frame, worked)), [true, false]);
}

fn branch(session: &Session<'_>) -> [u8; 4] {
    session.inside().unwrap().branch.to_le_bytes()
}

/// The BranchInfo of a settled branch of the same session.
fn branch_info(session: &Session<'_>, (peak, branch): (u8, [u8; 4]), removal: &[u8]) -> (u8, Vec<u8>) {
    (
        0x11,
        [&[1, 1, peak, 0][..], &branch, &session.session_id().unwrap().to_bytes(), &[0, 0], removal, &[2]]
            .concat(),
    )
}

#[test]
fn a_stranger_does_not_become_host_by_saying_that_it_was_seated_unawares() {
    only_works_under_a_key(
        |session| (0x10, [&[1][..], &branch(session), &[1, 100, 9, 1, 4, 0, 0, 0, 0, 32]].concat()),
        |sim, victim| !sim.session(victim).is_host(),
    );
}

#[test]
fn a_stranger_does_not_draw_members_into_a_better_branch_of_its_own() {
    only_works_under_a_key(
        |session| branch_info(session, (64, [1; 4]), &[0]),
        |sim, victim| sim.session(victim).inside().unwrap().merging,
    );
}

#[test]
fn a_stranger_does_not_end_a_seat_by_saying_that_it_was_kicked() {
    only_works_under_a_key(
        |session| branch_info(session, (0, branch(session)), &[1, 1, 1]),
        |sim, victim| sim.session(victim).is_idle(),
    );
}

#[test]
fn a_stranger_does_not_pass_screening_by_saying_that_it_is_returning() {
    for has_identities in [false, true] {
        let mut sim = network(1);
        let [mut hosts, mut liars] = [0, 1].map(identified);
        for settings in [&mut hosts, &mut liars] {
            settings.identity.take_if(|_| !has_identities);
        }
        let host = sim.start_session(1, &hosts)[0];
        sim.session_mut(host).set_closed(true).unwrap();
        let liar = sim.joiner(&liars, host);
        sim.run_until(secs(1), |sim| sim.session(host).linked().count() == 1).unwrap();

        let (session, most) = (sim.session(host).session_id().unwrap().to_bytes(), [0xff, 0xff, 3]);
        let request =
            [&[9, 1][..], &most.repeat(12), &[0, 1, 1], &session, &[0; 6], &[1, 0, 0], &most.repeat(13)]
                .concat();
        let (to, now, from) = (sim.id(host), Instant::ZERO + sim.now(), sim.address(liar));
        let (_, datagram) =
            sim.session_mut(liar).forge(to, &[&[0x1c, request.len() as u8], &request[..]].concat()).unwrap();
        let host = sim.session_mut(host);
        host.handle(now, Input::Datagram { from, bytes: &datagram });
        assert_eq!(
            (host.stats().malformed, host.inside().unwrap().has_applicants || host.members().count() > 1),
            (0, !has_identities)
        );
    }
}
