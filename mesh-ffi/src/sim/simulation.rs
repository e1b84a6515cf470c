//! What a `MeshSim` holds, and the shapes of call on it.

use std::cell::{Ref, RefCell, RefMut};
use std::rc::Rc;
use std::time::Duration;

use mesh_proto::{Instant, Seed, Session, Settings};
use mesh_sim::{Node, Sim};

use super::players::Players;
use crate::boundary::{Arg, Handle, Result, mutate_with_callbacks, read_optional};
use crate::{MeshDuration, MeshGame, MeshNode, MeshSettings, MeshStatus};

/// Real sessions on a simulated network, in virtual time, with a checker for their guarantees. The same seed and the same
/// calls give the same run. Make one call at a time on it and its sessions together.
pub struct MeshSim {
    _opaque: (),
}

impl Handle for MeshSim {
    type Machine = Simulation;
    const KIND: usize = 0x51b0_1a7f;
}

/// Shared with the handles of its sessions.
pub(crate) struct Simulation(Rc<RefCell<Sim<Players>>>);

impl Simulation {
    pub fn new(seed: u64, game: Arg<*const MeshGame>) -> Result<Simulation> {
        let game = read_optional(game)?.unwrap_or_default();
        Ok(Simulation(Rc::new_cyclic(|sim| RefCell::new(Sim::new(seed, Players::new(game, sim.clone()))))))
    }

    pub fn get(&self) -> Result<Ref<'_, Sim<Players>>> {
        self.0.try_borrow().map_err(|_| MeshStatus::Busy)
    }

    pub fn get_mut(&self) -> Result<RefMut<'_, Sim<Players>>> {
        self.0.try_borrow_mut().map_err(|_| MeshStatus::Busy)
    }
}

/// A call that may change the simulation, and so run the game.
pub(super) fn run(sim: Arg<*mut MeshSim>, call: impl FnOnce(&mut Sim<Players>) -> Result) -> MeshStatus {
    mutate_with_callbacks(sim, |it| call(&mut *it.get_mut()?))
}

/// A call on one node.
pub(super) fn run_on(
    sim: Arg<*mut MeshSim>,
    node: MeshNode,
    call: impl FnOnce(&mut Sim<Players>, Node),
) -> MeshStatus {
    run(sim, |it| find(it, node).map(|node| call(it, node)))
}

pub(super) fn find(sim: &Sim<Players>, node: MeshNode) -> Result<Node> {
    sim.nodes().nth(node as usize).ok_or(MeshStatus::OutOfRange)
}

/// Settings that a session takes. The simulation would panic on others.
pub(super) fn valid_settings(settings: Arg<*const MeshSettings>) -> Result<Settings> {
    let settings = MeshSettings::at(settings)?;
    Session::new(&settings, Seed::from_bytes([0; 32]), Instant::ZERO)?;
    Ok(settings)
}

/// A length of time that is far from overflowing the simulation's clock.
pub(super) fn within_a_year(micros: MeshDuration) -> Result<Duration> {
    Some(Duration::from_micros(micros))
        .filter(|it| it.as_secs() <= 366 * 86_400)
        .ok_or(MeshStatus::OutOfRange)
}
