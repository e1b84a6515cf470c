//! Two ends of one link, with bad weather between them.

mod channels;
mod recovery;

use std::vec;
use std::vec::Vec;

use super::cipher::Cipher;
use super::{AckReport, Channels, LinkId, LinkParams, PacketSpace, Sent};
use crate::base::{Arena, Instant, Limits, Span};
use crate::wire::{Flags, Frames, HEADER, Header, Kind, Packet};

const LINK: LinkId = LinkId(0);

struct End {
    connection: PacketSpace,
    sent: Vec<Sent>,
    channels: Channels<'static>,
    /// The numbers of the packets that were taken.
    taken: Vec<u64>,
    /// Each report of fates, with the whole number of its newest packet.
    acks: Vec<(u64, AckReport)>,
}

impl End {
    /// Ends that have each already sent `history` packets.
    fn pair(limits: [&Limits; 2], history: u64) -> [End; 2] {
        let mut ends = limits.map(|own| {
            let params = LinkParams { datagram_bytes: own.datagram_bytes, ..LinkParams::default() };
            let mut connection =
                PacketSpace::new(Cipher::Trusted([0; 2]), &params, &params, Span::millis(20));
            (connection.recovery.next_number, connection.received.expected) = (history, history);
            End {
                connection,
                sent: vec![Sent::default(); own.in_flight.into()],
                channels: Channels::new(&mut Arena::Heap, own, 1, false),
                taken: Vec::new(),
                acks: Vec::new(),
            }
        });
        let windows = ends.each_ref().map(|end| end.channels.window());
        ends.iter_mut()
            .zip(windows.into_iter().rev())
            .for_each(|(end, theirs)| end.channels.start(LINK, theirs));
        ends
    }

    fn on_acks(&mut self, acks: AckReport) {
        if !acks.is_empty() {
            self.channels.on_acks(LINK, &acks);
            let newest = self.connection.recovery.next_number - 1;
            self.acks.push((newest - u64::from((newest as u16).wrapping_sub(acks.newest)), acks));
        }
    }

    /// The next datagram, if anything is due or `also` adds something.
    fn transmit(&mut self, now: Instant, also: impl FnOnce(&mut Packet<'_>)) -> Option<Vec<u8>> {
        let (losses, _) = self.connection.recovery.detect_losses(now, &self.sent);
        self.on_acks(losses);
        let (connection, mut out) = (&mut self.connection, [0; 1200]);
        let frames = &mut out[HEADER..][..connection.frame_room()];
        let mut packet = Packet::new(frames, connection.recovery.next_number);
        packet.budget = now >= connection.recovery.budget_at(self.sent.len());
        also(&mut packet);
        connection.received.write(now, &mut packet);
        self.channels.write(now, LINK, &mut packet);
        let (frames, tracked) = packet.leaving.then_some((packet.len(), packet.tracked))?;
        let len = connection.seal(Flags::NONE.with(Flags::ACK_SOON, tracked), frames, &mut out)?;
        connection.recovery.on_sent(now, len, tracked, u32::MAX, &mut self.sent);
        Some(out[..len].to_vec())
    }

    /// A packet that is sent as a relay sends one, with no look at what else is due.
    fn untracked(&mut self, now: Instant) -> Vec<u8> {
        let mut out = [0; 32];
        let len = self.connection.seal(Flags::NONE, 0, &mut out).unwrap();
        self.connection.recovery.on_sent(now, len, false, u32::MAX, &mut self.sent);
        out[..len].to_vec()
    }

    fn receive(&mut self, now: Instant, mut datagram: Vec<u8>) {
        let header = Header::parse(&datagram).unwrap();
        let Ok((number, frames)) = self.connection.open(header, &mut datagram) else { return };
        self.connection.received.record(now, number, header.flags);
        self.taken.push(number);
        for (kind, body) in Frames(frames) {
            if kind == Kind::ACK {
                let (acks, _) = self.connection.recovery.on_ack(
                    now,
                    &super::Ack::parse(body).unwrap(),
                    u16::MAX,
                    &self.sent,
                );
                self.on_acks(acks);
            } else {
                let channels = &mut self.channels;
                match kind {
                    Kind::CREDIT => channels.on_credit(LINK, body),
                    _ => channels.on_frame(LINK, number, kind, body),
                }
                .unwrap();
            }
        }
    }
}
