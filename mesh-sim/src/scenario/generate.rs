//! One seed picks the settings and the faults.

use std::time::Duration;

use mesh_proto::{OnSplit, Pacing, Screening, Settings};

use super::aimed::chase;
use super::draw::Draw;
use super::model::Who::{Awaited, Joiner};
use super::model::{Action, Scenario, SecurityMode, Side, Step, Who};
use crate::Weather;
use crate::random::rng_for;
use crate::start::Start;
use crate::workload::FALL_QUIET;

/// Delays in milliseconds.
const NEAR: &[u64] = &[1, 5, 25, 25, 25, 50];
const FAR: &[u64] = &[80, 120, 200, 260, 300];

/// This keeps all the waits of a scenario within what its text may hold.
const LONGEST_WAIT: Duration = Duration::from_secs(45);

const KINDS: u8 = 22;
const HEAL: u8 = 5;

/// One fault of a kind, at a random time. A few kinds are short series.
fn fault(draw: &mut Draw, kind: u8) -> Vec<Step> {
    let (first, second, duration) = (draw.who(), draw.who(), draw.wait());
    let action = match kind {
        0 => {
            let delays = if draw.one_in(8) { FAR } else { NEAR };
            Action::Weather(draw.weather(delays))
        }
        1 => Action::Cut(first, second),
        2 => Action::CutOneWay(first, second),
        3 => Action::Isolate(first),
        4 => Action::Partition(Side(draw.random.u64(..) >> (64 - draw.nodes.max(16)))),
        HEAL => Action::Heal,
        6 => Action::Crash(first),
        7 => Action::Reboot(first),
        8 => Action::Stall(first, duration),
        9 => Action::StallReader(first, duration),
        10 if draw.one_in(3) => return long_absence(draw),
        10 => Action::Away(first, duration),
        11 => Action::ChangeAddress(first),
        12 => Action::Join,
        13 => Action::Leave(first),
        14 => Action::Kick(first),
        15 => Action::HandOver(first),
        16 => Action::Harass,
        17 => draw.pick(&[Action::Close, Action::Close, Action::Open]),
        18 => return visits(draw),
        19 if draw.one_in(2) => return power_cut(draw),
        20 if draw.one_in(2) => return chase(draw),
        _ => Action::Act(first, draw.random.u32(..256)),
    };
    vec![Step::new(draw.wait(), action)]
}

/// An absence that outlasts every deadline, and which may end early, or in a crash, or both.
fn long_absence(draw: &mut Draw) -> Vec<Step> {
    let node = draw.node();
    let away = Action::Away(node, Duration::from_secs(draw.pick(&[30, 30, 100])));
    let mut steps = vec![Step::new(draw.wait(), away)];
    if !draw.one_in(3) {
        let after = if draw.one_in(2) { draw.wait() } else { draw.drop_after + draw.millis(0..4000) };
        steps.push(Step::new(after, Action::Back(node)));
    }
    if draw.one_in(2) {
        steps.push(Step::new(draw.millis(0..3000), Action::Crash(node)));
    }
    steps
}

/// Newcomers that stay briefly, one after another, perhaps while a member does not read or does not hear.
fn visits(draw: &mut Draw) -> Vec<Step> {
    let (member, count) = (draw.node(), draw.pick(&[1, 1, 2, 5]));
    let before = match draw.random.u8(..4) {
        0 => vec![Action::StallReader(member, Duration::from_secs(2) * count)],
        1 => vec![Action::Isolate(member), Action::Kick(member)],
        _ => Vec::new(),
    };
    let mut steps: Vec<_> = before.into_iter().map(|action| Step::new(draw.millis(0..400), action)).collect();
    steps.push(Step::new(draw.millis(0..400), Action::Join));
    steps.push(Step::new(Duration::ZERO, Action::Await(Joiner, Duration::ZERO)));
    for visit in 0..count {
        // A reboot makes the same node a new peer.
        if visit > 0 {
            steps.push(Step::new(draw.millis(100..400), Action::Reboot(Awaited)));
        }
        let farewell = draw.pick(&[Action::Leave(Awaited), Action::Leave(Awaited), Action::Kick(Awaited)]);
        steps.push(Step::new(draw.millis(300..1000), farewell));
    }
    steps
}

/// Up to half of the nodes, or a few more, lose power at once.
fn power_cut(draw: &mut Draw) -> Vec<Step> {
    let count = draw.random.u8(2..=draw.nodes / 2 + 2);
    let mut steps: Vec<_> =
        (0..count).map(|_| Step::new(Duration::ZERO, Action::Crash(draw.node()))).collect();
    steps[0].after = draw.wait();
    steps
}

