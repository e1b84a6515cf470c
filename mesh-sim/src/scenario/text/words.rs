//! The words that reading and writing share.

use mesh_proto::{OnSplit, Pacing, Screening};

use crate::scenario::medium::SharedMedium;
use crate::scenario::model::{SecurityMode, Who};
use crate::start::Start;

pub(super) const HEADER: &str = "mesh-scenario";
pub(super) const VERSION: u32 = 1;

/// The word for each value of a setting.
pub(super) type Names<T> = &'static [(&'static str, T)];

pub(super) const STARTS: Names<Start> = &[
    ("join", Start::Join),
    ("participate", Start::Participate),
    ("gather", Start::Gather),
    ("room", Start::Room),
];
pub(super) const SECURITY_MODES: Names<SecurityMode> = &[
    ("key", SecurityMode::Key),
    ("open", SecurityMode::Open),
    ("trust-transport", SecurityMode::TrustTransport),
];
pub(super) const PACINGS: Names<Pacing> = &[("free", Pacing::Free), ("token", Pacing::Token)];
pub(super) const MEDIA: Names<SharedMedium> = &[
    ("lan", SharedMedium::Lan),
    ("narrow", SharedMedium::Narrow),
    ("esp-now", SharedMedium::EspNow),
    ("802.15.4", SharedMedium::Ieee802154),
    ("raw", SharedMedium::Raw),
];
pub(super) const SPLITS: Names<OnSplit> = &[("branch", OnSplit::Branch), ("wait", OnSplit::Wait)];
pub(super) const SWITCHES: Names<bool> = &[("yes", true), ("no", false)];
pub(super) const SCREENINGS: Names<Screening> = &[
    ("automatic", Screening::Automatic),
    ("on-request", Screening::OnRequest),
    ("once-verified", Screening::OnceVerified),
    ("twice", Screening::Twice),
];
pub(super) const ROLES: Names<Who> = &[
    ("host", Who::Host),
    ("token-holder", Who::TokenHolder),
    ("claimant", Who::Claimant),
    ("promiser", Who::Promiser),
    ("roster-holder", Who::RosterHolder),
    ("fetcher", Who::Fetcher),
    ("joiner", Who::Joiner),
    ("awaited", Who::Awaited),
];
