//! When a message that waits for its sender's writes may be read.

use crate::base::Instant;
use crate::consensus::Consensus;
use crate::ledger::Index;
use crate::reporting::Reporter;
use crate::route::Router;
use crate::wire::decode;

/// What a message waits for: that its sender's seat, from this `attempt` to join, has had so many `proposals` applied,
/// and that the log is applied as far as it was at the sender.
pub(in crate::session) type Fence = (u32, u64, Index);

#[inline]
pub(super) fn pass(
    now: Instant,
    router: &mut Router<'_>,
    consensus: &Consensus<'_>,
    reporter: &Reporter<'_>,
) {
    router.pass_fences(now, &|peer, fence, is_whole| {
        // Only what is read before a parting is let through for that, since the two may meet again.
        let is_last_chance =
            is_whole && reporter.knows(peer) && (consensus.is_member() || reporter.ending.is_some());
        let seat = consensus.ledger().roster.seat_of(peer).filter(|_| consensus.is_member());
        // What a seating that has ended did not write, it never will. But a later seat may never have been taken.
        let has_moved = consensus.ledger().roster.slot(peer).is_some_and(|it| consensus.present().has(it));
        seat.zip(decode::<Fence>(fence)).map_or(is_last_chance, |(seat, (attempt, proposals, applied))| {
            (seat.attempt > attempt && has_moved)
                || (seat.attempt == attempt && seat.proposals >= proposals && consensus.applied() >= applied)
        })
    });
}
