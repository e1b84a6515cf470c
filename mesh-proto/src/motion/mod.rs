//! Dead reckoning: sending an entity's state only when its viewers' guess has gone wrong.
//!
//! The owner runs the viewers' predictor on the quantised [`Sample`] that it last published, and
//! publishes another when the error passes a threshold or a heartbeat is due. This layer knows
//! nothing of who owns what.

mod bits;
mod codec;
mod estimator;
mod math;
mod relative;
mod sample;
mod state;
#[cfg(test)]
mod tests;
mod track;
mod trust;
mod tuning;
mod view;

#[cfg(feature = "world")]
pub(crate) use codec::Encoded;
pub(crate) use codec::{Batch, Updates, read_sample, write_sample};
pub(crate) use sample::Sample;
pub use state::{EntityState, Motion, Pose, Update};
pub(crate) use track::Track;
pub use tuning::{Model, Tuning};
pub use view::Viewing;
pub(crate) use view::{Correction, Lateness, Viewpoint};
