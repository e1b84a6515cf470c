//! The frames of one outgoing packet, as the layers write them.

use serde::Serialize;

use super::{Kind, encode};
use crate::base::Instant;

pub(crate) struct Packet<'a> {
    frames: &'a mut [u8],
    len: usize,
    /// How much of `frames` may be filled for now.
    room: usize,
    /// The number that this packet will have.
    pub number: u64,
    /// Whether the packet leaves whatever else is written, so that optional frames may ride on it.
    pub leaving: bool,
    /// Whether the link's byte budget admits messages and motion now.
    pub budget: bool,
    /// Whether some frame is to be acknowledged.
    pub tracked: bool,
    /// Whether some frame did not fit, so that another packet should follow at once.
    pub overflowed: bool,
    /// Whether something waits for the byte budget.
    pub held_back: bool,
    /// The earliest time at which some layer wants to write to this link again.
    pub deadline: Instant,
    /// What a frame of known length takes of `room` beyond its own bytes: any frame, and a chunk.
    tolls: [u8; 2],
    /// Whether a longer packet follows if this one overflows with nothing tracked.
    has_fallback: bool,
}

/// Writes a frame's kind and length, and returns how many bytes that takes.
#[inline]
fn prefix(head: &mut [u8; 3], kind: Kind, len: usize) -> usize {
    (head[0], head[1]) = (kind.0, len as u8);
    if len < 0x80 {
        return 2;
    }
    (head[1], head[2]) = (len as u8 | 0x80, (len >> 7) as u8);
    3
}

impl<'a> Packet<'a> {
    /// A frame's kind, and its length at its longest.
    const PREFIX: usize = 3;

    pub fn new(frames: &'a mut [u8], number: u64) -> Self {
        Packet {
            room: frames.len(),
            frames,
            len: 0,
            number,
            leaving: false,
            budget: false,
            tracked: false,
            overflowed: false,
            held_back: false,
            has_fallback: false,
            deadline: Instant::NEVER,
            tolls: [0; 2],
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// How many bytes of frames an empty packet holds.
    pub fn capacity(&self) -> usize {
        self.frames.len()
    }

    /// Lets no more than `bytes` be added, until this is called again. What does not fit then asks for another packet.
    pub fn allow(&mut self, bytes: usize) {
        self.room = self.len.saturating_add(bytes).min(self.frames.len());
    }

    /// Lets no more than `bytes` be added, nor more than could be before.
    pub fn narrow(&mut self, bytes: usize) {
        self.room = self.room.min(self.len.saturating_add(bytes));
    }

    /// Makes it part of a broadcast, which adds `tolls` to each message and to each chunk.
    pub fn share(&mut self, tolls: [u8; 2], has_fallback: bool) {
        (self.tolls, self.has_fallback) = (tolls, has_fallback);
    }

    /// What goes first did not fit. If a longer packet can follow, nothing else may spend the budget that it needs.
    pub fn give_way(&mut self) {
        if self.has_fallback {
            self.allow(0);
        }
    }

    /// Lets `write` add no more than `bytes`.
    #[cfg(feature = "world")]
    pub fn within<T>(&mut self, bytes: usize, write: impl FnOnce(&mut Self) -> T) -> T {
        let room = self.room;
        self.room = room.min(self.len + bytes);
        let result = write(self);
        self.room = room;
        result
    }

    /// Whether a frame that does not fit now never will.
    pub fn is_blank(&self) -> bool {
        self.len == 0 && self.room == self.frames.len()
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub fn wake_at(&mut self, deadline: Instant) {
        self.deadline = self.deadline.min(deadline);
    }

    /// Whether messages and motion may be written; if not, they are asked again when they may.
    pub fn claim_budget(&mut self) -> bool {
        self.held_back |= !self.budget;
        self.budget
    }

    /// Room for the next frame's body, to be followed by [`Self::commit`].
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn body(&mut self) -> &mut [u8] {
        self.frames.get_mut(self.len + Self::PREFIX..self.room).unwrap_or_default()
    }

    /// Makes a frame of the first `len` bytes of [`Self::body`].
    pub fn commit(&mut self, kind: Kind, len: usize) {
        let Some(place) = self.frames.get_mut(self.len..self.len + Self::PREFIX + len) else { return };
        if len < 0x80 {
            place.copy_within(Self::PREFIX.., 2);
        }
        let start = place.first_chunk_mut().map_or(0, |head| prefix(head, kind, len));
        (self.len, self.leaving) = (self.len + start + len, true);
    }

    /// Adds a frame of known length and returns its body to be filled.
    #[inline]
    pub fn frame(&mut self, kind: Kind, len: usize) -> Option<&mut [u8]> {
        let toll = usize::from(self.tolls[usize::from(kind.0 >= Kind::RELIABLE_END.0)]);
        let end = self.len + Self::PREFIX + len;
        let Some(place) = self.frames.get_mut(self.len..end).filter(|_| end + toll <= self.room) else {
            self.overflowed = true;
            return None;
        };
        self.room -= toll;
        let start = prefix(place.first_chunk_mut()?, kind, len);
        (self.len, self.leaving) = (self.len + start + len, true);
        place.get_mut(start..start + len)
    }

    /// The room that is left, for whole frames that are to be acknowledged; `None` where frames pay a toll.
    /// [`Self::keep_all_but`] must follow.
    #[inline(always)]
    pub fn rest(&mut self) -> Option<&mut [u8]> {
        self.frames.get_mut(self.len..self.room).filter(|_| self.tolls == [0; 2])
    }

    #[inline(always)]
    pub fn keep_all_but(&mut self, unused: usize) {
        if self.room - unused > self.len {
            (self.len, self.leaving, self.tracked) = (self.room - unused, true, true);
        }
    }

    /// Adds a frame whose body is a postcard value; false if it does not fit.
    pub fn put<T: Serialize>(&mut self, kind: Kind, value: &T) -> bool {
        let len = encode(value, self.body());
        self.finish(kind, len)
    }

    /// The same, with a `trailer` that release 0.1 skips.
    pub fn put_trailed<T: Serialize, U: Serialize>(
        &mut self,
        kind: Kind,
        value: &T,
        trailer: Option<U>,
    ) -> bool {
        let body = self.body();
        let len = encode(value, body)
            .and_then(|at| trailer.map_or(Some(at), |it| Some(at + encode(&it, &mut body[at..])?)));
        self.finish(kind, len)
    }

    /// Commits a body of `len` bytes, or notes that there was no room for it.
    pub fn finish(&mut self, kind: Kind, len: Option<usize>) -> bool {
        match len.filter(|_| self.len + Self::PREFIX <= self.room) {
            Some(len) => self.commit(kind, len),
            None => {
                self.overflowed = true;
                return false;
            }
        }
        true
    }
}
