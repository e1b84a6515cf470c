//! What the fuzz targets share: real sessions in every phase, and ways to disturb them.

mod action;
mod call;
mod edit;
mod stage;
mod story;
pub mod world;

pub use action::{add_capacities, set_capacity};
pub use call::Call;
pub use edit::{Edit, Frame, Lie};
pub use stage::{Datagram, Peer, Stage};
pub use story::Scene;
