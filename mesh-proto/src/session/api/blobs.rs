//! Sending and receiving blobs.

use crate::base::{Error, Limit};
use crate::blob::{Blob, BlobId, Transfers};
use crate::link::Channel;
use crate::session::Session;
use crate::session::addressing::To;

impl Session<'_> {
    /// Offers a blob of up to 1 GiB, such as a level or a saved game. `about` says what it is, in up to
    /// `profile_bytes`.
    ///
    /// The session never holds more than a window of it. For each receiver that accepts, this peer gets
    /// [`Event::BlobWanted`](crate::Event::BlobWanted) whenever there is room for more, and each receiver's transfer ends
    /// in [`Event::BlobEnded`](crate::Event::BlobEnded). A transfer waits out silences and resets, and gives way to all
    /// other traffic.
    ///
    /// # Errors
    /// [`Error::Full`] unless all receivers fit the limit of blobs; [`Error::TooLarge`], [`Error::UnknownPeer`],
    /// [`Error::UnknownGroup`], [`Error::NoHost`], [`Error::NoCapacity`] or [`Error::NotInSession`].
    pub fn offer_blob(&mut self, to: impl Into<To>, len: usize, about: &[u8]) -> Result<BlobId, Error> {
        let to: To = to.into();
        record!(self, OfferBlob { to, len, about });
        let (me, seats) = (self.id(), self.receivers(to, Channel::Reliable(0))?);
        let (game, _, consensus) = self.require_game(Limit::Blobs)?;
        let ledger = consensus.ledger();
        game.transfers.offer(
            (me, &ledger.limits),
            seats.filter_map(|slot| ledger.roster.id(slot)),
            len,
            about,
        )
    }

    fn change_blob(
        &mut self,
        change: impl FnOnce(&mut Transfers<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        change(&mut self.require_game(Limit::Blobs)?.0.transfers)?;
        self.engine.state.reporter.pending = true;
        Ok(())
    }

    /// Hands over the `bytes` that lie at `offset` in a blob that this peer has offered. Only what is wanted is copied,
    /// so a game that has the whole blob in memory may pass all of it, at offset 0.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] beyond the blob's end; [`Error::UnknownBlob`], [`Error::NoCapacity`] or
    /// [`Error::NotInSession`].
    pub fn supply_blob(&mut self, blob: BlobId, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        record!(self, SupplyBlob { blob, offset, bytes });
        self.change_blob(|transfers| transfers.supply(blob, offset, bytes))
    }

    /// Accepts a blob that has been offered, from `offset` on: 0 for all of it, or as much as this peer kept of an
    /// earlier transfer. Its bytes come as [`Event::BlobData`](crate::Event::BlobData).
    ///
    /// # Errors
    /// As [`Self::supply_blob`].
    pub fn accept_blob(&mut self, blob: BlobId, offset: usize) -> Result<(), Error> {
        record!(self, AcceptBlob { blob, offset });
        self.change_blob(|transfers| transfers.accept(blob, offset))
    }

    /// Refuses an offer, or gives up a blob at either end. As its sender, this does so for every receiver.
    ///
    /// # Errors
    /// [`Error::UnknownBlob`], [`Error::NoCapacity`] or [`Error::NotInSession`].
    pub fn cancel_blob(&mut self, blob: BlobId) -> Result<(), Error> {
        record!(self, CancelBlob { blob });
        self.change_blob(|transfers| transfers.cancel(blob))
    }

    /// The transfers whose end the game has not been told of, with their progress.
    pub fn blobs(&self) -> impl Iterator<Item = Blob> {
        self.engine.state.game.iter().flat_map(|game| game.transfers.iter())
    }
}
