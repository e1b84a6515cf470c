//! What a link's client is to a server that is one of several.

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Visit {
    /// Tells one membership of this client from another, on every server.
    pub stay: u64,
    /// Whether it is a member that has yet to resume on its link's present connection, if there is one.
    pub is_away: bool,
    /// Whether it is another server's, and is in our tables of groups and contacts.
    pub is_mate: bool,
    /// Once it has resumed here: whether messages may have been lost on the way.
    pub resumed: Option<bool>,
}
