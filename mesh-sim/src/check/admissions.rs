//! G1: whom a joiner has reached when it is admitted, and who must stay out.

use std::time::Duration;

use mesh_proto::PeerId;
use rustc_hash::FxHashSet;

use crate::node::Node;

/// A link that carried a datagram this shortly before a join began still counts as reaching its peer.
const STILL_RESPONSIVE: Duration = Duration::from_secs(2);
/// How long after a join has ended a running host may still act on its last report.
const REPORT_LASTS: Duration = Duration::from_secs(6);

/// One try at joining or merging.
#[derive(Clone, Debug)]
struct Attempt {
    began: Duration,
    ended: Option<Duration>,
    /// The peers to which a link was open during it.
    linked: FxHashSet<PeerId>,
    /// A merge may always use relays.
    is_merge: bool,
}

/// Whom one boot of a node has reached, and in which of its joins.
#[derive(Clone, Debug, Default)]
pub(super) struct Reach {
    /// When a datagram last came straight from each node.
    heard_at: Vec<Option<Duration>>,
    attempts: Vec<Attempt>,
}

impl Reach {
    pub fn on_datagram(&mut self, sender: Node, now: Duration) {
        if self.heard_at.len() <= sender.0 {
            self.heard_at.resize(sender.0 + 1, None);
        }
        self.heard_at[sender.0] = Some(now);
    }

    /// The node is joining, with these links open.
    pub fn on_joining(&mut self, now: Duration, is_merge: bool, linked: impl Iterator<Item = PeerId>) {
        match self.attempts.last_mut().filter(|attempt| attempt.ended.is_none()) {
            Some(attempt) => attempt.linked.extend(linked),
            None => {
                self.attempts.push(Attempt { began: now, ended: None, linked: linked.collect(), is_merge })
            }
        }
    }

    pub fn on_not_joining(&mut self, now: Duration) {
        if let Some(attempt) = self.attempts.last_mut() {
            attempt.ended.get_or_insert(now);
        }
    }

    /// Whether one recent join reached all of `members`: straight from their nodes, unless it `may_relay`.
    /// A host that has been frozen for `host_stalled` may act on a report that is so much older.
    pub fn covers(
        &self,
        members: &[(PeerId, Option<Node>)],
        may_relay: bool,
        (now, host_stalled): (Duration, Duration),
    ) -> bool {
        let is_recent =
            |it: &&Attempt| it.ended.is_none_or(|ended| now - ended <= REPORT_LASTS + host_stalled);
        let reached = |attempt: &Attempt, &(id, node): &(PeerId, Option<Node>)| {
            let heard_at = node.and_then(|node| *self.heard_at.get(node.0)?);
            attempt.linked.contains(&id)
                && (may_relay
                    || attempt.is_merge
                    || heard_at.is_some_and(|at| at + STILL_RESPONSIVE >= attempt.began))
        };
        self.attempts
            .iter()
            .rev()
            .take_while(is_recent)
            .any(|it| members.iter().all(|member| reached(it, member)))
    }
}
