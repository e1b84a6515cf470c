//! Scenarios for fuzzers. Each field has bytes of its own, so that a small change to the input is a
//! small change to the run.

use std::time::Duration;

use arbitrary::{Arbitrary, Result, Unstructured};
use mesh_proto::{OnSplit, Pacing, Screening};

use super::medium::SharedMedium;
use super::model::{Action, Scenario, SecurityMode, Side, Step, Who};
use super::networks::draw_access;
use crate::Weather;
use crate::random::rng_for;
use crate::start::Start;

const MAX_STEPS: usize = 24;

/// Up to 4 s, and finer near zero, where the races are.
fn wait(input: &mut Unstructured<'_>) -> Result<Duration> {
    Ok(Duration::from_millis(u64::from(input.arbitrary::<u8>()?).pow(2).div_ceil(16)))
}

fn share(input: &mut Unstructured<'_>) -> Result<f64> {
    input.choose(&[0.0, 0.0, 0.02, 0.05, 0.2, 0.4]).copied()
}

/// The delay outlasts the faults, so it stays within what the deadlines of convergence grow to.
fn weather(input: &mut Unstructured<'_>) -> Result<Weather> {
    Ok(Weather::delay(Duration::from_millis(*input.choose(&[1, 2, 5, 10, 25, 40, 50, 100, 200, 300])?))
        .jitter(Duration::from_millis(input.int_in_range(0..=40)?))
        .loss(share(input)?)
        .burst(input.int_in_range(1..=8_u8)?.into())
        .duplication(share(input)?)
        .reordering(share(input)?))
}

fn who(input: &mut Unstructured<'_>) -> Result<Who> {
    Ok(match input.int_in_range(0..=31)? {
        number @ ..16 => Who::Node(number),
        16..22 => Who::Host,
        22 => Who::TokenHolder,
        23 => Who::Claimant,
        24 => Who::Promiser,
        25 => Who::RosterHolder,
        26 => Who::Fetcher,
        27 => Who::Joiner,
        _ => Who::Awaited,
    })
}

fn action(input: &mut Unstructured<'_>) -> Result<Action> {
    Ok(match input.int_in_range(0..=24)? {
        0 => Action::Heal,
        1 => Action::Weather(weather(input)?),
        2 => Action::Cut(who(input)?, who(input)?),
        3 => Action::CutOneWay(who(input)?, who(input)?),
        4 => Action::Isolate(who(input)?),
        5 => Action::Partition(Side(input.arbitrary::<u16>()?.into())),
        6 => Action::Crash(who(input)?),
        7 => Action::Reboot(who(input)?),
        8 => Action::Stall(who(input)?, wait(input)?),
        9 => Action::StallReader(who(input)?, wait(input)?),
        10 => Action::Away(who(input)?, wait(input)?),
        11 => Action::ChangeAddress(who(input)?),
        12 => Action::Join,
        13 => Action::Leave(who(input)?),
        14 => Action::Kick(who(input)?),
        15 => Action::HandOver(who(input)?),
        16 => Action::Harass,
        17 => Action::Await(who(input)?, wait(input)?),
        18 => Action::Cross(who(input)?),
        19 => Action::LoseSent(who(input)?),
        20 => Action::Back(who(input)?),
        21 => Action::Close,
        22 => Action::Open,
        24 => {
            Action::Network(Some(who(input)?), draw_access(&mut rng_for(input.arbitrary::<u16>()?.into(), 0)))
        }
        _ => Action::Act(who(input)?, input.arbitrary::<u8>()?.into()),
    })
}

/// Any bytes give a scenario of 2 to 8 nodes and at most 24 steps, in which every guarantee is due.
impl<'a> Arbitrary<'a> for Scenario {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Scenario> {
        Scenario::unstructured(input, None)
    }
}

impl Scenario {
    /// For a game that has so many `actions` of its own, half of the steps are those.
    pub(super) fn unstructured(input: &mut Unstructured<'_>, actions: Option<u32>) -> Result<Scenario> {
        let mut scenario = Scenario {
            seed: input.arbitrary::<u16>()?.into(),
            nodes: input.int_in_range(2..=8)?,
            seats: *input.choose(&[None, Some(3), Some(4), Some(6)])?,
            keys: *input.choose(&[None, None, None, Some(400)])?,
            screening: *input.choose(&[
                Screening::Automatic,
                Screening::OnRequest,
                Screening::OnceVerified,
                Screening::Twice,
            ])?,
            start: *input.choose(&[Start::Join, Start::Participate, Start::Gather])?,
            security: *input.choose(&[
                SecurityMode::TrustTransport,
                SecurityMode::Key,
                SecurityMode::Open,
            ])?,
            pacing: *input.choose(&[Pacing::Free, Pacing::Token])?,
            identities: false,
            medium: *input.choose(&[None, None, Some(SharedMedium::Lan), Some(SharedMedium::Narrow)])?,
            on_split: *input.choose(&[OnSplit::Branch, OnSplit::Wait])?,
            join_over_relay: input.arbitrary()?,
            device_ids: input.arbitrary()?,
            game: input.arbitrary()?,
            datagram_bytes: *input.choose(&[1200, 512, 250])?,
            drop_after: Duration::from_secs(input.int_in_range(2..=3)?),
            branch_after: *input.choose(&[None, None, Some(Duration::from_secs(1))])?,
            weather: weather(input)?,
            ..Scenario::default()
        };
        scenario.medium.take_if(|_| actions.is_some());
        while !input.is_empty() && scenario.steps.len() < MAX_STEPS {
            let after = wait(input)?;
            let action = match actions {
                Some(count @ 1..) if input.arbitrary()? => {
                    Action::Act(who(input)?, input.int_in_range(0..=count - 1)?)
                }
                _ => match action(input)? {
                    Action::Act(..) if actions.is_some() => Action::Heal,
                    other => other,
                },
            };
            scenario.steps.push(Step { after, action });
        }
        Ok(scenario)
    }
}
