//! The ways in which a run's nodes meet.

/// How the first nodes come together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// The first founds a session, and the rest join it at once.
    #[default]
    Join,
    /// Each is given the addresses of all, as by a matchmaker.
    Participate,
    /// They find one another by broadcast.
    Gather,
    /// They are behind routers that the seed picks. The first opens a room, and the rest join by its
    /// code. The node after the first ones runs the rendezvous, which relays.
    Room,
}
