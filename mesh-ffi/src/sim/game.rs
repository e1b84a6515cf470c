//! The game that a simulation plays, as C's callbacks.

use core::ffi::{c_char, c_void};

use crate::boundary::Field;
use crate::{MeshEvent, MeshSession};

/// A simulated device. They count from 0 in the order in which they were added, and keep their numbers through reboots.
pub type MeshNode = u32;

/// Something has happened on a node.
pub type MeshNodeCallback =
    Option<extern "C" fn(context: *mut c_void, node: MeshNode, session: *mut MeshSession)>;

/// A node's session has told it something. The event and its bytes last until this returns.
pub type MeshEventCallback = Option<
    extern "C" fn(context: *mut c_void, node: MeshNode, session: *mut MeshSession, event: *const MeshEvent),
>;

/// A scenario has a node do the game's own action of this number.
pub type MeshActionCallback =
    Option<extern "C" fn(context: *mut c_void, node: MeshNode, session: *mut MeshSession, action: u32)>;

/// Something has happened to all nodes.
pub type MeshGameCallback = Option<extern "C" fn(context: *mut c_void)>;

/// Returns null if all is well, or else text that ends in a zero, says what is wrong, and outlasts the return. It may read
/// every running node's session, and change none.
pub type MeshCheckCallback = Option<extern "C" fn(context: *mut c_void) -> *const c_char>;

macro_rules! callbacks {
    ($($callback:ty),*) => {$(
        // SAFETY: it is null or, by the engine's promise, a function of this type.
        unsafe impl Field for $callback {}
    )*};
}

callbacks!(MeshNodeCallback, MeshEventCallback, MeshActionCallback, MeshGameCallback, MeshCheckCallback);

/// A game, as all of its players. Any callback may be null. One that is given a session may use that one alone, and
/// none may call the simulation: such calls are `MESH_STATUS_BUSY`.
///
/// A node's session has one handle for as long as the simulation lasts, reboots included. The simulation makes its
/// `handle`, `poll_command`, `next_event`, `poll_event` and `drop` calls.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshGame {
    /// `sizeof(MeshGame)`.
    pub size: u32,
    /// Passed to each callback.
    pub context: *mut c_void,
    /// A node has been switched on, or rebooted: forget whatever the game kept for it.
    pub on_start: MeshNodeCallback,
    /// Each event of each node.
    pub on_event: MeshEventCallback,
    /// A frame has passed on a node: see `mesh_sim_set_tick`.
    pub on_tick: MeshNodeCallback,
    /// A scenario's `act` step.
    pub act: MeshActionCallback,
    /// A scenario's faults are over and its members agree: stop changing things, so that all can rest.
    pub on_rest: MeshGameCallback,
    /// Checks what must always hold, after each tick and each step of a scenario.
    pub check: MeshCheckCallback,
    /// Checks what must hold once a scenario has come to rest.
    pub check_at_rest: MeshCheckCallback,
}

record!(MeshGame { context, on_start, on_event, on_tick, act, on_rest, check, check_at_rest });
