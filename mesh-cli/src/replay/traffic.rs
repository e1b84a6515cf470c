//! Brings each datagram of a recording together with the packets that it held, and decodes both.

use std::fmt;

use mesh_std::record::{Entry, Packet, Passage};
use mesh_std::{Address, PeerId};
use serde::Serialize;

use super::grammar::{describe, hex, var};
use super::{updates, words};
use crate::output::Text;

/// No session takes a longer datagram, so nothing longer is decoded.
const LONGEST: usize = 1200;
/// A broadcast holds a packet for each link.
const MOST_PACKETS: usize = 128;

#[derive(Serialize)]
pub struct Datagram {
    #[serde(skip)]
    pub at: f64,
    way: &'static str,
    pub address: Text<Address>,
    bytes: usize,
    pub kind: String,
    /// What it says, if it is of a kind that is not sealed.
    pub text: Option<String>,
    pub packets: Vec<Opened>,
}

#[derive(Serialize)]
pub struct Opened {
    pub peer: Text<PeerId>,
    number: u64,
    pub frames: Vec<Frame>,
    #[serde(skip)]
    passage: Passage,
}

#[derive(Serialize)]
pub struct Frame {
    pub kind: String,
    text: String,
}

impl Frame {
    fn of(text: String) -> Frame {
        Frame { kind: words::kind(&text), text }
    }

    fn split_off(rest: &mut &[u8], entities: Option<u16>) -> Option<Frame> {
        let mut after = *rest;
        let (&kind, len) = (after.split_off_first()?, var(&mut after)?);
        let mut body = after.split_off(..len.try_into().ok()?)?;
        *rest = after;
        let text = describe("Frame", &[&[kind], body].concat());
        let motion = (|| {
            let head = text.split_once(" updates=").filter(|(head, _)| head.starts_with("Motion("))?.0;
            Some(format!("{head} updates={})", var(&mut body).and(updates::describe(body, entities?))?))
        })();
        Some(Frame::of(motion.unwrap_or(text)))
    }
}

impl Opened {
    fn of(&Packet { passage, peer, number, bytes, .. }: &Packet<'_>, entities: Option<u16>) -> Opened {
        let mut rest = &bytes[..bytes.len().min(LONGEST)];
        let frames = if matches!(passage, Passage::BlobReceived | Passage::BlobSent) {
            vec![Frame::of(format!("Blob{}", describe("Bulk", rest)))]
        } else {
            let mut frames: Vec<_> = std::iter::from_fn(|| Frame::split_off(&mut rest, entities)).collect();
            frames.extend((!rest.is_empty()).then(|| Frame::of(format!("?<{}>", hex(rest)))));
            frames
        };
        Opened { peer: Text(peer), number, frames, passage }
    }
}

impl Datagram {
    fn of(at: f64, way: &'static str, address: Address, bytes: &[u8]) -> Datagram {
        let plain = |bytes: &[u8]| {
            let text = describe("Datagram", bytes);
            (words::kind(&text), Some(text))
        };
        let (kind, text) = match bytes {
            _ if bytes.len() > LONGEST => ("oversized".into(), None),
            [0x80..=0xff, ..] => ("sealed".into(), None),
            [0x40..0x80, ..] => ("broadcast".into(), None),
            // A Hello, an Accept, a Beacon, a Reply and a Proof end in a MAC.
            [3 | 4 | 6 | 10 | 11, ..] => plain(&bytes[..bytes.len().saturating_sub(16).max(1)]),
            _ => plain(bytes),
        };
        Datagram { at, way, address: Text(address), bytes: bytes.len(), kind, text, packets: Vec::new() }
    }
}

impl fmt::Display for Datagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Datagram { way, address, bytes, kind, .. } = self;
        write!(f, "{way:<3} {address} {bytes} B {}", self.text.as_ref().unwrap_or(kind))?;
        if self.text.is_none() && self.packets.is_empty() {
            f.write_str(", with no packet of its own")?;
        }
        self.packets.iter().try_for_each(|Opened { peer, number, frames, .. }| {
            write!(f, " | {peer} #{number}")?;
            frames.iter().try_for_each(|frame| write!(f, " {}", frame.text))
        })
    }
}

#[derive(Default)]
pub struct Traffic {
    /// The datagram that came last, whose packets may be yet to follow.
    received: Option<Datagram>,
    /// Packets whose datagram has yet to leave.
    sealed: Vec<Opened>,
}

impl Traffic {
    /// Returns the datagrams that are complete as of this entry. `entities` is the session's limit, if that is known.
    pub fn take(&mut self, at: f64, entry: &Entry<'_>, entities: Option<u16>) -> [Option<Datagram>; 2] {
        match *entry {
            Entry::Packet(ref packet) => {
                let is_received = matches!(packet.passage, Passage::Received | Passage::BlobReceived);
                let packets = if is_received {
                    self.received.as_mut().map(|it| &mut it.packets)
                } else {
                    Some(&mut self.sealed)
                };
                if let Some(packets) = packets.filter(|packets| packets.len() < MOST_PACKETS) {
                    packets.push(Opened::of(packet, entities));
                }
                [None, None]
            }
            Entry::Received { from, bytes } => {
                [self.received.replace(Datagram::of(at, "in", from, bytes)), None]
            }
            Entry::Sent { to, bytes } => {
                let mut sent = Datagram::of(at, "out", to, bytes);
                // A packet that does not fit a broadcast is sealed before that leaves, and follows it.
                let is_inside =
                    |it: &mut Opened| sent.kind != "broadcast" || it.passage == Passage::Broadcast;
                sent.packets = self.sealed.extract_if(.., is_inside).collect();
                [self.received.take(), Some(sent)]
            }
            _ => [self.received.take(), None],
        }
    }

    pub fn finish(self) -> Option<Datagram> {
        self.received
    }
}
