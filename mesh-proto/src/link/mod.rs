//! One secure, acknowledged connection, and the channels that run over it.

mod channel;
mod cipher;
mod congestion;
mod connection;
mod greeting;
mod handshake;
mod receipts;
mod recovery;
mod rtt;
mod ticket;

pub use channel::Channel;
pub(crate) use channel::{Channels, Inbox, Payload, Received, Serialized};
pub(crate) use connection::{Connection, Rejected};
pub(crate) use greeting::{Accept, Call, Cookie, Echo, Greeting, Hello, Refusal, Refuse, Terms};
pub(crate) use handshake::{Handshake, Identity, Side};
pub(crate) use recovery::Sent;
pub(crate) use rtt::Rtt;
pub(crate) use ticket::{Fates, Newest, Notice, Ticket};

/// A link's place in its machine's tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LinkId(pub u16);

impl LinkId {
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn all(count: usize) -> impl Iterator<Item = LinkId> + Clone {
        (0..count as u16).map(LinkId)
    }
}

#[cfg(test)]
mod tests;
