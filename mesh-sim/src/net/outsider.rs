//! An attacker with no key, who records datagrams and sends them again, and whom no node may amplify (G9).

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;

use crate::node::Node;

const MAX_CAPTURED: usize = 64;

#[derive(Clone, Debug, Default)]
pub(crate) struct Outsider {
    /// Some recent datagrams with their receivers, newest first.
    captured: VecDeque<(Node, Vec<u8>)>,
    /// For each node, the bytes that it has had from the outsider since it booted, less those that it sent back.
    credit: BTreeMap<Node, i64>,
}

impl Outsider {
    /// Records every datagram that is not a data packet, and a sample of those, chosen by `serial`.
    pub fn capture(&mut self, serial: u64, to: Node, bytes: &[u8]) {
        if serial.is_multiple_of(61) || bytes.first().is_some_and(|&kind| kind < 0x80) {
            self.captured.truncate(MAX_CAPTURED - 1);
            self.captured.push_front((to, bytes.to_vec()));
        }
    }

    /// A recorded datagram with its receiver: as it was, cut short, with one bit flipped, or turned to noise.
    pub fn forge(&self, random: &mut Rng) -> Option<(Node, Vec<u8>)> {
        let (to, mut bytes) = random.choice(&self.captured).cloned()?;
        let (at, bit) = (random.usize(..bytes.len()), random.u8(..8));
        match random.u8(..5) {
            0 => bytes.truncate(at),
            1 => bytes[at] ^= 1 << bit,
            2 => {
                bytes.resize(random.usize(1..1500), 0);
                random.fill(&mut bytes[1..]);
            }
            _ => {}
        }
        Some((to, bytes))
    }

    pub fn on_boot(&mut self, node: Node) {
        self.credit.remove(&node);
    }

    pub fn on_sent_to(&mut self, node: Node, len: usize) {
        *self.credit.entry(node).or_default() += len as i64;
    }

    /// Counts a node's reply, and returns false if it has now sent more than it was sent.
    pub fn allows_reply(&mut self, node: Node, len: usize) -> bool {
        let credit = self.credit.entry(node).or_default();
        *credit -= len as i64;
        *credit >= 0
    }
}
