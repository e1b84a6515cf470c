//! Finding public rooms: one page of a list, or a quick match.

use super::client::{PATIENCE, RoomAddress, RoomFailure};
use super::datagrams::{RoomTag, room_id};
use super::label::Label;
use super::public::{Audience, Notice, Page, PublicRoom};
use super::query::{AVOIDED, Found, Query, Want};
use crate::base::{Address, Arena, ByteColumn, Error, Instant, Limits, Secret, Span, lend};
use crate::ledger::RoomId;
use crate::membership::JoinFailure;
use crate::route::{Polled, Router};
use crate::wire::{VERSION, decode_prefix};

/// Any path carries a page of this length (G11).
const PAGE_BYTES: u16 = 508;
/// The shape of a code that a match makes up. Its letters are those that are not taken for one another.
const CODE: [u8; 9] = *b"XXXX-XXXX";
const LETTERS: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";

#[derive(Clone, Copy, Debug)]
struct Question {
    server: Address,
    pass: [u8; 8],
    want: Want,
    since: Instant,
    ask_at: Instant,
}

#[derive(Clone, Copy, Debug)]
struct Match {
    /// The room that we would open.
    own: RoomAddress,
    /// The rooms that have failed us.
    avoided: [RoomTag; AVOIDED],
    failures: usize,
    /// The room that we have been given, and whether the session has been told.
    given: Option<(RoomId, bool)>,
}

/// What a match has the session do.
pub(crate) enum Placement {
    Wait(Instant),
    Join(RoomAddress),
    Open(RoomAddress),
}

pub(crate) enum BrowserNews<'a> {
    Room(PublicRoom<'a>),
    End(Result<Option<Page>, RoomFailure>),
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Browser<'m> {
    capacity: u8,
    cookie: [u8; 8],
    question: Option<Question>,
    matching: Option<Match>,
    /// The tags that we look for, after the code that we would open.
    label: ByteColumn<'m>,
    /// The notices of a page, how many of their bytes the game has read, and how the page has ended.
    page: ByteColumn<'m>,
    read: usize,
    ending: Option<Result<Option<Page>, RoomFailure>>,
    /// The longest label that fits the game's buffer for events.
    longest: usize,
}

