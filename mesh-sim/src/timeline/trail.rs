//! The last steps and events before a violation, in words.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;
use std::time::Duration;

use mesh_proto::{Event, PeerId};

use crate::clock::micros;
use crate::node::Node;

/// How many events are shown, and how many steps.
const EVENTS: usize = 10;
const STEPS: usize = 6;
const LONGEST_LINE: usize = 160;

/// A line's place among all that were noted, its time in microseconds, and its text.
type Line = (u64, u64, String);

/// Notes nothing until it is given an end, so that runs which pass do not pay for it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trail {
    until: Option<u64>,
    count: u64,
    /// Each node's latest events, and under `None` the latest steps.
    lines: BTreeMap<Option<Node>, VecDeque<Line>>,
}

impl Trail {
    pub fn keep_until(&mut self, until: Duration) {
        self.until = Some(micros(until));
    }

    fn note(&mut self, now: u64, node: Option<Node>, text: impl FnOnce() -> String) {
        if self.until.is_some_and(|until| now <= until) {
            let lines = self.lines.entry(node).or_default();
            if lines.len() == node.map_or(STEPS, |_| EVENTS) {
                lines.pop_front();
            }
            self.count += 1;
            lines.push_back((self.count, now, text()));
        }
    }

    pub fn on_step(&mut self, now: u64, step: impl Display) {
        self.note(now, None, || step.to_string());
    }

    pub fn on_event(
        &mut self,
        now: u64,
        node: Node,
        event: &Event<'_>,
        node_of: impl Fn(PeerId) -> Option<Node>,
    ) {
        // Turns come many times a second, and would crowd out all else.
        if !matches!(event, Event::Turn { .. }) {
            self.note(now, Some(node), || format!("{node}: {}", with_nodes(&format!("{event:?}"), node_of)));
        }
    }

    /// The last steps and the last events of `nodes`, or of all if none is named, in the order in which they came.
    pub fn last(&self, nodes: &[Node]) -> Vec<(Duration, String)> {
        let is_named = |node: Node| nodes.is_empty() || nodes.contains(&node);
        let named = self.lines.iter().filter(|(node, _)| node.is_some_and(is_named));
        let mut lines: Vec<&Line> = named.flat_map(|(_, lines)| lines).collect();
        lines.sort();
        lines.drain(..lines.len().saturating_sub(EVENTS));
        lines.extend(self.lines.get(&None).into_iter().flatten());
        lines.sort();
        lines.into_iter().map(|(_, at, text)| (Duration::from_micros(*at), text.clone())).collect()
    }
}

/// Puts its node in place of each peer id, and cuts a long text short.
fn with_nodes(text: &str, node_of: impl Fn(PeerId) -> Option<Node>) -> String {
    let node = |word: &str| {
        let id = u64::from_str_radix(word, 16).ok().filter(|_| word.len() == 16)?;
        node_of(PeerId::from_bytes(id.to_be_bytes()))
    };
    let words = text.split(|c: char| !c.is_alphanumeric()).filter_map(|word| Some((word, node(word)?)));
    let mut named = words.fold(text.to_owned(), |text, (word, node)| text.replace(word, &node.to_string()));
    if named.len() > LONGEST_LINE {
        named.replace_range(named.floor_char_boundary(LONGEST_LINE).., "…");
    }
    named
}
