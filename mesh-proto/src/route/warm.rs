//! [Warming](crate::base::warm) what the router keeps for one link.

use super::Router;
use crate::base::{Instant, warm};
use crate::link::LinkId;
use crate::wire::Header;

impl Router<'_> {
    /// The link that a datagram says that it is for. Nothing has been checked.
    pub fn addressee(&self, datagram: &[u8]) -> Option<LinkId> {
        self.labelled(Header::parse(datagram)?.label)
    }

    /// Puts the links that are due in order, unless some still wait.
    pub fn line_up(&mut self, now: Instant) {
        self.schedule.line_up(now);
    }

    /// The link that is to be served after so many others.
    pub fn in_line(&self, others: usize) -> Option<LinkId> {
        self.schedule.line().iter().nth_back(others).copied()
    }

    /// Warms the records of a link's last packet and its next. It reads the link's row.
    pub fn warm_records(&self, id: LinkId) {
        let sent = &self.links.sent[id.index() * self.links.in_flight..][..self.links.in_flight];
        let next = self.link(id).connection.as_ref().map_or(0, |it| it.packets.recovery.next_number as usize);
        [next.wrapping_sub(1), next].into_iter().for_each(|number| warm(&sent[number & (sent.len() - 1)]));
    }

    pub fn warm(&self, id: LinkId) {
        warm(self.link(id));
        self.links.sizes.get(id.index()).into_iter().for_each(warm);
        self.channels.warm(id);
    }
}
