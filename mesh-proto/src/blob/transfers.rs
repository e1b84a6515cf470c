//! All of a member's transfers: whose each is, which sends next, and what the game has yet to be told.

use core::fmt;

use super::flights::Flight;
use super::incoming::Incoming;
use super::message::{BLOCK, BlobOutcome, Message};
use super::outgoing::{Outgoing, Stores};
use super::window::{GRAIN, Window};
use crate::base::{Arena, ByteColumn, Error, Instant, Limits, PeerId, Slot, Span, Table, lend};
use crate::route::{BulkPath, Polled, Router};
use crate::wire::{HEADER, decode_prefix, encode};

/// The longest blob: 1 GiB.
const LONGEST: usize = 1 << 30;
/// A window has a record for a datagram in flight for each so many of its bytes.
const BYTES_PER_RECORD: usize = 512;
/// How soon a transfer looks again at a peer that is unresponsive.
const RETRY: Span = Span::millis(100);

/// Names a blob, at its sender and its receivers alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
pub struct BlobId(u64);

impl BlobId {
    /// The id that [`Self::to_bits`] gave this number for.
    pub const fn from_bits(bits: u64) -> Self {
        BlobId(bits)
    }

    /// The id as a number.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    fn of(sender: PeerId, serial: u32) -> BlobId {
        BlobId(u64::from_le_bytes(sender.to_bytes()).wrapping_add(serial.into()))
    }
}

impl fmt::Debug for BlobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// One blob on its way to or from one member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Blob {
    /// Its id.
    pub id: BlobId,
    /// The member at the other end.
    pub member: PeerId,
    /// Whether that member is the sender.
    pub is_incoming: bool,
    /// Its length.
    pub len: usize,
    /// How many bytes from its start the receiver has; `None` until it has accepted.
    pub done: Option<usize>,
}

