//! What each protocol does on the wire. No build flag and no machine changes these.

use std::collections::HashMap;

use super::markdown::{Table, whole};
use super::{Targets, label};
use crate::Result;
use crate::figures::Figures;
use crate::harness::Harness;
use crate::job::Job;

pub fn overhead(harness: &Harness, targets: &mut Targets) -> Result<Table> {
    let mut table = Table::new(&["", "unreliable", "reliable"]);
    for contestant in ["mesh", "quinn", "netcode", "mesh-trusted", "enet", "renet"] {
        let figures = harness.count(Job::Overhead(contestant))?;
        let (unreliable, reliable) = (figures["unreliable"], figures["reliable"]);
        table.row(label(contestant), [whole(unreliable), whole(reliable)]);
        if contestant == "mesh" {
            let met = unreliable <= 23.0 && reliable <= 25.0;
            targets.judge("bytes around a sealed message", "23 unreliable, 25 reliable", met);
        }
    }
    Ok(table)
}

fn latency_cells(figures: &Figures) -> [String; 2] {
    match figures["disconnects"] {
        0.0 => [format!("{} ms", whole(figures["p99"])), format!("{:.1}", figures["bytes"])],
        lost => [format!("disconnects in {lost} of {} runs", figures["runs"]), String::new()],
    }
}

pub fn latency(harness: &Harness, targets: &mut Targets) -> Result<Table> {
    const LOSSES: [u32; 2] = [5, 20];
    let sealed = ["mesh", "mesh-urgent", "quinn", "netcode", "netcode-70", "netcode-0"];
    let unsealed = ["mesh-trusted", "enet", "renet", "renet-70", "renet-0"];
    let (mut table, mut all) =
        (Table::new(&["", "5% loss: p99", "bytes", "20% loss: p99", "bytes"]), HashMap::new());
    for contestant in sealed.into_iter().chain(unsealed) {
        for loss_percent in LOSSES {
            all.insert((contestant, loss_percent), harness.count(Job::Latency { contestant, loss_percent })?);
        }
        table
            .row(label(contestant), LOSSES.iter().flat_map(|&loss| latency_cells(&all[&(contestant, loss)])));
    }
    for (what, ours, rival, limits) in
        [("reliable", "mesh", "quinn", [133.0, 250.0]), ("urgent", "mesh-urgent", "netcode-0", [50.0, 67.0])]
    {
        for (loss, limit) in LOSSES.into_iter().zip(limits) {
            let (ours, theirs) = (&all[&(ours, loss)], &all[&(rival, loss)]);
            let met = ours["disconnects"] == 0.0
                && ours["p99"].round() <= limit
                && ours["bytes"] <= theirs["bytes"];
            let target = format!("{limit} ms, in no more bytes than {}", label(rival));
            targets.judge(&format!("{what} p99 at {loss}% loss"), &target, met);
        }
    }
    Ok(table)
}

pub fn bulk(harness: &Harness, targets: &mut Targets) -> Result<Table> {
    let mut table =
        Table::new(&["", "share of the link", "bytes sent per byte delivered", "false suspicions"]);
    for contestant in ["mesh", "quinn", "netcode", "enet", "enet-paced", "renet", "renet-paced"] {
        let figures = harness.count(Job::Bulk(contestant))?;
        let (percent, suspicions) = (figures["percent"], figures["suspicions"]);
        table.row(
            label(contestant),
            [format!("{percent:.1}%"), format!("{:.2}", figures["bytes"]), whole(suspicions)],
        );
        if contestant == "mesh" {
            let met = percent >= 85.0 && suspicions == 0.0;
            targets.judge("bulk transfer", "85% of the link, with no false suspicion", met);
        }
    }
    Ok(table)
}
