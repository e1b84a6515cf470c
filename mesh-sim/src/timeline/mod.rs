//! A record of a run, and the page that shows it.

mod html;
mod member;
mod record;
#[cfg(test)]
mod tests;
mod trail;

pub(crate) use html::Page;
pub use member::MemberTimeline;
pub(crate) use record::{Fault, Timeline};
