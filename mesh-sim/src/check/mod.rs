//! What must hold at every step. `sim/converge.rs` has what must hold once faults stop.

mod checker;
mod event_view;

pub(crate) use checker::Checker;
pub(crate) use event_view::EventView;
