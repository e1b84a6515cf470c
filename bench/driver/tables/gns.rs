//! GameNetworkingSockets beside sealed mesh, in one table, since it takes a build of its own.

use super::markdown::{Table, whole};
use super::{cost, label, protocol};
use crate::Result;
use crate::harness::Harness;
use crate::job::{Contestant, Job};

const CONTESTANTS: [Contestant; 3] = ["mesh", "gns", "gns-paced"];

pub fn table(harness: &Harness) -> Result<Table> {
    let mut table = Table::new(&[&[""], &CONTESTANTS.map(label)[..]].concat());
    for per_tick in cost::PER_TICK {
        let costs = cost::measure(harness, &CONTESTANTS, per_tick)?;
        let cell = |it: &cost::Cost| format!("{}; {}", whole(it.instructions), whole(it.nanoseconds));
        table.row(&format!("{per_tick} a tick: instructions; ns"), costs.iter().map(cell));
    }
    let mut add = |name: &str, job: &dyn Fn(Contestant) -> Job, cells: fn(&_) -> Vec<String>| -> Result<()> {
        let cell = |contestant| Ok(cells(&harness.count(job(contestant))?).join("; "));
        table.row(name, CONTESTANTS.into_iter().map(cell).collect::<Result<Vec<_>>>()?);
        Ok(())
    };
    add("bytes around a message: unreliable; reliable", &Job::Overhead, |it| {
        protocol::overhead_cells(it).into()
    })?;
    for loss_percent in protocol::LOSSES {
        let job = |contestant| Job::Latency { contestant, loss_percent };
        add(&format!("{loss_percent}% loss: p99; bytes"), &job, |it| protocol::latency_cells(it).into())?;
    }
    add("bulk: share; bytes per byte; suspicions", &Job::Bulk, |it| protocol::bulk_cells(it).into())?;
    Ok(table)
}
