//! Each link's Noise handshake, and the identity that it has proven.
//!
//! The dialler's first message ends its Hello. The answerer's Reply takes the place of an Accept, and the dialler's Proof
//! is repeated until a packet comes back.

use super::link::Path;
use crate::base::{
    Arena, ByteColumn, Identity, Instant, Limits, PeerId, PublicIdentity, Random, Secret, Span, Table,
};
use crate::link::{Agreement, HandshakeMessage, Hello, LinkId, LinkParams, Noise};
use crate::wire::{Level, decode, encode};

/// The longest message: a key, a sealed key, and a sealed [`Introduction`].
const LONGEST: usize = 32 + 48 + PAYLOAD + 16;
const PAYLOAD: usize = 42;
/// A Proof: its kind and label, a sealed key, a sealed salt, and a MAC.
pub(super) const PROOF: usize = 3 + 48 + 32 + 16;
/// A message that fails has cost up to three X25519, so its link takes no other for this long.
const REST: Span = Span::millis(80);

type Message = heapless::Vec<u8, LONGEST, u8>;
/// With its identity, this gives a peer's id.
type Salt = [u8; 16];
/// The payload of a Reply.
type Introduction = (LinkParams, Level, Salt);

#[derive(Clone)]
struct Pending {
    /// Our randomness in the link's handshake that this belongs to.
    of: [u8; 16],
    noise: Noise,
    message: Message,
}

/// The last message of a handshake that we dialled.
#[derive(Clone)]
pub(super) struct Proof {
    pub datagram: [u8; PROOF],
    pub send_at: Instant,
    pub until: Instant,
}

#[derive(Clone, Default)]
struct Row {
    identity: Option<PublicIdentity>,
    pending: Option<Pending>,
    proof: Option<Proof>,
    rests_until: Instant,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Identities<'m> {
    /// `None` once it has been wiped.
    ours: Option<Identity>,
    /// `None` in a world, where the game gives the ids.
    salt: Option<Salt>,
    rows: Table<'m, Row>,
    #[cfg(feature = "record")]
    exchange: crate::recorder::Exchange,
    /// The last packet that overtook its link's Proof. Without this, a little jitter would cost a round trip.
    early: ByteColumn<'m>,
    early_on: Option<(LinkId, Path)>,
}

fn message(noise: &mut Noise, payload: &[u8]) -> Option<Message> {
    let mut bytes = [0; LONGEST];
    let len = noise.write(payload, &mut bytes)?;
    Message::from_slice(&bytes[..len]).ok()
}

impl<'m> Identities<'m> {
    pub const fn memory(limits: &Limits, links: usize) -> usize {
        if limits.has_identities() {
            Table::<Self>::memory(1)
                + Table::<Row>::memory(links)
                + ByteColumn::memory(1, limits.datagram_bytes as usize)
        } else {
            0
        }
    }

    pub fn new(
        arena: &mut Arena<'m>,
        (links, datagram_bytes): (usize, usize),
        ours: &Identity,
        salt: Option<Salt>,
    ) -> Self {
        let (rows, early) = (arena.table(links), ByteColumn::new(arena, 1, datagram_bytes));
        Identities {
            ours: Some(ours.clone()),
            salt,
            rows,
            early,
            early_on: None,
            #[cfg(feature = "record")]
            exchange: Default::default(),
        }
    }

    pub fn wipe(&mut self) {
        self.ours = None;
        #[cfg(feature = "record")]
        drop(core::mem::take(&mut self.exchange));
        self.rows.fill(Row::default());
    }

    pub fn ours(&self) -> Option<PublicIdentity> {
        self.ours.as_ref().map(Identity::public)
    }

    /// What the peer on a link has proven.
    pub fn of(&self, link: LinkId) -> Option<PublicIdentity> {
        self.rows[link.index()].identity
    }

    pub fn forget(&mut self, link: LinkId) {
        self.rows[link.index()] = Row::default();
    }

    pub fn on_opened(&mut self, link: LinkId, identity: PublicIdentity, proof: Option<Proof>) {
        self.rows[link.index()] = Row { identity: Some(identity), proof, ..Row::default() };
    }

    pub fn proof(&mut self, link: LinkId) -> &mut Option<Proof> {
        &mut self.rows[link.index()].proof
    }

    pub fn has_proof(&self, link: LinkId) -> bool {
        self.rows[link.index()].proof.is_some()
    }

    /// Keeps a packet until its link's Proof has come; false if it takes the place of another.
    pub fn keep_early(&mut self, on: (LinkId, Path), packet: &[u8]) -> bool {
        self.early.set(0, packet);
        self.early_on.replace(on).is_none()
    }

