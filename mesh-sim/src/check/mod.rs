//! What must hold at every step. `sim/converge.rs` has what must hold once faults stop.

mod absences;
mod admissions;
mod checker;
mod elections;
mod event_view;
mod identities;
mod observation;
#[cfg(test)]
mod tests;

pub(crate) use checker::Checker;
pub(crate) use event_view::EventView;
