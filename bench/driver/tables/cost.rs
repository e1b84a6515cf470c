//! CPU for each message, and mesh's ratio to the best of its class.

use super::label;
use super::markdown::{Table, whole};
use crate::Result;
use crate::harness::Harness;
use crate::job::{Contestant, Job};

pub const PER_TICK: [u32; 2] = [1, 16];
/// Contestants are timed in turn, this many times round, so that a busy spell does not fall on one.
const ROUNDS: u32 = 3;

struct Class {
    name: &'static str,
    /// mesh comes first.
    contestants: &'static [Contestant],
}

const CLASSES: [Class; 2] = [
    Class { name: "sealed", contestants: &["mesh", "quinn", "netcode"] },
    Class { name: "unsealed", contestants: &["mesh-trusted", "c-enet", "enet", "renet"] },
];

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub instructions: f64,
    pub nanoseconds: f64,
    allocations: f64,
}

pub fn measure(harness: &Harness, contestants: &[Contestant], per_tick: u32) -> Result<Vec<Cost>> {
    let jobs = contestants.iter().map(|&contestant| Job::Cost { contestant, per_tick });
    let mut costs = vec![Cost::default(); contestants.len()];
    for (cost, job) in costs.iter_mut().zip(jobs.clone()) {
        let counted = harness.count(job)?;
        let (instructions, allocations) = (counted["instructions"], counted["allocations"]);
        *cost = Cost { instructions, allocations, nanoseconds: f64::INFINITY };
    }
    for _ in 0..ROUNDS {
        for (cost, job) in costs.iter_mut().zip(jobs.clone()) {
            cost.nanoseconds = cost.nanoseconds.min(harness.time(job)?);
        }
    }
    Ok(costs)
}

/// mesh over the best peer, in instructions and in time.
fn ratios(costs: Vec<Cost>) -> [f64; 2] {
    let ratio = |figure: fn(&Cost) -> f64| {
        figure(&costs[0]) / costs[1..].iter().map(figure).fold(f64::INFINITY, f64::min)
    };
    [ratio(|it| it.instructions), ratio(|it| it.nanoseconds)]
}

pub fn table(harness: &Harness) -> Result<Table> {
    let mut table = Table::new(&[
        "",
        "1 a tick: instructions",
        "ns",
        "allocations",
        "16 a tick: instructions",
        "ns",
        "allocations",
    ]);
    for class in &CLASSES {
        let load = |per_tick| measure(harness, class.contestants, per_tick);
        let loads = [load(PER_TICK[0])?, load(PER_TICK[1])?];
        for (at, contestant) in class.contestants.iter().enumerate() {
            let cells = |cost: Cost| {
                [whole(cost.instructions), whole(cost.nanoseconds), format!("{:.1}", cost.allocations)]
            };
            table.row(label(contestant), loads.iter().flat_map(|costs| cells(costs[at])));
        }
        let ratios = loads.map(ratios);
        let cells =
            |[count, time]: [f64; 2]| [format!("**{count:.2}**"), format!("**{time:.2}**"), String::new()];
        table.row(&format!("**mesh ÷ best {} peer**", class.name), ratios.into_iter().flat_map(cells));
    }
    Ok(table)
}
