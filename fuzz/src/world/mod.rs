//! What the targets for worlds share.

mod call;
mod stage;
mod story;

pub use call::{Call, ClientCall, ServerCall};
pub use stage::{Node, Stage};
pub use story::Scene;
