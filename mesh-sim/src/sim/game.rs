//! The game that a simulation plays.

use mesh_proto::{Event, Session};

use super::state::Sim;
use crate::node::Node;
use crate::violation::Violation;

/// A game, as all of its players. One value sees every node, so its invariants can compare them.
///
/// Every method does nothing by default, and `()` is the game that does nothing at all.
#[allow(unused_variables)]
pub trait Game: Sized {
    /// A node has been switched on, or rebooted: whatever the game kept for it is gone.
    fn on_start(&mut self, node: Node, session: &mut Session<'static>) {}

    /// A node's session has told it something.
    fn on_event(&mut self, node: Node, session: &mut Session<'static>, event: &Event<'_>) {}

    /// A frame has passed on a node: see [`Sim::set_tick`].
    fn on_tick(&mut self, node: Node, session: &mut Session<'static>) {}

    /// A scenario has a node do the game's own action of this number.
    fn act(&mut self, node: Node, session: &mut Session<'static>, action: u32) {}

    /// What the action of this number is called in the report of a [`Failure`](crate::Failure).
    fn name_action(&self, action: u32) -> Option<String> {
        None
    }

    /// A scenario's faults are over and its members agree: stop changing things, so that all can rest.
    fn on_rest(&mut self) {}

    /// Checks what must always hold. It is called after each tick and each step of a scenario.
    ///
    /// # Errors
    /// The invariant that is broken.
    fn check(sim: &Sim<Self>) -> Result<(), Violation> {
        Ok(())
    }

    /// Checks what must hold once everything has come to rest.
    ///
    /// # Errors
    /// The invariant that is broken.
    fn check_at_rest(sim: &Sim<Self>) -> Result<(), Violation> {
        Ok(())
    }
}

impl Game for () {}
