//! Calls: finding out who is at an address, without spending a link on it.

use crate::base::{Address, Arena, Error, Instant, PeerId, Span, Stamp, Table};
use crate::link::{Echo, Handshake, Refusal};

/// Why an address is called, which also sets how insistently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallPurpose {
    /// The game wants to join there.
    Contact,
    /// The game listed it as a participant.
    Participant,
    /// A member was last seen there.
    Lost(PeerId),
    /// This peer's beacon came from there. The address is unverified, so it gets a single datagram.
    Beacon(PeerId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Calling,
    /// Someone answered, and a handshake with them is under way.
    Found(PeerId),
    Linked(PeerId),
    Failed,
}

#[derive(Clone, Debug)]
pub(crate) struct OutgoingCall {
    pub address: Address,
    pub purpose: CallPurpose,
    pub progress: Progress,
    /// The last refusal. Anyone on the path can forge one, so it only names a failure's cause.
    pub refusal: Option<Refusal>,
    pub(super) echo: Echo,
    pub started_at: Stamp,
    send_at: Instant,
    until: Instant,
}

impl OutgoingCall {
    pub fn is_open(&self) -> bool {
        matches!(self.progress, Progress::Calling | Progress::Found(_))
    }

    fn deadline(&self) -> Instant {
        if self.is_open() { self.send_at.min(self.until) } else { Instant::NEVER }
    }

    fn pause(&self, now: Instant) -> Span {
        let age = self.started_at.age(now);
        match self.purpose {
            CallPurpose::Contact | CallPurpose::Participant => {
                (age / 4).clamp(Span::millis(100), Span::millis(500))
            }
            // The echo is random, and keeps members from all calling in the same instant.
            CallPurpose::Lost(_) => {
                (age / 4).clamp(Span::millis(250), Span::millis(2000)) + Span::millis(self.echo[0].into())
            }
            CallPurpose::Beacon(_) => Handshake::PATIENCE * 2,
        }
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Calls<'m> {
    entries: Table<'m, Option<OutgoingCall>>,
    pub(super) deadline: Instant,
}

/// What [`Calls::poll`] found to do.
pub(super) enum Due {
    Ring(Address, Echo),
    Expired,
}

impl<'m> Calls<'m> {
    pub(super) const fn memory(count: usize) -> usize {
        Table::<Option<OutgoingCall>>::memory(count)
    }

    pub(super) fn new(arena: &mut Arena<'m>, count: usize) -> Self {
        Calls { entries: arena.table(count), deadline: Instant::NEVER }
    }

    /// Starts a call. With no room, it takes the place of the oldest that the game did not ask for.
    pub(super) fn start(
        &mut self,
        now: Instant,
        address: Address,
        purpose: CallPurpose,
        patience: Span,
        echo: Echo,
    ) -> Result<(), Error> {
        let worth = |purpose: CallPurpose| match purpose {
            CallPurpose::Beacon(_) | CallPurpose::Lost(_) => 1,
            CallPurpose::Contact | CallPurpose::Participant => 2,
        };
        // Anyone can replay a beacon, so there is one place for all the calls that they cause.
        let by_beacon = matches!(purpose, CallPurpose::Beacon(_));
        let same = |call: &OutgoingCall| match by_beacon {
            true => matches!(call.purpose, CallPurpose::Beacon(_)),
            false => call.address == address,
        };
        self.deadline = now;
        // Beacons may come faster than a round trip, so an answer that is on its way must still count.
        if let Some(call) = self.open_mut().find(|call| by_beacon && same(call) && call.refusal.is_none()) {
            if (call.address, call.progress) == (address, Progress::Calling) {
                call.send_at = now;
            }
            return Ok(());
        }
        let cost = |entry: &Option<OutgoingCall>| match entry {
            Some(call) if same(call) => (0, Instant::ZERO),
            None => (0, Instant::NEVER),
            Some(call) => (worth(call.purpose), now - call.started_at.age(now)),
        };
        let entry = self.entries.iter_mut().min_by_key(|entry| cost(entry));
        *entry.filter(|entry| cost(entry).0 < 2).ok_or(Error::Full)? = Some(OutgoingCall {
            address,
            purpose,
            progress: Progress::Calling,
            refusal: None,
            echo,
            started_at: Stamp::of(now),
            send_at: now,
            until: now + patience,
        });
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &OutgoingCall> {
        self.entries.iter().flatten()
    }

    pub(super) fn open_mut(&mut self) -> impl Iterator<Item = &mut OutgoingCall> {
        self.entries.iter_mut().flatten().filter(|call| call.is_open())
    }

    pub fn retain(&mut self, keep: &dyn Fn(&OutgoingCall) -> bool) {
        for entry in self.entries.iter_mut() {
            entry.take_if(|call| !keep(call));
        }
    }

    pub(super) fn poll(&mut self, now: Instant) -> Option<Due> {
        if now < self.deadline {
            return None;
        }
        if let Some(call) = self.open_mut().find(|call| call.deadline() <= now) {
            if now >= call.until {
                call.progress = Progress::Failed;
                return Some(Due::Expired);
            }
            (call.progress, call.send_at) = (Progress::Calling, now + call.pause(now));
            return Some(Due::Ring(call.address, call.echo));
        }
        self.deadline = self.iter().map(OutgoingCall::deadline).min().unwrap_or(Instant::NEVER);
        None
    }
}

impl OutgoingCall {
    /// Someone answered: the handshake gets its chance before the address is called again.
    pub(super) fn found(&mut self, now: Instant, peer: PeerId) {
        self.progress = Progress::Found(peer);
        self.send_at = self.send_at.max(now + Handshake::PATIENCE);
    }
}
