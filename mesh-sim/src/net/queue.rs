//! The simulator's queue of future events, in order of time.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use mesh_proto::Address;

use crate::node::Node;

#[derive(Clone, Debug)]
pub(crate) struct Datagram {
    pub from: Address,
    pub to: Address,
    /// The node that it is on its way to.
    pub node: Node,
    /// Whether it has been through that node's access point.
    pub is_in: bool,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub(crate) enum SimEvent {
    Arrival(Box<Datagram>),
    Wake(Node),
    Tick,
    /// A node's radio starts or ends a frame. The driver keeps these to itself.
    Air(Node),
}

#[derive(Clone, Debug)]
struct Item {
    /// The time and then a serial, so that events at one instant keep the order in which they were scheduled.
    key: u128,
    event: SimEvent,
}

impl Item {
    fn at(&self) -> u64 {
        (self.key >> 64) as u64
    }
}

/// The earliest is the greatest, and so comes first out of the heap.
impl Ord for Item {
    fn cmp(&self, other: &Item) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl PartialOrd for Item {
    fn partial_cmp(&self, other: &Item) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Item {
    fn eq(&self, other: &Item) -> bool {
        self.key == other.key
    }
}

impl Eq for Item {}

/// Times are in microseconds.
#[derive(Debug, Default)]
pub(crate) struct EventQueue {
    items: BinaryHeap<Item>,
    /// How many events have ever been scheduled.
    pub scheduled: u64,
    /// Datagrams that have arrived, kept so that the next ones need no allocation.
    #[expect(clippy::vec_box, reason = "it is the boxes that are reused")]
    spare: Vec<Box<Datagram>>,
}

impl Clone for EventQueue {
    fn clone(&self) -> EventQueue {
        EventQueue { items: self.items.clone(), scheduled: self.scheduled, spare: Vec::new() }
    }
}

impl EventQueue {
    pub fn schedule(&mut self, at: u64, event: SimEvent) {
        self.scheduled += 1;
        self.items.push(Item { key: u128::from(at) << 64 | u128::from(self.scheduled), event });
    }

    pub fn schedule_arrival(
        &mut self,
        at: u64,
        from: Address,
        to: Address,
        (node, is_in): (Node, bool),
        bytes: &[u8],
    ) {
        let blank = || Box::new(Datagram { from, to, node, is_in, bytes: Vec::new() });
        let mut datagram = self.spare.pop().unwrap_or_else(blank);
        (datagram.from, datagram.to, datagram.node, datagram.is_in) = (from, to, node, is_in);
        bytes.clone_into(&mut datagram.bytes);
        self.schedule(at, SimEvent::Arrival(datagram));
    }

    /// Takes out every datagram that is on its way from an address.
    pub fn drop_arrivals_from(&mut self, is_sender: impl Fn(Address) -> bool) {
        self.items.retain(|item| !matches!(&item.event, SimEvent::Arrival(it) if is_sender(it.from)));
    }

    pub fn recycle(&mut self, datagram: Box<Datagram>) {
        self.spare.push(datagram);
    }

    #[inline]
    pub fn peek(&self) -> Option<(u64, &SimEvent)> {
        self.items.peek().map(|item| (item.at(), &item.event))
    }

    pub fn pop(&mut self) -> Option<(u64, SimEvent)> {
        self.items.pop().map(|item| (item.at(), item.event))
    }
}
