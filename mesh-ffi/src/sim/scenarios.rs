//! Whole runs as text: drawn from a seed, played, and shrunk.

use core::ffi::{c_char, c_void};
use std::string::ToString;

use mesh_sim::Scenario;

use super::simulation::{Simulation, valid_settings};
use crate::boundary::{Arg, Out, Result, allocate, put_text, status};
use crate::{MeshBytes, MeshGame, MeshSettings, MeshSim, MeshStatus};

/// Says whether a scenario still shows the fault, usually by playing it with a fresh game.
pub type MeshScenarioTest = Option<extern "C" fn(context: *mut c_void, scenario: MeshBytes) -> bool>;

fn parse(scenario: Arg<MeshBytes>) -> Result<Scenario> {
    scenario.text()?.parse().map_err(|_| MeshStatus::BadScenario)
}

/// Writes the scenario that a seed gives, in the way of `mesh_sim_violation`: who starts how, and which faults
/// strike when. That may change with any release, so keep a failure as its text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_scenario_from_seed(
    seed: u64,
    text: *mut c_char,
    capacity: usize,
    len: *mut usize,
) -> MeshStatus {
    arguments!(text[capacity], len);
    status(|| put_text(Scenario::from_seed(seed), text, len))
}

/// Writes the line and the cause for which a scenario is `MESH_STATUS_BAD_SCENARIO`, in the way of
/// `mesh_sim_violation`; `MESH_STATUS_NONE` if it is good.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_scenario_error(
    scenario: MeshBytes,
    text: *mut c_char,
    capacity: usize,
    len: *mut usize,
) -> MeshStatus {
    arguments!(scenario, text[capacity], len);
    status(|| put_text(scenario.text()?.parse::<Scenario>().err().ok_or(MeshStatus::None)?, text, len))
}

/// Plays a scenario with `game` until all has come to rest, and gives the simulation, with its violations and its
/// timeline, to be read and dropped. The scenario joins the nodes and sets a tick of 50 ms, and its own fields
/// override `settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_scenario_play(
    scenario: MeshBytes,
    settings: *const MeshSettings,
    game: *const MeshGame,
    sim: *mut *mut MeshSim,
) -> MeshStatus {
    arguments!(scenario, settings, game, sim);
    status(|| {
        let (out, scenario, settings) = (Out::new(sim)?, parse(scenario)?, valid_settings(settings)?);
        let simulation = Simulation::new(scenario.seed, game)?;
        simulation.get_mut()?.keep_timeline();
        scenario.play(&mut *simulation.get_mut()?, &settings);
        out.put(allocate(simulation))
    })
}

/// Takes from a scenario all that its failure does not need, and writes the rest in the way of
/// `mesh_sim_violation`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_scenario_shrink(
    scenario: MeshBytes,
    fails: MeshScenarioTest,
    context: *mut c_void,
    text: *mut c_char,
    capacity: usize,
    len: *mut usize,
) -> MeshStatus {
    arguments!(scenario, text[capacity], len);
    status(|| {
        let fails = fails.ok_or(MeshStatus::NullPointer)?;
        put_text(parse(scenario)?.shrink(|it| fails(context, it.to_string().as_str().into())), text, len)
    })
}
