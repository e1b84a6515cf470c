//! One secure, acknowledged connection, and the channels that run over it.

mod channel;
mod cipher;
mod congestion;
mod delivery;
mod handshake;
mod handshake_messages;
#[cfg(feature = "identity")]
mod noise;
mod packet_space;
mod received;
mod recovery;
mod rtt;

pub use channel::Channel;
pub(crate) use channel::{Channels, Inbox, Payload, Received, Serialized};
pub(crate) use cipher::Cipher;
pub(crate) use delivery::{AckReport, Carriers, Delivery, LatestPacket, PathSample};
pub(crate) use handshake::{Handshake, LocalPeer, Side};
pub(crate) use handshake_messages::{
    Accept, Call, Cookie, Echo, HandshakeMessage, Hello, LinkParams, Refusal, Refuse,
};
#[cfg(feature = "identity")]
pub(crate) use noise::{Agreement, Noise};
pub(crate) use packet_space::{PacketSpace, Rejected};
pub(crate) use received::{Ack, ShortAck};
pub(crate) use recovery::Sent;
pub(crate) use rtt::Rtt;

/// A link's place in its machine's tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LinkId(pub u16);

impl LinkId {
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn all(count: usize) -> impl ExactSizeIterator<Item = LinkId> + Clone {
        (0..count as u16).map(LinkId)
    }
}

#[cfg(test)]
mod tests;
