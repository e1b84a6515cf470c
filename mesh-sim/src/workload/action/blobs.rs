//! A blob arrives whole and in order, or its transfer ends by name at both ends.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use mesh_proto::{BlobId, BlobOutcome, Event, PeerId, Session, To};

fn content(blob: BlobId, offset: usize, len: usize) -> Vec<u8> {
    (offset..offset + len).map(|at| ((at % 251) as u64 ^ blob.to_bits()) as u8).collect()
}

#[derive(Clone, Debug, Default)]
pub(super) struct Blobs {
    /// For each that is being received: the next offset, and its length.
    incoming: BTreeMap<BlobId, (usize, usize)>,
    /// Those that are known to be complete, with the member at the other end.
    received: BTreeSet<(BlobId, PeerId)>,
    delivered: BTreeSet<(BlobId, PeerId)>,
}

impl Blobs {
    pub fn offer(&mut self, random: &mut Rng, session: &mut Session<'_>) {
        let members: Vec<_> = session.members().map(|member| member.id).collect();
        let to = random.choice(members).filter(|&it| it != session.id()).map_or(To::All, To::Member);
        let _ = session.offer_blob(to, [0, 64, 1000, 9001][random.usize(..4)], b"blob");
    }

    pub fn on_event(
        &mut self,
        random: &mut Rng,
        session: &mut Session<'_>,
        event: &Event<'_>,
    ) -> Result<(), String> {
        let called = match *event {
            Event::BlobOffered { blob, .. } | Event::BlobWanted { blob, .. } if random.u8(..12) == 0 => {
                session.cancel_blob(blob)
            }
            Event::BlobOffered { blob, len, .. } => {
                let offset = if random.u8(..4) == 0 { random.usize(..=len) } else { 0 };
                self.incoming.insert(blob, (offset, len));
                session.accept_blob(blob, offset)
            }
            Event::BlobWanted { blob, offset, len } => {
                session.supply_blob(blob, offset, &content(blob, offset, random.usize(len.div_ceil(2)..=len)))
            }
            Event::BlobData { blob, offset, bytes } => {
                let next = self
                    .incoming
                    .get_mut(&blob)
                    .map(|(next, _)| std::mem::replace(next, offset + bytes.len()));
                if next != Some(offset) || bytes != content(blob, offset, bytes.len()) {
                    return Err(format!("{blob:?} has wrong bytes at {offset}, after {next:?}"));
                }
                Ok(())
            }
            Event::BlobEnded { blob, member, outcome } => {
                match (self.incoming.remove(&blob), outcome) {
                    (Some((next, len)), BlobOutcome::Complete) if next != len => {
                        return Err(format!("{blob:?} is complete with {next} of {len} bytes"));
                    }
                    (Some(_), BlobOutcome::Complete) => _ = self.received.insert((blob, member)),
                    (None, BlobOutcome::Complete) => _ = self.delivered.insert((blob, member)),
                    _ => {}
                }
                Ok(())
            }
            _ => Ok(()),
        };
        called.map_err(|error| format!("answering {event:?}: {error}"))
    }

    pub fn check_pair(
        &self,
        mine: &Session<'_>,
        (other, theirs): (&Blobs, &Session<'_>),
    ) -> Result<(), String> {
        if let Some(blob) = mine.blobs().find(|blob| blob.member == theirs.id()) {
            return Err(format!("{blob:?} never ended"));
        }
        let mut delivered = self.delivered.iter().filter(|it| it.1 == theirs.id());
        let missing = delivered.find(|it| !other.received.contains(&(it.0, mine.id())));
        missing.map_or(Ok(()), |(blob, _)| Err(format!("{blob:?} is complete only at its sender")))
    }
}
