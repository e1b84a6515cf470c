//! Sharing one channel.

use crate::base::{Address, Error, Limit};
use crate::ring::Medium;
use crate::session::Session;

impl Session<'_> {
    /// From now on, sends what is meant for all members once, to an `address` that they all listen on: turns, motion,
    /// keep-alives, the log and messages to [`To::All`](crate::To::All). Members that do not call this, or do not hear
    /// it, are served over their links as before.
    ///
    /// Under [`Pacing::Token`](crate::Pacing::Token), a member then sends only in its turn: see [`Self::set_medium`].
    ///
    /// # Errors
    /// [`Error::NoCapacity`] if [`medium_bytes`](crate::Limits::medium_bytes) is zero, as in `SMALL` and `TINY`; or
    /// [`Error::HasIdentities`].
    pub fn use_broadcast(&mut self, address: impl Into<Address>) -> Result<(), Error> {
        let address: Address = address.into();
        record!(self, UseBroadcast { address: address.into() });
        self.consensus().ledger().capacity.require(Limit::MediumBytes)?;
        if self.engine.router.local.has_identity() {
            return Err(Error::HasIdentities);
        }
        self.engine.router.broadcast_to(address);
        self.engine.state.share_medium();
        self.changed();
        Ok(())
    }

    /// Describes the channel of [`Self::use_broadcast`], and sets how the ring uses it. It may be changed at any time.
    ///
    /// A session starts with [`Medium::IEEE_802_15_4`] if its datagrams have up to 127 bytes, with
    /// [`Medium::ESP_NOW`] up to 250, and otherwise with [`Medium::LAN`].
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if a field is, or [`Error::NoCapacity`] as for `use_broadcast`.
    pub fn set_medium(&mut self, medium: &Medium) -> Result<(), Error> {
        record!(self, SetMedium { medium: *medium });
        self.engine
            .state
            .gate_mut()
            .ok_or(Error::NoCapacity { limit: Limit::MediumBytes })?
            .set_medium(medium)
    }
}
