//! What a peer would send now.
//!
//! A packet is written by a copy of its sender, so nothing is ever taken for delivered and each packet
//! repeats all that is owed. To lose one is therefore not to deliver it.

use std::vec::Vec;

use super::node::{LATER, Node, PEERS, link};
use crate::base::tests::written;
use crate::base::{Instant, SessionTime, Span};
use crate::consensus::log::Epoch;
use crate::consensus::tests::cluster::id;
use crate::ledger::Index;
use crate::link::Rtt;
use crate::route::PacketContext;
use crate::wire::{Kind, Level, decode_prefix};

#[derive(Clone, Debug)]
pub struct Sent {
    pub from: u8,
    /// Packets of one seating share a number, so that sending changes no state.
    pub number: u64,
    pub frames: Vec<(Kind, Vec<u8>)>,
    /// A joiner's Request, for this attempt.
    pub request: Option<u32>,
    /// A branch info, which says that this seating of the receiver has ended.
    pub removal: Option<Index>,
}

pub fn context<T>(now: Instant, peer: u8, level: Level, act: impl FnOnce(&PacketContext<'_>) -> T) -> T {
    let (rtt, link) = (&Rtt::new(Span::millis(20)), link(peer));
    act(&PacketContext { now, link, peer: id(peer.into()), address: None, responsive: true, level, rtt })
}

impl Node {
    /// A packet for each peer.
    pub fn outbox(&self, level: Level) -> [Sent; PEERS] {
        let mut it = self.consensus.clone();
        core::array::from_fn(|to| {
            let frames = context(LATER, to as u8, level, |cx| {
                written(1100, 1, |packet| {
                    it.write_voter_state(cx, |_| true, packet);
                    if self.hears >> to & 1 != 0 {
                        it.write_log(cx, SessionTime::ZERO, packet);
                    }
                })
            });
            let peer = it.peer(link(to as u8));
            let removal = peer.state.filter(|_| it.is_seated() && !peer.is_same_branch());
            Sent {
                from: self.number,
                number: 2 + 2 * u64::from(self.seatings),
                frames,
                request: (!it.is_seated()).then_some(self.attempt),
                removal: removal.map(|state| state.admitted),
            }
        })
    }
}

impl Sent {
    /// The same, had there been room for only one entry; `None` if it has no more than that.
    pub fn cut_short(&self) -> Option<Sent> {
        let mut sent = self.clone();
        let (_, body) = sent.frames.iter_mut().find(|(kind, _)| *kind == Kind::APPEND)?;
        let rest = decode_prefix::<(Epoch, Index, Index, bool, &[u8])>(body)?.1.len();
        body.truncate(body.len() - rest);
        (rest > 0).then_some(sent)
    }
}
