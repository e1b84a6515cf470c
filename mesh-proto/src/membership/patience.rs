//! How long each step of a join may take.

use crate::base::Span;

/// How long a joiner has to reach every member: long enough for one that has died to be suspected.
pub(crate) fn reach_within(suspect_after: Span) -> Span {
    Span::millis(3000).max(suspect_after * 2)
}
/// How long the host's game has to decide on a joiner.
pub(crate) const DECIDE_WITHIN: Span = Span::millis(30_000);
/// How long a link that a join needs is kept and dialled, from when it was last asked for.
pub(crate) const HOLD: Span = Span::millis(1500);
/// How long the address given to `join` is called.
pub(crate) const CALL_CONTACT_FOR: Span = Span::millis(4500);
