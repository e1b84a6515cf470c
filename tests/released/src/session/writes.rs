//! Numbered writes, and the check that a confirmed one stays unless its loss was reported (G4).
//!
//! Each key has one writing node, and each value starts with a number that rises. So a write has survived
//! if its key holds its number or a later one.

use std::collections::BTreeMap;

use crate::Verdict;
use crate::machines::{Id, Peer};
use crate::stage::require;

struct Write {
    writer: Id,
    key: String,
    number: u32,
    len: usize,
}

#[derive(Default)]
pub struct Writes {
    last_number: u32,
    /// By writer and write.
    unconfirmed: BTreeMap<(Id, Id), Write>,
    /// Those confirmed since the members last agreed.
    recent: Vec<Write>,
    /// The least number that each key may hold from now on, since every member has had it.
    agreed: BTreeMap<String, u32>,
    has_branched: bool,
    confirmed_bytes: usize,
}

fn value(number: u32, len: usize) -> Vec<u8> {
    number.to_le_bytes().into_iter().cycle().take(len).collect()
}

fn number_in(value: &[u8]) -> u32 {
    value.first_chunk().map_or(0, |&head| u32::from_le_bytes(head))
}

impl Writes {
    pub fn make(&mut self, peer: &mut dyn Peer, key: String, len: usize) {
        self.last_number += 1;
        let (writer, number) = (peer.id(), self.last_number);
        if let Some(write) = peer.set(&key, &value(number, len)) {
            self.unconfirmed.insert((writer, write), Write { writer, key, number, len });
        }
    }

    pub fn on_confirmed(&mut self, writer: Id, write: Id) {
        if let Some(write) = self.unconfirmed.remove(&(writer, write)) {
            self.confirmed_bytes += write.len;
            self.recent.push(write);
        }
    }

    pub fn on_branched(&mut self) {
        self.has_branched = true;
    }

    pub fn on_state_replaced(&mut self, writer: Id) {
        self.recent.retain(|write| write.writer != writer);
        // `StateReplaced` overtakes unread outcomes, so a confirmation from the lost branch may still follow.
        self.unconfirmed.retain(|_, write| write.writer != writer);
    }

    pub fn confirmed_bytes(&self) -> usize {
        self.confirmed_bytes
    }

    pub fn has_recent_by(&self, writer: Id) -> bool {
        self.recent.iter().any(|write| write.writer == writer)
    }

    /// Checks the table that all members have come to agree on.
    pub fn check_agreed(
        &mut self,
        table: &BTreeMap<String, Vec<u8>>,
        is_running: impl Fn(Id) -> bool,
    ) -> Verdict {
        // A writer that has gone could not be told that its branch lost.
        let has_branched = std::mem::take(&mut self.has_branched);
        for write in self.recent.drain(..).filter(|write| is_running(write.writer) || !has_branched) {
            let least = self.agreed.entry(write.key).or_default();
            *least = write.number.max(*least);
        }
        for (key, &least) in &self.agreed {
            let held = table.get(key).map_or(&[][..], Vec::as_slice);
            let number = number_in(held);
            require(number >= least, || {
                format!("confirmed write {least} is lost: {key} holds write {number}")
            })?;
            require(held == value(number, held.len()), || format!("{key} holds what nobody wrote"))?;
        }
        Ok(())
    }
}
