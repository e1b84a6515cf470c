//! G4 as a game sees it: nothing applied is undone, through any fork, unless the game is told of a lost merge.
//!
//! Each node writes ever higher versions to a key of its own, so a value that goes back shows a lost write.

use std::collections::BTreeMap;

use mesh_proto::PeerId;
use rustc_hash::{FxHashMap, FxHashSet};

/// A value of a node's own key: which boot wrote it in the top byte, and a rising serial below that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Version(pub u32);

impl Version {
    pub fn new(boot: usize, serial: u32) -> Version {
        Version((boot as u32) << 24 | serial)
    }

    /// Whether a key that held this may later hold `later`. Two boots' writes may be applied in either order.
    pub fn may_become(self, later: Option<Version>) -> bool {
        later.is_some_and(|later| later.0 >> 24 != self.0 >> 24 || later.0 >= self.0)
    }
}

/// The newest version of each node's key, by the node's number.
type Versions = BTreeMap<usize, Version>;

#[derive(Clone, Debug, Default)]
pub(super) struct WriteChecker {
    /// What each game has been told since its state was last replaced.
    by_member: FxHashMap<PeerId, Versions>,
    /// What any member has applied while it was in each branch.
    by_branch: FxHashMap<u32, Versions>,
    /// The values from which the shared counter has been raised, in each branch.
    raised: FxHashSet<(u32, u32)>,
}

impl WriteChecker {
    pub fn on_state_replaced(&mut self, member: PeerId) {
        self.by_member.remove(&member);
    }

    /// A member of `branch` has been told the value of a node's key.
    pub fn on_value(
        &mut self,
        member: PeerId,
        branch: u32,
        node: usize,
        value: Option<Version>,
    ) -> Result<(), String> {
        let versions = self.by_member.entry(member).or_default();
        if let Some(before) = versions.get(&node).filter(|before| !before.may_become(value)) {
            return Err(format!("node {node}'s {before:x?} became {value:x?}, and no merge was reported"));
        }
        if let Some(value) = value {
            versions.insert(node, value);
            let newest = self.by_branch.entry(branch).or_default().entry(node).or_insert(value);
            if newest.may_become(Some(value)) {
                *newest = value;
            }
        }
        Ok(())
    }

    pub fn on_raised(&mut self, branch: u32, from: u32) -> Result<(), String> {
        if self.raised.insert((branch, from)) {
            Ok(())
        } else {
            Err(format!("two members raised the counter from {from}"))
        }
    }

    /// At rest: a member has all that anyone ever applied in its branch, even those who are gone or came back.
    pub fn check_branch(&self, branch: u32, held: impl Fn(usize) -> Option<Version>) -> Result<(), String> {
        let mut applied = self.by_branch.get(&branch).into_iter().flatten();
        let lost = applied.find(|&(&node, version)| !version.may_become(held(node)));
        lost.map_or(Ok(()), |(node, version)| Err(format!("node {node}'s confirmed {version:x?} was lost")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: PeerId = PeerId::from_bytes([1; 8]);

    #[test]
    fn a_value_may_only_go_back_with_a_reported_merge() {
        let mut checker = WriteChecker::default();
        assert_eq!(checker.on_value(A, 1, 0, Some(Version(5))), Ok(()));
        assert!(checker.on_value(A, 2, 0, Some(Version(4))).is_err(), "a fork loses nothing");
        assert!(checker.on_value(A, 1, 0, None).is_err());
        checker.on_state_replaced(A);
        assert_eq!(checker.on_value(A, 3, 0, Some(Version(4))), Ok(()));
    }

    #[test]
    fn a_member_that_is_seated_again_in_its_own_branch_must_find_its_write() {
        let mut checker = WriteChecker::default();
        checker.on_value(A, 1, 0, Some(Version(5))).unwrap();
        checker.on_state_replaced(A);
        checker.on_value(A, 1, 0, Some(Version(4))).unwrap();
        assert!(checker.check_branch(1, |_| Some(Version(4))).is_err());
        assert_eq!(checker.check_branch(1, |_| Some(Version::new(1, 0))), Ok(()));
    }
}
