//! What every machine's calls are made of.

mod address;
mod bytes;
mod channel;
mod limits;
pub(crate) mod machine;
mod motion;
mod scalars;
mod secret;
mod stats;
mod status;
mod timing;
mod tuning;

pub use address::*;
pub use bytes::*;
pub use channel::*;
pub use limits::*;
pub use machine::{MeshCommand, MeshCommandKind, MeshInput, MeshInputKind};
pub use motion::*;
pub use scalars::*;
pub use secret::*;
pub use stats::*;
pub use status::*;
pub use timing::*;
pub use tuning::*;
