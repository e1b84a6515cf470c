//! What each limit may be, alone and in a session.

use super::{Error, GameLimits, Limit, Limits, MAX_CHANNELS, SharedLimits};

impl Limits {
    fn range(&self, limit: Limit) -> (u32, u32) {
        // What a message waits for takes one place and one block ahead of it.
        let fence = u32::from(self.ordered_channels > 0);
        match limit {
            _ if !cfg!(feature = "game")
                && (Limit::Components as u8..=Limit::Blobs as u8).contains(&(limit as u8)) =>
            {
                (0, 0)
            }
            Limit::Identities => (0, if cfg!(feature = "identity") { 8192 } else { 0 }),
            Limit::ListingBytes => (0, if cfg!(feature = "rendezvous") { 160 } else { 0 }),
            Limit::Members => (2, 64),
            Limit::Entities | Limit::Keys | Limit::Attachments | Limit::Locks => (0, 8192),
            Limit::Groups | Limit::TransientBytes | Limit::Commands => (0, 255),
            Limit::Channels => (1, MAX_CHANNELS as u32),
            Limit::DatagramBytes => (250, 1200),
            Limit::MessageBytes => (32, 60_000),
            Limit::KeyBytes => (0, 64),
            Limit::ValueBytes | Limit::SpawnBytes | Limit::ComponentBytes => (0, 960),
            Limit::ProfileBytes => (0, 480),
            // Half of the log may be unconfirmed, and that half must hold the largest entry.
            Limit::LogBytes => (2 * (u32::from(self.fitted().entry_data()) + 96), 65_535),
            Limit::Joiners | Limit::History => (1, 32),
            Limit::Queue => (1 + fence, 4096),
            Limit::PoolBytes => {
                (2 * (u32::from(self.message_bytes).next_multiple_of(32) + 32 * fence), 1 << 28)
            }
            Limit::WindowBytes => (0, 64_000),
            Limit::InFlight => (u32::from(self.in_flight).next_power_of_two().clamp(8, 64), 64),
            Limit::RelayBytes => (0, 64_000),
            Limit::Addresses => (0, 6),
            Limit::Components => (0, 16),
            Limit::Transients => (0, 4096),
            Limit::TransactionBytes => (if self.commands > 0 || self.locks > 0 { 64 } else { 0 }, 960),
            Limit::CommandBytes => (0, 928),
            Limit::OrderedChannels => (0, self.channels.into()),
            Limit::MediumBytes if self.medium_bytes == 0 => (0, 1200),
            // A handshake is never cut.
            Limit::MediumBytes if self.has_identities() => (160, 1200),
            // A packet has at most 16 pieces, each of which takes 30 bytes more.
            Limit::MediumBytes => ((u32::from(self.datagram_bytes).div_ceil(16) + 30).max(100), 1200),
            Limit::Blobs | Limit::Rewind => (0, 128),
            Limit::BlobWindowBytes => (if self.blobs > 0 { 4096 } else { 0 }, 1 << 24),
        }
    }

    /// The most bytes of the game's own data in one ledger entry.
    fn entry_data(&self) -> u16 {
        let write = u16::from(self.key_bytes).saturating_add(self.value_bytes);
        let admission = self.profile_bytes.saturating_mul(2).saturating_add(self.identity_len() as u16);
        write.max(admission).max(self.spawn_bytes).max(self.transaction_bytes).max(self.listing_len() as u16)
    }

    /// Checks every field against its range.
    ///
    /// # Errors
    /// [`Error::BadLimit`] names the first that is out of range.
    pub fn check(&self) -> Result<(), Error> {
        for &limit in Limit::ALL {
            let (min, max) = self.range(limit);
            if !(min..=max).contains(&self.get(limit)) {
                return Err(Error::BadLimit { limit, min, max });
            }
        }
        Ok(())
    }

    /// `NoCapacity` if a limit is zero.
    pub(crate) fn require(&self, limit: Limit) -> Result<(), Error> {
        if self.get(limit) > 0 { Ok(()) } else { Err(Error::NoCapacity { limit }) }
    }

    /// These limits, for a peer that has an identity or has none.
    ///
    /// # Errors
    /// `NoCapacity` if it has one and `identities` is zero.
    #[cfg(feature = "identity")]
    pub(crate) fn for_identity(&self, has_one: bool) -> Result<Limits, Error> {
        match has_one {
            true => self.require(Limit::Identities).map(|()| *self),
            false => Ok(Limits { identities: 0, ..*self }),
        }
    }

    /// These limits, lowered to a session's; or the first that is too small for it.
    /// They have none of level 2 until [`Self::with_game`].
    pub(crate) fn under(&self, session: SharedLimits) -> Result<Limits, Limit> {
        let mut lowered = self.with_game(GameLimits::default());
        for (&limit, value) in Limit::ALL.iter().zip(session.0) {
            if self.get(limit) < value.into() || u32::from(value) < lowered.range(limit).0 {
                return Err(limit);
            }
            lowered.set(limit, value.into());
        }
        Ok(lowered)
    }

    pub(crate) fn with_game(&self, game: GameLimits) -> Limits {
        let mut limits = *self;
        let pairs = Limit::ALL[Limit::Components as usize..].iter().zip(game.0);
        pairs.for_each(|(&limit, value)| limits.set(limit, value.into()));
        limits
    }

    /// Whether these limits are enough for a session with `game`.
    pub(crate) fn holds(&self, game: GameLimits) -> bool {
        self.game().0.iter().zip(game.0).all(|(&ours, theirs)| ours >= theirs)
    }

    /// The first of these limits that a joiner with `theirs` cannot hold.
    pub(crate) fn beyond(&self, theirs: SharedLimits, game: GameLimits) -> Option<Limit> {
        self.first_above(Limit::Members, &theirs.0).or_else(|| self.beyond_game(game))
    }

    pub(crate) fn beyond_game(&self, theirs: GameLimits) -> Option<Limit> {
        self.first_above(Limit::Components, &theirs.0)
    }

    fn first_above(&self, first: Limit, theirs: &[u16]) -> Option<Limit> {
        let mut pairs = Limit::ALL[first as usize..].iter().zip(theirs);
        pairs.find(|&(&limit, &value)| self.get(limit) > value.into()).map(|(&limit, _)| limit)
    }
}
