//! What the wiring of a shift works on beside its own owners.

use super::desk::Desk;
use super::guides::Guides;
use super::notices::Notices;
use super::public::ClusterStats;
use crate::base::Instant;
use crate::route::Router;
use crate::world::server::state::State;

/// How far a server's clock has been set to the world's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Setting {
    Unset,
    /// It leapt at this instant, by a word that may itself have been held up.
    Leapt(Instant),
    /// A later word has borne it out.
    Steady,
}

/// What a server shows to its game, its clients and the store, with a lease or without.
#[derive(Clone)]
pub(super) struct Front {
    pub(super) guides: Guides,
    pub(super) notices: Notices,
    pub(super) desk: Desk,
    pub(super) stats: ClusterStats,
    pub(super) clock: Setting,
    /// The links that stand for other servers' clients. They leave enough for ours, and for those that are coming or going.
    pub(super) mates: usize,
    pub(super) most_mates: usize,
}

pub(in crate::world::server) struct Cx<'a, 'm, 'r> {
    pub(super) now: Instant,
    pub(super) world: &'a mut State<'m>,
    pub(super) router: &'a mut Router<'r>,
    pub(super) front: &'a mut Front,
}
