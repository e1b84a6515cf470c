//! What each protocol does on the wire. No build flag and no machine changes these.

use super::label;
use super::markdown::{Table, whole};
use crate::Result;
use crate::figures::Figures;
use crate::harness::Harness;
use crate::job::Job;

pub const LOSSES: [u32; 2] = [5, 20];

pub fn overhead_cells(figures: &Figures) -> [String; 2] {
    [whole(figures["unreliable"]), whole(figures["reliable"])]
}

pub fn overhead(harness: &Harness) -> Result<Table> {
    let mut table = Table::new(&["", "unreliable", "reliable"]);
    for contestant in ["mesh", "quinn", "netcode", "mesh-trusted", "c-enet", "enet", "renet"] {
        table.row(label(contestant), overhead_cells(&harness.count(Job::Overhead(contestant))?));
    }
    Ok(table)
}

pub fn latency_cells(figures: &Figures) -> [String; 2] {
    match figures["disconnects"] {
        0.0 => [format!("{} ms", whole(figures["p99"])), format!("{:.1}", figures["bytes"])],
        lost => [format!("disconnects in {lost} of {} runs", figures["runs"]), String::new()],
    }
}

pub fn latency(harness: &Harness) -> Result<Table> {
    let sealed = ["mesh", "mesh-urgent", "quinn", "netcode", "netcode-70", "netcode-0"];
    let unsealed = ["mesh-trusted", "c-enet", "c-enet-patient", "enet", "renet", "renet-70", "renet-0"];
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

pub fn bulk_cells(figures: &Figures) -> [String; 3] {
    [format!("{:.1}%", figures["percent"]), format!("{:.2}", figures["bytes"]), whole(figures["suspicions"])]
}

pub fn bulk(harness: &Harness) -> Result<Table> {
    let mut table =
        Table::new(&["", "share of the link", "bytes sent per byte delivered", "false suspicions"]);
    let sealed = ["mesh", "quinn", "netcode"];
    let enets = ["c-enet", "c-enet-paced", "c-enet-tuned", "enet", "enet-paced", "enet-tuned"];
    for contestant in sealed.into_iter().chain(enets).chain(["renet", "renet-paced"]) {
        table.row(label(contestant), bulk_cells(&harness.count(Job::Bulk(contestant))?));
    }
    Ok(table)
}
