//! What a session is built from.

use crate::base::{DeviceId, Limits, Security, fingerprint};
use crate::ledger::{HostPreference, Rules};
use crate::liveness::Timing;
use crate::membership::Screening;
use crate::motion::Viewing;

/// What a [`Session`](crate::Session) is built from. Start from [`Settings::new`] and change fields.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Settings {
    pub(super) application: [u8; 8],
    /// How links are protected.
    pub security: Security,
    /// With this, every link proves an identity at both ends, and is sealed whatever `security` says. All peers must choose
    /// alike. It needs [`Limits::identities`], and takes the place of `device`.
    #[cfg(feature = "identity")]
    pub identity: Option<crate::base::Identity>,
    /// Capacities.
    pub limits: Limits,
    /// How patient to be with silence.
    pub timing: Timing,
    /// The rules of a session that this peer founds. A joiner takes the session's.
    pub rules: Rules,
    /// When the game is asked about joiners, while this peer is host.
    pub screening: Screening,
    /// This peer's place in the line of succession.
    pub host_preference: HostPreference,
    /// With this, a rebooted device takes back its seat, profile and entities.
    pub device: Option<DeviceId>,
    /// How other members' entities are shown.
    pub viewing: Viewing,
    /// The most bytes a second of messages and motion to each member, below what the path allows.
    pub max_rate: Option<u32>,
    /// Whether to answer searches of the local network, which shows anyone there the session's
    /// size and its host's profile.
    pub listed: bool,
}

impl Settings {
    /// The defaults. Peers only meet if they give the same `application`, so put a version of your
    /// game's own protocol in it: `"karts/3"`.
    pub const fn new(application: &str, security: Security) -> Settings {
        Settings {
            application: fingerprint(application.as_bytes()),
            security,
            #[cfg(feature = "identity")]
            identity: None,
            limits: Limits::DEFAULT,
            timing: Timing::DEFAULT,
            rules: Rules::DEFAULT,
            screening: Screening::Automatic,
            host_preference: HostPreference::Normal,
            device: None,
            viewing: Viewing::DEFAULT,
            max_rate: None,
            listed: false,
        }
    }
}