impl<'m> Browser<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        crate::base::Table::<Self>::memory(1)
            + ByteColumn::memory(1, limits.listing_bytes as usize)
            + ByteColumn::memory(1, PAGE_BYTES as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Browser {
            capacity: limits.members,
            cookie: [0; 8],
            question: None,
            matching: None,
            label: ByteColumn::new(arena, 1, limits.listing_bytes.into()),
            page: ByteColumn::new(arena, 1, PAGE_BYTES.into()),
            read: 0,
            ending: None,
            longest: limits.event_bytes(),
        }
    }

    /// The code and the tags of the room that a match opens.
    pub fn listing(&self) -> &[u8] {
        self.label.get(0)
    }

    fn ask(&mut self, now: Instant, router: &mut Router<'_>, server: Address, want: Want) {
        self.question = Some(Question { server, pass: router.random.bytes(), want, since: now, ask_at: now });
        self.ending = None;
    }

    pub fn list(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        server: Address,
        (tags, limits): (&[&str], &Limits),
        page: Page,
    ) -> Result<(), Error> {
        self.matching.is_none().then_some(()).ok_or(Error::AlreadyInSession)?;
        self.label.set(0, Label::write("*", tags, limits)?.as_bytes());
        self.ask(now, router, server, Want::List(page, limits.datagram_bytes.min(PAGE_BYTES)));
        Ok(())
    }

    pub fn start_matching(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        server: Address,
        (tags, limits): (&[&str], &Limits),
    ) -> Result<(), Error> {
        self.label.set(0, Label::write(str::from_utf8(&CODE).unwrap_or_default(), tags, limits)?.as_bytes());
        self.ask_for_seat(now, router, server, Default::default(), 0);
        Ok(())
    }

    /// Each question has a code of its own, by which the server knows its repeats.
    fn ask_for_seat(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        server: Address,
        avoided: [RoomTag; AVOIDED],
        failures: usize,
    ) {
        let (random, mut label): ([u8; CODE.len()], _) =
            (router.random.bytes(), [0; super::label::LABEL_BYTES]);
        let label = &mut label[..self.listing().len()];
        label.copy_from_slice(self.listing());
        for ((letter, shape), random) in label.iter_mut().zip(CODE).zip(random) {
            *letter = if shape == b'X' { LETTERS[usize::from(random % 32)] } else { shape };
        }
        self.label.set(0, label);
        let room = Label::parse(label).and_then(|it| room_id(router.local.application, it.code()).ok());
        let own = RoomAddress { server, room: room.unwrap_or(RoomId([0; 8])) };
        self.ask(now, router, server, Want::Seat(avoided));
        self.question.take_if(|_| failures == AVOIDED);
        let given = (failures == AVOIDED).then_some((own.room, false));
        self.matching = Some(Match { own, avoided, failures, given });
    }

    /// The room that we were given has failed us. False if no match is under way.
    pub fn match_again(&mut self, now: Instant, router: &mut Router<'_>) -> bool {
        let Some(Match { own, mut avoided, failures, given: Some((failed, true)) }) = self.matching else {
            return false;
        };
        avoided[failures] = RoomTag::of(failed);
        self.ask_for_seat(now, router, own.server, avoided, failures + 1);
        true
    }

    pub fn stop_matching(&mut self) {
        if self.matching.take().is_some() {
            (self.question, self.ending) = (None, None);
        }
    }

    /// Gives up on a silent server, and moves a match on.
    ///
    /// # Errors
    /// The match has failed.
    pub fn step(&mut self, now: Instant) -> Result<Placement, JoinFailure> {
        if self.question.take_if(|it| now >= it.since + PATIENCE).is_some() {
            self.end(&[], Err(RoomFailure::NoAnswer));
        }
        let wait = Placement::Wait(self.question.map_or(Instant::NEVER, |it| it.since + PATIENCE));
        let Some(Match { own, given, .. }) = &mut self.matching else { return Ok(wait) };
        match (self.ending.take(), *given, *own) {
            (Some(ending), ..) => {
                self.matching = None;
                Err(if ending == Err(RoomFailure::WrongVersion) {
                    JoinFailure::WrongVersion
                } else {
                    JoinFailure::NoRendezvous
                })
            }
            (_, Some((room, false)), own) if room == own.room => {
                self.matching = None;
                Ok(Placement::Open(own))
            }
            (_, Some((room, false)), own) => {
                *given = Some((room, true));
                Ok(Placement::Join(RoomAddress { room, ..own }))
            }
            _ => Ok(wait),
        }
    }

    fn end(&mut self, notices: &[u8], ending: Result<Option<Page>, RoomFailure>) {
        self.page.set(0, notices);
        (self.question, self.read, self.ending) = (None, 0, Some(ending));
    }

    /// Writes our question if it is due; or else says when to wake, at most `until`.
    pub fn poll(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        key: &Secret,
        out: &mut [u8],
        until: Instant,
    ) -> Polled {
        let Some(question) = &mut self.question else { return Polled::Idle(until) };
        if now < question.ask_at {
            return Polled::Idle(until.min(question.ask_at));
        }
        question.ask_at = now + (now.since(question.since) / 4).max(Span::millis(150));
        let Question { server, pass, want, .. } = *question;
        let notice = Notice {
            suite: router.local.suite,
            members: 1,
            capacity: self.capacity,
            closed: false,
            label: self.listing(),
        };
        let audience = Audience::of(&router.local, key);
        let len = Query { version: VERSION, pass, cookie: self.cookie, audience, want, notice }.write(out);
        len.map_or(Polled::Worked, |len| router.count_sent(server, len))
    }

    /// Takes a datagram; `None` unless it answers our question.
    pub fn on_page(&mut self, now: Instant, from: Address, datagram: &[u8]) -> Option<()> {
        let (pass, found, notices) =
            Found::parse(datagram).filter(|_| datagram.len() <= PAGE_BYTES.into())?;
        let question = self.question.as_mut().filter(|it| (it.server, it.pass) == (from, pass))?;
        match (found, question.want) {
            // A server that keeps asking for a retry is not hurried.
            (Found::Retry(cookie), _) => {
                let is_first = question.ask_at <= question.since + Span::millis(600) && cookie != self.cookie;
                (self.cookie, question.ask_at) = (
                    cookie,
                    if is_first { question.ask_at.min(now + Span::millis(1)) } else { question.ask_at },
                );
            }
            (Found::WrongVersion, _) => self.end(&[], Err(RoomFailure::WrongVersion)),
            // A list always moves on, so that a game which follows it comes to an end.
            (Found::Rooms(next), Want::List(asked, _)) => {
                let next =
                    Some(u32::from_le_bytes(next)).filter(|&it| it > asked.to_bits() && it != u32::MAX);
                self.end(notices, Ok(next.map(Page::from_bits)));
            }
            (Found::Seat(room), Want::Seat(_)) => {
                (self.matching.as_mut()?.given, self.question) = (Some((room, false)), None)
            }
            _ => return None,
        }
        Some(())
    }

    pub fn has_news(&self) -> bool {
        self.ending.is_some() && self.matching.is_none()
    }

    /// The page's next room, or its end. A room whose text is not sound, or is longer than any event, is passed by.
    pub fn next_news<'b>(&mut self, buffer: &'b mut [u8]) -> Result<Option<BrowserNews<'b>>, Error> {
        let page = self.page.get(0);
        while let Some((notice, rest)) = decode_prefix::<Notice<'_>>(&page[self.read..]) {
            let read = page.len() - rest.len();
            if notice.room().is_some() && notice.label.len() <= self.longest {
                let (label, _) = lend(buffer, notice.label, &[])?;
                self.read = read;
                return Ok(Notice { label, ..notice }.room().map(BrowserNews::Room));
            }
            self.read = read;
        }
        Ok(self.ending.take().map(BrowserNews::End))
    }
}
