//! The calls that need the capacities of an action game, and a game that plays along with them.

use std::hint::black_box;
use std::time::Duration;

use arbitrary::Arbitrary;
use mesh_proto::*;

use crate::Peer;
use crate::call::{Len, Movement};

/// Gives `limits` a little of each capacity.
pub fn add_capacities(limits: &mut Limits) {
    (limits.components, limits.component_bytes, limits.attachments, limits.rewind) = (2, 12, 3, 3);
    (limits.transients, limits.transient_bytes, limits.ordered_channels) = (3, 4, 1);
    (limits.transaction_bytes, limits.commands, limits.command_bytes, limits.locks) = (100, 2, 8, 2);
    (limits.blobs, limits.blob_window_bytes, limits.log_bytes) = (3, 4096, 600);
    limits.pool_bytes = limits.pool_bytes.max(512);
}

/// Sets one of those capacities.
pub fn set_capacity(limits: &mut Limits, field: u8, value: u16) {
    match field % 13 {
        0 => limits.components = value as u8,
        1 => limits.component_bytes = value,
        2 => limits.transients = value,
        3 => limits.transient_bytes = value as u8,
        4 => limits.attachments = value,
        5 => limits.transaction_bytes = value,
        6 => limits.commands = value as u8,
        7 => limits.command_bytes = value,
        8 => limits.locks = value,
        9 => limits.ordered_channels = value as u8,
        10 => limits.blobs = value as u8,
        11 => limits.blob_window_bytes = value.into(),
        _ => limits.rewind = value as u8,
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Step {
    Get(Len),
    Set(Len, Len),
    Remove(Len),
    Exists(u8),
    Spawn([i8; 3], bool),
    Despawn(u8),
    Give(u8, Peer),
    Claim(u8),
    Lock(u8, bool),
}

/// A call, whose entities and blobs are named by their place in the caller's lists.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum ActionCall {
    Component(u8, u8, Len),
    Transient(Movement, Len, u16),
    EndTransient(u8),
    MoveOn(u8, u8, Movement),
    PoseAt(u8, u64),
    Transact([Option<Step>; 3], Option<[u16; 2]>),
    Command(Len),
    SpawnLocked(Movement),
    Lock(u8, bool),
    Request(u8),
    Decline(u8, Peer),
    SendAfter(Result<u8, u8>, Len),
    Offer(Option<Peer>, u32, Len),
    Supply(u8, u32, Len),
    Cancel(u8),
}

impl ActionCall {
    pub(crate) fn make(
        self,
        session: &mut Session<'_>,
        entity: impl Fn(u8) -> Result<EntityId, Error>,
        id: impl Fn(Peer) -> PeerId,
    ) -> Result<(), Error> {
        let blobs: Vec<_> = session.blobs().map(|blob| blob.id).collect();
        let blob = |at: u8| blobs.get(usize::from(at % 4)).copied().unwrap_or(BlobId::from_bits(0));
        match self {
            Self::Component(at, number, len) => {
                session.set_component(entity(at)?, number % 20, &len.bytes())?
            }
            Self::Transient(at, data, millis) => {
                let life = Duration::from_millis(millis.into());
                session.spawn_transient(Spawn::new(at.motion()).data(&data.bytes()), life)?;
            }
            Self::EndTransient(at) => session.end_transient(entity(at)?)?,
            Self::MoveOn(at, parent, to) => session.move_on(entity(at)?, entity(parent)?, to.motion())?,
            Self::PoseAt(at, time) => {
                _ = black_box(session.pose_at(entity(at)?, SessionTime::from_micros(time))?)
            }
            Self::Transact(steps, ticket) => {
                let mut deal = session.transaction()?;
                for step in steps.into_iter().flatten() {
                    let _ = match step {
                        Step::Get(key) => deal.get(&key.key()).map(drop),
                        Step::Set(key, value) => deal.set(&key.key(), &value.bytes()),
                        Step::Remove(key) => deal.remove(&key.key()),
                        Step::Exists(at) => deal.exists(entity(at)?).map(drop),
                        Step::Spawn(at, false) => deal.spawn(Spawn::new(Motion::at(at))).map(drop),
                        Step::Spawn(at, true) => deal.spawn(Spawn::new(Motion::at(at)).locked()).map(drop),
                        Step::Despawn(at) => deal.despawn(entity(at)?),
                        Step::Give(at, to) => deal.give(entity(at)?, id(to)),
                        Step::Claim(at) => deal.claim(entity(at)?),
                        Step::Lock(at, locked) => deal.set_locked(entity(at)?, locked),
                    };
                }
                match ticket {
                    Some(bits) => deal.resolve(Ticket::from_bits(bits.map(u64::from)), b"")?,
                    None => deal.commit()?,
                };
            }
            Self::Command(len) => _ = session.command(&len.bytes())?,
            Self::SpawnLocked(at) => _ = session.spawn(Spawn::new(at.motion()).locked())?,
            Self::Lock(at, locked) => _ = session.set_locked(entity(at)?, locked)?,
            Self::Request(at) => session.request_entity(entity(at)?)?,
            Self::Decline(at, peer) => _ = session.decline_request(entity(at)?, id(peer))?,
            Self::SendAfter(after, len) => {
                let after = match after {
                    Ok(write) => After::Write(WriteId::from_bits(write.into())),
                    Err(at) => After::Spawn(entity(at)?),
                };
                session.send_after(after, To::All, Channel::Reliable(0), &len.bytes())?;
            }
            Self::Offer(to, len, about) => {
                let len = (len >> (len % 32)) as usize;
                session.offer_blob(to.map_or(To::All, |it| To::Member(id(it))), len, &about.bytes())?;
            }
            Self::Supply(at, offset, len) => session.supply_blob(blob(at), offset as usize, &len.bytes())?,
            Self::Cancel(at) => session.cancel_blob(blob(at))?,
        }
        Ok(())
    }
}

/// Resolves commands, and takes and supplies blobs. Only their first bytes are supplied, so that none runs for long.
pub(crate) fn play_along(session: &mut Session<'_>, event: &Event<'_>) -> Result<(), Error> {
    match *event {
        Event::CommandReceived { ticket, bytes, .. } => {
            session.transaction()?.resolve(ticket, bytes).map(drop)
        }
        Event::BlobOffered { blob, len, .. } => session.accept_blob(blob, len % 3),
        Event::BlobWanted { blob, offset, len } if offset < 9000 => {
            session.supply_blob(blob, offset, &vec![7; len])
        }
        _ => Ok(()),
    }
}
