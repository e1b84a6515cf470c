//! CPU for one member of a session, and how it grows.

use super::markdown::{Table, whole};
use crate::Result;
use crate::figures::Figures;
use crate::harness::Harness;
use crate::job::{Job, Scene};

/// The sizes between which growth is shown.
const GROWTH: [(&str, Scene, Scene); 2] = [
    ("8 to 64 members", Scene::of(8), Scene::of(64)),
    ("ten times the entities", Scene::FULL, Scene::CROWDED),
];

fn name(scene: Scene) -> String {
    format!("{} members, {} entities", scene.members, whole(scene.entities.into()))
}

fn frame_cells(figures: &Figures) -> [String; 4] {
    let (micros, datagrams) = (figures["nanoseconds"] / 1e3, figures["datagrams"]);
    [
        whole(figures["instructions"]),
        format!("{micros:.1}"),
        format!("{datagrams:.1}"),
        whole(figures["bytes"]),
    ]
}

pub fn frames(recommended: &Harness, default: &Harness) -> Result<Table> {
    let mut table = Table::new(&["", "instructions", "µs", "datagrams in and out", "bytes in and out"]);
    let mut all = std::collections::HashMap::new();
    for scene in [Scene::of(8), Scene::FULL, Scene::of(32), Scene::of(64), Scene::CROWDED] {
        let figures = recommended.measure(Job::Frame(scene))?;
        table.row(&name(scene), frame_cells(&figures));
        if scene == Scene::FULL {
            table.row("the same, default build", frame_cells(&default.measure(Job::Frame(scene))?));
        }
        all.insert(scene, figures);
    }
    for (what, small, large) in GROWTH {
        let growth = |figure| all[&large][figure] / all[&small][figure];
        let cells =
            ["instructions", "nanoseconds", "datagrams", "bytes"].map(|it| format!("**×{:.1}**", growth(it)));
        table.row(&format!("**growth, {what}**"), cells);
    }
    Ok(table)
}

pub fn idle(harness: &Harness) -> Result<Table> {
    let mut table = Table::new(&["instructions", "`poll_command`", "`poll_event`"]);
    for scene in [Scene::of(8), Scene::FULL, Scene::of(64), Scene::CROWDED] {
        let count = |job| harness.count(job).map(|figures| figures["instructions"]);
        let polls = [count(Job::IdleCommands(scene))?, count(Job::IdleEvents(scene))?];
        table.row(&name(scene), polls.map(whole));
    }
    Ok(table)
}
