//! Packets on their way to one member. Godot never repeats a send that was refused, so reliable pieces wait here
//! while the session's own queue is full.

use std::collections::{HashMap, VecDeque};

use mesh_std::{Channel, Error, PeerId, Session};

use super::wire::{CHANNELS, Lane, Mode, Packet};

const MAX_WAITING_BYTES: usize = 32_000_000;

#[derive(Default)]
pub struct Outbox {
    waiting: [VecDeque<Vec<u8>>; CHANNELS as usize],
    waiting_bytes: usize,
    serials: HashMap<Lane, u16>,
}

impl Outbox {
    pub fn send(&mut self, session: &mut Session<'_>, to: PeerId, packet: &Packet) -> Result<(), Error> {
        let serial = self.serials.entry(packet.lane).or_default();
        *serial = serial.wrapping_add(1);
        let carrier = packet.lane.carrier();
        let mut pieces = packet.pieces(*serial, session.max_message_bytes(carrier));
        if packet.lane.mode != Mode::Reliable {
            // A full queue is one more way to lose an unreliable packet.
            _ = pieces.try_for_each(|piece| session.send(to, carrier, &piece));
            return Ok(());
        }
        if self.waiting_bytes + packet.bytes.len() > MAX_WAITING_BYTES {
            return Err(Error::Full);
        }
        for piece in pieces {
            self.waiting_bytes += piece.len();
            self.waiting[usize::from(packet.lane.channel)].push_back(piece);
        }
        self.flush(session, to);
        Ok(())
    }

    pub fn flush(&mut self, session: &mut Session<'_>, to: PeerId) {
        for (channel, queue) in (0..).zip(&mut self.waiting) {
            while let Some(piece) = queue.front()
                && session.send(to, Channel::Reliable(channel), piece) != Err(Error::Full)
            {
                self.waiting_bytes -= piece.len();
                queue.pop_front();
            }
        }
    }
}
