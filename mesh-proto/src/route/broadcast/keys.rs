//! The keys of broadcasts: each member has its own, hands it out over its links, and replaces it when a member goes.
//!
//! A member has two places for keys. It seals with one while the key in the other is on its way, so that no link has to
//! do without broadcasts meanwhile.

use crate::base::{PeerId, Random, Secret};
use crate::link::{AckReport, Cipher, Delivery, LatestPacket, LinkId};
use crate::wire::{Kind, Packet};

fn cipher(key: &Secret, seals: bool) -> Cipher {
    match seals {
        true => Cipher::Sealed { sending: key.clone(), receiving: key.clone() },
        false => Cipher::Trusted([key.0[0], key.0[1]]),
    }
}

/// What one link's peer has of our keys.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Receiver {
    /// The member that may have been given a key, on any connection.
    trusted: Option<PeerId>,
    is_reached: bool,
    /// Our newest key, and whether it has the one in use.
    newest: Option<Delivery>,
    has_key: bool,
}

impl Receiver {
    pub fn on_opened(self) -> Receiver {
        Receiver { trusted: self.trusted, ..Receiver::default() }
    }

    pub fn on_acks(&mut self, acks: &AckReport) {
        self.newest.iter_mut().for_each(|delivery| delivery.on_acks(acks));
    }

    /// Takes which `member` the link now leads to, and whether a key could get there. True if one that had a key is gone.
    pub fn review(&mut self, member: Option<PeerId>, is_reached: bool) -> bool {
        let is_gone = self.trusted.is_some() && self.trusted != member;
        if is_gone {
            *self = Receiver::default();
        }
        self.is_reached = is_reached && member.is_some();
        self.trusted = if self.is_reached { member } else { self.trusted };
        is_gone
    }

    pub fn has_key(&self) -> bool {
        self.has_key
    }

    pub fn is_owed(&self) -> bool {
        self.is_reached && matches!(self.newest, None | Some(Delivery::Pending))
    }

    /// Hands it the key again, which it acknowledges at once and in full.
    pub fn ask_for_ack(&mut self) {
        self.newest.take_if(|it| *it == Delivery::Acked);
    }

    fn has_newest(&self) -> bool {
        self.newest == Some(Delivery::Acked)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct OurKeys {
    /// The place of the key in use.
    place: bool,
    current: Secret,
    next: Option<Secret>,
}

impl OurKeys {
    pub fn new(random: &mut Random) -> OurKeys {
        OurKeys { place: false, current: Secret(random.bytes()), next: None }
    }

    /// The place of the key in use, and what seals with it.
    pub fn cipher(&self, seals: bool) -> (bool, Cipher) {
        (self.place, cipher(&self.current, seals))
    }

    /// Makes a new key if `is_stale`, and uses that once every member within reach has it.
    pub fn review<T>(
        &mut self,
        is_stale: bool,
        random: &mut Random,
        rows: &mut [T],
        receiver: impl Fn(&mut T) -> &mut Receiver,
    ) {
        if is_stale {
            self.next = Some(Secret(random.bytes()));
            rows.iter_mut().for_each(|row| receiver(row).newest = None);
        }
        let is_ready = |it: &mut Receiver| !(it.is_reached && it.has_key) || it.has_newest();
        if let Some(next) = self.next.take_if(|_| rows.iter_mut().map(&receiver).all(is_ready)) {
            (self.place, self.current) = (!self.place, next);
            rows.iter_mut().for_each(|row| receiver(row).has_key = false);
        }
        if self.next.is_none() {
            rows.iter_mut().map(receiver).for_each(|it| it.has_key |= it.has_newest());
        }
    }

    /// Writes our newest key for the peer on `link`, with the `number` of our next broadcast.
    pub fn write(&self, link: LinkId, number: u32, receiver: &mut Receiver, packet: &mut Packet<'_>) {
        let (place, key) = self.next.as_ref().map_or((self.place, &self.current), |next| (!self.place, next));
        let [a, b, c, d] = number.to_le_bytes();
        if let Some((head, rest)) =
            packet.frame(Kind::GROUP_KEY, 37).and_then(|it| it.split_first_chunk_mut())
        {
            *head = [link.0 as u8 | u8::from(place) << 7, a, b, c, d];
            rest.copy_from_slice(&key.0);
        }
        receiver.newest.get_or_insert(Delivery::Pending).sent(packet);
    }
}

/// What we have of the keys of one link's peer.
#[derive(Clone, Debug, Default)]
pub(super) struct TheirKeys {
    keys: [Option<Secret>; 2],
    newest: bool,
    newest_packet: LatestPacket,
    /// The peer's name for its link to us.
    link: LinkId,
    /// No broadcast with a lower number is taken.
    next_number: u32,
    /// The number of the link's last packet that came by broadcast.
    last_packet: u64,
}

impl TheirKeys {
    pub fn on_frame(&mut self, number: u64, body: &[u8]) -> Option<()> {
        let (&[first, ref from @ ..], key) = body.split_first_chunk::<5>()?;
        let key = Secret(*key.first_chunk()?);
        if self.newest_packet.take(number) {
            // A later key may overtake broadcasts that are still good.
            if !self.is_known() {
                self.next_number = u32::from_le_bytes(*from);
            }
            (self.link, self.newest) = (LinkId((first & 0x3f).into()), first > 0x7f);
            self.keys[usize::from(self.newest)] = Some(key);
        }
        Some(())
    }

    pub fn is_known(&self) -> bool {
        self.keys.iter().any(Option::is_some)
    }

    pub fn link(&self) -> LinkId {
        self.link
    }

    pub fn cipher(&self, place: bool, seals: bool) -> Option<Cipher> {
        Some(cipher(self.keys[usize::from(place)].as_ref()?, seals))
    }

    pub fn is_new(&self, number: u32) -> bool {
        (self.next_number..u32::MAX).contains(&number)
    }

    /// Takes a broadcast that was new and genuine. Once the newest key is in use, whoever has the other may forge no more.
    pub fn on_opened(&mut self, place: bool, number: u32) {
        self.next_number = number + 1;
        if place == self.newest {
            self.keys[usize::from(!place)] = None;
        }
    }

    /// The number of the link's packet that a broadcast stands for.
    pub fn packet_number(&mut self, low: u8, high: Option<u32>) -> u64 {
        let counted = self.last_packet + u64::from(low.wrapping_sub(self.last_packet as u8));
        self.last_packet = high.map_or(counted, |high| u64::from(high) << 8 | u64::from(low));
        self.last_packet
    }
}
