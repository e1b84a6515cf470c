//! mesh's own rows, by the names that the command line and the guard use.

use crate::Result;
use crate::job::{Job, Scene};

pub type Row = (&'static str, Job);

pub const ALL: &[Row] = &[
    ("sealed-1", Job::Cost { contestant: "mesh", per_tick: 1 }),
    ("sealed-16", Job::Cost { contestant: "mesh", per_tick: 16 }),
    ("trusted-1", Job::Cost { contestant: "mesh-trusted", per_tick: 1 }),
    ("trusted-16", Job::Cost { contestant: "mesh-trusted", per_tick: 16 }),
    ("overhead-sealed", Job::Overhead("mesh")),
    ("overhead-trusted", Job::Overhead("mesh-trusted")),
    ("latency-5", Job::Latency { contestant: "mesh", loss_percent: 5 }),
    ("latency-20", Job::Latency { contestant: "mesh", loss_percent: 20 }),
    ("urgent-5", Job::Latency { contestant: "mesh-urgent", loss_percent: 5 }),
    ("urgent-20", Job::Latency { contestant: "mesh-urgent", loss_percent: 20 }),
    ("bulk", Job::Bulk("mesh")),
    ("frame-8", Job::Frame(Scene::of(8))),
    ("frame-16", Job::Frame(Scene::FULL)),
    ("frame-32", Job::Frame(Scene::of(32))),
    ("frame-64", Job::Frame(Scene::of(64))),
    ("frame-crowded", Job::Frame(Scene::CROWDED)),
    ("idle-8", Job::IdleCommands(Scene::of(8))),
    ("idle-32", Job::IdleCommands(Scene::of(32))),
    ("idle-64", Job::IdleCommands(Scene::of(64))),
    ("events-8", Job::IdleEvents(Scene::of(8))),
    ("events-32", Job::IdleEvents(Scene::of(32))),
    ("events-64", Job::IdleEvents(Scene::of(64))),
];

pub fn names() -> String {
    ALL.iter().map(|row| row.0).collect::<Vec<_>>().join(" ")
}

fn unknown(name: &str) -> String {
    format!("there is no row {name}; there are: {}", names())
}

pub fn named(name: &str) -> Result<Job> {
    Ok(ALL.iter().find(|row| row.0 == name).ok_or_else(|| unknown(name))?.1)
}

/// Each filter is a row's name, or the part of it before the hyphen.
pub fn matching(filters: &[&str]) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for &filter in filters {
        let before = rows.len();
        rows.extend(ALL.iter().filter(|row| row.0 == filter || row.0.split('-').next() == Some(filter)));
        if rows.len() == before {
            return Err(unknown(filter).into());
        }
    }
    Ok(rows)
}