    /// Copies out the packet that came by this path before a link's Proof, and returns its length.
    pub fn take_early(&mut self, on: (LinkId, Path), out: &mut [u8]) -> Option<usize> {
        let packet = self.early_on.take_if(|it| *it == on).map(|_| self.early.get(0))?;
        out.get_mut(..packet.len())?.copy_from_slice(packet);
        Some(packet.len())
    }

    fn pending(&self, link: LinkId, ours: &LinkParams) -> Option<&Pending> {
        self.rows[link.index()].pending.as_ref().filter(|it| it.of == ours.random)
    }

    /// What we have to send in a link's handshake.
    pub fn message(&self, link: LinkId, ours: &LinkParams) -> Option<&[u8]> {
        self.pending(link, ours).map(|it| it.message.as_slice())
    }

    /// The prologue is the Hello, less what may change between its repeats.
    fn begin(&self, dials: bool, hello: &Hello, key: &Secret, random: &mut Random) -> Option<Noise> {
        let (mut prologue, hello) = ([0; 64], Hello { leads: false, resumes: None, cookie: None, ..*hello });
        let len = HandshakeMessage::Hello(hello).write(&mut prologue)?;
        let ephemeral = Identity::from_bytes(random.bytes());
        Some(Noise::new(dials, &prologue[..len], self.ours.as_ref()?, &ephemeral, key))
    }

    /// The message that ends our `hello`.
    pub fn dial(&mut self, link: LinkId, hello: &Hello, key: &Secret, random: &mut Random) -> Option<&[u8]> {
        if self.pending(link, &hello.params).is_none() {
            let mut noise = self.begin(true, hello, key, random)?;
            let message = message(&mut noise, &[])?;
            self.rows[link.index()].pending = Some(Pending { of: hello.params.random, noise, message });
        }
        self.message(link, &hello.params)
    }

    /// Takes the `first` message, which ended a Hello, and makes the Reply.
    pub fn answer(
        &mut self,
        link: LinkId,
        (hello, first): (&Hello, &[u8]),
        ours: &LinkParams,
        key: &Secret,
        random: &mut Random,
    ) -> Option<()> {
        let noise = self.begin(false, hello, key, random)?;
        #[cfg(feature = "record")]
        let noise = noise.through(&mut self.exchange, self.ours.as_ref()?, first)?;
        let (mut noise, _) = noise.read(first, &mut [])?;
        let (introduction, mut payload): (Introduction, _) =
            ((*ours, ours.level, self.salt.unwrap_or_default()), [0; PAYLOAD]);
        let len = encode(&introduction, &mut payload)?;
        let message = message(&mut noise, &payload[..len])?;
        self.rows[link.index()].pending = Some(Pending { of: ours.random, noise, message });
        Some(())
    }

    fn read<'a>(
        &mut self,
        now: Instant,
        (link, ours): (LinkId, &LinkParams),
        message: &[u8],
        out: &'a mut [u8],
    ) -> Option<(Noise, &'a [u8])> {
        let rests_until = &mut self.rows[link.index()].rests_until;
        (now >= *rests_until).then(|| *rests_until = now + REST)?;
        let noise = &self.pending(link, ours)?.noise;
        #[cfg(feature = "record")]
        let noise = noise.clone().through(&mut self.exchange, self.ours.as_ref()?, message)?;
        noise.read(message, out)
    }

    #[cfg(feature = "record")]
    pub fn exchange(&mut self) -> &mut crate::recorder::Exchange {
        &mut self.exchange
    }

    fn vouches(&self, agreement: &Agreement, salt: &Salt, peer: PeerId) -> bool {
        self.salt.is_none() || agreement.identity.peer_id(salt) == peer
    }

    /// Takes a Reply from `peer`. Returns what is agreed, its side of the link, and our last message.
    pub fn on_reply(
        &mut self,
        now: Instant,
        (link, peer): (LinkId, PeerId),
        ours: &LinkParams,
        reply: &[u8],
    ) -> Option<(Agreement, LinkParams, Message)> {
        let mut payload = [0; 2 * PAYLOAD];
        let (mut noise, payload) = self.read(now, (link, ours), reply, &mut payload)?;
        let (theirs, level, salt): Introduction = decode(payload)?;
        let last = message(&mut noise, &self.salt.unwrap_or_default())?;
        let agreement = noise.finish().filter(|it| self.vouches(it, &salt, peer))?;
        Some((agreement, LinkParams { level, ..theirs }, last))
    }

    /// Takes a Proof from `peer`.
    pub fn on_proof(
        &mut self,
        now: Instant,
        (link, peer): (LinkId, PeerId),
        ours: &LinkParams,
        proof: &[u8],
    ) -> Option<Agreement> {
        let mut payload = [0; 2 * PAYLOAD];
        let (noise, payload) = self.read(now, (link, ours), proof, &mut payload)?;
        let salt = decode(payload)?;
        noise.finish().filter(|it| self.vouches(it, &salt, peer))
    }
}
