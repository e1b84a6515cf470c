//! `mesh_udp.h`: `mesh-std`'s socket, clock and seed, for an engine that brings none of its own.

mod binding;
mod driver;
mod driving;
mod identity_file;
mod names;
mod system;

use std::boxed::Box;

pub use binding::*;
pub use driving::*;
pub use identity_file::*;
pub use names::*;
pub use system::*;

use crate::boundary::Handle;

/// One machine on a UDP socket. It owns the machine, and lends the game a handle for every call but `handle`,
/// `poll_command` and `drop`. Make one call at a time on the two together.
pub struct MeshUdp {
    _opaque: (),
}

impl Handle for MeshUdp {
    type Machine = Box<dyn driver::Driver>;
    const KIND: usize = 0x0d9d_4117;
}
