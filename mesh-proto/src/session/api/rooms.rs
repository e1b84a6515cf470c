//! Room codes, and the addresses that a peer offers.

use crate::base::{Address, Error};
use crate::consensus::WriteId;
use crate::discovery::{RoomAddress, room_id};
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
        self.require_host()?;
        let room = room_id(self.engine.router.local.application, code)?;
        let config = &self.consensus().ledger().config;
        // A room that we open again keeps its token, in case the server missed that it was closed.
        let ours = || self.engine.router.random.private().derive(&[b"token", &config.session.0, &room.0]);
        let token = config.booking.filter(|it| it.room == room).map_or_else(ours, |it| it.token);
        self.propose(&Op::Book(Some(Booking { server: server.into(), room, token })))
    }

    /// As host: gives up the room, and with it any relaying by the rendezvous. To keep newcomers out and
    /// the room open, use [`Self::set_closed`].
    ///
    /// # Errors
    /// [`Error::NotInSession`], [`Error::NotHost`] or [`Error::Full`].
    pub fn close_room(&mut self) -> Result<WriteId, Error> {
        self.require_host()?;
        self.propose(&Op::Book(None))
    }

    /// Joins the session that has opened the room `code` at the rendezvous `server`. Otherwise it is
    /// as [`Self::join`].
    ///
    /// # Errors
    /// As [`Self::join`]; or those of [`Self::open_room`] for the code.
    pub fn join_room(&mut self, server: impl Into<Address>, code: &str, data: &[u8]) -> Result<(), Error> {
        self.require_joinable(data)?;
        let room = room_id(self.engine.router.local.application, code)?;
        self.engine.state.discovery.rooms.seek(RoomAddress { server: server.into(), room });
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
        self.engine.router.set_own_offers(self.engine.now(), 1..OWN_ADDRESSES, addresses);
        Ok(())
    }

    /// Where a rendezvous last saw this peer.
    pub fn observed_address(&self) -> Option<Address> {
        self.engine.state.discovery.rooms.observed()
    }
}
