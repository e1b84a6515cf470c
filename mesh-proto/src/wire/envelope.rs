//! What a datagram is wrapped in while a rendezvous relays it.

use super::Plain;
use crate::base::PeerId;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Envelope {
    /// The secret by which the rendezvous and the peer on this hop know each other.
    pub pass: [u8; 8],
    pub from: PeerId,
    pub to: PeerId,
}

impl Envelope {
    pub const LEN: usize = 25;

    #[cfg(feature = "rendezvous")]
    pub fn parse(datagram: &[u8]) -> Option<(Envelope, &[u8])> {
        let ((kind, pass, from, to), inner) = super::decode_prefix::<(u8, _, _, _)>(datagram)?;
        (kind == Plain::RELAY).then_some((Envelope { pass, from, to }, inner))
    }

    /// Wraps the first `len` bytes of `out`, and returns the new length.
    pub fn wrap(&self, len: usize, out: &mut [u8]) -> Option<usize> {
        let whole = out.get_mut(..Self::LEN + len)?;
        whole.copy_within(..len, Self::LEN);
        super::encode(&(Plain::RELAY, self.pass, self.from, self.to), whole)?;
        Some(whole.len())
    }
}
