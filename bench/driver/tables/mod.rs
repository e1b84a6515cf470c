//! The whole comparison, one table at a time.

mod cost;
mod gns;
mod markdown;
mod protocol;
mod session;

use std::fs;
use std::process::Command;

use crate::harness::{Build, Field, Harness};
use crate::job::Contestant;
use crate::{Result, output, root};

/// A piece of the manual's page.
pub struct Section {
    pub name: &'static str,
    pub markdown: String,
}

fn label(contestant: Contestant) -> &'static str {
    match contestant {
        "mesh-urgent" => "mesh, `Channel::Urgent`",
        "mesh-trusted" => "mesh, `TrustTransport`",
        "quinn" => "quinn-proto",
        "gns" => "GameNetworkingSockets",
        "gns-paced" => "the same, told the link's rate",
        "c-enet" => "ENet",
        "c-enet-paced" => "ENet, told the link's rate",
        "c-enet-tuned" => "ENet, with a window of 12 kB",
        "c-enet-patient" => "ENet, with a timeout of 60 s",
        "enet" => "rusty_enet",
        "enet-paced" => "rusty_enet, told the link's rate",
        "enet-tuned" => "rusty_enet, with a window of 12 kB",
        "renet-70" => "renet, resend after 70 ms",
        "renet-0" => "renet, resend at once",
        "renet-paced" => "renet, told the link's rate",
        "netcode" => "renet + renetcode",
        "netcode-70" => "renet + renetcode, resend after 70 ms",
        "netcode-0" => "renet + renetcode, resend at once",
        plain => plain,
    }
}

fn machine(harness: &Harness) -> Result<String> {
    let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let (model, cores) = (model.map_or("unknown CPU", |it| it.1), std::thread::available_parallelism()?);
    let rustc = output(Command::new("rustc").current_dir(root()).arg("--version"))?;
    let rust = rustc.split(' ').nth(1).unwrap_or_default();
    let valgrind = output(Command::new("valgrind").arg("--version"))?.trim().replace('-', " ");
    let enet = harness.enet_version()?;
    Ok(format!(
        "Measured on {model} ({}, {cores} cores) with Rust {rust}, {valgrind} and ENet {enet}.\n",
        std::env::consts::ARCH
    ))
}

/// They are in virtual time, so the profile that the tests have already built gives the same.
fn session_figures() -> Result<String> {
    let arguments = ["bench", "--profile", "dev", "-p", "mesh-tests", "--bench", "sessions"];
    output(Command::new(env!("CARGO")).current_dir(root()).args(arguments))
}

/// Prints GameNetworkingSockets' table.
pub fn print_gns() -> Result<Section> {
    let markdown = gns::table(&Harness::build(Build::Recommended, Field::WithGns)?)?.0;
    println!("{markdown}");
    Ok(Section { name: "GameNetworkingSockets", markdown })
}

/// Prints the tables of `replication/`. Two are the manual's, and the third has every run of the sweeps.
pub fn print_replication() -> Result<Section> {
    let folder = root().join("bench/replication");
    let tables = output(Command::new(env!("CARGO")).current_dir(folder).args(["run", "--locked"]))?;
    println!("{tables}");
    let (manual, _) = tables.rsplit_once("\n\n").ok_or("the replay gave only one table")?;
    Ok(Section { name: "replication", markdown: format!("{manual}\n") })
}

/// Prints each table as soon as it is measured.
pub fn print_all() -> Result<Vec<Section>> {
    let recommended = Harness::build(Build::Recommended, Field::WithPeers)?;
    let machine = machine(&recommended)?;
    let default = Harness::build(Build::Default, Field::WithPeers)?;
    let mut sections = Vec::new();
    let mut add = |name, markdown| {
        println!("## {name}\n\n{markdown}");
        sections.push(Section { name, markdown });
    };
    add("machine", machine);
    add("cost of a message", cost::table(&recommended)?.0);
    add("cost of a message, default build", cost::table(&default)?.0);
    add("bytes around a message", protocol::overhead(&recommended)?.0);
    add("latency under loss", protocol::latency(&recommended)?.0);
    add("bulk transfer", protocol::bulk(&recommended)?.0);
    add("cost of a frame", session::frames(&recommended, &default)?.0);
    add("cost of an idle poll", session::idle(&recommended)?.0);
    add("sessions", session_figures()?);
    Ok(sections)
}
