//! Play under faults. `MESH_SEEDS=0..1000` widens the seeded test.

use std::ops::Range;
use std::time::Duration;

use mesh_shooter::net;
use mesh_shooter::waves::Mode;
use mesh_sim::{Node, RarePaths, Sim, Start, Weather};

use crate::bots::Bots;
use crate::invariants::total;

const FRAME: Duration = Duration::from_micros(33_333);

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("MESH_SEEDS") else { return 0..24 };
    let (first, end) = text.split_once("..").expect("MESH_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn host(sim: &Sim<Bots>) -> Option<Node> {
    sim.members().find(|&it| sim.session(it).is_host())
}

/// Has every idle node try to join.
fn admit(sim: &mut Sim<Bots>) {
    let idle: Vec<_> = sim.running().filter(|it| it.1.is_idle()).map(|it| it.0).collect();
    let contact = sim.address(host(sim).or(sim.members().next()).expect("somebody plays"));
    idle.into_iter().for_each(|node| sim.session_mut(node).join(contact, b"").unwrap());
}

/// Whether, within `limit`, every member sees more loot dropped and has an avatar, and more loot is picked up.
fn play_goes_on(sim: &mut Sim<Bots>, limit: Duration) -> bool {
    let dropped = sim.members().map(|it| total(sim.session(it), "dropped")).max().unwrap();
    let taken = sim.game().record().takers.len();
    let plays = |sim: &Sim<Bots>, node| {
        let session = sim.session(node);
        total(session, "dropped") > dropped && net::look(session, FRAME).unwrap().me().is_some()
    };
    let end = sim.now() + limit;
    while sim.now() < end {
        sim.run_for(Duration::from_millis(250));
        if sim.game().record().takers.len() > taken && sim.members().all(|node| plays(sim, node)) {
            return true;
        }
    }
    false
}

fn strike(sim: &mut Sim<Bots>, random: &mut fastrand::Rng) {
    let members: Vec<_> = sim.members().collect();
    let anyone = members[random.usize(..members.len())];
    let victim = host(sim).filter(|_| random.bool()).unwrap_or(anyone);
    match random.u8(..8) {
        0 | 1 if members.len() > 2 => sim.crash(host(sim).unwrap_or(anyone)),
        2 if members.len() > 2 => sim.reboot(victim),
        3 if sim.running().count() < 7 => _ = sim.add(&net::settings()),
        4 => sim.partition(&[victim]),
        5 => sim.cut(victim, members[0]),
        6 => sim.stall(victim, Duration::from_millis(random.u64(100..2000))),
        _ => sim.heal(),
    }
}

fn run(seed: u64) -> Result<Sim<Bots>, String> {
    let (mut sim, mut random) = (Bots::sim(seed, Mode::NORMAL, FRAME), fastrand::Rng::with_seed(seed));
    let calm = Weather::delay(Duration::from_millis(random.u64(5..=50)));
    sim.set_weather(calm);
    sim.start_session(random.usize(2..=5), &net::settings());
    sim.set_weather(calm.jitter(calm.delay / 2).loss(random.f64() * 0.1));
    for _ in 0..10 {
        sim.run_for(Duration::from_millis(random.u64(200..5000)));
        strike(&mut sim, &mut random);
        admit(&mut sim);
    }
    sim.heal();
    sim.set_weather(calm);
    sim.run_for(Duration::from_secs(2));
    let went_on = play_goes_on(&mut sim, Duration::from_secs(40));
    sim.converge(Start::Join);
    match sim.violations().first() {
        Some(violation) => Err(format!("seed {seed}: {violation}")),
        None if !went_on => Err(format!("seed {seed}: play has stopped")),
        None => Ok(sim),
    }
}

#[test]
fn the_invariants_hold_and_play_goes_on_under_seeded_faults() {
    let (mut rare, mut failures, mut seen) = (RarePaths::default(), Vec::new(), [0; 4]);
    for outcome in seeds().map(run) {
        let Ok(sim) = outcome.map_err(|failure| failures.push(failure)) else { continue };
        let record = sim.game().record();
        let counts = [record.takers.len() as u64, record.purchases, record.refusals, record.frames_aboard];
        seen = std::array::from_fn(|at| seen[at] + counts[at]);
        rare += sim.rare_paths();
    }
    println!("pickups, purchases, refusals and frames aboard: {seen:?}; {rare:?}");
    assert!(failures.is_empty(), "{} seeds fail:\n{}", failures.len(), failures.join("\n"));
    assert!(!seen.contains(&0) && rare.takeovers > 0 && rare.merges > 0, "the seeds have missed something");
}

#[test]
fn a_late_joiner_fights_on_through_three_killed_hosts_and_no_enemy_heals() {
    let mut sim = Bots::sim(1, Mode::NORMAL, FRAME);
    sim.set_weather(Weather::delay(Duration::from_millis(40)).loss(0.02));
    sim.start_session(5, &net::settings());
    sim.run_for(Duration::from_secs(10));
    let late = sim.add(&net::settings());
    admit(&mut sim);
    let look = |sim: &Sim<Bots>| net::look(sim.session(late), FRAME).unwrap();
    for _ in 0..3 {
        assert!(play_goes_on(&mut sim, Duration::from_secs(12)));
        let is_buried = |sim: &Sim<Bots>| sim.session(late).members().count() == sim.running().count();
        sim.run_until(Duration::from_secs(12), is_buried).expect("a killed host loses its seat");
        let wounded = |sim: &Sim<Bots>| {
            look(sim).enemies.into_iter().filter(|it| it.health < it.breed.health()).collect::<Vec<_>>()
        };
        sim.run_until(Duration::from_secs(20), |sim| wounded(sim).len() >= 2).expect("there is a fight");
        let (before, killed) = (wounded(&sim), host(&sim).unwrap());
        sim.crash(killed);
        let elected = |sim: &Sim<Bots>| sim.agreed_host().is_some_and(|it| it != killed);
        sim.run_until(Duration::from_secs(2), elected).expect("there is a new host");
        sim.run_for(Duration::from_millis(200));
        for enemy in look(&sim).enemies {
            assert!(before.iter().all(|it| it.id != enemy.id || enemy.health <= it.health), "{enemy:?}");
        }
    }
    assert!(play_goes_on(&mut sim, Duration::from_secs(12)));
    assert!(look(&sim).wave.number() > 1 && sim.game().record().takers.values().any(|it| it == &[late]));
    sim.converge(Start::Join);
    assert_eq!(sim.violations(), []);
}
