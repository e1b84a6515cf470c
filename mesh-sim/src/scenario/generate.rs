//! One seed picks the settings and the faults.

use std::time::Duration;

use fastrand::Rng;
use mesh_proto::{OnSplit, Pacing};

use super::model::{Action, Scenario, SecurityMode, Side, Step, Who};
use crate::Weather;
use crate::random::rng_for;
use crate::start::Start;

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn weather(random: &mut Rng) -> Weather {
    Weather::delay(Duration::from_millis(pick(random, &[1, 5, 25, 25, 25, 50])))
        .jitter(Duration::from_millis(pick(random, &[0, 0, 2, 10, 40])))
        .loss(pick(random, &[0.0, 0.0, 0.02, 0.05, 0.2, 0.4]))
        .burst(pick(random, &[1.0, 1.0, 3.0, 8.0]))
        .duplication(pick(random, &[0.0, 0.0, 0.05, 0.3]))
        .reordering(pick(random, &[0.0, 0.0, 0.02, 0.2]))
}

fn who(random: &mut Rng) -> Who {
    match random.u8(..10) {
        0..=2 => Who::Host,
        3 => Who::TokenHolder,
        _ => Who::Node(random.u8(..16)),
    }
}

/// Most waits are near a round trip or a suspicion, where races are; some pass `drop_after`.
fn wait(random: &mut Rng, drop_after: Duration) -> Duration {
    match random.u8(..10) {
        0..=3 => Duration::from_millis(random.u64(..200)),
        4..=8 => Duration::from_millis(random.u64(200..1200)),
        _ => drop_after + Duration::from_millis(random.u64(..1500)),
    }
}

const KINDS: u8 = 18;

fn action(random: &mut Rng, kind: u8, drop_after: Duration) -> Action {
    let (first, second, duration) = (who(random), who(random), wait(random, drop_after));
    match kind {
        0 => Action::Weather(weather(random)),
        1 => Action::Cut(first, second),
        2 => Action::CutOneWay(first, second),
        3 => Action::Isolate(first),
        4 => Action::Partition(Side(random.u16(..))),
        5 => Action::Heal,
        6 => Action::Crash(first),
        7 => Action::Reboot(first),
        8 => Action::Stall(first, duration),
        9 => Action::StallReader(first, duration),
        10 => Action::Away(first, duration),
        11 => Action::ChangeAddress(first),
        12 => Action::Join,
        13 => Action::Leave(first),
        14 => Action::Kick(first),
        15 => Action::HandOver(first),
        16 => Action::Harass,
        _ => Action::Act(first, random.u32(..256)),
    }
}

impl Scenario {
    /// The scenario that a seed stands for: 2 to 16 nodes, any settings, and a mix of faults.
    ///
    /// Which scenario a seed gives may change between releases. Save the scenario to keep it.
    pub fn from_seed(seed: u64) -> Scenario {
        let random = &mut rng_for(seed, 0);
        let drop_after = Duration::from_secs(pick(random, &[2, 2, 2, 3, 3, 10]));
        // Each run leaves out some kinds of fault, so that the others get to do their worst.
        let mut kinds: Vec<u8> = (0..KINDS).filter(|_| random.bool()).collect();
        kinds.extend([random.u8(..KINDS), 5]);
        let step = |random: &mut Rng| {
            let kind = pick(random, &kinds);
            Step { after: wait(random, drop_after), action: action(random, kind, drop_after) }
        };
        Scenario {
            seed,
            nodes: if random.u8(..12) == 0 {
                random.u8(9..=16)
            } else {
                pick(random, &[2, 3, 3, 3, 4, 4, 5, 5, 6, 7, 8])
            },
            start: pick(random, &[Start::Join, Start::Join, Start::Participate, Start::Gather]),
            security: pick(
                random,
                &[
                    SecurityMode::Key,
                    SecurityMode::Open,
                    SecurityMode::TrustTransport,
                    SecurityMode::TrustTransport,
                ],
            ),
            pacing: pick(random, &[Pacing::Free, Pacing::Free, Pacing::Token]),
            on_split: if random.u8(..6) == 0 { OnSplit::Wait } else { OnSplit::Branch },
            join_over_relay: random.u8(..4) == 0,
            device_ids: random.bool(),
            datagram_bytes: pick(random, &[250, 512, 1200]),
            drop_after,
            weather: weather(random),
            steps: (0..random.usize(1..16)).map(|_| step(random)).collect(),
        }
    }
}
