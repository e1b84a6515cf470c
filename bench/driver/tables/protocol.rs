//! What each protocol does on the wire. No build flag and no machine changes these.

use super::label;
use super::markdown::{Table, whole};
use crate::Result;
use crate::figures::Figures;
use crate::harness::Harness;
use crate::job::Job;

pub fn overhead(harness: &Harness) -> Result<Table> {
    let mut table = Table::new(&["", "unreliable", "reliable"]);
    for contestant in ["mesh", "quinn", "netcode", "mesh-trusted", "enet", "renet"] {
        let figures = harness.count(Job::Overhead(contestant))?;
        let (unreliable, reliable) = (figures["unreliable"], figures["reliable"]);
        table.row(label(contestant), [whole(unreliable), whole(reliable)]);
    }
    Ok(table)
}

fn latency_cells(figures: &Figures) -> [String; 2] {
    match figures["disconnects"] {
        0.0 => [format!("{} ms", whole(figures["p99"])), format!("{:.1}", figures["bytes"])],
        lost => [format!("disconnects in {lost} of {} runs", figures["runs"]), String::new()],
    }
}

pub fn latency(harness: &Harness) -> Result<Table> {
    const LOSSES: [u32; 2] = [5, 20];
    let sealed = ["mesh", "mesh-urgent", "quinn", "netcode", "netcode-70", "netcode-0"];
    let unsealed = ["mesh-trusted", "enet", "renet", "renet-70", "renet-0"];
    let mut table = Table::new(&["", "5% loss: p99", "bytes", "20% loss: p99", "bytes"]);
    for contestant in sealed.into_iter().chain(unsealed) {
        let mut cells = Vec::new();
        for loss_percent in LOSSES {
            cells.extend(latency_cells(&harness.count(Job::Latency { contestant, loss_percent })?));
        }
        table.row(label(contestant), cells);
    }
    Ok(table)
}

pub fn bulk(harness: &Harness) -> Result<Table> {
    let mut table =
        Table::new(&["", "share of the link", "bytes sent per byte delivered", "false suspicions"]);
    for contestant in ["mesh", "quinn", "netcode", "enet", "enet-paced", "enet-tuned", "renet", "renet-paced"]
    {
        let figures = harness.count(Job::Bulk(contestant))?;
        let (percent, suspicions) = (figures["percent"], figures["suspicions"]);
        table.row(
            label(contestant),
            [format!("{percent:.1}%"), format!("{:.2}", figures["bytes"]), whole(suspicions)],
        );
    }
    Ok(table)
}
