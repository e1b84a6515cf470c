//! The simulated network, and the one driver that runs every kind of machine on it.

pub(crate) mod address;
mod driver;
mod internet;
mod links;
mod nat;
mod outsider;
mod process;
mod queue;

pub(crate) use driver::{Driver, Hooks};
pub(crate) use internet::ipv6_of;
pub use links::{Bottleneck, Traffic, Weather};
pub(crate) use nat::NatTable;
pub use nat::{Nat, NatKind};
pub(crate) use queue::SimEvent;
