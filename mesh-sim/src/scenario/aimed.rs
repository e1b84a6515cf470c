//! Faults that are aimed at states of the protocol, which last too briefly for random times to meet them.
//!
//! A *chase* provokes an election or a change of roster, and then follows it: it waits for each state that comes
//! next, and strikes the node that is in it. Every state gets the same choice of faults.

use std::time::Duration;

use super::draw::Draw;
use super::model::Action::{self, *};
use super::model::Who::{Awaited, Host};
use super::model::{Step, Who};

/// The states in the order in which they follow one another after a host is lost.
const STATES: [Who; 4] = [Who::Claimant, Who::Promiser, Who::RosterHolder, Who::Fetcher];
/// How long a state is waited for, unless it needs a member to be dropped.
const PATIENCE: Duration = Duration::from_millis(1500);

/// Parts a node from the rest, with up to two others, in place of any earlier partition.
fn part(draw: &mut Draw, who: Who) -> Vec<Action> {
    let companions = draw.pick(&[0, 1, 1, 2]);
    [Heal, Isolate(who)].into_iter().chain((0..companions).map(|_| Cross(draw.node()))).collect()
}

/// What is done to the node that has just reached a state, or to its host.
fn strike(draw: &mut Draw) -> Vec<Action> {
    match draw.random.u8(..16) {
        0..=3 => vec![Cross(Awaited)],
        4..=7 => [part(draw, Awaited), vec![LoseSent(Awaited)]].concat(),
        8..=10 => vec![Cross(Awaited), Reboot(Awaited)],
        11 => vec![Reboot(Awaited)],
        12 => vec![Stall(Awaited, draw.wait())],
        13 => vec![draw.pick(&[Crash(Awaited), Leave(Awaited), Kick(Awaited), HandOver(Awaited)])],
        _ => vec![draw.pick(&[Crash(Host), Crash(Host), Reboot(Host), Isolate(Host)])],
    }
}

/// What sets a chase off, the states that follow from it, and how long the first of them may take.
fn provoke(draw: &mut Draw) -> (Vec<Action>, &'static [Who], Duration) {
    let node = draw.node();
    match draw.random.u8(..12) {
        0..=5 => (part(draw, Host), &STATES, PATIENCE),
        6 => (vec![draw.pick(&[Crash(Host), Reboot(Host), Leave(Host), HandOver(node)])], &STATES, PATIENCE),
        7 => (vec![draw.pick(&[Crash(node), Isolate(node)])], &STATES[2..], draw.drop_after + PATIENCE),
        8 | 9 => (
            vec![draw.pick(&[Leave(node), Kick(node)])],
            &[Who::RosterHolder, Who::Claimant, Who::Promiser],
            PATIENCE,
        ),
        _ => (
            vec![draw.pick(&[Join, Reboot(node)])],
            &[Who::Joiner, Who::RosterHolder, Who::Fetcher, Who::Claimant],
            PATIENCE,
        ),
    }
}

pub(super) fn chase(draw: &mut Draw) -> Vec<Step> {
    let (mut actions, states, mut patience) = provoke(draw);
    for &state in states {
        if !draw.one_in(6) {
            actions.push(Await(state, std::mem::replace(&mut patience, PATIENCE)));
            actions.extend(strike(draw));
        }
    }
    let mut steps: Vec<_> = actions.into_iter().map(|action| Step::new(Duration::ZERO, action)).collect();
    steps[0].after = draw.millis(500..1500);
    steps.push(Step::new(draw.wait(), Heal));
    steps
}
