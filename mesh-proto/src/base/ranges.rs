//! What each limit may be, alone and in a session.

use super::{Error, Limit, Limits, MAX_CHANNELS, SharedLimits};

impl Limits {
    fn range(&self, limit: Limit) -> (u32, u32) {
        match limit {
            Limit::Members => (2, 64),
            Limit::Entities | Limit::Keys => (0, 8192),
            Limit::Groups => (0, 255),
            Limit::Channels => (1, MAX_CHANNELS as u32),
            Limit::DatagramBytes => (250, 1200),
            Limit::MessageBytes => (32, 60_000),
            Limit::KeyBytes => (0, 64),
            Limit::ValueBytes | Limit::SpawnBytes => (0, 960),
            Limit::ProfileBytes => (0, 480),
            // Half of the log may be unconfirmed, and that half must hold the largest entry.
            Limit::LogBytes => (2 * (u32::from(self.fitted().entry_data()) + 96), 65_535),
            Limit::Joiners | Limit::History => (1, 32),
            Limit::Queue => (1, 4096),
            Limit::PoolBytes => (2 * u32::from(self.message_bytes).next_multiple_of(32), 1 << 28),
            Limit::WindowBytes => (0, 64_000),
            Limit::InFlight => (u32::from(self.in_flight).next_power_of_two().clamp(8, 64), 64),
            Limit::RelayBytes => (0, 64_000),
            Limit::Addresses => (0, 6),
        }
    }

    /// The most bytes of the game's own data in one ledger entry.
    fn entry_data(&self) -> u16 {
        let write = u16::from(self.key_bytes).saturating_add(self.value_bytes);
        write.max(self.profile_bytes.saturating_mul(2)).max(self.spawn_bytes)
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

    /// These limits, lowered to a session's; or the first that is too small for it.
    pub(crate) fn under(&self, session: SharedLimits) -> Result<Limits, Limit> {
        let mut lowered = *self;
        for (&limit, value) in Limit::ALL.iter().zip(session.0) {
            if self.get(limit) < value.into() || u32::from(value) < lowered.range(limit).0 {
                return Err(limit);
            }
            lowered.set(limit, value.into());
        }
        Ok(lowered)
    }

    /// The first of these limits that a joiner with `theirs` cannot hold.
    pub(crate) fn beyond(&self, theirs: SharedLimits) -> Option<Limit> {
        let mut pairs = Limit::ALL.iter().zip(theirs.0);
        pairs.find(|&(&limit, value)| self.get(limit) > value.into()).map(|(&limit, _)| limit)
    }
}
