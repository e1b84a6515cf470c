//! CPU for each message, and mesh's ratio to the best of its class.

use super::label;
use super::markdown::{Table, whole};
use crate::Result;
use crate::harness::Harness;
use crate::job::{Contestant, Job};

const PER_TICK: [u32; 2] = [1, 16];
/// Contestants are timed in turn, this many times round, so that a busy spell does not fall on one.
const ROUNDS: u32 = 3;

struct Class {
    name: &'static str,
    /// mesh comes first.
    contestants: [Contestant; 3],
}

const CLASSES: [Class; 2] = [
    Class { name: "sealed", contestants: ["mesh", "quinn", "netcode"] },
    Class { name: "unsealed", contestants: ["mesh-trusted", "enet", "renet"] },
];

#[derive(Clone, Copy, Default)]
struct Cost {
    instructions: f64,
    nanoseconds: f64,
    allocations: f64,
}

fn measure(harness: &Harness, class: &Class, per_tick: u32) -> Result<[Cost; 3]> {
    let jobs = class.contestants.map(|contestant| Job::Cost { contestant, per_tick });
    let mut costs = [Cost::default(); 3];
    for (cost, job) in costs.iter_mut().zip(jobs) {
        let counted = harness.count(job)?;
        let (instructions, allocations) = (counted["instructions"], counted["allocations"]);
        *cost = Cost { instructions, allocations, nanoseconds: f64::INFINITY };
    }
    for _ in 0..ROUNDS {
        for (cost, job) in costs.iter_mut().zip(jobs) {
            cost.nanoseconds = cost.nanoseconds.min(harness.time(job)?);
        }
    }
    Ok(costs)
}

/// mesh over the best peer, in instructions and in time.
fn ratios([mesh, one, other]: [Cost; 3]) -> [f64; 2] {
    [
        mesh.instructions / one.instructions.min(other.instructions),
        mesh.nanoseconds / one.nanoseconds.min(other.nanoseconds),
    ]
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
        let loads = [measure(harness, class, PER_TICK[0])?, measure(harness, class, PER_TICK[1])?];
        for (at, contestant) in class.contestants.into_iter().enumerate() {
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
