//! The simulated network, and the one driver that runs every kind of machine on it.

mod access;
mod access_point;
pub(crate) mod address;
mod air;
mod driver;
mod internet;
mod links;
mod nat;
mod outsider;
mod process;
mod queue;
mod radio;
mod trace;

pub use access::{Access, Pauses};
pub use access_point::AccessPoint;
pub(crate) use air::Air;
pub(crate) use driver::{Driver, Hooks};
pub(crate) use internet::ipv6_of;
pub use links::{Bottleneck, Traffic, Weather};
pub(crate) use nat::NatTable;
pub use nat::{Nat, NatKind};
pub(crate) use queue::SimEvent;
pub use radio::{AirStats, CarrierSense, Radio};
pub use trace::DelayTrace;
