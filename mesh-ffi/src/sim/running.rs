//! Setting up a simulation, running it, and looking into it.

use core::ffi::c_char;

use super::simulation::{Simulation, find, run, valid_settings, within_a_year};
use crate::boundary::{Out, allocate, free, get_value, machine, put_text, status};
use crate::{
    MeshAddress, MeshBytes, MeshDuration, MeshGame, MeshNode, MeshSession, MeshSettings, MeshSim, MeshStatus,
    micros,
};

/// Makes an empty network with a delay of 1 ms, on which `game`, which is copied and may be null, is played.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_new(
    seed: u64,
    game: *const MeshGame,
    sim: *mut *mut MeshSim,
) -> MeshStatus {
    arguments!(game, sim);
    status(|| Out::new(sim)?.put(allocate(Simulation::new(seed, game)?)))
}

/// Frees a simulation and its sessions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_drop(sim: *mut MeshSim) -> MeshStatus {
    arguments!(sim);
    status(|| free(sim, |_| Ok(())).map(drop))
}

/// Switches on a new node, with an idle session. `node` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_add(
    sim: *mut MeshSim,
    settings: *const MeshSettings,
    node: *mut MeshNode,
) -> MeshStatus {
    arguments!(sim, settings, node);
    run(sim, |it| Out::optional(node)?.put(it.add(&valid_settings(settings)?).index() as MeshNode))
}

/// A node's session, for the game to call between runs. Calls on it are `MESH_STATUS_SWITCHED_OFF` while the node
/// is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_session(
    sim: *const MeshSim,
    node: MeshNode,
    session: *mut *mut MeshSession,
) -> MeshStatus {
    arguments!(sim, session);
    get_value(&sim, session, |it| {
        let it = it.get()?;
        it.game().handle(find(&it, node)?).ok_or(MeshStatus::None)
    })
}

/// Where a node is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_address(
    sim: *const MeshSim,
    node: MeshNode,
    address: *mut MeshAddress,
) -> MeshStatus {
    arguments!(sim, address);
    get_value(&sim, address, |it| {
        let it = it.get()?;
        Ok(it.address(find(&it, node)?).into())
    })
}

/// The address that reaches every node, for `mesh_session_gather` and `mesh_session_search`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_local_network(
    sim: *const MeshSim,
    address: *mut MeshAddress,
) -> MeshStatus {
    arguments!(sim, address);
    get_value(&sim, address, |it| Ok(it.get()?.local_network().into()))
}

/// Calls the game's `on_tick` on every running node this often, and then its `check`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_set_tick(sim: *mut MeshSim, period: MeshDuration) -> MeshStatus {
    arguments!(sim);
    run(sim, |it| within_a_year(period).map(|period| it.set_tick(period)))
}

/// Lets time pass: up to a year in one call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_run_for(sim: *mut MeshSim, duration: MeshDuration) -> MeshStatus {
    arguments!(sim);
    run(sim, |it| within_a_year(duration).map(|duration| it.run_for(duration)))
}

/// Virtual time since the start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_now(sim: *const MeshSim, now: *mut MeshDuration) -> MeshStatus {
    arguments!(sim, now);
    get_value(&sim, now, |it| Ok(micros(it.get()?.now())))
}

/// The node that every running member takes for the host, or `MESH_STATUS_NO_HOST`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_agreed_host(sim: *const MeshSim, node: *mut MeshNode) -> MeshStatus {
    arguments!(sim, node);
    get_value(&sim, node, |it| Ok(it.get()?.agreed_host().ok_or(MeshStatus::NoHost)?.index() as MeshNode))
}

/// How many of mesh's guarantees and of the game's own checks have been broken so far. Assert that this is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_violation_count(sim: *const MeshSim, count: *mut usize) -> MeshStatus {
    arguments!(sim, count);
    get_value(&sim, count, |it| Ok(it.get()?.violations().len()))
}

/// Writes one of those in words, and then a zero; `MESH_STATUS_NONE` past the last. `len`, which may be null, gets
/// its length without the zero, even if it does not fit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_violation(
    sim: *const MeshSim,
    index: usize,
    text: *mut c_char,
    capacity: usize,
    len: *mut usize,
) -> MeshStatus {
    arguments!(sim, text[capacity], len);
    status(|| put_text(machine(&sim)?.get()?.violations().get(index).ok_or(MeshStatus::None)?, text, len))
}

/// Records what happens from now on, for `mesh_sim_timeline`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_keep_timeline(sim: *mut MeshSim) -> MeshStatus {
    arguments!(sim);
    run(sim, |it| {
        it.keep_timeline();
        Ok(())
    })
}

/// Writes what has been recorded as an HTML page with a lane for each node, in the way of `mesh_sim_violation`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_timeline(
    sim: *const MeshSim,
    title: MeshBytes,
    text: *mut c_char,
    capacity: usize,
    len: *mut usize,
) -> MeshStatus {
    arguments!(sim, title, text[capacity], len);
    status(|| put_text(machine(&sim)?.get()?.timeline(title.text()?, ""), text, len))
}
