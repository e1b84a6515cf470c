//! What goes wrong with nodes and links.

use std::vec::Vec;

use super::simulation::{find, run, run_on, within_a_year};
use crate::boundary::{Result, borrow_each};
use crate::{MeshDuration, MeshNode, MeshSim, MeshStatus};

/// Switches a node off without a word.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_crash(sim: *mut MeshSim, node: MeshNode) -> MeshStatus {
    arguments!(sim);
    run_on(sim, node, |it, node| it.crash(node))
}

/// Starts a node afresh, with a new peer id and an idle session, whether or not it had crashed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_reboot(sim: *mut MeshSim, node: MeshNode) -> MeshStatus {
    arguments!(sim);
    run_on(sim, node, |it, node| it.reboot(node))
}

/// Freezes a node's process. Its clock runs on, and its socket holds the first 256 datagrams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_stall(
    sim: *mut MeshSim,
    node: MeshNode,
    duration: MeshDuration,
) -> MeshStatus {
    arguments!(sim);
    run(sim, |it| {
        it.stall(find(it, node)?, within_a_year(duration)?);
        Ok(())
    })
}

/// Has a node's game get no events for a while, although its session is driven.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_stall_reader(
    sim: *mut MeshSim,
    node: MeshNode,
    duration: MeshDuration,
) -> MeshStatus {
    arguments!(sim);
    run(sim, |it| {
        it.stall_reader(find(it, node)?, within_a_year(duration)?);
        Ok(())
    })
}

/// Gives a node a new address. What is on its way to the old one is lost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_change_address(sim: *mut MeshSim, node: MeshNode) -> MeshStatus {
    arguments!(sim);
    run_on(sim, node, |it, node| it.change_address(node))
}

/// Loses everything between two nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_cut(sim: *mut MeshSim, a: MeshNode, b: MeshNode) -> MeshStatus {
    arguments!(sim);
    run(sim, |it| {
        it.cut(find(it, a)?, find(it, b)?);
        Ok(())
    })
}

/// Loses everything from one node to another, in that direction only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_cut_one_way(sim: *mut MeshSim, from: MeshNode, to: MeshNode) -> MeshStatus {
    arguments!(sim);
    run(sim, |it| {
        it.cut_one_way(find(it, from)?, find(it, to)?);
        Ok(())
    })
}

/// Parts these nodes from all others. They still reach one another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_partition(
    sim: *mut MeshSim,
    side: *const MeshNode,
    len: usize,
) -> MeshStatus {
    arguments!(sim, side[len]);
    run(sim, |it| {
        let side = borrow_each(&side)?.map(|node| find(it, *node?)).collect::<Result<Vec<_>>>()?;
        it.partition(&side);
        Ok(())
    })
}

/// Ends every cut and partition.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_heal(sim: *mut MeshSim) -> MeshStatus {
    arguments!(sim);
    run(sim, |it| {
        it.heal();
        Ok(())
    })
}
