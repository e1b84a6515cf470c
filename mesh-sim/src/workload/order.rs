//! A message that was to wait for a write is not read before it.
//!
//! One whose write fails is delivered all the same, so a message that came first is only wrong once its write is known to
//! have been confirmed.

use mesh_proto::{PeerId, WriteId};
use rustc_hash::FxHashMap;

use super::writes::Version;

#[derive(Clone, Copy, Debug)]
struct Ordered {
    write: WriteId,
    node: usize,
    version: Version,
    branch: u32,
    is_confirmed: bool,
    came_first: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct OrderChecker {
    /// By sender and serial.
    sent: FxHashMap<(PeerId, u32), Ordered>,
}

impl Ordered {
    fn verdict(&self) -> Result<(), String> {
        if self.is_confirmed && self.came_first {
            Err(format!("a message overtook {:?}", self.write))
        } else {
            Ok(())
        }
    }
}

impl OrderChecker {
    /// A message waits for a `write`, in a `branch`, of a `version` of a node's own key.
    pub fn on_sent(
        &mut self,
        message: (PeerId, u32),
        (write, branch): (WriteId, u32),
        (node, version): (usize, Version),
    ) {
        self.sent.insert(
            message,
            Ordered { write, node, version, branch, is_confirmed: false, came_first: false },
        );
    }

    pub fn on_received(
        &mut self,
        message: (PeerId, u32),
        branch: u32,
        held: impl Fn(usize) -> Option<Version>,
    ) -> Result<(), String> {
        let Some(it) = self.sent.get_mut(&message).filter(|it| it.branch == branch) else { return Ok(()) };
        it.came_first |= !it.version.may_become(held(it.node));
        it.verdict()
    }

    pub fn on_confirmed(&mut self, writer: PeerId, write: WriteId) -> Result<(), String> {
        let Some((_, it)) = self.sent.iter_mut().find(|(key, it)| (key.0, it.write) == (writer, write))
        else {
            return Ok(());
        };
        it.is_confirmed = true;
        it.verdict()
    }
}