/// Faults at random times. Each run leaves out some kinds, so that the others get to do their worst.
fn mixed_faults(draw: &mut Draw) -> Vec<Step> {
    let mut kinds: Vec<u8> = (0..KINDS).filter(|_| draw.random.u8(..5) < 2).collect();
    kinds.extend([draw.random.u8(..KINDS), HEAL]);
    let count = draw.random.usize(1..if draw.nodes > 16 { 6 } else { 14 });
    let next = |_| {
        let kind = draw.pick(&kinds);
        fault(draw, kind)
    };
    (0..count).flat_map(next).collect()
}

fn settings(draw: &mut Draw, seed: u64) -> Scenario {
    use SecurityMode::{Key, Open, TrustTransport};
    let delays = if draw.nodes <= 8 && draw.one_in(16) { FAR } else { NEAR };
    let screenings = [Screening::OnRequest, Screening::OnceVerified, Screening::Twice];
    Scenario {
        seed,
        nodes: draw.nodes,
        seats: draw.one_in(6).then(|| (draw.nodes + draw.pick(&[0, 0, 1, 2])).min(64)),
        keys: (draw.nodes <= 8 && draw.one_in(40)).then(|| draw.pick(&[300, 300, 300, 600, 600, 2048])),
        game: rng_for(seed, 7 << 32).u8(..6) == 0,
        screening: if draw.one_in(6) { draw.pick(&screenings) } else { Screening::Automatic },
        start: draw.pick(&[Start::Join, Start::Join, Start::Participate, Start::Gather]),
        security: draw.pick(&[Key, Open, TrustTransport, TrustTransport]),
        pacing: draw.pick(&[Pacing::Free, Pacing::Free, Pacing::Token]),
        identities: false,
        medium: None,
        on_split: if draw.one_in(6) { OnSplit::Wait } else { OnSplit::Branch },
        join_over_relay: draw.one_in(4),
        device_ids: draw.one_in(2),
        datagram_bytes: draw.pick(&[250, 512, 1200]),
        drop_after: draw.drop_after,
        branch_after: draw.one_in(5).then(|| draw.millis(200..1500)),
        weather: draw.weather(delays),
        ..Scenario::default()
    }
}

impl Scenario {
    /// The scenario that a seed stands for: 2 to 64 nodes, any settings, and a mix of faults. One seed in three
    /// aims its faults at elections and changes of roster.
    ///
    /// Which scenario a seed gives may change between releases. Save the scenario to keep it.
    pub fn from_seed(seed: u64) -> Scenario {
        Scenario::draw(seed, None)
    }

    /// For a `game`, there are no more nodes than it seats, and the long waits are those that pass its `drop_after`.
    pub(super) fn draw(seed: u64, game: Option<&Settings>) -> Scenario {
        let draw = &mut Draw { random: rng_for(seed, 0), nodes: 0, drop_after: Duration::ZERO };
        draw.drop_after = Duration::from_secs(draw.pick(&[2, 2, 2, 3, 3, 10]));
        let is_aimed = draw.one_in(3);
        // Cost grows with the square of the size, so large sessions are rare. Five is the least at which two
        // majorities can each have members that the other lacks, and still lose one.
        draw.nodes = match draw.random.u16(..600) {
            _ if is_aimed => draw.pick(&[3, 4, 5, 5, 5, 5]),
            0 => draw.pick(&[40, 48, 64]),
            1..4 => draw.random.u8(17..=32),
            4..44 => draw.random.u8(9..=16),
            _ => draw.pick(&[2, 3, 3, 3, 4, 4, 5, 5, 6, 7, 8]),
        };
        if let Some(game) = game {
            draw.nodes = draw.nodes.min(game.limits.members);
            draw.drop_after = game.timing.drop_after.min(LONGEST_WAIT);
        }
        let mut scenario = settings(draw, seed);
        if is_aimed {
            // Random losses would mostly spoil the aim.
            if !draw.one_in(4) {
                scenario.weather = Weather::delay(Duration::from_millis(draw.pick(&[1, 5, 25])));
            }
            scenario.device_ids |= draw.one_in(2);
            scenario.steps = (0..draw.random.u8(2..7)).flat_map(|_| chase(draw)).collect();
        } else {
            scenario.steps = mixed_faults(draw);
        }
        scenario.draw_networks();
        // The game's traffic finds paths and prompts retries, which hides faults that an idle session has.
        if draw.one_in(8) {
            scenario.steps.insert(0, Step::new(Duration::ZERO, Action::Act(Who::Node(0), FALL_QUIET)));
        }
        scenario
    }
}
