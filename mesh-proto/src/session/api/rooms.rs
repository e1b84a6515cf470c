//! Room codes, and the addresses that a peer offers.

use crate::base::{Address, Error, Limit};
use crate::consensus::WriteId;
use crate::discovery::{Label, Notice, Page, PublicRoom, RoomAddress, new_booking, room_id};
use crate::ledger::{Booking, Op};
use crate::route::OWN_ADDRESSES;
use crate::session::Session;

impl Session<'_> {
    /// As host: has the rendezvous at `server` introduce whoever gives `code`, which ignores letter case,
    /// spaces and hyphens. The room stays open through changes of host. Whoever is host gets
    /// [`Event::RoomOpened`](crate::Event::RoomOpened) or
    /// [`Event::RoomFailed`](crate::Event::RoomFailed), and keeps trying in either case.
    ///
    /// # Errors
    /// [`Error::NotInSession`], [`Error::NotHost`] or [`Error::Full`]; [`Error::OutOfRange`] for an empty code, or
    /// [`Error::TooLarge`] beyond 64 bytes.
    pub fn open_room(&mut self, server: impl Into<Address>, code: &str) -> Result<WriteId, Error> {
        let server: Address = server.into();
        record!(self, OpenRoom { server: server.into(), code });
        self.propose(&Op::Book(Some(self.booking(server, code)?)))
    }

    fn booking(&self, server: Address, code: &str) -> Result<Booking, Error> {
        self.require_host()?;
        let room = room_id(self.engine.router.local.application, code)?;
        Ok(new_booking(&self.engine.router, self.consensus().ledger(), RoomAddress { server, room }))
    }

    /// The same, and has the rendezvous show anyone the room's code, its seats and up to 8 `tags`, such as a map, a mode or
    /// a region. [`Self::open_room`] makes it private again.
    ///
    /// # Errors
    /// As `open_room`; [`Error::NoCapacity`], or [`Error::TooLarge`] beyond
    /// [`listing_bytes`](crate::Limits::listing_bytes) or 8 tags; or [`Error::OutOfRange`] for an empty tag or a control character.
    pub fn open_public_room(
        &mut self,
        server: impl Into<Address>,
        code: &str,
        tags: &[&str],
    ) -> Result<WriteId, Error> {
        let server: Address = server.into();
        record!(self, OpenPublicRoom { server: server.into(), code, tags: tags.into() });
        let booking = self.booking(server, code)?;
        self.propose(&Op::Publish(booking, Label::write(code, tags, self.limits())?.as_bytes()))
    }

    /// The session's room, while it is public.
    pub fn public_room(&self) -> Option<PublicRoom<'_>> {
        Notice::of(&self.engine.router.local, self.ledger()?)?.room()
    }

    /// Asks the rendezvous at `server` for one `page` of this application's public rooms that have all of `tags`, whatever
    /// their letter case in ASCII. Each is an [`Event::RoomListed`](crate::Event::RoomListed), and then comes
    /// [`Event::PageEnded`](crate::Event::PageEnded) or [`Event::PageFailed`](crate::Event::PageFailed). It works in a session
    /// and out of one, and takes the place of an earlier call.
    ///
    /// # Errors
    /// Those of [`Self::open_public_room`] for the tags, or [`Error::AlreadyInSession`] during a [`Self::quick_match`].
    pub fn list_rooms(&mut self, server: impl Into<Address>, tags: &[&str], page: Page) -> Result<(), Error> {
        let server: Address = server.into();
        record!(self, ListRooms { server: server.into(), tags: tags.into(), page: page.to_bits() });
        let (now, state) = (self.engine.now(), &mut self.engine.state);
        let browser =
            state.discovery.browser.as_mut().ok_or(Error::NoCapacity { limit: Limit::ListingBytes })?;
        browser.list(
            now,
            &mut self.engine.router,
            server,
            (tags, &state.consensus.ledger().capacity),
            page,
        )?;
        self.changed();
        Ok(())
    }

    /// Joins a public room that has all of `tags` and a free seat, or else founds a session and lists it under those tags
    /// and a random code. Only rooms with this peer's key and mode count, and none with more seats than its `members`.
    ///
    /// It ends in [`Event::Joined`](crate::Event::Joined), unless the rendezvous does not answer. After a room that
    /// fails it tries another, and after four it opens its own.
    ///
    /// # Errors
    /// As [`Self::join`]; or those of [`Self::open_public_room`], for the tags beside a code of 9 bytes.
    pub fn quick_match(
        &mut self,
        server: impl Into<Address>,
        tags: &[&str],
        data: &[u8],
    ) -> Result<(), Error> {
        let server: Address = server.into();
        record!(self, QuickMatch { server: server.into(), tags: tags.into(), data });
        self.require_joinable(data)?;
        let (now, state) = (self.engine.now(), &mut self.engine.state);
        let browser =
            state.discovery.browser.as_mut().ok_or(Error::NoCapacity { limit: Limit::ListingBytes })?;
        browser.start_matching(
            now,
            &mut self.engine.router,
            server,
            (tags, &state.consensus.ledger().capacity),
        )?;
        state.discovery.rooms.stop_seeking();
        state.membership.joiner.set_data(data);
        state.discovery.gathering.start_joining();
        self.changed();
        Ok(())
    }

    /// As host: gives up the room, and with it any relaying by the rendezvous. To keep newcomers out and
    /// the room open, use [`Self::set_closed`].
    ///
    /// # Errors
    /// [`Error::NotInSession`], [`Error::NotHost`] or [`Error::Full`].
    pub fn close_room(&mut self) -> Result<WriteId, Error> {
        record!(self, CloseRoom);
        self.require_host()?;
        self.propose(&Op::Book(None))
    }

    /// Joins the session that has opened the room `code` at the rendezvous `server`. Otherwise it is
    /// as [`Self::join`].
    ///
    /// # Errors
    /// As [`Self::join`]; or those of [`Self::open_room`] for the code.
    pub fn join_room(&mut self, server: impl Into<Address>, code: &str, data: &[u8]) -> Result<(), Error> {
        let server: Address = server.into();
        record!(self, JoinRoom { server: server.into(), code, data });
        self.require_joinable(data)?;
        let room = room_id(self.engine.router.local.application, code)?;
        self.engine.state.discovery.rooms.seek(RoomAddress { server, room });
        self.engine.state.membership.joiner.set_data(data);
        self.engine.state.discovery.gathering.start_joining();
        self.changed();
        Ok(())
    }

    /// Says at which other addresses this peer may be reached: local ones, IPv6, a port that its router
    /// has mapped. It replaces the earlier list. Peers try them all, and keep the nearest that works.
    ///
    /// # Errors
    /// [`Error::TooLarge`] with the most addresses allowed, which is two fewer than
    /// [`Limits::addresses`](crate::Limits::addresses).
    pub fn offer_addresses(&mut self, addresses: &[Address]) -> Result<(), Error> {
        Error::check_len(addresses.len(), self.engine.router.room_for_offers())?;
        record!(
            self,
            OfferAddresses { addresses: core::array::from_fn(|at| Some((*addresses.get(at)?).into())) }
        );
        self.engine.router.set_own_offers(self.engine.now(), 1..OWN_ADDRESSES, addresses);
        Ok(())
    }

    /// Where a rendezvous last saw this peer.
    pub fn observed_address(&self) -> Option<Address> {
        self.engine.state.discovery.rooms.observed()
    }
}