pub(crate) enum BlobNews<'b> {
    Offered { blob: BlobId, from: PeerId, len: usize, about: &'b [u8] },
    Wanted { blob: BlobId, offset: usize, len: usize },
    Data { blob: BlobId, offset: usize, bytes: &'b [u8] },
    Ended { blob: BlobId, member: PeerId, outcome: BlobOutcome },
}

#[derive(Clone, Copy, Debug)]
enum End {
    Sending(Outgoing),
    Receiving(Incoming),
}

/// A row is freed once the game and the peer both know that the transfer is over.
#[derive(Clone, Copy, Debug)]
struct Transfer {
    id: BlobId,
    peer: PeerId,
    serial: u32,
    len: u32,
    end: End,
    outcome: Option<BlobOutcome>,
    game_knows_start: bool,
    game_knows_end: bool,
    peer_knows_end: bool,
}

impl Transfer {
    fn is_incoming(&self) -> bool {
        matches!(self.end, End::Receiving(_))
    }

    fn finish(&mut self, outcome: BlobOutcome, peer_knows: bool) {
        self.outcome.get_or_insert(outcome);
        self.peer_knows_end |= peer_knows;
        // One that came and went unseen needs no word.
        self.game_knows_end |= !self.game_knows_start;
        if let End::Receiving(incoming) = &mut self.end {
            incoming.report_now();
        }
    }
}

/// What we keep for the member in one seat.
#[derive(Clone, Copy, Debug, Default)]
struct Neighbour {
    peer: PeerId,
    /// Its latest offer. It makes them one at a time and in order, so any that is not later is a repeat.
    offered: u32,
    /// We owe it word that we have no such transfer: one of ours, and one of its own.
    withdrawn: Option<u32>,
    unknown: Option<u32>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Transfers<'m> {
    rows: Table<'m, Option<Transfer>>,
    abouts: ByteColumn<'m>,
    /// For each row: `window` bytes, with their marks and records.
    bytes: Table<'m, u8>,
    marks: Table<'m, u32>,
    records: Table<'m, Flight>,
    window: usize,
    neighbours: Table<'m, Neighbour>,
    /// How many offers we have made, and been made.
    serial: u32,
    takings: u8,
    /// The number of our next bulk datagram, on whichever link.
    number: u64,
    /// The row that last sent, which goes on until its burst is over.
    turn: usize,
}

const fn window(limits: &Limits) -> usize {
    limits.blob_window_bytes as usize / GRAIN * GRAIN
}

impl<'m> Transfers<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let (rows, all) = (limits.blobs as usize, limits.blobs as usize * window(limits));
        Table::<Option<Transfer>>::memory(rows)
            + ByteColumn::memory(rows, limits.profile_bytes as usize)
            + Table::<u8>::memory(all)
            + Table::<u32>::memory(all / GRAIN)
            + Table::<Flight>::memory(all / BYTES_PER_RECORD)
            + Table::<Neighbour>::memory(if rows > 0 { limits.members as usize } else { 0 })
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        let (rows, window) = (usize::from(limits.blobs), window(limits));
        Transfers {
            rows: arena.table(rows),
            abouts: ByteColumn::new(arena, rows, limits.profile_bytes.into()),
            bytes: arena.table(rows * window),
            marks: arena.table(rows * window / GRAIN),
            records: arena.table(rows * window / BYTES_PER_RECORD),
            window,
            neighbours: arena.table(if rows > 0 { limits.members.into() } else { 0 }),
            serial: 0,
            takings: 0,
            number: 0,
            turn: 0,
        }
    }

    fn parts(&mut self, row: usize) -> Option<(&mut Transfer, Stores<'_>, &[u8])> {
        let of = |each: usize| row * each..(row + 1) * each;
        let window = Window {
            bytes: &mut self.bytes[of(self.window)],
            marks: &mut self.marks[of(self.window / GRAIN)],
        };
        let stores = Stores { window, records: &mut self.records[of(self.window / BYTES_PER_RECORD)] };
        Some((self.rows[row].as_mut()?, stores, self.abouts.get(row)))
    }

    fn live(&mut self) -> impl Iterator<Item = &mut Transfer> {
        self.rows.iter_mut().flatten().filter(|it| it.outcome.is_none())
    }

    fn add(
        &mut self,
        (id, peer, serial): (BlobId, PeerId, u32),
        len: u32,
        end: End,
        about: &[u8],
    ) -> Option<()> {
        let (row, game_knows_start) =
            (self.rows.iter().position(Option::is_none)?, matches!(end, End::Sending(_)));
        let (outcome, game_knows_end, peer_knows_end) = (None, false, false);
        self.rows[row] = Some(Transfer {
            id,
            peer,
            serial,
            len,
            end,
            outcome,
            game_knows_start,
            game_knows_end,
            peer_knows_end,
        });
        self.abouts.set(row, about);
        self.parts(row).map(|(_, stores, _)| stores.window.marks.fill(0))
    }

    fn sweep(&mut self) {
        self.rows.iter_mut().for_each(|row| _ = row.take_if(|it| it.game_knows_end && it.peer_knows_end));
    }

    /// Offers a blob to all of `receivers`, or to none.
    pub fn offer(
        &mut self,
        (me, limits): (PeerId, &Limits),
        receivers: impl Iterator<Item = PeerId> + Clone,
        len: usize,
        about: &[u8],
    ) -> Result<BlobId, Error> {
        Error::check_len(len, LONGEST)?;
        Error::check_len(about.len(), limits.profile_bytes.into())?;
        let is_free = self.rows.iter().flatten().count() + receivers.clone().count() <= limits.blobs.into();
        self.serial = self.serial.checked_add(1).filter(|_| is_free).ok_or(Error::Full)?;
        let (id, end) = (BlobId::of(me, self.serial), End::Sending(Outgoing::new(len as u32)));
        receivers.for_each(|peer| _ = self.add((id, peer, self.serial), len as u32, end, about));
        Ok(id)
    }

    pub fn supply(&mut self, id: BlobId, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let mut is_known = false;
        for row in 0..self.rows.len() {
            if let Some((Transfer { end: End::Sending(outgoing), len, .. }, mut stores, _)) =
                self.parts(row).filter(|(it, ..)| it.id == id)
            {
                if offset.checked_add(bytes.len()).is_none_or(|end| end > *len as usize) {
                    return Err(Error::OutOfRange);
                }
                outgoing.supply(&mut stores.window, offset as u32, bytes);
                is_known = true;
            }
        }
        if is_known { Ok(()) } else { Err(Error::UnknownBlob) }
    }

    /// One that has just ended is not unknown until the game has been told so.
    pub fn accept(&mut self, id: BlobId, offset: usize) -> Result<(), Error> {
        let found = self.rows.iter_mut().flatten().find(|it| it.id == id && !it.game_knows_end);
        let Some(Transfer { end: End::Receiving(incoming), len, .. }) = found else {
            return Err(Error::UnknownBlob);
        };
        let start = u32::try_from(offset).ok().filter(|start| start <= len).ok_or(Error::OutOfRange)?;
        incoming.accept(start).ok_or(Error::UnknownBlob)
    }

    pub fn cancel(&mut self, id: BlobId) -> Result<(), Error> {
        let mut result = Err(Error::UnknownBlob);
        for transfer in self.rows.iter_mut().flatten().filter(|it| it.id == id && !it.game_knows_end) {
            let is_refusal = matches!(transfer.end, End::Receiving(incoming) if incoming.done().is_none());
            transfer.finish(if is_refusal { BlobOutcome::Refused } else { BlobOutcome::Cancelled }, false);
            result = Ok(());
        }
        result
    }

    /// Ends the transfers with peers that are `gone`.
    pub fn end_with(&mut self, gone: impl Fn(PeerId) -> bool) {
        self.rows
            .iter_mut()
            .flatten()
            .filter(|it| gone(it.peer))
            .for_each(|it| it.finish(BlobOutcome::Left, true));
        self.sweep();
    }

    pub fn iter(&self) -> impl Iterator<Item = Blob> {
        self.rows.iter().flatten().filter(|it| it.game_knows_start && !it.game_knows_end).map(|it| {
            let done = match &it.end {
                End::Sending(outgoing) => outgoing.done(),
                End::Receiving(incoming) => incoming.done(),
            };
            let (is_incoming, len) = (it.is_incoming(), it.len as usize);
            Blob { id: it.id, member: it.peer, is_incoming, len, done: done.map(|done| done as usize) }
        })
    }

    /// Takes a bulk datagram from the member in a seat; `None` if it is malformed.
    pub fn on_message(
        &mut self,
        now: Instant,
        path: Option<BulkPath>,
        (slot, peer): (Slot, PeerId),
        body: &[u8],
    ) -> Option<()> {
        let ((serial, message), rest) = decode_prefix::<(u32, Message<'_>)>(body)?;
        let is_incoming =
            matches!(message, Message::Offer { .. } | Message::Data { .. } | Message::Withdrawn);
        let is_meant = |it: &Transfer| (it.peer, it.serial, it.is_incoming()) == (peer, serial, is_incoming);
        let Some(row) = self.rows.iter().position(|row| row.as_ref().is_some_and(is_meant)) else {
            return self.on_stray((slot, peer), serial, &message);
        };
        let senders = self.live().filter(|it| matches!(it.end, End::Sending(it) if it.is_sending())).count();
        let (transfer, mut stores, _) = self.parts(row)?;
        match (message, &mut transfer.end) {
            (Message::Data { taking, number, block, follows }, End::Receiving(incoming))
                if transfer.outcome.is_none() && taking == incoming.taking() =>
            {
                incoming.on_data(now, &mut stores.window, (number, follows), (block, rest))?
            }
            (Message::Offer { .. }, End::Receiving(incoming)) => incoming.report_now(),
            (Message::Status(status), End::Sending(outgoing)) if transfer.outcome.is_none() => {
                let outcome =
                    path.and_then(|path| outgoing.on_status(now, stores, (&path, senders), &status));
                outcome.into_iter().for_each(|outcome| transfer.finish(outcome, false));
            }
            (Message::Unknown, End::Sending(outgoing)) if !outgoing.is_answered() => {
                transfer.finish(BlobOutcome::Busy, true)
            }
            (Message::Unknown | Message::Withdrawn, _) => transfer.finish(BlobOutcome::Cancelled, true),
            _ => {}
        }
        self.sweep();
        Some(())
    }

    /// Takes a message about no transfer that we have.
    fn on_stray(&mut self, (slot, peer): (Slot, PeerId), serial: u32, message: &Message<'_>) -> Option<()> {
        let neighbour = self.neighbours.get_mut(slot.index())?;
        if neighbour.peer != peer {
            *neighbour = Neighbour { peer, ..Neighbour::default() };
        }
        match *message {
            Message::Offer { len, about } if serial > neighbour.offered => {
                (neighbour.offered, self.takings) = (serial, self.takings.wrapping_add(1));
                let end = End::Receiving(Incoming::new(
                    Some(len).filter(|&len| len as usize <= LONGEST)?,
                    self.takings,
                ));
                if self.add((BlobId::of(peer, serial), peer, serial), len, end, about).is_none() {
                    self.neighbours[slot.index()].unknown = Some(serial);
                }
            }
            Message::Offer { .. } | Message::Data { .. } => neighbour.unknown = Some(serial),
            Message::Status(_) => neighbour.withdrawn = Some(serial),
            Message::Withdrawn | Message::Unknown => {}
        }
        Some(())
    }

    /// Writes the next bulk datagram, given that nothing else is due `until` then.
    pub fn poll(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        out: &mut [u8],
        mut until: Instant,
    ) -> Polled {
        let owed = self.neighbours.iter_mut().find_map(|it| {
            let withdrawn = it.withdrawn.take().map(|serial| (serial, Message::Withdrawn));
            Some((it.peer, withdrawn.or_else(|| Some((it.unknown.take()?, Message::Unknown)))?))
        });
        if let Some((peer, message)) = owed {
            let len = encode(&message, &mut out[HEADER..]);
            return len.map_or(Polled::Worked, |len| self.send(now, router, peer, len, out));
        }
        for row in (self.turn..self.rows.len()).chain(0..self.turn) {
            match self.poll_row(now, router, row, &mut out[HEADER..]) {
                Ok((peer, len)) => {
                    self.turn = row;
                    self.sweep();
                    return self.send(now, router, peer, len, out);
                }
                Err(next) => until = until.min(next),
            }
        }
        Polled::Idle(until)
    }

    fn send(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        peer: PeerId,
        len: usize,
        out: &mut [u8],
    ) -> Polled {
        self.number += 1;
        router
            .responsive(peer)
            .map_or(Polled::Worked, |link| router.send_bulk(now, link, self.number, len, out))
    }

    fn poll_row(
        &mut self,
        now: Instant,
        router: &Router<'_>,
        row: usize,
        out: &mut [u8],
    ) -> Result<(PeerId, usize), Instant> {
        let (peer, serial) = self.rows[row]
            .as_ref()
            .filter(|it| !it.peer_knows_end)
            .map(|it| (it.peer, it.serial))
            .ok_or(Instant::NEVER)?;
        let path = router.bulk_path(peer).ok_or(now + RETRY)?;
        let is_ahead = |it: &&mut Transfer| it.peer == peer && it.serial < serial;
        let must_wait =
            self.live().filter(is_ahead).any(|it| matches!(it.end, End::Sending(it) if !it.is_answered()));
        let (transfer, stores, about) = self.parts(row).ok_or(Instant::NEVER)?;
        let len = match &mut transfer.end {
            End::Receiving(incoming) => {
                let status =
                    incoming.poll(now, stores.window.bytes.len() as u32 / BLOCK, transfer.outcome)?;
                encode(&(serial, Message::Status(status)), out)
            }
            // If this is lost, the receiver's next status brings another.
            End::Sending(_) if transfer.outcome.is_some() => {
                transfer.peer_knows_end = true;
                encode(&(serial, Message::Withdrawn), out)
            }
            End::Sending(outgoing) if must_wait && !outgoing.is_answered() => None,
            End::Sending(outgoing) => Some(outgoing.poll(now, (stores, &path), (serial, about), out)?),
        };
        Ok((peer, len.ok_or(Instant::NEVER)?))
    }

    /// Whether [`Self::report`] has anything to tell.
    pub fn has_news(&self) -> bool {
        self.rows.iter().flatten().filter(|it| !it.game_knows_end).any(|it| {
            !it.game_knows_start
                || it.outcome.is_some()
                || match &it.end {
                    End::Sending(outgoing) => outgoing.wanted(self.window as u32).is_some(),
                    End::Receiving(incoming) => incoming.unread() > 0 || incoming.done() == Some(it.len),
                }
        })
    }

    /// The next thing to tell the game, with at `most` so many bytes of data. It is noted as told unless that fails.
    pub fn report<'b>(
        &mut self,
        now: Instant,
        most: usize,
        buffer: &'b mut [u8],
    ) -> Result<Option<BlobNews<'b>>, Error> {
        for row in 0..self.rows.len() {
            let Some((it, mut stores, about)) = self.parts(row).filter(|(it, ..)| !it.game_knows_end) else {
                continue;
            };
            let (blob, member) = (it.id, it.peer);
            if matches!(it.end, End::Receiving(incoming) if incoming.done() == Some(it.len))
                && it.outcome.is_none()
            {
                it.finish(BlobOutcome::Complete, false);
            }
            match (it.outcome, &mut it.end) {
                (Some(outcome), _) => {
                    it.game_knows_end = true;
                    self.sweep();
                    return Ok(Some(BlobNews::Ended { blob, member, outcome }));
                }
                (None, _) if !it.game_knows_start => {
                    let (about, _) = lend(buffer, about, &[])?;
                    it.game_knows_start = true;
                    return Ok(Some(BlobNews::Offered { blob, from: member, len: it.len as usize, about }));
                }
                (None, End::Sending(outgoing)) => {
                    if let Some(wanted) = outgoing.wanted(stores.window.bytes.len() as u32) {
                        outgoing.mark_asked();
                        return Ok(Some(BlobNews::Wanted {
                            blob,
                            offset: wanted.start as usize,
                            len: wanted.len(),
                        }));
                    }
                }
                (None, End::Receiving(incoming)) if incoming.unread() > 0 => {
                    let (offset, len) = (incoming.done().unwrap_or(0) as usize, incoming.unread().min(most));
                    let bytes = buffer.get_mut(..len).ok_or(Error::BufferTooSmall { needed: len })?;
                    incoming.read(now, &mut stores.window, bytes);
                    return Ok(Some(BlobNews::Data { blob, offset, bytes }));
                }
                (None, End::Receiving(_)) => {}
            }
        }
        Ok(None)
    }
}
