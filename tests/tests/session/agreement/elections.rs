//! Who may win an election, and how soon.

use mesh_proto::testing::{Inside, Part};
use mesh_proto::{DeviceId, Event, Limits, OnSplit, Outcome, Security, Settings};
use mesh_sim::{Node, Sim, Weather};
use mesh_tests::{Story, ms, network, secs, session, session_with, settings};

fn inside(sim: &Sim, node: Node) -> Inside {
    sim.session(node).inside().unwrap()
}

fn holds_unapplied(sim: &Sim, node: Node) -> bool {
    inside(sim, node).logged > inside(sim, node).applied
}

fn split(sim: &mut Sim, side: &[Node]) {
    sim.heal();
    sim.partition(side);
}

#[test]
fn a_promise_does_not_outlive_the_member_that_made_it() {
    let mut sim = network(1);
    sim.set_weather(Weather::delay(ms(1)));
    let nodes @ [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|device| {
        let mut settings = Settings::new("t", Security::Open);
        (settings.rules.on_split, settings.device) = (OnSplit::Wait, Some(DeviceId::new(&[device])));
        sim.add(&settings)
    });
    sim.form_session(&nodes);
    sim.run_for(ms(1007));

    // B claims, and only C hears it and promises.
    split(&mut sim, &[a, e]);
    sim.run_until(secs(3), |sim| inside(sim, b).part == Part::Claiming).unwrap();
    split(&mut sim, &[b, c]);
    let until = sim.now() + ms(3);
    while sim.now() < until {
        if sim.next_receiver() == Some(d) && sim.now() < until - ms(1) { sim.lose_next() } else { sim.step() }
    }
    assert_eq!([b, c].map(|node| inside(&sim, node).part), [Part::Claiming, Part::Promised]);

    // C reboots, and the old host A starts to seat it again, with D and E.
    split(&mut sim, &[b]);
    sim.reboot(c);
    let host = sim.address(a);
    sim.session_mut(c).join(host, b"").unwrap();
    sim.run_until(secs(5), |sim| holds_unapplied(sim, d)).unwrap();

    // D promises too. B must not win with D and the dead C while A confirms a write with E and the new C.
    split(&mut sim, &[b, d]);
    sim.run_until(ms(600), |sim| inside(sim, b).part == Part::Hosting);
    sim.run_until(ms(600), |sim| sim.session(c).inside().is_some());
    sim.session_mut(a).set("k", b"confirmed").unwrap();
    sim.run_for(ms(2500));
    sim.heal();
    sim.run_for(secs(60));

    assert_eq!(sim.outcomes(a), [Outcome::Confirmed]);
    for node in sim.members() {
        assert_eq!(sim.session(node).get("k"), Some(&b"confirmed"[..]), "{node}");
    }
    sim.finish();
}

#[test]
fn an_absent_member_whose_return_would_make_no_majority_does_not_delay_a_branch() {
    let (mut sim, [a, b, c, survivor, absent]) = session();
    sim.session_mut(absent).away(secs(600)).unwrap();
    sim.run_for(secs(1));

    [absent, a, b, c].into_iter().for_each(|node| sim.crash(node));

    let took = sim.run_until(secs(700), |sim| sim.session(survivor).is_host()).unwrap();
    assert!(took < settings().timing.drop_after + secs(2), "{took:?}");
    sim.finish();
}

fn two_that_hold_an_unapplied_removal_elect(on_split: OnSplit) {
    let mut settings = settings();
    settings.rules.on_split = on_split;
    let (mut sim, [host, b, c, removed]) = session_with(&settings);
    sim.crash(removed);
    sim.run_until(secs(12), |sim| holds_unapplied(sim, b) && holds_unapplied(sim, c)).unwrap();

    sim.crash(host);

    let took = sim.run_until(secs(60), |sim| sim.agreed_host().is_some());
    assert!(took.is_some_and(|took| took < secs(2)), "{took:?}");
    assert_eq!(sim.rare_paths().branches, 0);
    sim.finish();
}

#[test]
fn two_of_four_that_hold_an_unapplied_removal_are_two_of_three() {
    two_that_hold_an_unapplied_removal_elect(OnSplit::Branch);
}

#[test]
fn two_of_four_that_hold_an_unapplied_removal_are_two_of_three_under_wait() {
    two_that_hold_an_unapplied_removal_elect(OnSplit::Wait);
}

#[test]
fn handovers_that_fill_the_log_make_no_branch_under_wait() {
    let mut settings = settings();
    (settings.limits, settings.rules.on_split) = (Limits::SMALL, OnSplit::Wait);
    let (mut sim, nodes) = session_with::<3>(&settings);

    // Each host hands over as soon as another member holds its first entry, before it can confirm that.
    for turn in 0..60 {
        let (host, next) = (nodes[turn % 3], nodes[(turn + 1) % 3]);
        let id = sim.id(next);
        if sim.session_mut(host).hand_over(id).is_err() {
            break;
        }
        sim.run_until(secs(2), |sim| sim.session(next).is_host());
        sim.run_for(ms(30));
    }
    sim.run_for(secs(30));

    assert_eq!(nodes.map(|node| sim.count(node, &Event::Branched)), [0; 3]);
    assert!(sim.unite(&nodes, secs(1)).is_some());
    sim.session_mut(nodes[0]).set("k", b"v").unwrap();
    sim.run_for(secs(1));
    assert_eq!(sim.outcomes(nodes[0]), [Outcome::Confirmed]);
    sim.finish();
}
