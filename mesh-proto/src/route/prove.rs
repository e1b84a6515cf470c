//! The datagrams of a handshake with identities, and the connection that they lead to.
//!
//! One datagram costs at most three X25519, and none before its MAC has been checked.

use super::identities::{Identities, PROOF, Proof};
use super::link::Path;
use super::{LinkHandler, Router};
use crate::base::{Arena, Identity, Instant, PeerId, PublicIdentity, Secret, Span};
use crate::link::{
    Agreement, Handshake, HandshakeMessage, Hello, LinkId, LinkParams, Noise, PacketSpace, Side,
};
use crate::wire::{Plain, TAG};

/// Writes a Reply or a Proof for the end whose side of the link is `theirs`.
fn write(kind: u8, theirs: &LinkParams, message: &[u8], key: &Secret, out: &mut [u8]) -> Option<usize> {
    let (head, rest) = out.split_first_chunk_mut()?;
    *head = [kind, theirs.label[0], theirs.label[1]];
    rest.get_mut(..message.len())?.copy_from_slice(message);
    HandshakeMessage::sign(key, &theirs.random, 3 + message.len(), out)
}

impl<'m> Router<'m> {
    /// Has every link prove an identity. With a `salt`, our id is the one that it gives, and so must each peer's be.
    pub fn add_identity(&mut self, arena: &mut Arena<'m>, ours: &Identity, salt: Option<[u8; 16]>) {
        let identities = Identities::new(arena, (self.links.rows.len(), self.datagram_bytes()), ours, salt);
        (self.links.identities, self.local) = (Some(arena.boxed(identities)), self.local.with_identity());
    }

    #[cfg(feature = "record")]
    pub fn exchange(&mut self) -> Option<&mut crate::recorder::Exchange> {
        Some(self.links.identities.as_mut()?.exchange())
    }

    /// Our own identity, or the one that a linked peer has proven.
    pub fn identity_of(&self, peer: PeerId) -> Option<PublicIdentity> {
        let identities = self.links.identities.as_ref()?;
        if peer == self.local.id { identities.ours() } else { identities.of(self.find(peer)?) }
    }

    pub(super) fn write_noise_hello(
        &mut self,
        id: LinkId,
        hello: &Hello,
        key: &Secret,
        out: &mut [u8],
    ) -> Option<usize> {
        let first = self.links.identities.as_mut()?.dial(id, hello, key, &mut self.random)?;
        let len = HandshakeMessage::Hello(*hello).write(out)?;
        out.get_mut(len..len + first.len())?.copy_from_slice(first);
        HandshakeMessage::sign(key, &hello.params.random, len + first.len(), out)
    }

    /// Works out the Reply for a link that has just begun to answer `hello`.
    pub(super) fn prepare_reply(
        &mut self,
        id: LinkId,
        (hello, datagram): (&Hello, &[u8]),
        handler: &impl LinkHandler,
    ) -> Option<()> {
        let (handshake, _) = self.links.rows[id.index()].handshake.as_ref()?;
        let first = &datagram.last_chunk::<{ Noise::FIRST + TAG }>()?[..Noise::FIRST];
        let identities = self.links.identities.as_mut()?;
        identities.answer(id, (hello, first), &handshake.ours, &handler.key(hello.from)?, &mut self.random)
    }

    pub(super) fn write_reply(
        &self,
        id: LinkId,
        (ours, theirs): (&LinkParams, &LinkParams),
        key: &Secret,
        out: &mut [u8],
    ) -> Option<usize> {
        write(Plain::REPLY, theirs, self.links.identities.as_ref()?.message(id, ours)?, key, out)
    }

    /// Takes a Reply or a Proof, and returns the link that it opens; `None` if it is not for us or not genuine.
    pub(super) fn on_noise(
        &mut self,
        now: Instant,
        path: Path,
        datagram: &[u8],
        handler: &mut impl LinkHandler,
    ) -> Option<LinkId> {
        let (&[kind, low, high], rest) = datagram.split_first_chunk()?;
        let (id, (message, _)) =
            (self.labelled(u16::from_le_bytes([low, high]))?, rest.split_last_chunk::<TAG>()?);
        let (peer, (handshake, answered_by)) = self.link(id).peer.zip(self.link(id).handshake)?;
        let key = handler
            .key(peer)
            .filter(|key| HandshakeMessage::is_signed(datagram, key, &handshake.ours.random))?;
        let identities = self.links.identities.as_mut()?;
        let (Agreement { cipher, identity }, theirs, proof) = match (kind, handshake.side) {
            (Plain::REPLY, Side::Dialling { .. }) => {
                let (agreement, theirs, last) =
                    identities.on_reply(now, (id, peer), &handshake.ours, message)?;
                let mut proof =
                    Proof { datagram: [0; PROOF], send_at: now, until: now + Handshake::PATIENCE };
                write(Plain::PROOF, &theirs, &last, &key, &mut proof.datagram)?;
                (agreement, theirs, Some(proof))
            }
            (Plain::PROOF, Side::Answering { theirs }) => {
                (identities.on_proof(now, (id, peer), &handshake.ours, message)?, theirs, None)
            }
            _ => return None,
        };
        // An id stays with its identity for as long as the link is in use.
        let link = &self.links.rows[id.index()];
        let is_taken = identities.of(id).is_some_and(|it| it != identity);
        if (is_taken && (link.connection.is_some() || link.is_held(now)))
            || !handler.on_proof(id, peer, identity)
        {
            return None;
        }
        identities.on_opened(id, identity, proof);
        match kind {
            Plain::REPLY => self.settle_dialled_address(id, path),
            _ => self.settle_answered_address(id, self.answered_address(id, answered_by, path)),
        }
        let packets = PacketSpace::new(cipher, &handshake.ours, &theirs, handshake.sent_at.age(now));
        self.open(now, id, packets, &theirs, path, handler).map(|()| id)
    }

    /// Writes our Proof if the peer may still lack it; or says when to look again.
    pub(super) fn write_proof(
        &mut self,
        now: Instant,
        id: LinkId,
        out: &mut [u8],
    ) -> Result<Option<(Path, usize)>, Instant> {
        let (link, proof) =
            (&self.links.rows[id.index()], self.links.identities.as_mut().ok_or(Instant::NEVER)?.proof(id));
        let waiting = link.connection.as_ref().filter(|it| !it.liveness.is_proven());
        proof.take_if(|proof| waiting.is_none() || now >= proof.until);
        let (proof, connection) = proof.as_mut().zip(waiting).ok_or(Instant::NEVER)?;
        if now < proof.send_at {
            return Err(proof.send_at);
        }
        proof.send_at =
            now + connection.packets.recovery.rtt.timeout().clamp(Span::millis(40), Span::millis(200));
        let len = out.first_chunk_mut().map(|out| *out = proof.datagram).map(|()| PROOF);
        Ok(self.path(now, id, false).zip(len))
    }

    /// Keeps a packet if it is for a link that waits for its Proof.
    pub(super) fn keep_if_early(&mut self, path: Path, label: u16, packet: &[u8]) -> Option<()> {
        let id = self.labelled(label)?;
        let (handshake, _) = self.link(id).handshake?;
        let is_awaited =
            matches!(handshake.side, Side::Answering { .. }) && handshake.ours.label == label.to_le_bytes();
        let identities = self.links.identities.as_mut().filter(|_| is_awaited)?;
        self.stats.unauthenticated += u64::from(!identities.keep_early((id, path), packet));
        Some(())
    }
}
