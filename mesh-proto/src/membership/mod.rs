//! Who is in the session, who is present, and why: joining, leaving, absence and merging.
//!
//! | owner | decides |
//! | --- | --- |
//! | [`Joiner`] | whom we ask to be admitted, and when that has failed |
//! | [`Admissions`] | as host, who is admitted |
//! | [`Members`] | who is present, and who is to be dropped |
//! | [`Absence`] | when our own leaving is complete |
//! | [`Relief`] | when a host's uplink is too slow for the role |
//! | [`Neighbours`] | what peers of other branches are told, and which links are kept |
//! | `Trust` | with identities, whose word counts |
//!
//! A merge is a join by each member of the lesser branch. The joiner repeats what it last said until
//! it gets an answer, and the host answers with where things stand, so no frame need be reliable.

mod absence;
mod admissions;
mod applicant;
mod branch_info;
mod frames;
mod joiner;
mod members;
mod neighbours;
mod patience;
mod relief;
#[cfg(test)]
pub(crate) mod tests;
#[cfg(feature = "identity")]
mod trust;

pub(crate) use absence::Absence;
pub(crate) use admissions::{Admissions, PendingAnswer};
pub use applicant::Screening;
pub(crate) use applicant::{AdmissionContext, Question};
pub(crate) use branch_info::{BranchInfo, BranchStatus, Lobby};
pub use frames::JoinFailure;
pub(crate) use frames::{Ending, Introduce, MergeRequest};
pub(crate) use joiner::Joiner;
pub(crate) use members::Members;
pub use members::Presence;
pub(crate) use neighbours::Neighbours;
#[cfg(feature = "world")]
pub(crate) use patience::DECIDE_WITHIN;
pub(crate) use patience::{CALL_CONTACT_FOR, HOLD, reach_within};
pub(crate) use relief::Relief;
#[cfg(feature = "identity")]
pub(crate) use trust::Trust;
