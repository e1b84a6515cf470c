//! Sending once what several links have to say.
//!
//! A broadcast is one packet of each link that it names, with that link's next number and an acknowledgement. So the
//! layers above write, acknowledge and repair as ever, and none knows how its frames travelled. A link's packets go
//! this way only while its peer is seen to hear them.
//!
//! Invariants: a key and a number seal one broadcast; a key only travels over a link, and only to a member; a receiver
//! takes a sender's broadcasts in rising order, and none from before it was given the key.

mod bundle;
mod heading;
mod keys;
mod links;
mod listener;
mod receive;
mod send;

pub(crate) use heading::Heading;
use keys::{OurKeys, Receiver, TheirKeys};
use listener::Listener;
pub(crate) use send::Draft;

use crate::base::{Address, Instant, Limits, Span, Table};
use crate::link::{AckReport, LinkId};

/// A set of links has 64 bits. Only joiners take a link beyond those.
const MAX_LINKS: usize = 64;

/// What is known about the peer on one connection.
#[derive(Clone, Debug, Default)]
struct Row {
    theirs: TheirKeys,
    receiver: Receiver,
    listener: Listener,
    /// Whether the link holds a message that not every member may read.
    is_private: bool,
    /// How many broadcasts have been too short for what the link had, since it last had a datagram for that reason.
    overflows: u8,
    /// When a broadcast last carried the link's packet.
    carried_at: Instant,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Broadcast<'m> {
    to: Option<Address>,
    /// The game's own time between probes, while scarce air has us use a longer one.
    probe_every: Option<Span>,
    keys: OurKeys,
    number: u32,
    /// The link with which the next broadcast starts.
    first: u32,
    /// How many datagrams the machine had sent after the last broadcast was drafted.
    drafted_after: u64,
    offer_at: Instant,
    rows: Table<'m, Row>,
    /// Where a link's packet is written. One that then did not fit the broadcast waits here, sealed.
    packet: Table<'m, u8>,
    left_over: Option<(LinkId, usize)>,
}

impl<'m> Broadcast<'m> {
    const fn rows(limits: &Limits) -> usize {
        if limits.links() < MAX_LINKS { limits.links() } else { MAX_LINKS }
    }

    pub fn on_opened(&mut self, link: LinkId) {
        if let Some(row) = self.rows.get_mut(link.index()) {
            // Messages may have been waiting for the connection.
            *row = Row { receiver: row.receiver.on_opened(), is_private: row.is_private, ..Row::default() };
        }
    }

    /// Takes a GroupKey frame; `None` if it is malformed.
    pub fn on_key(&mut self, link: LinkId, number: u64, body: &[u8]) -> Option<()> {
        self.rows.get_mut(link.index()).map_or(Some(()), |row| row.theirs.on_frame(number, body))
    }

    #[inline(never)]
    pub fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        if let Some(row) = self.rows.get_mut(link.index()) {
            row.receiver.on_acks(acks);
            row.listener.on_acks(acks);
        }
    }
}
