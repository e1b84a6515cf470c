//! One session of four that lives for days. Every hour it plays, suffers and comes to rest, and must
//! then hold exactly what it held when it was new.

use std::time::Duration;

use fastrand::Rng;
use mesh_proto::testing::Holdings;
use mesh_proto::{Key, Security};
use mesh_sim::{Node, RarePaths, Scenario, Sim, Start, Traffic, Weather, Workload};

use crate::{ms, secs};

const HOUR: Duration = secs(3600);
const TICK: Duration = ms(50);

/// What a soak came through.
#[derive(Debug)]
pub struct Soaked {
    /// How many members crashed, left or were kicked.
    pub replaced: u32,
    /// The rare paths that ran.
    pub rare_paths: RarePaths,
    /// All that was sent.
    pub traffic: Traffic,
}

/// Inflicts one fault, and says whether it ends a membership. The first node is never replaced, so that
/// one process lives through everything.
fn strike(sim: &mut Sim<Workload>, nodes: &[Node], random: &mut Rng) -> bool {
    let (anyone, victim) = (nodes[random.usize(..nodes.len())], nodes[random.usize(1..nodes.len())]);
    let host = sim.agreed_host().filter(|&host| sim.is_awake(host) && host != victim);
    let (id, fault) = (sim.id(victim), random.u8(..9));
    match (fault, host) {
        (0, _) => sim.reboot(victim),
        (1, _) if sim.is_awake(victim) => sim.session_mut(victim).leave(),
        (2, Some(host)) => return sim.session_mut(host).kick(id).is_ok(),
        (3, Some(host)) => _ = sim.session_mut(host).hand_over(id),
        (4, _) => sim.partition(&[anyone, victim]),
        (5, _) if anyone != victim => sim.cut_one_way(anyone, victim),
        (6, _) => sim.stall(anyone, ms(random.u64(100..4000))),
        (7, _) => sim.harass(50),
        _ => sim
            .set_weather(Weather::delay(ms(25)).jitter(ms(30)).loss(0.2).duplication(0.05).reordering(0.05)),
    }
    fault == 0 || (fault == 1 && sim.is_awake(victim))
}

/// Ends every fault, and brings back whoever is out.
fn recover(sim: &mut Sim<Workload>, nodes: &[Node]) {
    sim.heal();
    sim.set_weather(Weather::delay(ms(25)));
    sim.run_for(secs(20));
    for &node in nodes {
        if sim.session(node).is_idle() {
            let contact = sim.address(nodes[0]);
            sim.session_mut(node).join(contact, b"").unwrap();
        }
    }
    sim.converge(Start::Join);
    assert_eq!(sim.session(nodes[0]).members().count(), nodes.len(), "at {:?}", sim.now());
}

/// Removes every entity, and idles until the hour is over.
fn idle(sim: &mut Sim<Workload>, until: Duration) {
    sim.game_mut().set_playing(false);
    sim.run_for(secs(10));
    sim.set_tick(secs(10));
    sim.run_for(until - sim.now());
    sim.set_tick(TICK);
    sim.run_for(secs(10));
}

/// Runs for this many hours of virtual time.
///
/// # Panics
/// If a guarantee is broken, or anything has leaked.
pub fn soak(seed: u64, hours: u32) -> Soaked {
    let (mut sim, mut random) = (Sim::new(seed, Workload::new(seed)), Rng::with_seed(seed));
    let mut settings = Scenario::default().settings();
    (settings.security, settings.limits.members) = (Security::Key(Key::from_bytes([7; 32])), 4);
    (settings.timing.drop_after, settings.timing.search_for) = (secs(4), secs(600));
    sim.set_weather(Weather::delay(ms(25)));
    sim.set_tick(TICK);
    let (nodes, mut replaced) = (sim.start_session(4, &settings), 0);
    for hour in 1..=hours {
        sim.game_mut().set_playing(true);
        for _ in 0..4 {
            replaced += u32::from(strike(&mut sim, &nodes, &mut random));
            sim.run_for(ms(random.u64(200..7000)));
        }
        recover(&mut sim, &nodes);
        idle(&mut sim, HOUR * hour);
        assert_eq!(sim.violations(), [], "in hour {hour}");
        for &node in &nodes {
            let fresh = Holdings { links: nodes.len() - 1, ..Holdings::default() };
            assert_eq!(sim.session(node).holdings(), fresh, "{node} in hour {hour}");
        }
    }
    Soaked { replaced, rare_paths: sim.rare_paths(), traffic: sim.traffic() }
}
